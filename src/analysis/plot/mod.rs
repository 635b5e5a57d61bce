//! `ferrel plot`: figures of history fields and of logs.

mod axis;
mod backend;
mod chart;
mod contours;
mod envelope;
mod figure;
mod logs;
mod plane;
mod shown;
mod subcolumns;
mod views;

pub use axis::Axis;
pub use chart::{Chart, Curve, Style};
pub use contours::Contours;
pub use figure::{Figure, Panel, is_svg};
pub use views::{land, latitude, longitude};

use super::history::{History, Times, field_names};
use crate::files::is_netcdf;
use crate::{Error, Result};
use shown::Shown;
use std::path::{Path, PathBuf};

/// The most fields in an overview, and those that it takes first.
const OVERVIEW_FIELDS: usize = 6;
const PREFERRED_FIELDS: [&str; 6] =
    ["ps", "precip_total_surf_mass_flux", "T_mid", "U", "qv", "cldfrac_tot"];

#[derive(Clone, Copy)]
pub enum View {
    /// A map of a 2D field, or the zonal mean of a 3D one. On a plane, that is along y.
    Default,
    /// A map at this level, from 1 at the top.
    Level(usize),
    /// A cross section along this latitude, in degrees.
    Latitude(f64),
    /// The column nearest to this latitude and longitude.
    Column([f64; 2]),
    /// A plane's cross section at this y, in km.
    Section(f64),
    /// A plane's column that is nearest to this x and y, in km.
    Point([f64; 2]),
    /// The reports of the run's log.
    Log,
    /// Several fields, and the log.
    Overview,
}

pub struct Plot {
    /// Runs, history files or logs. Their curves share a panel, and their contours a colour scale.
    pub sources: Vec<PathBuf>,
    pub field: Option<String>,
    pub view: View,
    pub times: Times,
    /// Whether levels are placed by log-pressure height, and not pressure.
    pub uses_height: bool,
    /// Whether a column's profiles are drawn against time.
    pub is_against_time: bool,
    /// The least and the greatest value on the x axis, and on the y axis.
    pub limits: [Option<[f64; 2]>; 2],
    /// The run or file whose field is subtracted from each source's.
    pub subtracted: Option<PathBuf>,
    /// Whether precipitation stays in m/s.
    pub keeps_units: bool,
}

impl Plot {
    /// Returns lines that give each panel's extrema.
    pub fn write(&self, path: Option<&Path>) -> Result<Vec<String>> {
        path.map(is_svg).transpose()?;
        let (name, figure) = match self.view {
            View::Overview => ("overview".into(), self.overview(&self.sources[0])?),
            _ => self.comparison()?,
        };
        let default = PathBuf::from(format!("{}.png", name.replace('/', "_")));
        let path = path.unwrap_or(&default);
        figure.write(path)?;
        let summaries = figure.panels.iter().map(|panel| match panel {
            Panel::Contours(contours) => contours.summary(),
            Panel::Chart(chart) => chart.summary(),
        });
        Ok(summaries.chain([format!("wrote {}", path.display())]).collect())
    }

    fn shown(&self, source: &Path, field: Option<&str>) -> Result<Shown> {
        let open = |source, field| {
            let history = History::open(source, field)?;
            Ok::<_, Error>(if self.keeps_units { history } else { history.in_customary_units() })
        };
        let history = open(source, field)?;
        let name = history.name.clone();
        let shown = Shown::new(run_name(source), history);
        match &self.subtracted {
            Some(other) => shown.minus(&run_name(other), open(other, Some(&name))?),
            None => Ok(shown),
        }
    }

    /// The figure that compares the sources, and a default name for its file.
    fn comparison(&self) -> Result<(String, Figure)> {
        let is_log = |source: &PathBuf| {
            source.is_file() && !is_netcdf(source) && source.extension().is_none_or(|it| it != "nc")
        };
        let of_logs = matches!(self.view, View::Log) || self.sources.iter().any(is_log);
        if of_logs && self.subtracted.is_some() {
            return Err(Error::input("--difference needs history. For logs, use --compare"));
        }
        let (mut field, mut panels) = (self.field.clone(), Vec::<Panel>::new());
        for source in &self.sources {
            let new = if of_logs {
                let charts = logs::charts(&source.display().to_string(), source, field.as_deref())?;
                charts.into_iter().map(Panel::Chart).collect()
            } else {
                let shown = self.shown(source, field.as_deref())?;
                field = Some(shown.history.name.clone());
                vec![self.panel(&shown)?]
            };
            for (number, panel) in new.into_iter().enumerate() {
                match (panels.get_mut(number), panel) {
                    (Some(Panel::Chart(chart)), Panel::Chart(more))
                        if (0..2).all(|n| chart.axes[n].label == more.axes[n].label) =>
                    {
                        chart.curves.extend(more.curves)
                    }
                    (_, panel) => panels.push(panel),
                }
            }
        }
        let name = field.unwrap_or("qv".into()) + if of_logs { "-log" } else { "" };
        let panels = panels.into_iter().map(|it| self.limited(it)).collect::<Result<_>>()?;
        Ok((name, Figure::stacked(panels)))
    }

    fn limited(&self, panel: Panel) -> Result<Panel> {
        let panel = match panel {
            _ if self.limits == [None; 2] => return Ok(panel),
            Panel::Contours(contours) => Panel::Contours(contours.limited(self.limits)),
            Panel::Chart(Chart { title, axes: [x, y], curves }) => {
                let axes = [x.limited(self.limits[0]), y.limited(self.limits[1])];
                if let Some(axis) = axes.iter().find(|it| it.is_limited && !it.can_show(it.ends[0]))
                {
                    return Err(Error::input(format!(
                        "the axis `{}` is logarithmic. Give limits above 0",
                        axis.label
                    )));
                }
                Panel::Chart(Chart { title, axes, curves })
            }
        };
        let (is_empty, [x, y]) = match &panel {
            Panel::Contours(it) => (it.is_empty(), &it.axes),
            Panel::Chart(it) => (it.is_empty(), &it.axes),
        };
        if is_empty {
            let (x, y) = (&x.label, &y.label);
            return Err(Error::input(format!(
                "no value lies within the limits. Give --xlim in {x}, and --ylim in {y}"
            )));
        }
        Ok(panel)
    }

    fn overview(&self, folder: &Path) -> Result<Figure> {
        let (mut names, run) = (field_names(folder)?, run_name(folder));
        let has_log = folder.join("qv.log").is_file() && self.subtracted.is_none();
        if let Some(other) = &self.subtracted {
            let others = field_names(other)?;
            names.retain(|it| others.contains(it));
        }
        if !has_log && names.is_empty() {
            // This says which field is missing where.
            self.shown(folder, None)?;
        }
        names.sort_by_key(|name| {
            PREFERRED_FIELDS.iter().position(|it| it == name).unwrap_or(usize::MAX)
        });
        let field = |name: &String| self.panel(&self.shown(folder, Some(name))?);
        let mut panels =
            names.iter().take(OVERVIEW_FIELDS).map(field).collect::<Result<Vec<_>>>()?;
        let charts = has_log.then(|| logs::charts(&run, folder, None)).transpose()?;
        // The first and the last: the mass, and the residual.
        panels.extend(charts.into_iter().flatten().step_by(2).map(Panel::Chart));
        Ok(Figure::overview(panels))
    }
}

fn run_name(source: &Path) -> String {
    source.file_name().unwrap_or(source.as_os_str()).display().to_string()
}
