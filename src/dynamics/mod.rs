//! The spectral-element dynamical core: `dynamics`, `transport` and `remap`, and the maps to and
//! from the physics.

mod coupling;
mod equations;
mod limiter;
mod operators;
mod options;
mod parabola;
mod remap;
mod semi_lagrangian;
mod state;
mod stepper;
#[cfg(test)]
mod tests;
mod transport;
mod viscosity;

pub use coupling::Coupling;
pub use options::{DynamicsOptions, Steps, parts};
pub use remap::Remap;
pub use state::{Budgets, Diagnose, SetTheta, State};
pub use stepper::Stepper;
pub use transport::Transport;

use crate::Result;
use crate::compute::{Device, Plan};
use crate::grid::{Levels, Patch};
use transport::Motion;
use viscosity::Viscosity;

/// What `dynamics` and `transport` share.
#[derive(Clone, Copy)]
pub struct Dycore {
    state: State,
    steps: Steps,
    viscosity: Viscosity,
    motion: Motion,
}

impl Dycore {
    /// `options` must have been resolved.
    pub fn new(
        plan: &mut Plan,
        state: State,
        levels: &Levels,
        options: &DynamicsOptions,
        steps: Steps,
    ) -> Self {
        let viscosity = Viscosity::new(plan, &state.layout, levels, options);
        let motion = Motion::new(plan, &state.layout, viscosity.sponge_levels);
        Self { state, steps, viscosity, motion }
    }

    pub fn upload(&self, device: &mut Device, patch: &Patch) -> Result<()> {
        self.viscosity.upload(device, &self.state.layout, patch)
    }
}
