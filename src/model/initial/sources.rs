//! Finds each field's initial values in a rank's columns, and puts them on the device.

use super::dry_mass::pressure_scale;
use super::overrides::{add_anomaly, perturb};
use super::validation::Values;
use crate::cases::{BuiltInState, Ground, earth};
use crate::compute::{Device, Field, Ranks};
use crate::constants::REFERENCE_PRESSURE;
use crate::dynamics::State;
use crate::files::{Expected, Reader};
use crate::grid::{Column, Layout, Levels, Patch, Space};
use crate::io::{
    GEOPOTENTIAL, InitialFile, Reanalysis, ReanalysisState, Regridder, RestartFile, read_topography,
};
use crate::physics::{Climatology, ColumnState};
use crate::process::standard::*;
use crate::process::{Entry, FieldSpec, Registry};
use crate::setup::Setup;
use crate::{Error, Result};
use rayon::prelude::*;
use std::f64::consts::PI;
use std::path::{Path, PathBuf};

const GROUND: (&str, Expected) = ("PHIS_d", GEOPOTENTIAL);

struct Sources<'a> {
    setup: &'a Setup,
    patch: &'a Patch,
    file: Option<InitialFile>,
    regridder: Option<Regridder>,
    reanalysis: Option<ReanalysisState>,
    /// The state in a single column's file.
    column: ColumnState,
    /// The surface under an analytic state, at each GLL point.
    ground: Vec<Ground>,
    /// The factor on all of that state's pressures.
    pressure_scale: f64,
    notes: Vec<String>,
}

fn read_surface(setup: &Setup, patch: &Patch, state: BuiltInState) -> Result<Vec<Ground>> {
    let numbers = patch.column_numbers(Space::Elements);
    let path = setup.initial.topography_filename.as_ref();
    let read = |path: &PathBuf| read_topography(path, GROUND, patch.mesh.column_count(), &numbers);
    let built_in = setup
        .initial
        .ground
        .and(setup.mesh.ne())
        .map(|ne| earth::ground(&PHIS.name, ne, &patch.columns));
    let heights = path.map(read).or(built_in).transpose()?;
    let ground =
        |(place, column)| state.ground(column, heights.as_ref().map(|it: &Vec<_>| it[place]));
    Ok(patch.columns.par_iter().enumerate().map(ground).collect())
}

impl Sources<'_> {
    fn read(
        &self,
        file: &InitialFile,
        field: (&str, Expected),
        (space, levels): (Space, usize),
    ) -> Result<Vec<f64>> {
        let values = match &self.regridder {
            Some(regridder) => regridder.read(file, field, levels)?,
            None => file.read(field, levels, &self.patch.column_numbers(Space::Elements))?,
        };
        Ok(self.in_space(space, values))
    }

    /// From the GLL points.
    fn in_space(&self, space: Space, values: Vec<f64>) -> Vec<f64> {
        if space == Space::Columns { self.patch.on_physics_grid(values) } else { values }
    }

    /// A constant takes precedence over a tracer pattern, and that over a file or an analytic
    /// state.
    fn values(&mut self, (space, spec): (Space, &FieldSpec), component: usize) -> Result<Values> {
        let Setup { initial, levels: hybrid, tracers, .. } = self.setup;
        let (columns, numbers) = (self.patch.columns_in(space), self.patch.column_numbers(space));
        let name =
            if spec.name == HORIZ_WINDS.name { WIND_COMPONENTS[component] } else { &spec.name };
        let levels = spec.shape.levels(hybrid.count());
        let tabulate = |source: &str, value: &(dyn Fn(usize, usize) -> f64 + Sync)| {
            let places = (0..columns.len() * levels).into_par_iter();
            let values = places.map(|n| value(n / levels, n % levels)).collect();
            Values { values, source: source.into(), is_users: false }
        };
        let from_file = |path: &Path, values| Values {
            values,
            source: path.display().to_string(),
            is_users: true,
        };
        let constant =
            [name, &spec.name].into_iter().find_map(|key| initial.constants.get_key_value(key));
        let pattern = tracers.iter().find(|tracer| tracer.name == name).and_then(|it| it.pattern);
        let (is_air, is_phis) =
            ([T_MID, HORIZ_WINDS, PS, QV].iter().any(|it| it.name == spec.name), name == PHIS.name);
        let expected = if is_phis { GEOPOTENTIAL } else { Expected::unit(spec.unit) };
        let schemes = self.setup.config.schemes;
        let climatology =
            schemes.climatologies.iter().find(|it| *spec == it.field.clone().bounds(spec.bounds));
        let is_read = is_air || is_phis || spec.is_tracer();
        let mut topography_variable =
            schemes.topography_fields.iter().copied().chain([("phis", "PHIS_d")]);
        let topography_variable = topography_variable
            .find(|field| field.0 == name && !spec.is_tracer())
            .map(|field| field.1);

        let mut topography = initial.topography_filename.as_ref().zip(topography_variable);
        if let Some((path, stored)) = topography.filter(|_| initial.ground.is_some() && !is_phis) {
            topography =
                topography.filter(|_| Reader::open(path).is_ok_and(|it| it.find(stored).is_some()));
        }
        let is_built_in = initial.ground.is_some()
            && topography_variable.is_some()
            && !(is_phis && self.file.is_some());

        let analysed = self.reanalysis.as_ref().filter(|_| constant.is_none() && pattern.is_none());
        if let Some(state) = analysed
            && let Some(values) = state.read(name, hybrid)?
        {
            return Ok(from_file(state.path(), self.in_space(space, values)));
        }

        Ok(if let Some((key, &value)) = constant {
            Values {
                is_users: true,
                ..tabulate(&format!("initial.constants.{key}"), &|_, _| value)
            }
        } else if let Some(pattern) = pattern {
            let values: Vec<_> = columns.iter().map(|column| pattern.value(column)).collect();
            tabulate(&format!("the pattern of `{name}`"), &|column, _| values[column])
        } else if let Some((_, values)) = self.column.iter().find(|it| it.0 == name) {
            Values { is_users: true, ..tabulate(schemes.column_file, &|_, k| values[k]) }
        } else if let Some((path, stored)) = topography {
            let count = self.setup.column_count(space);
            let values = read_topography(path, (stored, expected), count, &numbers);
            let advised = |cause| match is_phis {
                true => cause,
                false => Error::input(format!(
                    "{cause}.\nOr give `{name}` a value in `initial.constants`"
                )),
            };
            from_file(path, values.map_err(advised)?)
        } else if let Some(ne) = self.setup.mesh.ne().filter(|_| is_built_in) {
            let values = earth::ground(name, ne, columns)?;
            Values { values, source: "initial.ground".into(), is_users: false }
        } else if let Some(values) =
            initial.sounding.as_ref().and_then(|it| it.values(name, hybrid))
        {
            Values { is_users: true, ..tabulate("initial.sounding", &|_, k| values[k]) }
        } else if let Some(Climatology { label, variables, value, .. }) = climatology {
            let (pressures, file) = (hybrid.reference_pressures(), self.file.as_ref());
            let stored = variables.iter().find(|it| file.is_some_and(|file| file.has(it.0)));
            if let Some((file, &(name, expected, factor))) = file.zip(stored) {
                let values = self.read(file, (name, expected), (space, levels))?;
                from_file(file.path(), values.into_iter().map(|it| factor * it).collect())
            } else {
                self.notes.extend(
                    file.map(|_| format!("the file has no {label}, so the climatology gives it")),
                );
                tabulate("the climatology", &|place, k| {
                    value(columns[place].latitude, pressures[k])
                })
            }
        } else if let Some(file) = self
            .file
            .as_ref()
            .filter(|_| spec.components <= WIND_COMPONENTS.len())
            .filter(|file| is_air || ((is_read || initial.read_all_fields) && file.has(name)))
        {
            let part = format!("{name}_{}", WIND_COMPONENTS[component]);
            let name = if spec.components > 1 && !is_air { &part } else { name };
            from_file(file.path(), self.read(file, (name, expected), (space, levels))?)
        } else if let Some(state) = initial.state.filter(|_| is_air || is_phis) {
            let over =
                initial.topography_filename.as_ref().map(|it| format!(" over {}", it.display()));
            tabulate(&format!("the built-in state{}", over.unwrap_or_default()), &|place, k| {
                let (column, ground) = (&columns[place], self.ground[place]);
                let sigma = hybrid.hyam[k] / self.pressure_scale + hybrid.hybm[k] * ground.sigma;
                let noise = state.temperature_noise(initial.seed, column.number, k);
                match name {
                    "T_mid" => state.air(column, sigma).temperature + noise,
                    "U" => state.air(column, sigma).zonal_wind,
                    "qv" => state.air(column, sigma).qv,
                    "ps" => REFERENCE_PRESSURE * ground.sigma * self.pressure_scale,
                    "phis" => ground.geopotential,
                    _ => 0.0,
                }
            })
        } else {
            self.notes.extend(
                (is_read && !(is_phis && (initial.sounding.is_some() || !self.column.is_empty())))
                    .then(|| format!("{name} starts at zero, since nothing gives it a value")),
            );
            tabulate("its default value", &|_, _| spec.default_value)
        })
    }
}

/// Checks and visits each component of each field that no restart gives. Returns notes for the log.
pub fn each_field(
    setup: &Setup,
    registry: &Registry,
    (patch, ranks): (&Patch, &Ranks),
    mut visit: impl FnMut(&Entry, usize, &[f64]) -> Result<()>,
) -> Result<Vec<String>> {
    let path = setup.initial.filename.as_deref().filter(|_| setup.origin.is_none());
    let state = setup.initial.state.filter(|_| setup.origin.is_none());
    let reanalysis = path.filter(|it| Reanalysis::is_one(it));
    let file = path.filter(|_| reanalysis.is_none()).map(InitialFile::open).transpose()?;
    let regridder = |(file, own): (&InitialFile, &(_, Levels))| {
        let (numbers, count) = (patch.column_numbers(Space::Elements), patch.mesh.column_count());
        let ground = setup.initial.topography_filename.as_ref();
        let phis = ground.map(|path| read_topography(path, GROUND, count, &numbers)).transpose()?;
        Regridder::new(file, own.clone(), (patch, setup.levels.clone()), phis, ranks)
    };
    let ground = state.map(|it| read_surface(setup, patch, it)).transpose()?.unwrap_or_default();
    let over_earth = state.filter(|_| setup.initial.ground.is_some() && file.is_none());
    let scale = over_earth.map(|it| pressure_scale(setup, (it, &ground), patch, ranks));
    let has_other = setup.origin.is_some() || state.is_some() || setup.initial.sounding.is_some();
    let column = (!has_other).then(|| {
        (setup.config.schemes.column_state)(&setup.config.document, &setup.levels, setup.time.start)
    });
    let mut sources = Sources {
        setup,
        patch,
        regridder: file.as_ref().zip(setup.source_grid.as_ref()).map(regridder).transpose()?,
        file,
        reanalysis: None,
        column: column.transpose()?.unwrap_or_default(),
        ground,
        pressure_scale: scale.transpose()?.unwrap_or(1.0),
        notes: Vec::new(),
    };
    if let Some(path) = reanalysis {
        let phis = sources.values((Space::Elements, &PHIS), 0)?.values;
        sources.notes.clear();
        sources.reanalysis =
            Some(Reanalysis::open(path)?.state(setup.time.start, &patch.columns, &phis)?);
    }
    for entry in registry.restarted().filter(|it| !setup.restarts_with(&it.stored_spec().name)) {
        if entry.spec.shape.subcolumns().is_some() {
            // They start at zero, and their process fills them.
            continue;
        }
        // The physics' bounds are the narrower ones.
        let spec = &registry.find(Space::Columns, &entry.spec.name).unwrap_or(entry).spec;
        for component in 0..spec.components {
            let mut values = sources.values((entry.space, spec), component)?;
            add_anomaly(setup, spec, (entry.space, patch), &mut values.values);
            perturb(setup, (spec, component), patch.columns_in(entry.space), &mut values.values);
            values.check_bounds(spec, patch.columns_in(entry.space), ranks)?;
            if spec.name == PS.name {
                check_thickness(&setup.levels, values.extrema(ranks)?[0], &values.source)?;
            }
            visit(entry, component, &values.values)?;
        }
    }
    Ok(sources.notes)
}

/// Without a restart, `vtheta_dp` is still to be computed from the temperature afterwards.
pub fn upload(
    setup: &Setup,
    registry: &Registry,
    state: &State,
    patch: &Patch,
    device: &mut Device,
) -> Result<Vec<String>> {
    let (layout, ranks) = (&state.layout, device.ranks.clone());
    let area = registry.weights(Space::Columns).area;
    let columns = patch.columns_in(Space::Columns);
    layout.write(device, patch, (Space::Columns, area), |column, _| columns[column].area)?;
    let typical = setup.is_single_column().then(|| PI / setup.mesh.element_count() as f64);
    let width = |it: &Column| match setup.mesh.plane() {
        Some(plane) => plane.length_scale() * it.area.sqrt(),
        None => cell_size(typical.unwrap_or(it.area), it.latitude),
    };
    type Formula<'a> = &'a (dyn Fn(&Column) -> f64 + Sync);
    let of_grid: [(FieldSpec, Formula); 4] = [
        (SIN_LATITUDE, &|it| libm::sin(it.latitude)),
        (LONGITUDE, &|it| it.longitude),
        (COLUMN_NUMBER, &|it| (it.number + 1) as f64),
        (CELL_SIZE, &width),
    ];
    for (spec, value) in of_grid {
        if let Some(entry) =
            registry.find(Space::Columns, &spec.name).filter(|it| it.spec.is_given())
        {
            layout
                .write(device, patch, (Space::Columns, entry.stored), |n, _| value(&columns[n]))?;
        }
    }
    let stored = setup
        .origin
        .iter()
        .flat_map(|origin| registry.restarted().map(|entry| (&origin.file, entry)));
    for (file, entry) in stored.filter(|(_, entry)| setup.restarts_with(&entry.stored_spec().name))
    {
        load_stored(
            device,
            (layout, patch),
            (file, &entry.stored_spec().name),
            (entry.space, entry.stored),
        )?;
    }
    each_field(setup, registry, (patch, &ranks), |entry, component, values| {
        if entry.spec.name == PS.name {
            let dp = |column: usize, k| thickness(&setup.levels, k, values[column]);
            return layout.write(device, patch, (Space::Elements, state.prognostics.dp), dp);
        }
        let value = |column: usize, k| values[column * entry.shown.levels() + k];
        layout.write(device, patch, (entry.space, entry.shown.member(component)), value)
    })
}

/// Sets a field from the restart's variable of this name.
pub fn load_stored(
    device: &mut Device,
    (layout, patch): (&Layout, &Patch),
    (file, name): (&RestartFile, &str),
    (space, field): (Space, Field),
) -> Result<()> {
    let values = file.read(name, &patch.column_numbers(space))?;
    let (levels, members) = (field.levels(), field.members());
    if values.len() != patch.columns_in(space).len() * members * levels {
        return Err(Error::input(format!(
            "{}: its `{name}` has another shape than this run's. Rename one",
            file.path().display()
        )));
    }
    (0..members).try_for_each(|member| {
        let value = |column: usize, k| values[(column * members + member) * levels + k];
        layout.write(device, patch, (space, field.member(member)), value)
    })
}

/// The width in m of a cell with this area in sr. As in EAMxx, a degree has its length on the
/// Earth's ellipsoid.
fn cell_size(area: f64, latitude: f64) -> f64 {
    let degree =
        111_132.92 - 559.82 * libm::cos(2.0 * latitude) + 1.175 * libm::cos(4.0 * latitude);
    degree * area.sqrt().to_degrees()
}

fn thickness(levels: &Levels, k: usize, ps: f64) -> f64 {
    (levels.hyai[k + 1] - levels.hyai[k]) * REFERENCE_PRESSURE
        + (levels.hybi[k + 1] - levels.hybi[k]) * ps
}

fn check_thickness(levels: &Levels, lowest_ps: f64, source: &str) -> Result<()> {
    match (0..levels.count()).find(|&k| thickness(levels, k, lowest_ps) <= 0.0) {
        None => Ok(()),
        Some(k) => Err(Error::input(format!(
            "{source}: `ps` falls to {lowest_ps} Pa, where level {} has no thickness left. Use levels \
             that suit it",
            k + 1
        ))),
    }
}
