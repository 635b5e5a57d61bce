//! The gases' optical depths in one band (Pincus et al. 2019, section 3). Coefficients are linear
//! in temperature, the logarithm of pressure, and the mixture of the band's two key gases.

use super::gases::GASES;
use super::tables::{Band, Gas, Minor, between};
use super::transfer::Air;
use crate::Result;
use crate::compute::{Backend, Field, Index, Plan, Real, Tiling, apart};

// RRTMGP's own, in SI units; they are not quite the model's.
const GRAVITY: f64 = 9.80665;
const AIR_MOLAR_MASS: f64 = 0.028964;
const WATER_MOLAR_MASS: f64 = 0.018016;
const AVOGADRO: f64 = 6.02214076e23;

const VAPOUR: Gas = Gas::Given(0);

/// A layer's place in the tables, which all points of a band share. Each of the first four has a
/// member for the temperature node below the layer's, and one for that above.
#[derive(Clone, Copy)]
pub struct Places {
    major_entry: Field,
    minor_entry: Field,
    mixture_part: Field,
    /// Of the key gases, with the node's weight. Amounts are molecules/cm2.
    key_amount: Field,
    temperature_part: Field,
    pressure_part: Field,
    air_amount: Field,
    minor_amounts: Field,
}

impl Places {
    pub fn new(plan: &mut Plan, tiling: Tiling, levels: usize, minors: usize) -> Result<Self> {
        let mut scratch = |name, members| plan.scratch(name, tiling, levels, members);
        Ok(Self {
            major_entry: scratch("major entry", 2)?,
            minor_entry: scratch("minor entry", 2)?,
            mixture_part: scratch("mixture part", 2)?,
            key_amount: scratch("key amount", 2)?,
            temperature_part: scratch("temperature part", 1)?,
            pressure_part: scratch("pressure part", 1)?,
            air_amount: scratch("air amount", 1)?,
            minor_amounts: scratch("minor amounts", minors)?,
        })
    }
}

pub struct GasOptics {
    pub band: Band,
    pub table: Field,
    pub air: Air,
    /// Moles in a mole of dry air.
    pub gases: [Field; GASES.len()],
    pub places: Places,
}

impl GasOptics {
    #[inline(always)]
    fn ratio<B: Backend>(&self, at: B, gas: Gas, k: Index<B>) -> Real<B> {
        match gas {
            Gas::DryAir => 1.0.into(),
            Gas::Given(n) => at.load(self.gases[n], k),
            Gas::Absent => 0.0.into(),
        }
    }

    /// For a molecule of dry air. `density` is in hPa/K.
    #[inline(always)]
    fn minor_amount<B: Backend>(
        &self,
        at: B,
        minor: Option<&Minor>,
        k: Index<B>,
        density: Real<B>,
    ) -> Real<B> {
        let Some(minor) = minor else { return 0.0.into() };
        let amount = self.ratio(at, minor.gas, k);
        match (minor.collides, minor.partner) {
            (false, _) => amount,
            (true, None) => amount * density,
            (true, Some(partner)) => {
                let share = self.ratio(at, partner, k) / (1.0 + self.ratio(at, VAPOUR, k));
                amount * density * if minor.excludes_partner { 1.0 - share } else { share }
            }
        }
    }

    /// Fills [`Places`].
    #[inline(always)]
    pub fn locate<B: Backend>(&self, at: B, k: Index<B>) {
        let Self { band: band @ Band { axes, .. }, air, places, .. } = self;
        let temperature = axes.temperature.clamp(at.load(air.temperature, k));
        let (pressure, vapour) = (at.load(air.pressure, k), self.ratio(at, VAPOUR, k));
        let dp = at.load(air.edge_pressure, k + 1) - at.load(air.edge_pressure, k);
        let dry = 1e-4 * AVOGADRO / GRAVITY * dp / (AIR_MOLAR_MASS + WATER_MOLAR_MASS * vapour);
        at.store(places.air_amount, k, dry * (1.0 + vapour));

        let is_upper = pressure.at_most(axes.tropopause);
        let density = 0.01 * pressure / temperature;
        for slot in 0..band.minor_count() {
            let amount = |region: usize| {
                apart!(self.minor_amount(at, band.minors[region].get(slot), k, density))
            };
            at.store(
                places.minor_amounts.member(slot),
                k,
                dry * is_upper.select(amount(1), amount(0)),
            );
        }

        let (temperature_node, temperature_part) = axes.temperature.locate(temperature);
        let (pressure_node, pressure_part) = axes.log_pressure.locate(pressure.ln());
        at.store(places.temperature_part, k, temperature_part);
        at.store(places.pressure_part, k, pressure_part);
        let region = is_upper.select(1.0, 0.0);
        let row = region * axes.temperature.count as f64 + temperature_node;
        let [ratios] = at.look_up(self.table, row + band.ratios as f64, [0]);
        let [lower, upper] = band.key_gases;
        let first = is_upper.select(self.ratio(at, upper[0], k), self.ratio(at, lower[0], k));
        let second = is_upper.select(self.ratio(at, upper[1], k), self.ratio(at, lower[1], k));
        for (side, weight) in [1.0 - temperature_part, temperature_part].into_iter().enumerate() {
            let both = first + ratios[side] * second;
            let (node, part) = axes.mixture.locate(both.above(0.0).select(first / both, 0.5));
            let (mixtures, pressures) =
                (axes.mixture.count as f64, axes.log_pressure.count as f64 + 1.0);
            let major_row = (temperature_node + side as f64) * pressures + pressure_node + region;
            at.store(places.major_entry.member(side), k, major_row * mixtures + node);
            at.store(places.minor_entry.member(side), k, (row + side as f64) * mixtures + node);
            at.store(places.mixture_part.member(side), k, part);
            at.store(places.key_amount.member(side), k, weight * dry * both);
        }
    }

    /// Where a point's block starts, with `minors` tables passed.
    #[inline(always)]
    fn start<B: Backend>(&self, point: Real<B>, minors: usize) -> Real<B> {
        let Band { axes, blocks, block_size, .. } = self.band;
        point.mul_add(block_size as f64, (blocks + minors * axes.minor_size()) as f64)
    }

    /// From a table with a pressure axis, at one temperature node.
    #[inline(always)]
    fn major<B: Backend>(&self, at: B, start: Real<B>, side: usize, k: Index<B>) -> Real<B> {
        let entry = start + at.load(self.places.major_entry.member(side), k);
        let [below, above] = at.look_up(self.table, entry, [0, self.band.axes.mixture.count]);
        let part = at.load(self.places.mixture_part.member(side), k);
        between([between(below, part), between(above, part)], at.load(self.places.pressure_part, k))
    }

    /// From a table without one.
    #[inline(always)]
    fn minor<B: Backend>(&self, at: B, start: Real<B>, k: Index<B>) -> Real<B> {
        let Places { minor_entry, mixture_part, temperature_part, .. } = self.places;
        let [colder] = at.look_up(self.table, start + at.load(minor_entry.member(0), k), [0]);
        let [warmer] = at.look_up(self.table, start + at.load(minor_entry.member(1), k), [0]);
        let colder = between(colder, at.load(mixture_part.member(0), k));
        let warmer = between(warmer, at.load(mixture_part.member(1), k));
        between([colder, warmer], at.load(temperature_part, k))
    }

    #[inline(always)]
    pub fn absorption<B: Backend>(&self, at: B, point: Real<B>, k: Index<B>) -> Real<B> {
        let (places, minors) = (&self.places, self.band.minor_count());
        let mut depth = Real::from(0.0);
        for side in 0..2 {
            let coefficient = self.major(at, self.start(point, minors), side, k);
            depth = coefficient.mul_add(at.load(places.key_amount.member(side), k), depth);
        }
        for slot in 0..minors {
            let coefficient = self.minor(at, self.start(point, slot), k);
            depth = coefficient.mul_add(at.load(places.minor_amounts.member(slot), k), depth);
        }
        depth
    }

    /// Where a point's last table starts.
    #[inline(always)]
    fn last<B: Backend>(&self, point: Real<B>) -> Real<B> {
        self.start(point, self.band.minor_count()) + self.band.axes.major_size() as f64
    }

    /// The optical depth of a shortwave point's Rayleigh scattering.
    #[inline(always)]
    pub fn scattering<B: Backend>(&self, at: B, point: Real<B>, k: Index<B>) -> Real<B> {
        self.minor(at, self.last(point), k) * at.load(self.places.air_amount, k)
    }

    /// A longwave point's share of its band's emission.
    #[inline(always)]
    pub fn planck_fraction<B: Backend>(&self, at: B, point: Real<B>, k: Index<B>) -> Real<B> {
        let sides =
            [self.major(at, self.last(point), 0, k), self.major(at, self.last(point), 1, k)];
        between(sides, at.load(self.places.temperature_part, k))
    }

    /// A black body's in a longwave band, W/m2/sr.
    #[inline(always)]
    pub fn radiance<B: Backend>(&self, at: B, temperature: Real<B>) -> Real<B> {
        let (node, part) = self.band.source_axis.locate(temperature);
        between(at.look_up(self.table, node + self.band.source as f64, [0])[0], part)
    }
}
