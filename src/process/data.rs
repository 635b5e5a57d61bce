//! What a process reads beside the model's fields: tables, the clock, and data that follow the seasons.

use crate::Result;
use crate::compute::{Backend, Field, Real};
use crate::grid::Column;

/// The name of the table behind [`Clock`].
pub const CLOCK: &str = "clock";

/// The entries of that table.
#[derive(Clone, Copy)]
pub enum Clock {
    /// The steps before this one.
    Step,
    /// The days from the start of the year to the start of this step.
    Day,
    /// At this step's end, the part of the way between the two records of a [`Monthly`].
    SinceMonthStart,
    SinceMidMonth,
}

impl Clock {
    pub const ENTRIES: usize = 4;

    #[inline(always)]
    pub fn read<B: Backend>(self, at: B, table: Field) -> Real<B> {
        at.load_scalar(table, (self as usize).into())
    }
}

#[derive(Default)]
pub struct Data {
    /// The same for all columns.
    pub tables: Vec<(&'static str, Vec<f64>)>,
    pub monthly: Option<Box<dyn Monthly>>,
}

/// Fields that are given for each month. A device holds two members of each: the records before
/// and after the present.
pub trait Monthly: Send + Sync {
    /// Each field's name, and its number of levels.
    fn fields(&self) -> Vec<(String, usize)>;

    /// Whether a record holds in the middle of its month, and not at its start.
    fn is_mid_month(&self) -> bool;

    /// Each field as `[column][level]`. January is month 0.
    fn read(&self, month: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>>;
}
