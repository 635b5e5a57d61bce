//! Thermal radiation in one band, along one slant path and without scattering.

use super::transfer::{Fluxes, Point, accumulate, each_point};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real, Tiling};
use std::f64::consts::PI;

/// Of the path that stands for all directions.
pub const SECANT: f64 = 1.66;
/// The fourth root of the rounding error. Below it a series is more exact than the formula.
const THIN: f64 = 1.220703125e-4;

/// A black body's in the band, in W/m2/sr.
#[derive(Clone, Copy)]
pub struct Radiances {
    pub layers: Field,
    pub edges: Field,
    pub surface: Field,
}

pub trait Emitter: Send + Sync + 'static {
    fn points(&self) -> usize;
    /// Fills the radiances, and does what else the points share.
    fn prepare<B: Backend>(&self, at: B, radiances: Radiances);
    /// Comes before a point's depths.
    fn begin_point<B: Backend>(&self, _at: B, _point: Point<B>) {}
    fn depth<B: Backend>(&self, at: B, point: Point<B>, k: Index<B>) -> Real<B>;
    fn planck_fraction<B: Backend>(&self, at: B, point: Real<B>, k: Index<B>) -> Real<B>;
}

/// Adds a band to the fluxes.
pub struct Longwave<E> {
    pub tiling: Tiling,
    pub medium: E,
    pub emissivity: Field,
    pub radiances: Radiances,
    pub fluxes: Fluxes,
}

impl<E: Emitter> Kernel for Longwave<E> {
    const NAME: &'static str = "rrtmgp_longwave";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.tiling.columns()
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let Self { medium, radiances, fluxes, .. } = self;
        let levels = radiances.layers.levels();
        // `up` and `down` hold what a layer emits, and then all that leaves it. `passed` begins as
        // its depth along the path.
        let arrays = ["passed", "fractions", "up", "down"].map(|name| at.array(name, levels));
        let [passed, fractions, up, down] = arrays;
        at.each_level(0..levels, |k| {
            arrays.iter().for_each(|&array| at.store(array, k, 0.0.into()))
        });
        medium.prepare(at, *radiances);

        each_point(at, (0.0.into(), medium.points()), [up, down, passed], |point| {
            medium.begin_point(at, point);
            at.each_level(0..levels, |k| {
                let depth = SECANT * medium.depth(at, point, k);
                at.store(fractions, k, medium.planck_fraction(at, point.number, k));
                at.store(passed, k, depth);
            });
            at.each_level(0..levels, |k| {
                // The source is linear in depth (Clough et al. 1992, equation 13).
                let depth = at.load(passed, k);
                let through = (-depth).exp();
                let series = depth * depth.polynomial(&[1.0 / 8.0, -1.0 / 3.0, 0.5]);
                let slope_weight =
                    depth.above(THIN).select((1.0 - through) / depth - through, series);
                let fraction = at.load(fractions, k);
                let middle = fraction * at.load(radiances.layers, k);
                for (emitted, edge, neighbour) in [(up, k, k - 1), (down, k + 1, k + 1)] {
                    let beyond = at.load(fractions, neighbour.clamp(0, levels - 1));
                    let edge = (fraction * beyond).sqrt() * at.load(radiances.edges, edge);
                    at.store(
                        emitted,
                        k,
                        (1.0 - through) * edge + 2.0 * slope_weight * (middle - edge),
                    );
                }
                at.store(passed, k, through);
            });

            let cross = |way: Field, k: Index<B>, entering: Real<B>| {
                let leaving = at.load(passed, k).mul_add(entering, at.load(way, k));
                at.store(way, k, leaving);
                leaving
            };
            let arriving =
                at.downward(0..levels, Real::from(0.0), |k, above| cross(down, k, above));
            let emissivity = at.load(self.emissivity, 0);
            let black = at.load(fractions, levels - 1) * at.load(radiances.surface, 0);
            let rising = (1.0 - emissivity) * arriving + emissivity * black;
            accumulate(at, fluxes.up, levels.into(), PI * rising);
            at.upward(0..levels, rising, |k, below| cross(up, k, below));
            at.each_level(0..levels, |k| {
                accumulate(at, fluxes.up, k, PI * at.load(up, k));
                accumulate(at, fluxes.down, k + 1, PI * at.load(down, k));
            });
        });
    }
}
