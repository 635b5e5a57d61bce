//! Non-orographic gravity-wave drag against the IFS's answers, exact solutions and its invariants.

use super::dry_column;
use crate::common::*;
use crate::extrema::{maximum, minimum};
use crate::physics::columns::*;
use std::f64::consts::TAU;

const LAUNCH_FLUX: f64 = 3.75e-3;
const LEVELS: usize = 160;
/// The layers are this share of a scale height thick, and this many of them lie above 450 hPa.
const SPACING: f64 = 0.05;
const LAUNCH: usize = LEVELS - 16;
const TEMPERATURE: f64 = 250.0;

fn interfaces(levels: usize, spacing: f64) -> Vec<f64> {
    (0..=levels).map(|k| 1e5 * (-spacing * (levels - k) as f64).exp()).collect()
}

fn at_latitude(degrees: f64, mut air: Column) -> Column {
    air.insert("sin_latitude".into(), vec![degrees.to_radians().sin()]);
    air
}

fn isothermal(latitude: f64, u: impl Fn(usize) -> f64) -> Column {
    let winds = (0..LEVELS).map(u).chain([-7.0; LEVELS]).collect();
    at_latitude(latitude, dry_column(interfaces(LEVELS, SPACING), vec![TEMPERATURE; LEVELS], winds))
}

fn step(seconds: f64, options: &str, columns: &[Column]) -> Vec<Column> {
    let section = format!("gravity_waves: {{orographic: false, non_orographic: true, {options}}}");
    call("gravity_waves", seconds, &section, columns)
}

/// The tendencies of both wind components, m/s2, in a step too short for the limiter.
fn tendencies(options: &str, before: &Column) -> Vec<f64> {
    let after = step(10.0, options, std::slice::from_ref(before)).remove(0);
    let pairs = after["horiz_winds"].iter().zip(&before["horiz_winds"]);
    pairs.map(|(new, old)| (new - old) / 10.0).collect()
}

/// The upward flux of zonal momentum at the bottom of each layer, Pa.
fn zonal_flux(options: &str, air: &Column) -> Vec<f64> {
    let forces = tendencies(options, air).into_iter().zip(&air["pseudo_density"]);
    let mut above = 0.0;
    Vec::from_iter(forces.map(|(tendency, dp)| {
        above += tendency * dp / GRAVITY;
        above
    }))
}

/// The answers are those of `GWDRAG_WMS` of OpenIFS 49r1, without its critical-level correction, and
/// with geopotentials that give our Brunt-Vaisala frequency.
#[test]
fn a_sheared_column_has_the_tendencies_of_the_ifs() {
    const U: [f64; 16] = [
        -5.1460134, 0.0, 0.0, 0.0, 0.0, 0.0079943, 0.0083442, 0.0301748, 0.1289332, 1.2019217,
        0.0115216, 0.0, -0.0209897, -0.1572498, 0.0, 0.0,
    ];
    const V: [f64; 16] = [
        -4.4831193, -0.8520806, 0.2868324, 0.4653793, 0.0221426, -0.0177632, -0.5095360,
        -0.1654342, 0.0, 0.0163282, 0.1363779, 0.3741487, 0.0, -0.1420347, 0.0, 0.0,
    ];
    let profile = |value: fn(f64) -> f64| Vec::from_iter((0..16).map(|k| value(f64::from(k))));
    let air = dry_column(
        interfaces(16, 0.5),
        profile(|k| 210.0 + 6.0 * (k - 10.0).abs() + 10.0 * (k - 12.0).max(0.0)),
        [
            profile(|k| 5.0 * (16.0 - k) - 25.0 * (0.6 * k).cos()),
            profile(|k| 12.0 * (0.9 * k).sin()),
        ]
        .concat(),
    );
    let daily =
        Vec::from_iter(tendencies("", &at_latitude(15.0, air)).iter().map(|it| it * 86400.0));
    assert!(max_abs_difference(&daily, &[U, V].concat()) < 1e-7, "{daily:?}");
}

#[test]
fn a_wind_without_shear_feels_no_drag() {
    assert_eq!(tendencies("", &isothermal(40.0, |_| 30.0)), vec![0.0; 2 * LEVELS]);
}

#[test]
fn a_jet_faster_than_any_wave_absorbs_the_waves_that_go_with_it_and_passes_the_others() {
    for (latitude, factor) in [(0.0, 0.75), (-20.0, 1.0 - 0.25 * (-0.5_f64).exp())] {
        let jet = isothermal(latitude, |k| if k < LAUNCH - 1 { 240.0 } else { 0.0 });
        // Up to a density ratio of 1/e, the saturation spectrum is above the launch spectrum.
        let flux = &zonal_flux("", &jet)[LAUNCH - 21..LAUNCH - 1];
        assert_close("flux", flux, &[-factor * LAUNCH_FLUX; 20], 1e-8);
    }
}

#[test]
fn in_a_steady_shear_the_flux_is_the_integral_of_the_continuous_spectrum() {
    let (shear, wavelength, saturation) = (0.3, 3000.0, 2.0);
    let air = isothermal(90.0, |k| shear * (LEVELS - k) as f64);
    let peak_speed = GRAVITY / (HEAT_CAPACITY * TEMPERATURE).sqrt() * wavelength / TAU;
    let speeds = || (0..9950).map(|n| 0.505 + 0.01 * f64::from(n));
    let launched = |c: f64| c / (1.0 + (c / peak_speed).powi(4));
    let exact = |layers_up: usize| {
        let surviving = |c: f64, sign: f64| {
            let saturated = |n: usize| {
                let intrinsic = (c - sign * shear * n as f64).max(0.0);
                saturation * (-SPACING * n as f64).exp() * intrinsic * intrinsic / c
            };
            (1..=layers_up).map(saturated).fold(launched(c), minimum)
        };
        let net: f64 = speeds().map(|c| surviving(c, 1.0) - surviving(c, -1.0)).sum();
        2e-3 * net / speeds().map(launched).sum::<f64>()
    };
    let options = format!(
        "launch_flux: 2e-3, vertical_wavelength: {wavelength}, saturation_factor: {saturation}"
    );
    let flux = zonal_flux(&options, &air);
    for layers_up in [20, 50, 80, 110, 140] {
        // The bins' speeds differ by 29%, and a trapezoidal sum errs by 0.29^2 / 12 times the
        // square of the spectrum's slope in log c, which is 2: 3%.
        assert_close("flux", &[flux[LAUNCH - 1 - layers_up]], &[exact(layers_up)], 0.03);
    }
}

#[test]
fn any_column_keeps_its_momentum_and_each_layer_its_energy() {
    let (mut random, levels) = (Random(23), 30);
    let before = Vec::from_iter(
        (0..64).map(|_| at_latitude(random.between(-90.0, 90.0), random.air(levels, 1.0))),
    );
    let mut largest_change = 0.0;
    for (before, after) in before.iter().zip(step(86400.0, "launch_flux: 0.05", &before)) {
        let [old, new] = [before, &after].map(|it| &it["horiz_winds"]);
        largest_change = maximum(largest_change, max_abs_difference(old, new));
        for first in [0, levels] {
            let gain = |k: usize| (new[first + k] - old[first + k]) * before["pseudo_density"][k];
            assert!((0..levels).map(gain).sum::<f64>().abs() < 1e-9);
        }
        for k in 0..levels {
            let kinetic = |wind: &[f64]| 0.5 * (wind[k].powi(2) + wind[levels + k].powi(2));
            let heat = HEAT_CAPACITY * (after["T_mid"][k] - before["T_mid"][k]);
            assert!((heat + kinetic(new) - kinetic(old)).abs() < 1e-10);
        }
    }
    assert!((largest_change - 10.0).abs() < 1e-12, "the limiter gave {largest_change} m/s");
}

#[test]
fn rayleigh_friction_stays_above_the_stratopause_only_while_these_waves_run() {
    let sandbox = Sandbox::new();
    let damps = |case: &str, changes: &[&str], levels: usize| {
        let words = format!("on the top {levels} levels, with a decay time of 2 days");
        sandbox.ferrel(&format!("check {case}"), changes).ends(0, &[&words]);
    };
    // Of the 72 levels, these many lie above 0.5 hPa and above 3 hPa.
    let (shallow, deep) = (4, 9);
    let all_levels = small(&["grid.levels=72"]);
    sandbox.ferrel("run earth-ne4 --out run", &all_levels).ends(0, &[]);
    for case in ["earth-ne4", "run/config.yaml"] {
        damps(case, &[], shallow);
        for change in [
            "processes.4=null",
            "gravity_waves.enabled=false",
            "gravity_waves.non_orographic=false",
            "gravity_waves.launch_flux=0",
            "dynamics.rayleigh_friction_base_pressure=300",
        ] {
            damps(case, &[change], deep);
        }
        for change in ["rayleigh_friction_decay_time=0", "rayleigh_friction_vertical_level=2"] {
            sandbox.ferrel(&format!("check {case}"), &[&format!("dynamics.{change}")]).ends(0, &[]);
        }
    }
    let aquaplanet = [
        "processes=[dynamics, gravity_waves]",
        "gravity_waves={orographic: false, non_orographic: true}",
    ];
    sandbox.ferrel("run ne4 --out aquaplanet", &all_levels).ends(0, &[]);
    damps("ne4", &aquaplanet, shallow);
    damps("aquaplanet/config.yaml", &aquaplanet, shallow);
}

#[test]
fn a_low_model_top_keeps_its_rayleigh_friction_beside_these_waves() {
    let sandbox = Sandbox::new();
    for levels in ["grid.levels=30", "grid.levels=128"] {
        sandbox.ferrel("check earth-ne4", &[levels]).ends(0, &["  rayleigh_friction: "]);
    }
}

#[test]
fn these_waves_put_no_stress_on_the_ground() {
    let output = every_step("wind_stress_gw");
    let changes = small(&["gravity_waves.orographic=false", "compute.poison=true", &output]);
    let stress = Run::of("earth-ne4", &changes).snapshots("wind_stress_gw").pop().unwrap();
    assert!(!stress.is_empty() && stress.iter().all(|&it| it == 0.0));
}

#[test]
fn a_launch_level_above_the_model_top_and_a_key_without_effect_are_refused() {
    let sandbox = Sandbox::new();
    let changes = ["grid={levels: 30, top_pressure: 5000}", "gravity_waves.launch_pressure=2000"];
    sandbox.ferrel("check earth-ne4", &changes).ends(2, &["launch_pressure", "must lie between"]);
    let changes = ["grid={levels: 10, top_pressure: 50000}", "gravity_waves.enabled=false"];
    sandbox.ferrel("check earth-ne4", &changes).ends(0, &[]);
    let changes = ["gravity_waves={non_orographic: false, saturation_factor: 2}"];
    sandbox.ferrel("check earth-ne4", &changes).ends(2, &["`non_orographic` is false"]);
}
