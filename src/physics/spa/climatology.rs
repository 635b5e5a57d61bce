//! A clean maritime aerosol with no seasons. It lies low, and thins towards the poles.

use super::Quantity;
use crate::compute::{Backend, Field, Index, Real, apart};
use crate::process::Call;
use crate::process::standard::{P_INT, P_MID, SIN_LATITUDE};

/// At the equator: near the ground in 1/kg, and through the whole air at 550 nm.
const NUCLEI: f64 = 1.5e8;
const OPTICAL_DEPTH: f64 = 0.12;
/// The edges of RRTMGP's shortwave bands, 1/cm.
const WAVENUMBERS: [f64; 15] = [
    820.0, 2680.0, 3250.0, 4000.0, 4650.0, 5150.0, 6150.0, 7700.0, 8050.0, 12850.0, 16000.0,
    22650.0, 29000.0, 38000.0, 50000.0,
];

pub struct Climatology {
    quantity: Quantity,
    midpoints: Field,
    interfaces: Field,
    sin_latitude: Field,
}

impl Climatology {
    pub fn new(call: &Call, quantity: Quantity) -> Self {
        let [midpoints, interfaces, sin_latitude] =
            [P_MID, P_INT, SIN_LATITUDE].map(|it| call.field(&it));
        Self { quantity, midpoints, interfaces, sin_latitude }
    }

    #[inline(always)]
    pub fn value<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let ps = at.load(self.interfaces, self.midpoints.levels());
        let load = 1.0 - 2.0 / 3.0 * at.load(self.sin_latitude, 0).squared();
        let above = |k: Index<B>| (at.load(self.interfaces, k) / ps).squared().squared();
        let depth = |factor: f64| apart!(OPTICAL_DEPTH * factor * load * (above(k + 1) - above(k)));
        match self.quantity {
            Quantity::Nuclei => {
                NUCLEI * load * (0.2 + 0.8 * (at.load(self.midpoints, k) / ps).squared())
            }
            // An Angstrom exponent of 1.
            Quantity::ShortwaveDepth(band) => {
                depth(550e-7 * 0.5 * (WAVENUMBERS[band] + WAVENUMBERS[band + 1]))
            }
            Quantity::Albedo(_) => 0.98.into(),
            Quantity::Asymmetry(_) => 0.7.into(),
            Quantity::LongwaveDepth(_) => depth(0.05),
        }
    }
}
