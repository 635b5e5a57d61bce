//! The arguments of one call of P3 and the order of its stages, as in E3SM's `p3_main`. The names
//! in quotes are that routine's.

use super::P3;
use super::diagnostics::Diagnostics;
use super::finish::Finish;
use super::sedimentation::{Hydrometeor, Sedimentation};
use super::sources::ApplySources;
use super::tables::Tables;
use crate::Result;
use crate::compute::{Field, Plan, Tiling};
use crate::process::{Call, FieldSpec, field_group};

field_group! {
    /// The prognostic water species, as cell averages per kg of dry air.
    pub struct Species {
        /// water vapour mixing ratio (dry)
        qv: "qv", Midpoints, "kg/kg";
        /// cloud liquid mixing ratio (dry)
        qc: "qc", Midpoints, "kg/kg";
        /// cloud droplet number mixing ratio (dry)
        nc: "nc", Midpoints, "1/kg";
        /// rain mixing ratio (dry)
        qr: "qr", Midpoints, "kg/kg";
        /// raindrop number mixing ratio (dry)
        nr: "nr", Midpoints, "1/kg";
        /// total ice mixing ratio, including rime (dry)
        qi: "qi", Midpoints, "kg/kg";
        /// ice number mixing ratio (dry)
        ni: "ni", Midpoints, "1/kg";
        /// rime mass mixing ratio (dry)
        qm: "qm", Midpoints, "kg/kg";
        /// rime volume mixing ratio (dry)
        bm: "bm", Midpoints, "m3/kg";
    }
}

impl Species {
    pub fn all(&self) -> [Field; 9] {
        let Self { qv, qc, nc, qr, nr, qi, ni, qm, bm } = *self;
        [qv, qc, nc, qr, nr, qi, ni, qm, bm]
    }
}

field_group! {
    pub struct Layers {
        /// dry air pressure at midpoints
        pressure: "pres", Midpoints, "Pa";
        /// dry air pressure thickness of the layer
        dp: "dpres", Midpoints, "Pa";
        /// geometric thickness of the layer
        dz: "dz", Midpoints, "m";
    }
}

field_group! {
    /// The fraction of the cell that each hydrometeor occupies.
    pub struct CloudFractions {
        /// liquid cloud fraction
        liquid: "cld_frac_l", Midpoints, "1";
        /// area fraction of rain
        rain: "cld_frac_r", Midpoints, "1";
        /// ice cloud fraction
        ice: "cld_frac_i", Midpoints, "1";
    }
}

field_group! {
    /// Rain evaporation takes the tendency from all other processes from the change since then.
    pub struct PreviousState {
        /// water vapour mixing ratio (dry) after the previous call
        qv: "qv_prev", Midpoints, "kg/kg";
        /// temperature after the previous call
        temperature: "t_prev", Midpoints, "K";
    }
}

field_group! {
    pub struct EffectiveRadii {
        /// effective radius of cloud droplets
        cloud: "diag_eff_radius_qc", Midpoints, "m";
        /// effective radius of rain
        rain: "diag_eff_radius_qr", Midpoints, "m";
        /// effective radius of ice
        ice: "diag_eff_radius_qi", Midpoints, "m";
    }
}

field_group! {
    /// Properties of the air that the first stage saves in scratch memory for the later ones.
    pub struct SavedAir {
        /// dry air density
        density: "density", Midpoints, "kg/m3";
        /// air density correction to the fall speed of ice
        fall_speed_density_factor: "fall speed density factor", Midpoints, "1";
        /// Stokes fall speed of a droplet over its squared diameter
        stokes_coefficient: "Stokes coefficient", Midpoints, "1/m/s";
        /// temperature before the process rates
        temperature: "initial temperature", Midpoints, "K";
    }
}

/// The source of new cloud droplets and of ice nuclei.
#[derive(Clone, Copy)]
pub enum Activation {
    /// Droplets activate from these cloud condensation nuclei (CCN), 1/kg.
    PrescribedCcn(Field),
    /// An aerosol model gives the droplet activation rate, 1/kg/s, and the ice nuclei, 1/kg.
    External { nc_tendency: Field, ice_nuclei: Field },
    /// The droplet concentration is a constant.
    Constant,
}

impl Activation {
    pub fn new(options: &P3, [ccn, nc_tendency, ice_nuclei]: [FieldSpec; 3], call: &Call) -> Self {
        if options.do_prescribed_ccn {
            Self::PrescribedCcn(call.field(&ccn))
        } else if options.has_external_activation() {
            Self::External {
                nc_tendency: call.field(&nc_tendency),
                ice_nuclei: call.field(&ice_nuclei),
            }
        } else {
            Self::Constant
        }
    }
}

#[derive(Clone)]
pub struct Microphysics {
    pub options: P3,
    pub tiling: Tiling,
    pub levels: usize,
    /// The time step, s.
    pub dt: f64,
    pub tables: Tables,
    pub temperature: Field,
    pub species: Species,
    pub layers: Layers,
    pub fractions: CloudFractions,
    pub previous: PreviousState,
    pub activation: Activation,
    pub effective_radii: Option<EffectiveRadii>,
    /// Accumulated liquid and ice precipitation at the surface.
    pub precipitation: [Field; 2],
    /// The unit of `precipitation`, in kg/m2.
    pub precipitation_unit: f64,
    pub diagnostics: Option<Diagnostics>,
}

impl Microphysics {
    pub fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let saved_air = SavedAir::scratch(plan, call)?;
        plan.launch(ApplySources { microphysics: self.clone(), saved_air })?;
        for hydrometeor in [Hydrometeor::Cloud, Hydrometeor::Rain, Hydrometeor::Ice] {
            plan.launch(Sedimentation { microphysics: self.clone(), saved_air, hydrometeor })?;
        }
        plan.launch(Finish { microphysics: self.clone(), saved_air })
    }
}
