//! The options of the dynamics, under HOMME's names, and the time steps that follow from them.

use crate::constants::EARTH_RADIUS;
use crate::settings::options;
use crate::{Error, Result};
use std::f64::consts::FRAC_PI_4;

options! {
    /// The options of `dynamics`, and of its `remap` and `transport`.
    pub struct DynamicsOptions {
        /// `false` also switches off `remap` and `transport`.
        enabled: bool = true;
        /// Only the hydrostatic equations exist in this version.
        theta_hydrostatic_mode: bool = true;
        /// The time scheme; only 5, five-stage third-order Runge-Kutta.
        tstep_type: u32 = 5;
        /// The form of theta's advection; only 1, the split form.
        theta_advect_form: u32 = 1;
        /// The dynamics step, s. Default: the largest whole fraction of the coupling step that is not above the grid's default.
        se_tstep: Option<f64> = None, 0.001..=86400.0;
        /// Dynamics steps for each remap. Default: 2, or 1 where that does not fit.
        dt_remap_factor: Option<usize> = None, 1..=1000;
        /// Dynamics steps for each transport step; it must divide `dt_remap_factor`.
        dt_tracer_factor: usize = 1, 1..=100;
        /// Ghost layers of the remap: 10 extrapolates, 1 repeats the end value.
        vert_remap_q_alg: u32 = 10;
        /// The transport scheme; only 0, Eulerian.
        transport_alg: u32 = 0;
        /// The transport's limiter; only 9, clip and sum.
        se_limiter_option: u32 = 9;
        /// Hyperviscosity of all fields: 1/s in tensor form, m4/s if `hypervis_scaling` is 0. Default: 3.4e-8, or its equivalent for another scaling.
        nu: Option<f64> = None, 0.0..=1e25;
        /// The power of the element's size in the viscosity tensor; 0 for a constant coefficient.
        hypervis_scaling: f64 = 3.0, 0.0..=4.0;
        /// Hyperviscosity steps for each dynamics step.
        hypervis_subcycle: usize = 1, 1..=100;
        /// The sponge's diffusivity, m2/s. Default: 2.5e5 up to ne30, and less on finer grids.
        nu_top: Option<f64> = None, 0.0..=1e10;
        /// Sponge steps for each dynamics step.
        hypervis_subcycle_tom: usize = 1, 1..=100;
        /// Reference profiles for viscosity over mountains; only 0, none.
        hv_ref_profiles: u32 = 0;
        /// The pressure-gradient correction over mountains; only 0, none.
        pgrad_correction: u32 = 0;
        /// Dynamics steps between reports in `qv.log`. Default: a report after every coupling step.
        statefreq: Option<u64> = None, 1..=1_000_000_000_000;
    }
}

/// Makes the error for a key of the section, from a message.
type Blame<'a> = &'a dyn Fn(&str, String) -> Error;

/// How one call of the dynamics is divided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steps {
    /// The length of a dynamics step.
    pub seconds: f64,
    pub per_call: usize,
    pub per_remap: usize,
    pub per_transport: usize,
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

/// The fewest equal parts of `seconds` that are at most `longest`, allowing for round-off.
pub fn parts(seconds: f64, longest: f64) -> usize {
    ((seconds / longest * (1.0 - 1e-9)).ceil() as usize).max(1)
}

impl DynamicsOptions {
    /// Refuses what this version lacks, and fills in every default for a call of `seconds`.
    pub fn resolve(&mut self, error: Blame, ne: usize, seconds: f64) -> Result<Steps> {
        self.refuse_other_schemes(error)?;
        let (scaling, half_element) = (self.hypervis_scaling, FRAC_PI_4 / ne as f64);
        let per_tensor = if scaling == 0.0 { libm::pow(EARTH_RADIUS, 4.0) } else { 1.0 };
        let default_nu = 3.4e-8 * libm::pow(half_element, 3.0 - scaling) * per_tensor;
        if scaling > 0.0 && *self.nu.get_or_insert(default_nu) > 1e6 * default_nu {
            let message = format!(
                "this is a plain coefficient in m4/s, but the viscosity is in tensor form. Set \
                 `hypervis_scaling: 0`, or a value near {default_nu:.1e}"
            );
            return Err(error("nu", message));
        }
        self.nu.get_or_insert(default_nu);
        self.nu_top.get_or_insert(default_nu_top(ne));
        let steps = self.steps(error, ne, seconds)?;
        (self.se_tstep, self.dt_remap_factor) = (Some(steps.seconds), Some(steps.per_remap));
        Ok(steps)
    }

    fn refuse_other_schemes(&self, error: Blame) -> Result<()> {
        if !self.theta_hydrostatic_mode {
            let message = "this version has only the hydrostatic equations. Set it to true".into();
            return Err(error("theta_hydrostatic_mode", message));
        }
        for (key, value, known) in [
            ("tstep_type", self.tstep_type, &[5][..]),
            ("theta_advect_form", self.theta_advect_form, &[1]),
            ("vert_remap_q_alg", self.vert_remap_q_alg, &[1, 10]),
            ("transport_alg", self.transport_alg, &[0]),
            ("se_limiter_option", self.se_limiter_option, &[9]),
            ("hv_ref_profiles", self.hv_ref_profiles, &[0]),
            ("pgrad_correction", self.pgrad_correction, &[0]),
        ] {
            if !known.contains(&value) {
                let known: Vec<_> = known.iter().map(u32::to_string).collect();
                let message = format!("this version lacks {value}. Use {}", known.join(" or "));
                return Err(error(key, message));
            }
        }
        Ok(())
    }

    fn steps(&self, error: Blame, ne: usize, seconds: f64) -> Result<Steps> {
        let per_transport = self.dt_tracer_factor;
        let unit = self.dt_remap_factor.unwrap_or(per_transport);
        if !unit.is_multiple_of(per_transport) {
            let message = format!(
                "Eulerian transport needs it to divide `dt_remap_factor`, which is {unit}. Use 1 or {unit}"
            );
            return Err(error("dt_tracer_factor", message));
        }
        let longest = self.se_tstep.unwrap_or(default_step(ne));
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
        let doubles = self.dt_remap_factor.is_none() && unit == 1 && per_call.is_multiple_of(2);
        Ok(Steps {
            seconds: step,
            per_call,
            per_remap: if doubles { 2 } else { unit },
            per_transport,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Document;

    fn resolve(ne: usize, seconds: f64, yaml: &str) -> Result<(DynamicsOptions, Steps)> {
        let document = Document::parse("test", &format!("dynamics: {{{yaml}}}"))?;
        let mut options: DynamicsOptions = document.get("dynamics")?;
        options
            .resolve(&|key, message| document.error(key, message), ne, seconds)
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
            assert_eq!((steps.seconds, steps.per_remap), (step, 2));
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
                assert!(steps.seconds <= default_step(ne) * (1.0 + 1e-9));
                assert!(
                    steps.per_call == 1 || seconds / (steps.per_call - 1) as f64 > default_step(ne)
                );
                assert!(steps.per_call.is_multiple_of(steps.per_remap));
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
