//! Reads one field from a history file, or from all the files of a run's stream.

use crate::constants::SECONDS_PER_DAY;
use crate::files::{Reader, listed};
use crate::grid::{Mesh, PhysicsGrid, Plane};
use crate::io::{LAND_ATTRIBUTE, SUBLEVELS, history_files, read_plane};
use crate::settings::suggestion;
use crate::{Error, Result};
use std::path::{Path, PathBuf};

/// Dimensions, in the order in which values are returned: by column, by subcolumn, and then by level.
const HORIZONTAL: [&str; 4] = ["ncol", "ncol_d", "lat", "lon"];
const VERTICAL: [&str; 4] = ["lev", "ilev", "plev", SUBLEVELS];

/// The beginnings of the names of precipitation rates, which are stored in m/s.
const PRECIPITATION: [&str; 3] = ["precip_", "zm_prec", "zm_snow"];

#[derive(Clone, Copy)]
pub enum Times {
    Last,
    /// The last snapshot minus the first.
    Change,
    /// The mean of the snapshots after this day.
    MeanAfter(f64),
}

/// One field of one stream.
pub struct History {
    source: PathBuf,
    pub name: String,
    pub unit: String,
    /// Each column's latitude and longitude, in degrees; none for a global mean.
    pub lat_lons: Vec<[f64; 2]>,
    /// The plane and the grid of the columns, if they are on a plane.
    pub plane: Option<(Plane, PhysicsGrid)>,
    /// Each column's x and y, in m; none on a sphere. Chosen columns have these, but no `plane`.
    pub positions: Vec<[f64; 2]>,
    /// Each level's reference pressure, in hPa; none for a 2D field.
    pub pressures: Vec<f64>,
    /// For a field of a CRM's cells or groups: their number, and the host's levels above them.
    pub subcolumns: Option<(usize, usize)>,
    pub has_land: bool,
    /// Whether it is a zonal mean, with one column for each latitude.
    pub is_zonal: bool,
    /// From the file's unit to `unit`.
    factor: f64,
    /// The averaging type from `cell_methods`, as words to go before a snapshot's day.
    method: String,
    /// Each snapshot's file, its record there, and its day.
    records: Vec<(PathBuf, usize, f64)>,
}

/// The variable that holds a field, and which of its components the field is.
fn stored_as(file: &Reader, name: &str) -> (String, Option<usize>) {
    let part = |(component, letter)| match name.strip_suffix(letter)? {
        "" => Some(("horiz_winds".into(), Some(component))),
        stem => Some((stem.strip_suffix('_')?.into(), Some(component))),
    };
    let part = ["U", "V"].into_iter().enumerate().find_map(part);
    part.filter(|_| !file.has(name)).unwrap_or((name.into(), None))
}

/// The place of the dimension that counts a field's subcolumns, if it has several.
fn subcolumn_axis(shape: &[(String, usize)]) -> Option<usize> {
    shape.windows(2).position(|it| it[0].0.starts_with("dim") && it[1].0 == SUBLEVELS)
}

/// A vector gives its two components.
fn fields(file: &Reader) -> Vec<String> {
    let named = |name: String| {
        let mut shape = file.shape(&name).unwrap_or_default();
        if let Some(axis) = subcolumn_axis(&shape) {
            shape.remove(axis);
        }
        let dimensions = Vec::from_iter(shape.into_iter().map(|it| it.0));
        let is_known = |it: &String| {
            ["time", "dim2"].iter().chain(&HORIZONTAL).chain(&VERTICAL).any(|known| it == known)
        };
        let is_field = dimensions.iter().any(|it| HORIZONTAL.contains(&&**it))
            || file.attribute(Some(&name), "cell_methods").is_some();
        match dimensions.contains(&"dim2".into()) {
            _ if !(is_field
                && dimensions.contains(&"time".into())
                && dimensions.iter().all(is_known)) =>
            {
                vec![]
            }
            true if name == "horiz_winds" => vec!["U".into(), "V".into()],
            true => vec![format!("{name}_U"), format!("{name}_V")],
            false => vec![name],
        }
    };
    file.names().into_iter().flat_map(named).collect()
}

pub fn streams(source: &Path) -> Vec<Vec<PathBuf>> {
    if source.is_dir() { history_files(source) } else { vec![vec![source.into()]] }
}

/// The fields of all streams.
pub fn field_names(source: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for path in streams(source).iter().flat_map(|paths| paths.last()) {
        let new: Vec<_> =
            fields(&Reader::open(path)?).into_iter().filter(|it| !names.contains(it)).collect();
        names.extend(new);
    }
    Ok(names)
}

impl History {
    /// From the first stream that has the field. Without a name, it takes the first field.
    pub fn open(source: &Path, field: Option<&str>) -> Result<Self> {
        let (known, shown) = (field_names(source)?, source.display());
        let Some(name) = known.iter().find(|name| field.is_none_or(|field| field == *name)) else {
            return Err(Error::input(match field.filter(|_| !known.is_empty()) {
                Some(field) => {
                    let advice = suggestion(field, known.iter().map(String::as_str));
                    format!("{shown} has no field `{field}`. {advice}")
                }
                None => format!(
                    "{shown} holds no history. Give a history file, or the folder of a run with `output`"
                ),
            }));
        };
        let has_it = |path: &PathBuf| Reader::open(path).is_ok_and(|it| fields(&it).contains(name));
        let paths = streams(source).into_iter().find(|it| it.last().is_some_and(has_it));
        let mut records = Vec::new();
        for path in paths.into_iter().flatten().filter(has_it) {
            let days = Reader::open(&path)?.values("time")?.into_iter().enumerate();
            records.extend(days.map(|(record, day)| (path.clone(), record, day)));
        }
        let empty = || Error::input(format!("{shown} has no snapshot yet. Run it for longer"));
        let file = Reader::open(&records.last().ok_or_else(empty)?.0)?;

        let (stored, _) = stored_as(&file, name);
        let shape = file.shape(&stored)?;
        let among =
            |names: &[&str]| shape.iter().map(|it| it.0.as_str()).find(|it| names.contains(it));
        let pairs = |[lat, lon]: [&str; 2]| -> Result<Vec<[f64; 2]>> {
            Ok(file.values(lat)?.into_iter().zip(file.values(lon)?).map(Into::into).collect())
        };
        let lat_lons = match among(&HORIZONTAL) {
            None => Vec::new(),
            Some("ncol") => pairs(["lat", "lon"])?,
            Some("ncol_d") => pairs(["lat_d", "lon_d"])?,
            Some(_) => {
                let (rows, columns) = (file.values("lat")?, file.values("lon")?);
                rows.into_iter()
                    .flat_map(|lat| columns.iter().map(move |&lon| [lat, lon]))
                    .collect()
            }
        };
        let is_coordinate =
            |name| file.shape(name).is_ok_and(|it| it.len() == 1 && it[0].0 != "time");
        let positions = match among(&HORIZONTAL) {
            Some("ncol") if is_coordinate("x") => pairs(["x", "y"])?,
            Some("ncol_d") if is_coordinate("x_d") => pairs(["x_d", "y_d"])?,
            _ => Vec::new(),
        };
        if !positions.is_empty() && positions.len() != lat_lons.len() {
            return Err(
                file.error("`x` and `y` do not fit its columns. Give a file as a run wrote it")
            );
        }
        let with_grid = |plane| {
            let mut grids = [PhysicsGrid::Pg2, PhysicsGrid::Gll].into_iter();
            let grid = grids.find(|it| it.columns_on(Mesh::Plane(plane)) == positions.len());
            let misfit = || {
                file.error(format!(
                    "its columns are not those of {plane}. Give a file as a run wrote it"
                ))
            };
            Ok::<_, Error>((plane, grid.ok_or_else(misfit)?))
        };
        let plane =
            read_plane(&file).filter(|_| !lat_lons.is_empty()).map(with_grid).transpose()?;
        let in_hectopascals = |name| -> Result<Vec<_>> {
            let unit = if file.attribute(Some(name), "units").is_some_and(|it| it == "Pa") {
                100.0
            } else {
                1.0
            };
            Ok(file.values(name)?.into_iter().map(|it| it / unit).collect())
        };
        let (pressures, subcolumns) = match shape.iter().find(|it| it.0 == SUBLEVELS) {
            Some((_, levels)) => {
                let mut above = in_hectopascals("lev")?;
                let own = above.split_off(above.len().saturating_sub(*levels));
                (own, Some((subcolumn_axis(&shape).map_or(1, |it| shape[it].1), above.len())))
            }
            None => (among(&VERTICAL).map(in_hectopascals).transpose()?.unwrap_or_default(), None),
        };
        let methods = file.attribute(Some(&stored), "cell_methods");
        Ok(Self {
            is_zonal: shape.iter().any(|it| it.0 == "lon" && it.1 == 1),
            plane,
            positions,
            factor: 1.0,
            source: source.into(),
            name: name.clone(),
            unit: file.attribute(Some(&stored), "units").unwrap_or_default(),
            pressures,
            subcolumns,
            has_land: file.attribute(None, LAND_ATTRIBUTE).is_some() || file.has("landfrac"),
            method: match methods.as_deref().map(|it| it.trim_end_matches(" lon: mean")) {
                Some("time: point") | None => String::new(),
                Some(method) => format!("{} up to ", method.trim_start_matches("time: ")),
            },
            lat_lons,
            records,
        })
    }

    /// With precipitation in mm/day.
    pub fn in_customary_units(self) -> Self {
        match self.unit == "m/s" && PRECIPITATION.iter().any(|it| self.name.starts_with(it)) {
            true => Self { unit: "mm/day".into(), factor: 1e3 * SECONDS_PER_DAY as f64, ..self },
            false => self,
        }
    }

    pub fn is_planar(&self) -> bool {
        !self.positions.is_empty()
    }

    /// The column of a plane that is nearest to this x and y, in m.
    pub fn nearest_on_plane(&self, [x, y]: [f64; 2]) -> usize {
        if let Some((plane, grid)) = self.plane {
            return plane.nearest(grid, [x, y]);
        }
        let distances = self.positions.iter().map(|it| libm::hypot(it[0] - x, it[1] - y));
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0)
    }

    /// The number of values in each column.
    pub fn column_size(&self) -> usize {
        self.subcolumns.map_or(1, |it| it.0) * self.pressures.len().max(1)
    }

    /// As `[column][subcolumn][level]`, with NaN for the fill value.
    fn record(&self, number: usize) -> Result<Vec<f64>> {
        let (path, record, _) = &self.records[number];
        let file = Reader::open(path)?;
        let (stored, component) = stored_as(&file, &self.name);
        let shape = file.shape(&stored)?;
        let range = |(dimension, length): &(String, usize)| match (dimension.as_str(), component) {
            ("time", _) => *record..record + 1,
            ("dim2", Some(component)) => component..component + 1,
            _ => 0..*length,
        };
        let block: Vec<_> = shape.iter().map(range).collect();
        let mut values = file.block_masked(&stored, &block)?;
        values.iter_mut().for_each(|it| *it *= self.factor);
        if values.len() != self.lat_lons.len().max(1) * self.column_size() {
            let message =
                format!("`{stored}` ({}) does not fit `lat`, `lon` and the levels", listed(&shape));
            return Err(file.error(format!("{message}. Give a file as a run wrote it")));
        }
        let axis = |name: &str| shape.iter().position(|it| it.0 == name);
        let axes = HORIZONTAL.map(axis).into_iter().chain([subcolumn_axis(&shape)]);
        let axes = axes.chain(VERTICAL.map(axis)).flatten();
        Ok(crate::files::transposed(values, &block, &axes.collect::<Vec<_>>()))
    }

    /// Each snapshot's day, and these of its values.
    pub fn profiles(&self, places: std::ops::Range<usize>) -> Result<Vec<(f64, Vec<f64>)>> {
        let profile = |number: usize| {
            Ok((self.records[number].2, self.record(number)?[places.clone()].to_vec()))
        };
        (0..self.records.len()).map(profile).collect()
    }

    /// The time in words, and the values as `[column][subcolumn][level]`.
    pub fn at(&self, times: Times) -> Result<(String, Vec<f64>)> {
        let day = |number: usize| (self.records[number].2 * 1e4).round() / 1e4;
        let (last, end) = (self.records.len() - 1, day(self.records.len() - 1));
        let (time, terms) = match times {
            Times::Last => (format!("{}day {end}", self.method), vec![(last, 1.0)]),
            Times::Change => {
                (format!("day {end} minus day {}", day(0)), vec![(last, 1.0), (0, -1.0)])
            }
            Times::MeanAfter(start) => {
                let later = (0..=last).filter(|&n| self.records[n].2 > start);
                let weight = 1.0 / later.clone().count() as f64;
                (format!("mean of days {start} to {end}"), later.map(|n| (n, weight)).collect())
            }
        };
        if terms.is_empty() {
            let source = self.source.display();
            return Err(Error::input(format!(
                "{source} ends at day {end}. Give --mean-after an earlier day"
            )));
        }
        let mut values = vec![0.0; self.lat_lons.len().max(1) * self.column_size()];
        for (record, weight) in terms {
            values
                .iter_mut()
                .zip(self.record(record)?)
                .for_each(|(sum, value)| *sum += weight * value);
        }
        Ok((time, values))
    }
}
