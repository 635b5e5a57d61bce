//! The rates of what happens to droplets and drops, within the cloud or the rain.

use super::P3;
use super::air::{Air, Diffusion};
use super::sizes::{DROP_MASS, Drops};
use super::tables::Tables;
use super::water::{DEPOSITING, Particles};
use crate::compute::{Backend, Real};
use crate::constants::physics::FREEZING_POINT;
use std::f64::consts::PI;

/// Droplets that grow into drizzle (Khairoutdinov and Kogan 2000).
#[inline(always)]
pub fn autoconversion<B: Backend>(options: &P3, air: &Air<B>, cloud: Particles<B>) -> Particles<B> {
    let per_cubic_centimetre = 1e-6 * cloud.number * air.density;
    let mass = options.autoconversion_prefactor
        * cloud.mass.pow(options.autoconversion_qc_exponent)
        * per_cubic_centimetre.pow(-options.autoconversion_nc_exponent);
    cloud.share(mass).only_if(cloud.mass.at_least(1e-8))
}

/// The drops that so much drizzle makes.
#[inline(always)]
pub fn new_drops<B: Backend>(options: &P3, drizzle: Real<B>) -> Real<B> {
    let diameter = 2.0 * options.autoconversion_radius;
    drizzle * (1.0 / (DROP_MASS * diameter * diameter * diameter))
}

/// Droplets that rain collects (likewise).
#[inline(always)]
pub fn accretion<B: Backend>(
    options: &P3,
    cloud: Particles<B>,
    rain: Particles<B>,
) -> Particles<B> {
    let mass = options.accretion_prefactor
        * cloud.mass.pow(options.accretion_qc_exponent)
        * rain.mass.pow(options.accretion_qr_exponent);
    cloud.share(mass)
}

/// Drops lost by merging (Beheng 1994). Large ones break up instead (Verlinde and Cotton 1993),
/// which makes this negative.
#[inline(always)]
pub fn self_collection<B: Backend>(options: &P3, air: &Air<B>, rain: &Drops<B>) -> Real<B> {
    let excess = (rain.size() - options.rain_selfcollection_breakup_diameter).max(0.0);
    let efficiency = 2.0 - (2300.0 * excess).exp();
    let Particles { mass, number } = rain.particles;
    efficiency * options.rain_selfcollection_prefactor * number * mass * air.density
}

/// From 4 K below freezing, each drop freezes at a rate in proportion to its volume (Bigg 1953,
/// with the constants of Barklie and Gokhale 1959).
#[inline(always)]
pub fn immersion_freezing<B: Backend>(
    options: &P3,
    air: &Air<B>,
    drops: &Drops<B>,
) -> Particles<B> {
    let per_volume = 2.0 * (options.immersion_freezing_exponent * air.supercooling()).exp();
    let number = per_volume * PI / 6.0 * drops.moment_ratio(0, 3) * drops.particles.number;
    let frozen = Particles { mass: DROP_MASS * drops.moment_ratio(3, 3) * number, number };
    frozen.only_if(air.temperature.at_most(FREEZING_POINT - 4.0))
}

/// How fast rain draws vapour to saturation, 1/s.
#[inline(always)]
pub fn relaxation<B: Backend>(
    at: B,
    tables: &Tables,
    (options, diffusion): (&P3, &Diffusion<B>),
    rain: &Drops<B>,
) -> Real<B> {
    let diameter = rain.moment_ratio(0, 1);
    let flow = tables.rain_ventilation(at, diameter)
        * (1.0 / libm::tgamma(options.constant_mu_rain + 1.0));
    let ventilated = 0.78 * diameter + 0.32 * diffusion.ventilation * flow;
    2.0 * PI * diffusion.vapour * rain.particles.number * ventilated
}

/// What sets the supersaturation while rain evaporates.
pub struct Surroundings<B: Backend> {
    /// Over water, kg/kg.
    pub supersaturation: Real<B>,
    /// Its rate of change since the last call, through other processes.
    pub trend: Real<B>,
    /// Of rain and of ice, 1/s.
    pub rain_relaxation: Real<B>,
    pub ice_relaxation: Real<B>,
}

/// The mean over the step of the exact solution for a supersaturation that relaxes while it is
/// forced (Morrison and Milbrandt 2015). It never goes beyond saturation.
#[inline(always)]
pub fn evaporation<B: Backend>(
    air: &Air<B>,
    rain: Particles<B>,
    around: &Surroundings<B>,
    seconds: f64,
) -> Particles<B> {
    let by_ice = around.ice_relaxation * (1.0 + DEPOSITING * air.saturation_slope())
        / air.ice_psychrometry();
    let relaxation = (around.rain_relaxation + by_ice).max(1e-20);
    let forcing = around.trend - (air.water_saturation - air.ice_saturation) * by_ice;
    let memory = -(-seconds * relaxation).exp_m1() / (seconds * relaxation);
    let mean = memory * around.supersaturation + (1.0 - memory) * forcing / relaxation;

    let (psychrometry, all) = (air.water_psychrometry(), rain.mass / seconds);
    let is_last_trace =
        rain.mass.below(1e-12) & around.supersaturation.below(-0.001 * air.water_saturation);
    let mass = is_last_trace.select(all, -mean * around.rain_relaxation / psychrometry);
    rain.share(mass.min(-around.supersaturation / (seconds * psychrometry)).max(0.0).min(all))
}
