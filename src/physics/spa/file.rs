//! Reads EAMxx's aerosol files.

use super::{BANDS, Quantity};
use crate::Result;
use crate::files::{ColumnMap, Reader, chunks, gather, listed};
use crate::grid::Column;
use crate::process::{Data, Monthly};
use std::path::{Path, PathBuf};

pub const SURFACE_PRESSURE: &str = "PS";
/// The table of `hyam` and `hybm`, level by level.
pub const COEFFICIENTS: &str = "aerosol levels";

/// A band, with the name and the length of its dimension.
type Band = (usize, (&'static str, usize));

/// A quantity's name in the file.
fn variable(quantity: Quantity) -> (&'static str, Option<Band>) {
    let shortwave = |band| Some((band, ("swband", BANDS[1])));
    match quantity {
        Quantity::Nuclei => ("CCN3", None),
        Quantity::ShortwaveDepth(band) => ("AER_TAU_SW", shortwave(band)),
        Quantity::Albedo(band) => ("AER_SSA_SW", shortwave(band)),
        Quantity::Asymmetry(band) => ("AER_G_SW", shortwave(band)),
        Quantity::LongwaveDepth(band) => ("AER_TAU_LW", Some((band, ("lwband", BANDS[0])))),
    }
}

/// Its name among the data.
pub fn label(quantity: Quantity) -> String {
    let (name, band) = variable(quantity);
    format!("{name} {}", band.map_or(0, |band| band.0))
}

pub struct AerosolFile {
    path: PathBuf,
    columns: usize,
    levels: usize,
    map: Option<ColumnMap>,
    quantities: Vec<Quantity>,
}

impl AerosolFile {
    /// For a model with this many columns.
    pub fn open(
        path: &Path,
        map: Option<&Path>,
        model_columns: usize,
        quantities: Vec<Quantity>,
    ) -> Result<Data> {
        let file = Reader::open(path)?;
        let columns = file.dimension("ncol").ok_or_else(|| {
            file.error("has no dimension `ncol`. Give an aerosol file on an unstructured grid")
        })?;
        let map =
            map.map(|path| ColumnMap::read(path, columns, Some(model_columns))).transpose()?;
        if map.is_none() && columns != model_columns {
            return Err(file.error(format!(
                "has {columns} columns, but the physics has {model_columns}. Give a map between \
                 them as spa.spa_remap_file"
            )));
        }
        let (hyam, hybm) = (file.values("hyam")?, file.values("hybm")?);
        let sums: Vec<_> = hyam.iter().zip(&hybm).map(|(a, b)| a + b).collect();
        let is_sound = hyam.len() == hybm.len()
            && sums.is_sorted_by(|upper, lower| upper < lower)
            && sums.last().is_some_and(|&lowest| lowest <= 1.01);
        if !is_sound {
            return Err(file.error(
                "`hyam` and `hybm` must run from the top down, as parts of 1000 hPa and of `PS`",
            ));
        }
        let coefficients = hyam.iter().zip(&hybm).flat_map(|(&a, &b)| [a, b]).collect();
        let monthly = Self { path: path.into(), columns, levels: hyam.len(), map, quantities };
        Ok(Data { tables: vec![(COEFFICIENTS, coefficients)], monthly: Some(Box::new(monthly)) })
    }

    /// One variable in one month, in the model's `columns`.
    fn values(
        &self,
        file: &Reader,
        quantity: Option<Quantity>,
        month: usize,
        columns: &[u32],
    ) -> Result<Vec<f64>> {
        let (name, band) = quantity.map_or((SURFACE_PRESSURE, None), variable);
        let levels = quantity.map(|_| self.levels);
        let mut shape = vec![("time", 12), ("ncol", self.columns)];
        shape.extend(band.map(|band| band.1).into_iter().chain(levels.map(|count| ("lev", count))));
        let stored = file.shape(name)?;
        if !stored.iter().map(|(name, length)| (name.as_str(), *length)).eq(shape.iter().copied()) {
            let (stored, shape) = (listed(&stored), listed(&shape));
            return Err(
                file.error(format!("`{name}` has the shape ({stored}), but ({shape}) is needed"))
            );
        }
        // Real files have small negative values from remapping, which the run repairs.
        let (plausible, advice) = match quantity {
            None => (1e4..=2e5, "Give it in Pa"),
            Some(Quantity::Nuclei) => (-1.0..=1e11, "Give nuclei in a kilogram, from 0 to 1e11"),
            Some(_) => (-1e-3..=1e3, "Give values from 0, with no unit"),
        };
        let width = levels.unwrap_or(1);
        let read = |columns: &[u32]| {
            gather(chunks(self.columns, width), columns, |chunk| {
                let mut block = vec![month..month + 1, chunk];
                block.extend(
                    band.map(|it| it.0..it.0 + 1).into_iter().chain(levels.map(|it| 0..it)),
                );
                let values = file.checked(name, &block)?;
                match values.iter().find(|value| !plausible.contains(*value)) {
                    Some(value) => Err(file.error(format!("`{name}` holds {value}. {advice}"))),
                    None => Ok(values),
                }
            })
        };
        self.map.as_ref().map_or_else(|| read(columns), |map| map.apply(columns, width, read))
    }
}

impl Monthly for AerosolFile {
    fn fields(&self) -> Vec<(String, usize)> {
        let on_levels = self.quantities.iter().map(|&quantity| (label(quantity), self.levels));
        [(SURFACE_PRESSURE.into(), 1)].into_iter().chain(on_levels).collect()
    }

    fn is_mid_month(&self) -> bool {
        false
    }

    fn read(&self, month: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let columns: &Vec<_> = &columns.iter().map(|column| column.number as u32).collect();
        let file = Reader::open(&self.path)?;
        let quantities = [None].into_iter().chain(self.quantities.iter().copied().map(Some));
        quantities.map(|quantity| self.values(&file, quantity, month, columns)).collect()
    }
}
