//! Builds a model from a configuration, and runs it.
//!
//! A [`Config`] is checked and completed into [`Settings`]. A [`Blueprint`] plans their memory and
//! kernels without allocating. A [`Model`] is a blueprint on a device, and [`run`] gives it a
//! folder, logs, history and restarts.

mod averages;
mod blueprint;
mod budget;
mod collect;
mod config;
mod domain;
mod editions;
mod error_norms;
mod failure;
mod fields;
mod folder;
mod initial;
mod inject;
mod logs;
mod model;
mod monitor;
mod options;
mod output;
mod planner;
mod plausible;
mod post_mortem;
mod progress;
pub mod report;
mod restart;
mod run;
mod schedule;
mod seasons;
mod settings;
mod start;
mod tendencies;
#[cfg(test)]
mod tests;

pub use blueprint::Blueprint;
pub use config::Config;
pub use folder::first_free;
pub use model::Model;
pub use output::variable;
pub use post_mortem::AFTER;
pub use progress::{say, years_per_day};
pub use run::Ending;
pub use settings::Settings;
pub use start::{Earlier, run};
