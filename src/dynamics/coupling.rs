//! The two maps between the dynamics' elements and the physics' columns, on the `gll` grid.

use super::state::{Diagnose, SetTheta, State};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real};

/// The state as the physics sees it.
#[derive(Clone, Copy)]
pub struct Coupling {
    pub state: State,
    pub temperature: Field,
    pub winds: Field,
    pub tracers: Field,
    pub dp: Field,
    pub midpoint_pressure: Field,
    pub interface_pressure: Field,
    pub ps: Field,
}

impl Coupling {
    pub fn new(plan: &mut Plan, state: State) -> Self {
        let (tiling, levels) = (state.layout.columns, state.layout.levels);
        Self {
            state,
            temperature: plan.field("T_mid", tiling, levels, 1),
            winds: plan.field("horiz_winds", tiling, levels, 2),
            tracers: plan.field("tracers", tiling, levels, state.tracers.members()),
            dp: plan.field("pseudo_density", tiling, levels, 1),
            midpoint_pressure: plan.field("p_mid", tiling, levels, 1),
            interface_pressure: plan.field("p_int", tiling, levels + 1, 1),
            ps: plan.field("ps", tiling, 1, 1),
        }
    }

    pub fn plan_to_physics(&self, plan: &mut Plan) -> Result<()> {
        plan.launch(Diagnose(self.state))?;
        plan.launch(ToPhysics(*self))?;
        plan.launch(Pressures(*self))
    }

    pub fn plan_to_dynamics(&self, plan: &mut Plan) -> Result<()> {
        plan.launch(ToDynamics(*self))?;
        plan.launch(SetTheta(self.state))
    }
}

struct ToPhysics(Coupling);

impl Kernel for ToPhysics {
    const NAME: &'static str = "to_physics";

    fn extent(&self) -> Extent {
        self.0.state.layout.columns.levels(self.0.state.layout.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (physics, state, k) = (&self.0, &self.0.state, at.level());
        for (from, to) in [
            (state.temperature, physics.temperature),
            (state.air.winds, physics.winds),
            (state.air.dp, physics.dp),
            (state.tracers, physics.tracers),
        ] {
            at.each_member(to.members(), |member| {
                at.store(
                    to.of(member),
                    k,
                    at.load_mapped(from.of(member), state.layout.node_of_column, k),
                );
            });
        }
    }
}

struct Pressures(Coupling);

impl Kernel for Pressures {
    const NAME: &'static str = "pressures";

    fn extent(&self) -> Extent {
        self.0.state.layout.columns.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (physics, levels) = (&self.0, self.0.state.layout.levels);
        let ps = at.downward(0..levels, Real::from(physics.state.top_pressure), |k, above| {
            let dp = at.load(physics.dp, k);
            at.store(physics.interface_pressure, k, above);
            at.store(physics.midpoint_pressure, k, dp.mul_add(0.5, above));
            above + dp
        });
        at.store(physics.interface_pressure, levels, ps);
        at.store(physics.ps, 0, ps);
    }
}

/// The physics held `dp` fixed. This adds its change in vapour to `dp`, so that dry air and each
/// tracer keep their mass.
struct ToDynamics(Coupling);

impl Kernel for ToDynamics {
    const NAME: &'static str = "to_dynamics";

    fn extent(&self) -> Extent {
        self.0.state.layout.elements.levels(self.0.state.layout.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (physics, state, k) = (&self.0, &self.0.state, at.level());
        let fetch =
            |field: Field, member| at.load_mapped(field.of(member), state.layout.column_of_node, k);
        let moistening = fetch(physics.tracers, 0.into()) - at.load(state.tracers.of(0.into()), k);
        let growth = 1.0 + moistening;
        at.store(state.air.dp, k, at.load(state.air.dp, k) * growth);
        at.store(state.temperature, k, fetch(physics.temperature, 0.into()));
        at.each_member(2, |n| at.store(state.air.winds.of(n), k, fetch(physics.winds, n)));
        at.each_member(state.tracers.members(), |n| {
            at.store(state.tracers.of(n), k, fetch(physics.tracers, n) / growth);
        });
    }
}
