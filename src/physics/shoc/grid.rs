//! SHOC's staggered levels: distances, densities, and linear interpolation in height.

use super::closure::Closure;
use crate::compute::{Backend, Field, Index, Real};
use crate::constants::GRAVITY;

/// A place on the line through two levels.
#[derive(Clone, Copy)]
pub struct Between<B: Backend> {
    at: B,
    pub above: Index<B>,
    pub below: Index<B>,
    /// 0 at the upper level, and 1 at the lower.
    weight: Real<B>,
    /// From one to the other, m.
    pub distance: Real<B>,
}

impl<B: Backend> Between<B> {
    #[inline(always)]
    fn new(at: B, heights: Field, below: Index<B>, height: Real<B>) -> Self {
        let top = at.load(heights, below - 1);
        let distance = top - at.load(heights, below);
        Self { at, above: below - 1, below, weight: (top - height) / distance, distance }
    }

    #[inline(always)]
    pub fn blend(&self, value: impl Fn(Index<B>) -> Real<B>) -> Real<B> {
        let above = value(self.above);
        (value(self.below) - above).mul_add(self.weight, above)
    }

    #[inline(always)]
    pub fn value(&self, field: Field) -> Real<B> {
        self.blend(|k| self.at.load(field, k))
    }

    /// For what cannot be negative.
    #[inline(always)]
    pub fn size(&self, field: Field) -> Real<B> {
        self.value(field).max(0.0)
    }

    /// The upper value less the lower.
    #[inline(always)]
    pub fn step(&self, field: Field) -> Real<B> {
        self.at.load(field, self.above) - self.at.load(field, self.below)
    }

    #[inline(always)]
    pub fn gradient(&self, field: Field) -> Real<B> {
        self.step(field) / self.distance
    }
}

impl Closure {
    pub fn lowest<B: Backend>(&self) -> Index<B> {
        (self.levels - 1).into()
    }

    /// An interface between its midpoints. The top and the ground lie beyond the nearest two.
    pub fn interface<B: Backend>(&self, at: B, k: Index<B>) -> Between<B> {
        let height = at.load(self.given.interface_height, k);
        Between::new(at, self.given.midpoint_height, k.clamp(1, self.levels - 1), height)
    }

    /// A midpoint between its interfaces.
    #[inline(always)]
    pub fn midpoint<B: Backend>(&self, at: B, k: Index<B>) -> Between<B> {
        let height = at.load(self.given.midpoint_height, k);
        Between::new(at, self.given.interface_height, k + 1, height)
    }

    /// Of a layer, m.
    #[inline(always)]
    pub fn depth<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        at.load(self.given.interface_height, k) - at.load(self.given.interface_height, k + 1)
    }

    /// Of a layer, kg/m3.
    pub fn density<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        at.load(self.pressures.dp, k) / (GRAVITY * self.depth(at, k))
    }

    pub fn surface_density<B: Backend>(&self, at: B) -> Real<B> {
        self.interface(at, self.levels.into()).blend(|k| self.density(at, k)).max(0.0)
    }

    /// The size of the surface's flux of momentum, m2/s2.
    pub fn surface_stress<B: Backend>(&self, at: B) -> Real<B> {
        let [east, north] = [self.given.east_flux, self.given.north_flux].map(|it| at.load(it, 0));
        (east.squared() + north.squared()).sqrt()
    }
}
