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
