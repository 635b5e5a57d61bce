//! The memory that a kernel touches, from which a device finds the launches that it may reorder.

use super::{Access, Expression, Ir, Statement};
use crate::compute::memory::Storage;
use crate::compute::{LANES, NO_NODE};
use std::collections::BTreeSet;
use std::ops::Range;

/// The part of one member of a field that a kernel reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    /// Among the plan's values.
    start: usize,
    /// Of each tile's part, or of the whole if any tile may touch any of it.
    length: usize,
    is_by_tile: bool,
    /// A tile may read the first of its run of this many in place of itself.
    run: usize,
    pub is_write: bool,
}

impl Span {
    pub fn of_tiles(&self, tiles: &Range<usize>) -> Range<usize> {
        let parts = if self.is_by_tile { tiles } else { &(0..1) };
        let first = parts.start / self.run * self.run;
        self.start + first * self.length..self.start + parts.end * self.length
    }

    /// Whether, among these many tiles, one of them writes what another touches.
    pub fn couples_tiles(&self, other: &Self, tiles: usize) -> bool {
        let [own, others] = [self, other].map(|span| span.of_tiles(&(0..tiles)));
        let is_aligned = self.is_by_tile && Self { is_write: other.is_write, ..*self } == *other;
        (self.is_write || other.is_write)
            && own.start < others.end
            && others.start < own.end
            && !is_aligned
    }

    /// The values that any tile may touch.
    pub fn shared_values(&self) -> usize {
        if self.is_by_tile { 0 } else { self.length }
    }
}

impl Ir {
    /// Accumulators are left out, because their atomic operations commute.
    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut add = |start, length, (is_by_tile, run), is_write| {
            let span = Span { start, length, is_by_tile, run, is_write };
            spans.extend((!spans.contains(&span)).then_some(span));
        };
        self.walk(&mut |statement, _| match (statement, statement.access()) {
            (_, Some((access, is_write))) if access.field.storage != Storage::Private => {
                let field = access.field;
                let is_by_tile = field.tile_stride() > 0 && !access.addressing.is_remote();
                let length = if is_by_tile { field.tile_stride() } else { field.member_size() };
                for member in access.member.min..=access.member.max {
                    let start = field.member(member as usize).offset;
                    add(start, length, (is_by_tile, field.run as usize), is_write);
                }
            }
            (Statement::TestBounds(test, _), _) => {
                for member in test.member.min..=test.member.max {
                    add(test.marks + member as usize * test.member_stride, 1, (true, 1), true);
                }
            }
            (&Statement::Let(_, Expression::IsSuspect(marks)), _) => {
                add(marks, 1, (true, 1), false)
            }
            (&Statement::ClearSuspicion(marks), _) => add(marks, 1, (true, 1), true),
            _ => {}
        });
        spans
    }

    /// The values that these tiles touch, or with `only_written` that they may write.
    pub fn touched(
        &self,
        tiles: &[Range<usize>],
        maps: &[u32],
        only_written: bool,
    ) -> Vec<Range<usize>> {
        let (mut parts, mut seen) = (BTreeSet::new(), Vec::new());
        self.walk(&mut |statement, _| {
            let Some((&Access { field, member, addressing, .. }, is_write)) = statement.access()
            else {
                return;
            };
            let map = addressing.map(self.extent.tiling);
            let reach = (field, member.min..=member.max, map);
            if field.storage == Storage::Private
                || (only_written && !is_write)
                || seen.contains(&reach)
            {
                return;
            }
            let own = tiles.iter().cloned().flatten();
            let (reached, length): (BTreeSet<_>, _) = match (map, field.tile_stride()) {
                (_, 0) => ([0].into(), field.member_size()),
                (None, stride) => (own.collect(), stride),
                (Some(map), stride) => {
                    let entries = LANES * map.per_lane;
                    let nodes =
                        own.flat_map(|tile| &maps[map.offset + tile * entries..][..entries]);
                    (
                        nodes
                            .filter(|&&node| node != NO_NODE)
                            .map(|&node| node as usize / LANES)
                            .collect(),
                        stride,
                    )
                }
            };
            for member in reach.1.clone().map(|member| field.member(member as usize)) {
                parts.extend(reached.iter().map(|tile| (member.offset + tile * length, length)));
            }
            seen.push(reach);
        });
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (start, length) in parts {
            match ranges.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(start + length),
                _ => ranges.push(start..start + length),
            }
        }
        ranges
    }

    /// Whether each tile touches only its own values, besides tables.
    pub fn is_tile_local(&self) -> bool {
        let mut is_local = true;
        self.walk(&mut |statement, _| {
            is_local &= !statement.access().is_some_and(|it| it.0.addressing.is_remote());
        });
        is_local
    }
}
