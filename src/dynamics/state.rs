//! The prognostic fields of the dynamics, and the temperature and pressure that follow from them.

use super::operators::{Geometry, Metric, Vector};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Place, Plan, Real, Sum};
use crate::constants::dynamics::{DRY_GAS_CONSTANT, HEAT_CAPACITY, KAPPA, VAPOUR_GAS_CONSTANT};
use crate::constants::{REFERENCE_PRESSURE, physics::LATENT_HEAT};
use crate::grid::Layout;
use crate::process::{Weights, total};
use std::ops::{Add, Mul};

/// The fields that time stepping advances. Stages and viscosity treat them as one vector, so a
/// further prognostic is a member here and in [`Air`].
#[derive(Clone, Copy)]
pub struct AirFields {
    /// m/s
    pub winds: Field,
    /// Virtual potential temperature times `dp`, K Pa.
    pub theta_dp: Field,
    /// The layer's dry air and vapour, Pa.
    pub dp: Field,
}

impl AirFields {
    pub fn scratch(plan: &mut Plan, layout: &Layout, levels: usize) -> Result<Self> {
        Ok(Self {
            winds: plan.scratch("stage winds", layout.elements, levels, 2)?,
            theta_dp: plan.scratch("stage theta dp", layout.elements, levels, 1)?,
            dp: plan.scratch("stage dp", layout.elements, levels, 1)?,
        })
    }

    #[inline(always)]
    fn read<B: Backend>(&self, load: impl Fn(Place<B>) -> Real<B>) -> Air<B> {
        let wind = Vector::from_members(self.winds, &load);
        Air { wind, theta_dp: load(self.theta_dp.into()), dp: load(self.dp.into()) }
    }

    #[inline(always)]
    pub fn load<B: Backend>(&self, at: B, k: Index<B>) -> Air<B> {
        self.read(|place| at.load(place, k))
    }

    #[inline(always)]
    pub fn load_assembled<B: Backend>(&self, at: B, k: Index<B>) -> Air<B> {
        self.read(|place| at.load_assembled(place, k))
    }

    #[inline(always)]
    pub fn store<B: Backend>(&self, at: B, k: Index<B>, air: Air<B>) {
        air.wind.store(at, self.winds, k);
        at.store(self.theta_dp, k, air.theta_dp);
        at.store(self.dp, k, air.dp);
    }
}

/// One level of [`AirFields`], or its tendency.
#[derive(Clone, Copy)]
pub struct Air<B: Backend> {
    pub wind: Vector<B>,
    pub theta_dp: Real<B>,
    pub dp: Real<B>,
}

impl<B: Backend> Air<B> {
    #[inline(always)]
    pub fn laplacian(self, metric: &Metric<B>) -> Self {
        Self {
            wind: metric.vector_laplacian(self.wind),
            theta_dp: metric.laplacian(self.theta_dp),
            dp: metric.laplacian(self.dp),
        }
    }
}

impl<B: Backend> Add for Air<B> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (theta_dp, dp) = (self.theta_dp + other.theta_dp, self.dp + other.dp);
        Self { wind: self.wind + other.wind, theta_dp, dp }
    }
}

impl<B: Backend, R: Into<Real<B>>> Mul<R> for Air<B> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        let factor = factor.into();
        Self { wind: self.wind * factor, theta_dp: self.theta_dp * factor, dp: self.dp * factor }
    }
}

/// All that the dynamics holds. Between processes, every copy of a node has the same bits.
#[derive(Clone, Copy)]
pub struct State {
    pub layout: Layout,
    pub geometry: Geometry,
    /// Pa
    pub top_pressure: f64,
    pub air: AirFields,
    /// Mixing ratios in moist air, vapour first.
    pub tracers: Field,
    /// m2/s2
    pub phis: Field,
    /// Diagnosed by [`Diagnose`], K.
    pub temperature: Field,
    /// Diagnosed likewise, Pa.
    pub ps: Field,
}

impl State {
    pub fn new(plan: &mut Plan, layout: Layout, top_pressure: f64, tracers: usize) -> Self {
        let (geometry, levels) = (Geometry::new(plan, &layout), layout.levels);
        let mut field = |name, levels, members| plan.field(name, layout.elements, levels, members);
        let air = AirFields {
            winds: field("horiz_winds", levels, 2),
            theta_dp: field("theta dp", levels, 1),
            dp: field("dp", levels, 1),
        };
        Self {
            layout,
            geometry,
            top_pressure,
            air,
            tracers: field("tracers", levels, tracers),
            phis: field("phis", 1, 1),
            temperature: field("T_mid", levels, 1),
            ps: field("ps", 1, 1),
        }
    }

    pub fn weights(&self) -> Weights {
        Weights {
            area: self.geometry.area,
            share: Some(self.geometry.share),
            thickness: self.air.dp,
        }
    }

    /// Turns a column of thicknesses into midpoint pressures, and returns the surface pressure.
    #[inline(always)]
    pub fn sum_pressure<B: Backend>(&self, at: B, dp: Field, pressure: Field) -> Real<B> {
        at.downward(0..self.layout.levels, Real::from(self.top_pressure), |k, above| {
            let dp = at.load(dp, k);
            at.store(pressure, k, dp.mul_add(0.5, above));
            above + dp
        })
    }

    /// Runs `body` on each level with `theta dp / T`, and returns the surface pressure.
    #[inline(always)]
    fn with_theta_ratio<B: Backend>(&self, at: B, body: impl Fn(Index<B>, Real<B>)) -> Real<B> {
        let levels = self.layout.levels;
        let pressure = at.array("pressure", levels);
        at.each_level(0..levels, |k| at.store(pressure, k, at.load(self.air.dp, k)));
        let ps = self.sum_pressure(at, pressure, pressure);
        at.each_level(0..levels, |k| {
            let vapour = at.load(self.tracers.member(0), k);
            let moist = vapour.mul_add(VAPOUR_GAS_CONSTANT / DRY_GAS_CONSTANT - 1.0, 1.0);
            body(k, moist * at.load(self.air.dp, k) / exner(at.load(pressure, k)));
        });
        ps
    }
}

/// `(p / p0)^kappa`
#[inline(always)]
pub fn exner<B: Backend>(pressure: Real<B>) -> Real<B> {
    (pressure * (1.0 / REFERENCE_PRESSURE)).pow(KAPPA)
}

/// Sets the temperature and the surface pressure from the prognostics.
pub struct Diagnose(pub State);

impl Kernel for Diagnose {
    const NAME: &'static str = "diagnose_temperature";

    fn extent(&self) -> Extent {
        self.0.layout.elements.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let state = &self.0;
        let ps = state.with_theta_ratio(at, |k, ratio| {
            at.store(state.temperature, k, at.load(state.air.theta_dp, k) / ratio);
        });
        at.store(state.ps, 0, ps);
    }
}

/// Sets `theta dp` from the temperature: the inverse of [`Diagnose`].
pub struct SetTheta(pub State);

impl Kernel for SetTheta {
    const NAME: &'static str = "set_theta";

    fn extent(&self) -> Extent {
        self.0.layout.elements.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let state = &self.0;
        state.with_theta_ratio(at, |k, ratio| {
            at.store(state.air.theta_dp, k, at.load(state.temperature, k) * ratio);
        });
    }
}

/// Sums dry air (Pa sr) and total energy (J/kg Pa sr), from a diagnosed state.
pub struct Budgets {
    pub state: State,
    pub dry_air: Sum,
    pub energy: Sum,
}

impl Kernel for Budgets {
    const NAME: &'static str = "budgets";

    fn extent(&self) -> Extent {
        self.state.layout.elements.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        crate::compute::carry!(struct Totals { dry_air, energy });
        let state = &self.state;
        let surface = at.load(state.phis, 0) * at.load(state.ps, 0);
        let start = Totals { dry_air: 0.0.into(), energy: surface };
        let totals = at.downward(0..state.layout.levels, start, |k, sum| {
            let (dp, vapour) = (at.load(state.air.dp, k), at.load(state.tracers.member(0), k));
            let wind = Vector::load(at, state.air.winds, k);
            let energy = HEAT_CAPACITY * at.load(state.temperature, k)
                + 0.5 * wind.dot(wind)
                + LATENT_HEAT * vapour;
            Totals { dry_air: sum.dry_air + dp * (1.0 - vapour), energy: sum.energy + dp * energy }
        });
        total(at, self.dry_air, state.weights(), totals.dry_air);
        total(at, self.energy, state.weights(), totals.energy);
    }
}
