//! What a history file holds: EAMxx's attributes, on top of the shared layout.

use super::StreamOptions;
use super::layout::{self, Variable};
use crate::calendar::{Calendar, Date};
use crate::files::{Definition, Precision, Schema};
use crate::grid::Levels;

/// What every file says about the run and its grid.
#[derive(Clone, Debug)]
pub struct Description {
    pub case: String,
    pub start: Date,
    pub calendar: Calendar,
    pub ne: usize,
    pub cubed_sphere_map: u32,
    pub levels: Levels,
}

pub fn schema(run: &Description, options: &StreamOptions, variables: &[Variable]) -> Schema {
    let (frequency, units) = options.frequency.as_frequency();
    let precision = options.floating_point_precision;
    let time = layout::time(run.start, run.calendar);
    let mut schema = layout::globe(run.ne, run.cubed_sphere_map, &run.levels, time);
    schema.add_attributes([
        ("Conventions", "CF-1.8".into()),
        ("git_version", env!("CARGO_PKG_VERSION").into()),
        ("case", run.case.as_str().into()),
        ("case_t0", run.start.stamp().into()),
        ("run_t0", run.start.stamp().into()),
        ("averaging_type", "INSTANT".into()),
        // An integer in EAMxx's files, and the classic formats have none wider.
        ("averaging_frequency", (frequency as i32).into()),
        ("averaging_frequency_units", units.into()),
        ("fp_precision", precision.to_string().into()),
    ]);
    schema.variables.extend(variables.iter().map(|variable| field(variable, precision)));
    schema
}

fn field(variable: &Variable, precision: Precision) -> Definition {
    let mut field = variable.definition(&["time"]);
    field.attributes.push(("cell_methods", "time: point".into()));
    field.attributes.push(("coordinates", "lat lon".into()));
    Definition { precision, has_fill: true, ..field }
}
