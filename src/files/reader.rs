//! Reads numbers from a NetCDF file, and refuses any that are absent or not real.

use std::fmt::Display;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use netcdf::types::{FloatType, IntType, NcVariableType};
use netcdf::{AttributeValue, Variable};

use super::{FILL_VALUE, length};
use crate::settings::suggestion;
use crate::{Error, Result};

/// An open NetCDF file that is known to be whole.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: netcdf::File,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = check_length(path).and_then(|()| open_local(path));
        let file = file.map_err(|cause| Error::input(format!("{}: {cause}", path.display())))?;
        Ok(Self { path: path.into(), file })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An input error that names this file.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.path.display()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.variables().any(|variable| variable.name() == name)
    }

    pub fn dimension(&self, name: &str) -> Option<usize> {
        self.file.dimensions().find(|it| it.name() == name).map(|it| it.len())
    }

    /// How many values a variable has.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.variable(name)?.len())
    }

    /// A variable's values, with its dimensions put in the order of `shape`.
    ///
    /// The file may have them in any order, and may have more of length 1.
    pub fn arranged(&self, name: &str, shape: &[(&str, usize)]) -> Result<Vec<f64>> {
        let stored = shape_of(&self.variable(name)?);
        let stride = |&(name, length): &(&str, usize)| {
            let index = stored.iter().position(|it| it.0 == name && it.1 == length)?;
            Some(size(&stored[index + 1..]))
        };
        let strides: Option<Vec<usize>> = shape.iter().map(stride).collect();
        let Some(strides) = strides.filter(|_| size(&stored) == size(shape)) else {
            return Err(self.error(format!(
                "`{name}` has the shape ({}), but ({}) is needed, in any order",
                listed(&stored),
                listed(shape)
            )));
        };
        let values = self.values(name)?;
        let source = |mut index: usize| {
            let mut source = 0;
            for ((_, length), stride) in shape.iter().zip(&strides).rev() {
                source += index % length * stride;
                index /= length;
            }
            source
        };
        Ok((0..values.len()).map(|index| values[source(index)]).collect())
    }

    /// A variable's values in the file's order, unpacked by `scale_factor` and `add_offset`.
    pub fn values(&self, name: &str) -> Result<Vec<f64>> {
        let variable = self.variable(name)?;
        let unreadable =
            |cause: &dyn Display| self.error(format!("cannot read `{name}` as numbers: {cause}"));
        let mut values = Vec::new();
        values.try_reserve_exact(variable.len()).map_err(|cause| unreadable(&cause))?;
        values.resize(variable.len(), 0.0);
        variable.get_values_into(&mut values, ..).map_err(|cause| unreadable(&cause))?;

        let fills = fill_values(&variable);
        let scale = numbers(&variable, "scale_factor").pop().unwrap_or(1.0);
        // Adding -0 changes no bit, not even a zero's sign.
        let offset = numbers(&variable, "add_offset").pop().unwrap_or(-0.0);
        for (index, value) in values.iter_mut().enumerate() {
            let is_fill = fills.contains(value) || (*value / FILL_VALUE as f64 - 1.0).abs() < 1e-6;
            let stored = std::mem::replace(value, *value * scale + offset);
            if is_fill || !value.is_finite() {
                let what =
                    if is_fill { format!("the fill value {stored:e}") } else { value.to_string() };
                return Err(self.error(format!(
                    "`{name}` holds {what} at ({}), counting from 0. Every value must be a real \
                     number; repair the file or make it again",
                    listed(&position(&variable, index))
                )));
            }
        }
        Ok(values)
    }

    fn variable(&self, name: &str) -> Result<Variable<'_>> {
        self.file.variables().find(|variable| variable.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.file.variables().map(|variable| variable.name()).collect();
            let advice = suggestion(name, names.iter().map(String::as_str));
            self.error(format!("has no variable `{name}`. {advice}"))
        })
    }
}

/// A global attribute of a file, which may be cut short, or may not be NetCDF at all.
pub fn text_attribute(path: &Path, name: &str) -> Option<String> {
    let file = path.is_file().then(|| open_local(path))?.ok()?;
    file.attribute(name)?.value().ok()?.try_into().ok()
}

/// A canonical path has no `://`, so libnetcdf cannot take it for a URL.
fn open_local(path: &Path) -> std::result::Result<netcdf::File, String> {
    netcdf::open(path.canonicalize().map_err(|cause| cause.to_string())?).map_err(|cause| {
        format!("cannot be opened: {cause}. It is damaged, or another program is writing it")
    })
}

fn check_length(path: &Path) -> std::result::Result<(), String> {
    let unreadable = |cause| format!("cannot be read: {cause}. Check the path of this local file");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("is a folder, pipe or device. Name a NetCDF file".into());
    }
    let actual = metadata.len();
    let cause = match length::promised(File::open(path).map_err(unreadable)?) {
        Ok(Some(promised)) if promised <= actual => return Ok(()),
        Ok(Some(promised)) => format!("is cut short: it has {actual} of {promised} bytes"),
        Ok(None) => {
            return Err("is not a NetCDF file, which is needed here. Unpack or convert it".into());
        }
        Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            format!("is cut short: it ends within its header, after {actual} bytes")
        }
        Err(cause) => format!("cannot be read: {cause}"),
    };
    Err(format!("{cause}. Copy or download it again"))
}

fn shape_of(variable: &Variable) -> Vec<(String, usize)> {
    variable.dimensions().iter().map(|dimension| (dimension.name(), dimension.len())).collect()
}

fn size<T>(shape: &[(T, usize)]) -> usize {
    shape.iter().map(|(_, length)| *length).fold(1, usize::saturating_mul)
}

fn listed(shape: &[(impl Display, usize)]) -> String {
    let parts: Vec<_> = shape.iter().map(|(name, number)| format!("{name} = {number}")).collect();
    parts.join(", ")
}

/// The index along each dimension.
fn position(variable: &Variable, mut index: usize) -> Vec<(String, usize)> {
    let mut position = shape_of(variable);
    for (_, length) in position.iter_mut().rev() {
        (index, *length) = (index / *length, index % *length);
    }
    position
}

/// The values that mark a gap: the variable's own, and NetCDF's default for its type.
fn fill_values(variable: &Variable) -> Vec<f64> {
    let mut fills = [numbers(variable, "_FillValue"), numbers(variable, "missing_value")].concat();
    let kind = variable.vartype();
    if kind == NcVariableType::Float(FloatType::F32) {
        // `missing_value` is often a double on a float variable.
        fills.iter_mut().for_each(|fill| *fill = f64::from(*fill as f32));
    }
    fills.extend(match kind {
        NcVariableType::Float(_) => Some(9.969_209_968_386_869e36),
        NcVariableType::Int(IntType::I16) => Some(-f64::from(i16::MAX)),
        NcVariableType::Int(IntType::I32) => Some(-f64::from(i32::MAX)),
        NcVariableType::Int(IntType::I64) => Some(-i64::MAX as f64),
        NcVariableType::Int(IntType::U16) => Some(u16::MAX.into()),
        NcVariableType::Int(IntType::U32) => Some(u32::MAX.into()),
        NcVariableType::Int(IntType::U64) => Some(u64::MAX as f64),
        _ => None,
    });
    fills
}

fn numbers(variable: &Variable, attribute: &str) -> Vec<f64> {
    match variable.attribute_value(attribute) {
        Some(Ok(AttributeValue::Doubles(list))) => list,
        Some(Ok(AttributeValue::Floats(list))) => list.into_iter().map(f64::from).collect(),
        Some(Ok(AttributeValue::Str(text))) => text.trim().parse().into_iter().collect(),
        Some(Ok(single)) => single.try_into().into_iter().collect(),
        _ => Vec::new(),
    }
}
