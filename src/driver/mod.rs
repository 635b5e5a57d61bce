//! Builds a model from a configuration, and runs it.
//!
//! A [`Config`] is checked and completed into [`Settings`]. A [`Blueprint`] plans their memory and
//! kernels without allocating. A [`Model`] is a blueprint on a device, and [`run`] gives it a
//! folder, logs and history.

mod blueprint;
mod config;
mod fields;
mod folder;
mod initial;
mod inject;
mod model;
mod monitor;
mod options;
mod output;
mod progress;
pub mod report;
mod run;
mod schedule;
mod settings;
#[cfg(test)]
mod tests;

pub use blueprint::Blueprint;
pub use config::Config;
pub use model::Model;
pub use progress::{say, years_per_day};
pub use run::{Destination, run};
pub use settings::Settings;
