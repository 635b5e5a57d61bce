//! The CRMs' periodic Arakawa C grid. A tile is one cell of sixteen CRMs, so a CRM stays in its lane.
//!
//! Level 0 is the highest. Each wind lies on the cell's face of least x, of least y, or at its top.

use super::Crm;
use crate::compute::{
    Backend, Carry, Extent, Field, Index, LANES, Map, Place, Plan, Real, Subcolumns, Tiling,
};

/// The third axis, after x and y.
pub const VERTICAL: usize = 2;

/// The entries of the map of neighbours: four along each axis, and two diagonal ones.
const OFFSETS: [[isize; 2]; 10] =
    [[-2, 0], [-1, 0], [1, 0], [2, 0], [0, -2], [0, -1], [0, 1], [0, 2], [1, -1], [-1, 1]];

#[derive(Clone, Copy)]
pub struct Grid {
    /// The host's columns, and the CRMs' cells.
    pub host: Tiling,
    pub cells: Tiling,
    /// The cells along x and y. They are numbered along x first.
    pub size: [usize; 2],
    /// m
    pub dx: f64,
    pub levels: usize,
    /// The host's levels above the CRM's.
    pub levels_above: isize,
    /// The cosine and sine of the angle from east to the x axis.
    axis: [f64; 2],
    neighbours: Map,
    column: Map,
}

impl Grid {
    pub fn new(plan: &mut Plan, options: &Crm, host: Tiling, host_levels: usize) -> Self {
        let (cells, size) = (plan.subcolumn_tiles(host, options.cells()), [options.nx, options.ny]);
        let around = |cell: usize| {
            std::array::from_fn(|entry| {
                let (place, offset) =
                    ([cell % size[0], cell / size[0]], OFFSETS.get(entry).unwrap_or(&[0, 0]));
                let [x, y] =
                    [0, 1].map(|n| (place[n] as isize + offset[n]).rem_euclid(size[n] as isize));
                y as usize * size[0] + x as usize
            })
        };
        let (count, angle) = (options.cells().count, options.orientation.to_radians());
        Self {
            host,
            cells,
            size,
            dx: options.dx,
            levels: options.levels,
            levels_above: (host_levels - options.levels) as isize,
            axis: [libm::cos(angle), libm::sin(angle)],
            neighbours: plan.subcolumn_map([cells, cells], (0..count).map(around).collect()),
            column: plan.subcolumn_map([cells, host], vec![[0; LANES]; count]),
        }
    }

    /// The same CRMs with this many consecutive cells as one, for kernels that read no neighbours.
    pub fn in_rows(self, plan: &mut Plan, length: usize) -> Self {
        let count = self.count() / length;
        let rows = Subcolumns { noun: "row of CRM cells", count, levels: self.levels };
        let cells = plan.subcolumn_tiles(self.host, rows);
        let column = plan.subcolumn_map([cells, self.host], vec![[0; LANES]; count]);
        Self { cells, column, size: [count, 1], ..self }
    }

    pub fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The number of horizontal axes along which anything varies.
    #[inline(always)]
    pub fn axes(&self) -> usize {
        1 + usize::from(self.size[1] > 1)
    }

    /// A GPU's block takes a run of cells along x, which share their neighbours and the host's profiles.
    pub fn each_cell(&self) -> Extent {
        self.cells.levels(self.levels).with_block(2, 8)
    }

    /// Loads from the cell that lies up to two steps away along a horizontal axis.
    #[inline(always)]
    pub fn along<B: Backend>(
        &self,
        at: B,
        place: impl Into<Place<B>>,
        axis: usize,
        steps: isize,
        k: Index<B>,
    ) -> Real<B> {
        if steps == 0 || self.size[axis] == 1 {
            return at.load(place, k);
        }
        let entry = 4 * axis + (steps + 1 + isize::from(steps < 0)) as usize;
        at.load_neighbour(place, (self.neighbours, entry), k)
    }

    /// Loads from one step forward along one horizontal axis, and one step back along another or the same.
    #[inline(always)]
    pub fn diagonal<B: Backend>(
        &self,
        at: B,
        field: Field,
        [forward, back]: [usize; 2],
        k: Index<B>,
    ) -> Real<B> {
        match forward == back {
            true => at.load(field, k),
            false => at.load_neighbour(field, (self.neighbours, 8 + forward), k),
        }
    }

    /// Loads, for a cell, from a field on the host's columns.
    #[inline(always)]
    pub fn of_column<B: Backend>(&self, at: B, field: Field, k: impl Into<Index<B>>) -> Real<B> {
        at.load_neighbour(field, (self.column, 0), k.into())
    }

    /// The level this far down, or the nearest that exists.
    #[inline(always)]
    pub fn level<B: Backend>(&self, k: Index<B>, steps: isize) -> Index<B> {
        if steps == 0 { k } else { (k + steps).clamp(0, self.levels - 1) }
    }

    /// A wind along x and y, from one towards the east and north.
    pub fn along_axes<B: Backend>(&self, [east, north]: [Real<B>; 2]) -> [Real<B>; 2] {
        let [cos, sin] = self.axis;
        [east * cos + north * sin, north * cos - east * sin]
    }

    pub fn east_and_north<B: Backend>(&self, [u, v]: [Real<B>; 2]) -> [Real<B>; 2] {
        let [cos, sin] = self.axis;
        [u * cos - v * sin, v * cos + u * sin]
    }
}

/// Folds over `count` subcolumns of `levels` levels each, in a fixed order, in a kernel on their
/// parents' tiles. `body` gets the row of level `k` for [`Backend::gather`].
#[inline(always)]
pub fn fold_cells<B: Backend, C: Carry<B>>(
    at: B,
    [count, levels]: [usize; 2],
    k: Index<B>,
    start: C,
    body: impl Fn(Real<B>, C) -> C,
) -> C {
    at.downward(
        0..count,
        start,
        #[inline(always)]
        |cell, carried| body(cell.real().mul_add(levels as f64, k.real()), carried),
    )
}

/// The mean on level `k` of a field of subcolumns with these many levels, on their parents' tiles.
pub fn mean_of_cells<B: Backend>(at: B, field: Field, levels: usize, k: Index<B>) -> Real<B> {
    let count = field.levels() / levels;
    fold_cells(at, [count, levels], k, Real::from(0.0), |row, sum| sum + at.gather(field, row))
        / count as f64
}
