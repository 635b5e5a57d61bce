//! Turns each step's tallies into reports, budgets and counts of repairs.

use super::Settings;
use super::blueprint::COUPLING;
use super::fields::WATER;
use super::options::HashDetail;
use super::report::{HashLine, TracerLine, WATER_TOLERANCE};
use crate::Result;
use crate::compute::{Extrema, Field, Hash, Plan, Sum, Tallies};
use crate::constants::{GRAVITY, SECONDS_PER_DAY};
use crate::dynamics::{Budgets, Diagnose, State};
use crate::grid::{Layout, Space};
use crate::process::*;
use std::f64::consts::PI;

/// Turns a sum of Pa times steradians into a global mean in kg/m2.
const MEAN_MASS: f64 = 1.0 / (4.0 * PI * GRAVITY);

/// A check whose breaches do not fail the step, and their totals over the run.
struct Watch {
    process: &'static str,
    spec: FieldSpec,
    tallies: Breaches,
    count: f64,
    mass: f64,
    worst: Option<f64>,
}

/// Global totals at one time, in Pa times steradians.
#[derive(Clone, Copy, Default)]
struct Totals {
    water: f64,
    dry_air: f64,
    /// Times J/kg.
    energy: f64,
    /// These three add up from the run's start.
    evaporation: f64,
    precipitation: f64,
    repaired: f64,
}

impl Totals {
    /// The relative change of water since `before` that nothing explains.
    fn residual_since(&self, before: &Self) -> f64 {
        let sources = |totals: &Self| totals.evaporation - totals.precipitation + totals.repaired;
        relative(
            self.water - before.water - (sources(self) - sources(before)),
            before.water.max(self.water),
        )
    }
}

fn relative(change: f64, whole: f64) -> f64 {
    if change == 0.0 { 0.0 } else { change / whole.abs().max(change.abs()) }
}

/// Water that a step gained or lost without a reason.
#[derive(Clone, Copy)]
pub struct Leak {
    pub residual: f64,
    /// The process whose own balance is furthest out.
    pub process: &'static str,
}

pub struct Monitor {
    layout: Layout,
    detail: HashDetail,
    pub water_check: Bounds,
    /// Each column's water as last counted, by [`Space`].
    balances: [Field; 2],
    ledgers: Vec<(&'static str, Sum)>,
    watches: Vec<Watch>,
    tracers: Vec<(Role, Extrema, Sum)>,
    exchanges: Vec<(Role, Sum)>,
    dry_air: Sum,
    energy: Sum,
    /// The fields' hashes for each call, and with no label for the state at the step's end.
    hashes: Vec<(Option<String>, Vec<(String, Hash)>)>,
    start: Totals,
    now: Totals,
    /// At the last budget in the log, and its time in seconds.
    logged: (Totals, u64),
}

impl Monitor {
    pub fn new(plan: &mut Plan, settings: &Settings, layout: &Layout) -> Self {
        let water_check = Bounds::new(0.0, WATER_TOLERANCE, Action::Warn);
        Self {
            layout: *layout,
            detail: settings.log.hashes,
            water_check: settings
                .checks
                .get(WATER)
                .map_or(water_check, |change| water_check.changed_by(change)),
            balances: [layout.elements, layout.columns]
                .map(|tiling| plan.field("water balance", tiling, 1, 1)),
            ledgers: Vec::new(),
            watches: Vec::new(),
            tracers: Vec::new(),
            exchanges: Vec::new(),
            dry_air: plan.sum(),
            energy: plan.sum(),
            hashes: Vec::new(),
            start: Totals::default(),
            now: Totals::default(),
            logged: Default::default(),
        }
    }

    /// The check of a field after a process, with its breaches counted here.
    pub fn watch(&mut self, plan: &mut Plan, process: &'static str, entry: &Entry) -> Checked {
        let checked = Checked::new(plan, entry);
        let watch = |tallies| Watch {
            process,
            spec: entry.spec.clone(),
            tallies,
            count: 0.0,
            mass: 0.0,
            worst: None,
        };
        self.watches.extend(checked.breaches.map(watch));
        checked
    }

    /// Counts the water, and charges its change to `process` if there is one.
    pub fn plan_ledger(
        &mut self,
        plan: &mut Plan,
        registry: &Registry,
        (space, weights): (Space, Weights),
        process: Option<&'static str>,
    ) -> Result<()> {
        let with_role = |role| {
            registry.in_space(space).filter(move |it| it.spec.role == role).map(|it| it.stored)
        };
        let fallen = with_role(Role::Precipitation).map(|field| (field, 1.0));
        let ledger = process.map(|process| (process, plan.sum()));
        self.ledgers.extend(ledger);
        plan.launch(WaterLedger {
            tiling: self.layout.tiling(space),
            water: with_role(Role::Water).collect(),
            exchanged: fallen
                .chain(with_role(Role::Evaporation).map(|field| (field, -1.0)))
                .collect(),
            weights,
            balance: self.balances[space as usize],
            change: ledger.map(|ledger| ledger.1),
        })
    }

    pub fn plan_hashes(
        &mut self,
        plan: &mut Plan,
        label: Option<String>,
        entries: &[Entry],
    ) -> Result<()> {
        let mut hashes = Vec::new();
        for entry in entries {
            let hash = plan.hash();
            plan.launch(HashField {
                tiling: self.layout.tiling(entry.space),
                field: entry.stored,
                hash,
            })?;
            hashes.push((entry.spec.name.to_string(), hash));
        }
        self.hashes.push((label, hashes));
        Ok(())
    }

    pub fn plan_report(
        &mut self,
        plan: &mut Plan,
        registry: &Registry,
        state: State,
    ) -> Result<()> {
        plan.launch(Diagnose(state))?;
        plan.launch(Budgets { state, dry_air: self.dry_air, energy: self.energy })?;
        for entry in &registry.entries {
            let (tiling, weights) =
                (self.layout.tiling(entry.space), registry.weights(entry.space));
            let (role, field) = (entry.spec.role, entry.stored);
            if entry.spec.is_tracer() && entry.space == Space::Elements {
                let (extrema, mass) = (plan.extrema(), plan.sum());
                self.tracers.push((role, extrema, mass));
                plan.launch(SummariseTracer { tiling, tracer: field, weights, extrema, mass })?;
            } else if entry.spec.is_exchange() {
                let sum = plan.sum();
                self.exchanges.push((role, sum));
                plan.launch(SumField { tiling, field, weights, sum })?;
            }
        }
        // The state is what the dynamics holds, and what the physics carries from step to step.
        let is_state = |entry: &&Entry| {
            let copied = registry.find(Space::Elements, &entry.spec.name).is_some();
            self.detail > HashDetail::None
                && (entry.space == Space::Elements || !(copied || entry.spec.is_given()))
        };
        let entries: Vec<_> = registry.entries.iter().filter(is_state).cloned().collect();
        self.plan_hashes(plan, None, &entries)
    }

    fn measure(&mut self, tallies: &Tallies) {
        let water = self.tracers.iter().filter(|tracer| tracer.0 == Role::Water);
        self.now.water = water.map(|tracer| tallies.sum(tracer.2)).sum();
        (self.now.dry_air, self.now.energy) = (tallies.sum(self.dry_air), tallies.sum(self.energy));
    }

    /// Takes the tallies of the initial state.
    pub fn open(&mut self, tallies: &Tallies) {
        self.measure(tallies);
        (self.start, self.logged) = (self.now, (self.now, 0));
    }

    /// Takes the tallies of a step. Returns its water residual, and a line for each bound that was
    /// passed for the first time with `action: warn`.
    pub fn close_step(&mut self, tallies: &Tallies) -> (Leak, Vec<String>) {
        let before = self.now.water;
        self.measure(tallies);
        let mut unexplained = self.now.water - before;
        for &(role, sum) in &self.exchanges {
            let amount = GRAVITY * tallies.sum(sum);
            let (total, sign) = match role {
                Role::Evaporation => (&mut self.now.evaporation, 1.0),
                _ => (&mut self.now.precipitation, -1.0),
            };
            *total += amount;
            unexplained -= sign * amount;
        }

        let mut leaks: Vec<_> =
            self.ledgers.iter().map(|&(name, sum)| (name, tallies.sum(sum))).collect();
        let mut warnings = Vec::new();
        for watch in &mut self.watches {
            warnings.extend(watch.add(tallies));
            if watch.spec.role == Role::Water {
                let added = tallies.sum(watch.tallies.mass);
                self.now.repaired += added;
                unexplained -= added;
                leaks
                    .iter_mut()
                    .filter(|leak| leak.0 == watch.process)
                    .for_each(|leak| leak.1 -= added);
            }
        }
        leaks.push((COUPLING, unexplained - leaks.iter().map(|leak| leak.1).sum::<f64>()));
        let largest = leaks.into_iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let residual = relative(unexplained, before.max(self.now.water));
        (Leak { residual, process: largest.map_or(COUPLING, |leak| leak.0) }, warnings)
    }

    pub fn tracer_lines(&self, tallies: &Tallies) -> Vec<TracerLine> {
        let line = |&(_, extrema, mass): &(Role, Extrema, Sum)| {
            let (min, max) = tallies.extrema(extrema);
            TracerLine { min, max, mass: tallies.sum(mass) }
        };
        self.tracers.iter().map(line).collect()
    }

    /// With `calls` false, only the state's: no process has run at the start.
    pub fn hash_lines(&self, tallies: &Tallies, calls: bool) -> Vec<HashLine> {
        let mut lines = Vec::new();
        for (label, fields) in
            self.hashes.iter().filter(|it| !it.1.is_empty() && (calls || it.0.is_none()))
        {
            let prefix = label.as_ref().map(|label| format!("{label} ")).unwrap_or_default();
            let mut all = 0;
            for (name, hash) in fields {
                let value = tallies.hash(*hash);
                all = Hash::scramble(value, all);
                if self.detail == HashDetail::Field {
                    lines.push(HashLine { label: format!("{prefix}field {name}"), value });
                }
            }
            lines.push(HashLine { label: label.clone().unwrap_or("state".into()), value: all });
        }
        lines
    }

    /// Global means now, and their rates since the last call.
    pub fn budgets(&mut self, seconds: u64) -> [String; 3] {
        let ((before, then), now) =
            (std::mem::replace(&mut self.logged, (self.now, seconds)), self.now);
        let per_second = MEAN_MASS / (seconds - then).max(1) as f64;
        let per_day = per_second * SECONDS_PER_DAY as f64;
        [
            format!(
                "water: {:.6} kg/m2; evaporation {:.4} and precipitation {:.4} mm/day; residual since the start {:.3e}",
                now.water * MEAN_MASS,
                (now.evaporation - before.evaporation) * per_day,
                (now.precipitation - before.precipitation) * per_day,
                now.residual_since(&self.start),
            ),
            format!(
                "dry mass: {:.9} kg/m2; relative change since the start {:.3e}",
                now.dry_air * MEAN_MASS,
                relative(now.dry_air - self.start.dry_air, self.start.dry_air),
            ),
            format!(
                "energy: {:.9e} J/m2; changing by {:.4} W/m2",
                now.energy * MEAN_MASS,
                (now.energy - before.energy) * per_second,
            ),
        ]
    }

    /// One line for each process and field whose bounds were passed.
    pub fn breaches(&self) -> impl Iterator<Item = String> {
        self.watches.iter().filter_map(|watch| {
            let Watch { process, spec, count, mass, worst, .. } = watch;
            let (name, bounds, worst) = (&spec.name, spec.bounds, (*worst)?);
            let what = format!("process {process}, field {name}: {count:.0} values outside {bounds}, the worst {worst:.3e}");
            Some(match (bounds.action, spec.is_tracer()) {
                (Action::Repair, true) => format!("repaired: {what}; mass added {:.6e} kg/m2", mass * MEAN_MASS),
                (Action::Repair, false) => format!("repaired: {what}"),
                _ => format!("out of bounds: {what}"),
            })
        })
    }
}

impl Watch {
    /// Returns a warning for the first breach, unless it was repaired.
    fn add(&mut self, tallies: &Tallies) -> Option<String> {
        let count = Some(tallies.sum(self.tallies.count)).filter(|&count| count > 0.0)?;
        self.count += count;
        self.mass += tallies.sum(self.tallies.mass);
        let (Bounds { min, max, action }, first) = (self.spec.bounds, self.worst.is_none());
        let (lowest, highest) = tallies.extrema(self.tallies.values);
        let excess = |value: &f64| (min - value).max(value - max);
        let worst = [lowest, highest]
            .into_iter()
            .chain(self.worst)
            .max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
        self.worst = Some(worst);
        (first && action == Action::Warn).then(|| {
            let (process, name, bounds) = (self.process, &self.spec.name, self.spec.bounds);
            format!("process {process}, field {name}: value {worst:?} is outside {bounds}")
        })
    }
}
