//! The files that `nudging` relaxes towards, as one time series.

use super::{Nudging, PRESSURE, Variable, WEIGHT};
use crate::files::{AirFile, CfDate, Quantity, Stamp, TimeAxis};
use crate::grid::{Column, Interpolation};
use crate::process::TimeVaryingInput;
use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// An interval this many times as long as the median one means that a file is missing.
const LONGEST_GAP: f64 = 1.75;
/// A series up to this size is read through before the run starts, bytes.
const LARGEST_CHECKED: u64 = 1 << 30;

/// The files that a name stands for: itself, those in a folder, or those that match its wildcards.
pub fn expand(name: &Path) -> Vec<PathBuf> {
    if name.is_file() {
        return vec![name.into()];
    }
    // Wildcards count only in the part that does not exist as it is written.
    let folder = name.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new(""));
    let rest =
        name.strip_prefix(folder).ok().filter(|_| !name.is_dir()).unwrap_or(Path::new("*.nc"));
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(rest);
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect()
}

struct Record {
    path: PathBuf,
    /// Its place in that file.
    index: usize,
    date: Option<Stamp>,
}

pub struct Series {
    options: Nudging,
    name: PathBuf,
    /// The first file, whose grid and levels all share.
    first: AirFile,
    /// In order of date.
    records: Vec<Record>,
    bytes: u64,
    interpolation: OnceLock<Interpolation>,
}

/// `A` and `B` of the levels' pressure `A + B ps` with the model's own `ps`. None if the file tells
/// that pressure in each column.
fn fixed_levels(file: &AirFile) -> Option<&[[f64; 2]]> {
    let is_fixed = |levels: &&[[f64; 2]]| {
        levels.iter().all(|it| it[1] == 0.0) || !file.has(Quantity::SurfacePressure)
    };
    file.coefficients().filter(is_fixed)
}

impl Series {
    pub fn open(options: &Nudging, name: &Path) -> Result<Self> {
        let (paths, quantities) = (expand(name), options.quantities());
        let first = paths.first().ok_or_else(|| {
            Error::input(format!(
                "{}: no such file. Set nudging.filename to a NetCDF file, a folder of them, or a \
                 pattern such as `era5_*.nc`",
                name.display()
            ))
        })?;
        let (first, mut records) = (AirFile::open(first, &quantities)?, Vec::new());
        Interpolation::check_coverage(&first)?;
        for path in &paths {
            let file = AirFile::open(path, &quantities)?;
            quantities.iter().try_for_each(|&it| file.require(&[it]))?;
            if file.points != first.points
                || file.level_count() != first.level_count()
                || fixed_levels(&file) != fixed_levels(&first)
            {
                let first = first.file.path().display();
                return Err(file.file.error(format!(
                    "has another grid or other levels than {first}. Give files of one kind"
                )));
            }
            let dates = file.dates()?;
            let record = |index| Record {
                path: path.clone(),
                index,
                date: dates.as_ref().map(|it| it[index]),
            };
            records.extend((0..file.record_count()).map(record));
        }
        records.sort_by_key(|it| it.date);
        let bytes = paths.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
        Ok(Self {
            options: options.clone(),
            name: name.into(),
            first,
            records,
            bytes,
            interpolation: OnceLock::new(),
        })
    }

    /// [`fixed_levels`], or zeros. The field [`PRESSURE`] adds to them.
    pub fn coefficients(&self) -> Vec<f64> {
        let zeros = || vec![0.0; 2 * self.first.level_count()];
        fixed_levels(&self.first).map_or_else(zeros, |it| it.as_flattened().into())
    }

    fn error(&self, message: String) -> Error {
        Error::input(format!("{}: {message}", self.name.display()))
    }

    /// Refuses a date that comes twice.
    fn check_order(&self, dates: &[(CfDate, usize)]) -> Result<()> {
        let Some(pair) = dates.windows(2).find(|it| it[0].0 == it[1].0) else { return Ok(()) };
        let [one, other] = [0, 1].map(|n| self.records[pair[n].1].path.display());
        Err(self.error(format!(
            "{one} and {other} both have a record of {}. Name the files of one stream, with a pattern \
             such as `NAME.state.*.nc`",
            pair[0].0
        )))
    }
}

impl TimeVaryingInput for Series {
    fn fields(&self) -> Vec<(String, usize)> {
        let levels = self.first.level_count();
        let targets = self.options.variables().into_iter().map(|it| (it.label(), levels));
        let pressures = if fixed_levels(&self.first).is_some() { 1 } else { levels };
        [(WEIGHT.into(), 1), (PRESSURE.into(), pressures)].into_iter().chain(targets).collect()
    }

    fn title(&self) -> &'static str {
        "nudging"
    }

    fn path(&self) -> &Path {
        &self.name
    }

    fn time_axis(&self) -> Result<TimeAxis> {
        match (self.records.len(), self.options.steady) {
            (1, true) => return Ok(TimeAxis::Constant),
            (1, false) => {
                return Err(self.error(
                    "has only one record, which does not cover the run's dates. Give a time series, \
                     or set `nudging.steady: true` to relax towards this one state throughout".into(),
                ));
            }
            (count, true) => {
                return Err(self.error(format!(
                    "has {count} records, but `nudging.steady` needs one. Remove that key"
                )));
            }
            _ => {}
        }
        let dated = |record: &Record| {
            record.date.ok_or_else(|| {
                Error::input(format!(
                    "{}: has no dates. Give it a time coordinate, with units such as `hours since 2000-01-01`",
                    record.path.display()
                ))
            })
        };
        let stamps = self.records.iter().map(dated).collect::<Result<Vec<_>>>()?;
        let dates: Vec<_> = stamps.iter().map(|it| it.0).zip(0..).collect();
        self.check_order(&dates)?;
        Ok(TimeAxis::Series(dates, [stamps[0].1[0], stamps[stamps.len() - 1].1[1]]))
    }

    fn may_be_climatology(&self) -> bool {
        false
    }

    fn longest_gap(&self) -> f64 {
        LONGEST_GAP
    }

    fn is_checked_whole(&self) -> bool {
        self.bytes <= LARGEST_CHECKED
    }

    fn read(&self, record: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let interpolation =
            self.interpolation.get_or_init(|| Interpolation::new(&self.first.points, columns));
        let Record { path, index, .. } = &self.records[record];
        let file = AirFile::open(path, &self.options.quantities())?;
        let weights = columns.iter().map(|it| self.options.horizontal_weight(it)).collect();
        let pressures = match fixed_levels(&file) {
            Some(_) => vec![0.0; columns.len()],
            None => interpolation.pressures(&file, *index)?,
        };
        let (mut fields, mut winds) = (vec![weights, pressures], None);
        for variable in self.options.variables() {
            fields.push(match variable {
                Variable::ZonalWind | Variable::MeridionalWind => {
                    let both =
                        winds.take().map_or_else(|| interpolation.winds(&file, *index), Ok)?;
                    std::mem::take(&mut winds.insert(both)[variable.component()])
                }
                _ => interpolation.scalar(&file, variable.quantities()[0], *index)?,
            });
        }
        Ok(fields)
    }
}
