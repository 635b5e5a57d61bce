//! What one call of SHOC works on, and the order of its steps. The names in quotes are those of
//! E3SM's routine.

use super::Shoc;
use super::clouds::FindClouds;
use super::fixer::FixEnergy;
use super::mixing::{Diffuse, Factorise};
use super::moments::{SecondMoments, ThirdMoment};
use super::turbulence::AdvanceTurbulence;
use crate::Result;
use crate::compute::{Field, Plan, Tiling};
use crate::constants::physics::{HEAT_CAPACITY, LATENT_HEAT};
use crate::process::field_group;

/// m2/s2
pub const LEAST_TKE: f64 = 0.0004;
/// The floor of the friction velocity, m/s.
pub const LEAST_FRICTION: f64 = 0.01;
/// The temperature that buoyancy is reckoned against, K.
pub const BASE_TEMPERATURE: f64 = 300.0;
/// `Rv / Rd - 1`, as EAMxx rounds it.
pub const VIRTUAL_FACTOR: f64 = 0.6077948168566272;
/// K for each kg/kg that condenses.
pub const WARMING: f64 = LATENT_HEAT / HEAT_CAPACITY;

field_group! {
    pub struct Pressures {
        /// pressure at midpoints
        midpoints: "pres", Midpoints, "Pa";
        /// pressure at interfaces
        interfaces: "presi", Interfaces, "Pa";
        /// layer thickness
        dp: "pdel", Midpoints, "Pa";
    }
}

field_group! {
    /// What stays as it is during a call.
    pub struct Given {
        /// height of midpoints above the ground
        midpoint_height: "zt_grid", Midpoints, "m";
        /// height of interfaces above the ground
        interface_height: "zi_grid", Interfaces, "m";
        /// virtual potential temperature
        virtual_theta: "thv", Midpoints, "K";
        /// potential temperature over temperature
        inverse_exner: "inv_exner", Midpoints, "1";
        /// resolved upward wind
        upward_wind: "w_field", Midpoints, "m/s";
        /// upward flux of liquid water potential temperature at the surface
        heat_flux: "wthl_sfc", Surface, "K m/s";
        /// upward flux of total water at the surface
        water_flux: "wqw_sfc", Surface, "m/s";
        /// upward flux of the wind to the east at the surface
        east_flux: "uw_sfc", Surface, "m2/s2";
        /// upward flux of the wind to the north at the surface
        north_flux: "vw_sfc", Surface, "m2/s2";
    }
}

field_group! {
    /// What a call reads and changes.
    pub struct Air {
        /// liquid water potential temperature
        liquid_theta: "thetal", Midpoints, "K";
        /// vapour and cloud liquid in moist air
        total_water: "qw", Midpoints, "kg/kg";
        /// cloud liquid in moist air
        liquid: "shoc_ql", Midpoints, "kg/kg";
        /// turbulent kinetic energy
        tke: "tke", Midpoints, "m2/s2";
        /// wind to the east
        east: "u_wind", Midpoints, "m/s";
        /// wind to the north
        north: "v_wind", Midpoints, "m/s";
        /// eddy diffusivity of momentum
        momentum_diffusivity: "tk", Midpoints, "m2/s";
        /// turbulent flux of buoyancy
        buoyancy_flux: "wthv_sec", Midpoints, "K m/s";
    }
}

field_group! {
    pub struct Results {
        /// fraction of liquid cloud
        cloud_fraction: "shoc_cldfrac", Midpoints, "1";
        /// eddy diffusivity of heat and tracers
        heat_diffusivity: "tkh", Midpoints, "m2/s";
        /// variance of the upward wind
        w_variance: "w_sec", Midpoints, "m2/s2";
        /// depth of the boundary layer
        boundary_height: "pblh", Surface, "m";
    }
}

field_group! {
    /// What one step leaves for the next.
    pub struct Moments {
        /// mixing length
        length: "shoc_mix", Midpoints, "m";
        /// time of the return to isotropy
        isotropy: "isotropy", Midpoints, "s";
        /// squared buoyancy frequency
        stability: "brunt", Midpoints, "1/s2";
        /// turbulent flux of liquid water potential temperature
        heat_flux: "wthl_sec", Interfaces, "K m/s";
        /// turbulent flux of total water
        water_flux: "wqw_sec", Interfaces, "m/s";
        /// turbulent flux of the wind to the east
        east_flux: "uw_sec", Interfaces, "m2/s2";
        /// turbulent flux of the wind to the north
        north_flux: "vw_sec", Interfaces, "m2/s2";
        /// variance of liquid water potential temperature
        heat_variance: "thl_sec", Interfaces, "K2";
        /// variance of total water
        water_variance: "qw_sec", Interfaces, "kg2/kg2";
        /// covariance of total water and liquid water potential temperature
        covariance: "qwthl_sec", Interfaces, "K kg/kg";
        /// third moment of the upward wind
        w_cubed: "w3", Interfaces, "m3/s3";
        /// turbulent flux of cloud liquid
        liquid_flux: "wqls_sec", Midpoints, "m/s";
        /// variance of cloud liquid
        liquid_variance: "shoc_ql2", Midpoints, "kg2/kg2";
    }
}

#[derive(Clone)]
pub struct Closure {
    pub options: Shoc,
    pub tiling: Tiling,
    pub levels: usize,
    pub seconds: f64,
    /// The boundary layer's top is sought in this many of the lowest levels.
    pub searched_levels: usize,
    /// Whether a plume at or below 0 K fails a check.
    pub refuses_cold_plumes: bool,
    /// It counts for the column's energy at the start, and is set at the end.
    pub temperature: Field,
    /// m
    pub cell_size: Field,
    pub pressures: Pressures,
    pub given: Given,
    pub air: Air,
    pub results: Results,
    pub moments: Moments,
}

impl Closure {
    /// `scalars` must cover heat, total water and `tke`, and `winds` both winds.
    pub fn plan(&self, plan: &mut Plan, scalars: &[Field], winds: &[Field]) -> Result<()> {
        let (tiling, dp) = (self.tiling, self.pressures.dp);
        let energy = plan.scratch("energy", tiling, 1, 1)?;
        plan.launch(AdvanceTurbulence { closure: self.clone(), energy })?;

        let pivots = plan.scratch("pivots", tiling, self.levels, 2)?;
        let passes = plan.scratch("passes", tiling, self.levels, 2)?;
        plan.launch(Factorise { closure: self.clone(), pivots, passes })?;
        for (kind, fields) in [scalars, winds].into_iter().enumerate() {
            let (pivots, passes) = (pivots.member(kind), passes.member(kind));
            for &field in fields {
                plan.launch(Diffuse { tiling, dp, pivots, passes, field })?;
            }
        }

        plan.launch(SecondMoments(self.clone()))?;
        plan.launch(ThirdMoment(self.clone()))?;
        plan.launch(FindClouds(self.clone()))?;
        plan.launch(FixEnergy { closure: self.clone(), energy })
    }
}
