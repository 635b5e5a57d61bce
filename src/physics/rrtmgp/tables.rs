//! Reads the tables of one spectrum, and lays them out so that a kernel finds all of a spectral
//! point's coefficients in one block.

use super::GASES;
use crate::compute::{Backend, Real};
use crate::files::Reader;
use crate::{Error, Result};
use std::io::Write;
use std::ops::Range;

/// A spectrum's gas and cloud files.
pub type Files = [&'static [u8]; 2];
pub static LONGWAVE: Files = [
    include_bytes!("../../../data/rrtmgp/rrtmgp-gas-lw-g128.nc"),
    include_bytes!("../../../data/rrtmgp/rrtmgp-clouds-lw-bnd.nc"),
];
pub static SHORTWAVE: Files = [
    include_bytes!("../../../data/rrtmgp/rrtmgp-gas-sw-g112.nc"),
    include_bytes!("../../../data/rrtmgp/rrtmgp-clouds-sw-bnd.nc"),
];

/// The second of three, from 1.
pub const ICE_ROUGHNESS: usize = 2;
/// The air below the tables' tropopause, and above it.
const REGIONS: [&str; 2] = ["lower", "upper"];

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
        let numbers = |name: &str| file.stored_whole(&format!("{name}_{region}"));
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
        let width =
            file.columns_of(&format!("kminor_{region}"), &format!("contributors_{region}"))?.0;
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
        let logarithms: Vec<_> =
            file.stored_whole("press_ref")?.into_iter().map(libm::log).collect();
        let count = file.columns_of("kmajor", "mixing_fraction")?.0;
        let axes = Axes {
            temperature: Axis::of(&file.stored_whole("temp_ref")?),
            log_pressure: Axis::of(&logarithms),
            mixture: Axis { first: 0.0, last: 1.0, count },
            tropopause: file.stored_whole("press_ref_trop")?[0],
        };
        let last = match is_longwave {
            true => file.stored_whole("plank_fraction")?,
            false => [file.stored_whole("rayl_lower")?, file.stored_whole("rayl_upper")?].concat(),
        };
        let minors = [Minors::read(file, REGIONS[0])?, Minors::read(file, REGIONS[1])?];
        let (points, major) = (file.columns_of("kmajor", "gpt")?.0, file.stored_whole("kmajor")?);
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
    pub fn read(files: Files) -> Result<Self> {
        // Not every build of libnetcdf can read from memory.
        let unpack = |bytes| {
            let file =
                tempfile::NamedTempFile::new().and_then(|mut it| it.write_all(bytes).map(|()| it));
            let unwritable = |cause| {
                Error::input(format!(
                    "cannot unpack the radiation tables: {cause}. Set TMPDIR to a folder with 5 MB free"
                ))
            };
            Reader::open(file.map_err(unwritable)?.path())
        };
        Self::arrange(&unpack(files[0])?, &unpack(files[1])?)
    }

    fn arrange(file: &Reader, clouds: &Reader) -> Result<Self> {
        let is_longwave = file.has("totplnk");
        let gases = Gases::read(file, is_longwave)?;
        let (axes, names) = (gases.axes, file.words("gas_names")?);
        let (keys, references) = (file.stored_whole("key_species")?, file.stored_whole("vmr_ref")?);
        let wavenumbers = file.stored_whole("bnd_limits_wavenumber")?;
        let sources =
            file.stored_whole(if is_longwave { "totplnk" } else { "solar_source_quiet" })?;
        let (mut bands, mut values) = (Vec::new(), Vec::new());
        for (band, points) in file.stored_whole("bnd_limits_gpt")?.chunks(2).map(range).enumerate()
        {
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
                let count = file.columns_of("totplnk", "bnd")?.1;
                values.extend(&sources[band * count..][..count]);
            } else {
                let sunlight: f64 = sources.iter().sum();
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
                    add_particles(clouds, ["liq", "radliq"], &[band], &mut values)?,
                    add_particles(
                        clouds,
                        ["ice", "diamice"],
                        &[ICE_ROUGHNESS - 1, band],
                        &mut values,
                    )?,
                ],
            });
        }
        Ok(Self { bands, values })
    }
}

/// `outer` are the indices before the size's.
fn add_particles(
    file: &Reader,
    [phase, size]: [&str; 2],
    outer: &[usize],
    values: &mut Vec<f64>,
) -> Result<Particles> {
    let limit = |end: &str| file.stored_whole(&format!("{size}_{end}")).map(|it| it[0]);
    let count = file.columns_of(&format!("ext{phase}"), &format!("nsize_{phase}"))?.0;
    let block: Vec<_> = outer.iter().map(|&n| n..n + 1).chain(std::iter::once(0..count)).collect();
    let start = values.len();
    for property in ["ext", "ssa", "asy"] {
        values.extend(file.stored(&format!("{property}{phase}"), &block)?);
    }
    Ok(Particles { size: Axis { first: limit("lwr")?, last: limit("upr")?, count }, start })
}

/// The value this far from the first of a pair to the second.
#[inline(always)]
pub fn between<B: Backend>([first, second]: [Real<B>; 2], part: Real<B>) -> Real<B> {
    part.mul_add(second - first, first)
}
