//! What a process reads beside the model's fields: lookup tables, the clock, and time-varying input
//! data.

use crate::Result;
use crate::compute::{Backend, Field, Ranks, Real};
use crate::files::TimeAxis;
use crate::grid::Column;
use std::path::Path;

/// The name of the table behind [`Clock`].
pub const CLOCK: &str = "clock";

/// The entries of that table.
#[derive(Clone, Copy)]
pub enum Clock {
    /// The steps before this one.
    Step,
    /// The days from the start of the year to the start of this step.
    Day,
}

impl Clock {
    pub const ENTRIES: usize = 2;

    #[inline(always)]
    pub fn read<B: Backend>(self, at: B, table: Field) -> Real<B> {
        at.load_scalar(table, (self as usize).into())
    }
}

#[derive(Default)]
pub struct Data {
    /// Lookup tables, which are the same for all columns.
    pub tables: Vec<(&'static str, Vec<f64>)>,
    pub time_varying: Vec<Box<dyn TimeVaryingInput>>,
}

/// Fields that a file gives as a time series. A device holds two members of each: the records
/// before and after the present time.
pub trait TimeVaryingInput: Send + Sync {
    /// Each field's name, and its number of levels.
    fn fields(&self) -> Vec<(String, usize)>;

    /// What it holds, for the log.
    fn title(&self) -> &'static str;

    fn path(&self) -> &Path;

    fn time_axis(&self) -> Result<TimeAxis>;

    /// Whether twelve monthly records would repeat every year.
    fn may_be_climatology(&self) -> bool {
        true
    }

    /// An interval between records that is this many times the median one is refused as a gap.
    fn longest_gap(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether every record that a run needs is read before it starts, or only the first and the last.
    fn is_checked_whole(&self) -> bool {
        true
    }

    /// Comes before any read, with this rank's columns. Only the root checks the whole file.
    fn prepare(&self, _columns: &[Column], _: &Ranks) -> Result<()> {
        Ok(())
    }

    /// Each field as `[column][level]`, from the time record with this index.
    fn read(&self, record: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>>;
}

/// A field of a [`TimeVaryingInput`], interpolated linearly in time between its records.
#[derive(Clone, Copy)]
pub struct TimeVaryingField {
    pub(super) records: [Field; 2],
    /// A table of one entry: the interpolation weight of the later record, at the end of this step.
    pub(super) weight: Field,
}

impl TimeVaryingField {
    /// The name of that table among the data.
    pub fn weight_name(field: &str) -> String {
        format!("weight of {field}")
    }

    pub fn levels(&self) -> usize {
        self.records[0].levels()
    }

    /// Its present value on its only level.
    #[inline(always)]
    pub fn load<B: Backend>(&self, at: B) -> Real<B> {
        let [first, next] = self.records;
        at.load(first, 0).lerp(at.load(next, 0), at.load_scalar(self.weight, 0.into()))
    }

    /// Its present value on each lane's own level.
    #[inline(always)]
    pub fn gather<B: Backend>(&self, at: B, level: Real<B>) -> Real<B> {
        let [first, next] = self.records;
        at.gather(first, level).lerp(at.gather(next, level), at.load_scalar(self.weight, 0.into()))
    }
}
