//! Runs one column process on the columns in a file, with the kernels and checks of a real run.

use crate::compute::{ComputeOptions, Device, Failure, Field, Hardware, LANES, NO_NODE, Plan};
use crate::driver::{AFTER, variable};
use crate::grid::Space;
use crate::io::ColumnFile;
use crate::physics::{Configured, SCHEMES};
use crate::process::standard::{PSEUDO_DENSITY, QV, passive_tracer};
use crate::process::{
    BoundsOptions, Call, Checked, Entry, FieldSpec, Registry, Weights, plan_checks,
};
use crate::settings::{Document, suggestion};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

/// The levels above and below the bad one that the profile shows.
const PROFILE_REACH: usize = 3;

pub struct Replay {
    /// The fields that the process wrote.
    pub output: ColumnFile,
    pub text: String,
    /// Whether a check failed, or the result differs from the run's with no `inject` to explain it.
    pub is_wrong: bool,
}

struct Input<'a> {
    path: &'a Path,
    file: ColumnFile,
}

impl Input<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.file.attributes.iter().find(|(key, _)| key == name).map(|(_, text)| text.as_str())
    }

    fn values(&self, name: &str) -> Option<&[f64]> {
        self.file
            .fields
            .iter()
            .find(|(variable, _)| variable.name == name)
            .map(|(_, values)| &values[..])
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.path.display()))
    }

    fn seconds(&self, name: &str) -> Option<f64> {
        self.attribute(name)?
            .trim()
            .parse()
            .ok()
            .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
    }

    /// The bad field around the bad level, before the process and after it.
    fn profile(&self, replayed: Option<&ColumnFile>) -> Option<String> {
        let (levels, level) =
            (self.file.levels, self.attribute("level")?.parse::<usize>().ok()?.checked_sub(1)?);
        let name =
            self.attribute("field").filter(|name| self.values(name).is_some()).unwrap_or("T_mid");
        let (before, after) = (self.values(name)?, self.values(&format!("{name}{AFTER}"))?);
        let replayed = replayed
            .and_then(|file| file.fields.iter().find(|it| it.0.name == name))
            .map(|it| &it.1);
        let length = if before.len() == levels + 1 {
            levels + 1
        } else if before.len() % levels == 0 {
            levels
        } else {
            1
        };
        let shown = |value: Option<&f64>| value.map_or(String::new(), |value| format!("{value:?}"));
        let mut text = format!(
            "{name}:\n  level {:>10} {:>24} {:>24} {:>24}\n",
            "p_mid", "received", "left in the run", "replayed"
        );
        for n in (0..before.len()).filter(|n| (n % length).abs_diff(level) <= PROFILE_REACH) {
            let (k, mark) = (n % length, if n % length == level { '>' } else { ' ' });
            let pressure = self.values("p_mid").and_then(|it| it.get(k)).filter(|_| length > 1);
            let pressure = pressure.map_or(String::new(), |pressure| format!("{pressure:.1}"));
            let [before, after, replayed] =
                [before.get(n), after.get(n), replayed.and_then(|it| it.get(n))].map(shown);
            writeln!(
                text,
                "{mark} {:>5} {pressure:>10} {before:>24} {after:>24} {replayed:>24}",
                k + 1
            )
            .ok()?;
        }
        Some(text)
    }
}

pub fn replay(
    path: &Path,
    process: Option<&str>,
    choose_hardware: impl FnOnce() -> Result<Hardware>,
) -> Result<Replay> {
    let input = Input { path, file: ColumnFile::read(path)? };
    let name = process
        .or(input.attribute("process"))
        .ok_or_else(|| input.error("it names no process. Give --process"))?;
    let Some(scheme) = SCHEMES.iter().find(|scheme| scheme.name == name) else {
        let advice = match process {
            Some(_) => suggestion(name, SCHEMES.iter().map(|scheme| scheme.name)),
            None => {
                "To repeat it, --resume the run: its last restart is the failed step's start".into()
            }
        };
        let profile =
            input.profile(None).map(|text| format!("\n{}", text.trim_end())).unwrap_or_default();
        return Err(input.error(format!("`{name}` is no column process. {advice}{profile}")));
    };
    let missing = || {
        input.error(
            "it needs a global attribute `time_step` above zero: the process's step in seconds",
        )
    };
    let seconds = input.seconds("time_step").ok_or_else(missing)?;
    let step_seconds = (input.seconds("coupling_step").unwrap_or(seconds) as u64).max(1);
    let label = format!("the configuration in {}", path.display());
    let document = Document::parse(&label, input.attribute("configuration").unwrap_or_default())?;
    let configured = (scheme.configure)(&document, name, step_seconds)?;
    let is_recorded = input.attribute("process") == Some(name);
    let computes_anew = !is_recorded || input.attribute("computes_anew") != Some("false");

    let (mut output, failure) =
        run(&input, &document, &configured, (seconds, computes_anew), choose_hardware)?;
    output.attributes =
        vec![("process".into(), name.into()), ("time_step".into(), seconds.to_string())];
    let mut text = input
        .attribute("message")
        .and_then(|it| it.lines().next())
        .map(|it| format!("the run said: {it}\n"))
        .unwrap_or_default();
    text += &input.profile(Some(&output)).unwrap_or_default();
    let mut is_wrong = failure.is_some();
    if let Some(Failure { field, value, bound, column, level, .. }) = failure {
        let (column, level) = (column + 1, level + 1);
        text += &format!(
            "check failed: process {name}, field {field}, value {value:?}, bound: {bound}, column {column}, level {level}\n"
        );
    } else {
        text += &format!("{name} passes its checks on these columns\n");
    }

    let differs = |a: &f64, b: &f64| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    let counts = output.fields.iter().filter(|_| is_recorded).filter_map(|(variable, values)| {
        let after = input.values(&format!("{}{AFTER}", variable.name))?;
        Some((&variable.name, values.iter().zip(after).filter(|(a, b)| differs(a, b)).count()))
    });
    let counts: Vec<_> = counts.collect();
    let differing: Vec<_> = counts
        .iter()
        .filter(|it| it.1 > 0)
        .map(|(name, count)| format!("{count} of {name}"))
        .collect();
    if !differing.is_empty() {
        let injected = |key: &str| document.get::<String>(&format!("inject.{key}")).ok();
        let is_injected = ["process", "step"]
            .into_iter()
            .all(|key| injected(key).as_deref() == input.attribute(key));
        is_wrong |= !is_injected;
        let cause = if is_injected {
            "which its `inject` spoiled"
        } else {
            "so suspect that run's hardware or version"
        };
        text += &format!("these values differ from the run's: {}, {cause}\n", differing.join(", "));
    } else if !counts.is_empty() {
        text += "every value has the run's bits\n";
    }
    Ok(Replay { output, text, is_wrong })
}

/// Allocates what the process declares, fills it from the file, and calls the process once.
fn run(
    input: &Input,
    document: &Document,
    Configured { process, .. }: &Configured,
    (seconds, computes_anew): (f64, bool),
    choose_hardware: impl FnOnce() -> Result<Hardware>,
) -> Result<(ColumnFile, Option<Failure>)> {
    let (columns, levels, declaration) = (input.file.columns, input.file.levels, process.declare());
    if columns == 0 || levels < 2 {
        return Err(input.error("it needs at least one column and two levels"));
    }
    let mut plan = Plan::new(false);
    let tiling = plan.column_tiles(columns.div_ceil(LANES));
    let others = input
        .attribute("tracers")
        .unwrap_or_default()
        .split_whitespace()
        .filter(|&name| name != QV.name);
    let tracers: Vec<_> = [QV].into_iter().chain(others.map(passive_tracer)).collect();
    let all_tracers = plan.field("tracers", tiling, levels, tracers.len());
    let checks: BTreeMap<String, BoundsOptions> = document.get("checks")?;
    let entry = |spec: &FieldSpec, field: Field| {
        let bounds =
            checks.get(&*spec.name).map_or(spec.bounds, |change| spec.bounds.changed_by(change));
        Entry::new(spec.clone().bounds(bounds), Space::Columns, field)
    };
    let mut entries: Vec<_> =
        tracers.iter().enumerate().map(|(n, spec)| entry(spec, all_tracers.member(n))).collect();
    for spec in declaration
        .reads
        .iter()
        .chain(&declaration.updates)
        .chain(&declaration.computes)
        .filter(|it| !it.is_tracer())
    {
        entries.push(entry(
            spec,
            plan.field(spec.label(), tiling, spec.shape.levels(levels), spec.components),
        ));
    }
    // Repairs are made, but the mass that they add is not counted.
    let mut zeros = |name, levels| plan.field(name, tiling, levels, 1);
    let weights = Weights {
        area: zeros("area", 1),
        share: None,
        thickness: zeros(PSEUDO_DENSITY.label(), levels),
    };
    let registry = Registry { entries, all_tracers: [all_tracers; 2], all_weights: [weights; 2] };

    let call = Call { seconds, tiling, levels, declaration: &declaration, registry: &registry };
    if computes_anew {
        process.plan_occasional(&mut plan, &call)?;
    }
    process.plan(&mut plan, &call)?;
    let written: Vec<_> =
        registry.entries.iter().filter(|entry| declaration.writes(&entry.spec)).collect();
    let checked = written.iter().map(|entry| Checked::new(&mut plan, entry)).collect();
    plan_checks(&mut plan, tiling, checked, weights)?;
    let program = plan.finish_program("replay");

    let numbers =
        (0..tiling.tiles * LANES).map(|lane| if lane < columns { lane as u32 } else { NO_NODE });
    let hardware = choose_hardware()?;
    hardware.check_room(plan.bytes(), 0)?;
    let mut device = Device::new(
        hardware,
        plan,
        [(tiling.columns, numbers.collect())],
        &ComputeOptions::default(),
    )?;
    for Entry { spec, stored, .. } in &registry.entries {
        let (levels, width) = (stored.levels(), stored.members() * stored.levels());
        let is_needed = declaration.reads.iter().any(|it| it.name == spec.name)
            || (declaration.writes(spec)
                && !declaration.computes.iter().any(|it| it.name == spec.name));
        let values = input.values(&spec.name).filter(|values| values.len() == columns * width);
        if is_needed && values.is_none() {
            return Err(input.error(format!(
                "the process needs `{}`, with {width} values in a column. Add it",
                spec.name
            )));
        }
        for member in 0..stored.members() {
            // Padding lanes copy the last column.
            let place = |n: usize| {
                (n / (levels * LANES) * LANES + n % LANES).min(columns - 1) * width
                    + member * levels
                    + n / LANES % levels
            };
            let lanes = (0..tiling.tiles * levels * LANES)
                .map(|n| values.map_or(spec.neutral, |values| values[place(n)]));
            device.write(stored.member(member), &lanes.collect::<Vec<_>>())?;
        }
    }
    device.run(&program)?;
    let failure = device.wait()?.1;
    let mut fields = Vec::new();
    for entry in written {
        let values = (0..columns).map(|column| device.read_node(entry.stored, column));
        fields.push((variable(&entry.spec), values.collect::<Result<Vec<_>>>()?.concat()));
    }
    Ok((ColumnFile { columns, levels, attributes: Vec::new(), fields }, failure))
}
