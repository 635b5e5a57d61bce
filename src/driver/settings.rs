//! Checks a configuration, and fills in everything that it leaves to be derived.

use super::Config;
use super::options::*;
use super::schedule::{Kind, Schedule, process_names, to_yaml};
use crate::calendar::{Date, Span};
use crate::cases::BuiltInState;
use crate::compute::ComputeOptions;
use crate::constants::SECONDS_PER_DAY;
use crate::grid::{Levels, Projection, Sphere};
use crate::io::{InitialFile, StreamOptions, read_levels};
use crate::process::BoundsOptions;
use crate::settings::{Document, suggestion};
use crate::{Error, Result};
use serde_yaml::{Mapping, Value};
use std::collections::BTreeMap;
use std::path::Path;

/// The top-level keys, apart from the names of processes.
pub const SECTIONS: [&str; 11] = [
    "case",
    "grid",
    "time",
    "initial",
    "tracers",
    "processes",
    "checks",
    "log",
    "compute",
    "output",
    "inject",
];

/// Each takes a pointer in a kernel's 4 kB of arguments.
const MOST_TRACERS: usize = 100;

/// EAMxx's `ATM_NCPL` for each `ne` that it lists.
const COUPLING_STEPS: [(usize, u64); 4] = [(4, 24), (30, 48), (120, 96), (256, 144)];
const FINEST_COUPLING_STEPS: u64 = 864;

pub struct Settings {
    pub(super) document: Document,
    pub case: String,
    pub ne: usize,
    pub levels: Levels,
    pub(super) projection: Projection,
    grid: GridOptions,
    pub(super) time: TimeOptions,
    pub step_seconds: u64,
    /// Coupling steps in the whole run.
    pub(super) steps: u64,
    pub(super) initial: InitialOptions,
    /// Vapour first.
    pub(super) tracers: Vec<TracerOptions>,
    pub(super) schedule: Schedule,
    pub(super) checks: BTreeMap<String, BoundsOptions>,
    pub(super) log: LogOptions,
    pub(super) compute: ComputeOptions,
    pub(super) output: Vec<StreamOptions>,
    pub(super) inject: Option<InjectOptions>,
}

impl Settings {
    pub fn new(config: &Config) -> Result<Self> {
        let document = &config.document;
        let known = || SECTIONS.into_iter().chain(process_names());
        let unknown = document.keys().into_iter().find(|key| !known().any(|name| name == key));
        if let Some(key) = unknown {
            let is_group =
                Schedule::read(config, 4, 3600).is_ok_and(|schedule| schedule.has_group(&key));
            let advice = match is_group {
                true => "A group's options go in its entry under `processes`".into(),
                false => suggestion(&key, known()),
            };
            return Err(document.error(&key, format!("unknown key. {advice}")));
        }
        if document.contains("homme") && document.contains("dynamics") {
            return Err(
                document.error("homme", "this means `dynamics`, which is there too. Join the two")
            );
        }

        let initial = read_initial(document)?;
        let (grid, ne, levels, projection) = read_grid(document, initial.filename.as_deref())?;
        let (time, step_seconds, steps) = read_time(document, ne)?;
        let compute: ComputeOptions = document.get("compute")?;
        if !compute.block_size.is_multiple_of(32) {
            return Err(
                document.error("compute.block_size", "must be a multiple of 32, such as 128")
            );
        }
        let case = document.get::<Option<String>>("case")?.unwrap_or_else(|| config.name.clone());
        if case.is_empty()
            || case.len() > 200
            || case.contains(|c: char| c == '/' || c.is_control())
        {
            return Err(
                document.error("case", "names a folder, so give 1 to 200 bytes without a slash")
            );
        }
        Ok(Self {
            case,
            tracers: read_tracers(document)?,
            schedule: Schedule::read(config, ne, step_seconds)?,
            checks: document.get("checks")?,
            log: document.get("log")?,
            output: read_output(config, &time, step_seconds)?,
            inject: document.get("inject")?,
            document: document.clone(),
            ne,
            levels,
            projection,
            grid,
            time,
            step_seconds,
            steps,
            initial,
            compute,
        })
    }

    pub(super) fn date_after(&self, steps: u64) -> Date {
        self.time.start.plus_seconds(steps * self.step_seconds, self.time.calendar)
    }

    /// The dynamics steps in a coupling step; 0 if the dynamics does not run.
    pub fn dynamics_steps(&self) -> u64 {
        let calls = self
            .schedule
            .calls
            .iter()
            .filter(|&&slot| Some(slot) == self.schedule.slot("dynamics"));
        let per_call = self.schedule.dynamics.as_ref().map_or(0, |(_, steps)| steps.per_transport);
        (calls.count() * per_call) as u64
    }

    /// The coupling steps between two of the rarest calls, such as radiation's.
    pub fn cycle_steps(&self) -> u64 {
        let steps = self.schedule.slots.iter().map(|slot| match &slot.kind {
            Kind::Physics(process) if slot.enabled => process.occasional_steps(self.step_seconds),
            _ => 1,
        });
        steps.max().unwrap_or(1)
    }

    /// The files that the run reads.
    pub(super) fn input_files(&self) -> impl Iterator<Item = &Path> {
        let levels =
            if let LevelChoice::File(path) = &self.grid.levels { Some(path) } else { None };
        self.initial
            .filename
            .iter()
            .chain(&self.initial.topography_filename)
            .chain(levels)
            .map(|path| &**path)
    }

    /// A configuration that repeats the run, whatever the defaults of a later version.
    pub(super) fn yaml(&self) -> String {
        let head = [
            ("case", to_yaml(&self.case)),
            ("grid", to_yaml(&self.grid)),
            ("time", to_yaml(&self.time)),
            ("initial", to_yaml(&self.initial)),
            ("tracers", to_yaml(&self.tracers)),
        ];
        let tail = [
            ("checks", to_yaml(&self.checks)),
            ("log", to_yaml(&self.log)),
            ("compute", to_yaml(&self.compute)),
            ("output", to_yaml(&self.output)),
            ("inject", to_yaml(&self.inject)),
        ];
        let keyed = |(key, value): (&str, Value)| (Value::from(key), value);
        let all = head
            .map(keyed)
            .into_iter()
            .chain(self.schedule.resolved.clone())
            .chain(tail.map(keyed));
        let all: Mapping = all.filter(|(_, value)| !value.is_null()).collect();
        serde_yaml::to_string(&all).unwrap_or_default()
    }
}

fn read_initial(document: &Document) -> Result<InitialOptions> {
    let mut initial: InitialOptions = document.get("initial")?;
    for (key, file) in [
        ("initial.filename", &mut initial.filename),
        ("initial.topography_filename", &mut initial.topography_filename),
    ] {
        *file = file.as_ref().map(|file| document.resolve(key, file));
    }
    if initial.filename.is_some() {
        initial.state = None;
    } else if initial.topography_filename.is_some() {
        let message = "no built-in state is in balance over mountains. Give `initial.filename` too";
        return Err(document.error("initial.topography_filename", message));
    } else {
        initial.state.get_or_insert(BuiltInState::Aquaplanet);
    }
    Ok(initial)
}

fn read_grid(
    document: &Document,
    file: Option<&Path>,
) -> Result<(GridOptions, usize, Levels, Projection)> {
    let mut grid: GridOptions = document.get("grid")?;
    if grid.physics_grid != PhysicsGrid::Gll {
        return Err(document.error("grid.physics_grid", "this version has only `gll`. Use that"));
    }
    let mut projection = match grid.cubed_sphere_map {
        0 => Projection::Equiangular,
        2 => Projection::Bilinear,
        _ => return Err(document.error("grid.cubed_sphere_map", "must be 0 or 2")),
    };
    if let LevelChoice::File(path) = &mut grid.levels {
        *path = document.resolve("grid.levels", path);
    }
    let located = |key: &'static str| move |cause: Error| document.error(key, cause);
    let file = file.map(InitialFile::open).transpose().map_err(located("initial.filename"))?;
    let levels = match (
        file.as_ref().map(InitialFile::levels).transpose()?.flatten(),
        &grid.levels,
        &file,
    ) {
        (Some(levels), ..) => {
            grid.levels = LevelChoice::Count(levels.count());
            levels
        }
        (None, LevelChoice::File(path), _) => read_levels(path).map_err(located("grid.levels"))?,
        (None, &LevelChoice::Count(count), None) => Levels::from_formula(count),
        (None, LevelChoice::Count(_), Some(file)) => {
            let (path, count) = (file.path().display(), file.level_count());
            let message = format!(
                "{path} has no hyai and hybi. Name a file that holds its {count} levels here"
            );
            return Err(document.error("grid.levels", message));
        }
    };
    if let Some(file) = &file {
        if file.level_count() != levels.count() {
            let (path, count) = (file.path().display(), file.level_count());
            let message = format!(
                "gives {} levels, but {path} has {count}. Name the file's own",
                levels.count()
            );
            return Err(document.error("grid.levels", message));
        }
        projection = projection_of(file)?.unwrap_or(projection);
        (grid.ne, grid.cubed_sphere_map) = (Some(file.ne()), projection as u32);
    }
    let missing =
        || document.error("grid.ne", "is missing. Give it, such as 4, or an `initial.filename`");
    let ne = grid.ne.ok_or_else(missing)?;
    Ok((grid, ne, levels, projection))
}

/// Tells the map from a file's latitudes and longitudes, if it has them.
fn projection_of(file: &InitialFile) -> Result<Option<Projection>> {
    let Some((latitudes, longitudes)) = file.coordinates()? else { return Ok(None) };
    let [bilinear, equiangular] =
        [Projection::Bilinear, Projection::Equiangular].map(|projection| {
            (Sphere::new(file.ne(), projection).misfit(&latitudes, &longitudes), projection)
        });
    let (misfit, projection) = if bilinear.0 <= equiangular.0 { bilinear } else { equiangular };
    // Far above single precision's error, and far below the spacing of any grid's points.
    if misfit > 1e-5 {
        return Err(Error::input(format!(
            "{}: `lat` and `lon` are up to {:.3} degrees from the points of ne{}. The file must be on \
             the unrotated cubed sphere, in HOMME's column order, with both in degrees",
            file.path().display(),
            misfit.to_degrees(),
            file.ne(),
        )));
    }
    Ok(Some(projection))
}

/// Returns the options, the coupling step in seconds, and the number of steps.
fn read_time(document: &Document, ne: usize) -> Result<(TimeOptions, u64, u64)> {
    let mut time: TimeOptions = document.get("time")?;
    let listed = COUPLING_STEPS.iter().find(|grid| grid.0 >= ne);
    let ncpl = *time.ncpl.get_or_insert(listed.map_or(FINEST_COUPLING_STEPS, |grid| grid.1));
    let divides = |count: &u64| SECONDS_PER_DAY.is_multiple_of(*count);
    if !divides(&ncpl) {
        let below = (1..ncpl).rev().find(divides).unwrap_or(1);
        let above = (ncpl..).find(divides).unwrap_or(SECONDS_PER_DAY);
        let message =
            format!("{ncpl} does not divide the 86400 seconds of a day. Use {below} or {above}");
        return Err(document.error("time.ncpl", message));
    }
    if !time.start.exists_in(time.calendar) {
        let message =
            format!("the {} calendar has no such day. Change one of the two", time.calendar);
        return Err(document.error("time.start", message));
    }
    let step_seconds = SECONDS_PER_DAY / ncpl;
    let steps = whole_steps(time.duration, &time, step_seconds);
    let steps = steps.map_err(|(message, _)| document.error("time.duration", message))?;
    Ok((time, step_seconds, steps))
}

/// The steps in `span`; or why it is not whole, and the next whole number.
fn whole_steps(
    span: Span,
    time: &TimeOptions,
    step_seconds: u64,
) -> std::result::Result<u64, (String, u64)> {
    let steps = span.seconds(time.start, time.calendar, step_seconds) / step_seconds as f64;
    if steps.fract() == 0.0 {
        return Ok(steps as u64);
    }
    let next = steps.ceil() as u64;
    let message = format!(
        "{span} is not a whole number of coupling steps of {step_seconds} s. Use `{} seconds`, or change time.ncpl",
        next * step_seconds
    );
    Err((message, next))
}

fn read_tracers(document: &Document) -> Result<Vec<TracerOptions>> {
    let mut tracers: Vec<TracerOptions> = Vec::new();
    for (number, entry) in document.get::<Vec<Value>>("tracers")?.iter().enumerate() {
        let path = format!("tracers.{number}");
        let tracer = match entry.is_mapping() {
            true => document.get_at(&path)?,
            false => TracerOptions { name: document.get_at(&path)?, pattern: None },
        };
        let name = &tracer.name;
        let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !plain || !name.starts_with(char::is_alphabetic) || name.len() > 100 {
            let message = format!(
                "`{name}` cannot name a tracer. Use a letter, then up to 99 letters, digits and `_`"
            );
            return Err(document.error(&path, message));
        } else if tracers.iter().any(|known| known.name == *name) {
            return Err(document.error(&path, format!("`{name}` is listed twice. Remove one")));
        }
        tracers.push(tracer);
    }
    let listed = tracers.iter().position(|tracer| tracer.name == "qv").map(|n| tracers.remove(n));
    tracers.insert(0, listed.unwrap_or(TracerOptions { name: "qv".into(), pattern: None }));
    if tracers.len() > MOST_TRACERS {
        return Err(document
            .error("tracers", format!("lists too many. Keep {MOST_TRACERS} at most, with qv")));
    }
    Ok(tracers)
}

fn read_output(
    config: &Config,
    time: &TimeOptions,
    step_seconds: u64,
) -> Result<Vec<StreamOptions>> {
    let document = &config.document;
    let mut streams: Vec<StreamOptions> = document.get("output")?;
    let mut prefixes = Vec::new();
    for (number, stream) in streams.iter_mut().enumerate() {
        let path = |key: &str| format!("output.{number}.{key}");
        stream.validate().map_err(|(key, message)| document.error(&path(key), message))?;
        if prefixes.contains(&stream.filename_prefix) {
            return Err(document
                .error(&path("filename_prefix"), "another stream has this prefix. Change one"));
        }
        prefixes.push(stream.filename_prefix.clone());
        match whole_steps(stream.frequency, time, step_seconds) {
            Ok(_) => {}
            Err((_, steps)) if config.is_built_in && !document.is_from_set(&path("frequency")) => {
                stream.frequency = Span::steps(steps as u32);
            }
            Err((message, _)) => return Err(document.error(&path("frequency"), message)),
        }
    }
    Ok(streams)
}
