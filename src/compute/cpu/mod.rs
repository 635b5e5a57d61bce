//! Runs kernels as compiled Rust: lanes become vector registers, and tiles go to threads.

mod item;
mod vectors;

use super::device::{COPY_BYTES, COPY_REPEATS, Job, Outcome, Runtime};
use super::halo::{Direction, Exchange};
use super::ranks::Staging;
use super::{Kernel, LANES, Later, Plan};
use crate::{Error, Result};
use item::{Findings, Tile};
use memmap2::{Advice, MmapMut};
use rayon::prelude::*;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use vectors::Pack;

/// Whether this build uses the CPU's wide and fused instructions.
pub const IS_VECTORISED: bool =
    !cfg!(target_arch = "x86_64") || cfg!(all(target_feature = "avx2", target_feature = "fma"));

/// A kernel of any type, compiled for the CPU.
pub(super) trait RunOnCpu: Send + Sync {
    fn run_tile(&self, tile: &Tile);
}

impl<K: Kernel> RunOnCpu for K {
    fn run_tile(&self, tile: &Tile) {
        tile.run(self);
    }
}

struct Worker {
    private: Vec<Pack>,
    findings: RefCell<Findings>,
}

pub(super) struct Cpu {
    pool: rayon::ThreadPool,
    workers: Vec<Mutex<Worker>>,
    /// Zero at first, and aligned to a page.
    values: MmapMut,
    maps: Vec<u32>,
    marks: Vec<Instant>,
}

struct SharedValues(*mut f64);
// SAFETY: a launch's trace has shown that no work item touches what another one writes.
unsafe impl Sync for SharedValues {}

impl Cpu {
    pub fn new(plan: &Plan, threads: usize) -> Result<Self> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
                Error::environment(format!(
                    "cannot start {threads} threads: {cause}. Lower --threads"
                ))
            })?;
        let values = MmapMut::map_anon(8 * plan.values).map_err(|cause| {
            let bytes = plan.bytes();
            Error::environment(format!("cannot allocate {bytes} bytes: {cause}. Lower grid.ne"))
        })?;
        // Only a hint: it spares the CPU most of its searches for pages.
        let _ = values.advise(Advice::HugePage);
        let private = plan.launches.iter().map(|launch| launch.trace.private_values).max();
        let worker = |_| {
            let private = vec![Pack::default(); private.unwrap_or(0) / LANES];
            let findings = Findings { words: vec![0; plan.tally_words], verdict: None }.into();
            Mutex::new(Worker { private, findings })
        };
        let (workers, maps) = ((0..threads).map(worker).collect(), vec![0; plan.map_entries]);
        Ok(Self { pool, workers, values, maps, marks: Vec::new() })
    }
}

impl Runtime for Cpu {
    fn write(&mut self, offset: usize, values: &[f64]) -> Result<()> {
        bytemuck::cast_slice_mut(&mut self.values)[offset..][..values.len()]
            .copy_from_slice(values);
        Ok(())
    }

    fn read(&mut self, offset: usize, values: &mut [f64]) -> Result<()> {
        values.copy_from_slice(&bytemuck::cast_slice(&self.values)[offset..][..values.len()]);
        Ok(())
    }

    fn read_later(&mut self, offset: usize, count: usize) -> Result<Later> {
        let values = bytemuck::cast_slice(&self.values)[offset..][..count].to_vec();
        Ok(Box::new(|| Ok(values)))
    }

    fn write_map(&mut self, offset: usize, entries: &[u32]) -> Result<()> {
        self.maps[offset..][..entries.len()].copy_from_slice(entries);
        Ok(())
    }

    fn launch(&mut self, Job { launch, sequence, tiles, .. }: Job) -> Result<()> {
        let values = &SharedValues(self.values.as_mut_ptr().cast());
        let (workers, maps) = (&self.workers, &self.maps);
        let run = |worker: usize, number| {
            let worker = &mut *workers[worker].lock().unwrap_or_else(PoisonError::into_inner);
            let memory = [values.0, worker.private.as_mut_ptr().cast()];
            // SAFETY: the memory was sized by this launch's plan, and `&mut self` holds it.
            let tile =
                unsafe { Tile::new((launch, sequence), number, memory, maps, &worker.findings) };
            launch.kernel.run_tile(&tile);
        };
        if workers.len() == 1 {
            tiles.for_each(|tile| run(0, tile));
        } else {
            let run = |tile| run(rayon::current_thread_index().unwrap_or(0), tile);
            self.pool.install(|| tiles.into_par_iter().for_each(run));
        }
        Ok(())
    }

    fn has_queue(&self) -> bool {
        false
    }

    fn copy_seconds(&mut self) -> Result<f64> {
        let (from, mut to) = (vec![1_u8; COPY_BYTES], vec![0; COPY_BYTES]);
        let share = COPY_BYTES.div_ceil(self.workers.len());
        let time = |_| {
            let (started, parts) = (Instant::now(), to.par_chunks_mut(share));
            let copy = |(to, from): (&mut [u8], _)| to.copy_from_slice(from);
            self.pool.install(|| parts.zip(from.par_chunks(share)).for_each(copy));
            started.elapsed().as_secs_f64()
        };
        Ok((0..COPY_REPEATS).map(time).fold(f64::INFINITY, f64::min))
    }

    fn used_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn staging(&self, values: usize) -> Result<Staging> {
        Ok([Box::new(vec![0.0; values]), Box::new(vec![0.0; values])])
    }

    fn stage(
        &mut self,
        exchange: &Exchange,
        direction: Direction,
        staging: &mut Staging,
    ) -> Result<()> {
        let (values, side): (&mut [f64], _) =
            (bytemuck::cast_slice_mut(&mut self.values), direction as usize);
        let buffer: &mut [f64] = &mut staging[side];
        for parcel in &exchange.parcels[side] {
            match direction {
                Direction::Pack => {
                    parcel.each_place(&self.maps, |stored, staged| buffer[staged] = values[stored])
                }
                Direction::Unpack => {
                    parcel.each_place(&self.maps, |stored, staged| values[stored] = buffer[staged])
                }
            }
        }
        Ok(())
    }

    fn wait_for_packing(&mut self) -> Result<()> {
        Ok(())
    }

    fn mark(&mut self) -> Result<()> {
        self.marks.push(Instant::now());
        Ok(())
    }

    fn take_words(&mut self, words: Range<usize>) -> Result<Vec<Vec<u64>>> {
        let take = |worker: &mut Mutex<Worker>| {
            let worker = worker.get_mut().unwrap_or_else(PoisonError::into_inner);
            worker.findings.get_mut().words[words.clone()].iter_mut().map(std::mem::take).collect()
        };
        Ok(self.workers.iter_mut().map(take).collect())
    }

    fn wait(&mut self) -> Result<Outcome> {
        let (mut parts, mut verdicts) = (Vec::new(), Vec::new());
        for worker in &mut self.workers {
            let findings =
                worker.get_mut().unwrap_or_else(PoisonError::into_inner).findings.get_mut();
            parts.push(findings.words.clone());
            findings.words.fill(0);
            verdicts.extend(findings.verdict.take());
        }
        let seconds = self.marks.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
        self.marks.clear();
        Ok(Outcome { parts, verdict: verdicts.into_iter().min(), seconds })
    }
}
