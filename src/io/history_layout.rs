//! What a history file holds: EAMxx's dimensions, coordinates and attributes.

use super::StreamOptions;
use crate::calendar::{Calendar, Date};
use crate::files::{Definition, Precision, Schema};
use crate::grid::Levels;

/// The start of the `source` attribute; the version follows.
pub const SOURCE_PREFIX: &str = "ferrel ";

const RESERVED_NAMES: [&str; 14] = [
    "time",
    "time_bnds",
    "ncol",
    "dim2",
    "lev",
    "ilev",
    "lat",
    "lon",
    "area",
    "hyai",
    "hybi",
    "hyam",
    "hybm",
    "P0",
];

/// Fields whose meaning and unit are those of a name in the CF table.
const STANDARD_NAMES: [(&str, &str); 9] = [
    ("T_mid", "air_temperature"),
    ("U", "eastward_wind"),
    ("V", "northward_wind"),
    ("omega", "lagrangian_tendency_of_air_pressure"),
    ("p_mid", "air_pressure"),
    ("phis", "surface_geopotential"),
    ("ps", "surface_air_pressure"),
    ("qv", "specific_humidity"),
    ("w_int", "upward_air_velocity"),
];

/// Where in a column a variable has values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Surface,
    Midpoints,
    Interfaces,
}

/// A field as it is written.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub unit: String,
    pub long_name: String,
    pub layout: Layout,
    /// Whether it has two components, along `dim2`.
    pub vector: bool,
}

/// What every file says about the run and its grid.
#[derive(Clone, Debug)]
pub struct Description {
    pub case: String,
    pub start: Date,
    pub calendar: Calendar,
    pub ne: usize,
    pub cubed_sphere_map: u32,
    /// Degrees.
    pub lat: Vec<f64>,
    /// Degrees.
    pub lon: Vec<f64>,
    /// Steradians.
    pub area: Vec<f64>,
    pub levels: Levels,
}

/// Whether the file itself uses this name, so that no field can have it.
pub fn is_reserved_name(name: &str) -> bool {
    RESERVED_NAMES.contains(&name)
}

pub fn schema(run: &Description, options: &StreamOptions, variables: &[Variable]) -> Schema {
    let version = env!("CARGO_PKG_VERSION");
    let (frequency, units) = options.frequency.as_frequency();
    let precision = options.floating_point_precision;
    let count = run.levels.count();
    let fields = variables.iter().map(|variable| field(variable, precision));
    Schema {
        attributes: vec![
            ("Conventions", "CF-1.8".into()),
            ("source", format!("{SOURCE_PREFIX}{version}").into()),
            ("git_version", version.into()),
            ("case", run.case.as_str().into()),
            ("case_t0", run.start.stamp().into()),
            ("run_t0", run.start.stamp().into()),
            ("averaging_type", "INSTANT".into()),
            // An integer in EAMxx's files, and the classic formats have none wider.
            ("averaging_frequency", (frequency as i32).into()),
            ("averaging_frequency_units", units.into()),
            ("fp_precision", format!("{precision:?}").to_lowercase().into()),
            ("ne", (run.ne as i32).into()),
            ("cubed_sphere_map", (run.cubed_sphere_map as i32).into()),
        ],
        dimensions: vec![
            ("time", 0),
            ("ncol", run.lat.len()),
            ("lev", count),
            ("ilev", count + 1),
            ("dim2", 2),
        ],
        variables: [time(run)].into_iter().chain(grid(run)).chain(fields).collect(),
    }
}

fn define(name: &str, dimensions: &[&'static str], unit: &str, long_name: &str) -> Definition {
    Definition {
        name: name.into(),
        dimensions: dimensions.into(),
        precision: Precision::Double,
        attributes: vec![("units", unit.into()), ("long_name", long_name.into())],
        has_fill: false,
        values: None,
    }
}

fn time(run: &Description) -> Definition {
    let calendar = match run.calendar {
        // CF's `gregorian` is Julian until 1582, which would shift the dates.
        Calendar::Gregorian if run.start.year() <= 1582 => "proleptic_gregorian".into(),
        calendar => calendar.to_string(),
    };
    let mut time = define("time", &["time"], &format!("days since {}", run.start), "time");
    time.attributes.push(("calendar", calendar));
    time
}

fn grid(run: &Description) -> [Definition; 10] {
    let Levels { hyai, hybi, hyam, hybm } = &run.levels;
    let fixed = |name, dimensions, unit, long_name, values: &[f64]| Definition {
        values: Some(values.into()),
        ..define(name, dimensions, unit, long_name)
    };
    let level = |name, long_name, terms: &str, a: &[f64], b: &[f64]| {
        let mut level = define(name, &[name], "mbar", long_name);
        level.values = Some(a.iter().zip(b).map(|(a, b)| 1000.0 * (a + b)).collect());
        level.attributes.extend([
            ("standard_name", "atmosphere_hybrid_sigma_pressure_coordinate".into()),
            ("positive", "down".into()),
            ("formula_terms", format!("{terms} p0: P0 ps: ps")),
        ]);
        level
    };
    [
        fixed("lat", &["ncol"], "degrees_north", "latitude", &run.lat),
        fixed("lon", &["ncol"], "degrees_east", "longitude", &run.lon),
        fixed("area", &["ncol"], "sr", "column area on the unit sphere", &run.area),
        fixed("hyai", &["ilev"], "1", "hybrid A coefficient at interfaces", hyai),
        fixed("hybi", &["ilev"], "1", "hybrid B coefficient at interfaces", hybi),
        fixed("hyam", &["lev"], "1", "hybrid A coefficient at midpoints", hyam),
        fixed("hybm", &["lev"], "1", "hybrid B coefficient at midpoints", hybm),
        fixed("P0", &[], "Pa", "reference pressure", &[1e5]),
        level("lev", "hybrid level at midpoints, 1000 (A + B)", "a: hyam b: hybm", hyam, hybm),
        level("ilev", "hybrid level at interfaces, 1000 (A + B)", "a: hyai b: hybi", hyai, hybi),
    ]
}

fn field(variable: &Variable, precision: Precision) -> Definition {
    let Variable { name, unit, long_name, layout, vector } = variable;
    let mut field = define(name, &["time", "ncol"], unit, long_name);
    field.dimensions.extend(vector.then_some("dim2"));
    field.dimensions.extend(match layout {
        Layout::Surface => None,
        Layout::Midpoints => Some("lev"),
        Layout::Interfaces => Some("ilev"),
    });
    let standard = STANDARD_NAMES.iter().find(|(field, _)| field == name);
    field.attributes.extend(standard.map(|&(_, standard)| ("standard_name", standard.into())));
    field.attributes.push(("cell_methods", "time: point".into()));
    field.attributes.push(("coordinates", "lat lon".into()));
    Definition { precision, has_fill: true, ..field }
}
