//! The dilute parcel of Neale et al. (2008), its convective available potential energy (CAPE), and the
//! trigger of Xie and Zhang (2000).

use super::convection::{Convection, Parcel, Sounding};
use super::saturation::{Equilibrium, MoistEntropy, invert_entropy};
use crate::compute::{Backend, Carry, Extent, Field, Index, Kernel, Real, carry};
use crate::constants::physics::{
    DRY_GAS_CONSTANT, FREEZING_POINT, FUSION_HEAT, WATER_HEAT_CAPACITY,
};
use crate::physics::column::RD_OVER_G;

/// A parcel that saturates only above this pressure has no CAPE, Pa.
pub const HIGHEST_LCL: f64 = 60_000.0;
/// Condensate beyond this falls out of the parcel, kg/kg.
pub const MOST_CONDENSATE: f64 = 1e-3;
/// The CAPE that convection needs and leaves, where DCAPE is not used, J/kg.
const CAPE_THRESHOLD: f64 = 70.0;

carry! {
    /// The parcel as mixing alone makes it. Its mass is 1 at the launch.
    struct Mixture { mass, entropy, water, state: Equilibrium }
}

carry! {
    /// What precipitation and freezing have done to it. The entropies are changes.
    struct Microphysics { fallen, fallout_entropy, freezing_entropy, state: Equilibrium }
}

carry! {
    struct Condensation { level, pressure, temperature }
}

carry! {
    struct Ascent { mixture: Mixture, microphysics: Microphysics, lcl: Condensation }
}

pub struct LiftParcel {
    pub zm: Convection,
    pub air: Sounding,
    pub parcel: Parcel,
}

impl LiftParcel {
    /// Entrains the air between a level and the one below it.
    fn entrain<B: Backend>(&self, at: B, k: Index<B>, below: Mixture<B>) -> Mixture<B> {
        let (pressure, air) = (self.zm.inputs.pressure, self.air);
        let mean = |field: Field| 0.5 * (at.load(field, k) + at.load(field, k + 1));
        let (t, p, q) = (mean(air.temperature), mean(pressure), mean(air.vapour));
        let dz = RD_OVER_G * t * (at.load(pressure, k + 1) - at.load(pressure, k)) / p;
        let entrained = -self.zm.options.dmpdz * dz;
        let mass = below.mass + entrained;
        let entropy = below.entropy.lerp(MoistEntropy::new(t, p, q).value, entrained / mass);
        let water = below.water.lerp(q, entrained / mass);
        let state = invert_entropy(
            (at, k),
            [entropy, at.load(pressure, k), water],
            below.state.temperature,
        );
        Mixture { mass, entropy, water, state }
    }

    /// Interpolates to saturation, which lies between a level and the one below it.
    fn condensation<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        [below, here]: [Mixture<B>; 2],
    ) -> Condensation<B> {
        let [deficit, excess] =
            [below.state.saturation - below.water, here.water - here.state.saturation];
        let (share, pressure) = (deficit / (deficit + excess), self.zm.inputs.pressure);
        let pressure = at.load(pressure, k + 1).lerp(at.load(pressure, k), share);
        let invariants = [
            below.entropy.lerp(here.entropy, share),
            pressure,
            below.water.lerp(here.water, share),
        ];
        let state = invert_entropy((at, k), invariants, here.state.temperature);
        Condensation { level: k.real(), pressure, temperature: state.temperature }
    }

    /// Fallout and freezing depend on the temperature that they change, so they take two iterations.
    fn precipitate<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        mixture: Mixture<B>,
        below: Microphysics<B>,
    ) -> Microphysics<B> {
        let iterate = |it: Microphysics<B>| {
            let Equilibrium { temperature, saturation } = it.state;
            let fallen = (mixture.water - saturation - MOST_CONDENSATE).max(0.0);
            let fallout_entropy = below.fallout_entropy
                - WATER_HEAT_CAPACITY
                    * (temperature / FREEZING_POINT).ln()
                    * (fallen - below.fallen).max(0.0);
            // At first all of the condensate freezes, and after that whatever condenses.
            let frozen = below
                .freezing_entropy
                .equals(0.0)
                .select(mixture.water - fallen, below.state.saturation)
                - saturation;
            let freezing_entropy = temperature.at_most(FREEZING_POINT).select(
                below.freezing_entropy + FUSION_HEAT / temperature * frozen.max(0.0),
                it.freezing_entropy,
            );
            let entropy = mixture.entropy + fallout_entropy + freezing_entropy;
            let invariants = [entropy, at.load(self.zm.inputs.pressure, k), mixture.water - fallen];
            let state = invert_entropy((at, k), invariants, temperature);
            Microphysics { fallen, fallout_entropy, freezing_entropy, state }
        };
        iterate(iterate(Microphysics { state: mixture.state, ..Carry::zero() }))
    }

    fn store<B: Backend>(&self, at: B, k: Index<B>, [temperature, vapour, water]: [Real<B>; 3]) {
        let Self { zm: zm @ Convection { options, source, .. }, air, parcel } = self;
        let density_temperature = |t: Real<B>, vapour: Real<B>, water: Real<B>| {
            t * (1.0 + zm.virtual_factor * vapour) / (1.0 + water)
        };
        let is_from_pbl = at.load(source.level, 0).at_least(at.load(source.pbl_level, 0));
        let perturbation =
            is_from_pbl.select(options.tpert_fac * at.load(zm.inputs.perturbation, 0), 0.0);
        let q = at.load(air.vapour, k);
        let buoyancy = density_temperature(temperature + perturbation, vapour, water)
            - density_temperature(at.load(air.temperature, k), q, q);
        at.store(parcel.temperature, k, temperature);
        at.store(parcel.vapour, k, vapour);
        at.store(parcel.buoyancy, k, buoyancy + options.tiedke_add);
    }

    fn ascend<B: Backend>(&self, at: B) -> Condensation<B> {
        let (zm, launch) = (&self.zm, at.load(self.zm.source.level, 0));
        let [temperature, pressure, water] =
            [self.air.temperature, zm.inputs.pressure, self.air.vapour]
                .map(|it| at.gather(it, launch));
        let MoistEntropy { value: entropy, saturation, .. } =
            MoistEntropy::new(temperature, pressure, water);
        let state = Equilibrium { temperature, saturation };
        let start = Ascent {
            mixture: Mixture { mass: 1.0.into(), entropy, water, state },
            microphysics: Microphysics { state, ..Carry::zero() },
            lcl: Condensation { level: launch, pressure, temperature },
        };
        let end = at.upward(zm.highest..zm.lowest(), start, |k, below| {
            at.when(k.real().below(launch), below, |below| {
                let mixture = self.entrain(at, k, below.mixture);
                let is_saturated = |it: Mixture<B>| it.water.at_least(it.state.saturation);
                let saturates = is_saturated(mixture) & !is_saturated(below.mixture);
                let lcl = at.when(saturates, below.lcl, |_| {
                    self.condensation(at, k, [below.mixture, mixture])
                });
                let microphysics = self.precipitate(at, k, mixture, below.microphysics);
                let (state, water) = (microphysics.state, mixture.water - microphysics.fallen);
                self.store(at, k, [state.temperature, water.min(state.saturation), water]);
                Ascent { mixture, microphysics, lcl }
            })
        });
        end.lcl
    }
}

impl Kernel for LiftParcel {
    const NAME: &'static str = "zm_parcel";

    fn extent(&self) -> Extent {
        self.zm.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let Self { zm, air, parcel } = self;
        let store_environment = |k| {
            let vapour = at.load(air.vapour, k);
            self.store(at, k, [at.load(air.temperature, k), vapour, vapour]);
        };
        // Every loop is a sweep. With a parallel one, a GPU would hold idle threads through the ascent,
        // and have room for only a few tiles at once.
        at.upward(0..zm.levels, (), |k, ()| store_environment(k));
        let lcl = self.ascend(at);
        let has_cloud = lcl.pressure.at_least(HIGHEST_LCL);
        at.upward(0..zm.levels, (), |k, ()| at.when(!has_cloud, (), |()| store_environment(k)));

        // The parcel ends where it first loses its buoyancy above the LCL.
        carry!(struct Integral { cape, below, end });
        let (launch, lowest) = (at.load(zm.source.level, 0), zm.lowest() as f64);
        let start = Integral { end: lowest.into(), ..Carry::zero() };
        let Integral { cape, end, .. } = at.upward(zm.cloud_levels(), start, |k, it| {
            at.when(has_cloud & k.real().at_most(launch) & it.end.equals(lowest), it, |it| {
                let (buoyancy, pressure) =
                    (at.load(parcel.buoyancy, k), zm.inputs.interface_pressure);
                let ends = k.real().below(lcl.level) & it.below.above(0.0) & buoyancy.at_most(0.0);
                let work = DRY_GAS_CONSTANT
                    * buoyancy
                    * (at.load(pressure, k + 1) / at.load(pressure, k)).ln();
                Integral {
                    cape: it.cape + ends.select(0.0, work),
                    below: buoyancy,
                    end: ends.select(k.real(), lowest),
                }
            })
        });
        let has_cape = end.below(lowest) & cape.above(0.0);
        at.store(parcel.cape, 0, has_cape.select(cape, 0.0));
        at.store(parcel.equilibrium_level, 0, has_cape.select(end, lowest));
        at.store(parcel.condensation_level, 0, lcl.level);
        at.store(parcel.condensation_temperature, 0, lcl.temperature);
    }
}

pub struct TestTrigger {
    pub zm: Convection,
    /// That of the state after the previous call, from the same launch level.
    pub previous_cape: Option<Field>,
}

impl Kernel for TestTrigger {
    const NAME: &'static str = "zm_trigger";

    fn extent(&self) -> Extent {
        self.zm.tiling.levels(1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (zm, k) = (&self.zm, at.level());
        let cape = at.load(zm.parcel.cape, k);
        let (mut dcape, mut excess) = (Real::from(0.0), (cape - CAPE_THRESHOLD).max(0.0));
        if let Some(previous) = self.previous_cape {
            let is_first = zm.is_first_call.map_or(0.0.into(), |it| at.load(it, k)).above(0.0);
            dcape = (cape - at.load(previous, k)) / zm.dt;
            excess = is_first.select(excess, dcape.above(0.0).select(cape, 0.0));
        }
        at.store(zm.trigger.dcape, k, dcape);
        at.store(zm.trigger.excess, k, excess);
    }
}
