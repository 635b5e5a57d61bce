//! Plans a model's memory and its coupling step, with nothing allocated yet.

use super::averages::Averages;
use super::components::{Components, plan_components};
use super::disk_usage::output_bytes;
use super::initial::{overrides, sources};
use super::input_data::InputData;
use super::monitoring::inject::Injection;
use super::monitoring::monitor::Monitor;
use super::physics_state::PhysicsState;
use super::planner::plan_programs;
use super::programs::Programs;
use super::uncomputed::Uncomputed;
use super::unused_keys::{self, UnusedKey};
use super::{fields, suppliers};
use crate::Result;
use crate::compute::{Hardware, LANES, Plan, Ranks, Subdomain, Target, Usage};
use crate::diagnostics::Outputs;
use crate::files::CHUNK_VALUES;
use crate::grid::{Patch, Space};
use crate::io::{QUEUED_CHUNKS, StreamOptions};
use crate::physics::HostCoupling;
use crate::process::{Entry, Registry};
use crate::setup::{Config, Setup};
use indicatif::DecimalBytes;

pub struct Blueprint {
    pub setup: Setup,
    pub plan: Plan,
    pub parts: Components,
    pub registry: Registry,
    pub programs: Programs,
    pub monitor: Monitor,
    pub outputs: Vec<Outputs>,
    pub averages: Averages,
    pub input_data: InputData,
    pub injection: Option<Injection>,
    pub physics_state: PhysicsState,
    pub uncomputed: Uncomputed,
}

impl Blueprint {
    pub fn new(config: &Config) -> Result<Self> {
        Self::whole(Setup::new(config, None, &Ranks::ALONE)?)
    }

    /// Plans the whole grid on one rank. It refuses conflicting processes and unused `--set` keys.
    pub fn whole(mut setup: Setup) -> Result<Self> {
        match suppliers::first_conflict(&setup) {
            // The run goes on as it began.
            Some(error) if setup.is_resumed => setup.warnings.push(error.to_string()),
            Some(error) => return Err(error),
            None => {}
        }
        let blueprint = Self::unchecked(setup)?;
        if !blueprint.setup.config.allows_unused_keys {
            UnusedKey::refuse(&blueprint.unused_keys())?;
        }
        Ok(blueprint)
    }

    pub fn unused_keys(&self) -> Vec<UnusedKey> {
        unused_keys::find(&self.setup, &self.registry)
    }

    pub fn unchecked(setup: Setup) -> Result<Self> {
        let (tiles, points) = (setup.element_count(), setup.column_count(Space::Elements));
        Self::plan(setup, &Subdomain { tiles, interior: tiles, ..Subdomain::default() }, points)
    }

    /// Plans one rank's share. `points` counts the distinct GLL points of its elements.
    pub fn plan(mut setup: Setup, share: &Subdomain, points: usize) -> Result<Self> {
        let mut plan = Plan::new(setup.compute.poison);
        let parts = plan_components(&setup, &mut plan, share, points);
        let state = parts.coupling.state;
        let mut registry = fields::register(&setup, &mut plan, &parts)?;
        let input_data = InputData::new(&mut plan, &setup, &mut registry, &state.layout)?;
        for space in [Space::Elements, Space::Columns] {
            let bounded = |it: &Entry| (it.shown, [it.spec.bounds.min, it.spec.bounds.max]);
            let plain = registry.in_space(space).filter(|it| it.spec.shape.subcolumns().is_none());
            plan.guard(state.layout.tiling(space), plain.map(bounded));
        }
        let mut monitor = Monitor::new(&mut plan, &setup, &parts);
        overrides::check(&setup, &registry)?;
        let outputs = Outputs::plan_all(&mut plan, &setup, &registry, state)?;
        for (stream, found) in
            setup.output.iter_mut().zip(&outputs).filter(|it| it.0.skip_missing_fields)
        {
            stream.fields.retain(|name| found.find(name).is_ok());
        }
        let averages = Averages::new(&mut plan, &setup, &outputs, &state.layout)?;
        let injection = Injection::new(&setup, &mut plan, &registry, state)?;
        let physics_state = PhysicsState::new(&registry, &parts.coupling);
        let uncomputed = Uncomputed::new(&mut plan, &setup, &registry, state.layout.columns)?;
        let programs = plan_programs(
            &mut plan,
            &mut monitor,
            &setup,
            (&registry, parts, &physics_state),
            injection.as_ref(),
        )?;
        Ok(Self {
            setup,
            plan,
            parts,
            registry,
            programs,
            monitor,
            outputs,
            averages,
            input_data,
            injection,
            physics_state,
            uncomputed,
        })
    }

    /// This rank's part of the grid.
    pub fn patch(&self, ranks: &Ranks) -> Patch {
        let Setup { mesh, projection, ref grid, .. } = self.setup;
        let [latitude, longitude] =
            [grid.latitude, grid.longitude].map(|it| it.unwrap_or(0.0).to_radians());
        if self.setup.is_single_column() {
            return Patch::single_column(mesh, latitude, longitude);
        }
        let semi_lagrangian = self.setup.dynamics().filter(|it| it.is_semi_lagrangian());
        let rings = semi_lagrangian.map_or(1, |it| it.semi_lagrange_halo);
        let patch = Patch::new(mesh, projection, ranks, rings)
            .with_physics(self.setup.physics_grid(), projection);
        if mesh.plane().is_some() { patch.placed_at(latitude, longitude) } else { patch }
    }

    /// One line for each stability number that is beyond its limit, and for what else a user may
    /// not expect.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let numbers = self.setup.stability_numbers().into_iter();
        let passed = numbers.filter(|number| number.load() > 1.0).map(|number| {
            let outcome = number.cost.unwrap_or("The run is likely to blow up");
            format!("{number}. {outcome}: {}", number.remedy)
        });
        let unused = self.unused_keys().into_iter().map(|it| it.message);
        let is_high = |it: &&StreamOptions| {
            it.pressure_levels.as_ref().is_some_and(|all| all.iter().all(|&it| it <= 1100.0))
        };
        let high = self.setup.output.iter().filter(is_high);
        let high = high.map(|it| {
            format!(
                "the pressure levels of output {} are in Pa, and so all above 11 hPa",
                it.filename_prefix
            )
        });
        let unhosted = self.setup.schedule.running_schemes().filter_map(|(slot, _)| {
            match slot.host_coupling {
                HostCoupling::Imports(warning) if !self.setup.is_hosted => Some(warning.into()),
                _ => None,
            }
        });
        passed.chain(high).chain(unused).chain(unhosted).chain(self.setup.warnings.clone())
    }

    pub fn device_bytes(&self) -> u64 {
        self.plan.bytes()
    }

    pub fn kernel_usage(&self, target: Target) -> Result<Vec<Usage>> {
        self.plan.usage(target, &self.setup.compute)
    }

    /// An upper bound on the host memory: the grid, and a few fields in transit.
    pub fn host_bytes(&self) -> u64 {
        let nodes = self.setup.element_count() * LANES;
        let column = 8 * self.setup.levels.count();
        let chunk = (self.setup.column_count(Space::Columns) * column).min(8 * CHUNK_VALUES);
        // One rank queues a snapshot of each stream, and several queue chunks.
        let quantities = self.outputs.iter().flat_map(|it| &it.quantities);
        // The window of a quantity with missing values also has sample counts.
        let snapshots: usize =
            quantities.map(|it| it.field.bytes() * if it.has_missing { 2 } else { 1 }).sum();
        let queue = snapshots.max(QUEUED_CHUNKS * chunk * self.outputs.len().min(1));
        (nodes * (150 + 4 * column) + queue) as u64
            + self.regular_grid_bytes().map(|it| it.1).sum::<u64>()
    }

    /// For each stream on a latitude-longitude grid, its number, and the bytes of its remapping
    /// weights and of two copies of its largest field.
    fn regular_grid_bytes(&self) -> impl Iterator<Item = (usize, u64)> {
        let streams = self.setup.output.iter().zip(&self.outputs).enumerate();
        streams.filter_map(|(number, (stream, outputs))| {
            let widths = outputs.quantities.iter().map(|it| it.field.levels() * it.field.members());
            Some((number, (2 * stream.latitudes()?.pow(2) * (120 + 16 * widths.max()?)) as u64))
        })
    }

    /// An error if this machine lacks the memory, and a stream's latitude-longitude grid takes most
    /// of it.
    pub fn check_regular_grids(&self) -> Result<()> {
        let (memory, all) = (Hardware::host_bytes(), self.host_bytes());
        let regular: u64 = self.regular_grid_bytes().map(|it| it.1).sum();
        let largest = self.regular_grid_bytes().max_by_key(|it| it.1);
        let Some((number, bytes)) = largest.filter(|_| all > memory && 2 * regular > all) else {
            return Ok(());
        };
        let message = format!(
            "this latitude-longitude grid needs {} of memory, and this machine has {}. Give a wider spacing, or fields with fewer levels",
            DecimalBytes(bytes),
            DecimalBytes(memory)
        );
        Err(self.setup.config.document.error(&format!("output.{number}.lat_lon_degrees"), message))
    }

    /// Reads and checks the initial state as a run would, and returns its notes. A case may be
    /// meant for a larger machine than the one that checks it.
    pub fn check_if_room(&self) -> Result<Vec<String>> {
        let memory = Hardware::host_bytes();
        if let Err(error) = self.check_regular_grids() {
            return Ok(vec![format!("warning: {error}. The initial state was not checked")]);
        } else if self.device_bytes() + self.host_bytes() > memory {
            return Ok(vec![format!(
                "warning: this machine has {} of memory, too little for this grid, so its initial state was not checked",
                DecimalBytes(memory)
            )]);
        }
        let patch = self.patch(&Ranks::ALONE);
        self.input_data.check(&self.setup, &patch, &Ranks::ALONE)?;
        sources::each_field(&self.setup, &self.registry, (&patch, &Ranks::ALONE), |_, _, _| Ok(()))
    }

    /// The grid, the time steps, the schedule, and the memory and disk space that the run needs.
    pub fn describe(&self) -> String {
        let setup = &self.setup;
        let (mesh, levels) = (setup.mesh, &setup.levels);
        let tracers: Vec<_> = setup.tracers.iter().map(|tracer| tracer.name.as_str()).collect();
        let latitude = setup.grid.latitude.unwrap_or(0.0);
        let columns = match mesh.plane() {
            _ if setup.is_single_column() => {
                format!("one column of {mesh}, at latitude {latitude:.2}")
            }
            Some(_) => format!(
                "{mesh}, at latitude {latitude:.2}, {} columns ({})",
                setup.column_count(Space::Columns),
                setup.physics_grid(),
            ),
            None => format!(
                "{mesh}, {} elements, {} columns ({}), cubed_sphere_map {}",
                setup.element_count(),
                setup.column_count(Space::Columns),
                setup.physics_grid(),
                setup.projection as u32,
            ),
        };
        let mut lines = vec![
            format!("case: {}", setup.case),
            format!(
                "grid: {columns}, {} levels up to {:.1} Pa",
                levels.count(),
                levels.top_pressure()
            ),
            format!("tracers: {}", tracers.join(", ")),
            format!(
                "time: {} coupling steps of {} s (ncpl {}), from {} to {}",
                setup.steps,
                setup.step_seconds,
                setup.time.ncpl.unwrap_or_default(),
                setup.date_after(0),
                setup.date_after(setup.steps),
            ),
            "schedule of a coupling step:".into(),
        ];
        lines.extend(setup.schedule.outline.iter().map(|line| format!("  {line}")));
        lines.extend(setup.derived.first().map(|_| "values that follow from other keys:".into()));
        lines.extend(setup.derived.iter().map(|derived| format!("  {derived}")));
        let numbers = setup.stability_numbers();
        lines.extend(numbers.first().map(|_| "stability:".into()));
        lines.extend(numbers.iter().map(|number| format!("  {number}")));
        lines.extend(self.input_data.describe());
        lines.extend(setup.output.iter().map(|stream| {
            format!(
                "output {}: every {}: {}",
                stream.filename_prefix,
                stream.frequency,
                stream.fields.join(", ")
            )
        }));
        let every =
            setup.restart.frequency.map(|span| format!("every {span}, ")).unwrap_or_default();
        let interval = setup.restart.wall_time_interval;
        lines.push(format!(
            "restarts: {every}after {interval} of wall time without one, and at the end"
        ));
        lines.push(format!(
            "memory: {} on the device, and up to {} more on the host",
            DecimalBytes(self.device_bytes()),
            DecimalBytes(self.host_bytes()),
        ));
        lines.push(format!(
            "disk: {} of output",
            DecimalBytes(output_bytes(
                setup,
                &self.registry,
                (&self.outputs, &self.physics_state),
                0
            ))
        ));
        lines.join("\n")
    }
}
