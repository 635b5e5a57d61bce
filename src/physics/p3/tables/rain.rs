//! The rain table: sums over the sizes of drops, for a shape of 1.

use crate::compute::{Backend, Real};
use rayon::prelude::*;
use std::f64::consts::PI;
use std::sync::LazyLock;

pub const DIAMETERS: usize = 300;

/// Every sum over one size is a midpoint sum over so many bins of this width, m.
pub const BINS: usize = 10_000;
pub const BIN_WIDTH: f64 = 2e-6;

/// For each mean diameter, the speeds of the number and of the mass, and the ventilation.
pub static TABLE: LazyLock<Vec<[f64; 3]>> = LazyLock::new(|| {
    let diameters = (0..BINS).map(|bin| (bin as f64 + 0.5) * BIN_WIDTH);
    let drops: Vec<_> = diameters.map(|diameter| (diameter, fall_speed(diameter))).collect();
    (0..DIAMETERS).into_par_iter().map(|node| entries(&drops, 2.0 / diameter_at(node))).collect()
});

/// The nodes lie 10 microns apart from 5 to 195, and then 30.
fn diameter_at(node: usize) -> f64 {
    let node = node as f64;
    1e-6 * (5.0 + 10.0 * node).max(195.0 + 30.0 * (node - 19.0))
}

/// The inverse of that.
#[inline(always)]
pub fn position<B: Backend>(diameter: Real<B>) -> Real<B> {
    diameter.mul_add(1e5, -0.5).min(diameter.mul_add(1e5 / 3.0, 12.5))
}

/// kg
pub fn drop_mass(diameter: f64) -> f64 {
    PI / 6.0 * 997.0 * diameter * diameter * diameter
}

/// m/s at sea level, by powers of the mass in grams.
pub fn fall_speed(diameter: f64) -> f64 {
    let root = libm::cbrt(1000.0 * drop_mass(diameter));
    match diameter {
        ..134.43e-6 => 4579.5 * root * root,
        ..1511.64e-6 => 49.62 * root,
        ..3477.84e-6 => 17.32 * root.sqrt(),
        _ => 9.17,
    }
}

fn entries(drops: &[(f64, f64)], slope: f64) -> [f64; 3] {
    let [mut number, mut number_flux, mut mass, mut mass_flux, mut ventilation] = [0.0; 5];
    // Beyond this the terms are far below the sums' last bit.
    for &(diameter, speed) in drops.iter().take_while(|drop| slope * drop.0 < 80.0) {
        let count = diameter * libm::exp(-slope * diameter) * BIN_WIDTH;
        let weight = count * diameter * diameter * diameter;
        number += count;
        number_flux += count * speed;
        mass += weight;
        mass_flux += weight * speed;
        ventilation += count * diameter * (speed * diameter).sqrt();
    }
    [number_flux / number, mass_flux / mass, slope * slope * ventilation]
}
