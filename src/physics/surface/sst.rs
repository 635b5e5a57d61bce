//! The prescribed sea surface temperature: an aquaplanet's profile, or a file.

use super::{SeaProfile, Surface};
use crate::Result;
use crate::compute::{Backend, Field, Real};
use crate::constants::physics::FREEZING_POINT;
use crate::files::{EARTH, LatLon, Reader};
use crate::grid::Column;
use crate::process::standard::SIN_LATITUDE;
use crate::process::{CLOCK, Call, Clock, Data, Monthly};
use rayon::prelude::*;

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

/// What [`Prescribed`] reads beside the model's fields.
pub fn data(options: &Surface) -> Result<Data> {
    let monthly = SeaFile::open(options)?.map(|file| Box::new(file) as Box<dyn Monthly>);
    Ok(Data { tables: Vec::new(), monthly })
}

/// Twelve monthly means, or one for all, in K.
struct SeaFile(LatLon);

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
