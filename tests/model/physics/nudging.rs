//! Nudging, towards analytic data and towards another run.

use crate::common::*;
use crate::dataset::Dataset;
use crate::input::reanalysis::{Layout, wind};

const START: &str = "time={start: 2004-02-29, calendar: gregorian, ncpl: 24, duration: 9 hours}";
const AT_REST: &str = "initial.constants={U: 0, V: 0, T_mid: 250, qv: 0.001}";

fn temperature(hour: f64, pressure: f64) -> f64 {
    280.0 + 10.0 * (pressure / 1e5).ln() + hour
}

/// Has a file for each of these lists of hours.
fn with_data(files: &[&[f64]]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("data [1]/notes.txt", "");
    for (number, hours) in files.iter().enumerate() {
        let layout = Layout::era5(hours);
        let file = layout.add(layout.coordinates(), "t", |it| temperature(it[0], it[1]));
        let file = layout.add(file, "u", |it| wind(it[2], it[3])[0]);
        let file = layout.add(file, "v", |it| wind(it[2], it[3])[1]);
        layout
            .add(file, "q", |_| 0.003)
            .write(&sandbox.path(&format!("data [1]/{}.nc", 9 - number)));
    }
    sandbox
}

fn nudge(sandbox: Sandbox, options: &str, changes: &[&str]) -> Run {
    let options = format!("nudging={{filename: 'data [1]/*.nc', {options}}}");
    let output = every_step("T_mid, U, V, qv, p_mid");
    let own =
        ["grid={ne: 4, levels: 12}", "processes=[nudging]", START, AT_REST, &options, &output];
    Run { outcome: sandbox.ferrel("run ne4 --out run", &[&own, changes].concat()), sandbox }
}

#[test]
fn fields_relax_exponentially_towards_data_interpolated_in_time_and_pressure() {
    let run = nudge(
        with_data(&[&[0.0, 3.0], &[6.0], &[9.0]]),
        "fields: [horiz_winds, T_mid, qv], time_scale: 4 hours",
        &[],
    );
    run.outcome.ends(0, &[]);
    let [t, u, v, qv, p] = ["T_mid", "U", "V", "qv", "p_mid"].map(|it| run.snapshots(it));
    let (latitudes, longitudes, kept) = (run.values("lat"), run.values("lon"), (-0.25_f64).exp());
    for n in (0..t[0].len()).filter(|&n| p[0][n] > 100.0) {
        let (exact, share) = (wind(latitudes[n / 12], longitudes[n / 12]), 1.0 - kept.powi(9));
        assert!((u[9][n] - share * exact[0]).hypot(v[9][n] - share * exact[1]) < 0.1);
        assert!((qv[1][n] - 0.001 - (1.0 - kept) * 0.002).abs() < 1e-12);
        for hour in 1..=9 {
            let expected =
                kept * t[hour - 1][n] + (1.0 - kept) * temperature(hour as f64, p[hour - 1][n]);
            assert!((t[hour][n] - expected).abs() < 0.01, "{hour}, {n}");
        }
    }
}

#[test]
fn nudging_keeps_to_its_region_and_its_levels() {
    for is_outside in [false, true] {
        let options = format!(
            "fields: [qv], time_scale: 1, latitudes: [10, 60], longitudes: [300, 40], region_taper: 10, \
             top_pressure: 20000, bottom_pressure: 70000, outside_region: {is_outside}"
        );
        let run = nudge(with_data(&[&[0.0, 9.0]]), &options, &["time.duration=1 step"]);
        let (latitudes, longitudes) = (run.values("lat"), run.values("lon"));
        let (qv, p, mut counts) =
            (run.snapshots("qv").remove(1), run.snapshots("p_mid").remove(0), [0; 2]);
        for n in 0..qv.len() {
            let (north, east) = (
                (latitudes[n / 12] - 35.0).abs(),
                ((longitudes[n / 12] + 190.0) % 360.0 - 180.0).abs(),
            );
            let (inside, outside) = (north <= 25.0 && east <= 50.0, north >= 35.0 || east >= 60.0);
            let (full, none) = if is_outside { (outside, inside) } else { (inside, outside) };
            if full && (2e4..7e4).contains(&p[n]) {
                counts[0] += 1;
                assert!((qv[n] - 0.003).abs() < 1e-12);
            } else if none || !(2e4 / 1.1..7.7e4).contains(&p[n]) {
                counts[1] += 1;
                assert!((qv[n] - 0.001).abs() < 1e-12);
            }
        }
        assert!(counts[0] > 20 && counts[1] > 20 && max_abs(run.values("U")) == 0.0);
    }
}

#[test]
fn a_series_that_does_not_cover_the_run_is_refused_before_the_first_step() {
    let cases: [(&[&[f64]], &str, &str); 10] = [
        (&[&[0.0, 3.0, 6.0]], "", "to 2004-02-29 06:00:00, but the run"),
        (&[&[3.0, 6.0, 9.0]], "", "cover 2004-02-29 03:00:00 to"),
        (&[&[0.0, 3.0], &[9.0, 12.0]], "", "no record between 2004-02-29 03:00:00 and"),
        (&[&[0.0, 6.0], &[6.0, 12.0]], "", "both have a record of 2004-02-29 06:00:00"),
        (&[&[0.0]], "", "nudging.steady"),
        (&[], "", "no such file"),
        (&[], "outside_region: true", "leaves nothing to nudge"),
        (&[], "fields: [T]", "`T` cannot be nudged"),
        (&[], "latitudes: [60, 30]", "nudging.latitudes"),
        (&[], "top_pressure: 800, bottom_pressure: 100", "nudging.top_pressure"),
    ];
    for (files, options, words) in cases {
        let run = nudge(with_data(files), options, &[]);
        run.outcome.ends(2, &[words]);
        assert!(!run.sandbox.path("run/qv.log").exists());
    }
    let (sandbox, shape) = (with_data(&[]), [("ncol", 100), ("lev", 2)]);
    let north = Dataset::default()
        .with("lat", &shape[..1], Vec::from_iter((0..100).map(|n| f64::from(n / 10 * 9))))
        .with("lon", &shape[..1], Vec::from_iter((0..100).map(|n| f64::from(n % 10 * 36))))
        .coordinate("lev", &[200.0, 900.0], "hPa");
    north.with("T_mid", &shape, [250.0; 200]).write(&sandbox.path("data [1]/north.nc"));
    nudge(sandbox, "steady: true, fields: [T_mid]", &[])
        .outcome
        .ends(2, &["has no column near latitude -90"]);
    nudge(with_data(&[&[100.0]]), "steady: true", &[]).outcome.ends(0, &[]);
}

const SUITE: &str = "processes=[dynamics, surface, zm, {group: mac_mic, substep: 150 seconds, \
    processes: [tms, shoc, cld_fraction, spa, p3]}, gravity_waves, nudging, rrtmgp]";

#[test]
fn the_budgets_close_and_a_restart_within_an_interval_keeps_the_bits() {
    let sandbox = with_data(&[&[0.0, 3.0], &[6.0, 9.0]]);
    let (options, output) = (
        "nudging={filename: 'data [1]', fields: [U, V, T_mid, qv], time_scale: 10 days}",
        every_step("T_mid, U, qv"),
    );
    let changes = |duration| small(&[SUITE, START, options, &output, duration]);
    sandbox.ferrel("run earth-ne4 --out whole", &changes("time.duration=7 hours")).ends(0, &[]);
    sandbox.ferrel("run earth-ne4 --out parts", &changes("time.duration=4 hours")).ends(0, &[]);
    sandbox
        .ferrel("run earth-ne4 --out parts --resume", &changes("time.duration=7 hours"))
        .ends(0, &[]);
    sandbox.assert_same_results("whole", "parts");
    let log = sandbox.read("whole/atm.log");
    assert!(numbers_after(&log, "; forcing ").iter().all(|it| it.abs() > 0.1));
    assert!(max_abs(numbers_after(&log, "residual since the start")) < 1e-12);
    assert!(max_abs(numbers_after(&log, "unexplained")) < 1e-5);
    assert_contains(
        &log,
        &[
            "input sea ice concentration: built-in data, a climatology of twelve months",
            "data [1], a time series from 2004-02-29 00:00:00 to 2004-02-29 09:00:00",
        ],
    );
    std::fs::rename(sandbox.path("data [1]/9.nc"), sandbox.path("data [1]/7.nc")).unwrap();
    sandbox
        .ferrel("run earth-ne4 --out parts --resume", &changes("time.duration=8 hours"))
        .ends(2, &["`nudging.filename` now begins with"]);
}

#[test]
fn a_run_nudged_to_the_winds_of_another_tracks_its_weather_and_a_free_one_does_not() {
    let sandbox = Sandbox::new();
    let output =
        "output=[{filename_prefix: state, frequency: 6 hours, fields: [horiz_winds, T_mid]}]";
    let common = ["grid={ne: 4, levels: 12}", "time.duration=12 days", output];
    let run = |name: &str, changes: &[&str]| {
        sandbox
            .ferrel(&format!("run baroclinic-wave --out {name}"), &[&common, changes].concat())
            .ends(0, &[]);
        let values = variable(sandbox.history_files(name).last().unwrap(), "T_mid");
        values[values.len() / variable(sandbox.history_files(name).last().unwrap(), "time").len()
            * 48..]
            .to_vec()
    };
    // Temperature is not nudged, so it shows whether the weather is the same.
    let other = "initial={perturbed_fields: [T_mid], perturbation_limit: 0.005, perturbation_minimum_pressure: 100}";
    let (truth, free) = (run("truth", &[]), run("free", &[other]));
    let nudged = run(
        "nudged",
        &[other, "processes=[dynamics, nudging]", "nudging.filename=truth/state.*.nc"],
    );
    let [free, nudged] = [free, nudged].map(|it| {
        (it.iter().zip(&truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / truth.len() as f64)
            .sqrt()
    });
    println!("{nudged} K against {free} K");
    assert!(nudged < free / 3.0);
}
