//! Heights in a column of air, as EAMxx finds them, and sums over its levels.

use crate::compute::{Backend, Field, Index, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{AIR_MOLAR_MASS, DRY_GAS_CONSTANT, WATER_MOLAR_MASS};
use crate::process::Call;
use crate::process::standard::{P_MID, PSEUDO_DENSITY, QV, T_MID};

/// A layer's depth, `dz`, is `DEPTH_SCALE T (1 + LIGHTNESS qv) dp / p`.
pub const DEPTH_SCALE: f64 = DRY_GAS_CONSTANT / GRAVITY;
pub const LIGHTNESS: f64 = AIR_MOLAR_MASS / WATER_MOLAR_MASS - 1.0;

#[derive(Clone, Copy)]
pub struct MoistAir {
    pub temperature: Field,
    pub vapour: Field,
    pub pressure: Field,
    pub dp: Field,
}

impl MoistAir {
    pub fn declared(call: &Call) -> Self {
        Self {
            temperature: call.field(&T_MID),
            vapour: call.field(&QV),
            pressure: call.field(&P_MID),
            dp: call.field(&PSEUDO_DENSITY),
        }
    }

    /// m
    pub fn depth<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let lightness = at.load(self.vapour, k).mul_add(LIGHTNESS, 1.0);
        DEPTH_SCALE * at.load(self.temperature, k) * lightness * at.load(self.dp, k)
            / at.load(self.pressure, k)
    }

    /// Stores the height of each interface above the ground.
    pub fn stack<B: Backend>(&self, at: B, interfaces: Field) {
        let levels = self.dp.levels();
        at.each_level(0..levels, |k| at.store(interfaces, k, self.depth(at, k)));
        at.store(interfaces, levels, 0.0.into());
        at.upward(0..levels, Real::from(0.0), |k, below| {
            let top = below + at.load(interfaces, k);
            at.store(interfaces, k, top);
            top
        });
    }
}

/// A midpoint lies halfway between its interfaces.
#[inline(always)]
pub fn midpoint<B: Backend>(at: B, interfaces: Field, k: Index<B>) -> Real<B> {
    0.5 * (at.load(interfaces, k) + at.load(interfaces, k + 1))
}

/// Sums a term from the top down. `terms` is an array to work in.
#[inline(always)]
pub fn sum_levels<B: Backend>(at: B, terms: Field, term: impl Fn(Index<B>) -> Real<B>) -> Real<B> {
    at.each_level(0..terms.levels(), |k| at.store(terms, k, term(k)));
    at.downward(0..terms.levels(), Real::from(0.0), |k, sum| sum + at.load(terms, k))
}

/// A column's water, in kg/m2.
pub fn water_path<B: Backend>(at: B, terms: Field, water: &[Field], dp: Field) -> Real<B> {
    let ratio = |k| water.iter().fold(Real::from(0.0), |sum, &tracer| sum + at.load(tracer, k));
    sum_levels(at, terms, |k| ratio(k) * at.load(dp, k)) / GRAVITY
}
