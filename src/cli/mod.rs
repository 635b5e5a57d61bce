//! The `ferrel` command: one file for each subcommand.

mod bench;
mod check;
mod diff;
mod plot;
mod replay;
mod run;
mod verify;

use crate::compute::{Hardware, Ranks};
use crate::{Config, DeviceChoice, Result};
use clap::{Args, Parser};
use std::path::PathBuf;
use std::process::ExitCode;

/// A global atmosphere model that gives the same bits on CPU and GPU.
///
/// Exit status: 0 success, or no difference; 1 a check failed, or a difference was found; 2 bad
/// usage or input; 3 the environment failed; 4 stopped early, with a restart written.
#[derive(Parser)]
#[command(name = "ferrel", version)]
enum Command {
    Run(run::Arguments),
    Check(check::Arguments),
    Diff(diff::Arguments),
    Replay(replay::Arguments),
    Verify(verify::Arguments),
    Bench(bench::Arguments),
    Plot(plot::Arguments),
}

#[derive(Args)]
struct ConfigArguments {
    /// A YAML file, or a built-in case: ne4, ne30, ne120, earth-ne4, earth-ne30, idealized, bomex,
    /// dycoms, baroclinic-wave, held-suarez, mountain-wave, resting-mountain, deformational-flow or
    /// bench-dycore
    config: PathBuf,
    /// Changes one key, as in time.ncpl=48; the value is YAML
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
}

impl ConfigArguments {
    fn load(&self) -> Result<Config> {
        let mut config = Config::load(&self.config)?;
        self.set.iter().try_for_each(|assignment| config.set(assignment))?;
        Ok(config)
    }
}

#[derive(Args)]
struct DeviceArguments {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// CPU threads [default: the cores that this process may use]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Option<usize>,
}

impl DeviceArguments {
    fn choose(&self, ranks: &Ranks) -> Result<Hardware> {
        let hardware = Hardware::choose(ranks, self.device, self.threads)?;
        // Set-up and output then keep to the same number of threads as the kernels.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(hardware.threads).build_global();
        Ok(hardware)
    }
}

/// The body of the `ferrel` binary. It is no part of the library's interface.
pub fn run_command_line() -> Result<ExitCode> {
    match Command::parse() {
        Command::Run(arguments) => arguments.execute(),
        Command::Check(arguments) => arguments.execute(),
        Command::Diff(arguments) => arguments.execute(),
        Command::Replay(arguments) => arguments.execute(),
        Command::Verify(arguments) => arguments.execute(),
        Command::Plot(arguments) => arguments.execute(),
        Command::Bench(arguments) => arguments.execute(),
    }
}
