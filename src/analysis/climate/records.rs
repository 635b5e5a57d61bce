//! Which months each time record of a file stands for.

use super::months::{Months, SEASONS};
use crate::Result;
use crate::calendar::Span;
use crate::constants::SECONDS_PER_DAY;
use crate::files::{CfCalendar, CfDate, Reader, TimeAxis, TimeUnits, Undated};
use crate::io::TIME_BOUNDS;
use std::path::Path;

const DAY: i64 = SECONDS_PER_DAY as i64;
/// Lengths in days, for any calendar.
const LONGEST_MONTH: i64 = 31;
const SHORTEST_MONTH: i64 = 27;
const SHORTEST_YEAR: i64 = 360;
/// A mean that begins or ends this near to the edge of a month counts as doing so on it, s.
const EDGE_TOLERANCE: i64 = 2 * DAY;

#[derive(Clone)]
pub struct Record {
    /// Its place in the file.
    pub index: usize,
    pub months: Months,
    /// Its weight in a mean.
    pub days: f64,
    /// Whether its mean takes in days outside `months`.
    pub is_offset: bool,
    /// A climatology has none.
    pub period: Option<Period>,
}

/// Times are [`CfCalendar::seconds`].
#[derive(Clone, Copy)]
pub struct Period {
    calendar: CfCalendar,
    /// The reference time of the file's units, which in ferrel's files is the start of the run.
    pub origin: i64,
    pub start: i64,
    end: i64,
}

impl Record {
    fn of_climatology(index: usize, months: Months) -> Self {
        Self { index, months, days: months.days(), is_offset: false, period: None }
    }

    /// Whether the two cannot both belong to one data set.
    pub fn overlaps(&self, other: &Self) -> bool {
        match self.period.zip(other.period) {
            Some((a, b)) => a.start == b.start || (a.start < b.end && b.start < a.end),
            None => self.months == other.months,
        }
    }

    /// Whether it begins at least `span` after the time `first`.
    pub fn begins_after(&self, first: i64, span: Span) -> bool {
        self.period.is_some_and(|Period { calendar, start, .. }| {
            let ((count, unit), first) = (span.as_frequency(), calendar.stamp(first));
            let units = TimeUnits::parse(&format!("{} since {first}", &unit[1..]));
            units.and_then(|it| it.seconds(count, calendar)).is_some_and(|it| start >= it)
        })
    }
}

/// The words of a file's name, between its punctuation.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|it: char| !it.is_alphanumeric())
}

fn named_months(path: &Path) -> Option<Months> {
    let name = path.file_stem()?.to_string_lossy();
    words(&name).filter_map(Months::named).last()
}

/// The months from the one that begins nearest to `start` to the one that ends nearest to `end`.
/// Whole years between them are ignored, as CF's climatological bounds ask (section 7.4).
fn months_between([start, end]: [CfDate; 2]) -> Months {
    let [first, after] = [start, end].map(|it| it.month + i64::from(it.day > 15));
    (first..=first + (after - first - 1).rem_euclid(12)).map(Months::one).collect()
}

/// A file's time coordinate.
struct Times {
    calendar: CfCalendar,
    origin: i64,
    times: Vec<i64>,
    bounds: Option<Vec<[i64; 2]>>,
}

impl Times {
    /// From the first of these variables that holds `count` dates.
    fn read(file: &Reader, names: &[&str], count: usize, is_own: bool) -> Result<Option<Self>> {
        let mut names = names.iter().filter_map(|it| file.find(it));
        let Some((name, units)) = names.find_map(|name| {
            let units = TimeUnits::parse(&file.units(&name))?;
            (file.count(&name).ok()? == count).then_some((name, units))
        }) else {
            return Ok(None);
        };
        let attribute = |attribute| file.attribute(Some(&name), attribute);
        let calendar = attribute("calendar").unwrap_or_default();
        let calendar = CfCalendar::named(&calendar).ok_or_else(|| {
            file.error(format!("`{name}` has the unknown calendar `{calendar}`. Give one of CF's"))
        })?;
        let decode = |name: &str| -> Option<Vec<i64>> {
            let units = TimeUnits::parse(&file.units(name)).unwrap_or(units);
            file.values(name).ok()?.into_iter().map(|it| units.seconds(it, calendar)).collect()
        };
        let times = decode(&name).ok_or_else(|| {
            file.error(format!("`{name}` holds a value that is not a date. Check its `units`"))
        })?;
        // Subsetting often drops the bounds, and leaves the attribute that names them.
        let bounds = ["climatology", "bounds"].into_iter().find_map(|it| decode(&attribute(it)?));
        let bounds = bounds.map(|it| it.as_chunks().0.to_vec());
        let bounds = bounds.filter(|it| it.len() == count && it.iter().all(|[a, b]| a < b));
        // E3SM stamps a mean with its end, and ERA5 with its start.
        let is_on_edge =
            |&time: &i64| calendar.stamp(time).day == 1 && calendar.stamp(time).second == 0;
        let lost = if is_own {
            Some(TIME_BOUNDS.into())
        } else {
            attribute("bounds").filter(|_| count > 1)
        };
        if let Some(lost) = lost.filter(|_| bounds.is_none() && times.iter().all(is_on_edge)) {
            return Err(file.error(format!(
                "`{name}` falls on the first of each month, and has lost its bounds, so a mean may be of \
                 the month before or after. Keep `{lost}` and the attribute `bounds` that names it, or \
                 move the times to mid-month"
            )));
        }
        Ok(Some(Self {
            calendar,
            origin: units.seconds(0.0, calendar).unwrap_or(0),
            times,
            bounds,
        }))
    }

    fn dated(&self, index: usize, months: Months, days: f64, [start, end]: [i64; 2]) -> Record {
        let period = Period { calendar: self.calendar, origin: self.origin, start, end };
        Record { index, months, days, is_offset: false, period: Some(period) }
    }

    /// A mean of up to a month that straddles two months counts in each, by its days there.
    fn bounded(&self, index: usize, bounds @ [start, end]: [i64; 2], is_own: bool) -> Vec<Record> {
        let (days, dates) = ((end - start) / DAY, bounds.map(|it| self.calendar.stamp(it)));
        let month =
            |[start, end]: [i64; 2]| Months::one(self.calendar.stamp(start.midpoint(end)).month);
        let part = |[start, end]: [i64; 2], months, is_offset| Record {
            is_offset,
            ..self.dated(index, months, (end - start) as f64 / DAY as f64, bounds)
        };
        let this_month = self.calendar.seconds(CfDate { day: 1, second: 0, ..dates[0] });
        let next_month =
            this_month + DAY * self.calendar.days_in_month(dates[0].year, dates[0].month);
        let months = match months_between(dates) {
            _ if days <= LONGEST_MONTH => {
                return match (next_month - start).min(end - next_month) > EDGE_TOLERANCE {
                    true => [[start, next_month], [next_month, end]]
                        .map(|it| part(it, month(it), true))
                        .into(),
                    false => vec![part(bounds, month(bounds), false)],
                };
            }
            _ if days >= SHORTEST_YEAR && is_own => Months::ALL,
            months if days >= SHORTEST_YEAR && months != Months::ALL => {
                return vec![Record::of_climatology(index, months)];
            }
            months => months,
        };
        let is_offset = (start - this_month).min(next_month - start) > EDGE_TOLERANCE;
        vec![part(bounds, months, is_offset && months != Months::ALL)]
    }

    /// Without bounds, the spacing of the records tells what each stands for.
    fn unbounded(&self, index: usize, spacing: i64, named: Option<Months>) -> Option<Record> {
        let time = self.times[index];
        let month = Months::one(self.calendar.stamp(time).month);
        let months = match spacing / DAY {
            ..SHORTEST_MONTH => {
                return Some(self.dated(index, month, spacing as f64 / DAY as f64, [time; 2]));
            }
            80..100 => SEASONS[1..].iter().find(|it| it.1.contains(month))?.1,
            SHORTEST_YEAR.. => named?,
            _ => month,
        };
        Some(self.dated(index, months, months.days(), [time; 2]))
    }
}

/// The records along `dimension`, which a variable with a single record need not have. `is_own`
/// says that ferrel wrote the file.
pub fn read(
    file: &Reader,
    dimension: Option<&(String, usize)>,
    is_own: bool,
) -> Result<Vec<Record>> {
    let count = dimension.map_or(1, |it| it.1);
    let named = named_months(file.path()).filter(|_| !is_own);
    // The dates of a seasonal mean over many years are arbitrary.
    if let Some(season) = named.filter(|it| count == 1 && it.count() > 1) {
        return Ok(vec![Record::of_climatology(0, season)]);
    }
    let undated = || {
        file.error(
            "does not say which months it holds. Give its time coordinate bounds, or put ANN, DJF, \
             MAM, JJA, SON or a month's name in the file's name, as in rain_DJF.nc",
        )
    };
    let names = [dimension.map_or("time", |it| &it.0), "time", "valid_time"];
    let Some(times) = Times::read(file, &names, count, is_own)? else {
        let of_month = |month, index| Record::of_climatology(index, Months::one(month));
        return Ok(match file.time_axis(dimension, Undated::MidMonth)? {
            TimeAxis::Constant => vec![Record::of_climatology(0, named.ok_or_else(undated)?)],
            TimeAxis::Months(order, _) => (1..).zip(order).map(|it| of_month(it.0, it.1)).collect(),
            TimeAxis::Climatology(dates) | TimeAxis::Series(dates, _) => {
                dates.into_iter().map(|it| of_month(it.0.month, it.1)).collect()
            }
        });
    };
    let steps = times.times.windows(2).map(|pair| (pair[1] - pair[0]).abs());
    let spacing = steps.filter(|&it| it > 0).min().unwrap_or(LONGEST_MONTH * DAY);
    let record = |index| match &times.bounds {
        Some(bounds) => Ok(times.bounded(index, bounds[index], is_own)),
        None => times.unbounded(index, spacing, named).map(|it| vec![it]).ok_or_else(undated),
    };
    Ok((0..count).map(record).collect::<Result<Vec<_>>>()?.concat())
}
