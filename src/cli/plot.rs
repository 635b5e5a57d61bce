//! `ferrel plot`

use crate::Result;
use crate::analysis::{Plot, Times, View};
use crate::driver::say;
use std::path::PathBuf;
use std::process::ExitCode;

/// Draws a history field: a map if it is a surface field, or else its zonal mean
#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder, or a history file
    run_or_file: PathBuf,
    /// [default: the first in the history]
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// A PNG file [default: <field>.png]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draws a map at this level, from 1 at the top
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    level: Option<u32>,
    /// Draws a section along this latitude
    #[arg(long, value_name = "DEGREES", conflicts_with = "level", allow_negative_numbers = true, value_parser = latitude)]
    latitude: Option<f64>,
    /// Draws sections against log-pressure height, and not pressure
    #[arg(long, conflicts_with = "level")]
    height: bool,
    /// Takes the mean of the snapshots after this day of the run, and not the last one
    #[arg(long, value_name = "DAY", allow_negative_numbers = true)]
    mean_after: Option<f64>,
    /// Takes the last snapshot less the first
    #[arg(long, conflicts_with = "mean_after")]
    change: bool,
    /// Adds a panel of another run or file, on the same scale
    #[arg(long, value_name = "RUN_OR_FILE")]
    compare: Vec<PathBuf>,
}

fn latitude(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| (-90.0..=90.0).contains(it))
        .ok_or("give degrees north, from -90 to 90")
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let level = self.level.map(|level| View::Level(level as usize));
        let times = if self.change { Times::Change } else { Times::Last };
        let plot = Plot {
            sources: [vec![self.run_or_file], self.compare].concat(),
            field: self.field,
            view: level.or(self.latitude.map(View::Latitude)).unwrap_or(View::Usual),
            times: self.mean_after.map_or(times, Times::MeanAfter),
            uses_height: self.height,
        };
        plot.write(self.out.as_deref())?.into_iter().for_each(say);
        Ok(ExitCode::SUCCESS)
    }
}
