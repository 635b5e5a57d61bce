//! Cloud and the flux of buoyancy, from a distribution of two Gaussian plumes that has the
//! diagnosed moments (Larson et al. 2002, "Analytic Double Gaussian 1").

use super::closure::{BASE_TEMPERATURE, Closure, LEAST_TKE, WARMING};
use crate::compute::{Backend, Condition, Extent, Index, Kernel, Mask, Real, apart, carry};
use crate::constants::physics::{DRY_GAS_CONSTANT, LATENT_HEAT, VAPOUR_GAS_CONSTANT};
use crate::physics::thermodynamics::vapour_pressure_over_water;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// Smaller standard deviations count as none: of the upward wind, heat and water.
const CALM_WIND: f64 = 0.02;
const CALM_HEAT: f64 = 0.01;
const CALM_WATER: f64 = 1e-4;
/// The part of the upward wind's variance that lies between the plumes, and not within them.
const BETWEEN_PLUMES: f64 = 0.6;
/// K
const COLDEST_PLUME: f64 = 100.0;
const GAS_RATIO: f64 = DRY_GAS_CONSTANT / VAPOUR_GAS_CONSTANT;

/// The rising plume, then the sinking one.
struct Plumes<B: Backend> {
    is_calm: Mask<B>,
    areas: [Real<B>; 2],
    /// Each one's upward wind, in standard deviations.
    speeds: [Real<B>; 2],
    deviation: Real<B>,
    skewness: Real<B>,
}

/// A scalar in one plume.
#[derive(Clone, Copy)]
struct Gaussian<B: Backend> {
    /// From the layer's mean.
    offset: Real<B>,
    deviation: Real<B>,
}

impl<B: Backend> Plumes<B> {
    #[inline(always)]
    fn new(variance: Real<B>, third_moment: Real<B>) -> Self {
        let (is_calm, deviation) = (variance.at_most(CALM_WIND * CALM_WIND), variance.sqrt());
        let skewness = is_calm.select(0.0, third_moment / (variance * deviation));
        let spread = 4.0 * BETWEEN_PLUMES * BETWEEN_PLUMES * BETWEEN_PLUMES + skewness.squared();
        let area = (0.5 * (1.0 - skewness / spread.sqrt())).clamp(0.01, 0.99);
        let rising = (BETWEEN_PLUMES * (1.0 - area) / area).sqrt();
        let speeds = [rising, -BETWEEN_PLUMES / rising];
        Self { is_calm, areas: [area, 1.0 - area], speeds, deviation, skewness }
    }

    #[inline(always)]
    fn mean(&self, value: impl Fn(usize) -> Real<B>) -> Real<B> {
        self.areas[0] * value(0) + self.areas[1] * value(1)
    }

    /// Divides a scalar with this flux and variance. One that `is_skewed` takes up to 1.2 times
    /// the wind's skewness, as far as its plumes lie apart; any other has none.
    #[inline(always)]
    fn divide(
        &self,
        flux: Real<B>,
        variance: Real<B>,
        calm: f64,
        is_skewed: bool,
    ) -> [Gaussian<B>; 2] {
        let deviation = variance.sqrt().max(calm);
        let correlation = (flux / (self.deviation * deviation)).clamp(-1.0, 1.0);
        let means = [-correlation / self.speeds[1], -correlation / self.speeds[0]];
        let skewness = match is_skewed {
            true => 1.2 * self.skewness * ((means[1] - means[0]).abs() * 5.0 - 1.0).clamp(0.0, 1.0),
            false => 0.0.into(),
        };
        let second = 1.0 - self.mean(|n| means[n].squared());
        let third = skewness - self.mean(|n| means[n] * means[n].squared());
        let is_even = self.is_calm | variance.at_most(calm * calm);
        [0, 1].map(|n| {
            apart!({
                let apart = means[1 - n] - means[n];
                let share = (3.0 * means[1 - n] * second - third) / (3.0 * self.areas[n] * apart);
                let share = apart.equals(0.0).select(1.0, share.clamp(0.0, 100.0));
                Gaussian {
                    offset: is_even.select(0.0, means[n] * deviation),
                    deviation: is_even.select(0.0, (share * variance).sqrt()),
                }
            })
        })
    }

    /// Of two scalars within either plume: what their covariance needs beside that of the means.
    #[inline(always)]
    fn correlation(
        &self,
        a: [Gaussian<B>; 2],
        b: [Gaussian<B>; 2],
        covariance: Real<B>,
    ) -> Real<B> {
        let most = self.mean(|n| a[n].deviation * b[n].deviation);
        let within = covariance - self.mean(|n| a[n].offset * b[n].offset);
        most.equals(0.0).select(0.0, (within / most).clamp(-1.0, 1.0))
    }
}

carry! {
    /// In one plume.
    struct Cloud {
        fraction,
        liquid,
        /// The mean of its square.
        liquid_squared,
    }
}

impl<B: Backend> Cloud<B> {
    /// The part above saturation of a Gaussian excess.
    #[inline(always)]
    fn new(excess: Real<B>, deviation: Real<B>, total_water: Real<B>) -> Self {
        let is_sharp = deviation.at_most(100.0 * f64::MIN_POSITIVE.sqrt());
        let scaled = excess * FRAC_1_SQRT_2 / deviation;
        let fraction =
            is_sharp.select(excess.above(0.0).select(1.0, 0.0), 0.5 * (1.0 + scaled.erf()));
        let tail = 0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI * deviation * (-scaled.squared()).exp();
        let liquid = excess * fraction + is_sharp.select(0.0, tail);
        let is_clear = fraction.equals(0.0) | liquid.at_most(0.0);
        let fraction = is_clear.select(0.0, fraction);
        let liquid = is_clear.select(0.0, liquid).min(total_water);
        Self { fraction, liquid, liquid_squared: excess * liquid + fraction * deviation.squared() }
    }
}

impl Closure {
    /// Saturation is linearised about the plume's liquid water temperature.
    #[inline(always)]
    fn condense<B: Backend>(
        &self,
        at: B,
        (k, plume): (Index<B>, usize),
        [heat, water]: [Gaussian<B>; 2],
        correlation: Real<B>,
    ) -> Cloud<B> {
        let exner = 1.0 / at.load(self.given.inverse_exner, k);
        let temperature = (at.load(self.air.liquid_theta, k) + heat.offset) * exner;
        if self.refuses_cold_plumes {
            let field =
                ["temperature of the rising plume", "temperature of the sinking plume"][plume];
            let condition = Condition { field, bound: "must be above 0 K" };
            at.require(temperature.above(0.0), temperature, k, condition);
        }
        let temperature = temperature.max(COLDEST_PLUME);
        let partial = vapour_pressure_over_water(temperature);
        let saturated =
            0.622 * partial / (at.load(self.pressures.midpoints, k) - partial).max(partial);
        let beta = LATENT_HEAT * WARMING / VAPOUR_GAS_CONSTANT / temperature.squared();

        let total = at.load(self.air.total_water, k) + water.offset;
        let per_water = 1.0 / (1.0 + beta * saturated);
        let reached = saturated * (1.0 + beta * total) * per_water;
        let per_heat = reached * per_water * beta * exner / WARMING;
        let (by_heat, by_water) = (per_heat * heat.deviation, per_water * water.deviation);
        let variance =
            by_heat.squared() + by_water.squared() - 2.0 * correlation * by_heat * by_water;
        Cloud::new(total - reached, variance.max(0.0).sqrt(), total)
    }
}

pub struct FindClouds(pub Closure);

impl Kernel for FindClouds {
    const NAME: &'static str = "shoc_clouds";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.0.tiling.levels(self.0.levels)
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { air, given, moments, results, .. }, k) = (&self.0, at.level());
        let (here, w_variance) = (closure.midpoint(at, k), closure.w_variance(at, k));
        let (heat_flux, water_flux) =
            (here.value(moments.heat_flux), here.value(moments.water_flux));
        let plumes = Plumes::new(w_variance, here.value(moments.w_cubed));
        let heat = plumes.divide(heat_flux, here.size(moments.heat_variance), CALM_HEAT, false);
        let water = plumes.divide(water_flux, here.size(moments.water_variance), CALM_WATER, true);
        let correlation = plumes.correlation(heat, water, here.value(moments.covariance));

        let cloud = |n: usize| closure.condense(at, (k, n), [heat[n], water[n]], correlation);
        let are_alike = heat[0].offset.equals(0.0) & water[0].offset.equals(0.0);
        let rising = cloud(0);
        let clouds = [rising, at.when(!are_alike, rising, |_| cloud(1))];
        // Only rounding could make it more than the total.
        let liquid = plumes.mean(|n| clouds[n].liquid).min(at.load(air.total_water, k)).max(0.0);
        let liquid_variance = plumes.mean(|n| clouds[n].liquid_squared) - liquid.squared();

        // As in E3SM, calm plumes take the resolved wind for their speed in standard deviations.
        let speed =
            |n: usize| plumes.is_calm.select(at.load(given.upward_wind, k), plumes.speeds[n]);
        let liquid_flux = plumes.deviation * plumes.mean(|n| speed(n) * clouds[n].liquid);
        let of_liquid = WARMING * at.load(given.inverse_exner, k) - BASE_TEMPERATURE / GAS_RATIO;
        let of_water = (1.0 - GAS_RATIO) / GAS_RATIO * BASE_TEMPERATURE;

        at.store(air.buoyancy_flux, k, heat_flux + of_water * water_flux + of_liquid * liquid_flux);
        at.store(air.liquid, k, liquid);
        at.store(air.tke, k, at.load(air.tke, k).max(LEAST_TKE));
        at.store(results.cloud_fraction, k, plumes.mean(|n| clouds[n].fraction).min(1.0));
        at.store(results.w_variance, k, w_variance);
        at.store(moments.liquid_flux, k, liquid_flux);
        at.store(moments.liquid_variance, k, liquid_variance.max(0.0));
    }
}
