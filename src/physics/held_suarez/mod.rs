//! `held_suarez`: relaxation to a zonal temperature, and friction near the ground (Held and Suarez
//! 1994). Both are stepped backward in time, so any coupling step is stable.

use super::thermodynamics::exner;
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real, Tiling};
use crate::constants::{REFERENCE_PRESSURE, SECONDS_PER_DAY};
use crate::process::standard::{HORIZ_WINDS, P_MID, PS, SIN_LATITUDE, T_MID};
use crate::process::{Call, Declaration, Effect, Process};

/// The paper's `k_f`, `k_a` and `k_s`, per day, and its `sigma_b`.
const FRICTION: f64 = 1.0;
const COOLING_ALOFT: f64 = 1.0 / 40.0;
const COOLING_AT_SURFACE: f64 = 1.0 / 4.0;
const BOUNDARY_TOP: f64 = 0.7;

scheme_options! {
    /// The options of `held_suarez`.
    pub struct HeldSuarez {
        /// `false` leaves the air unforced.
        enabled: bool = true;
    }
}

impl Scheme for HeldSuarez {}

impl Process for HeldSuarez {
    fn declare(&self) -> Declaration {
        let (reads, updates) = (vec![P_MID, PS, SIN_LATITUDE], vec![T_MID, HORIZ_WINDS]);
        let effects = &[Effect::RadiativeHeating];
        Declaration { reads, updates, effects, is_forcing: true, ..Declaration::PHYSICS }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        plan.launch(Relax {
            tiling: call.tiling,
            days: call.seconds / SECONDS_PER_DAY as f64,
            pressure: call.field(&P_MID),
            ps: call.field(&PS),
            sin_latitude: call.field(&SIN_LATITUDE),
            temperature: call.field(&T_MID),
            winds: call.field(&HORIZ_WINDS),
        })
    }
}

/// `max(200, (315 - 60 sin^2(lat) - 10 ln(p / p0) cos^2(lat)) (p / p0)^kappa)`, K.
fn equilibrium<B: Backend>(pressure: Real<B>, sin_squared: Real<B>) -> Real<B> {
    let stratification = 10.0 * (pressure / REFERENCE_PRESSURE).ln() * (1.0 - sin_squared);
    ((315.0 - 60.0 * sin_squared - stratification) * exner(pressure)).max(200.0)
}

struct Relax {
    tiling: Tiling,
    days: f64,
    pressure: Field,
    ps: Field,
    sin_latitude: Field,
    temperature: Field,
    winds: Field,
}

impl Kernel for Relax {
    const NAME: &'static str = "held_suarez";

    fn extent(&self) -> Extent {
        self.tiling.levels(self.pressure.levels())
    }

    fn run<B: Backend>(&self, at: B) {
        let k = at.level();
        let (pressure, sin_squared) =
            (at.load(self.pressure, k), at.load(self.sin_latitude, 0).squared());
        let nearness =
            ((pressure / at.load(self.ps, 0) - BOUNDARY_TOP) / (1.0 - BOUNDARY_TOP)).max(0.0);
        let tropical = nearness * (1.0 - sin_squared).squared();
        let cooling =
            self.days * tropical.mul_add(COOLING_AT_SURFACE - COOLING_ALOFT, COOLING_ALOFT);
        let pulled =
            cooling.mul_add(equilibrium(pressure, sin_squared), at.load(self.temperature, k));
        at.store(self.temperature, k, pulled / (1.0 + cooling));
        at.each_member(2, |component| {
            let wind = self.winds.of(component);
            at.store(wind, k, at.load(wind, k) / nearness.mul_add(FRICTION * self.days, 1.0));
        });
    }
}
