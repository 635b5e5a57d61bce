//! Finds where two runs first part.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::Path;

use super::clock::{self, Position};
use super::log::{Log, Record};
use super::{fields, folder, water};
use crate::driver::report::fortran_number;
use crate::files::is_netcdf;
use crate::{Error, Result};

/// The verdict of [`diff`].
#[derive(Debug)]
pub struct Comparison {
    /// For a person; every line ends in a newline.
    pub text: String,
    pub differs: bool,
}

impl Comparison {
    pub(super) fn same(text: String) -> Self {
        Self { text, differs: false }
    }

    pub(super) fn different(text: String) -> Self {
        Self { text, differs: true }
    }
}

/// Compares two logs, run folders or NetCDF files. Given one log, tells whether it kept its water.
pub fn diff(a: &Path, b: Option<&Path>) -> Result<Comparison> {
    match (is_netcdf(a), b) {
        (true, None) => Err(Error::input(format!(
            "{} is a NetCDF file. Give a second to compare it with; or, to check the water, the \
             run's folder or its qv.log",
            a.display()
        ))),
        (true, Some(b)) if is_netcdf(b) || !b.exists() => fields::compare(a, b),
        (true, Some(b)) => Err(mixed(a, b)),
        (false, Some(b)) if is_netcdf(b) && a.exists() => Err(mixed(b, a)),
        (false, _) => diff_logs(a, b),
    }
}

fn mixed(netcdf: &Path, other: &Path) -> Error {
    Error::input(format!(
        "{} is a NetCDF file, but {} is not. Give two NetCDF files, or two logs or run folders",
        netcdf.display(),
        other.display()
    ))
}

fn diff_logs(a: &Path, b: Option<&Path>) -> Result<Comparison> {
    let read = |path| Log::read(&folder::log_path(path)?);
    let Some(b) = b else { return water::check(&read(a)?) };
    let logs = [read(a)?, read(b)?];
    let settings = folder::differences(a, b)?;
    let Some(result) = compare(logs.each_ref()) else {
        let [a, b] = logs.each_ref().map(span);
        return Err(Error::input(format!(
            "the logs have no report in common:\n  {a}\n  {b}\n{settings}\
             Compare runs that report at the same model times"
        )));
    };
    let notes: String = logs.iter().map(Log::note_on_end).collect();
    Ok(Comparison { text: settings + &result.text + &notes, ..result })
}

fn span(log: &Log) -> String {
    let [first, last] = [0, log.records.len() - 1].map(|index| &log.records[index]);
    format!("from {} to {}", log.place(first, first.line), log.place(last, last.line))
}

/// `None` if no report is in both logs.
fn compare(logs: [&Log; 2]) -> Option<Comparison> {
    let clocks = logs.map(|log| log.records.iter().map(|record| record.clock.as_ref()).collect());
    let positions = clock::positions(clocks)?;
    let (mut agreeing, mut next) = (Vec::new(), [0, 0]);
    let shared = clock::shared(&positions);
    for &indices in &shared {
        let records = [0, 1].map(|side| &logs[side].records[indices[side]]);
        let pair = Pair { logs, records, covers_same_time: indices == next };
        if let Some(text) = pair.difference() {
            return Some(Comparison::different(text + &agreement(&agreeing)));
        }
        if !records.iter().any(|record| record.is_partial) {
            agreeing.push(pair);
        }
        next = indices.map(|index| index + 1);
    }
    if shared.is_empty() {
        return None;
    }
    let mut text = agreement(&agreeing);
    let early = match compare_ends(logs, &positions) {
        Ordering::Less => logs[0],
        Ordering::Greater => logs[1],
        Ordering::Equal => {
            for log in logs.iter().filter(|log| log.records.len() > shared.len()) {
                let (name, count) = (log.path.display(), log.records.len() - shared.len());
                text += &format!("Reports that only {name} has: {count}.\n");
            }
            return Some(Comparison::same(format!("No difference.\n{text}")));
        }
    };
    Some(Comparison::different(format!("{} ends early.\n{text}", early.path.display())))
}

/// Orders the logs by the time of their last whole report.
fn compare_ends(logs: [&Log; 2], positions: &[Vec<Position>; 2]) -> Ordering {
    match logs.map(|log| log.records.iter().rposition(|record| !record.is_partial)) {
        [Some(a), Some(b)] => positions[0][a].compare(positions[1][b]),
        [a, b] => a.cmp(&b),
    }
}

fn agreement(pairs: &[Pair]) -> String {
    let Some(Pair { logs: [log, _], records: [record, _], .. }) = pairs.last() else {
        return String::new();
    };
    let (count, plural) = (pairs.len(), if pairs.len() == 1 { "" } else { "s" });
    format!("The logs agree in {count} report{plural}, until {}.\n", log.place(record, record.line))
}

/// One report as two logs have it.
struct Pair<'a> {
    logs: [&'a Log; 2],
    records: [&'a Record; 2],
    /// The reports before these are a pair too, so that the residuals can be compared.
    covers_same_time: bool,
}

/// What differs, and on which line of each log.
struct Finding {
    lines: [usize; 2],
    text: String,
}

impl Pair<'_> {
    fn difference(&self) -> Option<String> {
        let numbers = self.tracer_count().or_else(|| self.tracers()).or_else(|| self.residuals());
        let Finding { lines, text } = match (numbers, self.hashes()) {
            (Some(numbers), Some(hashes)) => {
                Finding { text: numbers.text + &hashes.text, ..numbers }
            }
            (Some(numbers), None) => numbers,
            (None, Some(hashes)) => {
                Finding { text: format!("Only the hashes differ.\n{}", hashes.text), ..hashes }
            }
            (None, None) => return None,
        };
        let [a, b] = [0, 1].map(|side| self.logs[side].place(self.records[side], lines[side]));
        Some(format!("The first difference is between\n  {a} and\n  {b}.\n{text}{}", self.advice()))
    }

    fn tracer_count(&self) -> Option<Finding> {
        let [a, b] = self.records.map(Record::tracer_numbers);
        let are_whole =
            self.records.iter().all(|record| !record.is_partial && !record.tracers.is_empty());
        (are_whole && a != b).then(|| Finding {
            lines: self.records.map(|record| record.line),
            text: format!("The tracers differ: {} ({a:?}) against {} ({b:?}).\n", a.len(), b.len()),
        })
    }

    fn tracers(&self) -> Option<Finding> {
        let [a, b] = self.records;
        a.tracers.iter().find_map(|a| {
            let number = a.item.number;
            let b = b.tracers.iter().find(|b| b.item.number == number)?;
            let (ours, theirs) = (a.item.values, b.item.values);
            let changes = [
                change("min", ours.min, theirs.min),
                change("max", ours.max, theirs.max),
                change("mass", ours.mass, theirs.mass),
            ]
            .concat();
            (!changes.is_empty()).then(|| {
                let name =
                    self.logs.iter().find_map(|log| log.tracer_names.get(number.checked_sub(1)?));
                let name = name.map_or(String::new(), |name| format!(" ({name})"));
                Finding {
                    lines: [a.line, b.line],
                    text: format!("In tracer {number}{name}:\n{changes}"),
                }
            })
        })
    }

    fn residuals(&self) -> Option<Finding> {
        let (a, b) = (self.records[0].residual.as_ref()?, self.records[1].residual.as_ref()?);
        let (ours, theirs) = (a.item.value, b.item.value);
        (self.covers_same_time && !is_same(ours, theirs)).then(|| Finding {
            lines: [a.line, b.line],
            text: format!("The water residual is {ours:.3e} against {theirs:.3e}.\n"),
        })
    }

    fn hashes(&self) -> Option<Finding> {
        let [a, b] = self.records;
        let b: HashMap<_, _> = b.hashes.iter().map(|hash| (&hash.item.label, hash)).collect();
        let mut differing = a.hashes.iter().filter_map(|a| {
            let b = b.get(&a.item.label).filter(|b| b.item.value != a.item.value)?;
            Some((&a.item.label, [a.line, b.line]))
        });
        let first = differing.next()?;
        // A call's hash may come before those of its fields, which say more.
        let its_fields = format!("{} field ", first.0);
        let (label, lines) =
            differing.find(|(label, _)| label.starts_with(&its_fields)).unwrap_or(first);
        Some(Finding { lines, text: format!("The first hash that differs is that of {label}.\n") })
    }

    /// How to learn more, unless both logs already hash each field of each process or one is HOMME's.
    fn advice(&self) -> &'static str {
        let has_fields =
            |record: &&Record| record.hashes.iter().any(|hash| hash.item.label.contains("field "));
        let is_ours = |record: &&Record| record.residual.is_some() || !record.hashes.is_empty();
        if self.records.iter().all(is_ours) && !self.records.iter().all(has_fields) {
            "To find the process and the field, repeat both runs with `--set log.hashes=field`.\n"
        } else {
            ""
        }
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

/// A line on how a number differs, or nothing.
fn change(name: &str, a: f64, b: f64) -> String {
    if is_same(a, b) {
        return String::new();
    }
    let mut line = format!("  {name} is {} against {}", fortran_number(a), fortran_number(b));
    if (b - a).is_finite() && a != b {
        let scale = if a == 0.0 { b.abs() } else { a.abs() };
        line += &format!(": absolute {:.3e}, relative {:.3e}", b - a, (b - a) / scale);
    }
    line + "\n"
}

#[cfg(test)]
pub(super) mod tests;
