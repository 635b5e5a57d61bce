//! Boundary data on a latitude-longitude grid: constant, a monthly climatology or a time series.

use crate::Result;
use crate::files::{Expected, Gridded, LatLon, Reader, TimeAxis, Undated};
use crate::grid::Column;
use crate::process::TimeVaryingInput;
use rayon::prelude::*;
use std::path::Path;

/// The sea changes slowly, so a series may lack two records in a row, but not three.
const LONGEST_GAP: f64 = 3.5;
/// Land and sea ice cover 36% of the globe, and a coarse mask adds the coasts.
const MAX_MISSING_AREA: f64 = 0.6;

/// One variable of a file, interpolated bilinearly to the columns.
pub struct Map {
    field: &'static str,
    file: Reader,
    name: String,
    expected: Expected,
    /// The unit that its values suggest, where the file states none.
    guessed_unit: Option<&'static str>,
    /// A code in the file, and the value that it stands for.
    sentinel: Option<(f64, f64)>,
    /// As in [`LatLon::read_with`].
    background: Option<f64>,
}

/// The variable that an option names, or else the first of the common names that the file has.
pub fn variable_name(
    file: &Reader,
    (key, given): (&str, &Option<String>),
    common: &[&str],
) -> Result<String> {
    given.clone().or_else(|| common.iter().find_map(|it| file.find(it))).ok_or_else(|| {
        let names = common.join("`, `");
        file.error(format!("has none of `{names}`. Name its variable in surface.{key}"))
    })
}

impl Map {
    /// Kernels find it by the name `field`.
    pub fn new(field: &'static str, file: Reader, name: &str, expected: Expected) -> Self {
        Self {
            field,
            file,
            name: name.into(),
            expected,
            guessed_unit: None,
            sentinel: None,
            background: None,
        }
    }

    pub fn replacing(self, sentinel: f64, meaning: f64) -> Self {
        Self { sentinel: Some((sentinel, meaning)), ..self }
    }

    /// If the file states no unit, it is the second where the first record exceeds `threshold`.
    pub fn guessing_unit(mut self, threshold: f64, units: [&'static str; 2]) -> Result<Self> {
        let variable = self.file.gridded(&self.name, Expected::unit(self.expected.unit))?;
        if variable.shape.iter().all(|it| it.1 > 0) && !variable.states_unit() {
            let is_larger = LatLon::read(&variable, 0)?.largest() > threshold;
            self.guessed_unit = Some(units[usize::from(is_larger)]);
        }
        Ok(self)
    }

    /// For a fraction, which files may mask where it is zero, and may label as a percentage.
    pub fn of_fraction(mut self) -> Result<Self> {
        let stored = self.file.gridded(&self.name, Expected::NUMBERS)?;
        if stored.shape.iter().all(|it| it.1 > 0) && LatLon::read(&stored, 0)?.largest() < 1.01 {
            self.guessed_unit = Some("1");
        }
        Ok(Self { background: Some(0.0), ..self })
    }

    fn variable(&self) -> Result<Gridded<'_>> {
        let mut variable = self.file.gridded(&self.name, self.expected)?;
        if let Some((sentinel, meaning)) = self.sentinel {
            variable = variable.replacing(sentinel, meaning);
        }
        match self.guessed_unit {
            Some(unit) => variable.stating(unit),
            None => Ok(variable),
        }
    }
}

impl TimeVaryingInput for Map {
    fn fields(&self) -> Vec<(String, usize)> {
        vec![(self.field.into(), 1)]
    }

    fn title(&self) -> &'static str {
        self.field
    }

    fn path(&self) -> &Path {
        self.file.path()
    }

    fn longest_gap(&self) -> f64 {
        LONGEST_GAP
    }

    fn time_axis(&self) -> Result<TimeAxis> {
        let records = LatLon::record_dimension(&self.variable()?)?;
        self.file.time_axis(records.as_ref(), Undated::MidMonth)
    }

    fn read(&self, record: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let variable = self.variable()?;
        let map = LatLon::read_with(&variable, record, self.background)?;
        if map.missing_area > MAX_MISSING_AREA {
            return Err(variable.error(format!(
                "is missing over {:.0}% of the globe in record {record}, counting from 0, which is \
                 more than land and ice cover. Give an analysis without gaps, or download it again",
                100.0 * map.missing_area
            )));
        }
        Ok(vec![columns.par_iter().map(|it| map.at(it.latitude, it.longitude)).collect()])
    }
}
