//! The fields that pass from one scheme to another, under EAMxx's names and with its bounds.

use crate::process::Shape::{Interfaces, Midpoints, Surface};
use crate::process::{Action, Bounds, FieldSpec, Role};

/// From zero to `most`.
pub const fn up_to(most: f64) -> Bounds {
    Bounds::new(0.0, most, Action::Fail)
}

const fn condensate(name: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Midpoints, "kg/kg", long_name).role(Role::Water).bounds(up_to(0.1))
}

const fn tracer(name: &'static str, unit: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Midpoints, unit, long_name).role(Role::Tracer)
}

pub const QC: FieldSpec = condensate("qc", "cloud liquid in moist air");
pub const QR: FieldSpec = condensate("qr", "rain in moist air");
pub const QI: FieldSpec = condensate("qi", "ice in moist air, with its rime");
pub const QM: FieldSpec = tracer("qm", "kg/kg", "rime in moist air").bounds(up_to(0.1));
pub const NC: FieldSpec = tracer("nc", "1/kg", "number of cloud droplets").bounds(up_to(1e11));
pub const NR: FieldSpec = tracer("nr", "1/kg", "number of rain drops").bounds(up_to(1e10));
pub const NI: FieldSpec = tracer("ni", "1/kg", "number of ice particles").bounds(up_to(1e10));
pub const BM: FieldSpec = tracer("bm", "m3/kg", "volume of rime").bounds(up_to(1.0));
pub const TKE: FieldSpec =
    tracer("tke", "m2/s2", "turbulent kinetic energy").bounds(up_to(f64::INFINITY));

/// In the order that a run numbers them.
pub const TRACERS: [FieldSpec; 9] = [QC, QR, QI, QM, NC, NR, NI, BM, TKE];

pub const fn fraction(name: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Midpoints, "1", long_name).bounds(up_to(1.0))
}

pub const CLDFRAC_LIQ: FieldSpec = fraction("cldfrac_liq", "fraction of liquid cloud");
pub const CLDFRAC_TOT: FieldSpec = fraction("cldfrac_tot", "fraction of liquid or ice cloud");

pub const NCCN: FieldSpec = FieldSpec::new("nccn", Midpoints, "1/kg", "cloud condensation nuclei")
    .bounds(Bounds::new(0.0, 1e11, Action::Repair));

const fn radius(name: &'static str, long_name: &'static str, usual: f64, most: f64) -> FieldSpec {
    FieldSpec::new(name, Midpoints, "micron", long_name).neutral(usual).bounds(up_to(most))
}

/// Where there are no particles, each has its neutral value.
pub const EFF_RADIUS_QC: FieldSpec =
    radius("eff_radius_qc", "effective radius of cloud droplets", 10.0, 100.0);
pub const EFF_RADIUS_QR: FieldSpec =
    radius("eff_radius_qr", "effective radius of rain", 500.0, 5000.0);
pub const EFF_RADIUS_QI: FieldSpec =
    radius("eff_radius_qi", "effective radius of ice", 25.0, 5000.0);

pub const OZONE: FieldSpec =
    FieldSpec::new("o3_volume_mix_ratio", Midpoints, "mol/mol", "ozone in dry air")
        .bounds(up_to(1e-3));

pub const fn flux(name: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Interfaces, "W/m2", long_name)
}

pub const LW_FLUX_UP: FieldSpec = flux("LW_flux_up", "upward longwave flux");
pub const LW_FLUX_DN: FieldSpec = flux("LW_flux_dn", "downward longwave flux");
pub const RAD_HEATING_PDEL: FieldSpec = FieldSpec::new(
    "rad_heating_pdel",
    Midpoints,
    "Pa K/s",
    "radiative heating times layer thickness",
);

pub const fn at_surface(
    name: &'static str,
    unit: &'static str,
    long_name: &'static str,
) -> FieldSpec {
    FieldSpec::new(name, Surface, unit, long_name)
}

pub const SUN_COSINE: FieldSpec = at_surface(
    "cosine_solar_zenith_angle",
    "1",
    "cosine of the sun's zenith angle, as a mean over the radiation's interval",
);
pub const SFC_FLUX_SW_NET: FieldSpec =
    at_surface("sfc_flux_sw_net", "W/m2", "sunlight that the surface absorbs");
pub const SFC_FLUX_LW_DN: FieldSpec =
    at_surface("sfc_flux_lw_dn", "W/m2", "longwave flux that reaches the surface");
/// The neutral value is that of 288 K.
pub const SURF_LW_FLUX_UP: FieldSpec =
    at_surface("surf_lw_flux_up", "W/m2", "longwave flux of a black surface")
        .neutral(390.1)
        .bounds(Bounds::new(25.0, 3500.0, Action::Fail));
/// What radiation takes for the surface's, as in EAMxx.
pub const EMISSIVITY: f64 = 0.98;

const fn albedo(name: &'static str, long_name: &'static str) -> FieldSpec {
    at_surface(name, "1", long_name).neutral(0.06).bounds(up_to(1.0))
}

pub const ALBEDOS: [FieldSpec; 4] = [
    albedo("sfc_alb_dir_vis", "albedo for the visible beam"),
    albedo("sfc_alb_dir_nir", "albedo for the near-infrared beam"),
    albedo("sfc_alb_dif_vis", "albedo for diffuse visible light"),
    albedo("sfc_alb_dif_nir", "albedo for diffuse near-infrared light"),
];

pub const LANDFRAC: FieldSpec =
    at_surface("landfrac", "1", "fraction of land").bounds(up_to(1.0 + 1e-6));

pub const SURF_DRAG_COEFF_TMS: FieldSpec = FieldSpec::new(
    "surf_drag_coeff_tms",
    Surface,
    "kg/m2/s",
    "stress of unresolved mountains over the lowest wind",
);

const fn precipitation(name: &'static str, long_name: &'static str) -> FieldSpec {
    FieldSpec::new(name, Surface, "kg/m2", long_name)
        .role(Role::Precipitation)
        .bounds(up_to(f64::INFINITY))
}

pub const PRECIP_LIQ_SURF_MASS: FieldSpec =
    precipitation("precip_liq_surf_mass", "rain in this coupling step");
pub const PRECIP_ICE_SURF_MASS: FieldSpec =
    precipitation("precip_ice_surf_mass", "snow and other ice in this coupling step");
pub const SURF_EVAP_MASS: FieldSpec =
    FieldSpec::new("surf_evap_mass", Surface, "kg/m2", "evaporation in this coupling step")
        .role(Role::Evaporation);
