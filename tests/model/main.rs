//! The whole model, through its command and its public interface.

mod api;
mod bad_input;
mod checks;
mod commands;
mod common;
mod conservation;
mod dynamics;
mod failures;
mod folders;
mod history;
mod plot;
#[cfg(feature = "mpi")]
mod ranks;
mod real_files;
#[expect(dead_code, reason = "only the unit tests have property tests")]
#[path = "../../src/reference.rs"]
mod reference;
mod reproducibility;
mod restarts;
mod schedule;
mod transport;
