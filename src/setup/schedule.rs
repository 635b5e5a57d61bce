//! The `processes` list, which gives the sequential operator splitting: which processes run, in
//! what order, and with what subcycling. EAMxx's counterpart is the `AtmosphereProcessGroup`.

use super::config::Config;
use super::eamxx::CASE;
use super::options::{GroupOptions, SECTIONS, SwitchOptions};
use crate::Result;
use crate::dynamics::{DynamicsOptions, Steps, parts, rayleigh_friction};
use crate::grid::{Levels, Mesh, PhysicsGrid};
use crate::physics::{HostCoupling, SchemeRegistry, fields::TRACERS, has_non_orographic_drag};
use crate::process::{FieldSpec, Process};
use crate::settings::{Derived, Document, Rule, suggestion};
use serde::Serialize;
use serde_yaml::{Mapping, Value};
use std::ops::Range;
use std::path::PathBuf;

/// The processes into which `dynamics` expands.
const DYNAMICS: [&str; 3] = ["dynamics", "transport", "remap"];
/// These two follow them, and are switched on by options of `dynamics`.
pub const RAYLEIGH_FRICTION: &str = "rayleigh_friction";
pub const ENERGY_FIXER: &str = "energy_fixer";

pub fn no_process(name: &str) -> String {
    format!("`{name}` is no process")
}

/// More calls in one coupling step are taken for a mistake.
const MAX_CALLS: usize = 200_000;

const SUBCYCLES: Rule = Rule::new("number_of_subcycles", "the fewest that fit its `substep`");

pub enum Kind {
    Dynamics,
    Transport,
    Remap,
    /// The vertical remap of the tracers alone, if the tracer step is longer than the remap step.
    TracerRemap,
    RayleighFriction,
    EnergyFixer,
    Physics(Box<dyn Process>),
}

/// A listed process.
pub struct Slot {
    pub name: &'static str,
    pub kind: Kind,
    /// The time step of one call, s.
    pub seconds: f64,
    pub enabled: bool,
    /// Whether each call is checked for column conservation of water and energy.
    pub checks_columns: bool,
    pub host_coupling: HostCoupling,
    /// Where the configuration lists it.
    pub path: String,
}

/// The fields whose tendencies are wanted across the calls of a process or a group. The history
/// streams may want more.
pub struct TendencyRequest {
    pub owner: String,
    pub slots: Range<usize>,
    pub fields: Vec<String>,
    /// The section that asks for them.
    pub section: String,
}

pub struct Schedule {
    pub slots: Vec<Slot>,
    /// The slot of each call in a coupling step.
    pub calls: Vec<usize>,
    /// The options and time steps of the dynamical core, if `dynamics` is listed.
    pub dynamics: Option<(DynamicsOptions, Steps)>,
    /// One line for each process and group.
    pub outline: Vec<String>,
    /// The list and each process's section, with every default filled in.
    pub resolved: Mapping,
    pub tendencies: Vec<TendencyRequest>,
    /// The schemes' input files, each with its key.
    pub files: Vec<(&'static str, PathBuf)>,
    /// Each running group that has substeps, and their length in seconds.
    pub substeps: Vec<(String, f64)>,
    pub derived: Vec<Derived>,
    pub groups: Vec<Group>,
}

pub struct Group {
    pub name: String,
    /// Where the configuration lists it.
    pub path: String,
    pub enabled: bool,
}

/// What a list's entries inherit from the groups around them.
#[derive(Clone, Copy)]
struct ListContext<'a> {
    config: &'a Config,
    /// The document that holds the list.
    document: &'a Document,
    grid: (Mesh, PhysicsGrid, &'a Levels),
    step_seconds: u64,
    seconds: f64,
    enabled: bool,
    depth: usize,
}

pub fn to_yaml(value: impl Serialize) -> Value {
    serde_yaml::to_value(value).unwrap_or_default()
}

pub fn process_names<'a>(schemes: SchemeRegistry) -> impl Iterator<Item = &'a str> {
    DYNAMICS.into_iter().chain(["homme"]).chain(schemes.iter().map(|scheme| scheme.name))
}

impl Schedule {
    pub fn read(
        config: &Config,
        grid: (Mesh, PhysicsGrid, &Levels),
        step_seconds: u64,
    ) -> Result<Self> {
        let default = format!("processes: [dynamics, {}]", config.schemes.default_suite.join(", "));
        let default = Document::parse("the default processes", &default)?;
        let document =
            if config.document.contains("processes") { &config.document } else { &default };
        let mut schedule = Self {
            slots: Vec::new(),
            calls: Vec::new(),
            dynamics: None,
            outline: Vec::new(),
            resolved: Mapping::from_iter([("processes".into(), Value::Null)]),
            tendencies: Vec::new(),
            files: Vec::new(),
            substeps: Vec::new(),
            derived: Vec::new(),
            groups: Vec::new(),
        };
        let seconds = step_seconds as f64;
        let context =
            ListContext { config, document, grid, step_seconds, seconds, enabled: true, depth: 0 };
        let list = schedule.read_list("processes", context)?;
        schedule.resolved.insert("processes".into(), list.into());
        if !schedule.has_group(CASE) {
            // EAMxx's outermost group, whose tendency is that of the whole step.
            schedule.request_tendencies((CASE, "processes"), 0, None);
        }

        // A misspelt option is wrong even if its process is not listed.
        config.document.get::<DynamicsOptions>(config.dynamics_section())?;
        for section in ["remap", "transport"] {
            config.document.get::<SwitchOptions>(section)?;
        }
        for scheme in config.schemes.iter() {
            (scheme.configure)(&config.document, scheme.name, step_seconds)?;
        }
        Ok(schedule)
    }

    /// The index of a process's slot. Of two slots with one name, it gives the later.
    pub fn slot(&self, name: &str) -> Option<usize> {
        let name = if name == "homme" { "dynamics" } else { name };
        self.slots.iter().rposition(|slot| slot.name == name)
    }

    pub fn runs(&self, name: &str) -> bool {
        self.slot(name).is_some_and(|slot| self.slots[slot].enabled)
    }

    /// Every scheme that is listed, whether it runs or not.
    pub fn schemes(&self) -> impl Iterator<Item = (&Slot, &dyn Process)> {
        self.slots.iter().filter_map(|slot| match &slot.kind {
            Kind::Physics(process) => Some((slot, &**process)),
            _ => None,
        })
    }

    /// The schemes that are listed and enabled.
    pub fn running_schemes(&self) -> impl Iterator<Item = (&Slot, &dyn Process)> {
        self.schemes().filter(|it| it.0.enabled)
    }

    /// Whether a coupling step ends with a call of the physics.
    pub fn ends_in_physics(&self) -> bool {
        self.calls.last().is_some_and(|&slot| matches!(self.slots[slot].kind, Kind::Physics(_)))
    }

    /// The tracers that the listed schemes need, beside `qv`.
    pub fn tracers(&self) -> Vec<FieldSpec> {
        let is_needed = |spec: &FieldSpec| {
            self.schemes().any(|it| it.1.declare().tracers().any(|named| named.name == spec.name))
        };
        TRACERS.into_iter().filter(is_needed).collect()
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.groups.iter().any(|group| group.name == name)
    }

    fn read_list(&mut self, path: &str, context: ListContext) -> Result<Vec<Value>> {
        let document = context.document;
        let (mut resolved, mut since_dynamics) = (Vec::new(), Vec::new());
        for (number, entry) in document.get::<Vec<Value>>(path)?.iter().enumerate() {
            let path = format!("{path}.{number}");
            if entry.is_mapping() {
                since_dynamics.clear();
                resolved.push(self.read_group(&path, context)?);
                continue;
            }
            let name: String = document.get_at(&path)?;
            let is_part = DYNAMICS[1..].contains(&name.as_str());
            if since_dynamics.contains(&name) || (!is_part && self.slot(&name).is_some()) {
                return Err(document.error(&path, format!("`{name}` is listed twice. Remove one")));
            } else if is_part && since_dynamics.is_empty() {
                let message = format!(
                    "`{name}` is a part of `dynamics`. List it right after that, or leave it out"
                );
                return Err(document.error(&path, message));
            } else if is_part {
                since_dynamics.push(name);
            } else if name == "dynamics" || name == "homme" {
                self.add_dynamics(path, context)?;
                since_dynamics.push(name);
                resolved.push("dynamics".into());
            } else {
                since_dynamics.clear();
                self.add_physics(&name, path, context)?;
                resolved.push(name.into());
            }
        }
        Ok(resolved)
    }

    fn read_group(&mut self, path: &str, context: ListContext) -> Result<Value> {
        let document = context.document;
        let mut group: GroupOptions = document.get_at(path)?;
        let name = group.group.clone();
        let error =
            |key: &str, message: &str| Err(document.error(&format!("{path}.{key}"), message));
        let taken = self.has_group(&name) || SECTIONS.contains(&name.as_str());
        if name.is_empty() || name.contains(['.', '=']) {
            return error(
                "group",
                "a group needs a name without `.` or `=`, as in `group: mac_mic`",
            );
        } else if taken || process_names(context.config.schemes).any(|process| process == name) {
            return error("group", "this name is taken. Choose another for the group");
        }
        let has_substeps = group.substep.is_some() || group.number_of_subcycles > Some(1);
        let substep = group.substep.take();
        let count = match (substep, group.number_of_subcycles) {
            (Some(_), Some(_)) => {
                return error("substep", "give this or `number_of_subcycles`, not both");
            }
            (Some(substep), None) if substep.is_zero() => {
                return error("substep", "must be above zero");
            }
            (Some(substep), None) => {
                let longest =
                    substep.seconds(Default::default(), Default::default(), context.step_seconds);
                parts(context.seconds, longest)
            }
            (None, count) => count.unwrap_or(1),
        };
        let (seconds, enabled) = (context.seconds / count as f64, context.enabled && group.enabled);
        self.note(context, format!("{name}: {count} subcycles of {seconds} s"));
        self.groups.push(Group { name: name.clone(), path: path.into(), enabled });
        self.substeps.extend((has_substeps && enabled).then(|| (name.clone(), seconds)));
        let derived = |it| SUBCYCLES.gave(&name, count, Some(("substep", to_yaml(it))));
        self.derived.extend(substep.map(derived));

        let (first, first_slot) = (self.calls.len(), self.slots.len());
        let inner = ListContext { seconds, enabled, depth: context.depth + 1, ..context };
        group.processes = self.read_list(&format!("{path}.processes"), inner)?;
        group.number_of_subcycles = Some(count);
        self.request_tendencies((&name, path), first_slot, group.compute_tendencies.clone());
        self.repeat(first, count, || {
            document.error(path, "has too many subcycles. Lengthen its substep")
        })?;
        Ok(to_yaml(group))
    }

    /// Makes the calls from `first` on happen `count` times.
    fn repeat(
        &mut self,
        first: usize,
        count: usize,
        error: impl Fn() -> crate::Error,
    ) -> Result<()> {
        let once = self.calls.split_off(first);
        if once.len().max(1).saturating_mul(count) > MAX_CALLS {
            return Err(error());
        }
        self.calls.extend(once.repeat(count));
        Ok(())
    }

    /// Requests tendencies across the slots from `first` on.
    fn request_tendencies(
        &mut self,
        (owner, section): (&str, &str),
        first: usize,
        fields: Option<Vec<String>>,
    ) {
        let (owner, section, slots) = (owner.into(), section.into(), first..self.slots.len());
        let fields = fields.unwrap_or_default();
        self.tendencies.push(TendencyRequest { owner, slots, fields, section });
    }

    fn note(&mut self, context: ListContext, line: String) {
        self.outline.push(format!("{}{line}", "  ".repeat(context.depth)));
    }

    fn add_slot(&mut self, slot: Slot, context: ListContext, detail: String) -> usize {
        let off = "switched off; what it would compute keeps its initial or default value";
        self.note(context, format!("{}: {}", slot.name, if slot.enabled { &detail } else { off }));
        self.slots.push(slot);
        self.slots.len() - 1
    }

    fn add_physics(&mut self, name: &str, path: String, context: ListContext) -> Result<()> {
        let Some(scheme) = context.config.schemes.find(name) else {
            let advice = suggestion(name, process_names(context.config.schemes));
            return Err(context.document.error(&path, format!("{}. {advice}", no_process(name))));
        };
        let configured = (scheme.configure)(&context.config.document, name, context.step_seconds)?;
        self.resolved.insert(name.into(), configured.options);
        let (seconds, enabled) = (context.seconds, context.enabled && configured.requests.enabled);
        let longest = configured.process.longest_step();
        if enabled && seconds > longest {
            let message = format!(
                "`{name}` would take steps of {seconds} s, and can take {longest} s at most. List it \
                 in a group with `substep: {longest} seconds` or less"
            );
            return Err(context.document.error(&path, message));
        }
        let (mesh, grid, levels) = context.grid;
        if let Some((key, message)) =
            configured.process.refusal(levels, grid.columns_on(mesh), seconds)
        {
            return Err(context.config.document.error(&format!("{name}.{key}"), message));
        }
        self.files.extend(configured.files);
        self.derived.extend(configured.derived);
        let detail = match configured.process.update_interval(context.step_seconds) {
            1 => format!("every {seconds} s"),
            steps => format!("every {seconds} s, computed anew every {steps} coupling steps"),
        } + &configured.process.outline(seconds);
        let slot = Slot {
            name: scheme.name,
            kind: Kind::Physics(configured.process),
            seconds,
            enabled,
            checks_columns: configured.requests.checks_columns,
            host_coupling: configured.host_coupling,
            path,
        };
        let slot = self.add_slot(slot, context, detail);
        self.request_tendencies((name, name), slot, Some(configured.requests.tendencies));
        self.calls.extend(enabled.then_some(slot));
        Ok(())
    }

    fn add_dynamics(&mut self, path: String, context: ListContext) -> Result<()> {
        let (document, section) = (&context.config.document, context.config.dynamics_section());
        let error =
            |key: &str, message: String| document.error(&format!("{section}.{key}"), message);
        if context.grid.1 == PhysicsGrid::Column {
            let forcing = context.config.schemes.column_forcing;
            let message = format!("a single column has no dynamics. List `{forcing}` in its place");
            return Err(context.document.error(&path, message));
        }
        let (mut options, first_slot): (DynamicsOptions, _) =
            (document.get(section)?, self.slots.len());
        let given = to_yaml(&options);
        if has_non_orographic_drag(document) {
            let base = rayleigh_friction::base_pressure_with_wave_drag;
            options.default_friction_base(context.grid.2, base);
        }
        let steps = options.resolve(&error, context.grid, context.seconds)?;
        let resolved = to_yaml(&options);
        self.derived.extend(Rule::applied(DynamicsOptions::RULES, "dynamics", [&given, &resolved]));
        self.resolved.insert("dynamics".into(), resolved);
        let running = context.enabled && options.enabled;

        let mut is_enabled = |name: &'static str| -> Result<bool> {
            let switch: SwitchOptions = document.get(name)?;
            self.resolved.insert(name.into(), to_yaml(&switch));
            Ok(running && switch.enabled)
        };
        let (transports, remaps) = (is_enabled("transport")?, is_enabled("remap")?);
        let mut add = |name, kind, (count, enabled): (usize, bool), detail: String| {
            let (seconds, path) = (steps.dt * count as f64, path.clone());
            let slot = Slot {
                name,
                kind,
                seconds,
                enabled,
                checks_columns: false,
                host_coupling: HostCoupling::Independent,
                path,
            };
            self.add_slot(slot, context, detail)
        };
        let every =
            |factor, count| format!("every {} s ({factor} {count})", steps.dt * count as f64);

        let Steps { per_call, per_remap, per_transport, .. } = steps;
        let equations = match (options.prescribed_wind, options.is_hydrostatic()) {
            (Some(_), _) => "with the wind prescribed",
            (None, true) => "hydrostatic",
            (None, false) => "non-hydrostatic",
        };
        let detail = format!("{per_call} steps of {} s (se_tstep), {equations}", steps.dt);
        let dynamics = add("dynamics", Kind::Dynamics, (steps.per_segment(), running), detail);
        let scheme = if options.is_semi_lagrangian() { "semi-Lagrangian" } else { "Eulerian" };
        let detail = format!("{}, {scheme}", every("dt_tracer_factor", per_transport));
        let transport = add("transport", Kind::Transport, (per_transport, transports), detail);
        let detail = every("dt_remap_factor", per_remap);
        let remap = Some(add("remap", Kind::Remap, (per_remap, remaps), detail)).filter(|_| remaps);
        let tracer_remap = (remaps && per_transport > per_remap).then(|| {
            let detail = "of the tracers, after each transport".into();
            add("remap", Kind::TracerRemap, (per_transport, true), detail)
        });
        let damped_levels = rayleigh_friction::rates(&options, context.grid.2).len();
        let friction = (running && damped_levels > 0).then(|| {
            let detail = format!(
                "every {} s, on the top {damped_levels} levels, with a decay time of {} days",
                context.seconds, options.rayleigh_friction_decay_time
            );
            add(RAYLEIGH_FRICTION, Kind::RayleighFriction, (per_call, true), detail)
        });
        let fixer = (running && options.enable_energy_fixer == Some(true)).then(|| {
            add(ENERGY_FIXER, Kind::EnergyFixer, (per_call, true), "after all of those".into())
        });

        if running {
            // Of remap and transport, the more frequent follows every segment of dynamics steps,
            // and the other follows the last segment.
            let (longer, inner, outer) = match per_transport > per_remap {
                true => (per_transport, remap, [Some(transport), tracer_remap]),
                false => (per_remap, Some(transport), [remap, None]),
            };
            let (first, segment) = (self.calls.len(), [Some(dynamics), inner]);
            let calls = segment.repeat(longer / steps.per_segment()).into_iter().chain(outer);
            self.calls.extend(calls.flatten());
            let message =
                "makes too many steps in a coupling step. Lengthen it, or raise time.ncpl";
            self.repeat(first, per_call / longer, || error("se_tstep", message.into()))?;
            self.calls.extend([friction, fixer].into_iter().flatten());
        }
        self.request_tendencies(
            ("dynamics", section),
            first_slot,
            options.compute_tendencies.clone(),
        );
        self.dynamics = Some((options, steps));
        Ok(())
    }
}
