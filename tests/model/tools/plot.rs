//! `ferrel plot`.

use crate::common::*;
use crate::dataset::Dataset;

#[test]
fn plots_show_the_fields_values_at_their_coordinates() {
    let output = "output=[{filename_prefix: state, frequency: 1 step, max_snapshots_per_file: 2, fields: [ps, horiz_winds, hill]}]";
    let changes = [
        "grid.ne=4",
        "processes=[]",
        "tracers=[{name: hill, pattern: hill}]",
        "initial.constants={U: 7, V: -2}",
        output,
    ];
    let sandbox = Run::on_gll(&changes).sandbox;
    let plot = |words: &str| {
        let outcome = sandbox.ferrel(&format!("plot run {words}"), &[]);
        outcome.ends(0, &["wrote"]);
        outcome.text
    };
    let greatest =
        |text: &str, label| numbers_after(text.split_once("  maximum").unwrap().1, label)[0];
    let map = plot("--field hill --level 3");
    assert!(
        (greatest(&map, "east)") - 180.0).abs() < 8.0
            && (greatest(&map, "north)") - 40.0).abs() < 8.0,
        "{map}"
    );
    assert!(
        (greatest(&plot("--field hill --level 3 --xlim -270,-90"), "east)") + 180.0).abs() < 8.0
    );
    // The hill's mean around 40 N, by quadrature.
    let distance = |step| (0.4132 + 0.5868 * f64::from(step).to_radians().cos()).acos();
    let mean = (0..360).map(|step| (-4.0 * distance(step).powi(2)).exp()).sum::<f64>() / 360.0;
    let section = plot("--field hill --latitude 40 --height");
    assert!((greatest(&section, "east)") - 180.0).abs() < 8.0);
    let zonal = numbers_after(&plot("--field hill"), "maximum")[0];
    assert!((mean..1.25 * mean).contains(&zonal), "{zonal} for {mean}");
    assert_contains(
        &plot("--field V --mean-after 0.05"),
        &["days 0.05 to 0.125", "minimum -2.0000e0 m/s"],
    );
    assert_contains(&plot("--field U --change"), &["maximum 0.0000e0"]);

    plot("--out two.png --compare run");
    let file = std::io::BufReader::new(std::fs::File::open(sandbox.path("two.png")).unwrap());
    assert_eq!(png::Decoder::new(file).read_info().unwrap().info().size(), (960, 920));
    assert!(sandbox.path("hill.png").exists());

    assert_contains(
        &plot("--field U --column -10,20"),
        &["U (m/s) from 7.000000e0 to 7.000000e0", "hPa"],
    );
    assert_contains(
        &plot("--field ps --column 0,0"),
        &["time (days) from 0.000000e0 to 1.250000e-1"],
    );
    assert_contains(&plot("--out all.svg"), &["ps, day", "hill, zonal mean", "water residual"]);
    assert_contains(&sandbox.read("all.svg"), &["<svg", "latitude (degrees north)", "m/s"]);
}

#[test]
fn a_difference_is_taken_between_grids_and_refused_between_levels() {
    let sandbox = Sandbox::new();
    for (name, wind, grid) in
        [("a", 7, "grid.ne=2"), ("b", 4, "grid.ne=3"), ("c", 4, "grid.levels=8")]
    {
        let (wind, output) = (format!("initial.constants.U={wind}"), every_step("ps, U"));
        let changes = on_gll(&["processes=[]", grid, &wind, &output]);
        sandbox.ferrel(&format!("run idealized --out {name}"), &changes).ends(0, &[]);
    }
    let plot = |words: &str| sandbox.ferrel(&format!("plot {words}"), &[]);
    let three = ["a minus b: U", "minimum 3.0000e0 m/s", "maximum 3.0000e0 m/s"];
    plot("a --field U --difference b").ends(0, &three);
    plot("a --difference b").ends(0, &three);
    plot("b --field U --level 2 --difference a").ends(0, &["maximum -3.0000e0"]);
    plot("a --field U --column 0,0 --difference b").ends(0, &["from 3.000000e0 to 3.000000e0"]);
    plot("a --field ps --column 0,0 --difference a")
        .ends(0, &["(Pa) from 0.000000e0 to 0.000000e0"]);
    plot("a --field U --difference c").ends(2, &["different levels", "`pressure_levels`"]);
    plot("a/qv.log --difference b").ends(2, &["--compare"]);
}

#[test]
fn precipitation_is_in_millimetres_a_day_unless_the_stored_unit_is_asked_for() {
    let (sandbox, name) = (Sandbox::new(), "precip_total_surf_mass_flux");
    Dataset::default()
        .coordinate("time", &[1.0], "days since 0001-01-01")
        .coordinate("lat", &[-45.0, 45.0], "degrees_north")
        .coordinate("lon", &[90.0, 270.0], "degrees_east")
        .with(name, &[("time", 1), ("lat", 2), ("lon", 2)], [0.0, 0.0, 0.0, 1e-7])
        .units("m/s")
        .write(&sandbox.path("rain.nc"));
    sandbox.ferrel("plot rain.nc", &[]).ends(0, &["maximum 8.6400e0 mm/day"]);
    sandbox.ferrel("plot rain.nc --stored-units", &[]).ends(0, &["maximum 1.0000e-7 m/s"]);
}

#[test]
fn logs_are_overlaid_and_a_single_column_gets_profiles() {
    let run = Run::small(&[]);
    run.sandbox.ferrel("run bomex --out column", &["time.duration=2 steps"]).ends(0, &[]);
    let mass = run.tracer(1)[0][2] / (4.0 * std::f64::consts::PI * GRAVITY);
    run.sandbox
        .ferrel("plot run/qv.log", &[])
        .ends(0, &[&format!("(kg/m2) from {mass:.6e}"), "qv-log.png"]);
    run.sandbox.ferrel("plot run --log --compare column --out two.svg", &[]).ends(0, &[]);
    assert_contains(&run.sandbox.read("two.svg"), &["\nrun\n", "\ncolumn\n"]);
    run.sandbox.ferrel("plot column", &[]).ends(0, &["T_mid (K) from", "overview.png"]);
}

#[test]
fn coasts_are_drawn_only_over_the_earth() {
    let black = |ground| {
        let sandbox = Run::small(&["time.duration=0 steps", ground]).sandbox;
        sandbox.ferrel("plot run --field ps --out map.svg", &[]).ends(0, &[]);
        sandbox
            .read("map.svg")
            .lines()
            .filter(|it| it.starts_with("<rect") && it.contains("#000000"))
            .count()
    };
    assert!(black("initial.ground=earth") > 1000 && black("initial.ground=null") == 0);
}

#[test]
fn an_impossible_plot_is_refused_with_the_cause() {
    let sandbox = Run::small(&["time.duration=0 steps"]).sandbox;
    for (words, cause) in [
        ("run --field T_mdi", "`T_mid`"),
        ("run --level 2", "`ps` has no levels"),
        ("run --field qv --level 13", "1 to 12"),
        ("run --field qv --latitude 91", "-90 to 90"),
        ("run --mean-after 5", "ends at day 0"),
        ("run --out run/qv.log", ".png"),
        (".", "holds no history"),
        ("run/atm.log", "no report"),
        ("run/qv.log --field dye", "no tracer"),
        ("absent", "absent"),
    ] {
        sandbox.ferrel(&format!("plot {words}"), &[]).ends(2, &[cause]);
    }
    assert_eq!(std::fs::read_dir(sandbox.path(".")).unwrap().count(), 1);
}

#[test]
fn a_time_height_section_and_a_profile_keep_to_their_limits() {
    // The wind starts at 1 m/s for each km of height, and the geostrophic wind is calm.
    let changes = [
        "processes=[forcing]",
        "grid.latitude=30",
        "time.duration=1 day",
        "initial.sounding.u=[[0, 0], [70000, 70]]",
        "forcing={vertical_wind: [[0, 0]], heating: [[0, 0]], geostrophic_u: [[0, 0]]}",
        &every_step("ps, U"),
    ];
    let sandbox = Run::of("bomex", &changes).sandbox;
    let plot = |words: &str| sandbox.ferrel(&format!("plot run --field {words}"), &[]);
    // At 30 degrees the inertial period is a day, and 500 hPa is at about 5.8 km.
    let section = plot("U --time-height --xlim 0.25,0.875 --ylim 1000,500");
    section.ends(0, &[]);
    let [least, day] = ["minimum", "time (days)"].map(|it| numbers_after(&section.text, it)[0]);
    assert!((least + 5.8).abs() < 0.2 && (day - 0.5).abs() < 0.06, "{}", section.text);
    assert!(
        (numbers_after(&section.text, "maximum")[0]
            + least * (7.292e-5_f64 * 0.875 * 86_400.0).cos())
        .abs()
            < 0.1
    );
    let profile = plot("U --ylim 500,1000");
    assert!((numbers_after(&profile.text, " to ")[0] - 5.7).abs() < 0.3, "{}", profile.text);
    plot("ps --time-height").ends(2, &["needs a field with levels"]);
    plot("U --ylim 2000,3000").ends(2, &["no value lies within"]);
    plot("U --ylim 3").ends(2, &["two different numbers"]);
}

#[test]
fn a_planes_plots_show_a_bubble_where_it_is() {
    // A cell of 5 by 4 km has the mean 1 - (pi / 2)^2 (5^2 / 30^2 + 4^2 / 20^2) / 12 about the peak.
    for (grid, peak) in [("pg2", 0.986), ("gll", 1.0)] {
        let changes = [
            &*format!(
                "grid={{nx: 20, ny: 10, lx: 2e5, ly: 8e4, levels: 10, physics_grid: {grid}}}"
            ),
            "processes=[]",
            "tracers=[dye]",
            "initial.anomaly={field: dye, shape: bubble, amplitude: 1, x: 152500, y: 22000, \
             x_radius: 3e4, y_radius: 2e4, z_radius: 1e8}",
            "time.duration=1 step",
            &every_step("dye, ps"),
        ];
        let sandbox = Run::of("plane-gravity-wave", &changes).sandbox;
        let plot = |words: &str| sandbox.ferrel(&format!("plot run --field dye {words}"), &[]);
        let greatest = |words: &str, label: &str| {
            let outcome = plot(words);
            outcome.ends(0, &["wrote"]);
            numbers_after(&outcome.text[outcome.text.find("  maximum").unwrap()..], label)[0]
        };
        assert!((greatest("--level 3", "x (km)") - 152.5).abs() < 3.0);
        assert!((greatest("--level 3", "y (km)") - 22.0).abs() < 3.0);
        assert!((greatest("--y 22 --xlim -100,0", "x (km)") + 47.5).abs() < 3.0);
        assert!((greatest("--y 22", "maximum") - peak).abs() < 1e-3);
        assert_eq!(greatest("--y 60", "maximum"), 0.0);
        // The mean of cos^2 over 40 of the 80 km.
        assert!((greatest("--height", "maximum") - 0.25).abs() < 0.01);
        assert!((greatest("--point 152,22 --time-height", "maximum") - peak).abs() < 1e-3);
        assert_eq!(greatest("--level 3 --difference run", "maximum"), 0.0);
        plot("--latitude 0").ends(2, &["is on a plane", "--y"]);
        plot("--time-height").ends(2, &["--point"]);
        sandbox.ferrel("plot run", &[]).ends(0, &["ps", "mean along y"]);
    }
}

#[test]
fn chosen_columns_of_a_plane_are_told_apart_by_their_positions() {
    // Column 7 is the north-western quarter of the second element.
    let changes = [
        "grid={nx: 4, ny: 4, lx: 8e4, ly: 8e4, levels: 10, physics_grid: pg2}",
        "processes=[]",
        "tracers=[dye]",
        "initial.anomaly={field: dye, shape: bubble, amplitude: 1, x: 25000, y: 15000, \
         x_radius: 2e4, y_radius: 2e4, z_radius: 1e8}",
        "time.duration=1 step",
        "output=[{filename_prefix: two, frequency: 1 step, fields: [dye], columns: [1, 7, 48]}]",
    ];
    let sandbox = Run::of("plane-gravity-wave", &changes).sandbox;
    let plot = |words: &str| sandbox.ferrel(&format!("plot run --field dye {words}"), &[]);
    let greatest = |words: &str, place: &str| {
        let outcome = plot(&format!("--time-height {words}"));
        outcome.ends(0, &[place]);
        numbers_after(&outcome.text[outcome.text.find("  maximum").unwrap()..], "maximum")[0]
    };
    assert!(greatest("--point 20,20", "x 25.00 km, y 15.00 km") > 0.8);
    assert_eq!(greatest("--point 70,50", "x 75.00 km, y 55.00 km"), 0.0);
    assert_eq!(greatest("--point 20,20 --difference run", "x 25.00 km"), 0.0);
    plot("--level 3").ends(0, &["x 5.00 km, y 5.00 km"]);
    plot("--y 15").ends(2, &["only chosen columns", "--point"]);
    plot("--column 0,0").ends(2, &["is on a plane"]);
}
