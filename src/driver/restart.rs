//! What a restart holds beside the state, and whether a configuration may resume from it.

use super::averages::StoredWindow;
use super::budget::Budget;
use super::collect::Names;
use super::{Config, Model, Settings, output};
use crate::calendar::Date;
use crate::compute::Ranks;
use crate::grid::{PhysicsGrid, Space};
use crate::io::{
    RESTART_POINTER, RestartFile, RestartHeader, Variable, own_restarts, resumable_restarts,
    write_restart,
};
use crate::process::{Action, Registry};
use crate::settings::{Document, NOT_SET, config_differences};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The keys that a resumed run may change. Bounds that repair, and the levels, are compared by
/// value instead, and input files by their checksums.
const FREE_KEYS: [&str; 23] = [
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
    "initial.filename",
    "initial.topography_filename",
    "initial.levels_filename",
    "initial.restart",
    "spa.spa_data_file",
    "spa.spa_remap_file",
    "surface.sst_filename",
    "rrtmgp.column_chunk_size",
    "rrtmgp.rrtmgp_coefficients_file_lw",
    "rrtmgp.rrtmgp_coefficients_file_sw",
    "rrtmgp.rrtmgp_cloud_optics_file_lw",
    "rrtmgp.rrtmgp_cloud_optics_file_sw",
];

/// So may these, of any process or group.
const FREE_OPTIONS: [&str; 2] = ["compute_tendencies", "enable_column_conservation_checks"];

/// What a restart of format 1 was run with, where the defaults or the built-in cases now differ.
const FORMAT_1_SETTINGS: [(&str, &str); 3] = [
    ("dynamics.theta_hydrostatic_mode", "true"),
    ("dynamics.hv_ref_profiles", "0"),
    ("dynamics.pgrad_correction", "0"),
];

const ICE_KEY: &str = "rrtmgp.double_ice_radius";

/// How long the logs were when a restart was written, in bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LogLengths {
    /// Without an end report that is off the schedule.
    pub qv: u64,
    /// With it, if the run ended here.
    pub final_qv: Option<u64>,
    pub atm: u64,
}

/// Stored as YAML in the file. A change to its fields is a change of the restart format, unless
/// both older and newer versions can do without the field.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub version: String,
    /// The run's start, and the seconds that the runs it was branched from had covered by then.
    pub start: Date,
    pub seconds_before_start: u64,
    /// Coupling steps since the start, and their length.
    pub steps_done: u64,
    pub step_seconds: u64,
    pub logs: LogLengths,
    pub budget: Budget,
    /// Whether the next step must do all occasional work, because a branch began without its results.
    pub owes_occasional_work: bool,
    /// Checksums of the input files, by key.
    pub inputs: BTreeMap<String, String>,
    /// The bounds to which fields are repaired.
    pub repairs: BTreeMap<String, Vec<[f64; 2]>>,
    /// The history's windows that are under way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<StoredWindow>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub descends_from_format_1: bool,
    /// Whether the cases `ne4` and `ne30` mean their present physics to this run.
    #[serde(default)]
    pub has_rrtmgp_cases: bool,
    /// Resolved.
    pub configuration: String,
}

/// A restart whose hashes have been checked.
pub struct Restart {
    pub file: RestartFile,
    pub record: Record,
}

impl Restart {
    pub fn open(path: &Path) -> Result<Self> {
        let file = RestartFile::open(path)?;
        let record = serde_yaml::from_str(&file.header().record).map_err(|cause| {
            Error::input(format!(
                "{}: its record cannot be read: {cause}. Use another restart",
                path.display()
            ))
        })?;
        Ok(Self { file, record })
    }

    /// A folder's newest sound restart, and what is wrong with any that should have come before
    /// it. The root chooses, so that all ranks open the same one even while more are written.
    pub fn newest(folder: &Path, ranks: &Ranks) -> Result<(Option<Self>, Vec<Error>)> {
        let (found, faults) =
            if ranks.is_root() { Self::search(folder)? } else { (None, Vec::new()) };
        let name = found.as_ref().and_then(|it| it.file.path().file_name()).map(ToOwned::to_owned);
        match ranks.share(name)?.swap_remove(0) {
            Some(name) if !ranks.is_root() => Ok((Some(Self::open(&folder.join(name))?), faults)),
            _ => Ok((found, faults)),
        }
    }

    /// An error if the folder has had restarts, and none is sound.
    fn search(folder: &Path) -> Result<(Option<Self>, Vec<Error>)> {
        let (paths, astray) = resumable_restarts(folder);
        let pointer = folder.join(RESTART_POINTER);
        let astray = astray.map(|name| {
            format!("{} names `{name}`, which is no restart in that folder", pointer.display())
        });
        let mut faults: Vec<_> = astray.map(Error::input).into_iter().collect();
        for path in paths {
            match Self::open(&path) {
                Ok(restart) => return Ok((Some(restart), faults)),
                Err(fault) if RestartFile::is_newer(&path) => return Err(fault),
                Err(fault) => faults.push(fault),
            }
        }
        let Some(fault) = faults.first() else { return Ok((None, faults)) };
        Err(Error::input(format!(
            "{fault}.\nNo restart in {} is sound. Put one back, or start again with --overwrite",
            folder.display()
        )))
    }

    /// Whether it has format 1, or comes of a run that started from one.
    pub fn has_former_defaults(&self) -> bool {
        self.file.format_version() == 1 || self.record.descends_from_format_1
    }

    /// `config`, with what it takes from this restart unless the user says otherwise.
    pub fn pass_on(&self, config: &Config) -> Result<Config> {
        let is_old = self.has_former_defaults();
        let mut config = config.clone();
        config.set_default("grid.physics_grid", &self.file.header().physics_grid.to_string())?;
        // The built-in cases once lacked this key, and their runs go on as they began.
        let stored = Document::parse("the restart", &self.record.configuration)?;
        if config.is_built_in && stored.contains("rrtmgp") && !stored.get::<bool>(ICE_KEY)? {
            config.set_default(ICE_KEY, "false")?;
        }
        let settings = FORMAT_1_SETTINGS.iter().filter(|_| is_old);
        settings.into_iter().try_for_each(|(key, value)| config.set_default(key, value))?;
        Ok(config)
    }

    /// Refuses to resume with anything changed that would change the results.
    pub fn check_unchanged(&self, settings: &Settings, registry: &Registry) -> Result<()> {
        let parse = |text: &str| serde_yaml::from_str(text).unwrap_or_default();
        let differences =
            config_differences(&parse(&self.record.configuration), &parse(&settings.yaml()));
        let is_free = |key: &str| {
            key.split('.').any(|part| FREE_OPTIONS.contains(&part))
                || FREE_KEYS.iter().any(|free| {
                    key.strip_prefix(free)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                })
        };
        let mut changes: Vec<_> = differences
            .into_iter()
            // A key that an older version lacked is no change, unless the user sets it.
            .filter(|(key, before, _)| before != NOT_SET || settings.document.contains(key))
            // A scheme's file may move, but neither come nor go.
            .filter(|(key, before, now)| {
                let is_of_scheme = key.starts_with("rrtmgp.") || key.starts_with("surface.");
                !is_free(key)
                    || (is_of_scheme
                        && key.contains("_file")
                        && [before, now].contains(&&NOT_SET.into()))
            })
            .map(|(key, before, now)| format!("`{key}` was {before} and is now {now}"))
            .collect();
        let (stored, levels) = (&self.file.header().levels, &settings.levels);
        if (&stored.hyai, &stored.hybi) != (&levels.hyai, &levels.hybi) {
            changes.push("`grid.levels` gives other levels".into());
        }
        let (before, now) = (&self.record.repairs, repairs(registry));
        let changed = before
            .keys()
            .chain(now.keys().filter(|&name| settings.checks.contains_key(name)))
            .find(|&name| before.get(name) != now.get(name));
        if let Some(name) = changed.filter(|_| changes.is_empty()) {
            changes.push(format!("`checks.{name}` repairs to other bounds"));
        }
        let path = self.file.path().display();
        if !changes.is_empty() {
            return Err(Error::input(format!(
                "--resume cannot change the physics of {path}: {}. Undo that, or branch into a new \
                 folder with initial.restart",
                changes.join("; ")
            )));
        } else if self.record.steps_done > settings.steps {
            let message = format!(
                "counts from the run's start, and ends before {path} at step {}. Lengthen it",
                self.record.steps_done
            );
            return Err(settings.document.error("time.duration", message));
        }
        Ok(())
    }

    /// What has changed since, that a resumed run can live with.
    pub fn warnings(&self, inputs: &BTreeMap<String, String>) -> Vec<String> {
        let Record { version, inputs: before, .. } = &self.record;
        let changed = before.iter().filter(|&(key, checksum)| inputs.get(key) != Some(checksum));
        let files =
            changed.map(|(key, _)| format!("the file of `{key}` has changed since the run began"));
        let version = (version != VERSION)
            .then(|| format!("ferrel {version} wrote the restart, and this is {VERSION}"));
        files.chain(version).collect()
    }
}

fn repairs(registry: &Registry) -> BTreeMap<String, Vec<[f64; 2]>> {
    let mut repairs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for spec in registry
        .entries
        .iter()
        .map(|entry| &entry.spec)
        .filter(|it| it.bounds.action == Action::Repair)
    {
        repairs.entry(spec.name.to_string()).or_default().push([spec.bounds.min, spec.bounds.max]);
    }
    repairs
}

/// The checksums of the input files that can be read. A branch's parent is left out, since
/// `restart.keep` may remove it.
pub fn input_checksums(settings: &Settings) -> BTreeMap<String, String> {
    let checksum = |(key, path): (&str, &Path)| {
        let mut hasher = Sha256::new();
        std::io::copy(&mut fs::File::open(path).ok()?, &mut hasher).ok()?;
        Some((key.into(), format!("{:x}", hasher.finalize())))
    };
    settings.input_files().filter(|file| file.0 != "initial.restart").filter_map(checksum).collect()
}

/// Writes the model's state, then removes the restarts beyond `restart.keep`. Only the root's
/// arguments count, and only it gets the path.
pub fn write(
    model: &mut Model,
    folder: &Path,
    logs: LogLengths,
    inputs: &BTreeMap<String, String>,
) -> Result<Option<PathBuf>> {
    let settings = &model.settings;
    let record = Record {
        version: VERSION.into(),
        start: settings.time.start,
        seconds_before_start: settings.seconds_before_start,
        steps_done: model.steps_done(),
        step_seconds: settings.step_seconds,
        logs,
        budget: model.budget.clone(),
        owes_occasional_work: model.owes_occasional_work,
        inputs: inputs.clone(),
        repairs: repairs(&model.registry),
        windows: model.averages.stored_windows(model.steps_done()),
        descends_from_format_1: settings.has_former_defaults,
        has_rrtmgp_cases: !settings.has_grey_cases,
        configuration: settings.yaml(),
    };
    let header = RestartHeader {
        case: settings.case.clone(),
        date: settings.date_after(model.steps_done()),
        ne: settings.ne,
        physics_grid: settings.physics_grid(),
        cubed_sphere_map: settings.projection as u32,
        levels: settings.levels.clone(),
        record: serde_yaml::to_string(&record).map_err(|cause| Error::writing(folder, cause))?,
    };
    let state = model.registry.restarted().map(|entry| Variable {
        on_points: entry.space == Space::Elements && header.physics_grid == PhysicsGrid::Pg2,
        ..output::variable(&entry.stored_spec())
    });
    let variables: Vec<_> =
        state.chain(model.averages.stored_variables(model.steps_done())).collect();
    let keep = settings.restart.keep.count();
    model.on_root(Names::Stored, |source| {
        let path = write_restart(folder, &header, &variables, source)?;
        for old in
            own_restarts(folder, &header.case).iter().skip_while(|it| **it != path).skip(keep)
        {
            fs::remove_file(old).map_err(|cause| Error::writing(old, cause))?;
        }
        Ok(path)
    })
}
