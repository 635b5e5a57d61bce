//! The solvers alone, in grey air, against exact solutions.

use super::longwave::{Emitter, Longwave, Radiances, SECANT};
use super::shortwave::{Depths, Scatterer, Shortwave};
use super::transfer::{Fluxes, Point, Sun};
use crate::DeviceChoice;
use crate::compute::*;
use std::f64::consts::PI;

const LEVELS: usize = 30;
const OUTGOING: f64 = 240.0;

/// The first column of each result.
fn run<const N: usize>(mut plan: Plan, tiling: Tiling, results: [Field; N]) -> [Vec<f64>; N] {
    let program = plan.finish_program("test");
    let hardware = Hardware::choose(&Ranks::ALONE, DeviceChoice::Cpu, Some(1)).unwrap();
    let maps = [(tiling.columns, (0..LANES as u32).collect())];
    let mut device = Device::new(hardware, plan, maps, &ComputeOptions::default()).unwrap();
    device.run(&program).unwrap();
    assert!(device.wait().unwrap().is_none());
    results.map(|field| device.read_node(field, 0).unwrap())
}

/// In radiative equilibrium. The depth at edge `k` is `scale k^3`, so the top layers are thin.
struct Equilibrium {
    scale: f64,
}

impl Equilibrium {
    fn above<B: Backend>(&self, k: Index<B>) -> Real<B> {
        self.scale * k.real() * k.real().squared()
    }
}

impl Emitter for Equilibrium {
    fn points(&self) -> usize {
        4
    }

    fn prepare<B: Backend>(&self, at: B, Radiances { layers, edges, surface }: Radiances) {
        let radiance = |k| OUTGOING / (2.0 * PI) * (1.0 + SECANT * self.above(k));
        at.each_level(0..LEVELS, |k| at.store(layers, k, 0.5 * (radiance(k) + radiance(k + 1))));
        at.each_level(0..LEVELS + 1, |k| at.store(edges, k, radiance(k)));
        at.store(surface, 0, radiance(LEVELS.into()) + OUTGOING / (2.0 * PI));
    }

    fn depth<B: Backend>(&self, _: B, _: Point<B>, k: Index<B>) -> Real<B> {
        self.above(k + 1) - self.above(k)
    }

    fn planck_fraction<B: Backend>(&self, _: B, point: Real<B>, _: Index<B>) -> Real<B> {
        0.1 * (point + 1.0)
    }
}

#[test]
fn grey_radiative_equilibrium_has_its_exact_fluxes() {
    for scale in [1e-9, 1e-5, 1e-2] {
        let mut plan = Plan::new(false);
        let tiling = plan.column_tiles(1);
        let [up, down, edges] = [(); 3].map(|()| plan.field("", tiling, LEVELS + 1, 1));
        let [surface, emissivity] = [(); 2].map(|()| plan.field("", tiling, 1, 1));
        let radiances = Radiances { layers: plan.field("", tiling, LEVELS, 1), edges, surface };
        plan.launch(Fill { tiling, field: emissivity, value: 1.0 }).unwrap();
        let (medium, fluxes) = (Equilibrium { scale }, Fluxes { up, down });
        plan.launch(Longwave { tiling, medium, emissivity, radiances, fluxes }).unwrap();
        let [up, down] = run(plan, tiling, [up, down]);
        for k in 0..=LEVELS {
            let back = 0.5 * OUTGOING * SECANT * scale * k.pow(3) as f64;
            assert!((down[k] - back).abs() < 1e-9, "{scale}, {k}: {} for {back}", down[k]);
            assert!((up[k] - down[k] - OUTGOING).abs() < 1e-9, "{scale}, {k}: {}", up[k]);
        }
    }
}

/// The same in every layer.
struct Haze {
    depth: f64,
    albedo: f64,
    asymmetry: f64,
}

impl Scatterer for Haze {
    fn points(&self) -> usize {
        2
    }

    fn visible_part(&self) -> f64 {
        0.5
    }

    fn prepare<B: Backend>(&self, _: B) {}

    fn sunlight_share<B: Backend>(&self, _: B, point: Real<B>) -> Real<B> {
        0.25 + 0.5 * point
    }

    fn depths<B: Backend>(&self, _: B, _: Point<B>, _: Index<B>) -> Depths<B> {
        let scattering = Real::from(self.depth * self.albedo);
        Depths { total: self.depth.into(), scattering, forward: scattering * self.asymmetry }
    }
}

/// Up, down and the beam, for a sun of 1000 W/m2.
fn shine(medium: Haze, cosine: f64, albedo: f64) -> [Vec<f64>; 3] {
    let mut plan = Plan::new(false);
    let tiling = plan.column_tiles(1);
    let [up, down, beam] = [(); 3].map(|()| plan.field("", tiling, LEVELS + 1, 1));
    let given = [1000.0, cosine, albedo].map(|value| (plan.field("", tiling, 1, 1), value));
    let [irradiance, cosine, albedo] = given.map(|(field, value)| {
        plan.launch(Fill { tiling, field, value }).unwrap();
        field
    });
    let [direct_visible, direct_infrared, diffuse_visible, diffuse_infrared] = [albedo; 4];
    let sun = Sun {
        irradiance,
        cosine,
        direct_visible,
        direct_infrared,
        diffuse_visible,
        diffuse_infrared,
    };
    plan.launch(Shortwave { tiling, medium, sun, fluxes: Fluxes { up, down }, beam }).unwrap();
    run(plan, tiling, [up, down, beam])
}

#[test]
fn air_that_only_scatters_over_a_white_surface_returns_all_sunlight() {
    for (depth, asymmetry, cosine) in
        [(0.0, 0.0, 1.0), (0.01, 0.0, 0.05), (0.3, 0.45, 0.6), (2.0, 0.45, 1.0)]
    {
        let [up, down, _] = shine(Haze { depth, albedo: 1.0, asymmetry }, cosine, 1.0);
        assert!((down[0] - 1000.0 * cosine).abs() < 1e-12);
        for k in 0..=LEVELS {
            assert!((up[k] - down[k]).abs() < 1e-4, "{depth}, {k}: {} for {}", up[k], down[k]);
        }
    }
}

#[test]
fn air_that_only_absorbs_follows_beers_law_and_night_is_dark() {
    let smoke = || Haze { depth: 0.05, albedo: 0.0, asymmetry: 0.0 };
    // The second is the two streams' resonance.
    for cosine in [0.8, 0.5] {
        let [up, down, beam] = shine(smoke(), cosine, 0.3);
        for k in 0..=LEVELS {
            let direct = 1000.0 * cosine * (-0.05 * k as f64 / cosine).exp();
            let reflected = 0.3 * beam[LEVELS] * (-0.1 * (LEVELS - k) as f64).exp();
            for (found, expected) in [(beam[k], direct), (down[k], direct), (up[k], reflected)] {
                assert!((found / expected - 1.0).abs() < 1e-13, "{k}: {found} for {expected}");
            }
        }
    }
    assert_eq!(shine(smoke(), -0.1, 0.3).concat(), [0.0; 3 * (LEVELS + 1)]);
}
