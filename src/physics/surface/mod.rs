//! `surface`: bulk fluxes over the sea of an aquaplanet (Reed and Jablonowski 2012). It changes no
//! air; `boundary_layer` applies the fluxes. All are positive upward.

use super::thermodynamics::{density, saturation, virtual_temperature};
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real, Tiling};
use crate::constants::physics::{FREEZING_POINT, HEAT_CAPACITY};
use crate::process::standard::{HORIZ_WINDS, P_MID, PS, QV, SIN_LATITUDE, T_MID};
use crate::process::{Call, Declaration, FieldSpec, Process, Shape};

const fn at_surface(name: &'static str, unit: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Shape::Surface, unit, long_name)
}

pub const SURF_RADIATIVE_T: FieldSpec =
    at_surface("surf_radiative_T", "K", "surface temperature").neutral(288.0);
pub const SURF_EVAP: FieldSpec = at_surface("surf_evap", "kg/m2/s", "upward flux of vapour");
pub const SURF_SENS_FLUX: FieldSpec =
    at_surface("surf_sens_flux", "W/m2", "upward flux of sensible heat");
pub const SURF_MOM_FLUX: FieldSpec =
    at_surface("surf_mom_flux", "N/m2", "upward flux of momentum").vector();
pub const SURF_DRAG_VELOCITY: FieldSpec =
    at_surface("surf_drag_velocity", "m/s", "drag coefficient times wind speed");
pub const SURF_HEAT_VELOCITY: FieldSpec = at_surface(
    "surf_heat_velocity",
    "m/s",
    "exchange coefficient of heat and vapour times wind speed",
);

scheme_options! {
    /// The options of `surface`.
    pub struct Surface {
        /// `false` leaves no fluxes, and a surface at 288 K.
        enabled: bool = true;
        /// The bulk exchange coefficient of heat and vapour.
        exchange_coefficient: f64 = 0.0011, 0.0..=0.1;
        /// Wind that the grid does not resolve, added in quadrature to the lowest level's, m/s.
        gustiness: f64 = 0.0, 0.0..=100.0;
        /// Added to the sea temperature everywhere, K.
        sst_offset: f64 = 0.0, -50.0..=50.0;
    }
}

/// The sea's warmth at the equator, above freezing, K.
const EQUATOR_WARMTH: f64 = 27.0;

/// The control profile of Neale and Hoskins (2000), K: `27 (1 - sin^2(1.5 lat))` Celsius within
/// 60 degrees of the equator, and 0 beyond.
pub fn sea_temperature(latitude: f64) -> f64 {
    let cosine = libm::cos(1.5 * latitude).max(0.0);
    FREEZING_POINT + EQUATOR_WARMTH * cosine * cosine
}

/// [`sea_temperature`] in a kernel, which has no sine: `cos^2(1.5 lat) = (1 + 4 c^3 - 3 c) / 2`
/// for `c = cos(lat)`.
fn sea_temperature_at<B: Backend>(sin_latitude: Real<B>) -> Real<B> {
    let c = (1.0 - sin_latitude.squared()).max(0.25).sqrt();
    FREEZING_POINT + EQUATOR_WARMTH / 2.0 * (1.0 + c * (4.0 * c * c - 3.0))
}

/// Rises with the wind up to 20 m/s (Smith and Vogl 2008).
fn drag_coefficient<B: Backend>(speed: Real<B>) -> Real<B> {
    speed.mul_add(6.5e-5, 7e-4).min(2e-3)
}

impl Scheme for Surface {}

impl Process for Surface {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![T_MID, QV, HORIZ_WINDS, P_MID, PS, SIN_LATITUDE],
            computes: vec![
                SURF_RADIATIVE_T,
                SURF_EVAP,
                SURF_SENS_FLUX,
                SURF_MOM_FLUX,
                SURF_DRAG_VELOCITY,
                SURF_HEAT_VELOCITY,
            ],
            ..Declaration::PHYSICS
        }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        plan.launch(BulkFluxes {
            options: self.clone(),
            tiling: call.tiling,
            temperature: call.field(&T_MID),
            vapour: call.field(&QV),
            winds: call.field(&HORIZ_WINDS),
            pressure: call.field(&P_MID),
            ps: call.field(&PS),
            sin_latitude: call.field(&SIN_LATITUDE),
            sea_temperature: call.field(&SURF_RADIATIVE_T),
            evaporation: call.field(&SURF_EVAP),
            heat_flux: call.field(&SURF_SENS_FLUX),
            momentum_flux: call.field(&SURF_MOM_FLUX),
            drag_velocity: call.field(&SURF_DRAG_VELOCITY),
            heat_velocity: call.field(&SURF_HEAT_VELOCITY),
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
    sea_temperature: Field,
    evaporation: Field,
    heat_flux: Field,
    momentum_flux: Field,
    drag_velocity: Field,
    heat_velocity: Field,
}

impl Kernel for BulkFluxes {
    const NAME: &'static str = "bulk_fluxes";

    fn extent(&self) -> Extent {
        self.tiling.columns()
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
        let sea = sea_temperature_at(at.load(self.sin_latitude, 0)) + self.options.sst_offset;
        let (drag, exchange) =
            (drag_coefficient(speed) * speed, self.options.exchange_coefficient * speed);

        let deficit = saturation(sea, at.load(self.ps, 0)) - vapour;
        at.store(self.evaporation, 0, density * exchange * deficit);
        at.store(self.heat_flux, 0, density * exchange * HEAT_CAPACITY * (sea - temperature));
        for (component, wind) in wind.into_iter().enumerate() {
            at.store(self.momentum_flux.member(component), 0, -(density * drag * wind));
        }
        at.store(self.sea_temperature, 0, sea);
        at.store(self.drag_velocity, 0, drag);
        at.store(self.heat_velocity, 0, exchange);
    }
}
