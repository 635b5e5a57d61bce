//! `shoc`: the Simplified Higher-Order Closure of Bogenschutz and Krueger (2013), for turbulence,
//! shallow convection and liquid cloud macrophysics. It has a prognostic turbulent kinetic energy
//! (TKE), diagnostic higher moments, and a double-Gaussian assumed PDF.
//!
//! In this folder, "design document, eq. N" refers to Bogenschutz's "Design Document for the
//! Simplified Higher-Order Closure Used in EAMxx" (`components/eamxx/docs/old/physics/shoc` in
//! E3SM). docs/science/shoc.md has the equations, and maps these files to EAMxx's routines.

mod assumed_pdf;
mod bare;
mod closure;
mod conversions;
mod dew;
mod energy_fixer;
mod grid;
mod implicit_diffusion;
mod pbl_height;
mod second_moments;
mod third_moment;
mod tke;

pub use bare::BARE;

use super::column::MoistAir;
use super::fields::{
    CLDFRAC_LIQ, PBL_HEIGHT, QC, SURF_DRAG_COEFF_TMS, SURF_EVAP_MASS, THETA_L_VARIANCE, TKE,
};
use super::surface::{SURF_EVAP, SURF_MOM_FLUX, SURF_SENS_FLUX};
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Field, Plan};
use crate::process::Shape::Midpoints;
use crate::process::standard::*;
use crate::process::{Call, Cause, Declaration, Effect, FieldSpec, Process, UnusedKeys};
use closure::{Closure, Inputs, Moments, Outputs, Pressures, State};
use conversions::{Postprocess, Preprocess};
use dew::RedistributeDew;

const EDDY_DIFF_MOM: FieldSpec =
    FieldSpec::new("eddy_diff_mom", Midpoints, "m2/s", "eddy diffusivity of momentum");
const EDDY_DIFF_HEAT: FieldSpec =
    FieldSpec::new("eddy_diff_heat", Midpoints, "m2/s", "eddy diffusivity of heat and tracers");
const SGS_BUOY_FLUX: FieldSpec = FieldSpec::new(
    "sgs_buoy_flux",
    Midpoints,
    "K m/s",
    "subgrid buoyancy flux (of virtual potential temperature)",
);
const W_VARIANCE: FieldSpec =
    FieldSpec::new("w_variance", Midpoints, "m2/s2", "vertical velocity variance");
const INV_QC_RELVAR: FieldSpec =
    FieldSpec::new("inv_qc_relvar", Midpoints, "1", "inverse relative variance of cloud liquid")
        .default_value(1.0);

scheme_options! {
    /// The options of `shoc`.
    pub struct Shoc {
        /// Whether to run SHOC. If `false`, the surface fluxes are not applied and there is no liquid cloud fraction.
        enabled: bool = true;
        /// Lower bound of the stability correction `lambda` in the return-to-isotropy time scale.
        lambda_low: f64 = 0.001, 0.0..=10.0;
        /// Upper bound of the stability correction `lambda` in the return-to-isotropy time scale.
        lambda_high: f64 = 0.08, 0.0..=10.0;
        /// Slope of the stability correction `lambda` against the integral of `N^2 / g` from the surface to 800 hPa.
        lambda_slope: f64 = 2.65, 0.0..=1000.0;
        /// Integral of `N^2 / g` from the surface to 800 hPa above which the stability correction `lambda` exceeds `lambda_low`.
        lambda_thresh: f64 = 0.02, 0.0..=10.0;
        /// Tuning factor for the variance of liquid water potential temperature.
        thl2tune: f64 = 1.0, 0.0..=100.0;
        /// Tuning factor for the variance of total water.
        qw2tune: f64 = 1.0, 0.0..=100.0;
        /// Tuning factor for the covariance of total water and liquid water potential temperature.
        qwthl2tune: f64 = 1.0, 0.0..=100.0;
        /// Tuning factor for the vertical velocity variance.
        w2tune: f64 = 1.0, 0.001..=100.0;
        /// Divisor of the turbulent length scale (mixing length).
        length_fac: f64 = 0.5, 0.001..=100.0;
        /// Constant `c` of Canuto et al. (2001), which damps the third moment of vertical velocity. The formula is singular at 2.
        c_diag_3rd_mom: f64 = 7.0, 2.01..=100.0;
        /// Coefficient of the eddy diffusivity of heat and tracers.
        coeff_kh: f64 = 0.1, 0.0..=100.0;
        /// Coefficient of the eddy diffusivity of momentum (eddy viscosity).
        coeff_km: f64 = 0.1, 0.0..=100.0;
        /// Adds turbulent mountain stress to the surface stress, if `tms` is listed. If `tms` runs after `shoc`, the drag of its previous call is used.
        apply_tms: bool = true;
        /// Where a downward moisture flux (dew) would exhaust the lowest layer's vapour, takes it from the whole column instead and sets `surf_evap` to 0.
        check_flux_state_consistency: bool = false;
        /// Reproduces two errors in EAMxx's `pbl_height`: the kinematic stress is used as the friction velocity, and the latent heat term of potential temperature lacks the Exner function.
        reproduce_eamxx_errors: bool = false;
        /// Makes the mixing length, Brunt-Vaisala frequency, return-to-isotropy time scale and turbulent moments available as output fields.
        extra_shoc_diags: bool = false;
    }
}

impl Scheme for Shoc {
    const VARIANTS: &[&str] = &["extra_shoc_diags: true"];
    const ALL_FIELDS: &str = "extra_shoc_diags: true, enable_column_conservation_checks: true";
}

impl Process for Shoc {
    fn declare(&self) -> Declaration {
        let mut computes = vec![
            CLDFRAC_LIQ,
            EDDY_DIFF_MOM,
            EDDY_DIFF_HEAT,
            SGS_BUOY_FLUX,
            W_VARIANCE,
            INV_QC_RELVAR,
            PBL_HEIGHT,
            SURF_EVAP_MASS,
        ];
        computes.extend(Moments::specs().into_iter().filter(|_| self.extra_shoc_diags));
        let grid = [P_MID, P_INT, PSEUDO_DENSITY, OMEGA, CELL_SIZE];
        let mut updates = vec![T_MID, HORIZ_WINDS, QV, QC, TKE];
        let mut reads: Vec<_> =
            grid.into_iter().chain([SURF_EVAP, SURF_SENS_FLUX, SURF_MOM_FLUX]).collect();
        if self.check_flux_state_consistency {
            reads.retain(|spec| spec.name != SURF_EVAP.name);
            updates.push(SURF_EVAP);
        }
        Declaration {
            reads,
            may_read: self.apply_tms.then_some(SURF_DRAG_COEFF_TMS).into_iter().collect(),
            updates,
            computes,
            offers: (!self.extra_shoc_diags).then_some(THETA_L_VARIANCE).into_iter().collect(),
            updates_tracers: true,
            effects: &[Effect::SurfaceFluxes],
            ..Declaration::PHYSICS
        }
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        vec![UnusedKeys::new(&["apply_tms"], Cause::Unsupplied(SURF_DRAG_COEFF_TMS))]
    }

    /// The TKE equation is stepped explicitly.
    fn longest_step(&self) -> f64 {
        300.0
    }

    fn heat_inputs(&self, call: &Call) -> Vec<(Field, usize, f64)> {
        vec![(call.field(&SURF_SENS_FLUX), 0, 1.0)]
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (moist, winds) = (MoistAir::declared(call), call.field(&HORIZ_WINDS));
        let state = State {
            theta_l: plan.scratch("thetal", call.tiling, call.levels, 1)?,
            // During the call, the tracer `qv` holds total water.
            qw: moist.vapour,
            ql: call.field(&QC),
            tke: call.field(&TKE),
            u: winds.member(0),
            v: winds.member(1),
            momentum_diffusivity: call.field(&EDDY_DIFF_MOM),
            buoyancy_flux: call.field(&SGS_BUOY_FLUX),
        };
        let closure = Closure {
            options: self.clone(),
            tiling: call.tiling,
            levels: call.levels,
            dt: call.seconds,
            pbl_search_levels: pbl_height::pbl_search_levels(call.reference_pressures),
            checks_pdf_temperature: true,
            stores_diagnostics: call.needs_diagnostics,
            stores_extras: self.extra_shoc_diags,
            temperature: moist.temperature,
            cell_size: call.field(&CELL_SIZE),
            pressures: Pressures {
                midpoints: moist.pressure,
                interfaces: call.field(&P_INT),
                dp: moist.dp,
            },
            inputs: Inputs::scratch(plan, call)?,
            state,
            outputs: Outputs {
                cloud_fraction: call.field(&CLDFRAC_LIQ),
                heat_diffusivity: call.field(&EDDY_DIFF_HEAT),
                w_variance: call.field(&W_VARIANCE),
                pbl_height: call.field(&PBL_HEIGHT),
            },
            moments: match self.extra_shoc_diags {
                true => Moments::declared(call),
                false => {
                    let scratch = Moments::scratch(plan, call)?;
                    let kept = call.requested(&THETA_L_VARIANCE);
                    Moments {
                        theta_l_variance: kept.unwrap_or(scratch.theta_l_variance),
                        ..scratch
                    }
                }
            },
        };
        if self.check_flux_state_consistency {
            plan.launch(RedistributeDew {
                tiling: call.tiling,
                dt: call.seconds,
                air: moist,
                evaporation: call.field(&SURF_EVAP),
                evaporation_mass: call.field(&SURF_EVAP_MASS),
            })?;
        }
        plan.launch(Preprocess {
            closure: closure.clone(),
            moist,
            omega: call.field(&OMEGA),
            sensible_heat_flux: call.field(&SURF_SENS_FLUX),
            evaporation: call.field(&SURF_EVAP),
            momentum_flux: call.field(&SURF_MOM_FLUX),
            mountain_drag: call.optional(&SURF_DRAG_COEFF_TMS),
            evaporation_mass: call.field(&SURF_EVAP_MASS),
        })?;
        closure.plan(plan, &[state.theta_l, call.tracers()], &[winds])?;
        plan.launch(Postprocess { closure, inv_qc_relvar: call.field(&INV_QC_RELVAR) })
    }
}
