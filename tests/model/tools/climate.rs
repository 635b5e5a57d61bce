//! `ferrel climate`.

use crate::common::*;
use crate::dataset::Dataset;
use crate::reference;
use serde_json::Value;

const DAYS: [f64; 12] = [31.0, 28.0, 31.0, 30.0, 31.0, 30.0, 31.0, 31.0, 30.0, 31.0, 30.0, 31.0];

struct Scores(Vec<Value>);

impl Scores {
    #[track_caller]
    fn of(sandbox: &Sandbox, words: &str) -> Self {
        let words = format!("climate {words} --out page.html --json scores.json");
        sandbox.ferrel(&words, &[]).ends(0, &["wrote page.html"]);
        let report: Value = serde_json::from_str(&sandbox.read("scores.json")).unwrap();
        Self(report["scores"].as_array().unwrap().clone())
    }

    #[track_caller]
    fn row(&self, variable: &str, season: &str) -> &Value {
        let found = self.0.iter().find(|it| it["variable"] == variable && it["season"] == season);
        found.unwrap_or_else(|| panic!("no {variable} in {season}"))
    }

    #[track_caller]
    fn has(&self, [variable, season, figure]: [&str; 3], expected: f64, tolerance: f64) {
        let row = self.row(variable, season);
        let is_near = row[figure].as_f64().is_some_and(|it| (it - expected).abs() <= tolerance);
        assert!(is_near, "{figure} should be {expected} in {row}");
    }
}

/// A regular grid with this many rows, from the south and from this longitude.
#[derive(Clone, Copy)]
struct Globe(usize, f64);

impl Globe {
    fn centres(self) -> [Vec<f64>; 2] {
        [(self.0, -90.0), (2 * self.0, self.1)].map(|(count, first)| {
            (0..count).map(|n| first + (n as f64 + 0.5) * 180.0 / self.0 as f64).collect()
        })
    }

    fn dataset(self) -> Dataset {
        let [latitudes, longitudes] = self.centres();
        Dataset::default().coordinate("lat", &latitudes, "degrees_north").coordinate(
            "lon",
            &longitudes,
            "degrees_east",
        )
    }

    fn shape<'a>(self, outer: &[(&'a str, usize)]) -> Vec<(&'a str, usize)> {
        [outer, &[("lat", self.0), ("lon", 2 * self.0)]].concat()
    }

    fn values(self, value: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let [latitudes, longitudes] = self.centres();
        let places = latitudes.iter().flat_map(|y| longitudes.iter().map(move |x| (y, x)));
        places.map(|(y, x)| value(y.to_radians(), x.to_radians())).collect()
    }

    /// `offset + factor * sin(lat) cos(lon)`, as exact cell means.
    fn wave(self, offset: f64, factor: f64) -> Vec<f64> {
        let half = (90.0 / self.0 as f64).to_radians();
        self.values(|y, x| offset + factor * y.sin() * half.cos() * x.cos() * half.sin() / half)
    }

    fn uniform(self, dataset: Dataset, name: &str, value: f64, unit: &str) -> Dataset {
        dataset.with(name, &self.shape(&[]), self.wave(value, 0.0)).units(unit)
    }
}

/// With the time at the end of each month's bounds, as E3SM has it.
fn monthly(dataset: Dataset, months: usize) -> Dataset {
    let end = |count: usize| DAYS.iter().cycle().take(count).sum::<f64>();
    let bounds = Vec::from_iter((0..months).flat_map(|it| [end(it), end(it + 1)]));
    dataset
        .with("time_bnds", &[("time", months), ("nb", 2)], bounds)
        .coordinate("time", &Vec::from_iter((1..=months).map(end)), "days since 1990-01-01")
        .attribute("calendar", "noleap")
        .attribute("bounds", "time_bnds")
}

#[test]
fn e3sm_gets_its_known_scores_against_the_observations() {
    let (Some(folder), sandbox) = (reference::file("climate"), Sandbox::new()) else { return };
    for entry in std::fs::read_dir(&folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let side = if name.ends_with("obs.nc") { "obs" } else { "e3sm" };
        sandbox.write(&format!("{side}/{name}"), std::fs::read(entry.path()).unwrap());
    }
    let scores = Scores::of(&sandbox, "e3sm --against obs");
    let [model, observed] =
        ["lat_lon_10yr_24x48_DJF_ctrl.nc", "lat_lon_24x48_DJF_obs.nc"].map(|it| folder.join(it));
    let weights = variable(&model, "gw");
    for (name, annual, last_digit, scale) in [
        ("PRECT", 0.80, 0.01, 1.0),
        ("SWCF", 8.1, 0.1, 1.0),
        ("LWCF", 4.4, 0.1, 1.0),
        ("TREFHT", 0.94, 0.01, 1.0),
        ("PSL", 2.5, 0.1, 0.01),
        ("U850", 1.15, 0.01, 1.0),
    ] {
        scores.has([name, "ANN", "rmse"], annual, last_digit / 2.0);
        let errors = variable(&model, name).into_iter().zip(variable(&observed, name));
        let squares =
            errors.enumerate().map(|(n, (a, b))| weights[n / 48] * (a - b).powi(2) / 96.0);
        scores.has([name, "DJF", "rmse"], scale * squares.sum::<f64>().sqrt(), 1e-6);
    }
    scores.has(["PRECT", "ANN", "model_mean"], 3.00, 0.005);
    scores.has(["SWCF", "ANN", "reference_mean"], -45.31, 0.005);
    assert!(scores.row("T", "JJA")["correlation"].as_f64().unwrap() > 0.99);
}

#[test]
fn months_count_by_their_length_and_the_model_is_averaged_onto_the_references_grid() {
    let (sandbox, fine, coarse) = (Sandbox::new(), Globe(18, 0.0), Globe(6, -180.0));
    // The thirteenth month is a January 4 K warmer than the first.
    let offset = |month: usize| 280.0 + if month == 12 { 4.0 } else { month as f64 };
    let values = Vec::from_iter((0..13).flat_map(|it| fine.wave(offset(it), 10.0)));
    let model = monthly(fine.dataset(), 13).with("tas", &fine.shape(&[("time", 13)]), values);
    model.units("K").write(&sandbox.path("model.nc"));
    for season in ["DJF", "MAM", "JJA", "SON"] {
        let wave = coarse.wave(10.0, if season == "MAM" { -10.0 } else { 10.0 });
        let file = coarse.dataset().with("t2m", &coarse.shape(&[]), wave).units("degC");
        file.reversed("lat").transposed().write(&sandbox.path(&format!("obs_{season}.nc")));
    }
    let against = "--against obs_DJF.nc obs_MAM.nc --against obs_JJA.nc obs_SON.nc";
    let scores = Scores::of(&sandbox, &format!("model.nc {against}"));
    let winter = 280.0 + (31.0 * 11.0 + 31.0 * 2.0 + 28.0) / 90.0 - 283.15;
    scores.has(["TREFHT", "DJF", "bias"], winter, 1e-9);
    scores.has(["TREFHT", "DJF", "rmse"], winter.abs(), 1e-9);
    scores.has(["TREFHT", "DJF", "correlation"], 1.0, 1e-9);
    scores.has(["TREFHT", "MAM", "correlation"], -1.0, 1e-9);
    let year = (0..12).map(|it| DAYS[it] * offset(it)).sum::<f64>() + 31.0 * 2.0;
    scores.has(["TREFHT", "ANN", "model_mean"], year / 365.0, 1e-9);
    assert_eq!(scores.row("TREFHT", "ANN")["reference"], "obs_*.nc");

    // That leaves March to January, so no year and two months of winter.
    let scores = Scores::of(&sandbox, &format!("model.nc --mean-after 2months {against}"));
    scores.has(["TREFHT", "DJF", "model_mean"], 287.5, 1e-9);
    assert!(scores.0.iter().all(|it| it["season"] != "ANN"));
    let words =
        ["DJF (partial)", "December and January (62 days), against December, January and February"];
    assert_contains(&sandbox.read("page.html"), &words);
    // A monthly reference is cut to the model's months.
    let scores = Scores::of(&sandbox, "model.nc --mean-after 59 --against model.nc");
    scores.has(["TREFHT", "DJF", "reference_mean"], 286.5, 1e-9);
}

#[test]
fn a_mean_that_straddles_two_months_counts_in_each_by_its_days() {
    let (sandbox, globe) = (Sandbox::new(), Globe(2, 0.0));
    for day in [10_u8, 15, 16, 20] {
        // Twelve means from that day of January, of which the first is 1 K warmer than the rest.
        let values = (0..12).flat_map(|it| globe.wave(if it == 0 { 281.0 } else { 280.0 }, 0.0));
        let end = |count: usize| f64::from(day - 1) + DAYS[..count].iter().sum::<f64>();
        let bounds = Vec::from_iter((0..12).flat_map(|it| [end(it), end(it + 1)]));
        monthly(globe.dataset(), 12)
            .with("time_bnds", &[("time", 12), ("nb", 2)], bounds)
            .with("tas", &globe.shape(&[("time", 12)]), Vec::from_iter(values))
            .units("K")
            .write(&sandbox.path("model.nc"));
        let scores = Scores::of(&sandbox, "model.nc");
        scores.has(["TREFHT", "ANN", "model_mean"], 280.0 + 31.0 / 365.0, 1e-9);
        scores.has(["TREFHT", "DJF", "model_mean"], 280.0 + 31.0 / 90.0, 1e-9);
        for (season, days) in [("DJF", 90.0), ("MAM", 92.0), ("JJA", 92.0), ("SON", 91.0)] {
            scores.has(["TREFHT", season, "days"], days, 0.0);
        }
        assert_contains(&sandbox.read("page.html"), &["blurs the seasons"]);
    }
}

#[test]
fn own_means_that_have_lost_their_bounds_are_not_taken_for_the_next_month() {
    let (sandbox, globe) = (Sandbox::new(), Globe(2, 0.0));
    globe
        .dataset()
        .global("source", "ferrel 0.1.0")
        .global("averaging_type", "AVERAGE")
        .coordinate("time", &[59.0], "days since 1990-01-01")
        .with("T_2m", &globe.shape(&[("time", 1)]), globe.wave(280.0, 0.0))
        .write(&sandbox.path("february.nc"));
    sandbox.ferrel("climate february.nc --out p.html", &[]).ends(2, &["has lost its bounds"]);
}

#[test]
fn each_source_of_observations_is_read_with_its_own_names_signs_and_units() {
    let (sandbox, globe) = (Sandbox::new(), Globe(4, 0.0));
    let write = |name: &str, variables: &[(&str, f64, &str)]| {
        let add = |dataset, it: &(&str, f64, &str)| globe.uniform(dataset, it.0, it.1, it.2);
        variables.iter().fold(globe.dataset(), add).write(&sandbox.path(&format!("{name}_jan.nc")));
    };
    let (flux, total) = ("W m-2", "J m**-2");
    let rain = 3.0 / 86_400.0;
    write(
        "eam",
        &[
            ("PRECC", rain / 3e3, "m/s"),
            ("PRECL", rain / 1.5e3, "m/s"),
            ("SWCF", -50.0, flux),
            ("FLNT", 240.0, flux),
            ("CLDTOT", 0.6, "fraction"),
        ],
    );
    write(
        "era5",
        &[
            ("tp", 0.003, "m"),
            ("tsr", 240.0 * 86_400.0, total),
            ("tsrc", 290.0 * 86_400.0, total),
            ("ttr", -240.0 * 86_400.0, total),
            ("tcc", 0.6, "(0 - 1)"),
        ],
    );
    write(
        "ceres",
        &[
            ("toa_sw_clr_t_mon", 50.0, flux),
            ("toa_sw_all_mon", 100.0, flux),
            ("toa_lw_all_mon", 240.0, flux),
        ],
    );
    write("gpcp", &[("precip", 3.0, "mm/day")]);
    for it in [
        ("pr", rain, "kg m-2 s-1"),
        ("rsut", 100.0, flux),
        ("rsutcs", 50.0, flux),
        ("clt", 60.0, "%"),
    ] {
        write(&format!("{}_cmip", it.0), &[it]);
    }
    let scores = Scores::of(&sandbox, "eam_jan.nc --against .");
    for (name, count) in [("PRECT", 4), ("SWCF", 4), ("FLUT", 3), ("CLDTOT", 3)] {
        let rows = Vec::from_iter(scores.0.iter().filter(|it| it["variable"] == name));
        assert_eq!(rows.len(), count, "{rows:?}");
        assert!(max_abs(rows.iter().map(|it| it["rmse"].as_f64().unwrap())) < 1e-9, "{rows:?}");
        assert!(rows[0]["correlation"].is_null());
    }
    scores.has(["PRECT", "DJF", "model_mean"], 3.0, 1e-9);
}

#[test]
fn levels_are_interpolated_in_log_pressure_and_missing_values_are_left_out() {
    let (sandbox, globe) = (Sandbox::new(), Globe(6, 0.0));
    let write =
        |name: &str, levels: &[f64], unit: (&str, f64), offset: &dyn Fn(f64, f64) -> f64| {
            let level = |&it: &f64| globe.values(|y, x| 10.0 * (1000.0 / it).ln() + offset(y, x));
            let coordinate = Vec::from_iter(levels.iter().map(|it| it * unit.1));
            let values = Vec::from_iter(levels.iter().flat_map(level));
            let file = globe.dataset().coordinate("plev", &coordinate, unit.0);
            file.with("ua", &globe.shape(&[("plev", levels.len())]), values)
                .units("m s-1")
                .write(&sandbox.path(name));
        };
    write("model_ANN.nc", &[100.0, 400.0, 1000.0], ("hPa", 1.0), &|_, x| 2.0 + 3.0 * x.sin());
    write("north_ANN.nc", &[850.0, 500.0, 200.0], ("Pa", 100.0), &|y, _| {
        if y > 0.0 { 0.0 } else { f64::NAN }
    });
    let scores = Scores::of(&sandbox, "model_ANN.nc --against north_ANN.nc");
    scores.has(["U200", "ANN", "model_mean"], 10.0 * 5_f64.ln() + 2.0, 1e-9);
    scores.has(["U850", "ANN", "rmse"], (4.0_f64 + 9.0 / 2.0).sqrt(), 1e-9);
    scores.has(["U850", "ANN", "coverage"], 0.5, 1e-9);
    scores.has(["U", "ANN", "rmse"], 2.0, 1e-9);
}

#[test]
fn a_runs_columns_and_model_levels_land_in_their_places() {
    // Tracers with CMIP's names stand in for the wind and the humidity.
    let run = Run::small(&[
        "grid={ne: 8, levels: 12}",
        "processes=[]",
        "time={start: 0001-11-01, ncpl: 1, duration: 3 months}",
        "tracers=[{name: ua, pattern: hill}, {name: hur, pattern: ramp}]",
        "output=[{averaging_type: average, frequency: 1 month, fields: [ps, ua, hur]}]",
    ]);
    let (globe, (sine, cosine)) = (Globe(90, 0.0), 40_f64.to_radians().sin_cos());
    let distance = |y: f64, x: f64| (sine * y.sin() - cosine * y.cos() * x.cos()).acos();
    let ramp = globe.values(|y, _| 50.0 * (1.0 + y.sin())).repeat(2);
    globe
        .dataset()
        .coordinate("plev", &[700.0, 300.0], "hPa")
        .with("U850", &globe.shape(&[]), globe.values(|y, x| (-4.0 * distance(y, x).powi(2)).exp()))
        .with("RELHUM", &globe.shape(&[("plev", 2)]), ramp)
        .units("%")
        .write(&run.sandbox.path("exact_DJF.nc"));
    let scores = Scores::of(&run.sandbox, "run --mean-after 1month --against exact_DJF.nc");
    assert_eq!(scores.row("U850", "DJF")["months"], serde_json::json!([12, 1]));
    assert!(scores.0.iter().all(|it| it["season"] == "DJF"));
    // Cells of width h = 0.09 that hold their centre's value err by h / sqrt(12) times the rms
    // gradient, which is 0.5 for the hill and 41 for the ramp.
    scores.has(["U850", "DJF", "rmse"], 0.0, 0.013);
    scores.has(["U850", "DJF", "bias"], 0.0, 1e-3);
    scores.has(["RELHUM", "DJF", "rmse"], 0.0, 1.1);
    let scores = Scores::of(&run.sandbox, "run --against run");
    scores.has(["U850", "SON", "rmse"], 0.0, 0.0);
    assert_contains(
        &run.sandbox.read("page.html"),
        &["has no means of these: precipitation", "cldtot"],
    );
}

#[test]
fn the_stream_that_the_error_and_the_manual_give_has_every_quantity() {
    let sandbox = Run::small(&["time.duration=0 steps"]).sandbox;
    let refused = sandbox.ferrel("climate run --out page.html", &[]);
    refused.ends(2, &["has no monthly means"]);
    let stream = refused.text.split_once("output:\n").unwrap().1.trim_end();
    assert_contains(include_str!("../../../docs/how-to/climate.md"), &[stream]);
    let stream: Value = serde_yaml::from_str(stream).unwrap();
    let changes = [&format!("output={stream}"), "output.climate.frequency=3 steps"];
    sandbox.ferrel("run earth-ne4 --out earth", &small(&changes)).ends(0, &[]);
    let scores = Scores::of(&sandbox, "earth");
    assert_eq!(scores.0.len(), 18);
    let file = &sandbox.files("earth", "climate.")[0];
    let mean = |name: &str| {
        let sum: f64 =
            variable(file, name).iter().zip(variable(file, "area")).map(|(a, b)| a * b).sum();
        sum / (4.0 * std::f64::consts::PI)
    };
    let [down, up, emitted] =
        ["SW_flux_dn", "SW_flux_up", "LW_flux_up"].map(|it| mean(&format!("{it}_at_model_top")));
    for (name, expected) in [
        ("RESTOM", down - up - emitted),
        ("PRECT", 8.64e7 * mean("precip_total_surf_mass_flux")),
        ("PSL", mean("SeaLevelPressure") / 100.0),
        ("CLDTOT", 100.0 * mean("cldtot")),
    ] {
        scores.has([name, "DJF", "model_mean"], expected, 1e-6);
    }
    let page = sandbox.read("page.html");
    assert_eq!(page.matches("<figure").count(), 18);
    assert_eq!(
        page.matches("src=\"").count(),
        page.matches("src=\"data:image/png;base64,iVBOR").count()
    );
}

#[test]
fn bad_input_is_refused_before_anything_is_lost_and_names_stay_text() {
    let (sandbox, globe) = (Sandbox::new(), Globe(2, 0.0));
    for (name, variable, unit) in [
        ("<b>&_DJF.nc", "pr", "mm/day"),
        ("a_DJF.nc", "pr", "mm/day"),
        ("a_JJA.nc", "pr", "mm/day"),
        ("undated.nc", "pr", "mm/day"),
        ("kelvin_DJF.nc", "pr", "K"),
        ("ozone_DJF.nc", "o3", "1"),
    ] {
        globe.uniform(globe.dataset(), variable, 3.0, unit).write(&sandbox.path(name));
    }
    sandbox.write("notes.yaml", "keep: this");
    sandbox.write("empty/notes.txt", "");
    let before = std::fs::read_dir(sandbox.path(".")).unwrap().count();
    for (words, cause) in [
        ("a_DJF.nc --out a_DJF.nc", ".html"),
        ("a_DJF.nc --out p.html --json ./a_DJF.nc", "one of the inputs"),
        ("a_DJF.nc --out p.html --json notes.yaml", "would be lost"),
        ("a_DJF.nc --out p.html --json ./p.html", "the same file"),
        ("a_DJF.nc --out absent/p.html", "does not exist"),
        ("absent --out p.html", "absent"),
        ("empty --out p.html", "holds no .nc file"),
        ("notes.yaml --out p.html", "not a NetCDF file"),
        ("undated.nc --out p.html", "which months"),
        ("kelvin_DJF.nc --out p.html", "cannot be converted to mm/day"),
        ("a_DJF.nc --against ozone_DJF.nc --out p.html", "no variable that"),
        ("a_DJF.nc --against a_JJA.nc --out p.html", "the same season"),
        ("a_DJF.nc --mean-after 1year --out p.html", "--mean-after"),
        ("a_DJF.nc --mean-after 3steps --out p.html", "not steps"),
    ] {
        sandbox.ferrel(&format!("climate {words}"), &[]).ends(2, &[cause]);
    }
    assert_eq!(std::fs::read_dir(sandbox.path(".")).unwrap().count(), before);
    Scores::of(&sandbox, "<b>&_DJF.nc --against <b>&_DJF.nc");
    let page = sandbox.read("page.html");
    assert!(page.contains("Climate of &lt;b&gt;&amp;_DJF.nc") && !page.contains("<b>&"));
}
