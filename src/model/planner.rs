//! Turns the schedule into programs: each process with its checks, and the maps between the
//! dynamics and the physics.

use super::components::{COUPLING, Components};
use super::increments::Increments;
use super::monitoring::inject::Injection;
use super::monitoring::monitor::Monitor;
use super::physics_state::PhysicsState;
use super::programs::{Action, Programs};
use super::tendencies::Tendency;
use crate::Result;
use crate::compute::{CopyField, CopyMapped, Field, Fill, Plan, Program};
use crate::dynamics::{
    Coupling, Diagnose, Dycore, EnergyFixer, SetTheta, State, Stepper, Transport, plan_grad_phis,
};
use crate::grid::{PhysicsGrid, Space};
use crate::physics::column::conservation::{COLUMN_ERRORS, plan_checked};
use crate::process::standard::{FLOW_PHASE, OMEGA, PHI_INT, PHIS};
use crate::process::{Bounds, Call, CheckFields, Entry, Process, Registry, Role, Weights};
use crate::setup::options::HashDetail;
use crate::setup::{ENERGY_FIXER, Kind, Setup, Slot};
use std::collections::HashMap;

const MOST_CHECKED_TOGETHER: usize = 64;

/// One process's share of a coupling step.
struct Planned {
    space: Space,
    opening: Action,
    update: Action,
    work: Program,
    checks: Program,
    written: Vec<Entry>,
    is_hosted: bool,
}

struct Planner<'a> {
    plan: &'a mut Plan,
    monitor: &'a mut Monitor,
    setup: &'a Setup,
    registry: &'a Registry,
    coupling: Coupling,
    dycore: Option<Dycore>,
    fixer: Option<EnergyFixer>,
    injection: Option<&'a Injection>,
    /// Each field that a failed step must restore, and its backup, which holds a shared GLL point once.
    backups: Vec<(Space, [Field; 2])>,
    restores_physics_state: bool,
}

pub fn plan_programs(
    plan: &mut Plan,
    monitor: &mut Monitor,
    setup: &Setup,
    (registry, Components { coupling, dycore, friction, fixer }, physics_state): (
        &Registry,
        Components,
        &PhysicsState,
    ),
    injection: Option<&Injection>,
) -> Result<Programs> {
    let tendencies = Tendency::plan_all(plan, setup, registry, coupling.state.layout.columns)?;
    // The copies are costly, and matter only to what reads the physics' state after a failure.
    let restores_physics_state = setup.physics_grid() == PhysicsGrid::Pg2
        && (setup.is_queried || tendencies.iter().any(|it| it.is_of_dynamics));
    let of_physics =
        physics_state.fields().filter(|_| restores_physics_state).map(|it| (Space::Columns, it));
    let backup = |(space, field): (Space, Field)| {
        let layout = coupling.state.layout;
        let tiling = if space == Space::Elements { layout.points } else { layout.columns };
        (space, [field, plan.field("backup", tiling, field.levels(), field.members())])
    };
    let backups =
        registry.state().map(|it| (it.space, it.stored)).chain(of_physics).map(backup).collect();
    let mut planner = Planner {
        plan,
        monitor,
        setup,
        registry,
        coupling,
        dycore,
        fixer,
        injection,
        backups,
        restores_physics_state,
    };
    let mut planned = Vec::new();
    for (number, slot) in setup.schedule.slots.iter().enumerate() {
        let mut plan = |process: &dyn Process| planner.process(number, slot, process);
        let process = match &slot.kind {
            _ if !setup.schedule.calls.contains(&number) => None,
            Kind::Physics(process) => Some(plan(&**process)),
            Kind::Dynamics => dycore.map(|dycore| plan(&Stepper(dycore))),
            Kind::Transport => {
                dycore.map(|dycore| plan(&Transport { dycore, enabled: slot.enabled }))
            }
            Kind::Remap => dycore.map(|dycore| plan(&dycore.remap())),
            Kind::TracerRemap => dycore.and_then(|it| it.tracer_remap()).map(|remap| plan(&remap)),
            Kind::RayleighFriction => friction.map(|friction| plan(&friction)),
            Kind::EnergyFixer => fixer.map(|fixer| plan(&fixer)),
        };
        planned.push(process.transpose()?);
    }
    planner.programs(&planned, &tendencies)
}

impl Planner<'_> {
    fn process(&mut self, number: usize, slot: &Slot, process: &dyn Process) -> Result<Planned> {
        let (declaration, registry, layout) =
            (process.declare(), self.registry, self.coupling.state.layout);
        let (space, seconds) = (declaration.space, slot.seconds);
        let call = Call {
            seconds,
            tiling: layout.tiling(space),
            first_tile: 0,
            levels: layout.levels,
            reference_pressures: &self.setup.levels.reference_pressures(),
            declaration: &declaration,
            registry,
            needs_diagnostics: true,
        };
        let steps = process.update_interval(self.setup.step_seconds);
        process.plan_step_start(self.plan, &call)?;
        let opening = Action::Intermittent(steps, self.plan.finish_program(slot.name));
        process.plan_update(self.plan, &call)?;
        let update = Action::Intermittent(steps, self.plan.finish_program(slot.name));
        let work = |plan: &mut Plan| match slot.checks_columns {
            true => plan_checked(plan, process, &call),
            false => process.plan(plan, &call),
        };
        match declaration.is_forcing {
            true => self.monitor.plan_forcing(self.plan, registry, self.coupling, work)?,
            false => work(self.plan)?,
        }
        let work = self.plan.finish_program(slot.name);

        // An injection counts as the process's own work, so that it is found at once.
        let injected = self.injection.filter(|it| it.slot == number).map(|it| &it.entry.spec.name);
        let is_written = |Entry { spec, .. }: &&Entry| {
            let is_error =
                slot.checks_columns && COLUMN_ERRORS.iter().any(|it| it.name == spec.name);
            declaration.writes(spec) || is_error || Some(&spec.name) == injected
        };
        let written: Vec<_> = registry.in_space(space).filter(is_written).cloned().collect();
        let weights = registry.weights(space);
        let weights = Weights {
            thickness: process.tracer_thickness().unwrap_or(weights.thickness),
            ..weights
        };
        self.checks(slot.name, &written, space, weights)?;
        if written.iter().any(|entry| entry.spec.role == Role::Water || entry.spec.is_exchange()) {
            self.monitor.plan_water_balance(
                self.plan,
                registry,
                (space, weights),
                Some(slot.name),
            )?;
        }
        self.monitor.plan_heat(self.plan, &call, process.heat_inputs(&call))?;
        // Asking for a check or for output changes no hash.
        let is_hashed = |it: &Entry| !matches!(it.spec.role, Role::Diagnostic | Role::Requested);
        let written = written.into_iter().filter(is_hashed).collect();
        let checks = self.plan.finish_program(slot.name);
        Ok(Planned {
            space,
            opening,
            update,
            work,
            checks,
            written,
            is_hosted: process.is_hosted(),
        })
    }

    fn checks(
        &mut self,
        owner: &'static str,
        entries: &[Entry],
        space: Space,
        weights: Weights,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let state = self.coupling.state;
        let diagnosed = entries.iter().any(|entry| entry.shown != entry.stored);
        if diagnosed {
            // No check reads the non-hydrostatic pressure perturbation.
            self.plan.launch(Diagnose(State { pressure_perturbation: None, ..state }))?;
        }
        let tiled = |it: &Entry| it.tiled(self.plan, state.layout.tiling(space));
        let mut entries = Vec::from_iter(entries.iter().map(tiled));
        // A fault in the subcolumns also corrupts their column, so they come first.
        entries.sort_by_key(|it| it.1.spec.shape.subcolumns().is_none());
        // A GPU's kernel takes only so many arguments.
        let alike = entries.chunk_by(|a, b| a.0 == b.0);
        alike.flat_map(|it| it.chunks(MOST_CHECKED_TOGETHER)).try_for_each(|entries| {
            let check = |it: &(_, Entry)| self.monitor.plan_bounds_check(self.plan, owner, &it.1);
            let fields = entries.iter().map(check).collect();
            self.plan.launch(CheckFields { tiling: entries[0].0, fields, weights })
        })
    }

    /// Maps the state to the grid of `space`, and records each column's water there.
    fn transfer(&mut self, space: Space) -> Result<Program> {
        self.plan_map(space)?;
        self.record_water(space)
    }

    fn record_water(&mut self, space: Space) -> Result<Program> {
        let place = (space, self.registry.weights(space));
        self.monitor.plan_water_balance(self.plan, self.registry, place, None)?;
        Ok(self.plan.finish_program(COUPLING))
    }

    /// What follows the map to the physics grid, and what replaces the map back, if only a host's processes
    /// run between the two.
    fn around_host(&mut self) -> Result<[Vec<Action>; 2]> {
        let (start, increments) = Increments::of_physics(self.plan, &self.coupling)?;
        self.plan_map(Space::Elements)?;
        let back = Action::Couple(increments, self.plan.finish_program(COUPLING));
        Ok([vec![Action::Run(start)], vec![back, Action::Run(self.record_water(Space::Elements)?)]])
    }

    fn plan_map(&mut self, space: Space) -> Result<()> {
        let (registry, weights) = (self.registry, self.registry.weights(space));
        // An energy fixer that covers the coupling removes this energy again.
        if space == Space::Elements && !self.fixer.is_some_and(|it| it.covers_coupling()) {
            self.coupling.plan_vapour_energy(
                self.plan,
                registry.weights(Space::Columns),
                self.monitor.heat,
            )?;
        }
        match (space, self.fixer) {
            (Space::Elements, Some(fixer)) => fixer.plan_to_dynamics(
                self.plan,
                &self.coupling,
                registry.weights(Space::Columns),
            )?,
            (Space::Elements, None) => self.coupling.plan_to_dynamics(self.plan)?,
            (Space::Columns, fixer) => {
                self.coupling.plan_to_physics(self.plan)?;
                fixer
                    .map(|it| it.plan_physics_start(self.plan, &self.coupling, weights))
                    .transpose()?;
                let bounded = registry
                    .in_space(space)
                    .filter(|it| it.spec.is_given() && it.spec.bounds != Bounds::NONE);
                self.checks(COUPLING, &bounded.cloned().collect::<Vec<_>>(), space, weights)?;
            }
        }
        Ok(())
    }

    /// The fields that [`Self::transfer`] writes.
    fn mapped(&self, space: Space) -> Vec<Entry> {
        let is_mapped = |it: &&Entry| match space {
            // Only output may have asked for `omega`, and that must change no hash.
            Space::Columns => self.coupling.maps(it.stored) && it.spec.name != OMEGA.name,
            Space::Elements => !it.spec.is_given(),
        };
        self.registry.in_space(space).filter(is_mapped).cloned().collect()
    }

    /// Counts a call of a process, and hashes what it has written if the log asks for that.
    fn hashes(
        &mut self,
        (name, counts): (&'static str, &mut HashMap<&'static str, usize>),
        written: &[Entry],
    ) -> Result<Option<Action>> {
        if self.setup.log.hashes < HashDetail::Process {
            return Ok(None);
        }
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let label = format!("process {name} call {count}");
        self.monitor.plan_hashes(self.plan, Some(label.clone()), written)?;
        let space = written.first().map_or(Space::Columns, |it| it.space);
        Ok(Some(Action::Hash(label.into(), space, self.plan.finish_program("reports"))))
    }

    /// What runs before each segment of dynamics steps in one call of the dynamical core.
    fn segment_preludes(&mut self) -> Result<Vec<Vec<Action>>> {
        let Some(dycore @ Dycore { steps, .. }) = self.dycore else { return Ok(Vec::new()) };
        let Coupling { state, pending, .. } = self.coupling;
        let is_spread = self.setup.dynamics().is_some_and(|it| it.se_ftype == Some(2));
        let mut schemes = self.setup.schedule.running_schemes().peekable();
        let increments = match schemes.peek().is_some() && schemes.all(|it| it.1.is_hosted()) {
            true => Increments::pending(self.plan, &self.coupling)?,
            false => None,
        };
        let parts = if is_spread { steps.per_call / steps.per_remap } else { 1 };
        let mut program = |owner, work: &dyn Fn(&mut Plan) -> Option<Result<()>>| {
            work(self.plan).transpose().map(|_| self.plan.finish_program(owner))
        };
        let record = program(ENERGY_FIXER, &|plan| self.fixer.map(|it| it.plan_record(plan)))?;
        let [part, last_part] = [false, true].map(|is_last| {
            program(COUPLING, &|plan| pending.map(|it| it.plan_part(plan, state, parts, is_last)))
        });
        let [part, last_part] = [part?, last_part?].map(|part| match increments.clone() {
            Some(increments) => Action::Couple(increments, part),
            None => Action::Run(part),
        });
        let opening = program("transport", &|plan| Some(dycore.plan_tracer_step_start(plan)))?;
        let [record, opening] = [record, opening].map(Action::Run);
        let prelude = |step: usize| {
            let interval =
                step.is_multiple_of(steps.per_remap).then_some(step / steps.per_remap + 1);
            let due = [
                (step == 0, &record),
                (interval.is_some_and(|it| it < parts), &part),
                (interval == Some(parts), &last_part),
                (step.is_multiple_of(steps.per_transport), &opening),
            ];
            due.into_iter().filter(|it| it.0).map(|it| it.1.clone()).collect()
        };
        Ok((0..steps.per_call).step_by(steps.per_segment()).map(prelude).collect())
    }

    fn prepare(&mut self) -> Result<Program> {
        let (setup, state) = (self.setup, self.coupling.state);
        plan_grad_phis(self.plan, state)?;
        if let Some(phis) = self.registry.find(Space::Columns, &PHIS.name) {
            self.coupling.plan_field_to_physics(self.plan, state.phis, phis.stored)?;
        }
        if let Some(dycore) = self.dycore {
            dycore.plan_start(self.plan, setup.restarts_with(&FLOW_PHASE.name))?;
        }
        if setup.origin.is_none() {
            self.plan.launch(SetTheta(state))?;
        } else if state.prognostics.interfaces.is_some() && !setup.restarts_with(&PHI_INT.name) {
            // A branch from a hydrostatic run starts in hydrostatic balance.
            self.plan.launch(Diagnose(state.hydrostatic()))?;
            self.plan.launch(SetTheta(state))?;
        }
        Ok(self.plan.finish_program("start-up"))
    }

    fn programs(
        &mut self,
        planned: &[Option<Planned>],
        tendencies: &[Tendency],
    ) -> Result<Programs> {
        let (setup, registry, state) = (self.setup, self.registry, self.coupling.state);
        let sums = registry
            .entries
            .iter()
            .filter(|it| it.spec.is_exchange() || it.spec.role == Role::Diagnostic);
        for field in sums.map(|entry| entry.stored) {
            self.plan.launch(Fill { tiling: state.layout.columns, field, value: 0.0 })?;
        }
        let mut step: Vec<_> = planned.iter().flatten().map(|it| it.opening.clone()).collect();
        step.push(Action::Run(self.plan.finish_program(COUPLING)));

        // Between steps the dynamics holds the state.
        let transfers = [self.transfer(Space::Elements)?, self.transfer(Space::Columns)?];
        self.coupling.plan_to_physics(self.plan)?;
        let refresh = self.plan.finish_program("output");
        // The change by the map back to the GLL grid counts in the dynamics' tendencies. If the
        // history shows the state from before the last such map, it counts in the next step.
        let of_dynamics = tendencies.iter().find(|it| it.is_of_dynamics);
        let leaves_physics_state = setup.leaves_physics_state();
        let way_back = of_dynamics.filter(|_| leaves_physics_state).into_iter();
        step.extend(
            way_back.flat_map(|it| [&it.opening, &refresh, &it.closing]).cloned().map(Action::Run),
        );
        let calls = &setup.schedule.calls;
        let called = Vec::from_iter(calls.iter().filter_map(|&slot| planned[slot].as_ref()));
        let visits = called.chunk_by(|a, b| a.space == b.space);
        let visits = visits.filter(|it| it[0].space == Space::Columns);
        let are_hosted = Vec::from_iter(visits.map(|it| it.iter().all(|it| it.is_hosted)));
        let [to_host, from_host] =
            if are_hosted.contains(&true) { self.around_host()? } else { Default::default() };
        let [to_elements, to_columns] = transfers.map(Action::Run);
        // Each visit to the physics grid has a map there, and one back.
        let mut maps = are_hosted.into_iter().flat_map(|is_hosted| match is_hosted {
            true => [[vec![to_columns.clone()], to_host.clone()].concat(), from_host.clone()],
            false => [vec![to_columns.clone()], vec![to_elements.clone()]],
        });
        let (mut holder, mut counts) = (Space::Elements, HashMap::new());
        // Maps the state to a grid, unless it is there, and says whether it did.
        let mut enter = |step: &mut Vec<Action>, space: Space, is_counted: bool| {
            let is_elsewhere = std::mem::replace(&mut holder, space) != space;
            if is_elsewhere {
                let taker = of_dynamics.filter(|_| is_counted && space == Space::Elements);
                step.extend(taker.map(|it| Action::Run(it.opening.clone())));
                step.push(Action::Begin(COUPLING));
                step.extend(maps.next().into_iter().flatten());
                let closing = taker.into_iter().flat_map(|it| [&refresh, &it.closing]);
                step.extend(closing.cloned().map(Action::Run));
            }
            is_elsewhere
        };
        let injected_call =
            self.injection.and_then(|it| calls.iter().rposition(|&slot| slot == it.slot));
        let mut segment_preludes = self.segment_preludes()?.into_iter().cycle();
        for (position, &slot) in calls.iter().enumerate() {
            let Some(process) = &planned[slot] else { continue };
            let Slot { name, kind, .. } = &setup.schedule.slots[slot];
            // Tendencies are taken on the physics' columns.
            let sample = |step: &mut Vec<Action>, programs: Vec<Program>| {
                let is_stale = process.space == Space::Elements && !programs.is_empty();
                step.extend(
                    is_stale.then(|| refresh.clone()).into_iter().chain(programs).map(Action::Run),
                );
            };
            if enter(&mut step, process.space, true) {
                step.extend(self.hashes((COUPLING, &mut counts), &self.mapped(process.space))?);
            }
            sample(
                &mut step,
                tendencies.iter().filter_map(|it| it.before(calls, position)).collect(),
            );
            step.push(Action::Begin(name));
            if matches!(kind, Kind::Dynamics) {
                step.extend(segment_preludes.next().into_iter().flatten());
            }
            step.push(process.update.clone());
            match self.injection.filter(|_| injected_call == Some(position)) {
                Some(injection) => {
                    let [before, after] =
                        injection.split(setup, self.plan, &process.work)?.map(Action::Run);
                    step.extend([before, Action::Inject, after]);
                }
                None => step.push(Action::Run(process.work.clone())),
            }
            step.push(Action::Run(process.checks.clone()));
            sample(
                &mut step,
                tendencies.iter().filter_map(|it| it.after(calls, position)).collect(),
            );
            step.extend(self.hashes((name, &mut counts), &process.written)?);
        }
        if enter(&mut step, Space::Elements, !leaves_physics_state) {
            step.extend(self.hashes((COUPLING, &mut counts), &self.mapped(Space::Elements))?);
        }

        self.monitor.plan_report(self.plan, registry, &self.coupling)?;
        let report = self.plan.finish_program("reports");
        let prepare = self.prepare()?;
        self.monitor.plan_water_balance(
            self.plan,
            registry,
            (Space::Elements, state.weights()),
            None,
        )?;
        let start = self.plan.finish_program("start-up");
        if setup.is_hosted {
            self.coupling.plan_rebase(self.plan)?;
        }
        let rebase = self.plan.finish_program(COUPLING);
        if setup.is_hosted {
            self.coupling.plan_to_dynamics(self.plan)?;
        }
        let impose = self.plan.finish_program(COUPLING);
        let (save, restore) = (self.copy_state(false)?, self.copy_state(true)?);
        Ok(Programs {
            prepare,
            start,
            save,
            restore,
            step: step.into(),
            report,
            refresh,
            rebase,
            impose,
            restores_physics_state: self.restores_physics_state,
        })
    }

    /// Copies the state to its backup, or `back` from there.
    fn copy_state(&mut self, back: bool) -> Result<Program> {
        let layout = self.coupling.state.layout;
        for &(space, [field, backup]) in &self.backups {
            let (from, to) = if back { (backup, field) } else { (field, backup) };
            let (tiling, map) = match (space, back) {
                (Space::Columns, _) => {
                    self.plan.launch(CopyField { tiling: layout.columns, from, to })?;
                    continue;
                }
                (Space::Elements, false) => (layout.points, layout.node_of_point),
                (Space::Elements, true) => (layout.elements, layout.point_of_node),
            };
            self.plan.launch(CopyMapped { tiling, map, from, to })?;
        }
        Ok(self.plan.finish_program("backup"))
    }
}
