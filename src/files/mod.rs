//! Checked reading and writing of NetCDF files. Knows no model.
//!
//! libnetcdf silences HDF5 only on the thread that first calls it. On any other, a damaged
//! NetCDF-4 file prints HDF5's error stack before our message.

mod length;
mod reader;
#[cfg(test)]
pub mod tests;
mod writer;

pub use reader::{Reader, text_attribute};
pub use writer::{Definition, Precision, Schema, append_record};

/// What EAMxx writes where there is no value.
const FILL_VALUE: f32 = f32::MAX / 1e5;
