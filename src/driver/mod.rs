//! Builds a model from a configuration, and runs it.
//!
//! A [`Config`] is checked and completed into [`Settings`]. A [`Blueprint`] plans their memory and
//! kernels without allocating. A [`Model`] is a blueprint on a device, and [`run`] gives it a
//! folder, logs, history and restarts.

mod averages;
mod blueprint;
mod budget;
mod catalogue;
mod collect;
mod config;
mod dated;
mod diagnostics;
mod domain;
mod dry_mass;
mod eamxx;
mod error_norms;
mod failure;
mod fields;
mod folder;
mod hosted;
mod idle;
mod initial;
mod inject;
mod intervals;
mod logs;
mod model;
mod monitor;
mod options;
mod output;
mod overrides;
mod physics_state;
mod planner;
mod plausible;
mod post_mortem;
mod progress;
pub mod report;
mod resolved;
mod restart;
mod resume;
mod run;
mod schedule;
mod schema;
mod settings;
mod start;
mod streams;
mod summary;
mod suppliers;
mod tendencies;
#[cfg(test)]
mod tests;
mod time;
mod uncomputed;
mod upgrade;

pub use blueprint::Blueprint;
pub use catalogue::list_fields;
pub use config::Config;
pub use folder::first_free;
pub use hosted::{Hosted, Request};
pub use idle::IdleKey;
pub use intervals::held_intervals;
pub use model::Model;
pub use output::variable;
pub use post_mortem::AFTER;
pub use progress::{say, years_per_day};
pub use run::{Ending, Stop};
pub use schema::json_schema;
pub use settings::Settings;
pub use start::{Earlier, run};
pub use summary::Summary;
