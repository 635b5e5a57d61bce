//! The optics of a file's layers on the model's. The remap is conservative: a column keeps its
//! optical depth of extinction, of scattering, and of scattering times asymmetry.

use super::Quantity;
use super::file::{INTERFACE_TABLE, label};
use super::interpolation::FileLevels;
use crate::compute::{Backend, Field, Index, Real, apart, carry};
use crate::process::standard::P_INT;
use crate::process::{Call, DatedField};

/// Pa; below any ground.
const BOTTOMLESS: f64 = 1e9;
/// Pa; keeps a layer that a low surface pressure has squeezed away from dividing by zero.
const THINNEST: f64 = 1e-6;
/// Makes a mean a plain one where there is no aerosol to weight it.
const LEAST_WEIGHT: f64 = 1e-30;

carry! {
    struct Overlap { layer, sum, weights }
}

pub struct LayerOverlap {
    /// The model's.
    interfaces: Field,
    levels: FileLevels,
    values: DatedField,
    /// The factors of a mean's weight. An optical depth has none, and is a sum.
    weights: Vec<DatedField>,
}

impl LayerOverlap {
    pub fn new(call: &Call, quantity: Quantity) -> Self {
        let weights = match quantity {
            Quantity::Albedo(band) => vec![Quantity::ShortwaveDepth(band)],
            Quantity::Asymmetry(band) => {
                vec![Quantity::ShortwaveDepth(band), Quantity::Albedo(band)]
            }
            _ => Vec::new(),
        };
        let values = call.dated(&label(quantity));
        Self {
            interfaces: call.field(&P_INT),
            levels: FileLevels::new(call, INTERFACE_TABLE, values.levels() + 1),
            values,
            weights: weights.into_iter().map(|it| call.dated(&label(it))).collect(),
        }
    }

    /// Layers are matched by `p / ps`, and the model's first and last take all that lies beyond them.
    #[inline(always)]
    pub fn value<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        apart!({
            let (count, ground) = (self.values.levels(), self.interfaces.levels() - 1);
            let ps = self.levels.surface_pressure(at);
            let stretch = ps / at.load(self.interfaces, ground);
            let top = k.equals(0).select(0.0, stretch * at.load(self.interfaces, k));
            let bottom = stretch * at.load(self.interfaces, k + 1);
            let bottom = k.equals(ground - 1).select(BOTTOMLESS, bottom);
            let layer = self.levels.above(at, top, ps).max(0.0);
            let Overlap { sum, weights, .. } = at.repeat_up_to(
                count,
                Overlap { layer, sum: 0.0.into(), weights: 0.0.into() },
                #[inline(always)]
                |it| {
                    it.layer.below(count as f64)
                        & self.levels.pressure(at, it.layer, ps).below(bottom)
                },
                #[inline(always)]
                |Overlap { layer, sum, weights }| {
                    let upper = self.levels.pressure(at, layer, ps);
                    let thickness =
                        (self.levels.pressure(at, layer + 1.0, ps) - upper).max(THINNEST);
                    let mut weight = ((bottom - upper) / thickness).clamp(0.0, 1.0)
                        - ((top - upper) / thickness).clamp(0.0, 1.0);
                    for factor in &self.weights {
                        weight = weight * factor.gather(at, layer).max(LEAST_WEIGHT);
                    }
                    let sum = sum + weight * self.values.gather(at, layer);
                    Overlap { layer: layer + 1.0, sum, weights: weights + weight }
                },
            );
            if self.weights.is_empty() {
                sum
            } else {
                weights.above(0.0).select(sum / weights, 0.0)
            }
        })
    }
}
