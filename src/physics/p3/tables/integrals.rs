//! Makes the ice table, by sums over the sizes of particles and of pairs.

use super::distribution::{Distribution, LARGEST, SMALLEST};
use super::particle::{Habits, Particle};
use super::rain::{BIN_WIDTH, BINS, drop_mass, fall_speed};
use super::{IceTable, MASSES, RAIN_SIZES, RIME_DENSITIES, RIME_FRACTIONS};
use libm::{exp, log, pow};
use rayon::prelude::*;
use std::f64::consts::{FRAC_PI_4, FRAC_PI_6};

/// Sums over pairs take bins this many times as wide.
const COARSENING: usize = 10;
/// Smaller particles collect no droplets and feel no flow, m.
const SMALLEST_SWEEPER: f64 = 100e-6;

/// The middles of the bins, up to 2 cm.
fn diameters(coarsening: usize) -> impl Iterator<Item = f64> {
    (0..BINS / coarsening).map(move |bin| (bin as f64 + 0.5) * BIN_WIDTH * coarsening as f64)
}

/// A particle of each size, with the logarithm of its diameter.
struct Bins {
    width: f64,
    particles: Vec<(Particle, f64)>,
}

impl Bins {
    fn new(habits: &Habits, coarsening: usize) -> Self {
        let particles = diameters(coarsening).map(|it| (habits.particle(it), log(it))).collect();
        Self { width: BIN_WIDTH * coarsening as f64, particles }
    }

    /// Each with its number, for `total` particles in all.
    fn filled(&self, sizes: Distribution, total: f64) -> Vec<(Particle, f64)> {
        let densities = sizes.densities(self.particles.iter().map(|(it, log)| (it.diameter, *log)));
        self.particles.iter().zip(densities).map(|(it, n)| (it.0, total * n * self.width)).collect()
    }
}

/// Bodies in order of speed, with running sums that make the sum over all of them of
/// `(area + other area) |speed - other speed| weight` a single search.
struct Targets {
    speeds: Vec<f64>,
    /// Of the slower ones' weights, times 1, speed, area, and both.
    sums: Vec<[f64; 4]>,
}

impl Targets {
    /// Each body is its speed, its area and its weight.
    fn new(mut bodies: Vec<[f64; 3]>) -> Self {
        bodies.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let mut sums = vec![[0.0; 4]];
        for (n, &[speed, area, weight]) in bodies.iter().enumerate() {
            let terms = [1.0, speed, area, area * speed];
            sums.push(std::array::from_fn(|term| sums[n][term] + weight * terms[term]));
        }
        Self { speeds: bodies.iter().map(|body| body[0]).collect(), sums }
    }

    /// By those that it overtakes, and by those that overtake it.
    fn met_by(&self, &Particle { speed, area, .. }: &Particle) -> [f64; 2] {
        let swept = |[plain, by_speed, by_area, by_both]: [f64; 4]| {
            area * (speed * plain - by_speed) + speed * by_area - by_both
        };
        let slower = swept(self.sums[self.speeds.partition_point(|&other| other < speed)]);
        [slower, slower - swept(self.sums[self.speeds.len()])]
    }
}

/// Exponential rain of unit intercept, by number and by mass.
fn rain_of_size(node: usize) -> [Targets; 2] {
    let size = (1e-5 * pow(1.24, (node + 1) as f64)).min(5e-3);
    let weights: [fn(f64) -> f64; 2] = [|_| 1.0, drop_mass];
    weights.map(|weight| {
        let body = |diameter: f64| {
            let count = exp(-diameter / size) * BIN_WIDTH * COARSENING as f64;
            [fall_speed(diameter), FRAC_PI_4 * diameter * diameter, count * weight(diameter)]
        };
        Targets::new(diameters(COARSENING).map(body).collect())
    })
}

/// In the order of [`super::ICE_ENTRIES`].
fn entries(
    fine: &[(Particle, f64)],
    coarse: &[(Particle, f64)],
    [most, least]: [f64; 2],
) -> [f64; 12] {
    let sum =
        |term: &dyn Fn(&Particle) -> f64| fine.iter().map(|(it, n)| n * term(it)).sum::<f64>();
    let large = |it: &Particle| f64::from(it.diameter >= SMALLEST_SWEEPER);
    let mass = sum(&|it| it.mass);
    let others = Targets::new(coarse.iter().map(|(it, n)| [it.speed, it.area, *n]).collect());
    [
        sum(&|it| it.speed) / sum(&|_| 1.0),
        sum(&|it| it.speed * it.mass) / mass,
        coarse.iter().map(|(it, n)| n * others.met_by(it)[0]).sum(),
        sum(&|it| large(it) * it.area * it.speed),
        sum(&|it| (1.0 - 0.35 * large(it)) * it.capacitance * it.diameter),
        3.0 / (4.0 * 916.7) * mass / sum(&|it| it.area),
        most,
        least,
        sum(&|it| it.mass * it.mass) / pow(917.0 * FRAC_PI_6, 2.0),
        sum(&|it| {
            large(it) * 0.44 * it.capacitance * it.diameter * (it.speed * it.diameter).sqrt()
        }),
        sum(&|it| it.diameter * it.mass) / mass,
        sum(&|it| it.mass * it.mass / (FRAC_PI_6 * it.diameter * it.diameter * it.diameter)) / mass,
    ]
}

/// The nodes of one rime density and fraction.
fn row(habits: &Habits, candidates: &[Distribution], rains: &[[Targets; 2]]) -> IceTable {
    let (fine, coarse) = (Bins::new(habits, 1), Bins::new(habits, COARSENING));
    let masses: Vec<_> = candidates.iter().map(|it| (*it, it.mean_mass(habits))).collect();
    let sweeps = |targets: &Targets| -> Vec<f64> {
        coarse.particles.iter().map(|(it, _)| targets.met_by(it).iter().sum()).collect()
    };
    let sweeps: Vec<_> = rains.iter().map(|rain| rain.each_ref().map(sweeps)).collect();

    let mut row = IceTable { nodes: Vec::new(), swept: Vec::new() };
    for node in 0..MASSES {
        let mass = 1e-18 * pow(261.7, (node + 11) as f64 / 10.0);
        let nearer = |best: (Distribution, f64), &next: &(Distribution, f64)| {
            if (next.1 - mass).abs() < (best.1 - mass).abs() { next } else { best }
        };
        let (sizes, mass_of_one) = masses.iter().fold(masses[0], nearer);
        // Where no size within bounds has this mass, the number makes up for it.
        let [fine, coarse] = [&fine, &coarse].map(|bins| bins.filled(sizes, mass / mass_of_one));
        let factors =
            [SMALLEST, LARGEST].map(|size| mass / sizes.with_mean_size(size).mean_mass(habits));
        row.nodes.push(entries(&fine, &coarse, factors));
        let over_ice =
            |each: &Vec<f64>| coarse.iter().zip(each).map(|(it, swept)| it.1 * swept).sum();
        row.swept.extend(sweeps.iter().map(|rain| rain.each_ref().map(over_ice)));
    }
    row
}

pub fn ice_table() -> IceTable {
    let (candidates, rains) =
        (Distribution::candidates(), Vec::from_iter((0..RAIN_SIZES).map(rain_of_size)));
    let rimes =
        RIME_DENSITIES.map(|density| RIME_FRACTIONS.map(|fraction| Habits::new(density, fraction)));
    let rows: Vec<_> =
        rimes.as_flattened().par_iter().map(|it| row(it, &candidates, &rains)).collect();
    IceTable {
        nodes: rows.iter().flat_map(|row| &row.nodes).copied().collect(),
        swept: rows.iter().flat_map(|row| &row.swept).copied().collect(),
    }
}
