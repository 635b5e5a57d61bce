//! Prints a lowered kernel as CUDA or HIP C++. `prelude.cu` defines the functions that it calls, from
//! those of `cuda.h` or `hip.h`.

use super::Vendor;
use super::source::{Parameter, Source};
use super::varied::Varied;
use crate::compute::backend::{Binary, Comparison, Unary};
use crate::compute::ir::*;
use crate::compute::{Field, LANES};
use std::collections::HashMap;
use std::fmt::{Display, Formatter};

/// The rows of sixteen threads in one of NVIDIA's warps.
const ROWS_PER_WARP: usize = 2;
/// With more, as in a small `compute.block_size`, arrays go to local memory instead.
const MOST_UNROLLED_TURNS: usize = 6;
/// Each holds two registers until its turn. The second is for a kernel that has arrays in registers.
const MOST_EARLY_LOADS: [usize; 2] = [12, 3];

/// `workspace` is an offset among the values. The `varied` constants become arguments.
pub fn print(
    (name, vendor): (&'static str, Vendor),
    ir: &Ir,
    shape: Shape,
    workspace: usize,
    varied: &HashMap<Value, Varied>,
) -> Source {
    let mut printer = Printer {
        ir,
        shape,
        varied,
        parameters: Vec::new(),
        written: Vec::new(),
        tables: Vec::new(),
        registers: Vec::new(),
        body: String::new(),
        loaded_early: Vec::new(),
        active_rows: ir.extent.levels.map(|levels| levels * ir.extent.members),
    };
    printer.block(&ir.body);
    let block_values = shape.workspace_bytes / size_of::<f64>();
    let memory = match block_values {
        0 => "shared_memory".into(),
        _ => format!(
            "{} + block * {block_values}ull",
            printer.parameter(Parameter::Values(workspace))
        ),
    };
    let (signature, work_item) = (printer.signature(), printer.work_item(&memory));
    let Printer { parameters, tables, registers, body, .. } = printer;
    let (declarations, flushes): (String, String) = registers.into_iter().unzip();
    let Shape { threads, resident, width, .. } = shape;
    let declare = |array: &Field| {
        format!("double a{}[{}];\n", array.offset, array.levels.div_ceil(shape.rows()))
    };
    let arrays: String = ir.placement.in_registers.iter().map(declare).collect();
    let header = match vendor {
        Vendor::Nvidia => include_str!("cuda.h"),
        Vendor::Amd => include_str!("hip.h"),
    };
    // HIP counts the wavefronts on each of a compute unit's four SIMDs, where CUDA counts blocks.
    let resident =
        if vendor == Vendor::Amd { (resident * threads / 64).div_ceil(4) } else { resident };
    let text = format!(
        "#define ROWS {}\n#define WIDTH {width}\n{header}\n{}\n{}\n\
         extern \"C\" __global__ void __launch_bounds__({threads}, {resident}) {name}_kernel({signature}) {{\n\
         const unsigned thread = threadIdx.x, block = is_backward ? gridDim.x - 1 - blockIdx.x : blockIdx.x;\n\
         {work_item}\n{arrays}{declarations}{body}{flushes}}}\n",
        shape.rows(),
        include_str!("prelude.cu"),
        tables.concat(),
    );
    let workspace_values = block_values * shape.blocks(ir.extent.tiling.tiles);
    let (spans, is_tile_local) = (ir.spans(), ir.is_tile_local());
    let has_checks = !ir.conditions.is_empty();
    Source { name, text, shape, workspace_values, spans, is_tile_local, has_checks, parameters }
}

impl Display for Value {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl Display for Affine {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        match self.variable {
            Some(variable) => write!(formatter, "({variable} + {})", self.offset),
            None => write!(formatter, "{}", self.offset),
        }
    }
}

/// The thread's value in a row of shared memory.
fn shared(row: impl Display) -> String {
    format!("shared[({row}) * WIDTH + COLUMN]")
}

struct Printer<'a> {
    ir: &'a Ir,
    shape: Shape,
    varied: &'a HashMap<Value, Varied>,
    parameters: Vec<Parameter>,
    written: Vec<Field>,
    /// Definitions of constant arrays.
    tables: Vec<String>,
    /// For each register that collects a global result: its declaration, and its final flush.
    registers: Vec<(String, String)>,
    body: String,
    /// The values that a parallel phase has loaded for all its turns at once.
    loaded_early: Vec<Value>,
    /// In a level kernel or a parallel phase: how many rows in succession run it.
    active_rows: Option<usize>,
}

impl Printer<'_> {
    fn signature(&self) -> String {
        let declare = |(position, parameter): (usize, &Parameter)| {
            let kind = match parameter {
                // `__restrict__` would deny the other threads, and NVRTC then moves loads across barriers.
                Parameter::Field(field) if self.ir.placement.exchanged.contains(field) => "double*",
                Parameter::Field(field) if self.written.contains(field) => "double* __restrict__",
                Parameter::Field(_) => "const double* __restrict__",
                Parameter::Map(_) => "const unsigned* __restrict__",
                Parameter::Values(_) => "double*",
                Parameter::Words(_) => "u64*",
                Parameter::Constant(_) => "u64",
            };
            format!(", {kind} p{position}")
        };
        let pointers: String = self.parameters.iter().enumerate().map(declare).collect();
        format!(
            "unsigned sequence, unsigned first_tile, unsigned end_tile, unsigned is_backward, u64* failure{pointers}"
        )
    }

    /// Finds the thread's tile, level and member, and its part of the block's `memory`.
    fn work_item(&self, memory: &str) -> String {
        let (level, member, members) = (Value::LEVEL, Value::MEMBER, self.ir.extent.members);
        match self.shape.mapping {
            Mapping::RowPerLevel(levels) => format!(
                "const unsigned first_lane = 0, item = interleaved<{}, {levels} * {members}>(block);\n\
                 const unsigned tile = first_tile + item / {levels} / {members};\n\
                 if (tile >= end_tile) return;\n\
                 const int {level} = item % {levels}, {member} = item / {levels} % {members};",
                self.shape.tiles
            ),
            Mapping::RowPerTile => format!(
                "const unsigned first_lane = 0, item = block * ROWS + thread / 16, row = 0;\n\
                 const unsigned tile = first_tile + item / {members};\n\
                 if (tile >= end_tile) return;\n\
                 const int {level} = 0, {member} = item % {members};\n\
                 double* const shared = {memory} + thread / 16 * {} * 16;",
                self.ir.placement.rows
            ),
            Mapping::BlockPerTile(_) => format!(
                "const unsigned first_lane = block * WIDTH % 16, item = block / (16 / WIDTH);\n\
                 const unsigned row = thread / WIDTH, tile = first_tile + item / {members};\n\
                 const int {level} = 0, {member} = item % {members};\n\
                 double* const shared = {memory};"
            ),
        }
    }

    /// Where the warps leave their parts of a maximum.
    fn maximum(&self, number: usize) -> String {
        format!("shared + ({} + {number} * WARPS) * WIDTH", self.ir.placement.rows)
    }

    fn uses_registers(&self, block: &Block) -> bool {
        block.iter().any(|statement| match (statement, statement.access()) {
            (Statement::Region(region), _) => self.uses_registers(&region.body),
            (_, access) => access.is_some_and(|it| self.is_in_registers(it.0.field)),
        })
    }

    fn is_in_registers(&self, field: Field) -> bool {
        self.ir.placement.in_registers.contains(&field)
    }

    fn line(&mut self, line: &str) {
        self.body.extend([line, "\n"]);
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let line = match statement {
            Statement::Let(value, _) if self.loaded_early.contains(value) => {
                format!("const double {value} = {value}_early[turn];")
            }
            Statement::Let(value, _) if self.varied.contains_key(value) => {
                let bits = self.parameter(Parameter::Constant(self.varied[value]));
                format!("const double {value} = __longlong_as_double({bits});")
            }
            Statement::Let(value, expression) => {
                format!("const {} {value} = {};", type_of(expression), self.expression(expression))
            }
            Statement::LoadPairs(first, access) => return self.load_pairs(*first, access),
            Statement::Store(access, value) => {
                self.written.push(access.field);
                let is_shared = access.addressing == Addressing::Scalar;
                let condition = if is_shared { "if (LANE == 0) " } else { "" };
                format!("{condition}{} = {value};", self.reference(access))
            }
            Statement::DeclareArray(_) => return,
            Statement::Require(requirement) => {
                let (Requirement { holds, value, level, condition }, column) =
                    (&**requirement, self.column());
                format!(
                    "if (!{holds}) fail(failure, sequence, {condition}, {column}, {level}, {value});"
                )
            }
            Statement::Accumulate(accumulator, value) => self.accumulate(accumulator, *value),
            Statement::Region(region) => return self.region(region),
            Statement::ContinueIf(mask) => format!("if (!{mask}) break;"),
            Statement::Barrier => "__syncthreads();".into(),
            Statement::ContinueIfAny(mask) => format!("if (!BARRIER_WITH_ANY({mask})) break;"),
            Statement::WriteSlot(number, value) => format!("{} = {value};", shared(number)),
            Statement::ShareMaximum(number, value) => {
                format!("share_maximum({}, {value});", self.maximum(*number))
            }
            Statement::Pin(value) => format!("pin({value});"),
            Statement::Prefetch(tile) => {
                let (field, member) = **tile;
                let (base, stride) = (self.base(field, member), field.tile_stride());
                format!("prefetch_tile({base} + tile * {stride}ull, {});", field.levels)
            }
            Statement::PrefetchMembers(members) => {
                let (field, Affine { min, max, .. }) = **members;
                let (base, level) = (self.parameter(Parameter::Field(field)), Value::LEVEL);
                format!(
                    "for (int member = {min} + LANE; member <= {max}; member += 16)\n\
                     prefetch_line({base} + member * {}ull + tile * {}ull + {level} * 16);",
                    field.member_stride(),
                    field.tile_stride()
                )
            }
            Statement::TestBounds(test, value) => {
                let BoundsTest { ref bounds, member, marks, member_stride } = **test;
                let pairs = bounds.iter().map(|[min, max]| format!("{{{min:?}, {max:?}}}"));
                let table = self.table("Bounds", pairs.collect());
                let marks = self.parameter(Parameter::Values(marks));
                let mark = format!("{marks}[{member} * {member_stride} + tile]");
                format!("if (!is_within({table}[{member}], {value})) {mark} = 0.0;")
            }
            Statement::ClearSuspicion(marks) => {
                let marks = self.parameter(Parameter::Values(*marks));
                format!("if (threadIdx.x == 0) {marks}[tile] = 1.0;")
            }
        };
        self.line(&line);
    }

    fn region(&mut self, Region { control, carried, body }: &Region) {
        for Carried { initial, result, .. } in carried {
            self.line(&format!("double {result} = {initial};"));
        }
        let outer_rows = self.active_rows;
        let opening = match *control {
            Control::Levels { level: k, ref levels, .. } => {
                self.active_rows = Some(levels.len());
                let (start, end) = (levels.start, levels.end);
                let turns = levels.len().div_ceil(self.shape.rows());
                // Only a constant can index registers, so such a loop must be unrolled.
                let unrolled = if turns <= MOST_UNROLLED_TURNS { turns.max(1) } else { 1 };
                let by_turn = format!(
                    "#pragma unroll {unrolled}\nfor (int turn = 0; turn < {turns}; ++turn)\n\
                     if (const int {k} = {start} + turn * ROWS + row % ROWS; {k} < {end}) {{"
                );
                let loads = opening_loads(body, k);
                let most =
                    MOST_EARLY_LOADS[usize::from(!self.ir.placement.in_registers.is_empty())];
                if unrolled > 1 && (1..=most).contains(&(turns * loads.len())) {
                    self.load_for_all_turns(&loads, turns, &by_turn);
                    by_turn
                } else if self.uses_registers(body) {
                    by_turn
                } else {
                    format!("for (int {k} = {start} + row; {k} < {end}; {k} += ROWS) {{")
                }
            }
            Control::Serial | Control::FirstRow => "if (row == 0) {".into(),
            Control::Members { member: n, count } => {
                format!("#pragma unroll 1\nfor (int {n} = 0; {n} < {count}; ++{n}) {{")
            }
            Control::Sweep { level, first, count, step } => format!(
                "if (const unsigned thread = opaque_thread(); true)\n\
                 #pragma unroll {}\nfor (int n = 0; n < {count}; ++n) {{\n\
                 const int {level} = {first} + n * {step};",
                self.ir.unrolled_levels(body)
            ),
            Control::When(mask) => format!("if ({mask}) {{"),
            Control::Repeat { cap } => {
                format!("#pragma unroll 1\nfor (int n = 0; n < {cap}; ++n) {{")
            }
        };
        self.line(&opening);
        for Carried { current, result, .. } in carried {
            self.line(&format!("const double {current} = {result};"));
        }
        self.block(body);
        for Carried { next, result, .. } in carried {
            self.line(&format!("{result} = {next};"));
        }
        self.line("}");
        self.active_rows = outer_rows;
    }

    /// A row's turns would otherwise wait for memory one after another.
    fn load_for_all_turns(&mut self, loads: &[(Value, &Access)], turns: usize, opening: &str) {
        loads.iter().for_each(|(value, _)| self.line(&format!("double {value}_early[{turns}];")));
        self.line(opening);
        for &(value, access) in loads {
            let reference = self.reference(access);
            self.line(&format!("{value}_early[turn] = {reference};"));
            self.loaded_early.push(value);
        }
        self.line("}");
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match *expression {
            Expression::Constant(value) => {
                format!("__longlong_as_double({:#x}ull)", value.to_bits())
            }
            Expression::Pattern(ref values) => {
                let entries = values.iter().map(|value| format!("{value:?}")).collect();
                self.table("double", entries) + "[LANE]"
            }
            Expression::Copy(a) => a.to_string(),
            Expression::Unary(Unary::Negate, a) => format!("-{a}"),
            Expression::Unary(Unary::Abs, a) => format!("fabs({a})"),
            Expression::Unary(Unary::Sqrt, a) => format!("sqrt({a})"),
            Expression::Unary(Unary::PowerOfTwo, a) => format!("power_of_two({a})"),
            Expression::Unary(Unary::Exponent, a) => format!("exponent({a})"),
            Expression::Unary(Unary::Mantissa, a) => format!("mantissa({a})"),
            Expression::Binary(Binary::Add, a, b) => format!("{a} + {b}"),
            Expression::Binary(Binary::Sub, a, b) => format!("{a} - {b}"),
            Expression::Binary(Binary::Mul, a, b) => format!("{a} * {b}"),
            Expression::Binary(Binary::Div, a, b) => format!("{a} / {b}"),
            Expression::Binary(Binary::Random, a, b) => format!("random_draw({a}, {b})"),
            Expression::MulAdd([a, b, c]) => format!("fma({a}, {b}, {c})"),
            Expression::ShuffleXor(a, partner) => {
                // A constant mask shuffles faster, but needs every row of the warp to be there.
                let fills_warps = self.active_rows.is_some_and(|rows| rows % ROWS_PER_WARP == 0);
                format!("shuffle_in_{}({a}, {partner})", if fills_warps { "warp" } else { "tile" })
            }
            Expression::Compare(Comparison::Less, a, b) => format!("{a} < {b}"),
            Expression::Compare(Comparison::LessOrEqual, a, b) => format!("{a} <= {b}"),
            Expression::Compare(Comparison::Equal, a, b) => format!("{a} == {b}"),
            Expression::And(a, b) => format!("{a} & {b}"),
            Expression::Or(a, b) => format!("{a} | {b}"),
            Expression::Not(a) => format!("!{a}"),
            Expression::Select(mask, [yes, no]) => format!("{mask} ? {yes} : {no}"),
            Expression::IndexToReal(ref index) => format!("double({index})"),
            Expression::ClampIndex(ref clamp) => {
                let (index, [first, last]) = **clamp;
                format!("min(max({index}, {first}), {last})")
            }
            Expression::RealToIndex(a, count) => format!("clamped({a}, {count} - 1)"),
            Expression::Load(ref access) => self.reference(access),
            Expression::Max(a, b) => format!("larger({a}, {b})"),
            Expression::ReadSlot(number) => shared(number),
            Expression::SharedMaximum(number) => {
                format!("shared_maximum({})", self.maximum(number))
            }
            Expression::IsSuspect(marks) => {
                self.parameter(Parameter::Values(marks)) + "[tile] == 0.0"
            }
        }
    }

    /// The value that an access reaches; of a chosen tile, the first.
    fn reference(&mut self, access: &Access) -> String {
        let Access { field, member, level, addressing } = *access;
        if self.is_in_registers(field) {
            return format!("a{}[turn]", field.offset);
        }
        if let Some((_, first)) = self.ir.placement.shared.iter().find(|it| it.0 == field) {
            return shared(format!(
                "{first} + {member} * {} + {level}",
                field.member_stride() / LANES
            ));
        }
        let base = self.base(field, member);
        let map = addressing.map(self.ir.extent.tiling);
        let nodes = map.map(|map| self.parameter(Parameter::Map(map))).unwrap_or_default();
        let (levels, width, stride) = (field.levels, field.width(), field.tile_stride());
        match addressing {
            Addressing::Table => format!("{base}[2 * {level}]"),
            Addressing::Lane | Addressing::Scalar => {
                let lane = if width == 1 { "" } else { " * 16 + LANE" };
                match (stride, field.run) {
                    (0, _) => format!("{base}[{level}{lane}]"),
                    (_, 1) => format!("({base} + tile * {stride}ull)[{level}{lane}]"),
                    (_, run) => {
                        format!("({base} + tile / {run} * {run} * {stride}ull)[{level}{lane}]")
                    }
                }
            }
            Addressing::Dss => {
                format!("dss({base}, {levels}, {level}, ((const uint4*){nodes})[tile * 16 + LANE])")
            }
            Addressing::Mapped(_) => {
                format!("at_node({base}, {levels}, {level}, {nodes}[tile * 16 + LANE])")
            }
            Addressing::Neighbour(_, entry) => {
                format!(
                    "at_node({base}, {levels}, {level}, {nodes}[tile * 16 + {entry}] / 16 * 16 + LANE)"
                )
            }
            Addressing::ChosenTile(map, choice) | Addressing::ChosenScalar(map, choice) => {
                let choices = LANES * map.per_lane;
                let node = format!("{nodes}[tile * {choices} + clamped({choice}, {choices} - 1)]");
                format!("*({base} + u64({node} / 16) * {stride} + {level} * {width})")
            }
        }
    }

    /// Each pair is one load.
    fn load_pairs(&mut self, first: Value, access: &Access) {
        let start = self.reference(access);
        self.line(&format!("const double2* const {first}_pairs = (const double2*)&{start};"));
        for pair in 0..if access.addressing == Addressing::Table { 1 } else { LANES as u32 / 2 } {
            let [x, y] = [0, 1].map(|n| Value(first.0 + 2 * pair + n));
            self.line(&format!("const double2 {x}_pair = {first}_pairs[{pair}];"));
            self.line(&format!("const double {x} = {x}_pair.x, {y} = {x}_pair.y;"));
        }
    }

    fn accumulate(&mut self, accumulator: &Accumulator, value: Value) -> String {
        let column = self.column();
        match accumulator {
            Accumulator::Sum(sum) => {
                let words = self.parameter(Parameter::Words(sum.0));
                format!("if ({column} != NO_NODE) add_exactly({words}, {value});")
            }
            Accumulator::Extrema(extrema) => {
                let register = self.register("Extrema", "flush_extrema", extrema.0);
                format!("if ({column} != NO_NODE) include({register}, {value});")
            }
            Accumulator::Hash(hash, level) => {
                let register = self.register("u64", "flush_hash", hash.0);
                format!("{register} += scramble({value}, {column}, {level});")
            }
        }
    }

    /// Declares a register that collects a global result, and is flushed when the kernel ends.
    fn register(&mut self, kind: &str, flush: &str, word: usize) -> String {
        let (name, words) =
            (format!("r{}", self.registers.len()), self.parameter(Parameter::Words(word)));
        let lines = (format!("{kind} {name} = {{}};\n"), format!("{flush}({words}, {name});\n"));
        self.registers.push(lines);
        name
    }

    fn table(&mut self, kind: &str, entries: Vec<String>) -> String {
        let name = format!("t{}", self.tables.len());
        self.tables
            .push(format!("__device__ const {kind} {name}[] = {{{}}};\n", entries.join(", ")));
        name
    }

    fn parameter(&mut self, parameter: Parameter) -> String {
        let known = self.parameters.iter().position(|&known| known == parameter);
        let position = known.unwrap_or_else(|| {
            self.parameters.push(parameter);
            self.parameters.len() - 1
        });
        format!("p{position}")
    }

    /// The start of a member of a field.
    fn base(&mut self, field: Field, member: Affine) -> String {
        let pointer = self.parameter(Parameter::Field(field));
        match field.members {
            1 => pointer,
            _ => format!("({pointer} + {member} * {}ull)", field.member_stride()),
        }
    }

    /// This lane's global column.
    fn column(&mut self) -> String {
        self.parameter(Parameter::Map(self.ir.extent.tiling.columns)) + "[tile * 16 + LANE]"
    }
}

fn type_of(expression: &Expression) -> &'static str {
    use Expression::*;
    match expression {
        Compare(..) | And(..) | Or(..) | Not(_) | IsSuspect(_) => "bool",
        ClampIndex(_) | RealToIndex(..) => "int",
        _ => "double",
    }
}
