//! The mixing length, one step of the turbulent kinetic energy, and the eddy diffusivities.

use super::closure::{BASE_TEMPERATURE, Closure, LEAST_TKE};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::VON_KARMAN;
use crate::physics::column::sum_levels;

/// m2/s2
pub const MOST_TKE: f64 = 50.0;
/// Of the mixing length, m.
pub const SHORTEST: f64 = 20.0;
pub const LONGEST: f64 = 20_000.0;
/// Of the return to isotropy, s.
pub const SLOWEST: f64 = 20_000.0;
/// The time in which eddies turn over, s.
const TURNOVER: f64 = 400.0;
/// `Ck^3 / Cs^4`.
const DISSIPATION: f64 = 0.1 * 0.1 * 0.1 / (0.15 * 0.15 * 0.15 * 0.15);
/// Below this, in K at the lowest level, the boundary layer is mixed by its shear alone, which
/// keeps it from cooling without end.
const FRIGID: f64 = 182.0;
pub const FRIGID_COEFFICIENT: f64 = 0.1;

/// What a level needs to know of its column.
#[derive(Clone, Copy)]
struct Column<B: Backend> {
    /// The length that eddies approach far from the ground, m.
    asymptotic_length: Real<B>,
    /// The weight of stability in the return to isotropy.
    damping: Real<B>,
    /// The depth of a frigid boundary layer with its transition, and otherwise zero.
    frigid_depth: Real<B>,
}

impl Closure {
    /// `N^2`
    fn stability<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let theta = self.given.virtual_theta;
        let step = self.interface(at, k).size(theta) - self.interface(at, k + 1).size(theta);
        GRAVITY / at.load(theta, k) * step / self.depth(at, k)
    }

    /// A tenth of the squared shear, which is zero at the top and at the ground.
    fn shear<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        let at_interface = |k: Index<B>| {
            let interface = self.interface(at, k);
            let [east, north] = [self.air.east, self.air.north].map(|it| interface.gradient(it));
            (k.equals(0) | k.equals(self.levels)).select(0.0, east.squared() + north.squared())
        };
        0.1 * self.midpoint(at, k).blend(at_interface).max(0.0)
    }

    fn column<B: Backend>(&self, at: B, terms: Field) -> Column<B> {
        let (options, lowest) = (&self.options, self.lowest());
        let stirring = |k| at.load(self.air.tke, k).sqrt() * self.depth(at, k);
        let moment =
            sum_levels(at, terms, |k| stirring(k) * at.load(self.given.midpoint_height, k));
        let low_stability = sum_levels(at, terms, |k| {
            let is_low = at.load(self.pressures.midpoints, k).above(80_000.0);
            is_low.select(self.depth(at, k) * at.load(self.moments.stability, k), 0.0)
        });
        let excess = low_stability / GRAVITY - options.lambda_thresh;
        let damping = options.lambda_low + options.lambda_slope * excess;
        let is_frigid = self.mean_temperature(at, lowest).below(FRIGID);
        Column {
            asymptotic_length: 0.1 * moment / sum_levels(at, terms, stirring),
            damping: damping.min(options.lambda_high).max(options.lambda_low),
            frigid_depth: at.when(is_frigid, 0.0.into(), |_| self.boundary_height(at) + 200.0),
        }
    }

    /// Bogenschutz and Krueger (2013).
    fn mixing_length<B: Backend>(&self, at: B, k: Index<B>, column: Column<B>) -> Real<B> {
        let (tke, height) = (at.load(self.air.tke, k), at.load(self.given.midpoint_height, k));
        let reach = TURNOVER * tke.sqrt();
        let inverse_square = 1.0 / (reach * VON_KARMAN * height)
            + 1.0 / (reach * column.asymptotic_length)
            + 0.01 * at.load(self.moments.stability, k).max(0.0) / tke;
        let length = 2.8284 / self.options.length_fac / inverse_square.sqrt();
        length.clamp(SHORTEST, LONGEST).min(at.load(self.cell_size, 0))
    }

    fn advance_level<B: Backend>(&self, at: B, k: Index<B>, column: Column<B>) {
        let (Self { air, options, .. }, length) = (self, self.mixing_length(at, k, column));
        let (tke, shear) = (at.load(air.tke, k), self.shear(at, k));
        let production = at.load(air.momentum_diffusivity, k) * shear
            + GRAVITY / BASE_TEMPERATURE * at.load(air.buoyancy_flux, k);
        let dissipation = DISSIPATION * tke * tke.sqrt() / length;
        let tke = tke + self.seconds * (production.max(0.0) - dissipation);
        let tke = tke.clamp(LEAST_TKE, MOST_TKE);

        let lifetime = 2.0 * tke / dissipation;
        let damping = column.damping * at.load(self.moments.stability, k).max(0.0);
        let isotropy = (lifetime / (1.0 + damping * lifetime.squared())).min(SLOWEST);

        let is_frigid = at.load(self.given.midpoint_height, k).below(column.frigid_depth);
        let frigid = FRIGID_COEFFICIENT * length.squared() * shear.sqrt();
        let diffusivity = |coefficient: f64| is_frigid.select(frigid, coefficient * isotropy * tke);
        at.store(self.results.heat_diffusivity, k, diffusivity(options.coeff_kh));
        at.store(air.momentum_diffusivity, k, diffusivity(options.coeff_km));
        at.store(air.tke, k, tke);
        at.store(self.moments.length, k, length);
        at.store(self.moments.isotropy, k, isotropy);
    }
}

pub struct AdvanceTurbulence {
    pub closure: Closure,
    /// Takes the column's energy, before anything has changed it.
    pub energy: Field,
}

impl Kernel for AdvanceTurbulence {
    const NAME: &'static str = "shoc_turbulence";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (closure @ Closure { air, .. }, levels) = (&self.closure, self.closure.levels);
        let terms = at.array("terms", levels);
        at.store(self.energy, 0, closure.column_energy(at, terms));
        at.each_level(0..levels, |k| {
            at.store(air.tke, k, at.load(air.tke, k).max(LEAST_TKE));
            at.store(closure.moments.stability, k, closure.stability(at, k));
        });
        let column = closure.column(at, terms);
        at.each_level(0..levels, |k| closure.advance_level(at, k, column));
    }
}
