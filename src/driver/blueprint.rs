//! Plans a model's memory and its coupling step, with nothing allocated yet.

use super::inject::Injection;
use super::monitor::Monitor;
use super::options::HashDetail;
use super::schedule::{Kind, Slot};
use super::{Config, Settings, fields, initial, output};
use crate::Result;
use crate::compute::{CopyField, Field, Fill, LANES, Plan, Program, Ranks, Share};
use crate::dynamics::{Coupling, Diagnose, Dycore, Remap, SetTheta, State, Stepper, Transport};
use crate::grid::{Cube, Layout, Patch, Space};
use crate::process::{Bounds, Call, Entry, Process, Registry, Role, Weights, plan_checks};
use indicatif::DecimalBytes;
use std::sync::Arc;

/// Whose work the maps between the dynamics and the physics are.
pub const COUPLING: &str = "coupling";

/// One item of a coupling step.
#[derive(Clone)]
pub enum Action {
    /// Starts a call of this process.
    Begin(&'static str),
    Run(Program),
    /// Runs in the first of every this many steps.
    Occasional(u64, Program),
    Inject,
}

/// What a model runs.
pub struct Programs {
    /// Sets `theta dp` from an initial temperature.
    pub set_theta: Program,
    /// Opens the water ledger.
    pub start: Program,
    /// Keeps a copy of the state at a step's start, and puts it back.
    pub save: Program,
    pub rewind: Program,
    pub step: Arc<[Action]>,
    /// Takes the tallies of a report.
    pub report: Program,
    /// Brings the physics' fields up to date, for output.
    pub refresh: Program,
}

pub struct Blueprint {
    pub settings: Settings,
    pub(super) plan: Plan,
    pub(super) state: State,
    pub(super) dycore: Option<Dycore>,
    pub(super) registry: Registry,
    pub(super) programs: Programs,
    pub(super) monitor: Monitor,
    pub(super) injection: Option<Injection>,
}

/// One process's share of a coupling step.
struct Planned {
    space: Space,
    work: Vec<Action>,
    checks: Program,
    written: Vec<Entry>,
}

struct Planner<'a> {
    plan: Plan,
    monitor: Monitor,
    settings: &'a Settings,
    registry: &'a Registry,
    coupling: Coupling,
    injection: Option<&'a Injection>,
    /// For each field of the state, its copy.
    backups: Vec<Field>,
}

impl Blueprint {
    pub fn new(config: &Config) -> Result<Self> {
        Self::whole(Settings::new(config, None, &Ranks::ALONE)?)
    }

    /// For one rank.
    pub(super) fn whole(settings: Settings) -> Result<Self> {
        let (cube, tiles) = (Cube(settings.ne), Cube(settings.ne).element_count());
        Self::plan(
            settings,
            &Share { tiles, interior: tiles, ..Share::default() },
            cube.column_count(),
        )
    }

    pub(super) fn plan(settings: Settings, share: &Share, columns: usize) -> Result<Self> {
        let mut plan = Plan::new(settings.compute.poison);
        let layout = Layout::new(&mut plan, share, columns, settings.levels.count());
        let state =
            State::new(&mut plan, layout, settings.levels.top_pressure(), settings.tracers.len());
        let coupling = Coupling::new(&mut plan, state);
        let registry = fields::register(&settings, &mut plan, &coupling)?;
        let monitor = Monitor::new(&mut plan, &settings, &layout);
        let backup = |it: &Entry| {
            plan.field("backup", layout.tiling(it.space), it.stored.levels(), it.stored.members())
        };
        let backups = registry.state().map(backup).collect();
        let dynamics = settings.schedule.dynamics.as_ref().map(|(options, steps)| {
            let dycore = Dycore::new(&mut plan, state, &settings.levels, options, *steps);
            (dycore, Remap::new(&mut plan, state, &settings.levels, options.vert_remap_q_alg == 10))
        });
        initial::check_constants(&settings, &registry)?;
        output::variables(&settings, &registry)?;
        let injection = Injection::new(&settings, &mut plan, &registry, state)?;

        let mut planner = Planner {
            plan,
            monitor,
            settings: &settings,
            registry: &registry,
            coupling,
            injection: injection.as_ref(),
            backups,
        };
        let mut planned = Vec::new();
        for (number, slot) in settings.schedule.slots.iter().enumerate() {
            let mut plan = |process: &dyn Process| planner.process(number, slot, process).map(Some);
            planned.push(match (&slot.kind, dynamics) {
                _ if !settings.schedule.calls.contains(&number) => None,
                (Kind::Physics(process), _) => plan(&**process)?,
                (Kind::Dynamics, Some((dycore, _))) => plan(&Stepper(dycore))?,
                (Kind::Transport, Some((dycore, _))) => {
                    plan(&Transport { dycore, enabled: slot.enabled })?
                }
                (Kind::Remap, Some((_, remap))) => plan(&remap)?,
                (_, None) => None,
            });
        }
        let programs = planner.programs(&planned)?;
        let (Planner { plan, monitor, .. }, dycore) =
            (planner, dynamics.map(|dynamics| dynamics.0));
        Ok(Self { settings, plan, state, dycore, registry, programs, monitor, injection })
    }

    pub fn device_bytes(&self) -> u64 {
        self.plan.bytes()
    }

    /// The most that the host holds beside the device: the grid, and a few fields in transit.
    pub fn host_bytes(&self) -> u64 {
        let nodes = Cube(self.settings.ne).element_count() * LANES;
        (nodes * (150 + 8 * 4 * self.settings.levels.count())) as u64
    }

    /// Reads and checks the initial state, as a run would.
    pub fn check_initial_state(&self) -> Result<Vec<String>> {
        let patch = Patch::new(Cube(self.settings.ne), self.settings.projection, &Ranks::ALONE, 1);
        initial::each_field(&self.settings, &self.registry, (&patch, &Ranks::ALONE), |_, _, _| {
            Ok(())
        })
    }

    /// The grid, the steps, the schedule and the room that the run needs.
    pub fn describe(&self) -> String {
        let settings = &self.settings;
        let (ne, levels) = (settings.ne, &settings.levels);
        let tracers: Vec<_> = settings.tracers.iter().map(|tracer| tracer.name.as_str()).collect();
        let mut lines = vec![
            format!("case: {}", settings.case),
            format!(
                "grid: ne{ne}, {} elements, {} columns (gll), cubed_sphere_map {}, {} levels up to {:.1} Pa",
                Cube(ne).element_count(),
                Cube(ne).column_count(),
                settings.projection as u32,
                levels.count(),
                levels.top_pressure(),
            ),
            format!("tracers: {}", tracers.join(", ")),
            format!(
                "time: {} coupling steps of {} s (ncpl {}), from {} to {}",
                settings.steps,
                settings.step_seconds,
                settings.time.ncpl.unwrap_or_default(),
                settings.date_after(0),
                settings.date_after(settings.steps),
            ),
            "schedule of a coupling step:".into(),
        ];
        lines.extend(settings.schedule.outline.iter().map(|line| format!("  {line}")));
        lines.extend(settings.output.iter().map(|stream| {
            format!(
                "output {}: every {}: {}",
                stream.filename_prefix,
                stream.frequency,
                stream.fields.join(", ")
            )
        }));
        let every = settings
            .restart
            .frequency
            .map(|span| format!("every {span}, and "))
            .unwrap_or_default();
        lines.push(format!("restarts: {every}at the end"));
        lines.push(format!(
            "memory: {} on the device, and up to {} more on the host",
            DecimalBytes(self.device_bytes()),
            DecimalBytes(self.host_bytes()),
        ));
        lines.push(format!(
            "disk: {} of output",
            DecimalBytes(output::bytes(settings, &self.registry, 0))
        ));
        lines.join("\n")
    }
}

impl Planner<'_> {
    fn process(&mut self, number: usize, slot: &Slot, process: &dyn Process) -> Result<Planned> {
        let (declaration, registry, layout) =
            (process.declare(), self.registry, self.coupling.state.layout);
        let (space, seconds) = (declaration.space, slot.seconds);
        let call = Call {
            seconds,
            tiling: layout.tiling(space),
            levels: layout.levels,
            declaration: &declaration,
            registry,
        };
        process.plan_occasional(&mut self.plan, &call)?;
        let steps = process.occasional_steps(self.settings.step_seconds);
        let occasional = Action::Occasional(steps, self.plan.finish_program(slot.name));
        process.plan(&mut self.plan, &call)?;
        let work = vec![occasional, Action::Run(self.plan.finish_program(slot.name))];

        // An injection counts as the process's own work, so that it is found at once.
        let injected = self.injection.filter(|it| it.slot == number).map(|it| &it.entry.spec.name);
        let is_written =
            |entry: &&Entry| declaration.writes(&entry.spec) || Some(&entry.spec.name) == injected;
        let written: Vec<_> = registry.in_space(space).filter(is_written).cloned().collect();
        let weights = registry.weights(space);
        let weights = Weights {
            thickness: process.tracer_thickness().unwrap_or(weights.thickness),
            ..weights
        };
        self.checks(slot.name, &written, space, weights)?;
        if written.iter().any(|entry| entry.spec.role == Role::Water || entry.spec.is_exchange()) {
            self.monitor.plan_ledger(
                &mut self.plan,
                registry,
                (space, weights),
                Some(slot.name),
            )?;
        }
        Ok(Planned { space, work, checks: self.plan.finish_program(slot.name), written })
    }

    fn checks(
        &mut self,
        owner: &'static str,
        entries: &[Entry],
        space: Space,
        weights: Weights,
    ) -> Result<()> {
        let state = self.coupling.state;
        let diagnosed = entries.iter().any(|entry| entry.shown != entry.stored);
        if diagnosed {
            self.plan.launch(Diagnose(state))?;
        }
        let fields =
            entries.iter().map(|entry| self.monitor.watch(&mut self.plan, owner, entry)).collect();
        plan_checks(&mut self.plan, state.layout.tiling(space), fields, weights)
    }

    /// Moves the state into `space`, and opens the water ledger there.
    fn transfer(&mut self, space: Space) -> Result<Program> {
        let (registry, weights) = (self.registry, self.registry.weights(space));
        match space {
            Space::Elements => self.coupling.plan_to_dynamics(&mut self.plan)?,
            Space::Columns => {
                self.coupling.plan_to_physics(&mut self.plan)?;
                let bounded = registry
                    .in_space(space)
                    .filter(|it| it.spec.is_given() && it.spec.bounds != Bounds::NONE);
                self.checks(COUPLING, &bounded.cloned().collect::<Vec<_>>(), space, weights)?;
            }
        }
        self.monitor.plan_ledger(&mut self.plan, registry, (space, weights), None)?;
        Ok(self.plan.finish_program(COUPLING))
    }

    fn programs(&mut self, planned: &[Option<Planned>]) -> Result<Programs> {
        let (settings, registry, state) = (self.settings, self.registry, self.coupling.state);
        let sums = registry.entries.iter().filter(|it| it.spec.is_exchange());
        for field in sums.map(|entry| entry.stored) {
            self.plan.launch(Fill { tiling: state.layout.columns, field, value: 0.0 })?;
        }
        let mut step = vec![Action::Run(self.plan.finish_program(COUPLING))];

        // Between steps the dynamics holds the state.
        let transfers = [self.transfer(Space::Elements)?, self.transfer(Space::Columns)?];
        let mut holder = Space::Elements;
        let mut enter = |step: &mut Vec<Action>, space: Space| {
            if std::mem::replace(&mut holder, space) != space {
                step.extend([
                    Action::Begin(COUPLING),
                    Action::Run(transfers[space as usize].clone()),
                ]);
            }
        };
        let calls = &settings.schedule.calls;
        let spoiled = self.injection.and_then(|it| calls.iter().rposition(|&slot| slot == it.slot));
        let mut counts = vec![0; planned.len()];
        for (position, &slot) in calls.iter().enumerate() {
            let Some(process) = &planned[slot] else { continue };
            enter(&mut step, process.space);
            step.push(Action::Begin(settings.schedule.slots[slot].name));
            step.extend(process.work.iter().cloned());
            step.extend((spoiled == Some(position)).then_some(Action::Inject));
            step.push(Action::Run(process.checks.clone()));
            counts[slot] += 1;
            if settings.log.hashes >= HashDetail::Process {
                let label =
                    format!("process {} call {}", settings.schedule.slots[slot].name, counts[slot]);
                self.monitor.plan_hashes(&mut self.plan, Some(label), &process.written)?;
                step.push(Action::Run(self.plan.finish_program("reports")));
            }
        }
        enter(&mut step, Space::Elements);

        self.monitor.plan_report(&mut self.plan, registry, state)?;
        let report = self.plan.finish_program("reports");
        self.plan.launch(SetTheta(state))?;
        let set_theta = self.plan.finish_program("start-up");
        self.monitor.plan_ledger(
            &mut self.plan,
            registry,
            (Space::Elements, state.weights()),
            None,
        )?;
        let start = self.plan.finish_program("start-up");
        let (save, rewind) = (self.copy_state(false)?, self.copy_state(true)?);
        self.coupling.plan_to_physics(&mut self.plan)?;
        let refresh = self.plan.finish_program("output");
        Ok(Programs { set_theta, start, save, rewind, step: step.into(), report, refresh })
    }

    /// Copies the state to its backup, or `back` from there.
    fn copy_state(&mut self, back: bool) -> Result<Program> {
        for (entry, &backup) in self.registry.state().zip(&self.backups) {
            let (from, to) = if back { (backup, entry.stored) } else { (entry.stored, backup) };
            self.plan.launch(CopyField {
                tiling: self.coupling.state.layout.tiling(entry.space),
                from,
                to,
            })?;
        }
        Ok(self.plan.finish_program("backup"))
    }
}
