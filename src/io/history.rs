//! A history stream: its options, and which file takes each snapshot.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::history_layout::{Description, SOURCE_PREFIX, Variable, schema};
use crate::calendar::{Date, Span};
use crate::files::{self, Precision, Reader};
use crate::settings::{DEFAULT_PREFIX, options};
use crate::{Error, Result};

/// Leaves room for the rest of a name within the usual 255 bytes.
const LONGEST_PREFIX: usize = 180;

/// What a snapshot holds of the time since the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Averaging {
    Instant,
    Average,
    Min,
    Max,
}

options! {
    /// One entry of `output`.
    pub struct StreamOptions {
        /// The start of each file's name.
        filename_prefix: String = DEFAULT_PREFIX.into();
        /// What a snapshot holds. This version writes only `instant`.
        averaging_type: Averaging = Averaging::Instant;
        /// The time between snapshots.
        frequency: Span = Span::days(1);
        /// `single` or `double`; EAMxx's `float` and `real` mean these.
        floating_point_precision: Precision = Precision::Single;
        /// The fields to write.
        fields: Vec<String> = Vec::new();
        /// A new file begins after this many snapshots. Default: no limit.
        max_snapshots_per_file: Option<usize> = None, 1..;
        /// Leaves out the initial state.
        skip_t0_output: bool = false;
    }
}

impl StreamOptions {
    /// An error is the key at fault and a message.
    pub fn validate(&self) -> std::result::Result<(), (&'static str, String)> {
        let prefix = &self.filename_prefix;
        let mut seen = HashSet::new();
        Err(if self.averaging_type != Averaging::Instant {
            ("averaging_type", "this version writes only instant history. Use `instant`".into())
        } else if self.fields.is_empty() {
            ("fields", "names no field. List some, as in [ps, T_mid]".into())
        } else if let Some(field) = self.fields.iter().find(|&field| !seen.insert(field)) {
            ("fields", format!("`{field}` is listed twice. Remove one"))
        } else if self.frequency.is_zero() {
            ("frequency", "must be above zero, as in `6 hours`".into())
        } else if prefix.trim().is_empty()
            || prefix.len() > LONGEST_PREFIX
            || prefix.contains(|letter: char| "/\\".contains(letter) || letter.is_control())
        {
            let message = format!(
                "must be a plain name of 1 to {LONGEST_PREFIX} bytes, without a slash. \
                 --out chooses the folder"
            );
            ("filename_prefix", message)
        } else {
            return Ok(());
        })
    }
}

/// A series of history files.
pub struct Stream {
    folder: PathBuf,
    options: StreamOptions,
    variables: Vec<Variable>,
    /// The file that has room, and the number of snapshots in it.
    current: Option<(PathBuf, usize)>,
}

impl Stream {
    pub fn new(folder: &Path, options: StreamOptions, variables: Vec<Variable>) -> Self {
        Self { folder: folder.into(), options, variables, current: None }
    }

    /// Adds a snapshot, and returns its file once it is on disk.
    ///
    /// `values` gives a variable by name, as `[column][component][level]`.
    pub fn write(
        &mut self,
        description: &Description,
        elapsed_seconds: u64,
        mut values: impl FnMut(&str) -> Result<Vec<f64>>,
    ) -> Result<PathBuf> {
        let (path, record) = match self.current.clone() {
            Some(current) => current,
            None => (self.create(description, elapsed_seconds)?, 0),
        };
        let time = ("time", Ok(vec![elapsed_seconds as f64 / 86_400.0]));
        let fields = self.variables.iter().map(|it| (it.name.as_str(), values(&it.name)));
        files::append_record(&path, record, std::iter::once(time).chain(fields))?;
        let has_room = self.options.max_snapshots_per_file != Some(record + 1);
        self.current = has_room.then(|| (path.clone(), record + 1));
        Ok(path)
    }

    fn create(&self, description: &Description, elapsed_seconds: u64) -> Result<PathBuf> {
        let prefix = &self.options.filename_prefix;
        let (frequency, units) = self.options.frequency.as_frequency();
        let stamp = description.start.plus_seconds(elapsed_seconds, description.calendar).stamp();
        let path = self.folder.join(format!("{prefix}.INSTANT.{units}_x{frequency}.{stamp}.nc"));
        if Reader::open(&path).is_ok() && !is_history_file(&path) {
            return Err(Error::input(format!(
                "{} exists, and ferrel did not write it. Move it, or change `filename_prefix`",
                path.display()
            )));
        }
        schema(description, &self.options, &self.variables).create(&path)?;
        Ok(path)
    }
}

/// Whether a stream wrote this file, as told by both its name and its contents.
pub fn is_history_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let parts: Vec<_> = name.rsplitn(5, '.').collect();
    matches!(parts[..], ["nc", stamp, frequency, "INSTANT", _]
        if stamp.parse::<Date>().is_ok() && frequency.contains("_x"))
        && files::text_attribute(path, "source").is_some_and(|it| it.starts_with(SOURCE_PREFIX))
}
