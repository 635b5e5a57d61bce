//! Tools that read runs.

mod clock;
mod diff;
mod folder;
mod line;
mod log;
mod text;
mod water;

pub use diff::{Comparison, diff};
