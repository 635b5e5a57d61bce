use std::path::Path;

use super::*;
use crate::calendar::Calendar;
use crate::files::tests::{assert_refused, sample};
use crate::grid::Levels;
use crate::reference;
use crate::settings::Document;

/// The GLL columns of ne1.
const COLUMNS: usize = 56;

fn options(yaml: &str) -> StreamOptions {
    Document::parse("test", &format!("stream: {{{yaml}}}")).unwrap().get_at("stream").unwrap()
}

fn ramp(count: usize) -> Vec<f64> {
    (0..count).map(|index| index as f64).collect()
}

fn description() -> Description {
    Description {
        case: "007".into(),
        start: "2021-12-31 12:00".parse().unwrap(),
        calendar: Calendar::Noleap,
        ne: 1,
        cubed_sphere_map: 2,
        lat: ramp(COLUMNS),
        lon: vec![315.0; COLUMNS],
        area: vec![0.2; COLUMNS],
        levels: Levels::from_formula(3),
    }
}

fn stream(folder: &Path, yaml: &str, fields: &[(&str, Layout)]) -> Stream {
    let variables = fields.iter().map(|&(name, layout)| Variable {
        name: name.into(),
        unit: "1".into(),
        long_name: name.into(),
        layout,
        vector: name == "horiz_winds",
    });
    Stream::new(folder, options(yaml), variables.collect())
}

/// Straight from the library, past the checks.
fn stored(path: &Path, name: &str) -> Vec<f64> {
    netcdf::open(path).unwrap().variable(name).unwrap().get_values(..).unwrap()
}

#[test]
fn an_eamxx_initial_file_has_its_known_vapour_mass() {
    let Some(path) = reference::file("initial/homme_shoc_cld_p3_rrtmgp_init_ne2np4.nc") else {
        return;
    };
    let file = InitialFile::open(&path).unwrap();
    assert_eq!((file.ne(), file.level_count()), (2, 72));
    assert!((file.levels().unwrap().unwrap().top_pressure() - 10.0).abs() < 1e-5);
    let (lat, lon) = file.coordinates().unwrap().unwrap();
    assert!((lat[0] + 35.264).abs() < 1e-3 && (lon[0] - 315.0).abs() < 1e-9);
    let (area, qv) = (file.read("area", 1).unwrap(), file.read("qv", 72).unwrap());
    let dp = file.read("pseudo_density", 72).unwrap();
    let mass: f64 = (0..qv.len()).map(|index| area[index / 72] * qv[index] * dp[index]).sum();
    assert!((mass - 3077.3136).abs() < 1e-3, "{mass}");
    assert_eq!(file.read("V", 72).unwrap()[72..144], stored(&path, "horiz_winds")[216..288]);
    assert_eq!(file.read("p_int", 73).unwrap(), stored(&path, "p_int"));
    assert_refused(file.read("qv", 128), "(ncol = 218, lev = 128) is needed");
}

#[test]
fn an_eam_initial_file_is_renamed_and_turned() {
    let Some(path) = reference::file("initial/scream_aquaplanet_ne4np4_L128.nc") else { return };
    let file = InitialFile::open(&path).unwrap();
    assert_eq!((file.ne(), file.level_count()), (4, 128));
    assert!(file.levels().unwrap().is_none() && file.coordinates().unwrap().is_none());
    assert!(file.has("ps") && !file.has("phis"));
    for (name, theirs) in [("T_mid", "T"), ("V", "V")] {
        assert_eq!(
            file.read(name, 128).unwrap()[5 * 128 + 90],
            stored(&path, theirs)[90 * 866 + 5]
        );
    }
}

#[test]
fn the_baroclinic_wave_reads() {
    let Some(path) = reference::file("dycore/baroclinic_wave_ne8_initial.nc") else { return };
    let file = InitialFile::open(&path).unwrap();
    assert_eq!((file.ne(), file.levels().unwrap().unwrap().count()), (8, 30));
    let jet = file.read("U", 30).unwrap().into_iter().fold(0.0, f64::max);
    assert!((25.0..32.0).contains(&jet), "{jet}");
}

#[test]
fn files_for_other_grids_or_times_are_refused() {
    for (ncol, time, cause) in [
        (384, 1, "ne4pg2"),
        (100, 1, "54 ne^2 + 2"),
        (2, 1, "54 ne^2 + 2"),
        (218, 0, "no time record"),
        (218, 3, "ncks -d time,2"),
    ] {
        let file = sample(&[("ncol", ncol), ("lev", 30), ("time", time)], &[]);
        assert_refused(InitialFile::open(file.path()), cause);
    }
}

#[test]
fn topography_must_fit_the_grid() {
    let Some(path) = reference::file("topography/USGS-topo_ne30-np4_smoothedx6t_20260403.nc")
    else {
        return;
    };
    let highest = read_topography(&path, 48602).unwrap().into_iter().fold(0.0, f64::max);
    assert!((highest - 51376.0).abs() < 1.0);
    assert_refused(read_topography(&path, 218), "48602 columns, but the grid has 218");
}

#[test]
fn levels_come_from_netcdf_only() {
    for (name, count) in [("CESM_L30", 30), ("E3SM_L72", 72), ("E3SM_L128", 128)] {
        let Some(path) = reference::file(&format!("vertical/vert_coord_{name}.nc")) else { return };
        let levels = read_levels(&path).unwrap();
        assert_eq!((levels.count(), levels.hyam), (count, stored(&path, "hyam")));
        assert_refused(read_levels(&path.with_file_name("acme-72i.ascii")), "Give a NetCDF file");
    }
}

#[test]
fn a_snapshot_reads_back_as_an_initial_file() {
    use Layout::{Interfaces, Midpoints, Surface};
    let folder = tempfile::tempdir().unwrap();
    let fields =
        [("T_mid", Midpoints), ("horiz_winds", Midpoints), ("ps", Surface), ("w_int", Interfaces)];
    let values = |name: &str| {
        let index = fields.iter().position(|field| field.0 == name).unwrap();
        Ok(ramp(COLUMNS * [3, 6, 1, 4][index]))
    };
    let path = stream(folder.path(), "", &fields).write(&description(), 0, values).unwrap();
    let file = InitialFile::open(&path).unwrap();
    assert_eq!(file.levels().unwrap().unwrap().hyai, description().levels.hyai);
    assert_eq!(file.coordinates().unwrap().unwrap().0, ramp(COLUMNS));
    for (name, levels) in [("T_mid", 3), ("ps", 1), ("w_int", 4)] {
        assert_eq!(file.read(name, levels).unwrap(), ramp(COLUMNS * levels));
    }
    assert_eq!(file.read("V", 3).unwrap()[..6], [3.0, 4.0, 5.0, 9.0, 10.0, 11.0]);
    for variable in netcdf::open(&path).unwrap().variables() {
        let name = variable.name();
        assert_ne!(is_reserved_name(&name), fields.iter().any(|field| field.0 == name), "{name}");
    }
}

#[test]
fn files_fill_up_and_are_readable_after_each_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let yaml = "filename_prefix: a.h, frequency: 0.25 days, max_snapshots_per_file: 2";
    let mut stream = stream(folder.path(), yaml, &[("ps", Layout::Surface)]);
    for (step, stamp, times) in [
        (0, "2021-12-31-43200", &[0.0][..]),
        (1, "2021-12-31-43200", &[0.0, 0.25]),
        (2, "2022-01-01-00000", &[0.5]),
    ] {
        let values = |_: &str| Ok(vec![step as f64; COLUMNS]);
        let path = stream.write(&description(), step * 21_600, values).unwrap();
        assert_eq!(path, folder.path().join(format!("a.h.INSTANT.nhours_x6.{stamp}.nc")));
        assert_eq!(stored(&path, "time"), times);
        assert_eq!(stored(&path, "ps").last(), Some(&(step as f64)));
    }
}

#[test]
fn any_nan_gives_the_same_file() {
    for precision in ["float", "real"] {
        let bytes = |nan: u64| {
            let folder = tempfile::tempdir().unwrap();
            let yaml = format!("floating_point_precision: {precision}");
            let mut stream = stream(folder.path(), &yaml, &[("ps", Layout::Surface)]);
            let path = stream.write(&description(), 0, |_| Ok(vec![f64::from_bits(nan); COLUMNS]));
            std::fs::read(path.unwrap()).unwrap()
        };
        assert_eq!(bytes(u64::MAX), bytes(0x7ff8_0000_0000_0000));
    }
}

#[test]
fn only_our_own_files_count_as_history_or_are_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |folder: &Path| stream(folder, "", &[]).write(&description(), 0, |_| Ok(Vec::new()));
    let path = write(folder.path()).unwrap();
    assert!(is_history_file(&path));
    let kept = folder.path().join("kept.nc");
    std::fs::rename(&path, &kept).unwrap();
    std::fs::copy(sample(&[], &[]), &path).unwrap();
    assert!(!is_history_file(&kept) && !is_history_file(&path));
    assert_refused(write(folder.path()), "ferrel did not write it");
    assert_eq!(write(&folder.path().join("absent")).unwrap_err().exit_code(), 3);
}

#[test]
fn bad_streams_name_their_key() {
    assert_eq!(options("fields: [ps], averaging_type: INSTANT").validate(), Ok(()));
    for (yaml, key) in [
        ("fields: [ps], averaging_type: max", "averaging_type"),
        ("", "fields"),
        ("fields: [ps, qv, ps]", "fields"),
        ("fields: [ps], frequency: 0 steps", "frequency"),
        ("fields: [ps], filename_prefix: ''", "filename_prefix"),
        ("fields: [ps], filename_prefix: ../up", "filename_prefix"),
    ] {
        assert_eq!(options(yaml).validate().unwrap_err().0, key);
    }
}
