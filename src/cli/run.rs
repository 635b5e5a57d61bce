//! `ferrel run`

use super::{ConfigArguments, DeviceArguments};
use crate::Result;
use crate::driver::{self, Destination};
use std::path::PathBuf;
use std::process::ExitCode;

/// Runs a case, and writes its logs and history to a folder
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigArguments,
    /// The run's folder [default: the first free out/CASE-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Removes an earlier run's files from that folder, and no others
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    hardware: DeviceArguments,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let destination = Destination { folder: self.out, overwrite: self.overwrite };
        driver::run(
            &self.config.load()?,
            &destination,
            self.hardware.device,
            self.hardware.threads,
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
