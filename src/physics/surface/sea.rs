//! The sea's albedo and its fluxes.

use super::similarity::{Air, Scales};
use super::{Offer, Profile};
use crate::compute::{Backend, Mask, Real};
use crate::constants::physics::HEAT_CAPACITY;

pub const DIFFUSE_ALBEDO: f64 = 0.06;
/// J/m3/K
pub const WATER_HEAT: f64 = 1026.0 * 3996.0;
/// The largest height over the Obukhov length.
const MOST_STABLE: f64 = 10.0;

/// For a sun whose zenith angle has the cosine `mu` (Briegleb et al. 1986).
pub fn direct_albedo<B: Backend>(mu: Real<B>) -> Real<B> {
    0.026 / (mu.pow(1.7) + 0.065) + 0.15 * (mu - 0.1) * (mu - 0.5) * (mu - 1.0)
}

/// Large and Yeager (2009), whose drag stops rising in a hurricane.
fn neutral<B: Backend>(speed: Real<B>, is_stable: Mask<B>) -> Scales<B> {
    let u = speed.clamp(0.25, 33.0);
    let drag = 2.7e-3 / u + 1.42e-4 + 7.64e-5 * u - 3.14807e-13 * (u * u.squared()).squared();
    Scales { wind: drag.sqrt(), heat: is_stable.select(0.018, 0.0327), vapour: 0.0346.into() }
}

pub fn offer<B: Backend>(at: B, air: Air<B>, temperature: Real<B>) -> (Offer<B>, Profile<B>) {
    // Their fit to saturation; salt takes 2% from it.
    let vapour = 0.98 * 640_380.0 * (-5107.4 / temperature).exp() / air.density;
    let layer = air.surface_layer(at, [temperature, vapour], MOST_STABLE, neutral);
    let velocities = layer.velocities(air.speed);
    let offer = Offer {
        temperature,
        evaporation: air.density * velocities.vapour * (vapour - air.vapour),
        heat: air.density * velocities.heat * HEAT_CAPACITY * (temperature - air.temperature),
        drag_velocity: velocities.wind,
        heat_velocity: velocities.heat,
    };
    (offer, (layer, [temperature, vapour]))
}
