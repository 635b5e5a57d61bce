//! Upwind sedimentation. Each column divides what is left of the step into substeps in which its
//! fastest particles cross less than a layer, takes one, and finds the speeds anew.

use super::air::RAIN_SPEEDUP;
use super::microphysics::{Kept, Microphysics, Species};
use super::sizes::{Drops, HEAVIEST_RAIN, Ice, THICKEST_CLOUD, rime_within, within};
use super::tables::IcePair;
use super::water::{Particles, Rime, TRACE};
use crate::compute::{Backend, Carry, Extent, Field, Index, Kernel, Mask, apart, carry};
use crate::constants::GRAVITY;
use arrayvec::ArrayVec;

/// Far more than hail needs through thin layers in a long step.
const MOST_SUBSTEPS: usize = 100_000;
/// So little of the step may be left over, s.
const NEGLIGIBLE: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq)]
pub enum Falling {
    Cloud,
    Rain,
    Ice,
}

carry! {
    /// The speeds of the mass and of the number, weighted by each, m/s.
    struct Speeds { mass, number }
}

carry! {
    struct Progress {
        seconds_left,
        /// kg/m2
        fallen,
    }
}

/// A column's private arrays.
struct Arrays {
    /// One over each layer's air, m2/kg.
    per_mass: Field,
    /// The Courant number of the mass for a second.
    courant: Field,
    /// Each field that moves, with its flux through the floor of each layer.
    outflows: ArrayVec<(Field, Field), 4>,
}

impl Arrays {
    #[inline(always)]
    fn is_moving<B: Backend>(&self, at: B, k: Index<B>) -> Mask<B> {
        at.load(self.courant, k).above(0.0)
    }
}

pub struct Settle {
    pub microphysics: Microphysics,
    pub kept: Kept,
    pub falling: Falling,
}

impl Settle {
    /// The mass and the number, and the part of the cell that they fill.
    #[inline(always)]
    fn particles(&self) -> ([Field; 2], Field) {
        let Microphysics { species, fractions, .. } = &self.microphysics;
        match self.falling {
            Falling::Cloud => ([species.cloud, species.droplets], fractions.liquid),
            Falling::Rain => ([species.rain, species.drops], fractions.rain),
            Falling::Ice => ([species.ice, species.crystals], fractions.ice),
        }
    }

    /// The mass comes first. The number, if it moves, comes second and has a speed of its own.
    fn moving(&self) -> impl Iterator<Item = Field> {
        let ([mass, number], _) = self.particles();
        let Species { rime, rime_volume, .. } = self.microphysics.species;
        let count = match self.falling {
            Falling::Cloud if !self.microphysics.options.do_predict_nc => 1,
            Falling::Ice => 4,
            _ => 2,
        };
        [mass, number, rime, rime_volume].into_iter().take(count)
    }

    /// Also stores the number and the rime as their size distribution bounds them. Only in the
    /// first substep does E3SM cap what is within the cloud, as it does for the process rates.
    #[inline(always)]
    fn speeds<B: Backend>(&self, at: B, k: Index<B>, is_first: Mask<B>) -> Speeds<B> {
        let (Microphysics { options, tables, .. }, kept) = (&self.microphysics, &self.kept);
        let (fields, fraction) = self.particles();
        let fraction = at.load(fraction, k);
        let most = if self.falling == Falling::Rain { HEAVIEST_RAIN } else { THICKEST_CLOUD };
        let inside =
            within(Particles::load(at, fields, k), fraction, is_first.select(most, f64::MAX));
        let (bounded, [number, mass], factor) = match self.falling {
            Falling::Cloud => {
                let cloud = Drops::cloud(inside, at.load(kept.density, k));
                let squares = [cloud.moment_ratio(0, 2), cloud.moment_ratio(3, 2)];
                (cloud.particles, squares, at.load(kept.stokes, k))
            }
            Falling::Rain => {
                let rain = Drops::rain(inside, options);
                let speeds = tables.rain_speeds(at, rain.moment_ratio(0, 1));
                (rain.particles, speeds, at.load(kept.speedup, k) * *RAIN_SPEEDUP)
            }
            Falling::Ice => {
                let ice = self.bounded_ice(at, k, inside, is_first);
                let speeds = tables.ice(at, &ice.place, IcePair::FallSpeeds);
                (ice.particles, speeds, at.load(kept.speedup, k) * options.ice_sedimentation_factor)
            }
        };
        at.store(fields[1], k, bounded.number * fraction);
        Speeds { mass: factor * mass, number: factor * number }
    }

    #[inline(always)]
    fn bounded_ice<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        inside: Particles<B>,
        is_first: Mask<B>,
    ) -> Ice<B> {
        let Microphysics { options, tables, species, fractions, .. } = &self.microphysics;
        let fraction = at.load(fractions.ice, k);
        let mean = Rime { mass: at.load(species.rime, k), volume: at.load(species.rime_volume, k) };
        let rime = at.when(is_first, mean.times(1.0 / fraction), |_| {
            rime_within(options, mean, [fraction, at.load(fractions.liquid, k)])
        });
        let ice = Ice::new(at, (tables, options), inside, rime);
        at.store(species.rime, k, ice.rime.mass * fraction);
        at.store(species.rime_volume, k, ice.rime.volume * fraction);
        ice
    }

    #[inline(always)]
    fn find_outflows<B: Backend>(&self, at: B, k: Index<B>, is_first: Mask<B>, arrays: &Arrays) {
        let ([mass, _], fraction) = self.particles();
        let is_present = at.load(mass, k).above(TRACE * at.load(fraction, k));
        at.when(is_present | arrays.is_moving(at, k), (), |()| {
            let (speeds, density) = (
                at.when(is_present, Speeds::zero(), |_| apart!(self.speeds(at, k, is_first))),
                at.load(self.kept.density, k),
            );
            for (n, &(field, outflow)) in arrays.outflows.iter().enumerate() {
                let speed = if n == 1 { speeds.number } else { speeds.mass };
                at.store(outflow, k, speed * density * at.load(field, k));
            }
            at.store(arrays.courant, k, speeds.mass * density * at.load(arrays.per_mass, k));
        });
    }

    #[inline(always)]
    fn substep<B: Backend>(&self, at: B, progress: Progress<B>, arrays: &Arrays) -> Progress<B> {
        let (Microphysics { levels, seconds, .. }, left) =
            (&self.microphysics, progress.seconds_left);
        let (is_first, lowest) = (left.equals(*seconds), levels - 1);
        let fastest = at.largest(0..*levels, |k| {
            self.find_outflows(at, k, is_first, arrays);
            at.load(arrays.courant, k)
        });
        let substep = left / fastest.mul_add(left, 1.0).floor();

        at.each_level(0..*levels, |k| {
            let above = (k - 1).clamp(0, lowest);
            at.when(arrays.is_moving(at, k) | arrays.is_moving(at, above), (), |()| {
                let per_flux = substep * at.load(arrays.per_mass, k);
                for &(field, outflow) in &arrays.outflows {
                    let gain =
                        k.equals(0).select(0.0, at.load(outflow, above)) - at.load(outflow, k);
                    at.store(field, k, gain.mul_add(per_flux, at.load(field, k)));
                }
            });
        });
        let fallen = at.load(arrays.outflows[0].1, lowest).mul_add(substep, progress.fallen);
        Progress { seconds_left: left - substep, fallen }
    }
}

impl Kernel for Settle {
    const NAME: &'static str = "p3_sedimentation";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.microphysics.tiling.columns()
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let Microphysics { levels, seconds, fallen, fallen_unit, .. } = self.microphysics;
        let [per_mass, courant] = ["per mass", "Courant number"].map(|name| at.array(name, levels));
        let with_array = |field| (field, at.array("outflow", levels));
        let arrays =
            Arrays { per_mass, courant, outflows: self.moving().map(with_array).collect() };
        let rates = self.microphysics.diagnostics.iter().flat_map(|it| it.settling(self.falling));
        let rates: ArrayVec<_, 2> = self.particles().0.into_iter().zip(rates).collect();
        at.each_level(0..levels, |k| {
            at.store(courant, k, 0.0.into());
            at.store(per_mass, k, GRAVITY / at.load(self.microphysics.layers.dp, k));
            arrays.outflows.iter().for_each(|&(_, outflow)| at.store(outflow, k, 0.0.into()));
            rates.iter().for_each(|&(field, rate)| at.store(rate, k, at.load(field, k)));
        });

        let end = at.repeat_while(
            ("sedimentation", 0.into(), MOST_SUBSTEPS),
            Progress { seconds_left: seconds.into(), fallen: 0.0.into() },
            |progress| progress.seconds_left.above(NEGLIGIBLE),
            |progress| self.substep(at, progress, &arrays),
        );
        let fallen = fallen[usize::from(self.falling == Falling::Ice)];
        at.store(fallen, 0, at.load(fallen, 0) + end.fallen / fallen_unit);
        for &(field, rate) in &rates {
            at.each_level(0..levels, |k| {
                at.store(rate, k, (at.load(field, k) - at.load(rate, k)) / seconds)
            });
        }
    }
}
