//! One backward-Euler step of vertical diffusion, with a surface flux that follows the solution.
//!
//! With `G` the air exchanged across an interface, layer `k` obeys
//! `dp (x' - x) = G_below (x'_below - x') - G_above (x' - x'_above)`. At the surface the first
//! term is `g dt F - G (x' - x)`: the given flux, weakened as the air nears the sea's value.

use crate::compute::{Backend, Extent, Field, Index, Kernel, Real, Tiling, carry};
use crate::constants::GRAVITY;
use crate::constants::physics::HEAT_CAPACITY;

#[derive(Clone, Copy)]
pub struct Diffuse {
    pub tiling: Tiling,
    pub seconds: f64,
    pub dp: Field,
    /// `G` at each interface is `reach` times `velocity`.
    pub reach: Field,
    pub velocity: Field,
    pub field: Field,
    /// For temperature, which is mixed as potential temperature and has its flux in W/m2.
    pub exner: Option<Field>,
    /// The upward flux at the surface, which becomes the flux that was applied.
    pub flux: Option<Field>,
    /// Adds up the applied flux over time.
    pub applied: Option<Field>,
}

impl Kernel for Diffuse {
    const NAME: &'static str = "vertical_diffusion";

    fn extent(&self) -> Extent {
        self.tiling.columns().batch(self.field.members())
    }

    fn run<B: Backend>(&self, at: B) {
        let (levels, field) = (self.field.levels(), self.field.of(at.member()));
        let [value, exchange, coupling, change] =
            ["value", "exchange", "coupling", "change"].map(|name| at.array(name, levels));
        let exner = |k: Index<B>| self.exner.map_or(1.0.into(), |exner| at.load(exner, k));
        let velocity = at.load(self.velocity, 0);
        at.each_level(0..levels, |k| {
            at.store(value, k, at.load(field, k) / exner(k));
            at.store(exchange, k, velocity * at.load(self.reach, k));
            at.store(coupling, k, at.load(self.dp, k));
        });

        // Turns the flux into an amount of x times Pa.
        let heat_capacity = if self.exner.is_some() { HEAT_CAPACITY } else { 1.0 };
        let per_flux = GRAVITY * self.seconds / (heat_capacity * exner((levels - 1).into()));
        let (given, surface_exchange) = match self.flux {
            Some(flux) => (
                at.load(flux.of(at.member()), 0) * per_flux,
                velocity * at.load(self.reach, levels),
            ),
            None => (0.0.into(), 0.0.into()),
        };

        // Eliminating upward leaves what enters a layer from below as `inflow - stiffness (x' - x)`.
        // Solving for the change, and not for x', keeps a constant exactly constant.
        carry!(struct Below { inflow, stiffness });
        at.upward(0..levels, Below { inflow: given, stiffness: surface_exchange }, |k, below| {
            let (dp, above) = (at.load(coupling, k), at.load(exchange, k));
            let outflow =
                above * (at.load(value, k) - at.load(value, (k - 1).clamp(0, levels - 1)));
            let pivot = 1.0 / (dp + below.stiffness + above);
            let free = (below.inflow - outflow) * pivot;
            at.store(change, k, free);
            at.store(coupling, k, above * pivot);
            Below {
                inflow: above.mul_add(free, outflow),
                stiffness: above * pivot * (dp + below.stiffness),
            }
        });
        let lowest_change = at.downward(0..levels, Real::from(0.0), |k, above| {
            let own = at.load(coupling, k).mul_add(above, at.load(change, k));
            at.store(change, k, own);
            own
        });
        at.each_level(0..levels, |k| {
            at.store(field, k, at.load(change, k).mul_add(exner(k), at.load(field, k)));
        });

        let applied = (given - surface_exchange * lowest_change) / per_flux;
        if let Some(flux) = self.flux {
            at.store(flux.of(at.member()), 0, applied);
        }
        if let Some(sum) = self.applied {
            at.store(sum, 0, applied.mul_add(self.seconds, at.load(sum, 0)));
        }
    }
}
