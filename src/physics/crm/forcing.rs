//! All that acts on a CRM's levels as a whole, in one pass after each substep: the host's forcing,
//! mean-state acceleration, variance transport, the sponge and the groups' radiative heating.
//!
//! The host forces the means of [`Air::conserved`]. The acceleration leaves rain and ice
//! out of those: they belong to the eddies, and spreading their changes over a level would saturate it.

use super::base_state::BaseState;
use super::fields::scalar;
use super::grid::{Grid, VERTICAL, mean_of_cells};
use super::means::{Air, HostColumn, Statistics, latent_warming};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Map, Plan, Real};

/// Variance transport scales the departures from a level's mean by no more than this in a substep.
const VARIANCE_FACTORS: [f64; 2] = [0.9, 1.1];

/// The profiles are on the host's tiles.
#[derive(Clone, Copy)]
pub struct Forcing {
    pub grid: Grid,
    pub base: BaseState,
    pub statistics: Statistics,
    pub host: HostColumn,
    pub acceleration: f64,
    pub substeps: usize,
    /// s
    pub dt: f64,
    /// The radiative heating in each group, K/s, and the map from a cell to its group.
    pub heating: Option<(Field, Map)>,
    /// What the host adds in a substep to the four conserved means, and then to the three variances.
    pub increments: Field,
    /// The four conserved means at the start of the substep, and then those of rain and ice.
    pub previous: Field,
    /// What the substeps so far have added to the means of rain and ice, kg/kg.
    pub stored: Field,
}

impl Forcing {
    /// Plans the end of a substep, once the statistics are up to date.
    pub fn plan_substep(self, plan: &mut Plan, [scalars, winds]: [Field; 2]) -> Result<()> {
        let mut profiles =
            |name, count| plan.scratch(name, self.grid.host, self.grid.levels, count);
        let map = AffineMap { factors: profiles("factors", 5)?, offsets: profiles("offsets", 4)? };
        plan.launch(LevelChanges { forcing: self, map })?;
        plan.launch(ApplyChanges { forcing: self, map, scalars, winds })
    }
}

/// Spreads the difference between the host and the CRM evenly over the call's substeps.
pub struct SetForcing {
    pub forcing: Forcing,
    /// 0 in a new CRM.
    pub old_temperature: Field,
    pub has_bubble: bool,
}

impl Kernel for SetForcing {
    const NAME: &'static str = "crm_set_forcing";

    fn extent(&self) -> Extent {
        self.forcing.grid.host.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let Forcing { grid, statistics, host, increments, previous, stored, substeps, .. } =
            &self.forcing;
        let is_new = at.load(self.old_temperature, 0).equals(0.0);
        at.each_level(0..grid.levels, |k| {
            let (means, level) = (statistics.mean(at, k).conserved(), k + grid.levels_above);
            let mut targets = host.air(grid, |field| at.load(field, level)).conserved();
            if self.has_bubble {
                // The bubble is part of the initial state, so the host takes its mean.
                let (temperature, anomaly) =
                    (host.fields[0], is_new.select(means[0] - targets[0], 0.0));
                at.store(temperature, level, at.load(temperature, level) + anomaly);
                targets[0] = targets[0] + anomaly;
            }
            for n in 0..4 {
                at.store(increments.member(n), k, (targets[n] - means[n]) / *substeps as f64);
                at.store(previous.member(n), k, means[n]);
            }
            let Air { rain, ice, .. } = statistics.mean(at, k);
            for (n, mean) in [rain, ice].into_iter().enumerate() {
                at.store(previous.member(4 + n), k, mean);
                at.store(stored.member(n), k, 0.0.into());
            }
            for (n, target) in host.variances.into_iter().flatten().enumerate() {
                let difference =
                    at.load(target, level) - at.load(statistics.variances.member(n), k);
                at.store(
                    increments.member(4 + n),
                    k,
                    is_new.select(0.0, difference / *substeps as f64),
                );
            }
        });
    }
}

/// On each level, a value becomes its factor times itself, plus its offset.
#[derive(Clone, Copy)]
struct AffineMap {
    /// Of the temperature, the vapour, the horizontal winds, the vertical wind and the hydrometeors.
    factors: Field,
    /// Of the temperature, the vapour, `u` and `v`.
    offsets: Field,
}

struct LevelChanges {
    forcing: Forcing,
    map: AffineMap,
}

impl Kernel for LevelChanges {
    const NAME: &'static str = "crm_level_changes";

    fn extent(&self) -> Extent {
        self.forcing.grid.host.levels(self.forcing.grid.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (forcing @ Forcing { grid, statistics, increments, previous, stored, .. }, k) =
            (&self.forcing, at.level());
        let mean = statistics.mean(at, k);
        let conserved = mean.conserved();
        let [rain, ice] = [(0, mean.rain), (1, mean.ice)].map(|(n, now)| {
            let change = now - at.load(previous.member(4 + n), k);
            at.store(stored.member(n), k, at.load(stored.member(n), k) + change);
            change
        });
        let of_precipitation = [-latent_warming(rain, ice), rain + ice, 0.0.into(), 0.0.into()];
        let accelerated = [0, 1, 2, 3].map(|n| {
            forcing.acceleration
                * (conserved[n] - at.load(previous.member(n), k) - of_precipitation[n])
        });
        let forced = [0, 1, 2, 3].map(|n| at.load(increments.member(n), k));

        // Water is added evenly as vapour, but is taken in proportion, so that none turns negative:
        // by the host from all species, and by the acceleration from the vapour.
        let remaining = |change: Real<B>, amount: Real<B>| {
            (change.below(0.0) & amount.above(0.0)).select((1.0 + change / amount).max(0.0), 1.0)
        };
        let drying = remaining(forced[1], conserved[1]);
        let vapour_drying = drying * remaining(accelerated[1], drying * mean.vapour);
        let added = forced[1].max(0.0) + accelerated[1].max(0.0);
        let [mut warming, du, dv] = [0, 2, 3].map(|n| forced[n] + accelerated[n]);
        let water =
            drying * (mean.cloud + mean.rain + mean.ice) + vapour_drying * mean.vapour + added;
        let next = [
            conserved[0] + warming,
            water,
            mean.u + du,
            mean.v + dv,
            drying * mean.rain,
            drying * mean.ice,
        ];
        next.into_iter().enumerate().for_each(|(n, value)| at.store(previous.member(n), k, value));
        if let Some((heating, _)) = forcing.heating {
            // The host has applied the mean heating, which comes back in the forcing.
            warming =
                warming - forcing.dt * mean_of_cells(at, heating.on(grid.host), grid.levels, k);
        }

        let sponge = 1.0 / at.load(forcing.base.sponge_rate, k).mul_add(forcing.dt, 1.0);
        let [of_temperature, of_vapour, of_wind] = [0, 1, 2].map(|n| {
            if forcing.host.variances.is_none() {
                return sponge;
            }
            let (variance, [least, most]) =
                (at.load(statistics.variances.member(n), k), VARIANCE_FACTORS);
            let ratio = (1.0 + at.load(increments.member(4 + n), k) / variance)
                .clamp(least * least, most * most);
            sponge * variance.above(0.0).select(ratio.sqrt(), 1.0)
        });
        let deficit = mean.vapour - at.load(statistics.least_vapour, k);
        let of_vapour =
            (of_vapour * deficit).above(mean.vapour).select(mean.vapour / deficit, of_vapour);

        let factors = [of_temperature, of_vapour * vapour_drying, of_wind, sponge, drying];
        let offsets = [
            (1.0 - of_temperature) * mean.temperature + warming,
            (1.0 - of_vapour) * mean.vapour * vapour_drying + added,
            (1.0 - of_wind) * mean.u + du,
            (1.0 - of_wind) * mean.v + dv,
        ];
        for (field, values) in [(self.map.factors, &factors[..]), (self.map.offsets, &offsets)] {
            values.iter().enumerate().for_each(|(n, &value)| at.store(field.member(n), k, value));
        }
    }
}

struct ApplyChanges {
    forcing: Forcing,
    map: AffineMap,
    scalars: Field,
    winds: Field,
}

impl Kernel for ApplyChanges {
    const NAME: &'static str = "crm_forcing";

    fn extent(&self) -> Extent {
        self.forcing.grid.each_cell()
    }

    fn run<B: Backend>(&self, at: B) {
        let (&Self { forcing: Forcing { ref grid, heating, dt, .. }, map, scalars, winds }, k) =
            (self, at.level());
        let factor = |n| grid.of_column(at, map.factors.member(n), k);
        let mapped = |field, [of_factor, of_offset]: [usize; 2]| {
            at.load(field, k)
                .mul_add(factor(of_factor), grid.of_column(at, map.offsets.member(of_offset), k))
        };
        // Condensate that is taken away also takes its latent heat, which keeps the liquid-ice temperature.
        let drying = factor(4);
        let mut warming = at.when(drying.below(1.0), Real::from(0.0), |_| {
            let value = |n| at.load(scalars.member(n), k);
            let latent =
                latent_warming(value(scalar::CLOUD) + value(scalar::RAIN), value(scalar::ICE));
            // Most cells are clear, and need no store.
            let amount = scalar::HYDROMETEORS.fold(Real::from(0.0), |sum, n| sum + value(n).abs());
            at.when(!amount.equals(0.0), (), |()| {
                scalar::HYDROMETEORS
                    .for_each(|n| at.store(scalars.member(n), k, value(n) * drying));
            });
            (drying - 1.0) * latent
        });
        if let Some((heating, group)) = heating {
            warming = at.load_neighbour(heating, (group, 0), k).mul_add(dt, warming);
        }
        let (temperature, vapour) =
            (scalars.member(scalar::TEMPERATURE), scalars.member(scalar::VAPOUR));
        at.store(temperature, k, mapped(temperature, [0, 0]) + warming);
        at.store(vapour, k, mapped(vapour, [1, 1]).max(0.0));
        for axis in 0..VERTICAL {
            at.store(winds.member(axis), k, mapped(winds.member(axis), [2, 2 + axis]));
        }
        at.store(winds.member(VERTICAL), k, at.load(winds.member(VERTICAL), k) * factor(3));
    }
}
