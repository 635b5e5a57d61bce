//! The nuclei of a file on the model's levels: linear in time, then in pressure.

use super::Quantity;
use super::file::{MIDPOINT_TABLE, SURFACE_PRESSURE, label};
use crate::compute::{Backend, Field, Index, Real, apart};
use crate::constants::REFERENCE_PRESSURE;
use crate::process::standard::P_MID;
use crate::process::{Call, DatedField};

/// The file's midpoints or interfaces, in each column.
pub struct FileLevels {
    /// A and B, level by level.
    coefficients: Field,
    count: usize,
    surface_pressure: DatedField,
}

impl FileLevels {
    pub fn new(call: &Call, table: &str, count: usize) -> Self {
        Self {
            coefficients: call.data(table),
            count,
            surface_pressure: call.dated(SURFACE_PRESSURE),
        }
    }

    #[inline(always)]
    pub fn surface_pressure<B: Backend>(&self, at: B) -> Real<B> {
        self.surface_pressure.load(at)
    }

    #[inline(always)]
    pub fn pressure<B: Backend>(&self, at: B, level: Real<B>, ps: Real<B>) -> Real<B> {
        apart!({
            let [[a, b]] = at.look_up(self.coefficients, 2.0 * level, [0]);
            a * REFERENCE_PRESSURE + b * ps
        })
    }

    /// The lowest level that lies above this pressure, or -1, by bisection.
    #[inline(always)]
    pub fn above<B: Backend>(&self, at: B, pressure: Real<B>, ps: Real<B>) -> Real<B> {
        let mut above = Real::from(-1.0);
        for bit in (0..=self.count.ilog2()).rev() {
            let lower = (above + f64::from(1 << bit)).min((self.count - 1) as f64);
            above = self.pressure(at, lower, ps).below(pressure).select(lower, above);
        }
        above
    }
}

pub struct Interpolation {
    pressure: Field,
    levels: FileLevels,
    values: DatedField,
}

impl Interpolation {
    pub fn new(call: &Call) -> Self {
        let values = call.dated(&label(Quantity::Nuclei));
        let levels = FileLevels::new(call, MIDPOINT_TABLE, values.levels());
        Self { pressure: call.field(&P_MID), levels, values }
    }

    /// As in EAMxx, values fall to zero from the file's top to no pressure, and stay as they are
    /// below its lowest level.
    #[inline(always)]
    pub fn value<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let (pressure, ps) = (at.load(self.pressure, k), self.levels.surface_pressure(at));
        let above = self.levels.above(at, pressure, ps);
        let is_over_top = above.below(0.0);
        let top = is_over_top.select(0.0, self.levels.pressure(at, above, ps));
        let upper = is_over_top.select(0.0, self.values.gather(at, above));
        let bottom = self.levels.pressure(at, above + 1.0, ps);
        let weight = bottom.above(top).select((pressure - top) / (bottom - top), 0.0);
        upper.towards(self.values.gather(at, above + 1.0), weight)
    }
}
