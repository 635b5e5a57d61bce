//! The cubed sphere and its levels, and each rank's part of them.

mod cells;
mod cube;
mod layout;
mod levels;
mod partition;
mod patch;
mod places;
mod search;
#[cfg(test)]
mod tests;
mod topology;

pub use cells::{CELLS, PhysicsGrid, cell_weights, reconstruction_weights};
pub use cube::{Element, Projection, Vector, dot, linear_weights};
pub use layout::{Layout, Space};
pub use levels::Levels;
pub use patch::{Column, Node, Patch};
pub use places::{check_places, first_displaced};
pub use search::{GLL_EDGES, position};
#[cfg(test)]
pub use tests::TestBed;
pub use topology::Cube;
