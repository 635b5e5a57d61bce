//! What a process reads beside the model's fields: tables, and data that follow the seasons.

use crate::Result;

/// The table whose one entry is how much of the month has passed at the coupling step's end.
pub const MONTH_FRACTION: &str = "month fraction";

#[derive(Default)]
pub struct Data {
    /// The same for all columns.
    pub tables: Vec<(&'static str, Vec<f64>)>,
    pub monthly: Option<Box<dyn Monthly>>,
}

/// Fields that are given for the start of each month. A device holds two members of each: this
/// month's and the next's.
pub trait Monthly: Send + Sync {
    /// Each field's name, and its number of levels.
    fn fields(&self) -> Vec<(&'static str, usize)>;

    /// Each field as `[column][level]`, in these global columns. January is month 0.
    fn read(&self, month: usize, columns: &[u32]) -> Result<Vec<Vec<f64>>>;
}
