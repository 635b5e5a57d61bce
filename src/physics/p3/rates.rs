//! Gathers every process's rate as a mean over the cell. Two kinds of particle meet in the smaller
//! of their fractions.

use super::air::{Air, Diffusion};
use super::ice::{self, FallingIce, USUAL_RIME_DENSITY};
use super::liquid::{self, Surroundings};
use super::microphysics::Microphysics;
use super::sizes::{Drops, HEAVIEST_RAIN, Ice, THICKEST_CLOUD, rime_within, within};
use super::water::{Particles, Rime, Water};
use crate::compute::{Backend, Carry, Index, Real, apart, carry};

/// Liquid that ice sheds leaves as drops of a millimetre. E3SM rounds their number in a kilogram
/// in two ways.
const SHED_WHILE_MELTING: f64 = 1.0 / 5.2e-7;
const SHED_IN_WET_GROWTH: f64 = 1.923e6;

carry! {
    pub struct CloudRates {
        /// With the droplets that are lost.
        autoconversion: Particles,
        new_drops,
        accretion: Particles,
        freezing: Particles,
    }
}

carry! {
    pub struct RainRates {
        self_collection,
        evaporation: Particles,
        freezing: Particles,
    }
}

carry! {
    pub struct IceRates {
        /// The cloud that freezes on, and all droplets that are collected.
        riming: Particles,
        /// kg/m3
        rime_density,
        /// Likewise for rain.
        rain_collection: Particles,
        /// The cloud that is collected and leaves as rain.
        shed_cloud,
        /// The drops that are shed above freezing, and below.
        melting_drops,
        wet_drops,
        aggregation,
        melting: Particles,
        deposition,
        sublimation: Particles,
        bergeron,
        /// How fast the ice draws vapour to saturation, 1/s.
        relaxation,
        /// The cell's rime, once its density is within bounds.
        rime: Rime,
    }
}

carry! {
    pub struct Rates {
        cloud: CloudRates,
        rain: RainRates,
        ice: IceRates,
        nucleation: Particles,
    }
}

/// One layer as the processes see it.
pub struct Layer<'a, B: Backend> {
    at: B,
    k: Index<B>,
    microphysics: &'a Microphysics,
    air: &'a Air<B>,
    diffusion: Diffusion<B>,
    water: Water<B>,
    liquid_fraction: Real<B>,
    rain_fraction: Real<B>,
    ice_fraction: Real<B>,
    cloud: Drops<B>,
    rain: Drops<B>,
}

impl<'a, B: Backend> Layer<'a, B> {
    #[inline(always)]
    pub fn new(
        at: B,
        microphysics: &'a Microphysics,
        k: Index<B>,
        air: &'a Air<B>,
        water: Water<B>,
    ) -> Self {
        let fractions = &microphysics.fractions;
        let (liquid_fraction, rain_fraction) =
            (at.load(fractions.liquid, k), at.load(fractions.rain, k));
        let cloud = within(water.cloud, liquid_fraction, THICKEST_CLOUD.into());
        let rain = within(water.rain, rain_fraction, HEAVIEST_RAIN.into());
        Self {
            at,
            k,
            microphysics,
            air,
            diffusion: Diffusion::new(air),
            water,
            liquid_fraction,
            rain_fraction,
            ice_fraction: at.load(fractions.ice, k),
            cloud: Drops::cloud(cloud, air.density),
            rain: Drops::rain(rain, &microphysics.options),
        }
    }

    /// All but nucleation, with the water whose numbers and rime fit their size distributions.
    #[inline(always)]
    pub fn rates(&self) -> (Rates<B>, Water<B>) {
        let (at, mut water) = (self.at, self.water);
        let (has_cloud, has_rain) = (water.cloud.are_present(), water.rain.are_present());
        let cloud = at.when(has_cloud, CloudRates::zero(), |_| apart!(self.cloud_rates()));
        let ice = at.when(water.ice.are_present(), IceRates::zero(), |_| apart!(self.ice_rates()));
        let rain =
            at.when(has_rain, RainRates::zero(), |_| apart!(self.rain_rates(ice.relaxation)));

        water.cloud.number =
            has_cloud.select(self.cloud.particles.number * self.liquid_fraction, 0.0);
        water.rain.number = has_rain.select(self.rain.particles.number * self.rain_fraction, 0.0);
        water.rime = ice.rime;
        (Rates { cloud, rain, ice, nucleation: Particles::zero() }, water)
    }

    #[inline(always)]
    fn immersion_freezing(&self, drops: &Drops<B>) -> Particles<B> {
        match &self.microphysics.options {
            options if options.do_ice_production => {
                liquid::immersion_freezing(options, self.air, drops)
            }
            _ => Particles::zero(),
        }
    }

    #[inline(always)]
    fn cloud_rates(&self) -> CloudRates<B> {
        let (options, cloud) = (&self.microphysics.options, self.cloud.particles);
        let with_rain = self.liquid_fraction.min(self.rain_fraction);
        let autoconversion = liquid::autoconversion(options, self.air, cloud);
        let accretion = self.at.when(self.water.rain.are_present(), Particles::zero(), |_| {
            liquid::accretion(options, cloud, self.rain.particles) * with_rain
        });
        let freezing = self.immersion_freezing(&self.cloud);
        CloudRates {
            autoconversion: autoconversion * self.liquid_fraction,
            new_drops: liquid::new_drops(options, autoconversion.mass) * with_rain,
            accretion,
            freezing: Particles {
                mass: freezing.mass * self.liquid_fraction.min(self.ice_fraction),
                number: freezing.number * self.liquid_fraction,
            },
        }
    }

    #[inline(always)]
    fn rain_rates(&self, ice_relaxation: Real<B>) -> RainRates<B> {
        let (Self { at, k, air, water, .. }, microphysics) = (self, self.microphysics);
        let Microphysics { options, tables, previous, seconds, .. } = microphysics;

        // Rain evaporates only outside the cloud, if that is thick enough to count.
        let condensate =
            water.cloud.mass / self.liquid_fraction + water.ice.mass / self.ice_fraction;
        let clear = self.rain_fraction - condensate.below(1e-6).select(0.0, self.liquid_fraction);
        let supersaturation = water.vapour - air.water_saturation;
        let evaporation =
            at.when(clear.above(0.0) & supersaturation.below(0.0), Particles::zero(), |_| {
                let moistening = water.vapour - at.load(previous.vapour, *k);
                let warming = air.temperature - at.load(previous.temperature, *k);
                let around = Surroundings {
                    supersaturation,
                    trend: (moistening - air.saturation_slope() * warming) / *seconds,
                    rain_relaxation: liquid::relaxation(
                        *at,
                        tables,
                        (options, &self.diffusion),
                        &self.rain,
                    ),
                    ice_relaxation,
                };
                liquid::evaporation(air, self.rain.particles, &around, *seconds) * clear
            });
        RainRates {
            self_collection: liquid::self_collection(options, air, &self.rain) * self.rain_fraction,
            evaporation,
            freezing: self.immersion_freezing(&self.rain) * self.rain_fraction,
        }
    }

    #[inline(always)]
    fn ice_rates(&self) -> IceRates<B> {
        let (&Self { at, air, ice_fraction, .. }, water) = (self, &self.water);
        let Microphysics { options, tables, seconds, .. } = self.microphysics;
        let mut inside = within(water.ice, ice_fraction, THICKEST_CLOUD.into());
        inside.number = inside.number.min(options.max_total_ni / air.density);
        let rime = rime_within(options, water.rime, [ice_fraction, self.liquid_fraction]);
        let ice = Ice::new(at, (tables, options), inside, rime);
        let falling = FallingIce { at, options, tables, air, diffusion: &self.diffusion, ice };

        let exposure = falling.exposure();
        let heating = exposure * falling.wet_heating(water.vapour);
        let relaxation = air.is_cold().select(exposure * self.diffusion.vapour, 0.0);
        let passive = IceRates {
            rime_density: USUAL_RIME_DENSITY.into(),
            melting: falling.melting(heating) * ice_fraction,
            relaxation,
            rime: ice.rime.times(ice_fraction),
            ..IceRates::zero()
        };
        if !options.do_ice_production {
            return passive;
        }
        let exchange = ice::vapour_exchange(air, water.vapour, relaxation, *seconds) * ice_fraction;
        let alone = IceRates {
            aggregation: falling.aggregation() * ice_fraction,
            deposition: exchange.max(0.0),
            sublimation: ice.particles.share((-exchange).max(0.0)),
            bergeron: ice::bergeron(air, relaxation) * ice_fraction.min(self.liquid_fraction),
            ..passive
        };
        at.when(water.cloud.are_present() | water.rain.are_present(), alone, |alone| {
            self.with_collection(alone, &falling, heating)
        })
    }

    /// Liquid that ice collects freezes on, as far as the air takes its heat away. The rest is shed.
    #[inline(always)]
    fn with_collection(
        &self,
        alone: IceRates<B>,
        falling: &FallingIce<B>,
        heating: Real<B>,
    ) -> IceRates<B> {
        let Self { at, air, water, .. } = self;
        let (has_cloud, has_rain) = (water.cloud.are_present(), water.rain.are_present());
        let cloud = at
            .when(has_cloud, Particles::zero(), |_| falling.cloud_collection(self.cloud.particles));
        let rain = at.when(has_rain, Particles::zero(), |_| falling.rain_collection(&self.rain));

        let collected = cloud.mass + rain.mass;
        let excess = collected - falling.most_freezing(heating);
        let is_wet = air.is_cold()
            & (self.cloud.particles.mass + self.rain.particles.mass).at_least(1e-6)
            & excess.at_least(1e-10);
        let shed = air.is_warm().select(1.0, is_wet.select(excess / collected, 0.0));
        let frozen =
            |liquid: Particles<B>| Particles { mass: (1.0 - shed) * liquid.mass, ..liquid };

        let with_cloud = self.ice_fraction.min(self.liquid_fraction);
        IceRates {
            riming: frozen(cloud) * with_cloud,
            rime_density: falling.rime_density(&self.cloud, frozen(cloud).mass),
            rain_collection: frozen(rain) * self.ice_fraction.min(self.rain_fraction),
            shed_cloud: shed * cloud.mass * with_cloud,
            melting_drops: air.is_warm().select(SHED_WHILE_MELTING * cloud.mass * with_cloud, 0.0),
            wet_drops: is_wet.select(SHED_IN_WET_GROWTH * excess * with_cloud, 0.0),
            ..alone
        }
    }
}
