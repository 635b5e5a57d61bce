//! `ferrel plot`: maps, zonal means and sections of a history field.

mod draw;
mod history;
mod sampling;

use crate::{Error, Result};
use draw::{Axis, Panel};
use history::Snapshot;
pub use history::Times;
use rayon::prelude::*;
use sampling::Nearest;
use std::path::{Path, PathBuf};

/// Samples around a circle of latitude, from pole to pole, and down a section.
const LONGITUDES: usize = 720;
const LATITUDES: usize = 360;
const HEIGHTS: usize = 300;
/// Of log-pressure height, km.
const SCALE_HEIGHT: f64 = 7.0;

#[derive(Clone, Copy)]
pub enum View {
    /// A map of a surface field, and the zonal mean of any other.
    Usual,
    /// A map at this level, from 1 at the top.
    Level(usize),
    /// A section along this latitude, in degrees.
    Latitude(f64),
}

pub struct Plot {
    /// Runs or history files; each gets a panel, and all share one scale.
    pub sources: Vec<PathBuf>,
    pub field: Option<String>,
    pub view: View,
    pub times: Times,
    /// Whether sections are against log-pressure height, and not pressure.
    pub uses_height: bool,
}

impl Plot {
    /// Writes a PNG file, by default `<field>.png`. Returns lines that tell of each panel's extremes.
    pub fn write(&self, path: Option<&Path>) -> Result<Vec<String>> {
        if let Some(path) =
            path.filter(|it| it.extension().is_none_or(|it| !it.eq_ignore_ascii_case("png")))
        {
            return Err(Error::input(format!(
                "--out {}: the picture is a PNG file. End its name in .png",
                path.display()
            )));
        }
        let (mut field, mut panels) = (self.field.clone(), Vec::new());
        for source in &self.sources {
            let snapshot = Snapshot::read(source, field.as_deref(), self.times)?;
            panels.push(self.panel(source, &snapshot)?);
            field = Some(snapshot.name);
        }
        let usual = PathBuf::from(format!("{}.png", field.unwrap_or_default()));
        let path = path.unwrap_or(&usual);
        draw::write(path, &panels)?;
        Ok(panels.iter().map(Panel::summary).chain([format!("wrote {}", path.display())]).collect())
    }

    fn panel(&self, source: &Path, snapshot: &Snapshot) -> Result<Panel> {
        let Snapshot { name, pressures, .. } = snapshot;
        let (nearest, levels) = (Nearest::new(&snapshot.places), pressures.len().max(1));
        let longitude =
            Axis { label: "longitude (degrees east)", ends: [0.0, 360.0], count: LONGITUDES };
        let latitude =
            Axis { label: "latitude (degrees north)", ends: [-90.0, 90.0], count: LATITUDES };
        let circle = |degrees: f64| {
            longitude.samples().map(|it| nearest.find(degrees, it)).collect::<Vec<_>>()
        };
        let column = |place: usize| &snapshot.values[place * levels..][..levels];
        let map = |level: usize| {
            let row =
                |degrees| circle(degrees).into_iter().map(|place| column(place)[level]).collect();
            (
                [longitude, latitude],
                latitude.samples().collect::<Vec<_>>().into_par_iter().map(row).collect(),
            )
        };
        let zonal_mean = |degrees: f64| {
            let places = circle(degrees);
            let mean =
                |k: usize| places.iter().map(|&it| column(it)[k]).sum::<f64>() / LONGITUDES as f64;
            (0..levels).map(mean).collect()
        };

        let (what, (axes, rows)) = match self.view {
            View::Usual if pressures.is_empty() => (String::new(), map(0)),
            _ if pressures.is_empty() => {
                return Err(Error::input(format!(
                    "`{name}` has no levels. Leave out --level and --latitude"
                )));
            }
            View::Level(level) if level > levels => {
                return Err(Error::input(format!(
                    "--level {level}: `{name}` has {levels} levels. Use 1 to {levels}"
                )));
            }
            View::Level(level) => {
                (format!(" at level {level}, near {:.0} hPa", pressures[level - 1]), map(level - 1))
            }
            View::Latitude(degrees) => {
                let columns: Vec<_> =
                    circle(degrees).into_iter().map(|it| column(it).to_vec()).collect();
                (format!(" along latitude {degrees}"), self.section(longitude, pressures, &columns))
            }
            View::Usual => {
                let columns: Vec<_> = latitude
                    .samples()
                    .collect::<Vec<_>>()
                    .into_par_iter()
                    .map(zonal_mean)
                    .collect();
                (", zonal mean".into(), self.section(latitude, pressures, &columns))
            }
        };
        let run = source.file_name().unwrap_or(source.as_os_str()).display();
        let title = format!("{run}: {name}{what}, {}", snapshot.time);
        Ok(Panel { title, unit: snapshot.unit.clone(), axes, rows })
    }

    /// Joins each column's levels by straight lines.
    fn section(
        &self,
        across: Axis,
        pressures: &[f64],
        columns: &[Vec<f64>],
    ) -> ([Axis; 2], Vec<Vec<f64>>) {
        // A top at no pressure has no height.
        let pressures = pressures.iter().map(|pressure| pressure.max(1e-4));
        let (label, places): (_, Vec<_>) = match self.uses_height {
            true => (
                "log-pressure height (km)",
                pressures.map(|it| SCALE_HEIGHT * (1000.0 / it).ln()).collect(),
            ),
            false => ("pressure over the sea (hPa)", pressures.collect()),
        };
        let last = places.len() - 1;
        let up = Axis { label, ends: [places[last], places[0]], count: HEIGHTS };
        let row = |place: f64| {
            let fraction = |k: usize| (place - places[k]) / (places[k + 1] - places[k]);
            let k = (0..last).find(|&k| fraction(k) <= 1.0).unwrap_or(0);
            columns.iter().map(|it| it[k] + fraction(k) * (it[k + 1] - it[k])).collect()
        };
        ([across, up], up.samples().map(row).collect())
    }
}
