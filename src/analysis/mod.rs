//! Tools that read runs.

mod bench;
mod clock;
mod diff;
mod fields;
mod folder;
mod line;
mod log;
mod plot;
mod replay;
mod text;
mod verify;
mod water;

pub use bench::Benchmark;
pub use diff::{Comparison, diff};
pub use plot::{Plot, Times, View};
pub use replay::replay;
pub use verify::{Test, Verification};
