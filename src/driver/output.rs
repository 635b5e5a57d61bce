//! Decides when each history stream is written, and with what.

use super::collect::Names;
use super::{Model, Settings, fields};
use crate::Result;
use crate::calendar::Span;
use crate::files::Precision;
use crate::grid::{Cube, Space};
use crate::io::{Description, Layout, Stream, StreamOptions, Variable};
use crate::process::{FieldSpec, Registry, Shape};
use std::path::Path;

pub fn variable(spec: &FieldSpec) -> Variable {
    let layout = match spec.shape {
        Shape::Surface => Layout::Surface,
        Shape::Midpoints => Layout::Midpoints,
        Shape::Interfaces => Layout::Interfaces,
    };
    let (name, unit, long_name) = (spec.name.to_string(), spec.unit.into(), spec.long_name.into());
    Variable { name, unit, long_name, layout, vector: spec.components > 1 }
}

/// Each stream's variables.
pub fn variables(settings: &Settings, registry: &Registry) -> Result<Vec<Vec<Variable>>> {
    let named = |path: String, name: &String| {
        let found = fields::find(registry, Space::Columns, name);
        let (entry, member) = found.map_err(|cause| settings.document.error(&path, cause))?;
        let whole = variable(&entry.spec);
        let Some(member) = member else { return Ok(whole) };
        let long_name = ["wind to the east", "wind to the north"][member].into();
        Ok(Variable { name: name.clone(), long_name, vector: false, ..whole })
    };
    let stream = |(number, stream): (usize, &StreamOptions)| {
        let fields = stream.fields.iter().enumerate();
        fields.map(|(n, name)| named(format!("output.{number}.fields.{n}"), name)).collect()
    };
    settings.output.iter().enumerate().map(stream).collect()
}

/// The coupling steps in `count` spans from the run's start. Months are counted in one go, so that
/// a short one does not pull the later ones back.
fn steps_in(settings: &Settings, span: Span, count: u64) -> u64 {
    let (time, seconds) = (&settings.time, settings.step_seconds);
    (span.times(count).seconds(time.start, time.calendar, seconds) / seconds as f64).round() as u64
}

/// Something that happens once in every span from the run's start, however often it is resumed.
pub struct Recurrence {
    span: Span,
    /// It is next due after this many.
    count: u64,
}

impl Recurrence {
    /// Is first due after `step`.
    pub fn after(settings: &Settings, span: Span, step: u64) -> Self {
        let mut count = if span.is_calendar() { 0 } else { step / steps_in(settings, span, 1) };
        while steps_in(settings, span, count) <= step {
            count += 1;
        }
        Self { span, count }
    }

    pub fn is_due(&mut self, settings: &Settings, step: u64) -> bool {
        let is_due = step == steps_in(settings, self.span, self.count);
        self.count += u64::from(is_due);
        is_due
    }
}

/// About how much the history, the restarts and `qv.log` take, from this step on.
pub fn bytes(settings: &Settings, registry: &Registry, steps_done: u64) -> u64 {
    let (columns, steps) = (Cube(settings.ne).column_count() as f64, settings.steps - steps_done);
    let history = settings.output.iter().map(|stream| {
        let found = stream
            .fields
            .iter()
            .filter_map(|name| fields::find(registry, Space::Columns, name).ok());
        let values = found.map(|(entry, member)| {
            entry.shown.levels() * member.map_or(entry.spec.components, |_| 1)
        });
        let size = if stream.floating_point_precision == Precision::Single { 4.0 } else { 8.0 };
        let snapshots =
            steps / steps_in(settings, stream.frequency, 1) + u64::from(!stream.skip_t0_output);
        columns * (24.0 + size * values.sum::<usize>() as f64 * snapshots as f64)
    });
    let state: usize =
        registry.restarted().map(|entry| entry.stored.levels() * entry.stored.members()).sum();
    let written = settings
        .restart
        .frequency
        .map_or(1, |span| steps.div_ceil(steps_in(settings, span, 1)).max(1));
    // An old restart goes only once the new one is safe.
    let restarts = written.min((settings.restart.keep.count() as u64).saturating_add(1)) as f64;
    let reports = (100.0 + 83.0 * settings.tracers.len() as f64) * (steps + 1) as f64;
    (history.sum::<f64>() + restarts * columns * 8.0 * (state + 3) as f64 + reports) as u64
}

pub struct History {
    description: Description,
    streams: Vec<(Stream, Recurrence)>,
}

impl History {
    pub fn new(model: &Model, folder: &Path) -> Result<Self> {
        let settings = &model.settings;
        let description = Description {
            case: settings.case.clone(),
            start: settings.time.start,
            calendar: settings.time.calendar,
            ne: settings.ne,
            cubed_sphere_map: settings.projection as u32,
            levels: settings.levels.clone(),
        };
        let mut streams = Vec::new();
        for (options, variables) in
            settings.output.iter().zip(variables(settings, &model.registry)?)
        {
            let mut stream = Stream::new(folder, options.clone(), variables);
            if settings.is_resumed && model.device.ranks.is_root() {
                stream.resume(&description)?;
            }
            let recurrence = match settings.is_resumed || options.skip_t0_output {
                true => Recurrence::after(settings, options.frequency, model.steps_done()),
                false => Recurrence { span: options.frequency, count: 0 },
            };
            streams.push((stream, recurrence));
        }
        Ok(Self { description, streams })
    }

    /// Writes the snapshots that are due.
    pub fn write(&mut self, model: &mut Model) -> Result<()> {
        let step = model.steps_done();
        let (seconds, date) = (step * model.settings.step_seconds, model.settings.date_after(step));
        for (stream, recurrence) in &mut self.streams {
            if recurrence.is_due(&model.settings, step) {
                let path = model.on_root(Names::Shown, |source| {
                    stream.write(&self.description, seconds, source)
                })?;
                tracing::info!(
                    "wrote {date} to {}",
                    path.unwrap_or_default().file_name().unwrap_or_default().display()
                );
            }
        }
        Ok(())
    }
}
