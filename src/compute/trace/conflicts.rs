//! The rule that makes races impossible: no work item may touch what another one writes.

use crate::compute::memory::Storage;
use crate::compute::{Extent, Field};
use std::ops::Range;

/// Which level an access reaches, seen from the work item that makes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Any level of a column that the item has to itself in this phase.
    WholeColumn,
    /// The item's own level plus this offset.
    Offset(isize),
    /// A level that other items of the phase may reach too.
    AnyLevel,
    OtherTiles,
}

#[derive(Clone)]
pub(super) struct Access {
    pub field: Field,
    pub write: bool,
    pub reach: Reach,
    pub levels: Range<usize>,
    /// The halo that it reads through.
    pub halo: Option<usize>,
    /// The level, as a symbol plus an offset.
    pub index: (Option<u32>, isize),
    pub own_member: bool,
    /// Phases of a column kernel are separated by barriers.
    pub phase: u32,
    /// Whether some lanes, or all, may skip it.
    pub masked: bool,
}

/// Describes the first conflict, if there is one.
pub(super) fn find(accesses: &[Access], extent: Extent) -> Option<String> {
    accesses.iter().filter(|access| access.write).find_map(|write| {
        let mut others = accesses.iter().filter(|other| other.field.overlaps(write.field));
        let reason = others.find_map(|other| conflict(write, other, extent))?;
        Some(format!("it writes field `{}`, {reason}", write.field.name))
    })
}

fn conflict(write: &Access, other: &Access, extent: Extent) -> Option<String> {
    let storage = write.field.storage;
    let verb = if other.write { "write" } else { "read" };
    let shared_by_batch = extent.members > 1 && storage != Storage::Private;
    let one_level_each = write.reach == other.reach && write.reach != Reach::AnyLevel;
    if !write.field.writable {
        Some("which its process declared only as an input".into())
    } else if other.field != write.field {
        Some(format!("which shares its memory with field `{}`", other.field.name))
    } else if storage == Storage::Table || other.reach == Reach::OtherTiles {
        Some(format!("which the work items of other tiles {verb}"))
    } else if storage == Storage::Scalars && !other.write {
        Some("which the tile's other lanes read".into())
    } else if shared_by_batch && !(write.own_member && other.own_member) {
        Some(format!("which the work items of other members of the batch {verb}"))
    } else if write.phase == other.phase && !one_level_each {
        Some(format!("which the work items of other levels {verb}"))
    } else {
        None
    }
}

/// Whether every level that `read` takes from a private array was stored before it.
pub(super) fn is_initialised(read: &Access, earlier: &[Access]) -> bool {
    let sure = |write: &&Access| {
        let same_round = write.phase != read.phase || write.index == read.index;
        write.write && write.field == read.field && !write.masked && same_round
    };
    read.levels.clone().all(|level| earlier.iter().filter(sure).any(|w| w.levels.contains(&level)))
}
