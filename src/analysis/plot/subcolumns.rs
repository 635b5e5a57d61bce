//! Makes a cross section of one column's cloud-resolving model, or a curve along one of its levels.

use super::shown::Shown;
use super::views::{LONGITUDES, symmetric_range};
use super::{Axis, Chart, Contours, Curve, Panel, Plot, View};
use crate::analysis::history::History;
use crate::grid::Nearest;
use crate::{Error, Result};

impl Plot {
    /// The number of the column to draw, and its place in words.
    fn host_column(&self, history: &History) -> Result<(usize, String)> {
        let (History { name, lat_lons, .. }, is_planar) = (history, history.is_planar());
        let can_draw = match self.view {
            View::Column(_) => !is_planar,
            View::Point(_) => is_planar,
            view => matches!(view, View::Default | View::Overview | View::Level(_)),
        };
        if !can_draw || self.is_against_time {
            let option = if is_planar { "--point X,Y" } else { "--column LAT,LON" };
            return Err(Error::input(format!(
                "`{name}` is drawn across one column's cells, at one time. Use {option}, --level or neither"
            )));
        }
        let column = match self.view {
            _ if is_planar => return Ok(self.plane_column(history)),
            _ if lat_lons.len() < 2 => return Ok((0, String::new())),
            View::Column([latitude, longitude]) => Nearest::new(lat_lons).find(latitude, longitude),
            _ => 0,
        };
        let [north, east] = lat_lons[column];
        Ok((column, format!(" at {north:.1} N, {east:.1} E")))
    }

    pub(super) fn subcolumn_panel(
        &self,
        shown: &Shown,
        (count, levels_above): (usize, usize),
    ) -> Result<Panel> {
        let history @ History { name, unit, pressures, .. } = &shown.history;
        let ((column, place), levels) = (self.host_column(history)?, pressures.len());
        let (time, values) = shown.at(self.times)?;
        let profile = |number: usize| &values[(column * count + number) * levels..][..levels];
        // They are numbered from 1, as in a failed check's message.
        let axis = Axis::between("CRM cell or group", [0.5, count as f64 + 0.5]);
        let (first, last) = (levels_above + 1, levels_above + levels);
        let level = match self.view {
            View::Level(level) => Some(level),
            _ => (levels == 1).then_some(last),
        };
        if let Some(level) = level {
            if !(first..=last).contains(&level) {
                return Err(Error::input(format!(
                    "--level {level}: `{name}` is not defined on that level of the host. Use {first} to {last}"
                )));
            }
            let points = (0..count).map(|n| [n as f64 + 1.0, profile(n)[level - first]]);
            return Ok(Panel::Chart(Chart {
                title: format!("{name}{place}, level {level}, {time}"),
                axes: [axis, Axis::linear(&format!("{name} ({unit})"))],
                curves: vec![Curve::new(&shown.label, points)],
            }));
        }
        let shown_axis = axis.clone().limited(self.limits[0]);
        let sample = |x: f64| match axis.contains(x) {
            true => profile(((x - 0.5) as usize).min(count - 1)).to_vec(),
            false => vec![f64::NAN; levels],
        };
        let columns = shown_axis.samples(LONGITUDES).map(sample).collect();
        let (axes, rows) = self.section(shown_axis, pressures, columns);
        let range = shown.is_difference().then(|| symmetric_range(&rows));
        let title = format!("{}: {name}{place}, {time}", shown.label);
        Ok(Panel::Contours(Contours { title, unit: unit.clone(), axes, rows, land: None, range }))
    }
}
