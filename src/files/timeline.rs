//! A file's time axis in the model's calendar: which records a date lies between.

use super::cf_calendar::{CfCalendar, CfDate};
use super::time_axis::{MONTHS, TimeAxis, Undated};
use crate::calendar::{Calendar, Date};
use std::fmt::{self, Display};

/// Two records, and the weight of the second in linear interpolation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bracket {
    pub records: [usize; 2],
    pub weight: f64,
}

/// A record keeps its written date, whichever calendar its file has.
pub struct Timeline {
    axis: TimeAxis,
    calendar: Calendar,
    /// A series' times in [`CfCalendar::seconds`], each with its record.
    times: Vec<(i64, usize)>,
}

impl Timeline {
    pub fn new(axis: TimeAxis, calendar: Calendar) -> Self {
        let mut times: Vec<(i64, usize)> = Vec::new();
        if let TimeAxis::Series(dates, _) = &axis {
            for &(date, record) in dates {
                // 29 February moves to the 28th, and gives way to that day's own records.
                let time = CfCalendar::from(calendar).nearest_seconds(date);
                if times.last().is_none_or(|last| last.0 < time) {
                    times.push((time, record));
                }
            }
        }
        Self { axis, calendar, times }
    }

    fn seconds(&self, date: impl Into<CfDate>) -> i64 {
        CfCalendar::from(self.calendar).nearest_seconds(date.into())
    }

    /// The records that a run from `start` to `end` reads. Outside a series, the error is the time
    /// that the series covers.
    pub fn records_between(&self, start: Date, end: Date) -> Result<Vec<usize>, String> {
        match &self.axis {
            TimeAxis::Constant => Ok(vec![0]),
            TimeAxis::Months(..) | TimeAxis::Climatology(_) => Ok((0..MONTHS).collect()),
            TimeAxis::Series(..) => {
                let [first, last] =
                    [self.bracket(start)?.records[0], self.bracket(end)?.records[1]];
                let [first, last] = [first, last]
                    .map(|record| self.times.iter().position(|it| it.1 == record).unwrap_or(0));
                Ok(self.times[first..=last].iter().map(|it| it.1).collect())
            }
        }
    }

    /// The record after this one in a series.
    pub fn following(&self, record: usize) -> Option<usize> {
        self.times.iter().skip_while(|it| it.1 != record).nth(1).map(|it| it.1)
    }

    /// The dates around an interval among these records of a series that is more than `factor`
    /// times as long as the series' median one.
    pub fn gap(&self, records: &[usize], factor: f64) -> Option<[CfDate; 2]> {
        let mut lengths: Vec<_> = self.times.windows(2).map(|it| it[1].0 - it[0].0).collect();
        lengths.sort_unstable();
        let longest = factor * *lengths.get(lengths.len().saturating_sub(1) / 2)? as f64;
        let is_gap = |pair: &&[(i64, usize)]| {
            (pair[1].0 - pair[0].0) as f64 > longest
                && pair.iter().all(|it| records.contains(&it.1))
        };
        let pair = self.times.windows(2).find(is_gap)?;
        Some([0, 1].map(|n| CfCalendar::from(self.calendar).stamp(pair[n].0)))
    }

    /// The error is as in [`Self::records_between`].
    pub fn bracket(&self, date: Date) -> Result<Bracket, String> {
        Ok(match &self.axis {
            TimeAxis::Constant => Bracket { records: [0; 2], weight: 0.0 },
            TimeAxis::Months(records, undated) => {
                let (month, passed) = date.within_year(self.calendar);
                let (first, weight) = match undated {
                    Undated::MonthStart => (month, passed),
                    Undated::MidMonth if passed < 0.5 => (month + MONTHS - 1, passed + 0.5),
                    Undated::MidMonth => (month, passed - 0.5),
                };
                Bracket { records: [first, first + 1].map(|it| records[it % MONTHS]), weight }
            }
            TimeAxis::Climatology(dates) => {
                let now = CfDate::from(date);
                let nearby = [-1, 0, 1].map(|later| {
                    let count = now.month - 1 + later;
                    let (stamp, record) = dates[count.rem_euclid(12) as usize];
                    (
                        self.seconds(CfDate { year: now.year + count.div_euclid(12), ..stamp }),
                        record,
                    )
                });
                between(&nearby, self.seconds(date))
            }
            &TimeAxis::Series(_, [first, last]) => {
                if !(self.seconds(first)..=self.seconds(last)).contains(&self.seconds(date)) {
                    return Err(format!("{first} to {last}"));
                }
                between(&self.times, self.seconds(date))
            }
        })
    }
}

impl Display for Timeline {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.axis {
            TimeAxis::Constant => write!(formatter, "one record, which holds at all dates"),
            TimeAxis::Months(..) | TimeAxis::Climatology(_) => {
                write!(formatter, "a climatology of twelve months, which repeats every year")
            }
            TimeAxis::Series(_, [first, last]) => {
                write!(formatter, "a time series from {first} to {last}")
            }
        }
    }
}

/// At a record's time, and beyond the ends, one record has all the weight.
fn between(times: &[(i64, usize)], now: i64) -> Bracket {
    let before = times[times.partition_point(|it| it.0 <= now).saturating_sub(1)];
    let after = times[times.partition_point(|it| it.0 < now).min(times.len() - 1)];
    let weight = match after.0 - before.0 {
        0 => 0.0,
        interval => (now - before.0) as f64 / interval as f64,
    };
    Bracket { records: [before.1, after.1], weight }
}
