//! The pressure projection, which leaves `div(rho u) = 0`.
//!
//! It solves `div(rho grad(phi)) = div(rho u)` directly for `phi = dt p' / rho`, by a Hartley transform
//! along the horizontal axes and a tridiagonal system for each wave, and subtracts `grad(phi)`.

use super::Flow;
use super::hartley::Hartley;
use super::subcycles::Subcycle;
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan, Real};
use crate::physics::crm::grid::{Grid, VERTICAL};
use std::f64::consts::PI;

pub struct Solver {
    hartley: Hartley,
    /// For the wave in each cell's place, minus its eigenvalue of the horizontal Laplacian, 1/m2.
    eigenvalues: Field,
}

impl Solver {
    /// Its tables last, so it goes before any scratch.
    pub fn new(plan: &mut Plan, grid: Grid) -> Self {
        let [nx, ny] = grid.size;
        let along = |wave: usize, length: usize| {
            let wavenumber =
                2.0 * libm::sin(PI * wave.min(length - wave) as f64 / length as f64) / grid.dx;
            wavenumber * wavenumber
        };
        let eigenvalues = (0..grid.count()).map(|cell| along(cell % nx, nx) + along(cell / nx, ny));
        Self {
            hartley: Hartley::new(plan, grid),
            eigenvalues: plan.subcolumn_table(grid.cells, 1, eigenvalues.collect()),
        }
    }

    /// The inverse pivots of each wave's system, which hold for the whole call.
    pub(super) fn plan_factorization(&self, plan: &mut Plan, flow: Flow) -> Result<Field> {
        let pivots = plan.scratch("inverse pivots", flow.grid.cells, flow.grid.levels, 1)?;
        plan.launch(Factorize { flow, eigenvalues: self.eigenvalues, pivots }).map(|()| pivots)
    }

    /// Sets the winds to the non-divergent part of the predicted ones.
    pub(super) fn plan_projection(
        &self,
        plan: &mut Plan,
        flow: Flow,
        subcycle: Subcycle,
        [pivots, predicted]: [Field; 2],
    ) -> Result<()> {
        let both = plan.scratch("pressure", flow.grid.cells, flow.grid.levels, 2)?;
        let mut fields = [both.member(0), both.member(1)];
        plan.launch(Convergence { flow, subcycle, predicted, convergence: fields[0] })?;
        self.hartley.plan(plan, subcycle, &mut fields)?;
        plan.launch(SolveWaves { flow, subcycle, pivots, waves: fields[0] })?;
        self.hartley.plan(plan, subcycle, &mut fields)?;
        plan.launch(Project { flow, subcycle, predicted, phi: fields[0] })
    }
}

struct Factorize {
    flow: Flow,
    eigenvalues: Field,
    pivots: Field,
}

impl Kernel for Factorize {
    const NAME: &'static str = "crm_pressure_factorize";

    fn extent(&self) -> Extent {
        self.flow.grid.cells.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Flow { grid, base, .. }, eigenvalue) =
            (&self.flow, at.load_scalar(self.eigenvalues, 0.into()));
        // The mean pressure is free up to a constant. This term holds it to zero in the top layer.
        let anchor = eigenvalue.equals(0.0).select(grid.of_column(at, base.conductance, 1), 0.0);
        // The elimination has no subtraction, so the longest waves lose no digits.
        at.downward(0..grid.levels, anchor, |k, fill_in| {
            let excess = grid.of_column(at, base.mass, k).mul_add(eigenvalue, fill_in);
            let below = grid.of_column(at, base.conductance, k + 1);
            let inverse_pivot = 1.0 / (excess + below);
            at.store(self.pivots, k, inverse_pivot);
            excess * below * inverse_pivot
        });
    }
}

/// The convergence of mass into each cell, kg/m2/s, over the factor that the two transforms add.
struct Convergence {
    flow: Flow,
    subcycle: Subcycle,
    predicted: Field,
    convergence: Field,
}

impl Kernel for Convergence {
    const NAME: &'static str = "crm_convergence";

    fn extent(&self) -> Extent {
        self.subcycle.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let (flow @ Flow { grid, base, .. }, winds) = (&self.flow, self.predicted);
        self.subcycle.each_cell(at, |k| {
            let mut horizontal = Real::from(0.0);
            for axis in 0..grid.axes() {
                let wind = winds.member(axis);
                horizontal = horizontal + (at.load(wind, k) - grid.along(at, wind, axis, 1, k));
            }
            let vertical = flow.mass_flux(at, winds, k, 1) - flow.mass_flux(at, winds, k, 0);
            let convergence =
                (horizontal * (1.0 / grid.dx)).mul_add(grid.of_column(at, base.mass, k), vertical);
            at.store(self.convergence, k, convergence * (1.0 / grid.count() as f64));
        });
    }
}

/// Solves each wave's tridiagonal system in place.
struct SolveWaves {
    flow: Flow,
    subcycle: Subcycle,
    pivots: Field,
    waves: Field,
}

impl Kernel for SolveWaves {
    const NAME: &'static str = "crm_pressure_solve";

    fn extent(&self) -> Extent {
        self.flow.grid.cells.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Flow { grid, base, .. }, &Self { pivots, waves, .. }) = (&self.flow, self);
        self.subcycle.run(at, || {
            at.downward(0..grid.levels, Real::from(0.0), |k, above| {
                let reduced =
                    grid.of_column(at, base.conductance, k).mul_add(above, at.load(waves, k))
                        * at.load(pivots, k);
                at.store(waves, k, reduced);
                reduced
            });
            at.upward(0..grid.levels, Real::from(0.0), |k, below| {
                let multiplier = grid.of_column(at, base.conductance, k + 1) * at.load(pivots, k);
                let phi = multiplier.mul_add(below, at.load(waves, k));
                at.store(waves, k, phi);
                phi
            });
        });
    }
}

struct Project {
    flow: Flow,
    subcycle: Subcycle,
    predicted: Field,
    /// m2/s
    phi: Field,
}

impl Kernel for Project {
    const NAME: &'static str = "crm_project";

    fn extent(&self) -> Extent {
        self.subcycle.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let Flow { grid, base, winds, .. } = &self.flow;
        self.subcycle.each_cell(at, |k| {
            let phi = at.load(self.phi, k);
            let horizontal = |axis| (phi - grid.along(at, self.phi, axis, -1, k)) * (1.0 / grid.dx);
            let vertical = (at.load(self.phi, grid.level(k, -1)) - phi)
                * grid.of_column(at, base.inverse_distance, k);
            for (axis, gradient) in [(0, horizontal(0)), (1, horizontal(1)), (VERTICAL, vertical)] {
                at.store(winds.member(axis), k, at.load(self.predicted.member(axis), k) - gradient);
            }
        });
    }
}
