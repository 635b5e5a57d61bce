//! `ferrel plot`.

use crate::common::*;

#[test]
fn pictures_hold_the_fields_values_in_their_places() {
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
        |text: &str, label| numbers_after(text.split_once("  greatest").unwrap().1, label)[0];
    let map = plot("--field hill --level 3");
    assert!(
        (greatest(&map, "east)") - 180.0).abs() < 8.0
            && (greatest(&map, "north)") - 40.0).abs() < 8.0,
        "{map}"
    );
    // The hill's mean around 40 N, by quadrature.
    let distance = |step| (0.4132 + 0.5868 * f64::from(step).to_radians().cos()).acos();
    let mean = (0..360).map(|step| (-4.0 * distance(step).powi(2)).exp()).sum::<f64>() / 360.0;
    let section = plot("--field hill --latitude 40 --height");
    assert!((greatest(&section, "east)") - 180.0).abs() < 8.0);
    let zonal = numbers_after(&plot("--field hill"), "greatest")[0];
    assert!((mean..1.25 * mean).contains(&zonal), "{zonal} for {mean}");
    assert_holds(
        &plot("--field V --mean-after 0.05"),
        &["days 0.05 to 0.125", "least -2.0000e0 m/s"],
    );
    assert_holds(&plot("--field U --change"), &["greatest 0.0000e0"]);

    plot("--out two.png --compare run");
    let file = std::io::BufReader::new(std::fs::File::open(sandbox.path("two.png")).unwrap());
    assert_eq!(png::Decoder::new(file).read_info().unwrap().info().size(), (960, 920));
    assert!(sandbox.path("hill.png").exists());
}

#[test]
fn a_picture_that_cannot_be_drawn_is_refused_with_the_cause() {
    let sandbox = Run::small(&["time.duration=0 steps"]).sandbox;
    for (words, cause) in [
        ("run --field T_mdi", "`T_mid`"),
        ("run --level 2", "`ps` has no levels"),
        ("run --field qv --level 13", "1 to 12"),
        ("run --field qv --latitude 91", "-90 to 90"),
        ("run --mean-after 5", "ends at day 0"),
        ("run --out run/qv.log", ".png"),
        (".", "holds no history"),
        ("run/qv.log", "qv.log"),
        ("absent", "absent"),
    ] {
        sandbox.ferrel(&format!("plot {words}"), &[]).ends(2, &[cause]);
    }
    assert_eq!(std::fs::read_dir(sandbox.path(".")).unwrap().count(), 1);
}
