//! SHOC's energy fixer (E3SM's `shoc_energy_integrals` and `shoc_energy_fixer`). Diffusion conserves
//! liquid water potential temperature rather than energy, and it dissipates kinetic energy. The fixer
//! returns the imbalance as a uniform temperature increment over the turbulent part of the column.

use super::closure::{Closure, LV_OVER_CP, MIN_TKE};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, LATENT_HEAT, SUBLIMATION_HEAT};
use crate::physics::column::sum_levels;
use crate::physics::column::thermodynamics::exner;

impl Closure {
    /// Grid-mean temperature, `T = theta_l Exner + (Lv / cp) ql`, K.
    pub fn mean_temperature<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        at.load(self.state.theta_l, k) / at.load(self.inputs.inverse_exner, k)
            + LV_OVER_CP * at.load(self.state.ql, k)
    }

    /// Column total energy, J/m2. It omits potential energy, since heights are fixed during a call.
    #[inline]
    pub fn column_energy<B: Backend>(&self, at: B, terms: Field) -> Real<B> {
        let sum = sum_levels(at, terms, |k| {
            let value = |field| at.load(field, k);
            let kinetic = 0.5 * (value(self.state.u).squared() + value(self.state.v).squared());
            let latent =
                SUBLIMATION_HEAT * value(self.state.qw) - LATENT_HEAT * value(self.state.ql);
            (HEAT_CAPACITY * value(self.temperature) + kinetic + latent) * value(self.pressures.dp)
        });
        sum / GRAVITY
    }

    /// `cp Exner` at the surface, J/kg/K: the sensible heat flux is `rho cp Exner w'theta_l'`.
    pub fn surface_cp_exner<B: Backend>(&self, at: B) -> Real<B> {
        HEAT_CAPACITY * exner(at.load(self.pressures.interfaces, self.levels))
    }

    /// The highest level whose TKE exceeds the minimum (`shoctop`), or else the second lowest.
    fn turbulent_top<B: Backend>(&self, at: B) -> Real<B> {
        -at.max_over_levels(0..self.levels - 1, |k| {
            let is_laminar = at.load(self.state.tke, k).equals(MIN_TKE);
            -is_laminar.select((self.levels - 2) as f64, k.real())
        })
    }
}

/// Sets the new temperature, and diagnoses the PBL height.
pub struct EnergyFixer {
    pub closure: Closure,
    /// Column total energy before the call, J/m2.
    pub energy: Field,
}

impl Kernel for EnergyFixer {
    const NAME: &'static str = "shoc_energy_fixer";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let closure @ &Closure { temperature, levels, inputs, pressures, .. } = &self.closure;
        let terms = at.array("terms", levels);
        at.each_level(0..levels, |k| at.store(temperature, k, closure.mean_temperature(at, k)));

        let flux = closure.surface_cp_exner(at) * at.load(inputs.theta_l_flux, 0)
            + SUBLIMATION_HEAT * at.load(inputs.qw_flux, 0);
        let surface_input = closure.dt * closure.surface_density(at) * flux;
        let imbalance = at.load(self.energy, 0) - closure.column_energy(at, terms) + surface_input;
        let top = closure.turbulent_top(at);
        let turbulent_dp =
            at.load(pressures.interfaces, levels) - at.gather(pressures.interfaces, top);
        let warming = GRAVITY / HEAT_CAPACITY * imbalance / turbulent_dp;
        at.each_level(0..levels, |k| {
            let added = k.real().at_least(top).select(warming, 0.0);
            at.store(temperature, k, at.load(temperature, k) + added);
        });
        if closure.stores_diagnostics {
            at.store(closure.outputs.pbl_height, 0, closure.pbl_height(at));
        }
    }
}
