//! Tools that read runs.

mod bench;
mod clock;
mod diff;
mod folder;
mod line;
mod log;
mod text;
mod water;

pub use bench::Benchmark;
pub use diff::{Comparison, diff};
