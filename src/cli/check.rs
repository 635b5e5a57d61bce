//! `ferrel check`

use super::ConfigArguments;
use crate::Result;
use crate::driver::{Blueprint, say};
use std::process::ExitCode;

/// Validates a case, and prints its schedule, time steps, stability and need of memory and disk
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrel check ne30 --set time.ncpl=96")]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigArguments,
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let blueprint = Blueprint::new(&self.config.load()?)?;
        let notes = blueprint.check_if_room()?;
        say(blueprint.describe());
        notes.iter().for_each(say);
        blueprint.warnings().for_each(|warning| say(format_args!("warning: {warning}")));
        Ok(ExitCode::SUCCESS)
    }
}
