//! Lets a GPU check a field without reading it again.
//!
//! Every kernel that stores to a guarded field tests what it stores, and marks the tile as suspect
//! if that is out of bounds. So does a write from the host. A check then visits only suspect
//! tiles, and finds just what the CPU finds by visiting all.

use super::Field;

#[derive(Clone, Copy)]
pub(super) struct Guard {
    /// One member.
    pub field: Field,
    /// Inclusive, and finite.
    pub bounds: [f64; 2],
    /// For each tile: 1 if all its values are known to be within the bounds, and else 0.
    pub cleared: Field,
}

impl Guard {
    /// The guard over one member of a field, or some of its tiles, and where the first tile's mark is.
    pub fn over(guards: &[Self], member: Field) -> Option<(Self, usize)> {
        let guard = guards.iter().find(|guard| guard.field.overlaps(member))?;
        let first_tile = (member.offset - guard.field.offset) / member.tile_stride();
        Some((*guard, guard.cleared.offset + first_tile))
    }
}
