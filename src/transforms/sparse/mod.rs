//! Sparse 3-D FFTs, between a list of frequencies and a dense periodic box.
//!
//! A field is f(x) = Σ c(k) exp(2 π i k · x / size), over the listed k. In a real box each c(k) also
//! stands for its conjugate at -k, unless -k is listed too, and f is the real part of that sum.
//!
//! A column is the line along z of one (x, y). A synthesis transforms the occupied columns along z,
//! then the occupied x of each plane along y, and then every row along x. A rank has whole columns
//! of the frequencies, and a slab of whole planes of the box.

mod cpu;
mod gpu;
#[cfg(test)]
mod tests;

use super::host::OnHost;
use super::{Engine, Operation, Platform, Precision};
use crate::{Error, Result};
use rayon::prelude::*;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

const MAX_LENGTH: usize = 1 << 24;
/// Of a rank's frequencies, and of the points in a plane.
const MAX_COUNT: usize = i32::MAX as usize;

pub struct BoxRequest<'a> {
    /// Along x, y and z.
    pub size: [usize; 3],
    pub is_real: bool,
    /// This rank's. A negative one counts from the end of its axis. `None` makes the transform
    /// dense, with the frequencies in the order of an array `[z][y][x]`.
    pub frequencies: Option<&'a [[i32; 3]]>,
    /// How many planes this rank has. By default the ranks have about as many each.
    pub planes: Option<usize>,
}

/// A listed frequency, within its column.
#[derive(Clone, Copy)]
struct Entry {
    z: u32,
    /// Its place in the caller's list.
    index: u32,
    /// Whether it stands for a conjugate that the transform along x does not supply.
    is_doubled: bool,
}

/// A box and its frequencies, and each rank's part of both.
pub struct SparseBox {
    size: [usize; 3],
    is_real: bool,
    rank: usize,
    /// Each rank's planes.
    slabs: Vec<Range<usize>>,
    /// The x that have a column on any rank, in ascending order.
    occupied: Vec<u32>,
    /// Each rank's columns, in ascending order, as a place in `occupied` and a y.
    columns: Vec<Vec<[u32; 2]>>,
    /// This rank's, by column.
    entries: Vec<Entry>,
    /// Where each of its columns starts in `entries`, and where the last ends.
    starts: Vec<usize>,
}

impl BoxRequest<'_> {
    /// A bound on the bytes that a frequency takes while the plan is made.
    pub const FREQUENCY_BYTES: usize = 128;

    /// Before a list of frequencies is read.
    pub fn check_size(size: [usize; 3], frequencies: usize) -> Result<()> {
        let [x, y, z] = size;
        if size.iter().any(|it| !(1..=MAX_LENGTH).contains(it)) || x * y > MAX_COUNT {
            return Err(Error::input(format!(
                "the box is {x} x {y} x {z}. Give 1 to {MAX_LENGTH} points along each axis, and at most {MAX_COUNT} in a plane"
            )));
        } else if frequencies > MAX_COUNT.min(x * y * z) {
            return Err(Error::input(format!(
                "there are {frequencies} frequencies. Give at most {} on a rank",
                MAX_COUNT.min(x * y * z)
            )));
        }
        Ok(())
    }

    /// The wavenumbers along an axis, each once. In a real box, x has none that are negative.
    pub fn wavenumbers(size: [usize; 3], is_real: bool, axis: usize) -> Range<i32> {
        let length = size[axis] as i32;
        if is_real && axis == 0 { 0..length / 2 + 1 } else { -(length - 1) / 2..length / 2 + 1 }
    }

    fn all_frequencies(&self, on: &Platform) -> Result<Vec<[i32; 3]>> {
        let Self { size, is_real, .. } = *self;
        if on.ranks.count > 1 {
            return Err(Error::input(
                "a dense plan is for one rank. On several, list each rank's frequencies",
            ));
        }
        Self::check_size(size, 0)?;
        let [x, y, z] = [Self::wavenumbers(size, is_real, 0).len(), size[1], size[2]];
        Self::check_size(size, x * y * z)?;
        on.require_room(x * y * z * Self::FREQUENCY_BYTES)?;
        Ok((0..x * y * z).map(|n| [n % x, n / x % y, n / (x * y)].map(|it| it as i32)).collect())
    }

    /// The frequencies from 0 up, in ascending order, each with its place in the list.
    fn sorted(&self, on: &Platform) -> Result<Vec<([u32; 3], u32)>> {
        let all = if self.frequencies.is_none() { self.all_frequencies(on)? } else { Vec::new() };
        let frequencies = self.frequencies.unwrap_or(&all);
        Self::check_size(self.size, frequencies.len())?;
        on.require_room(frequencies.len() * Self::FREQUENCY_BYTES)?;
        let lengths = self.size.map(|it| it as i32);
        let allowed = |axis: usize| match self.is_real && axis == 0 {
            true => 0..=lengths[0] / 2,
            false => -(lengths[axis] / 2)..=lengths[axis] - 1,
        };
        let mut sorted = Vec::with_capacity(frequencies.len());
        for (index, frequency) in frequencies.iter().enumerate() {
            if let Some(axis) = (0..3).find(|&axis| !allowed(axis).contains(&frequency[axis])) {
                let ((least, most), name) = (allowed(axis).into_inner(), ["x", "y", "z"][axis]);
                return Err(Error::input(format!(
                    "frequency {} of the list, {frequency:?}, is out of range. Give {name} from {least} to {most}",
                    index + 1
                )));
            }
            sorted.push((
                [0, 1, 2].map(|it| frequency[it].rem_euclid(lengths[it]) as u32),
                index as u32,
            ));
        }
        on.pool.install(|| sorted.par_sort_unstable());
        match sorted.windows(2).find(|it| it[0].0 == it[1].0) {
            Some(&[(_, first), (_, second)]) => Err(Error::input(format!(
                "frequency {} of the list, {:?}, repeats frequency {}, {:?}. Give each once",
                second + 1,
                frequencies[second as usize],
                first + 1,
                frequencies[first as usize]
            ))),
            _ => Ok(sorted),
        }
    }

    fn slabs(&self, on: &Platform) -> Result<Vec<Range<usize>>> {
        let (ranks, length) = (&on.ranks, self.size[2]);
        let even = length * (ranks.rank + 1) / ranks.count - length * ranks.rank / ranks.count;
        let counts = ranks.all_gather(vec![self.planes.unwrap_or(even)])?.concat();
        let total = counts.iter().copied().fold(0, usize::saturating_add);
        if total != length {
            return Err(Error::input(format!(
                "the ranks have {total} planes in all, but the box has {length}. Give counts that sum to that"
            )));
        }
        let slab =
            |end: &mut usize, count: &usize| Some(*end..*end + count).inspect(|it| *end = it.end);
        Ok(counts.iter().scan(0, slab).collect())
    }
}

impl SparseBox {
    pub(super) fn new(request: &BoxRequest, on: &Platform) -> Result<Self> {
        let (&BoxRequest { size, is_real, .. }, ranks) = (request, &on.ranks);
        let sorted = ranks.agree(request.sorted(on))?;
        on.ranks.require_same("box", &(size, is_real))?;
        let slabs = request.slabs(on)?;

        let own = Vec::from_iter(sorted.chunk_by(|a, b| a.0[..2] == b.0[..2]));
        let mut columns =
            ranks.all_gather(own.iter().map(|it| [it[0].0[0], it[0].0[1]]).collect())?;
        let owned = columns
            .iter()
            .enumerate()
            .flat_map(|(rank, own)| own.iter().map(move |&it| (it, rank)));
        let mut all = Vec::from_iter(owned);
        all.sort_unstable();
        if let Some(&[([x, y], first), (_, second)]) = all.windows(2).find(|it| it[0].0 == it[1].0)
        {
            return Err(Error::input(format!(
                "ranks {first} and {second} both have frequencies with x = {x} and y = {y}. Give each such column to one rank"
            )));
        }
        let mut occupied = Vec::from_iter(all.iter().map(|it| it.0[0]));
        occupied.dedup();
        columns
            .iter_mut()
            .flatten()
            .for_each(|[x, _]| *x = occupied.partition_point(|it| it < x) as u32);

        // Only where x is its own mirror image can a frequency's conjugate be listed.
        let is_edge = |it: &[u32; 3]| is_real && (2 * it[0] as usize).is_multiple_of(size[0]);
        let edges = ranks.all_gather(sorted.iter().map(|it| it.0).filter(is_edge).collect())?;
        let edges: HashSet<_> = edges.into_iter().flatten().collect();
        let mirror =
            |it: [u32; 3]| [0, 1, 2].map(|axis| (size[axis] as u32 - it[axis]) % size[axis] as u32);
        let entry = |&(it, index): &([u32; 3], u32)| Entry {
            z: it[2],
            index,
            is_doubled: is_edge(&it) && !edges.contains(&mirror(it)),
        };
        let mut starts = vec![0];
        own.iter().for_each(|it| starts.push(starts[starts.len() - 1] + it.len()));
        let entries = sorted.iter().map(entry).collect();
        Ok(Self { size, is_real, rank: ranks.rank, slabs, occupied, columns, entries, starts })
    }

    /// This rank's.
    pub fn frequency_count(&self) -> usize {
        self.entries.len()
    }

    /// This rank's planes.
    pub fn slab(&self) -> Range<usize> {
        self.slabs[self.rank].clone()
    }

    pub(super) fn slab_shape(&self) -> Vec<usize> {
        let parts = (!self.is_real).then_some(2);
        [self.slab().len(), self.size[1], self.size[0]].into_iter().chain(parts).collect()
    }

    fn column(&self, number: usize) -> &[Entry] {
        &self.entries[self.starts[number]..self.starts[number + 1]]
    }

    /// The direct transform gives means, so that it undoes the inverse one.
    fn scale(&self, operation: Operation) -> f64 {
        if operation.is_weighted() { 1.0 / self.size.iter().product::<usize>() as f64 } else { 1.0 }
    }
}

pub(super) fn engine(
    layout: &Arc<SparseBox>,
    on: &mut Platform,
    precision: Precision,
) -> Result<Box<dyn Engine>> {
    Ok(match precision {
        _ if on.accelerator.is_some() => gpu::engine(layout, on, precision)?,
        Precision::Single => OnHost::engine(cpu::Passes::<f32>::new(layout, on)?),
        Precision::Double => OnHost::engine(cpu::Passes::<f64>::new(layout, on)?),
    })
}
