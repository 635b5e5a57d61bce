//! From a file's months and levels to the model's: linear in time, then in pressure.

use super::Quantity;
use super::file::{COEFFICIENTS, SURFACE_PRESSURE, label};
use crate::compute::{Backend, Field, Index, Real, apart};
use crate::constants::REFERENCE_PRESSURE;
use crate::process::standard::P_MID;
use crate::process::{CLOCK, Call, Clock};

pub struct Interpolation {
    pressure: Field,
    clock: Field,
    /// These three are the file's.
    coefficients: Field,
    surface_pressure: [Field; 2],
    values: [Field; 2],
}

impl Interpolation {
    pub fn new(call: &Call, quantity: Quantity) -> Self {
        Self {
            pressure: call.field(&P_MID),
            clock: call.data(CLOCK),
            coefficients: call.data(COEFFICIENTS),
            surface_pressure: call.months(SURFACE_PRESSURE),
            values: call.months(&label(quantity)),
        }
    }

    #[inline(always)]
    fn now<B: Backend>(&self, at: B, months: [Field; 2], level: Real<B>) -> Real<B> {
        let (first, next) = (at.gather(months[0], level), at.gather(months[1], level));
        first.towards(next, Clock::SinceMonthStart.read(at, self.clock))
    }

    /// As in EAMxx, values fall to zero from the file's top to no pressure, and stay as they are
    /// below its lowest level.
    #[inline(always)]
    pub fn value<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let (pressure, ps) =
            (at.load(self.pressure, k), self.now(at, self.surface_pressure, 0.0.into()));
        let pressure_of = |level: Real<B>| {
            apart!({
                let [[a, b]] = at.look_up(self.coefficients, 2.0 * level, [0]);
                a * REFERENCE_PRESSURE + b * ps
            })
        };
        // Bisection finds the lowest of the file's levels that lies above, or -1.
        let (levels, mut above) = (self.values[0].levels(), Real::from(-1.0));
        for bit in (0..=levels.ilog2()).rev() {
            let lower = (above + f64::from(1 << bit)).min((levels - 1) as f64);
            above = pressure_of(lower).below(pressure).select(lower, above);
        }
        let is_over_top = above.below(0.0);
        let top = is_over_top.select(0.0, pressure_of(above));
        let upper = is_over_top.select(0.0, self.now(at, self.values, above));
        let bottom = pressure_of(above + 1.0);
        let weight = bottom.above(top).select((pressure - top) / (bottom - top), 0.0);
        upper.towards(self.now(at, self.values, above + 1.0), weight)
    }
}
