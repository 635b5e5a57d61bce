//! The whole model, through its command and its public interface.

mod aerosol;
mod api;
mod bad_input;
mod checks;
mod cloud_columns;
mod cloud_model;
mod cloud_reference;
mod columns;
mod commands;
mod common;
mod conservation;
mod dataset;
mod dated_input;
mod diagnostics;
mod dynamics;
mod eamxx;
mod eamxx_defaults;
mod failures;
mod folders;
mod friction;
mod gridded_input;
mod history;
mod initial;
mod keys;
mod logs;
mod machines;
mod manual;
mod output_grids;
mod own_files;
mod physics_state;
mod planet;
mod plot;
mod radiation;
#[cfg(feature = "mpi")]
mod ranks;
mod real_files;
#[expect(dead_code, reason = "only the unit tests have property tests")]
#[path = "../../src/reference.rs"]
mod reference;
mod release;
mod reproducibility;
mod restarts;
mod schedule;
mod screen;
mod single_column;
mod sky;
mod spectra;
mod sweep;
mod transport;
