//! A variable on a global grid of latitudes and longitudes, and its values between the nodes.

use super::{Reader, listed};
use crate::Result;
use std::collections::VecDeque;
use std::f64::consts::TAU;

/// Degrees. A grid that ends nearer the equator is regional.
const LEAST_REACH: f64 = 55.0;

pub struct LatLon {
    /// Radians, ascending. The longitudes lie from 0 to 2 pi.
    latitudes: Vec<f64>,
    longitudes: Vec<f64>,
    /// The sine and cosine of each longitude.
    directions: Vec<(f64, f64)>,
    /// Each as `[latitude][longitude]`. A gap has its nearest value.
    pub records: Vec<Vec<f64>>,
}

/// One of a variable's dimensions, with its distinct coordinates in ascending order.
struct Axis {
    dimension: usize,
    /// Degrees, each with its place in the file.
    nodes: Vec<(f64, usize)>,
}

impl Axis {
    /// Finds it by its name, or by a unit such as `degrees_north` or `degree_N`.
    fn find(file: &Reader, name: &str, [title, direction]: [&str; 2]) -> Result<Self> {
        let shape = file.shape(name)?;
        let is_it = |(dimension, length): &(String, usize)| {
            let unit = file.attribute(Some(dimension), "units").unwrap_or_default().to_lowercase();
            let towards =
                unit.strip_prefix("degree").map(|it| it.trim_start_matches(['s', '_', ' ']));
            let is_named = dimension.to_lowercase().starts_with(&title[..3])
                || towards.is_some_and(|it| it.starts_with(&direction[..1]));
            is_named && file.count(dimension).is_ok_and(|count| count == *length && count > 1)
        };
        let dimension = shape.iter().position(is_it).ok_or_else(|| {
            file.error(format!(
                "`{name}` has the shape ({}), with no {title}. Give it on a regular grid, whose \
                 coordinate has the unit degrees_{direction}",
                listed(&shape)
            ))
        })?;
        let turned = |it: f64| if title == "longitude" { it.rem_euclid(360.0) } else { it };
        let degrees = file.values(&shape[dimension].0)?;
        let mut nodes: Vec<_> = degrees.into_iter().map(turned).zip(0..).collect();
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

impl LatLon {
    /// The dimensions may come in any order. One more may count records, as many as one of `counts`.
    pub fn read(file: &Reader, name: &str, counts: &[usize]) -> Result<Self> {
        let rows = Axis::find(file, name, ["latitude", "north"])?;
        let columns = Axis::find(file, name, ["longitude", "east"])?;
        let ([south, north], [west, east]) = (rows.ends(), columns.ends());
        let steps = columns.nodes.windows(2).map(|pair| pair[1].0 - pair[0].0);
        let widest = steps.fold(west + 360.0 - east, f64::max);
        let reaches = [-south, north].iter().all(|end| (LEAST_REACH..90.001).contains(end));
        if !reaches || widest * columns.nodes.len() as f64 > 2.5 * 360.0 {
            return Err(file.error(format!(
                "`{name}` does not cover the globe. Give a global grid, in degrees"
            )));
        }
        let shape = file.shape(name)?;
        let is_other =
            |&n: &usize| n != rows.dimension && n != columns.dimension && shape[n].1 != 1;
        let others: Vec<_> = (0..shape.len()).filter(is_other).collect();
        let count = others.first().map_or(1, |&n| shape[n].1);
        if others.len() > 1 || !counts.contains(&count) || rows.dimension == columns.dimension {
            let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
            return Err(file.error(format!(
                "`{name}` has the shape ({}). Give {} records of latitude and longitude",
                listed(&shape),
                counts.join(" or ")
            )));
        }

        let stride = |n: usize| shape[n + 1..].iter().map(|it| it.1).product::<usize>();
        let (values, mut records) = (file.with_gaps(name)?, Vec::new());
        let (down, along) = (stride(rows.dimension), stride(columns.dimension));
        for start in (0..count).map(|record| others.first().map_or(0, |&n| record * stride(n))) {
            let starts = rows.nodes.iter().map(|row| start + row.1 * down);
            let places =
                starts.flat_map(|row| columns.nodes.iter().map(move |it| row + it.1 * along));
            let mut record: Vec<_> = places.map(|place| values[place]).collect();
            if record.iter().all(|value| value.is_nan()) {
                return Err(file.error(format!("a record of `{name}` has only gaps. Fill it")));
            }
            fill_gaps(&mut record, columns.nodes.len());
            records.push(record);
        }
        let (latitudes, longitudes) = (rows.radians(), columns.radians());
        let directions = longitudes.iter().map(|&it| libm::sincos(it)).collect();
        Ok(Self { latitudes, longitudes, directions, records })
    }

    /// Bilinear. Beyond the last rows, values stay as they are.
    pub fn at(&self, record: usize, latitude: f64, longitude: f64) -> f64 {
        let Self { latitudes, longitudes, .. } = self;
        let (width, after) = (longitudes.len(), longitudes.partition_point(|&it| it <= longitude));
        let (west, east) = ((after + width - 1) % width, after % width);
        let from_west = |longitude: f64| (longitude - longitudes[west]).rem_euclid(TAU);
        let part = from_west(longitude) / from_west(longitudes[east]).max(f64::MIN_POSITIVE);
        let north = latitudes.partition_point(|&it| it <= latitude).clamp(1, latitudes.len() - 1);
        let [below, above] = [north - 1, north].map(|row| {
            let row = &self.records[record][row * width..];
            row[west] + part.min(1.0) * (row[east] - row[west])
        });
        let part = (latitude - latitudes[north - 1]) / (latitudes[north] - latitudes[north - 1]);
        below + part.clamp(0.0, 1.0) * (above - below)
    }

    /// The first record's mean around a point, on an even grid. At the chord `d`, an area counts
    /// `(1 - (d / radius)^2)^2`. The radius is at least two rows.
    pub fn smoothed(&self, latitude: f64, longitude: f64, radius: f64) -> f64 {
        let Self { latitudes, longitudes, directions, .. } = self;
        let (radius, width) = (radius.max(2.0 * (latitudes[1] - latitudes[0])), longitudes.len());
        let ((sine, cosine), (y, x)) = (libm::sincos(latitude), libm::sincos(longitude));
        let (middle, reach) = (longitudes.partition_point(|&it| it < longitude), 1.1 * radius);
        let (mut sum, mut weights) = (0.0, 0.0);
        let rows = latitudes.iter().zip(self.records[0].chunks(width));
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

/// Spreads values into the gaps, a node at a time.
fn fill_gaps(values: &mut [f64], width: usize) {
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
