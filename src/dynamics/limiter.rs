//! HOMME's limiter 9, clip and assured sum (Bradley et al. 2019).

use crate::compute::{Backend, Real};

/// The range of mixing ratios that each point of an element may hold.
#[derive(Clone, Copy)]
pub struct Range<B: Backend> {
    pub low: Real<B>,
    pub high: Real<B>,
}

impl<B: Backend> Range<B> {
    /// From the least of `lows` to the greatest of `highs`.
    #[inline]
    pub fn spanning(lows: Real<B>, highs: Real<B>) -> Self {
        Self { low: lows.element_min(), high: highs.element_max() }
    }
}

/// The air of one element and level.
pub struct Limiter<B: Backend> {
    /// Each point's part of the element's air.
    weight: Real<B>,
}

impl<B: Backend> Limiter<B> {
    #[inline(always)]
    pub fn new(air_mass: Real<B>) -> Self {
        Self { weight: air_mass / air_mass.element_sum() }
    }

    /// Brings mixing ratios into `range` and keeps the element's tracer mass. Where the mean lies
    /// outside, the range is widened to hold it; the range that was used is returned too.
    #[inline]
    pub fn limit(&self, ratio: Real<B>, range: Range<B>) -> (Real<B>, Range<B>) {
        let mean = self.mean(ratio);
        let range = Range { low: range.low.min(mean), high: range.high.max(mean) };
        (self.clip_and_sum(ratio, range), range)
    }

    /// Keeps the mass only as far as the range allows, which here may differ from point to point.
    #[inline(always)]
    pub fn clip_and_sum(&self, ratio: Real<B>, Range { low, high }: Range<B>) -> Real<B> {
        let clipped = ratio.clamp(low, high);
        // What was clipped goes to each point in proportion to the room that it has left.
        let excess = self.mean(ratio - clipped);
        let room = excess.above(0.0).select(high - clipped, clipped - low);
        let all_room = self.mean(room);
        // Anything past 1 fills all the room. Unbounded, a room near underflow would give infinity.
        let filled = all_room.above(0.0).select((excess / all_room).clamp(-2.0, 2.0), 0.0);
        filled.mul_add(room, clipped).clamp(low, high)
    }

    #[inline(always)]
    fn mean(&self, value: Real<B>) -> Real<B> {
        (self.weight * value).element_sum()
    }
}
