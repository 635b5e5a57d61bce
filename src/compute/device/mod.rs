//! Runs a plan on one rank's device, in step with the other ranks. This file puts it there.

mod failure;
mod launches;
mod options;
mod runtime;
mod timers;
mod transfers;

pub use failure::Failure;
pub use options::ComputeOptions;
pub use runtime::PendingRead;
pub(super) use runtime::{COPY_BYTES, COPY_REPEATS, Job, Runtime};
pub use timers::Timer;
pub use transfers::CopyMode;

use super::cpu::Cpu;
use super::gpu::{GpuRuntime, known_failure};
use super::ir::Guard;
use super::plan::{Launch, Nests};
use super::ranks::Staging;
use super::{Accumulators, Hardware, LANES, Map, NO_NODE, Plan, Ranks, Tiling};
use crate::Result;
use launches::Queued;

/// A plan, allocated and compiled on a device. Every rank must make the same calls of `run` and
/// `wait`.
pub struct Device {
    pub ranks: Ranks,
    runtime: Box<dyn Runtime>,
    /// How many the plan has.
    values: usize,
    staging: Option<Staging>,
    launches: Vec<Launch>,
    guards: Vec<Guard>,
    nests: Nests,
    accumulators: Accumulators,
    /// For each of the accumulators' words.
    is_extremum: Vec<bool>,
    /// A reduction's values, on their way to its table.
    reduced: Vec<f64>,
    /// Since the last wait.
    queued: Vec<Queued>,
    sequence: u32,
    /// For each launch: how often it ran, and the time of the intervals that it began.
    times: Vec<(u64, f64)>,
    profiling: bool,
    has_ranges: bool,
}

/// This many members of an ensemble fill a GPU together.
const CROWD: usize = 8;

impl Device {
    /// `maps` gives the entries of every map that the plan handed out, tilings' maps included.
    pub fn new(
        hardware: Hardware,
        mut plan: Plan,
        maps: impl IntoIterator<Item = (Map, Vec<u32>)>,
        options: &ComputeOptions,
    ) -> Result<Self> {
        let is_gpu_aware =
            hardware.halo_route(options)?.is_some_and(|it| it.announce(&hardware.ranks));
        let gpu = hardware.gpu;
        #[cfg(test)]
        let gpu = super::emulator::gpu().map(Into::into).or(gpu);
        plan.is_crowded = hardware.ensemble.as_ref().is_some_and(|it| it.0 >= CROWD);
        plan.ensemble = hardware.ensemble.map(|it| it.1);
        let runtime: Box<dyn Runtime> = match gpu {
            Some(gpu) => {
                if gpu.platform.is_some() {
                    gpu.reports_failures.get_or_init(|| known_failure::test(&gpu)).clone()?;
                }
                Box::new(GpuRuntime::new(&gpu, &plan, options, is_gpu_aware)?)
            }
            None => Box::new(Cpu::new(&plan, hardware.threads, options)?),
        };
        Self::with_runtime(runtime, hardware.ranks, plan, maps, options)
    }

    /// Puts a [`Plan::sequel`] of this device's plan on the CPU, with a copy of the fields that it reads.
    /// So a few kernels can run that were not planned in advance, with nothing to compile.
    pub fn sequel(
        &mut self,
        plan: Plan,
        maps: impl IntoIterator<Item = (Map, Vec<u32>)>,
    ) -> Result<Self> {
        let (mut cpu, mut copied) = (Cpu::sparse(&plan)?, Vec::new());
        for field in plan.launches.iter().flat_map(|it| it.footprint.fields_read()) {
            if field.offset < self.values && !copied.contains(&field) {
                self.runtime.read(field.offset, &mut cpu.values()[field.range()])?;
                copied.push(field);
            }
        }
        Self::with_runtime(
            Box::new(cpu),
            self.ranks.clone(),
            plan,
            maps,
            &ComputeOptions::default(),
        )
    }

    fn with_runtime(
        mut runtime: Box<dyn Runtime>,
        ranks: Ranks,
        mut plan: Plan,
        maps: impl IntoIterator<Item = (Map, Vec<u32>)>,
        options: &ComputeOptions,
    ) -> Result<Self> {
        let own = std::mem::take(&mut plan.halo_nodes).into_iter().chain(plan.nests.maps());
        let with_subcolumns = |(map, entries): (Map, Vec<u32>)| {
            plan.nests.numbers(map, &entries).into_iter().chain([(map, entries)])
        };
        for (map, entries) in maps.into_iter().flat_map(with_subcolumns).chain(own) {
            check_map(map, &entries, plan.with_copies.iter().find(|it| it.copies == Some(map)));
            runtime.write_map(map.offset, &entries)?;
        }
        for (table, values) in
            std::mem::take(&mut plan.tables).into_iter().chain(plan.nests.tables())
        {
            runtime.write(table.offset, &values)?;
        }
        let is_extremum = plan.extremum_flags();
        Ok(Self {
            ranks,
            values: plan.values,
            staging: Some(runtime.staging(plan.staging_values())?),
            has_ranges: runtime.has_queue() && !options.graphs,
            runtime,
            times: vec![(0, 0.0); plan.launches.len()],
            launches: plan.launches,
            guards: plan.guards,
            nests: plan.nests,
            accumulators: Accumulators { words: vec![0; plan.accumulator_words] },
            is_extremum,
            reduced: Vec::new(),
            queued: Vec::new(),
            sequence: 0,
            profiling: false,
        })
    }

    /// Leaves the rest of a GPU's known-answer test to later runs, so that it disturbs no timing.
    pub fn end_known_answer_test(&mut self) {
        self.runtime.end_known_answer_test();
    }

    /// What the log should say of the device's work since the last call.
    pub fn take_note(&mut self) -> Option<String> {
        self.runtime.take_note()
    }

    /// Those of the last wait, until the next run.
    pub fn accumulators(&self) -> &Accumulators {
        &self.accumulators
    }

    /// Bytes read and written in a second by a plain copy.
    pub fn copy_bandwidth(&mut self) -> Result<f64> {
        Ok(2.0 * COPY_BYTES as f64 / self.runtime.copy_seconds()?)
    }

    /// What is in use of a GPU's memory, by any program.
    pub fn used_bytes(&self) -> Result<Option<u64>> {
        self.runtime.used_bytes()
    }
}

/// Kernels follow a map without looking, so a wrong one must not reach a device.
fn check_map(map: Map, entries: &[u32], copies_of: Option<&Tiling>) {
    assert_eq!(entries.len(), map.len(), "a map has the wrong size");
    let Some(tiles) = map.source_tiles else { return };
    for (n, &node) in entries.iter().enumerate() {
        let (lane, copy) = (n / map.per_lane % LANES, n % map.per_lane);
        let edges = [lane % 4, lane / 4].into_iter().filter(|point| point % 3 == 0).count();
        // A corner of the cube has three copies, and any other corner four.
        let optional = copies_of.is_some_and(|it| copy > if it.are_elements { edges } else { 0 });
        assert!((node as usize) < tiles * LANES || (optional && node == NO_NODE), "a map is wrong");
    }
}
