//! Descriptions of places in a device's memory. They hold no data, so a model can be planned,
//! checked and sized before anything is allocated.

use super::{Backend, Index};
use std::ops::Range;

/// The width of a tile: the 4 x 4 points of an element, or sixteen physics columns.
pub const LANES: usize = 16;

/// Marks an unused entry of a [`Map`].
pub const NO_NODE: u32 = u32::MAX;

/// At most this many elements share a node.
pub(super) const MOST_COPIES: usize = 4;

/// A set of tiles that kernels run over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub tiles: usize,
    /// As in [`super::Subdomain`].
    pub(super) interior: usize,
    pub(super) halo: usize,
    /// Each lane's global column, or [`NO_NODE`] for padding and for columns that another rank
    /// counts; no accumulator or check sees those.
    pub columns: Map,
    /// For GLL points: each lane's four copies among the elements' nodes, in order of global
    /// element, padded by [`NO_NODE`].
    pub copies: Option<Map>,
    /// Whether each tile is an element. If not, its lanes are independent.
    pub(super) are_elements: bool,
}

impl Tiling {
    /// For scratch that is read through a map with no halo.
    pub fn without_halo(self) -> Self {
        Self { halo: 0, ..self }
    }

    /// Some tiles of independent columns, for fields cut to match by [`Field::part`].
    pub fn part(self, tiles: Range<usize>) -> Self {
        assert!(self.copies.is_none() && tiles.end <= self.tiles);
        let (offset, tiles) = (self.columns.offset + tiles.start * LANES, tiles.len());
        Self { tiles, interior: tiles, columns: Map { offset, tiles, ..self.columns }, ..self }
    }
}

/// Whole numbers for each lane of each tile. Most name a node, as `tile * LANES + lane`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Map {
    /// Counts the plan's maps.
    pub(super) number: usize,
    pub(super) offset: usize,
    pub(super) tiles: usize,
    pub(super) per_lane: usize,
    /// The tiles of the fields that it points into; `None` if it holds no nodes.
    pub(super) source_tiles: Option<usize>,
    /// The plan's halo that fills the other ranks' tiles among those.
    pub(super) halo: Option<usize>,
}

impl Map {
    pub(super) fn len(self) -> usize {
        self.tiles * LANES * self.per_lane
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// A value for each lane.
    Lanes,
    /// One value for all the lanes of a tile.
    Scalars,
    /// One value for all lanes and tiles.
    Table,
    /// A value for each lane, which lasts only while one column kernel works on the tile.
    Private,
}

/// Unused values after each member. Without them, the same level of all fields tends to fall in
/// the same set of a CPU's cache.
const PADDING: usize = 9 * LANES;

/// Values stored as `[member][tile][level][lane]`. Members are tracers or vector components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) storage: Storage,
    pub(super) offset: usize,
    pub(super) members: usize,
    pub(super) tiles: usize,
    pub(super) levels: usize,
    pub(super) writable: bool,
    /// The tiles come in runs of this many that hold the same values. See [`Field::uniform_over`].
    pub(super) run: u32,
    /// These follow from the others, but a CPU would work them out again at each access.
    tile_stride: usize,
    member_stride: usize,
}

impl Field {
    /// At the start of its storage. A table and a private array have one tile.
    #[inline(always)]
    pub(super) fn new(
        name: &'static str,
        storage: Storage,
        [members, tiles, levels]: [usize; 3],
    ) -> Self {
        let (width, is_tiled, padding) = match storage {
            Storage::Lanes => (LANES, true, PADDING),
            Storage::Scalars => (1, true, PADDING),
            Storage::Table => (1, false, 0),
            // An odd stride puts the members in different banks of a GPU's shared memory.
            Storage::Private => (LANES, false, (1 - levels % 2) * LANES),
        };
        let tile_stride = if is_tiled { levels * width } else { 0 };
        let member_stride = tiles * levels * width + padding;
        Self {
            name,
            storage,
            offset: 0,
            members,
            tiles,
            levels,
            writable: true,
            run: 1,
            tile_stride,
            member_stride,
        }
    }

    #[inline(always)]
    pub(super) fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// The same values, which no kernel may store to.
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    /// Says that all these many subcolumns of a column hold the same values, and will keep them. A GPU
    /// then reads only the first, which stays in its cache.
    pub fn uniform_over(self, subcolumns: usize) -> Self {
        assert!(self.tiles.is_multiple_of(subcolumns));
        Self { run: subcolumns as u32, ..self.read_only() }
    }

    pub fn levels(self) -> usize {
        self.levels
    }

    pub fn members(self) -> usize {
        self.members
    }

    pub fn bytes(self) -> usize {
        8 * self.members * self.member_size()
    }

    /// One member as a field of its own.
    #[inline(always)]
    pub fn member(self, member: usize) -> Self {
        assert!(member < self.members);
        Self { members: 1, ..self.members_from(member) }
    }

    /// The members from `first` on.
    #[inline(always)]
    pub fn members_from(self, first: usize) -> Self {
        assert!(first <= self.members);
        let offset = self.offset + first * self.member_stride();
        Self { offset, members: self.members - first, ..self }
    }

    /// The first `count` members.
    pub fn first_members(self, count: usize) -> Self {
        assert!(count <= self.members);
        Self { members: count, ..self }
    }

    /// A field of one value for each tile and level, seen with sixteen of its levels as the lanes
    /// of each row.
    pub fn levels_as_lanes(self) -> Self {
        assert!(self.storage == Storage::Scalars && self.levels.is_multiple_of(LANES));
        Self { storage: Storage::Lanes, levels: self.levels / LANES, ..self }
    }

    /// The same values on other tiles, with as many levels as fill them. Subcolumns that are tiles
    /// of one tiling are consecutive runs of levels on that of their parents.
    pub fn on(self, tiling: Tiling) -> Self {
        let rows = self.tiles * self.levels;
        assert!(
            self.storage == Storage::Lanes && self.run == 1 && rows.is_multiple_of(tiling.tiles)
        );
        let (tiles, levels) = (tiling.tiles, rows / tiling.tiles);
        Self { tiles, levels, tile_stride: levels * LANES, ..self }
    }

    /// Fields of one shape that were allocated one after another, as the members of one field.
    pub fn joined(fields: &[Self]) -> Self {
        let all = Self { members: fields.len(), ..fields[0] };
        let is_member = |(n, it): (usize, &Self)| *it == Self { name: it.name, ..all.member(n) };
        assert!(fields.iter().enumerate().all(is_member), "the fields are not adjacent");
        all
    }

    /// The same memory, with no padding between its members.
    pub(super) fn packed(self) -> Self {
        Self { member_stride: self.member_size(), ..self }
    }

    /// A part of a table, as a table of its own: these many members of this length, from `start`.
    #[inline(always)]
    pub fn subtable(self, start: usize, members: usize, length: usize) -> Self {
        assert!(self.storage == Storage::Table && start + members * length <= self.levels);
        Self::new(self.name, Storage::Table, [members, 1, length]).at(self.offset + start)
    }

    /// These tiles of a field of one member. Any table, and any field of just so many tiles,
    /// stays whole.
    pub fn part(self, tiles: Range<usize>) -> Self {
        if self.tile_stride() == 0 || tiles == (0..self.tiles) {
            return self;
        }
        assert!(self.members == 1 && self.run == 1 && tiles.end <= self.tiles);
        Self { offset: self.offset + tiles.start * self.tile_stride(), tiles: tiles.len(), ..self }
    }

    /// The member that a kernel is working on.
    #[inline(always)]
    pub fn of<B: Backend>(self, member: Index<B>) -> Place<B> {
        Place { field: self, member }
    }

    #[inline(always)]
    pub(super) fn width(self) -> usize {
        match self.storage {
            Storage::Lanes | Storage::Private => LANES,
            Storage::Scalars | Storage::Table => 1,
        }
    }

    #[inline(always)]
    pub(super) fn tile_stride(self) -> usize {
        self.tile_stride
    }

    /// The values of one member.
    #[inline(always)]
    pub(super) fn member_size(self) -> usize {
        self.tiles * self.levels * self.width()
    }

    #[inline(always)]
    pub(super) fn member_stride(self) -> usize {
        self.member_stride
    }

    #[inline(always)]
    pub(super) fn range(self) -> Range<usize> {
        let size =
            self.members.checked_sub(1).map_or(0, |n| n * self.member_stride + self.member_size());
        self.offset..self.offset + size
    }

    /// Where the next field may start.
    pub(super) fn end(self) -> usize {
        (self.range().end + PADDING).next_multiple_of(LANES)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let (mine, theirs) = (self.range(), other.range());
        (self.storage == Storage::Private) == (other.storage == Storage::Private)
            && mine.start < theirs.end
            && theirs.start < mine.end
    }
}

/// One member of a field, as a kernel loads and stores it.
#[derive(Clone, Copy)]
pub struct Place<B: Backend> {
    pub(super) field: Field,
    pub(super) member: Index<B>,
}

impl<B: Backend> From<Field> for Place<B> {
    #[inline(always)]
    fn from(field: Field) -> Self {
        field.of(0.into())
    }
}
