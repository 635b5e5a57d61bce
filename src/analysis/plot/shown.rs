//! What a panel shows: one run's field, or its difference from another run's.

use crate::analysis::history::{History, Times};
use crate::grid::Nearest;
use crate::{Error, Result};
use std::ops::Range;

pub struct Shown {
    /// The run, or the two runs, in words.
    pub label: String,
    pub history: History,
    /// The field to subtract, and the nearest of its columns to each of `history`'s.
    subtracted: Option<(History, Vec<usize>)>,
}

impl Shown {
    pub fn new(label: String, history: History) -> Self {
        Self { label, history, subtracted: None }
    }

    pub fn minus(self, other_label: &str, other: History) -> Result<Self> {
        let Self { label, history, .. } = self;
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * a.abs();
        let has_same_levels = history.pressures.len() == other.pressures.len()
            && history.pressures.iter().zip(&other.pressures).all(is_near);
        let kind = |it: &History| (it.is_zonal, it.lat_lons.len() < 2);
        let fault = if !has_same_levels {
            Some("levels. Give both streams the same `pressure_levels`")
        } else if history.subcolumns != other.subcolumns {
            Some("numbers of cells. Use --compare")
        } else if history.is_planar() != other.is_planar()
            || history.plane.zip(other.plane).is_some_and(|(a, b)| a.0.lengths != b.0.lengths)
        {
            Some("domains. Give two spheres, or two planes of the same size")
        } else if kind(&history) != kind(&other) {
            Some("horizontal dimensions. Give two maps, two zonal means or two single columns")
        } else {
            (history.unit != other.unit).then_some("units. Convert one")
        };
        if let Some(fault) = fault {
            let name = &history.name;
            return Err(Error::input(format!(
                "--difference: in {label} and {other_label}, `{name}` has different {fault}"
            )));
        }
        let nearest = Nearest::new(&other.lat_lons);
        let columns = match history.is_planar() {
            true => history.positions.iter().map(|&it| other.nearest_on_plane(it)).collect(),
            false if history.lat_lons.is_empty() => vec![0],
            false => history.lat_lons.iter().map(|it| nearest.find(it[0], it[1])).collect(),
        };
        let label = format!("{label} minus {other_label}");
        Ok(Self { label, history, subtracted: Some((other, columns)) })
    }

    pub fn is_difference(&self) -> bool {
        self.subtracted.is_some()
    }

    /// Where a value of `history` is in the subtracted field.
    fn counterpart(&self, columns: &[usize], place: usize) -> usize {
        let size = self.history.column_size();
        columns[place / size] * size + place % size
    }

    /// As [`History::at`]. Each run has its own last snapshot, so the words may name two times.
    pub fn at(&self, times: Times) -> Result<(String, Vec<f64>)> {
        let (mut time, mut values) = self.history.at(times)?;
        if let Some((other, columns)) = &self.subtracted {
            let (other_time, others) = other.at(times)?;
            for (place, value) in values.iter_mut().enumerate() {
                *value -= others[self.counterpart(columns, place)];
            }
            if other_time != time {
                time = format!("{time} against {other_time}");
            }
        }
        Ok((time, values))
    }

    /// Each snapshot's day, and one of its values.
    pub fn series(&self, place: usize) -> Result<Vec<[f64; 2]>> {
        Ok(self.profiles(place..place + 1)?.into_iter().map(|it| [it.0, it.1[0]]).collect())
    }

    /// As [`History::profiles`] within one column, on the days that both runs have.
    pub fn profiles(&self, places: Range<usize>) -> Result<Vec<(f64, Vec<f64>)>> {
        let series = self.history.profiles(places.clone())?;
        let Some((other, columns)) = &self.subtracted else { return Ok(series) };
        let first = self.counterpart(columns, places.start);
        let others = other.profiles(first..first + places.len())?;
        let difference = |(day, values): (f64, Vec<f64>)| {
            let (_, others) = others.iter().find(|it| (it.0 - day).abs() < 1e-6)?;
            Some((day, values.iter().zip(others).map(|(a, b)| a - b).collect()))
        };
        let series: Vec<_> = series.into_iter().filter_map(difference).collect();
        if series.is_empty() {
            return Err(Error::input(format!(
                "{}: the two have no time in common. Give their streams the same `frequency`",
                self.label
            )));
        }
        Ok(series)
    }
}
