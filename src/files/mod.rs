//! Checked reading and writing of NetCDF files. Knows no model.

mod cells;
mod chunks;
mod column_map;
mod header;
mod lat_lon;
mod reader;
mod rename;
mod rewrite;
mod schema;
#[cfg(test)]
pub mod tests;
mod values;
mod writer;

pub use chunks::{CHUNK_VALUES, blocks, chunks, gather};
pub use column_map::ColumnMap;
pub use header::is_signature;
pub use lat_lon::LatLon;
pub use reader::{Reader, is_netcdf, text_attribute};
pub use rename::{is_temporary_file, write_by_rename, write_text};
pub use rewrite::{is_rewritten, rewrite};
pub use schema::{Definition, Precision, Schema};
pub use values::{listed, position, transposed};
pub use writer::{Writer, canonical};

/// What EAMxx writes where there is no value.
pub const FILL_VALUE: f32 = f32::MAX / 1e5;

/// The Earth's relief, coasts and sea temperatures, for [`Reader::built_in`].
pub static EARTH: &[u8] = include_bytes!("../../data/earth.nc");
