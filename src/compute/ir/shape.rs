//! Divides a launch into a GPU's thread blocks. No choice here changes a bit.

use super::{Control, Expression, Ir, Statement};
use crate::compute::LANES;

const MOST_THREADS: usize = 1024;
const MOST_RESIDENT_BLOCKS: usize = 24;
/// Four doubles fill a sector, which is the least that a GPU reads from memory.
const SECTOR: usize = 4;
/// Of a block's shared memory, what the driver keeps for itself.
const RESERVED_BYTES: usize = 1024;
/// With more statements than these, a kernel needs more registers.
const LONG_COLUMN_KERNEL: usize = 700;
/// A level kernel with more statements also outgrows the instruction cache, so its warps should run it
/// together, in one large block.
const LONG_LEVEL_KERNEL: usize = 4000;
/// Unrolling a sweep lets the loads of this many levels overlap.
const UNROLLED_LEVELS: usize = 8;
/// With more statements than these, so many copies of a sweep would outgrow the instruction cache.
const LONG_SWEEP: usize = 800;

#[derive(Clone, Copy)]
pub struct GpuProperties {
    pub multiprocessors: usize,
    /// Of each multiprocessor.
    pub shared_bytes: usize,
    /// The most that one block may have.
    pub block_shared_bytes: usize,
    /// Of each multiprocessor, in 32-bit words.
    pub registers: usize,
    /// The most that are resident on a multiprocessor.
    pub threads: usize,
    pub warp_size: usize,
}

/// What a row of threads works on.
#[derive(Clone, Copy, PartialEq)]
pub enum Mapping {
    /// One of this many levels of a tile.
    RowPerLevel(usize),
    /// A tile's whole columns, in a kernel that has only serial phases.
    RowPerTile,
    /// Its share of the levels of the block's columns. The longest parallel phase has this many.
    BlockPerTile(usize),
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub mapping: Mapping,
    /// The threads in a row: a tile's sixteen lanes, or a part of them.
    pub width: usize,
    /// Of one block.
    pub threads: usize,
    /// Of one block.
    pub shared_bytes: usize,
    /// Of one block, if what belongs in shared memory does not fit there, and so is in global memory.
    pub workspace_bytes: usize,
    /// The blocks that must fit a multiprocessor's registers.
    pub resident: usize,
    /// In a level kernel, the consecutive tiles that share a block.
    pub tiles: usize,
    items_per_tile: usize,
    items_per_block: usize,
}

impl Shape {
    pub fn blocks(&self, tiles: usize) -> usize {
        (tiles.next_multiple_of(self.tiles) * self.items_per_tile).div_ceil(self.items_per_block)
    }

    pub fn rows(&self) -> usize {
        self.threads / self.width
    }
}

impl Ir {
    fn mapping(&self) -> Mapping {
        let mut longest = 0;
        self.walk(&mut |statement, _| {
            if let Statement::Region(region) = statement
                && let Control::Levels { levels, .. } = &region.control
            {
                longest = levels.len().max(longest).max(1);
            }
        });
        match self.extent.levels {
            Some(levels) => Mapping::RowPerLevel(levels),
            None if longest == 0 => Mapping::RowPerTile,
            None => Mapping::BlockPerTile(longest),
        }
    }

    /// Whether a tile's lanes must be in one block.
    fn needs_whole_tiles(&self) -> bool {
        let mut needs = false;
        self.walk(&mut |statement, _| {
            needs |= matches!(
                statement,
                Statement::Let(_, Expression::ShuffleXor(..) | Expression::IsSuspect(_))
            );
        });
        needs
    }

    /// For a lowered kernel. The numbers here are the fastest of those tried on an H100 and an H200.
    pub fn shape(&self, gpu: GpuProperties, block_size: Option<usize>) -> Shape {
        let (extent, mapping) = (self.extent, self.mapping());
        let block_size = block_size.map(|it| it.next_multiple_of(gpu.warp_size));
        let plain = Shape {
            mapping,
            width: LANES,
            threads: gpu.warp_size,
            shared_bytes: 0,
            workspace_bytes: 0,
            resident: 1,
            tiles: 1,
            items_per_tile: extent.members * extent.levels.unwrap_or(1),
            items_per_block: gpu.warp_size / LANES,
        };
        let is_small = extent.tiling.tiles * extent.members < gpu.multiprocessors;
        let (shape, registers) = match mapping {
            Mapping::RowPerLevel(_) => {
                let is_long = self.statements() > LONG_LEVEL_KERNEL;
                let (levels, tiles, registers) = match () {
                    _ if extent.tiling.are_elements => (2, 4, 128),
                    _ if is_small => (4, 2, 80),
                    _ if is_long && plain.items_per_tile % 4 == 2 => (2, 16, 128),
                    _ if is_long => (4, 8, 128),
                    _ => (4, 4, 80),
                };
                (
                    level_shape(
                        plain,
                        extent.block.filter(|_| !is_small).unwrap_or([levels, tiles]),
                        block_size,
                    ),
                    extent.registers.unwrap_or(registers),
                )
            }
            Mapping::RowPerTile => {
                (Shape { shared_bytes: bytes(self.placement.rows, gpu.warp_size), ..plain }, 80)
            }
            Mapping::BlockPerTile(levels) => {
                let (width, turns, registers) = self.column_choices(gpu, is_small, levels);
                let turns = turns.max(levels.div_ceil(MOST_THREADS / width));
                // An interface more than the layers is not worth a turn of its own.
                let drops_one = self.placement.in_registers.is_empty() && turns > 1;
                let rows = if drops_one { (levels & !1).max(2) } else { levels }.div_ceil(turns);
                let threads = block_size.unwrap_or((rows * width).next_multiple_of(gpu.warp_size));
                let shared_rows =
                    self.placement.rows + self.placement.maxima * threads / gpu.warp_size;
                let shape = Shape {
                    width,
                    threads,
                    shared_bytes: bytes(shared_rows, width),
                    items_per_tile: extent.members * LANES / width,
                    items_per_block: 1,
                    ..plain
                };
                (shape, registers)
            }
        };
        let shape = match shape.shared_bytes > gpu.block_shared_bytes {
            true => Shape { shared_bytes: 0, workspace_bytes: shape.shared_bytes, ..shape },
            false => shape,
        };
        // Blocks that do not exist need no registers.
        let existing = shape.blocks(extent.tiling.tiles).div_ceil(gpu.multiprocessors);
        let room = gpu.shared_bytes / (shape.shared_bytes + RESERVED_BYTES);
        let resident = (gpu.registers / registers).min(gpu.threads) / shape.threads;
        Shape { resident: resident.min(room).min(existing).clamp(1, MOST_RESIDENT_BLOCKS), ..shape }
    }

    /// The columns of a block, the turns that a row takes at a parallel phase, and the registers of
    /// a thread.
    fn column_choices(
        &self,
        gpu: GpuProperties,
        is_small: bool,
        levels: usize,
    ) -> (usize, usize, usize) {
        let fit = |blocks: usize, width| {
            blocks * (bytes(self.placement.rows, width) + RESERVED_BYTES) <= gpu.shared_bytes
        };
        let narrow = |widest: usize| {
            [widest, widest / 2, widest / 4]
                .into_iter()
                .find(|&width| fit(2, width))
                .unwrap_or(1)
                .max(1)
        };
        let registers = if self.placement.in_registers.is_empty() { 56 } else { 72 };
        // More and smaller blocks hide each other's serial phases, if shared memory has room for them.
        let (turns, registers) = match (fit(6, LANES), self.statements() > LONG_COLUMN_KERNEL) {
            _ if is_small => (1, registers),
            (true, false) => (6, 64),
            (true, true) => (4, 72),
            (false, _) => (3, registers),
        };
        match () {
            _ if self.needs_whole_tiles() => (LANES, turns, registers),
            _ if self.extent.is_uneven && is_small => (narrow(SECTOR / 2), 1, registers),
            _ if self.extent.is_uneven => (narrow(SECTOR), 3, 96),
            _ if is_small => (narrow(SECTOR), 1, 56),
            _ if !fit(3, LANES) => {
                // As many turns as let the blocks that fit in shared memory also fit in the registers.
                let (width, registers) = (narrow(2 * SECTOR), self.extent.registers.unwrap_or(56));
                let blocks = (1..=4).rfind(|&blocks| fit(blocks, width)).unwrap_or(1);
                (
                    width,
                    (blocks * width * (levels & !1) * registers).div_ceil(gpu.registers),
                    registers,
                )
            }
            _ => (LANES, turns, registers),
        }
    }

    /// How many copies of a sweep's body the loop holds.
    pub fn unrolled_levels(&self, body: &[Statement]) -> usize {
        let mut count = 0;
        self.walk_part(body, &mut |_, _| count += 1);
        if count > LONG_SWEEP { 1 } else { UNROLLED_LEVELS }
    }

    fn statements(&self) -> usize {
        let mut count = 0;
        self.walk(&mut |_, _| count += 1);
        count
    }
}

/// A block takes the same few levels of several tiles. Its warps then follow the same branches
/// of the physics, and find their neighbours' nodes in the same cache.
fn level_shape(plain: Shape, [levels, tiles]: [usize; 2], block_size: Option<usize>) -> Shape {
    let threads = block_size.unwrap_or(tiles * levels * LANES);
    let rows = threads / LANES;
    let fits = rows.is_multiple_of(levels) && plain.items_per_tile.is_multiple_of(levels);
    Shape { threads, tiles: if fits { rows / levels } else { 1 }, items_per_block: rows, ..plain }
}

fn bytes(rows: usize, width: usize) -> usize {
    size_of::<f64>() * rows * width
}
