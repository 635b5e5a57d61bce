//! The second and third moments on interfaces, diagnosed from the mixed air.

use super::closure::{BASE_TEMPERATURE, Closure, LEAST_FRICTION, LEAST_TKE};
use super::grid::Between;
use crate::compute::{Backend, Extent, Index, Kernel, Real};
use crate::constants::GRAVITY;

/// The third moment may be this many times `sqrt(2 w2^3)`.
pub const MOST_SKEWED: f64 = 1.2;
/// What replaces a larger one, whatever its sign, m3/s3.
const CLIPPED: f64 = 0.02;

impl Closure {
    #[inline(always)]
    pub fn w_variance<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        self.options.w2tune * (2.0 / 3.0) * at.load(self.air.tke, k)
    }

    /// The velocity scale of the surface layer, with that of convection a metre up (André et al. 1978).
    fn surface_velocity<B: Backend>(&self, at: B) -> Real<B> {
        let heating = at.load(self.given.heat_flux, 0).max(0.0);
        let convective = (GRAVITY / BASE_TEMPERATURE * heating).cbrt();
        (self.surface_stress(at) + 0.3 * convective.squared()).sqrt().max(LEAST_FRICTION)
    }

    /// The algebraic solution of Canuto et al. (2001), in their symbols.
    fn third_moment<B: Backend>(&self, at: B, here: Between<B>) -> Real<B> {
        let (Self { moments, air, .. }, k) = (self, here.below);
        let w2 = here.blend(|k| self.w_variance(at, k)).max(2.0 / 3.0 * LEAST_TKE);
        let (tau, flux) = (here.size(moments.isotropy), at.load(moments.heat_flux, k));
        let beta = GRAVITY / here.size(air.liquid_theta) * tau;
        let n2 = tau.squared() * here.value(moments.stability);

        let two_layers = self.depth(at, k - 1) + self.depth(at, k);
        let centred = |field| (at.load(field, k - 1) - at.load(field, k + 1)) / two_layers;
        let (d_flux, d_variance) = (centred(moments.heat_flux), centred(moments.heat_variance));
        let d_tke = here.gradient(air.tke);
        let d_w2 = self.options.w2tune * (2.0 / 3.0) * d_tke;
        let f0 = tau * beta * beta.squared() * flux * d_variance;
        let f1 = tau * beta.squared() * (flux * d_flux + 0.5 * w2 * d_variance);
        let f2 = tau * beta * (flux * d_w2 + 2.0 * w2 * d_flux);
        let f3 = tau * beta * (w2 * d_flux + flux * d_tke);
        let f4 = tau * w2 * (d_w2 + d_tke);
        let f5 = tau * w2 * d_w2;

        let c = self.options.c_diag_3rd_mom;
        let (a0, a1, a2) = (0.52 / (c * c * (c - 2.0)), 0.87 / (c * c), 0.5 / c);
        let (a3, a4, a5) =
            (0.6 / (c * (c - 2.0)), 2.4 / (3.0 * c + 5.0), 0.6 / (c * (3.0 + 5.0 * c)));
        let (inner, outer) = (1.0 - a3 * n2, 1.0 - (a1 + a3) * n2);
        let x0 = a2 * n2 * inner / outer;
        let y0 = 2.0 * a2 * n2 * x0 / inner;
        let x1 = (a0 * f0 + a1 * f1 + a2 * inner * f2) / outer;
        let y1 = 2.0 * a2 * (n2 * x1 + a0 / a1 * f0 + f1) / inner;
        let omega0 = a4 / (1.0 - a5 * n2);
        let omega1 = omega0 / (2.0 * c);
        let omega2 = omega1 * f3 + 1.25 * omega0 * f4;
        let w3 = (omega0 * x1 + omega1 * y1 + omega2 - 1.2 * x1 - 1.5 * f5)
            / (c - 1.2 * x0 + omega0 * x0 + omega1 * y0);

        w3.abs().above(MOST_SKEWED * (2.0 * w2 * w2.squared()).sqrt()).select(CLIPPED, w3)
    }
}

/// Fluxes run down the gradient, and variances balance their production.
pub struct SecondMoments(pub Closure);

impl Kernel for SecondMoments {
    const NAME: &'static str = "shoc_second_moments";

    fn extent(&self) -> Extent {
        self.0.tiling.levels(self.0.levels + 1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { air, given, moments, options, .. }, k) = (&self.0, at.level());
        let here = closure.interface(at, k);
        let store = |field, inside: Real<B>, at_ground: Real<B>| {
            let value = k.equals(closure.levels).select(at_ground, inside);
            at.store(field, k, k.equals(0).select(0.0, value));
        };

        let (heat, water) = (here.gradient(air.liquid_theta), here.gradient(air.total_water));
        let (heat_flux, water_flux) = (at.load(given.heat_flux, 0), at.load(given.water_flux, 0));
        let diffusivity = here.size(closure.results.heat_diffusivity);
        let viscosity = here.size(air.momentum_diffusivity);
        store(moments.heat_flux, -diffusivity * heat, heat_flux);
        store(moments.water_flux, -diffusivity * water, water_flux);
        store(moments.east_flux, -viscosity * here.gradient(air.east), at.load(given.east_flux, 0));
        store(
            moments.north_flux,
            -viscosity * here.gradient(air.north),
            at.load(given.north_flux, 0),
        );

        let spread = here.size(moments.isotropy) * diffusivity;
        let surface = 0.72 / closure.surface_velocity(at).squared();
        let (heat_variance, water_variance, covariance) = (
            options.thl2tune * spread * heat.squared(),
            options.qw2tune * spread * water.squared(),
            options.qwthl2tune * spread * heat * water,
        );
        store(moments.heat_variance, heat_variance, surface * heat_flux.squared());
        store(moments.water_variance, water_variance, surface * water_flux.squared());
        store(moments.covariance, covariance, 0.5 * surface * heat_flux * water_flux);
    }
}

pub struct ThirdMoment(pub Closure);

impl Kernel for ThirdMoment {
    const NAME: &'static str = "shoc_third_moment";

    fn extent(&self) -> Extent {
        self.0.tiling.levels(self.0.levels + 1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure, k) = (&self.0, at.level());
        let inside = closure.third_moment(at, closure.interface(at, k));
        let is_end = k.equals(0) | k.equals(closure.levels);
        at.store(closure.moments.w_cubed, k, is_end.select(0.0, inside));
    }
}
