//! The baroclinic wave of DCMIP2016 test 1, in a shallow atmosphere (Ullrich et al. 2014).

use super::{Air, square, trigger_distance};
use crate::constants::dynamics::DRY_GAS_CONSTANT;
use crate::constants::{EARTH_RADIUS, EARTH_ROTATION, GRAVITY};
use crate::grid::Column;
use libm::{cos, exp, log};

/// Surface temperatures, K.
const EQUATOR: f64 = 310.0;
const POLE: f64 = 240.0;
const MEAN: f64 = (EQUATOR + POLE) / 2.0;
/// K/m
const LAPSE_RATE: f64 = 0.005;
/// The paper's `b H`, m.
const JET_DEPTH: f64 = 2.0 * DRY_GAS_CONSTANT * MEAN / GRAVITY;
/// The paper's `B` and `C`, for its `k` of 3.
const POLAR: f64 = (MEAN - POLE) / (MEAN * POLE);
const CONTRAST: f64 = 2.5 * (EQUATOR - POLE) / (EQUATOR * POLE);
/// The top of the wind's perturbation, m.
const TRIGGER_TOP: f64 = 15_000.0;

/// The dry temperature becomes the virtual one, so the balance is the same.
pub fn moist_air(column: &Column, sigma: f64) -> Air {
    let (poleward, upward) = (column.latitude / 40_f64.to_radians(), (1.0 - sigma) / 0.34);
    let vapour =
        if sigma > 0.1 { 0.018 * exp(-square(square(poleward)) - square(upward)) } else { 1e-12 };
    let air = Air { vapour, ..air(column, sigma) };
    Air { temperature: air.temperature / air.lightness(), ..air }
}

pub fn air(column: &Column, sigma: f64) -> Air {
    let c = cos(column.latitude);
    let meridional = POLAR - CONTRAST * c * c * c * (1.0 - 0.6 * c * c);
    let bell = |height: f64| exp(-(height / JET_DEPTH) * (height / JET_DEPTH));
    // The temperature and ln(p / ps) at a height.
    let profile = |height: f64| {
        let (growth, scaled) = (exp(LAPSE_RATE * height / MEAN), height / JET_DEPTH);
        let coldness = growth / MEAN + meridional * (1.0 - 2.0 * scaled * scaled) * bell(height);
        let integral = (growth - 1.0) / LAPSE_RATE + meridional * height * bell(height);
        (1.0 / coldness, -GRAVITY / DRY_GAS_CONSTANT * integral)
    };
    // Newton's method, with the hydrostatic slope; eight steps reach round-off.
    let height = (0..8).fold(0.0, |height: f64, _| {
        let (temperature, log_sigma) = profile(height);
        height + (log_sigma - log(sigma)) * DRY_GAS_CONSTANT * temperature / GRAVITY
    });
    let temperature = profile(height).0;

    let forcing =
        3.0 * GRAVITY * CONTRAST * height * bell(height) * c * c * c * (1.0 - c * c) * temperature;
    let ground_speed = EARTH_ROTATION * EARTH_RADIUS * c;
    let jet = (ground_speed * ground_speed + forcing).sqrt() - ground_speed;
    let (up, out) = (height / TRIGGER_TOP, trigger_distance(column));
    let taper = if up < 1.0 && out < 1.0 { 1.0 + up * up * (2.0 * up - 3.0) } else { 0.0 };
    Air { temperature, east_wind: jet + taper * exp(-out * out), vapour: 0.0 }
}
