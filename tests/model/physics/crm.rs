//! Whole runs with a cloud-resolving model in each column.

use crate::common::*;

/// Changes that make `mmf-ne4` cheap, with 5 substeps in a call, followed by the given ones.
fn tiny<'a>(changes: &[&'a str]) -> Vec<&'a str> {
    let own = [
        "grid={ne: 2, levels: 16}",
        "time={ncpl: 576, duration: 3 steps}",
        "crm={nx: 4, levels: 13, radiation_groups: 2}",
        "rrtmgp.rad_frequency=2 steps",
    ];
    [&own, changes].concat()
}

#[test]
fn verify_passes_and_the_global_water_budget_closes() {
    let (sandbox, history) =
        (Sandbox::new(), every_step("crm_w, crm_group_heating, T_mid, crm_T_variance"));
    let outcome = sandbox
        .ferrel("verify mmf-ne4 --device cpu --out all", &tiny(&[&history, "log.hashes=field"]));
    outcome.ends(0, &["rep  pass", "pet  pass", "ers  pass"]);
    if cfg!(feature = "mpi") {
        outcome.ends(0, &["pem  pass", "erp  pass"]);
    }
    assert_contains(&sandbox.read("all/base/qv.log"), &["field crm_T_mid", "field crm_w"]);
    let residuals = numbers_after(&sandbox.read("all/base/atm.log"), "residual since the start ");
    assert!(max_abs(residuals) < 1e-13);
}

#[test]
fn a_branch_must_keep_the_layout_of_its_parents_cells() {
    let sandbox = Sandbox::new();
    let run = |out: &str, changes: &[&str]| {
        let own = ["time.duration=1 step", "processes=[dynamics, surface, spa, crm]", "output=[]"];
        let changes = [&tiny(&[])[..3], &own, changes].concat();
        sandbox.ferrel(&format!("run mmf-ne4 --out {out}"), &changes)
    };
    run("parent", &[]).ends(0, &[]);
    run("same", &["initial.restart=parent", "crm.acceleration=1"]).ends(0, &[]);
    for (change, words) in [("crm.orientation=0", "is 90 in"), ("crm.nx=8", "is 4 in")] {
        run("other", &["initial.restart=parent", change]).ends(2, &[words, "the parent run"]);
    }
}

#[cfg(feature = "mpi")]
#[test]
fn a_batch_of_168_has_the_same_bits_on_one_rank_and_on_eight() {
    for size in ["crm={nx: 32, ny: 1}", "crm={nx: 8, ny: 8}"] {
        let sandbox = Sandbox::new();
        let changes = [
            "grid={geometry: plane, physics_grid: pg2, nx: 7, ny: 6, lx: 1.4e6, ly: 1.2e6, ne: null, levels: 16}",
            "time={ncpl: 1440, duration: 2 steps}",
            "processes=[surface, spa, crm]",
            "crm={levels: 12, dx: 2000, time_step: 10}",
            size,
            &every_step("crm_w, T_mid"),
        ];
        sandbox.ferrel("run crm-rce --out 1", &changes).ends(0, &[]);
        sandbox.ferrel("mpirun -n 8 run crm-rce --out 8", &changes).ends(0, &[]);
        sandbox.assert_same_results("1", "8");
        assert_eq!(variable(&sandbox.history_files("8")[0], "lat").len(), 168);
    }
}

#[test]
fn a_negative_temperature_is_reported_with_its_column_cell_level_substep_and_part() {
    let fault = "inject={step: 2, process: crm, field: crm_T_mid, value: -5, column: 21, level: 9}";
    for (place, words) in [
        ("inject={cell: 3, substep: 4, part: shoc}", "CRM cell 3, substep 4, part shoc"),
        ("inject={cell: 4, substep: 1, part: dynamics}", "CRM cell 4, substep 1, part dynamics"),
        ("inject.cell=1", "CRM cell 1, substep 5, part forcing"),
    ] {
        let run = Run::attempt(
            "mmf-ne4",
            &tiny(&["processes=[surface, spa, crm]", "rrtmgp=null", fault, place]),
        );
        run.outcome.ends(
            1,
            &["step 2,", "process crm, field crm_T_mid, value -5.0", "column 21, level 9,", words],
        );
        assert_eq!(variable(&run.sandbox.path("run/failure.nc"), "crm_T_mid").len(), 4 * 13);
        // Without the injection, the saved column passes.
        run.sandbox.ferrel("replay run/failure.nc", &[]).ends(0, &[]);
    }
}

#[test]
fn vapour_that_appears_within_a_call_gives_a_warning() {
    let fault =
        "inject={process: crm, field: crm_qv, value: 0.01, column: 21, level: 6, substep: 2}";
    let log = |changes: &[&str]| Run::of("mmf-ne4", &tiny(changes)).sandbox.read("run/atm.log");
    assert!(!log(&[]).contains("crm_water_correction"));
    assert_contains(&log(&[fault]), &["process crm, field crm_water_correction"]);
}

#[test]
fn a_plot_shows_a_crms_warm_cell_where_it_is() {
    let fault =
        "inject={process: crm, field: crm_T_mid, value: 333, column: 90, level: 16, cell: 3}";
    let streams = "output=[{filename_prefix: state, frequency: 1 step, fields: [crm_T_mid, crm_group_qv], columns: [7, 90]}]";
    let run = Run::of("mmf-ne4", &tiny(&["time.duration=1 step", streams, fault]));
    let plot = |words: &str| run.sandbox.ferrel(format!("plot run {words}").trim_end(), &[]);
    let greatest = |words: &str, label: &str| {
        let outcome = plot(&format!("--field crm_T_mid {words}"));
        outcome.ends(0, &["wrote"]);
        numbers_after(&outcome.text[outcome.text.find("  maximum").unwrap()..], label)[0]
    };
    let second = format!("--column={},{}", run.values("lat")[1], run.values("lon")[1]);
    assert!(greatest("", "maximum") < 310.0);
    let curve = plot("--field crm_T_mid --level 15").text;
    let cells = run.snapshots("crm_T_mid")[1].clone();
    let warmest = max_abs(cells.chunks(13).take(4).map(|it| it[11]));
    assert!(
        (numbers_after(curve.split_once("(K) from").unwrap().1, " to")[0] - warmest).abs() < 1e-4
    );
    assert!((greatest(&second, "maximum") - 333.0).abs() < 2.0);
    // The third cell reaches from 2.5 to 3.5 on the axis.
    assert!((greatest(&second, "cell or group") - 3.0).abs() <= 0.5);
    assert!(greatest(&format!("{second} --xlim 0.5,2.5"), "maximum") < 310.0);
    assert_eq!(greatest(&format!("{second} --difference run"), "maximum"), 0.0);
    plot("").ends(0, &["crm_T_mid at", "crm_group_qv at"]);
    plot("--field crm_T_mid --level 3").ends(2, &["Use 4 to 16"]);
    plot("--field crm_T_mid --latitude 0").ends(2, &["one column's cells"]);
}

#[test]
fn a_fault_in_a_radiation_group_is_reported_with_its_group() {
    for (process, field) in
        [("crm", "T_mid"), ("crm", "eff_radius_qi"), ("crm", "heating"), ("rrtmgp", "heating")]
    {
        let fault = format!(
            "inject={{process: {process}, field: crm_group_{field}, value: .nan, column: 21, level: 9, cell: 2}}"
        );
        let cause = format!("process {process}, field crm_group_{field}, value NaN");
        let run = Run::attempt("mmf-ne4", &tiny(&["time.duration=1 step", &fault]));
        run.outcome.ends(1, &[&cause, "column 21, level 9,", "CRM group 2"]);
    }
}

#[test]
fn history_holds_the_cells_of_chosen_columns() {
    let streams = "output=[{filename_prefix: state, frequency: 1 step, fields: [crm_T_mid, ps]}, \
                   {filename_prefix: two, frequency: 1 step, fields: [crm_T_mid, ps], columns: [7, 90]}]";
    let run = Run::of("mmf-ne4", &tiny(&["time.duration=1 step", streams]));
    let chosen = &run.sandbox.files("run", "two.")[0];
    for (name, width) in [("lat", 1), ("ps", 1), ("crm_T_mid", 4 * 13)] {
        let all = run.values(name);
        let columns =
            all.chunks(width).enumerate().filter(|it| [6, 89].contains(&(it.0 % COLUMNS)));
        assert_eq!(variable(chosen, name), Vec::from_iter(columns.flat_map(|it| it.1).copied()));
    }
    let [before, after] = &run.snapshots("crm_T_mid")[..] else { panic!() };
    assert!(
        before.iter().all(|&it| it == FILL) && after.iter().all(|it| (150.0..320.0).contains(it))
    );
}

#[test]
fn what_the_crm_cannot_take_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    let fault = |keys: &str| format!("inject={{process: crm, value: 1, level: 60, {keys}}}");
    for (change, words) in [
        ("crm.nx=44", "no prime factor above 7. Use 45"),
        ("crm.nx=45", "4 does not divide the CRM's 45 cells. Use 3"),
        ("crm={nx: 4096, ny: 4096}", "Use fewer cells"),
        ("crm.levels=61", "the host has only 60"),
        ("crm.time_step=0.01", "40000 substeps"),
        ("crm.time_step=30", "crm.time_step"),
        ("crm.dx=10", "4.20 s at most. Shorten it, raise `crm.max_subcycles`, or widen `crm.dx`"),
        ("crm.diffusivity=10000", "m2/s at most in substeps of 10 s"),
        ("processes=[surface, spa, zm, crm, rrtmgp]", "would both make deep convection"),
        ("grid={levels: 72, multiscale_levels: false}", "`grid.multiscale_levels: true`"),
        ("crm.hyperviscosity_time=20", "is unstable"),
        ("crm.p3.do_prescribed_ccn=false", "no other source of droplets"),
        ("crm.p3.min_rime_rho=950", "crm.p3.min_rime_rho"),
        ("crm.shoc.extra_shoc_diags=true", "only in the host's own columns"),
        ("processes=[surface, spa, rrtmgp, crm]", "List `crm` earlier"),
        ("processes=[surface, spa, boundary_layer, crm]", "would both apply the surface fluxes"),
        ("initial.constants.crm_qv=0", "fills this field from the column's own"),
        ("output.state.fields=[crm_w_at_500hPa]", "no suffix or pressure level applies"),
        ("output.state.columns=[385]", "from 1 to 384"),
        (&fault("field: crm_w, cell: 65"), "Use 1 to 64"),
        (&fault("field: crm_w, substep: 41"), "Use 1 to 40"),
        (&fault("field: crm_w, part: zm"), "Use `dynamics`, `shoc`, `p3`, `forcing`"),
        (&fault("field: crm_group_qv, substep: 3"), "is computed after the last substep"),
        (&fault("field: T_mid, cell: 2"), "has no cells"),
    ] {
        sandbox.ferrel("check mmf-ne4", &[change]).ends(2, &[words]);
    }
}
