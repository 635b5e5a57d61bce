//! `rayleigh_sponge`: pulls the wind aloft back to a solid-body rotation, so that mountain waves
//! do not reflect from the model's top (Ullrich et al. 2012). It is stepped backward in time.

use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real, Tiling};
use crate::process::standard::{HORIZ_WINDS, P_INT, P_MID, SIN_LATITUDE};
use crate::process::{Call, Declaration, Process};
use std::f64::consts::FRAC_PI_2;

scheme_options! {
    /// The options of `rayleigh_sponge`.
    pub struct RayleighSponge {
        /// `false` leaves the wind alone.
        enabled: bool = true;
        /// The pressure above which it acts, Pa. Its rate grows as the sine squared of the height from there.
        base_pressure: f64 = 10_250.0, 0.01..=100_000.0;
        /// Its time scale at the model's top, s.
        time_scale: f64 = 25.0, 0.001..=1e9;
        /// The wind to the east that it pulls towards, at the equator, m/s.
        equator_wind: f64 = 20.0, -400.0..=400.0;
    }
}

impl Scheme for RayleighSponge {}

impl Process for RayleighSponge {
    fn declare(&self) -> Declaration {
        let (reads, updates) = (vec![P_MID, P_INT, SIN_LATITUDE], vec![HORIZ_WINDS]);
        Declaration { reads, updates, is_forcing: true, ..Declaration::PHYSICS }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        plan.launch(Damp {
            options: self.clone(),
            tiling: call.tiling,
            seconds: call.seconds,
            midpoints: call.field(&P_MID),
            interfaces: call.field(&P_INT),
            sin_latitude: call.field(&SIN_LATITUDE),
            winds: call.field(&HORIZ_WINDS),
        })
    }
}

/// By its Taylor series, which is exact to round-off up to a right angle.
fn sine<B: Backend>(angle: Real<B>) -> Real<B> {
    let term = |rest: Real<B>, n: u32| {
        1.0 - angle.squared() * rest * (1.0 / f64::from(2 * n * (2 * n + 1)))
    };
    angle * (1..=10).rev().fold(1.0.into(), term)
}

struct Damp {
    options: RayleighSponge,
    tiling: Tiling,
    seconds: f64,
    midpoints: Field,
    interfaces: Field,
    sin_latitude: Field,
    winds: Field,
}

impl Kernel for Damp {
    const NAME: &'static str = "rayleigh_sponge";

    fn extent(&self) -> Extent {
        self.tiling.levels(self.midpoints.levels())
    }

    fn run<B: Backend>(&self, at: B) {
        let RayleighSponge { base_pressure, time_scale, equator_wind, .. } = self.options;
        let (k, pressure) = (at.level(), at.load(self.midpoints, at.level()));
        // Some sets of levels reach zero pressure, which is infinitely high.
        let top = at.load(self.interfaces, 0).max(0.1 * at.load(self.midpoints, 0));
        let height = (base_pressure / pressure).ln() / (base_pressure / top).ln();
        let shape = pressure.below(base_pressure).select(sine(FRAC_PI_2 * height).squared(), 0.0);
        let pull = shape * (self.seconds / time_scale);
        let cos_latitude = (1.0 - at.load(self.sin_latitude, 0).squared()).sqrt();
        for (member, target) in [(0, equator_wind * cos_latitude), (1, 0.0.into())] {
            let wind = self.winds.member(member);
            at.store(wind, k, pull.mul_add(target, at.load(wind, k)) / (1.0 + pull));
        }
    }
}
