//! `ferrel bench`

use super::{ConfigArguments, DeviceArguments};
use crate::analysis::Benchmark;
use crate::driver::say;
use crate::{Error, Model, Result};
use std::path::PathBuf;
use std::process::ExitCode;

/// Times a case's coupling step, with its checks and reports, and each kernel in it
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigArguments,
    #[command(flatten)]
    hardware: DeviceArguments,
    /// Also writes the figures to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let mut model =
            Model::new(&self.config.load()?, self.hardware.device, self.hardware.threads)?;
        let benchmark = Benchmark::measure(&mut model)?;
        say(&benchmark);
        if let Some(path) = &self.json {
            let text = serde_json::to_string_pretty(&benchmark)
                .map_err(|cause| Error::writing(path, cause))?;
            std::fs::write(path, text + "\n").map_err(|cause| Error::writing(path, cause))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
