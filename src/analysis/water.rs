//! Tells from one log whether its run kept its water.

use super::Comparison;
use super::log::Log;
use crate::driver::report::{WATER_TOLERANCE, fortran_number};
use crate::{Error, Result};

pub fn check(log: &Log) -> Result<Comparison> {
    let has_residuals = log.records.iter().any(|record| record.residual.is_some());
    let mut result = if has_residuals { check_residuals(log) } else { check_mass(log)? };
    result.text += &log.note_on_end();
    Ok(result)
}

fn is_leak(relative_change: f64) -> bool {
    relative_change.is_nan() || relative_change.abs() > WATER_TOLERANCE
}

fn check_residuals(log: &Log) -> Comparison {
    let (mut count, mut largest) = (0, 0.0_f64);
    for record in &log.records {
        let Some(residual) = &record.residual else { continue };
        let value = residual.item.value;
        if is_leak(value) {
            let process = residual.item.process.as_ref();
            return Comparison::different(format!(
                "Water is not kept at {}:\n  water residual {value:.3e}{}; the limit is {WATER_TOLERANCE:e}\n",
                log.place(record, residual.line),
                process.map_or(String::new(), |process| format!(" in process {process}")),
            ));
        }
        (count, largest) = (count + 1, largest.max(value.abs()));
    }
    Comparison::same(format!(
        "Water is kept: the largest residual up to report {count} is {largest:.3e}; \
         the limit is {WATER_TOLERANCE:e}.\n"
    ))
}

fn check_mass(log: &Log) -> Result<Comparison> {
    let mut previous = None;
    for record in &log.records {
        let Some(vapour) = record.tracers.first().filter(|tracer| tracer.item.number == 1) else {
            continue;
        };
        let mass = vapour.item.values.mass;
        let before = previous.replace(mass).unwrap_or(mass);
        let change = (mass - before) / before.abs();
        if mass != before && is_leak(change) {
            let percent = if change.abs() >= 1e-4 {
                format!(" ({:+.2}%)", 100.0 * change)
            } else {
                String::new()
            };
            return Ok(Comparison::different(format!(
                "The qv mass first changes at {}:\n  from {} to {}, relative {change:.3e}{percent}\n\
                 This log has no water residuals, so physics may explain it: \
                 evaporation and condensation change qv too.\n",
                log.place(record, vapour.line),
                fortran_number(before),
                fortran_number(mass),
            )));
        }
    }
    match previous {
        Some(mass) => Ok(Comparison::same(format!(
            "The qv mass stays at {}: no report changes it by more than {WATER_TOLERANCE:e} of that.\n",
            fortran_number(mass)
        ))),
        None => Err(Error::input(format!(
            "{} has neither `qv(  1)=` nor `water residual` lines. Give the whole log",
            log.path.display()
        ))),
    }
}
