//! Mixing keeps potential temperature, not energy, and friction loses the wind's. The fixer gives
//! the difference back as one warming of the turbulent part of the column.

use super::closure::{Closure, LEAST_TKE, WARMING};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, LATENT_HEAT, SUBLIMATION_HEAT};
use crate::physics::column::sum_levels;
use crate::physics::thermodynamics::exner;

impl Closure {
    /// From the liquid water potential temperature and the liquid.
    pub fn mean_temperature<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        at.load(self.air.liquid_theta, k) / at.load(self.given.inverse_exner, k)
            + WARMING * at.load(self.air.liquid, k)
    }

    /// J/m2, without the potential energy, which the heights of one call hold fixed.
    pub fn column_energy<B: Backend>(&self, at: B, terms: Field) -> Real<B> {
        let sum = sum_levels(at, terms, |k| {
            let value = |field| at.load(field, k);
            let kinetic = 0.5 * (value(self.air.east).squared() + value(self.air.north).squared());
            let latent = SUBLIMATION_HEAT * value(self.air.total_water)
                - LATENT_HEAT * value(self.air.liquid);
            (HEAT_CAPACITY * value(self.temperature) + kinetic + latent) * value(self.pressures.dp)
        });
        sum / GRAVITY
    }

    /// W/m2 for each K m/s of the surface's flux of potential temperature, over the density.
    pub fn surface_heat_capacity<B: Backend>(&self, at: B) -> Real<B> {
        HEAT_CAPACITY * exner(at.load(self.pressures.interfaces, self.levels))
    }

    /// The highest level with more than the least turbulence, but no lower than the second.
    fn turbulent_top<B: Backend>(&self, at: B) -> Real<B> {
        let second_lowest = Real::from((self.levels - 2) as f64);
        at.upward(0..self.levels - 2, second_lowest, |k, top| {
            at.load(self.air.tke, k).equals(LEAST_TKE).select(top, k.real())
        })
    }
}

/// Sets the temperature, and the depth of the boundary layer.
pub struct FixEnergy {
    pub closure: Closure,
    /// Before the call.
    pub energy: Field,
}

impl Kernel for FixEnergy {
    const NAME: &'static str = "shoc_energy_fixer";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let closure @ &Closure { temperature, levels, given, pressures, .. } = &self.closure;
        let terms = at.array("terms", levels);
        at.each_level(0..levels, |k| at.store(temperature, k, closure.mean_temperature(at, k)));

        let flux = closure.surface_heat_capacity(at) * at.load(given.heat_flux, 0)
            + SUBLIMATION_HEAT * at.load(given.water_flux, 0);
        let supplied = closure.seconds * closure.surface_density(at) * flux;
        let missing = at.load(self.energy, 0) - closure.column_energy(at, terms) + supplied;
        let top = closure.turbulent_top(at);
        let air = at.load(pressures.interfaces, levels) - at.gather(pressures.interfaces, top);
        let warming = GRAVITY / HEAT_CAPACITY * missing / air;
        at.each_level(0..levels, |k| {
            let added = k.real().at_least(top).select(warming, 0.0);
            at.store(temperature, k, at.load(temperature, k) + added);
        });
        at.store(closure.results.boundary_height, 0, closure.boundary_height(at));
    }
}
