//! Analytic initial states, and patterns for tracers. All have a surface pressure of 1000 hPa.

mod aquaplanet;
mod baroclinic_wave;
mod jablonowski_williamson;
#[cfg(test)]
mod tests;

use crate::compute::Hash;
use crate::grid::Column;
use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltInState {
    /// Moist, zonal and balanced, near the sea's temperature.
    Aquaplanet,
    /// DCMIP2016 test 1, dry.
    BaroclinicWave,
    /// The dry baroclinic wave of Jablonowski and Williamson (2006).
    JablonowskiWilliamson,
    /// Dry and at rest, at 300 K.
    Isothermal,
}

impl BuiltInState {
    /// The air where the pressure is `sigma` times the surface's.
    pub fn air(self, column: &Column, sigma: f64) -> Air {
        match self {
            Self::Aquaplanet => aquaplanet::air(column.latitude, sigma),
            Self::BaroclinicWave => baroclinic_wave::air(column, sigma),
            Self::JablonowskiWilliamson => jablonowski_williamson::air(column, sigma),
            Self::Isothermal => Air { temperature: 300.0, ..Air::default() },
        }
    }

    /// m2/s2
    pub fn surface_geopotential(self, column: &Column) -> f64 {
        match self {
            Self::JablonowskiWilliamson => {
                jablonowski_williamson::surface_geopotential(column.latitude)
            }
            _ => 0.0,
        }
    }

    /// Up to 0.1 K that breaks the symmetry of the zonal states. It depends only on its
    /// arguments, so no layout changes it.
    pub fn temperature_noise(self, seed: u64, column: usize, level: usize) -> f64 {
        let bits = Hash::scramble(seed, (column as u64) << 16 | level as u64);
        let uniform = (bits >> 11) as f64 / (1_u64 << 52) as f64 - 1.0;
        if matches!(self, Self::Aquaplanet | Self::Isothermal) { 0.1 * uniform } else { 0.0 }
    }
}

/// A tracer's start, the same at every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// From 0 at the south pole to 1 at the north.
    Ramp,
    /// A Gaussian of height 1 and width half a radian, at 40 N, 180 E.
    Hill,
    /// 1 where `sin(9 lon) sin(9 lat) >= 0`, and 0 elsewhere.
    Checkerboard,
    /// A hundredth of that, which is little enough for vapour.
    FaintCheckerboard,
}

impl Pattern {
    pub fn value(self, column: &Column) -> f64 {
        match self {
            Self::Ramp => (1.0 + libm::sin(column.latitude)) / 2.0,
            Self::Hill => {
                let distance = column.distance(40_f64.to_radians(), std::f64::consts::PI) / 0.5;
                libm::exp(-distance * distance)
            }
            Self::Checkerboard => f64::from(
                libm::sin(9.0 * column.longitude) * libm::sin(9.0 * column.latitude) >= 0.0,
            ),
            Self::FaintCheckerboard => 0.01 * Self::Checkerboard.value(column),
        }
    }
}

/// The distance from the baroclinic waves' trigger at 40 N, 20 E, in tenths of the Earth's radius.
fn trigger_distance(column: &Column) -> f64 {
    10.0 * column.distance(40_f64.to_radians(), 20_f64.to_radians())
}
