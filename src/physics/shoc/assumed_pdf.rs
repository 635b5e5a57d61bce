//! Cloud fraction, cloud liquid and the buoyancy flux from the assumed PDF: the counterpart of
//! E3SM's `shoc_assumed_pdf`.
//!
//! The joint probability density function (PDF) of `w`, `theta_l` and `qw` is the Analytic Double
//! Gaussian 1 (ADG1) of Larson et al. (2002), also used by Golaz et al. (2002). Its two components
//! are fitted to the diagnosed moments. Equation numbers are those of the design document.

use super::closure::{Closure, LV_OVER_CP, MIN_TKE, REFERENCE_THETA};
use crate::compute::{Backend, Condition, Extent, Index, Kernel, Mask, Real, carry, outlined};
use crate::constants::physics::{DRY_GAS_CONSTANT, LATENT_HEAT, VAPOUR_GAS_CONSTANT};
use crate::physics::column::thermodynamics::vapour_pressure_over_water;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// Smaller standard deviations are treated as zero: of `w` (m/s), `theta_l` (K) and `qw` (kg/kg).
const W_TOLERANCE: f64 = 0.02;
const THETA_L_TOLERANCE: f64 = 0.01;
const QW_TOLERANCE: f64 = 1e-4;
/// `1 - sigma_w_tilde^2`: the fraction of the variance of `w` that lies between the components.
const BETWEEN_VARIANCE_FRACTION: f64 = 0.6;
/// Lower bound of a component's liquid water temperature, K.
const MIN_TEMPERATURE: f64 = 100.0;
/// `Rd / Rv`
const EPSILON: f64 = DRY_GAS_CONSTANT / VAPOUR_GAS_CONSTANT;

/// The PDF of vertical velocity. Component 0 is the updraft, and component 1 the downdraft.
struct DoubleGaussian<B: Backend> {
    /// Whether the variance of `w` is below its tolerance.
    is_degenerate: Mask<B>,
    /// The mixture fractions, `a` and `1 - a`.
    weights: [Real<B>; 2],
    /// Each component's mean `w'`, normalized by `std_dev`.
    w_tilde: [Real<B>; 2],
    /// Of `w`, m/s.
    std_dev: Real<B>,
    skewness: Real<B>,
}

/// The distribution of a scalar within one component.
#[derive(Clone, Copy)]
struct Gaussian<B: Backend> {
    /// The component's mean minus the grid mean.
    offset: Real<B>,
    std_dev: Real<B>,
}

impl<B: Backend> DoubleGaussian<B> {
    /// Eqs. 39 to 41 (`shoc_assumed_pdf_vv_parameters`).
    #[inline(always)]
    fn new(variance: Real<B>, third_moment: Real<B>) -> Self {
        let (is_degenerate, std_dev) =
            (variance.at_most(W_TOLERANCE * W_TOLERANCE), variance.sqrt());
        let skewness = is_degenerate.select(0.0, third_moment / (variance * std_dev));
        let denominator =
            4.0 * BETWEEN_VARIANCE_FRACTION * BETWEEN_VARIANCE_FRACTION * BETWEEN_VARIANCE_FRACTION
                + skewness.squared();
        let a = (0.5 * (1.0 - skewness / denominator.sqrt())).clamp(0.01, 0.99);
        let updraft = (BETWEEN_VARIANCE_FRACTION * (1.0 - a) / a).sqrt();
        let w_tilde = [updraft, -BETWEEN_VARIANCE_FRACTION / updraft];
        Self { is_degenerate, weights: [a, 1.0 - a], w_tilde, std_dev, skewness }
    }

    /// The grid mean of a value given for each component: eq. 49.
    #[inline(always)]
    fn mean(&self, value: impl Fn(usize) -> Real<B>) -> Real<B> {
        self.weights[0] * value(0) + self.weights[1] * value(1)
    }

    /// The component means (eqs. 42 and 43) and widths (eqs. 44 to 46) of a scalar with this
    /// vertical flux and variance. If it `is_skewed`, its skewness rises from 0 to 1.2 times that
    /// of `w` as the normalized means separate from 0.2 to 0.4.
    #[inline(always)]
    fn scalar_components(
        &self,
        flux: Real<B>,
        variance: Real<B>,
        tolerance: f64,
        is_skewed: bool,
    ) -> [Gaussian<B>; 2] {
        let std_dev = variance.sqrt().max(tolerance);
        let correlation = (flux / (self.std_dev * std_dev)).clamp(-1.0, 1.0);
        let means = [-correlation / self.w_tilde[1], -correlation / self.w_tilde[0]];
        let skewness = match is_skewed {
            true => 1.2 * self.skewness * ((means[1] - means[0]).abs() * 5.0 - 1.0).clamp(0.0, 1.0),
            false => 0.0.into(),
        };
        let second_residual = 1.0 - self.mean(|n| means[n].squared());
        let third_residual = skewness - self.mean(|n| means[n] * means[n].squared());
        let is_uniform = self.is_degenerate | variance.at_most(tolerance * tolerance);
        let component = |n: usize| {
            outlined!({
                let separation = means[1 - n] - means[n];
                let relative_variance = (3.0 * means[1 - n] * second_residual - third_residual)
                    / (3.0 * self.weights[n] * separation);
                let relative_variance =
                    separation.equals(0.0).select(1.0, relative_variance.clamp(0.0, 100.0));
                Gaussian {
                    offset: is_uniform.select(0.0, means[n] * std_dev),
                    std_dev: is_uniform.select(0.0, (relative_variance * variance).sqrt()),
                }
            })
        };
        [component(0), component(1)]
    }

    /// The within-component correlation of two scalars, equal in both components: eq. 47.
    #[inline(always)]
    fn correlation(
        &self,
        a: [Gaussian<B>; 2],
        b: [Gaussian<B>; 2],
        covariance: Real<B>,
    ) -> Real<B> {
        let std_dev_product = self.mean(|n| a[n].std_dev * b[n].std_dev);
        let within = covariance - self.mean(|n| a[n].offset * b[n].offset);
        std_dev_product.equals(0.0).select(0.0, (within / std_dev_product).clamp(-1.0, 1.0))
    }
}

carry! {
    /// The cloud fraction and cloud liquid (kg/kg) within one component.
    struct ComponentCloud {
        fraction,
        ql,
        /// The mean of `ql^2`.
        ql_second_moment,
    }
}

impl<B: Backend> ComponentCloud<B> {
    /// Integrates over the saturated part of a Gaussian saturation excess of mean `s`: eqs. 51
    /// and 52.
    #[inline(always)]
    fn new(s: Real<B>, std_dev: Real<B>, qw: Real<B>) -> Self {
        let is_delta = std_dev.at_most(100.0 * f64::MIN_POSITIVE.sqrt());
        let scaled = s * FRAC_1_SQRT_2 / std_dev;
        let fraction = is_delta.select(s.above(0.0).select(1.0, 0.0), 0.5 * (1.0 + scaled.erf()));
        let tail = 0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI * std_dev * (-scaled.squared()).exp();
        let ql = s * fraction + is_delta.select(0.0, tail);
        let is_clear = fraction.equals(0.0) | ql.at_most(0.0);
        let fraction = is_clear.select(0.0, fraction);
        let ql = is_clear.select(0.0, ql).min(qw);
        Self { fraction, ql, ql_second_moment: s * ql + fraction * std_dev.squared() }
    }
}

impl Closure {
    /// Condensation in one component, with saturation linearized about its liquid water
    /// temperature: eqs. 53 to 56 (`shoc_assumed_pdf_compute_s`).
    #[inline(always)]
    fn condense<B: Backend>(
        &self,
        at: B,
        (k, component): (Index<B>, usize),
        [theta_l, qw]: [Gaussian<B>; 2],
        correlation: Real<B>,
    ) -> ComponentCloud<B> {
        let exner = 1.0 / at.load(self.inputs.inverse_exner, k);
        let temperature = (at.load(self.state.theta_l, k) + theta_l.offset) * exner;
        if self.checks_pdf_temperature {
            let field = [
                "temperature of the assumed PDF's updraft",
                "temperature of the assumed PDF's downdraft",
            ][component];
            let condition = Condition { field, bound: "must be above 0 K" };
            at.require(temperature.above(0.0), temperature, k, condition);
        }
        let temperature = temperature.max(MIN_TEMPERATURE);
        let es = vapour_pressure_over_water(temperature);
        let qs = 0.622 * es / (at.load(self.pressures.midpoints, k) - es).max(es);
        let beta = LATENT_HEAT * LV_OVER_CP / VAPOUR_GAS_CONSTANT / temperature.squared();

        let component_qw = at.load(self.state.qw, k) + qw.offset;
        let c_qw = 1.0 / (1.0 + beta * qs);
        let qs_linearised = qs * (1.0 + beta * component_qw) * c_qw;
        let c_theta_l = qs_linearised * c_qw * beta * exner / LV_OVER_CP;
        let (theta_l_term, qw_term) = (c_theta_l * theta_l.std_dev, c_qw * qw.std_dev);
        let variance =
            theta_l_term.squared() + qw_term.squared() - 2.0 * correlation * theta_l_term * qw_term;
        ComponentCloud::new(component_qw - qs_linearised, variance.max(0.0).sqrt(), component_qw)
    }
}

pub struct AssumedPdf(pub Closure);

impl Kernel for AssumedPdf {
    const NAME: &'static str = "shoc_clouds";
    const USES_AVX512: bool = true;

    fn extent(&self) -> Extent {
        self.0.tiling.levels(self.0.levels)
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { state, inputs, moments, outputs, .. }, k) = (&self.0, at.level());
        let (midpoint, w_variance) = (closure.midpoint(at, k), closure.w_variance(at, k));
        let (theta_l_flux, qw_flux) =
            (midpoint.value(moments.theta_l_flux), midpoint.value(moments.qw_flux));
        let pdf = DoubleGaussian::new(w_variance, midpoint.value(moments.w_third_moment));
        let theta_l = pdf.scalar_components(
            theta_l_flux,
            midpoint.non_negative(moments.theta_l_variance),
            THETA_L_TOLERANCE,
            false,
        );
        let qw = pdf.scalar_components(
            qw_flux,
            midpoint.non_negative(moments.qw_variance),
            QW_TOLERANCE,
            true,
        );
        let correlation =
            pdf.correlation(theta_l, qw, midpoint.value(moments.qw_theta_l_covariance));

        let cloud = |n: usize| closure.condense(at, (k, n), [theta_l[n], qw[n]], correlation);
        let are_identical = theta_l[0].offset.equals(0.0) & qw[0].offset.equals(0.0);
        let updraft = cloud(0);
        let clouds = [updraft, at.when(!are_identical, updraft, |_| cloud(1))];
        // Only round-off could make the liquid exceed the total water.
        let ql = pdf.mean(|n| clouds[n].ql).min(at.load(state.qw, k)).max(0.0);
        let ql_variance = pdf.mean(|n| clouds[n].ql_second_moment) - ql.squared();

        // As in E3SM, a degenerate PDF takes the resolved `w` in place of the normalized one.
        let w_tilde = |n: usize| pdf.is_degenerate.select(at.load(inputs.w, k), pdf.w_tilde[n]);
        let ql_flux = pdf.std_dev * pdf.mean(|n| w_tilde(n) * clouds[n].ql);
        // The buoyancy flux: eq. 50.
        let ql_coefficient =
            LV_OVER_CP * at.load(inputs.inverse_exner, k) - REFERENCE_THETA / EPSILON;
        let qw_coefficient = (1.0 - EPSILON) / EPSILON * REFERENCE_THETA;
        let buoyancy_flux = theta_l_flux + qw_coefficient * qw_flux + ql_coefficient * ql_flux;

        at.store(state.buoyancy_flux, k, buoyancy_flux);
        at.store(state.ql, k, ql);
        at.store(state.tke, k, at.load(state.tke, k).max(MIN_TKE));
        if closure.stores_diagnostics {
            at.store(outputs.cloud_fraction, k, pdf.mean(|n| clouds[n].fraction).min(1.0));
            at.store(outputs.w_variance, k, w_variance);
            at.store(moments.ql_variance, k, ql_variance.max(0.0));
        }
        if closure.stores_extras {
            at.store(moments.ql_flux, k, ql_flux);
        }
    }
}
