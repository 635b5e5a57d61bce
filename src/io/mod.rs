//! The model's files: initial conditions, vertical coordinates, history, restarts, single columns
//! and the records of `qv.log`.

mod columns;
mod history;
mod initial;
mod layout;
mod manifest;
mod reanalysis;
mod regrid;
pub mod report;
mod restart;
mod scrip;
mod source;
#[cfg(test)]
mod tests;
mod vertical;

pub use crate::files::is_temporary_file;
pub use columns::{AFTER, ColumnFile, FAILURE_FILE};
pub use history::files::{folder_entries, history_files, is_history_file, split_name};
pub use history::options::{Averaging, ENSEMBLE_PREFIX, StreamOptions};
pub use history::output_grid::{OutputGrid, read_map};
pub use history::schema::{LAND_ATTRIBUTE, RunMetadata};
pub use history::stream::Stream;
pub use history::writer::{HistoryWriter, QUEUED_CHUNKS};
pub use initial::{GEOPOTENTIAL, InitialFile, read_topography};
pub use layout::{
    Layout, SUBLEVELS, TIME_BOUNDS, Variable, is_own_file, is_plane_coordinate, is_reserved_name,
    read_plane, version,
};
pub use manifest::entries::{FileKind, MANIFEST, MANIFEST_HEADING, Manifest, name_conflict};
pub use manifest::rollback::Rollback;
pub use reanalysis::{Reanalysis, ReanalysisState};
pub use regrid::Regridder;
pub use restart::file::{FORMAT_VERSION, RestartFile, RestartHeader, WINDOW_PREFIX, write_restart};
pub use restart::names::{RESTART_POINTER, restart_files};
pub use restart::record::{LogLengths, Record, Restart, StoredWindow};
pub use scrip::write_scrip;
pub use source::{Feed, Sink, Source};
pub use vertical::{read_levels, read_pressure_levels};
