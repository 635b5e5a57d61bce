//! An initial state from profiles against height, which is how single-column cases are published.

use crate::constants::REFERENCE_PRESSURE;
use crate::constants::physics::{DRY_GAS_CONSTANT, HEAT_CAPACITY};
use crate::grid::Levels;
use crate::physics::Profile;
use crate::physics::column::{MOLAR_VIRTUAL_FACTOR, RD_OVER_G};
use crate::settings::options;

options! {
    /// `initial.sounding`. All its water starts as vapour, and condenses in the first step.
    pub struct Sounding {
        /// The surface pressure, Pa.
        ps: f64 = 100_000.0, 30_000.0..=120_000.0;
        /// Initial liquid water potential temperature, K, as pairs of height in m and value. The
        /// profile must reach the model top.
        thetal: Profile = Profile::through(&[[0.0, 288.0], [11e3, 331.0], [20e3, 495.0], [32e3, 885.0], [47e3, 1890.0], [65e3, 3250.0]]);
        /// Initial total water specific humidity, kg/kg, as pairs of height in m and value.
        qw: Profile = Profile::constant(0.0);
        /// Initial zonal wind, m/s, as pairs of height in m and value.
        u: Profile = Profile::constant(0.0);
        /// Initial meridional wind, m/s, as pairs of height in m and value.
        v: Profile = Profile::constant(0.0);
        /// Initial turbulent kinetic energy, m2/s2, as pairs of height in m and value.
        tke: Profile = Profile::constant(0.0);
        /// Ozone volume mixing ratio, mol/mol, as pairs of height in m and value. Default: the climatology.
        o3: Option<Profile> = None;
    }
}

impl Sounding {
    /// Integrates the hydrostatic equation. Returns each level's height, m, and temperature, K,
    /// from the top down.
    fn hydrostatic_column(&self, levels: &Levels) -> Vec<[f64; 2]> {
        let (mut interface_height, mut column) = (0.0, Vec::new());
        for layer in levels.interface_pressures(self.ps).windows(2).rev() {
            let (pressure, dp) = (0.5 * (layer[0] + layer[1]), layer[1] - layer[0]);
            let exner = libm::pow(pressure / REFERENCE_PRESSURE, DRY_GAS_CONSTANT / HEAT_CAPACITY);
            let dz = |height: f64| {
                let virtual_factor = 1.0 + MOLAR_VIRTUAL_FACTOR * self.qw.value(height);
                RD_OVER_G * exner * self.thetal.value(height) * virtual_factor * dp / pressure
            };
            let height =
                (0..20).fold(interface_height, |height, _| interface_height + 0.5 * dz(height));
            column.push([height, exner * self.thetal.value(height)]);
            interface_height += dz(height);
        }
        column.reverse();
        column
    }

    /// Each level's height, m, and Exner function, from the top down.
    pub fn heights_and_exner(&self, levels: &Levels) -> Vec<[f64; 2]> {
        let column = self.hydrostatic_column(levels).into_iter();
        column
            .map(|[height, temperature]| [height, temperature / self.thetal.value(height)])
            .collect()
    }

    /// A field on each level, if the sounding gives it.
    pub fn values(&self, name: &str, levels: &Levels) -> Option<Vec<f64>> {
        let profile = match name {
            "ps" => return Some(vec![self.ps]),
            "T_mid" => {
                return Some(
                    self.hydrostatic_column(levels).iter().map(|level| level[1]).collect(),
                );
            }
            "qv" => &self.qw,
            "U" => &self.u,
            "V" => &self.v,
            "tke" => &self.tke,
            "o3_volume_mix_ratio" => self.o3.as_ref()?,
            _ => return None,
        };
        Some(self.hydrostatic_column(levels).iter().map(|level| profile.value(level[0])).collect())
    }
}
