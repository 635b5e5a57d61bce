//! One record of a variable on a global latitude-longitude grid, and interpolation from it.

use super::coordinates::Horizontal;
use super::{Along, EARTH, EXPERIMENTS, Expected, Gridded, Reader, listed};
use crate::Result;
use crate::extrema::maximum;
use std::collections::VecDeque;
use std::f64::consts::TAU;

/// Degrees. However coarse it is, a grid that ends nearer the equator is regional.
const MIN_POLEWARD_EXTENT: f64 = 55.0;
/// A global grid ends within this many of its own rows of each pole.
const ROWS_TO_POLE: f64 = 1.5;
/// Degrees. Files of the sea may end here, as little but land and pack ice lies beyond.
const SEA_EXTENT: f64 = 77.0;
/// Degrees. Across a cap this small, the air can be extrapolated.
const AIR_EXTENT: f64 = 88.0;

/// Its name and its length.
type Dimension = (String, usize);

#[derive(Clone)]
pub struct LatLon {
    /// Radians, ascending. The longitudes lie from 0 to 2 pi.
    latitudes: Vec<f64>,
    longitudes: Vec<f64>,
    /// The sine and cosine of each longitude.
    directions: Vec<(f64, f64)>,
    /// As `[latitude][longitude]`. A missing value has become its nearest neighbour's.
    values: Vec<f64>,
    /// The share of the globe in which values were missing.
    pub missing_area: f64,
}

/// One of a variable's dimensions, with its distinct coordinates in ascending order.
struct Axis<'a> {
    dimension: &'a Dimension,
    /// Degrees, each with its place in the file.
    nodes: Vec<(f64, usize)>,
}

impl<'a> Axis<'a> {
    fn find(variable: &'a Gridded, coordinate: Horizontal) -> Result<Self> {
        let (file, [title, direction]) = (variable.file, coordinate.words());
        let mut dimensions = variable.shape.iter().filter(|it| it.1 > 1);
        let found = dimensions.find_map(|it| Some((it, file.horizontal(&it.0, coordinate)?)));
        let (dimension, name) = found.ok_or_else(|| {
            variable.error(format!(
                "has the shape ({}), with no {title}. Give it on a regular grid, whose coordinate \
                 has the unit degrees_{direction}",
                listed(&variable.shape)
            ))
        })?;
        let wrapped = |it: f64| if title == "longitude" { it.rem_euclid(360.0) } else { it };
        let mut nodes: Vec<_> = file.degrees(&name)?.into_iter().map(wrapped).zip(0..).collect();
        nodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        nodes.dedup_by_key(|node| node.0);
        Ok(Self { dimension, nodes })
    }

    fn ends(&self) -> [f64; 2] {
        [self.nodes[0].0, self.nodes[self.nodes.len() - 1].0]
    }

    fn radians(&self) -> Vec<f64> {
        self.nodes.iter().map(|node| node.0.to_radians()).collect()
    }
}

/// Refuses a regional grid, from which the rest would be extrapolated. One that reaches the
/// latitude `enough` counts as reaching that pole.
fn check_global(variable: &Gridded, [rows, columns]: [&Axis; 2], enough: f64) -> Result<()> {
    let ([south, north], [west, east]) = (rows.ends(), columns.ends());
    let steps = columns.nodes.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let widest = steps.fold(west + 360.0 - east, maximum);
    let spacing = (north - south) / (rows.nodes.len() - 1).max(1) as f64;
    let least = (90.0 - ROWS_TO_POLE * spacing).clamp(MIN_POLEWARD_EXTENT, enough);
    let reaches = [-south, north].iter().all(|end| (least..90.001).contains(end));
    if !reaches || widest * columns.nodes.len() as f64 > 2.5 * 360.0 || widest > 180.0 {
        return Err(variable.error(format!(
            "does not cover the globe: its latitudes run from {south:.2} to {north:.2}, and its \
             longitudes are up to {widest:.2} apart. Give a global grid, in degrees"
        )));
    }
    Ok(())
}

/// The rows to the south and the north of a point and the columns to its west and east, with the
/// weights of the northern and the eastern one. Poleward of the last rows, one has all the weight.
fn cell(
    [latitudes, longitudes]: [&[f64]; 2],
    latitude: f64,
    longitude: f64,
) -> [([usize; 2], f64); 2] {
    let (width, after) = (longitudes.len(), longitudes.partition_point(|&it| it <= longitude));
    let (west, east) = ((after + width - 1) % width, after % width);
    let from_west = |longitude: f64| (longitude - longitudes[west]).rem_euclid(TAU);
    let eastward = from_west(longitude) / from_west(longitudes[east]).max(f64::MIN_POSITIVE);
    let north = latitudes.partition_point(|&it| it <= latitude).clamp(1, latitudes.len() - 1);
    let northward = (latitude - latitudes[north - 1]) / (latitudes[north] - latitudes[north - 1]);
    [([north - 1, north], northward.clamp(0.0, 1.0)), ([west, east], eastward.min(1.0))]
}

/// The latitudes and the longitudes of a global grid. Its points are numbered as in its file, with
/// longitude varying fastest.
#[derive(Clone, PartialEq)]
pub struct Graticule {
    /// Radians, in the file's order.
    stored: [Vec<f64>; 2],
    /// Those that are distinct in ascending order, and their places in the file.
    ascending: [Vec<f64>; 2],
    places: [Vec<usize>; 2],
}

impl Graticule {
    /// That of a variable, with its two dimensions.
    pub(super) fn of(variable: &Gridded) -> Result<(Self, [Dimension; 2])> {
        let axes = [
            Axis::find(variable, Horizontal::Latitude)?,
            Axis::find(variable, Horizontal::Longitude)?,
        ];
        if axes[0].dimension == axes[1].dimension {
            return Err(variable
                .error("is on an unstructured grid. Call the dimension of its columns `ncol`"));
        }
        check_global(variable, axes.each_ref(), AIR_EXTENT)?;
        let stored = |axis: &Axis| {
            let mut stored = vec![0.0; axis.dimension.1];
            axis.nodes.iter().for_each(|node| stored[node.1] = node.0.to_radians());
            stored
        };
        let graticule = Self {
            stored: axes.each_ref().map(stored),
            ascending: axes.each_ref().map(Axis::radians),
            places: axes.each_ref().map(|it| it.nodes.iter().map(|node| node.1).collect()),
        };
        Ok((graticule, axes.map(|it| it.dimension.clone())))
    }

    pub fn count(&self) -> usize {
        self.stored[0].len() * self.stored[1].len()
    }

    /// Radians.
    pub fn spacing(&self) -> f64 {
        TAU / self.ascending[1].len() as f64
    }

    pub fn place(&self, point: usize) -> [f64; 2] {
        let [latitudes, longitudes] = &self.stored;
        [latitudes[point / longitudes.len()], longitudes[point % longitudes.len()]]
    }

    /// The points around a place in radians, with their bilinear weights.
    pub fn corners(&self, latitude: f64, longitude: f64) -> [(usize, f64); 4] {
        let sides = cell([&self.ascending[0], &self.ascending[1]], latitude, longitude);
        std::array::from_fn(|corner| {
            let [row, column] = [(0, corner / 2), (1, corner % 2)].map(|(axis, side)| {
                let (nodes, weight) = sides[axis];
                (self.places[axis][nodes[side]], [1.0 - weight, weight][side])
            });
            (row.0 * self.stored[1].len() + column.0, row.1 * column.1)
        })
    }
}

/// A variable's rows and columns, and the dimension of its records if it has several.
fn axes<'a>(variable: &'a Gridded) -> Result<([Axis<'a>; 2], Option<&'a Dimension>)> {
    let rows = Axis::find(variable, Horizontal::Latitude)?;
    let columns = Axis::find(variable, Horizontal::Longitude)?;
    let is_other = |it: &&Dimension| ![rows.dimension, columns.dimension].contains(it);
    let others: Vec<_> = variable
        .shape
        .iter()
        .filter(is_other)
        .filter(|it| it.1 != 1 && it.0 != EXPERIMENTS)
        .collect();
    if others.len() > 1 || rows.dimension == columns.dimension {
        return Err(variable.error(format!(
            "has the shape ({}). Give it on a regular grid of latitude and longitude, with no other \
             dimension but time",
            listed(&variable.shape)
        )));
    }
    check_global(variable, [&rows, &columns], SEA_EXTENT)?;
    Ok(([rows, columns], others.first().copied()))
}

impl LatLon {
    /// A variable of [`EARTH`].
    pub fn of_earth(name: &str) -> Result<Self> {
        Self::read(&Reader::built_in(EARTH)?.gridded(name, Expected::NUMBERS)?, 0)
    }

    /// The dimension along which a variable has its records, if it has several.
    pub fn record_dimension(variable: &Gridded) -> Result<Option<Dimension>> {
        Ok(axes(variable)?.1.cloned())
    }

    pub fn read(variable: &Gridded, record: usize) -> Result<Self> {
        Self::read_with(variable, record, None)
    }

    /// If the tropics are all missing, the file masks more than the land, and missing values are `background`.
    pub fn read_with(variable: &Gridded, record: usize, background: Option<f64>) -> Result<Self> {
        let ([rows, columns], records) = axes(variable)?;
        let mut along =
            Vec::from_iter(records.map(|it| Along::part(&it.0, it.1, record..record + 1)));
        along.extend([rows.dimension, columns.dimension].map(|it| Along::all(&it.0, it.1)));
        let stored = variable.read_masked(&along)?;
        let starts = rows.nodes.iter().map(|row| row.1 * columns.dimension.1);
        let places = starts.flat_map(|row| columns.nodes.iter().map(move |it| row + it.1));
        let mut values: Vec<_> = places.map(|place| stored[place]).collect();
        if values.iter().all(|value| value.is_nan()) {
            return Err(variable.error(format!(
                "has only missing values in record {record}, counting from 0. Fill it, or check its \
                 `valid_range`"
            )));
        }
        let tropics = rows
            .nodes
            .iter()
            .zip(values.chunks(columns.nodes.len()))
            .filter(|it| it.0.0.abs() < 20.0);
        let is_masked = tropics.map(|it| it.1.iter().all(|it| it.is_nan())).reduce(|a, b| a && b);
        if let Some(background) = background.filter(|_| is_masked == Some(true)) {
            values.iter_mut().filter(|it| it.is_nan()).for_each(|it| *it = background);
        }
        let (latitudes, longitudes) = (rows.radians(), columns.radians());
        let area = |counts: fn(&&f64) -> bool| -> f64 {
            let rows = latitudes.iter().zip(values.chunks(longitudes.len()));
            rows.map(|(&it, row)| libm::cos(it) * row.iter().filter(counts).count() as f64).sum()
        };
        let missing_area = area(|it| it.is_nan()) / area(|_| true);
        fill_missing(&mut values, longitudes.len());
        let directions = longitudes.iter().map(|&it| libm::sincos(it)).collect();
        Ok(Self { latitudes, longitudes, directions, values, missing_area })
    }

    pub fn largest(&self) -> f64 {
        self.values.iter().copied().fold(f64::NEG_INFINITY, maximum)
    }

    /// Bilinear interpolation, at a point in radians. Poleward of the last rows it is constant.
    pub fn at(&self, latitude: f64, longitude: f64) -> f64 {
        let [(rows, northward), ([west, east], eastward)] =
            cell([&self.latitudes, &self.longitudes], latitude, longitude);
        let [below, above] = rows.map(|row| {
            let row = &self.values[row * self.longitudes.len()..];
            row[west] + eastward * (row[east] - row[west])
        });
        below + northward * (above - below)
    }

    pub fn squared(&self) -> Self {
        Self { values: self.values.iter().map(|it| it * it).collect(), ..self.clone() }
    }

    /// The area-weighted mean around a point, on a uniform grid. At the chord distance `d` the
    /// kernel is `(1 - (d / radius)^2)^2`. The radius is at least two rows.
    pub fn smoothed(&self, latitude: f64, longitude: f64, radius: f64) -> f64 {
        let Self { latitudes, longitudes, directions, .. } = self;
        let (radius, width) = (radius.max(2.0 * (latitudes[1] - latitudes[0])), longitudes.len());
        let ((sine, cosine), (y, x)) = (libm::sincos(latitude), libm::sincos(longitude));
        let (middle, reach) = (longitudes.partition_point(|&it| it < longitude), 1.1 * radius);
        let (mut sum, mut weights) = (0.0, 0.0);
        let rows = latitudes.iter().zip(self.values.chunks(width));
        for (&row, values) in rows.filter(|row| (row.0 - latitude).abs() < reach) {
            let (row_sine, area) = libm::sincos(row);
            // The weight's root is `base + slope cos(difference in longitude)`.
            let scale = 2.0 / (radius * radius);
            let (base, slope) = (1.0 - scale * (1.0 - sine * row_sine), scale * cosine * area);
            let half = libm::acos((-base / slope).clamp(-1.0, 1.0)) / TAU * width as f64;
            let count = (2 * half as usize + 4).min(width);
            for column in (0..count).map(|n| (middle + width - count / 2 + n) % width) {
                let root = base + slope * (y * directions[column].0 + x * directions[column].1);
                let weight = area * root * root.max(0.0);
                (sum, weights) = (sum + weight * values[column], weights + weight);
            }
        }
        sum / weights
    }
}

/// Fills each missing value from its nearest neighbour, by a breadth-first search.
fn fill_missing(values: &mut [f64], width: usize) {
    let mut known: VecDeque<_> = (0..values.len()).filter(|&n| !values[n].is_nan()).collect();
    while let Some(n) = known.pop_front() {
        let beside = [1, width - 1].map(|step| n - n % width + (n + step) % width);
        for next in beside.into_iter().chain([n + width, n.wrapping_sub(width)]) {
            if values.get(next).is_some_and(|value| value.is_nan()) {
                values[next] = values[n];
                known.push_back(next);
            }
        }
    }
}
