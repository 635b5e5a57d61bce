//! `ferrel_plan_*`, `ferrel_sphere_create` and `ferrel_box_create`

use super::arrays::{Array, COMPLEX, SINGLE};
use super::communicators::{self, Communicator};
use super::handles::{Handle, Table};
use super::{copy_text, null, status, text, thread_count};
use crate::compute::Ranks;
use crate::transforms::{BoxRequest, GaussianGrid, Plan, Platform, Precision};
use crate::{Error, Result};
use std::ffi::{c_char, c_int};

pub static PLANS: Table<Plan> = Table::new("plan");

/// In the place of a count of frequencies, or of planes.
const DEFAULT: i64 = -1;

/// The last arguments of a function that creates a plan.
struct Placement<'a> {
    precision: c_int,
    device: *const c_char,
    threads: c_int,
    communicator: Option<&'a c_int>,
    plan: Option<&'a mut Handle>,
}

fn size(value: impl Into<i64>, name: &str) -> Result<usize> {
    let value = value.into();
    usize::try_from(value)
        .map_err(|_| Error::input(format!("`{name}` is {value}. Give no negative number")))
}

/// # Safety
/// Unless it is null, the pointer has this many values.
pub unsafe fn list<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

impl Placement<'_> {
    /// `request` is what the function's other arguments make.
    ///
    /// # Safety
    /// `device` is null, or text.
    unsafe fn create<R>(
        mut self,
        request: Result<R>,
        make: impl FnOnce(Platform, R, Precision) -> Result<Plan>,
    ) -> Result<()> {
        self.plan.iter_mut().for_each(|it| **it = Handle::default());
        let arguments = || {
            let precision = match self.precision {
                0 => Precision::Double,
                SINGLE => Precision::Single,
                other => {
                    return Err(Error::input(format!(
                        "{other} is not a precision. Give FERREL_DOUBLE or FERREL_SINGLE"
                    )));
                }
            };
            // SAFETY: the caller's promise.
            let device = unsafe { text(self.device, "device") }?.filter(|it| !it.is_empty());
            let (device, threads) =
                (device.unwrap_or("auto").parse()?, thread_count(self.threads)?);
            Ok((self.plan.ok_or_else(|| null("plan"))?, request?, precision, device, threads))
        };
        // A rank with a wrong argument must still join the others, to tell them.
        let shared = self.communicator.map(|&it| Communicator::of_host(it)).transpose()?;
        let ranks = self.communicator.map_or(Ok(Ranks::ALONE), |&it| Ranks::of_host(it))?;
        // As in any collective call of MPI's, the others wait for a rank however late it comes.
        ranks.set_timeout(std::time::Duration::MAX);
        let made =
            ranks.agree(arguments()).and_then(|(plan, request, precision, device, threads)| {
                let platform = Platform::new(&ranks, device, threads)
                    .inspect_err(|it| ranks.notify_failure(it))?;
                *plan = PLANS.add(make(platform, request, precision)?);
                communicators::remember(*plan, shared);
                Ok(())
            });
        made.inspect_err(|_| ranks.release())
    }
}

#[unsafe(no_mangle)]
extern "C" fn ferrel_plan_create(
    grid: c_int,
    rings: c_int,
    truncation: c_int,
    threads: c_int,
    plan: Option<&mut Handle>,
) -> c_int {
    let (lengths, cpu) = (std::ptr::null(), c"cpu".as_ptr());
    // SAFETY: one pointer is null, and the other is text.
    unsafe { ferrel_sphere_create(grid, rings, lengths, truncation, 0, cpu, threads, None, plan) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_sphere_create(
    grid: c_int,
    rings: c_int,
    lengths: *const c_int,
    truncation: c_int,
    precision: c_int,
    device: *const c_char,
    threads: c_int,
    communicator: Option<&c_int>,
    plan: Option<&mut Handle>,
) -> c_int {
    let request = || {
        let rings = size(rings, "rings")?;
        let grid = match grid {
            1 => GaussianGrid::Regular(rings),
            2 => GaussianGrid::Octahedral(rings),
            3 => {
                GaussianGrid::check_half(rings)?;
                // SAFETY: the header asks for a length for each ring.
                let lengths = unsafe { list(lengths, rings, "lengths") }?;
                GaussianGrid::Reduced(
                    lengths.iter().map(|&it| size(it, "lengths")).collect::<Result<_>>()?,
                )
            }
            _ => {
                return Err(Error::input(format!(
                    "{grid} is not a kind of grid. Give FERREL_REGULAR, FERREL_OCTAHEDRAL or FERREL_REDUCED"
                )));
            }
        };
        Ok((grid, size(truncation, "truncation")?))
    };
    let placement = Placement { precision, device, threads, communicator, plan };
    // SAFETY: the header asks for text.
    status(|| unsafe {
        placement.create(request(), |on, (grid, truncation), precision| {
            Plan::on_sphere(on, (&grid, truncation), precision)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_box_create(
    lengths: Option<&[c_int; 3]>,
    values: c_int,
    count: i64,
    frequencies: *const [c_int; 3],
    planes: c_int,
    precision: c_int,
    device: *const c_char,
    threads: c_int,
    communicator: Option<&c_int>,
    plan: Option<&mut Handle>,
) -> c_int {
    let request = || {
        let &[x, y, z] = lengths.ok_or_else(|| null("size"))?;
        if count < DEFAULT {
            return Err(Error::input(
                "the count of frequencies is negative, or their array does not hold triplets",
            ));
        }
        let given = |count: i64, name| (count != DEFAULT).then(|| size(count, name)).transpose();
        let (count, planes) = (given(count, "count")?, given(planes.into(), "planes")?);
        let size = [size(x, "size")?, size(y, "size")?, size(z, "size")?];
        if values != 0 && values != COMPLEX {
            return Err(Error::input(format!(
                "{values} is not a kind of values. Give FERREL_REAL or FERREL_COMPLEX"
            )));
        }
        BoxRequest::check_size(size, count.unwrap_or(0))?;
        // SAFETY: the header asks for that many triplets.
        let frequencies =
            count.map(|count| unsafe { list(frequencies, count, "frequencies") }).transpose()?;
        Ok(BoxRequest { size, is_real: values == 0, frequencies, planes })
    };
    let placement = Placement { precision, device, threads, communicator, plan };
    // SAFETY: the header asks for text.
    status(|| unsafe {
        placement.create(request(), |on, request, precision| Plan::in_box(on, &request, precision))
    })
}

#[unsafe(no_mangle)]
extern "C" fn ferrel_plan_destroy(plan: Handle) -> c_int {
    status(|| {
        PLANS.remove(plan)?.ranks().release();
        communicators::forget(plan);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn ferrel_plan_sizes(
    plan: Handle,
    points: Option<&mut i64>,
    coefficients: Option<&mut i64>,
) -> c_int {
    status(|| {
        PLANS.with(plan, |plan| {
            let [spectral, grid] = plan.field_shapes();
            points.into_iter().for_each(|it| *it = grid.iter().take(3).product::<usize>() as i64);
            coefficients.into_iter().for_each(|it| *it = spectral[0] as i64);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_plan_grid(plan: Handle, places: Option<&Array>) -> c_int {
    status(|| {
        PLANS.with(plan, |plan| {
            let (sphere, mut values) = (plan.sphere()?, Vec::new());
            let places = places.ok_or_else(|| null("places"))?;
            // SAFETY: the header asks for an array that is the caller's.
            let mut array = unsafe { places.fit("places", &[3, sphere.point_count()]) }?;
            plan.platform().grow(&mut values, sphere.point_count())?;
            for part in 0..3 {
                values
                    .iter_mut()
                    .zip(sphere.points())
                    .for_each(|(value, point)| *value = point[part]);
                array.part(0, part..part + 1).write(&values);
            }
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_plan_wavenumbers(
    plan: Handle,
    count: i64,
    wavenumbers: *mut [c_int; 2],
) -> c_int {
    status(|| {
        PLANS.with(plan, |plan| {
            let (sphere, needed) = (plan.sphere()?, plan.field_shapes()[0][0]);
            if count != needed as i64 {
                return Err(Error::input(format!(
                    "`wavenumbers` has room for {count} pairs, but {needed} are needed"
                )));
            } else if wavenumbers.is_null() && needed > 0 {
                return Err(null("wavenumbers"));
            }
            for (n, pair) in sphere.wavenumbers().enumerate() {
                // SAFETY: the header asks for room for `count` pairs.
                unsafe { wavenumbers.add(n).write(pair.map(|it| it as c_int)) };
            }
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn ferrel_plan_slab(
    plan: Handle,
    first: Option<&mut c_int>,
    planes: Option<&mut c_int>,
) -> c_int {
    status(|| {
        let slab = PLANS.with(plan, |plan| Ok(plan.sparse_box()?.slab()))?;
        first.into_iter().for_each(|it| *it = slab.start as c_int);
        planes.into_iter().for_each(|it| *it = slab.len() as c_int);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_plan_device(plan: Handle, buffer: *mut c_char, size: i64) -> c_int {
    // SAFETY: the header asks for `size` bytes.
    status(|| unsafe {
        PLANS
            .with(plan, |plan| Ok(plan.describe().to_owned()))
            .map(|it| copy_text(&it, buffer, size))
    })
}
