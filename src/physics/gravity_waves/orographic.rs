//! The drag of stationary gravity waves from subgrid orography, after McFarlane (1987), with the
//! source layer and the limits of EAM.

use super::{GravityWaves, MeanFlow};
use crate::Result;
use crate::compute::{Backend, Carry, Extent, Field, Kernel, Plan, Real, Tiling, carry};
use crate::constants::GRAVITY;
use crate::physics::column::midpoint;
use crate::physics::column::thermodynamics::density;
use crate::physics::fields::up_to;
use crate::process::Shape::Surface;
use crate::process::{Call, FieldSpec, Role};
use std::f64::consts::PI;

pub const SGH: FieldSpec = FieldSpec::new(
    "sgh",
    Surface,
    "m",
    "standard deviation of subgrid orography on scales above 3 km",
)
.bounds(up_to(1e4));
pub const SURFACE_STRESS: FieldSpec = FieldSpec::new(
    "wind_stress_gw",
    Surface,
    "N/m2",
    "stress of orographic gravity waves on the atmosphere (upward momentum flux)",
)
.vector()
.role(Role::Requested);

/// Lower mountains and slower winds make no waves, m and m/s.
const LEAST_DISPLACEMENT: f64 = 10.0;
const LEAST_WIND: f64 = 2.0;
/// The drag takes at most this share of a layer's wind in a step, and so never reverses it.
const LARGEST_SHARE: f64 = 0.5;
/// 500 m/s a day, before the efficiency.
const LARGEST_DECELERATION: f64 = 500.0 / 86_400.0;

pub fn plan(plan: &mut Plan, call: &Call, options: &GravityWaves, flow: MeanFlow) -> Result<()> {
    let mut scratch = |name| plan.scratch(name, call.tiling, call.levels + 1, 1);
    let drag = OrographicDrag {
        options: options.clone(),
        tiling: call.tiling,
        dt: call.seconds,
        flow,
        sgh: call.field(&SGH),
        height: scratch("z_int")?,
        frequency: scratch("Brunt-Vaisala frequency")?,
        stress: scratch("wave stress")?,
        surface_stress: call.requested(&SURFACE_STRESS),
    };
    plan.launch(drag)
}

carry! {
    /// The mass-weighted means of the layers that the mountains reach, their mass in Pa, and their top interface.
    struct Source { u, v, density, frequency, dp, top }
}

struct OrographicDrag {
    options: GravityWaves,
    tiling: Tiling,
    dt: f64,
    flow: MeanFlow,
    sgh: Field,
    /// These three are at interfaces, in m, 1/s and Pa.
    height: Field,
    frequency: Field,
    stress: Field,
    surface_stress: Option<Field>,
}

impl OrographicDrag {
    fn source<B: Backend>(&self, at: B, displacement: Real<B>) -> Source<B> {
        let sums = at.upward(0..self.flow.levels(), Source::zero(), |k, sums| {
            at.when(at.load(self.height, k + 1).at_most(displacement), sums, |sums| {
                let (air, dp) = (&self.flow.air, at.load(self.flow.air.dp, k));
                Source {
                    u: sums.u + dp * at.load(self.flow.winds.member(0), k),
                    v: sums.v + dp * at.load(self.flow.winds.member(1), k),
                    density: sums.density
                        + dp * density(at.load(air.pressure, k), at.load(air.temperature, k)),
                    frequency: sums.frequency + dp * midpoint(at, self.frequency, k),
                    dp: sums.dp + dp,
                    top: k.real(),
                }
            })
        });
        let [u, v, density, frequency] =
            [sums.u, sums.v, sums.density, sums.frequency].map(|it| it / sums.dp);
        Source { u, v, density, frequency, ..sums }
    }

    /// The stress of a wave that displaces the air by at most this, in Pa. It breaks at the critical Froude number.
    fn wave_stress<B: Backend>(
        &self,
        [density, frequency, wind]: [Real<B>; 3],
        displacement: Real<B>,
    ) -> Real<B> {
        let GravityWaves { efficiency, critical_froude_squared, wavelength, .. } = self.options;
        let amplitude_squared =
            (critical_froude_squared * (wind / frequency).squared()).min(displacement.squared());
        efficiency * PI / wavelength * density * frequency * wind * amplitude_squared
    }
}

impl Kernel for OrographicDrag {
    const NAME: &'static str = "orographic_drag";

    fn extent(&self) -> Extent {
        self.tiling.columns()
    }

    fn run<B: Backend>(&self, at: B) {
        let (levels, winds) = (self.flow.levels(), [0, 1].map(|it| self.flow.winds.member(it)));
        self.flow.air.store_interface_heights(at, self.height);
        at.each_level(0..levels + 1, |k| {
            at.store(self.frequency, k, self.flow.brunt_vaisala(at, k.clamp(0, levels - 1)))
        });
        let displacement = 2.0 * at.load(self.sgh, 0);
        let source = self.source(at, displacement);
        let speed = (source.u.squared() + source.v.squared()).sqrt();
        let has_waves = speed.above(LEAST_WIND) & displacement.above(LEAST_DISPLACEMENT);
        let direction = [source.u, source.v].map(|it| has_waves.select(it / speed, 0.0));
        let along = |k| {
            (direction[0] * at.load(winds[0], k) + direction[1] * at.load(winds[1], k)).max(0.0)
        };

        // The stress is constant until the waves saturate, and zero above a critical level.
        let launched = has_waves
            .select(self.wave_stress([source.density, source.frequency, speed], displacement), 0.0);
        at.upward(0..levels + 1, launched, |k, below| {
            let stress = at.when(has_waves & k.real().below(source.top), below, |below| {
                let [upper, lower] = self.flow.around(k).map(along);
                let density = self.flow.interface_density(at, k);
                let air = [density, at.load(self.frequency, k), 0.5 * (upper + lower)];
                below.min(self.wave_stress(air, f64::INFINITY.into()))
            });
            at.store(self.stress, k, stress);
            stress
        });

        // What a layer cannot take goes to the one below. What reaches the top leaves the model.
        let escaping = at.load(self.stress, 0);
        let deposited = at.downward(0..levels, Real::from(0.0), |k, above| {
            at.when(has_waves, above, |above| {
                let mass = at.load(self.flow.air.dp, k) / GRAVITY;
                let limit = (LARGEST_SHARE / self.dt * along(k))
                    .min(self.options.efficiency * LARGEST_DECELERATION);
                let deceleration =
                    ((at.load(self.stress, k + 1) - escaping - above) / mass).clamp(0.0, limit);
                let change = self.dt * deceleration;
                self.flow.heat(at, k, change * (along(k) - 0.5 * change));
                for (wind, part) in winds.into_iter().zip(direction) {
                    at.store(wind, k, at.load(wind, k) - change * part);
                }
                above + mass * deceleration
            })
        });
        for (field, component) in self.surface_stress.into_iter().flat_map(|it| [(it, 0), (it, 1)])
        {
            at.store(field.member(component), 0, -(deposited * direction[component]));
        }
    }
}
