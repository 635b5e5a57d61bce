//! The tracing backend's values: each operation becomes one line of CUDA.

use super::item::Tracer;
use super::{Scope, early, with_trace};
use crate::compute::LANES;
use crate::compute::backend::{Binary, Comparison, Primitives, Unary};
use std::fmt::{Display, Formatter, Write};

/// The symbols of the work item's own level and member.
pub const LEVEL: u32 = 0;
pub const MEMBER: u32 = 1;

#[derive(Clone, Copy)]
pub struct Symbol(pub u32);

/// A whole number, as a symbol plus an offset, with the bounds that it is known to keep.
#[derive(Clone, Copy)]
pub struct Count {
    pub symbol: Option<u32>,
    pub offset: isize,
    pub first: isize,
    pub last: isize,
}

impl Count {
    /// A symbol that takes `count` values from `first`.
    pub fn running(symbol: u32, first: usize, count: usize) -> Self {
        let first = first as isize;
        Self { symbol: Some(symbol), offset: 0, first, last: first + count as isize - 1 }
    }
}

impl Display for Symbol {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl Display for Count {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        match self.symbol {
            Some(symbol) => write!(formatter, "(v{symbol} + {})", self.offset),
            None => write!(formatter, "{}", self.offset),
        }
    }
}

pub fn emit(line: impl Display) {
    with_trace(|trace| {
        let _ = writeln!(trace.body, "{line}");
    });
}

pub fn fresh() -> Symbol {
    with_trace(|trace| {
        trace.symbols += 1;
        Symbol(trace.symbols)
    })
}

pub fn define(kind: &str, expression: impl Display) -> Symbol {
    let symbol = fresh();
    emit(format_args!("{kind} {symbol} = {expression};"));
    symbol
}

pub fn real(expression: impl Display) -> Symbol {
    define("const double", expression)
}

fn counted(operations: u64, expression: String) -> Symbol {
    with_trace(|trace| trace.operations += operations * trace.repeats);
    real(expression)
}

fn flag(expression: String) -> Symbol {
    define("const bool", expression)
}

/// Refuses an operation that needs every lane where some lanes may be absent.
pub fn need_all_lanes(what: &str) {
    with_trace(|trace| {
        if trace.masked {
            trace.refuse(format!("it uses {what} under `when` or `repeat_while`"));
        }
    });
}

impl Primitives for Tracer {
    type Reals = Symbol;
    type Flags = Symbol;
    type Count = Count;

    fn splat(value: f64) -> Symbol {
        real(format_args!("__longlong_as_double({:#x}ull)", value.to_bits()))
    }

    fn pattern(values: &[f64; LANES]) -> Symbol {
        let list = values.map(|value| format!("{value:?}")).join(", ");
        // Each pattern is loaded once, at the kernel's start.
        real(with_trace(|trace| {
            let known = trace.tables.lines().position(|line| line.contains(&format!("{{{list}}}")));
            let number = known.unwrap_or_else(|| {
                let number = trace.tables.lines().count();
                let _ = writeln!(trace.tables, "__device__ const double t{number}[] = {{{list}}};");
                let _ = writeln!(trace.opening, "const double c{number} = t{number}[lane];");
                number
            });
            format!("c{number}")
        }))
    }

    fn unary(operation: Unary, a: Symbol) -> Symbol {
        match operation {
            Unary::Negate => real(format_args!("-{a}")),
            Unary::Abs => real(format_args!("fabs({a})")),
            Unary::Sqrt => counted(1, format!("sqrt({a})")),
            Unary::PowerOfTwo => real(format_args!("power_of_two({a})")),
            Unary::Exponent => real(format_args!("exponent({a})")),
            Unary::Mantissa => real(format_args!("mantissa({a})")),
        }
    }

    fn binary(operation: Binary, a: Symbol, b: Symbol) -> Symbol {
        let sign = match operation {
            Binary::Add => '+',
            Binary::Sub => '-',
            Binary::Mul => '*',
            Binary::Div => '/',
            Binary::Random => return counted(1, format!("random_draw({a}, {b})")),
        };
        counted(1, format!("{a} {sign} {b}"))
    }

    fn mul_add(a: Symbol, b: Symbol, c: Symbol) -> Symbol {
        counted(2, format!("fma({a}, {b}, {c})"))
    }

    fn exchange(a: Symbol, partner: usize) -> Symbol {
        need_all_lanes("a derivative or a reduction across lanes");
        let threads = with_trace(|trace| {
            if trace.extent.tiling.copies.is_none() {
                trace.refuse("it mixes the lanes of a tile whose columns are independent".into());
            }
            // A constant mask shuffles faster, but needs both halves of the warp to be there.
            match trace.scope {
                Scope::Parallel { count, .. } if count % 2 == 0 => "0xffffffffu",
                _ => "tile_threads()",
            }
        });
        real(format_args!("__shfl_xor_sync({threads}, {a}, {partner})"))
    }

    fn compare(comparison: Comparison, a: Symbol, b: Symbol) -> Symbol {
        let sign = match comparison {
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Equal => "==",
        };
        flag(format!("{a} {sign} {b}"))
    }

    fn and(a: Symbol, b: Symbol) -> Symbol {
        flag(format!("{a} & {b}"))
    }

    fn or(a: Symbol, b: Symbol) -> Symbol {
        flag(format!("{a} | {b}"))
    }

    fn not(a: Symbol) -> Symbol {
        flag(format!("!{a}"))
    }

    fn select(mask: Symbol, yes: Symbol, no: Symbol) -> Symbol {
        real(format_args!("{mask} ? {yes} : {no}"))
    }

    fn count(value: usize) -> Count {
        let value = value as isize;
        Count { symbol: None, offset: value, first: value, last: value }
    }

    fn shift(a: Count, by: isize) -> Count {
        Count { offset: a.offset + by, first: a.first + by, last: a.last + by, ..a }
    }

    fn clamp(a: Count, first: usize, last: usize) -> Count {
        let symbol = early::count(a, &format!("min(max({a}, {first}), {last})"));
        let clamp = |bound: isize| bound.max(first as isize).min(last as isize);
        Count { symbol: Some(symbol.0), offset: 0, first: clamp(a.first), last: clamp(a.last) }
    }

    fn count_as_reals(a: Count) -> Symbol {
        real(format_args!("double({a})"))
    }
}
