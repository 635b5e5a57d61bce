//! The contract between the driver and a process, and the checks and tallies that follow from it.
//!
//! A process declares the fields that it reads, updates and computes. From that alone the driver
//! allocates them, sees that each input has a source, and checks and hashes each output.

mod checks;
mod fields;
pub mod standard;
mod summary;

pub use checks::{Action, Bounds, BoundsOptions, Breaches, Checked, plan_checks};
pub use fields::{Entry, FieldSpec, Registry, Role, Shape, Weights};
pub use summary::{HashField, SumField, SummariseTracer, WaterLedger, total};

use crate::Result;
use crate::compute::{Field, Plan, Tiling};
use crate::grid::Space;

/// The fields that a process touches, all in one space.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub space: Space,
    pub reads: Vec<FieldSpec>,
    /// Read and changed; something else must supply them.
    pub updates: Vec<FieldSpec>,
    /// Supplied by this process. They keep their values from call to call.
    pub computes: Vec<FieldSpec>,
    /// Whether it also updates every tracer, whichever the run has.
    pub updates_tracers: bool,
}

impl Declaration {
    /// Nothing yet, on the physics' columns.
    pub const PHYSICS: Self = Self {
        space: Space::Columns,
        reads: Vec::new(),
        updates: Vec::new(),
        computes: Vec::new(),
        updates_tracers: false,
    };

    pub fn writes(&self, spec: &FieldSpec) -> bool {
        self.updates.iter().chain(&self.computes).any(|written| written.name == spec.name)
            || (self.updates_tracers && spec.is_tracer())
    }
}

pub trait Process: Send + Sync {
    fn declare(&self) -> Declaration;

    /// Plans the kernels of each call.
    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()>;

    /// Costly work runs only in the first coupling step of every this many.
    fn occasional_steps(&self, _step_seconds: u64) -> u64 {
        1
    }

    /// Plans that work, which comes before the rest of the call.
    fn plan_occasional(&self, _plan: &mut Plan, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// The thickness that turns mixing ratios into mass after a call, if it is not the air's own.
    fn tracer_thickness(&self) -> Option<Field> {
        None
    }
}

/// What a process plans with: its time step, and the fields that it declared.
pub struct Call<'a> {
    pub seconds: f64,
    pub tiling: Tiling,
    pub levels: usize,
    pub declaration: &'a Declaration,
    pub registry: &'a Registry,
}

impl Call<'_> {
    /// A declared field. The trace refuses a kernel that stores to one declared as read.
    pub fn field(&self, spec: &FieldSpec) -> Field {
        let Declaration { space, reads, .. } = self.declaration;
        let (written, read) =
            (self.declaration.writes(spec), reads.iter().any(|read| read.name == spec.name));
        let entry = self.registry.find(*space, &spec.name).filter(|_| written || read);
        let field = entry.unwrap_or_else(|| panic!("{} was not declared", spec.name)).stored;
        if written { field } else { field.read_only() }
    }

    /// Every tracer, vapour first.
    pub fn tracers(&self) -> Field {
        assert!(self.declaration.updates_tracers, "the tracers were not declared");
        self.registry.tracers(self.declaration.space)
    }
}
