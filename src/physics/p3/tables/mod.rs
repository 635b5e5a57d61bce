//! The tables of integrals over sizes, and how kernels look them up. data/README.md says how they
//! are made.

mod distribution;
mod integrals;
mod particle;
pub mod rain;

use super::water::Particles;
use crate::Result;
use crate::compute::{Backend, Field, Real, apart};
use crate::files::{Along, Expected, Reader};
use crate::process::{Call, Data};
use std::f64::consts::LOG10_E;
use std::path::Path;
use std::sync::LazyLock;

/// The ice table's axes, with the last changing fastest: kg/m3, parts of the mass, and counts.
const RIME_DENSITIES: [f64; 5] = [50.0, 250.0, 450.0, 650.0, 900.0];
const RIME_FRACTIONS: [f64; 4] = [0.0, 0.333, 0.667, 1.0];
pub const MASSES: usize = 50;
pub const RAIN_SIZES: usize = 30;

/// Nodes for each factor of ten in mass, and in rain's size.
const MASSES_PER_DECADE: f64 = 4.135985029041767;
const SIZES_PER_DECADE: f64 = 10.70415;

/// What a kernel can look up of one particle, two entries at a time.
#[derive(Clone, Copy)]
pub enum IcePair {
    /// Of the number, and of the mass, m/s.
    FallSpeeds,
    /// The volumes that it sweeps of ice, and of droplets, m3/s.
    Collection,
    /// In still air, m, and the term for the flow, m2/s^0.5.
    Ventilation,
    /// On the number, for the smallest mean size and for the largest.
    NumberFactors,
    /// The effective radius, m, and the bulk density, kg/m3.
    RadiusAndDensity,
}

/// Their places in [`ICE_ENTRIES`].
const PAIRS: [[usize; 2]; 5] = [[0, 1], [2, 3], [4, 9], [6, 7], [5, 11]];

/// As a file names them.
pub const ICE_ENTRIES: [&str; 12] = [
    "fall_speed_number",
    "fall_speed_mass",
    "self_collection",
    "cloud_collection",
    "ventilation_still",
    "effective_radius",
    "number_factor_max",
    "number_factor_min",
    "reflectivity",
    "ventilation_flow",
    "mean_diameter",
    "bulk_density",
];
pub const SWEPT_ENTRIES: [&str; 2] = ["rain_collection_number", "rain_collection_mass"];

pub struct IceTable {
    pub nodes: Vec<[f64; ICE_ENTRIES.len()]>,
    /// For each node, then for each size of rain.
    pub swept: Vec<[f64; SWEPT_ENTRIES.len()]>,
}

impl IceTable {
    pub fn own() -> &'static Self {
        static TABLE: LazyLock<IceTable> = LazyLock::new(integrals::ice_table);
        &TABLE
    }

    pub fn read(path: &Path) -> Result<Self> {
        let file = Reader::open(path)?;
        let axes = [
            ("rime_density", RIME_DENSITIES.len()),
            ("rime_fraction", RIME_FRACTIONS.len()),
            ("mean_mass", MASSES),
            ("rain_size", RAIN_SIZES),
        ];
        Ok(Self {
            nodes: interleaved(&file, ICE_ENTRIES, &axes[..3])?,
            swept: interleaved(&file, SWEPT_ENTRIES, &axes)?,
        })
    }
}

fn interleaved<const N: usize>(
    file: &Reader,
    names: [&str; N],
    axes: &[(&str, usize)],
) -> Result<Vec<[f64; N]>> {
    let mut nodes = vec![[0.0; N]; axes.iter().map(|axis| axis.1).product()];
    for (entry, name) in names.into_iter().enumerate() {
        let along: Vec<_> = axes.iter().map(|&(name, length)| Along::all(name, length)).collect();
        let values = file.gridded(name, Expected::NUMBERS)?.read(&along)?;
        nodes.iter_mut().zip(values).for_each(|(node, value)| node[entry] = value);
    }
    Ok(nodes)
}

/// The node below a position that counts from 0, and how far beyond it that lies.
#[inline(always)]
fn locate<B: Backend>(position: Real<B>, nodes: usize) -> (Real<B>, Real<B>) {
    let position = position.clamp(0.0, (nodes - 1) as f64);
    let node = position.floor().min((nodes - 2) as f64);
    (node, position - node)
}

type Pair<B> = [Real<B>; 2];

#[inline(always)]
fn blend<B: Backend>(low: Pair<B>, high: Pair<B>, weight: Real<B>) -> Pair<B> {
    [low[0].towards(high[0], weight), low[1].towards(high[1], weight)]
}

/// Between eight nodes of the ice table.
#[derive(Clone, Copy)]
pub struct IcePlace<B: Backend> {
    node: Real<B>,
    /// Along mass, rime fraction and rime density.
    weights: [Real<B>; 3],
}

impl<B: Backend> IcePlace<B> {
    #[inline(always)]
    pub fn new(mean_mass: Real<B>, rime_fraction: Real<B>, rime_density: Real<B>) -> Self {
        let mass = locate((mean_mass.ln() * LOG10_E + 18.0) * MASSES_PER_DECADE - 11.0, MASSES);
        let fraction = locate(3.0 * rime_fraction, RIME_FRACTIONS.len());
        // The last step is the longer one.
        let density = (0.005 * (rime_density - 50.0)).min(3.0 + 0.004 * (rime_density - 650.0));
        let density = locate(density, RIME_DENSITIES.len());
        let node = (density.0 * RIME_FRACTIONS.len() as f64 + fraction.0) * MASSES as f64 + mass.0;
        Self { node, weights: [mass.1, fraction.1, density.1] }
    }

    /// The pair at `within` among the `WIDTH` entries that each node has.
    #[inline(always)]
    fn interpolate<const WIDTH: usize>(&self, at: B, table: Field, within: Real<B>) -> Pair<B> {
        apart!({
            let corners = const {
                let (mass, fraction) = (WIDTH, WIDTH * MASSES);
                let density = fraction * RIME_FRACTIONS.len();
                let both = density + fraction;
                [0, mass, fraction, fraction + mass, density, density + mass, both, both + mass]
            };
            let values = at.look_up(table, self.node.mul_add(WIDTH as f64, within), corners);
            let [mass, fraction, density] = self.weights;
            let edge = |n: usize| blend(values[n], values[n + 1], mass);
            blend(blend(edge(0), edge(2), fraction), blend(edge(4), edge(6), fraction), density)
        })
    }
}

/// The tables on a device.
#[derive(Clone, Copy)]
pub struct Tables {
    ice: Field,
    /// As natural logarithms.
    swept: Field,
    rain: Field,
}

impl Tables {
    pub fn data(ice: &IceTable) -> Data {
        let logarithm = |&value: &f64| libm::log(value.max(f64::MIN_POSITIVE));
        let paired =
            ice.nodes.iter().flat_map(|node| PAIRS.as_flattened().iter().map(|&entry| node[entry]));
        let tables = vec![
            ("ice table", paired.collect()),
            ("swept rain", ice.swept.as_flattened().iter().map(logarithm).collect()),
            ("rain table", rain::TABLE.as_flattened().to_vec()),
        ];
        Data { tables, dated: None }
    }

    pub fn declared(call: &Call) -> Self {
        let [ice, swept, rain] =
            ["ice table", "swept rain", "rain table"].map(|name| call.data(name));
        Self { ice, swept, rain }
    }

    #[inline(always)]
    pub fn ice<B: Backend>(&self, at: B, place: &IcePlace<B>, pair: IcePair) -> Pair<B> {
        place.interpolate::<{ 2 * PAIRS.len() }>(at, self.ice, f64::from(2 * pair as u8).into())
    }

    /// What one particle sweeps up in a second from rain of this size, for a unit intercept.
    #[inline(always)]
    pub fn swept_rain<B: Backend>(
        &self,
        at: B,
        place: &IcePlace<B>,
        size: Real<B>,
    ) -> Particles<B> {
        let (node, weight) =
            locate((size.ln() * LOG10_E + 5.0) * SIZES_PER_DECADE - 1.0, RAIN_SIZES);
        let at_size = |node| place.interpolate::<{ 2 * RAIN_SIZES }>(at, self.swept, 2.0 * node);
        let [number, mass] = blend(at_size(node), at_size(node + 1.0), weight);
        Particles { number: number.exp(), mass: mass.exp() }
    }

    /// Two of a node's three entries, for rain of this mean diameter.
    #[inline(always)]
    fn rain<B: Backend>(&self, at: B, diameter: Real<B>, first: usize) -> Pair<B> {
        let (node, weight) = locate(rain::position(diameter), rain::DIAMETERS);
        let [low, high] = at.look_up(self.rain, 3.0 * node, [first, first + 3]);
        blend(low, high, weight)
    }

    /// Of the number, and of the mass, m/s.
    #[inline(always)]
    pub fn rain_speeds<B: Backend>(&self, at: B, diameter: Real<B>) -> Pair<B> {
        self.rain(at, diameter, 0)
    }

    /// m2/s^0.5
    #[inline(always)]
    pub fn rain_ventilation<B: Backend>(&self, at: B, diameter: Real<B>) -> Real<B> {
        self.rain(at, diameter, 1)[1]
    }
}
