//! McICA (Pincus et al. 2003): each spectral point sees a subcolumn of its own, whose layers are
//! either clear or overcast. Adjacent clouds overlap as far as they can, and others at random
//! (Raisanen et al. 2004, equation 14).

use crate::compute::{Backend, Field, Real, carry};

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
    /// Scratch: 1 where the last subcolumn is cloudy, and else 0.
    pub presence: Field,
    /// Counts of the subcolumns with low, middle, high and any cloud.
    pub covers: Option<[Field; 4]>,
}

impl Subcolumns {
    /// Those of the next band.
    pub fn take(&mut self, points: usize, counts_cover: bool) -> Self {
        self.first += points;
        Self { first: self.first - points, covers: self.covers.filter(|_| counts_cover), ..*self }
    }

    #[inline(always)]
    pub fn draw<B: Backend>(&self, at: B, point: Real<B>) {
        let (levels, stream) = (self.fraction.levels(), at.load(self.stream, 0));
        let stream = stream.random(point + self.first as f64);
        at.each_level(0..levels, |k| at.store(self.presence, k, stream.random(k.real())));

        // A layer is cloudy where the subcolumn's `rank` is above its `clear` part.
        carry!(struct Above { rank, clear, low, middle, high });
        let [rank, clear, low, middle, high] = [0.0, 1.0, 0.0, 0.0, 0.0].map(Real::from);
        let seen = at.downward(0..levels, Above { rank, clear, low, middle, high }, |k, above| {
            let drawn = above.clear * at.load(self.presence, k);
            let rank = above.rank.above(above.clear).select(above.rank, drawn);
            let clear = 1.0 - at.load(self.fraction, k);
            let is_cloudy = rank.above(clear);
            at.store(self.presence, k, is_cloudy.select(1.0, 0.0));
            if self.covers.is_none() {
                return Above { rank, clear, ..above };
            }
            let pressure = at.load(self.pressure, k);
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
