//! A model on a device, and its coupling step.

use super::blueprint::{Action, Programs};
use super::inject::Injection;
use super::monitor::{Leak, Monitor};
use super::report::{Report, WATER_TOLERANCE};
use super::{Blueprint, Config, Settings, fields, initial};
use crate::compute::{Device, DeviceChoice, Failure, Hardware, Tallies};
use crate::grid::{Layout, Space, Sphere};
use crate::process::{self, Registry, Shape};
use crate::{Error, Result};

/// An atmosphere that can be stepped and read. It writes no files; warnings go to `tracing`.
///
/// It may be moved to any thread, on a GPU too.
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) device: Device,
    /// The device that was chosen, and why.
    pub(crate) hardware: String,
    pub(super) sphere: Sphere,
    pub(super) registry: Registry,
    pub(super) monitor: Monitor,
    /// What was assumed about the initial state.
    pub(super) notes: Vec<String>,
    layout: Layout,
    programs: Programs,
    injection: Option<Injection>,
    steps_done: u64,
    /// Of the last step.
    tallies: Tallies,
    /// The water residual since the last report, and the step that added most to it.
    unreported: (f64, Option<Leak>),
    warned_of_water: bool,
    /// Whether the physics' fields show the present state.
    is_refreshed: bool,
    failure: Option<Error>,
}

impl Model {
    /// Checks the configuration and sets up its initial state. `threads` is for the CPU; by default
    /// it is the number of cores that the process may use.
    pub fn new(config: &Config, device: DeviceChoice, threads: Option<usize>) -> Result<Self> {
        Self::build(Blueprint::new(config)?, device, threads)
    }

    pub(crate) fn build(
        blueprint: Blueprint,
        choice: DeviceChoice,
        threads: Option<usize>,
    ) -> Result<Self> {
        let hardware = Hardware::choose(choice, threads)?;
        hardware.check_room(blueprint.device_bytes(), blueprint.host_bytes())?;
        let Blueprint { settings, plan, state, dycore, registry, programs, mut monitor, injection } =
            blueprint;
        let (sphere, layout) = (Sphere::new(settings.ne, settings.projection), state.layout);
        let description = hardware.description.clone();
        let mut device = Device::new(hardware, plan, layout.maps(&sphere), &settings.compute)?;
        state.geometry.upload(&mut device, &layout, &sphere)?;
        if let Some(dycore) = dycore {
            dycore.upload(&mut device, &sphere)?;
        }
        let notes = initial::upload(&settings, &registry, &state, &sphere, &mut device)?;
        device.run(&programs.start)?;
        device.run(&programs.report)?;
        let tallies = device.wait()?.0;
        device.restart_timers(false);
        monitor.open(&tallies);
        Ok(Self {
            settings,
            device,
            hardware: description,
            sphere,
            registry,
            monitor,
            notes,
            layout,
            programs,
            injection,
            steps_done: 0,
            tallies,
            unreported: (0.0, None),
            warned_of_water: false,
            is_refreshed: false,
            failure: None,
        })
    }

    /// Advances one coupling step, also beyond `time.duration`. After an error the state is no
    /// longer valid, and every further step returns that error again.
    pub fn step(&mut self) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.try_step().err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The number of coupling steps since the start.
    pub fn steps_done(&self) -> u64 {
        self.steps_done
    }

    /// A field's present values, by the name that `output` knows it by. They are in the order of
    /// EAMxx's files: by global column, then by component of a vector, then by level from the top.
    pub fn field(&mut self, name: &str) -> Result<Vec<f64>> {
        let (entry, member) =
            fields::find(&self.registry, Space::Columns, name).map_err(Error::input)?;
        if !std::mem::replace(&mut self.is_refreshed, true) {
            self.device.run(&self.programs.refresh)?;
            self.device.wait()?;
        }
        let field = member.map_or(entry.shown, |member| entry.shown.member(member));
        self.layout.read(&mut self.device, &self.sphere, (Space::Columns, field))
    }

    fn try_step(&mut self) -> Result<()> {
        self.is_refreshed = false;
        for action in &self.programs.step {
            match (action, &self.injection) {
                (Action::Run(program), _) => self.device.run(program)?,
                (Action::Occasional(steps, program), _)
                    if self.steps_done.is_multiple_of(*steps) =>
                {
                    self.device.run(program)?;
                }
                (Action::Inject, Some(injection)) if injection.step == self.steps_done + 1 => {
                    injection.apply(&mut self.device, &self.sphere)?;
                }
                _ => {}
            }
        }
        self.device.run(&self.programs.report)?;
        let (tallies, failure) = self.device.wait()?;
        if let Some(failure) = failure {
            return Err(self.describe(&failure));
        }
        let (leak, warnings) = self.monitor.close_step(&tallies);
        for warning in warnings {
            tracing::warn!(
                "warning: {}, {warning}. More are counted, and not listed",
                self.moment()
            );
        }
        self.judge_water(leak)?;
        self.tallies = tallies;
        self.steps_done += 1;
        Ok(())
    }

    /// The step that is under way, and the date at its end.
    fn moment(&self) -> String {
        format!(
            "step {}, date {}",
            self.steps_done + 1,
            self.settings.date_after(self.steps_done + 1)
        )
    }

    fn judge_water(&mut self, leak: Leak) -> Result<()> {
        let (sum, largest) = self.unreported;
        let largest = largest.filter(|largest| largest.residual.abs() > leak.residual.abs());
        self.unreported = (sum + leak.residual, largest.or(Some(leak)));
        let check = self.monitor.water_check;
        if leak.residual.abs() <= check.max || self.warned_of_water {
            return Ok(());
        }
        let message = format!(
            "{}, process {}, field water: the global residual {:.3e} is beyond the bound {:e}",
            self.moment(),
            leak.process,
            leak.residual,
            check.max,
        );
        if check.action == process::Action::Fail {
            return Err(Error::check(format!("check failed: {message}")));
        }
        tracing::warn!("warning: {message}. This is said once; qv.log has every residual");
        self.warned_of_water = true;
        Ok(())
    }

    fn describe(&self, failure: &Failure) -> Error {
        let Failure { owner, field, bound, value, column, level } = failure;
        let place = &self.sphere.columns[*column];
        let spec = self.registry.find(Space::Columns, field).map(|entry| &entry.spec);
        let level = match spec {
            Some(spec) if spec.shape == Shape::Surface => "surface".into(),
            _ => (level + 1).to_string(),
        };
        let advice = match &self.injection {
            Some(injection) if injection.step <= self.steps_done + 1 => "This run has an `inject`",
            _ if super::schedule::DYNAMICS.contains(&owner.as_str()) => {
                "If the flow has blown up, shorten dynamics.se_tstep; if the value is sound, change `checks`"
            }
            _ => {
                "If the physics has overshot, raise time.ncpl; if the value is sound, change `checks`"
            }
        };
        Error::check(format!(
            "check failed: {}, process {owner}, field {field}, value {value:?}, bound: {bound}, column {}, \
             level {level}, lat {:.3}, lon {:.3}\n{advice}.",
            self.moment(),
            column + 1,
            place.latitude.to_degrees(),
            place.longitude.to_degrees(),
        ))
    }

    /// The record of the present state for `qv.log`.
    pub(super) fn report(&mut self) -> Report {
        let (water_residual, largest) = std::mem::take(&mut self.unreported);
        let leak = largest.filter(|_| water_residual.abs() > WATER_TOLERANCE);
        Report {
            step: self.steps_done,
            date: self.settings.date_after(self.steps_done).to_string(),
            tracers: self.monitor.tracer_lines(&self.tallies),
            water_residual,
            leaking_process: leak.map(|leak| leak.process.into()),
            hashes: self.monitor.hash_lines(&self.tallies, self.steps_done > 0),
        }
    }
}
