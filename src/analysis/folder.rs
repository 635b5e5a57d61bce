//! Finds the log in a run's folder, and tells how two runs were set up differently.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::text;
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
        if a != b {
            text += "These keys of config.yaml differ:\n";
        }
        for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
            let [a, b] = [&a, &b].map(|run| run.get(key).map_or("not set", String::as_str));
            if a != b {
                text += &format!("  {key}: {a} against {b}\n");
            }
        }
    }
    Ok(text)
}

fn version(folder: &Path) -> Option<String> {
    let log = text::read(&folder.join("atm.log")).ok()?;
    Some(log.lines().next()?.strip_prefix("ferrel ")?.trim().into())
}

fn settings(folder: &Path) -> Result<Option<BTreeMap<String, String>>> {
    let path = folder.join("config.yaml");
    if !path.is_file() {
        return Ok(None);
    }
    let config = serde_yaml::from_str(&text::read(&path)?).map_err(|cause| {
        Error::input(format!("{}: {cause}. Mend it, or give the two qv.log files", path.display()))
    })?;
    let mut settings = BTreeMap::new();
    flatten("", &config, &mut settings);
    Ok(Some(settings))
}

/// Enters every value under its dotted path.
fn flatten(path: &str, value: &Value, settings: &mut BTreeMap<String, String>) {
    let below = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    match value {
        Value::Mapping(entries) => {
            entries.iter().for_each(|(key, value)| flatten(&below(&scalar(key)), value, settings));
        }
        Value::Sequence(items) => {
            let mut names = Vec::new();
            for (number, item) in (1..).zip(items) {
                if item.is_mapping() {
                    // Groups and streams go by their names, as in `--set`.
                    let name = item.get("group").or(item.get("filename_prefix"));
                    let name = name.map_or(format!("{number}"), scalar);
                    flatten(&below(&name), item, settings);
                    names.push(name);
                } else {
                    names.push(scalar(item));
                }
            }
            settings.insert(path.into(), format!("[{}]", names.join(", ")));
        }
        _ => drop(settings.insert(path.into(), scalar(value))),
    }
}

fn scalar(value: &Value) -> String {
    serde_yaml::to_string(value).unwrap_or_default().trim_end().into()
}
