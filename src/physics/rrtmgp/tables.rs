//! Reads the tables of one spectrum, and lays them out so that a kernel finds all of a spectral
//! point's coefficients in one block.

use super::gases::GASES;
use super::table_checks::{check_gases, cloud_shape};
use crate::Result;
use crate::compute::{Backend, Real};
use crate::files::Reader;
use std::ops::Range;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Longwave,
    Shortwave,
}

/// A spectrum's gas and cloud files, where they are not the built-in ones.
pub type Files<'a> = [Option<&'a Path>; 2];

/// By [`Kind`].
static BUILT_IN: [[&[u8]; 2]; 2] = [
    [
        include_bytes!("../../../data/rrtmgp/rrtmgp-gas-lw-g128.nc"),
        include_bytes!("../../../data/rrtmgp/rrtmgp-clouds-lw-bnd.nc"),
    ],
    [
        include_bytes!("../../../data/rrtmgp/rrtmgp-gas-sw-g112.nc"),
        include_bytes!("../../../data/rrtmgp/rrtmgp-clouds-sw-bnd.nc"),
    ],
];

/// The second of three, from 1.
pub const ICE_ROUGHNESS: usize = 2;
/// The air below the tables' tropopause, and above it.
pub const REGIONS: [&str; 2] = ["lower", "upper"];

/// Evenly spaced nodes.
#[derive(Clone, Copy)]
pub struct Axis {
    first: f64,
    last: f64,
    pub count: usize,
}

impl Axis {
    fn of(nodes: &[f64]) -> Self {
        Self { first: nodes[0], last: nodes[nodes.len() - 1], count: nodes.len() }
    }

    /// The node before a value, and the part of the way to the next. Past the ends it extrapolates.
    #[inline(always)]
    pub fn locate<B: Backend>(self, value: Real<B>) -> (Real<B>, Real<B>) {
        let position = (value - self.first) * ((self.count - 1) as f64 / (self.last - self.first));
        let node = position.clamp(0.0, (self.count - 2) as f64).floor();
        (node, position - node)
    }

    #[inline(always)]
    pub fn clamp<B: Backend>(self, value: Real<B>) -> Real<B> {
        value.clamp(self.first, self.last)
    }
}

/// The axes of the gases' coefficients, from the slowest to the fastest.
#[derive(Clone, Copy)]
pub struct Axes {
    pub temperature: Axis,
    pub log_pressure: Axis,
    /// The first key gas's share of the two.
    pub mixture: Axis,
    /// Pa
    pub tropopause: f64,
}

impl Axes {
    /// The regions share the tropopause's pressure, and each has its own entries there.
    pub fn major_size(&self) -> usize {
        self.temperature.count * (self.log_pressure.count + 1) * self.mixture.count
    }

    /// These lie along region, temperature and mixture.
    pub fn minor_size(&self) -> usize {
        REGIONS.len() * self.temperature.count * self.mixture.count
    }
}

#[derive(Clone, Copy)]
pub enum Gas {
    DryAir,
    /// A position in [`GASES`].
    Given(usize),
    Absent,
}

#[derive(Clone, Copy)]
pub struct Minor {
    pub gas: Gas,
    /// Whether it absorbs by collisions, and so in proportion to the density.
    pub collides: bool,
    /// The gas that it collides with, unless that is all the air.
    pub partner: Option<Gas>,
    /// Whether it collides with all but the partner.
    pub excludes_partner: bool,
}

/// Extinction (m2/g), single-scattering albedo and asymmetry, each along the size in microns.
#[derive(Clone, Copy)]
pub struct Particles {
    pub size: Axis,
    pub start: usize,
}

/// Its offsets are into [`Spectrum::values`].
#[derive(Clone)]
pub struct Band {
    pub axes: Axes,
    /// 1/cm
    pub wavenumbers: [f64; 2],
    pub points: usize,
    /// In each region.
    pub key_gases: [[Gas; 2]; 2],
    pub minors: [Vec<Minor>; 2],
    /// The key gases' reference ratio, by region and temperature.
    pub ratios: usize,
    /// The longwave's radiance along temperature, or each shortwave point's share of the sunlight.
    pub source: usize,
    pub source_axis: Axis,
    /// A block for each point: the minor gases, the key gases, and then the Planck fractions or
    /// Rayleigh scattering.
    pub blocks: usize,
    pub block_size: usize,
    /// Liquid, and ice.
    pub particles: [Particles; 2],
}

impl Band {
    /// A region with fewer minor gases than the other has zeros for the rest.
    pub fn minor_count(&self) -> usize {
        self.minors[0].len().max(self.minors[1].len())
    }
}

pub struct Spectrum {
    pub bands: Vec<Band>,
    pub values: Vec<f64>,
    /// Of the shortwave: the quiet sun's light at the mean distance, W/m2.
    pub sunlight: f64,
}

/// Of an array whose last dimension is the spectral point.
fn at_point(values: &[f64], point: usize, points: usize) -> impl Iterator<Item = f64> {
    values.iter().skip(point).step_by(points).copied()
}

/// The files count from 1, and include the end.
fn range(limits: &[f64]) -> Range<usize> {
    limits[0] as usize - 1..limits[1] as usize
}

fn gas(name: &str) -> Gas {
    GASES.iter().position(|&known| known == name).map_or(Gas::Absent, Gas::Given)
}

/// The minor gases of one region.
struct Minors {
    /// Each with its spectral points, and the first one's place among the coefficients.
    entries: Vec<(Minor, Range<usize>, usize)>,
    coefficients: Vec<f64>,
    width: usize,
}

impl Minors {
    fn read(file: &Reader, region: &str) -> Result<Self> {
        let numbers = |name: &str| file.values(&format!("{name}_{region}"));
        let (identifiers, gases) = (file.words("identifier_minor")?, file.words("gas_minor")?);
        let (limits, starts) = (numbers("minor_limits_gpt")?, numbers("kminor_start")?);
        let collides = numbers("minor_scales_with_density")?;
        let excludes = numbers("scale_by_complement")?;
        let partners = file.words(&format!("scaling_gas_{region}"))?;
        let mut entries = Vec::new();
        for (n, identifier) in file.words(&format!("minor_gases_{region}"))?.iter().enumerate() {
            let position = identifiers.iter().position(|known| known == identifier);
            if let Some(found @ Gas::Given(_)) = position.map(|it| gas(&gases[it])) {
                let minor = Minor {
                    gas: found,
                    collides: collides[n] != 0.0,
                    partner: (!partners[n].is_empty()).then(|| gas(&partners[n])),
                    excludes_partner: excludes[n] != 0.0,
                };
                entries.push((minor, range(&limits[2 * n..]), starts[n] as usize - 1));
            }
        }
        let width = file.shape(&format!("kminor_{region}"))?[2].1;
        Ok(Self { entries, coefficients: numbers("kminor")?, width })
    }

    /// Each covers a whole band.
    fn at(&self, point: usize) -> impl Iterator<Item = &(Minor, Range<usize>, usize)> {
        self.entries.iter().filter(move |entry| entry.1.contains(&point))
    }
}

/// What a gas file holds, in its own order.
struct Gases {
    axes: Axes,
    points: usize,
    major: Vec<f64>,
    minors: [Minors; 2],
    /// The Planck fractions, or Rayleigh scattering in one region and then the other.
    last: Vec<f64>,
}

impl Gases {
    fn read(file: &Reader, is_longwave: bool) -> Result<Self> {
        let logarithms: Vec<_> = file.values("press_ref")?.into_iter().map(libm::log).collect();
        let shape = file.shape("kmajor")?;
        let axes = Axes {
            temperature: Axis::of(&file.values("temp_ref")?),
            log_pressure: Axis::of(&logarithms),
            mixture: Axis { first: 0.0, last: 1.0, count: shape[2].1 },
            tropopause: file.values("press_ref_trop")?[0],
        };
        let last = match is_longwave {
            true => file.values("plank_fraction")?,
            false => [file.values("rayl_lower")?, file.values("rayl_upper")?].concat(),
        };
        let minors = [Minors::read(file, REGIONS[0])?, Minors::read(file, REGIONS[1])?];
        let (points, major) = (shape[3].1, file.values("kmajor")?);
        Ok(Self { axes, points, major, minors, last })
    }

    fn add_block(&self, point: usize, values: &mut Vec<f64>) {
        let count = self.minors.iter().map(|it| it.at(point).count()).max().unwrap_or(0);
        for (slot, minors) in
            (0..count).flat_map(|slot| self.minors.iter().map(move |it| (slot, it)))
        {
            let end = values.len() + self.axes.minor_size() / REGIONS.len();
            if let Some((_, points, start)) = minors.at(point).nth(slot) {
                values.extend(at_point(
                    &minors.coefficients,
                    start + point - points.start,
                    minors.width,
                ));
            }
            values.resize(end, 0.0);
        }
        values.extend(at_point(&self.major, point, self.points));
        values.extend(at_point(&self.last, point, self.points));
    }
}

impl Spectrum {
    pub fn read(kind: Kind, files: Files) -> Result<Self> {
        let open = |n: usize| {
            files[n].map_or_else(|| Reader::built_in(BUILT_IN[kind as usize][n]), Reader::open)
        };
        let (file, clouds, is_longwave) = (&open(0)?, &open(1)?, kind == Kind::Longwave);
        let band_count = check_gases(file, kind)?;
        let gases = Gases::read(file, is_longwave)?;
        let (axes, names) = (gases.axes, file.words("gas_names")?);
        let (keys, references) = (file.values("key_species")?, file.values("vmr_ref")?);
        let wavenumbers = file.values("bnd_limits_wavenumber")?;
        let sources = file.values(if is_longwave { "totplnk" } else { "solar_source_quiet" })?;
        let sunlight: f64 = sources.iter().sum();
        let (mut bands, mut values) = (Vec::new(), Vec::new());
        for (band, points) in file.values("bnd_limits_gpt")?.chunks(2).map(range).enumerate() {
            // 0 is dry air. A band with no key gas has the second for both, and zeros for it.
            let pairs = [0, 1].map(|region| {
                match [0, 1].map(|n| keys[4 * band + 2 * region + n] as usize) {
                    [0, 0] => [2, 2],
                    pair => pair,
                }
            });
            let ratios = values.len();
            for (region, [first, second]) in pairs.into_iter().enumerate() {
                let nodes = references.chunks(REGIONS.len() * (names.len() + 1));
                values
                    .extend(nodes.map(|node| node[2 * first + region] / node[2 * second + region]));
            }

            let source = values.len();
            if is_longwave {
                let count = sources.len() / band_count;
                values.extend(&sources[band * count..][..count]);
            } else {
                values.extend(sources[points.clone()].iter().map(|part| part / sunlight));
            }
            let source_axis = Axis { count: values.len() - source, ..axes.temperature };

            let blocks = values.len();
            points.clone().for_each(|point| gases.add_block(point, &mut values));
            let block_size = (values.len() - blocks) / points.len();
            let key_gas = |n: usize| n.checked_sub(1).map_or(Gas::DryAir, |n| gas(&names[n]));
            bands.push(Band {
                axes,
                wavenumbers: [wavenumbers[2 * band], wavenumbers[2 * band + 1]],
                points: points.len(),
                key_gases: pairs.map(|pair| pair.map(key_gas)),
                minors: gases
                    .minors
                    .each_ref()
                    .map(|it| it.at(points.start).map(|it| it.0).collect()),
                ratios,
                source,
                source_axis,
                blocks,
                block_size,
                particles: [
                    add_particles(clouds, "liq", (band, band_count), &mut values)?,
                    add_particles(clouds, "ice", (band, band_count), &mut values)?,
                ],
            });
        }
        Ok(Self { bands, values, sunlight })
    }
}

fn add_particles(
    file: &Reader,
    phase: &str,
    (band, bands): (usize, usize),
    values: &mut Vec<f64>,
) -> Result<Particles> {
    // Before v1.6 the tables had a prefix, and the ice's size was called its radius.
    let prefix = if file.has("lut_extliq") { "lut_" } else { "" };
    let size = if phase == "ice" && file.has("diamice_lwr") { "diam" } else { "rad" };
    let limit = |end: &str| file.values(&format!("{size}{phase}_{end}")).map(|it| it.iter().sum());
    let names = ["ext", "ssa", "asy"].map(|property| format!("{prefix}{property}{phase}"));
    let (first, last, count) = (limit("lwr")?, limit("upr")?, cloud_shape(file, &names, bands)?);
    if first >= last {
        return Err(
            file.error(format!("`{size}{phase}_upr` must lie above `{size}{phase}_lwr`. Mend it"))
        );
    }
    let block = [ICE_ROUGHNESS - 1..ICE_ROUGHNESS, band..band + 1, 0..count];
    let start = values.len();
    for name in &names {
        values.extend(file.checked(name, &block[usize::from(phase != "ice")..])?);
    }
    Ok(Particles { size: Axis { first, last, count }, start })
}

/// The value this far from the first of a pair to the second.
#[inline(always)]
pub fn between<B: Backend>([first, second]: [Real<B>; 2], part: Real<B>) -> Real<B> {
    first.towards(second, part)
}
