//! Properties of moist air that the schemes share.

use crate::compute::{Backend, Real};
use crate::constants::REFERENCE_PRESSURE;
use crate::constants::physics::*;

/// Saturation vapour pressure at the triple point, Pa, and that point, K.
const TRIPLE_PRESSURE: f64 = 610.78;
const TRIPLE_TEMPERATURE: f64 = 273.16;
const MASS_RATIO: f64 = DRY_GAS_CONSTANT / VAPOUR_GAS_CONSTANT;
/// L / Rv, K.
pub const CLAUSIUS_SCALE: f64 = LATENT_HEAT / VAPOUR_GAS_CONSTANT;
/// Virtual temperature is `T (1 + VIRTUAL_FACTOR qv)`.
pub const VIRTUAL_FACTOR: f64 = 1.0 / MASS_RATIO - 1.0;

/// Saturation specific humidity over water, from the Clausius-Clapeyron equation with a constant
/// latent heat (Reed and Jablonowski 2012).
#[inline(always)]
pub fn saturation<B: Backend>(temperature: Real<B>, pressure: Real<B>) -> Real<B> {
    let exponent = CLAUSIUS_SCALE / TRIPLE_TEMPERATURE - CLAUSIUS_SCALE / temperature;
    MASS_RATIO * TRIPLE_PRESSURE * exponent.exp() / pressure
}

/// [`saturation`] on the host, for initial states.
pub fn host_saturation(temperature: f64, pressure: f64) -> f64 {
    let exponent = CLAUSIUS_SCALE / TRIPLE_TEMPERATURE - CLAUSIUS_SCALE / temperature;
    MASS_RATIO * TRIPLE_PRESSURE * libm::exp(exponent) / pressure
}

#[inline(always)]
pub fn virtual_temperature<B: Backend>(temperature: Real<B>, vapour: Real<B>) -> Real<B> {
    temperature * vapour.mul_add(VIRTUAL_FACTOR, 1.0)
}

/// kg/m3
#[inline(always)]
pub fn density<B: Backend>(pressure: Real<B>, virtual_temperature: Real<B>) -> Real<B> {
    pressure / (DRY_GAS_CONSTANT * virtual_temperature)
}

/// `T / theta`
#[inline(always)]
pub fn exner<B: Backend>(pressure: Real<B>) -> Real<B> {
    (pressure * (1.0 / REFERENCE_PRESSURE)).pow(DRY_GAS_CONSTANT / HEAT_CAPACITY)
}

/// Saturation vapour pressure over liquid water, Pa (Murphy and Koop 2005, equation 10).
#[inline(always)]
pub fn vapour_pressure_over_water<B: Backend>(temperature: Real<B>) -> Real<B> {
    let (t, inverse, log) = (temperature, 1.0 / temperature, temperature.ln());
    let tanh = 1.0 - 2.0 / ((2.0 * 0.0415 * (t - 218.8)).exp() + 1.0);
    let transition = 53.878 - 1331.22 * inverse - 9.44523 * log + 0.014025 * t;
    (54.842763 - 6763.22 * inverse - 4.210 * log + 0.000367 * t + tanh * transition).exp()
}

/// Likewise over ice (their equation 7).
#[inline(always)]
pub fn vapour_pressure_over_ice<B: Backend>(temperature: Real<B>) -> Real<B> {
    let t = temperature;
    (9.550426 - 5723.265 / t + 3.53068 * t.ln() - 0.00728332 * t).exp()
}

/// W/m2
pub fn black_body<B: Backend>(temperature: Real<B>) -> Real<B> {
    STEFAN_BOLTZMANN * temperature.squared().squared()
}
