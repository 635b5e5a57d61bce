//! The turbulent length scale, the prognostic equation of turbulent kinetic energy (TKE), and the
//! eddy diffusivities: the counterparts of E3SM's `shoc_length` and `shoc_tke`.

use super::closure::{Closure, MIN_TKE, REFERENCE_THETA};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::VON_KARMAN;
use crate::physics::column::sum_levels;

/// E3SM's `maxtke`, m2/s2.
pub const MAX_TKE: f64 = 50.0;
/// Bounds of the mixing length (`minlen`, `maxlen`), m.
pub const MIN_LENGTH: f64 = 20.0;
pub const MAX_LENGTH: f64 = 20_000.0;
/// Upper bound of the return-to-isotropy time scale (`maxiso`), s.
pub const MAX_ISOTROPY_TIME: f64 = 20_000.0;
/// The time scale `tau` in the mixing length, s.
const EDDY_TURNOVER_TIME: f64 = 400.0;
/// `Ck^3 / Cs^4`, with `Ck = 0.1` and `Cs = 0.15`.
const DISSIPATION_COEFFICIENT: f64 = 0.1 * 0.1 * 0.1 / (0.15 * 0.15 * 0.15 * 0.15);
/// Where the lowest level is colder than this, in K, the PBL takes the shear-based diffusivities of
/// a stable boundary layer, to prevent runaway cooling.
const COLD_PBL_TEMPERATURE: f64 = 182.0;
/// E3SM's `Ckh_s` and `Ckm_s`.
pub const COLD_PBL_COEFFICIENT: f64 = 0.1;

/// Column-wide quantities that every level uses.
#[derive(Clone, Copy)]
struct ColumnScales<B: Backend> {
    /// The asymptotic length scale of Blackadar (1962), m: design document, eq. 4.
    asymptotic_length: Real<B>,
    /// The stability correction of the return-to-isotropy time: design document, eqs. 15 and 16.
    lambda: Real<B>,
    /// The PBL height plus a transition layer where the PBL is very cold, and otherwise zero, m.
    cold_pbl_depth: Real<B>,
}

impl Closure {
    /// Squared Brunt-Vaisala frequency, `N^2 = (g / theta_v) d(theta_v)/dz`, 1/s2: design
    /// document, eq. 5.
    #[inline]
    fn brunt_vaisala_squared<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let theta_v = self.inputs.theta_v;
        let theta_v_difference = self.interface(at, k).non_negative(theta_v)
            - self.interface(at, k + 1).non_negative(theta_v);
        GRAVITY / at.load(theta_v, k) * theta_v_difference / self.dz(at, k)
    }

    /// `0.1 S^2`, 1/s2, where the squared shear `S^2` (design document, eq. 11) is zero at the model
    /// top and at the surface. E3SM's `compute_shr_prod` has the same factor.
    #[inline]
    fn scaled_shear<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let at_interface = |k: Index<B>| {
            let interface = self.interface(at, k);
            let (du_dz, dv_dz) =
                (interface.gradient(self.state.u), interface.gradient(self.state.v));
            (k.equals(0) | k.equals(self.levels)).select(0.0, du_dz.squared() + dv_dz.squared())
        };
        0.1 * self.midpoint(at, k).interpolate(at_interface).max(0.0)
    }

    #[inline]
    fn column_scales<B: Backend>(&self, at: B, terms: Field) -> ColumnScales<B> {
        let (options, lowest) = (&self.options, self.lowest());
        let sqrt_tke_dz = |k| at.load(self.state.tke, k).sqrt() * self.dz(at, k);
        let height_moment =
            sum_levels(at, terms, |k| sqrt_tke_dz(k) * at.load(self.inputs.midpoint_height, k));
        let integrated_n2 = sum_levels(at, terms, |k| {
            let is_low = at.load(self.pressures.midpoints, k).above(80_000.0);
            is_low.select(self.dz(at, k) * at.load(self.moments.brunt_vaisala_squared, k), 0.0)
        });
        let excess = integrated_n2 / GRAVITY - options.lambda_thresh;
        let lambda = options.lambda_low + options.lambda_slope * excess;
        let is_cold_pbl = self.mean_temperature(at, lowest).below(COLD_PBL_TEMPERATURE);
        ColumnScales {
            asymptotic_length: 0.1 * height_moment / sum_levels(at, terms, sqrt_tke_dz),
            lambda: lambda.min(options.lambda_high).max(options.lambda_low),
            cold_pbl_depth: at.when(is_cold_pbl, 0.0.into(), |_| self.pbl_height(at) + 200.0),
        }
    }

    /// The turbulent length scale of Bogenschutz and Krueger (2013), m: design document, eq. 3.
    fn mixing_length<B: Backend>(&self, at: B, k: Index<B>, column: ColumnScales<B>) -> Real<B> {
        let (tke, height) = (at.load(self.state.tke, k), at.load(self.inputs.midpoint_height, k));
        let eddy_length = EDDY_TURNOVER_TIME * tke.sqrt();
        let inverse_square = 1.0 / (eddy_length * VON_KARMAN * height)
            + 1.0 / (eddy_length * column.asymptotic_length)
            + 0.01 * at.load(self.moments.brunt_vaisala_squared, k).max(0.0) / tke;
        let length = 2.8284 / self.options.length_fac / inverse_square.sqrt();
        length.clamp(MIN_LENGTH, MAX_LENGTH).min(at.load(self.cell_size, 0))
    }

    #[inline]
    fn advance_level<B: Backend>(&self, at: B, k: Index<B>, column: ColumnScales<B>) {
        let (Self { state, options, .. }, length) = (self, self.mixing_length(at, k, column));
        let (tke, scaled_shear) = (at.load(state.tke, k), self.scaled_shear(at, k));

        // Design document, eqs. 9 and 10. The dynamics advects TKE, and the diffusion transports it.
        let shear_production = at.load(state.momentum_diffusivity, k) * scaled_shear;
        let buoyant_production = GRAVITY / REFERENCE_THETA * at.load(state.buoyancy_flux, k);
        let production = shear_production + buoyant_production;
        let dissipation = DISSIPATION_COEFFICIENT * tke * tke.sqrt() / length;
        let tke = tke + self.dt * (production.max(0.0) - dissipation);
        let tke = tke.clamp(MIN_TKE, MAX_TKE);

        // Return-to-isotropy time scale, shortened by stable stratification: eq. 14.
        let tau = 2.0 * tke / dissipation;
        let lambda_n2 = column.lambda * at.load(self.moments.brunt_vaisala_squared, k).max(0.0);
        let isotropy_time = (tau / (1.0 + lambda_n2 * tau.squared())).min(MAX_ISOTROPY_TIME);

        // Eddy diffusivities: eqs. 12 and 13, or 18 and 19 in a very cold PBL.
        let is_cold_pbl = at.load(self.inputs.midpoint_height, k).below(column.cold_pbl_depth);
        let shear_diffusivity = COLD_PBL_COEFFICIENT * length.squared() * scaled_shear.sqrt();
        let diffusivity = |coefficient: f64| {
            is_cold_pbl.select(shear_diffusivity, coefficient * isotropy_time * tke)
        };
        at.store(self.outputs.heat_diffusivity, k, diffusivity(options.coeff_kh));
        at.store(state.momentum_diffusivity, k, diffusivity(options.coeff_km));
        at.store(state.tke, k, tke);
        at.store(self.moments.isotropy_time, k, isotropy_time);
        if self.stores_extras {
            at.store(self.moments.mixing_length, k, length);
        }
    }
}

pub struct AdvanceTke {
    pub closure: Closure,
    /// Receives the column's initial energy for the energy fixer, J/m2.
    pub energy: Field,
}

impl Kernel for AdvanceTke {
    const NAME: &'static str = "shoc_turbulence";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { state, .. }, levels) = (&self.closure, self.closure.levels);
        let terms = at.array("terms", levels);
        at.store(self.energy, 0, closure.column_energy(at, terms));
        at.each_level(0..levels, |k| {
            at.store(state.tke, k, at.load(state.tke, k).max(MIN_TKE));
            at.store(
                closure.moments.brunt_vaisala_squared,
                k,
                closure.brunt_vaisala_squared(at, k),
            );
        });
        let column = closure.column_scales(at, terms);
        at.each_level(0..levels, |k| closure.advance_level(at, k, column));
    }
}
