//! The physical parameterizations. A scheme is a struct of options that implements [`Process`], plus
//! one line in [`SCHEMES`]. Schemes work on independent columns, and never see the horizontal grid.

mod boundary_layer;
mod cld_fraction;
pub mod column;
mod crm;
pub mod fields;
mod forcing;
mod gravity_waves;
mod held_suarez;
mod macrophysics;
mod nudging;
mod p3;
mod radiation;
mod rayleigh_sponge;
mod registry;
mod rrtmgp;
mod shoc;
mod spa;
mod surface;
#[cfg(test)]
mod tests;
mod tms;
mod zm;

#[cfg(test)]
pub use crm::Bubble;
pub use forcing::Profile;
pub use gravity_waves::has_non_orographic_drag;
#[cfg(any(feature = "python", test))]
pub use registry::host;
pub use registry::{Climatology, ColumnState, HostCoupling, SchemeRegistry};
pub use rrtmgp::BARE as RRTMGP;
pub use surface::sea_temperature;

use crate::Result;
use crate::process::Process;
use crate::settings::{Derived, Document, OptionHelp, Options, Rule};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Every scheme, by the name that `processes` lists it under.
pub const SCHEMES: &[Registered] = &[
    register::<surface::Surface>("surface"),
    register::<zm::Zm>("zm"),
    register::<tms::Tms>("tms"),
    register::<shoc::Shoc>("shoc"),
    register::<cld_fraction::CldFraction>("cld_fraction"),
    register::<spa::Spa>("spa"),
    register::<p3::P3>("p3"),
    register::<crm::Crm>("crm"),
    register::<gravity_waves::GravityWaves>("gravity_waves"),
    register::<rrtmgp::Rrtmgp>("rrtmgp"),
    register::<nudging::Nudging>("nudging"),
    register::<radiation::Radiation>("radiation"),
    register::<boundary_layer::BoundaryLayer>("boundary_layer"),
    register::<macrophysics::Macrophysics>("macrophysics"),
    register::<held_suarez::HeldSuarez>("held_suarez"),
    register::<rayleigh_sponge::RayleighSponge>("rayleigh_sponge"),
    register::<forcing::Forcing>("forcing"),
    register::<forcing::DycomsRadiation>("dycoms_radiation"),
];

/// All that the driver is told of the physics.
pub const REGISTRY: SchemeRegistry = SchemeRegistry {
    schemes: SCHEMES,
    default_suite: &["surface", "boundary_layer", "macrophysics", "radiation"],
    column_forcing: "forcing",
    column_file: forcing::case::FILE_KEY,
    column_defaults: forcing::case::defaults,
    column_state: forcing::case::initial_state,
    sphere_only: &["nudging"],
    topography_fields: &[("sgh", "SGH"), ("sgh30", "SGH30"), ("landfrac", "LANDFRAC")],
    climatologies: &[rrtmgp::ozone::CLIMATOLOGY],
};

/// The schemes that `ferrel replay` can also call "bare": with the arguments of E3SM's own routine,
/// such as `shoc_main`, and without the conversions from the model's fields.
pub const BARE_SCHEMES: &[BareScheme] = &[shoc::BARE, p3::BARE, zm::BARE];

pub struct BareScheme {
    pub name: &'static str,
    /// Parameters that are constants here, under the names that a file of columns may give them.
    pub constants: &'static [(&'static str, f64)],
    /// The attributes besides its options that it takes from such a file, each with its range.
    pub arguments: &'static [(&'static str, RangeInclusive<f64>)],
    pub build: fn(&Document, &BareCall) -> Result<Box<dyn Process>>,
    /// Inputs that it updates only to prepare its next call.
    pub carried: &'static [&'static str],
    /// The name of its input of pressure.
    pub pressure: &'static str,
    /// How the name of an output's tolerance begins.
    pub tolerance: &'static str,
}

/// A bare scheme is compared with E3SM's routine, so `reproduce_eamxx_errors` defaults to `true`.
fn is_as_in_eamxx(document: &Document, name: &str) -> Result<bool> {
    Ok(document.get::<Option<bool>>(&format!("{name}.reproduce_eamxx_errors"))?.unwrap_or(true))
}

/// What a bare scheme needs besides its options and its columns.
pub struct BareCall {
    /// The number of consecutive calls.
    pub count: usize,
    /// Replaces P3's built-in ice lookup table.
    pub ice_table: Option<PathBuf>,
    /// Those of [`BareScheme::arguments`] that the file gives.
    pub arguments: HashMap<&'static str, f64>,
}

/// The options that every scheme has.
#[derive(Clone)]
pub struct Requests {
    pub enabled: bool,
    pub checks_columns: bool,
    pub tendencies: Vec<String>,
}

trait HasRequests {
    fn requests(&self) -> Requests;
}

/// Like `options!`, for a struct with `enabled`. It adds the other keys of [`Requests`].
macro_rules! scheme_options {
    ($(#[$doc:meta])* pub struct $name:ident { $($options:tt)* }) => {
        $crate::settings::options! {
            $(#[$doc])*
            pub struct $name {
                $($options)*
                /// Whether to check that every call of this process conserves each column's water mass and total energy.
                enable_column_conservation_checks: Option<bool> = None;
                /// Fields whose tendency from this process is made available for output, as `<process>_<field>_tend`.
                compute_tendencies: Option<Vec<String>> = None;
            }
        }

        impl $crate::physics::HasRequests for $name {
            fn requests(&self) -> $crate::physics::Requests {
                $crate::physics::Requests {
                    enabled: self.enabled,
                    checks_columns: self.enable_column_conservation_checks == Some(true),
                    tendencies: self.compute_tendencies.clone().unwrap_or_default(),
                }
            }
        }
    };
}
use scheme_options;

/// Builds the process that a scheme's options describe. Most option structs are their own process.
trait IntoProcess {
    fn into_process(self, document: &Document, step_seconds: u64) -> Result<Box<dyn Process>>;
}

impl<P: Process + 'static> IntoProcess for P {
    fn into_process(self, _: &Document, _: u64) -> Result<Box<dyn Process>> {
        Ok(Box::new(self))
    }
}

trait Scheme: IntoProcess + HasRequests + Options + Default + Serialize + DeserializeOwned {
    /// The keys to which [`Scheme::resolve`] may give a value.
    const RULES: &[Rule] = &[];
    /// The keys that are bit-for-bit, and so may change when a run is resumed.
    const BIT_FOR_BIT_KEYS: &[&str] = &[];
    /// Options with which it supplies further fields, for the advice in messages.
    const VARIANTS: &[&str] = &[];
    /// The options with which it has every field that it can have, for the list of all fields.
    const ALL_FIELDS: &str = "";
    /// The key that sets the interval between its costly calls, if it has one.
    const INTERVAL_KEY: Option<&str> = None;

    fn host_coupling(&self) -> HostCoupling {
        HostCoupling::Independent
    }

    /// Validates the options against each other, and resolves paths and step-dependent defaults.
    fn resolve(&mut self, _document: &Document, _step_seconds: u64) -> Result<()> {
        Ok(())
    }

    /// The files that it reads, each with its key.
    fn files(&self) -> Vec<(&'static str, PathBuf)> {
        Vec::new()
    }
}

/// A scheme with its options read.
pub struct Configured {
    pub process: Box<dyn Process>,
    pub requests: Requests,
    pub host_coupling: HostCoupling,
    pub files: Vec<(&'static str, PathBuf)>,
    /// With every default filled in.
    pub options: serde_yaml::Value,
    pub derived: Vec<Derived>,
}

/// Takes the section's name and the coupling step in seconds.
type Configure = dyn Fn(&Document, &str, u64) -> Result<Configured> + Sync;

#[derive(Clone)]
pub struct Registered {
    pub name: &'static str,
    pub configure: &'static Configure,
    pub describe: fn() -> Vec<OptionHelp>,
    pub bit_for_bit_keys: &'static [&'static str],
    pub variants: &'static [&'static str],
    pub all_fields: &'static str,
    pub interval_key: Option<&'static str>,
}

fn configure<S: Scheme>(document: &Document, name: &str, step: u64) -> Result<Configured> {
    let mut scheme: S = document.get(name)?;
    let to_value = |it: &S| serde_yaml::to_value(it).map_err(|cause| document.error(name, cause));
    let given = to_value(&scheme)?;
    scheme.resolve(document, step)?;
    let options = to_value(&scheme)?;
    let derived = Rule::applied(S::RULES, name, [&given, &options]);
    let (requests, files, host_coupling) =
        (scheme.requests(), scheme.files(), scheme.host_coupling());
    let process = scheme.into_process(document, step)?;
    Ok(Configured { process, requests, host_coupling, files, options, derived })
}

const fn register<S: Scheme + 'static>(name: &'static str) -> Registered {
    Registered {
        name,
        configure: &configure::<S>,
        describe: S::describe,
        bit_for_bit_keys: S::BIT_FOR_BIT_KEYS,
        variants: S::VARIANTS,
        all_fields: S::ALL_FIELDS,
        interval_key: S::INTERVAL_KEY,
    }
}

/// Shared by the radiation schemes.
const RAD_FREQUENCY: Rule = Rule::new("rad_frequency", "its interval in whole coupling steps");

/// Whether `processes` lists this name, and if so whether the groups around it are enabled.
pub fn listing(document: &Document, name: &str) -> Option<bool> {
    fn search(document: &Document, list: &str, name: &str) -> Option<bool> {
        let count = document.get::<Vec<serde_yaml::Value>>(list).ok()?.len();
        (0..count).map(|n| format!("{list}.{n}")).find_map(|entry| {
            match document.get_at::<String>(&entry) {
                Ok(listed) => (listed == name).then_some(true),
                Err(_) => search(document, &format!("{entry}.processes"), name).map(|is_enabled| {
                    is_enabled && document.get_at(&format!("{entry}.enabled")).unwrap_or(true)
                }),
            }
        })
    }
    search(document, "processes", name)
}
