//! The momentum equation without its pressure gradient.
//!
//! The advection has second-order centred fluxes, which conserve momentum and kinetic energy, and takes
//! third-order Adams-Bashforth steps. The buoyancy and the viscosity take forward steps.

use super::Flow;
use super::subcycles::Subcycle;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real};
use crate::constants::GRAVITY;
use crate::physics::column::thermodynamics::VIRTUAL_FACTOR;
use crate::physics::crm::fields::{DRY_SCALARS, scalar};
use crate::physics::crm::grid::VERTICAL;

pub struct Predict {
    pub flow: Flow,
    pub subcycle: Subcycle,
    /// s, or 0 for none.
    pub hyperviscosity_time: f64,
    /// The advective tendencies of the three winds in the last even subcycle, and then in the last odd one, m/s2.
    pub tendencies: Field,
    pub predicted: Field,
}

impl Predict {
    /// The advective and the viscous tendency of the wind along a horizontal axis, without the
    /// horizontal viscosity.
    #[inline(always)]
    fn horizontal<B: Backend>(&self, at: B, component: usize, k: Index<B>) -> [Real<B>; 2] {
        let Flow { grid, base, winds, diffusivity, .. } = &self.flow;
        let wind = winds.member(component);
        let (own, mut advection) = (at.load(wind, k), Real::from(0.0));
        for axis in 0..grid.axes() {
            let carrier = winds.member(axis);
            let entering = at.load(carrier, k) + grid.along(at, carrier, component, -1, k);
            let leaving = grid.along(at, carrier, axis, 1, k)
                + grid.diagonal(at, carrier, [axis, component], k);
            let convergence = entering * (own + grid.along(at, wind, axis, -1, k))
                - leaving * (own + grid.along(at, wind, axis, 1, k));
            advection = convergence.mul_add(0.25 / grid.dx, advection);
        }
        let (above, below) = (at.load(wind, grid.level(k, -1)), at.load(wind, grid.level(k, 1)));
        let mass_flux = |steps| {
            let (w, level) = (winds.member(VERTICAL), grid.level(k, steps));
            grid.of_column(at, base.density, k + steps)
                * (at.load(w, level) + grid.along(at, w, component, -1, level))
        };
        let inverse_mass = 1.0 / grid.of_column(at, base.mass, k);
        let convergence = mass_flux(1) * (own + below) - mass_flux(0) * (own + above);
        let mut viscosity = Real::from(0.0);
        if *diffusivity > 0.0 {
            let stress = grid.of_column(at, base.conductance, k) * (above - own)
                + grid.of_column(at, base.conductance, k + 1) * (below - own);
            viscosity = *diffusivity * stress * inverse_mass;
        }
        [(0.25 * convergence).mul_add(inverse_mass, advection), viscosity]
    }

    /// `g (T_rho / Tv_0 - 1)`, with the density temperature `T_rho`, m/s2. The pressure takes out its level mean.
    #[inline(always)]
    fn buoyancy<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let Flow { grid, base, scalars, .. } = &self.flow;
        let value = |n| at.load(scalars.member(n), k);
        let mut factor = value(scalar::VAPOUR).mul_add(VIRTUAL_FACTOR, 1.0);
        if scalars.members() > DRY_SCALARS {
            factor = factor - value(scalar::CLOUD) - value(scalar::RAIN) - value(scalar::ICE);
        }
        GRAVITY
            * (value(scalar::TEMPERATURE) * factor
                / grid.of_column(at, base.virtual_temperature, k)
                - 1.0)
    }

    /// The same for the vertical wind, whose second tendency includes the buoyancy. Its control
    /// volume is half of each layer that meets at its interface.
    #[inline(always)]
    fn vertical<B: Backend>(&self, at: B, k: Index<B>) -> [Real<B>; 2] {
        let flow @ Flow { grid, base, winds, diffusivity, .. } = &self.flow;
        let (w, up) = (winds.member(VERTICAL), grid.level(k, -1));
        let (own, above) = (at.load(w, k), at.load(w, up));
        let below = k.equals(grid.levels - 1).select(0.0, at.load(w, grid.level(k, 1)));
        let masses = [grid.of_column(at, base.mass, up), grid.of_column(at, base.mass, k)];
        let through = flow.mass_flux(at, *winds, k, 0);
        let mut convergence = (through + flow.mass_flux(at, *winds, k, 1)) * (own + below)
            - (through + grid.of_column(at, base.density, up) * above) * (own + above);
        for axis in 0..grid.axes() {
            let mass_flux = |steps| {
                masses[0] * grid.along(at, winds.member(axis), axis, steps, up)
                    + masses[1] * grid.along(at, winds.member(axis), axis, steps, k)
            };
            let horizontal = mass_flux(0) * (own + grid.along(at, w, axis, -1, k))
                - mass_flux(1) * (own + grid.along(at, w, axis, 1, k));
            convergence = horizontal.mul_add(1.0 / grid.dx, convergence);
        }
        let mut forces = 0.5 * (self.buoyancy(at, up) + self.buoyancy(at, k));
        if *diffusivity > 0.0 {
            let conductance = grid.of_column(at, base.conductance, k);
            forces = forces
                + *diffusivity
                    * conductance
                    * ((above - own) / masses[0] + (below - own) / masses[1]);
        }
        [0.5 * convergence / (masses[0] + masses[1]), forces]
    }

    /// The constant viscosity and the hyperviscosity along the horizontal axes, m/s2.
    #[inline(always)]
    fn horizontal_viscosity<B: Backend>(&self, at: B, wind: Field, k: Index<B>) -> Real<B> {
        let (Flow { grid, diffusivity, .. }, mut tendency) = (&self.flow, Real::from(0.0));
        for axis in 0..grid.axes() {
            let difference = |steps: isize| {
                grid.along(at, wind, axis, -steps, k) + grid.along(at, wind, axis, steps, k)
                    - 2.0 * at.load(wind, k)
            };
            let second = difference(1);
            if *diffusivity > 0.0 {
                tendency = second.mul_add(diffusivity / (grid.dx * grid.dx), tendency);
            }
            if self.hyperviscosity_time > 0.0 {
                let fourth = difference(2) - 4.0 * second;
                tendency = fourth.mul_add(-1.0 / (16.0 * self.hyperviscosity_time), tendency);
            }
        }
        tendency
    }

    #[inline(always)]
    fn advance<B: Backend>(
        &self,
        at: B,
        component: usize,
        k: Index<B>,
        [advection, forces]: [Real<B>; 2],
    ) {
        let wind = self.flow.winds.member(component);
        let stored = [self.tendencies.member(component), self.tendencies.member(3 + component)];
        let (even, odd) = (at.load(stored[0], k), at.load(stored[1], k));
        let (is_odd, weights) = (self.subcycle.is_odd(at), self.subcycle.weights(at));
        let (last, before) = (is_odd.select(even, odd), is_odd.select(odd, even));
        let extrapolated =
            advection + weights[0] * (last - advection) + weights[1] * (before - advection);
        let tendency = extrapolated + forces + self.horizontal_viscosity(at, wind, k);
        let new = tendency.mul_add(self.subcycle.dt(at), at.load(wind, k));
        at.when(!is_odd, (), |()| at.store(stored[0], k, advection));
        at.when(is_odd, (), |()| at.store(stored[1], k, advection));
        at.store(
            self.predicted.member(component),
            k,
            if component == VERTICAL { k.equals(0).select(0.0, new) } else { new },
        );
    }
}

impl Kernel for Predict {
    const NAME: &'static str = "crm_momentum";

    fn extent(&self) -> Extent {
        // The stencils of three winds spill from the usual number of registers.
        self.subcycle.extent().with_registers(128)
    }

    fn run<B: Backend>(&self, at: B) {
        self.subcycle.each_cell(at, |k| {
            for component in 0..VERTICAL {
                self.advance(at, component, k, self.horizontal(at, component, k));
            }
            self.advance(at, VERTICAL, k, self.vertical(at, k));
        });
    }
}
