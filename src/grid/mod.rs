//! The cubed sphere and its levels.

mod cube;
mod layout;
mod levels;
mod sphere;

pub use cube::{Projection, linear_weights};
pub use layout::{Layout, Space};
pub use levels::Levels;
pub use sphere::{Column, Node, Sphere};
