//! The tracing backend's work item: records each access, and writes it as CUDA.

use super::conflicts::{self, Access, Reach};
use super::phases::{barrier, broadcast_row, carrying, nested, once, round_of_phases, spread};
use super::symbols::{Count, LEVEL, MEMBER, Symbol, define, emit, fresh, need_all_lanes, real};
use super::{Parameter, Scope, Trace, early, guarding, with_trace};
use crate::compute::backend::Primitives;
use crate::compute::memory::Storage;
use crate::compute::*;
use std::fmt::Write;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Tracer;

/// How a kernel reaches into a field.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Load,
    Store,
    /// A load from other tiles, through a map if there is one that suits.
    Remote(Option<Map>),
}

const WIDE: &[Storage] = &[Storage::Lanes, Storage::Private];
const NARROW: &[Storage] = &[Storage::Scalars, Storage::Table];

impl Trace {
    /// Records an access, and returns the CUDA expression for the start of its member.
    fn access(
        &mut self,
        place: Place<Tracer>,
        level: Count,
        how: Use,
        kinds: &[Storage],
    ) -> String {
        let (field, member) = (place.field, place.member.0);
        let name = field.name;
        let Tiling { tiles, halo, .. } = self.extent.tiling;
        let (fits, halo) = match how {
            Use::Remote(map) => (
                map.and_then(|map| map.source_tiles) == Some(field.tiles),
                map.and_then(|map| map.halo),
            ),
            _ => (field.tile_stride() == 0 || [tiles, tiles + halo].contains(&field.tiles), None),
        };
        if !kinds.contains(&field.storage) || !fits {
            self.refuse(format!(
                "field `{name}` is on other tiles, of another kind, or has no halo"
            ));
        }
        for (what, index, count) in
            [("level", level, field.levels), ("member", member, field.members)]
        {
            if index.first <= index.last && (index.first < 0 || index.last >= count as isize) {
                let (first, last) = (index.first, index.last);
                self.refuse(format!(
                    "it reaches {what}s {first} to {last} of field `{name}`, which has {count}"
                ));
            }
        }
        let reach = match (how, self.scope) {
            (Use::Remote(_), _) => Reach::OtherTiles,
            (_, Scope::Parallel { level: own, .. }) if level.symbol == Some(own) => {
                Reach::Offset(level.offset)
            }
            (_, Scope::Parallel { .. }) => Reach::AnyLevel,
            _ => Reach::WholeColumn,
        };
        let access = Access {
            field,
            write: how == Use::Store,
            reach,
            halo,
            levels: level.first.max(0) as usize..(level.last + 1).max(0) as usize,
            index: (level.symbol, level.offset),
            own_member: member.symbol == Some(MEMBER) && member.offset == 0,
            phase: self.phase,
            masked: self.masked || self.repeats == 0,
        };
        let private_read = field.storage == Storage::Private && !access.write;
        if private_read && !conflicts::is_initialised(&access, &self.accesses) {
            self.refuse(format!("it may read array `{name}` before it is written"));
        }
        self.accesses.push(access);
        self.base(field, member)
    }

    /// The CUDA expression for this lane's global column.
    fn column(&mut self) -> String {
        if self.extent.tiling.columns.tiles != self.extent.tiling.tiles {
            self.refuse("its tiles do not match their columns".into());
        }
        format!("{}[tile * 16 + lane]", self.parameter(Parameter::Map(self.extent.tiling.columns)))
    }
}

/// The CUDA expression for the item's own value at a level.
fn own_value(place: Place<Tracer>, level: Count, how: Use, kinds: &[Storage]) -> String {
    let base = with_trace(|trace| trace.access(place, level, how, kinds));
    let within =
        if place.field.width() == 1 { format!("{level}") } else { format!("{level} * 16 + lane") };
    match place.field.tile_stride() {
        0 => format!("{base}[{within}]"),
        stride => format!("({base} + tile * {stride}ull)[{within}]"),
    }
}

/// The CUDA expression for the address of a level in the tile that this lane chooses.
fn chosen_row(
    place: Place<Tracer>,
    (map, choice): (Map, Real<Tracer>),
    level: Count,
    kind: Storage,
) -> String {
    with_trace(|trace| {
        let how = Use::Remote((map.tiles == trace.extent.tiling.tiles).then_some(map));
        let (base, choices) = (trace.access(place, level, how, &[kind]), LANES * map.per_lane);
        let map = trace.parameter(Parameter::Map(map));
        let node = format!("{map}[tile * {choices} + clamped({}, {choices} - 1)]", choice.0);
        let (stride, width) = (place.field.tile_stride(), place.field.width());
        format!("({base} + u64({node} / 16) * {stride} + {level} * {width})")
    })
}

/// Declares a register that collects a tally, and is flushed when the kernel ends.
fn tally_register(declaration: &str, flush: &str, word: usize) -> Symbol {
    let register = fresh();
    with_trace(|trace| {
        let words = trace.parameter(Parameter::Words(word));
        let _ = writeln!(trace.opening, "{declaration} {register} = {{}};");
        let _ = writeln!(trace.closing, "{flush}({words}, {register});");
    });
    register
}

/// Emits a statement for each lane that holds a real column.
fn unless_padding(statement: String) {
    once(|| emit(format_args!("if ({} != NO_NODE) {statement};", with_trace(Trace::column))));
}

impl Backend for Tracer {
    fn level(self) -> Index<Self> {
        Index(Count::running(LEVEL, 0, with_trace(|trace| trace.extent.levels.unwrap_or(1))))
    }

    fn member(self) -> Index<Self> {
        Index(Count::running(MEMBER, 0, with_trace(|trace| trace.extent.members)))
    }

    fn load(self, place: impl Into<Place<Self>>, level: impl Into<Index<Self>>) -> Real<Self> {
        let (place, level) = (place.into(), level.into().0);
        let value = own_value(place, level, Use::Load, WIDE);
        Real(early::load(place.field, [place.member.0, level], value))
    }

    fn store(
        self,
        place: impl Into<Place<Self>>,
        level: impl Into<Index<Self>>,
        value: Real<Self>,
    ) {
        let place = place.into();
        once(|| {
            let target = own_value(place, level.into().0, Use::Store, WIDE);
            emit(format_args!("{target} = {};", value.0));
            guarding::test(place.field, place.member.0, value.0);
        });
    }

    fn load_scalar(self, place: impl Into<Place<Self>>, level: Index<Self>) -> Real<Self> {
        Real(real(own_value(place.into(), level.0, Use::Load, NARROW)))
    }

    fn store_scalar(self, place: impl Into<Place<Self>>, level: Index<Self>, value: Real<Self>) {
        need_all_lanes("a store for the whole tile");
        once(|| {
            let target = own_value(place.into(), level.0, Use::Store, NARROW);
            emit(format_args!("if (lane == 0) {target} = {};", value.0));
        });
    }

    fn load_assembled(self, place: impl Into<Place<Self>>, level: Index<Self>) -> Real<Self> {
        need_all_lanes("assembly");
        let (place, level) = (place.into(), level.0);
        let sum = with_trace(|trace| {
            let copies = trace
                .extent
                .tiling
                .copies
                .filter(|map| map.tiles == trace.extent.tiling.tiles && map.per_lane > 1);
            let base = trace.access(place, level, Use::Remote(copies), &[Storage::Lanes]);
            let copies = copies.map(|map| trace.parameter(Parameter::Map(map))).unwrap_or_default();
            let levels = place.field.levels;
            format!(
                "assembled({base}, {levels}, {level}, ((const uint4*){copies})[tile * 16 + lane])"
            )
        });
        early::prefetch(place);
        Real(early::load(place.field, [place.member.0, level], sum))
    }

    fn load_mapped(
        self,
        place: impl Into<Place<Self>>,
        map: Map,
        level: Index<Self>,
    ) -> Real<Self> {
        let (place, level) = (place.into(), level.0);
        Real(real(with_trace(|trace| {
            let fits = map.tiles == trace.extent.tiling.tiles && map.per_lane == 1;
            let how = Use::Remote(fits.then_some(map));
            let base = trace.access(place, level, how, &[Storage::Lanes, Storage::Scalars]);
            let (map, field) = (trace.parameter(Parameter::Map(map)), place.field);
            let (width, levels) = (field.width(), field.levels);
            format!("at_node<{width}>({base}, {levels}, {level}, {map}[tile * 16 + lane])")
        })))
    }

    fn load_chosen(
        self,
        place: impl Into<Place<Self>>,
        choice: (Map, Real<Self>),
        level: Index<Self>,
    ) -> [Real<Self>; LANES] {
        let row = chosen_row(place.into(), choice, level.0, Storage::Lanes);
        let start = format!("(const double2*){row}");
        let start = define("const double2* const", start);
        let pairs: Vec<_> = (0..LANES / 2)
            .map(|pair| define("const double2", format_args!("{start}[{pair}]")))
            .collect();
        std::array::from_fn(|n| Real(real(format_args!("{}.{}", pairs[n / 2], ["x", "y"][n % 2]))))
    }

    fn load_chosen_scalar(
        self,
        place: impl Into<Place<Self>>,
        choice: (Map, Real<Self>),
        level: Index<Self>,
    ) -> Real<Self> {
        Real(real(format_args!("*{}", chosen_row(place.into(), choice, level.0, Storage::Scalars))))
    }

    fn gather(self, place: impl Into<Place<Self>>, level: Real<Self>) -> Real<Self> {
        let place = place.into();
        let levels = place.field.levels;
        let level = define("const int", format_args!("clamped({}, {levels} - 1)", level.0));
        self.load(place, Index(Count::running(level.0, 0, levels)))
    }

    fn look_up<const N: usize>(
        self,
        table: Field,
        first: Real<Self>,
        offsets: [usize; N],
    ) -> [[Real<Self>; 2]; N] {
        let reach = offsets.into_iter().max().unwrap_or(0) + 1;
        let count = table.levels.saturating_sub(reach).max(1);
        let first = define("const int", format_args!("clamped({}, {count} - 1)", first.0));
        let entry = |offset: usize| {
            let entry = Index::<Self>(Count::running(first.0, 0, count)) + offset as isize;
            Real(real(own_value(table.into(), entry.0, Use::Load, &[Storage::Table])))
        };
        offsets.map(|offset| [entry(offset), entry(offset + 1)])
    }

    fn array(self, name: &'static str, levels: usize) -> Field {
        with_trace(|trace| {
            if trace.scope != Scope::Column || trace.loop_depth > 0 {
                trace.refuse(format!(
                    "array `{name}` is not declared at the top of a column kernel"
                ));
            }
            let array = Field::private(name, trace.private_values, levels);
            trace.private_values = array.range().end;
            array
        })
    }

    fn each_level(self, levels: Range<usize>, body: impl Fn(Index<Self>)) {
        spread(levels, body, "");
    }

    fn each_suspect_level(self, field: Field, body: impl Fn(Index<Self>)) {
        let Some((is_suspect, mark)) = guarding::suspicion(field) else {
            return self.each_level(0..field.levels, body);
        };
        nested(format!("if ({is_suspect})"), 1, true, || {
            barrier();
            emit(format_args!("if (threadIdx.x == 0) {mark} = 1.0;"));
            self.each_level(0..field.levels, |k| {
                body(k);
                guarding::test(field, Self::count(0), self.load(field, k).0);
            });
        });
    }

    fn largest(self, levels: Range<usize>, body: impl Fn(Index<Self>) -> Real<Self>) -> Real<Self> {
        let row = broadcast_row();
        barrier();
        emit(format_args!("if (row == 0) {row} = 0.0;"));
        let most = define("double", "0.0");
        let raise = |k| emit(format_args!("{most} = larger({most}, {});", body(k).0));
        spread(levels, raise, &format!("raise_to({row}, {most});"));
        Real(real(row))
    }

    fn each_member(self, members: usize, body: impl Fn(Index<Self>)) {
        let member = fresh();
        let opening =
            format!("#pragma unroll 1\nfor (int {member} = 0; {member} < {members}; ++{member})");
        nested(opening, members, false, || body(Index(Count::running(member.0, 0, members))));
    }

    fn sweep<C: Carry<Self>>(
        self,
        first: usize,
        count: usize,
        step: isize,
        start: C,
        body: impl Fn(Index<Self>, C) -> C,
    ) -> C {
        if step.abs() != 1 {
            with_trace(|trace| trace.refuse("a sweep skips levels".into()));
        }
        let round = fresh();
        let opening = format!(
            "if (const unsigned lane = opaque_lane(); true)\n\
             #pragma unroll 8\nfor (int {round} = 0; {round} < {count}; ++{round})"
        );
        let round_body = |carried| {
            let symbol = define("const int", format_args!("{first} + {round} * {step}"));
            let ends = [first as isize, first as isize + (count as isize - 1) * step];
            let (first, last) =
                if count == 0 { (0, -1) } else { (ends[0].min(ends[1]), ends[0].max(ends[1])) };
            body(Index(Count { symbol: Some(symbol.0), offset: 0, first, last }), carried)
        };
        once(|| carrying(start, (opening, count, false), round_body))
    }

    fn when<C: Carry<Self>>(self, mask: Mask<Self>, start: C, body: impl Fn(C) -> C) -> C {
        once(|| carrying(start, (format!("if ({})", mask.0), 1, true), body))
    }

    fn repeat_up_to<C: Carry<Self>>(
        self,
        cap: usize,
        start: C,
        unfinished: impl Fn(C) -> Mask<Self>,
        body: impl Fn(C) -> C,
    ) -> C {
        let round = fresh();
        let opening =
            format!("#pragma unroll 1\nfor (int {round} = 0; {round} < {cap}; ++{round})");
        carrying(start, (opening, 1, true), |carried| {
            if with_trace(|trace| trace.scope) == Scope::Column {
                return round_of_phases(unfinished(carried), carried, &body);
            }
            emit(format_args!("if (!{}) break;", unfinished(carried).0));
            body(carried)
        })
    }

    fn require(
        self,
        holds: Mask<Self>,
        value: Real<Self>,
        level: Index<Self>,
        condition: Condition,
    ) {
        let number = with_trace(|trace| {
            let words = (condition.field.to_owned(), condition.bound.to_owned());
            trace.conditions.iter().position(|known| *known == words).unwrap_or_else(|| {
                trace.conditions.push(words);
                trace.conditions.len() - 1
            })
        });
        let (holds, value, level) = (holds.0, value.0, level.0);
        once(|| {
            let column = with_trace(Trace::column);
            emit(format_args!(
                "if (!{holds}) fail(verdict, sequence, {number}, {column}, {level}, {value});"
            ));
        });
    }

    fn add_to(self, sum: Sum, value: Real<Self>) {
        let words = with_trace(|trace| trace.parameter(Parameter::Words(sum.0)));
        unless_padding(format!("add_exactly({words}, {})", value.0));
    }

    fn include_in(self, extrema: Extrema, value: Real<Self>) {
        let register = tally_register("Extrema", "flush_extrema", extrema.0);
        unless_padding(format!("include({register}, {})", value.0));
    }

    fn mix_into(self, hash: Hash, value: Real<Self>, level: Index<Self>) {
        let register = tally_register("u64", "flush_hash", hash.0);
        once(|| {
            let column = with_trace(Trace::column);
            emit(format_args!("{register} += scramble({}, {column}, {});", value.0, level.0));
        });
    }
}
