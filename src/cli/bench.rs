//! `ferrel bench`

use super::{ConfigArguments, DeviceArguments};
use crate::analysis::Benchmark;
use crate::compute::Ranks;
use crate::driver::{Blueprint, say};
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
        let measured = Ranks::run(|ranks| {
            let blueprint = Blueprint::new(&self.config.load()?)?;
            let benchmark =
                Benchmark::measure(&mut Model::build(blueprint, self.hardware.choose(ranks)?)?)?;
            Ok(ranks.is_root().then_some(benchmark))
        })?;
        let Some(benchmark) = measured else { return Ok(ExitCode::SUCCESS) };
        say(&benchmark);
        if let Some(path) = &self.json {
            let text = serde_json::to_string_pretty(&benchmark)
                .map_err(|cause| Error::writing(path, cause))?;
            std::fs::write(path, text + "\n").map_err(|cause| Error::writing(path, cause))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
