//! Compiles every kernel with NVRTC.

use super::blueprint;
use crate::compute::{Compiler, Plan, Ranks, known_failure_plan};
use crate::grid::Space;
use crate::model::Blueprint;
use crate::model::catalogue::{list_fields, with_every_field};
use crate::physics::host::HostProcess;
use crate::physics::{BARE_SCHEMES, BareCall, BareScheme, RRTMGP};
use crate::process::standard::T_MID;
use crate::process::{Call, Declaration, Entry, FieldSpec, Registry};
use crate::settings::Document;
use crate::setup::{Config, Setup};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// With every diagnostic too.
fn with_every_process(changes: &[&str]) -> Blueprint {
    let mut config = with_every_field().unwrap();
    let names = list_fields(None).unwrap().into_iter().map(|[name, ..]| name);
    let names: Vec<_> = names.filter(|it| !it.starts_with("X_")).collect();
    let endings = "U_at_500hPa_horiz_avg, qv_at_2m_above_surface";
    config.set(&format!("output.state.fields=[{}, {endings}]", names.join(", "))).unwrap();
    changes.iter().for_each(|change| config.set(change).unwrap());
    Blueprint::unchecked(Setup::new(&config, None, &Ranks::ALONE).unwrap()).unwrap()
}

fn bare_plan(scheme: &BareScheme) -> Plan {
    let call = BareCall { count: 1, ice_table: None, arguments: Default::default() };
    let process = (scheme.build)(&Document::parse("", "").unwrap(), &call).unwrap();
    let (mut plan, declaration) = (Plan::new(false), &process.declare());
    let tiling = plan.column_tiles(1);
    let Declaration { reads, may_read, updates, computes, .. } = declaration;
    let specs = [reads, may_read, updates, computes].into_iter().flatten();
    let entry = |spec: &FieldSpec| {
        Entry::new(spec.clone(), Space::Columns, plan.field("", tiling, spec.shape.levels(72), 1))
    };
    let entries = specs.map(entry).collect();
    let tables = process.data(1).unwrap().tables.into_iter();
    let data = tables.map(|(name, values)| (name.into(), plan.table(name, values))).collect();
    let registry = &Registry { entries, data, ..blueprint("bomex", &[]).registry };
    let call = Call {
        seconds: 1.0,
        tiling,
        first_tile: 0,
        levels: 72,
        reference_pressures: &[],
        declaration,
        registry,
        needs_diagnostics: true,
    };
    process.plan(&mut plan, &call).unwrap();
    plan
}

fn host_call_plan() -> Plan {
    let mut config = Config::load("idealized").unwrap();
    let declaration = Declaration { updates: vec![T_MID], ..Declaration::PHYSICS };
    let process = HostProcess { declaration, function: std::sync::Arc::new(|_, _| Ok(())) };
    config.schemes = process.added_to(config.schemes, "own");
    config.set("processes=[dynamics, own]").unwrap();
    Blueprint::new(&config).unwrap().plan
}

#[test]
fn nvrtc_compiles_every_kernel() {
    let Some(compiler) = Compiler::for_tests() else { return };
    let other_branches = [
        "tracers=[dye]",
        "grid.ne=3",
        "grid.levels=31",
        "dynamics={tstep_type: 5, theta_advect_form: 0, hypervis_scaling: 0, hypervis_subcycle: 2, dt_tracer_factor: 2, vert_remap_q_alg: 1}",
        "checks={T_mid: {action: repair}, ps: {action: warn}}",
        "compute.poison=true",
        "grid.physics_grid=gll",
        "output.state={averaging_type: average, fields: [phi_int_dyn, T_mid_at_500hPa, T_2m]}",
    ];
    let aerosol = crate::files::tests::sample(
        &[("ncol", 384), ("lev", 1)],
        &[("hyam", &["lev"], &[0.0]), ("hybm", &["lev"], &[0.5]), ("PS", &["ncol"], &[1e5; 384])],
    );
    let [forcing, nudging] = [super::forcing_file(), super::nudging_file()];
    let blueprints = [
        blueprint("single-column", &[&forcing.1]),
        blueprint("doubly-periodic", &[&forcing.1]),
        blueprint(
            "earth-ne4",
            &["processes=[surface, nudging]", "surface.land_model=bucket", &nudging.1],
        ),
        blueprint("ne4", &[&format!("spa.spa_data_file={}", aerosol.path().display())]),
        with_every_process(&[
            "p3={enable_column_conservation_checks: true, compute_tendencies: [qc]}",
            "shoc.check_flux_state_consistency=true",
        ]),
        blueprint("idealized", &other_branches),
        blueprint("ne4", &["mac_mic.processes=[shoc]", "processes.3=radiation"]),
        blueprint("bench-dycore", &[]),
        blueprint("deformational-flow", &[]),
    ];
    let bare = BARE_SCHEMES
        .iter()
        .chain([&RRTMGP])
        .map(bare_plan)
        .chain(known_failure_plan())
        .chain([host_call_plan()]);
    let plans: Vec<_> = blueprints.map(|it| it.plan).into_iter().chain(bare).collect();
    let sources: BTreeSet<_> = plans.iter().flat_map(Plan::cuda_texts).collect();
    let failures: Vec<_> =
        sources.par_iter().filter_map(|(name, source)| compiler.code(name, source).err()).collect();
    assert!(failures.is_empty(), "{}", failures[0]);

    // No kernel in the source tree may have been missed. Names need not differ, but types do.
    let (types, names) = kernels_in_source();
    let without_arguments = |(_, path): (_, &'static str)| path.split('<').next().unwrap();
    let compiled: BTreeSet<_> =
        plans.iter().flat_map(Plan::kernel_types).map(without_arguments).collect();
    assert_eq!(
        types.symmetric_difference(&compiled.into_iter().map(String::from).collect()).next(),
        None
    );
    let planned: BTreeSet<_> = plans.iter().flat_map(Plan::kernel_types).map(|it| it.0).collect();
    for name in names {
        assert!(planned.contains(name.as_str()), "kernel {name} was not compiled");
    }
}

/// The path of each type that implements `Kernel`, and every name that those give themselves.
fn kernels_in_source() -> (BTreeSet<String>, Vec<String>) {
    let root = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
    let (mut paths, mut types, mut names) = (vec![root.to_owned()], BTreeSet::new(), Vec::new());
    while let Some(path) = paths.pop() {
        if path.file_stem().unwrap() == "tests" {
            continue;
        } else if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        } else if path.extension().is_none_or(|it| it != "rs") {
            continue;
        }
        let module = path.strip_prefix(root).unwrap().with_extension("");
        let module = module.to_str().unwrap().trim_end_matches("/mod").replace('/', "::");
        let text = std::fs::read_to_string(&path).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for implementation in product.split(" Kernel for ").skip(1) {
            let type_name = implementation.split([' ', '<']).next().unwrap();
            types.insert(format!("ferrel::{module}::{type_name}"));
            let name =
                implementation.split("const NAME").nth(1).unwrap().split(';').next().unwrap();
            names.extend(name.split('"').skip(1).step_by(2).map(String::from));
        }
    }
    (types, names)
}

#[test]
fn an_ensembles_kernels_are_the_same_whatever_its_parameters() {
    let texts = |change: &str| {
        let (mut own, mut varied) =
            (blueprint("ne4", &[change]), crate::compute::VariedConstants::default());
        let shifted =
            super::Blueprint::new(&crate::setup::with_shifted_parameters(&own.setup)).unwrap();
        [&shifted.plan, &own.plan].into_iter().for_each(|plan| varied.include(plan));
        let alone = own.plan.cuda_texts();
        own.plan.ensemble = Some(varied.into());
        (alone, own.plan.cuda_texts())
    };
    let (alone, shared) = texts("case=control");
    for change in [
        "p3.autoconversion_prefactor=1485",
        "shoc.length_fac=1",
        "dynamics.nu=3.74e-8",
        "rrtmgp.co2vmr=8e-4",
    ] {
        let found = texts(change);
        assert!(found.1 == shared, "{change}");
        assert!(found.0 != alone || change.starts_with("rrtmgp"), "{change}");
    }
    let Some(compiler) = crate::compute::Compiler::for_tests() else { return };
    let changed = shared.iter().zip(&alone).filter(|it| it.0 != it.1).map(|it| it.0);
    for (name, text) in changed.collect::<std::collections::BTreeSet<_>>() {
        compiler.code(name, text).unwrap();
    }
}
