//! `zm`: the deep convection of Zhang and McFarlane (1995), as EAMxx has it. An ensemble of entraining
//! plumes, with downdrafts, removes the CAPE of a dilute parcel. docs/science/zm.md has the equations, and
//! maps these files to E3SM's routines.

mod bare;
mod closure;
mod convection;
mod conversions;
mod downdraft;
mod entrainment;
mod environment;
mod mesoscale;
mod momentum;
mod parcel;
mod precipitation;
mod saturation;
mod updraft;

pub use bare::BARE;

use super::column::{MOLAR_VIRTUAL_FACTOR, MoistAir};
use super::fields::*;
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Field, Fill, Plan};
use crate::process::Shape::{self, Interfaces, Midpoints, Surface};
use crate::process::standard::*;
use crate::process::{Call, Declaration, Effect, FieldSpec, Process, Role, UnusedKeys};
use convection::{Convection, Inputs, Sounding};
use conversions::{Diagnostics, FromModel, ToModel};

/// `Rv / Rd` in the parcel's density temperature, as EAM has it.
const EAM_VIRTUAL_FACTOR: f64 = 1.608;

const T_PREV: FieldSpec =
    FieldSpec::new("zm_t_prev", Midpoints, "K", "temperature after the previous call of ZM");
const QV_PREV: FieldSpec = FieldSpec::new(
    "zm_q_prev",
    Midpoints,
    "kg/kg",
    "specific humidity after the previous call of ZM",
);

const fn offered(
    name: &'static str,
    shape: Shape,
    unit: &'static str,
    long_name: &'static str,
) -> FieldSpec {
    FieldSpec::new(name, shape, unit, long_name).role(Role::Requested)
}

const DIAGNOSTICS: [FieldSpec; 10] = [
    offered("zm_prec", Surface, "m/s", "deep convective rain and snow, as liquid"),
    offered("zm_snow", Surface, "m/s", "deep convective snow, as liquid"),
    offered(
        "zm_cape",
        Surface,
        "J/kg",
        "convective available potential energy (CAPE) of a dilute parcel",
    ),
    offered("zm_dcape", Surface, "J/kg/s", "generation of CAPE since the previous call of ZM"),
    offered("zm_activity", Surface, "1", "1 where deep convection is triggered"),
    offered("zm_depth", Surface, "Pa", "depth of deep convection, from the surface to its top"),
    offered("mcsp_freq", Surface, "1", "1 where deep convection has mesoscale heating"),
    offered("zm_mass_flux_int", Interfaces, "kg/m2/s", "net upward mass flux of deep convection"),
    offered("zm_detr_qc", Midpoints, "kg/kg/s", "cloud liquid detrained by deep convection"),
    offered("zm_detr_qi", Midpoints, "kg/kg/s", "cloud ice detrained by deep convection"),
];

scheme_options! {
    /// The options of `zm`.
    pub struct Zm {
        /// Whether to run the deep convection.
        enabled: bool = true;
        /// Time scale in which convection would remove the CAPE, in seconds.
        tau: f64 = 3600.0, 1.0..=1e6;
        /// Mass flux at the top of the downdraft, as a fraction of the cloud-base mass flux.
        alfa: f64 = 0.14, 0.001..=1.0;
        /// Efficiency with which convective precipitation evaporates, in (kg/m2/s)^-0.5 / s.
        ke: f64 = 2.5e-6, 0.0..=1e-3;
        /// Minus the fractional entrainment rate of the parcel that gives the CAPE, in 1/m.
        dmpdz: f64 = -0.7e-3, -0.01..=0.0;
        /// Factor on the temperature perturbation of a parcel that starts in the boundary layer.
        tpert_fac: f64 = 2.0, 0.0..=10.0;
        /// Temperature excess of the parcel and of the updraft, in K.
        tiedke_add: f64 = 0.8, 0.0..=5.0;
        /// Rate at which the updraft's condensate turns to rain over land, in 1/m.
        c0_lnd: f64 = 0.002, 0.0..=1.0;
        /// Rate at which the updraft's condensate turns to rain over the ocean, in 1/m.
        c0_ocn: f64 = 0.002, 0.0..=1.0;
        /// Radius of the detrained ice crystals, in m: EAM's `clubb_ice_deep`.
        detrained_ice_radius: f64 = 14e-6, 1e-6..=1e-3;
        /// Convection stays below the level whose reference pressure is nearest to this, in Pa.
        upper_limit_pref: f64 = 4000.0, 1000.0..=50_000.0;
        /// Triggers convection only where the CAPE has grown since the previous call (DCAPE). If `false`, the CAPE must exceed 70 J/kg instead.
        trig_dcape: bool = true;
        /// Lets the parcel start at any level below 600 hPa (unrestricted launch level). If `false`, it starts in the boundary layer.
        trig_ull: bool = true;
        /// Adds the heating profile of organized mesoscale systems (MCSP) where deep convection is in shear.
        mcsp_enabled: bool = true;
        /// Amplitude of the mesoscale heating, as a fraction of the mean convective heating.
        mcsp_t_coeff: f64 = 0.3, 0.0..=10.0;
        /// Reproduces two errors of EAMxx's: vapour makes the parcel denser (`zvir` is 0.608 instead of 1.608), and the temperature perturbation is divided by the Exner function.
        reproduce_eamxx_errors: bool = false;
    }
}

impl Scheme for Zm {}

impl Process for Zm {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![P_MID, P_INT, PSEUDO_DENSITY, PHIS],
            may_read: vec![CLDFRAC_TOT, LANDFRAC, PBL_HEIGHT, THETA_L_VARIANCE],
            updates: vec![T_MID, HORIZ_WINDS, QV, QC, QI, NC, NI],
            computes: vec![PRECIP_LIQ_SURF_MASS, PRECIP_ICE_SURF_MASS, T_PREV, QV_PREV],
            offers: DIAGNOSTICS.into(),
            effects: &[Effect::DeepConvection],
            ..Declaration::PHYSICS
        }
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        UnusedKeys::of_options(&[(
            !self.mcsp_enabled,
            &["mcsp_t_coeff"],
            "`mcsp_enabled` is false",
        )])
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (moist, winds, tiling) =
            (MoistAir::declared(call), call.field(&HORIZ_WINDS), call.tiling);
        let mut or_zero = |spec: &FieldSpec| -> Result<Field> {
            call.optional(spec).map(Ok).unwrap_or_else(|| {
                let field = call.scratch(plan, spec)?;
                plan.launch(Fill { tiling, field, value: 0.0 }).map(|()| field)
            })
        };
        let (land_fraction, cloud_fraction) = (or_zero(&LANDFRAC)?, or_zero(&CLDFRAC_TOT)?);
        let mut scratch = |name, levels| plan.scratch(name, tiling, levels, 1);
        let inputs = Inputs {
            pressure: moist.pressure,
            interface_pressure: call.field(&P_INT),
            dp: moist.dp,
            height: scratch("z_mid", call.levels)?,
            interface_height: scratch("z_int", call.levels + 1)?,
            phis: call.field(&PHIS),
            pbl_height: scratch("PBL height", 1)?,
            perturbation: scratch("temperature perturbation", 1)?,
            land_fraction,
            cloud_fraction,
            u: winds.member(0),
            v: winds.member(1),
            previous_temperature: call.field(&T_PREV),
            previous_vapour: call.field(&QV_PREV),
        };
        let is_first_call = scratch("first call", 1)?;
        let accelerations =
            [scratch("tendency of u", call.levels)?, scratch("tendency of v", call.levels)?];
        let air = Sounding { temperature: moist.temperature, vapour: moist.vapour };
        let virtual_factor =
            if self.reproduce_eamxx_errors { MOLAR_VIRTUAL_FACTOR } else { EAM_VIRTUAL_FACTOR };
        let zm = Convection {
            is_first_call: Some(is_first_call),
            ..Convection::new((plan, call), (self, virtual_factor), (air, inputs), None)?
        };
        plan.launch(FromModel {
            zm: zm.clone(),
            moist,
            is_first_call,
            cloud_liquid: call.field(&QC),
            pbl_height: call.optional(&PBL_HEIGHT),
            theta_l_variance: call.optional(&THETA_L_VARIANCE),
        })?;
        zm.plan(plan, call)?;
        let [
            precipitation,
            snow,
            cape,
            dcape,
            activity,
            depth,
            is_organized,
            mass_flux,
            liquid,
            ice,
        ] = DIAGNOSTICS.map(|spec| call.requested(&spec));
        plan.launch(ToModel {
            zm,
            condensate: [[QC, NC], [QI, NI]].map(|it| it.map(|spec| call.field(&spec))),
            surface: [PRECIP_LIQ_SURF_MASS, PRECIP_ICE_SURF_MASS].map(|spec| call.field(&spec)),
            accelerations,
            diagnostics: Diagnostics {
                precipitation,
                snow,
                cape,
                dcape,
                activity,
                depth,
                is_organized,
                mass_flux,
                detrained: [liquid, ice],
            },
        })
    }
}
