//! `p3`: the Predicted Particle Properties microphysics of Morrison and Milbrandt (2015), with
//! two-moment cloud liquid and rain and one ice category. docs/science/p3.md has the equations.
//!
//! This file declares the process, as EAMxx's `eamxx_p3_process_interface.cpp` does. The formulas
//! are in `liquid` and `ice`, and the order of a call is in `microphysics`.

mod air;
mod bare;
mod conservation_limiters;
mod conversions;
mod diagnostics;
mod finish;
mod hydrometeors;
mod ice;
mod liquid;
mod microphysics;
mod options;
mod process_rates;
mod sedimentation;
mod size_distribution;
mod sources;
pub mod tables;

pub use bare::BARE;
pub use options::P3;

use super::column::MoistAir;
use super::fields::*;
use crate::Result;
use crate::compute::Plan;
use crate::process::Shape::Midpoints;
use crate::process::standard::{P_DRY_MID, P_MID, PSEUDO_DENSITY, PSEUDO_DENSITY_DRY, QV, T_MID};
use crate::process::{Call, Data, Declaration, FieldSpec, Process, UnusedKeys};
use conversions::{Conversion, FromModel, ToModel};
use diagnostics::Diagnostics;
use microphysics::{
    Activation, CloudFractions, EffectiveRadii, Layers, Microphysics, PreviousState, Species,
};
use tables::{IceTable, Tables};

const QV_PREV: FieldSpec = FieldSpec::new(
    "qv_prev_micro_step",
    Midpoints,
    "kg/kg",
    "specific humidity after the previous call of P3",
);
const T_PREV: FieldSpec = FieldSpec::new(
    "T_prev_micro_step",
    Midpoints,
    "K",
    "temperature after the previous call of P3",
);
const RAINFRAC: FieldSpec = fraction("rainfrac", "area fraction of rain");
const NC_NUCEAT_TEND: FieldSpec =
    FieldSpec::new("nc_nuceat_tend", Midpoints, "1/kg/s", "cloud droplet activation rate");
const NI_ACTIVATED: FieldSpec = FieldSpec::new(
    "ni_activated",
    Midpoints,
    "1/kg",
    "number mixing ratio of activated ice nuclei",
);

const EFFECTIVE_RADII: [FieldSpec; 3] = [EFF_RADIUS_QC, EFF_RADIUS_QR, EFF_RADIUS_QI];

impl Process for P3 {
    fn declare(&self) -> Declaration {
        let mut reads = vec![P_MID, P_DRY_MID, PSEUDO_DENSITY, PSEUDO_DENSITY_DRY, CLDFRAC_TOT];
        reads.extend(self.do_prescribed_ccn.then_some(NCCN));
        if self.has_external_activation() {
            reads.extend([NC_NUCEAT_TEND, NI_ACTIVATED]);
        }
        let mut computes =
            vec![PRECIP_LIQ_SURF_MASS, PRECIP_ICE_SURF_MASS, RAINFRAC, QV_PREV, T_PREV];
        computes.extend(EFFECTIVE_RADII);
        computes.extend(Diagnostics::specs().into_iter().filter(|_| self.extra_p3_diags));
        let updates = vec![T_MID, QV, QC, QR, QI, QM, NC, NR, NI, BM];
        Declaration { reads, updates, computes, ..Declaration::PHYSICS }
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        let ice_keys = [
            "cldliq_to_ice_collection_factor",
            "rain_to_ice_collection_factor",
            "immersion_freezing_exponent",
            "deposition_nucleation_exponent",
        ];
        UnusedKeys::of_options(&[
            (
                !self.do_prescribed_ccn,
                &["spa_ccn_to_nc_factor", "spa_ccn_to_nc_exponent"],
                "`do_prescribed_ccn` is false",
            ),
            (!self.do_ice_production, &ice_keys, "`do_ice_production` is false"),
            (self.has_external_activation(), &ice_keys[3..], "ice nuclei come from `ni_activated`"),
        ])
    }

    fn data(&self, _: usize) -> Result<Data> {
        Ok(Tables::data(IceTable::built_in()))
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let mut scratch = |name| plan.scratch(name, call.tiling, call.levels, 1);
        let microphysics = Microphysics {
            options: self.clone(),
            tiling: call.tiling,
            levels: call.levels,
            dt: call.seconds,
            tables: Tables::declared(call),
            temperature: scratch("temperature")?,
            species: Species {
                qv: call.field(&QV),
                qc: call.field(&QC),
                nc: call.field(&NC),
                qr: call.field(&QR),
                nr: call.field(&NR),
                qi: call.field(&QI),
                ni: call.field(&NI),
                qm: call.field(&QM),
                bm: call.field(&BM),
            },
            layers: Layers {
                pressure: call.field(&P_DRY_MID),
                dp: call.field(&PSEUDO_DENSITY_DRY),
                dz: scratch("dz")?,
            },
            fractions: CloudFractions {
                liquid: scratch("liquid cloud fraction")?,
                rain: call.field(&RAINFRAC),
                ice: scratch("ice cloud fraction")?,
            },
            previous: PreviousState { qv: call.field(&QV_PREV), temperature: call.field(&T_PREV) },
            activation: Activation::new(self, [NCCN, NC_NUCEAT_TEND, NI_ACTIVATED], call),
            effective_radii: call.needs_diagnostics.then(|| EffectiveRadii {
                cloud: call.field(&EFFECTIVE_RADII[0]),
                rain: call.field(&EFFECTIVE_RADII[1]),
                ice: call.field(&EFFECTIVE_RADII[2]),
            }),
            precipitation: [call.field(&PRECIP_LIQ_SURF_MASS), call.field(&PRECIP_ICE_SURF_MASS)],
            precipitation_unit: 1.0,
            diagnostics: self.extra_p3_diags.then(|| Diagnostics::declared(call)),
        };
        let conversion = Conversion { microphysics, moist: MoistAir::declared(call) };
        let cloud_fraction = call.field(&CLDFRAC_TOT);
        plan.launch(FromModel { conversion: conversion.clone(), cloud_fraction })?;
        conversion.microphysics.plan(plan, call)?;
        plan.launch(ToModel(conversion))
    }
}
