//! Makes a map, a cross section, a profile or a time series of one field.

use super::shown::Shown;
use super::{Axis, Chart, Contours, Curve, Panel, Plot, View};
use crate::analysis::history::History;
use crate::extrema::{maximum, minimum};
use crate::files::LatLon;
use crate::grid::Nearest;
use crate::{Error, Result};
use rayon::prelude::*;

/// Samples around a circle of latitude, from pole to pole, and down a section.
pub const LONGITUDES: usize = 720;
pub const LATITUDES: usize = 360;
const HEIGHTS: usize = 300;
/// The scale height H of log-pressure height, z = H ln(1000 hPa / p), in km.
const SCALE_HEIGHT: f64 = 7.0;

pub fn longitude() -> Axis {
    Axis { spacing: Some(60.0), ..Axis::between("longitude (degrees east)", [0.0, 360.0]) }
}

pub fn latitude() -> Axis {
    Axis { spacing: Some(30.0), ..Axis::between("latitude (degrees north)", [-90.0, 90.0]) }
}

/// The row for each latitude, from the south.
fn by_latitude(row: &(dyn Fn(f64) -> Vec<f64> + Sync)) -> Vec<Vec<f64>> {
    let latitudes: Vec<_> = latitude().samples(LATITUDES).collect();
    latitudes.into_par_iter().map(row).collect()
}

/// Samples a function of latitude and longitude. Each row starts at longitude 0.
fn on_map(value: &(dyn Fn(f64, f64) -> f64 + Sync)) -> Vec<Vec<f64>> {
    by_latitude(&|y| longitude().samples(LONGITUDES).map(|x| value(y, x)).collect())
}

pub fn symmetric_range(rows: &[Vec<f64>]) -> [f64; 2] {
    let largest =
        rows.iter().flatten().filter(|it| it.is_finite()).map(|it| it.abs()).fold(0.0, maximum);
    [-largest, largest]
}

pub fn land() -> Result<Vec<Vec<f64>>> {
    let land = LatLon::of_earth("land")?;
    Ok(on_map(&|latitude, longitude| land.at(latitude.to_radians(), longitude.to_radians())))
}

impl Plot {
    pub(super) fn panel(&self, shown: &Shown) -> Result<Panel> {
        let Shown { label: run, history, .. } = shown;
        let History { name, pressures, lat_lons, unit, .. } = history;
        if let Some(subcolumns) = history.subcolumns {
            return self.subcolumn_panel(shown, subcolumns);
        }
        let (nearest, levels) = (Nearest::new(lat_lons), pressures.len().max(1));
        let level = match self.view {
            View::Latitude(_) | View::Column(_) if history.is_planar() => {
                return Err(Error::input(format!(
                    "`{name}` is on a plane. Use --y KM for a section, or --point X,Y for a column"
                )));
            }
            View::Section(_) | View::Point(_) if !history.is_planar() => {
                return Err(Error::input(format!(
                    "--y and --point need a field on a plane, and `{name}` is none. Use --latitude or --column"
                )));
            }
            View::Section(_) if history.plane.is_none() => {
                return Err(Error::input(format!(
                    "`{name}` has only chosen columns, so it has no section. Use --point X,Y"
                )));
            }
            View::Section(_) if levels == 1 => {
                return Err(Error::input(format!("`{name}` has no levels. Leave out --y")));
            }
            View::Latitude(_) if history.is_zonal => {
                return Err(Error::input(format!(
                    "`{name}` is a zonal mean, and has no longitudes. Leave out --latitude"
                )));
            }
            View::Level(_) | View::Latitude(_) if pressures.is_empty() => {
                return Err(Error::input(format!(
                    "`{name}` has no levels. Leave out --level and --latitude"
                )));
            }
            View::Level(level) if level > levels => {
                return Err(Error::input(format!(
                    "--level {level}: `{name}` has {levels} levels. Use 1 to {levels}"
                )));
            }
            View::Level(level) => Some(level - 1),
            _ => (levels == 1).then_some(0),
        };
        let near = level
            .and_then(|k| Some(format!(" at level {}, near {:.0} hPa", k + 1, pressures.get(k)?)));
        let what = format!("{name}{}", near.unwrap_or_default());
        let find = |y, x| nearest.find(y, if history.is_zonal { lat_lons[0][1] } else { x });
        match self.view {
            _ if self.is_against_time
                && (level.is_some()
                    || (lat_lons.len() > 1
                        && !matches!(self.view, View::Column(_) | View::Point(_)))) =>
            {
                let option = if history.is_planar() { "--point X,Y" } else { "--column LAT,LON" };
                return Err(Error::input(format!(
                    "--time-height needs a field with levels, in one column. Add {option}, or plot another field than `{name}`"
                )));
            }
            _ if history.is_planar()
                && (history.plane.is_none() || matches!(self.view, View::Point(_))) =>
            {
                let (column, place) = self.plane_column(history);
                return self.curve(shown, (column, level), what + &place);
            }
            _ if lat_lons.len() < 2 => return self.curve(shown, (0, level), what),
            View::Column([latitude, longitude]) => {
                let column = find(latitude, longitude);
                let what = match lat_lons[column] {
                    [north, _] if history.is_zonal => format!("{what}, zonal mean at {north:.1} N"),
                    [north, east] => format!("{what} at {north:.1} N, {east:.1} E"),
                };
                return self.curve(shown, (column, level), what);
            }
            _ => {}
        }

        if let Some(plane) = history.plane {
            return self.plane_panel(shown, plane, level, what);
        }

        let (time, values) = shown.at(self.times)?;
        let column = |number: usize| &values[number * levels..][..levels];
        if let Some(k) = level.filter(|_| history.is_zonal) {
            let points = lat_lons.iter().enumerate().map(|(n, place)| [place[0], column(n)[k]]);
            return Ok(Panel::Chart(Chart {
                title: format!("{what}, zonal mean, {time}"),
                axes: [latitude(), Axis::linear(&format!("{name} ({unit})"))],
                curves: vec![Curve::new(run, points)],
            }));
        }
        let zonal_mean = |y: f64| {
            let circle = Vec::from_iter(longitude().samples(LONGITUDES).map(|x| find(y, x)));
            let mean = |k: usize| {
                let known = circle.iter().map(|&it| column(it)[k]).filter(|it| !it.is_nan());
                known.clone().sum::<f64>() / known.count() as f64
            };
            (0..levels).map(mean).collect()
        };
        let (how, (axes, rows)) = match (level, self.view) {
            (Some(k), _) => (
                String::new(),
                ([longitude(), latitude()], on_map(&|y, x| column(nearest.find(y, x))[k])),
            ),
            (None, View::Latitude(y)) => {
                let columns =
                    longitude().samples(LONGITUDES).map(|x| column(nearest.find(y, x)).to_vec());
                (
                    format!(" along latitude {y}"),
                    self.section(longitude(), pressures, columns.collect()),
                )
            }
            (None, _) => (
                ", zonal mean".into(),
                self.section(latitude(), pressures, by_latitude(&zonal_mean)),
            ),
        };
        let land = (level.is_some() && history.has_land).then(land).transpose()?;
        let range = shown.is_difference().then(|| symmetric_range(&rows));
        Ok(Panel::Contours(Contours {
            title: format!("{run}: {what}{how}, {time}"),
            unit: unit.clone(),
            axes,
            rows,
            land: land.map(Into::into),
            range,
        }))
    }

    /// One column: against time at one level, or else its profile.
    pub(super) fn curve(
        &self,
        shown: &Shown,
        (column, level): (usize, Option<usize>),
        what: String,
    ) -> Result<Panel> {
        let History { name, unit, pressures, .. } = &shown.history;
        let (first, value_axis) =
            (column * pressures.len().max(1), Axis::linear(&format!("{name} ({unit})")));
        let (title, axes, points) = match level {
            None if self.is_against_time => return self.time_height(shown, first, what),
            Some(k) => (what, [Axis::linear("time (days)"), value_axis], shown.series(first + k)?),
            None => {
                let ((time, values), (vertical, coordinates)) =
                    (shown.at(self.times)?, self.vertical(pressures));
                let points = values[first..]
                    .iter()
                    .zip(coordinates)
                    .map(|(&value, coordinate)| [value, coordinate]);
                (format!("{what}, {time}"), [value_axis, vertical], points.collect())
            }
        };
        Ok(Panel::Chart(Chart { title, axes, curves: vec![Curve::new(&shown.label, points)] }))
    }

    /// The profiles from the value number `first` on, each drawn at the times to which it is nearest.
    fn time_height(&self, shown: &Shown, first: usize, what: String) -> Result<Panel> {
        let History { name, unit, pressures, .. } = &shown.history;
        let profiles = shown.profiles(first..first + pressures.len())?;
        let [(start, _), .., (end, _)] = profiles[..] else {
            return Err(Error::input(format!(
                "--time-height needs two snapshots of `{name}` or more. Write it more often"
            )));
        };
        let time = Axis::between("time (days)", [start, end]).limited(self.limits[0]);
        let nearest = |day: f64| {
            let later = profiles.partition_point(|it| it.0 < day).clamp(1, profiles.len() - 1);
            let (_, profile) = &profiles
                [later - usize::from(day < profiles[later - 1].0.midpoint(profiles[later].0))];
            profile
                .iter()
                .map(|&it| if (start..=end).contains(&day) { it } else { f64::NAN })
                .collect()
        };
        let columns = time.samples(LONGITUDES).map(nearest).collect();
        let (axes, rows) = self.section(time, pressures, columns);
        let range = shown.is_difference().then(|| symmetric_range(&rows));
        Ok(Panel::Contours(Contours {
            title: format!("{}: {what}", shown.label),
            unit: unit.clone(),
            axes,
            rows,
            land: None,
            range,
        }))
    }

    /// The vertical axis, and each level's coordinate on it.
    fn vertical(&self, pressures: &[f64]) -> (Axis, Vec<f64>) {
        let (label, coordinate): (_, fn(f64) -> f64) = match self.uses_height {
            // A model top at zero pressure would be infinitely high.
            true => ("log-pressure height (km)", |it| SCALE_HEIGHT * (1000.0 / it.max(1e-4)).ln()),
            false => ("reference pressure (hPa)", |it| it),
        };
        let ends = [maximum, minimum]
            .map(|pick| pressures.iter().copied().reduce(pick).map_or(f64::NAN, coordinate));
        (Axis::between(label, ends), pressures.iter().copied().map(coordinate).collect())
    }

    /// Interpolates each column linearly between its levels.
    pub(super) fn section(
        &self,
        horizontal: Axis,
        pressures: &[f64],
        columns: Vec<Vec<f64>>,
    ) -> ([Axis; 2], Vec<Vec<f64>>) {
        let (whole, coordinates) = self.vertical(pressures);
        let vertical = whole.clone().limited(self.limits[1]);
        let row = |coordinate: f64| {
            if !whole.contains(coordinate) {
                return vec![f64::NAN; columns.len()];
            }
            let fraction =
                |k: usize| (coordinate - coordinates[k]) / (coordinates[k + 1] - coordinates[k]);
            let k = (0..coordinates.len() - 1).find(|&k| fraction(k) <= 1.0).unwrap_or(0);
            // Next to a missing value, take the nearer level.
            let value = |it: &Vec<f64>| match it[k] + fraction(k) * (it[k + 1] - it[k]) {
                between if between.is_nan() => it[k + usize::from(fraction(k) > 0.5)],
                between => between,
            };
            columns.iter().map(value).collect()
        };
        let rows = vertical.samples(HEIGHTS).map(row).collect();
        ([horizontal, vertical], rows)
    }
}
