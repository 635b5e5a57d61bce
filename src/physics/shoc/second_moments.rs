//! Diagnostic second moments: turbulent fluxes, variances and the covariance of `theta_l` and `qw`.
//! This is the counterpart of E3SM's `diag_second_shoc_moments`.

use super::closure::{Closure, MIN_USTAR, REFERENCE_THETA};
use crate::compute::{Backend, Extent, Index, Kernel, Real};
use crate::constants::GRAVITY;

impl Closure {
    /// Vertical velocity variance at a midpoint, m2/s2: design document, eq. 29.
    #[inline(always)]
    pub fn w_variance<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        self.options.w2tune * (2.0 / 3.0) * at.load(self.state.tke, k)
    }

    /// The surface-layer velocity scale `sqrt(u*^2 + 0.3 w*^2)` of André et al. (1978), m/s. As in
    /// E3SM, the convective velocity `w*` is evaluated for a depth of 1 m.
    fn surface_velocity<B: Backend>(&self, at: B) -> Real<B> {
        let upward_heat_flux = at.load(self.inputs.theta_l_flux, 0).max(0.0);
        let w_star = (GRAVITY / REFERENCE_THETA * upward_heat_flux).cbrt();
        (self.kinematic_stress(at) + 0.3 * w_star.squared()).sqrt().max(MIN_USTAR)
    }
}

/// On interfaces. Every moment is zero at the model top.
pub struct SecondMoments(pub Closure);

impl Kernel for SecondMoments {
    const NAME: &'static str = "shoc_second_moments";

    fn extent(&self) -> Extent {
        self.0.tiling.levels(self.0.levels + 1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { state, inputs, moments, options, .. }, k) = (&self.0, at.level());
        let interface = closure.interface(at, k);
        let store = |field, interior: Real<B>, at_surface: Real<B>| {
            let value = k.equals(closure.levels).select(at_surface, interior);
            at.store(field, k, k.equals(0).select(0.0, value));
        };

        // Downgradient fluxes: design document, eq. 25.
        let (theta_l_gradient, qw_gradient) =
            (interface.gradient(state.theta_l), interface.gradient(state.qw));
        let (theta_l_flux, qw_flux) = (at.load(inputs.theta_l_flux, 0), at.load(inputs.qw_flux, 0));
        let diffusivity = interface.non_negative(closure.outputs.heat_diffusivity);
        store(moments.theta_l_flux, -diffusivity * theta_l_gradient, theta_l_flux);
        store(moments.qw_flux, -diffusivity * qw_gradient, qw_flux);
        if closure.stores_extras {
            let viscosity = interface.non_negative(state.momentum_diffusivity);
            store(
                moments.u_flux,
                -viscosity * interface.gradient(state.u),
                at.load(inputs.u_flux, 0),
            );
            store(
                moments.v_flux,
                -viscosity * interface.gradient(state.v),
                at.load(inputs.v_flux, 0),
            );
        }

        // Variances and covariance from a balance of production and dissipation: eqs. 26 to 28.
        // Their surface values are those of André et al. (1978).
        let tau_kh = interface.non_negative(moments.isotropy_time) * diffusivity;
        let surface_factor = 0.72 / closure.surface_velocity(at).squared();
        let (theta_l_variance, qw_variance, qw_theta_l_covariance) = (
            options.thl2tune * tau_kh * theta_l_gradient.squared(),
            options.qw2tune * tau_kh * qw_gradient.squared(),
            options.qwthl2tune * tau_kh * theta_l_gradient * qw_gradient,
        );
        store(moments.theta_l_variance, theta_l_variance, surface_factor * theta_l_flux.squared());
        store(moments.qw_variance, qw_variance, surface_factor * qw_flux.squared());
        store(
            moments.qw_theta_l_covariance,
            qw_theta_l_covariance,
            0.5 * surface_factor * theta_l_flux * qw_flux,
        );
    }
}
