use crate::extrema::{maximum, minimum};
use std::f64::consts::PI;
use std::path::Path;
use std::time::Instant;

use super::GaussianGrid::{Octahedral, Reduced, Regular};
use super::{GaussianGrid, Sphere};
use crate::Result;
use crate::compute::{ArraySection, Ranks, Target, emulator};
use crate::transforms::tests::*;
use crate::transforms::{Float, Kind, Operation, Plan, Platform, Precision};

/// Uniform from -1 to 1 at every degree from `lowest` on, which is harder than any real spectrum.
fn random(plan: &Plan, count: usize, lowest: usize, mut seed: u64) -> Vec<f64> {
    let next = |_| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    };
    let mut values: Vec<_> = (0..count * sphere(plan).spectral_length()).map(next).collect();
    for field in values.chunks_mut(sphere(plan).spectral_length()) {
        field[..2 * lowest].fill(0.0);
        (0..=sphere(plan).truncation).for_each(|degree| field[2 * degree + 1] = 0.0);
    }
    values
}

/// The largest difference, or NaN if there is one.
fn error(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).reduce(maximum).unwrap()
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|it| it * it).sum()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let error = error(found, expected);
    assert!(error < tolerance, "off by {error:e}");
}

/// From a function of latitude and longitude.
fn sample(plan: &Plan, function: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    sphere(plan).points().map(|[latitude, longitude, _]| function(latitude, longitude)).collect()
}

/// All zero, but for these degrees and orders.
fn only(plan: &Plan, terms: &[(usize, usize, [f64; 2])]) -> Vec<f64> {
    let mut values = vec![0.0; sphere(plan).spectral_length()];
    for &(degree, order, value) in terms {
        values[sphere(plan).index(degree, order).unwrap()..][..2].copy_from_slice(&value);
    }
    values
}

fn on_cpu(grid: GaussianGrid, truncation: usize) -> Result<Plan> {
    Plan::on_sphere(Platform::cpu()?, (&grid, truncation), Precision::Double)
}

fn sphere(plan: &Plan) -> &Sphere {
    plan.sphere().unwrap()
}

fn halves(values: Vec<f64>) -> [Vec<f64>; 2] {
    <[_; 2]>::from(values.split_at(values.len() / 2)).map(Vec::from)
}

fn inverse(plan: &mut Plan, coefficients: &[f64]) -> Vec<f64> {
    apply(plan, Kind::Inverse, coefficients)
}

fn direct(plan: &mut Plan, fields: &[f64]) -> Vec<f64> {
    apply(plan, Kind::Direct, fields)
}

fn inverse_winds(plan: &mut Plan, curls: &[Vec<f64>; 2]) -> [Vec<f64>; 2] {
    halves(apply(plan, Kind::InverseWinds, &curls.concat()))
}

fn direct_winds(plan: &mut Plan, winds: &[Vec<f64>; 2]) -> [Vec<f64>; 2] {
    halves(apply(plan, Kind::DirectWinds, &winds.concat()))
}

fn gradient(plan: &mut Plan, coefficients: &[f64]) -> [Vec<f64>; 2] {
    halves(apply(plan, Kind::Gradient, coefficients))
}

/// The largest error of a coefficient, of scalars and of winds.
fn round_trip(grid: GaussianGrid, truncation: usize) -> [f64; 2] {
    let plan = &mut on_cpu(grid.clone(), truncation).unwrap();
    let (scalars, curls) = (random(plan, 2, 0, 1), [2, 3].map(|seed| random(plan, 1, 1, seed)));
    let (fields, winds) = (inverse(plan, &scalars), inverse_winds(plan, &curls));
    let errors = [
        error(&direct(plan, &fields), &scalars),
        error(&direct_winds(plan, &winds).concat(), &curls.concat()),
    ];
    println!("T{truncation} on {grid:?}: scalars {:.1e}, winds {:.1e}", errors[0], errors[1]);
    errors
}

fn small_plans() -> [Plan; 2] {
    [Regular(12), Octahedral(24)].map(|grid| on_cpu(grid, 21).unwrap())
}

#[test]
fn round_trip_at_t79() {
    let errors = [Regular(40), Regular(80), Octahedral(96)].map(|it| round_trip(it, 79));
    assert!(errors.as_flattened().iter().all(|&it| it < 1e-12));
}

/// O80's short rings alias, so the quadrature itself is off by up to 2e-12 in a few of the highest
/// degrees. The bound is therefore on the whole: on the error's norm over the coefficients' norm.
#[test]
fn round_trip_at_t79_on_its_cubic_octahedral_grid() {
    let plan = &mut on_cpu(Octahedral(80), 79).unwrap();
    let (scalars, curls) = (random(plan, 2, 0, 1), [2, 3].map(|seed| random(plan, 1, 1, seed)));
    let (fields, winds) = (inverse(plan, &scalars), inverse_winds(plan, &curls));
    let cases =
        [(direct(plan, &fields), scalars), (direct_winds(plan, &winds).concat(), curls.concat())];
    for (found, expected) in cases {
        let misses: Vec<_> = found.iter().zip(&expected).map(|(a, b)| a - b).collect();
        let relative = (squares(&misses) / squares(&expected)).sqrt();
        println!("in norm {relative:.1e}, largest {:.1e}", error(&found, &expected));
        assert!(relative < 1e-12);
    }
}

#[test]
fn round_trip_at_awkward_sizes() {
    for (half, truncation) in [(1, 0), (1, 1), (2, 3), (33, 65), (65, 64), (257, 40), (300, 2)] {
        assert!(round_trip(Regular(half), truncation).iter().all(|&it| it < 1e-12));
    }
}

#[test]
fn rings_are_gaussian() {
    let plan = &on_cpu(Octahedral(1), 0).unwrap();
    let found = sphere(plan).rings().into_iter().flat_map(|it| [it.latitude.sin(), it.weight]);
    let root = (1.0f64 / 3.0).sqrt();
    assert_close(&found.collect::<Vec<_>>(), &[root, 0.5, -root, 0.5], 1e-15);
    let plan = &on_cpu(Octahedral(80), 0).unwrap();
    assert_eq!((sphere(plan).rings()[0].length, sphere(plan).point_count()), (20, 4 * 80 * 89));
    assert_close(&[sphere(plan).rings().into_iter().map(|it| it.weight).sum()], &[1.0], 1e-14);
}

#[test]
fn single_harmonics_have_their_coefficients() {
    for plan in &mut small_plans() {
        let cases = [
            (sample(plan, |_, _| 1.0), (0, 0, [1.0, 0.0])),
            (sample(plan, |y, _| y.sin()), (1, 0, [3f64.sqrt().recip(), 0.0])),
            (sample(plan, |y, x| y.cos() * x.cos()), (1, 1, [6f64.sqrt().recip(), 0.0])),
            (
                sample(plan, |y, x| y.sin() * y.cos().powi(2) * (2.0 * x).sin()),
                (3, 2, [0.0, -(2f64 / 105.0).sqrt()]),
            ),
        ];
        for (field, term) in cases {
            let coefficients = only(plan, &[term]);
            assert_close(&direct(plan, &field), &coefficients, 1e-14);
            assert_close(&inverse(plan, &coefficients), &field, 1e-14);
        }
    }
}

#[test]
fn the_mean_square_is_the_sum_of_the_power() {
    let plan = &mut on_cpu(Regular(12), 21).unwrap();
    let coefficients = random(plan, 1, 0, 4);
    let power =
        2.0 * squares(&coefficients) - squares(&coefficients[..sphere(plan).index(1, 1).unwrap()]);
    let field = inverse(plan, &coefficients);
    let rings = field.chunks(48).zip(sphere(plan).rings());
    let mean: f64 = rings.map(|(values, ring)| ring.weight * squares(values) / 48.0).sum();
    assert_close(&[mean / power], &[1.0], 1e-14);
}

#[track_caller]
fn assert_winds(plan: &mut Plan, winds: [Vec<f64>; 2], curls: [Vec<f64>; 2]) {
    assert_close(&direct_winds(plan, &winds).concat(), &curls.concat(), 1e-13);
    assert_close(&inverse_winds(plan, &curls).concat(), &winds.concat(), 1e-13);
}

/// Williamson et al. (1992), case 1. Turned by a right angle, its vorticity becomes divergence.
#[test]
fn solid_body_rotation() {
    let (sine, cosine) = (PI / 5.0).sin_cos();
    for plan in &mut small_plans() {
        let east = sample(plan, |y, x| y.cos() * cosine + y.sin() * x.cos() * sine);
        let north = sample(plan, |_, x| -x.sin() * sine);
        let terms =
            [(1, 0, [2.0 * cosine / 3f64.sqrt(), 0.0]), (1, 1, [-2.0 * sine / 6f64.sqrt(), 0.0])];
        let (curl, none) = (only(plan, &terms), only(plan, &[]));
        let turned = [north.clone(), east.iter().map(|it| -it).collect()];
        assert_winds(plan, turned, [none.clone(), curl.clone()]);
        assert_winds(plan, [east, north], [curl, none]);
    }
}

/// Case 6 of the same, with ω = K = 1: ζ = 2 sin φ - 30 sin φ cos⁴ φ cos 4λ.
#[test]
fn rossby_haurwitz_wave() {
    for plan in &mut small_plans() {
        let east = sample(plan, |y, x| {
            y.cos() + y.cos().powi(3) * (4.0 * y.sin().powi(2) - y.cos().powi(2)) * (4.0 * x).cos()
        });
        let north = sample(plan, |y, x| -4.0 * y.cos().powi(3) * y.sin() * (4.0 * x).sin());
        // P(5, 4) = √(3465 / 128) sin φ cos⁴ φ
        let wave = -15.0 / (3465f64 / 128.0).sqrt();
        let vorticity = only(plan, &[(1, 0, [2.0 / 3f64.sqrt(), 0.0]), (5, 4, [wave, 0.0])]);
        let none = only(plan, &[]);
        assert_winds(plan, [east, north], [vorticity, none]);
    }
}

#[test]
fn gradient_is_the_analytic_one() {
    for plan in &mut small_plans() {
        let function = |y: f64, x: f64| (y.cos() * x.sin() + y.sin()).exp();
        let field = sample(plan, function);
        let coefficients = direct(plan, &field);
        let east = sample(plan, |y, x| function(y, x) * x.cos());
        let north = sample(plan, |y, x| function(y, x) * (y.cos() - y.sin() * x.sin()));
        assert_close(&gradient(plan, &coefficients).concat(), &[east, north].concat(), 1e-12);
    }
}

#[test]
fn a_batch_of_several_groups_equals_its_fields_one_by_one() {
    let plan = &mut on_cpu(Octahedral(8), 7).unwrap();
    let mut everything = |curls: [Vec<f64>; 2]| {
        let (fields, winds) = (inverse(plan, &curls[0]), inverse_winds(plan, &curls));
        let scalars = [direct(plan, &fields), fields];
        [scalars, direct_winds(plan, &winds), winds, gradient(plan, &curls[0])].concat()
    };
    let (count, sizes) = (71, on_cpu(Octahedral(8), 7).unwrap());
    let curls = [5, 6].map(|seed| random(&sizes, count, 0, seed));
    let batch = everything(curls.clone());
    for field in 0..count {
        let own = |all: &Vec<f64>| all.chunks(all.len() / count).nth(field).unwrap().to_vec();
        for (alone, all) in everything(curls.each_ref().map(own)).iter().zip(&batch) {
            assert_close(alone, &own(all), 1e-13);
        }
    }
}

#[test]
fn wind_derivatives_are_the_analytic_ones() {
    for plan in &mut small_plans() {
        // The Rossby-Haurwitz wave above, without its solid-body rotation.
        let vorticity = only(plan, &[(5, 4, [-15.0 / (3465f64 / 128.0).sqrt(), 0.0])]);
        let east = sample(plan, |y, x| {
            -4.0 * y.cos().powi(2) * (4.0 * y.sin().powi(2) - y.cos().powi(2)) * (4.0 * x).sin()
        });
        let north = sample(plan, |y, x| -16.0 * y.cos().powi(2) * y.sin() * (4.0 * x).cos());
        let curls = [vorticity, only(plan, &[])].concat();
        assert_close(&apply(plan, Kind::WindDerivatives, &curls), &[east, north].concat(), 1e-13);
    }
}

/// Its rings are odd, prime, too short for the truncation, and in no order.
fn ragged_grid() -> GaussianGrid {
    Reduced(vec![1, 2, 7, 11, 45, 26, 26, 37, 49, 64])
}

#[test]
fn any_reduced_grid_has_the_values_of_the_series() {
    let plan = &mut on_cpu(ragged_grid(), 12).unwrap();
    let coefficients = only(plan, &[(5, 4, [0.5, -1.0]), (1, 0, [1.0, 0.0])]);
    let expected = sample(plan, |y, x| {
        let wave = (4.0 * x).cos() + 2.0 * (4.0 * x).sin();
        y.sin() * (3f64.sqrt() + (3465f64 / 128.0).sqrt() * y.cos().powi(4) * wave)
    });
    assert!(relative_error(&inverse(plan, &coefficients), &expected) < 1e-14);
}

#[test]
fn adjoints_pass_the_dot_product_test() {
    for (grid, truncation) in [(Regular(6), 11), (Octahedral(70), 69), (ragged_grid(), 15)] {
        let plan = &mut on_cpu(grid, truncation).unwrap();
        let weights =
            Vec::from_iter(sphere(plan).wavenumbers().map(|[_, m]| if m == 0 { 1.0 } else { 2.0 }));
        Kind::ALL.into_iter().for_each(|kind| assert_adjoint(plan, kind, &weights));
    }
}

/// Every operation's output for this rank's part of an input that all ranks would share.
fn all_results<T: Float>(plan: &mut Plan, fields: usize) -> Vec<Labelled> {
    let label = |[a, b]: [f64; 2]| [a.to_bits(), b.to_bits()];
    let spectral = sphere(plan)
        .wavenumbers()
        .flat_map(|[n, m]| [0, 1].map(|part| [n as u64, (2 * m + part) as u64]));
    let labels =
        [spectral.collect(), sphere(plan).points().map(|it| label([it[0], it[1]])).collect()];
    let operations = Kind::ALL
        .into_iter()
        .flat_map(|kind| [false, true].map(|is_adjoint| Operation { kind, is_adjoint }));
    operations.map(|operation| labelled::<T>(plan, operation, fields, &labels)).collect()
}

fn results_on(
    ranks: &Ranks,
    (grid, truncation): (&GaussianGrid, usize),
    precision: Precision,
    fields: usize,
) -> Vec<Labelled> {
    let plan = &mut Plan::on_sphere(platform(ranks), (grid, truncation), precision).unwrap();
    match precision {
        Precision::Single => all_results::<f32>(plan, fields),
        Precision::Double => all_results::<f64>(plan, fields),
    }
}

#[test]
fn single_precision_matches_double() {
    let [single, double] =
        PRECISIONS.map(|it| results_on(&Ranks::ALONE, (&Octahedral(20), 19), it, 3));
    assert_alike(vec![single], &double, 1e-6);
}

#[test]
fn any_number_of_ranks_agrees_also_if_some_hold_nothing() {
    // In the second case, three of five ranks have no order, and three have no ring.
    for (grid, truncation, fields) in
        [(Octahedral(70), 40, 1), (Regular(2), 1, 19), (ragged_grid(), 15, 2)]
    {
        let results =
            |ranks: &Ranks| results_on(ranks, (&grid, truncation), Precision::Double, fields);
        let alone = results(&Ranks::ALONE);
        for count in [2, 3, 5] {
            assert_alike(Ranks::on_threads(count, results), &alone, 1e-14);
        }
    }
}

/// Rings of every radix and of convolutions, two groups of orders, and two strips of which the first
/// lacks the highest orders.
#[test]
fn the_emulated_gpu_matches_the_cpu() {
    let polar = Reduced((0..200).map(|ring| [5, 12, 13][ring % 3]).collect());
    for (grid, truncation, precision, fields) in [
        (Octahedral(12), 11, Precision::Double, 3),
        (polar, 135, Precision::Double, 1),
        (ragged_grid(), 15, Precision::Single, 2),
    ] {
        let results = |precision| results_on(&Ranks::ALONE, (&grid, truncation), precision, fields);
        let Some(found) = emulator::during(Target::H100, || results(precision)) else { return };
        assert_alike(vec![found], &results(Precision::Double), tolerance(precision));
    }
}

/// With so little shared memory, the longer rings go to cuFFT.
#[test]
fn emulated_gpus_of_several_ranks_match_the_cpu() {
    for (grid, truncation, count) in [(ragged_grid(), 15, 3), (Regular(1), 0, 2)] {
        let results = |ranks: &Ranks| results_on(ranks, (&grid, truncation), Precision::Double, 2);
        let found = Ranks::on_threads(count, |ranks| {
            emulator::during(with_shared_bytes(600), || results(ranks))
        });
        let Some(found) = found.into_iter().collect() else { return };
        assert_alike(found, &results(&Ranks::ALONE), 1e-13);
    }
}

#[test]
fn wrong_sizes_are_errors() {
    for (grid, truncation, words) in [
        (Regular(0), 0, "1 to 8000 rings"),
        (Octahedral(usize::MAX), 1, "1 to 8000 rings"),
        (Regular(4), 8, "more than the grid's 8 rings"),
        (Regular(4), usize::MAX, "more than the grid's 8 rings"),
        (Reduced(vec![4, 0]), 1, "ring 2 from the pole has 0 points"),
        (Reduced(vec![usize::MAX]), 1, "Give 1 to 65536"),
    ] {
        assert_refused(on_cpu(grid, truncation), words);
    }
    let mut plan = on_cpu(Regular(2), 3).unwrap();
    assert_eq!(
        [(3, 3), (4, 0), (1, 2)].map(|(n, m)| sphere(&plan).index(n, m)),
        [Some(18), None, None]
    );
    for (kind, lengths, words) in [
        (Kind::Direct, [33, 20], "`input` has the shape [33]"),
        (Kind::Direct, [0, 20], "`input` has the shape [0]"),
        (Kind::Inverse, [40, 32], "`output` has the shape [32], but [2, 32]"),
        (Kind::DirectWinds, [32, 20], "`input`"),
        (Kind::Gradient, [20, 32], "`output`"),
    ] {
        let [input, mut output] = lengths.map(|it| vec![0.0; it]);
        assert_refused(
            plan.apply(kind, [ArraySection::of(&input), ArraySection::of_mut(&mut output)]),
            words,
        );
    }
    assert_refused(plan.transform(Kind::Direct, 1, &[0f32; 32]), "is in single precision");
}

#[test]
#[ignore = "slow; run/bench/compare-ducc runs it"]
fn round_trip_at_t1279() {
    let errors = [Regular(640), Octahedral(1280)].map(|it| round_trip(it, 1279));
    assert!(errors.as_flattened().iter().all(|&it| it < 1e-10));
}

/// Seconds on all of the process's threads, where Linux tells them, in its ticks of 10 ms.
fn processor_time() -> f64 {
    let status = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let ticks = status.rsplit_once(')').map(|it| it.1.split_whitespace().skip(11).take(2));
    ticks.map_or(f64::NAN, |it| it.map(|it| it.parse::<f64>().unwrap()).sum::<f64>() / 100.0)
}

/// Little-endian, for run/bench/compare_ducc.py. The scalars are the last of the timed batch.
fn dump(folder: &Path, plan: &mut Plan, [scalars, fields, back]: [&[f64]; 3], times: [f64; 5]) {
    let last = |all: &[f64], length: usize| all[all.len() - length..].to_vec();
    let scalars = last(scalars, sphere(plan).spectral_length());
    let curls = [8, 9].map(|seed| random(plan, 1, 1, seed));
    let winds = inverse_winds(plan, &curls);
    let rings =
        sphere(plan).rings().into_iter().flat_map(|it| [it.latitude, it.weight, it.length as f64]);
    let files = [
        ("times", times.to_vec()),
        ("rings", rings.collect()),
        ("inverse", last(fields, sphere(plan).point_count())),
        ("direct", last(back, sphere(plan).spectral_length())),
        ("gradient", gradient(plan, &scalars).concat()),
        ("scalars", scalars),
        ("curls", curls.concat()),
        ("inverse_winds", winds.concat()),
        ("direct_winds", direct_winds(plan, &winds).concat()),
    ];
    std::fs::create_dir_all(folder).unwrap();
    for (name, values) in files {
        let bytes: Vec<_> = values.iter().flat_map(|it| it.to_le_bytes()).collect();
        std::fs::write(folder.join(name).with_extension("f64"), bytes).unwrap();
    }
}

/// FERREL_HARMONICS_GRIDS lists grids such as O160 or F160, each run at truncation N - 1.
/// FERREL_HARMONICS_LEVELS and FERREL_HARMONICS_REPEATS size the work, and FERREL_HARMONICS_DIR
/// takes the results.
#[test]
#[ignore = "slow; run/bench/compare-ducc runs it"]
fn benchmark() {
    let setting = |name: &str| std::env::var(format!("FERREL_HARMONICS_{name}")).ok();
    let [levels, repeats] = [("LEVELS", 137), ("REPEATS", 3)]
        .map(|(name, usual)| setting(name).map_or(usual, |it| it.parse::<usize>().expect(name)));
    for name in setting("GRIDS").as_deref().unwrap_or("O160 O400 O640").split_whitespace() {
        let grid: GaussianGrid = name.parse().unwrap();
        let half = grid.half();
        let start = Instant::now();
        let plan = &mut on_cpu(grid, half.saturating_sub(1)).unwrap();
        let planning = start.elapsed().as_secs_f64();
        let scalars = random(plan, levels, 0, 7);
        // Untimed, to map every page.
        let mut fields = inverse(plan, &scalars);
        let mut back = direct(plan, &fields);
        let (mut wall, mut processor) = (f64::INFINITY, f64::NAN);
        for _ in 0..repeats {
            let (start, used) = (Instant::now(), processor_time());
            plan.apply(
                Kind::Inverse,
                [ArraySection::of(&scalars), ArraySection::of_mut(&mut fields)],
            )
            .unwrap();
            plan.apply(Kind::Direct, [ArraySection::of(&fields), ArraySection::of_mut(&mut back)])
                .unwrap();
            wall = minimum(wall, start.elapsed().as_secs_f64());
            processor = minimum(processor, processor_time() - used);
        }
        println!("{name}: plan {planning:.2} s, {levels} levels {wall:.3} s, CPU {processor:.2} s");
        assert_close(&back, &scalars, 1e-10);
        if let Some(folder) = setting("DIR") {
            let [levels, repeats, threads] =
                [levels, repeats, rayon::current_num_threads()].map(|it| it as f64);
            let times = [levels, repeats, threads, wall, processor];
            dump(&Path::new(&folder).join(name), plan, [&scalars, &fields, &back], times);
        }
    }
}
