//! The options of the dynamics, under HOMME's names, and the time steps that follow from them.

use super::{Planet, rayleigh_friction};
use crate::calendar::Seconds;
use crate::constants::{EARTH_RADIUS, EARTH_ROTATION, SECONDS_PER_DAY};
use crate::grid::{Cube, Levels, Mesh, PhysicsGrid};
use crate::settings::options;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_PI_4;

options! {
    /// The options of `dynamics`, and of its `remap` and `transport`.
    pub struct DynamicsOptions {
        /// Whether the dynamical core runs. `false` also switches off the vertical remap and tracer transport.
        enabled: bool = true;
        /// Whether to solve the hydrostatic equations instead of the non-hydrostatic ones. Default: `false`, unless `tstep_type` is 5.
        theta_hydrostatic_mode: Option<bool> = None;
        /// The Runge-Kutta method: 5 is explicit (KGU35); 9 and 10 are HEVI IMEX methods, implicit in the vertical acoustic terms. Default: 9, or 5 if hydrostatic, where 5 and 9 are the same.
        tstep_type: Option<u32> = None;
        /// The form of potential temperature advection: 1 is the split form, and 0 the flux form, which conserves energy.
        theta_advect_form: u32 = 1;
        /// The dynamics time step, s. Default: the longest step that divides the coupling step and does not exceed the grid's default.
        se_tstep: Option<f64> = None, 0.001..=86400.0;
        /// The number of dynamics steps per vertical remap. Default: 2, or 1 if 2 does not fit the coupling step.
        dt_remap_factor: Option<usize> = None, 1..=1000;
        /// The number of dynamics steps per tracer transport step. It must divide `dt_remap_factor`; with semi-Lagrangian transport it may also be a multiple of it. Default: 1, or with semi-Lagrangian transport the largest value up to 6 that fits the coupling step.
        dt_tracer_factor: Option<usize> = None, 1..=100;
        /// The boundary treatment of the PPM vertical remap: 10 extrapolates linearly into the ghost cells, and 1 repeats the end value.
        vert_remap_q_alg: u32 = 10;
        /// The tracer transport scheme: 12 is semi-Lagrangian, and 0 is Eulerian. Default: 12 on `pg2`, and 0 on `gll`.
        transport_alg: Option<u32> = None;
        /// The limiter of tracer transport. Only 9, clip and assured sum (CAAS), is available.
        se_limiter_option: u32 = 9;
        /// The number of rings of elements in which semi-Lagrangian transport searches for a departure point. A point beyond them is moved to the halo's edge, and counted in `atm.log`.
        semi_lagrange_halo: usize = 2, 1..=4;
        /// The number of tracers, counted from `qv`, that get hyperviscosity in semi-Lagrangian transport.
        semi_lagrange_hv_q: usize = 1, 0..=1000;
        /// The number of tracer hyperviscosity subcycles per semi-Lagrangian step. Default: `dt_tracer_factor`.
        hypervis_subcycle_q: Option<usize> = None, 1..=100;
        /// How the physics increments of temperature and wind are applied to the dynamics: 2 in equal parts, one before each vertical remap interval, or 0 all at once. Default: 2 on `pg2`, and 0 on `gll`.
        se_ftype: Option<u32> = None;
        /// Whether a global energy fixer restores the energy that the dynamics loses, as a uniform temperature increment. Default: `true` on `pg2`, and `false` on `gll`.
        enable_energy_fixer: Option<bool> = None;
        /// Whether the energy fixer also restores the energy that is lost in mapping the physics increments to the dynamics grid.
        fix_coupling_energy: bool = false;
        /// The hyperviscosity coefficient of all fields: 1/s for tensor hyperviscosity, or m4/s if `hypervis_scaling` is 0. Default: 3.4e-8, or its equivalent for another scaling or planet radius. On a plane the unit is m^(4 - `hypervis_scaling`)/s, and the equivalent is 0.216784.
        nu: Option<f64> = None, 0.0..=1e25;
        /// The exponent of the element size in the hyperviscosity tensor. 0 selects constant-coefficient hyperviscosity.
        hypervis_scaling: f64 = 3.0, 0.0..=4.0;
        /// The number of hyperviscosity subcycles per dynamics step.
        hypervis_subcycle: usize = 1, 1..=100;
        /// The Laplacian diffusivity of the sponge layer at the model top, m2/s. Default: 2.5e5 up to ne30, and less on finer grids.
        nu_top: Option<f64> = None, 0.0..=1e10;
        /// The number of sponge layer subcycles per dynamics step. As in EAMxx, 0 switches the sponge layer off.
        hypervis_subcycle_tom: usize = 1, 0..=100;
        /// The e-folding time of the wind under Rayleigh friction at the model top, days. 0 switches the friction off.
        rayleigh_friction_decay_time: f64 = 2.0, 0.0..=1e9;
        /// The pressure at the base of the Rayleigh friction layer, Pa. Default: ten times the top
        /// level's pressure, limited to between 300 and 10000 Pa. With non-orographic gravity waves
        /// it is four times that pressure, limited to between 50 and 10000 Pa.
        rayleigh_friction_base_pressure: Option<f64> = None, 0.01..=110_000.0;
        /// Selects EAMxx's tanh profile of Rayleigh friction, centred on this level, where the rate is half its maximum. Level 1 is the top.
        rayleigh_friction_vertical_level: Option<usize> = None, 1..=1024;
        /// The width of the tanh profile of Rayleigh friction, in levels. 0 means half the distance from the top level to `rayleigh_friction_vertical_level`.
        rayleigh_friction_range: f64 = 0.0, 0.0..=1024.0;
        /// The reference profiles that are subtracted before hyperviscosity, to reduce noise over topography: 1 is a standard atmosphere, 6 the same with potential temperature linearized in the Exner function, and 0 none.
        hv_ref_profiles: u32 = 6;
        /// Correction of the pressure gradient force over topography: 1 subtracts the truncation
        /// error of a reference atmosphere, and 0 applies no correction.
        pgrad_correction: u32 = 1;
        /// The minimum pressure thickness of a Lagrangian layer, as a fraction of its thickness at a surface pressure of 1000 hPa. Thinner layers are repaired and counted.
        dp3d_thresh: f64 = 0.125, 0.0..=1.0;
        /// The minimum virtual potential temperature, K. Lower values are raised to it and counted.
        vtheta_thresh: f64 = 100.0, 0.0..=1000.0;
        /// The planet's radius, m. The defaults of `se_tstep`, `nu` and `nu_top` scale with it.
        rearth: f64 = EARTH_RADIUS, 100.0..=1e9;
        /// The planet's angular velocity, rad/s. A plane has the Coriolis parameter `2 omega sin(grid.latitude)`; there the default is 0 if `forcing` is listed.
        omega: f64 = EARTH_ROTATION, -10.0..=10.0;
        /// A prescribed wind that replaces the equations of motion, for tests of transport: `deformational-flow` (Lauritzen et al. 2012). The air mass stays fixed.
        prescribed_wind: Option<Flow> = None;
        /// The period of the prescribed wind, after which the tracers are back at their initial positions. Default: 12 days.
        flow_period: Option<Seconds> = None;
        /// The number of dynamics steps between reports in `qv.log`. Default: a report after every coupling step.
        statefreq: Option<u64> = None, 1..=1_000_000_000_000;
        /// The fields whose tendency from the whole dynamical core, including remap and transport, is available for output as `dynamics_<field>_tend`.
        compute_tendencies: Option<Vec<String>> = None;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flow {
    DeformationalFlow,
}

/// Makes the error for a key of this section, from a message.
type KeyError<'a> = &'a dyn Fn(&str, String) -> Error;

/// The time steps within one call of the dynamics. The counts are of dynamics steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steps {
    /// The dynamics time step (`se_tstep`), s.
    pub dt: f64,
    pub per_call: usize,
    /// `dt_remap_factor`
    pub per_remap: usize,
    /// `dt_tracer_factor`
    pub per_transport: usize,
}

impl Steps {
    /// The number of consecutive steps with no remap or transport between them.
    pub fn per_segment(&self) -> usize {
        self.per_remap.min(self.per_transport)
    }

    /// The tracer time step, s.
    pub fn tracer_dt(&self) -> f64 {
        self.dt * self.per_transport as f64
    }
}

/// EAMxx's `ne`, `se_tstep` and `nu_top`, from ne30 on.
const FINE_GRIDS: [(usize, f64, f64); 4] =
    [(30, 300.0, 2.5e5), (120, 75.0, 1e5), (256, 100.0 / 3.0, 4e4), (1024, 25.0 / 3.0, 1e4)];

fn default_step(ne: usize) -> f64 {
    let listed = FINE_GRIDS.iter().find(|grid| grid.0 == ne);
    listed.map_or((9000.0 / ne as f64).min(600.0), |grid| grid.1)
}

fn default_nu_top(ne: usize) -> f64 {
    let finer = FINE_GRIDS.iter().position(|grid| grid.0 >= ne).unwrap_or(FINE_GRIDS.len() - 1);
    let ((coarse_ne, _, coarse), (fine_ne, _, fine)) =
        (FINE_GRIDS[finer.max(1) - 1], FINE_GRIDS[finer]);
    if finer == 0 || fine_ne == ne {
        return fine;
    }
    let log_ratio = |ne: usize| libm::log(ne as f64 / coarse_ne as f64);
    coarse * libm::pow(fine / coarse, log_ratio(ne) / log_ratio(fine_ne))
}

/// The default `nu` on the Earth with `hypervis_scaling` 3, 1/s.
const EARTH_NU: f64 = 3.4e-8;

/// The defaults that follow from the grid spacing.
struct SpacingDefaults {
    longest_step: f64,
    nu: f64,
    nu_top: f64,
}

/// The fewest equal parts of `seconds` that are at most `longest`, allowing for round-off.
pub fn parts(seconds: f64, longest: f64) -> usize {
    ((seconds / longest * (1.0 - 1e-9)).ceil() as usize).max(1)
}

impl DynamicsOptions {
    /// Validates the options, and fills in every default for a call that lasts `seconds`.
    pub fn resolve(
        &mut self,
        error: KeyError,
        (mesh, grid, levels): (Mesh, PhysicsGrid, &Levels),
        seconds: f64,
    ) -> Result<Steps> {
        self.choose_schemes(error, grid)?;
        self.resolve_friction(error, levels)?;
        if mesh.plane().is_some() && self.prescribed_wind.is_some() {
            let message = "this flow is defined on the sphere. Remove it from a plane";
            return Err(error("prescribed_wind", message.into()));
        }
        let SpacingDefaults { longest_step, nu: default_nu, nu_top } = self.spacing_defaults(mesh);
        if self.hypervis_scaling > 0.0 && *self.nu.get_or_insert(default_nu) > 1e6 * default_nu {
            let unit = mesh.plane().map_or("1/s", |_| "m^(4 - `hypervis_scaling`)/s");
            let message = format!(
                "this looks like a coefficient in m4/s, but tensor hyperviscosity takes {unit}. Set \
                 `hypervis_scaling: 0`, or a value near {default_nu:.1e}"
            );
            return Err(error("nu", message));
        }
        self.nu.get_or_insert(default_nu);
        self.nu_top.get_or_insert(nu_top);
        if self.hypervis_subcycle_tom == 0 {
            self.nu_top = Some(0.0);
        }
        // A prescribed wind makes no waves that would limit the step.
        let is_unlimited = self.prescribed_wind.is_some() && self.is_semi_lagrangian();
        let longest = if is_unlimited { seconds } else { longest_step };
        let steps = self.steps(error, self.se_tstep.unwrap_or(longest.max(0.001)), seconds)?;
        (self.se_tstep, self.dt_remap_factor) = (Some(steps.dt), Some(steps.per_remap));
        self.dt_tracer_factor = Some(steps.per_transport);
        self.hypervis_subcycle_q.get_or_insert(steps.per_transport);
        Ok(steps)
    }

    fn spacing_defaults(&self, mesh: Mesh) -> SpacingDefaults {
        let scaling = self.hypervis_scaling;
        match mesh {
            Mesh::Cube(Cube(ne)) => {
                let (half_element, radius_ratio) =
                    (FRAC_PI_4 / ne as f64, self.rearth / EARTH_RADIUS);
                let per_tensor = if scaling == 0.0 { libm::pow(self.rearth, 4.0) } else { 1.0 };
                SpacingDefaults {
                    longest_step: default_step(ne) * radius_ratio,
                    nu: EARTH_NU * libm::pow(half_element, 3.0 - scaling) * per_tensor
                        / radius_ratio,
                    nu_top: default_nu_top(ne) * radius_ratio,
                }
            }
            // EAMxx's DP mode has 8.33 s and 1e4 m2/s for elements of 10 km.
            Mesh::Plane(plane) => {
                let width = plane.least_width();
                SpacingDefaults {
                    longest_step: (width / 1200.0).min(600.0),
                    nu: EARTH_NU * EARTH_RADIUS * libm::pow(width / 2.0, 3.0 - scaling),
                    nu_top: width.min(FINE_GRIDS[0].2),
                }
            }
        }
    }

    fn choose_schemes(&mut self, error: KeyError, grid: PhysicsGrid) -> Result<()> {
        let is_pg2 = grid == PhysicsGrid::Pg2;
        let is_hydrostatic = *self.theta_hydrostatic_mode.get_or_insert(self.tstep_type == Some(5));
        self.enable_energy_fixer.get_or_insert(is_pg2 && self.prescribed_wind.is_none());
        if self.prescribed_wind.is_some() {
            self.flow_period.get_or_insert(Seconds(12.0 * SECONDS_PER_DAY as f64));
        }
        let tstep_type = *self.tstep_type.get_or_insert(if is_hydrostatic { 5 } else { 9 });
        let transport_alg = *self.transport_alg.get_or_insert(if is_pg2 { 12 } else { 0 });
        let se_ftype = *self.se_ftype.get_or_insert(if is_pg2 { 2 } else { 0 });
        for (key, value, known) in [
            ("tstep_type", tstep_type, &[5, 9, 10][..]),
            ("theta_advect_form", self.theta_advect_form, &[0, 1]),
            ("vert_remap_q_alg", self.vert_remap_q_alg, &[1, 10]),
            ("transport_alg", transport_alg, &[0, 12]),
            ("se_limiter_option", self.se_limiter_option, &[9]),
            ("se_ftype", se_ftype, &[0, 2]),
            ("hv_ref_profiles", self.hv_ref_profiles, &[0, 1, 6]),
            ("pgrad_correction", self.pgrad_correction, &[0, 1]),
        ] {
            if !known.contains(&value) {
                let known: Vec<_> = known.iter().map(u32::to_string).collect();
                let message = format!("{value} is not supported. Use {}", known.join(" or "));
                return Err(error(key, message));
            }
        }
        Ok(())
    }

    fn resolve_friction(&mut self, error: KeyError, levels: &Levels) -> Result<()> {
        self.default_friction_base(levels, rayleigh_friction::default_base_pressure);
        let refuse = |message| Err(error("rayleigh_friction_vertical_level", message));
        let top = levels.reference_pressures()[0];
        match self.rayleigh_friction_vertical_level {
            _ if !self.has_friction() => Ok(()),
            Some(level) if level > levels.count() => {
                refuse(format!("is below the ground. Use 1 to {}", levels.count()))
            }
            Some(1) if self.rayleigh_friction_range == 0.0 => {
                refuse("leaves the profile no width. Give a `rayleigh_friction_range`".into())
            }
            None if self.rayleigh_friction_base_pressure.is_some_and(|base| base <= top) => {
                let message = format!(
                    "leaves no level in the friction layer, as the top level is at {top:.1} Pa. Give a \
                     higher pressure, or remove it and set `rayleigh_friction_decay_time: 0`"
                );
                Err(error("rayleigh_friction_base_pressure", message))
            }
            _ => Ok(()),
        }
    }

    /// Sets the base of the friction layer, unless it is given or would have no effect.
    pub fn default_friction_base(&mut self, levels: &Levels, pressure: fn(&Levels) -> f64) {
        let base = pressure(levels);
        let damps = self.has_friction() && base > levels.reference_pressures()[0];
        if damps && self.rayleigh_friction_vertical_level.is_none() {
            self.rayleigh_friction_base_pressure.get_or_insert(base);
        }
    }

    pub fn has_friction(&self) -> bool {
        self.rayleigh_friction_decay_time > 0.0 && self.prescribed_wind.is_none()
    }

    pub fn is_hydrostatic(&self) -> bool {
        self.theta_hydrostatic_mode == Some(true)
    }

    pub fn is_implicit(&self) -> bool {
        matches!(self.tstep_type, Some(9 | 10))
    }

    pub fn is_semi_lagrangian(&self) -> bool {
        self.transport_alg == Some(12)
    }

    pub fn planet(&self) -> Planet {
        Planet { radius: self.rearth, rotation: self.omega }
    }

    /// `None` unless the wind is prescribed.
    pub fn flow_period_seconds(&self) -> Option<f64> {
        self.prescribed_wind.and(self.flow_period).map(|period| period.0)
    }

    fn steps(&self, error: KeyError, longest: f64, seconds: f64) -> Result<Steps> {
        let (remap, tracer) = (self.dt_remap_factor, self.dt_tracer_factor);
        let is_semi_lagrangian = self.is_semi_lagrangian();
        let nest = |remap: usize, tracer: usize| {
            remap.is_multiple_of(tracer) || (is_semi_lagrangian && tracer.is_multiple_of(remap))
        };
        if let Some((remap, _)) = remap.zip(tracer).filter(|&(remap, tracer)| !nest(remap, tracer))
        {
            let rule = match is_semi_lagrangian {
                true => "it must divide, or be a multiple of,",
                false => "Eulerian transport needs it to divide",
            };
            let message = format!("{rule} `dt_remap_factor`, which is {remap}. Use 1 or {remap}");
            return Err(error("dt_tracer_factor", message));
        }
        let unit = remap.max(tracer).unwrap_or(1);
        let per_call = parts(seconds, longest).next_multiple_of(unit);
        let step = seconds / per_call as f64;
        if self.se_tstep.is_some_and(|given| (given / step - 1.0).abs() > 1e-9) {
            let factor = if unit > 1 {
                format!(" times {unit} (dt_remap_factor, or dt_tracer_factor)")
            } else {
                String::new()
            };
            let message = format!(
                "{longest} s{factor} does not divide the coupling step of {seconds} s. Use {step}, or \
                 leave it out to have it derived"
            );
            return Err(error("se_tstep", message));
        }
        let fits = |&it: &usize| per_call.is_multiple_of(it) && nest(it, tracer.unwrap_or(1));
        let per_remap = remap.or([2, 1].into_iter().find(fits)).unwrap_or(unit);
        let fits = |&it: &usize| per_call.is_multiple_of(it) && nest(per_remap, it);
        let most = if is_semi_lagrangian { 6 } else { 1 };
        let per_transport = tracer.or((1..=most).rev().find(fits)).unwrap_or(1);
        Ok(Steps { dt: step, per_call, per_remap, per_transport })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Document;

    fn resolve(ne: usize, seconds: f64, yaml: &str) -> Result<(DynamicsOptions, Steps)> {
        let document = Document::parse("test", &format!("dynamics: {{{yaml}}}"))?;
        let mut options: DynamicsOptions = document.get("dynamics")?;
        let grid = (Cube(ne).into(), PhysicsGrid::Pg2, &Levels::from_formula(72));
        options
            .resolve(&|key, message| document.error(key, message), grid, seconds)
            .map(|steps| (options, steps))
    }

    #[test]
    fn defaults_are_those_of_eamxx() {
        for (ne, ncpl, step, nu_top) in [
            (4, 24.0, 600.0, 2.5e5),
            (30, 48.0, 300.0, 2.5e5),
            (120, 96.0, 75.0, 1e5),
            (1024, 864.0, 25.0 / 3.0, 1e4),
        ] {
            let (options, steps) = resolve(ne, 86400.0 / ncpl, "").unwrap();
            assert_eq!((steps.dt, steps.per_remap, steps.per_transport), (step, 2, 6));
            assert_eq!((options.nu, options.nu_top), (Some(3.4e-8), Some(nu_top)));
        }
        let nu_top = resolve(60, 900.0, "").unwrap().0.nu_top.unwrap();
        assert!((nu_top / (2.5e5_f64 * 1e5).sqrt() - 1.0).abs() < 1e-12);
        let plain = resolve(30, 1800.0, "hypervis_scaling: 0").unwrap().0.nu.unwrap();
        assert!((plain / 1.0e15 - 1.0).abs() < 0.02);
    }

    #[test]
    fn every_coupling_step_that_divides_a_day_has_steps_that_fit() {
        for ncpl in (1..=86400_u32).filter(|ncpl| 86400 % ncpl == 0) {
            for ne in [2, 7, 16, 30, 256] {
                let seconds = f64::from(86400 / ncpl);
                let steps = resolve(ne, seconds, "").unwrap().1;
                assert!(steps.dt <= default_step(ne) * (1.0 + 1e-9));
                assert!(
                    steps.per_call == 1 || seconds / (steps.per_call - 1) as f64 > default_step(ne)
                );
                let longer = steps.per_remap.max(steps.per_transport);
                assert!(steps.per_call.is_multiple_of(longer));
                assert!(longer.is_multiple_of(steps.per_segment()));
            }
        }
    }

    #[test]
    fn a_step_that_does_not_divide_is_refused_with_one_that_does() {
        let message = resolve(16, 1800.0, "se_tstep: 700").unwrap_err().to_string();
        assert!(message.contains("se_tstep") && message.contains("Use 600"), "{message}");
        assert_eq!(resolve(256, 600.0, "se_tstep: 33.33333333333").unwrap().1.per_call, 18);
    }
}
