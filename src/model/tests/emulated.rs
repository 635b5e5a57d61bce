//! Steps whole models on the emulated GPU, and compares their bits with the CPU backend's.

use super::blueprint;
use crate::compute::{DeviceChoice, Hardware, Ranks, Target, emulator};
use crate::model::Model;

/// The bits of the budget and of every field, after one step on this rank.
fn after_a_step(ranks: &Ranks, case: &str, changes: &[&str]) -> Vec<(String, Vec<u64>)> {
    let hardware = Hardware::choose(ranks, DeviceChoice::Cpu, Some(1)).unwrap();
    let mut model = Model::build(blueprint(case, changes), hardware).unwrap();
    model.step().unwrap();
    let bits = |value: f64| if value.is_nan() { u64::MAX } else { value.to_bits() };
    let mut results = vec![(serde_json::to_string(&model.budget).unwrap(), Vec::new())];
    for entry in &model.registry.entries {
        let values = model.device.read(entry.stored).unwrap();
        results.push((entry.spec.name.to_string(), values.into_iter().map(bits).collect()));
    }
    results
}

fn compare(ranks: &Ranks, target: Target, case: &str, changes: &[&str]) {
    let run = || after_a_step(ranks, case, changes);
    let Some(emulated) = emulator::during(target, run) else { return };
    for (found, expected) in emulated.iter().zip(run()) {
        assert!(*found == expected, "the emulated GPU gives other bits for {}", expected.0);
    }
}

#[test]
fn a_step_of_the_full_suite_has_the_cpus_bits() {
    let changes = ["grid.ne=2", "grid.levels=30", "time.ncpl=576", "compute.poison=true"];
    for target in [Target::H100, Target::MI250X].map(emulator::as_for_large_grids) {
        compare(&Ranks::ALONE, target, "earth-ne4", &changes);
    }
}

#[test]
fn gravity_wave_drag_has_the_cpus_bits() {
    let changes =
        ["grid={ne: 2, levels: 30}", "processes=[gravity_waves]", "initial.constants.U=15"];
    for target in [Target::H100, Target::MI250X].map(emulator::as_for_large_grids) {
        compare(&Ranks::ALONE, target, "earth-ne4", &changes);
    }
}

#[test]
fn nudging_has_the_cpus_bits() {
    let (_file, options) = super::nudging_file();
    let changes = ["grid={ne: 2, levels: 30}", "processes=[nudging]", &options];
    for target in [Target::H100, Target::MI250X].map(emulator::as_for_large_grids) {
        compare(&Ranks::ALONE, target, "ne4", &changes);
    }
}

#[test]
fn a_column_with_a_forcing_file_has_the_cpus_bits() {
    let (_file, options) = super::forcing_file();
    let changes = [
        "grid.levels=30",
        "processes=[forcing, rrtmgp]",
        "rrtmgp.enabled=false",
        "output=[]",
        &options,
    ];
    compare(&Ranks::ALONE, Target::H100, "single-column", &changes);
}

#[test]
fn nudging_of_a_planes_means_has_the_cpus_bits() {
    let (_file, options) = super::forcing_file();
    let changes = [
        "grid={nx: 3, ny: 2, levels: 11}",
        "processes=[forcing, rrtmgp]",
        "rrtmgp.enabled=false",
        "output=[]",
        &options,
    ];
    compare(&Ranks::ALONE, Target::H100, "doubly-periodic", &changes);
}

#[test]
fn deep_convection_has_the_cpus_bits() {
    let changes = ["grid={ne: 2, levels: 30}", "processes=[zm]", "zm={dmpdz: 0, tiedke_add: 3}"];
    let results = after_a_step(&Ranks::ALONE, "ne4", &changes);
    let (_, rain) = results.iter().find(|it| it.0 == "precip_liq_surf_mass").unwrap();
    assert!(rain.contains(&0) && rain.iter().any(|&it| it != 0));
    for target in [Target::H100, Target::MI250X].map(emulator::as_for_large_grids) {
        compare(&Ranks::ALONE, target, "ne4", &changes);
    }
}

#[test]
fn cloud_resolving_models_with_different_subcycles_have_the_cpus_bits() {
    let changes = [
        "grid={geometry: plane, physics_grid: gll, nx: 2, ny: 1, lx: 2e6, ly: 1e6, ne: null, levels: 16}",
        "time.ncpl=1440",
        "crm={nx: 18, ny: 2, dx: 500, time_step: 10, levels: 11, radiation_groups: 2, max_subcycles: 2, diffusivity: 10, variance_transport: true}",
        "inject={process: spa, field: V, column: 17, level: 12, value: 50}",
        "compute.poison=true",
    ];
    let target = emulator::as_for_large_grids(Target::H100);
    compare(&Ranks::ALONE, target, "crm-rce", &changes);
    // With an even number of levels, a block takes several cells.
    let plane = [&changes[..], &["crm={ny: 1, levels: 10}"]].concat();
    compare(&Ranks::ALONE, target, "crm-rce", &plane);
}

#[test]
fn a_step_with_eulerian_transport_and_odd_levels_on_two_ranks_has_the_cpus_bits() {
    let changes = [
        "grid={ne: 2, levels: 11, physics_grid: gll}",
        "time.ncpl=288",
        "dynamics.transport_alg=0",
        "compute.block_size=64",
    ];
    Ranks::on_threads(2, |ranks| compare(ranks, Target::H100, "idealized", &changes));
}

#[test]
fn a_step_on_a_plane_one_element_wide_has_the_cpus_bits() {
    let changes = [
        "grid={nx: 5, levels: 11, physics_grid: pg2, latitude: 40}",
        "initial={sounding: {qw: [[0, 0.01], [8000, 0]], v: [[0, 5]]}, anomaly: {amplitude: 2, x_radius: 5e4}}",
        "processes=[dynamics, macrophysics]",
        "time={ncpl: 4320, duration: 1 step}",
    ];
    compare(&Ranks::ALONE, Target::H100, "plane-gravity-wave", &changes);
}

#[test]
fn column_arrays_that_outgrow_64_kib_keep_the_cpus_bits() {
    let changes =
        ["grid={ne: 2, levels: 256}", "time.ncpl=576", "dynamics.theta_hydrostatic_mode=true"];
    compare(&Ranks::ALONE, Target::MI250X, "held-suarez", &changes);
}

#[test]
fn the_most_tracers_fit_the_arguments_of_every_kernel() {
    let names = Vec::from_iter((0..90).map(|n| format!("dye{n}"))).join(", ");
    let checks = "checks={T_mid: {action: warn}, horiz_winds: {action: warn}}";
    let plan = blueprint("ne4", &[&format!("tracers=[{names}]"), checks]).plan;
    for (name, text) in plan.cuda_texts() {
        let signature = text.split_once("_kernel(").unwrap().1.split_once(')').unwrap().0;
        assert!(8 * signature.split(',').count() <= 4096 - 256, "{name}");
    }
}
