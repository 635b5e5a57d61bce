//! RTE+RRTMGP (Pincus et al. 2019), on that library's own arguments.
//!
//! A kernel takes one band of whole columns, and adds its spectral points to the fluxes in turn.
//! So the order of each sum is fixed, and nothing is stored for more than one point.

mod gas_optics;
mod longwave;
mod medium;
mod shortwave;
mod tables;
#[cfg(test)]
mod tests;

use super::BareScheme;
use crate::compute::{Backend, Field, Fill, Index, Plan, Real};
use crate::process::{Call, Data, Declaration, FieldSpec, Process, Shape, field_group};
use crate::{Error, Result};
use gas_optics::{GasOptics, Places};
use longwave::{Longwave, Radiances};
use medium::{Condensate, Medium};
use shortwave::Shortwave;
use tables::{Band, Spectrum};

pub const BARE: BareScheme = BareScheme {
    name: "rrtmgp",
    constants: &[("lw_secant", longwave::SECANT), ("ice_roughness", tables::ICE_ROUGHNESS as f64)],
    build: |_, _| {
        let (longwave, shortwave) =
            (Spectrum::read(tables::LONGWAVE)?, Spectrum::read(tables::SHORTWAVE)?);
        Ok(Box::new(Rrtmgp { longwave, shortwave }))
    },
    carried: &[],
};

/// Those that EAMxx gives it, vapour first.
const GASES: [&str; 8] = ["h2o", "co2", "o3", "n2o", "co", "ch4", "o2", "n2"];
const TABLES: [&str; 2] = ["longwave table", "shortwave table"];

field_group! {
    pub struct Air {
        /// pressure of the layer
        pressure: "p_lay", Midpoints, "Pa";
        /// pressure at the edge
        edge_pressure: "p_lev", Interfaces, "Pa";
        /// temperature of the layer
        temperature: "t_lay", Midpoints, "K";
        /// temperature at the edge
        edge_temperature: "t_lev", Interfaces, "K";
        /// temperature of the surface
        surface_temperature: "t_sfc", Surface, "K";
        /// emissivity of the surface
        emissivity: "sfc_emis", Surface, "1";
    }
}

field_group! {
    pub struct Sun {
        /// sunlight across the beam
        irradiance: "solar_irradiance", Surface, "W/m2";
        /// cosine of the sun's zenith angle
        cosine: "mu0", Surface, "1";
        /// albedo for the visible beam
        direct_visible: "sfc_alb_dir_vis", Surface, "1";
        /// albedo for the near-infrared beam
        direct_infrared: "sfc_alb_dir_nir", Surface, "1";
        /// albedo for diffuse visible light
        diffuse_visible: "sfc_alb_dif_vis", Surface, "1";
        /// albedo for diffuse near-infrared light
        diffuse_infrared: "sfc_alb_dif_nir", Surface, "1";
    }
}

field_group! {
    pub struct Answers {
        /// upward longwave flux
        longwave_up: "lw_flux_up", Interfaces, "W/m2";
        /// downward longwave flux
        longwave_down: "lw_flux_dn", Interfaces, "W/m2";
        /// upward shortwave flux
        shortwave_up: "sw_flux_up", Interfaces, "W/m2";
        /// downward shortwave flux, with the beam
        shortwave_down: "sw_flux_dn", Interfaces, "W/m2";
        /// downward flux of the sun's beam
        beam: "sw_flux_dn_dir", Interfaces, "W/m2";
    }
}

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

/// At each edge, in W/m2.
#[derive(Clone, Copy)]
struct Fluxes {
    up: Field,
    down: Field,
}

#[inline(always)]
fn accumulate<B: Backend>(at: B, flux: Field, edge: Index<B>, part: Real<B>) {
    at.store(flux, edge, at.load(flux, edge) + part);
}

/// Visits a band's points from `first`. The body has phases of its own.
#[inline(always)]
fn each_point<B: Backend>(at: B, first: Real<B>, count: usize, body: impl Fn(Real<B>)) {
    let next = |point| {
        body(point);
        point + 1.0
    };
    at.repeat_up_to(count, first, |point| point.below(count as f64), next);
}

struct Rrtmgp {
    longwave: Spectrum,
    shortwave: Spectrum,
}

fn condensate(call: &Call, [path, radius]: [FieldSpec; 2]) -> Result<Option<Condensate>> {
    match (call.optional(&path), call.optional(&radius)) {
        (Some(path), Some(radius)) => Ok(Some(Condensate { path, radius })),
        (None, None) => Ok(None),
        _ => Err(Error::input(format!(
            "a cloud needs both `{}` and `{}`. Give both, or neither",
            path.name, radius.name
        ))),
    }
}

impl Process for Rrtmgp {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: [Air::specs(), Sun::specs(), gas_specs().into()].concat(),
            may_read: cloud_specs().concat(),
            computes: Answers::specs(),
            ..Declaration::PHYSICS
        }
    }

    fn data(&self, _: usize) -> Result<Data> {
        let values = [&self.longwave, &self.shortwave].map(|spectrum| spectrum.values.clone());
        Ok(Data { tables: TABLES.into_iter().zip(values).collect(), monthly: None })
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (&Call { tiling, levels, .. }, air) = (call, Air::declared(call));
        let [liquid, ice] = cloud_specs();
        let condensates = [condensate(call, liquid)?, condensate(call, ice)?];
        let bands = self.longwave.bands.iter().chain(&self.shortwave.bands);
        let places =
            Places::new(plan, tiling, levels, bands.map(Band::minor_count).fold(1, usize::max))?;
        let cloud = plan.scratch("cloud depths", tiling, levels, 3)?;
        let radiances = Radiances {
            layers: plan.scratch("layer radiance", tiling, levels, 1)?,
            edges: plan.scratch("edge radiance", tiling, levels + 1, 1)?,
            surface: plan.scratch("surface radiance", tiling, 1, 1)?,
        };
        let gases = gas_specs().map(|spec| call.field(&spec));
        let medium = |band: &Band, table| {
            let gas = GasOptics { band: band.clone(), table: call.data(table), air, gases, places };
            Medium { gas, condensates, cloud }
        };

        for spec in Answers::specs() {
            plan.launch(Fill { tiling, field: call.field(&spec), value: 0.0 })?;
        }
        let (answers, sun) = (Answers::declared(call), Sun::declared(call));
        let fluxes = Fluxes { up: answers.longwave_up, down: answers.longwave_down };
        for medium in self.longwave.bands.iter().map(|band| medium(band, TABLES[0])) {
            plan.launch(Longwave {
                tiling,
                medium,
                emissivity: air.emissivity,
                radiances,
                fluxes,
            })?;
        }
        let fluxes = Fluxes { up: answers.shortwave_up, down: answers.shortwave_down };
        for medium in self.shortwave.bands.iter().map(|band| medium(band, TABLES[1])) {
            plan.launch(Shortwave { tiling, medium, sun, fluxes, beam: answers.beam })?;
        }
        Ok(())
    }
}
