//! Runs one column process on the columns in a file, with the kernels and checks of a real run.

mod arguments;
mod bench;
mod comparison;
mod fluxes;
mod recorded;

use crate::compute::Hardware;
use crate::files::Reader;
use crate::io::ColumnFile;
use crate::physics::RRTMGP;
use crate::{Error, Result};
use std::path::Path;

pub struct Replay {
    /// The fields that the process wrote.
    pub output: ColumnFile,
    pub text: String,
    /// Whether a check failed, or the result is not what the file says that it should be.
    pub is_wrong: bool,
}

struct Input<'a> {
    path: &'a Path,
    file: ColumnFile,
}

impl Input<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.file.attributes.iter().find(|(key, _)| key == name).map(|(_, text)| text.as_str())
    }

    fn values(&self, name: &str) -> Option<&[f64]> {
        self.file
            .fields
            .iter()
            .find(|(variable, _)| variable.name == name)
            .map(|(_, values)| &values[..])
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.path.display()))
    }

    /// An attribute that is a time step.
    fn step(&self, name: &str) -> Result<f64> {
        let seconds = self.attribute(name).and_then(|text| text.trim().parse().ok());
        seconds.filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0).ok_or_else(|| {
            self.error(format!(
                "it needs a global attribute `{name}` above zero: the process's step in seconds"
            ))
        })
    }
}

pub fn replay(
    path: &Path,
    process: Option<&str>,
    choose_hardware: impl FnOnce() -> Result<Hardware>,
) -> Result<Replay> {
    let file = Reader::open(path)?;
    let named = process.map(String::from).or(file.attribute(None, "process"));
    // A run's file has the model's names.
    if named.as_deref() == Some(RRTMGP.name) && (file.has("p_lay") || !file.has("p_mid")) {
        return fluxes::replay(&file, choose_hardware);
    }
    if file.has("p_lay") && file.dimension("lay").is_some() {
        return Err(file.error("it holds the arguments of RTE+RRTMGP. Give --process rrtmgp"));
    }
    let input = Input { path, file: ColumnFile::read(&file)? };
    let name =
        named.as_deref().ok_or_else(|| input.error("it names no process. Give --process"))?;
    // A run's tracer may have any name, but a run's file has a `time_step`.
    let has_input = input.file.fields.iter().any(|it| it.0.name.starts_with(arguments::INPUT));
    let has_arguments =
        input.attribute("time_step").is_none() && (has_input || input.attribute("dt").is_some());
    match has_arguments {
        true => arguments::replay(&input, name, choose_hardware),
        false => recorded::replay(&input, name, choose_hardware),
    }
}
