//! Fault injection: `inject` corrupts one value on purpose, so that anyone can see the checks work.

use crate::Result;
use crate::compute::{Device, Field, LANES, Plan, Program, Stage};
use crate::diagnostics::find_field;
use crate::dynamics::{Diagnose, State};
use crate::grid::{Patch, Space};
use crate::process::{Entry, Registry, Shape};
use crate::settings::suggestion;
use crate::setup::{Kind, Setup};

#[derive(Clone, Copy)]
enum Change {
    Value(f64),
    Ulps(i64),
}

pub struct Injection {
    pub step: u64,
    pub once: bool,
    pub slot: usize,
    pub entry: Entry,
    member: usize,
    /// These two count from 0.
    column: usize,
    level: usize,
    change: Change,
    state: State,
    diagnose: Program,
}

impl Injection {
    pub fn new(
        setup: &Setup,
        plan: &mut Plan,
        registry: &Registry,
        state: State,
    ) -> Result<Option<Self>> {
        let Some(options) = &setup.inject else { return Ok(None) };
        let error = |key: &str, message: String| {
            setup.config.document.error(&format!("inject.{key}"), message)
        };
        let schedule = &setup.schedule;
        let slot = schedule
            .slot(&options.process)
            .filter(|&slot| schedule.slots[slot].enabled)
            .ok_or_else(|| {
                let running =
                    schedule.slots.iter().filter(|slot| slot.enabled).map(|slot| slot.name);
                let advice = suggestion(&options.process, running);
                error(
                    "process",
                    format!("`{}` is no process that runs here. {advice}", options.process),
                )
            })?;
        let space = if matches!(schedule.slots[slot].kind, Kind::Physics(_)) {
            Space::Columns
        } else {
            Space::Elements
        };
        let (entry, member) = find_field(setup, registry, space, &options.field)
            .map_err(|cause| error("field", cause))?;
        if entry.spec.is_given() {
            return Err(error(
                "field",
                "no process writes this field. Choose one that changes".into(),
            ));
        }
        // Of the two vertical remaps, the one that remaps this field.
        let is_of_air =
            matches!(schedule.slots[slot].kind, Kind::TracerRemap) && !entry.spec.is_tracer();
        let slot = schedule
            .slots
            .iter()
            .position(|it| is_of_air && matches!(it.kind, Kind::Remap))
            .unwrap_or(slot);
        let (subcolumns, layers) = (entry.spec.shape.subcolumns(), state.layout.levels);
        let levels = match subcolumns {
            Some(it) => (layers - it.levels + 1) as u64..=layers as u64,
            None => 1..=entry.spec.shape.levels(layers).max(layers) as u64,
        };
        let nested = [
            ("cell", options.cell.is_some()),
            ("substep", options.substep.is_some()),
            ("part", options.part.is_some()),
        ];
        if let Some((key, _)) = nested.into_iter().find(|it| it.1 && subcolumns.is_none()) {
            let message = format!("`{}` has no cells within a column. Remove this", options.field);
            return Err(error(key, message));
        }
        let cell = options.cell.unwrap_or(1);
        for (key, given, allowed) in [
            ("step", options.step, setup.first_step() + 1..=setup.first_step() + setup.steps),
            ("column", options.column as u64, 1..=setup.column_count(space) as u64),
            ("level", options.level as u64, levels),
            ("cell", cell as u64, 1..=subcolumns.map_or(1, |it| it.count) as u64),
        ] {
            if !allowed.contains(&given) {
                let (first, last) = allowed.into_inner();
                return Err(error(
                    key,
                    format!("{given} is no {key} of this run. Use {first} to {last}"),
                ));
            }
        }
        let change = match (options.value, options.ulps) {
            (Some(value), None) => Change::Value(value),
            (None, Some(ulps)) => Change::Ulps(ulps),
            _ => return Err(error("value", "give either `value` or `ulps`".into())),
        };
        plan.launch(Diagnose(state))?;
        Ok(Some(Self {
            step: options.step,
            once: options.once,
            slot,
            entry: entry.clone(),
            member: member.unwrap_or(0),
            column: options.column - 1,
            level: match subcolumns {
                Some(it) => cell * it.levels + options.level - 1 - layers,
                None => (options.level - 1).min(entry.stored.levels() - 1),
            },
            change,
            state,
            diagnose: plan.finish_program("inject"),
        }))
    }

    /// Cuts a call of its process where the fault goes in.
    pub fn split(&self, setup: &Setup, plan: &Plan, call: &Program) -> Result<[Program; 2]> {
        let whole = Ok([call.clone(), Program::default()]);
        let Some(options) =
            setup.inject.as_ref().filter(|_| self.entry.spec.shape.subcolumns().is_some())
        else {
            return whole;
        };
        let is_meant = |it: &Stage| {
            options.substep.is_none_or(|substep| substep == it.substep)
                && options.part.as_ref().is_none_or(|part| part == it.part)
        };
        let key = if options.part.is_some() { "inject.part" } else { "inject.substep" };
        let error = |key, message: String| Err(setup.config.document.error(key, message));
        let is_placed = options.substep.is_some() || options.part.is_some();
        // A fault within the substeps would then be lost.
        let is_overwritten = plan.writes_after_stages(call, self.entry.stored);
        match (call.stages().filter(is_meant).last(), call.stages().last()) {
            _ if !is_placed && is_overwritten => whole,
            (_, Some(_)) if is_overwritten => error(
                key,
                format!("`{}` is computed after the last substep. Remove this", options.field),
            ),
            (Some(stage), _) => Ok(call.split_before_check(stage)),
            (_, None) if !is_placed => whole,
            (_, None) => error(
                key,
                format!("`{}` takes no substeps of its own. Remove this", options.process),
            ),
            (_, Some(last)) if options.substep > Some(last.substep) => error(
                "inject.substep",
                format!("is no substep of this run. Use 1 to {}", last.substep),
            ),
            _ => {
                let parts = call.stages().filter(|it| it.substep == 1).map(|it| it.part);
                let mut parts = Vec::from_iter(parts);
                parts.dedup();
                error(key, format!("is no part of a substep. Use `{}`", parts.join("`, `")))
            }
        }
    }

    pub fn apply(&self, device: &mut Device, patch: &Patch) -> Result<()> {
        // Every rank must queue the same programs, whether or not it holds the column.
        device.run(&self.diagnose)?;
        let Some(held) = patch.find(self.entry.space, self.column) else { return Ok(()) };
        let lanes: Vec<_> = match self.entry.space {
            Space::Elements => patch.own_nodes(&patch.columns[held]).collect(),
            Space::Columns => vec![held],
        };
        let place = |field: Field, lane: usize, level: usize| {
            (lane / LANES * field.levels() + level) * LANES + lane % LANES
        };
        let edit = |device: &mut Device,
                    field: Field,
                    levels: std::ops::Range<usize>,
                    change: &dyn Fn(f64) -> f64| {
            let mut values = device.read(field)?;
            for place in
                levels.flat_map(|level| lanes.iter().map(move |&lane| place(field, lane, level)))
            {
                values[place] = change(values[place]);
            }
            device.write(field, &values)
        };
        let (stored, shown) =
            (self.entry.stored.member(self.member), self.entry.shown.member(self.member));
        let own_level = self.level..self.level + 1;
        match self.change {
            Change::Ulps(ulps) => edit(device, stored, own_level, &|old| add_ulps(old, ulps)),
            Change::Value(value) if stored == shown => edit(device, stored, own_level, &|_| value),
            // `T_mid` and `ps` are diagnosed, so the prognostics behind them are scaled.
            Change::Value(value) => {
                let old =
                    device.read(shown)?[place(shown, lanes[0], self.level.min(shown.levels() - 1))];
                if self.entry.spec.shape != Shape::Surface {
                    let factor = libm::pow((value / old).abs(), self.entry.power).copysign(value);
                    return edit(device, stored, own_level, &|theta_dp| theta_dp * factor);
                }
                let factor = (value - self.state.top_pressure) / (old - self.state.top_pressure);
                let air = self.state.prognostics;
                [air.dp, air.vtheta_dp].into_iter().try_for_each(|field| {
                    edit(device, field, 0..field.levels(), &|old| old * factor)
                })
            }
        }
    }
}

/// The double that lies `ulps` units in the last place above `value`.
fn add_ulps(value: f64, ulps: i64) -> f64 {
    let flip_negative = |bits: i64| if bits < 0 { i64::MIN - bits } else { bits };
    f64::from_bits(flip_negative(flip_negative(value.to_bits() as i64).saturating_add(ulps)) as u64)
}
