//! Where the sun stands during the coming interval of the radiation, and how bright it is.

use crate::compute::{Backend, Extent, Field, Kernel, Real, Tiling};
use crate::process::Clock;
use std::f64::consts::{FRAC_PI_2, PI, TAU};

/// As in E3SM, the March equinox is at noon on the 21st, and the orbit takes 365 days.
const EQUINOX_DAY: f64 = 79.5;
const DAYS_IN_YEAR: f64 = 365.0;

/// Angles are in degrees.
#[derive(Clone, Copy)]
pub struct Orbit {
    pub eccentricity: f64,
    pub obliquity: f64,
    /// The perihelion's longitude from the March equinox, as seen from the sun.
    pub perihelion: f64,
}

impl Orbit {
    /// The Earth's mean elements (Meeus 1998, chapters 22 and 31).
    pub fn of_year(year: u32) -> Self {
        let centuries = (f64::from(year) - 2000.0) / 100.0;
        let series = |[a, b, c]: [f64; 3]| a + centuries * (b + centuries * c);
        Self {
            eccentricity: series([0.016_708_63, -4.2037e-5, -1.267e-7]),
            obliquity: series([23.439_291, -0.013_004_2, -1.6e-7]),
            perihelion: series([102.937_348, 1.719_536_6, 4.5688e-4]),
        }
    }

    /// The sine of the sun's declination, and its light over that at the mean distance.
    fn sun<B: Backend>(self, day: Real<B>) -> (Real<B>, Real<B>) {
        // Anomalies are angles from the perihelion: the true one, and the mean one that grows evenly.
        let (e, nearest) = (self.eccentricity, (self.perihelion + 180.0).to_radians());
        let eccentric =
            libm::atan2(-(1.0 - e * e).sqrt() * libm::sin(nearest), e + libm::cos(nearest));
        let mean =
            (day - EQUINOX_DAY) * (TAU / DAYS_IN_YEAR) + (eccentric - e * libm::sin(eccentric));
        let [once, twice, thrice] = [1.0, 2.0, 3.0].map(|n| (n * mean).sin());
        let anomaly =
            mean + e * (2.0 * once + e * (1.25 * twice + e * (13.0 / 12.0 * thrice - 0.25 * once)));
        let nearness = (1.0 + e * (anomaly + FRAC_PI_2).sin()) / (1.0 - e * e);
        (libm::sin(self.obliquity.to_radians()) * (anomaly + nearest).sin(), nearness.squared())
    }
}

/// The mean of `max(0, steady + swing cos(hour))` while the hour angle grows by `span`.
fn mean_cosine<B: Backend>(steady: Real<B>, swing: Real<B>, hour: Real<B>, span: f64) -> Real<B> {
    let sunset = (-steady / swing.max(1e-12)).clamp(-1.0, 1.0).acos();
    let since_noon = |hour: Real<B>| steady * hour + swing * hour.sin();
    let [(first_day, before), (last_day, after)] = [hour, hour + span].map(|hour| {
        let day = (hour / TAU + 0.5).floor();
        (day, since_noon((hour - TAU * day).clamp(-sunset, sunset)))
    });
    ((2.0 * (last_day - first_day) * since_noon(sunset) + (after - before)) / span).clamp(0.0, 1.0)
}

/// Also names the random numbers of each column's clouds, so that the rest needs no clock.
pub struct PlaceSun {
    pub tiling: Tiling,
    pub orbit: Orbit,
    pub interval_days: f64,
    /// W/m2, and whether that is at the mean distance or for ever.
    pub sunlight: (f64, bool),
    pub fixed_cosine: Option<f64>,
    pub seed: u32,
    pub clock: Field,
    pub sin_latitude: Field,
    pub longitude: Field,
    pub column_number: Field,
    pub cosine: Field,
    pub irradiance: Field,
    pub stream: Field,
}

impl Kernel for PlaceSun {
    const NAME: &'static str = "place_sun";

    fn extent(&self) -> Extent {
        self.tiling.levels(1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (day, k) = (Clock::Day.read(at, self.clock), at.level());
        let (sin_declination, brightness) = self.orbit.sun(day);
        let sin_latitude = at.load(self.sin_latitude, k);
        let swing = ((1.0 - sin_latitude.squared()) * (1.0 - sin_declination.squared())).sqrt();
        let hour = TAU * (day - day.floor()) + at.load(self.longitude, k) - PI;
        let cosine =
            mean_cosine(sin_latitude * sin_declination, swing, hour, TAU * self.interval_days);
        at.store(self.cosine, k, self.fixed_cosine.map_or(cosine, Real::from));
        let (sunlight, follows_orbit) = self.sunlight;
        at.store(
            self.irradiance,
            k,
            if follows_orbit { sunlight * brightness } else { sunlight.into() },
        );

        let of_step = Real::from(f64::from(self.seed)).random(Clock::Step.read(at, self.clock));
        at.store(self.stream, k, of_step.random(at.load(self.column_number, k)));
    }
}
