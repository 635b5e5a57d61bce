//! Time series from the reports of a log.

use super::{Axis, Chart, Curve};
use crate::analysis::clock::elapsed_days;
use crate::analysis::folder::log_path;
use crate::analysis::log::{Log, Record};
use crate::constants::GRAVITY;
use crate::settings::suggestion;
use crate::{Error, Result};
use std::f64::consts::PI;
use std::path::Path;

/// A tracer's mass, its greatest value, and the water residual if the log has it.
pub fn charts(run: &str, source: &Path, tracer: Option<&str>) -> Result<Vec<Chart>> {
    let (log, name) = (Log::read(&log_path(source)?)?, tracer.unwrap_or("qv"));
    let known = log.tracer_names.iter().map(String::as_str);
    let number = known.clone().position(|it| it == name).or((name == "qv").then_some(0));
    let number = 1 + number.ok_or_else(|| {
        Error::input(format!(
            "{} has no tracer `{name}`. {}",
            log.path.display(),
            suggestion(name, known)
        ))
    })?;
    let clocks: Option<Vec<_>> = log.records.iter().map(|it| it.clock.as_ref()).collect();
    let (across, times) = match clocks.and_then(|it| elapsed_days(&it)) {
        Some(days) => ("time (days)", days),
        None => ("report", (0..log.records.len()).map(|it| it as f64).collect()),
    };
    let chart = |title: String, up: &str, value: &dyn Fn(&Record) -> Option<f64>| {
        let points =
            log.records.iter().zip(&times).filter_map(|(it, &time)| Some([time, value(it)?]));
        let curves = vec![Curve { label: run.into(), points: points.collect() }];
        Chart { title, axes: [Axis::linear(across), Axis::linear(up)], curves }
    };
    let line = |record: &Record| {
        record.tracers.iter().find(|it| it.item.number == number).map(|it| it.item.values)
    };
    let unit = match name {
        "nc" | "nr" | "ni" => ["1/m2", "1/kg"],
        "bm" => ["m3/m2", "m3/kg"],
        "tke" => ["J/m2", "m2/s2"],
        _ => ["kg/m2", "kg/kg"],
    };
    let mut charts = vec![
        chart(format!("{name}, global mean"), unit[0], &|it| {
            Some(line(it)?.mass / (4.0 * PI * GRAVITY))
        }),
        chart(format!("{name}, greatest value"), unit[1], &|it| Some(line(it)?.max)),
        chart("water residual".into(), "part of all water", &|it| {
            Some(it.residual.as_ref()?.item.value)
        }),
    ];
    charts.retain(|it| it.title != "water residual" || !it.curves[0].points.is_empty());
    Ok(charts)
}
