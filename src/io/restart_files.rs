//! Names restart files, and keeps the pointer to the latest.

use std::fs;
use std::path::{Path, PathBuf};

use super::history_files::dated_files;
use super::layout::is_own_file;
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

/// A case's own restarts, newest first: not a user's copies under other names, nor another model's.
pub fn own_restarts(folder: &Path, case: &str) -> Vec<PathBuf> {
    let mut files = dated_files(folder, |series| series.strip_suffix(".r") == Some(case));
    files.retain(|path| is_own_file(path));
    files
}

/// The restart that the pointer names and all earlier ones; or all, if it names none of them. In
/// that case the text of the pointer comes too, if it has any.
pub fn resumable_restarts(folder: &Path) -> (Vec<PathBuf>, Option<String>) {
    let mut files = restart_files(folder);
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
    (files.split_off(named.unwrap_or(0)), astray)
}
