//! Reads the reports in ferrel's `qv.log`, EAMxx's `homme_atm.log`, or qv lines cut from either.

use std::path::{Path, PathBuf};

use super::clock::Clock;
use super::line::{self, Line, Residual, Tracer};
use super::text;
use crate::driver::report::HashLine;
use crate::{Error, Result};

/// Something read, with the number of its line.
pub struct Located<T> {
    pub line: usize,
    pub item: T,
}

/// As much of a report as the log has.
#[derive(Default)]
pub struct Record {
    pub line: usize,
    pub clock: Option<Clock>,
    pub tracers: Vec<Located<Tracer>>,
    pub residual: Option<Located<Residual>>,
    pub hashes: Vec<Located<HashLine>>,
    /// The log ends inside this report.
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Log {
    pub path: PathBuf,
    pub tracer_names: Vec<String>,
    /// Never empty.
    pub records: Vec<Record>,
    /// The line of the unfinished report, or the unfinished line, that a killed run left.
    cut_at: Option<usize>,
}

impl Record {
    pub fn tracer_numbers(&self) -> Vec<usize> {
        self.tracers.iter().map(|tracer| tracer.item.number).collect()
    }

    fn ends_with_state_hash(&self) -> bool {
        self.hashes.last().is_some_and(|hash| hash.item.label == "state")
    }

    fn is_empty(&self) -> bool {
        self.tracers.is_empty() && self.residual.is_none() && self.hashes.is_empty()
    }
}

impl Log {
    pub fn read(path: &Path) -> Result<Self> {
        let mut log = Self { path: path.into(), ..Self::default() };
        let mut damaged = None;
        for (line, text) in (1..).zip(text::read(path)?.split_inclusive('\n')) {
            let Some(content) = line::parse(text) else { continue };
            // Only the last line may be damaged.
            if let Some(error) = damaged {
                return Err(error);
            }
            match content {
                Line::Names(names) => log.tracer_names = names,
                Line::Heading(clock) => {
                    log.records.push(Record { line, clock: Some(clock), ..Record::default() });
                }
                Line::Tracer(item) => {
                    let fits = |record: &Record| {
                        record.tracers.last().is_none_or(|last| last.item.number < item.number)
                    };
                    log.record_for(line, fits).tracers.push(Located { line, item });
                }
                Line::Residual(item) => {
                    log.record_for(line, |record| record.residual.is_none()).residual =
                        Some(Located { line, item });
                }
                Line::Hash(item) => {
                    log.record_for(line, |_| true).hashes.push(Located { line, item });
                }
                Line::Damaged(form) => {
                    log.cut_at = Some(line);
                    damaged =
                        Some(log.error(line, &format!("this line is damaged: expected {form}")));
                }
            }
        }
        log.mark_partial_end();
        log.records.retain(|record| !record.is_empty());
        if log.records.is_empty() {
            return Err(damaged.unwrap_or_else(|| {
                Error::input(format!(
                    "{} has no report: no line starts with `qv(  1)=`. \
                     Give a run's folder, its qv.log, or EAMxx's homme_atm.log",
                    path.display()
                ))
            }));
        }
        log.check_for_lost_lines()?;
        Ok(log)
    }

    /// `FILE line N`, and the step and time if the report has them.
    pub fn place(&self, record: &Record, line: usize) -> String {
        let clock = record.clock.as_ref().map_or(String::new(), |clock| format!(" ({clock})"));
        format!("{} line {line}{clock}", self.path.display())
    }

    /// A sentence if the log is cut short, else nothing.
    pub fn note_on_end(&self) -> String {
        let name = self.path.display();
        self.cut_at.map_or(String::new(), |line| format!("{name} is cut short at line {line}.\n"))
    }

    /// The report that a line goes into: the last if it fits there, else a new one.
    fn record_for(&mut self, line: usize, fits: impl Fn(&Record) -> bool) -> &mut Record {
        if !self.records.last().is_some_and(fits) {
            self.records.push(Record { line, ..Record::default() });
        }
        let last = self.records.len() - 1;
        &mut self.records[last]
    }

    /// The last report is partial if it stops before the one before it did.
    fn mark_partial_end(&mut self) {
        let [.., previous, last] = &mut self.records[..] else { return };
        let has_fewer_tracers = last.tracers.len() < previous.tracers.len();
        last.is_partial = last.residual.is_none()
            && (previous.residual.is_some() || has_fewer_tracers)
            || previous.ends_with_state_hash() && !last.ends_with_state_hash();
        if last.is_partial {
            self.cut_at.get_or_insert(last.line);
        }
    }

    /// Every report must have a heading if any has, and the same tracers if it has any.
    fn check_for_lost_lines(&self) -> Result<()> {
        let has_headings = self.records.iter().any(|record| record.clock.is_some());
        let expected = self.records.iter().map(Record::tracer_numbers).max_by_key(Vec::len);
        let expected = expected.unwrap_or_default();
        for record in &self.records {
            let numbers = record.tracer_numbers();
            let lost = expected.iter().find(|number| !numbers.contains(number));
            let cause = match lost {
                _ if has_headings && record.clock.is_none() => "`step` or `nstep=` line".into(),
                Some(number) if !numbers.is_empty() && !record.is_partial => {
                    format!("`qv({number:3})=` line")
                }
                _ => continue,
            };
            let cause =
                format!("the report that starts here has no readable {cause}, as others do");
            return Err(self.error(record.line, &cause));
        }
        Ok(())
    }

    fn error(&self, line: usize, cause: &str) -> Error {
        Error::input(format!(
            "{} line {line}: {cause}. Copy the log again, or delete that whole report",
            self.path.display()
        ))
    }
}
