//! The gamma distributions of size, `n(D) ~ D^shape exp(-D / scale)`, within the cloud. Each holds
//! its mean size in bounds by changing the number of particles.

use super::P3;
use super::tables::{IcePair, IcePlace, Tables};
use super::water::{FEWEST, Particles, Rime, TRACE};
use crate::compute::{Backend, Real};
use crate::constants::physics::WATER_DENSITY;
use std::f64::consts::PI;

/// A drop's mass over its cubed diameter, kg/m3.
pub const DROP_MASS: f64 = PI / 6.0 * WATER_DENSITY;

/// The process rates take no more than this within a cloud, and within rain, kg/kg.
pub const THICKEST_CLOUD: f64 = 5.1e-3;
pub const HEAVIEST_RAIN: f64 = 1e-2;

/// From a cell's mean to the part of it that the particles fill.
#[inline(always)]
pub fn within<B: Backend>(mean: Particles<B>, fraction: Real<B>, most: Real<B>) -> Particles<B> {
    let inside = mean * (1.0 / fraction);
    Particles { mass: inside.mass.min(most), ..inside }
}

/// Likewise, from the fractions of ice and of liquid cloud.
#[inline(always)]
pub fn rime_within<B: Backend>(
    options: &P3,
    mean: Rime<B>,
    [ice, liquid]: [Real<B>; 2],
) -> Rime<B> {
    let fraction = if options.reproduce_eamxx_errors { liquid } else { ice };
    let volume = (mean.volume / fraction).clamp(0.0, THICKEST_CLOUD);
    Rime { mass: mean.mass / ice, volume }.only_if(mean.mass.at_least(TRACE))
}

#[derive(Clone, Copy)]
pub struct Drops<B: Backend> {
    pub particles: Particles<B>,
    pub shape: Real<B>,
    /// m
    pub scale: Real<B>,
}

impl<B: Backend> Drops<B> {
    /// The mean diameter, `(shape + 1) scale`, stays between those given, in m.
    #[inline(always)]
    fn new(particles: Particles<B>, shape: Real<B>, [smallest, largest]: [f64; 2]) -> Self {
        let (number, per_diameter) = (particles.number.max(FEWEST), 1.0 / (shape + 1.0));
        // A drop's mean mass over the cubed scale.
        let bulk = DROP_MASS * (shape + 1.0) * (shape + 2.0) * (shape + 3.0);
        let free = (particles.mass / (bulk * number)).cbrt();
        let scale = free.clamp(smallest * per_diameter, largest * per_diameter);
        let number =
            scale.equals(free).select(number, particles.mass / (bulk * scale * scale.squared()));
        Self { particles: Particles { number, ..particles }, shape, scale }
    }

    /// More droplets have a broader distribution.
    #[inline(always)]
    pub fn cloud(particles: Particles<B>, air_density: Real<B>) -> Self {
        let per_cubic_centimetre = 1e-6 * particles.number.max(FEWEST) * air_density;
        let dispersion = 0.0005714 * per_cubic_centimetre + 0.2714;
        Self::new(particles, (1.0 / dispersion.squared() - 1.0).clamp(2.0, 15.0), [1e-6, 40e-6])
    }

    #[inline(always)]
    pub fn rain(particles: Particles<B>, options: &P3) -> Self {
        Self::new(particles, options.constant_mu_rain.into(), [10e-6, 2e-3])
    }

    /// The mean of `D^(from + count)` over that of `D^from`.
    #[inline(always)]
    pub fn moment_ratio(&self, from: u8, count: u8) -> Real<B> {
        let mut product = Real::from(1.0);
        for n in from..from + count {
            product = product * (self.shape + f64::from(n + 1)) * self.scale;
        }
        product
    }

    /// `(mass / (pi rho number))^(1/3)`: for an exponential distribution, the mean diameter.
    #[inline(always)]
    pub fn size(&self) -> Real<B> {
        (self.particles.mass / (PI * WATER_DENSITY * self.particles.number)).cbrt()
    }
}

#[derive(Clone, Copy)]
pub struct Ice<B: Backend> {
    pub particles: Particles<B>,
    pub rime: Rime<B>,
    pub place: IcePlace<B>,
}

impl<B: Backend> Ice<B> {
    /// Its place in the table is that of the number as it was given.
    #[inline(always)]
    pub fn new(at: B, (tables, options): (&Tables, &P3), ice: Particles<B>, rime: Rime<B>) -> Self {
        let has_volume = rime.volume.at_least(1e-15);
        let density = (rime.mass / rime.volume).clamp(options.min_rime_rho, options.max_rime_rho);
        let mass = rime.mass.min(ice.mass);
        let rime = Rime { mass, volume: mass / density }.only_if(has_volume & mass.at_least(TRACE));

        let (number, density) = (ice.number.max(FEWEST), has_volume.select(density, 0.0));
        let place = IcePlace::new(ice.mass / number, rime.mass / ice.mass, density);
        let [most, least] = tables.ice(at, &place, IcePair::NumberFactors);
        let factor = most.min(1.0) * least.max(1.0);
        Self { particles: Particles { number: number * factor, ..ice }, rime, place }
    }
}
