//! Scales down the sinks that would take more in a step than there is.

use super::P3;
use super::air::{Air, mixing_ratio};
use super::rates::Rates;
use super::water::{CONDENSING, DEPOSITING, TRACE, Water};
use crate::compute::{Backend, Real};
use crate::constants::physics::{LATENT_HEAT, VAPOUR_GAS_CONSTANT};
use crate::physics::thermodynamics::vapour_pressure_over_water;

/// Scales the sinks so that they sum to at most `supply`, and returns the factor.
#[inline(always)]
fn ration<B: Backend>(supply: Real<B>, sinks: &mut [&mut Real<B>]) -> Real<B> {
    let demand = sinks.iter().fold(Real::from(0.0), |sum, sink| sum + **sink);
    let factor = demand.above(supply).select(supply / demand, 1.0);
    sinks.iter_mut().for_each(|sink| **sink = **sink * factor);
    factor
}

impl<B: Backend> Rates<B> {
    /// In this order: each counts the sources as the earlier ones left them.
    #[inline(always)]
    pub fn limit(&mut self, at: B, options: &P3, air: &Air<B>, water: &Water<B>, seconds: f64) {
        self.keep_masses(water, 1.0 / seconds);
        self.keep_numbers(options, water, 1.0 / seconds);
        self.keep_ice_saturation(air, water.vapour, seconds);
        let evaporating = self.ice.sublimation.mass + self.rain.evaporation.mass;
        let factor = at.when(evaporating.at_least(TRACE), 1.0.into(), |_| {
            self.share_up_to_saturation(air, water.vapour, seconds)
        });
        self.ice.sublimation.mass = self.ice.sublimation.mass * factor;
        self.rain.evaporation.mass = self.rain.evaporation.mass * factor;
    }

    #[inline(always)]
    fn keep_masses(&mut self, water: &Water<B>, per_second: f64) {
        let Self { cloud, rain, ice, nucleation } = self;
        let lasting = ration(
            water.cloud.mass * per_second,
            &mut [
                &mut cloud.autoconversion.mass,
                &mut cloud.accretion.mass,
                &mut cloud.freezing.mass,
                &mut ice.riming.mass,
                &mut ice.shed_cloud,
                &mut ice.bergeron,
            ],
        );
        // Ice exchanges with the vapour only once the cloud is gone.
        let clear = water.cloud.are_present().select(1.0 - lasting, 1.0);
        ice.deposition = ice.deposition * clear;
        ice.sublimation.mass = ice.sublimation.mass * clear;

        let gain =
            cloud.autoconversion.mass + cloud.accretion.mass + ice.melting.mass + ice.shed_cloud;
        ration(
            water.rain.mass * per_second + gain,
            &mut [
                &mut rain.evaporation.mass,
                &mut rain.freezing.mass,
                &mut ice.rain_collection.mass,
            ],
        );

        let frozen =
            ice.riming.mass + ice.rain_collection.mass + cloud.freezing.mass + rain.freezing.mass;
        let gain = frozen + ice.deposition + nucleation.mass + ice.bergeron;
        ration(
            water.ice.mass * per_second + gain,
            &mut [&mut ice.sublimation.mass, &mut ice.melting.mass],
        );
    }

    #[inline(always)]
    fn keep_numbers(&mut self, options: &P3, water: &Water<B>, per_second: f64) {
        let Self { cloud, rain, ice, nucleation } = self;
        ration(
            water.cloud.number.max(0.0) * per_second,
            &mut [
                &mut cloud.autoconversion.number,
                &mut cloud.accretion.number,
                &mut cloud.freezing.number,
                &mut ice.riming.number,
            ],
        );

        let new_drops = if options.reproduce_eamxx_errors {
            cloud.autoconversion.number
        } else {
            cloud.new_drops
        };
        let gain = new_drops + ice.melting.number + ice.melting_drops + ice.wet_drops;
        ration(
            water.rain.number * per_second + gain,
            &mut [
                &mut rain.self_collection,
                &mut rain.evaporation.number,
                &mut rain.freezing.number,
                &mut ice.rain_collection.number,
            ],
        );

        let gain = nucleation.number + cloud.freezing.number + rain.freezing.number;
        ration(
            water.ice.number.max(0.0) * per_second + gain,
            &mut [&mut ice.melting.number, &mut ice.sublimation.number, &mut ice.aggregation],
        );
    }

    /// Ice takes no vapour below its own saturation.
    #[inline(always)]
    fn keep_ice_saturation(&mut self, air: &Air<B>, vapour: Real<B>, seconds: f64) {
        let Self { rain, ice, nucleation, .. } = self;
        let excess =
            (vapour - air.ice_saturation) / seconds + ice.sublimation.mass + rain.evaporation.mass;
        let demand = ice.deposition + nucleation.mass;
        let supply = demand.above(TRACE).select((excess / air.ice_psychrometry()).max(0.0), demand);
        ration(supply, &mut [&mut ice.deposition, &mut nucleation.mass]);
    }

    /// The part of sublimation and evaporation that leaves the air just saturated over water, with
    /// saturation linearised about the end of the step.
    #[inline(always)]
    fn share_up_to_saturation(&self, air: &Air<B>, vapour: Real<B>, seconds: f64) -> Real<B> {
        let (sublimated, evaporated) =
            (self.ice.sublimation.mass * seconds, self.rain.evaporation.mass * seconds);
        let deposited = (self.ice.deposition + self.nucleation.mass) * seconds;
        let cooling = DEPOSITING * sublimated + CONDENSING * evaporated;
        let temperature = air.temperature + DEPOSITING * deposited - cooling;
        let saturation = mixing_ratio(vapour_pressure_over_water(temperature), air.pressure);
        let lowering =
            LATENT_HEAT / VAPOUR_GAS_CONSTANT * saturation / temperature.squared() * cooling;
        let room = saturation + lowering - (vapour - deposited);
        (room / (sublimated + evaporated + lowering)).clamp(0.0, 1.0)
    }
}
