//! Runs a kernel once on symbols. That shows what it touches, counts its work, and writes its
//! CUDA source.

mod conflicts;
mod early;
mod guarding;
mod item;
mod phases;
mod shape;
mod symbols;

pub use shape::{Capacity, Shape};

use super::guards::Guard;
use super::halo::HaloRead;
use super::memory::Storage;
use super::{Extent, Field, Kernel, LANES, Map};
use crate::{Error, Result};
use conflicts::Access;
use std::cell::RefCell;
use std::fmt::Write;

/// What a CUDA kernel is given a pointer to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameter {
    Field(Field),
    /// Those of guarded tiles, by their place among the values.
    Marks(usize),
    Map(Map),
    /// A tally, by its first word.
    Words(usize),
}

/// Where in a kernel the trace stands.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// In a column kernel, outside any phase. On a GPU every row of the block runs this.
    Column,
    /// In a phase that walks the column. On a GPU one row runs this.
    Serial,
    /// In one of many levels that run at once, whose own level is this symbol.
    Parallel { level: u32, count: usize },
}

pub(super) struct Trace {
    extent: Extent,
    pub parameters: Vec<Parameter>,
    /// The field and the bound of each `require`.
    pub conditions: Vec<(String, String)>,
    /// Doubles in the private arrays of one work item.
    pub private_values: usize,
    /// Floating-point operations of the whole launch; a loop of unknown length counts once.
    pub operations: u64,
    accesses: Vec<Access>,
    /// The plan's, while the kernel is traced.
    guards: Vec<Guard>,
    /// The most levels that a phase spreads over a block's rows.
    spread: usize,
    /// Shared-memory rows through which serial phases pass their results to the block.
    broadcasts: usize,
    tables: String,
    opening: String,
    body: String,
    closing: String,

    symbols: u32,
    scope: Scope,
    phase: u32,
    loop_depth: u32,
    masked: bool,
    /// Inside a loop that holds phases: the lanes that are still in it.
    looping: Option<symbols::Symbol>,
    /// How often the current line runs in the launch.
    repeats: u64,
    /// Of the parallel phase that is being traced.
    start: Option<early::Start>,
    fault: Option<String>,
}

thread_local!(static TRACE: RefCell<Option<Trace>> = const { RefCell::new(None) });

fn with_trace<T>(action: impl FnOnce(&mut Trace) -> T) -> T {
    TRACE.with_borrow_mut(|trace| action(trace.as_mut().expect("symbols exist only in a trace")))
}

/// Refuses a kernel in which one work item writes what another can touch, or that could read
/// outside a field.
pub(super) fn trace<K: Kernel>(kernel: &K, guards: &[Guard]) -> Result<Trace> {
    TRACE.set(Some(Trace { guards: guards.to_vec(), ..Trace::new(kernel.extent()) }));
    match kernel.extent().levels {
        Some(_) => early::with_early_loads(symbols::LEVEL, || kernel.run(item::Tracer)),
        None => kernel.run(item::Tracer),
    }
    let trace = Trace { guards: Vec::new(), ..TRACE.take().expect("the trace was set above") };
    let fault = trace.fault.clone().or_else(|| conflicts::find(&trace.accesses, trace.extent));
    match fault {
        Some(fault) => Err(Error::check(format!("kernel `{}` is refused: {fault}", K::NAME))),
        None => Ok(trace),
    }
}

impl Trace {
    fn new(extent: Extent) -> Self {
        let items = extent.tiling.tiles * extent.levels.unwrap_or(1) * extent.members;
        Self {
            extent,
            parameters: Vec::new(),
            conditions: Vec::new(),
            private_values: 0,
            operations: 0,
            accesses: Vec::new(),
            guards: Vec::new(),
            spread: 0,
            broadcasts: 0,
            tables: String::new(),
            opening: String::new(),
            body: String::new(),
            closing: String::new(),
            symbols: symbols::MEMBER,
            scope: match extent.levels {
                Some(levels) => {
                    Scope::Parallel { level: symbols::LEVEL, count: levels * extent.members }
                }
                None => Scope::Column,
            },
            phase: 0,
            loop_depth: 0,
            masked: false,
            looping: None,
            repeats: (items * LANES) as u64,
            start: None,
            fault: None,
        }
    }

    fn refuse(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }

    fn parameter(&mut self, parameter: Parameter) -> String {
        let known = self.parameters.iter().position(|&known| known == parameter);
        let position = known.unwrap_or_else(|| {
            self.parameters.push(parameter);
            self.parameters.len() - 1
        });
        format!("p{position}")
    }

    fn writes(&self, field: Field) -> bool {
        self.accesses.iter().any(|access| access.field == field && access.write)
    }

    pub fn writes_within(&self, field: Field) -> bool {
        self.accesses.iter().any(|access| access.field.overlaps(field) && access.write)
    }

    /// What the kernel reads from other ranks' tiles.
    pub fn halo_reads(&self) -> Vec<HaloRead> {
        let mut reads: Vec<HaloRead> = Vec::new();
        for &Access { field, halo, ref levels, .. } in &self.accesses {
            let Some(halo) = halo else { continue };
            match reads.iter_mut().find(|read| (read.halo, read.field) == (halo, field)) {
                Some(read) => read.levels = read.levels.max(levels.end),
                None => reads.push(HaloRead { halo, field, levels: levels.end }),
            }
        }
        reads
    }

    /// The bytes that the launch must move: each value that it reads or writes counts once.
    pub fn bytes(&self) -> u64 {
        let traffic = |field: Field, write: bool| {
            let accesses = self.accesses.iter().filter(|a| a.field == field && a.write == write);
            let mut ranges: Vec<_> = accesses.map(|a| a.levels.clone()).collect();
            ranges.sort_by_key(|range| range.start);
            let (mut levels, mut counted) = (0, 0);
            for range in ranges {
                levels += (range.start.max(counted)..range.end).len();
                counted = counted.max(range.end);
            }
            8 * levels * field.width() * field.tiles * field.members
        };
        let bytes = self.parameters.iter().map(|&parameter| match parameter {
            Parameter::Field(field) => traffic(field, false) + traffic(field, true),
            Parameter::Map(map) => 4 * map.len(),
            Parameter::Marks(_) | Parameter::Words(_) => 0,
        });
        bytes.sum::<usize>() as u64
    }

    pub fn cuda_source(&self, name: &str, Shape { threads, resident, .. }: Shape) -> String {
        let mut parameters =
            String::from("unsigned sequence, unsigned first_tile, unsigned end_tile, u64* verdict");
        for (position, &parameter) in self.parameters.iter().enumerate() {
            let kind = match parameter {
                Parameter::Field(field) if self.writes(field) => "double* __restrict__",
                Parameter::Field(_) => "const double* __restrict__",
                Parameter::Map(_) => "const unsigned* __restrict__",
                Parameter::Marks(_) => "double*",
                Parameter::Words(_) => "u64*",
            };
            let _ = write!(parameters, ", {kind} p{position}");
        }
        let Extent { levels, members, .. } = self.extent;
        let (level, member) = (symbols::LEVEL, symbols::MEMBER);
        let find_item = match levels {
            Some(levels) => format!(
                "const unsigned item = blockIdx.x * ROWS + threadIdx.x / 16;\n\
                 const unsigned tile = first_tile + item / {levels} / {members};\n\
                 if (tile >= end_tile) return;\n\
                 const int v{level} = item % {levels}, v{member} = item / {levels} % {members};"
            ),
            None if self.spread == 0 => format!(
                "const unsigned item = blockIdx.x * ROWS + threadIdx.x / 16, row = 0;\n\
                 const unsigned tile = first_tile + item / {members};\n\
                 if (tile >= end_tile) return;\n\
                 const int v{level} = 0, v{member} = item % {members};\n\
                 extern __shared__ double of_block[];\n\
                 double* const shared = of_block + threadIdx.x / 16 * {};",
                self.shared_values()
            ),
            None => format!(
                "const unsigned row = threadIdx.x / 16, tile = first_tile + blockIdx.x / {members};\n\
                 const int v{level} = 0, v{member} = blockIdx.x % {members};\n\
                 extern __shared__ double shared[];"
            ),
        };
        let Self { tables, opening, body, closing, .. } = self;
        format!(
            "#define ROWS {}\n#define PRIVATE_VALUES {}\n{}\n{tables}\n\
             extern \"C\" __global__ void __launch_bounds__({threads}, {resident}) {name}_kernel({parameters}) {{\n\
             const unsigned lane = threadIdx.x % 16;\n\
             {find_item}\n{opening}{body}{closing}}}\n",
            threads / LANES,
            self.private_values,
            include_str!("../cuda/prelude.cu"),
        )
    }

    /// The CUDA expression for the start of a member of a field.
    fn base(&mut self, field: Field, member: symbols::Count) -> String {
        match field.storage {
            Storage::Private => format!("(shared + {})", field.offset),
            _ if field.members == 1 => self.parameter(Parameter::Field(field)),
            _ => {
                let pointer = self.parameter(Parameter::Field(field));
                format!("({pointer} + {member} * {}ull)", field.member_stride())
            }
        }
    }
}
