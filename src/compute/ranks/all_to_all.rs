//! The collectives of the transforms: transpositions, and agreement on an error.

use super::{Ranks, Tag};
use crate::{Error, Result};
use bytemuck::Pod;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// MPI counts bytes in an `int`.
const MOST_BYTES: usize = 1 << 30;

/// How much goes to each rank and comes from each. In both buffers the parts follow each other.
pub struct Counts {
    pub sends: Vec<usize>,
    pub receives: Vec<usize>,
}

fn parts(counts: &[usize], unit: usize) -> impl Iterator<Item = Range<usize>> {
    counts.iter().scan(0, move |end, count| {
        *end += count * unit;
        Some(*end - count * unit..*end)
    })
}

impl Counts {
    /// Where a rank's own part is in each buffer.
    pub(in crate::compute) fn own(&self, rank: usize) -> [Range<usize>; 2] {
        [&self.sends, &self.receives].map(|it| parts(it, 1).nth(rank).unwrap_or_default())
    }

    pub(in crate::compute) fn totals(&self) -> [usize; 2] {
        [&self.sends, &self.receives].map(|it| it.iter().sum())
    }
}

impl Ranks {
    /// If any rank has an error, every rank gets that of the first such rank.
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let own = result.as_ref().err().map(|it| (self.rank, it.exit_code(), it.to_string()));
        match self.all_min(own)? {
            Some(((rank, code, message), _)) if rank != self.rank => {
                let message = format!("on rank {rank}: {message}");
                Err(Error::from_exit_code(code, &message).unwrap_or_else(|| Error::input(message)))
            }
            _ => result,
        }
    }

    pub fn require_same(&self, what: &str, value: &impl Hash) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let mut words = [hasher.finish(), !hasher.finish()];
        self.all_max(&mut words)?;
        if words[0] != !words[1] {
            return Err(Error::input(format!("the ranks differ in the {what}. Give all the same")));
        }
        Ok(())
    }

    /// Every rank's words become the greatest of them all.
    pub fn all_max(&self, words: &mut [u64]) -> Result<()> {
        self.all_reduce(words, |own, more| {
            own.iter_mut().zip(more).for_each(|(own, &more)| *own = Ord::max(*own, more))
        })
    }

    /// Every rank gets all the ranks' lists, in order.
    pub fn all_gather<T: super::values::Shared>(&self, list: Vec<T>) -> Result<Vec<Vec<T>>> {
        self.reduce(vec![list], |first, second| first.into_iter().chain(second).collect())
    }

    /// Sends one message to each other rank, and receives one. `counts` are in units of `unit` bytes.
    /// `owner` is given back, or after an error never dropped, since the transport may use the buffers.
    ///
    /// # Safety
    /// The buffers are apart, hold all their parts, and last as long as `owner`.
    pub(in crate::compute) unsafe fn trade<Owner>(
        &self,
        [from, to]: [*mut u8; 2],
        (counts, unit): (&Counts, usize),
        owner: Owner,
    ) -> Result<Owner> {
        let Some(link) = &self.link else { return Ok(owner) };
        let messages = |buffer: *mut u8, counts| {
            let others = parts(counts, unit).enumerate().filter(|it| it.0 != self.rank);
            others.flat_map(move |(rank, part)| {
                part.clone().step_by(MOST_BYTES).map(move |first| {
                    let length = MOST_BYTES.min(part.end - first);
                    (rank, std::ptr::slice_from_raw_parts_mut(buffer.wrapping_add(first), length))
                })
            })
        };
        // SAFETY: the caller's promise.
        let requests = unsafe {
            let receives = messages(to, &counts.receives)
                .map(|(rank, bytes)| (rank, link.transport.receive(rank, Tag::Halo, bytes)));
            let sends = messages(from, &counts.sends)
                .map(|(rank, bytes)| (rank, link.transport.send(rank, Tag::Halo, bytes)));
            link.list(receives.chain(sends))
        };
        link.complete(requests, owner)
    }

    /// As `MPI_Alltoallv`, from the first buffer to the second. After an error both are empty.
    pub fn all_to_all<T: Pod>(&self, buffers: &mut [Vec<T>; 2], counts: &Counts) -> Result<()> {
        let ([mut from, mut to], [sent, received]) = (std::mem::take(buffers), counts.totals());
        assert!(sent <= from.len() && received <= to.len());
        let [outgoing, incoming] = counts.own(self.rank);
        to[incoming].copy_from_slice(&from[outgoing]);
        let starts = [from.as_mut_ptr().cast(), to.as_mut_ptr().cast()];
        // SAFETY: the lengths were just checked, and moving a vector does not move its values.
        *buffers = unsafe { self.trade(starts, (counts, size_of::<T>()), [from, to]) }?;
        Ok(())
    }
}
