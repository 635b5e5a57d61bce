//! Makes a plan view, a cross section or one column's curve of a field on a plane.

use super::shown::Shown;
use super::views::{LATITUDES, LONGITUDES, symmetric_range};
use super::{Axis, Contours, Panel, Plot, View};
use crate::Result;
use crate::analysis::history::History;
use crate::grid::{PhysicsGrid, Plane};

const METRES_PER_KM: f64 = 1000.0;
/// Samples across an element for a mean along y.
const SAMPLES_PER_ELEMENT: usize = 12;

impl Plot {
    /// The column that `--point` names, or else the first, and its place in words.
    pub(super) fn plane_column(&self, history: &History) -> (usize, String) {
        let column = match self.view {
            View::Point(point) => history.nearest_on_plane(point.map(|it| it * METRES_PER_KM)),
            _ => 0,
        };
        let [x, y] = history.positions[column].map(|it| it / METRES_PER_KM);
        (column, format!(" at x {x:.2} km, y {y:.2} km"))
    }

    /// `level` is that of a plan view, and `what` names the field.
    pub(super) fn plane_panel(
        &self,
        shown: &Shown,
        (plane, grid): (Plane, PhysicsGrid),
        level: Option<usize>,
        what: String,
    ) -> Result<Panel> {
        let find = |x: f64, y: f64| plane.nearest(grid, [x, y].map(|it| it * METRES_PER_KM));
        let (pressures, (time, values)) = (&shown.history.pressures, shown.at(self.times)?);
        let levels = pressures.len().max(1);
        let column = |x, y| &values[find(x, y) * levels..][..levels];
        let whole = |n: usize| {
            Axis::between(["x (km)", "y (km)"][n], [0.0, plane.lengths[n] / METRES_PER_KM])
        };
        // Limits beyond the edges show the periodic images.
        let x_axis = whole(0).limited(self.limits[0]);
        let xs = x_axis.samples(LONGITUDES);
        let mean_along_y = |x: f64| {
            let ys = whole(1).samples(SAMPLES_PER_ELEMENT * plane.elements[1]);
            let columns = Vec::from_iter(ys.map(|y| column(x, y)));
            let mean = |k: usize| {
                let known = columns.iter().map(|it| it[k]).filter(|it| !it.is_nan());
                known.clone().sum::<f64>() / known.count() as f64
            };
            (0..levels).map(mean).collect()
        };
        let (how, (axes, rows)) = match (level, self.view) {
            (Some(k), _) => {
                let y_axis = whole(1).limited(self.limits[1]);
                let row = |y| xs.clone().map(|x| column(x, y)[k]).collect();
                let rows = y_axis.samples(LATITUDES).map(row).collect();
                (String::new(), ([x_axis, y_axis], rows))
            }
            (None, View::Section(y)) => {
                let columns = xs.map(|x| column(x, y).to_vec()).collect();
                (format!(" along y {y} km"), self.section(x_axis, pressures, columns))
            }
            (None, _) => {
                let columns = xs.map(mean_along_y).collect();
                (", mean along y".into(), self.section(x_axis, pressures, columns))
            }
        };
        let range = shown.is_difference().then(|| symmetric_range(&rows));
        Ok(Panel::Contours(Contours {
            title: format!("{}: {what}{how}, {time}", shown.label),
            unit: shown.history.unit.clone(),
            axes,
            rows,
            land: None,
            range,
        }))
    }
}
