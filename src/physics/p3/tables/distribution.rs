//! The gamma distribution of ice sizes that has a given mean mass.

use super::particle::Habits;
use libm::{exp, lgamma, log, pow};

/// Of the mean size, m.
pub const SMALLEST: f64 = 2e-6;
pub const LARGEST: f64 = 2e-3;

/// `n(D) = slope^(shape + 1) D^shape exp(-slope D) / Gamma(shape + 1)`: one particle in all.
#[derive(Clone, Copy, PartialEq)]
pub struct Distribution {
    pub shape: f64,
    pub slope: f64,
}

impl Distribution {
    /// The shape follows from the slope (Heymsfield 2003).
    fn with_slope(slope: f64) -> Self {
        Self { shape: (0.076 * pow(slope / 100.0, 0.8) - 2.0).clamp(0.0, 6.0), slope }
    }

    pub fn with_mean_size(self, size: f64) -> Self {
        Self { slope: (self.shape + 1.0) / size, ..self }
    }

    /// The mean mass is not monotonic in the slope, so all of these are tried.
    pub fn candidates() -> Vec<Self> {
        let candidate = |step: u32| {
            let free = Self::with_slope(100.0 * pow(1.0013, step.into()));
            let [least, most] = [LARGEST, SMALLEST].map(|size| free.with_mean_size(size).slope);
            Self { slope: free.slope.clamp(least, most), ..free }
        };
        let mut all: Vec<_> = (1..=9000).map(candidate).collect();
        all.dedup();
        all
    }

    /// `n(D)` at each of these diameters, given with its logarithm, until it has all but vanished.
    pub fn densities(
        self,
        diameters: impl Iterator<Item = (f64, f64)>,
    ) -> impl Iterator<Item = f64> {
        let scale = (self.shape + 1.0) * log(self.slope) - lgamma(self.shape + 1.0);
        let near = diameters.take_while(move |it| self.slope * it.0 < 60.0 || it.0 < 3e-4);
        near.map(move |(diameter, log)| exp(scale + self.shape * log - self.slope * diameter))
    }

    pub fn mean_mass(self, habits: &Habits) -> f64 {
        let ranges = habits.laws.iter().zip(habits.bounds.windows(2));
        let of_habits = ranges.filter(|(_, range)| range[0] < range[1]).map(|(law, range)| {
            let order = self.shape + law.exponent + 1.0;
            let moment =
                exp(lgamma(order) - lgamma(self.shape + 1.0) - law.exponent * log(self.slope));
            let [from, to] = [range[0], range[1]].map(|size| lower_gamma(order, self.slope * size));
            law.coefficient * moment * (to - from)
        });
        of_habits.sum()
    }
}

/// The regularised incomplete gamma function, by its series. The
/// orders here are at most 10, so from 45 on it is 1 to ten digits.
fn lower_gamma(order: f64, x: f64) -> f64 {
    if x == 0.0 || x > 45.0 {
        return x.min(1.0);
    }
    let (mut sum, mut term, mut n) = (1.0, 1.0, order);
    while term > 1e-11 * sum {
        n += 1.0;
        term *= x / n;
        sum += term;
    }
    sum * exp(order * log(x) - x - lgamma(order + 1.0))
}
