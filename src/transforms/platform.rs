//! A plan's ranks, threads, GPU and memory.

use crate::compute::{Accelerator, Hardware, Ranks};
use crate::{DeviceChoice, Error, Result};
use bytemuck::Zeroable;
use indicatif::DecimalBytes;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustix::process::{Resource, getrlimit};
use std::hint::black_box;
use std::io::Write;

/// Asking the system for its free memory takes longer than a transform of less than this.
const SURELY_FREE: usize = 1 << 20;
/// Linux counts a page as free until it is written, so buffers that each fit could together get the
/// process killed. One of at least this size is written at once.
pub(super) const COMMITTED_BYTES: usize = 1 << 28;
const PAGE_BYTES: usize = 4096;

/// All messages are sent from the caller's thread, and never from the pool's.
pub struct Platform {
    pub ranks: Ranks,
    pub(super) pool: ThreadPool,
    pub(super) accelerator: Option<Accelerator>,
    pub(super) description: String,
    ranks_on_host: u64,
}

/// What `ulimit -v` leaves.
fn address_space_left() -> Option<u64> {
    let limit = getrlimit(Resource::As).current?;
    let sizes = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: u64 = sizes.split_once("VmSize:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(limit.saturating_sub(1024 * kibibytes))
}

impl Platform {
    /// Without a number of threads, the ranks of a host divide its cores.
    pub fn new(ranks: &Ranks, device: DeviceChoice, threads: Option<usize>) -> Result<Self> {
        let hardware = Hardware::choose(ranks, device, threads)?;
        // Zero lets rayon heed RAYON_NUM_THREADS.
        let count = if threads.is_none() && ranks.count == 1 { 0 } else { hardware.threads };
        let pool = ThreadPoolBuilder::new().num_threads(count).build();
        let pool =
            pool.map_err(|cause| Error::environment(format!("cannot start threads: {cause}")));
        let both = pool.and_then(|pool| Ok((pool, Accelerator::of(&hardware)?)));
        let (pool, accelerator) = ranks.agree(both)?;
        let on_cpu = match pool.current_num_threads() {
            1 => "cpu with 1 thread".into(),
            count => format!("cpu with {count} threads"),
        };
        let description = match &accelerator {
            Some(gpu) if ranks.count == 1 => gpu.name().into(),
            Some(gpu) if gpu.is_gpu_aware => format!("{}, sending from GPU memory", gpu.name()),
            Some(gpu) => format!("{}, staging messages through the host", gpu.name()),
            None if hardware.is_gpu() => {
                let text = format!("{on_cpu}, because the transforms have no path for AMD's GPUs");
                if ranks.is_root() {
                    let _ =
                        writeln!(std::io::stderr(), "warning: the transforms run on the {text}");
                }
                text
            }
            None => on_cpu,
        };
        let (ranks, ranks_on_host) = (ranks.clone(), hardware.ranks_on_host());
        let platform = Self { ranks, pool, accelerator, description, ranks_on_host };
        platform.ranks.require_same("kind of device", &platform.accelerator.is_some())?;
        Ok(platform)
    }

    /// This process's cores.
    pub fn cpu() -> Result<Self> {
        Self::new(&Ranks::ALONE, DeviceChoice::Cpu, None)
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Refuses to take more of the host's memory than is free. Linux would grant it, and later kill
    /// the process.
    pub fn require_room(&self, bytes: usize) -> Result<()> {
        if bytes <= SURELY_FREE {
            return Ok(());
        }
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let free = system.available_memory().min(Hardware::host_bytes()) / self.ranks_on_host;
        let free = address_space_left().map_or(free, |left| left.min(free));
        if bytes as u64 > free {
            return Err(Error::environment(format!(
                "the transform is too large: it needs {} more of the host's memory, and {} is free. \
                 Make it smaller, or spread it over more hosts",
                DecimalBytes(bytes as u64),
                DecimalBytes(free)
            )));
        }
        Ok(())
    }

    /// Makes a buffer at least this long. If it grows, its values become zero.
    pub fn grow<T: Zeroable + Send>(&self, buffer: &mut Vec<T>, length: usize) -> Result<()> {
        if buffer.len() < length {
            *buffer = Vec::new();
            let bytes = length.saturating_mul(size_of::<T>());
            self.require_room(bytes)?;
            *buffer = bytemuck::allocation::try_zeroed_vec(length).map_err(|()| {
                let bytes = DecimalBytes(bytes as u64);
                Error::environment(format!(
                    "the transform is too large: cannot allocate {bytes} of memory"
                ))
            })?;
            if bytes >= COMMITTED_BYTES {
                let pages = buffer.par_iter_mut().step_by((PAGE_BYTES / size_of::<T>()).max(1));
                self.pool.install(|| pages.for_each(|it| *it = black_box(T::zeroed())));
            }
        }
        Ok(())
    }
}
