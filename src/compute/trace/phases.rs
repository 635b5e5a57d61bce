//! Writes a kernel's phases, loops and branches, and the barriers between them.

use super::item::Tracer;
use super::symbols::{Count, define, emit, fresh, real};
use super::{Scope, early, with_trace};
use crate::compute::{Carry, Index, Mask, Real};
use std::collections::VecDeque;
use std::ops::Range;

pub(super) fn barrier() {
    const BARRIER: &str = "__syncthreads();\n";
    with_trace(|trace| {
        if !trace.body.ends_with(BARRIER) {
            trace.body += BARRIER;
        }
    });
}

/// A new row of shared memory, through which a phase passes a value to the whole block.
pub(super) fn broadcast_row() -> String {
    with_trace(|trace| {
        trace.broadcasts += 1;
        format!("shared[PRIVATE_VALUES + {} * 16 + lane]", trace.broadcasts - 1)
    })
}

/// Traces `body` as a phase, between two barriers.
fn phase<T>(scope: Scope, body: impl FnOnce() -> T) -> T {
    let enter = |scope| {
        barrier();
        with_trace(|trace| (trace.scope, trace.phase) = (scope, trace.phase + 1));
    };
    enter(scope);
    // A lane that has left the loop skips the work, but still comes to the barriers.
    emit(with_trace(|trace| trace.looping).map_or("{".into(), |lanes| format!("if ({lanes}) {{")));
    let result = body();
    emit("}");
    enter(Scope::Column);
    result
}

/// Traces a phase whose levels the block's rows share out. Each row ends it with `closing`.
pub(super) fn spread(levels: Range<usize>, body: impl Fn(Index<Tracer>), closing: &str) {
    let (k, count) = (fresh(), levels.len());
    with_trace(|trace| {
        trace.spread = trace.spread.max(count);
        if trace.scope != Scope::Column {
            trace.refuse("`each_level` is inside another phase, or in a level kernel".into());
        }
    });
    let Range { start, end } = levels;
    phase(Scope::Parallel { level: k.0, count }, || {
        let opening = format!("for (int {k} = {start} + row; {k} < {end}; {k} += ROWS)");
        let level = Index(Count::running(k.0, start, count));
        nested(opening, count, false, || early::with_early_loads(k.0, || body(level)));
        emit(closing);
    });
}

/// Traces work that must happen once for each lane. Outside the phases of a column kernel, that
/// makes it a phase for one row of threads, which then passes its result to the others.
pub(super) fn once<C: Carry<Tracer>>(body: impl FnOnce() -> C) -> C {
    if with_trace(|trace| trace.scope) != Scope::Column {
        return body();
    }
    let mut rows = VecDeque::new();
    let result = phase(Scope::Serial, || {
        emit("if (row == 0) {");
        let result = body();
        result.zip(result, &mut |value, _| {
            let row = broadcast_row();
            emit(format_args!("{row} = {};", value.0));
            rows.push_back(row);
            value
        });
        emit("}");
        result
    });
    result.zip(result, &mut |_, _| Real(real(rows.pop_front().unwrap_or_default())))
}

/// Traces `body` as the inside of a loop or a branch, which `opening` starts.
pub(super) fn nested<T>(
    opening: String,
    rounds: usize,
    masked: bool,
    body: impl FnOnce() -> T,
) -> T {
    emit(opening + " {");
    let outer = with_trace(|trace| {
        let outer = (trace.repeats, trace.masked, trace.loop_depth);
        trace.repeats *= rounds as u64;
        trace.masked |= masked;
        trace.loop_depth += 1;
        outer
    });
    let result = body();
    with_trace(|trace| (trace.repeats, trace.masked, trace.loop_depth) = outer);
    emit("}");
    result
}

/// Like [`nested`], with variables that `body` turns into their next values.
pub(super) fn carrying<C: Carry<Tracer>>(
    start: C,
    (opening, rounds, masked): (String, usize, bool),
    body: impl FnOnce(C) -> C,
) -> C {
    let copy = |values: C, kind: &str| values.zip(values, &mut |a, _| Real(define(kind, a.0)));
    let variables = copy(start, "double");
    nested(opening, rounds, masked, || {
        variables.zip(body(copy(variables, "const double")), &mut |variable, next| {
            emit(format_args!("{} = {};", variable.0, next.0));
            variable
        });
    });
    variables
}

/// One round of a loop between phases. Every row of the block holds the same values, and goes
/// round until the last lane is done.
pub(super) fn round_of_phases<C: Carry<Tracer>>(
    unfinished: Mask<Tracer>,
    carried: C,
    body: impl FnOnce(C) -> C,
) -> C {
    let outer = with_trace(|trace| trace.looping);
    let lanes = outer.map_or(unfinished, |outer| unfinished & Mask(outer));
    emit(format_args!("if (!__syncthreads_or({})) break;", lanes.0));
    with_trace(|trace| trace.looping = Some(lanes.0));
    let next = body(carried);
    with_trace(|trace| trace.looping = outer);
    next.zip(carried, &mut |new, old| lanes.select(new, old))
}
