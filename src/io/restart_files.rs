//! Names restart files, and keeps the pointer to the latest.

use std::fs;
use std::path::{Path, PathBuf};

use super::history_files::dated_files;
use super::manifest::Manifest;
use crate::Result;
use crate::calendar::Date;
use crate::files::write_text;

/// The file that names the restart from which a run resumes.
pub const RESTART_POINTER: &str = "rpointer.atm";

pub fn restart_name(case: &str, date: Date) -> String {
    format!("{case}.r.{}.nc", date.stamp())
}

pub fn write_pointer(folder: &Path, name: &str) -> Result<()> {
    write_text(&folder.join(RESTART_POINTER), &format!("{name}\n"))
}

/// Newest first. They are told by name alone, so that damaged ones are listed.
pub fn restart_files(folder: &Path) -> Vec<PathBuf> {
    dated_files(folder, |series| series.strip_suffix(".r").is_some_and(|case| !case.is_empty()))
}

/// The restart that the pointer names and the run's earlier ones; or all of the run's, if it names
/// none. In that case the text of the pointer comes too, if it has any. In a folder where no run has
/// written a restart, any will do.
pub fn resumable_restarts(folder: &Path, manifest: &Manifest) -> (Vec<PathBuf>, Option<String>) {
    let files = restart_files(folder);
    let pointer = folder.join(RESTART_POINTER);
    let bytes = pointer.is_file().then(|| fs::read(pointer).ok()).flatten().unwrap_or_default();
    // Users edit the pointer by hand, with any editor.
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let named = text.split(['\n', '\r']).find_map(|line| {
        // A case's name may itself begin with a blank.
        let names = [line, line.trim()].map(|name| folder.join(name).canonicalize().ok());
        files.iter().position(|file| file.canonicalize().is_ok_and(|it| names.contains(&Some(it))))
    });
    let astray = text.trim().lines().next().filter(|_| named.is_none()).map(String::from);
    let takes_any = manifest.restarts().is_empty();
    let is_taken =
        |(n, path): &(usize, PathBuf)| takes_any || named == Some(*n) || manifest.owns(path);
    (
        files
            .into_iter()
            .enumerate()
            .skip(named.unwrap_or(0))
            .filter(is_taken)
            .map(|it| it.1)
            .collect(),
        astray,
    )
}
