//! Starting from a reanalysis: an analytic atmosphere in the layouts of real files, and ERA5 itself.

use crate::common::*;
use crate::dataset::{Dataset, SHORT};
use crate::reference;

const GAS_CONSTANT: f64 = 287.042;
/// hPa
pub const PRESSURES: [f64; 14] =
    [1.0, 10.0, 50.0, 100.0, 200.0, 300.0, 400.0, 500.0, 600.0, 700.0, 775.0, 850.0, 925.0, 1000.0];
const HUMIDITY: f64 = 1e-6;

/// Linear in the logarithm of pressure.
fn temperature(pressure: f64) -> f64 {
    280.0 + 10.0 * (pressure / 1e5).ln()
}

/// Its integral, from a sea-level pressure of 990 hPa.
fn geopotential(pressure: f64) -> f64 {
    let integral = |pressure: f64| temperature(pressure).powi(2) / 20.0;
    GAS_CONSTANT * (integral(99_000.0) - integral(pressure))
}

/// Solid-body rotation across the poles.
pub fn wind(latitude: f64, longitude: f64) -> [f64; 2] {
    let (latitude, longitude) = (latitude.to_radians(), longitude.to_radians());
    [20.0 * latitude.sin() * longitude.cos(), -20.0 * longitude.sin()]
}

/// A file on a grid of 3 degrees from north to south, as ERA5's.
pub struct Layout {
    pub dimensions: [&'static str; 4],
    pub hours: Vec<f64>,
}

impl Layout {
    pub fn era5(hours: &[f64]) -> Self {
        Self {
            dimensions: ["valid_time", "pressure_level", "latitude", "longitude"],
            hours: hours.into(),
        }
    }

    pub fn coordinates(&self) -> Dataset {
        let [time, level, latitude, longitude] = self.dimensions;
        Dataset::default()
            .coordinate(time, &self.hours, "hours since 2004-02-29")
            .coordinate(level, &PRESSURES, "hPa")
            .coordinate(
                latitude,
                &Vec::from_iter((0..61).map(|n| f64::from(90 - 3 * n))),
                "degrees_north",
            )
            .coordinate(
                longitude,
                &Vec::from_iter((0..120).map(|n| f64::from(3 * n - 180))),
                "degrees_east",
            )
    }

    /// Adds a function of the hour, the pressure, the latitude and the longitude.
    pub fn add(&self, file: Dataset, name: &str, value: impl Fn([f64; 4]) -> f64) -> Dataset {
        let lengths = [self.hours.len(), PRESSURES.len(), 61, 120];
        let values = (0..lengths.iter().product()).map(|n: usize| {
            let (hour, pressure) =
                (self.hours[n / (14 * 61 * 120)], 100.0 * PRESSURES[n / (61 * 120) % 14]);
            value([hour, pressure, 90.0 - (n / 120 % 61 * 3) as f64, (n % 120 * 3) as f64 - 180.0])
        });
        file.with(
            name,
            &Vec::from_iter(self.dimensions.into_iter().zip(lengths)),
            Vec::from_iter(values),
        )
    }

    /// The analytic atmosphere, with names for its temperature, winds, humidity and geopotential.
    /// It warms by 1 K an hour. An empty name leaves a variable out.
    fn atmosphere(&self, names: [&str; 5]) -> Dataset {
        type Formula = fn([f64; 4]) -> f64;
        let variables: [(Formula, &str); 5] = [
            (|it| temperature(it[1]) + it[0], "K"),
            (|it| wind(it[2], it[3])[0], "m s**-1"),
            (|it| wind(it[2], it[3])[1], "m s**-1"),
            (|_| HUMIDITY, "kg kg**-1"),
            (|it| geopotential(it[1]), "m**2 s**-2"),
        ];
        let named = names.into_iter().zip(variables).filter(|it| !it.0.is_empty());
        named.fold(self.coordinates(), |file, (name, (value, units))| {
            self.add(file, name, value).units(units)
        })
    }

    fn surface(&self, file: Dataset, name: &str, value: f64) -> Dataset {
        file.with(
            name,
            &[(self.dimensions[2], 61), (self.dimensions[3], 120)],
            vec![value; 61 * 120],
        )
    }
}

const SHORT_NAMES: [&str; 5] = ["t", "u", "v", "q", "z"];

fn start_from(file: &Dataset, changes: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    file.write(&sandbox.path("air.nc"));
    let output = every_step("T_mid, U, V, qv, ps, phis, p_mid");
    let own = [
        "grid={ne: 4, levels: 30, physics_grid: gll}",
        "processes=[surface]",
        "time.duration=1 step",
    ];
    let all =
        [&own, &["initial.filename=air.nc", "initial.regrid=true", &output], changes].concat();
    Run { outcome: sandbox.ferrel("run earth-ne4 --out run", &all), sandbox }
}

#[test]
fn an_analytic_atmosphere_comes_back_over_the_mountains_from_every_layout() {
    let new = Layout::era5(&[0.0]);
    let old = Layout { dimensions: ["time", "level", "latitude", "longitude"], hours: vec![0.0] };
    let cmip = Layout { dimensions: ["time", "plev", "lat", "lon"], hours: vec![0.0] };
    let long_names = [
        "temperature",
        "u_component_of_wind",
        "v_component_of_wind",
        "specific_humidity",
        "geopotential",
    ];
    let packed = old
        .add(old.atmosphere(SHORT_NAMES), "t", |it| ((temperature(it[1]) - 250.0) / 0.002).round());
    let below_ground =
        |it: [f64; 4]| it[1] > 9e4 && (it[2] - 33.0).abs() < 5.0 && (it[3] - 87.0).abs() < 5.0;
    let heights =
        |it: [f64; 4]| if below_ground(it) { 1e20 } else { geopotential(it[1]) / GRAVITY };
    let without_geopotential =
        new.surface(new.atmosphere(["t", "u", "v", "q", ""]), "sp", 950.0).units("hPa");
    let files = [
        new.atmosphere(SHORT_NAMES).reversed("pressure_level"),
        packed
            .stored_as(SHORT)
            .attribute("scale_factor", 0.002)
            .attribute("add_offset", 250.0)
            .units("K"),
        old.atmosphere(long_names).coordinate("level", &PRESSURES, "").transposed(),
        (cmip.add(cmip.atmosphere(["ta", "ua", "va", "hus", ""]), "zg", heights).units("m"))
            .attribute("_FillValue", 1e20)
            .coordinate("plev", &PRESSURES.map(|it| 100.0 * it), "Pa")
            .reversed("lat"),
        new.surface(without_geopotential, "z", geopotential(95_000.0)),
    ];
    for (number, file) in files.iter().enumerate() {
        let run = start_from(file, &[]);
        run.outcome.ends(0, &[]);
        assert_contains(
            &run.sandbox.read("run/config.yaml"),
            &["start: 2004-02-29", "calendar: gregorian"],
        );
        let [t, u, v, qv, ps, phis, p] =
            ["T_mid", "U", "V", "qv", "ps", "phis", "p_mid"].map(|it| run.snapshots(it).remove(0));
        assert!(max_abs(phis.clone()) > 2e4);
        let error =
            max_abs(ps.iter().zip(&phis).map(|(ps, phis)| geopotential(*ps) - phis)) / GRAVITY;
        assert!(error < 0.01, "file {number}: the ground is {error} m off");
        let (latitudes, longitudes) = (run.values("lat"), run.values("lon"));
        for n in (0..t.len()).filter(|&n| p[n] > 100.0) {
            let exact = wind(latitudes[n / 30], longitudes[n / 30]);
            assert!(
                (t[n] - temperature(p[n])).abs() < 0.01 && (qv[n] / HUMIDITY - 1.0).abs() < 1e-9,
                "file {number}"
            );
            // A mean over a column of 10 degrees is within 0.5% of the value at its centre.
            assert!(
                (u[n] - exact[0]).hypot(v[n] - exact[1]) < 0.1,
                "file {number}, column {}",
                n / 30
            );
        }
    }
}

#[test]
fn the_record_of_the_start_date_is_taken() {
    let file = Layout::era5(&[0.0, 6.0, 12.0]).atmosphere(SHORT_NAMES);
    let run = start_from(&file, &["time.start=2004-02-29 06:00"]);
    let [t, p] = ["T_mid", "p_mid"].map(|it| run.snapshots(it)[0][15]);
    assert!((t - temperature(p) - 6.0).abs() < 0.01);
    start_from(&file, &["time.start=2004-03-01"])
        .outcome
        .ends(2, &["air.nc", "2004-02-29 12:00:00", "time.start"]);
}

#[test]
fn relative_humidity_stands_in_for_specific_humidity() {
    let layout = Layout::era5(&[0.0]);
    let run = start_from(
        &layout.add(layout.atmosphere(["t", "u", "v", "", "z"]), "r", |_| 50.0).units("%"),
        &[],
    );
    let [t, p, qv] = ["T_mid", "p_mid", "qv"].map(|it| run.snapshots(it).remove(0));
    for n in (0..t.len()).filter(|&n| t[n] > 275.0) {
        // Bolton (1980), eq. 10.
        let vapour_pressure = 0.5 * 611.2 * (17.67 * (t[n] - 273.15) / (t[n] - 29.65)).exp();
        assert!((qv[n] * p[n] / (0.622 * vapour_pressure) - 1.0).abs() < 0.01);
    }
}

#[test]
fn a_reanalysis_that_cannot_give_the_state_is_refused_before_the_first_step() {
    let layout = Layout::era5(&[0.0]);
    let without = |n: usize| {
        layout.atmosphere(std::array::from_fn(|it| if it == n { "" } else { SHORT_NAMES[it] }))
    };
    let whole = layout.atmosphere(SHORT_NAMES);
    let levels =
        |values: Vec<f64>, units| whole.clone().coordinate("pressure_level", &values, units);
    let hole = |it: [f64; 4]| if it[1] == 5e4 && it[2] == 0.0 { f64::NAN } else { 1.0 };
    let upper = |it: [f64; 4]| if it[1] > 7e4 { f64::NAN } else { 1.0 };
    let band = Vec::from_iter((0..61).map(|n| f64::from(60 - 2 * n)));
    let members = Layout { dimensions: ["number", "level", "lat", "lon"], hours: vec![0.0, 1.0] };
    for (file, words) in [
        (whole.clone().coordinate("latitude", &band, "degrees_north"), "from -60.00 to 60.00"),
        (layout.add(whole.clone(), "u", upper), "missing at 100% of the points at 850 hPa"),
        (members.atmosphere(SHORT_NAMES), "2 ensemble members along `number`"),
        (without(0), "has no temperature"),
        (without(1), "has no zonal wind"),
        (without(2), "has no meridional wind"),
        (without(3), "nor relative humidity"),
        (without(4), "nor surface pressure"),
        (
            layout.add(whole.clone(), "z", |it| geopotential(it[1]) / GRAVITY),
            "0.102 times as thick",
        ),
        (layout.add(whole.clone(), "q", |_| 5.0).units("kg/kg"), "outside its physical bounds"),
        (layout.add(whole.clone(), "u", hole), "has missing values at latitude 0.00"),
        (levels((124..138).map(f64::from).collect(), ""), "no levels of known pressure"),
        (levels((0..14).map(|n| f64::from(350 + 50 * n)).collect(), "hPa"), "from 1000 to 350 hPa"),
    ] {
        let run = start_from(&file, &[]);
        run.outcome.ends(2, &["air.nc", words]);
        assert!(!run.sandbox.path("run/qv.log").exists());
    }
}

#[test]
fn era5_gives_back_its_own_500_hpa_height() {
    let Some(path) = reference::file("reanalysis/era5_tl31_19590102T00.nc") else { return };
    let (filename, output) =
        (format!("initial.filename={}", path.display()), every_step("z_mid_at_500hPa"));
    let changes = ["grid.ne=16", "processes=[surface]", "time.duration=1 step", &filename, &output];
    let run = Run::of("earth-ne30", &changes);
    let [levels, latitudes, stored] =
        ["level", "latitude", "geopotential"].map(|it| variable(&path, it));
    let level = &stored[levels.iter().position(|&it| it == 500.0).unwrap() * 64 * 32..];
    let bilinear = |latitude: f64, longitude: f64| {
        let row = latitudes.partition_point(|&it| it < latitude).clamp(1, 31);
        let north = ((latitude - latitudes[row - 1]) / (latitudes[row] - latitudes[row - 1]))
            .clamp(0.0, 1.0);
        let place = longitude / 360.0 * 64.0;
        let at = |column: usize| {
            (1.0 - north) * level[column % 64 * 32 + row - 1]
                + north * level[column % 64 * 32 + row]
        };
        ((1.0 - place.fract()) * at(place as usize) + place.fract() * at(place as usize + 1))
            / GRAVITY
    };
    let [lat, lon, area] = ["lat", "lon", "area"].map(|it| run.values(it));
    let heights = run.snapshots("z_mid_at_500hPa").remove(0);
    let squares =
        (0..area.len()).map(|n| area[n] * (heights[n] - bilinear(lat[n], lon[n])).powi(2));
    let error = (squares.sum::<f64>() / area.iter().sum::<f64>()).sqrt();
    println!("{error} m");
    assert!(error < 25.0);
}
