//! McICA (Pincus et al. 2003): each spectral point sees a subcolumn of its own, whose layers are
//! either clear or overcast. Adjacent clouds overlap as far as they can, and others at random
//! (Raisanen et al. 2004, equation 14).

use super::transfer::Point;
use crate::compute::{Backend, Field, Index, Real, carry};

/// Where middle cloud begins, and high cloud, Pa.
const STOREYS: [f64; 2] = [700e2, 400e2];

#[derive(Clone, Copy)]
pub struct Subcolumns {
    pub fraction: Field,
    pub pressure: Field,
    /// Names each column's random numbers in this call.
    pub stream: Field,
    /// The spectral points that come before.
    pub first: usize,
    /// Counts of the subcolumns with low, middle, high and any cloud.
    pub covers: Option<[Field; 4]>,
}

impl Subcolumns {
    /// Those of the next band.
    pub fn take(&mut self, points: usize, counts_cover: bool) -> Self {
        self.first += points;
        Self { first: self.first - points, covers: self.covers.filter(|_| counts_cover), ..*self }
    }

    /// 1 where the point's subcolumn is cloudy, and else 0, once it is drawn.
    #[inline(always)]
    pub fn presence<B: Backend>(at: B, point: Point<B>, k: Index<B>) -> Real<B> {
        at.load(point.spare[0], k)
    }

    #[inline(always)]
    pub fn draw<B: Backend>(&self, at: B, point: Point<B>) {
        let (levels, stream) = (self.fraction.levels(), at.load(self.stream, 0));
        let stream = stream.random(point.number + self.first as f64);
        // A GPU's sweep would wait for each field that is not in an array.
        let [presence, clears, pressures] = point.spare;
        at.each_level(0..levels, |k| {
            at.store(presence, k, stream.random(k.real()));
            at.store(clears, k, 1.0 - at.load(self.fraction, k));
            if self.covers.is_some() {
                at.store(pressures, k, at.load(self.pressure, k));
            }
        });

        // A layer is cloudy where the subcolumn's `rank` is above its `clear` part.
        carry!(struct Above { rank, clear, low, middle, high });
        let [rank, clear, low, middle, high] = [0.0, 1.0, 0.0, 0.0, 0.0].map(Real::from);
        let seen = at.downward(0..levels, Above { rank, clear, low, middle, high }, |k, above| {
            let drawn = above.clear * at.load(presence, k);
            let rank = above.rank.above(above.clear).select(above.rank, drawn);
            let clear = at.load(clears, k);
            let is_cloudy = rank.above(clear);
            at.store(presence, k, is_cloudy.select(1.0, 0.0));
            if self.covers.is_none() {
                return Above { rank, clear, ..above };
            }
            let pressure = at.load(pressures, k);
            let (is_low, is_high) = (pressure.at_least(STOREYS[0]), pressure.below(STOREYS[1]));
            Above {
                rank,
                clear,
                low: (is_cloudy & is_low).select(1.0, above.low),
                middle: (is_cloudy & !is_low & !is_high).select(1.0, above.middle),
                high: (is_cloudy & is_high).select(1.0, above.high),
            }
        });
        let Some(covers) = self.covers else { return };
        let counts = [seen.low, seen.middle, seen.high, seen.low.max(seen.middle).max(seen.high)];
        at.when(counts[3].above(0.0), (), |()| {
            for (cover, count) in covers.into_iter().zip(counts) {
                at.store(cover, 0, at.load(cover, 0) + count);
            }
        });
    }
}
