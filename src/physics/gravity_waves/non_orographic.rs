//! The drag of a spectrum of gravity waves from fronts, jets and convection: the hydrostatic,
//! non-rotating scheme of Scinocca (2003), with the parameters of Orr et al. (2010).
//! Equation numbers are Scinocca's. Speeds are relative to the wind at the launch level.

use super::{GravityWaves, MeanFlow};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Index, Kernel, Plan, Real, Tiling};
use crate::constants::GRAVITY;
use crate::process::Call;
use crate::process::standard::SIN_LATITUDE;
use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, TAU};

/// The spectrum's bins in each azimuth, and the range of their phase speeds in m/s.
const BINS: usize = 32;
const SLOWEST: f64 = 0.5;
const FASTEST: f64 = 100.0;
/// The scale of the stretched coordinate in `1 / c`, s/m.
const STRETCH: f64 = 0.25;
/// The Gaussian width of the tropics' own launch flux, in degrees of latitude.
const TROPICAL_WIDTH: f64 = 20.0;
/// The most that a wind component changes in one call, m/s. It keeps the explicit step stable in
/// thin layers.
const LARGEST_CHANGE: f64 = 10.0;

/// A bin of the spectrum, m/s.
#[derive(Clone, Copy)]
struct Bin {
    phase_speed: f64,
    width: f64,
}

/// Eqs. 28 to 30: `1 / c` is exponential in the bin's number.
fn bin(number: usize) -> Bin {
    let range = 1.0 / SLOWEST - 1.0 / FASTEST;
    let growth = range / STRETCH / (BINS - 1) as f64;
    let scale = range / libm::expm1(range / STRETCH);
    let stretched = scale * libm::exp(growth * number as f64);
    let phase_speed = 1.0 / (1.0 / FASTEST + stretched - scale);
    Bin { phase_speed, width: phase_speed * phase_speed * stretched * growth }
}

pub fn plan(plan: &mut Plan, call: &Call, options: &GravityWaves, flow: MeanFlow) -> Result<()> {
    let is_above = |&&pressure: &&f64| pressure <= options.launch_pressure;
    plan.launch(NonOrographicDrag {
        options: options.clone(),
        tiling: call.tiling,
        dt: call.seconds,
        flow,
        sin_latitude: call.field(&SIN_LATITUDE),
        bins: from_fn(bin),
        launch: call.reference_pressures.iter().filter(is_above).count().min(call.levels - 1),
    })
}

struct NonOrographicDrag {
    options: GravityWaves,
    tiling: Tiling,
    dt: f64,
    flow: MeanFlow,
    sin_latitude: Field,
    bins: [Bin; BINS],
    /// The interface at which the waves start.
    launch: usize,
}

fn sum<B: Backend>(fluxes: [Real<B>; BINS]) -> Real<B> {
    fluxes.into_iter().fold(0.0.into(), |sum, flux| sum + flux)
}

impl NonOrographicDrag {
    /// The momentum flux that is launched in each azimuth, Pa.
    fn launch_flux<B: Backend>(&self, at: B) -> Real<B> {
        let latitude = FRAC_PI_2 - at.load(self.sin_latitude, 0).acos();
        let gaussian = (-0.5 * (latitude / TROPICAL_WIDTH.to_radians()).squared()).exp();
        self.options.launch_flux * (1.0 + (self.options.equatorial_flux_factor - 1.0) * gaussian)
    }

    /// Eq. 25, with `s = p = 1`: the generalized Desaubies spectrum of each bin, over `A rho / N`.
    fn desaubies<B: Backend>(&self, frequency: Real<B>) -> [Real<B>; BINS] {
        let inverse_peak_speed = TAU / self.options.vertical_wavelength / frequency;
        self.bins.map(|Bin { phase_speed, width }| {
            phase_speed * width / (1.0 + (phase_speed * inverse_peak_speed).squared().squared())
        })
    }

    /// Sweeps the waves of one azimuth upward, and stores their momentum flux at each interface, Pa.
    /// `wind` is the wind in that azimuth.
    fn propagate<B: Backend>(
        &self,
        at: B,
        [frequency, density_over_frequency]: [Field; 2],
        wind: impl Fn(Index<B>) -> Real<B>,
        store: impl Fn(Index<B>, Real<B>),
    ) {
        let spectrum = self.desaubies(at.load(frequency, self.launch));
        let normalization = self.launch_flux(at) / sum(spectrum);
        let saturation = self.options.saturation_factor * normalization
            / at.load(density_over_frequency, self.launch);
        let launch_wind = wind(self.launch.into());
        at.upward(1..self.launch, spectrum.map(|it| normalization * it), |k, below| {
            let (wind, scale) =
                (wind(k) - launch_wind, saturation * at.load(density_over_frequency, k));
            // Eqs. 26 and 27. The saturation flux is zero at a critical level.
            let fluxes = from_fn(|n| {
                let Bin { phase_speed, width } = self.bins[n];
                let intrinsic_speed = (phase_speed - wind).max(0.0);
                below[n].min(scale * (width / phase_speed) * intrinsic_speed.squared())
            });
            store(k, sum(fluxes));
            fluxes
        });
    }
}

impl Kernel for NonOrographicDrag {
    const NAME: &'static str = "non_orographic_drag";

    fn extent(&self) -> Extent {
        self.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (flow, interfaces) = (&self.flow, self.launch + 1);
        let stratification @ [frequency, density_over_frequency] =
            at.arrays(["N", "rho / N"], interfaces);
        let winds = at.batch_of_arrays("interface wind", interfaces, 2);
        let fluxes = at.batch_of_arrays("momentum flux", interfaces, 2);
        at.each_level(0..interfaces, |k| {
            let n = flow.brunt_vaisala(at, k);
            at.store(frequency, k, n);
            at.store(density_over_frequency, k, flow.interface_density(at, k) / n);
            for component in 0..2 {
                let wind = flow.at_interface(at, flow.winds.member(component), k);
                at.store(winds.of(component.into()), k, wind);
                at.store(fluxes.of(component.into()), k, 0.0.into());
            }
        });

        // Opposite azimuths cancel at the launch level, and the top layer absorbs what reaches it.
        // The net flux is zero at both, so the column keeps its momentum.
        at.members_at_once(2, |component| {
            let (wind, flux) = (winds.of(component), fluxes.of(component));
            for sign in [1.0, -1.0] {
                let add = |k, part| at.store(flux, k, at.load(flux, k) + sign * part);
                self.propagate(at, stratification, |k| sign * at.load(wind, k), add);
            }
        });

        // What a layer cannot take goes to the one below.
        at.downward(0..flow.levels(), [Real::from(0.0); 2], |k, deposited| {
            let dt_over_mass = self.dt * GRAVITY / at.load(flow.air.dp, k);
            let mut dissipated = Real::from(0.0);
            let deposited = from_fn(|component| {
                let (wind, above) = (flow.winds.member(component), deposited[component]);
                let flux = at.load(fluxes.of(component.into()), (k + 1).clamp(0, self.launch));
                let change = (dt_over_mass * (flux - above)).clamp(-LARGEST_CHANGE, LARGEST_CHANGE);
                let before = at.load(wind, k);
                at.store(wind, k, before + change);
                dissipated = dissipated - change * (before + 0.5 * change);
                above + change / dt_over_mass
            });
            flow.heat(at, k, dissipated);
            deposited
        });
    }
}
