//! The hydrostatic equations on floating levels, in the form of HOMME's theta-l model (Taylor et
//! al. 2020), and one Runge-Kutta stage of them.

use super::operators::{Metric, Vector};
use super::state::{Air, AirFields, State, exner};
use super::transport::Average;
use crate::compute::{Backend, Condition, Extent, Field, Index, Kernel, Real};
use crate::constants::dynamics::{DRY_GAS_CONSTANT, HEAT_CAPACITY};

/// What the column around a level contributes to its tendency.
struct Balance<B: Backend> {
    exner: Real<B>,
    /// The mean of the layer's two interfaces, m2/s2.
    geopotential: Real<B>,
}

/// ```text
/// dv/dt          = -(f + zeta) k x v - grad(|v|^2 / 2 + phi) - cp theta grad(exner)
/// d(theta dp)/dt = -theta div(v dp) - v dp . grad(theta)
/// d(dp)/dt       = -div(v dp)
/// ```
#[inline(always)]
fn tendency<B: Backend>(
    metric: &Metric<B>,
    coriolis: Real<B>,
    air: Air<B>,
    balance: Balance<B>,
) -> Air<B> {
    let Air { wind, dp, .. } = air;
    let (theta, mass_flux) = (air.theta_dp / dp, wind * dp);
    let convergence = -metric.divergence(mass_flux);
    let absolute_vorticity = coriolis + metric.curl(wind);
    let bernoulli = wind.dot(wind).mul_add(0.5, balance.geopotential);
    Air {
        wind: wind.turned() * -absolute_vorticity
            - metric.gradient(bernoulli)
            - metric.gradient(balance.exner) * (HEAT_CAPACITY * theta),
        theta_dp: theta * convergence - mass_flux.dot(metric.gradient(theta)),
        dp: convergence,
    }
}

/// Stores `start_weight * start + first_weight * first + seconds * N(from)`, ready for assembly.
pub struct Stage {
    pub state: State,
    /// An earlier stage's result; `None` for the state at the step's start.
    pub from: Option<AirFields>,
    pub to: AirFields,
    pub seconds: f64,
    pub start_weight: f64,
    /// The first stage's result, and its weight.
    pub first: Option<(AirFields, f64)>,
    /// Takes this stage's part of the mass flux that the tracers follow.
    pub mass_flux: Option<Average>,
}

impl Stage {
    #[inline(always)]
    fn input<B: Backend>(
        &self,
        at: B,
        field: impl Fn(&AirFields) -> Field,
        member: usize,
        k: Index<B>,
    ) -> Real<B> {
        match &self.from {
            Some(from) => at.load_assembled(field(from).of(member.into()), k),
            None => at.load(field(&self.state.air).of(member.into()), k),
        }
    }
}

impl Kernel for Stage {
    const NAME: &'static str = "runge_kutta_stage";

    fn extent(&self) -> Extent {
        self.state.layout.elements.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (state, levels) = (&self.state, self.state.layout.levels);
        let [dp, theta_dp, pressure, geopotential] =
            ["dp", "theta dp", "pressure", "geopotential"].map(|name| at.array(name, levels));

        at.each_level(0..levels, |k| {
            let thickness = self.input(at, |air| air.dp, 0, k);
            let heat = self.input(at, |air| air.theta_dp, 0, k);
            at.require(thickness.above(0.0), thickness, k, POSITIVE_THICKNESS);
            at.require(
                heat.above(0.0),
                heat,
                k,
                Condition { field: "vtheta_dp", ..POSITIVE_THICKNESS },
            );
            at.store(dp, k, thickness);
            at.store(theta_dp, k, heat);
        });
        state.sum_pressure(at, dp, pressure);

        // Hydrostatic balance: phi rises by R theta dp exner / p across a layer.
        let exners = pressure;
        at.each_level(0..levels, |k| {
            let pressure = at.load(pressure, k);
            let exner = exner(pressure);
            at.store(geopotential, k, DRY_GAS_CONSTANT * at.load(theta_dp, k) * exner / pressure);
            at.store(exners, k, exner);
        });
        at.upward(0..levels, at.load(state.phis, 0), |k, below| {
            let rise = at.load(geopotential, k);
            at.store(geopotential, k, rise.mul_add(0.5, below));
            below + rise
        });

        let (metric, coriolis) = (state.geometry.load(at), at.load(state.geometry.coriolis, 0));
        at.each_level(0..levels, |k| {
            let east = self.input(at, |air| air.winds, 0, k);
            let wind = Vector { east, north: self.input(at, |air| air.winds, 1, k) };
            let air = Air { wind, theta_dp: at.load(theta_dp, k), dp: at.load(dp, k) };
            let start = state.air.load(at, k) * self.start_weight;
            let balance =
                Balance { exner: at.load(exners, k), geopotential: at.load(geopotential, k) };
            let mut next =
                (start + tendency(&metric, coriolis, air, balance) * self.seconds) * metric.share;
            if let Some((first, weight)) = &self.first {
                next = next + first.load(at, k) * *weight;
            }
            self.to.store(at, k, next);
            if let Some(mass_flux) = &self.mass_flux {
                mass_flux.add(at, 0, k, wind.east * air.dp);
                mass_flux.add(at, 1, k, wind.north * air.dp);
            }
        });
    }
}

pub const POSITIVE_THICKNESS: Condition =
    Condition { field: "pseudo_density", bound: "must be above 0" };
