//! What a history file holds: EAMxx's attributes, on top of the shared layout.

use super::layout::{self, TIME_BOUNDS, Variable};
use super::{Averaging, StreamOptions};
use crate::calendar::{Calendar, Date};
use crate::files::{Definition, Schema};
use crate::grid::{Levels, PhysicsGrid};

/// What every file says about the run and its grid.
#[derive(Clone, Debug)]
pub struct Description {
    pub case: String,
    pub start: Date,
    pub calendar: Calendar,
    pub ne: usize,
    pub physics_grid: PhysicsGrid,
    pub cubed_sphere_map: u32,
    pub levels: Levels,
}

pub fn schema(run: &Description, options: &StreamOptions, variables: &[Variable]) -> Schema {
    let (frequency, units) = options.frequency.as_frequency();
    let precision = options.floating_point_precision;
    let has_window = options.averaging_type != Averaging::Instant;
    let mut time = layout::time(run.start, run.calendar);
    time.attributes.extend(has_window.then(|| ("bounds", TIME_BOUNDS.into())));
    let mut schema =
        layout::globe((run.ne, run.physics_grid), run.cubed_sphere_map, &run.levels, time);
    schema.add_attributes([
        ("Conventions", "CF-1.8".into()),
        ("git_version", env!("CARGO_PKG_VERSION").into()),
        ("case", run.case.as_str().into()),
        ("case_t0", run.start.stamp().into()),
        ("run_t0", run.start.stamp().into()),
        ("averaging_type", options.averaging_type.label().into()),
        // An integer in EAMxx's files, and the classic formats have none wider.
        ("averaging_frequency", (frequency as i32).into()),
        ("averaging_frequency_units", units.into()),
        ("fp_precision", precision.to_string().into()),
    ]);
    schema.variables.extend(has_window.then(layout::time_bounds));
    schema.variables.extend(variables.iter().map(|variable| field(variable, options)));
    schema
}

fn field(variable: &Variable, options: &StreamOptions) -> Definition {
    let mut field = variable.definition(&["time"]);
    field.attributes.push(("cell_methods", format!("time: {}", options.averaging_type.method())));
    field.attributes.push(("coordinates", "lat lon".into()));
    Definition { precision: options.floating_point_precision, has_fill: true, ..field }
}
