//! Tools that read runs.

mod bench;
mod clock;
mod diff;
mod fields;
mod folder;
mod history;
mod line;
mod log;
mod plot;
mod replay;
mod spectra;
mod sweep;
mod text;
mod timeline;
mod verify;
mod water;

pub use bench::Benchmark;
pub use diff::{Comparison, diff};
pub use history::Times;
pub use plot::{Plot, View};
pub use replay::replay;
pub use spectra::Spectrum;
pub use sweep::{Sweep, Variation};
pub use verify::{Test, Verification};
