//! The first step of a call, layer by layer: activation, and every process but sedimentation.

use super::air::Air;
use super::ice::{natural_nuclei, nucleation};
use super::microphysics::{Kept, Microphysics, Nuclei};
use super::rates::{Layer, Rates};
use super::water::*;
use crate::compute::{Backend, Carry, Extent, Index, Kernel, Mask, Real, apart};
use crate::constants::physics::FREEZING_POINT;

/// Where their number is not predicted, droplets in a cubic metre.
pub const FIXED_DROPLETS: f64 = 200e6;
/// Less ice than this goes at once in dry or warm air, kg/kg.
const THIN_ICE: f64 = 1e-8;

pub struct ApplySources {
    pub microphysics: Microphysics,
    pub kept: Kept,
}

impl Microphysics {
    #[inline(always)]
    fn activate<B: Backend>(&self, at: B, k: Index<B>, air: &Air<B>, droplets: Real<B>) -> Real<B> {
        match self.nuclei {
            Nuclei::Prescribed(nuclei) => {
                let in_cloud = (at.load(nuclei, k) * at.load(self.fractions.liquid, k)).max(0.0);
                let activated = in_cloud.pow(self.options.spa_ccn_to_nc_exponent);
                droplets.max(self.options.spa_ccn_to_nc_factor * activated)
            }
            Nuclei::Activated { droplets: rate, .. } => {
                at.load(rate, k).mul_add(self.seconds, droplets).max(0.0)
            }
            Nuclei::Fixed => FIXED_DROPLETS / air.density,
        }
    }

    #[inline(always)]
    fn nucleate<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        air: &Air<B>,
        crystals: Real<B>,
    ) -> Particles<B> {
        let nuclei = match self.nuclei {
            _ if !self.options.do_ice_production => return Particles::zero(),
            Nuclei::Activated { crystals, .. } => at.load(crystals, k),
            _ => natural_nuclei(&self.options, air),
        };
        nucleation(nuclei, crystals, self.seconds)
    }

    #[inline(always)]
    fn advance_ice<B: Backend>(&self, water: &mut Water<B>, rates: &Rates<B>) {
        let (Rates { cloud, rain, ice, nucleation }, seconds) = (rates, self.seconds);
        // Rime goes in proportion to the ice.
        let lost = (ice.sublimation + ice.melting) * seconds;
        let left = water.ice.are_present().select(1.0 - lost.mass / water.ice.mass, 1.0);
        water.rime = water.rime.times(left);
        water.ice = water.ice - lost + *nucleation * seconds;
        water.ice.mass = water.ice.mass + (ice.deposition + ice.bergeron) * seconds;
        water.ice.number = water.ice.number - ice.aggregation * seconds;

        let mut frozen = (cloud.freezing + rain.freezing) * seconds;
        frozen.mass = frozen.mass + ice.rain_collection.mass * seconds;
        let rimed = ice.riming.mass * seconds;
        let volume =
            frozen.mass / SOLID_DENSITY + rimed.above(0.0).select(rimed / ice.rime_density, 0.0);
        water.freeze(Particles { mass: frozen.mass + rimed, ..frozen }, volume);

        // Wet growth soaks the particles solid.
        let (rime, is_wet) =
            (water.rime.only_if(!water.rime.mass.below(0.0)), ice.wet_drops.above(0.0));
        water.rime = Rime {
            mass: is_wet.select(water.ice.mass, rime.mass),
            volume: is_wet.select(water.ice.mass / SOLID_DENSITY, rime.volume),
        };

        let deposited = (ice.deposition + nucleation.mass - ice.sublimation.mass) * seconds;
        water.vapour = water.vapour - deposited;
        water.temperature = water.temperature
            + DEPOSITING * deposited
            + FREEZING * (ice.bergeron - ice.melting.mass) * seconds;
    }

    #[inline(always)]
    fn advance_liquid<B: Backend>(&self, water: &mut Water<B>, rates: &Rates<B>, air: &Air<B>) {
        let (Rates { cloud, rain, ice, .. }, seconds) = (rates, self.seconds);
        let (to_rain, to_ice) =
            (cloud.autoconversion + cloud.accretion, cloud.freezing + ice.riming);
        let lost = to_rain.mass + to_ice.mass + ice.shed_cloud + ice.bergeron;
        let number = match self.nuclei {
            Nuclei::Fixed => FIXED_DROPLETS / air.density,
            _ if self.options.do_predict_nc => {
                water.cloud.number - (to_rain + to_ice).number * seconds
            }
            _ => water.cloud.number - to_rain.number * seconds,
        };
        water.cloud = Particles { mass: water.cloud.mass - lost * seconds, number };

        let from_cloud = Particles {
            mass: to_rain.mass + ice.shed_cloud,
            number: cloud.new_drops + ice.melting_drops + ice.wet_drops - rain.self_collection,
        };
        let lost = rain.evaporation + rain.freezing + ice.rain_collection;
        water.rain = water.rain + (from_cloud + ice.melting - lost) * seconds;

        let evaporated = rain.evaporation.mass * seconds;
        water.vapour = water.vapour + evaporated;
        water.temperature = water.temperature - CONDENSING * evaporated;
    }

    #[inline(always)]
    fn advance<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        (air, nucleates): (&Air<B>, Mask<B>),
        water: Water<B>,
    ) -> Water<B> {
        let (mut rates, mut water) = Layer::new(at, self, k, air, water).rates();
        rates.nucleation =
            at.when(nucleates, Particles::zero(), |_| self.nucleate(at, k, air, water.ice.number));
        rates.limit(at, &self.options, air, &water, self.seconds);
        self.diagnostics.as_ref().inspect(|fields| fields.store_rates(at, k, &rates));

        self.advance_ice(&mut water, &rates);
        self.advance_liquid(&mut water, &rates, air);
        water.clear_traces();
        let most = self.options.max_total_ni / air.density * at.load(self.fractions.ice, k);
        water.ice.number = water.ice.number.min(most);
        water
    }
}

impl Kernel for ApplySources {
    const NAME: &'static str = "p3_sources";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (Self { microphysics, kept }, k) = (self, at.level());
        let mut water = Water::load(at, microphysics, k);
        water.vapour = water.vapour.max(0.0);
        let mut air = Air::new(at, &microphysics.layers, k, water.temperature);
        let supersaturation = water.vapour / air.ice_saturation - 1.0;

        water.clear_traces();
        water.cloud.number = at.when(water.cloud.are_present(), water.cloud.number, |droplets| {
            microphysics.activate(at, k, &air, droplets)
        });
        water.sublimate(water.ice.mass.below(THIN_ICE) & supersaturation.below(-0.1));
        let melted = water.take_ice(water.ice.mass.below(THIN_ICE) & !air.is_cold());
        water.rain.mass = water.rain.mass + melted;
        water.temperature = water.temperature - FREEZING * melted;

        // The air's other properties stay those of the call's start.
        air.temperature = water.temperature;
        at.store(kept.temperature, k, air.temperature);
        at.store(kept.density, k, air.density);
        at.store(kept.speedup, k, air.speedup);
        at.store(kept.stokes, k, air.stokes);

        microphysics
            .diagnostics
            .as_ref()
            .inspect(|fields| fields.store_rates(at, k, &Rates::zero()));
        let nucleates =
            air.temperature.below(FREEZING_POINT - 15.0) & supersaturation.at_least(0.05);
        let advance = |water| apart!(microphysics.advance(at, k, (&air, nucleates), water));
        at.when(water.has_particles() | nucleates, water, advance).store(at, microphysics, k);
    }
}
