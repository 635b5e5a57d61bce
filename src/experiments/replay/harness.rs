//! Allocates what a process declares, fills it from a file of columns, and calls the process.

use super::Input;
use crate::Result;
use crate::compute::{
    ComputeOptions, Device, Failure, Field, Hardware, LANES, NO_NODE, Plan, Tiling,
};
use crate::grid::Space;
use crate::io::{ColumnFile, Variable};
use crate::physics::fields::TRACERS;
use crate::process::standard::{PSEUDO_DENSITY, QV, passive_tracer};
use crate::process::*;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub struct Harness<'a> {
    pub input: &'a Input<'a>,
    /// What the file puts before each field's name.
    pub prefix: &'static str,
    pub process: &'a dyn Process,
    pub checks: BTreeMap<String, BoundsOptions>,
    pub reference_pressures: Vec<f64>,
    pub seconds: f64,
    pub calls: usize,
    pub computes_anew: bool,
}

pub struct Outcome {
    pub output: ColumnFile,
    /// The line that tells of a failed check.
    pub failure: Option<String>,
    /// The wall time of all calls, with their checks.
    pub time: Duration,
}

impl Harness<'_> {
    fn values(&self, spec: &FieldSpec) -> Option<&[f64]> {
        self.input.values(&format!("{}{}", self.prefix, spec.name))
    }

    /// Water vapour, the tracers that the file lists, and those that the process names.
    fn tracers(&self, declaration: &Declaration) -> Vec<FieldSpec> {
        let listed = self.input.attribute("tracers").unwrap_or_default().split_whitespace();
        let has_clouds = declaration.tracers().any(|spec| TRACERS.contains(spec));
        let mut tracers = vec![QV];
        let optional =
            declaration.may_read.iter().filter(|it| it.is_tracer() && self.values(it).is_some());
        for name in listed.chain(declaration.tracers().chain(optional).map(|spec| &*spec.name)) {
            if tracers.iter().all(|known| known.name != name) {
                let has_unit = |unit| {
                    self.input.file.fields.iter().any(|it| it.0.name == name && it.0.unit == unit)
                };
                tracers.push(match TRACERS.into_iter().find(|spec| spec.name == name) {
                    Some(spec) if has_clouds => spec,
                    // Another scheme's tracer, such as a number concentration, keeps its unit.
                    Some(FieldSpec { unit, .. }) if has_unit(unit) => {
                        FieldSpec { unit, ..passive_tracer(name) }
                    }
                    _ => passive_tracer(name),
                });
            }
        }
        tracers
    }

    fn register(
        &self,
        plan: &mut Plan,
        tiling: Tiling,
        declaration: &Declaration,
    ) -> Result<Registry> {
        let (levels, tracers) = (self.input.file.levels, self.tracers(declaration));
        let entry = |spec: &FieldSpec, field: Field| {
            let change = self.checks.get(&*spec.name);
            let bounds = change.map_or(spec.bounds, |change| spec.bounds.changed_by(change));
            Entry::new(spec.clone().bounds(bounds), Space::Columns, field)
        };
        let Declaration { reads, may_read, updates, computes, offers, .. } = declaration;
        let all_tracers = plan.field("tracers", tiling, levels, tracers.len());
        let has_tracers = declaration.updates_tracers || declaration.tracers().next().is_some();
        let tracers = tracers.iter().enumerate().filter(|_| has_tracers);
        let mut entries: Vec<_> =
            tracers.map(|(n, spec)| entry(spec, all_tracers.member(n))).collect();
        let optional = may_read.iter().chain(offers).filter(|spec| self.values(spec).is_some());
        for spec in
            reads.iter().chain(optional).chain(updates).chain(computes).filter(|it| !it.is_tracer())
        {
            let field =
                plan.field(spec.label(), tiling, spec.shape.levels(levels), spec.components);
            entries.push(entry(spec, field));
        }

        let Data { tables, time_varying } =
            self.process.data(self.input.file.columns).map_err(|cause| {
                self.input.error(format!(
                    "the process cannot read its data for these columns alone: {cause}"
                ))
            })?;
        if !time_varying.is_empty() {
            return Err(self
                .input
                .error("the process reads a file by date. To repeat it, --resume the run"));
        }
        let data = tables
            .into_iter()
            .map(|(name, values)| (name.into(), plan.table(name, values)))
            .collect();
        // Repairs are made, but the mass that they add is not counted.
        let mut zeros = |name, levels| plan.field(name, tiling, levels, 1);
        let (area, thickness) = (zeros("area", 1), zeros(PSEUDO_DENSITY.label(), levels));
        let weights = Weights { area, share: None, thickness };
        Ok(Registry { entries, all_tracers: [all_tracers; 2], all_weights: [weights; 2], data })
    }

    fn upload(
        &self,
        device: &mut Device,
        Entry { spec, stored, .. }: &Entry,
        is_needed: bool,
    ) -> Result<()> {
        let (columns, levels) = (self.input.file.columns, stored.levels());
        let width = stored.members() * levels;
        let values = self.input.converted(&format!("{}{}", self.prefix, spec.name), spec.unit)?;
        let values = Some(&values).filter(|values| values.len() == columns * width);
        if is_needed && values.is_none() {
            return Err(self.input.error(format!(
                "the process needs `{}{}`, with {width} values in a column and the dimension `ncol`. Add it",
                self.prefix, spec.name
            )));
        }
        (0..stored.members()).try_for_each(|member| {
            // Padding lanes copy the last column.
            let place = |n: usize| {
                let column = (n / (levels * LANES) * LANES + n % LANES).min(columns - 1);
                column * width + member * levels + n / LANES % levels
            };
            let lanes = (0..columns.next_multiple_of(LANES) * levels)
                .map(|n| values.map_or(spec.default_value, |values| values[place(n)]));
            device.write(stored.member(member), &lanes.collect::<Vec<_>>())
        })
    }

    pub fn run(
        &self,
        name: &str,
        choose_hardware: impl FnOnce() -> Result<Hardware>,
    ) -> Result<Outcome> {
        let (&ColumnFile { columns, levels, has_layers, .. }, declaration) =
            (&self.input.file, &self.process.declare());
        if columns == 0 || levels < 2 {
            return Err(self.input.error("it needs at least one column and two levels"));
        }
        let mut plan = Plan::new(false);
        let tiling = plan.column_tiles(columns.div_ceil(LANES));
        let registry = &self.register(&mut plan, tiling, declaration)?;
        let Self { seconds, ref reference_pressures, .. } = *self;
        let call = Call {
            seconds,
            tiling,
            first_tile: 0,
            levels,
            reference_pressures,
            declaration,
            registry,
            needs_diagnostics: true,
        };
        if self.computes_anew {
            self.process.plan_update(&mut plan, &call)?;
        }
        self.process.plan(&mut plan, &call)?;
        let written = || registry.entries.iter().filter(|entry| declaration.writes(&entry.spec));
        let tiled = Vec::from_iter(written().map(|entry| entry.tiled(&mut plan, tiling)));
        for alike in tiled.chunk_by(|a, b| a.0 == b.0) {
            let fields = alike.iter().map(|it| FieldCheck::new(&mut plan, &it.1)).collect();
            let weights = registry.weights(Space::Columns);
            plan.launch(CheckFields { tiling: alike[0].0, fields, weights })?;
        }
        let program = plan.finish_program("replay");

        let numbers = (0..tiling.tiles * LANES)
            .map(|lane| if lane < columns { lane as u32 } else { NO_NODE });
        let hardware = choose_hardware()?;
        hardware.check_room(plan.bytes(), 0)?;
        let maps = [(tiling.columns, numbers.collect())];
        let mut device = Device::new(hardware, plan, maps, &ComputeOptions::default())?;
        for entry in &registry.entries {
            let is_among = |specs: &[FieldSpec]| specs.iter().any(|it| it.name == entry.spec.name);
            let is_computed = is_among(&declaration.computes) || is_among(&declaration.offers);
            let is_updated = declaration.writes(&entry.spec) && !is_computed;
            let is_read = is_among(&declaration.reads) || is_among(&declaration.may_read);
            self.upload(&mut device, entry, is_updated || is_read)?;
        }

        let (start, mut failure) = (Instant::now(), None);
        for _ in 0..self.calls {
            device.run(&program)?;
            failure = device.wait()?;
            if failure.is_some() {
                break;
            }
        }
        let (time, mut fields) = (start.elapsed(), Vec::new());
        for entry in written() {
            let values = (0..columns).map(|column| device.read_node(entry.stored, column));
            fields.push((Variable::of(&entry.spec), values.collect::<Result<Vec<_>>>()?.concat()));
        }
        let failure = failure.map(|failure| {
            let (Failure { field, value, bound, column, .. }, within) = (&failure, failure.within_column());
            let (column, level) = (column + 1, failure.level_among(levels));
            format!("check failed: process {name}, field {field}, value {value:?}, bound: {bound}, column {column}, level {level}{within}\n")
        });
        Ok(Outcome {
            output: ColumnFile { columns, levels, has_layers, attributes: Vec::new(), fields },
            failure,
            time,
        })
    }
}
