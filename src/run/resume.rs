//! Refuses to resume a run with any change that would alter its results.

use super::restart::repairs;
use crate::compute::Ranks;
use crate::io::{Restart, version};
use crate::model::Blueprint;
use crate::process::Registry;
use crate::settings::{NOT_SET, config_differences};
use crate::setup::{Config, Setup};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The keys that a resumed run may change. Bounds that repair, and the levels, are compared by
/// value.
const CHANGEABLE_KEYS: [&str; 11] = [
    "case",
    "time.duration",
    "time.max_wall_time",
    "log",
    "compute",
    "output",
    "restart",
    "checks",
    "inject",
    "dynamics.statefreq",
    "grid.levels",
];

/// The options of any process or group that a resumed run may change.
const CHANGEABLE_OPTIONS: [&str; 2] = ["compute_tendencies", "enable_column_conservation_checks"];

const BRANCH_ADVICE: &str = "Undo that, or branch into a new folder with initial.restart";

fn is_changeable(setup: &Setup, key: &str) -> bool {
    let is_within =
        |free| key.strip_prefix(free).is_some_and(|it| it.is_empty() || it.starts_with('.'));
    let (section, option) = key.rsplit_once('.').unwrap_or_default();
    CHANGEABLE_KEYS.into_iter().any(is_within)
        || CHANGEABLE_OPTIONS.contains(&option)
        || setup
            .config
            .schemes
            .find(section)
            .is_some_and(|it| it.bit_for_bit_keys.contains(&option))
}

/// Refuses to resume with anything changed that would change the results.
pub fn check_keys(restart: &Restart, setup: &Setup) -> Result<()> {
    let stored = setup.config.stored_in(restart)?.document.to_value();
    let is_file = |key: &str| setup.input_files().any(|file| file.0 == key);
    let mut changes: Vec<_> = config_differences(&stored, &setup.resolved())
        .into_iter()
        // A key that an earlier version lacked is no change, unless the user sets it.
        .filter(|(key, before, _)| before != NOT_SET || setup.config.document.contains(key))
        // An input file may move, but may be neither added nor removed.
        .filter(|(key, before, _)| {
            !is_changeable(setup, key) && (before == NOT_SET || !is_file(key))
        })
        .map(|(key, before, now)| format!("`{key}` was {before} and is now {now}"))
        .collect();
    let (stored, levels) = (&restart.file.header().levels, &setup.levels);
    if (&stored.hyai, &stored.hybi) != (&levels.hyai, &levels.hybi) {
        changes.push("`grid.levels` gives other levels".into());
    }
    if !changes.is_empty() {
        return Err(refusal(restart, &changes.join("; ")));
    } else if restart.record.steps_done > setup.steps {
        let message = format!(
            "counts from the run's start, and ends before {} at step {}. Lengthen it",
            restart.file.path().display(),
            restart.record.steps_done
        );
        return Err(setup.config.document.error("time.duration", message));
    }
    Ok(())
}

/// Refuses to resume with a change of the bounds to which fields are repaired.
pub fn check_repairs(restart: &Restart, setup: &Setup, registry: &Registry) -> Result<()> {
    let (before, now) = (&restart.record.repairs, repairs(registry));
    let changed = before
        .keys()
        .chain(now.keys().filter(|&name| setup.checks.contains_key(name)))
        .find(|&name| before.get(name) != now.get(name));
    changed.map_or(Ok(()), |name| {
        Err(refusal(restart, &format!("`checks.{name}` repairs to other bounds")))
    })
}

/// Plans the rest of the run in `folder`, if it has a restart. Refuses a run that cannot go on with `config`.
pub fn plan_resumed(config: &Config, folder: &Path) -> Result<Option<Blueprint>> {
    let (restart @ Some(_), _) = Restart::newest(folder, &Ranks::ALONE)? else { return Ok(None) };
    let setup = Setup::new(config, restart, &Ranks::ALONE)?;
    setup.origin.iter().try_for_each(|it| check_keys(it, &setup))?;
    let blueprint = Blueprint::whole(setup)?;
    let Blueprint { setup, registry, .. } = &blueprint;
    setup.origin.iter().try_for_each(|it| check_repairs(it, setup, registry))?;
    Ok(Some(blueprint))
}

/// For a restart that the folder's run is not known to have written: refuses one with other
/// physics than that run's `config.yaml`.
pub fn check_belongs(restart: &Restart, folder: &Path, setup: &Setup) -> Result<()> {
    let text = fs::read_to_string(folder.join("config.yaml"));
    let Some(own) = text.ok().and_then(|it| Config::stored(setup.config.schemes, "", &it).ok())
    else {
        return Ok(());
    };
    let differences = config_differences(
        &own.document.to_value(),
        &setup.config.stored_in(restart)?.document.to_value(),
    );
    let is_file = |key: &str| setup.input_files().any(|file| file.0 == key);
    match differences.into_iter().find(|(key, ..)| !is_changeable(setup, key) && !is_file(key)) {
        None => Ok(()),
        Some((key, own, other)) => Err(Error::input(format!(
            "{} is another run's restart: its `{key}` is {other}, and this run's is {own}. Name one of this \
                 run's in rpointer.atm, or branch into a new folder with initial.restart",
            restart.file.path().display()
        ))),
    }
}

fn refusal(restart: &Restart, changes: &str) -> Error {
    let path = restart.file.path().display();
    Error::input(format!(
        "--resume cannot change the physics of {path}: {changes}. {BRANCH_ADVICE}"
    ))
}

/// Refuses another file in the place of one of the run's inputs. Returns warnings of what
/// else has changed since, such as a file that was extended.
pub fn check_inputs(
    restart: &Restart,
    setup: &Setup,
    checksums: &BTreeMap<String, String>,
) -> Result<Vec<String>> {
    let (stored, mut warnings) = (setup.config.stored_in(restart)?.document, Vec::new());
    for (key, _) in restart.record.inputs.iter().filter(|it| checksums.get(it.0) != Some(it.1)) {
        let file = setup.input_files().find(|file| file.0 == key && !is_changeable(setup, key));
        match file.map(|file| file.1).filter(|_| checksums.contains_key(key)) {
            Some(path) if path != stored.get::<PathBuf>(key)? => {
                // A folder or a pattern is identified by its first file.
                let named = setup.config.document.get::<PathBuf>(key)?;
                let verb =
                    if named.file_name() == path.file_name() { "names" } else { "now begins with" };
                let change = format!("`{key}` {verb} {}, which holds other data", path.display());
                return Err(refusal(restart, &change));
            }
            _ => warnings.push(format!("the file of `{key}` has changed since the run began")),
        }
    }
    // A file's streams replace the run's whole, also where an earlier `--set` had changed them.
    let streams_from_file =
        !setup.config.document.is_changed_by_set("output") && !setup.is_continued;
    let differences = config_differences(&stored.to_value(), &setup.resolved()).into_iter();
    let of_output = differences
        .filter(|it| streams_from_file && it.0.starts_with("output.") && it.2 != NOT_SET)
        // A switch that an earlier version lacked was off.
        .filter(|(_, before, now)| before != NOT_SET || now != "false");
    warnings.extend(
        of_output.map(|(key, before, now)| format!("`{key}` was {before} and is now {now}")),
    );
    let (before, now) = (&restart.record.version, version());
    warnings.extend(
        (*before != now).then(|| format!("ferrel {before} wrote the restart, and this is {now}")),
    );
    Ok(warnings)
}
