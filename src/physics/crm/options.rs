//! The options of `crm`, and the grids, steps and levels that it refuses.

use super::dynamics::{COURANT_LIMIT, radices};
use crate::Result;
use crate::compute::Subcolumns;
use crate::extrema::minimum;
use crate::grid::Levels;
use crate::physics::p3::P3;
use crate::physics::shoc::Shoc;
use crate::physics::{HasRequests, Scheme, scheme_options};
use crate::settings::{Document, options};

/// More substeps in one call are taken for a mistake.
const MAX_SUBSTEPS: usize = 10_000;
/// The layers must suit a vertical wind of this many m/s, and an eddy diffusivity of this many m2/s.
const TYPICAL_UPDRAFT: f64 = 5.0;
const TYPICAL_DIFFUSIVITY: f64 = 100.0;
/// Gives the thickness of a layer before its temperature is known, m.
const SCALE_HEIGHT: f64 = 8000.0;

scheme_options! {
    /// The options of `crm`, the cloud-resolving model (CRM) in each column.
    pub struct Crm {
        /// Whether the CRMs run. With `false` the surface fluxes are not applied, and there are no clouds.
        enabled: bool = true;
        /// Number of cells of each CRM along its x axis. It may have no prime factor above 7.
        nx: usize = 64, 4..=4096;
        /// Number of cells along its y axis, with no prime factor above 7. With 1 the CRM is two-dimensional.
        ny: usize = 1, 1..=4096;
        /// Width of a cell along both axes, m.
        dx: f64 = 2000.0, 1.0..=50_000.0;
        /// Number of the host's lowest levels that the CRM has.
        levels: usize = 50, 4..=1024;
        /// Longest substep of the CRM, s. It is shortened to fit a whole number of times into the call.
        time_step: f64 = 10.0, 0.001..=20.0;
        /// Most subcycles of its dynamics that a CRM may take in a substep, to keep its Courant number below 0.7. A CRM that needs more fails a check.
        max_subcycles: usize = 3, 1..=16;
        /// Direction of the CRM's x axis, in degrees anticlockwise from east.
        orientation: f64 = 90.0, -360.0..=360.0;
        /// Mean-state acceleration `a` of Jones et al. (2015): the level means change `1 + a` times as fast as the eddies make them, and a call has that many times fewer substeps.
        acceleration: f64 = 2.0, 0.0..=8.0;
        /// Whether the host transports the CRM's variances of temperature, vapour and wind, as three tracers (Hannah and Pressel 2022).
        variance_transport: bool = true;
        /// Number of groups of a CRM's cells for which `rrtmgp` computes the radiation. It must divide `nx` times `ny`.
        radiation_groups: usize = 4, 1..=256;
        /// Fraction of the CRM's height, below its lid, in which a sponge damps the eddies.
        sponge_fraction: f64 = 0.4, 0.0..=1.0;
        /// Time in which fourth-order horizontal hyperviscosity damps the shortest wave of the wind, s. With 0 there is none.
        hyperviscosity_time: f64 = 60.0, 0.0..=1e9;
        /// Constant viscosity and diffusivity in all directions, for test cases, m2/s.
        diffusivity: f64 = 0.0, 0.0..=1e5;
        /// Amplitude of the random temperature perturbations with which a CRM starts in its lowest five levels, K.
        noise: f64 = 1.0, 0.0..=10.0;
        /// Seed of those perturbations. They also depend on the column.
        seed: u32 = 0;
        /// A warm or cold bubble with which each CRM starts. Default: none.
        bubble: Option<Bubble> = None;
        /// The options of SHOC within the CRM, as in the section `shoc`. Default: its own defaults.
        shoc: Option<Shoc> = None;
        /// The options of P3 within the CRM, as in the section `p3`. Default: its own defaults.
        p3: Option<P3> = None;
    }
}

options! {
    /// `crm.bubble`: a temperature anomaly `amplitude cos^2(pi r / 2)`, where the distance `r` from its
    /// centre, over its radii, is below 1. It lies in the middle of the CRM.
    pub struct Bubble {
        /// Temperature anomaly at the bubble's centre, K.
        amplitude: f64 = 2.0, -50.0..=50.0;
        /// Height of the bubble's centre, m.
        z: f64 = 2000.0, 0.0..=1e5;
        /// Radius of the bubble along x, m. Without it, the bubble is uniform along x.
        x_radius: Option<f64> = None, 0.01..=1e8;
        /// Radius of the bubble along y, m. Without it, the bubble is uniform along y.
        y_radius: Option<f64> = None, 0.01..=1e8;
        /// Vertical radius of the bubble, m.
        z_radius: f64 = 2000.0, 0.01..=1e8;
    }
}

impl Crm {
    pub(super) fn cells(&self) -> Subcolumns {
        Subcolumns { noun: "CRM cell", count: self.nx * self.ny, levels: self.levels }
    }

    pub(super) fn groups(&self) -> Subcolumns {
        Subcolumns { noun: "CRM group", count: self.radiation_groups, levels: self.levels }
    }

    pub(super) fn running_shoc(&self) -> Option<&Shoc> {
        self.shoc.as_ref().filter(|it| it.enabled)
    }

    pub(super) fn running_p3(&self) -> Option<&P3> {
        self.p3.as_ref().filter(|it| it.enabled)
    }

    /// The number of substeps in a call of this many seconds, and their length in seconds.
    pub(super) fn substeps(&self, seconds: f64) -> (usize, f64) {
        let eddy_seconds = seconds / (1.0 + self.acceleration);
        let count = (eddy_seconds / self.time_step * (1.0 - 1e-12)).ceil().max(1.0);
        (count as usize, eddy_seconds / count)
    }

    /// The key at fault, and why, if the CRM cannot run in these columns and calls.
    pub(super) fn grid_fault(
        &self,
        levels: &Levels,
        columns: usize,
        seconds: f64,
    ) -> Option<(&'static str, String)> {
        let (count, (substeps, dt)) = (levels.count(), self.substeps(seconds));
        if self.levels > count {
            return Some((
                "levels",
                format!("is {}, but the host has only {count}. Use no more", self.levels),
            ));
        } else if columns.saturating_mul(self.cells().count) > Subcolumns::MOST {
            let most = Subcolumns::MOST / columns;
            return Some((
                "nx",
                format!(
                    "with {columns} columns, `nx` times `ny` can be {most} at most. Use fewer cells"
                ),
            ));
        } else if substeps > MAX_SUBSTEPS {
            let message = format!(
                "makes {substeps} substeps in a call of {seconds} s, and {MAX_SUBSTEPS} is the most. Lengthen it, or raise time.ncpl"
            );
            return Some(("time_step", message));
        }
        let interfaces = levels.interface_pressures(1e5);
        let layers = interfaces[count - self.levels..].windows(2);
        let thinnest =
            layers.map(|it| SCALE_HEIGHT * libm::log(it[1] / it[0])).fold(f64::INFINITY, minimum);
        // An explicit step of the constant diffusivity counts in the Courant number.
        let axes = if self.ny > 1 { 2.0 } else { 1.0 };
        let courant = 2.0 * dt * (1.0 / (thinnest * thinnest) + axes / (self.dx * self.dx));
        let most = COURANT_LIMIT * self.max_subcycles as f64 / courant;
        if self.diffusivity > most {
            let message = format!(
                "can be {most:.0} m2/s at most in substeps of {dt} s. Lower it, or shorten `crm.time_step`"
            );
            return Some(("diffusivity", message));
        }
        let advective =
            COURANT_LIMIT * self.max_subcycles as f64 * thinnest.min(self.dx) / TYPICAL_UPDRAFT;
        // Implicit diffusion at the rate `r = 4 K / dz^2` multiplies the shortest wave of a mean
        // profile by `1 - (1 + a) r dt / (1 + r dt)`, which must stay above -1.
        let diffusive = match self.running_shoc().is_some() && self.acceleration > 1.0 {
            true => thinnest * thinnest / (2.0 * TYPICAL_DIFFUSIVITY * (self.acceleration - 1.0)),
            false => f64::INFINITY,
        };
        let longest = advective.min(diffusive);
        (dt > longest).then(|| {
            let otherwise = if diffusive < advective { "lower `crm.acceleration` to 1" } else { "raise `crm.max_subcycles`" };
            let coarser = match advective < diffusive && self.dx < thinnest {
                true => "widen `crm.dx`",
                false => "take thicker layers, as with `grid.multiscale_levels: true`",
            };
            let message = format!(
                "cells of {} m and layers as thin as {thinnest:.0} m allow substeps of {longest:.2} s at most. \
                 Shorten it, {otherwise}, or {coarser}",
                self.dx
            );
            ("time_step", message)
        })
    }
}

impl Scheme for Crm {
    const ALL_FIELDS: &str = "nx: 4, ny: 4, time_step: 1";

    fn resolve(&mut self, document: &Document, _: u64) -> Result<()> {
        let refuse = |key: &str, message: &str| Err(document.error(&format!("crm.{key}"), message));
        for (key, count) in [("nx", self.nx), ("ny", self.ny)] {
            if radices(count).is_none() {
                let next = (count..).find(|&it| radices(it).is_some()).unwrap_or(count);
                return refuse(
                    key,
                    &format!("the pressure solver takes no prime factor above 7. Use {next}"),
                );
            }
        }
        if !self.cells().count.is_multiple_of(self.radiation_groups) {
            let cells = self.cells().count;
            let fitting =
                (1..self.radiation_groups).rfind(|&it| cells.is_multiple_of(it)).unwrap_or(1);
            let message = format!(
                "{} does not divide the CRM's {cells} cells. Use {fitting}",
                self.radiation_groups
            );
            return refuse("radiation_groups", &message);
        } else if self.hyperviscosity_time > 0.0 && self.hyperviscosity_time < 3.0 * self.time_step
        {
            return refuse(
                "hyperviscosity_time",
                "is unstable below three times `crm.time_step`. Lengthen it, or use 0",
            );
        }
        let (shoc, p3) = (self.shoc.get_or_insert_default(), self.p3.get_or_insert_default());
        let of_host = [
            ("shoc.extra_shoc_diags", shoc.extra_shoc_diags),
            ("shoc.check_flux_state_consistency", shoc.check_flux_state_consistency),
            ("shoc.enable_column_conservation_checks", shoc.requests().checks_columns),
            ("shoc.compute_tendencies", !shoc.requests().tendencies.is_empty()),
            ("p3.extra_p3_diags", p3.extra_p3_diags),
            ("p3.enable_column_conservation_checks", p3.requests().checks_columns),
            ("p3.compute_tendencies", !p3.requests().tendencies.is_empty()),
        ];
        if let Some((key, _)) = of_host.into_iter().find(|it| it.1) {
            return refuse(key, "works only in the host's own columns. Remove it");
        } else if p3.has_external_activation() {
            let message = "the CRM has no other source of droplets. Remove this, or set `do_predict_nc: false` too";
            return refuse("p3.do_prescribed_ccn", message);
        }
        p3.validate(document, "crm.p3")
    }
}
