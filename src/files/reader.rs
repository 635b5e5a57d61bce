//! Opens a NetCDF file, and gives its contents as they are stored.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use netcdf::types::{FloatType, NcVariableType};
use netcdf::{AttributeValue, Extent, Variable};

use super::Precision;
use super::header::{self, Format};
use crate::settings::suggestion;
use crate::{Error, Result};

/// An open NetCDF file.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: netcdf::File,
    format: Format,
    length: u64,
    warnings: Mutex<BTreeSet<String>>,
}

impl Reader {
    /// Rejects a truncated file.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_if(path, |format, length| format.length() <= length)
    }

    /// A file inside the binary. Not every build of libnetcdf can read from memory.
    pub fn built_in(bytes: &[u8]) -> Result<Self> {
        let file =
            tempfile::NamedTempFile::new().and_then(|mut it| it.write_all(bytes).map(|()| it));
        let unwritable = |cause| {
            Error::input(format!(
                "cannot unpack the built-in data: {cause}. Set TMPDIR to a folder with 5 MB free"
            ))
        };
        Ok(Self { path: "built-in data".into(), ..Self::open(file.map_err(unwritable)?.path())? })
    }

    /// Accepts a file that ends within its records.
    pub fn open_unfinished(path: &Path) -> Result<Self> {
        Self::open_if(path, |format, length| {
            matches!(format, Format::Classic(_)) || format.length() <= length
        })
    }

    fn open_if(path: &Path, is_long_enough: fn(&Format, u64) -> bool) -> Result<Self> {
        let named = |cause| Error::input(format!("{}: {cause}", path.display()));
        let (format, length) = read_format(path, is_long_enough).map_err(named)?;
        let file = open_local(path).map_err(named)?;
        Ok(Self { path: path.into(), file, format, length, warnings: Mutex::default() })
    }

    /// Whether it has one of the formats before NetCDF-4, which alone a `Writer` can change.
    pub fn is_classic(&self) -> bool {
        matches!(self.format, Format::Classic(_))
    }

    /// Whether bytes follow the data, as when a record was begun and never counted.
    pub fn has_excess(&self) -> bool {
        self.is_classic() && self.length > self.format.length()
    }

    /// The time records that the file holds in full.
    pub fn whole_records(&self) -> usize {
        match &self.format {
            Format::Classic(placement) if placement.records > 0 => {
                placement.whole_records(self.length) as usize
            }
            _ => self.dimension("time").unwrap_or(0),
        }
    }

    /// Refuses a file with a time dimension whose length is not 1.
    pub fn check_one_record(&self) -> Result<()> {
        match self.find_dimension("time").map(|it| it.1) {
            None | Some(1) => Ok(()),
            Some(0) => Err(self.error("has no time record. Give a file that holds a snapshot")),
            Some(records) => Err(self.error(format!(
                "has {records} time records, but one is needed. \
                 To cut out the last: ncks -d time,{} IN.nc OUT.nc",
                records - 1
            ))),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An input error that names this file.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.path.display()))
    }

    pub(super) fn warn_once(&self, message: String) {
        if self.warnings.lock().is_ok_and(|mut given| given.insert(message.clone())) {
            tracing::warn!("warning: {}: {message}", self.path.display());
        }
    }

    /// How the file spells a variable: exactly so, or else in another letter case.
    pub fn find(&self, name: &str) -> Option<String> {
        let alike = self.names().into_iter().filter(|it| it.eq_ignore_ascii_case(name));
        alike.min_by_key(|it| it != name)
    }

    /// How the file spells a dimension, with its length.
    pub fn find_dimension(&self, name: &str) -> Option<(String, usize)> {
        let all = self.file.dimensions().map(|it| (it.name(), it.len()));
        all.filter(|it| it.0.eq_ignore_ascii_case(name)).min_by_key(|it| it.0 != name)
    }

    /// A variable's attribute `units`, or nothing.
    pub fn units(&self, name: &str) -> String {
        let spellings = ["units", "Units", "UNITS", "unit"];
        spellings.into_iter().find_map(|it| self.attribute(Some(name), it)).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.variables().any(|variable| variable.name() == name)
    }

    pub fn dimension(&self, name: &str) -> Option<usize> {
        self.file.dimensions().find(|it| it.name() == name).map(|it| it.len())
    }

    pub(super) fn is_record_dimension(&self, name: &str) -> bool {
        self.file.dimensions().any(|it| it.name() == name && it.is_unlimited())
    }

    pub fn has_groups(&self) -> bool {
        self.file.groups().is_ok_and(|mut groups| groups.next().is_some())
    }

    /// The variables, in the file's order.
    pub fn names(&self) -> Vec<String> {
        self.file.variables().map(|variable| variable.name()).collect()
    }

    /// The name and length of each of a variable's dimensions.
    pub fn shape(&self, name: &str) -> Result<Vec<(String, usize)>> {
        Ok(self.variable(name)?.dimensions().iter().map(|it| (it.name(), it.len())).collect())
    }

    /// How many values a variable has.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(size(&self.shape(name)?))
    }

    /// A variable's length along a dimension (1 if it lacks it), and its values at each index.
    pub fn columns_of(&self, name: &str, dimension: &str) -> Result<(usize, usize)> {
        let (along, across): (Vec<_>, Vec<_>) =
            self.shape(name)?.into_iter().partition(|it| it.0 == dimension);
        Ok((size(&along), size(&across)))
    }

    /// `None` unless the variable holds floating-point numbers.
    pub fn precision(&self, name: &str) -> Option<Precision> {
        match self.variable(name).ok()?.vartype() {
            NcVariableType::Float(FloatType::F32) => Some(Precision::Single),
            NcVariableType::Float(FloatType::F64) => Some(Precision::Double),
            _ => None,
        }
    }

    /// An attribute of a variable, or of the file, as text.
    pub fn attribute(&self, variable: Option<&str>, name: &str) -> Option<String> {
        let value = match variable {
            Some(variable) => self.variable(variable).ok()?.attribute_value(name)?,
            None => self.file.attribute(name)?.value(),
        };
        value.ok().map(as_text)
    }

    /// The global attributes, as text.
    pub fn attributes(&self) -> Vec<(String, String)> {
        let all = self.file.attributes();
        all.filter_map(|it| Some((it.name().into(), as_text(it.value().ok()?)))).collect()
    }

    /// A hyperslab of a variable, with a range for each dimension. Nothing is unpacked or checked.
    pub fn stored(&self, name: &str, block: &[Range<usize>]) -> Result<Vec<f64>> {
        let variable = self.variable(name)?;
        let unreadable =
            |cause: &dyn Display| self.error(format!("cannot read `{name}` as numbers: {cause}"));
        let count = block.iter().map(Range::len).fold(1, usize::saturating_mul);
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(|cause| unreadable(&cause))?;
        values.resize(count, 0.0);
        if count > 0 {
            let extents: Vec<Extent> = block.iter().map(|range| range.clone().into()).collect();
            variable.get_values_into(&mut values, extents).map_err(|cause| unreadable(&cause))?;
        }
        Ok(values)
    }

    /// As [`Self::stored`], for `part` of one dimension and all of the others.
    pub fn stored_part(&self, name: &str, dimension: &str, part: Range<usize>) -> Result<Vec<f64>> {
        self.stored(name, &block(&self.shape(name)?, dimension, part))
    }

    pub fn stored_whole(&self, name: &str) -> Result<Vec<f64>> {
        self.stored(name, &whole(&self.shape(name)?))
    }

    /// The rows of a variable of characters, without their padding.
    pub fn words(&self, name: &str) -> Result<Vec<String>> {
        let width = self.shape(name)?.last().map_or(1, |it| it.1.max(1));
        let bytes = self.variable(name)?.get_raw_values(..);
        let bytes = bytes.map_err(|cause| self.error(format!("cannot read `{name}`: {cause}")))?;
        let word = |row| String::from_utf8_lossy(row).trim_matches([' ', '\0']).into();
        Ok(bytes.chunks(width).map(word).collect())
    }

    pub(super) fn variable(&self, name: &str) -> Result<Variable<'_>> {
        self.file.variables().find(|variable| variable.name() == name).ok_or_else(|| {
            let advice = suggestion(name, self.names().iter().map(String::as_str));
            self.error(format!("has no variable `{name}`. {advice}"))
        })
    }
}

/// Whether this is a plain file that begins as NetCDF does. A pipe is left unread.
pub fn is_netcdf(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && header::is_signature(&start)
}

/// A global attribute of a file, which may be cut short, or may not be NetCDF at all.
pub fn text_attribute(path: &Path, name: &str) -> Option<String> {
    Reader::open_unfinished(path).ok()?.attribute(None, name)
}

/// A canonical path has no `://`, so libnetcdf cannot take it for a URL.
fn open_local(path: &Path) -> std::result::Result<netcdf::File, String> {
    crate::compute::hdf5::silence();
    netcdf::open(path.canonicalize().map_err(|cause| cause.to_string())?).map_err(|cause| {
        format!("cannot be opened: {cause}. It is damaged, or another program is writing it")
    })
}

/// With the actual length.
fn read_format(
    path: &Path,
    is_long_enough: fn(&Format, u64) -> bool,
) -> std::result::Result<(Format, u64), String> {
    let unreadable = |cause| format!("cannot be read: {cause}. Check the path of this local file");
    if !path.exists() && path.to_string_lossy().contains('*') {
        let cause = "is a pattern, but one file is needed here";
        return Err(format!(
            "{cause}. Join variables with `cdo merge`, and times with `cdo mergetime`"
        ));
    }
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("is a folder, pipe or device. Name a NetCDF file".into());
    }
    let actual = metadata.len();
    let cause = match header::read(File::open(path).map_err(unreadable)?) {
        Ok(Some(format)) if is_long_enough(&format, actual) => return Ok((format, actual)),
        Ok(Some(format)) => format!("is cut short: it has {actual} of {} bytes", format.length()),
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

pub(super) fn size<T>(shape: &[(T, usize)]) -> usize {
    shape.iter().map(|(_, length)| *length).fold(1, usize::saturating_mul)
}

pub(super) fn whole(shape: &[(String, usize)]) -> Vec<Range<usize>> {
    shape.iter().map(|(_, length)| 0..*length).collect()
}

fn block(shape: &[(String, usize)], dimension: &str, part: Range<usize>) -> Vec<Range<usize>> {
    shape.iter().map(|it| if it.0 == dimension { part.clone() } else { 0..it.1 }).collect()
}

/// Floating-point numbers get the shortest digits that give their bits back.
fn as_text(value: AttributeValue) -> String {
    use AttributeValue::*;
    fn joined(list: &[impl ToString]) -> String {
        list.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
    match value {
        Str(text) => text,
        Strs(list) => joined(&list),
        Uchar(number) => number.to_string(),
        Uchars(list) => joined(&list),
        Schar(number) => number.to_string(),
        Schars(list) => joined(&list),
        Ushort(number) => number.to_string(),
        Ushorts(list) => joined(&list),
        Short(number) => number.to_string(),
        Shorts(list) => joined(&list),
        Uint(number) => number.to_string(),
        Uints(list) => joined(&list),
        Int(number) => number.to_string(),
        Ints(list) => joined(&list),
        Ulonglong(number) => number.to_string(),
        Ulonglongs(list) => joined(&list),
        Longlong(number) => number.to_string(),
        Longlongs(list) => joined(&list),
        Float(number) => number.to_string(),
        Floats(list) => joined(&list),
        Double(number) => number.to_string(),
        Doubles(list) => joined(&list),
    }
}
