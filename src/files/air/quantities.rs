//! The quantities of an [`AirFile`](super::AirFile), and the names that files give them.

use crate::Error;
use crate::constants::GRAVITY;
use crate::files::{Expected, Reader};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Temperature,
    ZonalWind,
    MeridionalWind,
    SpecificHumidity,
    RelativeHumidity,
    CloudLiquid,
    CloudIce,
    Geopotential,
    Pressure,
    SurfacePressure,
    SurfaceGeopotential,
}

use Quantity::*;

impl Quantity {
    /// What messages call it, and its names in ERA5, EAMxx, EAM, CMIP, NCEP's and MERRA-2's files
    /// and among CF's standard names.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Temperature => ("temperature", "t temperature T_mid ta air air_temperature"),
            ZonalWind => ("zonal wind", "u u_component_of_wind ua uwnd eastward_wind"),
            MeridionalWind => ("meridional wind", "v v_component_of_wind va vwnd northward_wind"),
            SpecificHumidity => ("specific humidity", "q specific_humidity qv hus shum"),
            RelativeHumidity => ("relative humidity", "r relative_humidity RELHUM hur rhum rh"),
            CloudLiquid => {
                ("cloud liquid", "clwc specific_cloud_liquid_water_content qc CLDLIQ clw ql")
            }
            CloudIce => ("cloud ice", "ciwc specific_cloud_ice_water_content qi CLDICE cli"),
            Geopotential => ("geopotential", "z geopotential Z3 zg hgt gh H geopotential_height"),
            Pressure => ("pressure", "p_mid PMID pfull PL air_pressure"),
            SurfacePressure => ("surface pressure", "sp surface_pressure ps surface_air_pressure"),
            SurfaceGeopotential => (
                "surface geopotential",
                "phis geopotential_at_surface z orog surface_geopotential surface_altitude",
            ),
        }
    }

    /// The bounds allow for the undershoots of spectral and packed data.
    pub(super) fn expected(self) -> Expected {
        let geopotential = Expected::unit("m2/s2").or("m", GRAVITY);
        match self {
            Temperature => Expected::unit("K").within(100.0, 400.0),
            ZonalWind | MeridionalWind => Expected::unit("m/s").within(-400.0, 400.0),
            SpecificHumidity | CloudLiquid | CloudIce => Expected::unit("kg/kg").within(-2e-3, 0.1),
            RelativeHumidity => Expected::unit("%").within(-30.0, 300.0),
            Geopotential => geopotential.within(-2e4, 2e6),
            Pressure => Expected::unit("Pa").within(1e-4, 120_000.0),
            SurfacePressure => Expected::unit("Pa").within(30_000.0, 120_000.0),
            SurfaceGeopotential => geopotential.within(-1e4, 1e5),
        }
    }

    pub fn is_at_surface(self) -> bool {
        matches!(self, SurfacePressure | SurfaceGeopotential)
    }

    /// The variables that may hold it, the likeliest first, each with its component in them.
    pub(super) fn variables(self, file: &Reader) -> Vec<(String, Option<usize>)> {
        let (names, all) = (self.names().1.split(' '), file.names());
        let named = names
            .clone()
            .flat_map(|name| all.iter().filter(move |it| it.eq_ignore_ascii_case(name)));
        let is_standard = |variable: &&String| {
            let standard = file.attribute(Some(variable), "standard_name");
            names.clone().any(|name| standard.as_deref() == Some(name))
        };
        let component = [ZonalWind, MeridionalWind].iter().position(|&it| it == self);
        let vector = component.and_then(|_| file.find("horiz_winds")).map(|it| (it, component));
        named
            .chain(all.iter().filter(is_standard))
            .map(|it| (it.clone(), None))
            .chain(vector)
            .collect()
    }

    pub(super) fn lacking(self, file: &Reader) -> Error {
        Self::lacking_all(&[self], file)
    }

    pub(super) fn lacking_all(quantities: &[Self], file: &Reader) -> Error {
        let describe = |quantity: &Self| {
            let (title, names) = quantity.names();
            let place = if quantity.is_at_surface() { "" } else { " on its levels" };
            format!("{title}{place} (`{}`)", names.replace(' ', "`, `"))
        };
        let all: Vec<_> = quantities.iter().map(describe).collect();
        file.error(format!(
            "has no {}. Rename the variable that holds it, or add it to this file, as with `cdo merge`",
            all.join(", nor ")
        ))
    }
}
