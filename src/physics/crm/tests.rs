//! The CRM against exact solutions, published results and invariants.

use crate::extrema::maximum;
use crate::{Config, DeviceChoice, Model};
use std::f64::consts::{FRAC_PI_2, PI, TAU};

const GRAVITY: f64 = 9.80616;
const KAPPA: f64 = 287.042 / 1004.64;

fn model(case: &str, changes: &[&str]) -> Model {
    let mut config = Config::load(case).unwrap();
    ["output=[]"].iter().chain(changes).for_each(|change| config.set(change).unwrap());
    Model::new(&config, DeviceChoice::Cpu, Some(1)).unwrap()
}

/// RCEMIP's sounding and sea, with the CRM's default numerics.
fn tropical(changes: &[&str]) -> Model {
    let defaults =
        "crm={ny: 1, dx: 2000, time_step: 10, hyperviscosity_time: 60, max_subcycles: 3}";
    model("crm-rce", &[&[defaults], changes].concat())
}

/// A dry, inviscid CRM of these many cells and levels, up to 6.4 km in neutral air.
fn dry([nx, ny, levels]: [usize; 3], changes: &[&str]) -> Model {
    let size = format!(
        "crm={{nx: {nx}, ny: {ny}, levels: {levels}, radiation_groups: 1, diffusivity: 0}}"
    );
    model("crm-density-current", &[&[&*size, &format!("grid.levels={levels}")], changes].concat())
}

fn advance(model: &mut Model, steps: usize) {
    (0..steps).for_each(|_| model.step().unwrap());
}

/// A field of a single CRM, as `[cell][level]`.
fn cells(model: &mut Model, name: &str, levels: usize) -> Vec<Vec<f64>> {
    model.field(name).unwrap().chunks(levels).map(<[f64]>::to_vec).collect()
}

fn potential_temperature(model: &mut Model) -> Vec<Vec<f64>> {
    let pressure = model.field("p_mid").unwrap();
    let theta = |column: Vec<f64>| {
        column.iter().zip(&pressure).map(|(t, p)| t * (1e5 / p).powf(KAPPA)).collect()
    };
    cells(model, "crm_T_mid", pressure.len()).into_iter().map(theta).collect()
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().reduce(maximum).unwrap()
}

fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    largest(a.iter().zip(b).map(|(a, b)| (a - b).abs()))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_density_current_converges_to_strakas_front() {
    let fronts = [8, 4, 2].map(|coarsening| {
        let (nx, dx) = (512 / coarsening, 100.0 * coarsening as f64);
        let steps = format!("crm={{dx: {dx}, time_step: {coarsening}, diffusivity: 75}}");
        let mut model = dry([nx, 1, 64 / coarsening], &[&steps]);
        advance(&mut model, 15);
        let theta = potential_temperature(&mut model);
        let mirrored = Vec::from_iter(theta.iter().rev().flatten().copied());
        assert!(largest_difference(&theta.concat(), &mirrored) < 1e-8);
        // The front is where the lowest level is 1 K colder than its surroundings.
        let lowest = Vec::from_iter(theta.iter().map(|it| it[it.len() - 1] - 299.0));
        let last = lowest.iter().rposition(|&it| it < 0.0).unwrap();
        dx * (last as f64 + 0.5 + lowest[last] / (lowest[last] - lowest[last + 1])) - 25_600.0
    });
    let errors = fronts.map(|it| (it / 15_537.0 - 1.0).abs());
    // The aim is about 3% at 100 m, so first order allows 6% at 200 m.
    assert!(errors[2] < 0.06 && errors[2] < errors[1] && errors[1] < errors[0], "{fronts:?}");
    // run/validate/density_current.py gives the anelastic equations' own front. At 800 m the bubble is not resolved.
    let errors = fronts.map(|it| (it - 15_164.0).abs());
    assert!(errors[2] < 0.5 * errors[1], "{fronts:?}");
}

#[test]
fn a_sheared_thermal_stays_non_divergent_and_keeps_its_momentum() {
    const LEVELS: usize = 12;
    for [nx, ny] in [[64, 1], [18, 7]] {
        let mut model = dry(
            [nx, ny, LEVELS],
            &[
                "crm={dx: 500, time_step: 5, noise: 1, orientation: 30, hyperviscosity_time: 60}",
                "crm.bubble={amplitude: 8, z: 1500, x_radius: 2000, y_radius: 1200}",
                "initial.sounding={u: [[0, -5], [6000, 15]], v: [[0, 4], [6000, -3]]}",
            ],
        );
        let initial = ["U", "V"].map(|it| model.field(it).unwrap());
        advance(&mut model, 3);
        let [dp, z] = ["pseudo_density", "z_mid"].map(|it| model.field(it).unwrap());
        advance(&mut model, 1);
        let [u, v, w] = ["crm_u", "crm_v", "crm_w"].map(|it| cells(&mut model, it, LEVELS));
        let upward = |cell: usize, k: usize| match k {
            0 | LEVELS => 0.0,
            _ => w[cell][k] * 0.5 * (dp[k - 1] + dp[k]) / (z[k - 1] - z[k]),
        };
        let terms = (0..nx * ny * LEVELS).map(|n| {
            let (cell, k) = (n / LEVELS, n % LEVELS);
            let (east, north) = (cell - cell % nx + (cell + 1) % nx, (cell + nx) % (nx * ny));
            let horizontal = (u[east][k] - u[cell][k] + v[north][k] - v[cell][k]) / 500.0;
            [horizontal, (upward(cell, k) - upward(cell, k + 1)) / dp[k]]
        });
        let scale = largest(terms.clone().map(|it| it[0].abs()));
        let divergence = largest(terms.map(|it| (it[0] + it[1]).abs()));
        assert!(
            scale > 1e-3 && divergence < 1e-12 * scale,
            "{divergence:e} of {scale:e} per second"
        );

        for (name, before) in ["U", "V"].into_iter().zip(initial) {
            let after = model.field(name).unwrap();
            assert!(largest_difference(&before, &after) > 0.01, "the eddies moved no {name}");
            assert!((dot(&after, &dp) / dot(&before, &dp) - 1.0).abs() < 1e-12, "{name}");
        }
    }
}

#[test]
fn a_flow_that_is_uniform_along_either_axis_is_the_two_dimensional_one() {
    let run = |size, radii: &str| {
        let bubble = format!("crm={{dx: 400, time_step: 4, diffusivity: 75, bubble: {{{radii}}}}}");
        let mut model = dry(size, &[&bubble]);
        advance(&mut model, 4);
        cells(&mut model, "crm_w", 8)
    };
    let flat = run([24, 1, 8], "x_radius: 3000");
    let (along_x, along_y) =
        (run([24, 4, 8], "x_radius: 3000"), run([4, 24, 8], "x_radius: null, y_radius: 3000"));
    assert!(largest(flat.concat().into_iter().map(f64::abs)) > 5.0);
    for cell in 0..96 {
        assert!(largest_difference(&along_x[cell], &flat[cell % 24]) < 1e-9);
        assert!(largest_difference(&along_y[cell], &flat[cell / 4]) < 1e-9);
    }
}

#[test]
fn an_oblique_gravity_wave_has_the_frequency_of_linear_theory() {
    const BUOYANCY_FREQUENCY: f64 = 0.01;
    let top = 300.0 * (BUOYANCY_FREQUENCY * BUOYANCY_FREQUENCY * 1100.0 / GRAVITY).exp();
    let mut model = dry(
        [20, 16, 16],
        &[
            &format!("initial.sounding.thetal=[[0, 300], [1100, {top}], [7000, 320]]"),
            "grid={levels: 96, top_pressure: 50000}",
            "crm={dx: 150, time_step: 10, bubble: {amplitude: 1e-3, z: 500, z_radius: 500, x_radius: 800, y_radius: 800}}",
        ],
    );
    let (z, depth) =
        (model.field("z_mid").unwrap().split_off(80), model.field("z_int").unwrap()[80]);
    let [k, l, m] = [TAU / 3000.0, TAU / 2400.0, PI / depth];
    let mut amplitudes = Vec::new();
    for _ in 0..5 {
        advance(&mut model, 1);
        let phase = |cell: usize| {
            (k * 150.0 * ((cell % 20) as f64 - 9.5)).cos()
                * (l * 150.0 * ((cell / 20) as f64 - 7.5)).cos()
        };
        let shape = Vec::from_iter(z.iter().map(|z| (m * z).sin()));
        let temperature = cells(&mut model, "crm_T_mid", 16);
        amplitudes.push(
            temperature
                .iter()
                .enumerate()
                .map(|(cell, it)| phase(cell) * dot(it, &shape))
                .sum::<f64>(),
        );
    }
    // Samples of any oscillation obey `a(t - dt) + a(t + dt) = 2 cos(omega dt) a(t)`.
    let sums = Vec::from_iter(amplitudes.windows(3).map(|it| it[0] + it[2]));
    let found = (0.5 * dot(&sums, &amplitudes[1..4]) / dot(&amplitudes[1..4], &amplitudes[1..4]))
        .acos()
        / 60.0;
    let theory = BUOYANCY_FREQUENCY * k.hypot(l) / k.hypot(l).hypot(m);
    assert!((found / theory - 1.0).abs() < 0.01, "{found} is not {theory} per second");
}

#[test]
fn advection_is_monotone_conservative_and_better_than_second_order_with_any_subcycles() {
    // A bubble that is too faint to move the air goes once around the CRM.
    let error = |nx: usize, courant: f64, subcycles: f64| {
        let dx = 2400.0 / nx as f64;
        let mut model = dry(
            [nx, 1, 4],
            &[
                &format!("crm={{dx: {dx}, time_step: {}, orientation: 180}}", courant * dx / 20.0),
                "crm.bubble={amplitude: 1e-6, z: 0, z_radius: 1e8, x_radius: 900}",
                "initial.sounding.u=[[0, 20]]",
            ],
        );
        advance(&mut model, 2);
        assert_eq!(model.field("crm_subcycles").unwrap(), [subcycles]);
        let exner = (model.field("p_mid").unwrap()[3] / 1e5).powf(KAPPA);
        let found = Vec::from_iter(
            potential_temperature(&mut model).iter().map(|it| (it[3] - 300.0) * exner * 1e6),
        );
        let distance = |cell: usize| ((cell as f64 + 0.5) * dx - 1200.0).abs() / 900.0;
        let exact =
            Vec::from_iter((0..nx).map(|it| (FRAC_PI_2 * distance(it).min(1.0)).cos().powi(2)));
        let (mass, peak) = (exact.iter().sum::<f64>(), largest(exact.clone()));
        assert!(found.iter().all(|it| (-1e-5..peak + 1e-5).contains(it)), "{found:?}");
        assert!((found.iter().sum::<f64>() / mass - 1.0).abs() < 1e-4);
        found.iter().zip(exact).map(|(a, b)| (a - b).abs()).sum::<f64>() / mass
    };
    let [coarse, fine] = [32, 64].map(|nx| error(nx, 2.0 / 3.0, 1.0));
    assert!(coarse > 4.0 * fine, "{coarse} and {fine}");
    // Two or three subcycles are then the same steps.
    for subcycles in [2.0, 3.0] {
        let ratio = error(32, 2.0 / 3.0 * subcycles, subcycles) / coarse;
        assert!((ratio - 1.0).abs() < 1e-3, "{ratio}");
    }
}

#[test]
fn the_crm_follows_its_hosts_mean_and_variance() {
    // In a second the flow is all but frozen.
    let run = |field: &str, value: f64| {
        let mut model = dry(
            [16, 1, 8],
            &[
                "processes=[spa, crm]",
                "time={ncpl: 86400, duration: 2 steps}",
                "initial.sounding.thetal=[[0, 300], [7000, 300]]",
                "crm={dx: 20000, time_step: 0.05, acceleration: 2, noise: 1, bubble: null, variance_transport: true}",
                &format!(
                    "inject={{step: 2, process: spa, field: {field}, level: 8, value: {value}}}"
                ),
            ],
        );
        [(); 2].map(|()| {
            advance(&mut model, 1);
            let lowest = Vec::from_iter(cells(&mut model, "crm_T_mid", 8).iter().map(|it| it[7]));
            let mean = lowest.iter().sum::<f64>() / 16.0;
            [mean, lowest.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 16.0]
        })
    };
    let [before, after] = run("T_mid", 297.5);
    assert!(
        (before[0] - 297.5).abs() > 1.0 && (after[0] - 297.5).abs() < 1e-5,
        "{before:?} {after:?}"
    );
    assert!((after[1] / before[1] - 1.0).abs() < 1e-4);
    for factor in [0.6, 1.8] {
        let [_, after] = run("crm_T_variance", factor * before[1]);
        assert!((after[1] / (factor * before[1]) - 1.0).abs() < 1e-4, "{before:?} {after:?}");
    }
}

#[test]
fn a_uniform_crm_is_the_single_column_model() {
    let changes = |own: &[&str]| {
        let common = [
            "grid={levels: 60, multiscale_levels: true}",
            "time.ncpl=720",
            "initial.sounding.tke=[[0, 0]]",
        ];
        let mut model = model("bomex", &[&common, own].concat());
        let before = ["T_mid", "qv", "U"].map(|it| model.field(it).unwrap());
        advance(&mut model, 30);
        let after = ["T_mid", "qv", "U"].map(|it| model.field(it).unwrap());
        [0, 1, 2].map(|n| Vec::from_iter(after[n].iter().zip(&before[n]).map(|(a, b)| a - b)))
    };
    let expected = changes(&[
        "processes=[forcing, {group: turbulence, substep: 10 seconds, processes: [shoc]}]",
    ]);
    let found = changes(&[
        "processes=[forcing, crm]",
        "crm={nx: 4, dx: 50000, noise: 0, acceleration: 0, p3: {enabled: false}}",
    ]);
    // The CRM gets its forcing spread over a call, and so lags by up to one of the 30.
    for (found, expected) in found.iter().zip(&expected) {
        let (error, size) =
            (largest_difference(found, expected), largest(expected.iter().map(|it| it.abs())));
        assert!(error < 2.0 / 30.0 * size, "{error:e} in a change of {size:e}");
    }
}

#[test]
fn acceleration_keeps_the_rate_at_which_a_mean_profile_diffuses() {
    let changes = [0, 3].map(|acceleration| {
        let crm = format!("crm={{bubble: null, dx: 5000, diffusivity: 200, time_step: 5, acceleration: {acceleration}}}");
        let mut model = dry([4, 1, 16], &[&crm, "initial.sounding.u=[[2000, 0], [4000, 10]]"]);
        let before = model.field("U").unwrap();
        advance(&mut model, 10);
        Vec::from_iter(model.field("U").unwrap().iter().zip(before).map(|(after, before)| after - before))
    });
    // Forward steps of 20 s, in a run of 600 s, are right to about their ratio.
    let size = largest(changes[0].iter().map(|it| it.abs()));
    assert!(
        size > 0.3 && largest_difference(&changes[0], &changes[1]) < size / 30.0,
        "{changes:?}"
    );
}

#[test]
fn the_budgets_close_with_rain_aloft() {
    let storm = "crm={nx: 16, bubble: {amplitude: 4, z: 1000, z_radius: 1500, x_radius: 6000}}";
    let uniform = "crm={nx: 4, noise: 0, bubble: {amplitude: -12, z: 4000, z_radius: 4000}}";
    for crm in [storm, uniform] {
        let mut model = tropical(&[
            "processes=[surface, spa, crm]",
            "crm={variance_transport: true, enable_column_conservation_checks: true}",
            "initial.sounding={u: [[0, 3], [6000, 10]], v: [[0, -4], [6000, 6]]}",
            crm,
        ]);
        // The first call also adds the bubble's heat.
        advance(&mut model, 1);
        let [mut rain, mut aloft, mut correction, mut least_flux] = [0.0; 4];
        for _ in 0..6 {
            advance(&mut model, 1);
            let mut value = |name| model.field(name).unwrap()[0].abs();
            assert!(value("column_water_error") < 1e-14 && value("column_energy_error") < 1e-14);
            // No correction hides a flux that was left out.
            assert!(value("crm_water_correction") < 1e-9 * value("surf_evap"), "{crm}");
            correction += value("crm_energy_correction");
            least_flux += value("surf_sens_flux");
            (rain, aloft) =
                (rain + value("precip_liq_surf_mass"), maximum(aloft, value("RainWaterPath")));
        }
        // Only eddies need a correction of energy.
        assert!(crm == storm || correction < 0.01 * least_flux, "{correction} W/m2");
        assert!(rain > 0.01 && aloft > 0.001, "{rain} and {aloft} kg/m2");
    }
}

#[test]
fn the_radiation_of_each_group_is_that_of_its_own_air() {
    // Dry air has no cloud, and the bubble warms only the two middle groups.
    let fluxes = |crm: &str| {
        let quiet = "crm={nx: 8, dx: 50000, time_step: 1, noise: 0, shoc: {enabled: false}, p3: {enabled: false}}";
        let changes = [
            "processes=[surface, crm, rrtmgp]",
            "time.ncpl=86400",
            "rrtmgp.rad_frequency=1 step",
            quiet,
            crm,
        ];
        let mut model = tropical(&changes);
        advance(&mut model, 1);
        model
    };
    let heating = |model: &mut Model| {
        let [heating, dp] =
            ["rad_heating_pdel", "pseudo_density"].map(|it| model.field(it).unwrap());
        Vec::from_iter(heating.iter().zip(dp).skip(10).map(|(it, dp)| it / dp))
    };
    let plain = heating(&mut fluxes("crm.enabled=false"));
    let mut model = fluxes("crm.bubble={amplitude: 10, z: 3000, x_radius: 1e5}");
    let (groups, size) =
        (cells(&mut model, "crm_group_heating", 50), largest(plain.iter().map(|it| it.abs())));
    for (number, group) in groups.iter().enumerate() {
        let difference = largest_difference(group, &plain) / size;
        assert!(
            if [0, 3].contains(&number) { difference < 1e-3 } else { difference > 0.1 },
            "{number}: {difference}"
        );
    }
    let mean = Vec::from_iter((0..50).map(|k| groups.iter().map(|it| it[k]).sum::<f64>() / 4.0));
    assert!(largest_difference(&mean, &heating(&mut model)) < 1e-6 * size);
}

#[test]
fn a_crm_takes_its_own_subcycles_and_keeps_its_bits_whatever_its_neighbours_do() {
    let run = |wind: f64| {
        let mut model = tropical(&[
            "grid={geometry: plane, physics_grid: gll, nx: 1, ny: 1, lx: 1e6, ly: 1e6, ne: null}",
            "processes=[surface, spa, crm]",
            "time.ncpl=288",
            "crm={nx: 8, dx: 500, levels: 30}",
            &format!(
                "inject={{step: 1, process: spa, field: V, column: 4, level: 45, value: {wind}}}"
            ),
        ]);
        advance(&mut model, 2);
        (model.field("crm_subcycles").unwrap(), cells(&mut model, "crm_T_mid", 8 * 30))
    };
    let ((calm_subcycles, calm), (subcycles, windy)) = (run(0.0), run(50.0));
    assert!(calm[0] != calm[1], "two CRMs have the same noise");
    for column in 0..9 {
        assert_eq!(calm_subcycles[column], 1.0);
        assert_eq!(subcycles[column] > 1.0, column == 3, "{subcycles:?}");
        assert_eq!(calm[column] == windy[column], column != 3);
    }
}
