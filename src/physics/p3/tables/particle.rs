//! The mass, area, shape and speed of one ice particle (Morrison and Milbrandt 2015).

use libm::pow;
use std::f64::consts::{FRAC_PI_4, FRAC_PI_6};

/// The air of the table, at 600 hPa and 253.15 K, with the constants that E3SM's was made with.
const GRAVITY: f64 = 9.861;
const TEMPERATURE: f64 = 253.15;
const AIR_DENSITY: f64 = 60_000.0 / (287.15 * TEMPERATURE);

/// `mass = coefficient D^exponent`, in SI units.
#[derive(Clone, Copy)]
pub struct Law {
    pub coefficient: f64,
    pub exponent: f64,
}

/// Unrimed aggregates (Brown and Francis 1995).
const AGGREGATE: Law = Law { coefficient: 0.0121, exponent: 1.9 };
const AGGREGATE_CAPACITANCE: f64 = 0.48;

impl Law {
    fn sphere(density: f64) -> Self {
        Self { coefficient: FRAC_PI_6 * density, exponent: 3.0 }
    }

    fn mass(self, diameter: f64) -> f64 {
        self.coefficient * pow(diameter, self.exponent)
    }

    /// The diameter at which both give one mass.
    fn meets(self, other: Self) -> f64 {
        pow(self.coefficient / other.coefficient, 1.0 / (other.exponent - self.exponent))
    }
}

#[derive(Clone, Copy)]
pub struct Particle {
    /// Its largest extent, m.
    pub diameter: f64,
    pub mass: f64,
    /// Projected, m2.
    pub area: f64,
    /// Over that of a sphere.
    pub capacitance: f64,
    pub speed: f64,
}

/// The four kinds of particle in ice with given rime, from the smallest: solid spheres, unrimed
/// aggregates, graupel, and aggregates that rime has partly filled in.
pub struct Habits {
    pub laws: [Law; 4],
    /// The diameters that part them, from 0 to infinity.
    pub bounds: [f64; 5],
}

impl Habits {
    pub fn new(rime_density: f64, rime_fraction: f64) -> Self {
        let (solid, mut density) = (Law::sphere(900.0), rime_density);
        let rimed = Law { coefficient: AGGREGATE.coefficient / (1.0 - rime_fraction), ..AGGREGATE };
        let mut graupel = [AGGREGATE.meets(Law::sphere(density)), f64::INFINITY];
        if rime_fraction == 0.0 {
            graupel[0] = f64::INFINITY;
        }
        // Graupel's density depends on the range of its sizes. As in E3SM's table, the iteration
        // ends at a change of 1%, and the range stays one round behind.
        let mut is_settled = rime_fraction == 0.0 || rime_fraction == 1.0;
        while !is_settled {
            graupel = [AGGREGATE, rimed].map(|law| law.meets(Law::sphere(density)));
            let [first, last] = graupel.map(|diameter| pow(diameter, AGGREGATE.exponent - 2.0));
            let unrimed = AGGREGATE.coefficient / FRAC_PI_6 * (last - first)
                / ((AGGREGATE.exponent - 2.0) * (graupel[1] - graupel[0]));
            let next = rime_fraction * rime_density + (1.0 - rime_fraction) * unrimed;
            (is_settled, density) = ((density / next - 1.0).abs() < 0.01, next);
        }
        // Rime that is as dense as solid ice leaves no room for aggregates.
        let smallest = AGGREGATE.meets(solid);
        Self {
            laws: [solid, AGGREGATE, Law::sphere(density), rimed],
            bounds: [0.0, smallest, graupel[0].max(smallest), graupel[1], f64::INFINITY],
        }
    }

    pub fn particle(&self, diameter: f64) -> Particle {
        let habit = self.bounds[1..].iter().take_while(|&&bound| bound < diameter).count();
        let mass = self.laws[habit].mass(diameter);
        // How far it has come from an aggregate to a sphere.
        let roundness = match habit {
            1 => 0.0,
            3 => {
                let unrimed = AGGREGATE.mass(diameter);
                (mass - unrimed) / (self.laws[2].mass(diameter) - unrimed)
            }
            _ => 1.0,
        };
        // Mitchell (1996), in centimetres.
        let open = 1e-4 * 0.2285 * pow(100.0 * diameter, 1.88);
        let area = open + roundness * (FRAC_PI_4 * diameter * diameter - open);
        let capacitance = AGGREGATE_CAPACITANCE + roundness * (1.0 - AGGREGATE_CAPACITANCE);
        Particle { diameter, mass, area, capacitance, speed: fall_speed(diameter, mass, area) }
    }
}

/// From the Best number (Mitchell and Heymsfield 2005), with no term for turbulence.
fn fall_speed(diameter: f64, mass: f64, area: f64) -> f64 {
    let (delta0, c0) = (5.83, 0.6_f64);
    let viscosity = 1.496e-6 * TEMPERATURE * TEMPERATURE.sqrt() / (TEMPERATURE + 120.0);
    let best =
        2.0 * mass * GRAVITY * AIR_DENSITY * diameter * diameter / (area * viscosity * viscosity);
    let root = (1.0 + 4.0 / (delta0 * delta0 * c0.sqrt()) * best.sqrt()).sqrt() - 1.0;
    let reynolds = delta0 * delta0 / 4.0 * root * root;
    reynolds * viscosity / (AIR_DENSITY * diameter)
}
