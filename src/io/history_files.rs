//! Finds a folder's history files, and cuts them back to the time of a restart.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Averaging;
use super::layout::is_own_file;
use crate::calendar::Date;
use crate::constants::SECONDS_PER_DAY;
use crate::files::{Reader, Writer, is_rewritten, rewrite};
use crate::{Error, Result};

/// The parts of a name such as `<series>.<YYYY-MM-DD-SSSSS>.nc`. A history file's stamp may end
/// after the day, month or year.
pub fn split_name(path: &Path) -> Option<(&str, Date)> {
    let (series, stamp) = path.file_name()?.to_str()?.strip_suffix(".nc")?.rsplit_once('.')?;
    let rest = ["-01-01-00000", "-01-00000", "-00000"].get(stamp.matches('-').count());
    let stamp = format!("{stamp}{}", rest.filter(|_| is_history_series(series)).unwrap_or(&""));
    stamp.parse().ok().filter(|date: &Date| date.stamp() == stamp).map(|date| (series, date))
}

/// The files named by a date and a series that `is_wanted`, newest first.
pub fn dated_files(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let dated = paths.filter_map(|path| {
        let (series, date) = split_name(&path)?;
        (is_wanted(series) && path.is_file()).then_some((date, path))
    });
    let mut dated: Vec<_> = dated.collect();
    dated.sort();
    dated.into_iter().rev().map(|(_, path)| path).collect()
}

fn is_history_series(series: &str) -> bool {
    let parts: Vec<_> = series.rsplitn(3, '.').collect();
    let is_kind = |label| Averaging::ALL.iter().any(|kind| kind.label() == label);
    matches!(parts[..], [frequency, kind, _] if is_kind(kind) && frequency.contains("_x"))
}

/// Each stream's files, oldest first. The streams are in order of name.
pub fn history_files(folder: &Path) -> Vec<Vec<PathBuf>> {
    let mut streams: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for path in dated_files(folder, is_history_series).into_iter().rev() {
        let series = split_name(&path).map(|(series, _)| series.into());
        streams.entry(series.unwrap_or_default()).or_default().push(path);
    }
    streams.into_values().collect()
}

/// Whether a stream wrote this file, as told by both its name and its contents.
pub fn is_history_file(path: &Path) -> bool {
    split_name(path).is_some_and(|(series, _)| is_history_series(series)) && is_own_file(path)
}

/// Drops every snapshot after `elapsed_seconds` or half written, and the files left with none.
/// Returns the files that were cut short before that time.
pub fn trim_history(folder: &Path, elapsed_seconds: u64) -> Result<Vec<PathBuf>> {
    let mut damaged = Vec::new();
    for path in dated_files(folder, is_history_series).into_iter().filter(|path| is_own_file(path))
    {
        if trim(&path, elapsed_seconds)? {
            damaged.push(path);
        }
    }
    Ok(damaged)
}

/// Undoes our own compression, so that the file can change.
pub fn expand(path: &Path) -> Result<()> {
    let is_compressed = is_rewritten(&Reader::open_unfinished(path)?);
    if is_compressed { rewrite(path, None) } else { Ok(()) }
}

fn trim(path: &Path, elapsed_seconds: u64) -> Result<bool> {
    let file = Reader::open_unfinished(path)?;
    let whole = 0..file.whole_records();
    let days = file.stored("time", &[whole])?;
    let seconds = |days: &f64| (days * SECONDS_PER_DAY as f64).round() as u64;
    let kept = days.iter().take_while(|days| seconds(days) <= elapsed_seconds).count();
    let ends_early = days.last().is_none_or(|last| seconds(last) < elapsed_seconds);
    let is_damaged = ends_early && file.dimension("time") > Some(days.len());
    if kept == 0 {
        fs::remove_file(path).map_err(|cause| Error::writing(path, cause))
    } else if file.dimension("time") == Some(kept) && !file.has_excess() {
        // Earlier files may have been compressed or made read-only since.
        Ok(())
    } else if file.is_classic() || is_rewritten(&file) {
        drop(file);
        expand(path)?;
        Writer::open(path)?.keep_records(kept)
    } else {
        Err(file.error(format!(
            "has snapshots after the restart's time, and has been converted to NetCDF-4, which \
             cannot be shortened. Move it, or keep the earlier ones: ncks -d time,0,{} IN.nc OUT.nc",
            kept - 1
        )))
    }
    .map(|()| is_damaged)
}
