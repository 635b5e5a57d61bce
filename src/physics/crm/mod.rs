//! `crm`: the multiscale modelling framework (MMF), or superparameterization. A small cloud-resolving
//! model (CRM) in each column takes the place of its turbulence, convection and cloud schemes
//! (Grabowski 2001; Khairoutdinov and Randall 2001). docs/science/crm.md has the equations.
//!
//! This file declares the process, and gives the order of a call.

mod base_state;
mod dynamics;
mod feedback;
mod fields;
mod forcing;
mod grid;
mod groups;
mod means;
mod options;
mod physics;
mod start;
#[cfg(test)]
mod tests;

pub use groups::RadiationGroups;
#[cfg(test)]
pub use options::Bubble;
pub use options::Crm;

use super::column::MoistAir;
use super::fields::*;
use super::surface::{SURF_EVAP, SURF_MOM_FLUX, SURF_SENS_FLUX};
use crate::compute::{Field, LANES, Plan, Section, Stage};
use crate::grid::{Levels, Space};
use crate::process::standard::{COLUMN_NUMBER, HORIZ_WINDS, QV, T_MID};
use crate::process::{
    Action, Bounds, Call, CheckFields, Data, Declaration, Effect, Entry, FieldCheck, Process,
    UnusedKeys,
};
use crate::{Error, Result};
use base_state::{BaseState, SetBaseState};
use dynamics::{Dynamics, Flow, Solver};
use feedback::{Feedback, SurfaceExchange};
use fields::{DIAGNOSTICS, DRY_SCALARS, SCALARS, TURBULENCE, WINDS, scalar, spec};
use forcing::{Forcing, SetForcing};
use grid::Grid;
use groups::GroupMeans;
use means::{HostColumn, LevelMeans, Statistics};
use physics::Physics;
use start::Start;

impl Process for Crm {
    fn declare(&self) -> Declaration {
        let (groups, has_shoc) = (RadiationGroups::of(self), self.running_shoc().is_some());
        let state = [&SCALARS[..], &WINDS, &TURBULENCE]
            .concat()
            .into_iter()
            .map(|it| spec(it, self.cells()));
        let mut computes =
            Vec::from_iter(state.chain(groups.inputs.map(|it| it.1)).chain(DIAGNOSTICS));
        computes.extend([
            PRECIP_LIQ_SURF_MASS,
            PRECIP_ICE_SURF_MASS,
            CLDFRAC_TOT,
            EFF_RADIUS_QC,
            EFF_RADIUS_QI,
        ]);
        let mut reads = [physics::inherited(self), vec![COLUMN_NUMBER]].concat();
        let (mut updates, mut may_read) =
            (vec![T_MID, HORIZ_WINDS, QV, QC, QR, QI], vec![groups.heating]);
        updates.extend(CRM_VARIANCES.into_iter().filter(|_| self.variance_transport));
        if let Some(shoc) = self.running_shoc() {
            reads.push(SURF_MOM_FLUX);
            may_read.extend(shoc.apply_tms.then_some(SURF_DRAG_COEFF_TMS));
            computes.extend([SURF_EVAP_MASS, PBL_HEIGHT]);
        }
        let effects: &[_] = match has_shoc {
            true => &[Effect::SurfaceFluxes, Effect::DeepConvection],
            false => &[Effect::DeepConvection],
        };
        Declaration { reads, may_read, updates, computes, effects, ..Declaration::PHYSICS }
    }

    fn data(&self, columns: usize) -> Result<Data> {
        self.running_p3().map_or(Ok(Data::default()), |it| it.data(columns))
    }

    fn unused_keys(&self) -> Vec<UnusedKeys> {
        UnusedKeys::of_options(&[(self.noise == 0.0, &["seed"], "`noise` is 0")])
    }

    fn refusal(
        &self,
        levels: &Levels,
        columns: usize,
        seconds: f64,
    ) -> Option<(&'static str, String)> {
        self.grid_fault(levels, columns, seconds)
    }

    fn layout_keys(&self) -> &'static [&'static str] {
        &["nx", "ny", "levels", "orientation", "radiation_groups"]
    }

    fn outline(&self, seconds: f64) -> String {
        let (Self { nx, ny, dx, levels, .. }, (count, dt)) = (self, self.substeps(seconds));
        format!(", {nx} x {ny} cells of {dx} m on {levels} levels, {count} substeps of {dt} s")
    }

    fn heat_inputs(&self, call: &Call) -> Vec<(Field, usize, f64)> {
        Vec::from_iter(self.running_shoc().map(|_| (call.field(&SURF_SENS_FLUX), 0, 1.0)))
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        // A file that is replayed has not been through `refusal`.
        if self.levels > call.levels {
            return Err(Error::input(format!(
                "the columns have {} levels. Lower `crm.levels` to that",
                call.levels
            )));
        }
        let (grid, (substeps, dt)) =
            (Grid::new(plan, self, call.tiling, call.levels), self.substeps(call.seconds));
        let (solver, places) = (Solver::new(plan, grid), start::cell_places(plan, grid));
        let reference_pressures =
            call.reference_pressures.get(grid.levels_above as usize..).unwrap_or_default();
        let of_profiles = Call { levels: grid.levels, reference_pressures, ..*call };
        let of_cells = Call { seconds: dt, tiling: grid.cells, ..of_profiles };
        let state @ [scalars, winds] = [&SCALARS[..], &WINDS].map(|rows| {
            let fields = rows.iter().map(|&it| call.field(&spec(it, self.cells())));
            Field::joined(&Vec::from_iter(fields)).on(grid.cells)
        });

        // 1. The base state, new CRMs, and the forcing.
        let base = BaseState::scratch(plan, &of_profiles)?;
        plan.launch(SetBaseState {
            grid,
            air: MoistAir::declared(call),
            sponge_fraction: self.sponge_fraction,
            base,
        })?;
        let is_dry = self.running_shoc().is_none() && self.running_p3().is_none();
        let advected = if is_dry { scalars.first_members(DRY_SCALARS) } else { scalars };
        let flow = Flow { grid, base, winds, scalars: advected, diffusivity: self.diffusivity };
        let host = HostColumn::declared(call, self.variance_transport);
        let (column_number, old_temperature) =
            (call.field(&COLUMN_NUMBER), plan.scratch("old temperature", grid.host, 1, 1)?);
        Start { options: self.clone(), flow, host, column_number, places, old_temperature }
            .plan(plan)?;
        let forcing = Forcing {
            grid,
            base,
            statistics: Statistics::scratch(plan, grid)?,
            host,
            acceleration: self.acceleration,
            substeps,
            dt,
            heating: self.group_heating(plan, call, grid),
            increments: plan.scratch("forcing", grid.host, grid.levels, 7)?,
            previous: plan.scratch("previous means", grid.host, grid.levels, 6)?,
            stored: plan.scratch("precipitation stored", grid.host, grid.levels, 2)?,
        };
        let means = LevelMeans::new(grid, state, forcing.statistics);
        plan.launch(means)?;
        plan.launch(SetForcing { forcing, old_temperature, has_bubble: self.bubble.is_some() })?;

        // 2. The substeps.
        let physics = Physics::start(plan, call, self, grid, scalars)?;
        let dynamics = Dynamics::plan(plan, self, flow, &solver, dt)?;
        // Only the last substep's diagnostics are read.
        let [earlier, last] = [false, true].map(|needs_diagnostics| {
            physics.sections(plan, &Call { needs_diagnostics, ..of_cells }, self, flow)
        });
        let mut parts = [earlier?, last?];
        let closing = plan
            .section(|plan| plan.launch(means).and_then(|()| forcing.plan_substep(plan, state)))?;
        parts.iter_mut().for_each(|it| it.push(("forcing", closing.clone())));
        let check = self.temperature_check(plan, call)?;
        for substep in 1..=substeps {
            let parts = &parts[usize::from(substep == substeps)];
            let others = parts.iter().map(|(part, section)| (*part, std::slice::from_ref(section)));
            for (part, sections) in
                [("dynamics", dynamics.sections(substep))].into_iter().chain(others)
            {
                sections
                    .iter()
                    .chain([&check])
                    .for_each(|it| plan.run(it, Stage { substep, part }));
            }
        }

        // 3. The feedback.
        plan.launch(means)?;
        let both = |spec| [physics.field(&spec), call.field(&spec)];
        plan.launch(Feedback {
            forcing,
            seconds: call.seconds,
            surface: self.running_shoc().map(|_| SurfaceExchange {
                evaporation: call.field(&SURF_EVAP),
                sensible_heat_flux: call.field(&SURF_SENS_FLUX),
                evaporation_mass: call.field(&SURF_EVAP_MASS),
                pbl_heights: both(PBL_HEIGHT),
            }),
            precipitation: [PRECIP_LIQ_SURF_MASS, PRECIP_ICE_SURF_MASS].map(both),
            subcycles: dynamics.subcycles,
            diagnostics: DIAGNOSTICS.map(|it| call.field(&it)),
        })?;
        self.plan_clouds(plan, call, scalars, &physics)
    }
}

impl Crm {
    /// The groups' radiative heating, if a process computes it, and the map from a cell to its group.
    fn group_heating(
        &self,
        plan: &mut Plan,
        call: &Call,
        grid: Grid,
    ) -> Option<(Field, crate::compute::Map)> {
        let heating = call.optional(&RadiationGroups::of(self).heating)?;
        let (groups, size) =
            (plan.subcolumn_tiles(grid.host, self.groups()), grid.count() / self.radiation_groups);
        let entries = (0..grid.count()).map(|cell| [cell / size; LANES]).collect();
        Some((heating.on(groups), plan.subcolumn_map([grid.cells, groups], entries)))
    }

    /// Follows each part of a substep, so that a failure names that part. Bounds that only warn or
    /// repair are left to the check after the call.
    fn temperature_check(&self, plan: &mut Plan, call: &Call) -> Result<Section> {
        let entry = call.registry.find(Space::Columns, SCALARS[scalar::TEMPERATURE].0);
        let (tiling, mut entry): (_, Entry) =
            entry.expect("it was declared").tiled(plan, call.tiling);
        if entry.spec.bounds.action != Action::Fail {
            entry.spec.bounds = Bounds::NONE;
        }
        let (fields, weights) =
            (vec![FieldCheck::new(plan, &entry)], call.registry.weights(Space::Columns));
        plan.section(|plan| plan.launch(CheckFields { tiling, fields, weights }))
    }

    /// Plans what the radiation needs of each group, and the cloud properties of the whole column.
    fn plan_clouds(
        &self,
        plan: &mut Plan,
        call: &Call,
        scalars: Field,
        physics: &Physics,
    ) -> Result<()> {
        let [t, qv, qc, qi] = [scalar::TEMPERATURE, scalar::VAPOUR, scalar::CLOUD, scalar::ICE]
            .map(|it| scalars.member(it));
        let [fraction, liquid, ice] =
            [CLDFRAC_LIQ, EFF_RADIUS_QC, EFF_RADIUS_QI].map(|it| physics.field(&it));
        let (cells, levels) = ([t, qv, qc, qi, fraction, liquid, ice], self.levels);
        let tiling = plan.subcolumn_tiles(call.tiling, self.groups());
        let means = RadiationGroups::of(self).inputs.map(|it| Some(call.field(&it.1).on(tiling)));
        plan.launch(GroupMeans { tiling, levels, cells, means })?;
        let [fraction, liquid, ice] =
            [CLDFRAC_TOT, EFF_RADIUS_QC, EFF_RADIUS_QI].map(|it| Some(call.field(&it)));
        plan.launch(GroupMeans {
            tiling: call.tiling,
            levels,
            cells,
            means: [None, None, None, None, fraction, liquid, ice],
        })
    }
}
