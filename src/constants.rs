//! Physical constants, with EAMxx's values.

/// m/s2
pub const GRAVITY: f64 = 9.80616;
/// m
pub const EARTH_RADIUS: f64 = 6.376e6;
/// 1/s
pub const EARTH_ROTATION: f64 = 7.292e-5;
/// The pressure to which potential temperature and hybrid levels refer, Pa.
pub const REFERENCE_PRESSURE: f64 = 1e5;
pub const SECONDS_PER_DAY: u64 = 86_400;

/// The constants of the physics.
pub mod physics {
    /// Of dry air at constant pressure, J/kg/K.
    pub const HEAT_CAPACITY: f64 = 1004.64;
    /// J/kg/K
    pub const DRY_GAS_CONSTANT: f64 = 287.042;
    /// J/kg/K
    pub const VAPOUR_GAS_CONSTANT: f64 = 461.505;
    /// Of vaporisation, J/kg.
    pub const LATENT_HEAT: f64 = 2.501e6;
    /// J/kg
    pub const FUSION_HEAT: f64 = 3.337e5;
    /// J/kg
    pub const SUBLIMATION_HEAT: f64 = LATENT_HEAT + FUSION_HEAT;
    /// Of liquid water, J/kg/K.
    pub const WATER_HEAT_CAPACITY: f64 = 4188.0;
    /// kg/m3
    pub const WATER_DENSITY: f64 = 1000.0;
    /// g/mol
    pub const WATER_MOLAR_MASS: f64 = 18.016;
    /// g/mol
    pub const AIR_MOLAR_MASS: f64 = 28.966;
    pub const VON_KARMAN: f64 = 0.4;
    /// W/m2/K4
    pub const STEFAN_BOLTZMANN: f64 = 5.670_374_419e-8;
    /// K
    pub const FREEZING_POINT: f64 = 273.15;
}

/// HOMME keeps its own, slightly different, and so do we in order to match it.
pub mod dynamics {
    /// J/kg/K
    pub const HEAT_CAPACITY: f64 = 1005.0;
    /// J/kg/K
    pub const DRY_GAS_CONSTANT: f64 = 287.04;
    /// J/kg/K
    pub const VAPOUR_GAS_CONSTANT: f64 = 461.5;
    /// The exponent of the Exner function.
    pub const KAPPA: f64 = DRY_GAS_CONSTANT / HEAT_CAPACITY;
}
