//! The sea: its temperature, its albedo and its fluxes.

use super::similarity::{Air, Scales};
use super::{Offer, SeaProfile, Surface};
use crate::Result;
use crate::compute::{Backend, Field, Mask, Real};
use crate::constants::physics::{FREEZING_POINT, HEAT_CAPACITY};
use crate::files::{EARTH, LatLon, Reader};
use crate::grid::Column;
use crate::process::standard::SIN_LATITUDE;
use crate::process::{CLOCK, Call, Clock, Monthly};
use rayon::prelude::*;

pub const DIFFUSE_ALBEDO: f64 = 0.06;
/// J/m3/K
pub const WATER_HEAT: f64 = 1026.0 * 3996.0;
/// The largest height over the Obukhov length.
const MOST_STABLE: f64 = 10.0;
const MONTHS: &str = "sea temperature";

/// The sea's warmth at the equator, above freezing, K.
const EQUATOR_WARMTH: f64 = 27.0;

/// The control profile of Neale and Hoskins (2000), K: `27 (1 - sin^2(1.5 lat))` Celsius within
/// 60 degrees of the equator, and 0 beyond.
pub fn sea_temperature(latitude: f64) -> f64 {
    let cosine = libm::cos(1.5 * latitude).max(0.0);
    FREEZING_POINT + EQUATOR_WARMTH * cosine * cosine
}

/// [`sea_temperature`] in a kernel, which has no sine: `cos^2(1.5 lat) = (1 + 4 c^3 - 3 c) / 2`
/// for `c = cos(lat)`.
pub fn control_temperature<B: Backend>(sin_latitude: Real<B>) -> Real<B> {
    let c = (1.0 - sin_latitude.squared()).max(0.25).sqrt();
    FREEZING_POINT + EQUATOR_WARMTH / 2.0 * (1.0 + c * (4.0 * c * c - 3.0))
}

/// Twelve monthly means, or one for all, in K.
pub struct SeaFile(LatLon);

impl SeaFile {
    /// None where a formula gives the temperature.
    pub fn open(options: &Surface) -> Result<Option<Self>> {
        let file = match (&options.sst_filename, options.sst_profile) {
            (Some(path), _) => Reader::open(path)?,
            (None, SeaProfile::Earth) => Reader::built_in(EARTH)?,
            (None, _) => return Ok(None),
        };
        let usual = ["sst", "tos", "sst_cpl", "ts"].into_iter();
        let mut found = usual.flat_map(|it| {
            file.names().into_iter().filter(move |name| name.eq_ignore_ascii_case(it))
        });
        let name = options.sst_variable.clone().or_else(|| found.next()).ok_or_else(|| {
            file.error(
                "has no `sst`, `tos`, `sst_cpl` or `ts`. Name its variable in surface.sst_variable",
            )
        })?;
        let mut data = LatLon::read(&file, &name, &[1, 12])?;
        // No sea is as warm as 100 Celsius, or as cold as 100 K.
        let is_kelvin = data.records.iter().flatten().any(|&it| it > 100.0);
        let zero = if is_kelvin { 0.0 } else { FREEZING_POINT };
        for value in data.records.iter_mut().flatten() {
            if !(250.0..=330.0).contains(&(*value + zero)) {
                return Err(file.error(format!(
                    "`{name}` holds {value}, which is no sea's temperature. Give K or degrees Celsius, \
                     and mark land with the variable's _FillValue"
                )));
            }
            *value += zero;
        }
        Ok(Some(Self(data)))
    }
}

impl Monthly for SeaFile {
    fn fields(&self) -> Vec<(String, usize)> {
        vec![(MONTHS.into(), 1)]
    }

    fn is_mid_month(&self) -> bool {
        true
    }

    fn read(&self, month: usize, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let record = month % self.0.records.len();
        Ok(vec![
            columns.par_iter().map(|it| self.0.at(record, it.latitude, it.longitude)).collect(),
        ])
    }
}

/// Where the sea's given temperature comes from.
pub enum Prescribed {
    Aquaplanet { sin_latitude: Field, is_qobs: bool },
    Months { months: [Field; 2], clock: Field },
}

impl Prescribed {
    pub fn new(options: &Surface, call: &Call) -> Self {
        if options.sst_filename.is_some() || options.sst_profile == SeaProfile::Earth {
            return Self::Months { months: call.months(MONTHS), clock: call.data(CLOCK) };
        }
        let is_qobs = options.sst_profile == SeaProfile::Qobs;
        Self::Aquaplanet { sin_latitude: call.field(&SIN_LATITUDE), is_qobs }
    }

    pub fn temperature<B: Backend>(&self, at: B) -> Real<B> {
        match *self {
            Self::Months { months: [first, next], clock } => {
                at.load(first, 0).towards(at.load(next, 0), Clock::SinceMidMonth.read(at, clock))
            }
            Self::Aquaplanet { sin_latitude, is_qobs } => {
                let control = control_temperature(at.load(sin_latitude, 0));
                // Qobs has the mean of `s` and `s^2`, where the control has `s = sin^2(1.5 lat)`.
                let s = 1.0 - (control - FREEZING_POINT) / EQUATOR_WARMTH;
                if is_qobs { control + 0.5 * EQUATOR_WARMTH * (s - s.squared()) } else { control }
            }
        }
    }
}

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

pub fn offer<B: Backend>(at: B, air: Air<B>, temperature: Real<B>) -> Offer<B> {
    // Their fit to saturation; salt takes 2% from it.
    let vapour = 0.98 * 640_380.0 * (-5107.4 / temperature).exp() / air.density;
    let velocities = air.velocities(at, [temperature, vapour], MOST_STABLE, neutral);
    Offer {
        temperature,
        evaporation: air.density * velocities.vapour * (vapour - air.vapour),
        heat: air.density * velocities.heat * HEAT_CAPACITY * (temperature - air.temperature),
        drag_velocity: velocities.wind,
        heat_velocity: velocities.heat,
    }
}
