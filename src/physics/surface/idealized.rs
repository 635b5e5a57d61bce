//! Bulk fluxes with fixed coefficients over the sea of an aquaplanet (Reed and Jablonowski 2012).

use super::sst::control_temperature;
use super::{Fluxes, Offer, Surface};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real, Tiling};
use crate::constants::physics::HEAT_CAPACITY;
use crate::physics::thermodynamics::{density, saturation, virtual_temperature};
use crate::process::standard::{HORIZ_WINDS, P_MID, PS, QV, SIN_LATITUDE, T_MID};
use crate::process::{Call, Declaration, Process};

/// Rises with the wind up to 20 m/s (Smith and Vogl 2008).
fn drag_coefficient<B: Backend>(speed: Real<B>) -> Real<B> {
    speed.mul_add(6.5e-5, 7e-4).min(2e-3)
}

pub struct Idealized(pub Surface);

impl Process for Idealized {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![T_MID, QV, HORIZ_WINDS, P_MID, PS, SIN_LATITUDE],
            computes: Fluxes::SPECS.into(),
            ..Declaration::PHYSICS
        }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        plan.launch(BulkFluxes {
            options: self.0.clone(),
            tiling: call.tiling,
            temperature: call.field(&T_MID),
            vapour: call.field(&QV),
            winds: call.field(&HORIZ_WINDS),
            pressure: call.field(&P_MID),
            ps: call.field(&PS),
            sin_latitude: call.field(&SIN_LATITUDE),
            fluxes: Fluxes::declared(call),
        })
    }
}

struct BulkFluxes {
    options: Surface,
    tiling: Tiling,
    temperature: Field,
    vapour: Field,
    winds: Field,
    pressure: Field,
    ps: Field,
    sin_latitude: Field,
    fluxes: Fluxes,
}

impl Kernel for BulkFluxes {
    const NAME: &'static str = "bulk_fluxes";

    fn extent(&self) -> Extent {
        self.tiling.levels(1)
    }

    fn run<B: Backend>(&self, at: B) {
        let lowest = |field: Field| at.load(field, field.levels() - 1);
        let (temperature, vapour) = (lowest(self.temperature), lowest(self.vapour));
        let wind = [0, 1].map(|component| lowest(self.winds.member(component)));
        let speed = (wind[0].squared()
            + wind[1].squared()
            + self.options.gustiness * self.options.gustiness)
            .sqrt();
        let density = density(lowest(self.pressure), virtual_temperature(temperature, vapour));
        let sea = control_temperature(at.load(self.sin_latitude, 0)) + self.options.sst_offset;
        let (drag, exchange) =
            (drag_coefficient(speed) * speed, self.options.exchange_coefficient * speed);

        let deficit = saturation(sea, at.load(self.ps, 0)) - vapour;
        let offer = Offer {
            temperature: sea,
            evaporation: density * exchange * deficit,
            heat: density * exchange * HEAT_CAPACITY * (sea - temperature),
            drag_velocity: drag,
            heat_velocity: exchange,
        };
        self.fluxes.store(at, offer, density, wind);
    }
}
