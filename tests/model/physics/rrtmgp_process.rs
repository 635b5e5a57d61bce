//! RRTMGP as a process of the model: McICA, cloud optics, insolation, gases and call frequency.

use crate::common::*;
use crate::physics::columns::*;
use crate::physics::rrtmgp_solver::{STEFAN_BOLTZMANN, fluxes};
use crate::reference;
use std::f64::consts::PI;

const LAYERS: usize = 8;
const CLOUD_FRACTION: [f64; LAYERS] = [0.2, 0.0, 0.3, 0.5, 0.1, 0.4, 0.0, 0.25];

/// From 200 to 1000 hPa over the equator, so that high, middle and low cloud have 2, 3 and 3 layers.
fn cloudy(stream: f64) -> Column {
    let interfaces: Vec<_> = (0..=LAYERS).map(|k| 2e4 + 1e4 * k as f64).collect();
    let mut air = column([
        ("T_mid", (0..LAYERS).map(|k| 220.0 + 10.0 * k as f64).collect()),
        ("qv", (0..LAYERS).map(|k| 1e-4 * 1.9_f64.powi(k as i32)).collect()),
        ("cldfrac_tot", CLOUD_FRACTION.into()),
        ("p_mid", midpoints(&interfaces)),
        ("p_int", interfaces),
    ]);
    let layers = [
        ("pseudo_density", 1e4),
        ("qc", 1e-5),
        ("qi", 3e-6),
        ("eff_radius_qc", 9.0),
        ("eff_radius_qi", 30.0),
        ("o3_volume_mix_ratio", 1e-7),
    ];
    air.extend(layers.map(|(name, value)| (name.into(), vec![value; LAYERS])));
    let surface = [
        ("surf_lw_flux_up", STEFAN_BOLTZMANN * 296.0_f64.powi(4)),
        ("sfc_alb_dir_vis", 0.1),
        ("sfc_alb_dir_nir", 0.2),
        ("sfc_alb_dif_vis", 0.3),
        ("sfc_alb_dif_nir", 0.4),
        ("solar_irradiance", 1361.0),
        ("cosine_solar_zenith_angle", 0.6),
        ("subcolumn_stream", stream),
        ("sin_latitude", 0.0),
        ("longitude", 0.0),
        ("column_number", 1.0),
    ];
    air.extend(surface.map(|(name, value)| (name.into(), vec![value])));
    air
}

#[test]
fn mcica_cloud_cover_is_that_of_maximum_random_overlap() {
    let air: Vec<_> = (0..400).map(|n| cloudy(f64::from(n))).collect();
    let found = call("rrtmgp", 60.0, "", &air);
    for (name, layers) in [("cldhgh", 0..2), ("cldmed", 2..5), ("cldlow", 5..8), ("cldtot", 0..8)] {
        // Geleyn and Hollingsworth (1979).
        let (clear, _) =
            CLOUD_FRACTION[layers].iter().fold((1.0, 0.0), |(clear, above): (f64, f64), &own| {
                (clear * (1.0 - own.max(above)) / (1.0 - above), own)
            });
        let covers: Vec<_> = found.iter().map(|column| column[name][0]).collect();
        let variance = clear * (1.0 - clear) / 128.0;
        let mean = covers.iter().sum::<f64>() / 400.0;
        println!("{name}: {mean:.4} for {:.4}", 1.0 - clear);
        assert!((mean - (1.0 - clear)).abs() < 4.0 * (variance / 400.0).sqrt(), "{name}: {mean}");
        // Subcolumns that were not independent would have another variance.
        let sample_variance = covers.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 399.0;
        assert!(
            (sample_variance / variance - 1.0).abs() < 0.25,
            "{name}: {sample_variance} for {variance}"
        );
    }
}

#[test]
fn ice_has_the_extinction_of_geometric_optics_unless_its_radius_is_passed_as_in_eamxx() {
    let mut air = cloudy(0.0);
    air.insert("qc".into(), vec![0.0; LAYERS]);
    air.insert("cldfrac_tot".into(), vec![1.0; LAYERS]);
    let mut larger = air.clone();
    larger.insert("eff_radius_qi".into(), vec![60.0; LAYERS]);
    let mut clear = air.clone();
    clear.insert("qi".into(), vec![0.0; LAYERS]);
    let right = call("rrtmgp", 60.0, "", &[air.clone(), clear]);
    let of_eamxx = call("rrtmgp", 60.0, "rrtmgp: {double_ice_radius: false}", &[air, larger]);
    for flux in ["LW_flux_up", "SW_flux_up"] {
        assert_eq!(right[0][flux], of_eamxx[1][flux]);
    }

    // tau = 3 IWP / (2 rho r), of which delta scaling leaves 1 - g^2 for the direct beam; ice has g from 0.75 to 0.85.
    let tau = 1.5 * (3e-6 * 8e4 / GRAVITY) / (917.0 * 30e-6);
    let scaled = |found: &Column| {
        -0.6 * (found["SW_flux_dn_dir"][LAYERS] / right[1]["SW_flux_dn_dir"][LAYERS]).ln() / tau
    };
    let expected = 1.0 - 0.85_f64.powi(2)..1.0 - 0.75_f64.powi(2);
    println!("1 - g^2 is {:.3}, and for EAMxx {:.3}", scaled(&right[0]), scaled(&of_eamxx[0]));
    assert!(expected.contains(&scaled(&right[0])) && !expected.contains(&scaled(&of_eamxx[0])));
}

#[test]
fn one_broken_cloud_gives_the_weighted_mean_of_clear_and_overcast_skies() {
    let sky = |stream: usize, cover: f64| {
        let (mut air, only) =
            (cloudy(stream as f64), |it| (0..LAYERS).map(move |k| if k == 3 { it } else { 0.0 }));
        air.extend(column([
            ("cldfrac_tot", only(cover).collect()),
            ("qc", only(1e-4 * cover).collect()),
            ("qi", vec![0.0; LAYERS]),
        ]));
        air
    };
    let air: Vec<_> = (0..402).map(|n| sky(n, *[0.0, 1.0].get(n).unwrap_or(&0.3))).collect();
    let found = call("rrtmgp", 60.0, "", &air);
    for flux in ["LW_flux_up", "SW_flux_up"] {
        let top: Vec<_> = found.iter().map(|column| column[flux][0]).collect();
        let part = (top[2..].iter().sum::<f64>() / 400.0 - top[0]) / (top[1] - top[0]);
        assert!((part - 0.3).abs() < 0.02, "{flux}: {part}");
    }
}

#[test]
fn the_process_calls_the_solver_as_eamxx_does_and_heats_by_the_flux_divergence() {
    let air = cloudy(0.0);
    let options = "rrtmgp: {do_subcol_sampling: false, co2vmr: 8e-4, double_ice_radius: false}";
    let found = call("rrtmgp", 60.0, options, std::slice::from_ref(&air)).remove(0);

    let (temperature, dz) = (&air["T_mid"], layer_thicknesses(&air));
    let interface_temperature = |k: usize| match k {
        0 => temperature[0],
        LAYERS => 296.0,
        _ => (temperature[k - 1] * dz[k] + temperature[k] * dz[k - 1]) / (dz[k] + dz[k - 1]),
    };
    let path =
        |water: f64| CLOUD_FRACTION.map(|it| if it > 0.0 { 1e7 * water / GRAVITY } else { 0.0 });
    let mut bare = air.clone();
    bare.retain(|name, _| ["sfc_", "eff_", "solar_"].iter().any(|it| name.starts_with(it)));
    bare.extend(column([
        ("p_lay", air["p_mid"].clone()),
        ("p_lev", air["p_int"].clone()),
        ("t_lay", temperature.clone()),
        ("t_lev", (0..=LAYERS).map(interface_temperature).collect()),
        ("t_sfc", vec![296.0]),
        ("sfc_emis", vec![0.98]),
        ("mu0", vec![0.6]),
        ("lwp", path(1e-5).into()),
        ("iwp", path(3e-6).into()),
        ("vmr_h2o", air["qv"].iter().map(|q| 28.966 / 18.016 * q / (1.0 - q)).collect()),
    ]));
    let gases = ["co2", "o3", "n2o", "co", "ch4", "o2", "n2"].into_iter();
    let amounts = [8e-4, 1e-7, 323.141e-9, 1e-7, 1807.851e-9, 0.2095, 0.7906];
    bare.extend(gases.zip(amounts).map(|(gas, it)| (format!("vmr_{gas}"), vec![it; LAYERS])));
    for (name, expected) in &fluxes(&[bare])[0] {
        let Some((spectrum, rest)) = name.split_once("_flux_") else { continue };
        assert_close(
            name,
            &found[&format!("{}_flux_{rest}", spectrum.to_uppercase())],
            expected,
            1e-6,
        );
    }

    let net = |k: usize| {
        found["LW_flux_dn"][k] - found["LW_flux_up"][k] + found["SW_flux_dn"][k]
            - found["SW_flux_up"][k]
    };
    let heating =
        |k: usize| (found["T_mid"][k] - temperature[k]) / 60.0 * HEAT_CAPACITY * 1e4 / GRAVITY;
    let (heatings, divergences): (Vec<_>, Vec<_>) =
        (0..LAYERS).map(|k| (heating(k), net(k) - net(k + 1))).unzip();
    assert_close("heating", &heatings, &divergences, 1e-10);
}

#[test]
fn insolation_follows_the_almanac() {
    let output = every_step("SW_flux_dn");
    // The solar declination (degrees) and the Earth-Sun distance (AU) in 2010, at noon.
    for (date, declination, distance) in
        [("01-03", -22.81, 0.98329), ("06-21", 23.44, 1.01625), ("12-22", -23.44, 0.98366)]
    {
        let time = format!("time={{start: 0001-{date}, ncpl: 8, duration: 1 day}}");
        let run = Run::of(
            "earth-ne4",
            &small(&["processes=[surface, rrtmgp]", "grid.levels=4", &time, &output]),
        );
        let (sine, cosine) = f64::to_radians(declination).sin_cos();
        let places: Vec<_> = run.values("lat").into_iter().zip(run.values("lon")).collect();
        for (step, fluxes) in run.snapshots("SW_flux_dn")[1..].iter().enumerate() {
            for (flux, (latitude, longitude)) in fluxes.iter().step_by(5).zip(&places) {
                let (sin_latitude, cos_latitude) = latitude.to_radians().sin_cos();
                let cos_zenith = |n: usize| {
                    let day = (step as f64 + (n as f64 + 0.5) / 200.0) / 8.0;
                    let hour = 2.0 * PI * day + longitude.to_radians() - PI;
                    (sin_latitude * sine + cos_latitude * cosine * hour.cos()).max(0.0)
                };
                let mean =
                    1360.4 / distance / distance * (0..200).map(cos_zenith).sum::<f64>() / 200.0;
                // E3SM's calendar has the equinox a day late.
                assert!((flux - mean).abs() < 4.0, "{date}, {latitude}: {flux} for {mean}");
            }
        }
    }
}

#[test]
fn built_in_ozone_is_near_that_of_e3sm_whose_file_replaces_it() {
    let name = "initial/homme_shoc_cld_p3_rrtmgp_init_ne2np4.nc";
    let Some(path) = reference::file(name) else { return };
    let output = every_step("o3_volume_mix_ratio, pseudo_density");
    let changes = ["grid={ne: 2, physics_grid: gll}", "time.duration=0 steps", &output];
    let file = format!("initial.filename={}", path.display());
    let [own, given] =
        [&changes[..], &[&changes[..], &[&file]].concat()].map(|it| Run::of("ne4", it));
    let by_mass: Vec<_> = variable(&path, "o3").iter().map(|it| it * 28.966 / 47.9982).collect();
    assert_close("ozone", &given.values("o3_volume_mix_ratio"), &by_mass, 1e-14);
    for latitude_band in [0.0..20.0, 20.0..50.0, 50.0..91.0] {
        let [own, given] = [&own, &given].map(|run| {
            let (ozone, dp) = (run.values("o3_volume_mix_ratio"), run.values("pseudo_density"));
            let latitudes = run.values("lat");
            let within = (0..dp.len()).filter(|n| latitude_band.contains(&latitudes[n / 72].abs()));
            within.map(|n| ozone[n] * dp[n]).sum::<f64>()
        });
        println!("ozone over E3SM's at {latitude_band:?}: {:.3}", own / given);
        assert!((own / given - 1.0).abs() < 0.15);
    }
}

#[test]
fn a_sounding_gives_crm_rce_the_ozone_of_rcemip() {
    let output = every_step("o3_volume_mix_ratio, p_mid");
    let run = Run::of("crm-rce", &["time.duration=0 steps", &output]);
    let levels = run.values("o3_volume_mix_ratio").into_iter().zip(run.values("p_mid"));
    // Higher up, the layers are too thick to have the analytic sounding's heights.
    for (ozone, pressure) in levels.filter(|it| it.1 > 100.0) {
        // The formula of Wing et al. (2018).
        let p = pressure / 100.0;
        let exact = 3.6478e-6 * p.powf(0.83209) * (-p / 11.3515).exp();
        assert!((ozone - exact).abs() < 0.05 * exact + 1e-8, "{ozone} for {exact} at {p} hPa");
    }
}

#[test]
fn chunking_clear_sky_output_table_files_and_a_restart_between_calls_are_bit_for_bit() {
    let (sandbox, fields) = (Sandbox::new(), "SW_flux_up, LW_flux_up, cldtot");
    let base = small(&[
        "initial.constants.qc=2e-5",
        "cld_fraction.ice_scheme=all-or-nothing",
        "time={ncpl: 96, duration: 5 steps}",
        "rrtmgp={rad_frequency: 3, double_ice_radius: false}",
    ]);
    let run = |words: &str, fields: &str, changes: &[&str]| {
        let changes = [&base[..], &[&every_step(fields)], changes].concat().join("\n");
        let changes: Vec<_> = changes.lines().collect();
        sandbox.ferrel(&format!("run earth-ne4 --out {words}"), &changes).ends(0, &[]);
    };
    run("whole", fields, &[]);
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/data/rrtmgp/rrtmgp");
    let tables = format!(
        "rrtmgp={{rrtmgp_coefficients_file_sw: {data}-gas-sw-g112.nc, \
         rrtmgp_cloud_optics_file_lw: {data}-clouds-lw-bnd.nc}}"
    );
    run("chunks", fields, &["rrtmgp.column_chunk_size=40", "compute.poison=true", &tables]);
    run("parts", fields, &["time.duration=2 steps"]);
    // The case's own value of this key is overridden by the restart's.
    let resumed = [&base[..base.len() - 1], &["rrtmgp.rad_frequency=3"]].concat();
    let words = "run earth-ne4 --out parts --resume";
    sandbox.ferrel(words, &[&resumed[..], &[&every_step(fields)]].concat()).ends(0, &[]);
    sandbox.assert_same_results("whole", "chunks");
    sandbox.assert_same_results("whole", "parts");
    run("seed", fields, &["rrtmgp.subcolumn_seed=1"]);
    assert_ne!(sandbox.read("whole/qv.log"), sandbox.read("seed/qv.log"));

    run("clear", &format!("{fields}, LW_clrsky_flux_up, LongwaveCloudForcing"), &[]);
    assert_eq!(sandbox.read("whole/qv.log"), sandbox.read("clear/qv.log"));
    let top = |name: &str, step: usize| -> Vec<f64> {
        let values = variable(&sandbox.history_files("clear")[0], name);
        let levels = values.len() / 6 / COLUMNS;
        values.into_iter().step_by(levels).skip(step * COLUMNS).take(COLUMNS).collect()
    };
    assert!(
        top("LW_flux_up", 1) == top("LW_flux_up", 3)
            && top("LW_flux_up", 3) != top("LW_flux_up", 4)
    );
    let clear = top("LW_clrsky_flux_up", 1);
    let cloud_radiative_effect: Vec<_> =
        clear.iter().zip(top("LW_flux_up", 1)).map(|(a, b)| a - b).collect();
    assert!(max_abs(cloud_radiative_effect.clone()) > 10.0);
    assert_close("cloud forcing", &top("LongwaveCloudForcing", 1), &cloud_radiative_effect, 1e-13);
}

#[test]
fn the_energy_budget_closes_with_the_fluxes_at_the_top_and_the_surface() {
    let output = every_step("T_mid");
    let energy_residual = |change: &str| {
        // With gusts, the surface fluxes would nearly cancel the radiation.
        let changes = ["initial.constants.qi=1e-4", "surface.gustiness=0", change, &output];
        let run = Run::of("earth-ne4", &small(&changes));
        assert!(max_abs(numbers_after(&run.atm_log(), "freezing gave")) > 10.0);
        max_abs(numbers_after(&run.atm_log(), "unexplained"))
    };
    assert!(energy_residual("dynamics.fix_coupling_energy=true") < 1e-6);
    assert!(energy_residual("dynamics.fix_coupling_energy=false") > 1e-2);
}

#[test]
fn a_wrong_option_or_table_of_the_radiation_is_explained() {
    let (sandbox, data) =
        (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/data/rrtmgp/rrtmgp"));
    let swapped = format!("rrtmgp.rrtmgp_coefficients_file_lw={data}-gas-sw-g112.nc");
    let clouds = format!("rrtmgp.rrtmgp_cloud_optics_file_sw={data}-clouds-lw-bnd.nc");
    sandbox.write("crowded.nc", std::fs::read(format!("{data}-gas-lw-g128.nc")).unwrap());
    let mut file = netcdf::append(sandbox.path("crowded.nc")).unwrap();
    let mut limits = file.variable_mut("minor_limits_gpt_lower").unwrap();
    let first_band = limits.get_values::<i32, _>((0, ..)).unwrap();
    limits.put_values(&first_band.repeat(limits.len() / 2), ..).unwrap();
    file.close().unwrap();
    for (change, words) in [
        (
            "rrtmgp.rrtmgp_coefficients_file_lw=crowded.nc",
            ["crowded.nc", "more than 12 minor gases"],
        ),
        ("rrtmgp.active_gases=[h2o, c02]", ["`c02`", "`co2`"]),
        ("rrtmgp.co2vmr=400", ["co2vmr", "out of range"]),
        ("rrtmgp.orbital_year=1850", ["orbital_year", "no effect"]),
        (&swapped, ["sw-g112.nc", "for the longwave"]),
        (&clouds, ["lw-bnd.nc", "does not fit"]),
    ] {
        sandbox.ferrel("check ne4", &small(&[change])).ends(2, &words);
    }
}
