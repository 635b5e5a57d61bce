//! A global atmosphere model for GPUs that gives the same bits on any device.

mod calendar;
mod analysis;
mod driver;
mod error;
mod files;
mod grid;
mod io;
#[cfg(test)]
mod reference;
mod settings;

pub use error::{Error, ErrorKind, Result};
