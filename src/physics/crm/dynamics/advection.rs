//! Monotone and conservative advection of potential temperature and the tracers, one axis at a time.
//!
//! Each sweep has the third-order upwind fluxes of Leonard (1979), with a limiter. It also moves the
//! air's own mass, so that a uniform field stays uniform between the sweeps (Easter 1993).

use super::Flow;
use super::subcycles::Subcycle;
use crate::Result;
use crate::compute::{Backend, Condition, Extent, Field, Index, Kernel, Mask, Place, Plan, Real};
use crate::physics::crm::fields::scalar::TEMPERATURE;
use crate::physics::crm::grid::VERTICAL;

/// The fraction of a cell's mass by which the winds may diverge in a subcycle.
const DIVERGENCE_TOLERANCE: f64 = 1e-11;

pub fn plan(plan: &mut Plan, flow: Flow, subcycle: Subcycle, axes: &[usize]) -> Result<()> {
    let (Flow { grid, scalars, .. }, mut from) =
        (flow, Swept { scalars: flow.scalars, mass_ratio: None });
    for (n, &axis) in axes.iter().enumerate() {
        let to = match n + 1 == axes.len() {
            true => Swept { scalars, mass_ratio: None },
            false => Swept {
                scalars: plan.scratch(
                    "swept scalars",
                    grid.cells,
                    grid.levels,
                    scalars.members(),
                )?,
                mass_ratio: Some(plan.scratch("swept mass", grid.cells, grid.levels, 1)?),
            },
        };
        plan.launch(Sweep { flow, subcycle, axis, from, to })?;
        from = to;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Swept {
    scalars: Field,
    /// Between two sweeps, each cell's mass over that of the base state.
    mass_ratio: Option<Field>,
}

/// Whichever is nearer to zero, or zero if their signs differ.
#[inline(always)]
fn minmod<B: Backend>(a: Real<B>, b: Real<B>) -> Real<B> {
    let is_negative = b.below(0.0);
    a.clamp(is_negative.select(b, 0.0), is_negative.select(0.0, b))
}

/// A face between two cells. "Forward" is towards larger x or y, or downward.
#[derive(Clone, Copy)]
struct Face<B: Backend> {
    /// The mass that crosses it forward.
    mass: Real<B>,
    is_forward: Mask<B>,
    /// The fraction of the upwind cell that does not cross it.
    staying: Real<B>,
    /// The weights of the difference across it, and of the next one upwind.
    weights: [Real<B>; 2],
}

impl<B: Backend> Face<B> {
    #[inline(always)]
    fn new(mass: Real<B>, behind: Real<B>, ahead: Real<B>) -> Self {
        let is_forward = mass.above(0.0);
        let staying = 1.0 - (mass.abs() / is_forward.select(behind, ahead)).clamp(0.0, 1.0);
        let sixth = staying * (1.0 / 6.0);
        Self {
            mass,
            is_forward,
            staying,
            weights: [sixth * (1.0 + staying), sixth * (2.0 - staying)],
        }
    }

    /// The mean of what crosses it, minus the value of the cell behind, from three differences in a row.
    #[inline(always)]
    fn excess(&self, behind: Real<B>, across: Real<B>, ahead: Real<B>) -> Real<B> {
        let upwind = self.is_forward.select(behind, ahead);
        let third_order = self.weights[0].mul_add(across, self.weights[1] * upwind);
        let limited = minmod(minmod(third_order, across), self.staying * upwind);
        self.is_forward.select(limited, across - limited)
    }
}

/// What all the scalars of a cell share in a sweep. Masses are in units of the cell's in the base state.
struct Exchange<B: Backend> {
    faces: [Face<B>; 2],
    /// The mass that the constant diffusivity swaps through each face.
    mixed: Option<[Real<B>; 2]>,
    inverse_mass: Real<B>,
}

impl<B: Backend> Exchange<B> {
    /// The change of a scalar, from its values up to two cells away.
    #[inline(always)]
    fn increment(&self, value: impl Fn(isize) -> Real<B>) -> Real<B> {
        let (q, [back, front]) =
            ([value(-2), value(-1), value(0), value(1), value(2)], &self.faces);
        let d = [q[1] - q[0], q[2] - q[1], q[3] - q[2], q[4] - q[3]];
        let mut gain = back.mass * (back.excess(d[0], d[1], d[2]) - d[1])
            - front.mass * front.excess(d[1], d[2], d[3]);
        if let Some(mixed) = self.mixed {
            gain = gain + (mixed[1] * d[2] - mixed[0] * d[1]);
        }
        gain * self.inverse_mass
    }
}

struct Sweep {
    flow: Flow,
    subcycle: Subcycle,
    axis: usize,
    from: Swept,
    to: Swept,
}

impl Sweep {
    #[inline(always)]
    fn load<B: Backend>(
        &self,
        at: B,
        place: impl Into<Place<B>>,
        k: Index<B>,
        steps: isize,
    ) -> Real<B> {
        match self.axis {
            VERTICAL => at.load(place, self.flow.grid.level(k, steps)),
            axis => self.flow.grid.along(at, place, axis, steps, k),
        }
    }

    /// Also stores the cell's new mass or, after the last sweep, checks that it is the base state's again.
    #[inline(always)]
    fn exchange<B: Backend>(&self, at: B, k: Index<B>) -> Exchange<B> {
        let flow @ Flow { grid, base, winds, diffusivity, .. } = &self.flow;
        let dt = self.subcycle.dt(at);
        let ratio =
            |steps| self.from.mass_ratio.map_or(1.0.into(), |it| self.load(at, it, k, steps));
        let (masses, crossing, mixed) = if self.axis == VERTICAL {
            let inverse_mass = 1.0 / grid.of_column(at, base.mass, k);
            let mass = |steps| {
                ratio(steps) * grid.of_column(at, base.mass, grid.level(k, steps)) * inverse_mass
            };
            let crossing = |steps| -dt * inverse_mass * flow.mass_flux(at, *winds, k, steps);
            let mixed = |steps| {
                *diffusivity * dt * inverse_mass * grid.of_column(at, base.conductance, k + steps)
            };
            ([mass(-1), ratio(0), mass(1)], [crossing(0), crossing(1)], [mixed(0), mixed(1)])
        } else {
            let crossing =
                |steps| dt * (1.0 / grid.dx) * self.load(at, winds.of(self.axis.into()), k, steps);
            (
                [ratio(-1), ratio(0), ratio(1)],
                [crossing(0), crossing(1)],
                [dt * (diffusivity / (grid.dx * grid.dx)); 2],
            )
        };
        let mass = masses[1] + (crossing[0] - crossing[1]);
        match self.to.mass_ratio {
            Some(field) => at.store(field, k, mass),
            None => {
                let condition = Condition {
                    field: "divergence",
                    bound: "must be below 1e-11 of a cell's mass in a subcycle",
                };
                at.require(
                    (mass - 1.0).abs().below(DIVERGENCE_TOLERANCE),
                    1.0 - mass,
                    k,
                    condition,
                );
            }
        }
        Exchange {
            faces: [
                Face::new(crossing[0], masses[0], masses[1]),
                Face::new(crossing[1], masses[1], masses[2]),
            ],
            mixed: (*diffusivity > 0.0).then_some(mixed),
            inverse_mass: 1.0 / mass,
        }
    }
}

impl Kernel for Sweep {
    const NAME: &'static str = "crm_advection";

    fn extent(&self) -> Extent {
        let extent = self.subcycle.extent();
        if self.axis == VERTICAL { extent.with_block(16, 1) } else { extent }
    }

    fn run<B: Backend>(&self, at: B) {
        let Flow { grid, base, .. } = &self.flow;
        let (from, to) = (self.from.scalars, self.to.scalars);
        self.subcycle.each_cell(at, |k| {
            let (exchange, heat) = (self.exchange(at, k), TEMPERATURE.into());
            let temperature = |steps| self.load(at, from.of(heat), k, steps);
            let exner = |steps| grid.of_column(at, base.exner, grid.level(k, steps));
            let warming = match self.axis {
                VERTICAL => {
                    exner(0) * exchange.increment(|steps| temperature(steps) / exner(steps))
                }
                _ => exchange.increment(temperature),
            };
            at.store(to.of(heat), k, temperature(0) + warming);
            at.each_member(
                from.members() - 1,
                #[inline(always)]
                |n| {
                    let increment = exchange.increment(
                        #[inline(always)]
                        |steps| self.load(at, from.of(n + 1), k, steps),
                    );
                    // Only round-off could leave a tracer negative.
                    let new = at.load(from.of(n + 1), k) + increment;
                    at.store(to.of(n + 1), k, new.below(0.0).select(0.0, new));
                },
            );
        });
    }
}
