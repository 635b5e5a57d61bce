//! Times a model's coupling step, and then each of its kernels.

use crate::driver::years_per_day;
use crate::{Model, Result};
use serde::Serialize;
use std::fmt::{self, Display};
use std::time::Instant;

const REPEATS: usize = 5;
/// A repeat runs whole coupling steps for about this long, s.
const REPEAT_SECONDS: f64 = 1.0;

#[derive(Serialize)]
pub struct Benchmark {
    case: String,
    device: String,
    ranks: usize,
    ne: usize,
    levels: usize,
    steps_per_repeat: u64,
    /// Wall time for each coupling step, in each repeat.
    repeats_ms: Vec<f64>,
    /// Their median.
    coupling_step_ms: f64,
    /// That median over the dynamics steps in a coupling step, physics and checks included.
    dynamics_step_ms: Option<f64>,
    sypd: f64,
    kernels: Vec<KernelTime>,
}

/// All the launches of one kernel by one process, for each coupling step.
#[derive(Serialize)]
struct KernelTime {
    process: String,
    kernel: &'static str,
    launches: f64,
    ms: f64,
    gigabytes_per_second: f64,
    gigaflops: f64,
}

fn seconds_per_step(model: &mut Model, steps: u64) -> Result<f64> {
    let started = Instant::now();
    (0..steps).try_for_each(|_| model.step())?;
    Ok(started.elapsed().as_secs_f64() / steps as f64)
}

impl Benchmark {
    pub fn measure(model: &mut Model) -> Result<Self> {
        // Two steps of warm-up; the second tells how many fill a repeat.
        seconds_per_step(model, 1)?;
        let cycle = model.settings.cycle_steps();
        let steps = ((REPEAT_SECONDS / seconds_per_step(model, 1)?).clamp(1.0, 1000.0) as u64)
            .next_multiple_of(cycle);
        let steps = model.device.ranks.share(steps)?[0];
        let repeats = (0..REPEATS).map(|_| Ok(1e3 * seconds_per_step(model, steps)?));
        let repeats_ms = repeats.collect::<Result<Vec<_>>>()?;
        let mut sorted = repeats_ms.clone();
        sorted.sort_by(f64::total_cmp);
        let median = sorted[REPEATS / 2];

        model.device.restart_timers(true);
        seconds_per_step(model, steps)?;
        let kernels = model.device.timers().into_iter().map(|timer| KernelTime {
            kernel: timer.kernel.unwrap_or_default(),
            launches: timer.launches as f64 / steps as f64,
            ms: 1e3 * timer.seconds / steps as f64,
            gigabytes_per_second: timer.bytes as f64 / timer.seconds / 1e9,
            gigaflops: timer.operations as f64 / timer.seconds / 1e9,
            process: timer.owner,
        });
        let (settings, dynamics_steps) = (&model.settings, model.settings.dynamics_steps());
        Ok(Self {
            case: settings.case.clone(),
            device: model.hardware.clone(),
            ranks: model.device.ranks.count,
            ne: settings.ne,
            levels: settings.levels.count(),
            steps_per_repeat: steps,
            repeats_ms,
            coupling_step_ms: median,
            dynamics_step_ms: (dynamics_steps > 0).then(|| median / dynamics_steps as f64),
            sypd: years_per_day(settings.step_seconds as f64, median / 1e3),
            kernels: kernels.collect(),
        })
    }
}

impl Display for Benchmark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "case: {}, ne{}, {} levels\nranks: {}\ndevice: {}",
            self.case, self.ne, self.levels, self.ranks, self.device
        )?;
        writeln!(
            out,
            "{:<16}{:<24}{:>9}{:>11}{:>8}{:>9}",
            "process", "kernel", "launches", "ms", "GB/s", "GFLOP/s"
        )?;
        for time in &self.kernels {
            writeln!(
                out,
                "{:<16}{:<24}{:>9.1}{:>11.3}{:>8.0}{:>9.0}",
                time.process,
                time.kernel,
                time.launches,
                time.ms,
                time.gigabytes_per_second,
                time.gigaflops
            )?;
        }
        let repeats: Vec<_> = self.repeats_ms.iter().map(|ms| format!("{ms:.2}")).collect();
        writeln!(
            out,
            "repeats of {} coupling steps: {} ms a step",
            self.steps_per_repeat,
            repeats.join(", ")
        )?;
        write!(out, "median: {:.2} ms a coupling step", self.coupling_step_ms)?;
        if let Some(ms) = self.dynamics_step_ms {
            write!(out, ", {ms:.2} ms a dynamics step")?;
        }
        write!(out, ", {:.1} SYPD", self.sypd)
    }
}
