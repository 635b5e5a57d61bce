//! Gaussian grids: their latitudes, Gauss-Legendre quadrature weights and points on each ring.

use std::f64::consts::{FRAC_PI_2, PI};

use rayon::prelude::*;

use crate::{Error, Result};

/// Rings in a hemisphere. A plan of this size takes gigabytes; the limits catch mistaken sizes.
const MAX_RINGS: usize = 8000;
const MAX_RING_LENGTH: usize = 1 << 16;

/// Each with N, its number of rings between a pole and the equator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GaussianGrid {
    /// 4 N points on every ring.
    Regular(usize),
    /// ECMWF's octahedral reduced grid: 4 i + 16 points on ring i, which is 1 next to a pole. Its
    /// short rings alias, so the direct transform is close to exact only for truncations below N.
    Octahedral(usize),
    /// Any reduced grid, by the points on each ring from a pole to the equator.
    Reduced(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ring {
    /// In radians.
    pub latitude: f64,
    /// Its Gaussian quadrature weight. The weights of all rings sum to one.
    pub weight: f64,
    /// Its number of points.
    pub length: usize,
}

/// With its latitude's sine and cosine: near a pole the latitude has too few digits to give them.
#[derive(Clone, Copy)]
pub struct NorthernRing {
    pub ring: Ring,
    pub sine: f64,
    pub cosine: f64,
}

/// The Legendre polynomial and its derivative with respect to the colatitude θ. The recurrence is
/// on differences, in 1 - cos θ, which avoids cancellation near the pole.
fn legendre_polynomial(degree: usize, colatitude: f64) -> (f64, f64) {
    let versine = 2.0 * libm::sin(colatitude / 2.0).powi(2);
    let (mut value, mut difference) = (1.0, 0.0);
    for n in (0..degree).map(|it| it as f64) {
        difference = (n * difference - (2.0 * n + 1.0) * versine * value) / (n + 1.0);
        value += difference;
    }
    (value, degree as f64 * (difference - versine * value) / libm::sin(colatitude))
}

impl std::str::FromStr for GaussianGrid {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.split_at_checked(1).map(|it| (it.0, it.1.parse())) {
            Some(("O" | "o", Ok(half))) => Ok(Self::Octahedral(half)),
            Some(("F" | "f", Ok(half))) => Ok(Self::Regular(half)),
            _ => Err(Error::input(format!(
                "`{name}` is no grid. Give an octahedral one such as O160, or a regular one such as F160"
            ))),
        }
    }
}

impl std::fmt::Display for GaussianGrid {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let letter = match self {
            Self::Regular(_) => 'F',
            Self::Octahedral(_) => 'O',
            Self::Reduced(_) => 'N',
        };
        write!(out, "{letter}{}", self.half())
    }
}

impl GaussianGrid {
    /// N
    pub fn half(&self) -> usize {
        match self {
            Self::Regular(half) | Self::Octahedral(half) => *half,
            Self::Reduced(lengths) => lengths.len(),
        }
    }

    fn length(&self, ring: usize) -> usize {
        match self {
            Self::Regular(half) => 4 * half,
            Self::Octahedral(_) => 4 * (ring + 1) + 16,
            Self::Reduced(lengths) => lengths[ring],
        }
    }

    /// Before a list of the rings' lengths is read.
    pub fn check_half(half: usize) -> Result<()> {
        if !(1..=MAX_RINGS).contains(&half) {
            return Err(Error::input(format!(
                "the grid has {half} rings in a hemisphere. Give a Gaussian grid of 1 to {MAX_RINGS} rings"
            )));
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        Self::check_half(self.half())?;
        match (0..self.half()).find(|&it| !(1..=MAX_RING_LENGTH).contains(&self.length(it))) {
            Some(ring) => Err(Error::input(format!(
                "ring {} from the pole has {} points. Give 1 to {MAX_RING_LENGTH}",
                ring + 1,
                self.length(ring)
            ))),
            None => Ok(()),
        }
    }

    /// From the pole to the equator.
    pub fn northern_rings(&self) -> Vec<NorthernRing> {
        let half = self.half();
        let ring = |index: usize| {
            // Within 2% of the root, from where Newton's method needs four steps.
            let mut colatitude = PI * (index as f64 + 0.75) / (2.0 * half as f64 + 0.5);
            for _ in 0..5 {
                let (value, derivative) = legendre_polynomial(2 * half, colatitude);
                colatitude -= value / derivative;
            }
            let weight = legendre_polynomial(2 * half, colatitude).1.powi(-2);
            let length = self.length(index);
            let (cosine, sine) = libm::sincos(colatitude);
            NorthernRing {
                ring: Ring { latitude: FRAC_PI_2 - colatitude, weight, length },
                sine,
                cosine,
            }
        };
        (0..half).into_par_iter().map(ring).collect()
    }
}
