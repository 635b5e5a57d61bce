//! The contract between the driver and a process, and the checks and budgets that follow from it.
//!
//! A process declares the fields that it reads, updates and computes. From that alone the driver
//! allocates them, checks that each input has a supplier, and checks and hashes each output.
//! EAMxx's counterpart is the `AtmosphereProcess`.

pub mod budget;
mod checks;
mod data;
mod fields;
mod reductions;
pub mod standard;
mod unused_keys;

pub use checks::{Action, Bounds, BoundsOptions, CheckFields, FieldCheck, Violations};
pub use data::{CLOCK, Clock, Data, TimeVaryingField, TimeVaryingInput};
pub(crate) use fields::field_group;
pub use fields::{Entry, FieldSpec, Registry, Role, Shape, Weights};
pub use reductions::{HashField, SumField, SummariseTracer, WaterBalance, plan_global_mean, total};
pub use unused_keys::{Cause, UnusedKeys};

use crate::Result;
use crate::compute::{Field, LANES, Plan, Tiling};
use crate::grid::{Levels, Space};

/// An effect on the atmosphere that only one process of a run may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    DeepConvection,
    RadiativeHeating,
    SurfaceFluxes,
}

impl Effect {
    /// What a process with this effect does, for messages.
    pub fn action(self) -> &'static str {
        match self {
            Self::DeepConvection => "make deep convection",
            Self::RadiativeHeating => "apply radiative heating",
            Self::SurfaceFluxes => "apply the surface fluxes",
        }
    }
}

/// The fields that a process uses, all on one grid.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub space: Space,
    /// EAMxx's `Required` fields.
    pub reads: Vec<FieldSpec>,
    /// Optional inputs, which are read if any process supplies them.
    pub may_read: Vec<FieldSpec>,
    /// Read and changed, so something else must supply them: EAMxx's `Updated` fields.
    pub updates: Vec<FieldSpec>,
    /// Supplied by this process and by no other: EAMxx's `Computed` fields. They keep their values
    /// from call to call.
    pub computes: Vec<FieldSpec>,
    /// Prescribed fields. They keep their initial values, or those that a host sets, unless another
    /// process computes them.
    pub holds: Vec<FieldSpec>,
    /// Optional outputs, which are computed only if a stream names them or another process reads them.
    pub offers: Vec<FieldSpec>,
    /// Whether it also updates every tracer, whichever the run has.
    pub updates_tracers: bool,
    pub effects: &'static [Effect],
    /// Whether it is an external forcing. The energy budget then has a term for it.
    pub is_forcing: bool,
}

impl Declaration {
    /// An empty declaration on the physics grid.
    pub const PHYSICS: Self = Self {
        space: Space::Columns,
        reads: Vec::new(),
        may_read: Vec::new(),
        updates: Vec::new(),
        computes: Vec::new(),
        holds: Vec::new(),
        offers: Vec::new(),
        updates_tracers: false,
        effects: &[],
        is_forcing: false,
    };

    /// The tracers that it names, which a run has whenever the process is listed.
    pub fn tracers(&self) -> impl Iterator<Item = &FieldSpec> {
        self.reads.iter().chain(&self.updates).filter(|spec| spec.is_tracer())
    }

    /// Whether a field is one of its inputs.
    pub fn takes(&self, name: &str) -> bool {
        self.reads.iter().chain(&self.may_read).chain(&self.updates).any(|it| it.name == name)
    }

    pub fn writes(&self, spec: &FieldSpec) -> bool {
        self.updates
            .iter()
            .chain(&self.computes)
            .chain(&self.offers)
            .any(|written| written.name == spec.name)
            || (self.updates_tracers && spec.is_tracer())
    }
}

pub trait Process: Send + Sync {
    fn declare(&self) -> Declaration;

    /// Plans the kernels of each call.
    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()>;

    /// Whether the host program supplies it, as Python does.
    fn is_hosted(&self) -> bool {
        false
    }

    /// Its lookup tables and time-varying input data, on a grid with this many columns.
    fn data(&self, _columns: usize) -> Result<Data> {
        Ok(Data::default())
    }

    /// Those of its keys that may have no effect on a run.
    fn unused_keys(&self) -> Vec<UnusedKeys> {
        Vec::new()
    }

    /// Its longest stable time step, s.
    fn longest_step(&self) -> f64 {
        f64::INFINITY
    }

    /// The key at fault and a message, if it cannot run on these levels and this many columns, in
    /// calls of this many seconds.
    fn refusal(
        &self,
        _: &Levels,
        _columns: usize,
        _seconds: f64,
    ) -> Option<(&'static str, String)> {
        None
    }

    /// The options that give its stored fields their meaning, and that a branch must therefore keep.
    fn layout_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the schedule's line for it should add, for calls of this many seconds.
    fn outline(&self, _seconds: f64) -> String {
        String::new()
    }

    /// The energy fluxes into a column through its boundaries, in W/m2: each a field, its level and
    /// a sign.
    fn heat_inputs(&self, _call: &Call) -> Vec<(Field, usize, f64)> {
        Vec::new()
    }

    /// The coupling steps between its intermittent updates, such as radiation's full calculations.
    /// An update runs in the first step of each interval.
    fn update_interval(&self, _step_seconds: u64) -> u64 {
        1
    }

    /// Plans the intermittent update, which runs before the rest of the call.
    fn plan_update(&self, _plan: &mut Plan, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// Plans the work at the start of a step that has such an update: before any process runs, and
    /// while the last step's precipitation is still there.
    fn plan_step_start(&self, _plan: &mut Plan, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// The pressure thickness that converts mixing ratios to mass after a call, if it is not the
    /// dynamics' own.
    fn tracer_thickness(&self) -> Option<Field> {
        None
    }
}

/// What a process plans with: its time step, and the fields that it declared.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub seconds: f64,
    pub tiling: Tiling,
    /// Where those tiles begin, in a chunk of a call.
    pub first_tile: usize,
    pub levels: usize,
    /// The pressure of each level for a surface pressure of 1000 hPa, Pa.
    pub reference_pressures: &'a [f64],
    pub declaration: &'a Declaration,
    pub registry: &'a Registry,
    /// If not, as in most of a CRM's substeps, it may skip what neither the state nor its own next call needs.
    pub needs_diagnostics: bool,
}

impl Call<'_> {
    /// A declared field. The trace refuses a kernel that stores to one declared as read.
    pub fn field(&self, spec: &FieldSpec) -> Field {
        let Declaration { space, reads, .. } = self.declaration;
        let (written, read) =
            (self.declaration.writes(spec), reads.iter().any(|read| read.name == spec.name));
        let entry = self.registry.find(*space, &spec.name).filter(|_| written || read);
        let field =
            self.cut(entry.unwrap_or_else(|| panic!("{} was not declared", spec.name)).stored);
        if written { field } else { field.read_only() }
    }

    /// One of [`Declaration::may_read`].
    pub fn optional(&self, spec: &FieldSpec) -> Option<Field> {
        self.if_present(&self.declaration.may_read, spec).map(Field::read_only)
    }

    /// One of [`Declaration::offers`].
    pub fn requested(&self, spec: &FieldSpec) -> Option<Field> {
        self.if_present(&self.declaration.offers, spec)
    }

    fn if_present(&self, declared: &[FieldSpec], spec: &FieldSpec) -> Option<Field> {
        let declared = declared.iter().find(|it| it.name == spec.name)?;
        Some(self.cut(self.registry.find(self.declaration.space, &declared.name)?.stored))
    }

    /// A table of [`Process::data`], or the [`CLOCK`].
    pub fn data(&self, name: &str) -> Field {
        let found = self.registry.data.iter().find(|(known, _)| *known == name);
        found.unwrap_or_else(|| panic!("{name} is not among the data")).1.read_only()
    }

    /// A field of [`Data::time_varying`].
    pub fn time_varying(&self, name: &str) -> TimeVaryingField {
        let records = [0, 1].map(|record| self.cut(self.data(name).member(record)));
        TimeVaryingField { records, weight: self.data(&TimeVaryingField::weight_name(name)) }
    }

    fn cut(&self, field: Field) -> Field {
        field.part(self.first_tile..self.first_tile + self.tiling.tiles)
    }

    /// Plans `work` on about this many columns at a time, which share their scratch. Its fields
    /// must have one member each, and it may hold no check.
    pub fn in_chunks(
        &self,
        plan: &mut Plan,
        columns: usize,
        work: impl Fn(&mut Plan, &Call) -> Result<()>,
    ) -> Result<()> {
        /// Each has kernels of its own to trace and keep.
        const MAX_CHUNKS: usize = 32;
        let tiles = self.tiling.tiles;
        let size = tiles.div_ceil(tiles.div_ceil(columns.div_ceil(LANES)).min(MAX_CHUNKS));
        (0..tiles).step_by(size).try_for_each(|first_tile| {
            let tiling = self.tiling.part(first_tile..tiles.min(first_tile + size));
            plan.with_temporary_scratch(|plan| work(plan, &Call { tiling, first_tile, ..*self }))
        })
    }

    /// Scratch memory for a field, until the call ends.
    pub fn scratch(&self, plan: &mut Plan, spec: &FieldSpec) -> Result<Field> {
        plan.scratch(spec.label(), self.tiling, spec.shape.levels(self.levels), spec.components)
    }

    /// The tracers that count as water.
    pub fn water(&self) -> Vec<Field> {
        let entries = self.registry.in_space(self.declaration.space);
        entries.filter(|it| it.spec.role == Role::Water).map(|it| it.stored.read_only()).collect()
    }

    /// Every tracer, with `qv` first.
    pub fn tracers(&self) -> Field {
        assert!(self.declaration.updates_tracers, "the tracers were not declared");
        self.registry.tracers(self.declaration.space)
    }
}
