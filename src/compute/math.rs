//! `exp`, `ln` and `pow` from IEEE primitives alone, because libm and CUDA round differently.

use super::backend::Unary;
use super::{Backend, Real};
use std::f64::consts::{LOG2_E, SQRT_2};

/// ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
const LN2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding and subtracting 1.5 * 2^52 rounds to a whole number.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// 1 / n! for n from 13 down to 2.
const EXP_SERIES: [f64; 12] = {
    let (mut series, mut factorial, mut n) = ([0.0; 12], 1.0, 2);
    while n <= 13 {
        factorial *= n as f64;
        series[13 - n] = 1.0 / factorial;
        n += 1;
    }
    series
};

impl<B: Backend> Real<B> {
    /// Within 1 ulp. Underflows through the denormals to 0, and overflows to infinity.
    #[inline(never)]
    pub fn exp(self) -> Self {
        self.exp_with_tail(0.0.into())
    }

    /// Within 1 ulp. Minus infinity at 0, and NaN below.
    #[inline(never)]
    pub fn ln(self) -> Self {
        self.ln_with_tail().0
    }

    /// Within 2 ulp for exponents up to 10 in size. NaN for a negative base.
    #[inline(always)]
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        self.power(exponent.into())
    }

    #[inline(never)]
    fn power(self, exponent: Self) -> Self {
        let (log, log_tail) = self.ln_with_tail();
        let product = log * exponent;
        let tail = log_tail.mul_add(exponent, log.mul_add(exponent, -product));
        let power = product.exp_with_tail(product.abs().below(1000.0).select(tail, 0.0));
        (exponent.equals(0.0) & self.equals(self)).select(1.0, power)
    }

    /// `exp(self + tail)` for a tail of about the size of `self`'s last bit.
    #[inline(always)]
    fn exp_with_tail(self, tail: Self) -> Self {
        let x = self.clamp(-746.0, 710.0);
        let n = x.mul_add(LOG2_E, ROUNDER) - ROUNDER;
        let r = n.mul_add(-LN2_HIGH, x) + n.mul_add(-LN2_LOW, tail);
        let mut series = Self::from(EXP_SERIES[0]);
        for &coefficient in &EXP_SERIES[1..] {
            series = series.mul_add(r, coefficient);
        }
        // 2^n comes as two factors, since it may not fit a normal number.
        let half = n.mul_add(0.5, ROUNDER) - ROUNDER;
        (series.mul_add(r * r, r) + 1.0)
            * half.unary(Unary::PowerOfTwo)
            * (n - half).unary(Unary::PowerOfTwo)
    }

    /// The logarithm, and what rounding took from it.
    #[inline(always)]
    fn ln_with_tail(self) -> (Self, Self) {
        let denormal = self.below(f64::MIN_POSITIVE);
        let normal = self * denormal.select((1_u64 << 54) as f64, 1.0);
        let mantissa = normal.unary(Unary::Mantissa);
        let halve = mantissa.above(SQRT_2);
        let n = normal.unary(Unary::Exponent) + halve.select(1.0, 0.0) - denormal.select(54.0, 0.0);

        // ln(1 + f) = 2 atanh(s) = f - f^2/2 + s (f^2/2 + 2 s^2/3 + 2 s^4/5 + ...), s = f/(2 + f)
        let f = halve.select(0.5 * mantissa, mantissa) - 1.0;
        let s = f / (2.0 + f);
        let (s2, half_f2) = (s * s, 0.5 * f * f);
        let mut series = Self::from(2.0 / 21.0);
        for odd in [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0] {
            series = series.mul_add(s2, 2.0 / odd);
        }
        let rest = s.mul_add(series.mul_add(s2, half_f2), n.mul_add(LN2_LOW, -half_f2));
        let (head, lost) = (n * LN2_HIGH).add_smaller(f);
        let (log, tail) = head.add_smaller(rest + lost);

        let special =
            self.above(0.0).select(self, self.equals(0.0).select(-f64::INFINITY, f64::NAN));
        ((self.above(0.0) & self.below(f64::INFINITY)).select(log, special), tail)
    }

    /// The sum and its rounding error (Dekker 1971).
    #[inline(always)]
    fn add_smaller(self, smaller: Self) -> (Self, Self) {
        let sum = self + smaller;
        (sum, smaller - (sum - self))
    }
}
