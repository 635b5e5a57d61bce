//! SHOC's variables and the order of its steps, as in E3SM's `shoc_main`. The names in quotes are
//! those of that routine's arguments.

use super::Shoc;
use super::assumed_pdf::AssumedPdf;
use super::energy_fixer::EnergyFixer;
use super::implicit_diffusion::{Diffuse, Factorise};
use super::second_moments::SecondMoments;
use super::third_moment::ThirdMoment;
use super::tke::AdvanceTke;
use crate::Result;
use crate::compute::{Field, Plan, Tiling};
use crate::constants::physics::{HEAT_CAPACITY, LATENT_HEAT};
use crate::process::field_group;

/// E3SM's `mintke`, m2/s2.
pub const MIN_TKE: f64 = 0.0004;
/// Lower bound of the friction velocity `u*` (`ustar_min`), m/s.
pub const MIN_USTAR: f64 = 0.01;
/// Reference potential temperature of the buoyancy terms (`basetemp`), K.
pub const REFERENCE_THETA: f64 = 300.0;
/// `Rv / Rd - 1`, as EAMxx rounds it (`zvir`).
pub const VIRTUAL_FACTOR: f64 = 0.6077948168566272;
/// `Lv / cp`, K.
pub const LV_OVER_CP: f64 = LATENT_HEAT / HEAT_CAPACITY;

field_group! {
    pub struct Pressures {
        /// pressure at midpoints
        midpoints: "pres", Midpoints, "Pa";
        /// pressure at interfaces
        interfaces: "presi", Interfaces, "Pa";
        /// pressure thickness
        dp: "pdel", Midpoints, "Pa";
    }
}

field_group! {
    /// Constant during a call. The fluxes are kinematic, and positive upward.
    pub struct Inputs {
        /// height of midpoints above the surface
        midpoint_height: "zt_grid", Midpoints, "m";
        /// height of interfaces above the surface
        interface_height: "zi_grid", Interfaces, "m";
        /// virtual potential temperature
        theta_v: "thv", Midpoints, "K";
        /// inverse Exner function
        inverse_exner: "inv_exner", Midpoints, "1";
        /// resolved vertical velocity
        w: "w_field", Midpoints, "m/s";
        /// surface flux of liquid water potential temperature
        theta_l_flux: "wthl_sfc", Surface, "K m/s";
        /// surface flux of total water
        qw_flux: "wqw_sfc", Surface, "m/s";
        /// kinematic surface flux of zonal momentum
        u_flux: "uw_sfc", Surface, "m2/s2";
        /// kinematic surface flux of meridional momentum
        v_flux: "vw_sfc", Surface, "m2/s2";
    }
}

field_group! {
    /// The prognostic variables, and the diagnostics that the next call needs.
    pub struct State {
        /// liquid water potential temperature
        theta_l: "thetal", Midpoints, "K";
        /// total water mixing ratio (vapour and cloud liquid)
        qw: "qw", Midpoints, "kg/kg";
        /// cloud liquid mixing ratio
        ql: "shoc_ql", Midpoints, "kg/kg";
        /// turbulent kinetic energy (TKE)
        tke: "tke", Midpoints, "m2/s2";
        /// zonal wind
        u: "u_wind", Midpoints, "m/s";
        /// meridional wind
        v: "v_wind", Midpoints, "m/s";
        /// eddy diffusivity of momentum
        momentum_diffusivity: "tk", Midpoints, "m2/s";
        /// subgrid buoyancy flux (of virtual potential temperature)
        buoyancy_flux: "wthv_sec", Midpoints, "K m/s";
    }
}

field_group! {
    pub struct Outputs {
        /// liquid cloud fraction
        cloud_fraction: "shoc_cldfrac", Midpoints, "1";
        /// eddy diffusivity of heat and tracers
        heat_diffusivity: "tkh", Midpoints, "m2/s";
        /// vertical velocity variance
        w_variance: "w_sec", Midpoints, "m2/s2";
        /// planetary boundary layer (PBL) height
        pbl_height: "pblh", Surface, "m";
    }
}

field_group! {
    /// Diagnostics that pass between the kernels of one call. `extra_shoc_diags` makes them fields.
    pub struct Moments {
        /// turbulent length scale (mixing length)
        mixing_length: "shoc_mix", Midpoints, "m";
        /// return-to-isotropy time scale
        isotropy_time: "isotropy", Midpoints, "s";
        /// squared Brunt-Vaisala frequency
        brunt_vaisala_squared: "brunt", Midpoints, "1/s2";
        /// turbulent flux of liquid water potential temperature
        theta_l_flux: "wthl_sec", Interfaces, "K m/s";
        /// turbulent flux of total water
        qw_flux: "wqw_sec", Interfaces, "m/s";
        /// turbulent flux of zonal momentum
        u_flux: "uw_sec", Interfaces, "m2/s2";
        /// turbulent flux of meridional momentum
        v_flux: "vw_sec", Interfaces, "m2/s2";
        /// variance of liquid water potential temperature
        theta_l_variance: "thl_sec", Interfaces, "K2";
        /// variance of total water
        qw_variance: "qw_sec", Interfaces, "kg2/kg2";
        /// covariance of total water and liquid water potential temperature
        qw_theta_l_covariance: "qwthl_sec", Interfaces, "K kg/kg";
        /// third moment of vertical velocity
        w_third_moment: "w3", Interfaces, "m3/s3";
        /// turbulent flux of cloud liquid
        ql_flux: "wqls_sec", Midpoints, "m/s";
        /// variance of cloud liquid
        ql_variance: "shoc_ql2", Midpoints, "kg2/kg2";
    }
}

#[derive(Clone)]
pub struct Closure {
    pub options: Shoc,
    pub tiling: Tiling,
    pub levels: usize,
    /// s
    pub dt: f64,
    /// The PBL top is sought in this many of the lowest levels (E3SM's `npbl`).
    pub pbl_search_levels: usize,
    /// Whether a component of the assumed PDF at or below 0 K fails a check.
    pub checks_pdf_temperature: bool,
    /// Whether to store the PBL height, the cloud fraction, and the variances of `w` and cloud liquid.
    pub stores_diagnostics: bool,
    /// Whether to store the mixing length and the fluxes of momentum and cloud liquid, which only
    /// `extra_shoc_diags` shows.
    pub stores_extras: bool,
    /// K. It enters the column's initial energy, and the energy fixer sets its new value.
    pub temperature: Field,
    /// Horizontal grid spacing, which bounds the mixing length, m.
    pub cell_size: Field,
    pub pressures: Pressures,
    pub inputs: Inputs,
    pub state: State,
    pub outputs: Outputs,
    pub moments: Moments,
}

impl Closure {
    /// `scalars` must cover `theta_l`, `qw` and `tke`, and `winds` must cover `u` and `v`.
    pub fn plan(&self, plan: &mut Plan, scalars: &[Field], winds: &[Field]) -> Result<()> {
        let (tiling, dp) = (self.tiling, self.pressures.dp);
        let energy = plan.scratch("energy", tiling, 1, 1)?;
        plan.launch(AdvanceTke { closure: self.clone(), energy })?;

        let inverse_pivots = plan.scratch("inverse pivots", tiling, self.levels, 2)?;
        let multipliers = plan.scratch("multipliers", tiling, self.levels, 2)?;
        plan.launch(Factorise { closure: self.clone(), inverse_pivots, multipliers })?;
        for (kind, fields) in [scalars, winds].into_iter().enumerate() {
            let (inverse_pivots, multipliers) =
                (inverse_pivots.member(kind), multipliers.member(kind));
            for &field in fields {
                plan.launch(Diffuse { tiling, dp, inverse_pivots, multipliers, field })?;
            }
        }

        plan.launch(SecondMoments(self.clone()))?;
        plan.launch(ThirdMoment(self.clone()))?;
        plan.launch(AssumedPdf(self.clone()))?;
        plan.launch(EnergyFixer { closure: self.clone(), energy })
    }
}
