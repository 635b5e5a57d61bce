//! Writes NetCDF files that others can read while they grow.
//!
//! The classic formats take no locks, and count a record only once it is written.

use std::fs::File;
use std::path::{Path, PathBuf};

use netcdf::{AttributeValue, Extent, FileMut, Options};
use serde::{Deserialize, Serialize};

use super::FILL_VALUE;
use crate::{Error, Result};

/// The most that a variable, or one record of it, may hold in the 64-bit offset format.
const OFFSET_FORMAT_BYTES: usize = (1 << 32) - 4;

/// The one NaN that is written, since devices differ in the sign and payload of theirs.
const SINGLE_NAN: f32 = f32::from_bits(0x7fc0_0000);
const DOUBLE_NAN: f64 = f64::from_bits(0x7ff8_0000_0000_0000);

/// How numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[serde(alias = "float")]
    Single,
    /// EAMxx's `real` is the model's own precision.
    #[serde(alias = "real")]
    Double,
}

/// A variable of a new file.
pub struct Definition {
    pub name: String,
    pub dimensions: Vec<&'static str>,
    pub precision: Precision,
    pub attributes: Vec<(&'static str, String)>,
    /// Whether to declare a `_FillValue`.
    pub has_fill: bool,
    /// `None` for a variable that is written record by record.
    pub values: Option<Vec<f64>>,
}

/// All of a new file but its records.
pub struct Schema {
    pub attributes: Vec<(&'static str, AttributeValue)>,
    /// The record dimension has length 0.
    pub dimensions: Vec<(&'static str, usize)>,
    pub variables: Vec<Definition>,
}

impl Schema {
    pub fn create(&self, path: &Path) -> Result<()> {
        // libnetcdf has HDF5 probe the path, which prints an error stack if no file is there.
        File::create(path).map_err(|cause| Error::writing(path, cause))?;
        self.write(&local(path)?).map_err(|cause| Error::writing(path, cause))
    }

    fn needs_cdf5(&self) -> bool {
        self.variables.iter().any(|variable| {
            let used = self.dimensions.iter().filter(|it| variable.dimensions.contains(&it.0));
            let width = if variable.precision == Precision::Single { 4 } else { 8 };
            used.map(|it| it.1.max(1)).fold(width, usize::saturating_mul) > OFFSET_FORMAT_BYTES
        })
    }

    fn write(&self, path: &Path) -> netcdf::Result<()> {
        let format = if self.needs_cdf5() { Options::_64BIT_DATA } else { Options::_64BIT_OFFSET };
        let mut file = netcdf::create_with(path, format)?;
        for (name, value) in &self.attributes {
            file.add_attribute(name, value.clone())?;
        }
        for &(name, length) in &self.dimensions {
            file.add_dimension(name, length)?;
        }
        for Definition { name, dimensions, precision, attributes, has_fill, .. } in &self.variables
        {
            let (mut variable, fill): (_, AttributeValue) = match precision {
                Precision::Single => {
                    (file.add_variable::<f32>(name, dimensions)?, FILL_VALUE.into())
                }
                Precision::Double => {
                    (file.add_variable::<f64>(name, dimensions)?, f64::from(FILL_VALUE).into())
                }
            };
            for (name, text) in attributes {
                variable.put_attribute(name, text.as_str())?;
            }
            if *has_fill {
                variable.put_attribute("_FillValue", fill)?;
            }
        }
        file.enddef()?;
        for Definition { name, values, .. } in &self.variables {
            if let Some(values) = values {
                put(&mut file, name, None, values)?;
            }
        }
        file.close()
    }
}

/// Writes record number `record` of the named variables, and returns once it is on disk.
///
/// One variable is in memory at a time, and the file does not stay open.
pub fn append_record<'a>(
    path: &Path,
    record: usize,
    variables: impl IntoIterator<Item = (&'a str, Result<Vec<f64>>)>,
) -> Result<()> {
    let failed = |cause| Error::writing(path, cause);
    let mut file = netcdf::append(local(path)?).map_err(failed)?;
    for (name, values) in variables {
        put(&mut file, name, Some(record), &values?).map_err(failed)?;
    }
    file.sync().and_then(|()| file.close()).map_err(failed)?;
    let on_disk = File::open(path).and_then(|file| file.sync_data());
    on_disk.map_err(|cause| Error::writing(path, cause))
}

fn put(
    file: &mut FileMut,
    name: &str,
    record: Option<usize>,
    values: &[f64],
) -> netcdf::Result<()> {
    let mut variable = file.variable_mut(name).ok_or(netcdf::Error::NotFound(name.into()))?;
    let mut extents: Vec<Extent> =
        variable.dimensions().iter().map(|dimension| (0..dimension.len()).into()).collect();
    if let Some(record) = record {
        extents[0] = record.into();
    }
    if variable.vartype().size() == size_of::<f32>() {
        let narrow = |&value: &f64| if value.is_nan() { SINGLE_NAN } else { value as f32 };
        variable.put_values(&values.iter().map(narrow).collect::<Vec<_>>(), extents)
    } else {
        let plain = |&value: &f64| if value.is_nan() { DOUBLE_NAN } else { value };
        variable.put_values(&values.iter().map(plain).collect::<Vec<_>>(), extents)
    }
}

/// A form of `path` without `://`, which libnetcdf would take for a URL.
fn local(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(|cause| Error::writing(path, cause))?;
    Ok(absolute.components().collect())
}
