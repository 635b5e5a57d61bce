//! The last step of a call: homogeneous freezing, the bounds on sizes, and the effective radii.

use super::RADII;
use super::microphysics::{Kept, Microphysics};
use super::sizes::{Drops, Ice};
use super::tables::IcePair;
use super::water::{FEWEST, Particles, Rime, SOLID_DENSITY, TRACE, Water};
use crate::compute::{Backend, Extent, Index, Kernel, Mask, Real, apart, carry};
use crate::constants::physics::FREEZING_POINT;

/// m
pub const MICRON: f64 = 1e-6;

carry!(struct Liquid { number, radius });
carry!(struct Frozen { number, rime: Rime, radius, density });

#[inline(always)]
fn freeze_all<B: Backend>(water: &mut Water<B>, is_frigid: Mask<B>) {
    let take = |liquid: &mut Particles<B>| {
        apart!({
            let freezes = is_frigid & liquid.are_present();
            let frozen =
                Particles { number: liquid.number.max(FEWEST), ..*liquid }.only_if(freezes);
            *liquid = liquid.only_if(!freezes);
            frozen
        })
    };
    let frozen = take(&mut water.cloud) + take(&mut water.rain);
    water.freeze(frozen, frozen.mass * (1.0 / SOLID_DENSITY));
}

pub struct Finish {
    pub microphysics: Microphysics,
    pub kept: Kept,
}

impl Finish {
    #[inline(always)]
    fn cloud<B: Backend>(&self, at: B, k: Index<B>, mean: Particles<B>) -> Liquid<B> {
        let fraction = at.load(self.microphysics.fractions.liquid, k);
        let cloud = Drops::cloud(mean * (1.0 / fraction), at.load(self.kept.density, k));
        Liquid { number: cloud.particles.number * fraction, radius: 0.5 * cloud.moment_ratio(2, 1) }
    }

    /// As in E3SM, the radius is that of an exponential distribution with the same slope.
    #[inline(always)]
    fn rain<B: Backend>(&self, at: B, k: Index<B>, mean: Particles<B>) -> Liquid<B> {
        let fraction = at.load(self.microphysics.fractions.rain, k);
        let rain = Drops::rain(mean * (1.0 / fraction), &self.microphysics.options);
        Liquid { number: rain.particles.number * fraction, radius: 1.5 * rain.scale }
    }

    #[inline(always)]
    fn ice<B: Backend>(&self, at: B, k: Index<B>, water: &Water<B>) -> Frozen<B> {
        let Microphysics { options, tables, fractions, .. } = &self.microphysics;
        let fraction = at.load(fractions.ice, k);
        let mut inside =
            Particles { number: water.ice.number.max(FEWEST), ..water.ice } * (1.0 / fraction);
        inside.number = inside.number.min(options.max_total_ni / at.load(self.kept.density, k));
        let ice = Ice::new(at, (tables, options), inside, water.rime.times(1.0 / fraction));
        let rime = ice.rime.times(fraction);
        let [radius, density] = tables.ice(at, &ice.place, IcePair::RadiusAndDensity);
        Frozen {
            number: ice.particles.number * fraction,
            rime: rime.only_if(rime.mass.at_least(TRACE)),
            radius,
            density,
        }
    }
}

impl Kernel for Finish {
    const NAME: &'static str = "p3_finish";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (microphysics @ Microphysics { radii, .. }, k) = (&self.microphysics, at.level());
        let mut water = Water::load(at, microphysics, k);
        // As in E3SM, this is the temperature from before the process rates.
        if microphysics.options.do_ice_production {
            freeze_all(&mut water, at.load(self.kept.temperature, k).below(FREEZING_POINT - 40.0));
        }
        water.clear_traces();
        // In air with no vapour, the rounding of a species that ran out has nothing to come from.
        water.vapour = water.vapour.max(0.0);

        let (zero, usual) = (Real::from(0.0), |n: usize| Real::from(MICRON * RADII[n].neutral));
        let none = |n| Liquid { number: zero, radius: usual(n) };
        let cloud = at.when(water.cloud.are_present(), none(0), |_| self.cloud(at, k, water.cloud));
        let rain = at.when(water.rain.are_present(), none(1), |_| self.rain(at, k, water.rain));
        let none = Frozen { number: zero, rime: water.rime, radius: usual(2), density: zero };
        let ice = at.when(water.ice.are_present(), none, |_| self.ice(at, k, &water));

        (water.cloud.number, water.rain.number) = (cloud.number, rain.number);
        (water.ice.number, water.rime) = (ice.number, ice.rime);
        water.store(at, microphysics, k);
        at.store(radii.cloud, k, cloud.radius);
        at.store(radii.rain, k, rain.radius);
        at.store(radii.ice, k, ice.radius);
        microphysics
            .diagnostics
            .as_ref()
            .inspect(|fields| at.store(fields.ice_density, k, ice.density));
    }
}
