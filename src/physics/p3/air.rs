//! The properties of the air around the particles.

use super::microphysics::Layers;
use super::water::{CONDENSING, DEPOSITING};
use crate::compute::{Backend, Index, Mask, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::*;
use crate::physics::thermodynamics::{vapour_pressure_over_ice, vapour_pressure_over_water};
use std::sync::LazyLock;

/// Particles fall faster in thin air, by this power of its density (Heymsfield et al. 2006).
const SPEEDUP_EXPONENT: f64 = 0.54;
/// The densities that the tables of ice and of rain are for, kg/m3.
const ICE_TABLE_DENSITY: f64 = 60_000.0 / (DRY_GAS_CONSTANT * 253.15);
const RAIN_TABLE_DENSITY: f64 = 100_000.0 / (DRY_GAS_CONSTANT * FREEZING_POINT);
/// The saturation vapour pressure of [`vapour_pressure_over_water`] at the freezing point, Pa.
const MELTING_PRESSURE: f64 = 611.212_697_826_794_6;

/// Turns [`Air::speedup`] into rain's.
pub static RAIN_SPEEDUP: LazyLock<f64> =
    LazyLock::new(|| libm::pow(RAIN_TABLE_DENSITY / ICE_TABLE_DENSITY, SPEEDUP_EXPONENT));

/// Sutherland's law, kg/m/s.
#[inline(always)]
fn viscosity<B: Backend>(temperature: Real<B>) -> Real<B> {
    1.496e-6 * temperature * temperature.sqrt() / (temperature + 120.0)
}

#[derive(Clone, Copy)]
pub struct Air<B: Backend> {
    /// K
    pub temperature: Real<B>,
    /// These two are of the dry air, in Pa and kg/m3.
    pub pressure: Real<B>,
    pub density: Real<B>,
    /// kg/kg; above freezing the two are the same.
    pub water_saturation: Real<B>,
    pub ice_saturation: Real<B>,
    /// A factor on the speeds in the ice table.
    pub speedup: Real<B>,
    /// A droplet's speed over its squared diameter, 1/m/s.
    pub stokes: Real<B>,
}

impl<B: Backend> Air<B> {
    #[inline(always)]
    pub fn new(at: B, layers: &Layers, k: Index<B>, temperature: Real<B>) -> Self {
        let pressure = at.load(layers.pressure, k);
        let density = at.load(layers.dp, k) / (GRAVITY * at.load(layers.depth, k));
        let water_saturation = mixing_ratio(vapour_pressure_over_water(temperature), pressure);
        let ice_saturation = at.when(temperature.below(FREEZING_POINT), water_saturation, |_| {
            mixing_ratio(vapour_pressure_over_ice(temperature), pressure)
        });
        Self {
            temperature,
            pressure,
            density,
            water_saturation,
            ice_saturation,
            speedup: (ICE_TABLE_DENSITY / density).pow(SPEEDUP_EXPONENT),
            stokes: GRAVITY * WATER_DENSITY / 18.0 / viscosity(temperature),
        }
    }

    /// Degrees below freezing.
    #[inline(always)]
    pub fn supercooling(&self) -> Real<B> {
        FREEZING_POINT - self.temperature
    }

    #[inline(always)]
    pub fn is_cold(&self) -> Mask<B> {
        self.temperature.below(FREEZING_POINT)
    }

    #[inline(always)]
    pub fn is_warm(&self) -> Mask<B> {
        self.temperature.above(FREEZING_POINT)
    }

    /// kg/kg at the surface of melting ice.
    #[inline(always)]
    pub fn melting_saturation(&self) -> Real<B> {
        mixing_ratio(MELTING_PRESSURE.into(), self.pressure)
    }

    /// How fast saturation over water grows with temperature, 1/K.
    #[inline(always)]
    pub fn saturation_slope(&self) -> Real<B> {
        LATENT_HEAT / VAPOUR_GAS_CONSTANT * self.water_saturation / self.temperature.squared()
    }

    /// An excess of vapour over what condenses from it, since the heat raises saturation.
    #[inline(always)]
    pub fn water_psychrometry(&self) -> Real<B> {
        1.0 + CONDENSING * self.saturation_slope()
    }

    /// Likewise for ice.
    #[inline(always)]
    pub fn ice_psychrometry(&self) -> Real<B> {
        let scale = DEPOSITING * SUBLIMATION_HEAT / VAPOUR_GAS_CONSTANT;
        1.0 + scale * self.ice_saturation / self.temperature.squared()
    }
}

/// Of vapour at this partial pressure, in dry air at that one.
#[inline(always)]
pub fn mixing_ratio<B: Backend>(partial: Real<B>, dry: Real<B>) -> Real<B> {
    WATER_MOLAR_MASS / AIR_MOLAR_MASS * partial / dry.max(1e-3)
}

/// How molecules carry vapour and heat to a falling particle (Pruppacher and Klett 1997).
#[derive(Clone, Copy)]
pub struct Diffusion<B: Backend> {
    /// The diffusivity of vapour times the air's density, kg/m/s.
    pub vapour: Real<B>,
    /// W/m/K
    pub heat: Real<B>,
    /// `Sc^(1/3) Re^(1/2)`, over the root of the particle's speed times its diameter.
    pub ventilation: Real<B>,
}

impl<B: Backend> Diffusion<B> {
    #[inline(always)]
    pub fn new(air: &Air<B>) -> Self {
        let viscosity = viscosity(air.temperature);
        let vapour = 8.794e-5 * air.temperature.pow(1.81) / air.pressure * air.density;
        let ventilation = (viscosity / vapour).cbrt() * (air.density / viscosity).sqrt();
        Self { vapour, heat: 1414.0 * viscosity, ventilation }
    }
}
