//! Which keys of `dynamics` are derived from others, and which have no effect in a given
//! configuration.

use super::DynamicsOptions;
use crate::process::UnusedKeys;
use crate::settings::Rule;

const OF_PHYSICS_GRID: &str = "the default for this physics grid";

impl DynamicsOptions {
    /// The keys to which [`Self::resolve`] may give a value.
    pub const RULES: &[Rule] = &[
        Rule::new("theta_hydrostatic_mode", "as it is true only for `tstep_type` 5"),
        Rule::new("tstep_type", "the default for these equations"),
        Rule::new("se_tstep", "the longest for this grid that divides the coupling step"),
        Rule::new("dt_remap_factor", "the most up to 2 that fit the coupling step"),
        Rule::new("dt_tracer_factor", "the most that fit the coupling step and the transport"),
        Rule::new("transport_alg", OF_PHYSICS_GRID),
        Rule::new("hypervis_subcycle_q", "one for each dynamics step"),
        Rule::new("se_ftype", OF_PHYSICS_GRID),
        Rule::new("enable_energy_fixer", OF_PHYSICS_GRID),
        Rule::new("nu", "the default for this planet and `hypervis_scaling`"),
        Rule::new("nu_top", "from the grid and `hypervis_subcycle_tom`"),
        Rule::new(
            "rayleigh_friction_base_pressure",
            "from the top level's pressure and the gravity-wave drag",
        ),
        Rule::new("flow_period", "the default for this prescribed wind"),
    ];

    /// The options must have been resolved. `remaps` is false if `remap` is switched off.
    pub fn unused_keys(&self, remaps: bool, has_physics: bool) -> Vec<UnusedKeys> {
        const FRICTION: [&str; 4] = [
            "rayleigh_friction_decay_time",
            "rayleigh_friction_base_pressure",
            "rayleigh_friction_vertical_level",
            "rayleigh_friction_range",
        ];
        let of_semi_lagrangian =
            ["semi_lagrange_halo", "semi_lagrange_hv_q", "hypervis_subcycle_q"];
        let of_hyperviscosity = ["hypervis_scaling", "hypervis_subcycle_q", "semi_lagrange_hv_q"];
        let of_equations = [
            "theta_advect_form",
            "tstep_type",
            "nu_top",
            "pgrad_correction",
            "omega",
            "dp3d_thresh",
            "vtheta_thresh",
        ];
        let is_prescribed = self.prescribed_wind.is_some();
        let has_tanh_profile = self.rayleigh_friction_vertical_level.is_some();
        // HOMME namelists set `hypervis_subcycle_q` to this value whatever the transport scheme.
        let has_usual_subcycles = self.hypervis_subcycle_q == self.dt_tracer_factor;
        let mut unused = UnusedKeys::of_options(&[
            (
                !self.is_semi_lagrangian(),
                &of_semi_lagrangian,
                "the transport is Eulerian (`transport_alg` 0)",
            ),
            (self.semi_lagrange_hv_q == 0, &of_semi_lagrangian[2..], "`semi_lagrange_hv_q` is 0"),
            (self.nu == Some(0.0), &of_hyperviscosity, "`nu` is 0"),
            (self.hypervis_subcycle_tom == 0, &["nu_top"], "`hypervis_subcycle_tom` is 0"),
            (
                self.nu_top == Some(0.0) && self.hypervis_subcycle_tom > 0,
                &["hypervis_subcycle_tom"],
                "`nu_top` is 0",
            ),
            (!remaps, &["vert_remap_q_alg"], "`remap` is switched off"),
            (
                self.enable_energy_fixer == Some(false),
                &["fix_coupling_energy"],
                "`enable_energy_fixer` is false",
            ),
            (!has_physics, &["fix_coupling_energy"], "no physics runs"),
            (!is_prescribed, &["flow_period"], "there is no `prescribed_wind`"),
            (is_prescribed, &[&of_equations[..], &FRICTION].concat(), "the wind is prescribed"),
            (!self.has_friction(), &FRICTION[1..], "`rayleigh_friction_decay_time` is 0"),
            (has_tanh_profile, &FRICTION[1..2], "`rayleigh_friction_vertical_level` replaces it"),
            (!has_tanh_profile, &FRICTION[3..], "there is no `rayleigh_friction_vertical_level`"),
        ]);
        unused.iter_mut().for_each(|it| {
            it.keys.retain(|&key| !has_usual_subcycles || key != of_semi_lagrangian[2])
        });
        unused
    }
}
