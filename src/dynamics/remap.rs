//! The `remap` process: returns the floating levels to the hybrid ones, keeping mass and bounds.
//!
//! Each old layer holds a monotone parabola (see [`super::parabola`]), and each new layer takes
//! the pieces of those that it overlaps.

use super::equations::POSITIVE_THICKNESS;
use super::parabola::{Parabola, Stencils};
use super::state::State;
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Plan, Real, carry};
use crate::constants::REFERENCE_PRESSURE;
use crate::grid::{Levels, Space};
use crate::process::standard::{HORIZ_WINDS, PS, T_MID};
use crate::process::{Call, Declaration, Process};

#[derive(Clone, Copy)]
pub struct Remap {
    state: State,
    /// An interface lies `fixed + following * ps` below the top.
    fixed: Field,
    following: Field,
    /// Whether ghost layers continue the profile, or repeat its end.
    extrapolates: bool,
}

impl Remap {
    pub fn new(plan: &mut Plan, state: State, levels: &Levels, extrapolates: bool) -> Self {
        let fixed = levels.hyai.iter().map(|a| (a - levels.hyai[0]) * REFERENCE_PRESSURE).collect();
        let (fixed, following) =
            (plan.table("hyai", fixed), plan.table("hybi", levels.hybi.clone()));
        Self { state, fixed, following, extrapolates }
    }

    pub fn launch(&self, plan: &mut Plan) -> Result<()> {
        let State { layout, air, tracers, .. } = self.state;
        let mut lend = |name, extra| plan.scratch(name, layout.elements, layout.levels + extra, 1);
        let (old_dp, layer, fraction) =
            (lend("old dp", 0)?, lend("layer", 1)?, lend("fraction", 1)?);
        let overlaps =
            Overlaps { old_dp, layer, fraction, stencils: Stencils::scratch(plan, &layout)? };
        plan.launch(FindOverlaps { remap: *self, overlaps })?;
        for (field, times_dp) in [(air.winds, false), (air.theta_dp, true), (tracers, false)] {
            plan.launch(RemapField { remap: *self, overlaps, field, times_dp })?;
        }
        Ok(())
    }
}

impl Process for Remap {
    fn declare(&self) -> Declaration {
        let (space, updates) = (Space::Elements, vec![PS, HORIZ_WINDS, T_MID]);
        Declaration { space, updates, updates_tracers: true, ..Declaration::PHYSICS }
    }

    fn plan(&self, plan: &mut Plan, _: &Call) -> Result<()> {
        self.launch(plan)
    }
}

/// How the new layers lie in the old ones; the same for every field.
#[derive(Clone, Copy)]
struct Overlaps {
    old_dp: Field,
    /// For each new interface, the old layer that holds it and how far down that layer it is.
    layer: Field,
    fraction: Field,
    stencils: Stencils,
}

impl Overlaps {
    /// Integrates over new layer `k`, given the mean of an old layer between two fractions of it.
    #[inline(always)]
    fn integrate<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        mean: impl Fn(Real<B>, [Real<B>; 2]) -> Real<B>,
    ) -> Real<B> {
        carry!(struct Walk { layer, from, sum });
        let (last, end) = (at.load(self.layer, k + 1), at.load(self.fraction, k + 1));
        let (layer, from) = (at.load(self.layer, k), at.load(self.fraction, k));
        let walk = at.repeat_while(
            ("overlapping layers", k, self.old_dp.levels()),
            Walk { layer, from, sum: 0.0.into() },
            |walk| walk.layer.at_most(last),
            |Walk { layer, from, sum }| {
                let to = layer.below(last).select(1.0, end);
                let piece = (to - from) * at.gather(self.old_dp, layer);
                Walk {
                    layer: layer + 1.0,
                    from: 0.0.into(),
                    sum: piece.mul_add(mean(layer, [from, to]), sum),
                }
            },
        );
        walk.sum
    }
}

/// Finds the overlaps, and sets the new thicknesses.
struct FindOverlaps {
    remap: Remap,
    overlaps: Overlaps,
}

impl Kernel for FindOverlaps {
    const NAME: &'static str = "remap_overlaps";

    fn extent(&self) -> Extent {
        self.remap.state.layout.elements.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Remap { state, fixed, following, .. }, overlaps) = (&self.remap, &self.overlaps);
        let levels = state.layout.levels;
        let (dp, tops) = (at.array("dp", levels), at.array("tops of the old layers", levels));
        at.each_level(0..levels, |k| {
            let thickness = at.load(state.air.dp, k);
            at.require(thickness.above(0.0), thickness, k, POSITIVE_THICKNESS);
            at.store(dp, k, thickness);
            at.store(overlaps.old_dp, k, thickness);
        });
        let depth = at.downward(0..levels, Real::from(0.0), |k, top| {
            at.store(tops, k, top);
            top + at.load(dp, k)
        });
        overlaps.stencils.compute(at, dp);

        let (ps, last) = (depth + state.top_pressure, (levels - 1) as f64);
        at.each_level(0..levels + 1, |k| {
            let interface = at.load_scalar(*following, k).mul_add(ps, at.load_scalar(*fixed, k));
            let search = ("old layer", k, levels);
            let too_low =
                |layer: Real<B>| layer.above(0.0) & at.gather(tops, layer).above(interface);
            let layer = at.repeat_while(search, k.real().min(last), too_low, |layer| layer - 1.0);
            let too_high =
                |layer: Real<B>| layer.below(last) & at.gather(tops, layer + 1.0).below(interface);
            let layer = at.repeat_while(search, layer, too_high, |layer| layer + 1.0);
            let fraction =
                ((interface - at.gather(tops, layer)) / at.gather(dp, layer)).clamp(0.0, 1.0);
            at.store(overlaps.layer, k, k.equals(levels).select(last, layer));
            at.store(overlaps.fraction, k, k.equals(levels).select(1.0, fraction));
        });
        // The new thickness is summed from the same pieces as the fields, so constants stay constant.
        at.each_level(0..levels, |k| {
            let thickness = overlaps.integrate(at, k, |_, _| 1.0.into());
            at.require(thickness.above(0.0), thickness, k, POSITIVE_THICKNESS);
            at.store(state.air.dp, k, thickness);
        });
    }
}

struct RemapField {
    remap: Remap,
    overlaps: Overlaps,
    field: Field,
    /// Whether the field holds a value times `dp`, and not the value.
    times_dp: bool,
}

impl Kernel for RemapField {
    const NAME: &'static str = "remap_field";

    fn extent(&self) -> Extent {
        self.remap.state.layout.elements.columns().batch(self.field.members())
    }

    fn run<B: Backend>(&self, at: B) {
        let (state, overlaps, field) =
            (&self.remap.state, &self.overlaps, self.field.of(at.member()));
        let layer_mean = |k| match self.times_dp {
            true => at.load(field, k) / at.load(overlaps.old_dp, k),
            false => at.load(field, k),
        };
        let profile =
            overlaps.stencils.reconstruct(at, overlaps.old_dp, self.remap.extrapolates, layer_mean);
        at.each_level(0..state.layout.levels, |k| {
            let mean = |layer, part| Parabola::of_layer(at, &profile, layer).mean_between(part);
            let mass = overlaps.integrate(at, k, mean);
            at.store(field, k, if self.times_dp { mass } else { mass / at.load(state.air.dp, k) });
        });
    }
}
