//! Temperature and humidity at 2 m and the wind at 10 m, from the Monin-Obukhov profiles between the
//! surface and the lowest level.

use super::similarity::{Air, SurfaceLayer, corrections};
use crate::compute::{Backend, Field, Real, carry};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, VON_KARMAN};
use crate::physics::fields::at_surface;
use crate::process::{Call, FieldSpec, Role};

pub const SPECS: [FieldSpec; 3] = [
    at_surface("T_2m", "K", "air temperature at 2 m"),
    at_surface("qv_2m", "kg/kg", "specific humidity at 2 m"),
    at_surface("wind_speed_10m", "m/s", "wind speed at 10 m"),
];

/// m
const SCREEN_HEIGHT: f64 = 2.0;
const ANEMOMETER_HEIGHT: f64 = 10.0;

carry! {
    /// In the order and the units of [`SPECS`].
    pub struct Screen { temperature, vapour, wind_speed }
}

impl<B: Backend> Screen<B> {
    /// Over a surface of this temperature and humidity. `wind_speed` is the lowest level's, without gusts.
    pub fn new(
        air: Air<B>,
        wind_speed: Real<B>,
        layer: SurfaceLayer<B>,
        surface: [Real<B>; 2],
    ) -> Self {
        let SurfaceLayer { scales, stability } = layer;
        let [wind_here, scalars_here] = corrections(stability);
        let [wind_there, _] = corrections(stability * ANEMOMETER_HEIGHT / air.height);
        let [_, scalars_there] = corrections(stability * SCREEN_HEIGHT / air.height);
        // How far the value at `height` has gone from the air's to the surface's.
        let part = |scale: Real<B>, height: f64, correction: Real<B>| {
            (scale / VON_KARMAN * ((air.height / height).ln() - correction)).min(1.0)
        };
        let scalar = |scale| part(scale, SCREEN_HEIGHT, scalars_here - scalars_there);
        let potential_temperature = air.temperature.towards(surface[0], scalar(scales.heat));
        Self {
            temperature: potential_temperature - GRAVITY / HEAT_CAPACITY * SCREEN_HEIGHT,
            vapour: air.vapour.towards(surface[1], scalar(scales.vapour)).max(0.0),
            wind_speed: wind_speed
                * (1.0 - part(scales.wind, ANEMOMETER_HEIGHT, wind_here - wind_there)),
        }
    }
}

/// Those of [`SPECS`] that the output names.
pub struct ScreenFields([Option<Field>; 3]);

impl ScreenFields {
    pub fn offers() -> Vec<FieldSpec> {
        SPECS.map(|spec| spec.role(Role::Requested)).into()
    }

    /// `None` if it names none.
    pub fn requested(call: &Call) -> Option<Self> {
        let fields = SPECS.map(|spec| call.requested(&spec));
        fields.iter().any(Option::is_some).then_some(Self(fields))
    }

    pub fn store<B: Backend>(&self, at: B, Screen { temperature, vapour, wind_speed }: Screen<B>) {
        for (field, value) in self.0.into_iter().zip([temperature, vapour, wind_speed]) {
            field.inspect(|&field| at.store(field, at.level(), value));
        }
    }
}
