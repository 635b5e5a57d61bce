//! A history stream: its options, and which file takes each snapshot.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::history_files::dated_files;
use super::history_layout::{Description, schema};
use super::layout::{Variable, is_own_file};
use super::snapshots::Snapshot;
use crate::calendar::Span;
use crate::constants::SECONDS_PER_DAY;
use crate::files::{Precision, Reader};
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

impl Averaging {
    pub(super) const ALL: [Self; 4] = [Self::Instant, Self::Average, Self::Min, Self::Max];

    /// As in EAMxx's file names and attributes.
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Instant => "INSTANT",
            Self::Average => "AVERAGE",
            Self::Min => "MIN",
            Self::Max => "MAX",
        }
    }

    /// As in CF's `cell_methods`.
    pub fn method(self) -> &'static str {
        match self {
            Self::Instant => "point",
            Self::Average => "mean",
            Self::Min => "minimum",
            Self::Max => "maximum",
        }
    }
}

options! {
    /// One entry of `output`.
    pub struct StreamOptions {
        /// The start of each file's name.
        filename_prefix: String = DEFAULT_PREFIX.into();
        /// What a snapshot holds: `instant`, or the `average`, `min` or `max` since the last one.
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
        Err(if self.fields.is_empty() {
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

    /// Continues the newest file, if it is laid out as this stream's would be and has room.
    pub fn resume(&mut self, description: &Description) -> Result<()> {
        let series = self.series();
        let files = dated_files(&self.folder, |it| it == series);
        let Some(path) = files.into_iter().find(|path| is_own_file(path)) else { return Ok(()) };
        let file = Reader::open(&path)?;
        if schema(description, &self.options, &self.variables).describes(&file) {
            self.continue_in(path, file.whole_records());
        }
        Ok(())
    }

    /// Finds the next snapshot its place. Its `window` is in seconds from the run's start, and for
    /// an instant has no length. Snapshots must be written in this order.
    pub fn next(&mut self, description: &Description, window: [u64; 2]) -> Result<Snapshot> {
        let days = window.map(|seconds| seconds as f64 / SECONDS_PER_DAY as f64);
        let (path, earlier, schema) = match self.current.clone() {
            Some((path, earlier)) => (path, earlier, None),
            None => {
                let schema = schema(description, &self.options, &self.variables);
                (self.new_path(description, window[0])?, 0, Some(schema))
            }
        };
        self.continue_in(path.clone(), earlier + 1);
        let bounds = (self.options.averaging_type != Averaging::Instant).then_some(days);
        Ok(Snapshot { path, schema, days: days[1], bounds, variables: self.variables.clone() })
    }

    fn continue_in(&mut self, path: PathBuf, snapshots: usize) {
        let has_room = self.options.max_snapshots_per_file.is_none_or(|most| snapshots < most);
        self.current = has_room.then_some((path, snapshots));
    }

    /// A file's name up to its date.
    fn series(&self) -> String {
        let (frequency, units) = self.options.frequency.as_frequency();
        let kind = self.options.averaging_type.label();
        format!("{}.{kind}.{units}_x{frequency}", self.options.filename_prefix)
    }

    fn new_path(&self, description: &Description, elapsed_seconds: u64) -> Result<PathBuf> {
        let stamp = description.start.plus_seconds(elapsed_seconds, description.calendar).stamp();
        let path = self.folder.join(format!("{}.{stamp}.nc", self.series()));
        if Reader::open(&path).is_ok() && !is_own_file(&path) {
            return Err(Error::input(format!(
                "{} exists, and ferrel did not write it. Move it, or change `filename_prefix`",
                path.display()
            )));
        }
        Ok(path)
    }
}
