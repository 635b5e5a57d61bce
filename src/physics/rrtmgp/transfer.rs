//! The fluxes through a sky, in the terms of RTE+RRTMGP's own arguments.
//!
//! A kernel takes one band of whole columns, and adds its spectral points to the fluxes in turn.
//! So the order of each sum is fixed, and nothing is stored for more than one point.

use super::gas_optics::{GasOptics, Places};
use super::gases::GASES;
use super::ground::SplitSunlight;
use super::longwave::{Longwave, Radiances};
use super::medium::{Condensate, Haze, Medium};
use super::shortwave::{Scatterer, Shortwave};
use super::subcolumns::Subcolumns;
use super::tables::{self, Band, Files, Spectrum};
use crate::Result;
use crate::compute::{Backend, Field, Fill, Index, Plan, Real};
use crate::physics::spa::{Quantity, Spa};
use crate::process::{Call, field_group};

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

impl Answers {
    pub fn all(self) -> [Field; 5] {
        [self.longwave_up, self.longwave_down, self.shortwave_up, self.shortwave_down, self.beam]
    }

    pub fn of(
        [longwave_up, longwave_down, shortwave_up, shortwave_down, beam]: [Field; 5],
    ) -> Self {
        Self { longwave_up, longwave_down, shortwave_up, shortwave_down, beam }
    }
}

/// At each edge, in W/m2.
#[derive(Clone, Copy)]
pub struct Fluxes {
    pub up: Field,
    pub down: Field,
}

#[inline(always)]
pub fn accumulate<B: Backend>(at: B, flux: Field, edge: Index<B>, part: Real<B>) {
    at.store(flux, edge, at.load(flux, edge) + part);
}

/// A spectral point of a band.
#[derive(Clone, Copy)]
pub struct Point<B: Backend> {
    pub number: Real<B>,
    /// The medium may use a level of these until it returns that level's depth. Then the solver does.
    pub spare: [Field; 3],
}

/// Visits a band's points from `first`. The body has phases of its own.
#[inline(always)]
pub fn each_point<B: Backend>(
    at: B,
    (first, count): (Real<B>, usize),
    spare: [Field; 3],
    body: impl Fn(Point<B>),
) {
    let next = |number| {
        body(Point { number, spare });
        number + 1.0
    };
    at.repeat_up_to(count, first, |point| point.below(count as f64), next);
}

#[derive(Clone, Copy)]
pub struct Sky<'a> {
    pub air: Air,
    pub sun: Sun,
    /// Moles in a mole of dry air.
    pub gases: [Field; GASES.len()],
    /// Liquid, and ice.
    pub condensates: [Option<Condensate>; 2],
    /// Without them, cloud fills its layer.
    pub subcolumns: Option<Subcolumns>,
    pub aerosol: Option<&'a Spa>,
    /// They get the parts of the sunlight there.
    pub at_ground: Option<[Field; 4]>,
}

pub struct Spectra {
    pub longwave: Spectrum,
    pub shortwave: Spectrum,
}

impl Spectra {
    pub fn read(longwave: Files, shortwave: Files) -> Result<Self> {
        Ok(Self {
            longwave: Spectrum::read(tables::Kind::Longwave, longwave)?,
            shortwave: Spectrum::read(tables::Kind::Shortwave, shortwave)?,
        })
    }

    pub fn tables(&self) -> Vec<(&'static str, Vec<f64>)> {
        TABLES
            .into_iter()
            .zip([&self.longwave, &self.shortwave].map(|it| it.values.clone()))
            .collect()
    }

    pub fn plan(&self, plan: &mut Plan, call: &Call, sky: Sky, answers: Answers) -> Result<()> {
        let (&Call { tiling, levels, .. }, Sky { air, sun, gases, condensates, .. }) = (call, sky);
        let bands = self.longwave.bands.iter().chain(&self.shortwave.bands);
        let places =
            Places::new(plan, tiling, levels, bands.map(Band::minor_count).fold(1, usize::max))?;
        let cloud = plan.scratch("cloud depths", tiling, levels, 3)?;
        let haze =
            sky.aerosol.map(|_| plan.scratch("aerosol depths", tiling, levels, 3)).transpose()?;
        let radiances = Radiances {
            layers: plan.scratch("layer radiance", tiling, levels, 1)?,
            edges: plan.scratch("edge radiance", tiling, levels + 1, 1)?,
            surface: plan.scratch("surface radiance", tiling, 1, 1)?,
        };
        let mut subcolumns = sky.subcolumns;
        let mut medium = |band: &Band, table, quantities: &[Quantity], counts_cover: bool| Medium {
            gas: GasOptics { band: band.clone(), table: call.data(table), air, gases, places },
            condensates,
            cloud,
            subcolumns: subcolumns.as_mut().map(|it| it.take(band.points, counts_cover)),
            haze: sky.aerosol.zip(haze).map(|(spa, depths)| Haze {
                optics: quantities.iter().map(|&it| spa.source(call, it)).collect(),
                depths,
            }),
        };

        answers
            .all()
            .into_iter()
            .chain(sky.at_ground.into_iter().flatten())
            .try_for_each(|field| plan.launch(Fill { tiling, field, value: 0.0 }))?;
        let fluxes = Fluxes { up: answers.longwave_up, down: answers.longwave_down };
        for (n, band) in self.longwave.bands.iter().enumerate() {
            let medium = medium(band, TABLES[0], &[Quantity::LongwaveDepth(n)], true);
            plan.launch(Longwave {
                tiling,
                medium,
                emissivity: air.emissivity,
                radiances,
                fluxes,
            })?;
        }
        let fluxes = Fluxes { up: answers.shortwave_up, down: answers.shortwave_down };
        for (n, band) in self.shortwave.bands.iter().enumerate() {
            let medium = medium(band, TABLES[1], &Quantity::of_shortwave(n), false);
            let visible_part = medium.visible_part();
            plan.launch(Shortwave { tiling, medium, sun, fluxes, beam: answers.beam })?;
            if let Some(parts) = sky.at_ground {
                plan.launch(SplitSunlight { tiling, visible_part, fluxes: answers, parts })?;
            }
        }
        Ok(())
    }
}
