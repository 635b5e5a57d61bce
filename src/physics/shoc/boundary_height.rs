//! The depth of the boundary layer, from a bulk Richardson number (Holtslag and Boville 1993).

use super::closure::{Closure, LEAST_FRICTION, VIRTUAL_FACTOR, WARMING};
use crate::compute::{Backend, Index, Real, carry};
use crate::constants::GRAVITY;
use crate::constants::physics::VON_KARMAN;

const CRITICAL_RICHARDSON: f64 = 0.3;
/// The search ends at this reference pressure, Pa.
pub const HIGHEST_TOP: f64 = 40_000.0;

pub fn searched_levels(reference_pressures: &[f64]) -> usize {
    reference_pressures.iter().filter(|&&pressure| pressure >= HIGHEST_TOP).count().max(1)
}

impl Closure {
    fn theta<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let latent = WARMING * at.load(self.air.liquid, k);
        let latent = match self.options.reproduce_eamxx_errors {
            true => latent,
            false => latent * at.load(self.given.inverse_exner, k),
        };
        at.load(self.air.liquid_theta, k) + latent
    }

    fn loaded_theta<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let liquid = at.load(self.air.liquid, k);
        let vapour = at.load(self.air.total_water, k) - liquid;
        self.theta(at, k) * (1.0 + VIRTUAL_FACTOR * vapour - liquid)
    }

    /// Where the Richardson number of a parcel from the lowest level first becomes critical.
    fn critical_height<B: Backend>(&self, at: B, parcel: Real<B>, friction: Real<B>) -> Real<B> {
        carry!(struct Search { height, richardson });
        let (lowest, highest) = (self.lowest(), self.levels - self.searched_levels);
        let height = |k: Index<B>| at.load(self.given.midpoint_height, k);
        let buoyancy = GRAVITY / self.loaded_theta(at, lowest);

        let start = Search { height: height(highest.into()), richardson: 0.0.into() };
        let found = at.upward(highest..self.levels - 1, start, |k, below| {
            at.when(below.richardson.below(CRITICAL_RICHARDSON), below, |below| {
                let shear = |wind| (at.load(wind, k) - at.load(wind, lowest)).squared();
                let shear =
                    shear(self.air.east) + shear(self.air.north) + 100.0 * friction.squared();
                let lift = (self.loaded_theta(at, k) - parcel) * (height(k) - height(lowest));
                let richardson = buoyancy * lift / shear;
                let part =
                    (CRITICAL_RICHARDSON - below.richardson) / (richardson - below.richardson);
                let crossing = height(k + 1) + part * (height(k) - height(k + 1));
                let is_critical = richardson.at_least(CRITICAL_RICHARDSON);
                Search { height: is_critical.select(crossing, below.height), richardson }
            })
        });
        found.height
    }

    pub fn boundary_height<B: Backend>(&self, at: B) -> Real<B> {
        let lowest = self.lowest();
        let stress = self.surface_stress(at);
        let friction = if self.options.reproduce_eamxx_errors { stress } else { stress.sqrt() };
        let friction = friction.max(LEAST_FRICTION);
        let surface_theta = self.loaded_theta(at, lowest);
        let buoyancy_flux = at.load(self.given.heat_flux, 0)
            + VIRTUAL_FACTOR * self.theta(at, lowest) * at.load(self.given.water_flux, 0);

        // A heated surface sends up warmer parcels, which rise further.
        let neutral = self.critical_height(at, surface_theta, friction);
        let height = at.when(buoyancy_flux.above(0.0), neutral, |neutral| {
            let obukhov_length = -surface_theta * friction * friction.squared()
                / (GRAVITY * VON_KARMAN * (buoyancy_flux + 1e-10));
            let velocity = friction * (1.0 - 1.5 * neutral / obukhov_length).cbrt();
            self.critical_height(at, surface_theta + 8.5 * buoyancy_flux / velocity, friction)
        });
        height.max(700.0 * friction).max(at.load(self.given.interface_height, lowest) + 50.0)
    }
}
