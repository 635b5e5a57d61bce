//! Eulerian spectral-element tracer transport in flux form: HOMME's `transport_alg` 0, in
//! `Prim_Advec_Tracers_remap_rk2`.
//!
//! The time integrator is the three-stage, second-order strong-stability-preserving Runge-Kutta
//! method, SSPRK(3,2) (Spiteri and Ruuth 2002): three forward Euler steps of half the tracer step,
//! each followed by the CAAS limiter, and then a weighted mean. Each tracer flux is a flux of air
//! mass times the mixing ratio (tracer-mass consistency), so a constant tracer stays constant.

use super::caas::{Bounds, Caas};
use super::element_bounds::ElementBounds;
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Place, Plan, Real, outlined};
use crate::dynamics::Dycore;
use crate::dynamics::operators::Vector;
use crate::grid::Layout;

/// The means over one tracer step that `dynamics` accumulates for consistent transport.
#[derive(Clone, Copy)]
pub struct MeanFluxes {
    /// `v dp` (HOMME's `vn0`), Pa m/s.
    pub mass_flux: Field,
    /// The `dp` that hyperviscosity acted on, Pa.
    pub hyperviscosity_dp: Field,
    /// The `dp` that the sponge layer acted on, Pa.
    pub sponge_dp: Field,
}

impl MeanFluxes {
    pub fn new(plan: &mut Plan, layout: &Layout, sponge_levels: usize) -> Self {
        let mut field = |name, levels, members| plan.field(name, layout.elements, levels, members);
        Self {
            mass_flux: field("mean mass flux", layout.levels, 2),
            hyperviscosity_dp: field("hyperviscosity dp", layout.levels, 1),
            sponge_dp: field("sponge dp", sponge_levels.max(1), 1),
        }
    }
}

/// One term of a weighted sum over stages or steps.
#[derive(Clone, Copy)]
pub struct TimeAverage {
    pub field: Field,
    pub weight: f64,
    /// The first term overwrites the field.
    pub is_first: bool,
}

impl TimeAverage {
    #[inline(always)]
    pub fn add<B: Backend>(&self, at: B, member: usize, k: Index<B>, value: Real<B>) {
        let place = self.field.of(member.into());
        let before = if self.is_first { 0.0.into() } else { at.load(place, k) };
        at.store(place, k, value.mul_add(self.weight, before));
    }
}

/// The scratch of one call.
#[derive(Clone, Copy)]
struct Work {
    dycore: Dycore,
    mean_fluxes: MeanFluxes,
    /// The divergence of the mean mass flux.
    divergence_pre_dss: Field,
    /// The Laplacian of `hyperviscosity_dp`.
    dp_laplacian_pre_dss: Field,
    /// The tracers' Runge-Kutta stages.
    buffers: [Field; 2],
    laplacian_pre_dss: Field,
    /// Of each element, and of its neighbourhood.
    extrema: ElementBounds,
    neighbourhood: ElementBounds,
}

impl Work {
    fn extent(&self) -> Extent {
        self.dycore.state.layout.elements.levels(self.dycore.state.layout.levels)
    }

    fn dt(&self) -> f64 {
        self.dycore.steps.tracer_dt()
    }

    #[inline(always)]
    fn each_tracer<B: Backend>(&self, at: B, body: impl Fn(Index<B>)) {
        at.each_member(self.dycore.state.tracers.members(), body);
    }

    /// The layer thickness after this many Euler steps, Pa.
    #[inline(always)]
    fn dp_after<B: Backend>(&self, at: B, steps: usize) -> Real<B> {
        let start = at.load(self.dycore.start_dp, at.level());
        if steps == 0 {
            return start;
        }
        let divergence = at.load_dss(self.divergence_pre_dss, at.level());
        divergence.mul_add(-0.5 * self.dt() * steps as f64, start)
    }
}

impl MeanFluxes {
    /// Plans one tracer step with these mean fluxes.
    pub fn plan(self, plan: &mut Plan, dycore: &Dycore) -> Result<()> {
        let Layout { elements: tiling, levels, .. } = dycore.state.layout;
        let tracers = dycore.state.tracers.members();
        let layout = dycore.state.layout;
        let extrema = ElementBounds::scratch(plan, &layout, tracers)?;
        let neighbourhood = ElementBounds::scratch(plan, &layout, tracers)?;
        let mut scratch = |name, members| plan.scratch(name, tiling, levels, members);
        let work = Work {
            dycore: *dycore,
            mean_fluxes: self,
            divergence_pre_dss: scratch("divergence", 1)?,
            dp_laplacian_pre_dss: scratch("dp Laplacian", 1)?,
            buffers: [scratch("tracer stage", tracers)?, scratch("other tracer stage", tracers)?],
            laplacian_pre_dss: scratch("tracer Laplacian", tracers)?,
            extrema,
            neighbourhood,
        };
        plan.launch(Prepare(work))?;
        extrema.plan_neighbourhood(plan, layout, neighbourhood)?;
        plan.launch(EulerStep::<0>(work))?;
        plan.launch(EulerStep::<1>(work))?;
        plan.launch(FirstLaplacian(work))?;
        extrema.plan_neighbourhood(plan, layout, neighbourhood)?;
        plan.launch(EulerStep::<2>(work))?;
        plan.launch(Finish(work))
    }
}

/// Computes the terms of the continuity equation, and each element's tracer extrema.
struct Prepare(Work);

impl Kernel for Prepare {
    const NAME: &'static str = "transport_prepare";
    const USES_AVX512: bool = true;

    fn extent(&self) -> Extent {
        self.0.extent()
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (work, k) = (&self.0, at.level());
        let (state, mean_fluxes) = (&work.dycore.state, &work.mean_fluxes);
        let metric = state.geometry.load(at);
        let divergence = metric.divergence(Vector::load(at, mean_fluxes.mass_flux, k));
        at.store(work.divergence_pre_dss, k, divergence * metric.dss_weight);
        let laplacian = metric.laplacian(at.load(mean_fluxes.hyperviscosity_dp, k));
        at.store(work.dp_laplacian_pre_dss, k, laplacian * metric.dss_weight);
        work.each_tracer(at, |tracer| {
            let q = at.load(state.tracers.of(tracer), k);
            work.extrema.store(at, tracer, Bounds::spanning(q, q));
        });
    }
}

/// Euler step 0, 1 or 2. The last also applies the hyperviscosity and the sponge layer of the whole
/// tracer step.
struct EulerStep<const STEP: usize>(Work);

impl<const STEP: usize> Kernel for EulerStep<STEP> {
    const NAME: &'static str = ["transport_step_1", "transport_step_2", "transport_step_3"][STEP];
    const USES_AVX512: bool = true;

    fn extent(&self) -> Extent {
        self.0.extent().with_registers([64, 72, 96][STEP])
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (work, k) = (&self.0, at.level());
        let (Dycore { state, hyperviscosity, sponge, .. }, mean_fluxes) =
            (&work.dycore, &work.mean_fluxes);
        let (metric, tensor) = (state.geometry.load(at), hyperviscosity.tensor(at));
        let (dp, mass_flux) = (work.dp_after(at, STEP), Vector::load(at, mean_fluxes.mass_flux, k));
        let sponge_dp =
            at.load(mean_fluxes.sponge_dp, k.clamp(0, mean_fluxes.sponge_dp.levels() - 1));
        let sponge_mass_flux = metric.gradient(sponge_dp) * at.load_scalar(sponge.nu, k);

        // `advective_flux` and `sponge_flux` are per unit mixing ratio, and the hyperviscous fluxes
        // per unit derivative of the Laplacian. The last step has a weight of 2/3 in the final
        // mean, so the dissipation is scaled by 3/2.
        let (euler_dt, dissipation_dt) = (0.5 * work.dt(), 1.5 * work.dt());
        let (advective_flux, sponge_flux) = (
            metric.contravariant_flux(mass_flux * -euler_dt),
            metric.contravariant_flux(sponge_mass_flux * dissipation_dt),
        );
        let minus_nu_dt = -hyperviscosity.nu * dissipation_dt;
        let hyperviscous_flux =
            |basis| outlined!(metric.contravariant_flux(tensor.times(basis) * minus_nu_dt));
        let (along_alpha, along_beta) =
            (hyperviscous_flux(metric.grad_alpha), hyperviscous_flux(metric.grad_beta));

        // `q dp` after the step.
        let advance = |q: Real<B>, laplacian_pre_dss: Place<B>| {
            outlined!({
                if STEP < 2 {
                    return q.mul_add(dp, metric.divergence_of(advective_flux.times(q)));
                }
                let laplacian = at.load_dss(laplacian_pre_dss, k);
                let dissipative_flux =
                    along_alpha.mul_add(laplacian.d_alpha(), sponge_flux.times(q));
                let dissipative_flux = along_beta.mul_add(laplacian.d_beta(), dissipative_flux);
                let convergence = metric.divergence_of(advective_flux.mul_add(q, dissipative_flux));
                q.mul_add(dp, convergence + metric.boundary_term(dissipative_flux))
            })
        };
        let next_dp = advance(1.0.into(), work.dp_laplacian_pre_dss.into());
        let caas = Caas::new(at, next_dp * at.load(state.geometry.area, 0));
        let (inverse_dp, inverse_next_dp, weighted_dp) =
            (1.0 / dp, 1.0 / next_dp, next_dp * metric.dss_weight);

        work.each_tracer(at, |tracer| {
            let q = match STEP {
                0 => at.load(state.tracers.of(tracer), k),
                1 => at.load_dss(work.buffers[0].of(tracer), k) * inverse_dp,
                _ => at.load(work.buffers[0].of(tracer), k),
            };
            // The second step widens the bounds that the first one used, which it left in `extrema`.
            let bounds = if STEP == 1 {
                let Bounds { low, high } = work.extrema.load(at, tracer);
                Bounds::spanning(q.min(low), q.max(high))
            } else {
                work.neighbourhood.load(at, tracer)
            };
            let unlimited = advance(q, work.laplacian_pre_dss.of(tracer)) * inverse_next_dp;
            let (limited, used) = caas.limit(unlimited, bounds);
            if STEP == 0 {
                work.extrema.store(at, tracer, used);
            }
            at.store(work.buffers[STEP.min(1)].of(tracer), k, limited * weighted_dp);
        });
    }
}

/// Completes the DSS of the second step, and takes its extrema and its Laplacian for the third.
struct FirstLaplacian(Work);

impl Kernel for FirstLaplacian {
    const NAME: &'static str = "transport_laplacian";
    const USES_AVX512: bool = true;

    fn extent(&self) -> Extent {
        self.0.extent()
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (work, k) = (&self.0, at.level());
        let metric = work.dycore.state.geometry.load(at);
        let inverse_dp = 1.0 / work.dp_after(at, 2);
        let hyperviscosity_dp = at.load(work.mean_fluxes.hyperviscosity_dp, k);
        work.each_tracer(at, |tracer| {
            let q = at.load_dss(work.buffers[1].of(tracer), k) * inverse_dp;
            at.store(work.buffers[0].of(tracer), k, q);
            work.extrema.store(at, tracer, Bounds::spanning(q, q));
            let laplacian = metric.laplacian(q * hyperviscosity_dp);
            at.store(work.laplacian_pre_dss.of(tracer), k, laplacian * metric.dss_weight);
        });
    }
}

/// The final mean: `q dp` is 1/3 of its initial value and 2/3 of the last step's.
struct Finish(Work);

impl Kernel for Finish {
    const NAME: &'static str = "transport_finish";

    fn extent(&self) -> Extent {
        self.0.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let (work, k) = (&self.0, at.level());
        let state = &work.dycore.state;
        let (start_dp, weight) =
            (work.dp_after(at, 0), 1.0 / (3.0 * at.load(state.prognostics.dp, k)));
        work.each_tracer(at, |tracer| {
            let stepped = at.load_dss(work.buffers[1].of(tracer), k);
            let mass = at.load(state.tracers.of(tracer), k).mul_add(start_dp, 2.0 * stepped);
            at.store(state.tracers.of(tracer), k, mass * weight);
        });
    }
}
