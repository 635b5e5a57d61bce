//! Takes a file's values from the model a chunk at a time.

use super::layout::COORDINATES;
use crate::Result;
use crate::files::Writer;

/// Takes a chunk: its first column, then its values as `[column][component][level]`.
pub type Sink<'a> = &'a mut dyn FnMut(usize, &[f64]) -> Result<()>;

/// Feeds the sink the named variable, in consecutive chunks that cover all columns.
pub type Source<'a> = &'a mut dyn FnMut(&str, Sink) -> Result<()>;

/// Writes `lat`, `lon` and `area`.
pub fn write_coordinates(file: &Writer, source: Source) -> Result<()> {
    COORDINATES.iter().try_for_each(|(name, ..)| copy(file, name, source))
}

/// Adds a record with the time in days and the named fields, and returns once it is on disk.
pub fn write_record<'a>(
    file: &mut Writer,
    days: f64,
    names: impl IntoIterator<Item = &'a String>,
    source: Source,
) -> Result<()> {
    file.append_record(|file| {
        file.put("time", 0, &[days])?;
        names.into_iter().try_for_each(|name| copy(file, name, source))
    })
}

fn copy(file: &Writer, name: &str, source: Source) -> Result<()> {
    let count = file.count(name)?;
    let width = count / file.count("lat")?.max(1);
    let gap = || file.error(format!("some values of `{name}` did not arrive"));
    let mut written = 0;
    source(name, &mut |first, values| {
        if first * width != written {
            return Err(gap());
        }
        file.put(name, written, values)?;
        written += values.len();
        Ok(())
    })?;
    if written == count { Ok(()) } else { Err(gap()) }
}
