//! A whole run: the folder, the time loop, the logs and the history.

use super::folder::{self, CONFIG_HEADING};
use super::output::{self, History};
use super::progress::{AboveBar, Progress, say, years_per_day};
use super::{Blueprint, Config, Model, report};
use crate::compute::DeviceChoice;
use crate::constants::SECONDS_PER_DAY;
use crate::{Error, Result};
use indicatif::DecimalBytes;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;
use tracing::{Level, info, warn};
use tracing_subscriber::fmt::writer::MakeWriterExt;

/// Where a run writes.
pub struct Destination {
    /// By default, the first free `out/<case>-<n>`.
    pub folder: Option<PathBuf>,
    pub overwrite: bool,
}

/// A text file that is flushed at each write.
struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    fn create(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        Ok(Self { file: folder::create(&path)?, path })
    }

    fn write(&mut self, text: impl ToString) -> Result<()> {
        self.file
            .write_all(text.to_string().as_bytes())
            .map_err(|cause| Error::writing(&self.path, cause))
    }
}

pub fn run(
    config: &Config,
    destination: &Destination,
    device: DeviceChoice,
    threads: Option<usize>,
) -> Result<()> {
    // Whatever can refuse the input comes before the folder is touched.
    let started = Instant::now();
    let blueprint = Blueprint::new(config)?;
    let named = destination.folder.as_deref();
    let earlier =
        named.map(|folder| folder::earlier_run(folder, destination.overwrite, &blueprint.settings));
    let (earlier, description) = (earlier.transpose()?.unwrap_or_default(), blueprint.describe());
    let mut model = Model::build(blueprint, device, threads)?;

    let folder = named
        .map_or_else(|| folder::first_free(&model.settings.case), |folder| Ok(folder.into()))?;
    fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
    earlier
        .iter()
        .try_for_each(|file| fs::remove_file(file).map_err(|cause| Error::writing(file, cause)))?;
    let mut qv_log = Log::create(&folder, "qv.log")?;
    let mut atm_log = Log::create(&folder, "atm.log")?;
    Log::create(&folder, "config.yaml")?
        .write(format!("{CONFIG_HEADING}\n{}", model.settings.yaml()))?;
    atm_log.write(format!("ferrel {}\n", env!("CARGO_PKG_VERSION")))?;
    say(format_args!("device: {}\nfolder: {}", model.hardware, folder.display()));

    let mut progress = Progress::new(model.settings.steps);
    let bar = progress.bar.clone();
    let terminal =
        (move || AboveBar(bar.clone())).with_max_level(Level::WARN).with_min_level(Level::WARN);
    let subscriber = tracing_subscriber::fmt()
        .without_time()
        .with_target(false)
        .with_level(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(atm_log.file).and(terminal));
    tracing::subscriber::with_default(subscriber.finish(), || {
        info!("device: {}\n{description}", model.hardware);
        model.notes.iter().for_each(|note| info!("{note}"));
        let need = output::bytes(&model.settings, &model.registry);
        if let Some(free) = folder::free_bytes(&folder).filter(|&free| free < need) {
            warn!(
                "warning: the output needs {}, and the disk has {} free",
                DecimalBytes(need),
                DecimalBytes(free)
            );
        }
        info!("start-up: {:.2} s", started.elapsed().as_secs_f64());

        let started = Instant::now();
        let result = time_loop(&mut model, &folder, &mut qv_log, &mut progress);
        progress.bar.finish_and_clear();
        let speed = log_summary(&model, started.elapsed().as_secs_f64());
        match &result {
            Ok(()) => say(speed),
            Err(error) => tracing::error!("{error}"),
        }
        result
    })
}

fn time_loop(
    model: &mut Model,
    folder: &Path,
    qv_log: &mut Log,
    progress: &mut Progress,
) -> Result<()> {
    let settings = &model.settings;
    let (steps, step_seconds, dynamics_steps) =
        (settings.steps, settings.step_seconds, settings.dynamics_steps());
    let statefreq = settings.schedule.dynamics.as_ref().and_then(|(options, _)| options.statefreq);
    // `statefreq` counts dynamics steps, and a report follows the coupling step that reaches it.
    let multiples = |step: u64| match statefreq {
        Some(frequency) if dynamics_steps > 0 => step * dynamics_steps / frequency,
        _ => step,
    };
    let names: Vec<_> = settings.tracers.iter().map(|tracer| tracer.name.clone()).collect();
    qv_log.write(report::header(&names))?;
    let mut history = History::new(model, folder)?;

    for step in 0..=steps {
        if step > 0 {
            model.step()?;
            progress.show(step, model.settings.date_after(step), step_seconds);
        }
        info!("step {step}  {}", model.settings.date_after(step));
        if step == 0 || step == steps || multiples(step) > multiples(step - 1) {
            qv_log.write(model.report())?;
        }
        if step == steps || (step * step_seconds).is_multiple_of(SECONDS_PER_DAY) {
            model.monitor.budgets(step * step_seconds).iter().for_each(|line| info!("  {line}"));
        }
        history.write(model)?;
    }
    Ok(())
}

/// Logs the repairs and the timers, and returns the line that gives the speed.
fn log_summary(model: &Model, wall_seconds: f64) -> String {
    model.monitor.breaches().for_each(|line| info!("{line}"));
    info!("timers, each with its process's checks:");
    for timer in model.device.timers() {
        info!(
            "  {:<16}{:>10.3} s{:>6.1}%",
            timer.owner,
            timer.seconds,
            100.0 * timer.seconds / wall_seconds
        );
    }
    let steps = model.steps_done();
    let speed = years_per_day((steps * model.settings.step_seconds) as f64, wall_seconds);
    let line = format!(
        "ran {steps} steps to {} in {wall_seconds:.2} s: {speed:.1} SYPD",
        model.settings.date_after(steps)
    );
    info!("{line}");
    line
}
