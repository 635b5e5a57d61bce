//! The history files: their names, layout and values, also while a run goes on.

use crate::common::*;
use netcdf::AttributeValue;
use std::f64::consts::PI;

#[test]
fn files_are_named_and_split_by_their_times() {
    let run = Run::small(&[
        "time={start: 2020-02-28-72000, calendar: gregorian, duration: 8 hours, ncpl: 24}",
        "output.state.frequency=2 hours",
        "output.state.max_snapshots_per_file=2",
    ]);
    let files = run.sandbox.history_files("run");
    let expected = [
        ("2020-02-28-72000", &[0.0, 2.0][..]),
        ("2020-02-29-00000", &[4.0, 6.0]),
        ("2020-02-29-14400", &[8.0]),
    ];
    assert_eq!(files.len(), expected.len());
    for (path, (date, hours)) in files.iter().zip(expected) {
        assert!(path.ends_with(format!("state.INSTANT.nhours_x2.{date}.nc")), "{path:?}");
        let found: Vec<_> = variable(path, "time").iter().map(|days| 24.0 * days).collect();
        assert!(largest_difference(&found, hours) < 1e-12);
    }
}

#[test]
fn variables_have_the_layout_and_units_of_eamxx() {
    let run = Run::small(&["output.state.fields=[ps, T_mid, horiz_winds, p_int]"]);
    let file = netcdf::open(&run.sandbox.history_files("run")[0]).unwrap();
    let text = |text: &str| AttributeValue::Str(text.into());
    for (name, dimensions, unit, bytes) in [
        ("time", "time", "days since 0001-01-01 00:00:00", 8),
        ("lat", "ncol", "degrees_north", 8),
        ("lon", "ncol", "degrees_east", 8),
        ("ps", "time ncol", "Pa", 4),
        ("T_mid", "time ncol lev", "K", 4),
        ("horiz_winds", "time ncol dim2 lev", "m/s", 4),
        ("p_int", "time ncol ilev", "Pa", 4),
    ] {
        let variable = file.variable(name).unwrap();
        let names: Vec<_> = variable.dimensions().iter().map(|it| it.name()).collect();
        assert_eq!(names.join(" "), dimensions);
        assert_eq!(variable.attribute_value("units").unwrap().unwrap(), text(unit));
        assert_eq!(variable.vartype().size(), bytes, "{name}");
    }
    for (name, value) in [
        ("case", text("idealized")),
        ("case_t0", text("0001-01-01-00000")),
        ("averaging_type", text("INSTANT")),
        ("averaging_frequency", AttributeValue::Int(6)),
        ("averaging_frequency_units", text("nhours")),
    ] {
        assert_eq!(file.attribute(name).unwrap().value().unwrap(), value);
    }
}

#[test]
fn values_agree_with_the_log_and_with_each_other() {
    let run = Run::small(&[&every_step("qv, pseudo_density, ps, p_int, horiz_winds, U, V")]);
    assert!((run.values("area").iter().sum::<f64>() - 4.0 * PI).abs() < 1e-12);
    let (masses, vapour) = (run.integrals(&["qv", "pseudo_density"]), run.snapshots("qv"));
    for (step, report) in run.tracer(1).into_iter().enumerate() {
        let least = vapour[step].iter().copied().fold(f64::INFINITY, f64::min);
        let found = [least, largest(vapour[step].iter().copied()), masses[step]];
        assert!(largest((0..3).map(|n| found[n] / report[n] - 1.0)) < 1e-13, "step {step}");
    }
    let [winds, east, north] = ["horiz_winds", "U", "V"].map(|name| run.values(name));
    let paired = east.chunks(LEVELS).zip(north.chunks(LEVELS)).flat_map(|(u, v)| [u, v].concat());
    assert!(paired.eq(winds));

    // Before any physics has moved water, the interfaces are the hybrid ones.
    let (a, b, ps) = (run.values("hyai"), run.values("hybi"), run.snapshots("ps"));
    let hybrid = ps[0].iter().flat_map(|ps| a.iter().zip(&b).map(move |(a, b)| 1e5 * a + ps * b));
    assert!(largest_difference(&run.snapshots("p_int")[0], &hybrid.collect::<Vec<_>>()) < 1e-9);
}

#[test]
fn reported_snapshots_can_be_read_during_a_run_and_after_it_is_killed() {
    let sandbox = Sandbox::new();
    let output = every_step("ps");
    let run = sandbox.start("run idealized --out run", &small(&["time.duration=1 year", &output]));
    let assert_readable = || {
        let reported = sandbox.read("run/atm.log").matches("wrote ").count();
        let pressure = variable(&sandbox.history_files("run")[0], "ps");
        assert!(pressure[..reported * COLUMNS].iter().all(|ps| (9e4..11e4).contains(ps)));
    };
    sandbox.wait_for("run/atm.log", "wrote 0001-01-01 03:00:00");
    assert_readable();
    let reader = netcdf::open(&sandbox.history_files("run")[0]).unwrap();
    let later = format!("\nstep {} ", reader.dimension("time").unwrap().len() + 3);
    sandbox.wait_for("run/qv.log", &later);
    drop((reader, run));
    assert_readable();
    // Nothing that the killed run left stands in the way of the next.
    sandbox.ferrel("run idealized --out run --overwrite", &small(&[])).ends(0, &[]);
}

#[cfg(target_os = "linux")]
#[test]
fn memory_and_open_files_do_not_grow() {
    let (sandbox, output) = (Sandbox::new(), every_step("T_mid, qv, horiz_winds"));
    let changes =
        ["time.ncpl=144", "time.duration=1 year", &output, "output.state.max_snapshots_per_file=5"];
    let run = sandbox.start("run idealized --out run", &small(&changes));
    let [early, late] = [50, 500].map(|step| {
        sandbox.wait_for("run/qv.log", &format!("\nstep {step} "));
        let status = std::fs::read_to_string(format!("/proc/{}/status", run.0.id())).unwrap();
        let files = std::fs::read_dir(format!("/proc/{}/fd", run.0.id())).unwrap().count();
        (numbers_after(&status, "VmHWM:")[0], files)
    });
    println!("peak kB and open files: {early:?} at step 50, {late:?} at step 500");
    // The snapshots in between hold 38 MB, in 90 files.
    assert!(late.0 < early.0 + 3000.0 && late.1 <= early.1 + 3);
}
