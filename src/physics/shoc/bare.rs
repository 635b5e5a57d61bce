//! SHOC on the arguments of E3SM's `shoc_main`.

use super::Shoc;
use super::boundary_height::{HIGHEST_TOP, searched_levels};
use super::closure::*;
use super::moments::MOST_SKEWED;
use super::turbulence::{FRIGID_COEFFICIENT, LONGEST, MOST_TKE, SHORTEST, SLOWEST};
use crate::Result;
use crate::compute::{Backend, Extent, Index, Kernel, Plan, Real};
use crate::constants::GRAVITY;
use crate::constants::physics::{HEAT_CAPACITY, VON_KARMAN};
use crate::physics::column::sum_levels;
use crate::physics::{BareScheme, is_as_in_eamxx};
use crate::process::{Call, Declaration, Process, field_group};

pub const BARE: BareScheme = BareScheme {
    name: "shoc",
    constants: &[
        ("nadv", 1.0),
        ("zvir", VIRTUAL_FACTOR),
        ("karman", VON_KARMAN),
        ("coeff_kh_stable", FRIGID_COEFFICIENT),
        ("coeff_km_stable", FRIGID_COEFFICIENT),
        ("mintke", LEAST_TKE),
        ("maxtke", MOST_TKE),
        ("minlen", SHORTEST),
        ("maxlen", LONGEST),
        ("maxiso", SLOWEST),
        ("w3clip", MOST_SKEWED),
        ("ustar_min", LEAST_FRICTION),
        ("pblmaxp", HIGHEST_TOP),
    ],
    build: |document, _| {
        let reproduce_eamxx_errors = is_as_in_eamxx(document, "shoc")?;
        Ok(Box::new(Bare(Shoc { reproduce_eamxx_errors, ..document.get("shoc")? })))
    },
    carried: &["thv"],
};

field_group! {
    pub struct Cell {
        /// length of the cell to the east
        length: "host_dx", Surface, "m";
        /// length of the cell to the north
        width: "host_dy", Surface, "m";
        /// surface geopotential
        geopotential: "phis", Surface, "m2/s2";
        /// upward flux of the tracer at the surface
        tracer_flux: "wtracer_sfc", Surface, "m/s";
    }
}

field_group! {
    pub struct Carried {
        /// dry static energy
        static_energy: "host_dse", Midpoints, "J/kg";
        /// passive tracer
        tracer: "qtracers", Midpoints, "kg/kg";
    }
}

field_group! {
    pub struct Fixed {
        /// energy that the fixer added to the column
        energy: "fixer_energy", Surface, "J/m2";
    }
}

struct Bare(Shoc);

impl Process for Bare {
    fn declare(&self) -> Declaration {
        let (renewed, given): (Vec<_>, _) =
            Given::specs().into_iter().partition(|spec| BARE.carried.contains(&&*spec.name));
        Declaration {
            reads: [given, Pressures::specs(), Cell::specs()].concat(),
            updates: [Air::specs(), Carried::specs(), renewed].concat(),
            computes: [Results::specs(), Moments::specs(), Fixed::specs()].concat(),
            ..Declaration::PHYSICS
        }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let (air, carried) = (Air::declared(call), Carried::declared(call));
        let closure = Closure {
            options: self.0.clone(),
            tiling: call.tiling,
            levels: call.levels,
            seconds: call.seconds,
            searched_levels: searched_levels(call.reference_pressures),
            refuses_cold_plumes: false,
            temperature: plan.scratch("temperature", call.tiling, call.levels, 1)?,
            cell_size: plan.scratch("cell size", call.tiling, 1, 1)?,
            pressures: Pressures::declared(call),
            given: Given::declared(call),
            air,
            results: Results::declared(call),
            moments: Moments::declared(call),
        };
        let cell = Cell::declared(call);
        let convert = |fixed| Convert { closure: closure.clone(), cell, carried, fixed };
        plan.launch(convert(None))?;
        let scalars = [air.liquid_theta, air.total_water, air.tke, carried.tracer];
        closure.plan(plan, &scalars, &[air.east, air.north])?;
        plan.launch(convert(Some(Fixed::declared(call))))
    }
}

struct Convert {
    closure: Closure,
    cell: Cell,
    carried: Carried,
    /// After the call.
    fixed: Option<Fixed>,
}

impl Convert {
    fn geopotential<B: Backend>(&self, at: B, k: Index<B>) -> Real<B> {
        GRAVITY * at.load(self.closure.given.midpoint_height, k)
            + at.load(self.cell.geopotential, 0)
    }

    fn before<B: Backend>(&self, at: B) {
        let (Self { closure, cell, carried, .. }, lowest) = (self, self.closure.lowest());
        at.each_level(0..closure.levels, |k| {
            let enthalpy = at.load(carried.static_energy, k) - self.geopotential(at, k);
            at.store(closure.temperature, k, enthalpy / HEAT_CAPACITY);
        });
        at.store(closure.cell_size, 0, (at.load(cell.length, 0) * at.load(cell.width, 0)).sqrt());
        let entering = closure.seconds * closure.surface_density(at) * at.load(cell.tracer_flux, 0);
        let gain = GRAVITY * entering / at.load(closure.pressures.dp, lowest);
        at.store(carried.tracer, lowest, at.load(carried.tracer, lowest) + gain);
    }

    fn after<B: Backend>(&self, at: B, fixed: Fixed) {
        let closure @ Closure { air, given, .. } = &self.closure;
        let added = sum_levels(at, at.array("terms", closure.levels), |k| {
            let (temperature, unfixed) =
                (at.load(closure.temperature, k), closure.mean_temperature(at, k));
            at.store(
                self.carried.static_energy,
                k,
                HEAT_CAPACITY * temperature + self.geopotential(at, k),
            );
            let liquid = at.load(air.liquid, k);
            let lightness = 1.0 + VIRTUAL_FACTOR * (at.load(air.total_water, k) - liquid) - liquid;
            at.store(given.virtual_theta, k, unfixed * at.load(given.inverse_exner, k) * lightness);
            (temperature - unfixed) * at.load(closure.pressures.dp, k)
        });
        at.store(fixed.energy, 0, HEAT_CAPACITY / GRAVITY * added);
    }
}

impl Kernel for Convert {
    const NAME: &'static str = "shoc_bare";

    fn extent(&self) -> Extent {
        self.closure.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        match self.fixed {
            None => self.before(at),
            Some(fixed) => self.after(at, fixed),
        }
    }
}
