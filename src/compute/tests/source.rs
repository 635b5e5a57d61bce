//! What only a GPU's code does, as far as that shows without one.

use super::*;

fn source<T: Body>() -> String {
    let source = plan::<T>().unwrap().0.plan.cuda_texts().remove(0).1;
    source.split_once("extern \"C\"").unwrap().1.into()
}

#[test]
fn a_load_moves_before_a_division_but_not_before_a_store_or_out_of_a_branch() {
    kernel!(Loads, Tiling::columns, => |at, f| at.each_level(0..LEVELS, |k| {
        let inverse = 1.0 / at.load(f.input, k);
        at.store(f.output, k, inverse + at.load(f.input, (k + 1).clamp(0, LEVELS - 1)));
        at.store(f.output, k, at.load(f.output, k).sqrt());
        at.when(inverse.above(2.0), (), |()| at.store(f.output, k, at.load(f.column_sum, 0)));
    }));
    let kind = |line: &str| match line {
        _ if line.starts_with("const double") && line.contains("= (p") => Some("load"),
        _ if line.starts_with("(p") => Some("store"),
        _ if line.starts_with("const double") && line.contains(" / ") => Some("divide"),
        _ => line.starts_with("if (v").then_some("branch"),
    };
    assert_eq!(
        source::<Loads>().lines().filter_map(kind).collect::<Vec<_>>(),
        ["load", "load", "divide", "store", "load", "store", "branch", "load", "store"]
    );
    assert_eq!(run::<Loads>(&[1.0, 0.25]).output[..2], [2.0_f64.sqrt(), 0.0]);
}

#[test]
fn a_long_sweep_is_not_unrolled() {
    kernel!(Sweeps, Tiling::columns, => |at, f| for exponentials in [1, 40] {
        at.downward(0..LEVELS, (), |k, ()| {
            let value = (0..exponentials).fold(at.load(f.input, k), |it, _| (-it).exp());
            at.store(f.output, k, value);
        });
    });
    let source = source::<Sweeps>();
    let copies = source.lines().filter_map(|it| it.strip_prefix("#pragma unroll "));
    assert_eq!(Vec::from_iter(copies), ["8", "1"]);
}

#[test]
fn each_store_to_a_guarded_field_is_tested_against_its_members_bounds() {
    kernel!(Stores, => |at, f| {
        at.store(f.output, at.level(), 1.0.into());
        at.each_member(2, |n| at.store(f.pair.of(n), at.level(), 2.0.into()))
    });
    let guarded = |members: usize| {
        let (mut bed, fields) = fields();
        let bounds = [[0.0, f64::INFINITY], [-3.0, 4.0]];
        let elements = bed.layout.elements;
        bed.plan.guard(elements, (0..members).map(|n| (fields.pair.member(n), bounds[n])));
        bed.plan.launch(Test::<Stores>(elements, fields, PhantomData))?;
        crate::Result::Ok(bed.plan.cuda_texts().remove(0).1)
    };
    let source = guarded(2).unwrap();
    assert!(source.contains("{{0.0, 1.7976931348623157e308}, {-3.0, 4.0}}"));
    assert_eq!(source.matches("if (!is_within(").count(), 1);
    assert!(guarded(1).unwrap_err().to_string().contains("`pair` is guarded only in part"));
}

#[test]
fn nvrtc_keeps_a_sweep_that_branches_within_its_arrays() {
    // A shorter sweep is unrolled whole, and escapes the fault that `opaque_thread` avoids.
    const SWEPT: usize = 72;
    kernel!(Branching, Tiling::columns, => |at, f| {
        let [first, second] = at.arrays(["first", "second"], SWEPT);
        at.each_level(0..SWEPT, |k| {
            at.store(first, k, at.load(f.input, k.clamp(0, LEVELS - 1)));
            at.store(second, k, 1.0.into());
        });
        at.downward(0..SWEPT, Real::from(0.0), |k, passed| {
            let value = at.load(first, k) + passed;
            at.store(first, k, value);
            value * at.load(second, k)
        });
        let top = at.upward(0..SWEPT, Real::from(0.0), |k, below| {
            let value = at.load(second, k).mul_add(below, at.load(first, k));
            at.when(value.above(1.0), (), |()| at.store(f.column_sum, 0, value));
            value
        });
        at.each_level(0..LEVELS, |k| at.store(f.output, k, top))
    });
    assert_eq!(run::<Branching>(&[0.5]).output[0], 1314.0);

    let Some(compiler) = Compiler::for_tests() else { return };
    let plan = plan::<Branching>().unwrap().0.plan;
    let assembly = compiler.assembly(&plan.cuda_texts()[0].1);
    let shape = plan.gpu_sources(gpu::Vendor::Nvidia, Target::H100.properties, &Default::default())
        [0]
    .shape;
    let accesses = assembly.lines().filter(|it| it.contains(".shared.f64"));
    let offsets = accesses.filter_map(|it| it.split_once('+')?.1.split_once(']')?.0.parse().ok());
    assert!(offsets.max().is_some_and(|most: usize| most < shape.shared_bytes));
}

#[test]
fn nvrtc_loads_what_another_row_has_stored_only_after_the_barrier() {
    kernel!(Broadcast, Tiling::columns, => |at, f| {
        at.store(f.column_sum, 0, at.load(f.input, 0) + 1.0);
        let stored = at.load(f.column_sum, 0);
        at.each_level(0..LEVELS, |k| at.store(f.output, k, stored))
    });
    let Some(compiler) = Compiler::for_tests() else { return };
    let assembly = compiler.assembly(&plan::<Broadcast>().unwrap().0.plan.cuda_texts()[0].1);
    // The input is read with `ld.global.nc`.
    let (before, after) = assembly.split_once("bar.sync").unwrap();
    assert!(!before.contains("ld.global.f64") && after.contains("ld.global.f64"), "{assembly}");
}
