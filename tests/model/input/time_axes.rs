//! Time-dependent input: constants, climatologies and time series.

use crate::common::*;
use crate::dataset::*;

/// The days before each month of a common year.
const MONTH_STARTS: [f64; 13] =
    [0.0, 31.0, 59.0, 90.0, 120.0, 151.0, 181.0, 212.0, 243.0, 273.0, 304.0, 334.0, 365.0];

/// Record `n` is `n` degrees Celsius everywhere.
fn numbered_records(records: usize) -> Dataset {
    sea(&Vec::from_iter((0..records).map(|n| [n as f64; 8]))).units("degC")
}

fn dated(times: &[f64], units: &str, calendar: &str) -> Dataset {
    numbered_records(times.len()).coordinate("time", times, units).attribute("calendar", calendar)
}

fn changes<'a>(time: &'a str, output: &'a str) -> Vec<&'a str> {
    small(&["processes=[surface]", "surface.sst_filename=sea.nc", time, output])
}

/// Asserts the SST in Celsius after each day from `start`.
#[track_caller]
fn assert_days(file: &Dataset, start: &str, expected: &[f64]) {
    let (sandbox, output) = (Sandbox::new(), every_step("sst"));
    file.write(&sandbox.path("sea.nc"));
    let time = format!("time={{start: {start}, ncpl: 1, duration: {} days}}", expected.len());
    sandbox.ferrel("run ne4 --out run", &changes(&time, &output)).ends(0, &[]);
    let values = variable(&sandbox.history_files("run")[0], "sst");
    let found: Vec<_> = values.iter().step_by(COLUMNS).skip(1).map(|it| it - 273.15).collect();
    assert!(max_abs_difference(&found, expected) < 1e-9, "{found:?}, not {expected:?}");
}

#[track_caller]
fn assert_refused(file: &Dataset, time: &str, words: &[&str]) {
    let sandbox = Sandbox::new();
    file.write(&sandbox.path("sea.nc"));
    for command in ["check ne4", "run ne4 --out run"] {
        let time = format!("time={{{time}}}");
        sandbox
            .ferrel(command, &changes(&time, "output=[]"))
            .ends(2, &[&["sea.nc"], words].concat());
    }
    assert!(!sandbox.path("run").exists());
}

#[test]
fn a_sea_that_is_cut_off_or_mostly_missing_is_refused_but_one_without_antarctica_is_not() {
    let band = |south: i32, north: i32, known_from: i32| {
        let latitudes = Vec::from_iter((south..=north).map(f64::from));
        let value = |&it: &f64| [if it < known_from.into() { f64::NAN } else { 5.0 }; 4];
        let values = Vec::from_iter(latitudes.iter().flat_map(value));
        let shape = [("lat", latitudes.len()), ("lon", 4)];
        sea(&[])
            .coordinate("lat", &latitudes, "degrees_north")
            .with("sst", &shape, values)
            .units("degC")
    };
    assert_refused(&band(-60, 60, -90), "duration: 1 day", &["from -60.00 to 60.00"]);
    // South of 29.5 degrees north lies (1 + sin 29.5) / 2 of the globe.
    assert_refused(&band(-90, 90, 30), "duration: 1 day", &["missing over 75% of the globe"]);
    assert_days(&band(-80, 90, -70), "2000-01-01", &[5.0]);
    let changes = small(&["surface.sst_filename=sst_*.nc"]);
    Sandbox::new().ferrel("check ne4", &changes).ends(2, &["is a pattern", "cdo mergetime"]);
}

#[test]
fn a_climatology_from_july_to_june_repeats_every_year_at_its_own_days() {
    // The 10th of each month, so that record 6 is January's.
    let times: Vec<_> =
        (6..18).map(|n| MONTH_STARTS[n % 12] + (365 * (n / 12) + 9) as f64).collect();
    for origin in ["2000-01-01", "0000-01-01 00:00:00", "1-1-1"] {
        let file = dated(&times, &format!("days since {origin}"), "noleap");
        assert_days(&file, "0007-01-08", &[6.0 - 1.0 / 31.0, 6.0, 6.0 + 1.0 / 31.0]);
    }
    let file = dated(&times, "days since 2000-01-01", "365_day");
    assert_days(&file, "0001-06-24", &[5.5]);
    assert_days(&file, "2004-02-28, calendar: gregorian", &[7.0 + 19.0 / 29.0]);
}

#[test]
fn twelve_days_are_a_time_series_and_a_run_outside_it_is_refused() {
    let file = dated(&Vec::from_iter((0..12).map(f64::from)), "days since 2000-01-01", "noleap");
    assert_days(&file, "2000-01-01 06:00", &[1.25, 2.25]);
    assert_days(&file, "2000-01-11", &[11.0]);
    let covered = "2000-01-01 00:00:00 to 2000-01-12 00:00:00";
    assert_refused(&file, "start: 2000-01-11, duration: 2 days", &[covered, "2000-01-13"]);
    assert_refused(&file, "start: 0001-01-01", &[covered, "time.start"]);
}

#[test]
fn two_years_are_a_series_and_one_record_is_constant() {
    let times: Vec<_> =
        (0..24).map(|n| MONTH_STARTS[n % 12] + (365 * (n / 12) + 15) as f64).collect();
    let file = dated(&times, "days since 2000-01-01", "noleap");
    assert_days(&file, "2001-01-15", &[12.0, 12.0 + 1.0 / 31.0]);
    assert_refused(&file, "start: 2002-01-20", &["to 2001-12-16"]);
    let single = sea(&[[7.0; 8]]).coordinate("time", &[3.0], "days since 1990-01-01");
    assert_days(&single, "0001-05-01", &[7.0, 7.0]);
}

#[test]
fn every_calendar_and_unit_of_time_gives_its_dates() {
    // The first of two records is 1 March 2000 and the second 5 March. The offsets from 1 and 1900
    // are those of cftime.
    for (first, day, units, calendar) in [
        (17_524_344.0, 24.0, "hours since 1-1-1 00:00:0.0", "standard"),
        (17_524_296.0, 24.0, "hours since 1-1-1", "proleptic_gregorian"),
        (36_585.0, 1.0, "days since 1900-01-01", "julian"),
        (36_559.0, 1.0, "Days since 1900-01-01", "NO_LEAP"),
        (36_660.0, 1.0, "days since 1900-01-01", "all_leap"),
        (36_060.0, 1.0, "days since 1900-01-01", "360_day"),
        (951_868_800.0, 86_400.0, "seconds since 1970-01-01T00:00:00Z", "gregorian"),
        (-360.0, 1440.0, "minutes since 2000-03-01 00:00 -6:00", ""),
        (482.0, 1.0 / 30.0, "months since 1960-01-01", "360"),
        (20_000_301.0, 1.0, "day as %Y%m%d.%f", "proleptic_gregorian"),
    ] {
        assert_days(&dated(&[first, first + 4.0 * day], units, calendar), "2000-03-01", &[0.25]);
    }
    let by_digits = numbered_records(2).with("date", &[("time", 2)], [20_000_301.0, 20_000_303.0]);
    let by_digits = by_digits.with("datesec", &[("time", 2)], [0.0, 43_200.0]);
    assert_days(&by_digits, "2000-03-01", &[0.4]);
}

#[test]
fn a_daily_series_keeps_its_dates_in_another_calendar() {
    let days = [0.0, 1.0, 2.0, 3.0, 4.0];
    let leap = dated(&days, "days since 2000-02-27", "standard");
    assert_days(&leap, "2000-02-27", &[1.0, 3.0, 4.0]);
    let common = dated(&days, "days since 2000-02-27", "noleap");
    assert_days(&common, "2000-02-27, calendar: gregorian", &[1.0, 1.5, 2.0]);
}

#[test]
fn a_mean_that_is_stamped_at_an_end_of_its_bounds_holds_at_their_middle() {
    let bounded = |times: &[f64], attribute: &str, later: f64| {
        let bounds: Vec<_> =
            (0..times.len()).flat_map(|n| [MONTH_STARTS[n], MONTH_STARTS[n + 1] + later]).collect();
        dated(times, "days since 2001-01-01", "noleap").attribute(attribute, "time_bnds").with(
            "time_bnds",
            &[("time", times.len()), ("nbnd", 2)],
            bounds,
        )
    };
    // The middle of April is the start of its 16th day.
    assert_days(&bounded(&MONTH_STARTS[1..], "bounds", 0.0), "0001-04-15", &[3.0]);
    assert_days(&bounded(&MONTH_STARTS[1..], "climatology", 3650.0), "0001-04-15", &[3.0]);
    // `cdo ymonmean` over two years stamps each month with its last date, a year after its first.
    let firsts: Vec<_> = MONTH_STARTS[..12].iter().map(|it| it + 15.0).collect();
    let ends: Vec<_> = firsts.iter().flat_map(|&it| [it - 365.0, it]).collect();
    let by_cdo = dated(&firsts, "days since 2001-01-01", "noleap").attribute("bounds", "ends");
    assert_days(&by_cdo.with("ends", &[("time", 12), ("bnds", 2)], ends), "0001-04-15", &[3.0]);
    let series = bounded(&MONTH_STARTS[..6], "bounds", 0.0);
    assert_days(&series, "2001-04-15", &[3.0]);
    assert_days(&series, "2001-01-01", &[0.0]);
}

#[test]
fn records_without_dates_are_twelve_months_or_refused() {
    let from_july: Vec<_> = (6..18).map(|n| f64::from(n % 12 + 1)).collect();
    assert_days(&numbered_records(12), "0001-04-15", &[3.0]);
    assert_days(&numbered_records(12).coordinate("time", &from_july, ""), "0001-04-15", &[9.0]);
    let start = "start: 2000-01-01";
    assert_refused(
        &numbered_records(12).coordinate("time", &from_july, "days"),
        start,
        &["`days`", "no dates"],
    );
    assert_refused(&numbered_records(3), start, &["3 records", "no time coordinate"]);
    let units = "days since 2000-01-01";
    assert_refused(&dated(&[0.0, 9.0], units, "lunar"), start, &["calendar `lunar`"]);
    assert_refused(&dated(&[0.0, 9.0, 9.0], units, "noleap"), start, &["1 and 2", "2000-01-10"]);
    assert_refused(&dated(&[0.0, 1e30], units, "noleap"), start, &["not a date"]);
}

#[test]
fn a_series_is_bit_for_bit_when_resumed_branched_or_on_ranks() {
    let (sandbox, output) = (Sandbox::new(), every_step("sst"));
    dated(&[0.0, 0.9, 1.9, 2.2, 5.0], "days since 2000-01-01", "noleap")
        .write(&sandbox.path("sea.nc"));
    let run = |words: &str, days: u32, origin: &str| {
        let time = format!("time={{ncpl: 2, duration: {days} days}}");
        let changes = [&changes(&time, &output)[..], &[origin]].concat();
        sandbox.ferrel(&format!("run ne4 --out {words}"), &changes)
    };
    let start = "time.start=2000-01-01";
    run("whole", 4, start).ends(0, &[]);
    run("parts", 1, start).ends(0, &[]);
    run("branch", 3, "initial.restart=parts").ends(0, &[]);
    run("late", 5, "initial.restart=parts").ends(2, &["2000-01-07"]);
    run("parts --resume", 4, start).ends(0, &[]);
    sandbox.assert_same_results("whole", "parts");
    if cfg!(feature = "mpi") {
        let time = "time={start: 2000-01-01, ncpl: 2, duration: 4 days}";
        sandbox.ferrel("mpirun -n 3 run ne4 --out ranks", &changes(time, &output)).ends(0, &[]);
        sandbox.assert_same_results("whole", "ranks");
    }
    let [whole, branch] =
        ["whole", "branch"].map(|it| variable(&sandbox.history_files(it)[0], "sst"));
    assert_eq!(whole[3 * COLUMNS..], branch[branch.len() - 6 * COLUMNS..]);
}

#[test]
fn aerosol_follows_its_time_axis_too() {
    let (sandbox, output) = (Sandbox::new(), every_step("nccn"));
    let nuclei = [1e8, 5e8].map(|it| vec![it; COLUMNS * 20]).concat();
    aerosol(2, COLUMNS)
        .with("CCN3", &[("time", 2), ("ncol", COLUMNS), ("lev", 20)], nuclei)
        .coordinate("time", &[0.0, 96.0], "hours since 2010-06-01")
        .write(&sandbox.path("aerosol.nc"));
    let time = "time={start: 2010-06-01, ncpl: 1, duration: 1 day}";
    let changes = small(&["processes=[spa]", "spa.spa_data_file=aerosol.nc", time, &output]);
    sandbox.ferrel("run idealized --out run", &changes).ends(0, &[]);
    assert_eq!(variable(&sandbox.history_files("run")[0], "nccn").last(), Some(&2e8));
}
