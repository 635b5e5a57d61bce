//! Spherical-harmonic transforms on Gaussian grids, with triangular truncation T.
//!
//! A field is f = Σₙ c(n, 0) P(n, 0) + 2 Re Σₘ₌₁ Σₙ c(n, m) P(n, m) exp(i m λ), for m ≤ n ≤ T. The
//! associated Legendre functions P of sin(latitude) have a mean square of one and no Condon-Shortley
//! phase, so P(1, 1) = +√(3/2) cos(latitude), and the area mean of f² is Σ (2 - δ(m, 0)) |c(n, m)|².
//! The order m is the zonal wavenumber, and the degree n the total wavenumber. A ring is one
//! latitude circle of the grid.
//!
//! A field's points go ring by ring from north to south, and eastwards from longitude 0. Its
//! coefficients go by order m, then by degree n from m to T, each as a real and an imaginary part.
//! The imaginary parts of order 0 are ignored on input and zero on output. Derivatives are on
//! the unit sphere.
//!
//! A rank has a band of neighbouring rings with its mirror image in the south, and every order that
//! leaves its number as the remainder when divided by the number of ranks.

mod cpu;
mod fourier;
mod gaussian;
mod gpu;
mod legendre;
mod rings;
mod spectral;
#[cfg(test)]
mod tests;

pub use gaussian::{GaussianGrid, Ring};

use super::host::OnHost;
use super::{Engine, Platform, Precision};
use crate::{Error, Result};
use gaussian::NorthernRing;
use legendre::Legendre;
use std::ops::Range;
use std::sync::Arc;

/// A grid and a truncation, and this rank's part of each.
pub struct Sphere {
    truncation: usize,
    /// Those of all ranks.
    north: Vec<NorthernRing>,
    /// Each rank's northern rings.
    bands: Vec<Range<usize>>,
    rank: usize,
}

/// Bands with about as many points each.
fn bands(north: &[NorthernRing], ranks: usize) -> Vec<Range<usize>> {
    let (total, mut before) = (north.iter().map(|it| it.ring.length).sum::<usize>(), 0);
    let owners = Vec::from_iter(north.iter().map(|it| {
        before += it.ring.length;
        (2 * before - it.ring.length) * ranks / (2 * total)
    }));
    let start = |rank| owners.partition_point(|&owner| owner < rank);
    (0..ranks).map(|rank| start(rank)..start(rank + 1)).collect()
}

impl Sphere {
    pub(super) fn new(grid: &GaussianGrid, truncation: usize, on: &Platform) -> Result<Self> {
        on.ranks.agree(grid.check().and_then(|()| match 2 * grid.half() {
            rings if truncation >= rings => Err(Error::input(format!(
                "truncation {truncation} needs more than the grid's {rings} rings. Lower it, or take a finer grid"
            ))),
            _ => Ok(()),
        }))?;
        on.ranks.require_same("grid or the truncation", &(grid, truncation))?;
        // Finding the latitudes of a large grid takes seconds, so a hopeless plan is refused before.
        let least = Legendre::bytes(grid.half(), truncation, on.ranks.count);
        on.ranks.agree(on.require_room(least))?;
        let north = on.pool.install(|| grid.northern_rings());
        Ok(Self { truncation, bands: bands(&north, on.ranks.count), north, rank: on.ranks.rank })
    }

    fn band(&self) -> Range<usize> {
        self.bands[self.rank].clone()
    }

    /// This rank's, from north to south.
    pub fn rings(&self) -> Vec<Ring> {
        let north = self.north[self.band()].iter().map(|it| it.ring);
        north.clone().chain(north.rev().map(|it| Ring { latitude: -it.latitude, ..it })).collect()
    }

    /// The latitude and the longitude in radians, and the quadrature weight, of each of its points.
    pub fn points(&self) -> impl Iterator<Item = [f64; 3]> + use<> {
        self.rings().into_iter().flat_map(|Ring { latitude, weight, length }| {
            let longitude = move |n| std::f64::consts::TAU * n as f64 / length as f64;
            (0..length).map(move |n| [latitude, longitude(n), weight / length as f64])
        })
    }

    /// Values in its part of one field on the grid.
    pub fn point_count(&self) -> usize {
        2 * self.north[self.band()].iter().map(|it| it.ring.length).sum::<usize>()
    }

    fn orders_of(&self, rank: usize) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
        (rank..self.truncation + 1).step_by(self.bands.len())
    }

    /// This rank's.
    pub fn orders(&self) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
        self.orders_of(self.rank)
    }

    /// Where the values of its `slot`th order start within a field's coefficients.
    fn start(&self, slot: usize) -> usize {
        slot * (2 * (self.truncation + 1) + self.bands.len())
            - slot * (2 * self.rank + slot * self.bands.len())
    }

    /// Values in its part of one field's coefficients, two to each.
    pub fn spectral_length(&self) -> usize {
        self.start(self.orders().len())
    }

    /// The degree and the order of each of its coefficients.
    pub fn wavenumbers(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let last = self.truncation;
        self.orders().flat_map(move |order| (order..=last).map(move |degree| [degree, order]))
    }

    /// Where a coefficient's real part is within its field, if this rank has it. The imaginary part
    /// follows it.
    pub fn index(&self, degree: usize, order: usize) -> Option<usize> {
        let ranks = self.bands.len();
        (order <= degree && degree <= self.truncation && order % ranks == self.rank)
            .then(|| self.start(order / ranks) + 2 * (degree - order))
    }
}

pub(super) fn engine(
    sphere: &Arc<Sphere>,
    on: &mut Platform,
    precision: Precision,
) -> Result<Box<dyn Engine>> {
    let legendre = on.pool.install(|| Legendre::new(sphere));
    if on.accelerator.is_some() {
        return gpu::engine(sphere, &legendre, on, precision);
    }
    let passes = cpu::Passes::new(sphere, legendre, on)?;
    Ok(match precision {
        Precision::Single => OnHost::<f32>::engine(passes),
        Precision::Double => OnHost::<f64>::engine(passes),
    })
}
