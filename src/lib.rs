//! A global atmosphere model for GPUs that gives the same bits on any device.
//!
//! ```
//! use ferrel::{Config, DeviceChoice, Model};
//!
//! let mut config = Config::load("idealized")?;
//! config.set("grid.ne=2")?;
//! let mut model = Model::new(&config, DeviceChoice::Cpu, None)?;
//! model.step()?;
//! let surface_pressure = model.field("ps")?;
//! assert_eq!(surface_pressure.len(), 96);
//! # Ok::<(), ferrel::Error>(())
//! ```

#![deny(unsafe_code)]

mod analysis;
#[allow(unsafe_code)]
mod c_api;
mod calendar;
mod cases;
mod cli;
#[allow(unsafe_code)]
mod compute;
mod constants;
mod driver;
mod dynamics;
mod error;
mod files;
#[cfg(test)]
mod fuzzing;
mod grid;
mod harmonics;
mod io;
mod physics;
mod process;
#[cfg(test)]
mod reference;
mod settings;

#[doc(hidden)]
pub use cli::run_command_line;
pub use compute::DeviceChoice;
pub use driver::{Config, Model};
pub use error::{Error, ErrorKind, Result};
