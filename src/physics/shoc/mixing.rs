//! One backward-Euler step of vertical diffusion, with the surface's fluxes.
//!
//! With `G` the air that crosses an interface in the step, layer `k` obeys
//! `dp (x' - x) = G_below (x'_below - x') - G_above (x' - x'_above)`. The elimination here never
//! subtracts, so nothing turns negative, and mass is kept to rounding however strong the mixing.

use super::closure::{Closure, LEAST_FRICTION};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real, Tiling, carry};
use crate::constants::GRAVITY;

/// The floors of the wind speed (m/s) and of the drag (kg/m2/s) at the surface.
const LEAST_SPEED: f64 = 1.0;
const LEAST_DRAG: f64 = 1e-4;

/// Factorises the equations of scalars (member 0) and of winds (1), and adds the surface's fluxes
/// of scalars to the lowest layer.
pub struct Factorise {
    pub closure: Closure,
    pub pivots: Field,
    /// The part of a layer's content that the elimination passes to the one below.
    pub passes: Field,
}

impl Factorise {
    /// `G` at the ground, where the wind is zero. Only the size of the given stress counts.
    fn surface_drag<B: Backend>(&self, at: B, density: Real<B>) -> Real<B> {
        let closure @ Closure { air, .. } = &self.closure;
        let [east, north] = [air.east, air.north].map(|wind| at.load(wind, closure.lowest()));
        let speed = (east.squared() + north.squared()).sqrt().max(LEAST_SPEED);
        let drag = (density * closure.surface_stress(at) / speed).max(LEAST_DRAG);
        GRAVITY * closure.seconds * drag
    }

    fn add_surface_fluxes<B: Backend>(&self, at: B, density: Real<B>) {
        let (closure @ Closure { air, given, .. }, lowest) = (&self.closure, self.closure.lowest());
        let per_flux = GRAVITY * closure.seconds * density / at.load(closure.pressures.dp, lowest);
        let friction = closure.surface_stress(at).sqrt().max(LEAST_FRICTION);
        for (field, flux) in [
            (air.liquid_theta, at.load(given.heat_flux, 0)),
            (air.total_water, at.load(given.water_flux, 0)),
            (air.tke, friction * friction.squared()),
        ] {
            at.store(field, lowest, flux.mul_add(per_flux, at.load(field, lowest)));
        }
    }
}

impl Kernel for Factorise {
    const NAME: &'static str = "shoc_factorise";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure, levels) = (&self.closure, self.closure.levels);
        let exchanges = ["of scalars", "of winds"].map(|name| at.array(name, levels));
        let density = closure.surface_density(at);
        let at_ground = [0.0.into(), self.surface_drag(at, density)];
        let diffusivities = [closure.results.heat_diffusivity, closure.air.momentum_diffusivity];
        at.each_level(0..levels, |k| {
            let floor = closure.interface(at, k + 1);
            let density = floor.blend(|k| closure.density(at, k)).max(0.0);
            let reach = GRAVITY * closure.seconds * density / floor.distance;
            for kind in 0..2 {
                let exchange = reach * floor.size(diffusivities[kind]);
                at.store(
                    exchanges[kind],
                    k,
                    k.equals(levels - 1).select(at_ground[kind], exchange),
                );
            }
        });

        // Each layer inherits a part of the mass above it, as far as that follows its value.
        let eliminate = |kind: usize, k: Index<B>, inherited: Real<B>| {
            let (mass, exchange) =
                (at.load(closure.pressures.dp, k) + inherited, at.load(exchanges[kind], k));
            let pivot = 1.0 / (mass + exchange);
            at.store(self.pivots.member(kind), k, pivot);
            at.store(self.passes.member(kind), k, exchange * pivot);
            mass * (exchange * pivot)
        };
        carry!(struct Inherited { scalars, winds });
        at.downward(0..levels, Inherited { scalars: 0.0.into(), winds: 0.0.into() }, |k, above| {
            Inherited {
                scalars: eliminate(0, k, above.scalars),
                winds: eliminate(1, k, above.winds),
            }
        });
        self.add_surface_fluxes(at, density);
    }
}

pub struct Diffuse {
    pub tiling: Tiling,
    pub dp: Field,
    pub pivots: Field,
    pub passes: Field,
    pub field: Field,
}

impl Kernel for Diffuse {
    const NAME: &'static str = "shoc_diffuse";

    fn extent(&self) -> Extent {
        self.tiling.columns().batch(self.field.members())
    }

    fn run<B: Backend>(&self, at: B) {
        let (field, levels) = (self.field.of(at.member()), self.field.levels());
        let [contents, passes] = ["contents", "passes"].map(|name| at.array(name, levels));
        at.each_level(0..levels, |k| {
            at.store(contents, k, at.load(self.dp, k) * at.load(field, k));
            at.store(passes, k, at.load(self.passes, k));
        });
        at.downward(0..levels, Real::from(0.0), |k, passed| {
            let content = at.load(contents, k) + passed;
            at.store(contents, k, content);
            content * at.load(passes, k)
        });
        at.each_level(0..levels, |k| {
            at.store(contents, k, at.load(contents, k) * at.load(self.pivots, k));
        });
        at.upward(0..levels, Real::from(0.0), |k, below| {
            let value = at.load(passes, k).mul_add(below, at.load(contents, k));
            at.store(field, k, value);
            value
        });
    }
}
