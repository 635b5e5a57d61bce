//! What the tests of both transforms share, and the tests of the caller's arrays.

use super::{BoxRequest, Float, GaussianGrid, Kind, Operation, Plan, Platform, Precision};
use crate::compute::{ArraySection, Compiler, Ranks, Target, emulator};
use crate::extrema::maximum;
use crate::{DeviceChoice, Result};
use rayon::prelude::*;
use std::collections::BTreeMap;

pub const PRECISIONS: [Precision; 2] = [Precision::Single, Precision::Double];

/// Of a small transform's results, relative to the largest.
pub fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::Single { 1e-5 } else { 1e-13 }
}

/// The CPU, or during [`emulator::during`] its GPU.
pub fn platform(ranks: &Ranks) -> Platform {
    Platform::new(ranks, DeviceChoice::Cpu, Some(if ranks.count == 1 { 2 } else { 1 })).unwrap()
}

pub fn with_shared_bytes(bytes: usize) -> Target {
    let mut target = Target::H100;
    target.properties.block_shared_bytes = bytes;
    target
}

/// Uniform from -1 to 1.
pub fn noise(count: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f64() - 1.0).collect()
}

/// The output starts as NaN, so that a value left unwritten shows.
fn apply_to<T: Float>(
    plan: &mut Plan,
    operation: Operation,
    fields: usize,
    input: &[f64],
) -> Vec<f64> {
    let mut output = vec![T::of(f64::NAN); plan.shapes(operation, fields)[1].iter().product()];
    let input = Vec::from_iter(input.iter().map(|&it| T::of(it)));
    plan.apply(operation, [ArraySection::of(&input), ArraySection::of_mut(&mut output)]).unwrap();
    output.into_iter().map(T::into).collect()
}

pub fn apply(plan: &mut Plan, operation: impl Into<Operation>, input: &[f64]) -> Vec<f64> {
    let operation = operation.into();
    let fields = input.len() / plan.shapes(operation, 1)[0].iter().product::<usize>();
    apply_to::<f64>(plan, operation, fields, input)
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.err().expect(words).to_string();
    assert!(message.contains(words), "{message}");
}

/// The largest difference, over the largest value.
pub fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let error = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, maximum);
    error / expected.iter().map(|it| it.abs()).fold(f64::MIN_POSITIVE, maximum)
}

/// ⟨A x, y⟩ = ⟨x, A* y⟩, where each complex coefficient has a weight.
pub fn assert_adjoint(plan: &mut Plan, kind: Kind, weights: &[f64]) {
    let operation = Operation::from(kind);
    let [x, y] =
        [0, 1].map(|side| noise(plan.shapes(operation, 2)[side].iter().product(), side as u64));
    let images = [apply(plan, Operation { kind, is_adjoint: true }, &y), apply(plan, kind, &x)];
    let [spectral, grid] = operation.in_order([(&x, &images[0]), (&y, &images[1])]);
    let terms =
        |(a, b): (&Vec<f64>, &Vec<f64>)| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b));
    let weighted =
        terms(spectral).into_iter().enumerate().map(|(n, it)| it * weights[n / 2 % weights.len()]);
    let [left, right] = [weighted.sum(), terms(grid).iter().sum::<f64>()];
    let size = terms(grid).iter().map(|it| it * it).sum::<f64>().sqrt();
    assert!((left - right).abs() < 1e-12 * size, "{kind:?}: {left} and {right}");
}

/// Values by their field, and by what they stand for in it.
pub type Labelled = BTreeMap<(usize, [u64; 2]), f64>;

/// The output for an input whose values depend only on their labels. `labels` has those of this
/// rank's coefficients, and those of its grid.
pub fn labelled<T: Float>(
    plan: &mut Plan,
    operation: Operation,
    fields: usize,
    labels: &[Vec<[u64; 2]>; 2],
) -> Labelled {
    let keys = |side: usize| {
        let all = 0..operation.components()[side] * fields;
        Vec::from_iter(all.flat_map(|field| labels[side].iter().map(move |&it| (field, it))))
    };
    let [from, to] = operation.in_order([keys(0), keys(1)]);
    let value = |&(field, [a, b]): &(usize, [u64; 2])| {
        noise(1, (a.rotate_left(21) ^ b).rotate_left(9) ^ field as u64)[0]
    };
    to.into_iter()
        .zip(apply_to::<T>(plan, operation, fields, &Vec::from_iter(from.iter().map(value))))
        .collect()
}

/// Together the ranks must have each expected value once.
#[track_caller]
pub fn assert_alike(by_rank: Vec<Vec<Labelled>>, expected: &[Labelled], tolerance: f64) {
    for (number, expected) in expected.iter().enumerate() {
        let mut found = Vec::from_iter(by_rank.iter().flat_map(|it| &it[number]));
        found.sort_by_key(|it| it.0);
        assert!(found.iter().map(|it| it.0).eq(expected.keys()));
        let found = Vec::from_iter(found.into_iter().map(|it| *it.1));
        let error = relative_error(&found, &Vec::from_iter(expected.values().copied()));
        assert!(
            error < tolerance,
            "operation {number} on {} ranks is off by {error:e}",
            by_rank.len()
        );
    }
}

fn dense_box(ranks: &Ranks, size: [usize; 3]) -> Result<Plan> {
    let request = BoxRequest { size, is_real: false, frequencies: None, planes: None };
    Plan::in_box(platform(ranks), &request, Precision::Double)
}

/// Transforms from one section of an array to another of the same array, on the host or on the GPU.
fn assert_sections_match_contiguous_arrays(plan: &mut Plan, is_on_device: bool) {
    // Three fields of 6 frequencies, and of 3 x 2 points. Each has a first value, and strides.
    let contiguous: (usize, [isize; 3]) = (0, [12, 2, 1]);
    for ((from, [a, b, c]), (to, [d, e, f, g])) in [
        (contiguous, (100, [12, 6, 2, 1])),
        ((1, [15, 2, 1]), (161, [-20, 6, 2, 1])),
        ((40, [1, -7, 3]), (100, [2, 10, 30, 1])),
        (contiguous, (0, [12, 6, 2, 1])),
        (contiguous, (30, [-12, 6, 2, 1])),
    ] {
        let (input, output) = ([(3, a), (6, b), (2, c)], [(3, d), (2, e), (3, f), (2, g)]);
        let (mut values, mut packed) = (noise(200, 3), vec![0.0; 36]);
        ArraySection::of(&values).strided(from, &input).read(&mut packed);
        let mut expected = values.clone();
        ArraySection::of_mut(&mut expected).strided(to, &output).write(&apply(
            plan,
            Kind::Inverse,
            &packed,
        ));

        let buffer =
            plan.accelerator().filter(|_| is_on_device).map(|gpu| gpu.table(&values).unwrap());
        let whole = buffer.as_ref().map_or(ArraySection::of_mut(&mut values), |it| {
            ArraySection::on_device(it.address(), 200, 8)
        });
        plan.apply(
            Kind::Inverse,
            [whole.alias().strided(from, &input), whole.strided(to, &output)],
        )
        .unwrap();
        buffer
            .inspect(|it| plan.accelerator().unwrap().download(it.address(), &mut values).unwrap());
        assert_eq!(values, expected);
    }
}

#[test]
fn strided_and_overlapping_arrays_give_the_same_values() {
    assert_sections_match_contiguous_arrays(
        &mut dense_box(&Ranks::ALONE, [3, 2, 1]).unwrap(),
        false,
    );
    emulator::during(Target::H100, || {
        let plan = &mut dense_box(&Ranks::ALONE, [3, 2, 1]).unwrap();
        assert!(plan.accelerator().is_some());
        for is_on_device in [false, true] {
            assert_sections_match_contiguous_arrays(plan, is_on_device);
        }
    });
}

#[test]
fn a_plan_on_the_cpu_refuses_a_gpus_array_and_a_box_refuses_winds() {
    let (mut plan, mut output) = (dense_box(&Ranks::ALONE, [2, 1, 1]).unwrap(), [0.0; 4]);
    let arrays = [ArraySection::on_device(256, 4, 8), ArraySection::of_mut(&mut output)];
    assert_refused(plan.apply(Kind::Direct, arrays), "`input` is on a GPU, but the plan is on cpu");
    assert_refused(plan.transform(Kind::Gradient, 1, &output), "needs a plan on the sphere");
}

#[test]
fn a_large_buffer_is_resident_before_the_next_is_checked_against_the_free_memory() {
    use std::os::unix::fs::FileExt;
    let (mut buffer, mut entry) = (Vec::<f64>::new(), [0; 8]);
    platform(&Ranks::ALONE).grow(&mut buffer, super::platform::COMMITTED_BYTES / 8).unwrap();
    let page = &raw const buffer[buffer.len() / 2] as u64 / 4096;
    let pages = std::fs::File::open("/proc/self/pagemap").unwrap();
    pages.read_exact_at(&mut entry, 8 * page).unwrap();
    // The two highest bits say that the page is in memory, or in swap.
    assert_ne!(u64::from_ne_bytes(entry) >> 62, 0);
}

#[test]
fn an_amd_gpu_leaves_the_transforms_to_the_cpu() {
    let plan = emulator::during(Target::MI250X, || dense_box(&Ranks::ALONE, [2, 1, 1]).unwrap());
    let Some(mut plan) = plan else { return };
    assert!(plan.accelerator().is_none());
    assert_eq!(apply(&mut plan, Kind::Inverse, &[1.0, 0.0, 2.0, 0.0]), [3.0, 0.0, -1.0, 0.0]);
}

#[test]
fn a_mistake_on_one_rank_is_an_error_on_all_and_leaves_the_plan_usable() {
    Ranks::on_threads(3, |ranks| {
        let is_odd = usize::from(ranks.rank == 1);
        let create = |truncation| {
            Plan::on_sphere(
                platform(ranks),
                (&GaussianGrid::Regular(3), truncation),
                Precision::Double,
            )
        };
        assert_refused(create(2 + is_odd), "the ranks differ in the grid or the truncation");
        assert_refused(create(2 + 9 * is_odd), "truncation 11 needs more");
        assert_refused(dense_box(ranks, [2, 2, 2]), "a dense plan is for one rank");
        let mut plan = create(2).unwrap();
        let mut attempt = |is_adjoint, fields: usize, extra: usize| {
            let operation = Operation {
                kind: if is_adjoint { Kind::Inverse } else { Kind::Direct },
                is_adjoint,
            };
            plan.transform(operation, fields, &vec![1.0; 24 * fields + extra])
        };
        assert_refused(attempt(false, 1, is_odd), "`input` has the shape [25]");
        assert_refused(attempt(false, 1 + is_odd, 0), "batches of 1 to 2 fields");
        assert_refused(attempt(is_odd == 1, 1, 0), "different operations");
        let mean = attempt(false, 1, 0).unwrap()[0];
        assert!((mean - f64::from(ranks.is_root())).abs() < 1e-15);
    });
}

/// A spill, or arithmetic in doubles where floats were meant, would cost a card much of its speed.
#[test]
fn the_kernels_compile_for_an_h100_and_keep_their_values_in_registers() {
    let Some(compiler) = Compiler::for_tests() else { return };
    let sources = emulator::during(Target::H100, || {
        for precision in PRECISIONS {
            let request =
                BoxRequest { size: [2, 2, 2], is_real: false, frequencies: None, planes: None };
            Plan::in_box(platform(&Ranks::ALONE), &request, precision).unwrap();
            Plan::on_sphere(platform(&Ranks::ALONE), (&GaussianGrid::Regular(1), 0), precision)
                .unwrap();
        }
        super::gpu::COMPILED.take()
    });
    let Some(mut sources) = sources else { return };
    sources.sort();
    sources.dedup();
    assert_eq!(sources.len(), 20);
    // Floats need fewer registers, so one direction shows that they compile.
    sources.retain(|it| it.1.starts_with("typedef double") || it.1.contains("IS_SYNTHESIS = true"));
    sources.par_iter().for_each(|(name, source)| {
        if source.starts_with("typedef float") && name == "rows" {
            return assert!(!compiler.assembly(source).contains(".f64"));
        }
        let log = compiler.assembler_log(name, source).unwrap();
        assert!(log.contains(" 0 bytes stack frame, 0 bytes spill stores"), "{name}: {log}");
    });
}
