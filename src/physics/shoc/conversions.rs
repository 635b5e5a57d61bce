//! Conversions between the model's fields and SHOC's variables: the counterparts of EAMxx's
//! `SHOCPreprocess` and `SHOCPostprocess`.

use super::closure::{Closure, LV_OVER_CP, VIRTUAL_FACTOR};
use crate::compute::{Backend, Extent, Field, Kernel};
use crate::constants::GRAVITY;
use crate::physics::column::thermodynamics::exner;
use crate::physics::column::{MoistAir, midpoint};

pub struct Preprocess {
    pub closure: Closure,
    pub moist: MoistAir,
    /// Pa/s
    pub omega: Field,
    /// W/m2
    pub sensible_heat_flux: Field,
    /// kg/m2/s
    pub evaporation: Field,
    /// N/m2
    pub momentum_flux: Field,
    /// Drag coefficient of turbulent mountain stress, kg/m2/s.
    pub mountain_drag: Option<Field>,
    /// Evaporation accumulated over the coupling step, kg/m2.
    pub evaporation_mass: Field,
}

impl Preprocess {
    /// Converts the surface fluxes of energy, mass and momentum to kinematic fluxes.
    fn convert_fluxes<B: Backend>(&self, at: B) {
        let closure @ Closure { inputs, state, .. } = &self.closure;
        let (density, evaporation) = (closure.surface_density(at), at.load(self.evaporation, 0));
        let mass_theta_flux = at.load(self.sensible_heat_flux, 0) / closure.surface_cp_exner(at);
        at.store(inputs.theta_l_flux, 0, mass_theta_flux / density);
        at.store(inputs.qw_flux, 0, evaporation / density);
        for (n, (flux, wind)) in
            [(inputs.u_flux, state.u), (inputs.v_flux, state.v)].into_iter().enumerate()
        {
            let mut stress = at.load(self.momentum_flux.member(n), 0);
            if let Some(drag) = self.mountain_drag {
                stress = stress - at.load(drag, 0) * at.load(wind, closure.lowest());
            }
            at.store(flux, 0, stress / density);
        }
        at.store(
            self.evaporation_mass,
            0,
            evaporation.mul_add(closure.dt, at.load(self.evaporation_mass, 0)),
        );
    }
}

impl Kernel for Preprocess {
    const NAME: &'static str = "shoc_from_model";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { inputs, state, .. }, moist) = (&self.closure, &self.moist);
        moist.store_interface_heights(at, inputs.interface_height);
        at.each_level(0..closure.levels, |k| {
            let (qv, ql) = (at.load(moist.vapour, k), at.load(state.ql, k));
            let inverse_exner = 1.0 / exner(at.load(moist.pressure, k));
            let theta = at.load(moist.temperature, k) * inverse_exner;
            at.store(state.theta_l, k, theta - LV_OVER_CP * ql * inverse_exner);
            at.store(state.qw, k, qv + ql);
            at.store(inputs.theta_v, k, theta * (1.0 + VIRTUAL_FACTOR * qv - ql));
            at.store(inputs.inverse_exner, k, inverse_exner);
            at.store(inputs.midpoint_height, k, midpoint(at, inputs.interface_height, k));
            let rho_g = GRAVITY * closure.density(at, k);
            at.store(inputs.w, k, -at.load(self.omega, k) / rho_g);
        });
        self.convert_fluxes(at);
    }
}

pub struct Postprocess {
    pub closure: Closure,
    /// Inverse relative variance of cloud liquid, `ql^2 / var(ql)`, for P3's subgrid scaling.
    pub inv_qc_relvar: Field,
}

impl Kernel for Postprocess {
    const NAME: &'static str = "shoc_to_model";

    fn extent(&self) -> Extent {
        self.closure.tiling.levels(self.closure.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (Closure { state, moments, .. }, k) = (&self.closure, at.level());
        let (ql, qv) = (at.load(state.ql, k), state.qw);
        at.store(qv, k, at.load(state.qw, k) - ql);
        if self.closure.stores_diagnostics {
            let variance = at.load(moments.ql_variance, k);
            let ratio = (ql.squared() / variance).clamp(0.001, 10.0);
            at.store(
                self.inv_qc_relvar,
                k,
                (ql.equals(0.0) | variance.equals(0.0)).select(1.0, ratio),
            );
        }
    }
}
