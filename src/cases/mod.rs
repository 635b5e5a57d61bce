//! Analytic initial states, and patterns for tracers.

mod aquaplanet;
mod baroclinic_wave;
pub mod earth;
mod jablonowski_williamson;
mod mountains;
mod patterns;
mod sounding;
#[cfg(test)]
mod tests;

pub use patterns::Pattern;
pub use sounding::Sounding;

use crate::compute::Hash;
use crate::constants::dynamics::{DRY_GAS_CONSTANT, VAPOUR_GAS_CONSTANT};
use crate::grid::Column;
use serde::{Deserialize, Serialize};

/// `powi` does not promise the same bits everywhere.
fn square(value: f64) -> f64 {
    value * value
}

/// The air at one point. Every built-in state starts with no wind to the north.
#[derive(Clone, Copy, Debug, Default)]
pub struct Air {
    /// K
    pub temperature: f64,
    /// m/s
    pub east_wind: f64,
    /// kg/kg
    pub vapour: f64,
}

impl Air {
    /// Virtual temperature over temperature.
    fn lightness(&self) -> f64 {
        1.0 + (VAPOUR_GAS_CONSTANT / DRY_GAS_CONSTANT - 1.0) * self.vapour
    }
}

/// Where the ground cuts off a state.
#[derive(Clone, Copy, Debug)]
pub struct Ground {
    /// m2/s2
    pub geopotential: f64,
    /// Its pressure over 1000 hPa.
    pub sigma: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltInState {
    /// Moist, zonal and balanced, near the sea's temperature.
    Aquaplanet,
    /// DCMIP2016 test 1, dry.
    BaroclinicWave,
    /// The same, with its vapour.
    MoistBaroclinicWave,
    /// The dry baroclinic wave of Jablonowski and Williamson (2006).
    JablonowskiWilliamson,
    /// Dry and at rest, at 300 K.
    Isothermal,
    /// DCMIP2012 test 2-0: air at rest over steep ridges.
    RestingMountain,
    /// DCMIP2012 test 2-1: a wind over ridges on a small planet.
    MountainWave,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltInGround {
    Earth,
}

impl BuiltInState {
    /// The air where the pressure is `sigma` times 1000 hPa.
    pub fn air(self, column: &Column, sigma: f64) -> Air {
        match self {
            Self::Aquaplanet => aquaplanet::air(column.latitude, sigma),
            Self::BaroclinicWave => baroclinic_wave::air(column, sigma),
            Self::JablonowskiWilliamson => jablonowski_williamson::air(column, sigma),
            Self::Isothermal => Air { temperature: 300.0, ..Air::default() },
            Self::MoistBaroclinicWave => baroclinic_wave::moist_air(column, sigma),
            Self::RestingMountain => mountains::resting_air(sigma),
            Self::MountainWave => mountains::flowing_air(column.latitude),
        }
    }

    /// Where the pressure is 1000 hPa, m2/s2.
    fn base_geopotential(self, column: &Column) -> f64 {
        match self {
            Self::JablonowskiWilliamson => {
                jablonowski_williamson::surface_geopotential(column.latitude)
            }
            Self::MountainWave => mountains::flowing_base(column.latitude),
            _ => 0.0,
        }
    }

    /// The ground at this geopotential, or else the state's own. The air above it stays as it is
    /// at each pressure, and so stays in balance.
    pub fn ground(self, column: &Column, geopotential: Option<f64>) -> Ground {
        const STEPS: usize = 16;
        let base = self.base_geopotential(column);
        let geopotential = geopotential.unwrap_or_else(|| match self {
            Self::RestingMountain => mountains::broad_ridges(column),
            Self::MountainWave => mountains::narrow_ridges(column),
            _ => base,
        });
        // The hydrostatic equation for ln(sigma), by the classical Runge-Kutta scheme.
        let change = |log_sigma: f64| {
            let air = self.air(column, libm::exp(log_sigma));
            (base - geopotential)
                / (STEPS as f64 * DRY_GAS_CONSTANT * air.temperature * air.lightness())
        };
        let steps = if geopotential == base { 0 } else { STEPS };
        let log_sigma = (0..steps).fold(0.0, |start: f64, _| {
            let first = change(start);
            let second = change(start + first / 2.0);
            let third = change(start + second / 2.0);
            start + (first + 2.0 * (second + third) + change(start + third)) / 6.0
        });
        Ground { geopotential, sigma: libm::exp(log_sigma) }
    }

    /// Up to 0.1 K that breaks the symmetry of the zonal states. It depends only on its
    /// arguments, so no layout changes it.
    pub fn temperature_noise(self, seed: u64, column: usize, level: usize) -> f64 {
        let uniform = noise(seed, column, level);
        if self.has_noise() { 0.1 * uniform } else { 0.0 }
    }

    pub fn has_noise(self) -> bool {
        matches!(self, Self::Aquaplanet | Self::Isothermal)
    }
}

/// Uniform from -1 to 1.
pub fn noise(seed: u64, column: usize, level: usize) -> f64 {
    let bits = Hash::scramble(seed, (column as u64) << 16 | level as u64);
    (bits >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

/// The distance from the baroclinic waves' trigger at 40 N, 20 E, in tenths of the Earth's radius.
fn trigger_distance(column: &Column) -> f64 {
    10.0 * column.distance(40_f64.to_radians(), 20_f64.to_radians())
}
