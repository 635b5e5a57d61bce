//! A file of the atmosphere's state on pressure or hybrid levels: a reanalysis on latitudes and
//! longitudes, or a model's history.

mod levels;
mod quantities;

pub use quantities::Quantity;

use super::lat_lon::Graticule;
use super::{Along, EXPERIMENTS, Gridded, Reader, Stamp, listed};
use crate::Result;
use levels::Vertical;
use std::path::Path;

/// Its name and its length.
type Dimension = (String, usize);

/// The dimension of a vector's components in EAMxx's history.
const COMPONENTS: &str = "dim2";
/// The names of an ensemble's dimension.
const MEMBERS: [&str; 3] = ["number", "realization", "member"];

/// The points of a file, which are numbered in its own order, with longitude varying fastest.
#[derive(Clone, PartialEq)]
pub enum Points {
    LatLon(Graticule),
    /// The latitude and longitude of each, in degrees.
    Columns(Vec<[f64; 2]>),
}

pub struct AirFile {
    pub file: Reader,
    pub points: Points,
    /// Latitude and longitude, or the columns.
    horizontal: Vec<Dimension>,
    vertical: Vertical,
    time: Option<Dimension>,
}

impl AirFile {
    /// Its grid is that of the first of these quantities that it has.
    pub fn open(path: &Path, quantities: &[Quantity]) -> Result<Self> {
        let file = Reader::open(path)?;
        let names = quantities.iter().flat_map(|it| it.variables(&file));
        let found = names.max_by_key(|it| file.shape(&it.0).map_or(0, |it| it.len()));
        let (name, _) = found.ok_or_else(|| quantities[0].lacking(&file))?;
        let variable = file.gridded(&name, super::Expected::NUMBERS)?;
        let is_of_columns = |it: &&Dimension| it.0.to_lowercase().starts_with("ncol");
        let (points, horizontal) = match variable.shape.iter().find(is_of_columns) {
            Some(columns) => {
                let places = file.places(&columns.0)?.filter(|it| !it.is_empty());
                let places = places.ok_or_else(|| {
                    file.error(format!("has no `lat` and `lon` along `{}`. Add them", columns.0))
                })?;
                (Points::Columns(places), vec![columns.clone()])
            }
            None => {
                let (graticule, dimensions) = Graticule::of(&variable)?;
                (Points::LatLon(graticule), dimensions.into())
            }
        };
        let is_other = |it: &&Dimension| {
            !horizontal.contains(it) && ![COMPONENTS, EXPERIMENTS].contains(&&*it.0)
        };
        let mut others: Vec<_> = variable.shape.iter().filter(is_other).cloned().collect();
        let vertical = Vertical::find(&variable, &others)?;
        others.retain(|it| {
            *it != vertical.dimension && (it.1 != 1 || it.0.to_lowercase().contains("time"))
        });
        others.sort_by_key(|it| std::cmp::Reverse(it.1));
        let is_ensemble = |it: &Dimension| MEMBERS.contains(&&*it.0.to_lowercase());
        if let Some((name, count)) = others.iter().find(|it| is_ensemble(it)) {
            return Err(variable.error(format!(
                "has {count} ensemble members along `{name}`. Cut one out: ncks -d {name},0 IN.nc OUT.nc"
            )));
        } else if others.get(1).is_some_and(|it| it.1 > 1) || others.iter().any(|it| it.1 == 0) {
            return Err(variable.error(format!(
                "has the shape ({}). Give it with one or more records in time, and no other \
                 dimension but the levels and the grid's",
                listed(&variable.shape)
            )));
        }
        let time = others.into_iter().next();
        Ok(Self { file, points, horizontal, vertical, time })
    }

    pub fn level_count(&self) -> usize {
        self.vertical.dimension.1
    }

    pub fn record_count(&self) -> usize {
        self.time.as_ref().map_or(1, |it| it.1)
    }

    /// Those of its records. None if the file has no dates.
    pub fn dates(&self) -> Result<Option<Vec<Stamp>>> {
        self.file.dates(self.time.as_ref().map(|it| it.0.as_str()))
    }

    pub fn has(&self, quantity: Quantity) -> bool {
        self.variable(quantity).is_some()
    }

    /// Refuses a file that has none of these quantities.
    pub fn require(&self, any: &[Quantity]) -> Result<()> {
        if any.iter().any(|&it| self.has(it)) {
            Ok(())
        } else {
            Err(Quantity::lacking_all(any, &self.file))
        }
    }

    /// The variable on this file's grid that holds a quantity, and which of its components that is.
    fn variable(&self, quantity: Quantity) -> Option<(String, Option<usize>)> {
        quantity.variables(&self.file).into_iter().find(|(name, _)| {
            let shape = self.file.shape(name).unwrap_or_default();
            self.horizontal.iter().all(|it| shape.contains(it))
                && shape.contains(&self.vertical.dimension) != quantity.is_at_surface()
        })
    }

    /// A quantity at `points`, which ascend, as `[point][level]` from the top down. Values that are
    /// missing below the ground are extrapolated.
    pub fn read(&self, quantity: Quantity, record: usize, points: &[u32]) -> Result<Vec<f64>> {
        let (name, component) =
            self.variable(quantity).ok_or_else(|| quantity.lacking(&self.file))?;
        let variable = self.file.gridded(&name, quantity.expected())?;
        let indices = [record, component.unwrap_or(0)];
        let mut values = self.gather(&variable, indices, points, &self.vertical.top_down)?;
        let levels = values.len() / points.len().max(1);
        let is_masked =
            |&k: &usize| values.iter().skip(k).step_by(levels.max(1)).any(|it| it.is_nan());
        if let Some(k) = self.vertical.above_lowlands().filter(|_| levels > 1).filter(is_masked) {
            self.check_mask(&variable, indices, k)?;
        }
        for (point, column) in points.iter().zip(values.chunks_mut(levels.max(1))) {
            if !self.vertical.fill_below_ground(quantity, column) {
                let [latitude, longitude] = self.points.place(*point as usize).map(f64::to_degrees);
                return Err(variable.error(format!(
                    "has missing values at latitude {latitude:.2}, longitude {longitude:.2} in record \
                     {record}, counting from 0. Only those below the ground may be missing; repair \
                     the file or download it again"
                )));
            }
        }
        Ok(values)
    }

    /// Refuses a level above the lowlands that is mostly missing, as it is after files with different
    /// levels were merged. The whole level is read, since one rank's points may all be mountains.
    fn check_mask(&self, variable: &Gridded, indices: [usize; 2], k: usize) -> Result<()> {
        let all = Vec::from_iter(0..self.points.count() as u32);
        let level = self.gather(variable, indices, &all, &self.vertical.top_down[k..=k])?;
        let share = level.iter().filter(|it| it.is_nan()).count() as f64 / all.len() as f64;
        if share <= 0.5 {
            return Ok(());
        }
        Err(variable.error(format!(
            "is missing at {:.0}% of the points at {} hPa in record {}, counting from 0. Only values \
             below the ground may be missing; give every variable on the same levels",
            100.0 * share,
            self.coefficients().map_or(0.0, |it| it[k][0] / 100.0),
            indices[0]
        )))
    }

    /// Reads only the rows or the columns that span `points`, and the levels that span these places
    /// in the file.
    fn gather(
        &self,
        variable: &Gridded,
        [record, component]: [usize; 2],
        points: &[u32],
        levels: &[usize],
    ) -> Result<Vec<f64>> {
        let lowest = levels.iter().copied().min().unwrap_or(0);
        let width = self.horizontal.get(1).map_or(1, |it| it.1);
        let [first, last] =
            [points.first(), points.last()].map(|it| it.map_or(0, |&it| it as usize / width));
        let (mut axes, mut strides, mut stride) = (Vec::new(), [0; 3], 1);
        for dimension @ (name, length) in variable.shape.iter().rev() {
            let one = |index: usize| (None, index..index + 1);
            let (role, part) = match name.as_str() {
                _ if *dimension == self.horizontal[0] => (Some(0), first..last + 1),
                _ if self.horizontal.contains(dimension) => (Some(1), 0..*length),
                _ if *dimension == self.vertical.dimension => {
                    (Some(2), lowest..lowest + levels.len())
                }
                _ if Some(dimension) == self.time.as_ref() => one(record),
                COMPONENTS if component < *length => one(component),
                _ => continue,
            };
            if let Some(role) = role {
                (strides[role], stride) = (stride, stride * part.len());
            }
            axes.insert(0, Along::part(name, *length, part));
        }
        let stored = &variable.read_masked(&axes)?;
        let order = if strides[2] == 0 { &[lowest][..] } else { levels };
        let column = |&point: &u32| {
            let start =
                (point as usize / width - first) * strides[0] + point as usize % width * strides[1];
            order.iter().map(move |level| stored[start + (level - lowest) * strides[2]])
        };
        Ok(points.iter().flat_map(column).collect())
    }
}

impl Points {
    pub fn count(&self) -> usize {
        match self {
            Self::LatLon(graticule) => graticule.count(),
            Self::Columns(places) => places.len(),
        }
    }

    /// A point's latitude and longitude, in radians.
    pub fn place(&self, point: usize) -> [f64; 2] {
        match self {
            Self::LatLon(graticule) => graticule.place(point),
            Self::Columns(places) => places[point].map(f64::to_radians),
        }
    }

    /// The typical distance between them, in radians.
    pub fn spacing(&self) -> f64 {
        match self {
            Self::LatLon(graticule) => graticule.spacing(),
            Self::Columns(places) => (4.0 * std::f64::consts::PI / places.len() as f64).sqrt(),
        }
    }
}
