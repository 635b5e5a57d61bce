//! P3 on the arguments of E3SM's `p3_main`.

use super::P3;
use super::diagnostics::Diagnostics;
use super::microphysics::*;
use super::sizes::{HEAVIEST_RAIN, THICKEST_CLOUD};
use super::sources::FIXED_DROPLETS;
use super::tables::{IceTable, Tables};
use super::water::{FEWEST, TRACE};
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
        ("nccnst", FIXED_DROPLETS),
        ("qsmall", TRACE),
        ("nsmall", FEWEST),
        ("incloud_limit", THICKEST_CLOUD),
        ("precip_limit", HEAVIEST_RAIN),
    ],
    build: |document, call| {
        let table = call.ice_table.as_deref().map(IceTable::read).transpose()?;
        let reproduce_eamxx_errors = is_as_in_eamxx(document, "p3")?;
        let mut options = P3 { reproduce_eamxx_errors, ..document.get("p3")? };
        options.resolve(document, 1)?;
        Ok(Box::new(Bare { options, calls: call.count, table }))
    },
    carried: &["qv_prev", "t_prev"],
};

const THETA: FieldSpec = FieldSpec::new("th_atm", Midpoints, "K", "potential temperature");
const INVERSE_EXNER: FieldSpec =
    FieldSpec::new("inv_exner", Midpoints, "1", "potential temperature over temperature");
const NUCLEI: [FieldSpec; 3] = [
    FieldSpec::new("nccn_prescribed", Midpoints, "1/kg", "cloud condensation nuclei"),
    super::NC_NUCEAT_TEND,
    super::NI_ACTIVATED,
];
const FALLEN: [FieldSpec; 2] = [
    FieldSpec::new("precip_liq_surf", Surface, "m/s", "mean rate of rain, as a depth of liquid"),
    FieldSpec::new("precip_ice_surf", Surface, "m/s", "mean rate of ice, as a depth of liquid"),
];

struct Bare {
    options: P3,
    calls: usize,
    table: Option<IceTable>,
}

impl Process for Bare {
    fn declare(&self) -> Declaration {
        let nuclei = match &self.options {
            options if options.do_prescribed_ccn => &NUCLEI[..1],
            options if options.takes_activation() => &NUCLEI[1..],
            _ => &[],
        };
        Declaration {
            reads: [&Layers::specs(), &Fractions::specs(), nuclei, &[INVERSE_EXNER]].concat(),
            updates: [Species::specs(), Previous::specs(), vec![THETA]].concat(),
            computes: [FALLEN.to_vec(), Radii::specs(), Diagnostics::specs()].concat(),
            ..Declaration::PHYSICS
        }
    }

    fn data(&self, _: usize) -> Result<Data> {
        Ok(Tables::data(self.table.as_ref().unwrap_or_else(|| IceTable::own())))
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let microphysics = Microphysics {
            options: self.options.clone(),
            tiling: call.tiling,
            levels: call.levels,
            seconds: call.seconds,
            tables: Tables::declared(call),
            temperature: plan.scratch("temperature", call.tiling, call.levels, 1)?,
            species: Species::declared(call),
            layers: Layers::declared(call),
            fractions: Fractions::declared(call),
            previous: Previous::declared(call),
            nuclei: Nuclei::chosen(&self.options, NUCLEI, call),
            radii: Radii::declared(call),
            fallen: FALLEN.map(|spec| call.field(&spec)),
            fallen_unit: WATER_DENSITY * call.seconds * self.calls as f64,
            diagnostics: Some(Diagnostics::declared(call)),
        };
        let (theta, inverse_exner) = (call.field(&THETA), call.field(&INVERSE_EXNER));
        let convert = |is_after| Convert {
            microphysics: microphysics.clone(),
            theta,
            inverse_exner,
            is_after,
        };
        plan.launch(convert(false))?;
        microphysics.plan(plan, call)?;
        plan.launch(convert(true))
    }
}

struct Convert {
    microphysics: Microphysics,
    theta: Field,
    inverse_exner: Field,
    is_after: bool,
}

impl Kernel for Convert {
    const NAME: &'static str = "p3_bare";

    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }

    fn run<B: Backend>(&self, at: B) {
        let (&Microphysics { temperature, species, previous, .. }, k) =
            (&self.microphysics, at.level());
        let inverse_exner = at.load(self.inverse_exner, k);
        if !self.is_after {
            return at.store(temperature, k, at.load(self.theta, k) / inverse_exner);
        }
        at.store(self.theta, k, at.load(temperature, k) * inverse_exner);
        at.store(previous.temperature, k, at.load(temperature, k));
        at.store(previous.vapour, k, at.load(species.vapour, k));
    }
}
