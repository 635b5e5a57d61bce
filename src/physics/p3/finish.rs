//! The last stage of a call: homogeneous freezing, the bounds on the size distributions, and the
//! effective radii. EAMxx has `homogeneous_freezing` and `p3_main_part3`.

use super::EFFECTIVE_RADII;
use super::hydrometeors::{Moments, N_SMALL, Q_SMALL, Rime, SOLID_ICE_DENSITY, State};
use super::microphysics::{Microphysics, SavedAir};
use super::size_distribution::{DropDistribution, IceDistribution};
use super::tables::IceQuantity;
use crate::compute::{Backend, Extent, Index, Kernel, Mask, Real, carry, outlined};
use crate::constants::physics::FREEZING_POINT;

/// m
pub const MICRON: f64 = 1e-6;
/// All liquid freezes below this temperature, K (`T_homogfrz`).
const HOMOGENEOUS_FREEZING_POINT: f64 = FREEZING_POINT - 40.0;

carry!(struct LiquidProperties { number, effective_radius });
carry!(struct IceProperties { number, rime: Rime, effective_radius, bulk_density });

/// Turns all cloud liquid and rain into solid rime.
#[inline(always)]
fn homogeneous_freezing<B: Backend>(state: &mut State<B>, is_cold_enough: Mask<B>) {
    let take = |liquid: &mut Moments<B>| {
        outlined!({
            let freezes = is_cold_enough & liquid.is_present();
            let frozen = Moments { number: liquid.number.max(N_SMALL), ..*liquid }.only_if(freezes);
            *liquid = liquid.only_if(!freezes);
            frozen
        })
    };
    let frozen = take(&mut state.cloud) + take(&mut state.rain);
    state.add_rime(frozen, frozen.mass * (1.0 / SOLID_ICE_DENSITY));
}

pub struct Finish {
    pub microphysics: Microphysics,
    pub saved_air: SavedAir,
}

impl Finish {
    /// The effective radius is half the ratio of the third moment to the second.
    #[inline(always)]
    fn cloud<B: Backend>(&self, at: B, k: Index<B>, average: Moments<B>) -> LiquidProperties<B> {
        let fraction = at.load(self.microphysics.fractions.liquid, k);
        let cloud =
            DropDistribution::cloud(average * (1.0 / fraction), at.load(self.saved_air.density, k));
        LiquidProperties {
            number: cloud.moments.number * fraction,
            effective_radius: 0.5 * cloud.moment_ratio(2, 1),
        }
    }

    /// As in E3SM, the effective radius is that of an exponential distribution with the same slope.
    #[inline(always)]
    fn rain<B: Backend>(&self, at: B, k: Index<B>, average: Moments<B>) -> LiquidProperties<B> {
        let fraction = at.load(self.microphysics.fractions.rain, k);
        let rain = DropDistribution::rain(average * (1.0 / fraction), &self.microphysics.options);
        LiquidProperties {
            number: rain.moments.number * fraction,
            effective_radius: 1.5 * rain.inverse_lambda,
        }
    }

    #[inline(always)]
    fn ice<B: Backend>(&self, at: B, k: Index<B>, state: &State<B>) -> IceProperties<B> {
        let Microphysics { options, tables, fractions, .. } = &self.microphysics;
        let fraction = at.load(fractions.ice, k);
        let mut in_cloud =
            Moments { number: state.ice.number.max(N_SMALL), ..state.ice } * (1.0 / fraction);
        in_cloud.number =
            in_cloud.number.min(options.max_total_ni / at.load(self.saved_air.density, k));
        let ice =
            IceDistribution::new(at, (tables, options), in_cloud, state.rime.times(1.0 / fraction));
        let rime = ice.rime.times(fraction);
        let [effective_radius, bulk_density] =
            tables.ice(at, &ice.table_index, IceQuantity::RadiusAndDensity);
        IceProperties {
            number: ice.moments.number * fraction,
            rime: rime.only_if(rime.mass.at_least(Q_SMALL)),
            effective_radius,
            bulk_density,
        }
    }
}

impl Kernel for Finish {
    const NAME: &'static str = "p3_finish";
    const USES_AVX512: bool = true;

    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (microphysics, k) = (&self.microphysics, at.level());
        let Microphysics { effective_radii, diagnostics, .. } = microphysics;
        let mut state = State::load(at, microphysics, k);
        if microphysics.options.do_ice_production {
            // As in E3SM, this is the temperature from before the process rates.
            let temperature = at.load(self.saved_air.temperature, k);
            homogeneous_freezing(&mut state, temperature.below(HOMOGENEOUS_FREEZING_POINT));
        }
        state.clip_small_values();
        // Clipping a negative round-off error takes from the vapour, of which there may be none.
        state.qv = state.qv.max(0.0);

        let zero = Real::from(0.0);
        let default_radius = |n: usize| Real::from(MICRON * EFFECTIVE_RADII[n].default_value);
        let absent = |n| LiquidProperties { number: zero, effective_radius: default_radius(n) };
        let cloud =
            at.when(state.cloud.is_present(), absent(0), |_| self.cloud(at, k, state.cloud));
        let rain = at.when(state.rain.is_present(), absent(1), |_| self.rain(at, k, state.rain));
        let absent = IceProperties {
            number: zero,
            rime: state.rime,
            effective_radius: default_radius(2),
            bulk_density: zero,
        };
        let ice = at.when(state.ice.is_present(), absent, |_| self.ice(at, k, &state));

        (state.cloud.number, state.rain.number) = (cloud.number, rain.number);
        (state.ice.number, state.rime) = (ice.number, ice.rime);
        state.store(at, microphysics, k);
        if let Some(radii) = effective_radii {
            at.store(radii.cloud, k, cloud.effective_radius);
            at.store(radii.rain, k, rain.effective_radius);
            at.store(radii.ice, k, ice.effective_radius);
        }
        diagnostics.as_ref().inspect(|fields| at.store(fields.rho_qi, k, ice.bulk_density));
    }
}
