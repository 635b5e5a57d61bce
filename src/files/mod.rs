//! Checked reading and writing of NetCDF files. Knows no model.

mod cells;
mod cf_calendar;
mod chunks;
mod column_map;
mod coordinates;
mod encoding;
mod gridded;
mod header;
mod lat_lon;
mod reader;
mod rename;
mod rewrite;
mod schema;
#[cfg(test)]
pub mod tests;
mod time_axis;
mod timeline;
mod units;
mod writer;

pub use chunks::{CHUNK_VALUES, blocks, chunks, gather};
pub use column_map::ColumnMap;
pub use coordinates::{INTERFACES, MIDPOINTS};
pub use gridded::{Along, Gridded, listed, position, transposed};
pub use header::is_signature;
pub use lat_lon::LatLon;
pub use reader::{Reader, is_netcdf, text_attribute};
pub use rename::{is_temporary_file, write_by_rename, write_text};
pub use rewrite::{is_rewritten, rewrite};
pub use schema::{Definition, Precision, Schema};
pub use time_axis::{TimeAxis, Undated};
pub use timeline::Timeline;
pub use units::Expected;
pub use writer::{Writer, canonical};

/// What EAMxx writes where there is no value.
pub const FILL_VALUE: f32 = f32::MAX / 1e5;

/// The Earth's relief, coasts and sea temperatures, for [`Reader::built_in`].
pub static EARTH: &[u8] = include_bytes!("../../data/earth.nc");
