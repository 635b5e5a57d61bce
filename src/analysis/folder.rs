//! Finds the log in a run's folder, and tells how two runs were set up differently.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::text;
use crate::settings::config_differences;
use crate::{Error, Result};

/// The log that an argument stands for: a folder's `qv.log` or `homme_atm.log*`, or itself.
pub fn log_path(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let folder = path.display();
    let entries = path.read_dir().map_err(|cause| {
        Error::input(format!("cannot read {folder}: {cause}. Check the folder's permissions"))
    })?;
    let names: BTreeSet<_> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let homme: Vec<_> =
        names.iter().map(String::as_str).filter(|name| name.starts_with("homme_atm.log")).collect();
    match homme[..] {
        _ if names.contains("qv.log") => Ok(path.join("qv.log")),
        [name] => Ok(path.join(name)),
        [] => Err(Error::input(format!(
            "{folder} has no qv.log or homme_atm.log. Give a run's folder, or the log itself"
        ))),
        _ => Err(Error::input(format!(
            "{folder} has several logs: {}. Give the one to compare",
            homme.join(", ")
        ))),
    }
}

/// The versions and the keys that differ, as far as both paths are folders that record them.
pub fn differences(a: &Path, b: &Path) -> Result<String> {
    let mut text = String::new();
    if let (Some(a), Some(b)) = (version(a), version(b))
        && a != b
    {
        text += &format!("The versions differ: ferrel {a} against ferrel {b}\n");
    }
    if let (Some(a), Some(b)) = (settings(a)?, settings(b)?) {
        let keys = config_differences(&a, &b);
        if !keys.is_empty() {
            text += "These keys of config.yaml differ:\n";
        }
        for (key, a, b) in keys {
            text += &format!("  {key}: {a} against {b}\n");
        }
    }
    Ok(text)
}

fn version(folder: &Path) -> Option<String> {
    let log = text::read(&folder.join("atm.log")).ok()?;
    Some(log.lines().next()?.strip_prefix("ferrel ")?.trim().into())
}

fn settings(folder: &Path) -> Result<Option<Value>> {
    let path = folder.join("config.yaml");
    if !path.is_file() {
        return Ok(None);
    }
    serde_yaml::from_str(&text::read(&path)?).map(Some).map_err(|cause| {
        Error::input(format!("{}: {cause}. Mend it, or give the two qv.log files", path.display()))
    })
}
