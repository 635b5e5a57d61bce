//! Rayleigh friction near the model top. It stands in for the gravity-wave drag that a run lacks,
//! without which the polar night jet grows without bound.

use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan};
use crate::constants::SECONDS_PER_DAY;
use crate::constants::dynamics::HEAT_CAPACITY;
use crate::dynamics::DynamicsOptions;
use crate::dynamics::operators::Vector;
use crate::dynamics::state::{Diagnose, SetTheta, State};
use crate::grid::{Levels, Space};
use crate::process::standard::{HORIZ_WINDS, T_MID};
use crate::process::{Call, Declaration, Process};
use std::f64::consts::FRAC_PI_2;

/// Levels above this pressure have the full rate, so that a higher top does not weaken the friction
/// at the jet's core, Pa.
const FULL_RATE_PRESSURE: f64 = 10.0;

/// The pressure at the base of the friction layer, Pa. It is 3 hPa, or more where the model top is
/// too low to leave a decade of pressure above that, but never in the troposphere.
pub fn default_base_pressure(levels: &Levels) -> f64 {
    (10.0 * levels.reference_pressures()[0]).round().clamp(300.0, 10_000.0)
}

/// The base of the friction layer in a run with non-orographic gravity waves, Pa. They hold the
/// stratospheric jets, so the friction need only limit the winds at the top.
pub fn base_pressure_with_wave_drag(levels: &Levels) -> f64 {
    (4.0 * levels.reference_pressures()[0]).round().clamp(50.0, 10_000.0)
}

/// The damping rate of each level from the top, 1/s, down to the last nonzero one.
pub fn rates(options: &DynamicsOptions, levels: &Levels) -> Vec<f64> {
    if !options.has_friction() {
        return Vec::new();
    }
    let top_rate = 1.0 / (options.rayleigh_friction_decay_time * SECONDS_PER_DAY as f64);
    let pressures = levels.reference_pressures();
    let shape = |k: usize| match options.rayleigh_friction_vertical_level {
        // The profile of EAM and EAMxx.
        Some(centre) => {
            let range = match options.rayleigh_friction_range {
                0.0 => (centre - 1) as f64 / 2.0,
                range => range,
            };
            0.5 * (1.0 + libm::tanh(((centre - 1) as f64 - k as f64) / range))
        }
        None => {
            let base = options.rayleigh_friction_base_pressure.unwrap_or_default();
            let full = pressures[0].max(FULL_RATE_PRESSURE.min(0.1 * base));
            let height = libm::log(base / pressures[k]) / libm::log(base / full);
            let sine = libm::sin(FRAC_PI_2 * height.min(1.0));
            if pressures[k] < base { sine * sine } else { 0.0 }
        }
    };
    (0..pressures.len()).map(|k| top_rate * shape(k)).take_while(|&rate| rate > 0.0).collect()
}

/// The `rayleigh_friction` process.
#[derive(Clone, Copy)]
pub struct RayleighFriction {
    state: State,
    /// A table of [`rates`].
    rates: Field,
}

impl RayleighFriction {
    pub fn new(plan: &mut Plan, state: State, rates: Vec<f64>) -> Self {
        Self { state, rates: plan.table("Rayleigh friction", rates) }
    }
}

impl Process for RayleighFriction {
    fn declare(&self) -> Declaration {
        let updates = vec![HORIZ_WINDS, T_MID];
        Declaration { space: Space::Elements, updates, ..Declaration::PHYSICS }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        plan.launch(Diagnose(self.state))?;
        plan.launch(Damp { friction: *self, dt: call.seconds })?;
        plan.launch(SetTheta(self.state))
    }
}

/// A backward Euler step of `dv/dt = -rate v`. The dissipated kinetic energy becomes heat.
struct Damp {
    friction: RayleighFriction,
    dt: f64,
}

impl Kernel for Damp {
    const NAME: &'static str = "rayleigh_friction";

    fn extent(&self) -> Extent {
        self.friction.state.layout.elements.levels(self.friction.rates.levels())
    }

    fn run<B: Backend>(&self, at: B) {
        let (RayleighFriction { state, rates }, k) = (&self.friction, at.level());
        let wind = Vector::load(at, state.prognostics.winds, k);
        let damped = wind * (1.0 / at.load_scalar(*rates, k).mul_add(self.dt, 1.0));
        let dissipation = 0.5 * (wind.dot(wind) - damped.dot(damped));
        damped.store(at, state.prognostics.winds, k);
        at.store(state.temperature, k, at.load(state.temperature, k) + dissipation / HEAT_CAPACITY);
    }
}
