//! Each CRM divides a substep into as many subcycles as its own Courant number needs. The kernels of
//! every possible subcycle are launched, and a CRM that is done skips them.

use super::Flow;
use crate::Result;
use crate::compute::{Backend, Condition, Extent, Field, Fill, Index, Kernel, Mask, Plan, Real};
use crate::physics::crm::grid::Grid;

/// The fraction of a cell's air that may leave it in a subcycle. The third-order Adams-Bashforth
/// scheme is stable up to 0.72, and the advection is monotone up to 0.75.
pub const COURANT_LIMIT: f64 = 0.7;

/// Fields on the host's tiles.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// The number of subcycles in this substep, and their length in seconds.
    count: Field,
    dt: Field,
    /// For each subcycle, the weights of the two earlier tendencies.
    weights: Field,
    /// For each subcycle, 1 if an odd number have gone before it in this call, and else 0.
    parity: Field,
    /// The lengths of the last two subcycles, s, or 0 before the call's first.
    earlier: Field,
    /// The number of subcycles in the call so far.
    pub total: Field,
}

impl Schedule {
    pub fn start(plan: &mut Plan, grid: Grid, most: usize) -> Result<Self> {
        let mut zeros = |name, levels, members| {
            let field = plan.scratch(name, grid.host, levels, members)?;
            plan.launch(Fill { tiling: grid.host, field, value: 0.0 }).map(|()| field)
        };
        Ok(Self {
            count: zeros("subcycles", 1, 1)?,
            dt: zeros("subcycle length", 1, 1)?,
            total: zeros("all subcycles", 1, 1)?,
            weights: zeros("Adams-Bashforth weights", most, 2)?,
            parity: zeros("subcycle parity", most, 1)?,
            earlier: zeros("earlier subcycle lengths", 2, 1)?,
        })
    }

    /// Plans the division of a substep of `dt` seconds.
    pub fn plan(self, plan: &mut Plan, flow: Flow, dt: f64) -> Result<()> {
        let (courant, host) =
            (plan.scratch("Courant number", flow.grid.cells, 1, 1)?, flow.grid.host);
        plan.launch(CourantNumber { flow, dt, most: self.weights.levels(), courant })?;
        plan.launch(Divide { grid: flow.grid, schedule: self, dt, courant: courant.on(host) })
    }
}

#[derive(Clone, Copy)]
pub struct Subcycle {
    pub grid: Grid,
    pub schedule: Schedule,
    /// From 0.
    pub number: usize,
}

impl Subcycle {
    /// Runs `body` on the columns of cells of the CRMs that take this subcycle.
    #[inline(always)]
    pub fn run<B: Backend>(&self, at: B, body: impl Fn()) {
        if self.number == 0 {
            return body();
        }
        at.when(self.is_taken(at), (), |()| body());
    }

    /// For [`Self::each_cell`]. Most CRMs skip the later subcycles, and a GPU is through with a block for
    /// each tile much sooner than with a thread for each cell.
    pub fn extent(&self) -> Extent {
        if self.number == 0 { self.grid.each_cell() } else { self.grid.cells.columns() }
    }

    /// Runs `body` on each level of the CRMs that take this subcycle.
    #[inline(always)]
    pub fn each_cell<B: Backend>(&self, at: B, body: impl Fn(Index<B>)) {
        if self.number == 0 {
            return body(at.level());
        }
        let is_taken = self.is_taken(at);
        at.each_level(0..self.grid.levels, |k| at.when(is_taken, (), |()| body(k)));
    }

    #[inline(always)]
    fn is_taken<B: Backend>(&self, at: B) -> Mask<B> {
        self.grid.of_column(at, self.schedule.count, 0).above(self.number as f64)
    }

    /// s
    #[inline(always)]
    pub fn dt<B: Backend>(&self, at: B) -> Real<B> {
        self.grid.of_column(at, self.schedule.dt, 0)
    }

    #[inline(always)]
    pub fn is_odd<B: Backend>(&self, at: B) -> Mask<B> {
        self.grid.of_column(at, self.schedule.parity, self.number).above(0.0)
    }

    /// The Adams-Bashforth weights of the last tendency, and of the one before it.
    #[inline(always)]
    pub fn weights<B: Backend>(&self, at: B) -> [Real<B>; 2] {
        let weight = |n| self.grid.of_column(at, self.schedule.weights.member(n), self.number);
        [weight(0), weight(1)]
    }
}

/// The largest fraction of a cell's air that would leave it in a whole substep, in each column of cells.
struct CourantNumber {
    flow: Flow,
    dt: f64,
    most: usize,
    courant: Field,
}

impl Kernel for CourantNumber {
    const NAME: &'static str = "crm_courant_number";

    fn extent(&self) -> Extent {
        self.flow.grid.cells.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let flow @ Flow { grid, base, winds, diffusivity, .. } = &self.flow;
        let largest = at.max_over_levels(0..grid.levels, |k| {
            let conductance = grid.of_column(at, base.conductance, k)
                + grid.of_column(at, base.conductance, k + 1);
            let vertical = flow.mass_flux(at, *winds, k, 0).max(0.0)
                - flow.mass_flux(at, *winds, k, 1).min(0.0);
            let mut rate =
                conductance.mul_add(*diffusivity, vertical) / grid.of_column(at, base.mass, k);
            for axis in 0..grid.axes() {
                let wind = |steps| grid.along(at, winds.member(axis), axis, steps, k);
                let speed = wind(1).max(0.0) - wind(0).min(0.0) + 2.0 * diffusivity / grid.dx;
                rate = speed.mul_add(1.0 / grid.dx, rate);
            }
            let courant = rate * self.dt;
            let condition = Condition {
                field: "Courant number",
                bound: "must not exceed 0.7 times `max_subcycles`",
            };
            at.require(courant.at_most(COURANT_LIMIT * self.most as f64), courant, k, condition);
            courant
        });
        at.store(self.courant, 0, largest);
    }
}

/// The weights of the two earlier tendencies in the Adams-Bashforth scheme for uneven steps: the
/// integral of their Lagrange polynomials over a step of `dt`. The order is lower while a step is missing.
fn adams_bashforth<B: Backend>(dt: Real<B>, [last, before]: [Real<B>; 2]) -> [Real<B>; 2] {
    let moment = |lag: Real<B>| dt * (dt / 3.0 + 0.5 * lag);
    let third_order =
        [-moment(last + before) / (last * before), moment(last) / (before * (last + before))];
    let second_order = last.above(0.0).select(-0.5 * dt / last, 0.0);
    let has_both = before.above(0.0);
    [has_both.select(third_order[0], second_order), has_both.select(third_order[1], 0.0)]
}

struct Divide {
    grid: Grid,
    schedule: Schedule,
    dt: f64,
    /// With a level for each cell.
    courant: Field,
}

impl Kernel for Divide {
    const NAME: &'static str = "crm_subcycles";

    fn extent(&self) -> Extent {
        self.grid.host.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let Schedule { weights, parity, earlier, total, .. } = self.schedule;
        let courant =
            at.max_over_levels(0..self.courant.levels(), |cell| at.load(self.courant, cell));
        at.serially(|| {
            let count = (-(courant / -COURANT_LIMIT).floor()).clamp(1.0, weights.levels() as f64);
            let (dt, mut lengths) = (self.dt / count, [at.load(earlier, 0), at.load(earlier, 1)]);
            at.store(self.schedule.count, 0, count);
            at.store(self.schedule.dt, 0, dt);
            let done = at.load(total, 0);
            at.store(total, 0, done + count);
            for number in 0..weights.levels() {
                let before = done + number as f64;
                at.store(parity, number, before - 2.0 * (0.5 * before).floor());
                for (n, weight) in adams_bashforth(dt, lengths).into_iter().enumerate() {
                    at.store(weights.member(n), number, weight);
                }
                let is_taken = count.above(number as f64);
                lengths =
                    [is_taken.select(dt, lengths[0]), is_taken.select(lengths[0], lengths[1])];
            }
            at.store(earlier, 0, lengths[0]);
            at.store(earlier, 1, lengths[1]);
        });
    }
}
