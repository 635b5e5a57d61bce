//! Starts a run or resumes one. Whatever can refuse the input comes before the folder is touched.

use super::folder::{self, FAILURE_FILE, Lock};
use super::logs::Logs;
use super::progress::{Progress, say};
use super::restart::{self, Restart};
use super::run::{Ending, Run, Stop};
use super::{Blueprint, Config, Model, Settings, fields, output};
use crate::compute::{Hardware, Ranks};
use crate::grid::Space;
use crate::io::{is_temporary_file, own_restarts, trim_history};
use crate::{Error, Result};
use indicatif::DecimalBytes;
use std::path::{Path, PathBuf};
use std::time::Instant;
use tracing::dispatcher::with_default;
use tracing::{Dispatch, info, warn};

/// What to do with a folder that holds a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Earlier {
    Refuse,
    Overwrite,
    Resume,
}

/// Removes what a run wrote after its restart, apart from its logs. Returns warnings.
fn cut_back(folder: &Path, restart: &Path, model: &Model) -> Result<Vec<String>> {
    let own = own_restarts(folder, &model.settings.case);
    let newer = &own[..own.iter().position(|path| path == restart).unwrap_or(0)];
    let is_stale = |path: &PathBuf| is_temporary_file(path) || path.ends_with(FAILURE_FILE);
    folder::remove(newer.iter().cloned().chain(folder::entries(folder).filter(is_stale)))?;
    let damaged = trim_history(folder, model.steps_done() * model.settings.step_seconds)?;
    let removed =
        newer.iter().map(|path| format!("the later restart {} is removed", path.display()));
    let damaged =
        damaged.iter().map(|path| format!("{} was cut short, and lacks snapshots", path.display()));
    Ok(removed.chain(damaged).collect())
}

/// A branch's constants that its parent's restart overrules.
fn idle_constants(blueprint: &Blueprint) -> impl Iterator<Item = String> {
    let Blueprint { settings, registry, .. } = blueprint;
    let parent = settings.origin.as_ref().filter(|_| !settings.is_resumed);
    let is_held = move |name: &&String| {
        let field =
            fields::find(registry, Space::Elements, name).map(|(entry, _)| entry.stored_spec());
        parent.is_some_and(|it| it.file.has(field.as_ref().map_or(name, |spec| &spec.name)))
    };
    let idle = settings.initial.constants.keys().filter(is_held);
    idle.map(|name| {
        format!("initial.constants.{name} has no effect, since the restart holds that field")
    })
}

/// A run that is ready for its first step.
pub(super) struct Opened {
    pub run: Run,
    /// Takes the events for its log.
    pub log: Dispatch,
    _lock: Option<Lock>,
}

/// Runs a case in `named`, or else in the first free `out/<case>-<n>`.
pub fn run(
    config: &Config,
    place: (Option<&Path>, Earlier),
    ranks: &Ranks,
    choose_hardware: impl FnOnce() -> Result<Hardware>,
) -> Result<Ending> {
    let stop = Stop::listen();
    let Some(Opened { run, log, _lock }) = open(config, place, (ranks, false), choose_hardware)?
    else {
        return Ok(Ending::Finished);
    };
    with_default(&log, || run.go_on(&stop).inspect_err(|error| tracing::error!("{error}")))
}

/// `None` for a run that has finished. One that `is_hosted` opens even so, and prints only warnings.
pub(super) fn open(
    config: &Config,
    (named, earlier): (Option<&Path>, Earlier),
    (ranks, is_hosted): (&Ranks, bool),
    choose_hardware: impl FnOnce() -> Result<Hardware>,
) -> Result<Option<Opened>> {
    let (started, mut warnings) = (Instant::now(), Vec::new());
    let say = |line: String| {
        if !is_hosted {
            say(line);
        }
    };
    let own_folder = named.filter(|_| ranks.is_root());
    let lock = own_folder.map(Lock::take).transpose()?.flatten();
    let old_files = own_folder.map(folder::earlier_run).transpose()?.unwrap_or_default();
    let (resumed, faults) = match named {
        Some(folder) if earlier == Earlier::Resume => Restart::newest(folder, ranks)?,
        _ => (None, Vec::new()),
    };
    let is_in_place = resumed.is_some();
    let mut settings = Settings::new(config, resumed, ranks)?;
    settings.is_hosted = is_hosted;
    let blueprint = Blueprint::whole(settings)?;
    warnings
        .extend(faults.iter().map(|fault| format!("another restart is taken, because {fault}")));
    warnings.extend(idle_constants(&blueprint));
    warnings.extend(blueprint.warnings());
    warnings.extend(blueprint.averages.warnings(&blueprint.settings));
    let (settings, description) = (&blueprint.settings, blueprint.describe());
    let inputs =
        if ranks.is_root() { restart::input_checksums(settings) } else { Default::default() };

    let resumed = settings.origin.as_ref().filter(|_| settings.is_resumed);
    if let Some(restart) = resumed {
        restart.check_unchanged(settings, &blueprint.registry)?;
        warnings.extend(restart.warnings(&inputs));
    }
    let source = resumed.map(|restart| restart.file.path().to_owned());
    let resumed = resumed.filter(|_| is_in_place);
    if let Some((restart, folder)) = resumed.zip(named) {
        let length = ranks.share(folder.join("qv.log").metadata().map_or(0, |it| it.len()))?[0];
        if restart.record.steps_done == settings.steps
            && restart.record.logs.final_qv == Some(length)
            && !is_hosted
        {
            own_folder.inspect(|folder| {
                say(format!("the run in {} has finished already", folder.display()))
            });
            return Ok(None);
        } else if length < restart.record.logs.qv {
            warnings.push("qv.log lacks reports from before the restart".into());
        }
    } else if let Some(folder) = named.filter(|_| !old_files.is_empty()) {
        if earlier != Earlier::Refuse || !settings.is_continued {
            folder::spare_inputs(&old_files, settings)?;
        }
        let folder = folder.display();
        match earlier {
            Earlier::Refuse => {
                let message = format!(
                    "--out {folder} holds a run. Add --resume or --overwrite, or name another folder"
                );
                return Err(Error::input(message));
            }
            Earlier::Resume => {
                warnings.push(format!("{folder} has no restart yet, so the run starts afresh"))
            }
            Earlier::Overwrite => {}
        }
    }
    let resumed = resumed.map(|restart| (restart.file.path().to_owned(), restart.record.logs));
    let model = Model::build(blueprint, choose_hardware()?)?;

    if !ranks.is_root() {
        let run = Run::new(model, PathBuf::new(), None, inputs)?;
        return Ok(Some(Opened { run, log: Dispatch::none(), _lock: None }));
    }
    let folder = named
        .map_or_else(|| folder::first_free(&model.settings.case), |folder| Ok(folder.into()))?;
    std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
    let _lock = if lock.is_some() { lock } else { Lock::take(&folder)? };
    match &resumed {
        Some((path, _)) => warnings.extend(cut_back(&folder, path, &model)?),
        None if old_files.is_empty() && folder.join("qv.log").exists() => {
            return Err(Error::input(format!(
                "another run has just used {}. Give each its own --out",
                folder.display()
            )));
        }
        None => folder::remove(old_files)?,
    }
    let logs = Logs::open(&folder, &model.settings, resumed.as_ref().map(|resumed| resumed.1))?;
    say(format!("device: {}\nfolder: {}", model.hardware, folder.display()));

    let progress = Progress::new(model.steps_done(), model.settings.steps);
    let progress = if is_hosted { progress.silenced() } else { progress };
    let log = Dispatch::new(logs.subscriber(progress.bar.clone())?);
    let run = with_default(&log, || {
        if let Some(path) = &source {
            let line = format!("resumed from {} at step {}", path.display(), model.step_number());
            info!("{line}, with ferrel {}", restart::VERSION);
            say(line);
        }
        info!("device: {}\n{}\n{description}", model.hardware, model.roster.join("\n"));
        model.notes.iter().for_each(|note| info!("{note}"));
        let need =
            output::bytes(&model.settings, &model.registry, &model.outputs, model.steps_done());
        if let Some(free) = folder::free_bytes(&folder).filter(|&free| free < need) {
            warnings.push(format!(
                "the output needs {}, and the disk has {} free",
                DecimalBytes(need),
                DecimalBytes(free)
            ));
        }
        warnings.iter().for_each(|warning| warn!("warning: {warning}"));
        info!("start-up: {:.2} s", started.elapsed().as_secs_f64());
        Run::new(model, folder, Some((logs, progress)), inputs)
    })?;
    Ok(Some(Opened { run, log, _lock }))
}
