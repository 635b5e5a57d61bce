//! The tree of groups and processes, with their options.

use super::section::{Section, plain};
use super::{CASE, Translation};
use crate::Result;
use crate::physics::SCHEMES;
use crate::process::{Declaration, FieldSpec};
use crate::settings::Document;
use serde_yaml::{Mapping, Value};
use std::path::PathBuf;

const PROCESSES: [&str; 7] = ["homme", "tms", "shoc", "cld_fraction", "spa", "p3", "rrtmgp"];

/// The names of 2024.
const RENAMED: [(&str, &str); 2] = [("ckh", "coeff_kh"), ("ckm", "coeff_km")];

/// The one value that ferrel has of each.
const FIXED: [(&str, &str); 7] = [
    ("moisture", "moist"),
    ("shoc_1p5tke", "false"),
    ("check_flux_state_consistency", "false"),
    ("use_hetfrz_classnuc", "false"),
    ("use_separate_ice_liq_frac", "false"),
    ("extra_clnclrsky_diag", "false"),
    ("extra_clnsky_diag", "false"),
];

const IGNORED: [&str; 5] = [
    "enable_precondition_checks",
    "enable_postcondition_checks",
    "repair_log_level",
    "bfb_hash",
    "bfbhash",
];

/// EAMxx's names of the tables that ferrel has built in.
const TABLES: [(&str, &str); 4] = [
    ("rrtmgp_coefficients_file_sw", "rrtmgp-data-sw-g112-210809.nc"),
    ("rrtmgp_coefficients_file_lw", "rrtmgp-data-lw-g128-210809.nc"),
    ("rrtmgp_cloud_optics_file_sw", "rrtmgp-cloud-optics-coeffs-sw.nc"),
    ("rrtmgp_cloud_optics_file_lw", "rrtmgp-cloud-optics-coeffs-lw.nc"),
];

fn group(name: &str, subcycles: u64, members: Vec<Value>) -> Mapping {
    let pairs = [
        ("group", name.into()),
        ("number_of_subcycles", subcycles.into()),
        ("processes", members.into()),
    ];
    pairs.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// Those that some of the schemes name.
pub fn fields_of(
    document: &Document,
    is_listed: &dyn Fn(&str) -> bool,
    step_seconds: u64,
) -> Result<Vec<FieldSpec>> {
    let mut fields = Vec::new();
    for scheme in SCHEMES.iter().filter(|it| is_listed(it.name)) {
        let Declaration { reads, updates, computes, .. } =
            (scheme.configure)(document, scheme.name, step_seconds)?.process.declare();
        fields.extend([reads, updates, computes].concat());
    }
    Ok(fields)
}

impl Translation {
    pub(super) fn processes(
        &mut self,
        section: Section,
        step_seconds: u64,
        year: u64,
    ) -> Result<()> {
        let (place, mut listed) = (section.document.place(&section.path), Vec::new());
        let top = self.member(section, CASE, &mut listed)?;
        // The outermost group is kept only if it does something.
        let is_plain = top["number_of_subcycles"] == 1 && top["compute_tendencies"].is_null();
        let list = if is_plain { top["processes"].clone() } else { vec![top].into() };
        self.to.put("processes", list, &place);
        self.default("dynamics.enable_energy_fixer", false);
        if listed.contains(&"rrtmgp") {
            self.radiation(year)?;
        }
        self.fields = fields_of(&self.to, &|name| listed.contains(&name), step_seconds)?;
        for name in listed {
            self.checks_columns |=
                self.to.get::<bool>(&format!("{name}.enable_column_conservation_checks"))?;
        }
        Ok(())
    }

    /// Returns its entry in `processes`.
    fn member(
        &mut self,
        mut section: Section,
        name: &str,
        listed: &mut Vec<&str>,
    ) -> Result<Value> {
        let document = section.document;
        let kind = section.get::<String>("type")?.map_or(plain(name), |it| plain(&it.0));
        let subcycles = section.get::<u64>("number_of_subcycles")?.map_or(1, |it| it.0);
        if let Some((level @ 1.., path)) = section.get::<u32>("internal_diagnostics_level")? {
            let hashes = if level == 1 { "process" } else { "field" };
            self.to.put("log.hashes", hashes, &document.place(&path));
        }
        section.ignore(&IGNORED, &mut self.ignored);
        if let Some((names, _)) = section.get::<Vec<String>>("atm_procs_list")? {
            section.allow_only(&[("schedule_type", "sequential")])?;
            let member = |name: &String| self.member(section.section(&[name])?, name, listed);
            let mut group =
                group(name, subcycles, names.iter().map(member).collect::<Result<_>>()?);
            let tendencies = section.get::<Vec<String>>("compute_tendencies")?;
            group.extend(tendencies.map(|it| ("compute_tendencies".into(), it.0.into())));
            return section.finish().map(|()| group.into());
        }
        let Some(kind) =
            PROCESSES.into_iter().find(|it| it.replace('_', "") == kind.replace('_', ""))
        else {
            let known = PROCESSES.join(", ");
            let message = format!(
                "ferrel lacks the process `{kind}`. It has {known}, and groups with an `atm_procs_list`"
            );
            return Err(document.error(&section.path, message));
        };
        section.allow_only(&FIXED)?;
        let own = if kind == "homme" { "dynamics" } else { kind };
        if kind == "homme" {
            section.ignore(&["enable_column_conservation_checks"], &mut self.ignored);
        }
        for (key, path) in section.rest() {
            let key = RENAMED.iter().find(|it| it.0 == key).map_or(&*key, |it| it.1);
            self.to.copy(&format!("{own}.{key}"), document, &path);
        }
        listed.push(own);
        Ok(match subcycles {
            1 => own.into(),
            _ => group(&format!("{own}_subcycles"), subcycles, vec![own.into()]).into(),
        })
    }

    fn radiation(&mut self, year: u64) -> Result<()> {
        // A negative value stands for none.
        for key in [
            "orbital_year",
            "orbital_eccentricity",
            "orbital_obliquity",
            "orbital_mvelp",
            "fixed_total_solar_irradiance",
            "fixed_solar_zenith_angle",
        ] {
            let key = format!("rrtmgp.{key}");
            if self.to.get::<f64>(&key)? < 0.0 {
                self.to.put(&key, Value::Null, "");
            }
        }
        self.default("rrtmgp.orbital_year", year);
        self.default("rrtmgp.rad_frequency", 1);
        if self.to.get::<u64>("rrtmgp.rad_frequency")? == 0 {
            self.to.put("rrtmgp.rad_frequency", Value::Null, "");
            self.default("rrtmgp.enabled", false);
        }
        for (key, usual) in TABLES {
            let path = format!("rrtmgp.{key}");
            let file = self.to.resolve(&path, &self.to.get::<PathBuf>(&path)?);
            if file.ends_with(usual) && !file.exists() {
                self.to.put(&path, Value::Null, "");
                self.ignored.push(format!("{key} (not found; it is built in)"));
            }
        }
        Ok(())
    }
}
