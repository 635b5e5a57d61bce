//! SHOC and P3 within the CRM. They are the host's own processes, called on the CRM's cells.

use super::Crm;
use super::dynamics::Flow;
use super::fields::PREFIX;
use super::grid::{Grid, VERTICAL};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Fill, Kernel, Plan, Section};
use crate::constants::GRAVITY;
use crate::grid::Space;
use crate::physics::fields::*;
use crate::physics::surface::{SURF_EVAP, SURF_MOM_FLUX, SURF_SENS_FLUX};
use crate::process::standard::*;
use crate::process::{Call, Declaration, Entry, FieldSpec, Process, Registry};

/// The surface stress over the host's wind is a drag coefficient only above this speed, m/s.
const MIN_WIND_SPEED: f64 = 0.1;

/// The host's fields that each cell gets a copy of.
pub fn inherited(options: &Crm) -> Vec<FieldSpec> {
    let mut specs = vec![P_MID, PSEUDO_DENSITY];
    specs.extend(
        options.running_shoc().into_iter().flat_map(|_| [P_INT, SURF_EVAP, SURF_SENS_FLUX]),
    );
    if let Some(p3) = options.running_p3() {
        specs.extend(
            [P_DRY_MID, PSEUDO_DENSITY_DRY].into_iter().chain(p3.do_prescribed_ccn.then_some(NCCN)),
        );
    }
    specs
}

pub struct Physics {
    /// The fields on the cells, by the names that the schemes know them by.
    registry: Registry,
    /// On the host's tiles, kg/m2/s.
    drag: Field,
}

impl Physics {
    /// Plans the start of a call. `scalars` has all of the CRM's.
    pub fn start(
        plan: &mut Plan,
        call: &Call,
        options: &Crm,
        grid: Grid,
        scalars: Field,
    ) -> Result<Self> {
        let mut specs = vec![
            CLDFRAC_LIQ,
            EFF_RADIUS_QC,
            EFF_RADIUS_QI,
            PRECIP_LIQ_SURF_MASS,
            PRECIP_ICE_SURF_MASS,
        ];
        let declarations = [
            options.running_shoc().map(|it| it.declare()),
            options.running_p3().map(|it| it.declare()),
        ];
        for Declaration { reads, updates, computes, .. } in declarations.into_iter().flatten() {
            specs.extend([reads, updates, computes].concat());
        }
        let (inherited, mut entries) = (inherited(options), Vec::<Entry>::new());
        for spec in specs {
            if entries.iter().any(|it| it.spec.name == spec.name) {
                continue;
            }
            let field = match call.registry.find(Space::Columns, &format!("{PREFIX}{}", spec.name))
            {
                Some(state) if state.spec.shape.subcolumns().is_some() => {
                    state.stored.on(grid.cells)
                }
                _ => {
                    let field = plan.scratch(
                        spec.label(),
                        grid.cells,
                        spec.shape.levels(grid.levels),
                        spec.components,
                    )?;
                    // P3 takes a cell to be uniform, as in E3SM-MMF, where SHOC's fractions dried the model.
                    let constants = [(CELL_SIZE.name, grid.dx), (CLDFRAC_TOT.name, 1.0)];
                    let constant = constants.iter().find(|it| it.0 == spec.name);
                    let value = constant.map_or(spec.default_value, |it| it.1);
                    let is_inherited = inherited.iter().any(|it| it.name == spec.name);
                    match is_inherited {
                        true => {
                            plan.launch(Inherit { grid, from: call.field(&spec), to: field })?
                        }
                        false => plan.launch(Fill { tiling: grid.cells, field, value })?,
                    }
                    // SHOC may change the evaporation, but no scheme changes these profiles.
                    let is_uniform = (is_inherited || constant.is_some()) && field.levels() > 1;
                    if is_uniform { field.uniform_over(grid.count()) } else { field }
                }
            };
            entries.push(Entry::new(spec, Space::Columns, field));
        }
        let drag = plan.scratch("drag coefficient", grid.host, 1, 1)?;
        if options.running_shoc().is_some() {
            let [winds, stress] = [HORIZ_WINDS, SURF_MOM_FLUX].map(|it| call.field(&it));
            let mountain_drag = call.optional(&SURF_DRAG_COEFF_TMS);
            plan.launch(DragCoefficient { grid, winds, stress, mountain_drag, drag })?;
        }
        let Registry { all_weights, ref data, .. } = *call.registry;
        Ok(Self {
            drag,
            registry: Registry {
                entries,
                all_tracers: [scalars.members_from(1); 2],
                all_weights,
                data: data.clone(),
            },
        })
    }

    pub fn field(&self, spec: &FieldSpec) -> Field {
        self.registry
            .find(Space::Columns, &spec.name)
            .expect("a scheme that runs has its fields")
            .stored
    }

    /// Plans a call of a scheme on the cells. `call` has their tiles, levels and substep.
    fn plan_scheme(&self, plan: &mut Plan, call: &Call, scheme: &dyn Process) -> Result<()> {
        scheme
            .plan(plan, &Call { declaration: &scheme.declare(), registry: &self.registry, ..*call })
    }

    /// The section of each scheme that runs, with its name. `cells` is a call on the cells.
    pub fn sections(
        &self,
        plan: &mut Plan,
        cells: &Call,
        options: &Crm,
        flow: Flow,
    ) -> Result<Vec<(&'static str, Section)>> {
        let (grid, drag, mut sections) = (flow.grid, self.drag, Vec::new());
        if let Some(shoc) = options.running_shoc() {
            let section = plan.section(|plan| {
                let [centred, omega, stress] =
                    [HORIZ_WINDS, OMEGA, SURF_MOM_FLUX].map(|it| self.field(&it));
                let before =
                    plan.scratch("winds before SHOC", grid.cells, grid.levels, grid.axes())?;
                plan.launch(ToCentres { flow, drag, centred, before, omega, stress })?;
                self.plan_scheme(plan, cells, shoc)?;
                plan.launch(ToFaces { flow, centred, before })
            })?;
            sections.push(("shoc", section));
        }
        if let Some(p3) = options.running_p3() {
            sections.push(("p3", plan.section(|plan| self.plan_scheme(plan, cells, p3))?));
        }
        Ok(sections)
    }
}

/// Copies the lowest levels of a host's field to each of its cells.
struct Inherit {
    grid: Grid,
    from: Field,
    to: Field,
}

impl Kernel for Inherit {
    const NAME: &'static str = "crm_inherit";

    fn extent(&self) -> Extent {
        self.grid.cells.levels(self.to.levels())
    }

    fn run<B: Backend>(&self, at: B) {
        let level = at.level() + (self.from.levels() - self.to.levels()) as isize;
        at.store(self.to, at.level(), self.grid.of_column(at, self.from, level));
    }
}

/// The host's surface stress over its lowest wind, kg/m2/s.
struct DragCoefficient {
    grid: Grid,
    winds: Field,
    stress: Field,
    mountain_drag: Option<Field>,
    drag: Field,
}

impl Kernel for DragCoefficient {
    const NAME: &'static str = "crm_drag_coefficient";

    fn extent(&self) -> Extent {
        self.grid.host.levels(1)
    }

    fn run<B: Backend>(&self, at: B) {
        let magnitude = |vector: Field| {
            let [x, y] = [0, 1].map(|n| at.load(vector.member(n), vector.levels() - 1));
            (x.squared() + y.squared()).sqrt()
        };
        let drag = magnitude(self.stress) / magnitude(self.winds).max(MIN_WIND_SPEED);
        at.store(
            self.drag,
            at.level(),
            self.mountain_drag.map_or(drag, |it| drag + at.load(it, 0)),
        );
    }
}

/// The winds at the cells' centres, and the surface stress on each cell's own wind.
struct ToCentres {
    flow: Flow,
    drag: Field,
    centred: Field,
    /// A copy that SHOC does not change. A two-dimensional CRM needs none of `v`, which is centred already.
    before: Field,
    omega: Field,
    stress: Field,
}

impl Kernel for ToCentres {
    const NAME: &'static str = "crm_winds_to_centres";

    fn extent(&self) -> Extent {
        self.flow.grid.cells.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let flow @ Flow { grid, winds, .. } = &self.flow;
        let centred = |axis: usize, k| {
            0.5 * (at.load(winds.member(axis), k) + grid.along(at, winds.member(axis), axis, 1, k))
        };
        at.each_level(0..grid.levels, |k| {
            for axis in 0..VERTICAL {
                let wind = centred(axis, k);
                at.store(self.centred.member(axis), k, wind);
                if axis < grid.axes() {
                    at.store(self.before.member(axis), k, wind);
                }
            }
            let mass_flux =
                0.5 * (flow.mass_flux(at, *winds, k, 0) + flow.mass_flux(at, *winds, k, 1));
            at.store(self.omega, k, -GRAVITY * mass_flux);
        });
        at.serially(|| {
            for axis in 0..VERTICAL {
                let wind = centred(axis, (grid.levels - 1).into());
                at.store(self.stress.member(axis), 0, -grid.of_column(at, self.drag, 0) * wind);
            }
        });
    }
}

/// Each face takes the mean of SHOC's changes of the wind in the two cells beside it.
struct ToFaces {
    flow: Flow,
    centred: Field,
    before: Field,
}

impl Kernel for ToFaces {
    const NAME: &'static str = "crm_winds_to_faces";

    fn extent(&self) -> Extent {
        self.flow.grid.each_cell()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Flow { grid, winds, .. }, k) = (&self.flow, at.level());
        for axis in 0..VERTICAL {
            let before = if axis < grid.axes() { self.before } else { *winds };
            let change = |steps| {
                grid.along(at, self.centred.member(axis), axis, steps, k)
                    - grid.along(at, before.member(axis), axis, steps, k)
            };
            at.store(
                winds.member(axis),
                k,
                (change(-1) + change(0)).mul_add(0.5, at.load(winds.member(axis), k)),
            );
        }
    }
}
