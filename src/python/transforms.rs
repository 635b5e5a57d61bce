//! A plan of the transforms. `ferrel.transforms` describes its caller's arrays to it.

use crate::compute::{ArraySection, MOST_AXES, Ranks};
use crate::transforms::{self, BoxRequest, GaussianGrid, Operation, Platform};
use crate::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::sync::Mutex;

/// The precision, the device and the threads.
type Placement = (String, String, Option<usize>);

/// An address, the bytes of a real value, each axis's length and stride, and whether it is on a GPU.
type Array = (usize, usize, Vec<(usize, isize)>, bool);

#[derive(FromPyObject)]
enum Grid {
    Named(String),
    Reduced(Vec<usize>),
}

#[pyclass(frozen, module = "ferrel._core")]
pub struct Plan(Mutex<transforms::Plan>);

impl Plan {
    fn create(
        py: Python,
        (precision, device, threads): Placement,
        make: impl FnOnce(Platform, transforms::Precision) -> Result<transforms::Plan> + Send,
    ) -> Result<Self> {
        let (precision, device) = (precision.parse()?, device.parse()?);
        py.detach(|| make(Platform::new(&Ranks::ALONE, device, threads)?, precision))
            .map(|it| Self(Mutex::new(it)))
    }

    /// Calls on one plan are serialized, and other threads run meanwhile.
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut transforms::Plan) -> Result<T> + Send,
    ) -> Result<T> {
        let crashed = |_| Error::environment("the plan has crashed. Make a new one");
        py.detach(|| work(&mut *self.0.lock().map_err(crashed)?))
    }
}

#[pymethods]
impl Plan {
    #[staticmethod]
    fn on_sphere(py: Python, grid: Grid, truncation: usize, placement: Placement) -> Result<Self> {
        let grid = match grid {
            Grid::Named(name) => name.parse()?,
            Grid::Reduced(lengths) => GaussianGrid::Reduced(lengths),
        };
        Self::create(py, placement, |on, precision| {
            transforms::Plan::on_sphere(on, (&grid, truncation), precision)
        })
    }

    /// The frequencies are triplets of 32-bit integers.
    #[staticmethod]
    fn in_box(
        py: Python,
        size: [usize; 3],
        is_real: bool,
        frequencies: Option<&[u8]>,
        placement: Placement,
    ) -> Result<Self> {
        let frequencies: Option<Vec<[i32; 3]>> = frequencies.map(bytemuck::pod_collect_to_vec);
        let request =
            BoxRequest { size, is_real, frequencies: frequencies.as_deref(), planes: None };
        Self::create(py, placement, |on, precision| {
            transforms::Plan::in_box(on, &request, precision)
        })
    }

    fn device(&self, py: Python) -> Result<String> {
        self.with(py, |plan| Ok(plan.describe().into()))
    }

    /// Of one field's coefficients and of its grid. A complex value is a last axis of 2.
    fn shapes(&self, py: Python) -> Result<[Vec<usize>; 2]> {
        self.with(py, |plan| Ok(plan.field_shapes()))
    }

    /// Doubles: the latitude, the longitude and the weight of each point.
    fn points<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let sphere = self.with(py, |plan| plan.sphere().cloned())?;
        PyByteArray::new_with(py, 24 * sphere.point_count(), |bytes| {
            let values = sphere.points().flatten().map(f64::to_ne_bytes);
            bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(to, value)| *to = value);
            Ok(())
        })
    }

    /// Checks all the transforms, and then does each in turn. It trusts the arrays' addresses.
    #[staticmethod]
    fn transform(
        py: Python,
        operation: i32,
        transforms: Vec<(Py<Self>, Array, Array)>,
    ) -> Result<()> {
        let operation = Operation::numbered(operation)?;
        let section = |(address, value_bytes, axes, is_on_device): &Array| {
            if axes.len() > MOST_AXES {
                return Err(Error::input(
                    "an array has too many axes. Give at most one for the batch",
                ));
            }
            // SAFETY: the package takes these from arrays that it keeps alive during the call.
            let section = unsafe { ArraySection::from_raw(*address as _, *value_bytes, axes) };
            Ok(if *is_on_device { section.in_device_memory() } else { section })
        };
        let check = |(plan, input, output): &(Py<Self>, Array, Array)| {
            let arrays = [section(input)?, section(output)?];
            plan.get().with(py, |plan| plan.check(operation, arrays))
        };
        let checked = transforms.iter().map(check).collect::<Result<Vec<_>>>()?;
        transforms
            .iter()
            .zip(checked)
            .try_for_each(|(it, checked)| it.0.get().with(py, |plan| plan.run(checked)))
    }
}
