//! `boundary_layer`: mixes wind, potential temperature and tracers, and applies the surface
//! fluxes, in one implicit step. The diffusivities are those of Reed and Jablonowski (2012).

mod diffusion;

use super::fields::SURF_EVAP_MASS;
use super::surface::{
    SURF_DRAG_VELOCITY, SURF_EVAP, SURF_HEAT_VELOCITY, SURF_MOM_FLUX, SURF_SENS_FLUX,
};
use super::thermodynamics::{density, exner, virtual_temperature};
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Plan, Real, Tiling};
use crate::constants::GRAVITY;
use crate::constants::physics::DRY_GAS_CONSTANT;
use crate::process::standard::{HORIZ_WINDS, P_INT, P_MID, PSEUDO_DENSITY, QV, T_MID};
use crate::process::{Call, Declaration, Effect, Process};
use diffusion::Diffuse;

scheme_options! {
    /// The options of `boundary_layer`.
    pub struct BoundaryLayer {
        /// `false` leaves the surface fluxes unapplied.
        enabled: bool = true;
        /// The diffusivity is this length, m, times the surface's exchange velocity. Default: the height of the lowest level.
        mixing_length: Option<f64> = None, 0.0..=1e5;
        /// The diffusivity is constant from the surface up to this pressure, Pa.
        top_pressure: f64 = 85000.0, 0.0..=120_000.0;
        /// Above that it falls off as a Gaussian of this width, Pa.
        decay_pressure: f64 = 10000.0, 1.0..=120_000.0;
    }
}

impl Scheme for BoundaryLayer {}

impl Process for BoundaryLayer {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![P_MID, P_INT, PSEUDO_DENSITY, SURF_DRAG_VELOCITY, SURF_HEAT_VELOCITY],
            // The fluxes become those that were applied, so a further subcycle goes on from them.
            updates: vec![T_MID, HORIZ_WINDS, SURF_EVAP, SURF_SENS_FLUX, SURF_MOM_FLUX],
            computes: vec![SURF_EVAP_MASS],
            updates_tracers: true,
            effects: &[Effect::SurfaceFluxes],
            ..Declaration::PHYSICS
        }
    }

    fn heat_inputs(&self, call: &Call) -> Vec<(Field, usize, f64)> {
        vec![(call.field(&SURF_SENS_FLUX), 0, 1.0)]
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (tiling, seconds) = (call.tiling, call.seconds);
        let reach = plan.scratch("reach", tiling, call.levels + 1, 1)?;
        let exner = plan.scratch("exner", tiling, call.levels, 1)?;
        plan.launch(Reach {
            options: self.clone(),
            tiling,
            seconds,
            temperature: call.field(&T_MID),
            vapour: call.field(&QV),
            midpoints: call.field(&P_MID),
            interfaces: call.field(&P_INT),
            reach,
            exner,
        })?;

        let passive = Diffuse {
            tiling,
            seconds,
            dp: call.field(&PSEUDO_DENSITY),
            reach,
            velocity: call.field(&SURF_HEAT_VELOCITY),
            field: call.tracers().members_from(1),
            exner: None,
            flux: None,
            applied: None,
        };
        let driven = |field, flux| Diffuse {
            field: call.field(field),
            flux: Some(call.field(flux)),
            ..passive
        };
        let (vapour, heat, winds) = (
            driven(&QV, &SURF_EVAP),
            driven(&T_MID, &SURF_SENS_FLUX),
            driven(&HORIZ_WINDS, &SURF_MOM_FLUX),
        );
        plan.launch(Diffuse { applied: Some(call.field(&SURF_EVAP_MASS)), ..vapour })?;
        plan.launch(Diffuse { exner: Some(exner), ..heat })?;
        plan.launch(Diffuse { velocity: call.field(&SURF_DRAG_VELOCITY), ..winds })?;
        if passive.field.members() > 0 {
            plan.launch(passive)?;
        }
        Ok(())
    }
}

/// The air that crosses each interface in a step, in Pa, for each m/s of exchange velocity.
///
/// The diffusivity is that velocity times the height of the lowest level, and tapers aloft.
struct Reach {
    options: BoundaryLayer,
    tiling: Tiling,
    seconds: f64,
    temperature: Field,
    vapour: Field,
    midpoints: Field,
    interfaces: Field,
    reach: Field,
    exner: Field,
}

impl Kernel for Reach {
    const NAME: &'static str = "boundary_layer_reach";

    fn extent(&self) -> Extent {
        self.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let levels = self.midpoints.levels();
        let warmth = |k: Index<B>| {
            virtual_temperature(at.load(self.temperature, k), at.load(self.vapour, k))
        };
        let lowest: Index<B> = (levels - 1).into();
        let layer_ratio = at.load(self.interfaces, levels) / at.load(self.interfaces, lowest);
        let height = 0.5 * DRY_GAS_CONSTANT / GRAVITY * warmth(lowest) * layer_ratio.ln();
        let height = self.options.mixing_length.map_or(height, Real::from);

        at.each_level(0..levels, |k| {
            let (above, pressure) = ((k - 1).clamp(0, levels - 1), at.load(self.interfaces, k));
            let weight = GRAVITY * density(pressure, 0.5 * (warmth(above) + warmth(k)));
            let aloft =
                (self.options.top_pressure - pressure).max(0.0) / self.options.decay_pressure;
            let length = height * (-aloft.squared()).exp();
            let spacing = at.load(self.midpoints, k) - at.load(self.midpoints, above);
            let reach: Real<B> = self.seconds * weight.squared() * length / spacing;
            at.store(self.reach, k, k.equals(0).select(0.0, reach));
            at.store(self.exner, k, exner(at.load(self.midpoints, k)));
        });
        let surface_density = density(at.load(self.midpoints, lowest), warmth(lowest));
        at.store(self.reach, levels, self.seconds * GRAVITY * surface_density);
    }
}
