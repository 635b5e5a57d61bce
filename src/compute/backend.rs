//! The vocabulary that kernels are written in.

use super::cpu::Outline;
use super::memory::Storage;
use super::{Extrema, Field, Hash, Index, LANES, Map, Mask, Place, Real, Sum, Tiling};
use std::ops::Range;

/// A computation on one work item. `run` may depend on `self` but on nothing else outside it.
pub trait Kernel: Send + Sync + 'static {
    const NAME: &'static str;
    /// Whether it gets a second copy for CPUs with AVX-512, or in a plain x86-64 build for AVX2.
    /// All that it calls must then be inlined or [`outlined!`].
    const USES_AVX512: bool = false;
    fn extent(&self) -> Extent;
    fn run<B: Backend>(&self, at: B);
}

/// A kernel's work items: one for each tile, level (unless it takes whole columns) and member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub(super) tiling: Tiling,
    pub(super) levels: Option<usize>,
    pub(super) members: usize,
    pub(super) is_uneven: bool,
    pub(super) registers: Option<usize>,
    pub(super) block: Option<[usize; 2]>,
}

impl Tiling {
    /// A work item for each tile and each of the first `count` levels.
    pub fn levels(self, count: usize) -> Extent {
        Extent { levels: Some(count), ..self.columns() }
    }

    /// A work item for each tile, which owns the tile's whole columns.
    pub fn columns(self) -> Extent {
        Extent {
            tiling: self,
            levels: None,
            members: 1,
            is_uneven: false,
            registers: None,
            block: None,
        }
    }
}

impl Extent {
    /// Repeats the items for each member of a batch.
    pub fn batch(self, members: usize) -> Self {
        Self { members, ..self }
    }

    /// Says that neighbouring columns take very different times, so that on a GPU fewer of them
    /// wait for each other.
    pub fn uneven(self) -> Self {
        Self { is_uneven: true, ..self }
    }

    /// Gives each of a GPU's threads about this many registers. Fewer let more threads run at once, and
    /// more keep values off the stack. Use it only where `ferrel bench` shows a gain.
    pub fn with_registers(self, count: usize) -> Self {
        Self { registers: Some(count), ..self }
    }

    /// In a level kernel, gives a GPU's block these many levels of these many consecutive tiles, so that
    /// what they all read stays in its L1 cache.
    pub fn with_block(self, levels: usize, tiles: usize) -> Self {
        Self { block: Some([levels, tiles]), ..self }
    }
}

/// What a check inside a kernel asks of a field, in the words of its failure message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition<'a> {
    pub field: &'a str,
    pub bound: &'a str,
}

#[derive(Clone, Copy)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    /// `2^n` for a whole `n` from -1022 to 1023.
    PowerOfTwo,
    /// `n` in `m 2^n`, for a positive normal number.
    Exponent,
    /// `m` in `m 2^n`, from 1 to 2.
    Mantissa,
}

#[derive(Clone, Copy)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// See [`Real::random`].
    Random,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
}

/// Operations on values. Each rounds as IEEE 754 says, so all backends give the same bits.
/// Kernels reach them through [`Real`], [`Mask`] and [`Index`].
pub trait Primitives: Copy {
    type Reals: Copy;
    type Masks: Copy;
    type Count: Copy;

    /// Runs `body` as a function of its own. Kernels reach it through [`outlined!`].
    #[inline(always)]
    fn outline<T>(body: impl FnOnce() -> T) -> T {
        body.outlined()
    }

    fn splat(value: f64) -> Self::Reals;
    fn pattern(values: &[f64; LANES]) -> Self::Reals;
    fn unary(operation: Unary, a: Self::Reals) -> Self::Reals;
    fn binary(operation: Binary, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    fn mul_add(a: Self::Reals, b: Self::Reals, c: Self::Reals) -> Self::Reals;
    /// Gives lane `n` the value of lane `n ^ partner`.
    fn shuffle_xor(a: Self::Reals, partner: usize) -> Self::Reals;

    fn compare(comparison: Comparison, a: Self::Reals, b: Self::Reals) -> Self::Masks;
    fn and(a: Self::Masks, b: Self::Masks) -> Self::Masks;
    fn or(a: Self::Masks, b: Self::Masks) -> Self::Masks;
    fn not(a: Self::Masks) -> Self::Masks;
    fn select(mask: Self::Masks, yes: Self::Reals, no: Self::Reals) -> Self::Reals;
    /// `a` where it is below `b`, and else `b`, as x86 has it.
    #[inline(always)]
    fn lesser(a: Self::Reals, b: Self::Reals) -> Self::Reals {
        Self::select(Self::compare(Comparison::Less, a, b), a, b)
    }
    /// `a` where it is above `b`, and else `b`.
    #[inline(always)]
    fn greater(a: Self::Reals, b: Self::Reals) -> Self::Reals {
        Self::select(Self::compare(Comparison::Less, b, a), a, b)
    }
    /// Some NaN where `tested` is one, and else `value`.
    #[inline(always)]
    fn or_nan(value: Self::Reals, tested: Self::Reals) -> Self::Reals {
        Self::select(Self::compare(Comparison::Equal, tested, tested), value, tested)
    }

    fn count(value: usize) -> Self::Count;
    fn shift(a: Self::Count, by: isize) -> Self::Count;
    fn clamp(a: Self::Count, first: usize, last: usize) -> Self::Count;
    fn index_to_real(a: Self::Count) -> Self::Reals;
}

/// Keeps long or rare code, on a backend named `B`, out of its callers. Unlike a plain function or
/// closure that is not inlined, it keeps the CPU's choice of instructions.
macro_rules! outlined {
    ($body:expr) => {
        B::outline(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use outlined;

/// One work item: its memory, its loops and its reports.
pub trait Backend: Primitives {
    /// This item's level; 0 in a column kernel.
    fn level(self) -> Index<Self>;
    /// This item's member of the batch.
    fn member(self) -> Index<Self>;

    fn load(self, place: impl Into<Place<Self>>, level: impl Into<Index<Self>>) -> Real<Self>;
    fn store(self, place: impl Into<Place<Self>>, level: impl Into<Index<Self>>, value: Real<Self>);
    /// Loads from a table, or from a field of one value for each tile.
    fn load_scalar(self, place: impl Into<Place<Self>>, level: Index<Self>) -> Real<Self>;
    /// Stores the first lane in a field of one value for each tile.
    fn store_scalar(self, place: impl Into<Place<Self>>, level: Index<Self>, value: Real<Self>);
    /// Direct stiffness summation (DSS): sums the copies of each node that elements share, in an
    /// order that no decomposition changes.
    fn load_dss(self, place: impl Into<Place<Self>>, level: Index<Self>) -> Real<Self>;
    /// Loads each lane from the node, in any tile, that `map` names for it.
    fn load_mapped(self, place: impl Into<Place<Self>>, map: Map, level: Index<Self>)
    -> Real<Self>;
    /// Loads the same lanes of the tile that `map` lists as this entry for this one.
    fn load_neighbour(
        self,
        place: impl Into<Place<Self>>,
        entry: (Map, usize),
        level: Index<Self>,
    ) -> Real<Self>;
    /// Gives each lane all the values of a tile of its own choice, among those that `map` lists
    /// for this one. `choice` counts from 0, and is clamped as in [`Backend::gather`].
    fn load_chosen(
        self,
        place: impl Into<Place<Self>>,
        choice: (Map, Real<Self>),
        level: Index<Self>,
    ) -> [Real<Self>; LANES];
    /// Gives each lane the one value of a tile of its own choice, as in [`Backend::load_chosen`].
    fn load_chosen_scalar(
        self,
        place: impl Into<Place<Self>>,
        choice: (Map, Real<Self>),
        level: Index<Self>,
    ) -> Real<Self>;
    /// Loads each lane from a level of its own, clamped to the column; NaN reads level 0.
    fn gather(self, place: impl Into<Place<Self>>, level: Real<Self>) -> Real<Self>;
    /// Reads a table of pairs, at each of these offsets from each lane's own `first`, which is
    /// clamped so that all lie within the table. A pair loads as fast as one value.
    fn look_up<const N: usize>(
        self,
        table: impl Into<Place<Self>>,
        first: Real<Self>,
        offsets: [usize; N],
    ) -> [[Real<Self>; 2]; N];
    /// A private array of a column kernel, with these many members. On a GPU it lives in shared
    /// memory, or in registers if it has one member and each of its levels stays with one thread.
    fn batch_of_arrays(self, name: &'static str, levels: usize, members: usize) -> Field;
    /// Such an array of one member.
    #[inline(always)]
    fn array(self, name: &'static str, levels: usize) -> Field {
        self.batch_of_arrays(name, levels, 1)
    }
    /// Several such arrays. `array::map` is not always inlined, which would hide their addresses from
    /// the optimizer.
    #[inline(always)]
    fn arrays<const N: usize>(self, names: [&'static str; N], levels: usize) -> [Field; N] {
        let mut arrays = [Field::new("", Storage::Private, [0; 3]); N];
        for n in 0..N {
            arrays[n] = self.array(names[n], levels);
        }
        arrays
    }

    /// A phase of a column kernel whose levels may run in any order, or at once.
    fn each_level(self, levels: Range<usize>, body: impl Fn(Index<Self>));
    /// Such a phase over the members of a batch. The body may sweep its own member's levels.
    #[inline(always)]
    fn members_at_once(self, members: usize, body: impl Fn(Index<Self>)) {
        self.each_level(0..members, body);
    }
    /// Such a phase over a field of one member. It may be skipped where all the tile's values are
    /// finite and within these bounds, which must be those given to [`super::Plan::guard`].
    fn each_suspect_level(self, field: Field, bounds: [f64; 2], body: impl Fn(Index<Self>));
    /// Such a phase that finds the maximum of its levels' values, or NaN if any is. A maximum of
    /// zero is +0.
    fn max_over_levels(
        self,
        levels: Range<usize>,
        body: impl Fn(Index<Self>) -> Real<Self>,
    ) -> Real<Self>;
    /// Visits the members of a batch in turn, so that they share the item's other loads.
    fn each_member(self, members: usize, body: impl Fn(Index<Self>));
    /// Walks `count` levels from `first` by `step`, 1 or -1. `Fn` forbids any state but what is carried.
    fn sweep<C: Carry<Self>>(
        self,
        first: usize,
        count: usize,
        step: isize,
        start: C,
        body: impl Fn(Index<Self>, C) -> C,
    ) -> C;
    /// Runs `body` for the lanes of `mask`; the other lanes keep `start` and store nothing.
    fn when<C: Carry<Self>>(self, mask: Mask<Self>, start: C, body: impl Fn(C) -> C) -> C;
    /// Repeats `body`, for each lane, while `unfinished` holds, but at most `cap` times.
    /// Kernels use [`Backend::repeat_while`], which also reports a lane that reaches the cap.
    /// Between the phases of a column kernel, the body may have phases of its own.
    fn repeat_up_to<C: Carry<Self>>(
        self,
        cap: usize,
        start: C,
        unfinished: impl Fn(C) -> Mask<Self>,
        body: impl Fn(C) -> C,
    ) -> C;

    /// Fails the step wherever `holds` does not. Of several failures the earliest kernel's is
    /// kept, and within it the first by condition, global column and level.
    fn require(
        self,
        holds: Mask<Self>,
        value: Real<Self>,
        level: Index<Self>,
        condition: Condition,
    );
    /// Adds each lane to a global sum, with no rounding.
    fn add_to_sum(self, sum: Sum, value: Real<Self>);
    /// Takes each lane into a global minimum and maximum.
    fn add_to_extrema(self, extrema: Extrema, value: Real<Self>);
    /// Mixes each lane, with its column and level, into a global hash.
    fn add_to_hash(self, hash: Hash, value: Real<Self>, level: Index<Self>);

    /// Makes one serial phase of `body`. Outside a phase, every row of a GPU's block would repeat
    /// its arithmetic.
    #[inline(always)]
    fn serially(self, body: impl Fn()) {
        self.sweep(
            0,
            1,
            1,
            (),
            #[inline(always)]
            |_, ()| body(),
        );
    }

    /// Sweeps from the top of `levels` to their bottom.
    #[inline(always)]
    fn downward<C: Carry<Self>>(
        self,
        levels: Range<usize>,
        start: C,
        body: impl Fn(Index<Self>, C) -> C,
    ) -> C {
        self.sweep(levels.start, levels.len(), 1, start, body)
    }

    /// Sweeps from the bottom of `levels` to their top.
    #[inline(always)]
    fn upward<C: Carry<Self>>(
        self,
        levels: Range<usize>,
        start: C,
        body: impl Fn(Index<Self>, C) -> C,
    ) -> C {
        self.sweep(levels.end.saturating_sub(1), levels.len(), -1, start, body)
    }

    /// Repeats `body` until each lane is finished. A lane that needs more than `cap` rounds fails
    /// a check, under the name `field`.
    #[inline(always)]
    fn repeat_while<C: Carry<Self>>(
        self,
        (field, level, cap): (&str, Index<Self>, usize),
        start: C,
        unfinished: impl Fn(C) -> Mask<Self> + Copy,
        body: impl Fn(C) -> C,
    ) -> C {
        let end = self.repeat_up_to(cap, start, unfinished, body);
        let condition = Condition { field, bound: "must be found in no more rounds than this" };
        self.require(!unfinished(end), Real::from(cap as f64), level, condition);
        end
    }
}

/// How many values the `first` of [`Backend::look_up`] can take.
#[inline(always)]
pub(super) fn first_pairs<const N: usize>(table: Field, offsets: [usize; N]) -> usize {
    // `Iterator::max` is not always inlined, and then not folded to a constant.
    let reach = offsets.iter().fold(0, |reach, &offset| offset.max(reach));
    (table.levels / 2).saturating_sub(reach).max(1)
}

/// Values that a loop or a `when` can carry. [`carry!`] implements it for a named struct.
pub trait Carry<B: Backend>: Copy {
    fn zero() -> Self;

    /// Combines each value with its counterpart in `other`, always in the same order.
    fn zip(self, other: Self, combine: &mut impl FnMut(Real<B>, Real<B>) -> Real<B>) -> Self;
}

impl<B: Backend> Carry<B> for () {
    #[inline(always)]
    fn zero() -> Self {}

    #[inline(always)]
    fn zip(self, (): Self, _: &mut impl FnMut(Real<B>, Real<B>) -> Real<B>) -> Self {}
}

impl<B: Backend> Carry<B> for Real<B> {
    #[inline(always)]
    fn zero() -> Self {
        0.0.into()
    }

    #[inline(always)]
    fn zip(self, other: Self, combine: &mut impl FnMut(Self, Self) -> Self) -> Self {
        combine(self, other)
    }
}

impl<B: Backend, const N: usize> Carry<B> for [Real<B>; N] {
    #[inline(always)]
    fn zero() -> Self {
        [0.0.into(); N]
    }

    #[inline(always)]
    fn zip(self, other: Self, combine: &mut impl FnMut(Real<B>, Real<B>) -> Real<B>) -> Self {
        std::array::from_fn(|n| combine(self[n], other[n]))
    }
}

/// Declares a struct, generic over the backend, that loops can carry. Each member is a [`Real`],
/// unless it names another such struct.
macro_rules! carry {
    (@type) => { $crate::compute::Real<B> };
    (@type $type:ident) => { $type<B> };
    ($(#[$doc:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_doc:meta])* $field:ident $(: $type:ident)?),* $(,)?
    }) => {
        $(#[$doc])*
        $visibility struct $name<B: $crate::compute::Backend> {
            $($(#[$field_doc])* $visibility $field: $crate::compute::carry!(@type $($type)?)),*
        }

        impl<B: $crate::compute::Backend> Copy for $name<B> {}

        impl<B: $crate::compute::Backend> Clone for $name<B> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<B: $crate::compute::Backend> $crate::compute::Carry<B> for $name<B> {
            #[inline(always)]
            fn zero() -> Self {
                Self { $($field: $crate::compute::Carry::<B>::zero()),* }
            }

            #[inline(always)]
            fn zip(
                self,
                other: Self,
                combine: &mut impl FnMut(
                    $crate::compute::Real<B>,
                    $crate::compute::Real<B>,
                ) -> $crate::compute::Real<B>,
            ) -> Self {
                Self { $($field: $crate::compute::Carry::zip(self.$field, other.$field, combine)),* }
            }
        }
    };
}
pub(crate) use carry;
