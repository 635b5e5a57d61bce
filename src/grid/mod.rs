//! The cubed sphere and its levels.

mod levels;

pub use levels::Levels;
