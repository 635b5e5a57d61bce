//! The process that applies a file's forcing.

use super::super::{FORCED_WATER_MASS, ForcedState, SURFACE_FLUXES, Setting, rotate};
use super::series::{Coordinate, Series};
use super::{ForcingFile, Rate, Variable};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Plan, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, LATENT_HEAT};
use crate::files::{CfDate, TimeAxis};
use crate::grid::{Column, Space};
use crate::physics::column::midpoint;
use crate::physics::column::thermodynamics::exner;
use crate::physics::fields::{ALBEDOS, COS_ZENITH, QC};
use crate::physics::forcing::IOP_KEYS;
use crate::physics::surface::RADIATIVE_FIELDS;
use crate::process::standard::*;
use crate::process::{
    Call, Data, Declaration, Process, TimeVaryingField, TimeVaryingInput, UnusedKeys,
    plan_global_mean,
};
use std::path::Path;
use std::sync::Arc;

/// The names of a series' values and of its levels among the data.
fn labels(series: &Series) -> [String; 2] {
    ["forcing", "levels of forcing"].map(|it| format!("{it} {}", series.name))
}

/// All of a file's series, at every time at which any has a record.
struct Records {
    file: Arc<ForcingFile>,
    times: Vec<i64>,
}

impl TimeVaryingInput for Records {
    fn fields(&self) -> Vec<(String, usize)> {
        self.file
            .series()
            .into_iter()
            .flat_map(|it| labels(it).map(|label| (label, it.levels())))
            .collect()
    }

    fn title(&self) -> &'static str {
        "forcing"
    }

    fn path(&self) -> &Path {
        &self.file.path
    }

    fn time_axis(&self) -> Result<TimeAxis> {
        let dates = self.times.iter().map(|&it| CfDate::from_seconds(it)).zip(0..).collect();
        Ok(TimeAxis::Series(dates, self.file.period.map(CfDate::from_seconds)))
    }

    fn may_be_climatology(&self) -> bool {
        false
    }

    fn read(&self, record: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let both = |series: &Series| {
            let points = series.at_time(self.times[record]);
            [1, 0].map(|n| Vec::from_iter(points.iter().map(|it| it[n])).repeat(columns.len()))
        };
        Ok(self.file.series().into_iter().flat_map(both).collect())
    }
}

pub struct FileForcing(pub Arc<ForcingFile>, pub(in crate::physics::forcing) Setting);

impl Process for FileForcing {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![P_MID, PSEUDO_DENSITY, PS, SIN_LATITUDE],
            may_read: vec![QC, COS_ZENITH],
            updates: vec![T_MID, HORIZ_WINDS],
            computes: [
                self.1.omega().as_slice(),
                &[FORCED_WATER_MASS],
                &SURFACE_FLUXES,
                &ALBEDOS,
                &RADIATIVE_FIELDS,
            ]
            .concat(),
            updates_tracers: true,
            is_forcing: true,
            ..Declaration::PHYSICS
        }
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        UnusedKeys::of_options(&[(
            !self.0.is_iop(),
            &IOP_KEYS,
            "a DEPHY file has switches of its own",
        )])
    }

    fn data(&self, _: usize) -> Result<Data> {
        let [start, end] = self.0.period;
        let own = self.0.series().into_iter().flat_map(|it| it.times.clone());
        let mut times: Vec<_> =
            own.filter(|it| (start..end).contains(it)).chain([start, end]).collect();
        times.sort_unstable();
        times.dedup();
        Ok(Data {
            time_varying: vec![Box::new(Records { file: self.0.clone(), times })],
            ..Data::default()
        })
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let file = &self.0;
        let profile = |series: &Series| {
            let [values, levels] = labels(series).map(|it| call.time_varying(&it));
            DeviceProfile {
                values,
                levels,
                coordinate: series.coordinate,
                exponent: series.exponent,
            }
        };
        let nudging = |(variable, target, rate): &(Variable, Series, Rate)| {
            let rate = match *rate {
                Rate::Uniform { time_scale, above, pressures } => {
                    DeviceRate::Uniform(1.0 / time_scale, above, pressures)
                }
                Rate::Profile(ref series) => DeviceRate::Profile(profile(series).into()),
            };
            Relaxation { variable: *variable, target: profile(target), rate }
        };
        ForcedState::plan(plan, call, self.1, |plan, state| {
            let variables = Variables { state, cloud_liquid: call.optional(&QC) };
            let (tiling, count) = (call.tiling, file.nudging.len());
            let increments = (self.1.nudges_means && count > 0)
                .then(|| plan.scratch("nudging increments", tiling, call.levels, count))
                .transpose()?;
            plan.launch(ApplyFile {
                variables,
                increments,
                tendencies: file.tendencies.iter().map(|it| (it.0, profile(&it.1))).collect(),
                nudging: file.nudging.iter().map(nudging).collect(),
                vertical_velocity: file.vertical_velocity.as_ref().map(|it| (profile(&it.0), it.1)),
                geostrophic_wind: file
                    .geostrophic_wind
                    .as_ref()
                    .map(|it| it.each_ref().map(profile)),
            })?;
            let Some(increments) = increments else { return Ok(()) };
            let area = call.registry.weights(Space::Columns).area;
            plan_global_mean(plan, tiling, [increments, area, increments])?;
            let nudged = file.nudging.iter().map(|it| it.0).collect();
            plan.launch(AddIncrements { variables, nudged, increments })
        })?;
        file.surface.map(|it| profile(it).values).plan(plan, call)
    }
}

#[derive(Clone, Copy)]
struct DeviceProfile {
    values: TimeVaryingField,
    levels: TimeVaryingField,
    coordinate: Option<Coordinate>,
    exponent: f64,
}

impl DeviceProfile {
    /// Its value at a height and a pressure, and 1 up to its top or 0 above.
    fn at<B: Backend>(&self, at: B, [height, pressure]: [Real<B>; 2]) -> [Real<B>; 2] {
        let place = match self.coordinate {
            None => return [self.values.load(at), 1.0.into()],
            Some(Coordinate::Height) => height,
            Some(Coordinate::Pressure) => -pressure,
        };
        let (count, mut lower) = (self.levels.levels(), Real::from(0.0));
        for bit in (0..=count.ilog2()).rev() {
            let higher = (lower + f64::from(1 << bit)).min((count - 2) as f64);
            lower = self.levels.gather(at, higher).below(place).select(higher, lower);
        }
        let [bottom, top] = [lower, lower + 1.0].map(|it| self.levels.gather(at, it));
        let part = ((place - bottom) / (top - bottom).max(1e-9)).clamp(0.0, 1.0);
        let value = self.values.gather(at, lower).lerp(self.values.gather(at, lower + 1.0), part);
        [
            if self.exponent == 1.0 { value } else { value.pow(self.exponent) },
            place.above(top).select(0.0, 1.0),
        ]
    }

    /// Zero above its top.
    fn forcing<B: Backend>(&self, at: B, place: [Real<B>; 2]) -> Real<B> {
        let [value, weight] = self.at(at, place);
        value * weight
    }
}

struct Relaxation {
    variable: Variable,
    target: DeviceProfile,
    rate: DeviceRate,
}

/// 1/s
enum DeviceRate {
    /// Above a height, and within a range of pressures.
    Uniform(f64, f64, [f64; 2]),
    Profile(Box<DeviceProfile>),
}

struct ApplyFile {
    variables: Variables,
    /// If it is there, each of its members receives a nudging's increment in place of the state.
    increments: Option<Field>,
    tendencies: Vec<(Variable, DeviceProfile)>,
    nudging: Vec<Relaxation>,
    vertical_velocity: Option<(DeviceProfile, bool)>,
    geostrophic_wind: Option<[DeviceProfile; 2]>,
}

/// The state, in the variables of a file.
#[derive(Clone, Copy)]
struct Variables {
    state: ForcedState,
    cloud_liquid: Option<Field>,
}

impl Variables {
    /// The field that holds a variable, the variable's value, and what the field gains for each unit of it.
    /// Water is a source of mass, which the model adds to the layer afterwards.
    fn variable<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        variable: Variable,
    ) -> (Field, [Real<B>; 2]) {
        let (air, one) = (&self.state.air, Real::from(1.0));
        let (temperature, exner) = (at.load(air.temperature, k), exner(at.load(air.pressure, k)));
        let liquid = self.cloud_liquid.map_or(0.0.into(), |it| at.load(it, k));
        let total = at.load(air.vapour, k) + liquid;
        let water = |is_total| if is_total { total } else { at.load(air.vapour, k) };
        match variable {
            Variable::Temperature => (air.temperature, [temperature, one]),
            Variable::Theta => (air.temperature, [temperature / exner, exner]),
            Variable::ThetaL => (
                air.temperature,
                [(temperature - LATENT_HEAT / HEAT_CAPACITY * liquid) / exner, exner],
            ),
            Variable::MixingRatio { is_total } => {
                (air.vapour, [water(is_total) / (1.0 - total), 1.0 - total])
            }
            Variable::Humidity { is_total } => (air.vapour, [water(is_total), one]),
            Variable::RelativeHumidity => unreachable!("only an initial state has it"),
            Variable::Wind(n) => {
                (self.state.winds.member(n), [at.load(self.state.winds.member(n), k), one])
            }
        }
    }

    /// Changes a variable by a function of its value.
    fn add<B: Backend>(
        &self,
        at: B,
        k: Index<B>,
        variable: Variable,
        change: impl Fn(Real<B>) -> Real<B>,
    ) {
        let (field, [value, derivative]) = self.variable(at, k, variable);
        let changed = change(value).mul_add(derivative, at.load(field, k));
        at.store(
            field,
            k,
            if matches!(variable, Variable::Wind(_)) { changed } else { changed.max(0.0) },
        );
    }
}

impl Kernel for ApplyFile {
    const NAME: &'static str = "apply_file_forcing";

    fn extent(&self) -> Extent {
        self.variables.state.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let state @ ForcedState { air, dt, .. } = &self.variables.state;
        let heights = at.array("heights", air.dp.levels() + 1);
        air.store_interface_heights(at, heights);
        at.each_level(0..air.dp.levels(), |k| {
            let place @ [height, pressure] = [midpoint(at, heights, k), at.load(air.pressure, k)];
            let wind = match &self.vertical_velocity {
                None => 0.0.into(),
                Some((profile, false)) => profile.forcing(at, place),
                Some((omega, true)) => {
                    -omega.forcing(at, place) / (GRAVITY * state.density(at, heights, k))
                }
            };
            state.store_vertical_wind(at, heights, k, wind);
            for (variable, profile) in &self.tendencies {
                self.variables.add(at, k, *variable, |_| profile.forcing(at, place) * *dt);
            }
            for (n, Relaxation { variable, target, rate }) in self.nudging.iter().enumerate() {
                let rate = match *rate {
                    DeviceRate::Uniform(rate, above, [least, most]) => {
                        (height.above(above) & pressure.at_least(least) & pressure.at_most(most))
                            .select(rate, 0.0)
                    }
                    DeviceRate::Profile(ref profile) => profile.forcing(at, place),
                };
                let [target, weight] = target.at(at, place);
                let increment =
                    |value: Real<B>| (1.0 - (-rate * weight * *dt).exp()) * (target - value);
                match self.increments {
                    None => self.variables.add(at, k, *variable, increment),
                    Some(increments) => {
                        let (_, [value, _]) = self.variables.variable(at, k, *variable);
                        at.store(increments.member(n), k, increment(value));
                    }
                }
            }
            if let Some(profiles) = &self.geostrophic_wind {
                let [[u, weight], [v, _]] = profiles.map(|it| it.at(at, place));
                rotate(at, k, state, [u, v], weight);
            }
        });
    }
}

/// Adds the horizontal mean of each nudging's increments.
struct AddIncrements {
    variables: Variables,
    nudged: Vec<Variable>,
    increments: Field,
}

impl Kernel for AddIncrements {
    const NAME: &'static str = "nudge_means";

    fn extent(&self) -> Extent {
        self.variables.state.tiling.levels(self.increments.levels())
    }

    fn run<B: Backend>(&self, at: B) {
        let k = at.level();
        for (n, &variable) in self.nudged.iter().enumerate() {
            self.variables.add(at, k, variable, |_| at.load(self.increments.member(n), k));
        }
    }
}
