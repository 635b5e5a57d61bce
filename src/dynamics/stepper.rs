//! The `dynamics` process: Runge-Kutta stages, then viscosity, for each step of a tracer interval.

use super::Dycore;
use super::equations::Stage;
use super::state::AirFields;
use super::transport::Average;
use crate::Result;
use crate::compute::{CopyField, Field, Plan};
use crate::grid::Space;
use crate::process::standard::{HORIZ_WINDS, PS, T_MID};
use crate::process::{Call, Declaration, Process};

/// One row of a low-storage Runge-Kutta scheme:
/// `u_i = start u_0 + first u_1 + step dt N(u_(i-1))`.
struct Row {
    start: f64,
    first: f64,
    step: f64,
    /// The weight of `N(u_(i-1))` in the whole step, which the tracers' mass flux must share.
    in_result: f64,
}

/// Five stages, third order, with the longest stable step for waves (Kinnmark and Gray 1984, as
/// in Guerra and Ullrich 2016): HOMME's `tstep_type` 5.
const KGU35: [Row; 5] = [
    Row { start: 1.0, first: 0.0, step: 1.0 / 5.0, in_result: 0.25 },
    Row { start: 1.0, first: 0.0, step: 1.0 / 5.0, in_result: 0.0 },
    Row { start: 1.0, first: 0.0, step: 1.0 / 3.0, in_result: 0.0 },
    Row { start: 1.0, first: 0.0, step: 2.0 / 3.0, in_result: 0.0 },
    Row { start: -0.25, first: 1.25, step: 3.0 / 4.0, in_result: 0.75 },
];

pub struct Stepper(pub Dycore);

impl Process for Stepper {
    fn declare(&self) -> Declaration {
        let updates = vec![PS, HORIZ_WINDS, T_MID];
        Declaration { space: Space::Elements, updates, ..Declaration::PHYSICS }
    }

    fn plan(&self, plan: &mut Plan, _: &Call) -> Result<()> {
        let Dycore { state, steps, viscosity, motion, .. } = self.0;
        let layout = &state.layout;
        let mut lend = || AirFields::scratch(plan, layout, layout.levels);
        let buffers = [lend()?, lend()?, lend()?];
        plan.launch(CopyField {
            tiling: layout.elements,
            from: state.air.dp,
            to: motion.start_dp,
        })?;

        for step in 0..steps.per_transport {
            // The first stage's result stays, for the last; the others take turns.
            let mut from = None;
            for (number, row) in KGU35.iter().enumerate() {
                let to = if number == 0 { buffers[0] } else { buffers[1 + number % 2] };
                let weight = row.in_result / steps.per_transport as f64;
                let opens = step == 0 && number == 0;
                plan.launch(Stage {
                    state,
                    from: from.replace(to),
                    to,
                    seconds: row.step * steps.seconds,
                    start_weight: row.start,
                    first: (row.first != 0.0).then_some((buffers[0], row.first)),
                    mass_flux: (weight != 0.0).then_some(Average {
                        field: motion.mass_flux,
                        weight,
                        opens,
                    }),
                })?;
            }
            viscosity.plan(plan, &self.0, step, [buffers[1], buffers[2]])?;
        }
        Ok(())
    }

    /// Until `transport` catches up, the tracers lie on the layers of the interval's start.
    fn tracer_thickness(&self) -> Option<Field> {
        Some(self.0.motion.start_dp)
    }
}

#[cfg(test)]
mod tests {
    use super::KGU35;

    fn step(start: f64, seconds: f64, tendency: impl Fn(f64) -> f64) -> f64 {
        let (mut first, mut last, mut by_weights) = (None, start, start);
        for row in &KGU35 {
            by_weights += row.in_result * seconds * tendency(last);
            last = row.start * start
                + row.first * first.unwrap_or(0.0)
                + row.step * seconds * tendency(last);
            first.get_or_insert(last);
        }
        assert!((last - by_weights).abs() < 1e-14);
        last
    }

    #[test]
    fn the_scheme_is_third_order_on_a_nonlinear_equation() {
        // y' = -y^2 from y = 1 gives 1/2 at t = 1.
        let error = |steps: u32| {
            ((0..steps).fold(1.0, |y, _| step(y, 1.0 / f64::from(steps), |y| -y * y)) - 0.5).abs()
        };
        let order = (error(64) / error(128)).log2();
        assert!((order - 3.0).abs() < 0.1, "order {order}");
    }
}
