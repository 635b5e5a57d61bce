//! `gravity_waves`: the drag of gravity waves that the grid does not resolve.
//! docs/science/gravity_waves.md has the equations.

mod non_orographic;
mod orographic;

use super::column::MoistAir;
use super::column::thermodynamics::density;
use super::{Scheme, listing, scheme_options};
use crate::Result;
use crate::compute::{Backend, Field, Fill, Index, Plan, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::HEAT_CAPACITY;
use crate::grid::Levels;
use crate::process::standard::{
    HORIZ_WINDS, P_INT, P_MID, PSEUDO_DENSITY, QV, SIN_LATITUDE, T_MID,
};
use crate::process::{Call, Declaration, Process, UnusedKeys};
use crate::settings::Document;

/// 1/s2
const LEAST_N_SQUARED: f64 = 1e-8;

scheme_options! {
    /// The options of `gravity_waves`.
    pub struct GravityWaves {
        /// Whether to apply gravity-wave drag.
        enabled: bool = true;
        /// Whether subgrid orography makes stationary waves (McFarlane 1987).
        orographic: bool = true;
        /// Efficiency of the orographic waves, which scales their stress: EAM's `effgw_oro`.
        efficiency: f64 = 0.375, 0.0..=1.0;
        /// Square of the critical Froude number, at which the orographic waves break: EAM's `fcrit2`.
        critical_froude_squared: f64 = 1.0, 0.01..=10.0;
        /// Horizontal wavelength of the orographic waves, in m.
        wavelength: f64 = 100_000.0, 1000.0..=1e6;
        /// Whether the troposphere launches a spectrum of non-orographic waves (Scinocca 2003; Orr et al. 2010).
        non_orographic: bool = false;
        /// Momentum flux of the non-orographic waves in each of four azimuths, far from the equator, in Pa: the IFS's `GFLUXLAUN`.
        launch_flux: f64 = 3.75e-3, 0.0..=0.05;
        /// Launch flux at the equator, as a multiple of `launch_flux`.
        equatorial_flux_factor: f64 = 0.75, 0.0..=10.0;
        /// Reference pressure at which the non-orographic waves start, in Pa.
        launch_pressure: f64 = 45_000.0, 1000.0..=90_000.0;
        /// Characteristic vertical wavelength of the launch spectrum, `2 pi / m*`, in m.
        vertical_wavelength: f64 = 2000.0, 100.0..=50_000.0;
        /// Factor of the saturation spectrum, `C*`. With a larger one, the non-orographic waves break higher up.
        saturation_factor: f64 = 1.0, 1.0..=1000.0;
    }
}

impl Scheme for GravityWaves {}

impl GravityWaves {
    fn launches_waves(&self) -> bool {
        self.enabled && self.non_orographic && self.launch_flux > 0.0
    }
}

/// Whether a configuration runs the non-orographic scheme.
pub fn has_non_orographic_drag(document: &Document) -> bool {
    const NAME: &str = "gravity_waves";
    listing(document, NAME) == Some(true)
        && document.get(NAME).is_ok_and(|it: GravityWaves| it.launches_waves())
}

impl Process for GravityWaves {
    fn declare(&self) -> Declaration {
        let mut declaration = Declaration {
            reads: vec![QV, P_MID, P_INT, PSEUDO_DENSITY],
            updates: vec![T_MID, HORIZ_WINDS],
            offers: vec![orographic::SURFACE_STRESS],
            ..Declaration::PHYSICS
        };
        declaration.reads.extend(self.orographic.then_some(orographic::SGH));
        declaration.reads.extend(self.non_orographic.then_some(SIN_LATITUDE));
        declaration
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        let of_spectrum = [
            "launch_flux",
            "equatorial_flux_factor",
            "launch_pressure",
            "vertical_wavelength",
            "saturation_factor",
        ];
        let of_orography = ["efficiency", "critical_froude_squared", "wavelength"];
        UnusedKeys::of_options(&[
            (!self.orographic, &of_orography, "`orographic` is false"),
            (!self.non_orographic, &of_spectrum, "`non_orographic` is false"),
        ])
    }

    fn refusal(&self, levels: &Levels, _: usize, _: f64) -> Option<(&'static str, String)> {
        let pressures = levels.reference_pressures();
        let (top, lowest) = (pressures[0], pressures[pressures.len() - 1]);
        (self.launches_waves() && !(top..lowest).contains(&self.launch_pressure)).then(|| {
            let message = format!(
                "must lie between the top and the lowest level, at {top:.0} and {lowest:.0} Pa. Change it, \
                 or set `gravity_waves.non_orographic: false`"
            );
            ("launch_pressure", message)
        })
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let flow = MeanFlow {
            air: MoistAir::declared(call),
            interface_pressure: call.field(&P_INT),
            winds: call.field(&HORIZ_WINDS),
        };
        if self.orographic {
            orographic::plan(plan, call, self, flow)?;
        } else if let Some(field) = call.requested(&orographic::SURFACE_STRESS) {
            plan.launch(Fill { tiling: call.tiling, field, value: 0.0 })?;
        }
        if self.non_orographic {
            non_orographic::plan(plan, call, self, flow)?;
        }
        Ok(())
    }
}

/// The resolved state that the waves travel through.
#[derive(Clone, Copy)]
struct MeanFlow {
    air: MoistAir,
    interface_pressure: Field,
    winds: Field,
}

impl MeanFlow {
    fn levels(&self) -> usize {
        self.winds.levels()
    }

    /// The layers above and below an interface. At the top and at the surface they are the same.
    fn around<B: Backend>(&self, k: Index<B>) -> [Index<B>; 2] {
        [k - 1, k].map(|k| k.clamp(0, self.levels() - 1))
    }

    fn at_interface<B: Backend>(&self, at: B, field: Field, k: Index<B>) -> Real<B> {
        let [above, below] = self.around(k).map(|k| at.load(field, k));
        0.5 * (above + below)
    }

    fn interface_density<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        density(at.load(self.interface_pressure, k), self.at_interface(at, self.air.temperature, k))
    }

    /// The dry Brunt-Vaisala frequency at an interface. The air above the model top is isothermal.
    fn brunt_vaisala<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let (temperature, [above, below]) =
            (self.at_interface(at, self.air.temperature, k), self.around(k));
        let difference = |field: Field| at.load(field, below) - at.load(field, above);
        let slope = k
            .equals(0)
            .select(0.0, difference(self.air.temperature) / difference(self.air.pressure));
        let stability = 1.0 / HEAT_CAPACITY - self.interface_density(at, k) * slope;
        (GRAVITY * GRAVITY / temperature * stability).max(LEAST_N_SQUARED).sqrt()
    }

    /// Adds dissipated kinetic energy to a layer as heat, in J/kg.
    fn heat<B: Backend>(&self, at: B, k: Index<B>, dissipated: Real<B>) {
        let temperature = self.air.temperature;
        at.store(temperature, k, at.load(temperature, k) + dissipated / HEAT_CAPACITY);
    }
}
