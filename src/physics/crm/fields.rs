//! The fields that `crm` declares.

use crate::compute::Subcolumns;
use crate::physics::fields::{at_surface, up_to};
use crate::process::{Action, Bounds, FieldSpec, Role, Shape};

/// A name, a unit, a long name and bounds.
type Row = (&'static str, &'static str, &'static str, Bounds);

const TEMPERATURES: Bounds = Bounds::new(100.0, 500.0, Action::Fail);
const SPEEDS: Bounds = Bounds::new(-400.0, 400.0, Action::Fail);
const POSITIVE: Bounds = up_to(f64::INFINITY);

/// A scheme within the CRM knows each field of the state by its name without this.
pub const PREFIX: &str = "crm_";

/// The advected scalars, of which the first [`DRY_SCALARS`] are all that a CRM without physics has.
pub const SCALARS: [Row; 11] = [
    ("crm_T_mid", "K", "air temperature in the CRM", TEMPERATURES),
    ("crm_qv", "kg/kg", "specific humidity in the CRM", up_to(0.2)),
    ("crm_qc", "kg/kg", "cloud liquid mixing ratio (wet) in the CRM", up_to(0.1)),
    ("crm_qr", "kg/kg", "rain mixing ratio (wet) in the CRM", up_to(0.1)),
    ("crm_qi", "kg/kg", "total ice mixing ratio (wet) in the CRM", up_to(0.1)),
    ("crm_qm", "kg/kg", "rime mass mixing ratio (wet) in the CRM", up_to(0.1)),
    ("crm_nc", "1/kg", "cloud droplet number mixing ratio in the CRM", POSITIVE),
    ("crm_nr", "1/kg", "raindrop number mixing ratio in the CRM", POSITIVE),
    ("crm_ni", "1/kg", "ice number mixing ratio in the CRM", POSITIVE),
    ("crm_bm", "m3/kg", "rime volume mixing ratio in the CRM", POSITIVE),
    ("crm_tke", "m2/s2", "subgrid turbulent kinetic energy in the CRM", POSITIVE),
];
pub const DRY_SCALARS: usize = 2;

/// Places among the [`SCALARS`].
pub mod scalar {
    pub const TEMPERATURE: usize = 0;
    pub const VAPOUR: usize = 1;
    pub const CLOUD: usize = 2;
    pub const RAIN: usize = 3;
    pub const ICE: usize = 4;
    /// The masses, numbers and volumes of all hydrometeors.
    pub const HYDROMETEORS: std::ops::Range<usize> = 2..10;
}

pub const WINDS: [Row; 3] = [
    ("crm_u", "m/s", "wind along the CRM's x axis, on each cell's face of least x", SPEEDS),
    ("crm_v", "m/s", "wind along the CRM's y axis, on each cell's face of least y", SPEEDS),
    ("crm_w", "m/s", "vertical wind in the CRM, on each cell's upper face", SPEEDS),
];

/// What SHOC carries from call to call.
pub const TURBULENCE: [Row; 2] = [
    ("crm_eddy_diff_mom", "m2/s", "eddy diffusivity of momentum in the CRM", Bounds::NONE),
    ("crm_sgs_buoy_flux", "K m/s", "subgrid buoyancy flux in the CRM", Bounds::NONE),
];

/// What the radiation sees of each group. Each name is that of a host's field, after [`GROUP_PREFIX`].
pub const GROUP_MEANS: [Row; 7] = [
    ("crm_group_T_mid", "K", "air temperature in each radiation group of the CRM", Bounds::NONE),
    ("crm_group_qv", "kg/kg", "specific humidity in each radiation group of the CRM", Bounds::NONE),
    (
        "crm_group_qc",
        "kg/kg",
        "cloud liquid mixing ratio in each radiation group of the CRM",
        Bounds::NONE,
    ),
    ("crm_group_qi", "kg/kg", "ice mixing ratio in each radiation group of the CRM", Bounds::NONE),
    (
        "crm_group_cldfrac_tot",
        "1",
        "cloud fraction in each radiation group of the CRM",
        Bounds::NONE,
    ),
    (
        "crm_group_eff_radius_qc",
        "micron",
        "effective radius of cloud droplets in each radiation group of the CRM",
        Bounds::NONE,
    ),
    (
        "crm_group_eff_radius_qi",
        "micron",
        "effective radius of ice in each radiation group of the CRM",
        Bounds::NONE,
    ),
];
pub const GROUP_PREFIX: &str = "crm_group_";
pub const GROUP_HEATING: Row = (
    "crm_group_heating",
    "K/s",
    "radiative heating rate in each radiation group of the CRM",
    Bounds::NONE,
);

pub fn spec((name, unit, long_name, bounds): Row, subcolumns: Subcolumns) -> FieldSpec {
    FieldSpec::new(name, Shape::Subcolumns(subcolumns), unit, long_name).bounds(bounds)
}

pub const DIAGNOSTICS: [FieldSpec; 3] = [
    at_surface("crm_subcycles", "1", "mean number of subcycles of the CRM's dynamics in a substep")
        .role(Role::Diagnostic),
    at_surface(
        "crm_water_correction",
        "kg/m2/s",
        "vapour that closes the water budget of the CRM's column",
    )
    // The feedback always closes the host's budget, so only this shows a leak in a CRM.
    .bounds(Bounds::new(-1e-9, 1e-9, Action::Warn))
    .role(Role::Diagnostic),
    at_surface(
        "crm_energy_correction",
        "W/m2",
        "heating that closes the energy budget of the CRM's column",
    )
    .role(Role::Diagnostic),
];
