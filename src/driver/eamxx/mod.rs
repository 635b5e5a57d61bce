//! Translates a stand-alone EAMxx input, with its namelist and streams, into ferrel's keys.
//! docs/eamxx.md has the rules.

mod continuation;
mod grid;
mod processes;
mod section;
mod streams;

pub use continuation::Continuation;

use super::Config;
use super::options::InitialOptions;
use crate::Result;
use crate::calendar::Date;
use crate::constants::SECONDS_PER_DAY;
use crate::process::FieldSpec;
use crate::process::standard::{HORIZ_WINDS, PHIS, PS, QV, T_MID, WIND_COMPONENTS};
use crate::settings::{Document, Options, nearest};
use processes::fields_of;
use section::{Section, plain};
use serde_yaml::Value;

const CASE: &str = "EAMxx";
const PROCESSES: [&str; 2] = ["eamxx", "atmosphere_processes"];

/// With this, the schemes name all fields that an input may give a constant.
const WIDEST: &str =
    "{processes: [rrtmgp], surface: {scheme: host}, p3: {do_prescribed_ccn: false}}";

struct Translation {
    to: Document,
    /// The keys that do not apply.
    ignored: Vec<String>,
    /// The fields that the listed schemes name.
    fields: Vec<FieldSpec>,
    checks_columns: bool,
}

/// `None` if the document is not EAMxx's.
pub fn translate(document: &Document) -> Result<Option<Config>> {
    let has = |keys: &[&str]| document.keys().into_iter().find(|it| keys.contains(&&*plain(it)));
    if let Some(key) = has(&["output_control"]) {
        let message = "this is one of EAMxx's output streams. List it under \
                       `scorpio.output_yaml_files` in an input.yaml, and run that";
        return Err(document.error(&key, message));
    } else if has(&PROCESSES).is_none() {
        return Ok(None);
    }
    let mut root = Section::root(document);
    let (to, ignored, fields) = (document.emptied(), Vec::new(), Vec::new());
    let mut it = Translation { to, ignored, fields, checks_columns: false };
    it.to.put("case", CASE, "the default case");
    let mut names = root.section(&["e3sm_parameters"])?;
    it.pass(&mut names, "e3sm_casename", "case");
    names.finish()?;

    it.grid(root.section(&["grids_manager"])?)?;
    let (step_seconds, start, continuation) = it.time(root.section(&["time_stepping"])?)?;
    it.processes(root.section(&PROCESSES)?, step_seconds, start.year())?;
    it.initial(root.section(&["initial_conditions"])?, continuation.is_some())?;
    it.driver(root.section(&["driver_options"])?)?;
    it.output(root.section(&["scorpio"])?)?;
    root.finish()?;

    it.ignored.sort();
    it.ignored.dedup();
    let warning = format!("these keys of EAMxx's do not apply here: {}", it.ignored.join(", "));
    Ok(Some(Config {
        warnings: it.ignored.first().map(|_| warning).into_iter().collect(),
        continuation,
        ..Config::of(it.to, CASE, false)
    }))
}

impl Translation {
    /// Gives our key `to` the value of theirs, if there is one.
    fn pass(&mut self, section: &mut Section, key: &str, to: &str) {
        section.take(&[key]).inspect(|path| self.to.copy(to, section.document, path));
    }

    /// Gives a key EAMxx's default, where that is not ours.
    fn default(&mut self, key: &str, value: impl Into<Value>) {
        if !self.to.contains(key) {
            self.to.put(key, value, &format!("EAMxx's default of `{key}`"));
        }
    }

    /// Returns the coupling step in seconds, and the case's start.
    fn time(&mut self, mut section: Section) -> Result<(u64, Date, Option<Continuation>)> {
        let document = section.document;
        let (seconds, path) = section.require::<u64>("time_step")?;
        if seconds == 0 || !SECONDS_PER_DAY.is_multiple_of(seconds) {
            let message = "ferrel lacks steps that do not divide the 86400 seconds of a day. Use one that does";
            return Err(document.error(&path, message));
        }
        self.to.put("time.ncpl", SECONDS_PER_DAY / seconds, &document.place(&path));
        let (steps, path) = section.require::<u64>("number_of_steps")?;
        self.to.put("time.duration", format!("{steps} steps"), &document.place(&path));
        let (date, path) = section.require::<Date>("run_t0")?;
        self.to.copy("time.start", document, &path);
        let start = section.get::<Date>("case_t0")?.map_or(date, |it| it.0);
        if start > date {
            return Err(document.error(&path, "is before `case_t0`. Change one"));
        }
        let continuation =
            (start < date).then(|| Continuation { date, steps, place: document.place(&path) });
        section.finish().map(|()| (seconds, start, continuation))
    }

    fn initial(&mut self, mut section: Section, is_continued: bool) -> Result<()> {
        let document = section.document;
        if !is_continued {
            let (_, path) = section.require::<String>("filename")?;
            self.to.copy("initial.filename", document, &path);
        }
        for key in [
            "topography_filename",
            "perturbed_fields",
            "perturbation_limit",
            "perturbation_random_seed",
            "perturbation_minimum_pressure",
        ] {
            self.pass(&mut section, key, &format!("initial.{key}"));
        }
        self.default("initial.perturbation_minimum_pressure", 1050);
        self.default("initial.read_all_fields", true);
        section.allow_only(&[("generate_perturbation_random_seed", "false")])?;
        section.ignore(&["filename", "restart_run", "restart_casename"], &mut self.ignored);
        for (_, path) in section.rest() {
            self.constant(document, &path, &path[section.path.len() + 1..])?;
        }
        if is_continued {
            self.to.put("initial.constants", Value::Null, "");
        }
        Ok(())
    }

    fn constant(&mut self, document: &Document, path: &str, name: &str) -> Result<()> {
        let values = document.get_at::<f64>(path).map(|it| vec![it]);
        let values = values.or_else(|_| document.get_at::<Vec<f64>>(path)).unwrap_or_default();
        let Some(&first) = values.first() else {
            let message = "ferrel lacks this key, and it is no field's constant. Mend or remove it";
            return Err(document.error(path, message));
        };
        let always = [T_MID, HORIZ_WINDS, PS, QV, PHIS];
        let is_used = always.iter().chain(&self.fields).any(|it| it.name == name && it.is_kept())
            || WIND_COMPONENTS.contains(&name);
        if !is_used && !name.starts_with("hetfrz_") && !name.starts_with("aero_") {
            let known =
                [&always[..], &fields_of(&Document::parse("", WIDEST)?, &|_| true, 1)?].concat();
            if known.iter().all(|it| it.name != name) {
                let keys = InitialOptions::describe().into_iter().map(|it| it.key);
                let near = nearest(name, known.iter().map(|it| &*it.name).chain(keys));
                let advice = near.map_or("Remove it if you can do without".into(), |it| {
                    format!("Did you mean `{it}`?")
                });
                return Err(
                    document.error(path, format!("ferrel lacks this key or field. {advice}"))
                );
            }
        }
        let has_aerosol = self.to.get::<Option<bool>>("rrtmgp.do_aerosol_rad")? != Some(false);
        let mut put = |name: &str, value: f64| {
            self.to.put(&format!("initial.constants.{name}"), value, &document.place(path))
        };
        if name.starts_with("aero_tau") && first != 0.0 && has_aerosol {
            return Err(
                document.error(path, "ferrel lacks a constant aerosol. Use 0, or list `spa`")
            );
        } else if !is_used {
            self.ignored.push(name.into());
        } else if values.iter().all(|&value| value == first) {
            put(name, first);
        } else if name == HORIZ_WINDS.name && values.len() == 2 {
            WIND_COMPONENTS.into_iter().zip(values).for_each(|(name, value)| put(name, value));
        } else {
            return Err(
                document.error(path, "ferrel lacks constants that differ by component. Give one")
            );
        }
        Ok(())
    }

    fn driver(&mut self, mut section: Section) -> Result<()> {
        let action = section.get::<String>("column_conservation_checks_fail_handling_type")?;
        for (theirs, ours) in [("mass", "water"), ("energy", "energy")] {
            let (key, check) = (
                format!("{theirs}_column_conservation_error_tolerance"),
                format!("checks.column_{ours}_error"),
            );
            if !self.checks_columns {
                section.ignore(&[&key], &mut self.ignored);
                continue;
            }
            self.pass(&mut section, &key, &format!("{check}.max"));
            if let Some((action, path)) = &action {
                let action = plain(action).replace("warning", "warn").replace("fatal", "fail");
                self.to.put(&format!("{check}.action"), action, &section.document.place(path));
            }
        }
        let of_logs = [
            "atm_log_level",
            "atm_flush_level",
            "output_to_screen",
            "atmosphere_dag_verbosity_level",
            "check_all_computed_fields_for_nans",
            "property_check_data_fields",
        ];
        section.ignore(&of_logs, &mut self.ignored);
        section.finish()
    }
}
