//! Column physics. A scheme is its options, which implement [`Process`], and one line in
//! [`SCHEMES`]. It knows columns, not the sphere.

mod boundary_layer;
mod held_suarez;
mod macrophysics;
mod radiation;
mod rayleigh_sponge;
mod surface;
#[cfg(test)]
mod tests;
pub mod thermodynamics;

pub use surface::sea_temperature;

use crate::Result;
use crate::process::Process;
use crate::settings::{Document, OptionHelp, Options};
use serde::{Serialize, de::DeserializeOwned};

/// Every scheme, by the name that `processes` lists it under.
pub const SCHEMES: &[Registered] = &[
    register::<surface::Surface>("surface"),
    register::<boundary_layer::BoundaryLayer>("boundary_layer"),
    register::<macrophysics::Macrophysics>("macrophysics"),
    register::<radiation::Radiation>("radiation"),
    register::<held_suarez::HeldSuarez>("held_suarez"),
    register::<rayleigh_sponge::RayleighSponge>("rayleigh_sponge"),
];

trait Scheme: Process + Options + Default + Serialize + DeserializeOwned + 'static {
    fn enabled(&self) -> bool;

    /// Fits the options to the coupling step.
    fn resolve(&mut self, _step_seconds: u64) {}
}

/// A scheme with its options read.
pub struct Configured {
    pub process: Box<dyn Process>,
    pub enabled: bool,
    /// With every default filled in.
    pub options: serde_yaml::Value,
}

pub struct Registered {
    pub name: &'static str,
    /// Takes the section's name and the coupling step in seconds.
    pub configure: fn(&Document, &str, u64) -> Result<Configured>,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual's tables from it"))]
    pub describe: fn() -> Vec<OptionHelp>,
}

const fn register<S: Scheme>(name: &'static str) -> Registered {
    let configure = |document: &Document, name: &str, step| {
        let mut scheme: S = document.get(name)?;
        scheme.resolve(step);
        let options = serde_yaml::to_value(&scheme).map_err(|cause| document.error(name, cause))?;
        Ok(Configured { enabled: scheme.enabled(), options, process: Box::new(scheme) })
    };
    Registered { name, configure, describe: S::describe }
}
