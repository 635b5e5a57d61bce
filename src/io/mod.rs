//! The model's files: initial states, levels, history, restarts and single columns.

mod columns;
mod history;
mod history_files;
mod history_layout;
mod initial;
mod layout;
mod restart;
mod restart_files;
mod snapshots;
mod source;
#[cfg(test)]
mod tests;
mod vertical;

pub use crate::files::is_temporary_file;
pub use columns::ColumnFile;
pub use history::{Averaging, Stream, StreamOptions};
pub use history_files::{history_files, is_history_file, trim_history};
pub use history_layout::Description;
pub use initial::{InitialFile, read_topography};
pub use layout::{Layout, Variable, is_own_file, is_reserved_name};
pub use restart::{RestartFile, RestartHeader, write_restart};
pub use restart_files::{RESTART_POINTER, own_restarts, restart_files, resumable_restarts};
pub use snapshots::{QUEUED_CHUNKS, Scribe};
pub use source::{Sink, Source};
pub use vertical::read_levels;
