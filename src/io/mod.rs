//! The model's files: initial states, levels and history.

mod history;
mod history_layout;
mod initial;
#[cfg(test)]
mod tests;
mod vertical;

pub use history::{Stream, StreamOptions, is_history_file};
pub use history_layout::{Description, Layout, Variable, is_reserved_name};
pub use initial::{InitialFile, read_topography};
pub use vertical::read_levels;
