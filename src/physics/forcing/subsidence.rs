//! Upwind advection by a vertical wind whose divergence is made up from the sides.

use crate::compute::{Backend, Extent, Field, Index, Kernel, Real, Tiling};
use crate::physics::column::midpoint;
use crate::physics::thermodynamics::exner;

/// The rise in a step over the distance to the upwind level. More than one level would be unstable.
pub fn courant_number<B: Backend>(at: B, heights: Field, k: Index<B>, rise: Real<B>) -> Real<B> {
    let height = |k: Index<B>| midpoint(at, heights, k.clamp(0, heights.levels() - 2));
    let spacing = rise.above(0.0).select(height(k) - height(k + 1), height(k - 1) - height(k));
    spacing.above(0.0).select((rise / spacing).clamp(-1.0, 1.0), 0.0)
}

pub struct Subside {
    pub tiling: Tiling,
    pub courant: Field,
    pub field: Field,
    /// For temperature, which is carried as potential temperature.
    pub pressure: Option<Field>,
}

impl Kernel for Subside {
    const NAME: &'static str = "subside";

    fn extent(&self) -> Extent {
        self.tiling.columns().batch(self.field.members())
    }

    fn run<B: Backend>(&self, at: B) {
        let (field, levels) = (self.field.of(at.member()), self.field.levels());
        let scale = |k| self.pressure.map_or(1.0.into(), |pressure| exner(at.load(pressure, k)));
        let old = at.array("old", levels);
        at.each_level(0..levels, |k| at.store(old, k, at.load(field, k) / scale(k)));
        at.each_level(0..levels, |k| {
            let value = |k: Index<B>| at.load(old, k.clamp(0, levels - 1));
            let courant = at.load(self.courant, k);
            let upwind = courant.above(0.0).select(value(k + 1), value(k - 1));
            let change = courant.abs() * (upwind - value(k));
            at.store(field, k, change.mul_add(scale(k), at.load(field, k)));
        });
    }
}
