//! Decides when each history stream is written, and with what.

use super::{Model, Settings, fields};
use crate::Result;
use crate::files::Precision;
use crate::grid::{Space, Sphere};
use crate::io::{Description, Layout, Stream, StreamOptions, Variable};
use crate::process::{Registry, Shape};
use std::path::Path;

/// Each stream's variables.
pub fn variables(settings: &Settings, registry: &Registry) -> Result<Vec<Vec<Variable>>> {
    let variable = |path: String, name: &String| {
        let found = fields::find(registry, Space::Columns, name);
        let (entry, member) = found.map_err(|cause| settings.document.error(&path, cause))?;
        let spec = &entry.spec;
        let layout = match spec.shape {
            Shape::Surface => Layout::Surface,
            Shape::Midpoints => Layout::Midpoints,
            Shape::Interfaces => Layout::Interfaces,
        };
        let long_name =
            member.map_or(spec.long_name, |n| ["wind to the east", "wind to the north"][n]).into();
        let vector = spec.components > 1 && member.is_none();
        Ok(Variable { name: name.clone(), unit: spec.unit.into(), long_name, layout, vector })
    };
    let stream = |(number, stream): (usize, &StreamOptions)| {
        let fields = stream.fields.iter().enumerate();
        fields.map(|(n, name)| variable(format!("output.{number}.fields.{n}"), name)).collect()
    };
    settings.output.iter().enumerate().map(stream).collect()
}

/// The coupling steps from `step` to a stream's next snapshot.
fn interval(settings: &Settings, stream: &StreamOptions, step: u64) -> u64 {
    let (calendar, seconds) = (settings.time.calendar, settings.step_seconds);
    (stream.frequency.seconds(settings.date_after(step), calendar, seconds) as u64 / seconds).max(1)
}

/// About how much the run's history and `qv.log` take.
pub fn bytes(settings: &Settings, registry: &Registry) -> u64 {
    let columns = Sphere::column_count(settings.ne) as f64;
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
            settings.steps / interval(settings, stream, 0) + u64::from(!stream.skip_t0_output);
        columns * (24.0 + size * values.sum::<usize>() as f64 * snapshots as f64)
    });
    let report = 100.0 + 83.0 * settings.tracers.len() as f64;
    (history.sum::<f64>() + report * (settings.steps + 1) as f64) as u64
}

pub struct History {
    description: Description,
    /// Each stream, and the step of its next snapshot.
    streams: Vec<(Stream, u64)>,
}

impl History {
    pub fn new(model: &Model, folder: &Path) -> Result<Self> {
        let (settings, columns) = (&model.settings, &model.sphere.columns);
        let streams = settings.output.iter().zip(variables(settings, &model.registry)?).map(
            |(options, variables)| {
                let first = if options.skip_t0_output { interval(settings, options, 0) } else { 0 };
                (Stream::new(folder, options.clone(), variables), first)
            },
        );
        let description = Description {
            case: settings.case.clone(),
            start: settings.time.start,
            calendar: settings.time.calendar,
            ne: settings.ne,
            cubed_sphere_map: settings.projection as u32,
            lat: columns.iter().map(|column| column.latitude.to_degrees()).collect(),
            lon: columns.iter().map(|column| column.longitude.to_degrees()).collect(),
            area: columns.iter().map(|column| column.area).collect(),
            levels: settings.levels.clone(),
        };
        Ok(Self { description, streams: streams.collect() })
    }

    /// Writes the snapshots that are due.
    pub fn write(&mut self, model: &mut Model) -> Result<()> {
        let step = model.steps_done();
        for (number, (stream, next)) in
            self.streams.iter_mut().enumerate().filter(|(_, it)| it.1 == step)
        {
            let seconds = step * model.settings.step_seconds;
            let path = stream.write(&self.description, seconds, |name| model.field(name))?;
            let name = path.file_name().unwrap_or_default().display();
            tracing::info!("wrote {} to {name}", model.settings.date_after(step));
            *next += interval(&model.settings, &model.settings.output[number], step);
        }
        Ok(())
    }
}
