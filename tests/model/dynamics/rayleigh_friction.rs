//! The Rayleigh friction at the model top.

use crate::common::*;

const CP: f64 = 1005.0;
const DT: f64 = 3600.0;
const DAY: f64 = 86400.0;

/// Each level's reference pressure in Pa, and the rate at which one step of friction damped it.
/// Asserts that the kinetic energy became heat.
fn rates(grid: &str, friction: &str) -> Vec<(f64, f64)> {
    let output = every_step("U, V, T_mid");
    let run = |friction: &str| {
        let changes = [
            "grid.ne=2",
            grid,
            "time.duration=1 step",
            "initial.state=jablonowski-williamson",
            &output,
            friction,
        ];
        Run::of("baroclinic-wave", &changes)
    };
    let (free, damped) = (run("dynamics.rayleigh_friction_decay_time=0"), run(friction));
    let [before, after] =
        [&free, &damped].map(|run| ["U", "V", "T_mid"].map(|it| run.snapshots(it).remove(1)));
    for n in 0..before[0].len() {
        let energy = |[u, v, t]: &[Vec<f64>; 3]| 0.5 * (u[n] * u[n] + v[n] * v[n]) + CP * t[n];
        assert!((energy(&after) - energy(&before)).abs() < 1e-7, "{grid}: {n}");
    }
    let levels = free.values("lev");
    let rate = |k: usize| {
        let speed =
            |state: &[Vec<f64>; 3]| max_abs(state[0].iter().copied().skip(k).step_by(levels.len()));
        (100.0 * levels[k], (speed(&before) / speed(&after) - 1.0) / DT)
    };
    (0..levels.len()).map(rate).collect()
}

#[test]
fn on_any_levels_the_decay_time_is_two_days_at_the_top_and_the_troposphere_is_undamped() {
    for grid in [
        "grid.levels=30",
        "grid.levels=72",
        "grid.levels=128",
        "grid={levels: 40, top_pressure: 1}",
    ] {
        let rates = rates(grid, "dynamics.rayleigh_friction_decay_time=null");
        let base = (10.0 * rates[0].0).max(300.0);
        assert!((rates[0].1 * 2.0 * DAY - 1.0).abs() < 1e-9, "{grid}");
        for (pressure, rate) in rates {
            assert_eq!(rate > 0.0, pressure < base, "{grid}: {pressure} Pa");
            assert!(
                pressure > 10.0 || (rate * 2.0 * DAY - 1.0).abs() < 1e-9,
                "{grid}: {pressure} Pa"
            );
        }
    }
}

#[test]
fn a_vertical_level_gives_the_profile_of_eamxx() {
    for (level, range, width) in [(2, 0.0, 0.5), (6, 0.0, 2.5), (3, 4.0, 4.0)] {
        let keys = format!(
            "dynamics={{rayleigh_friction_decay_time: 5, rayleigh_friction_vertical_level: {level}, rayleigh_friction_range: {range}}}"
        );
        for (k, (_, rate)) in (1..).zip(rates("grid.levels=30", &keys)) {
            let expected = 0.5 * (1.0 + (f64::from(level - k) / width).tanh());
            assert!((rate * 5.0 * DAY - expected).abs() < 1e-12, "{keys}: level {k}");
        }
    }
    let sandbox = Sandbox::new();
    for (level, word) in [(1, "no width"), (73, "1 to 72")] {
        let key = format!("dynamics.rayleigh_friction_vertical_level={level}");
        sandbox.ferrel("check ne4", &[&key]).ends(2, &[word]);
    }
}

#[test]
fn a_base_above_the_top_level_is_refused_if_given_and_left_out_if_derived() {
    let sandbox = Sandbox::new();
    let given = ["dynamics.rayleigh_friction_base_pressure=5"];
    sandbox.ferrel("check ne4", &given).ends(2, &["base_pressure", "leaves no level"]);
    let outcome = sandbox.ferrel("check idealized", &["grid={levels: 10, top_pressure: 20000}"]);
    outcome.ends(0, &[]);
    assert!(!outcome.text.contains("rayleigh_friction"));
}

#[test]
fn it_is_on_by_default_and_off_in_the_dycore_test_cases() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.yaml", "grid: {ne: 2}");
    let has_friction = |case: &str| {
        let outcome = sandbox.ferrel(&format!("check {case}"), &["grid.ne=2"]);
        outcome.ends(0, &[]);
        outcome.text.contains("  rayleigh_friction: ")
    };
    assert!(["mine.yaml", "ne4", "earth-ne30"].into_iter().all(has_friction));
    let dycore_cases = [
        "baroclinic-wave",
        "held-suarez",
        "mountain-wave",
        "resting-mountain",
        "deformational-flow",
        "bench-dycore",
    ];
    assert!(!dycore_cases.into_iter().any(has_friction));
}
