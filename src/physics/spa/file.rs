//! Reads and validates the aerosol files of EAMxx's SPA.

use super::{BANDS, Quantity};
use crate::Result;
use crate::compute::Ranks;
use crate::constants::REFERENCE_PRESSURE;
use crate::extrema::maximum;
use crate::files::{
    Along, ColumnMap, Expected, INTERFACES, MIDPOINTS, MapIndex, Reader, TimeAxis, Undated, chunks,
    gather,
};
use crate::grid::{Column, check_places, first_displaced};
use crate::process::{Data, TimeVaryingInput};
use std::path::Path;
use std::sync::OnceLock;

pub const SURFACE_PRESSURE: &str = "PS";
/// The names of the device tables of the hybrid coefficients A and B.
pub const MIDPOINT_TABLE: &str = "aerosol midpoints";
pub const INTERFACE_TABLE: &str = "aerosol interfaces";
/// A file whose CCN are all below this, in 1/kg, is probably in 1/cm3. It is about 0.1 per cm3, a
/// hundredth of the concentration in the cleanest air.
const MIN_PLAUSIBLE_CCN: f64 = 1e5;

/// A band, with the name and the length of its dimension.
type Band = (usize, (&'static str, usize));

/// A quantity's variable in the file, and its band.
fn variable(quantity: Quantity) -> (&'static str, Option<Band>) {
    let shortwave = |band| Some((band, ("swband", BANDS[1])));
    match quantity {
        Quantity::Ccn => ("CCN3", None),
        Quantity::ShortwaveOpticalDepth(band) => ("AER_TAU_SW", shortwave(band)),
        Quantity::SingleScatteringAlbedo(band) => ("AER_SSA_SW", shortwave(band)),
        Quantity::Asymmetry(band) => ("AER_G_SW", shortwave(band)),
        Quantity::LongwaveOpticalDepth(band) => ("AER_TAU_LW", Some((band, ("lwband", BANDS[0])))),
    }
}

/// A quantity's name among the process's time-dependent input fields.
pub fn label(quantity: Quantity) -> String {
    let (name, band) = variable(quantity);
    format!("{name} {}", band.map_or(0, |band| band.0))
}

/// The accepted unit and range. Remapping leaves real files slightly out of the physical range, so
/// such values are accepted here and clipped during the run.
fn expected(quantity: Option<Quantity>) -> Expected {
    match quantity {
        None => Expected::unit("Pa").within(1e4, 2e5),
        Some(Quantity::Ccn) => Expected::unit("1/kg").within(-1.0, 1e11),
        Some(Quantity::SingleScatteringAlbedo(_)) => Expected::unit("1").within(-1e-3, 1.1),
        Some(Quantity::Asymmetry(_)) => Expected::unit("1").within(-1.0, 1.1),
        Some(_) => Expected::unit("1").within(-1e-3, 1e3),
    }
}

/// The hybrid coefficients A and B of each level from the top down, for a reference pressure of 1000 hPa.
fn coefficients(file: &Reader, names: [&str; 2]) -> Result<Vec<[f64; 2]>> {
    let ([a, b], scale) =
        (file.hybrid_coefficients(names)?, file.reference_pressure()? / REFERENCE_PRESSURE);
    let levels: Vec<_> = a.iter().zip(&b).map(|(a, &b)| [scale * a, b]).collect();
    let is_valid = a.len() == b.len()
        && levels.is_sorted_by(|upper, lower| upper[0] + upper[1] < lower[0] + lower[1])
        && levels.last().is_some_and(|[a, b]| a + b <= 1.01);
    if !is_valid {
        return Err(file.error(format!(
            "`{}` and `{}` must be monotonic in pressure, and be fractions of `P0` (or 1000 hPa) and of `PS`",
            names[0], names[1]
        )));
    }
    Ok(levels)
}

/// Interfaces halfway between the midpoints. The outer two are extrapolated, but stay between zero
/// pressure and the surface.
fn interfaces_around(midpoints: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let inner: Vec<_> =
        midpoints.windows(2).map(|it| [0, 1].map(|n| it[0][n].midpoint(it[1][n]))).collect();
    let mirrored = |middle: Option<&[f64; 2]>, inner: Option<&[f64; 2]>| {
        let [a, b] =
            middle.zip(inner).map(|(middle, inner)| [0, 1].map(|n| 2.0 * middle[n] - inner[n]))?;
        (b >= 0.0 && (0.0..1.0).contains(&(a + b))).then_some([a, b])
    };
    let top = mirrored(midpoints.first(), inner.first()).unwrap_or([0.0, 0.0]);
    let bottom = mirrored(midpoints.last(), inner.last()).unwrap_or([0.0, 1.0]);
    [&[top], &inner[..], &[bottom]].concat()
}

/// Checks the horizontal map from the `count` columns of `file` to the model's, and indexes it.
fn check_map(
    map_file: &Reader,
    (file, count): (&Reader, usize),
    model_columns: usize,
) -> Result<MapIndex> {
    let map = ColumnMap::read(map_file, count, Some(model_columns))?;
    check_places(map_file, ColumnMap::target_lat_lons(map_file)?)?;
    if let Some(row) = map.rows.iter().position(Vec::is_empty) {
        return Err(map_file.error(format!(
            "has no source for column {}, but every column needs aerosol. Make the map without a mask",
            row + 1
        )));
    }
    let places = file.places("ncol")?.zip(ColumnMap::source_lat_lons(map_file)?);
    match places.and_then(|(own, mapped)| first_displaced(&own, &mapped)) {
        None => ColumnMap::index(map_file),
        Some(column) => Err(file.error(format!(
            "its column {} is not where the source grid of {} has it. Give the map made for this file",
            column + 1,
            map_file.path().display()
        ))),
    }
}

pub struct AerosolFile {
    file: Reader,
    /// The name and length of its time dimension, if it has more than one record.
    records: Option<(String, usize)>,
    columns: usize,
    levels: (usize, Along<'static>),
    model_columns: usize,
    map_file: Option<Reader>,
    /// Its rows for this rank's columns.
    map: OnceLock<ColumnMap>,
    quantities: Vec<Quantity>,
}

impl AerosolFile {
    /// Checks the file against the physics grid, and returns it as time-dependent input.
    pub fn open(
        path: &Path,
        map: Option<&Path>,
        model_columns: usize,
        quantities: Vec<Quantity>,
    ) -> Result<Data> {
        let file = Reader::open(path)?;
        let (ncol, columns) = file.find_dimension("ncol").ok_or_else(|| {
            file.error("has no dimension `ncol`. Give an aerosol file on an unstructured grid")
        })?;
        let map_file = map.map(Reader::open).transpose()?;
        if map_file.is_none() && columns != model_columns {
            return Err(file.error(format!(
                "has {columns} columns, but the physics grid has {model_columns}. Give a map between \
                 them as spa.spa_remap_file"
            )));
        }
        let midpoints = coefficients(&file, MIDPOINTS)?;
        let has_interfaces = INTERFACES.iter().all(|it| file.find(it).is_some());
        // Cutting levels out of a file leaves all of its interfaces.
        let interfaces = has_interfaces.then(|| coefficients(&file, INTERFACES)).transpose()?;
        let interfaces = interfaces.filter(|it| it.len() == midpoints.len() + 1);
        let interfaces = interfaces.unwrap_or_else(|| interfaces_around(&midpoints));

        let levels = (midpoints.len(), file.top_down(("lev", midpoints.len()), "ilev")?);
        let shape = file.gridded(SURFACE_PRESSURE, expected(None))?.shape;
        let records = shape.into_iter().find(|it| it.0 != ncol && it.1 != 1);
        let tables = [(MIDPOINT_TABLE, midpoints), (INTERFACE_TABLE, interfaces)];
        Ok(Data {
            tables: tables.map(|(name, levels)| (name, levels.into_flattened())).into(),
            time_varying: vec![Box::new(Self {
                file,
                records,
                columns,
                levels,
                model_columns,
                map_file,
                map: OnceLock::new(),
                quantities,
            })],
        })
    }

    /// One time record of a quantity, or for `None` of the surface pressure, in the model's `columns`.
    fn values(
        &self,
        quantity: Option<Quantity>,
        record: usize,
        columns: &[u32],
    ) -> Result<Vec<f64>> {
        let (name, band) = quantity.map_or((SURFACE_PRESSURE, None), variable);
        let variable = self.file.gridded(name, expected(quantity))?;
        let time = self.records.as_ref().map(|it| Along::part(&it.0, it.1, record..record + 1));
        let band = band.map(|(band, (name, count))| Along::part(name, count, band..band + 1));
        let (width, levels) =
            quantity.map_or((1, None), |_| (self.levels.0, Some(self.levels.1.clone())));
        let read_part = |part| {
            let part = Some(Along::part("ncol", self.columns, part));
            let axes = [time.clone(), part, band.clone(), levels.clone()];
            variable.read(&Vec::from_iter(axes.into_iter().flatten()))
        };
        let read = |columns: &[u32]| gather(columns, width, read_part);
        let values = match self.map.get() {
            Some(map) => map.apply(width, read)?,
            None => read(columns)?,
        };
        let are_too_few = |largest: f64| {
            matches!(quantity, Some(Quantity::Ccn))
                && !variable.states_unit()
                && largest > 0.0
                && largest < MIN_PLAUSIBLE_CCN
        };
        let mut largest = values.iter().copied().fold(0.0, maximum);
        // One region may be very clean, so the whole file decides.
        if are_too_few(largest) {
            for part in chunks(self.columns, width) {
                largest = read_part(part)?.into_iter().fold(largest, maximum);
            }
        }
        if are_too_few(largest) {
            return Err(variable.error(format!(
                "is at most {largest:?}, which is too few CCN for a kilogram of air. Is it in \
                 1/cm3? Give it in 1/kg, and say so in its attribute `units`"
            )));
        }
        Ok(values)
    }
}

impl TimeVaryingInput for AerosolFile {
    fn fields(&self) -> Vec<(String, usize)> {
        let on_levels = self.quantities.iter().map(|&quantity| (label(quantity), self.levels.0));
        [(SURFACE_PRESSURE.into(), 1)].into_iter().chain(on_levels).collect()
    }

    fn title(&self) -> &'static str {
        "aerosol"
    }

    fn path(&self) -> &Path {
        self.file.path()
    }

    fn time_axis(&self) -> Result<TimeAxis> {
        self.file.time_axis(self.records.as_ref(), Undated::MonthStart)
    }

    fn prepare(&self, columns: &[Column], ranks: &Ranks) -> Result<()> {
        let Some(map_file) = &self.map_file else {
            let places = ranks.is_root().then(|| self.file.places("ncol")).transpose()?;
            return check_places(&self.file, places.flatten());
        };
        let check = || check_map(map_file, (&self.file, self.columns), self.model_columns);
        let index = ranks.of_root(ranks.is_root().then(check).transpose()?.unwrap_or_default())?;
        let targets = Vec::from_iter(columns.iter().map(|column| column.number as u32));
        let rows = ColumnMap::read_rows(map_file, &index, &targets)?;
        self.map.get_or_init(|| rows);
        Ok(())
    }

    fn read(&self, record: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let columns: &Vec<_> = &columns.iter().map(|column| column.number as u32).collect();
        let quantities = [None].into_iter().chain(self.quantities.iter().copied().map(Some));
        quantities.map(|quantity| self.values(quantity, record, columns)).collect()
    }
}
