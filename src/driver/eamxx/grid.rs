//! `grids_manager`, and the namelist that it names.

use super::Translation;
use super::section::Section;
use crate::Result;
use crate::dynamics::DynamicsOptions;
use crate::settings::{Options, namelist};
use serde_yaml::Value;
use std::path::PathBuf;

/// The one value that ferrel has of each.
const FIXED: [(&str, &str); 14] = [
    ("se_geometry", "sphere"),
    ("se_topology", "cube"),
    ("mesh_file", "none"),
    ("se_ne_x", "0"),
    ("se_ne_y", "0"),
    ("se_lx", "0"),
    ("se_ly", "0"),
    ("se_nsplit", "-1"),
    ("hypervis_order", "2"),
    ("tom_sponge_start", "0"),
    ("semi_lagrange_cdr_alg", "3"),
    ("semi_lagrange_trajectory_nsubstep", "0"),
    ("semi_lagrange_diagnostics", "0"),
    ("vert_remap_u_alg", "-2"),
];

const IGNORED: [&str; 5] = [
    "disable_diagnostics",
    "se_partmethod",
    "internal_diagnostics_level",
    "semi_lagrange_cdr_check",
    "semi_lagrange_nearest_point_lev",
];

/// What HOMME takes to be 0 unless it is told.
const ZEROS: [&str; 7] = [
    "hv_ref_profiles",
    "pgrad_correction",
    "theta_advect_form",
    "transport_alg",
    "se_ftype",
    "nu_top",
    "hypervis_subcycle_tom",
];

impl Translation {
    pub(super) fn grid(&mut self, mut section: Section) -> Result<()> {
        let document = section.document;
        section.allow_only(&[("type", "homme")])?;
        self.pass(&mut section, "physics_grid_type", "grid.physics_grid");
        self.default("grid.physics_grid", "gll");
        let levels = section.get::<String>("vertical_coordinate_filename")?;
        if let Some((_, path)) = levels.filter(|it| !it.0.eq_ignore_ascii_case("IC_FILE")) {
            self.to.copy("grid.levels", document, &path);
        }
        let (file, path) = section.require::<PathBuf>("dynamics_namelist_file_name")?;
        section.ignore(&["physics_grid_rebalance", "grids_names"], &mut self.ignored);
        section.finish()?;
        self.namelist(Section::root(&namelist::read(&document.resolve(&path, &file), "ctl_nl")?))
    }

    fn namelist(&mut self, mut section: Section) -> Result<()> {
        self.pass(&mut section, "se_ne", "grid.ne");
        self.pass(&mut section, "cubed_sphere_map", "grid.cubed_sphere_map");
        for option in DynamicsOptions::describe() {
            self.pass(&mut section, option.key, &format!("dynamics.{}", option.key));
        }
        // -1 leaves the choice to the model.
        for key in ["grid.cubed_sphere_map", "dynamics.semi_lagrange_halo"] {
            if self.to.get::<f64>(key)? < 0.0 {
                self.to.put(key, Value::Null, "");
            }
        }
        let nu = self.to.get::<Option<f64>>("dynamics.nu")?;
        for key in ["nu_div", "nu_p", "nu_q", "nu_s"] {
            let own = section.get::<f64>(key)?.filter(|it| it.0 >= 0.0 && Some(it.0) != nu);
            if let Some((_, path)) = own {
                let message =
                    "ferrel lacks a viscosity of each field's own. Give the value of `nu`, or -1";
                return Err(section.document.error(&path, message));
            }
        }
        let zeros = ZEROS.into_iter().chain(nu.map(|_| "hypervis_scaling"));
        zeros.for_each(|key| self.default(&format!("dynamics.{key}"), 0));
        section.allow_only(&FIXED)?;
        section.ignore(&IGNORED, &mut self.ignored);
        section.finish()
    }
}
