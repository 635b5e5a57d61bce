//! The rules that make data races impossible: no work item may touch what another one writes.

use super::footprint::{Reach, Reference};
use crate::compute::Extent;
use crate::compute::memory::Storage;

/// The error describes the first conflict.
pub fn verify(references: &[Reference], extent: Extent) -> Result<(), String> {
    for write in references.iter().filter(|it| it.is_write) {
        let mut others = references.iter().filter(|other| other.field.overlaps(write.field));
        if let Some(reason) = others.find_map(|other| conflict(write, other, extent)) {
            return Err(format!("it writes field `{}`, {reason}", write.field.name));
        }
    }
    Ok(())
}

fn conflict(write: &Reference, other: &Reference, extent: Extent) -> Option<String> {
    let storage = write.field.storage;
    let verb = if other.is_write { "write" } else { "read" };
    let shared_by_batch = extent.members > 1 && storage != Storage::Private;
    let one_level_each = write.reach == other.reach && write.reach != Reach::AnyLevel;
    let are_apart =
        write.levels.end <= other.levels.start || other.levels.end <= write.levels.start;
    if !write.field.writable {
        Some("which its process declared only as an input".into())
    } else if other.field != write.field {
        Some(format!("which shares its memory with field `{}`", other.field.name))
    } else if storage == Storage::Table || other.reach == Reach::OtherTiles {
        Some(format!("which the work items of other tiles {verb}"))
    } else if storage == Storage::Scalars && !other.is_write {
        Some("which the tile's other lanes read".into())
    } else if shared_by_batch && !(write.is_own_member && other.is_own_member) {
        Some(format!("which the work items of other members of the batch {verb}"))
    } else if write.phase == other.phase && !one_level_each && !are_apart {
        Some(format!("which the work items of other levels {verb}"))
    } else {
        None
    }
}
