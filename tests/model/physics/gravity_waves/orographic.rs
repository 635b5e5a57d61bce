//! Orographic gravity-wave drag against its exact solutions in isothermal air, and its invariants.

use super::dry_column;
use crate::common::*;
use crate::physics::columns::*;
use crate::reference;
use std::f64::consts::PI;

const LEVELS: usize = 200;
const SECONDS: f64 = 60.0;
const TEMPERATURE: f64 = 250.0;
const SCALE_HEIGHT: f64 = GAS_CONSTANT * TEMPERATURE / GRAVITY;
/// The default efficiency, times half of the default wavenumber.
const FACTOR: f64 = 0.375 * PI / 1e5;
/// The layers are this share of a scale height thick.
const SPACING: f64 = 0.04;

fn frequency() -> f64 {
    GRAVITY / (HEAT_CAPACITY * TEMPERATURE).sqrt()
}

/// The wind blows towards 3 parts east and 4 parts south.
fn isothermal(sgh: f64, speed: impl Fn(usize) -> f64) -> Column {
    let interfaces =
        Vec::from_iter((0..=LEVELS).map(|k| 1e5 * (-SPACING * (LEVELS - k) as f64).exp()));
    let winds = [0.6, -0.8].map(|part| Vec::from_iter((0..LEVELS).map(|k| part * speed(k))));
    let mut air = dry_column(interfaces, vec![TEMPERATURE; LEVELS], winds.concat());
    air.extend(column([("sgh", vec![sgh]), ("wind_stress_gw", vec![0.0; 2])]));
    air
}

/// The deceleration of each layer in m/s2, and the stress in Pa, both along the wind.
fn drag(before: &Column) -> (Vec<f64>, f64) {
    let after = call("gravity_waves", SECONDS, "", std::slice::from_ref(before)).remove(0);
    let changes = before["horiz_winds"]
        .iter()
        .zip(&after["horiz_winds"])
        .map(|(old, new)| (old - new) / SECONDS);
    let changes = Vec::from_iter(changes);
    let along = Vec::from_iter(changes[..LEVELS].iter().map(|it| it / 0.6));
    assert!(along.iter().zip(&changes[LEVELS..]).all(|(a, v)| (v + 0.8 * a).abs() < 1e-15));
    (along, -after["wind_stress_gw"][0] / 0.6)
}

fn density(air: &Column, k: usize) -> f64 {
    air["p_int"][k] / (GAS_CONSTANT * TEMPERATURE)
}

#[test]
fn a_wave_rises_freely_until_it_saturates_and_then_has_lindzens_drag() {
    let (speed, sgh) = (20.0, 50.0);
    let air = isothermal(sgh, |_| speed);
    let (deceleration, stress) = drag(&air);
    let source_density = air["p_mid"][LEVELS - 1] / (GAS_CONSTANT * TEMPERATURE);
    let launched = FACTOR * source_density * frequency() * speed * (2.0 * sgh).powi(2);
    let saturated = |k: usize| FACTOR * density(&air, k) * speed.powi(3) / frequency();
    assert_close("stress", &[stress], &[launched - saturated(0)], 1e-12);
    let breaking = (0..LEVELS).rfind(|&k| saturated(k) < launched).unwrap();
    assert!(
        (20..180).contains(&breaking)
            && max_abs(deceleration[breaking + 1..].iter().copied()) < 1e-16
    );
    let expected = FACTOR * speed.powi(3) / (frequency() * SCALE_HEIGHT);
    assert_close("drag", &deceleration[..breaking], &vec![expected; breaking], 1e-9);
}

#[test]
fn a_critical_level_absorbs_all_of_it_and_high_mountains_are_limited_by_blocking() {
    let speed = |k: usize| (0.2 * (k as f64 - 100.0)).min(10.0);
    let air = isothermal(1000.0, speed);
    let (deceleration, stress) = drag(&air);
    assert!(deceleration[..=100].iter().all(|&it| it == 0.0));
    // The mountains reach into 7 layers, and the wave's amplitude is U / N.
    let source = LEVELS - 7..LEVELS;
    let weighted = source.clone().map(|k| air["p_mid"][k] * air["pseudo_density"][k]).sum::<f64>();
    let density =
        weighted / air["pseudo_density"][source].iter().sum::<f64>() / (GAS_CONSTANT * TEMPERATURE);
    assert_close("stress", &[stress], &[FACTOR * density * 1000.0 / frequency()], 1e-12);
    for (sgh, speed) in [(0.0, 20.0), (4.0, 20.0), (500.0, 1.9), (500.0, 0.0)] {
        assert_eq!(drag(&isothermal(sgh, |_| speed)), (vec![0.0; LEVELS], 0.0));
    }
}

#[test]
fn any_column_keeps_its_energy_and_loses_the_momentum_of_its_stress() {
    let (mut random, levels, seconds) = (Random(5), 30, 3600.0);
    let before = Vec::from_iter((0..64).map(|_| {
        let mut air = random.air(levels, 1.0);
        air.extend(column([
            ("sgh", vec![random.between(0.0, 1500.0)]),
            ("wind_stress_gw", vec![0.0; 2]),
        ]));
        air
    }));
    let after = call("gravity_waves", seconds, "", &before);
    assert!(after.iter().filter(|it| it["wind_stress_gw"][0] != 0.0).count() > 32);
    for (before, after) in before.iter().zip(&after) {
        let [(u0, v0), (u1, v1)] = [before, after].map(|it| it["horiz_winds"].split_at(levels));
        for (component, (old, new)) in [(u0, u1), (v0, v1)].into_iter().enumerate() {
            let gain = (0..levels)
                .map(|k| (new[k] - old[k]) * before["pseudo_density"][k] / GRAVITY)
                .sum::<f64>();
            assert!((gain / seconds - after["wind_stress_gw"][component]).abs() < 1e-12);
        }
        for k in 0..levels {
            let lost =
                0.5 * ((u0[k] - u1[k]) * (u0[k] + u1[k]) + (v0[k] - v1[k]) * (v0[k] + v1[k]));
            assert!(
                lost >= 0.0
                    && (HEAT_CAPACITY * (after["T_mid"][k] - before["T_mid"][k]) - lost).abs()
                        < 1e-10
            );
        }
    }
}

#[test]
fn the_built_in_subgrid_orography_is_close_to_e3sms() {
    let Some(path) = reference::file("topography/USGS-topo_ne30-np4_smoothedx6t_20260403.nc")
    else {
        return;
    };
    let (file, output) =
        (format!("initial.topography_filename={}", path.display()), every_step("sgh"));
    let [own, given] = ["initial.ground=earth", &file].map(|ground| {
        let changes =
            ["processes=[gravity_waves]", "grid.levels=4", "time.duration=1 step", ground, &output];
        Run::of("ne30", &changes).snapshots("sgh").remove(0)
    });
    assert_eq!(given, variable(&path, "SGH"));
    let error: f64 = own.iter().zip(&given).map(|(a, b)| (a - b).powi(2)).sum();
    let error = (error / given.iter().map(|it| it * it).sum::<f64>()).sqrt();
    // The bound of `sgh30`.
    assert!(error < 0.45, "{error}");
    println!("relative rms difference: {error:.3}");
}

#[test]
fn it_is_bit_for_bit_across_threads_ranks_and_restarts() {
    let changes = small(&[
        "processes=[dynamics, gravity_waves]",
        "initial.constants.U=15",
        "log.hashes=field",
    ]);
    Sandbox::new().ferrel("verify earth-ne4", &changes).ends(0, &["pet  pass", "ers  pass"]);
    Run::attempt("ne4", &changes).outcome.ends(2, &["`sgh`", "`initial.ground`"]);
}
