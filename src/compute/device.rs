//! Chooses the CPU or a GPU, and runs a plan on it.

use super::cpu::{self, Cpu};
use super::cuda::{Cuda, Gpu, Unavailable};
use super::memory::COPIES;
use super::plan::Launch;
use super::tally::Verdict;
use super::{Field, LANES, Map, NO_NODE, Plan, Program, Tallies};
use crate::settings::options;
use crate::{Error, Result};
use indicatif::DecimalBytes;
use std::ops::Range;
use std::str::FromStr;

options! {
    /// Settings for hunting faults. None changes a bit.
    pub struct ComputeOptions {
        /// Threads in a GPU block; a multiple of 32.
        block_size: usize = 128, 32..=1024;
        /// Wait for the GPU after every kernel.
        synchronize: bool = false;
        /// Fill scratch memory with NaN each time that it is lent.
        poison: bool = false;
    }
}

/// Where a model runs. The results are the same everywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The first GPU if one is visible, or else the CPU.
    #[default]
    Auto,
    Cpu,
    /// The visible NVIDIA GPU with this number.
    Cuda(usize),
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|n| n.parse().ok())
                .map(Self::Cuda)
                .ok_or_else(|| {
                    Error::input(format!("`{text}` is no device. Use auto, cpu, cuda or cuda:N"))
                }),
        }
    }
}

/// A chosen device, before any model is on it.
pub struct Hardware {
    gpu: Option<Gpu>,
    threads: usize,
    /// What was chosen, and why.
    pub description: String,
}

impl Hardware {
    /// `threads` defaults to the cores that this process may use.
    pub fn choose(choice: DeviceChoice, threads: Option<usize>) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores).max(1);
        let opened = match choice {
            DeviceChoice::Cpu => Err(Unavailable::Absent("it was asked for".into())),
            DeviceChoice::Auto => Gpu::open(0),
            DeviceChoice::Cuda(ordinal) => Gpu::open(ordinal),
        };
        match (opened, choice) {
            (Ok(gpu), _) => {
                let why = if choice == DeviceChoice::Auto {
                    "it is the first visible GPU"
                } else {
                    "it was asked for"
                };
                Ok(Self {
                    description: format!("{}, because {why}", gpu.name),
                    gpu: Some(gpu),
                    threads,
                })
            }
            (Err(Unavailable::Unusable(error)), _) => Err(error),
            (Err(Unavailable::Absent(why)), DeviceChoice::Cuda(_)) => {
                Err(Error::environment(format!(
                    "no GPU can be used, because {why}. Run on a node with an NVIDIA GPU and its driver, \
                 or use --device cpu"
                )))
            }
            (Err(Unavailable::Absent(why)), _) => {
                let plural = if threads == 1 { "" } else { "s" };
                let mut description = format!("cpu with {threads} thread{plural}, because {why}");
                if !cpu::IS_VECTORISED {
                    description += ". This build is without AVX2 and FMA, so it is slow; build it \
                                    with RUSTFLAGS='-C target-feature=+avx2,+fma'";
                }
                Ok(Self { gpu: None, threads, description })
            }
        }
    }

    /// The memory of this host, or of the container that the process is in.
    pub fn host_bytes() -> u64 {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    }

    /// Refuses a model that needs more memory than there is.
    pub fn check_room(&self, device_bytes: u64, host_bytes: u64) -> Result<()> {
        let fit = |need: u64, total: u64, place: &str| match need > total {
            true => Err(Error::input(format!(
                "the grid is too large: it needs {} of memory, and {place} has {}. Lower grid.ne or \
                 grid.levels, or use a device with more memory",
                DecimalBytes(need),
                DecimalBytes(total),
            ))),
            false => Ok(()),
        };
        let Some(gpu) = &self.gpu else {
            return fit(device_bytes + host_bytes, Self::host_bytes(), "this machine");
        };
        fit(device_bytes, gpu.total_bytes, &gpu.name)?;
        fit(host_bytes, Self::host_bytes(), "its host")?;
        if device_bytes > gpu.free_bytes {
            return Err(Error::environment(format!(
                "{} is partly full: the model needs {}, and {} is free. End what else uses it, or \
                 choose another with --device cuda:N",
                gpu.name,
                DecimalBytes(device_bytes),
                DecimalBytes(gpu.free_bytes),
            )));
        }
        Ok(())
    }
}

/// What a device found between two waits.
pub(super) struct Outcome {
    pub tallies: Tallies,
    pub verdict: Option<Verdict>,
    /// The time from each mark to the next.
    pub seconds: Vec<f64>,
}

/// The memory and the queue of one kind of device.
pub(super) trait Runtime: Send {
    fn write(&mut self, offset: usize, values: &[f64]) -> Result<()>;
    fn read(&mut self, offset: usize, values: &mut [f64]) -> Result<()>;
    fn write_map(&mut self, offset: usize, entries: &[u32]) -> Result<()>;
    /// Queues launches that follow one another in the plan, from `first_number`.
    fn launch(
        &mut self,
        launches: &[Launch],
        first_number: usize,
        first_sequence: u32,
    ) -> Result<()>;
    /// Notes the time at which the queue reaches this point.
    fn mark(&mut self) -> Result<()>;
    /// Waits for the queue, then hands over and clears the tallies and the verdict.
    fn wait(&mut self) -> Result<Outcome>;
}

/// The first `require` that failed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub owner: String,
    pub field: String,
    pub bound: String,
    pub value: f64,
    /// The global column and the level, from 0.
    pub column: usize,
    pub level: usize,
}

/// The time that an owner's kernels took, or one of them while profiling.
#[derive(Clone, Debug, Default)]
pub struct Timer {
    pub owner: String,
    pub kernel: Option<&'static str>,
    pub seconds: f64,
    pub launches: u64,
    pub bytes: u64,
    pub operations: u64,
}

/// A plan, allocated and compiled on a device.
pub struct Device {
    runtime: Box<dyn Runtime>,
    launches: Vec<Launch>,
    /// The launches queued since the last wait, one range for each timed interval.
    queued: Vec<Range<usize>>,
    sequence: u32,
    /// For each launch: how often it ran, and the time of the intervals that it began.
    times: Vec<(u64, f64)>,
    profiling: bool,
}

impl Device {
    /// `maps` gives the entries of every map of the plan, tilings' maps included.
    pub fn new(
        hardware: Hardware,
        plan: Plan,
        maps: impl IntoIterator<Item = (Map, Vec<u32>)>,
        options: &ComputeOptions,
    ) -> Result<Self> {
        let mut runtime: Box<dyn Runtime> = match hardware.gpu {
            Some(gpu) => Box::new(Cuda::new(gpu, &plan, options)?),
            None => Box::new(Cpu::new(&plan, hardware.threads)?),
        };
        for (map, entries) in maps {
            check_map(map, &entries);
            runtime.write_map(map.offset, &entries)?;
        }
        for (table, values) in &plan.tables {
            runtime.write(table.offset, values)?;
        }
        let (times, launches) = (vec![(0, 0.0); plan.launches.len()], plan.launches);
        Ok(Self { runtime, launches, queued: Vec::new(), sequence: 0, times, profiling: false })
    }

    /// Sets a whole field, from values in its own order.
    pub fn write(&mut self, field: Field, values: &[f64]) -> Result<()> {
        assert_eq!(values.len(), field.range().len(), "wrong size for field {}", field.name);
        self.runtime.write(field.offset, values)
    }

    pub fn read(&mut self, field: Field) -> Result<Vec<f64>> {
        let mut values = vec![0.0; field.range().len()];
        self.runtime.read(field.offset, &mut values)?;
        Ok(values)
    }

    /// Queues a program. Its checks and tallies come with the next [`Device::wait`].
    pub fn run(&mut self, program: &Program) -> Result<()> {
        let length = if self.profiling { 1 } else { program.launches().max(1) };
        for first in program.0.clone().step_by(length) {
            if self.queued.is_empty() {
                self.runtime.mark()?;
            }
            self.runtime.launch(&self.launches[first..first + length], first, self.sequence)?;
            self.runtime.mark()?;
            self.queued.push(first..first + length);
            self.sequence += length as u32;
        }
        Ok(())
    }

    /// Waits for all that is queued: the one point at which the host and the device meet.
    pub fn wait(&mut self) -> Result<(Tallies, Option<Failure>)> {
        let Outcome { tallies, verdict, seconds } = self.runtime.wait()?;
        let failure = verdict.and_then(|verdict| {
            let number = self.queued.iter().cloned().flatten().nth(verdict.sequence as usize)?;
            let launch = &self.launches[number];
            let (field, bound) = launch.trace.conditions.get(verdict.condition)?.clone();
            let (column, level) = (verdict.column as usize, verdict.level);
            let value = f64::from_bits(verdict.value_bits);
            Some(Failure { owner: launch.owner.clone(), field, bound, value, column, level })
        });
        for (launches, seconds) in self.queued.drain(..).zip(seconds) {
            self.times[launches.start].1 += seconds;
            self.times[launches].iter_mut().for_each(|time| time.0 += 1);
        }
        self.sequence = 0;
        Ok((tallies, failure))
    }

    /// Clears the timers. With `profiling` they time each kernel, which slows a small grid.
    pub fn restart_timers(&mut self, profiling: bool) {
        self.times.fill((0, 0.0));
        self.profiling = profiling;
    }

    /// The timers, longest first.
    pub fn timers(&self) -> Vec<Timer> {
        let mut timers = std::collections::BTreeMap::new();
        for (launch, &(count, seconds)) in
            self.launches.iter().zip(&self.times).filter(|(_, t)| t.0 > 0)
        {
            let kernel = self.profiling.then_some(launch.name);
            let new = || Timer { owner: launch.owner.clone(), kernel, ..Timer::default() };
            let timer = timers.entry((&launch.owner, kernel)).or_insert_with(new);
            timer.seconds += seconds;
            timer.launches += count;
            timer.bytes += count * launch.trace.bytes();
            timer.operations += count * launch.trace.operations;
        }
        let mut timers: Vec<_> = timers.into_values().collect();
        timers.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        timers
    }
}

/// Kernels follow a map without looking, so a wrong one must not reach a device.
fn check_map(map: Map, entries: &[u32]) {
    assert_eq!(entries.len(), map.len(), "a map has the wrong size");
    let Some(tiles) = map.source_tiles else { return };
    for (n, &node) in entries.iter().enumerate() {
        let (lane, copy) = (n / map.per_lane % LANES, n % map.per_lane);
        let edges = [lane % 4, lane / 4].into_iter().filter(|point| point % 3 == 0).count();
        // A corner of the cube has three copies, and any other corner four.
        let optional = map.per_lane == COPIES && copy > edges;
        assert!((node as usize) < tiles * LANES || (optional && node == NO_NODE), "a map is wrong");
    }
}
