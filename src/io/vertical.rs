//! Reads hybrid coefficients.

use std::path::Path;

use crate::files::Reader;
use crate::grid::Levels;
use crate::{Error, Result};

/// The levels in a NetCDF file with `hyai` and `hybi`.
pub fn read_levels(path: &Path) -> Result<Levels> {
    if path.extension().is_some_and(|extension| extension == "ascii") {
        return Err(Error::input(format!(
            "{}: HOMME's text form is not read. Give a NetCDF file with hyai and hybi",
            path.display()
        )));
    }
    levels_in(&Reader::open(path)?)
}

pub(super) fn levels_in(file: &Reader) -> Result<Levels> {
    let pair = |a, b| -> Result<_> { Ok([file.values(a)?, file.values(b)?]) };
    let interfaces = pair("hyai", "hybi")?;
    let midpoints = (file.has("hyam") && file.has("hybm")).then(|| pair("hyam", "hybm"));
    let reference_pressure = if file.has("P0") { file.values("P0")?.pop() } else { None };
    Levels::from_coefficients(interfaces, midpoints.transpose()?, reference_pressure)
        .map_err(|cause| file.error(cause))
}
