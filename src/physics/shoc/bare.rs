//! SHOC called with the arguments of E3SM's `shoc_main`, to compare the two with `ferrel replay`.

use super::Shoc;
use super::closure::*;
use super::pbl_height::{PBL_TOP_MIN_PRESSURE, pbl_search_levels};
use super::third_moment::W3_CLIP;
use super::tke::{COLD_PBL_COEFFICIENT, MAX_ISOTROPY_TIME, MAX_LENGTH, MAX_TKE, MIN_LENGTH};
use crate::Result;
use crate::compute::{Backend, Extent, Index, Kernel, Plan, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, VON_KARMAN};
use crate::physics::column::sum_levels;
use crate::physics::{BareScheme, is_as_in_eamxx};
use crate::process::{Call, Declaration, Process, field_group};

pub const BARE: BareScheme = BareScheme {
    name: "shoc",
    constants: &[
        ("nadv", 1.0),
        ("zvir", VIRTUAL_FACTOR),
        ("karman", VON_KARMAN),
        ("coeff_kh_stable", COLD_PBL_COEFFICIENT),
        ("coeff_km_stable", COLD_PBL_COEFFICIENT),
        ("mintke", MIN_TKE),
        ("maxtke", MAX_TKE),
        ("minlen", MIN_LENGTH),
        ("maxlen", MAX_LENGTH),
        ("maxiso", MAX_ISOTROPY_TIME),
        ("w3clip", W3_CLIP),
        ("ustar_min", MIN_USTAR),
        ("pblmaxp", PBL_TOP_MIN_PRESSURE),
    ],
    build: |document, _| {
        let reproduce_eamxx_errors = is_as_in_eamxx(document, "shoc")?;
        Ok(Box::new(Bare(Shoc { reproduce_eamxx_errors, ..document.get("shoc")? })))
    },
    arguments: &[],
    carried: &["thv"],
    pressure: "pres",
    tolerance: "tol_",
};

field_group! {
    pub struct HostInputs {
        /// zonal grid spacing
        dx: "host_dx", Surface, "m";
        /// meridional grid spacing
        dy: "host_dy", Surface, "m";
        /// surface geopotential
        geopotential: "phis", Surface, "m2/s2";
        /// kinematic surface flux of the tracer
        tracer_flux: "wtracer_sfc", Surface, "m/s";
    }
}

field_group! {
    pub struct HostState {
        /// dry static energy
        static_energy: "host_dse", Midpoints, "J/kg";
        /// passive tracer
        tracer: "qtracers", Midpoints, "kg/kg";
    }
}

field_group! {
    pub struct FixerOutput {
        /// energy added to the column by the energy fixer
        energy: "fixer_energy", Surface, "J/m2";
    }
}

struct Bare(Shoc);

impl Process for Bare {
    fn declare(&self) -> Declaration {
        let (updated, inputs): (Vec<_>, _) =
            Inputs::specs().into_iter().partition(|spec| BARE.carried.contains(&&*spec.name));
        Declaration {
            reads: [inputs, Pressures::specs(), HostInputs::specs()].concat(),
            updates: [State::specs(), HostState::specs(), updated].concat(),
            computes: [Outputs::specs(), Moments::specs(), FixerOutput::specs()].concat(),
            ..Declaration::PHYSICS
        }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (state, host_state) = (State::declared(call), HostState::declared(call));
        let closure = Closure {
            options: self.0.clone(),
            tiling: call.tiling,
            levels: call.levels,
            dt: call.seconds,
            pbl_search_levels: pbl_search_levels(call.reference_pressures),
            checks_pdf_temperature: false,
            stores_diagnostics: true,
            stores_extras: true,
            temperature: plan.scratch("temperature", call.tiling, call.levels, 1)?,
            cell_size: plan.scratch("cell size", call.tiling, 1, 1)?,
            pressures: Pressures::declared(call),
            inputs: Inputs::declared(call),
            state,
            outputs: Outputs::declared(call),
            moments: Moments::declared(call),
        };
        let host = HostInputs::declared(call);
        let convert = |fixer| Convert { closure: closure.clone(), host, host_state, fixer };
        plan.launch(convert(None))?;
        let scalars = [state.theta_l, state.qw, state.tke, host_state.tracer];
        closure.plan(plan, &scalars, &[state.u, state.v])?;
        plan.launch(convert(Some(FixerOutput::declared(call))))
    }
}

struct Convert {
    closure: Closure,
    host: HostInputs,
    host_state: HostState,
    /// Set in the launch that follows the call.
    fixer: Option<FixerOutput>,
}

impl Convert {
    fn geopotential<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        GRAVITY * at.load(self.closure.inputs.midpoint_height, k)
            + at.load(self.host.geopotential, 0)
    }

    fn before<B: Backend>(&self, at: B) {
        let (Self { closure, host, host_state, .. }, lowest) = (self, self.closure.lowest());
        at.each_level(0..closure.levels, |k| {
            let enthalpy = at.load(host_state.static_energy, k) - self.geopotential(at, k);
            at.store(closure.temperature, k, enthalpy / HEAT_CAPACITY);
        });
        at.store(closure.cell_size, 0, (at.load(host.dx, 0) * at.load(host.dy, 0)).sqrt());
        let surface_input = closure.dt * closure.surface_density(at) * at.load(host.tracer_flux, 0);
        let increment = GRAVITY * surface_input / at.load(closure.pressures.dp, lowest);
        at.store(host_state.tracer, lowest, at.load(host_state.tracer, lowest) + increment);
    }

    fn after<B: Backend>(&self, at: B, fixer: FixerOutput) {
        let closure @ Closure { state, inputs, .. } = &self.closure;
        let added = sum_levels(at, at.array("terms", closure.levels), |k| {
            let (temperature, before_fixer) =
                (at.load(closure.temperature, k), closure.mean_temperature(at, k));
            at.store(
                self.host_state.static_energy,
                k,
                HEAT_CAPACITY * temperature + self.geopotential(at, k),
            );
            let ql = at.load(state.ql, k);
            let virtual_factor = 1.0 + VIRTUAL_FACTOR * (at.load(state.qw, k) - ql) - ql;
            at.store(
                inputs.theta_v,
                k,
                before_fixer * at.load(inputs.inverse_exner, k) * virtual_factor,
            );
            (temperature - before_fixer) * at.load(closure.pressures.dp, k)
        });
        at.store(fixer.energy, 0, HEAT_CAPACITY / GRAVITY * added);
    }
}

impl Kernel for Convert {
    const NAME: &'static str = "shoc_bare";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        match self.fixer {
            None => self.before(at),
            Some(fixer) => self.after(at, fixer),
        }
    }
}
