//! Moves a phase's loads to its start, where they wait for memory together. The compiler leaves a
//! load behind any division or test that comes before it, and each then waits alone.

use super::item::Tracer;
use super::symbols::{Count, MEMBER, Symbol, fresh};
use super::{Scope, Trace, with_trace};
use crate::compute::memory::Storage;
use crate::compute::{Field, Place};

/// Each holds two registers until it is used.
const MOST_LOADS: usize = 16;

/// The start of a phase that is being traced.
pub(super) struct Start {
    /// Where its next line goes in the kernel's body.
    position: usize,
    loop_depth: u32,
    /// The whole numbers that are known there.
    counts: Vec<u32>,
    loads: Vec<(String, Symbol)>,
}

/// Traces the body of a phase, or of a level kernel, whose level is the symbol `level`.
pub(super) fn with_early_loads(level: u32, body: impl FnOnce()) {
    with_trace(|trace| {
        let (position, loop_depth) = (trace.body.len(), trace.loop_depth);
        trace.start =
            Some(Start { position, loop_depth, counts: vec![level, MEMBER], loads: vec![] });
    });
    body();
    with_trace(|trace| trace.start = None);
}

impl Trace {
    /// The phase's start, if the current line surely runs and these numbers are known there.
    fn start_knowing(&mut self, counts: &[Count]) -> Option<&mut Start> {
        let start = self.start.as_mut().filter(|it| it.loop_depth == self.loop_depth)?;
        let is_known = |count: &Count| count.symbol.is_none_or(|it| start.counts.contains(&it));
        counts.iter().all(is_known).then_some(start)
    }

    fn insert(&mut self, line: &str, early: bool) {
        match self.start.as_mut().filter(|_| early) {
            Some(start) => {
                self.body.insert_str(start.position, line);
                start.position += line.len();
            }
            None => self.body += line,
        }
    }
}

/// Defines a whole number that depends only on another.
pub(super) fn count(from: Count, expression: &str) -> Symbol {
    let symbol = fresh();
    with_trace(|trace| {
        let early = trace.start_knowing(&[from]).map(|it| it.counts.push(symbol.0)).is_some();
        trace.insert(&format!("const int {symbol} = {expression};\n"), early);
    });
    symbol
}

/// Defines the value of `expression`, which reads `field` at this member and level.
pub(super) fn load(field: Field, place: [Count; 2], expression: String) -> Symbol {
    let symbol = fresh();
    with_trace(|trace| {
        let mut in_phase = trace.accesses.iter().rev().take_while(|it| it.phase == trace.phase);
        let may_move = field.storage == Storage::Lanes
            && !in_phase.any(|it| it.write && it.field.overlaps(field));
        let mut line = format!("const double {symbol} = {expression};\n");
        let mut early = false;
        if let Some(Start { loads, .. }) = trace.start_knowing(&place).filter(|_| may_move) {
            if let Some((_, known)) = loads.iter().find(|it| it.0 == expression) {
                return *known;
            }
            early = loads.len() < MOST_LOADS;
            if early {
                loads.push((expression, symbol));
                line += &format!("keep_here({symbol});\n");
            }
        }
        trace.insert(&line, early);
        symbol
    })
}

/// Has a kernel of phases ask the L2 cache, as it starts, for the tile of a field that it assembles.
/// Assembly waits twice: for its map, and then for the values. For plain loads this gains nothing.
pub(super) fn prefetch(Place { field, member }: Place<Tracer>) {
    with_trace(|trace| {
        let is_known = member.0.symbol.is_none_or(|it| it == MEMBER);
        if field.storage == Storage::Lanes
            && is_known
            && matches!(trace.scope, Scope::Parallel { .. })
            && trace.spread > 0
        {
            let (base, stride) = (trace.base(field, member.0), field.tile_stride());
            let line = format!("prefetch_tile({base} + tile * {stride}ull, {});\n", field.levels);
            if !trace.opening.contains(&line) {
                trace.opening += &line;
            }
        }
    });
}
