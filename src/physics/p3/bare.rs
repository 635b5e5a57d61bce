//! P3 on the arguments of E3SM's `p3_main`, without the conversions from the model's fields.
//! `ferrel replay` uses it to compare with the Fortran.

use super::P3;
use super::diagnostics::Diagnostics;
use super::hydrometeors::{N_SMALL, Q_SMALL};
use super::microphysics::*;
use super::size_distribution::{IN_CLOUD_LIMIT, PRECIPITATION_LIMIT};
use super::sources::CONSTANT_DROPLET_CONCENTRATION;
use super::tables::{IceTable, Tables};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan};
use crate::constants::physics::*;
use crate::physics::{BareScheme, Scheme, is_as_in_eamxx};
use crate::process::Shape::{Midpoints, Surface};
use crate::process::{Call, Data, Declaration, FieldSpec, Process};

pub const BARE: BareScheme = BareScheme {
    name: "p3",
    constants: &[
        ("rho_h2o", WATER_DENSITY),
        ("mwh2o", WATER_MOLAR_MASS),
        ("mwdry", AIR_MOLAR_MASS),
        ("cpliq", WATER_HEAT_CAPACITY),
        ("tmelt", FREEZING_POINT),
        ("nccnst", CONSTANT_DROPLET_CONCENTRATION),
        ("qsmall", Q_SMALL),
        ("nsmall", N_SMALL),
        ("incloud_limit", IN_CLOUD_LIMIT),
        ("precip_limit", PRECIPITATION_LIMIT),
    ],
    build: |document, call| {
        let table = call.ice_table.as_deref().map(IceTable::read).transpose()?;
        let reproduce_eamxx_errors = is_as_in_eamxx(document, "p3")?;
        let mut options = P3 { reproduce_eamxx_errors, ..document.get("p3")? };
        options.resolve(document, 1)?;
        Ok(Box::new(Bare { options, calls: call.count, table }))
    },
    arguments: &[],
    carried: &["qv_prev", "t_prev"],
    pressure: "pres",
    tolerance: "tol_",
};

const THETA: FieldSpec = FieldSpec::new("th_atm", Midpoints, "K", "potential temperature");
const INVERSE_EXNER: FieldSpec =
    FieldSpec::new("inv_exner", Midpoints, "1", "inverse of the Exner function");
const ACTIVATION: [FieldSpec; 3] = [
    FieldSpec::new("nccn_prescribed", Midpoints, "1/kg", "prescribed cloud condensation nuclei"),
    super::NC_NUCEAT_TEND,
    super::NI_ACTIVATED,
];
const PRECIPITATION: [FieldSpec; 2] = [
    FieldSpec::new("precip_liq_surf", Surface, "m/s", "mean liquid precipitation rate"),
    FieldSpec::new("precip_ice_surf", Surface, "m/s", "mean ice precipitation rate, as liquid"),
];

struct Bare {
    options: P3,
    calls: usize,
    table: Option<IceTable>,
}

impl Process for Bare {
    fn declare(&self) -> Declaration {
        let activation = match &self.options {
            options if options.do_prescribed_ccn => &ACTIVATION[..1],
            options if options.has_external_activation() => &ACTIVATION[1..],
            _ => &[],
        };
        Declaration {
            reads: [&Layers::specs(), &CloudFractions::specs(), activation, &[INVERSE_EXNER]]
                .concat(),
            updates: [Species::specs(), PreviousState::specs(), vec![THETA]].concat(),
            computes: [PRECIPITATION.to_vec(), EffectiveRadii::specs(), Diagnostics::specs()]
                .concat(),
            ..Declaration::PHYSICS
        }
    }

    fn data(&self, _: usize) -> Result<Data> {
        Ok(Tables::data(self.table.as_ref().unwrap_or_else(|| IceTable::built_in())))
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let microphysics = Microphysics {
            options: self.options.clone(),
            tiling: call.tiling,
            levels: call.levels,
            dt: call.seconds,
            tables: Tables::declared(call),
            temperature: plan.scratch("temperature", call.tiling, call.levels, 1)?,
            species: Species::declared(call),
            layers: Layers::declared(call),
            fractions: CloudFractions::declared(call),
            previous: PreviousState::declared(call),
            activation: Activation::new(&self.options, ACTIVATION, call),
            effective_radii: Some(EffectiveRadii::declared(call)),
            precipitation: PRECIPITATION.map(|spec| call.field(&spec)),
            precipitation_unit: WATER_DENSITY * call.seconds * self.calls as f64,
            diagnostics: Some(Diagnostics::declared(call)),
        };
        let (theta, inverse_exner) = (call.field(&THETA), call.field(&INVERSE_EXNER));
        let convert = |is_after_call| ConvertTheta {
            microphysics: microphysics.clone(),
            theta,
            inverse_exner,
            is_after_call,
        };
        plan.launch(convert(false))?;
        microphysics.plan(plan, call)?;
        plan.launch(convert(true))
    }
}

/// Converts potential temperature to temperature before the call, and back after it.
struct ConvertTheta {
    microphysics: Microphysics,
    theta: Field,
    inverse_exner: Field,
    is_after_call: bool,
}

impl Kernel for ConvertTheta {
    const NAME: &'static str = "p3_bare";

    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (&Microphysics { temperature, species, previous, .. }, k) =
            (&self.microphysics, at.level());
        let inverse_exner = at.load(self.inverse_exner, k);
        if !self.is_after_call {
            return at.store(temperature, k, at.load(self.theta, k) / inverse_exner);
        }
        at.store(self.theta, k, at.load(temperature, k) * inverse_exner);
        at.store(previous.temperature, k, at.load(temperature, k));
        at.store(previous.qv, k, at.load(species.qv, k));
    }
}
