//! RTE+RRTMGP on that library's own arguments, with none of the conversions from the model's fields.

use super::gases::GASES;
use super::medium::Condensate;
use super::transfer::{Air, Answers, Sky, Spectra, Sun};
use super::{longwave, tables};
use crate::compute::Plan;
use crate::physics::BareScheme;
use crate::process::{Call, Data, Declaration, FieldSpec, Process, Shape};
use crate::{Error, Result};

pub const BARE: BareScheme = BareScheme {
    name: "rrtmgp",
    constants: &[("lw_secant", longwave::SECANT), ("ice_roughness", tables::ICE_ROUGHNESS as f64)],
    build: |_, _| Ok(Box::new(Bare(Spectra::read([None; 2], [None; 2])?))),
    carried: &[],
};

struct Bare(Spectra);

/// The path and the radius of liquid, and of ice.
fn cloud_specs() -> [[FieldSpec; 2]; 2] {
    [("lwp", "eff_radius_qc"), ("iwp", "eff_radius_qi")].map(|(path, radius)| {
        [
            FieldSpec::new(path, Shape::Midpoints, "g/m2", "cloud water in the layer"),
            FieldSpec::new(radius, Shape::Midpoints, "micron", "effective radius"),
        ]
    })
}

fn gas_specs() -> [FieldSpec; GASES.len()] {
    GASES.map(|gas| FieldSpec {
        name: format!("vmr_{gas}").into(),
        ..FieldSpec::new("", Shape::Midpoints, "mol/mol", "amount in dry air")
    })
}

fn condensate(call: &Call, [path, radius]: [FieldSpec; 2]) -> Result<Option<Condensate>> {
    match (call.optional(&path), call.optional(&radius)) {
        (Some(path), Some(radius)) => Ok(Some(Condensate { path, radius, scale: 1.0 })),
        (None, None) => Ok(None),
        _ => Err(Error::input(format!(
            "a cloud needs both `{}` and `{}`. Give both, or neither",
            path.name, radius.name
        ))),
    }
}

impl Process for Bare {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: [Air::specs(), Sun::specs(), gas_specs().into()].concat(),
            may_read: cloud_specs().concat(),
            computes: Answers::specs(),
            ..Declaration::PHYSICS
        }
    }

    fn data(&self, _: usize) -> Result<Data> {
        Ok(Data { tables: self.0.tables(), dated: None })
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let [liquid, ice] = cloud_specs();
        let sky = Sky {
            air: Air::declared(call),
            sun: Sun::declared(call),
            gases: gas_specs().map(|spec| call.field(&spec)),
            condensates: [condensate(call, liquid)?, condensate(call, ice)?],
            subcolumns: None,
            aerosol: None,
            at_ground: None,
        };
        self.0.plan(plan, call, sky, Answers::declared(call))
    }
}
