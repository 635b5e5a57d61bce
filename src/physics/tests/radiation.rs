//! Grey radiation against two exact solutions of the two-stream equations.

use super::*;

const STEFAN_BOLTZMANN: f64 = 5.670_374_419e-8;

#[test]
fn isothermal_air_has_exponential_fluxes_and_cools_by_their_divergence() {
    let mut model = model("radiation", &["initial.constants={T_mid: 250, surf_radiative_T: 300}"]);
    model.step().unwrap();
    let [up, down, interfaces, sine, temperature] =
        fields(&mut model, ["LW_flux_up", "LW_flux_dn", "p_int", "sin_latitude", "T_mid"]);
    let [air, sea] = [250_f64, 300.0].map(|temperature| STEFAN_BOLTZMANN * temperature.powi(4));
    for column in 0..COLUMNS {
        // Frierson et al. (2006), equations 4 and 5.
        let depth = |k: usize| {
            let sigma = interfaces[column][k] / 1e5;
            (6.0 + (1.5 - 6.0) * sine[column][0].powi(2)) * (0.1 * sigma + 0.9 * sigma.powi(4))
        };
        let exact_up = |k| air + (sea - air) * (depth(k) - depth(LEVELS)).exp();
        let exact_down = |k| air * (1.0 - (depth(0) - depth(k)).exp());
        for k in 0..=LEVELS {
            assert_near(up[column][k], exact_up(k), 1e-10);
            assert_near(down[column][k], exact_down(k), 1e-10);
        }
        for (k, ends) in interfaces[column].windows(2).enumerate() {
            let gain = exact_up(k + 1) - exact_up(k) + exact_down(k) - exact_down(k + 1);
            let warming = STEP_SECONDS * gain * GRAVITY / (HEAT_CAPACITY * (ends[1] - ends[0]));
            assert_near(temperature[column][k], 250.0 + warming, 1e-9);
        }
    }
}

/// With the flux `F` leaving the top, `up = F (1 + depth / 2)`, `down = F depth / 2`, and the air
/// emits their mean.
#[test]
fn radiative_equilibrium_has_its_linear_fluxes() {
    const FLUX: f64 = 240.0;
    let depth = |k: f64| 1.98 * k / LEVELS as f64;
    let emitting = |flux: f64| (flux / STEFAN_BOLTZMANN).powf(0.25);
    let interfaces: Vec<_> = (0..=LEVELS).map(|k| 1e3 + 5e4 * depth(k as f64)).collect();
    let air: Vec<_> =
        (0..LEVELS).map(|k| emitting(FLUX * (1.0 + depth(k as f64 + 0.5)) / 2.0)).collect();
    let sea = format!("initial.constants.surf_radiative_T={}", emitting(FLUX * 1.99));
    let optics = "radiation={equator_optical_depth: 2, pole_optical_depth: 2, linear_fraction: 1}";
    let mut model =
        model_of_profiles("radiation", &interfaces, &[("T_mid", &air)], &[&sea, optics]);
    model.step().unwrap();
    let [up, down] = fields(&mut model, ["LW_flux_up", "LW_flux_dn"]);
    // Isothermal layers are off by this much.
    let tolerance = FLUX / 2.0 * depth(1.0).powi(2) / 12.0;
    for k in 0..=LEVELS {
        assert_near(up[17][k], FLUX * (1.0 + depth(k as f64) / 2.0), tolerance);
        assert_near(down[17][k], FLUX * depth(k as f64) / 2.0, tolerance);
    }
}
