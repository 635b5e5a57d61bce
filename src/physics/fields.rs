//! The fields that pass from one scheme to another, under EAMxx's names and with its bounds.

use crate::process::Shape::{Midpoints, Surface};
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
