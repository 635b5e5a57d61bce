//! Draws panels of coloured bands, one above the other, with their axes and one scale.

use crate::files::write_by_rename;
use crate::{Error, Result};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use std::path::Path;

/// Of a panel, in pixels.
const SIZE: (u32, u32) = (960, 460);
const SCALE_WIDTH: u32 = 110;
const MOST_BANDS: f64 = 20.0;
const FONT: &str = "sans-serif";
/// ColorBrewer's RdBu (Brewer 2002), for values on both sides of zero.
const DIVERGING: [RGBColor; 5] = [
    RGBColor(5, 48, 97),
    RGBColor(67, 147, 195),
    RGBColor(247, 247, 247),
    RGBColor(214, 96, 77),
    RGBColor(103, 0, 31),
];

type Canvas<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn = std::result::Result<(), Box<dyn std::error::Error>>;

#[derive(Clone, Copy)]
pub struct Axis {
    pub label: &'static str,
    /// From left to right, or from bottom to top.
    pub ends: [f64; 2],
    pub count: usize,
}

impl Axis {
    fn sample(self, number: usize) -> f64 {
        self.ends[0] + (self.ends[1] - self.ends[0]) * (number as f64 + 0.5) / self.count as f64
    }

    pub fn samples(self) -> impl Iterator<Item = f64> + Clone {
        (0..self.count).map(move |number| self.sample(number))
    }
}

pub struct Panel {
    pub title: String,
    pub unit: String,
    /// Across, and up.
    pub axes: [Axis; 2],
    /// The samples, from the bottom.
    pub rows: Vec<Vec<f64>>,
}

impl Panel {
    /// The least and the greatest sample, each with its place along both axes.
    fn extremes(&self) -> [(f64, [f64; 2]); 2] {
        let [across, up] = self.axes;
        let samples = self.rows.iter().zip(up.samples()).flat_map(|(row, y)| {
            row.iter().zip(across.samples()).map(move |(&value, x)| (value, [x, y]))
        });
        let order = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
        [samples.clone().min_by(order), samples.max_by(order)].map(Option::unwrap_or_default)
    }

    pub fn summary(&self) -> String {
        let [across, up] = self.axes.map(|axis| axis.label);
        let [least, greatest] = self.extremes().map(|(value, [x, y])| {
            format!("{value:.4e} {} at {across} {x:.1}, {up} {y:.1}", self.unit)
        });
        format!("{}\n  least {least}\n  greatest {greatest}", self.title)
    }
}

/// Bands of a round width, from `first` widths above zero to `end`.
struct Scale {
    width: f64,
    first: f64,
    end: f64,
}

impl Scale {
    fn spanning(low: f64, high: f64) -> Self {
        // A constant field still needs a band.
        let least = ((high - low) / MOST_BANDS).max(1e-6 * low.abs().max(high.abs())).max(1e-300);
        let decade = 10_f64.powf(least.log10().floor());
        let width = decade
            * [1.0, 2.0, 2.5, 5.0].into_iter().find(|it| it * decade >= least).unwrap_or(10.0);
        let first = (low / width).floor();
        Self { width, first, end: (high / width).ceil().max(first + 1.0) }
    }

    fn colour(&self, value: f64) -> RGBColor {
        let middle = (value / self.width).floor().clamp(self.first, self.end - 1.0) + 0.5;
        if self.first < 0.0 && self.end > 0.0 {
            DerivedColorMap::new(&DIVERGING)
                .get_color(0.5 + 0.5 * middle / self.end.max(-self.first))
        } else {
            ViridisRGB::get_color((middle - self.first) / (self.end - self.first))
        }
    }

    fn draw(&self, canvas: &Canvas, unit: &str) -> Drawn {
        let [low, high] = [self.first, self.end].map(|it| it * self.width);
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(38)
            .margin_bottom(56)
            .margin_right(14)
            .y_label_area_size(SCALE_WIDTH - 38)
            .build_cartesian_2d(0.0..1.0, low..high)?;
        canvas.draw_text(unit, &TextStyle::from((FONT, 17)), (SCALE_WIDTH as i32 - 50, 12))?;
        let is_plain = (1e-3..1e6).contains(&low.abs().max(high.abs()));
        let label = |value: &f64| {
            if is_plain { format!("{}", *value as f32) } else { format!("{:e}", *value as f32) }
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .disable_x_axis()
            .y_label_formatter(&label)
            .set_all_tick_mark_size(5)
            .label_style((FONT, 15))
            .draw()?;
        chart.draw_series((0..(self.end - self.first) as u32).map(|band| {
            let bottom = low + f64::from(band) * self.width;
            Rectangle::new(
                [(0.0, bottom), (1.0, bottom + self.width)],
                self.colour(bottom + self.width / 2.0).filled(),
            )
        }))?;
        Ok(())
    }
}

fn draw_panel(canvas: &Canvas, panel: &Panel, scale: &Scale) -> Drawn {
    let (canvas, beside) = canvas.split_horizontally(SIZE.0 - SCALE_WIDTH);
    let [across, up] = panel.axes;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(&panel.title, (FONT, 19))
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(60)
        .build_cartesian_2d(across.ends[0]..across.ends[1], up.ends[0]..up.ends[1])?;
    let pixels = chart.plotting_area().strip_coord_spec();
    let (width, height) = pixels.dim_in_pixel();
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let row = &panel.rows[(height - 1 - y) as usize * up.count / height as usize];
        let value = row[x as usize * across.count / width as usize];
        pixels.draw_pixel((x as i32, y as i32), &scale.colour(value))?;
    }
    let label = |value: &f64| format!("{}", *value as f32);
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc(across.label)
        .y_desc(up.label)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .label_style((FONT, 15))
        .draw()?;
    scale.draw(&beside, &panel.unit)
}

pub fn write(path: &Path, panels: &[Panel]) -> Result<()> {
    let extremes = panels.iter().flat_map(Panel::extremes).map(|it| it.0);
    let scale = Scale::spanning(
        extremes.clone().fold(f64::MAX, f64::min),
        extremes.fold(f64::MIN, f64::max),
    );
    let (width, height) = (SIZE.0, SIZE.1 * panels.len() as u32);
    let draw = |file: &Path| -> Drawn {
        register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| "the font is damaged")?;
        let mut pixels = vec![255; 3 * (width * height) as usize];
        let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        for (canvas, panel) in canvas.split_evenly((panels.len(), 1)).iter().zip(panels) {
            draw_panel(canvas, panel, &scale)?;
        }
        drop(canvas);
        let mut encoder = png::Encoder::new(std::fs::File::create(file)?, width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        Ok(writer.finish()?)
    };
    write_by_rename(path, |file| draw(file).map_err(|cause| Error::writing(path, cause)))
}
