//! A run's folder: finds a free one, and never takes a file that is not ferrel's.

use super::Settings;
use crate::io::is_history_file;
use crate::{Error, Result};
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

/// The first line of a run's `config.yaml`.
pub const CONFIG_HEADING: &str = "# The resolved configuration of a ferrel run.";

/// A run's text files, and how each begins.
const OWN_FILES: [(&str, &str); 3] =
    [("qv.log", "tracers: "), ("atm.log", "ferrel "), ("config.yaml", CONFIG_HEADING)];

/// Whether the file starts so, or was cut off before it could.
fn begins_with(path: &Path, opening: &str) -> bool {
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(opening.len() as u64).read_to_end(&mut start));
    read.is_ok() && opening.as_bytes().starts_with(&start)
}

/// The files of an earlier run in `folder`, which a new run would have to remove.
pub fn earlier_run(folder: &Path, overwrite: bool, settings: &Settings) -> Result<Vec<PathBuf>> {
    let shown = folder.display();
    if let Some(file) = folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
    {
        return Err(Error::input(format!(
            "--out {shown}: {} is a file. Name a folder",
            file.display()
        )));
    }
    let mut files = Vec::new();
    for (name, opening) in OWN_FILES.into_iter().filter(|(name, _)| folder.join(name).exists()) {
        if !begins_with(&folder.join(name), opening) {
            return Err(Error::input(format!(
                "--out {shown}: a run writes {name}, and the one there is not ferrel's. Move it, or name another folder"
            )));
        }
        files.push(folder.join(name));
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    files.extend(entries.map(|entry| entry.path()).filter(|path| is_history_file(path)));
    if !files.is_empty() && !overwrite {
        return Err(Error::input(format!(
            "--out {shown} holds a run. Name another folder, or add --overwrite"
        )));
    }
    let real = |path: &Path| path.canonicalize().ok();
    if let Some(input) =
        settings.input_files().find(|input| files.iter().any(|file| real(file) == real(input)))
    {
        return Err(Error::input(format!(
            "--overwrite would remove {}, which this run reads. Name another folder",
            input.display()
        )));
    }
    Ok(files)
}

/// Makes `out/<case>-<n>` with the first free `n`. Runs that start together get different ones.
pub fn first_free(case: &str) -> Result<PathBuf> {
    let parent = Path::new("out");
    fs::create_dir_all(parent).map_err(|cause| Error::writing(parent, cause))?;
    let mut number = 0_u64;
    loop {
        number += 1;
        let folder = parent.join(format!("{case}-{number}"));
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(Error::writing(&folder, cause)),
        }
    }
}

/// Makes a file that is not there yet, so that of two runs in one folder only one goes on.
pub fn create(path: &Path) -> Result<File> {
    File::create_new(path).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Error::input(format!(
            "another run has just made {}. Give each run its own --out",
            path.display()
        )),
        _ => Error::writing(path, cause),
    })
}

/// The room left on the folder's file system.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|system| system.f_bavail.saturating_mul(system.f_frsize))
}
