//! What one call of P3 works on, and the order of its steps. The names in quotes are those of
//! E3SM's routine.

use super::P3;
use super::diagnostics::Diagnostics;
use super::finish::Finish;
use super::sedimentation::{Falling, Settle};
use super::sources::ApplySources;
use super::tables::Tables;
use crate::Result;
use crate::compute::{Field, Plan, Tiling};
use crate::process::{Call, FieldSpec, field_group};

field_group! {
    /// Means over the cell.
    pub struct Species {
        /// vapour in dry air
        vapour: "qv", Midpoints, "kg/kg";
        /// cloud liquid in dry air
        cloud: "qc", Midpoints, "kg/kg";
        /// number of cloud droplets in dry air
        droplets: "nc", Midpoints, "1/kg";
        /// rain in dry air
        rain: "qr", Midpoints, "kg/kg";
        /// number of rain drops in dry air
        drops: "nr", Midpoints, "1/kg";
        /// ice in dry air, with its rime
        ice: "qi", Midpoints, "kg/kg";
        /// number of ice particles in dry air
        crystals: "ni", Midpoints, "1/kg";
        /// rime in dry air
        rime: "qm", Midpoints, "kg/kg";
        /// volume of rime in dry air
        rime_volume: "bm", Midpoints, "m3/kg";
    }
}

impl Species {
    pub fn all(&self) -> [Field; 9] {
        let Self { vapour, cloud, droplets, rain, drops, ice, crystals, rime, rime_volume } = *self;
        [vapour, cloud, droplets, rain, drops, ice, crystals, rime, rime_volume]
    }
}

field_group! {
    pub struct Layers {
        /// pressure of dry air at midpoints
        pressure: "pres", Midpoints, "Pa";
        /// layer thickness of dry air
        dp: "dpres", Midpoints, "Pa";
        /// layer depth
        depth: "dz", Midpoints, "m";
    }
}

field_group! {
    /// The part of the cell that each kind of particle fills.
    pub struct Fractions {
        /// fraction of liquid cloud
        liquid: "cld_frac_l", Midpoints, "1";
        /// fraction of rain
        rain: "cld_frac_r", Midpoints, "1";
        /// fraction of ice cloud
        ice: "cld_frac_i", Midpoints, "1";
    }
}

field_group! {
    /// The change since then tells what else moistens and cools the air.
    pub struct Previous {
        /// vapour in dry air after the last call
        vapour: "qv_prev", Midpoints, "kg/kg";
        /// temperature after the last call
        temperature: "t_prev", Midpoints, "K";
    }
}

field_group! {
    pub struct Radii {
        /// effective radius of cloud droplets
        cloud: "diag_eff_radius_qc", Midpoints, "m";
        /// effective radius of rain
        rain: "diag_eff_radius_qr", Midpoints, "m";
        /// effective radius of ice
        ice: "diag_eff_radius_qi", Midpoints, "m";
    }
}

field_group! {
    /// What the process rates leave for the later steps.
    pub struct Kept {
        /// density of dry air
        density: "density", Midpoints, "kg/m3";
        /// factor on the speed at which ice falls
        speedup: "speedup", Midpoints, "1";
        /// speed of a droplet over its squared diameter
        stokes: "stokes", Midpoints, "1/m/s";
        /// temperature before the process rates
        temperature: "first temperature", Midpoints, "K";
    }
}

/// Where new droplets and crystals come from.
#[derive(Clone, Copy)]
pub enum Nuclei {
    /// Condensation nuclei, 1/kg.
    Prescribed(Field),
    /// The droplets' rate, 1/kg/s, and the crystals' number, 1/kg.
    Activated {
        droplets: Field,
        crystals: Field,
    },
    Fixed,
}

impl Nuclei {
    pub fn chosen(options: &P3, [nuclei, droplets, crystals]: [FieldSpec; 3], call: &Call) -> Self {
        if options.do_prescribed_ccn {
            Self::Prescribed(call.field(&nuclei))
        } else if options.takes_activation() {
            Self::Activated { droplets: call.field(&droplets), crystals: call.field(&crystals) }
        } else {
            Self::Fixed
        }
    }
}

#[derive(Clone)]
pub struct Microphysics {
    pub options: P3,
    pub tiling: Tiling,
    pub levels: usize,
    pub seconds: f64,
    pub tables: Tables,
    pub temperature: Field,
    pub species: Species,
    pub layers: Layers,
    pub fractions: Fractions,
    pub previous: Previous,
    pub nuclei: Nuclei,
    pub radii: Radii,
    /// They add up the liquid and the ice that reach the ground, in units of this many kg/m2.
    pub fallen: [Field; 2],
    pub fallen_unit: f64,
    pub diagnostics: Option<Diagnostics>,
}

impl Microphysics {
    pub fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let kept = Kept::scratch(plan, call)?;
        plan.launch(ApplySources { microphysics: self.clone(), kept })?;
        for falling in [Falling::Cloud, Falling::Rain, Falling::Ice] {
            plan.launch(Settle { microphysics: self.clone(), kept, falling })?;
        }
        plan.launch(Finish { microphysics: self.clone(), kept })
    }
}
