//! A history stream: which file takes each snapshot.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::history_files::{dated_files, expand, split_name};
use super::history_layout::{Description, schema};
use super::layout::{Variable, is_own_file};
use super::snapshots::Snapshot;
use super::{Averaging, StreamOptions, Target};
use crate::calendar::Date;
use crate::constants::SECONDS_PER_DAY;
use crate::files::{Reader, Schema, rewrite};
use crate::{Error, Result};

/// A series of history files.
pub struct Stream {
    folder: PathBuf,
    options: StreamOptions,
    variables: Vec<Variable>,
    /// The grid of its files, if that is not the physics'.
    pub target: Option<Arc<Target>>,
    /// The file that has room, and the number of snapshots in it.
    current: Option<(PathBuf, usize)>,
}

impl Stream {
    pub fn new(folder: &Path, options: StreamOptions, variables: Vec<Variable>) -> Self {
        Self { folder: folder.into(), options, variables, target: None, current: None }
    }

    /// Continues the newest file, if it is laid out as this stream's would be and has room.
    pub fn resume(&mut self, description: &Description) -> Result<()> {
        let Some(path) = self.own_files().next() else { return Ok(()) };
        let records = Reader::open(&path)?.whole_records();
        self.continue_in(path.clone(), records);
        if self.current.is_some() {
            expand(&path)?;
            let is_alike = self.schema(description).describes(&Reader::open(&path)?);
            self.current.take_if(|_| !is_alike);
        }
        Ok(())
    }

    fn schema(&self, description: &Description) -> Schema {
        schema(description, &self.options, &self.variables, self.target.as_deref())
    }

    /// Newest first.
    fn own_files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let series = self.series();
        dated_files(&self.folder, |it| it == series).into_iter().filter(|path| is_own_file(path))
    }

    /// Compresses its full files, or `all`, if it is to.
    pub fn compress(&self, all: bool) -> Result<()> {
        if self.options.compression == 0 {
            return Ok(());
        }
        let is_open = |path: &PathBuf| self.current.as_ref().is_some_and(|it| it.0 == *path);
        let is_plain = |path: &PathBuf| Reader::open(path).is_ok_and(|it| it.is_classic());
        let mut due = self.own_files().filter(|path| (all || !is_open(path)) && is_plain(path));
        due.try_for_each(|path| rewrite(&path, Some(self.options.compression)))
    }

    /// Finds the next snapshot its place. Its `window` is in seconds from the run's start, and for
    /// an instant has no length. Snapshots must be written in this order.
    pub fn next(&mut self, description: &Description, window: [u64; 2]) -> Result<Snapshot> {
        let days = window.map(|seconds| seconds as f64 / SECONDS_PER_DAY as f64);
        let date = description.start.plus_seconds(window[0], description.calendar);
        let period = |date| self.options.file_max_storage_type.period(date);
        let is_current = |(path, _): &(PathBuf, _)| {
            split_name(path).is_some_and(|(_, first)| period(first) == period(date))
        };
        let (path, earlier, schema) = match self.current.clone().filter(is_current) {
            Some((path, earlier)) => (path, earlier, None),
            None => (self.new_path(date)?, 0, Some(self.schema(description))),
        };
        self.continue_in(path.clone(), earlier + 1);
        let bounds = (self.options.averaging_type != Averaging::Instant).then_some(days);
        let (variables, target) = (self.variables.clone(), self.target.clone());
        let columns = description.physics_grid.column_count(description.ne);
        Ok(Snapshot { path, schema, days: days[1], bounds, variables, columns, target })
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

    fn new_path(&self, date: Date) -> Result<PathBuf> {
        let named = |stamp: String| self.folder.join(format!("{}.{stamp}.nc", self.series()));
        // A second file of one period has the whole stamp.
        let of_period = self.options.file_max_storage_type.period(date).map(named);
        let path = of_period.filter(|it| !it.exists()).unwrap_or_else(|| named(date.stamp()));
        if Reader::open(&path).is_ok() && !is_own_file(&path) {
            return Err(Error::input(format!(
                "{} exists, and ferrel did not write it. Move it, or change `filename_prefix`",
                path.display()
            )));
        }
        Ok(path)
    }
}
