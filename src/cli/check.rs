//! `ferrel check`

use super::ConfigArguments;
use crate::Result;
use crate::compute::Hardware;
use crate::driver::{Blueprint, say};
use indicatif::DecimalBytes;
use std::process::ExitCode;

/// Validates a case, and prints its schedule, time steps, stability and need of memory and disk
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigArguments,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let blueprint = Blueprint::new(&self.config.load()?)?;
        // A case may be meant for a larger machine than the one that checks it.
        let memory = Hardware::host_bytes();
        let notes = match blueprint.device_bytes() + blueprint.host_bytes() > memory {
            false => blueprint.check_initial_state()?,
            true => vec![format!(
                "warning: this machine has {} of memory, too little for this grid, so its initial state was not checked",
                DecimalBytes(memory)
            )],
        };
        say(blueprint.describe());
        notes.iter().for_each(say);
        blueprint.warnings().for_each(|warning| say(format_args!("warning: {warning}")));
        Ok(ExitCode::SUCCESS)
    }
}
