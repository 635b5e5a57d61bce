//! The former physics of the cases `ne4` and `ne30`, for the restarts and scripts that rely on it.

use super::Config;
use super::config::CASES;
use super::restart::Restart;
use crate::Result;
use crate::settings::Document;
use serde_yaml::Mapping;

/// The sections in which the editions differ.
const SECTIONS: [&str; 5] = ["processes", "dynamics", "surface", "boundary_layer", "rrtmgp"];

/// As restarts of format 1 knew them.
const IDEALIZED: &str = include_str!("../../config/idealized.yaml");

const GREY: &str = "
processes:
  - dynamics
  - surface
  - {group: mac_mic, substep: 150 seconds, processes: [shoc, cld_fraction, spa, p3]}
  - radiation
surface: {gustiness: 5}
";

/// Whether a `--set` names one of these, or a tendency of one.
fn names(assignment: &str, names: &[&str]) -> bool {
    let is_name = |word: &str| {
        let owner = word.strip_suffix("_tend").and_then(|it| it.split('_').next());
        names.contains(&owner.unwrap_or(word))
    };
    let (key, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    // A value is cut as YAML, so a path stays one word.
    let words = key.split('.').chain(value.split([',', ':', ' ', '[', ']', '{', '}', '"', '\'']));
    words.map(str::trim).any(is_name)
}

impl Config {
    /// The case as this restart and the changes to it mean it, with a warning if that is unexpected.
    /// Any other configuration stays as it is.
    pub(super) fn in_edition_of(&self, origin: Option<&Restart>) -> Result<(Self, Option<String>)> {
        let changes = || self.assignments.iter().filter(|it| !it.starts_with("case"));
        let is_changed = self.is_built_in && ["ne4", "ne30"].contains(&self.name.as_str());
        if !is_changed || changes().any(|it| names(it, &["rrtmgp"])) {
            return Ok((self.clone(), None));
        }
        let lists_processes =
            changes().any(|it| it.split('=').next().map(str::trim) == Some("processes"));
        let of_grey = changes().find(|it| names(it, &["radiation", "exchange_coefficient"]));
        let (physics, cause) = match (origin, of_grey) {
            (Some(origin), _) if origin.has_former_defaults() => (IDEALIZED, None),
            _ if lists_processes => (GREY, None),
            (_, Some(assignment)) => (GREY, Some(format!("--set {assignment} belongs to those"))),
            (Some(origin), _) if !origin.record.has_rrtmgp_cases => {
                (GREY, Some("its restart comes of a version without `rrtmgp`".into()))
            }
            _ => return Ok((self.clone(), None)),
        };
        let warning = cause.map(|cause| {
            format!(
                "{} runs its former grey `radiation` and idealized `surface`, since {cause}. A new \
                 run or a branch that sets any key of `rrtmgp` gets the present physics",
                self.name
            )
        });
        Ok((self.with_physics_of(physics)?, warning))
    }

    fn with_physics_of(&self, other: &str) -> Result<Self> {
        let entries = |text, of_physics: bool| {
            let all = serde_yaml::from_str::<Mapping>(text).unwrap_or_default().into_iter();
            all.filter(move |(key, _)| SECTIONS.iter().any(|it| key == it) == of_physics)
        };
        let own =
            CASES.iter().filter(|case| case.0 == self.name).flat_map(|it| entries(it.1, false));
        let case: Mapping = own.chain(entries(other, true)).collect();
        let text = serde_yaml::to_string(&case).unwrap_or_default();
        let document = Document::parse(&format!("the built-in case {}", self.name), &text)?;
        let mut former = Self { document, assignments: Vec::new(), ..self.clone() };
        self.assignments.iter().try_for_each(|assignment| former.set(assignment))?;
        Ok(former)
    }
}
