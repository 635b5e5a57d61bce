//! Divides a launch into a GPU's blocks. No choice here changes a bit.

use super::{Scope, Trace};
use crate::compute::LANES;

const WARP: usize = 32;
const USUAL_THREADS: usize = 128;
/// The threads that a multiprocessor should hold. More leave each too few registers.
const OCCUPANCY: usize = 768;
/// A kernel of phases needs fewer registers, and its rows often wait.
const OCCUPANCY_IN_PHASES: usize = 1152;
const BLOCKS_OF_PHASES: usize = 5;
/// Shared memory is taken from the L1 cache, so blocks that need much of it run faster if fewer.
const LARGE_BLOCKS_OF_PHASES: usize = 3;
/// A block is large if no more than this many would fit.
const LARGE_BLOCKS_ROOM: usize = 6;
/// Of a block's shared memory, what the driver keeps for itself.
const RESERVED_BYTES: usize = 1024;

/// What a GPU has.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub multiprocessors: usize,
    /// Of each multiprocessor.
    pub shared_bytes: usize,
    /// Likewise.
    pub threads: usize,
}

impl Capacity {
    #[cfg(test)]
    pub const H100: Self = Self { multiprocessors: 132, shared_bytes: 228 << 10, threads: 2048 };
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub threads: usize,
    /// The blocks that must fit a multiprocessor's registers.
    pub resident: usize,
    pub shared_bytes: usize,
    items_per_tile: usize,
    items_per_block: usize,
}

impl Shape {
    pub fn blocks(&self, tiles: usize) -> usize {
        (tiles * self.items_per_tile).div_ceil(self.items_per_block)
    }
}

impl Trace {
    /// Of one work item.
    pub(super) fn shared_values(&self) -> usize {
        self.private_values + self.broadcasts * LANES
    }

    /// Of one block.
    pub fn shared_bytes(&self) -> usize {
        8 * self.shared_values() * if self.spread == 0 { WARP / LANES } else { 1 }
    }

    pub fn shape(&self, gpu: Capacity, block_size: Option<usize>) -> Shape {
        let (extent, shared_bytes) = (self.extent, self.shared_bytes());
        let items_per_tile = extent.members * extent.levels.unwrap_or(1);
        let room = (gpu.shared_bytes / (shared_bytes + RESERVED_BYTES)).max(1);
        let (threads, items_per_block, resident) = match self.scope {
            // A kernel that only sweeps has work for one row, so two items fill a warp.
            Scope::Column if self.spread == 0 => (WARP, WARP / LANES, OCCUPANCY / WARP),
            Scope::Column => {
                let best = if room > LARGE_BLOCKS_ROOM {
                    BLOCKS_OF_PHASES
                } else {
                    LARGE_BLOCKS_OF_PHASES
                };
                // Where few blocks fit, or few exist, each takes more levels at once.
                let existing = (extent.tiling.tiles * items_per_tile).div_ceil(gpu.multiprocessors);
                let blocks = best.min(room).min(existing).max(1);
                let occupancy = OCCUPANCY_IN_PHASES.min(gpu.threads);
                let share = (occupancy / blocks).min(1024);
                // An interface more than the layers is not worth a round of its own.
                let levels = (self.spread & !1).max(2);
                let rows = levels.div_ceil(levels.div_ceil(share / WARP * 2));
                let threads = block_size.unwrap_or((rows * LANES).next_multiple_of(WARP));
                (threads, 1, blocks.min(occupancy / threads))
            }
            _ => {
                let threads = block_size.unwrap_or(USUAL_THREADS);
                (threads, threads / LANES, OCCUPANCY / threads)
            }
        };
        let resident = resident.clamp(1, room.min(24));
        Shape { threads, resident, shared_bytes, items_per_tile, items_per_block }
    }
}
