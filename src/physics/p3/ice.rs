//! The rates of what ice does, within the cloud (Morrison and Milbrandt 2015).

use super::P3;
use super::air::{Air, Diffusion};
use super::sizes::{Drops, Ice};
use super::tables::{IcePair, Tables};
use super::water::{Particles, SOLID_DENSITY, TRACE};
use crate::compute::{Backend, Real};
use crate::constants::physics::{FREEZING_POINT, FUSION_HEAT, LATENT_HEAT, WATER_HEAT_CAPACITY};
use std::f64::consts::PI;

/// A sphere with a radius of a micron, kg.
const NEW_CRYSTAL: f64 = 4.0 / 3.0 * PI * SOLID_DENSITY * 1e-18;
/// Where none is forming, kg/m3.
pub const USUAL_RIME_DENSITY: f64 = 400.0;

/// The crystals that air activates (Cooper 1986), up to 100 in a litre.
#[inline(always)]
pub fn natural_nuclei<B: Backend>(options: &P3, air: &Air<B>) -> Real<B> {
    let per_litre = 0.005 * (options.deposition_nucleation_exponent * air.supercooling()).exp();
    1000.0 * per_litre.min(100.0) / air.density
}

/// Makes up the crystals that are fewer than the nuclei. It is a mean over the cell.
#[inline(always)]
pub fn nucleation<B: Backend>(nuclei: Real<B>, crystals: Real<B>, seconds: f64) -> Particles<B> {
    let number = ((nuclei - crystals) / seconds).max(0.0);
    Particles { mass: NEW_CRYSTAL * number, number }
}

/// A layer's ice, with the air that it falls through.
pub struct FallingIce<'a, B: Backend> {
    pub at: B,
    pub options: &'a P3,
    pub tables: &'a Tables,
    pub air: &'a Air<B>,
    pub diffusion: &'a Diffusion<B>,
    pub ice: Ice<B>,
}

impl<B: Backend> FallingIce<'_, B> {
    #[inline(always)]
    fn pair(&self, pair: IcePair) -> [Real<B>; 2] {
        self.tables.ice(self.at, &self.ice.place, pair)
    }

    /// Turns a volume that one particle of the table sweeps into the part of the air that all do.
    #[inline(always)]
    fn sweeping(&self) -> Real<B> {
        self.air.density * self.air.speedup * self.ice.particles.number
    }

    #[inline(always)]
    pub fn cloud_collection(&self, cloud: Particles<B>) -> Particles<B> {
        let efficiency = self.options.cldliq_to_ice_collection_factor;
        let [_, swept] = self.pair(IcePair::Collection);
        cloud * (efficiency * swept * self.sweeping())
    }

    /// The table is for exponential rain, though E3SM gives it the intercept of its own shape.
    #[inline(always)]
    pub fn rain_collection(&self, rain: &Drops<B>) -> Particles<B> {
        let shape = self.options.constant_mu_rain;
        let intercept =
            rain.particles.number * rain.scale.pow(-shape - 1.0) / libm::tgamma(shape + 1.0);
        let swept = self.tables.swept_rain(self.at, &self.ice.place, rain.size());
        swept * (self.options.rain_to_ice_collection_factor * intercept * self.sweeping())
    }

    /// Particles stick together less when they are cold, and not at all once they are rime.
    #[inline(always)]
    pub fn aggregation(&self) -> Real<B> {
        let Ice { particles, rime, .. } = self.ice;
        let warmth = ((self.air.temperature - 253.15) / 20.0).clamp(0.0, 1.0);
        let unrimed = ((0.9 - rime.mass / particles.mass) / 0.3).clamp(0.0, 1.0);
        let efficiency = (0.001 + (0.3 - 0.001) * warmth) * unrimed;
        let [swept, _] = self.pair(IcePair::Collection);
        efficiency * swept * self.sweeping() * particles.number
    }

    /// The ventilated capacitance of all particles, times `4 pi`, m/kg.
    #[inline(always)]
    pub fn exposure(&self) -> Real<B> {
        let flow = self.diffusion.ventilation * self.air.speedup.sqrt();
        let [still, flowing] = self.pair(IcePair::Ventilation);
        2.0 * PI * (still + flow * flowing) * self.ice.particles.number
    }

    /// The heat that a wet surface at the freezing point takes from the air, W/m.
    #[inline(always)]
    pub fn wet_heating(&self, vapour: Real<B>) -> Real<B> {
        let condensing = self.diffusion.vapour * (vapour - self.air.melting_saturation());
        LATENT_HEAT * condensing - self.diffusion.heat * self.air.supercooling()
    }

    /// `heating` is [`Self::wet_heating`] times [`Self::exposure`].
    #[inline(always)]
    pub fn melting(&self, heating: Real<B>) -> Particles<B> {
        self.ice.particles.share((heating / FUSION_HEAT).max(0.0)).only_if(self.air.is_warm())
    }

    /// The most liquid that can freeze before the surface reaches the freezing point.
    #[inline(always)]
    pub fn most_freezing(&self, heating: Real<B>) -> Real<B> {
        (-heating / (FUSION_HEAT - WATER_HEAT_CAPACITY * self.air.supercooling())).max(0.0)
    }

    /// Rime is denser where large droplets strike fast and freeze slowly (Cober and List 1993).
    #[inline(always)]
    pub fn rime_density(&self, cloud: &Drops<B>, riming: Real<B>) -> Real<B> {
        let [_, speed] = self.pair(IcePair::FallSpeeds);
        let impact = (speed * self.air.speedup - self.air.stokes * cloud.moment_ratio(3, 2)).abs();
        let microns = 0.5e6 * cloud.moment_ratio(3, 1);
        let ri = (microns * impact / self.air.supercooling().max(0.001)).clamp(1.0, 12.0);
        let density =
            ri.at_most(8.0).select(ri.polynomial(&[-5.5, 114.0, 51.0]), 611.0 + 72.25 * (ri - 8.0));
        let is_forming = riming.at_least(TRACE) & self.air.temperature.below(FREEZING_POINT);
        is_forming.select(density, USUAL_RIME_DENSITY)
    }
}

/// Deposition if positive, and sublimation if negative. It never goes beyond saturation.
#[inline(always)]
pub fn vapour_exchange<B: Backend>(
    air: &Air<B>,
    vapour: Real<B>,
    relaxation: Real<B>,
    seconds: f64,
) -> Real<B> {
    (relaxation / air.ice_psychrometry()).min(1.0 / seconds) * (vapour - air.ice_saturation)
}

/// Ice grows at the cost of droplets, which keep the air saturated over water (Wegener, Bergeron
/// and Findeisen).
#[inline(always)]
pub fn bergeron<B: Backend>(air: &Air<B>, relaxation: Real<B>) -> Real<B> {
    (relaxation / air.ice_psychrometry() * (air.water_saturation - air.ice_saturation)).max(0.0)
}
