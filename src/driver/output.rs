//! Decides when each history stream is written, and with what.

use super::collect::Names;
use super::{Model, Settings, fields};
use crate::Result;
use crate::calendar::{Date, Span};
use crate::files::Precision;
use crate::grid::Space;
use crate::io::{Averaging, Description, Layout, Scribe, Stream, StreamOptions, Variable};
use crate::process::{Entry, FieldSpec, Registry, Shape};
use std::collections::VecDeque;
use std::path::Path;

pub fn variable(spec: &FieldSpec) -> Variable {
    let layout = match spec.shape {
        Shape::Surface => Layout::Surface,
        Shape::Midpoints => Layout::Midpoints,
        Shape::Interfaces => Layout::Interfaces,
    };
    let (name, unit, long_name) = (spec.name.to_string(), spec.unit.into(), spec.long_name.into());
    Variable { name, unit, long_name, layout, vector: spec.components > 1, on_points: false }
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

    /// The step at which it was last due, or 0.
    pub fn last(&self, settings: &Settings) -> u64 {
        steps_in(settings, self.span, self.count.saturating_sub(1))
    }

    pub fn is_due(&mut self, settings: &Settings, step: u64) -> bool {
        let is_due = step == steps_in(settings, self.span, self.count);
        self.count += u64::from(is_due);
        is_due
    }
}

fn has_initial_state(stream: &StreamOptions) -> bool {
    stream.averaging_type == Averaging::Instant && !stream.skip_t0_output
}

/// About how much the history, the restarts and `qv.log` take, from this step on.
pub fn bytes(settings: &Settings, registry: &Registry, steps_done: u64) -> u64 {
    let (columns, steps) =
        (settings.column_count(Space::Columns) as f64, settings.steps - steps_done);
    let width = |stream: &StreamOptions| -> usize {
        let found = stream
            .fields
            .iter()
            .filter_map(|name| fields::find(registry, Space::Columns, name).ok());
        let values = found.map(|(entry, member)| {
            entry.shown.levels() * member.map_or(entry.spec.components, |_| 1)
        });
        values.sum()
    };
    let history = settings.output.iter().map(|stream| {
        let size = if stream.floating_point_precision == Precision::Single { 4.0 } else { 8.0 };
        let snapshots =
            steps / steps_in(settings, stream.frequency, 1) + u64::from(has_initial_state(stream));
        columns * (24.0 + size * width(stream) as f64 * snapshots as f64)
    });
    let values = |entry: &Entry| {
        settings.column_count(entry.space) * entry.stored.levels() * entry.stored.members()
    };
    let windows = settings.output.iter().filter(|it| it.averaging_type != Averaging::Instant);
    let state = registry.restarted().map(values).sum::<usize>() as f64
        + columns * (3 + windows.map(width).sum::<usize>()) as f64;
    let written = settings
        .restart
        .frequency
        .map_or(1, |span| steps.div_ceil(steps_in(settings, span, 1)).max(1));
    // An old restart goes only once the new one is safe.
    let restarts = written.min((settings.restart.keep.count() as u64).saturating_add(1)) as f64;
    let reports = (100.0 + 83.0 * settings.tracers.len() as f64) * (steps + 1) as f64;
    (history.sum::<f64>() + restarts * 8.0 * state + reports) as u64
}

pub struct History {
    description: Description,
    streams: Vec<(Stream, Recurrence)>,
    scribe: Scribe,
    /// Those of the root's snapshots that are not yet known to be on disk.
    dates: VecDeque<Date>,
}

impl History {
    pub fn new(model: &Model, folder: &Path) -> Result<Self> {
        let settings = &model.settings;
        let description = Description {
            case: settings.case.clone(),
            start: settings.time.start,
            calendar: settings.time.calendar,
            ne: settings.ne,
            physics_grid: settings.physics_grid(),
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
            let recurrence = match settings.is_resumed || !has_initial_state(options) {
                true => Recurrence::after(settings, options.frequency, model.steps_done()),
                false => Recurrence { span: options.frequency, count: 0 },
            };
            streams.push((stream, recurrence));
        }
        Ok(Self { description, streams, scribe: Scribe::start()?, dates: VecDeque::new() })
    }

    /// Queues the snapshots that are due.
    pub fn write(&mut self, model: &mut Model) -> Result<()> {
        let step = model.steps_done();
        let (seconds, date) = (model.settings.step_seconds, model.settings.date_after(step));
        for (number, (stream, recurrence)) in self.streams.iter_mut().enumerate() {
            if recurrence.is_due(&model.settings, step) {
                let (first, names) = match model.averages.first_step(number) {
                    Some(first) => (first, Names::Gathered(number)),
                    None => (step, Names::Shown),
                };
                let queued = model.on_root(names, |source| {
                    let window = [first * seconds, step * seconds];
                    self.scribe.queue(stream.next(&self.description, window)?, source)
                })?;
                self.dates.extend(queued.map(|()| date));
                model.averages.begin_window(&mut model.device, number, step)?;
            }
        }
        self.log_written(false)
    }

    /// Waits until every snapshot is on disk.
    pub fn flush(&mut self) -> Result<()> {
        self.log_written(true)
    }

    fn log_written(&mut self, waits: bool) -> Result<()> {
        while let Some((path, date)) =
            self.scribe.written(waits)?.and_then(|path| Some((path, self.dates.pop_front()?)))
        {
            tracing::info!("wrote {date} to {}", path.file_name().unwrap_or_default().display());
        }
        Ok(())
    }
}
