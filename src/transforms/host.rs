//! What the transforms share on the CPU: the caller's arrays, jobs for threads, and transposition.

use super::{Engine, Operation, Platform};
use crate::Result;
use crate::compute::{ArraySection, Counts};
use bytemuck::Pod;
use rayon::prelude::*;
use rustfft::FftNum;
use std::sync::{Mutex, PoisonError};

pub trait Float: FftNum + Pod + Default + Into<f64> {
    fn of(value: f64) -> Self;
}

impl Float for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

pub(super) trait HostTransform<T>: Send {
    /// Allocates all that a batch needs, so that no rank fails while the others wait for it.
    fn reserve(&mut self, on: &Platform, operation: Operation, fields: usize) -> Result<()>;
    /// The components of a field follow each other.
    fn run(
        &mut self,
        on: &Platform,
        operation: Operation,
        from: &[&[T]],
        to: &mut [&mut [T]],
    ) -> Result<()>;
}

/// Gives a transform contiguous fields: the caller's own if it can, and else copies.
pub(super) struct OnHost<T> {
    transform: Box<dyn HostTransform<T>>,
    copies: [Vec<T>; 2],
}

impl<T: Float> OnHost<T> {
    pub fn engine(transform: impl HostTransform<T> + 'static) -> Box<dyn Engine> {
        Box::new(Self { transform: Box::new(transform), copies: Default::default() })
    }
}

/// From `[components][fields]` to `[fields][components]`. An empty array gives no slices of its own.
fn by_field<S: Default>(slices: impl IntoIterator<Item = S>, shape: [usize; 2]) -> Vec<S> {
    let [components, fields] = shape;
    let mut sorted = Vec::from_iter((0..components * fields).map(|_| S::default()));
    for (n, slice) in slices.into_iter().enumerate() {
        sorted[n % fields * components + n / fields] = slice;
    }
    sorted
}

impl<T: Float> Engine for OnHost<T> {
    fn run(
        &mut self,
        on: &mut Platform,
        operation: Operation,
        arrays: [ArraySection; 2],
    ) -> Result<()> {
        let shapes = arrays.each_ref().map(|it| [it.axes()[0].0, it.axes()[1].0]);
        let counts = arrays.each_ref().map(ArraySection::count);
        let lengths = [0, 1].map(|n| (counts[n] / (shapes[n][0] * shapes[n][1]).max(1)).max(1));
        let ([input, mut output], [from_copy, to_copy]) = (arrays, &mut self.copies);
        let from = (counts[0] > 0 && !input.overlaps(&output)).then(|| input.slices(2)).flatten();
        let is_direct = counts[1] > 0 && output.blocks(2, align_of::<T>()).is_some();
        let reserved = on
            .grow(from_copy, if from.is_some() { 0 } else { counts[0] })
            .and_then(|()| on.grow(to_copy, if is_direct { 0 } else { counts[1] }))
            .and_then(|()| self.transform.reserve(on, operation, shapes[0][1]));
        on.ranks.agree(reserved)?;

        let from = from.unwrap_or_else(|| {
            if counts[0] > 0 {
                input.read(&mut from_copy[..counts[0]]);
            }
            from_copy[..counts[0]].chunks(lengths[0]).collect()
        });
        let to = is_direct.then(|| output.slices_mut(2)).flatten();
        let to = to.unwrap_or_else(|| to_copy[..counts[1]].chunks_mut(lengths[1]).collect());
        self.transform.run(
            on,
            operation,
            &by_field(from, shapes[0]),
            &mut by_field(to, shapes[1]),
        )?;
        if !is_direct && counts[1] > 0 {
            output.write(&to_copy[..counts[1]]);
        }
        Ok(())
    }
}

/// Each thread takes the next job when it is free, as jobs differ much in size.
pub(super) fn distribute<Worker: Send, Job>(
    on: &Platform,
    workers: &mut [Worker],
    jobs: impl Iterator<Item = Job> + Send,
    work: impl Fn(&mut Worker, Job) + Sync,
) {
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    on_each_worker(on, workers, &|worker| {
        while let Some(job) = next() {
            work(worker, job);
        }
    });
}

/// Not generic in the job, so that rayon's machinery is compiled once for all kinds.
fn on_each_worker<Worker: Send>(
    on: &Platform,
    workers: &mut [Worker],
    work: &(dyn Fn(&mut Worker) + Sync),
) {
    match workers {
        [only] => work(only),
        _ => on.pool.install(|| workers.par_iter_mut().for_each(work)),
    }
}

/// How many rows, and how many columns, each rank has of a matrix.
pub(super) struct Shares {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

/// Redistributes a matrix from a rank's rows to its columns.
#[derive(Default)]
pub(super) struct Transposition<T>([Vec<T>; 2]);

impl Shares {
    fn counts(&self, rank: usize) -> Counts {
        Counts {
            sends: self.columns.iter().map(|it| it.saturating_mul(self.rows[rank])).collect(),
            receives: self.rows.iter().map(|it| it.saturating_mul(self.columns[rank])).collect(),
        }
    }
}

impl<T: Pod + Send> Transposition<T> {
    pub fn reserve(&mut self, on: &Platform, shares: &Shares) -> Result<()> {
        if on.ranks.count > 1 {
            let Counts { sends, receives } = shares.counts(on.ranks.rank);
            for (buffer, counts) in self.0.iter_mut().zip([sends, receives]) {
                on.grow(buffer, counts.into_iter().fold(0, usize::saturating_add))?;
            }
        }
        Ok(())
    }

    /// A matrix is its values, and the distance from one row to the next.
    pub fn apply<'a>(
        &'a mut self,
        on: &Platform,
        shares: &Shares,
        (matrix, pitch): (&'a [T], usize),
    ) -> Result<(&'a [T], usize)> {
        let (rank, mut first, mut end) = (on.ranks.rank, 0, 0);
        if on.ranks.count == 1 {
            return Ok((matrix, pitch));
        }
        for &count in &shares.columns {
            for row in 0..shares.rows[rank] {
                self.0[0][end..][..count].copy_from_slice(&matrix[row * pitch + first..][..count]);
                end += count;
            }
            first += count;
        }
        on.ranks.all_to_all(&mut self.0, &shares.counts(rank))?;
        Ok((&self.0[1], shares.columns[rank]))
    }
}
