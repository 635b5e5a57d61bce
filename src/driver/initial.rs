//! Finds each field's initial values, refuses those outside their bounds, and puts them on the device.

use super::Settings;
use super::fields;
use crate::compute::Device;
use crate::constants::REFERENCE_PRESSURE;
use crate::dynamics::State;
use crate::grid::{Levels, Space, Sphere};
use crate::io::{InitialFile, read_topography};
use crate::process::standard::*;
use crate::process::{Action, Bounds, Entry, FieldSpec, Registry, Role, Shape};
use crate::{Error, Result};
use rayon::prelude::*;

pub fn check_constants(settings: &Settings, registry: &Registry) -> Result<()> {
    for (name, value) in &settings.initial.constants {
        let error = |message: String| {
            settings.document.error(&format!("initial.constants.{name}"), message)
        };
        if fields::find(registry, Space::Columns, name).map_err(error)?.0.spec.role == Role::Derived
        {
            return Err(error("this field follows from the grid and `ps`. Remove it".into()));
        } else if !value.is_finite() {
            return Err(error(format!("{value} is not finite. Give a number")));
        }
    }
    Ok(())
}

/// One component of a field, as `[column][level]`, and where it came from.
struct Values {
    values: Vec<f64>,
    source: String,
}

struct Sources<'a> {
    settings: &'a Settings,
    sphere: &'a Sphere,
    file: Option<InitialFile>,
    notes: Vec<String>,
}

impl Sources<'_> {
    /// A constant wins over a pattern, and that over the file or the built-in state.
    fn values(&mut self, spec: &FieldSpec, component: usize) -> Result<Values> {
        let (Settings { initial, levels: hybrid, .. }, columns) =
            (self.settings, &self.sphere.columns);
        let name =
            if *spec.name == *HORIZ_WINDS.name { WIND_COMPONENTS[component] } else { &spec.name };
        let levels = spec.shape.levels(hybrid.count());
        let tabulate = |source: String, value: &(dyn Fn(usize, usize) -> f64 + Sync)| {
            let places = (0..columns.len() * levels).into_par_iter();
            Ok(Values { values: places.map(|n| value(n / levels, n % levels)).collect(), source })
        };
        let pattern = self
            .settings
            .tracers
            .iter()
            .find(|tracer| tracer.name == name)
            .and_then(|it| it.pattern);
        let is_air = [T_MID, HORIZ_WINDS, PS, QV].iter().any(|air| air.name == spec.name);
        let is_read = is_air || spec.is_tracer() || name == PHIS.name;

        if let Some((key, &value)) =
            [name, &spec.name].iter().find_map(|&key| initial.constants.get_key_value(key))
        {
            return tabulate(format!("initial.constants.{key}"), &|_, _| value);
        } else if let Some(pattern) = pattern {
            let values: Vec<_> = columns.iter().map(|column| pattern.value(column)).collect();
            return tabulate(format!("the pattern of `{name}`"), &|column, _| values[column]);
        } else if let Some(path) =
            initial.topography_filename.as_ref().filter(|_| name == PHIS.name)
        {
            return Ok(Values {
                values: read_topography(path, columns.len())?,
                source: path.display().to_string(),
            });
        } else if let Some(file) =
            self.file.as_ref().filter(|file| is_air || (is_read && file.has(name)))
        {
            return Ok(Values {
                values: file.read(name, levels)?,
                source: file.path().display().to_string(),
            });
        } else if let Some(state) = initial.state.filter(|_| is_air || name == PHIS.name) {
            let air = |column: usize, k: usize| {
                state.air(&columns[column], hybrid.hyam[k] + hybrid.hybm[k])
            };
            return tabulate("the built-in state".into(), &|column, k| match name {
                "T_mid" => {
                    air(column, k).temperature + state.temperature_noise(initial.seed, column, k)
                }
                "U" => air(column, k).east_wind,
                "qv" => air(column, k).vapour,
                "ps" => REFERENCE_PRESSURE,
                "phis" => state.surface_geopotential(&columns[column]),
                _ => 0.0,
            });
        }
        if is_read {
            self.notes.push(format!("{name} starts at zero, since nothing gives it a value"));
        }
        tabulate("its neutral value".into(), &|_, _| spec.neutral)
    }
}

/// Visits each component of each field that needs a start. Returns notes for the log.
pub fn each_field(
    settings: &Settings,
    registry: &Registry,
    sphere: &Sphere,
    mut visit: impl FnMut(&Entry, usize, &[f64]) -> Result<()>,
) -> Result<Vec<String>> {
    let file = settings.initial.filename.as_deref().map(InitialFile::open).transpose()?;
    let mut sources = Sources { settings, sphere, file, notes: Vec::new() };
    for entry in registry.in_space(Space::Columns).filter(|it| it.spec.role != Role::Derived) {
        for component in 0..entry.spec.components {
            let values = sources.values(&entry.spec, component)?;
            check_bounds(&entry.spec, &values, sphere)?;
            if entry.spec.name == PS.name {
                check_thickness(&settings.levels, &values)?;
            }
            visit(entry, component, &values.values)?;
        }
    }
    Ok(sources.notes)
}

pub fn upload(
    settings: &Settings,
    registry: &Registry,
    state: &State,
    sphere: &Sphere,
    device: &mut Device,
) -> Result<Vec<String>> {
    let layout = &state.layout;
    let area = registry.weights(Space::Columns).area;
    layout
        .write(device, sphere, (Space::Columns, area), |column, _| sphere.columns[column].area)?;
    if let Some(entry) = registry.find(Space::Columns, &SIN_LATITUDE.name) {
        let sine = |column: usize, _| libm::sin(sphere.columns[column].latitude);
        layout.write(device, sphere, (Space::Columns, entry.stored), sine)?;
    }
    each_field(settings, registry, sphere, |entry, component, values| {
        // The dynamics gets the state, and the physics its own copy before it first runs.
        let held = registry.find(Space::Elements, &entry.spec.name).unwrap_or(entry);
        let (field, levels) = (held.shown.member(component), held.shown.levels());
        layout
            .write(device, sphere, (held.space, field), |column, k| values[column * levels + k])?;
        if entry.spec.name == PS.name {
            let dp = |column: usize, k| thickness(&settings.levels, k, values[column]);
            layout.write(device, sphere, (Space::Elements, state.air.dp), dp)?;
        } else if entry.spec.name == PHIS.name {
            layout
                .write(device, sphere, (Space::Elements, state.phis), |column, _| values[column])?;
        }
        Ok(())
    })
}

fn thickness(levels: &Levels, k: usize, ps: f64) -> f64 {
    (levels.hyai[k + 1] - levels.hyai[k]) * REFERENCE_PRESSURE
        + (levels.hybi[k + 1] - levels.hybi[k]) * ps
}

fn check_thickness(levels: &Levels, ps: &Values) -> Result<()> {
    let lowest = ps.values.iter().copied().fold(f64::INFINITY, f64::min);
    match (0..levels.count()).find(|&k| thickness(levels, k, lowest) <= 0.0) {
        None => Ok(()),
        Some(k) => Err(Error::input(format!(
            "{}: `ps` falls to {lowest} Pa, where level {} has no thickness left. Use levels that suit it",
            ps.source,
            k + 1
        ))),
    }
}

fn check_bounds(
    spec: &FieldSpec,
    Values { values, source }: &Values,
    sphere: &Sphere,
) -> Result<()> {
    let lowest = values.iter().copied().fold(f64::INFINITY, f64::min);
    let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut bounds = spec.bounds;
    if bounds.action != Action::Fail {
        // Such a bound is for the run to handle, and so are a real file's slightly negative
        // tracers. Only what is far from both it and the usual one is bad input.
        let usual = [T_MID, HORIZ_WINDS, PS, QV].into_iter().find(|usual| usual.name == spec.name);
        let usual = usual.map_or(
            Bounds { min: if spec.is_tracer() { 0.0 } else { f64::MIN }, ..Bounds::NONE },
            |it| it.bounds,
        );
        bounds.min = bounds.min.min(usual.min) - 1e-3 * highest.abs().min(1.0);
        bounds.max = bounds.max.max(usual.max);
    }
    let inside = |value: f64| (bounds.min..=bounds.max).contains(&value);
    let Some(place) = values.iter().position(|&value| !inside(value)) else { return Ok(()) };

    let guesses: &[(&str, f64, f64)] = match spec.unit {
        "K" => &[("degrees Celsius", 1.0, 273.15)],
        "Pa" => &[("hPa", 100.0, 0.0), ("kPa", 1000.0, 0.0)],
        "kg/kg" => &[("g/kg", 1e-3, 0.0)],
        "m/s" => &[("cm/s", 0.01, 0.0)],
        _ => &[],
    };
    let fits = |(_, scale, shift): &&(&str, f64, f64)| {
        inside(lowest * scale + shift) && inside(highest * scale + shift)
    };
    let advice = match guesses.iter().find(fits) {
        Some((unit, ..)) if !source.starts_with("the ") => {
            format!("Is it in {unit}? Give it in {}", spec.unit)
        }
        _ => format!("Mend it, or change the bounds in `checks.{}`", spec.name),
    };
    let levels = values.len() / sphere.columns.len();
    let (column, level) = (place / levels, place % levels);
    let level =
        if spec.shape == Shape::Surface { String::new() } else { format!(", level {}", level + 1) };
    Err(Error::input(format!(
        "{source}: the initial `{}` is {:?} at column {}{level}, outside {} {}. {advice}",
        spec.name,
        values[place],
        column + 1,
        spec.bounds,
        spec.unit,
    )))
}
