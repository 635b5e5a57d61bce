//! The amounts of the gases, as EAMxx sets them.

use super::Rrtmgp;
use crate::compute::{Backend, Real};
use crate::constants::physics::{AIR_MOLAR_MASS, WATER_MOLAR_MASS};
use std::f64::consts::PI;

/// Those that EAMxx gives it, vapour first.
pub const GASES: [&str; 8] = ["h2o", "co2", "o3", "n2o", "co", "ch4", "o2", "n2"];
const OXYGEN: f64 = 0.2095;

/// What the amounts in a layer depend on.
pub struct Layer<B: Backend> {
    pub pressure: Real<B>,
    pub sin_latitude: Real<B>,
    /// kg in a kg of moist air.
    pub vapour: Real<B>,
    pub ozone: Real<B>,
}

/// Moles in a mole of dry air, in the order of [`GASES`].
pub fn amounts<B: Backend>(options: &Rrtmgp, layer: Layer<B>) -> [Real<B>; GASES.len()] {
    let Layer { pressure, sin_latitude, vapour, ozone } = layer;
    // Above the tropopause, methane and nitrous oxide fall as powers of pressure (Collins et al. 2004).
    let tropopause = 100e2 + 150e2 * sin_latitude.squared();
    let height = (pressure / tropopause).min(1.0);
    let degrees = 90.0 - 180.0 / PI * sin_latitude.abs().acos();
    let methane = 0.2353 + 0.0225489 * (degrees - 45.0).max(0.0);
    let nitrous =
        degrees.at_most(45.0).select(0.3478 + 0.00116 * degrees, 0.4 + 0.013333 * (degrees - 45.0));
    let all = [
        AIR_MOLAR_MASS / WATER_MOLAR_MASS * vapour / (1.0 - vapour),
        options.co2vmr.into(),
        ozone,
        options.n2ovmr * height.pow(nitrous),
        options.covmr.into(),
        options.ch4vmr * height.pow(methane),
        OXYGEN.into(),
        options.n2vmr.into(),
    ];
    std::array::from_fn(|n| if options.is_active(GASES[n]) { all[n] } else { 0.0.into() })
}
