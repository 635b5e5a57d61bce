//! Spherical-harmonic transforms and sparse 3-D FFTs, on a CPU or an NVIDIA GPU, and across ranks.
//! It knows nothing of the model.
//!
//! Every operation is a synthesis, from coefficients to the grid, or an analysis, which is the adjoint
//! of a synthesis. A plan's arrays have the shape `[components][fields]`, followed by that of a field.

mod gpu;
mod host;
mod operation;
mod platform;
mod sparse;
mod sphere;
#[cfg(test)]
mod tests;

pub use host::Float;
pub use operation::{Kind, Operation};
pub use platform::Platform;
pub use sparse::{BoxRequest, SparseBox};
pub use sphere::{GaussianGrid, Sphere};

use crate::compute::{Accelerator, ArraySection, Ranks};
use crate::{Error, Result};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    /// Of a real value.
    pub fn bytes(self) -> usize {
        if self == Self::Single { 4 } else { 8 }
    }
}

impl std::str::FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::Single, Self::Double].into_iter().find(|it| it.to_string() == text);
        known
            .ok_or_else(|| Error::input(format!("`{text}` is no precision. Give single or double")))
    }
}

impl std::fmt::Display for Precision {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if *self == Self::Single { "single" } else { "double" })
    }
}

/// What carries out a plan's transforms.
trait Engine: Send {
    /// The arrays have the operation's shapes.
    fn run(
        &mut self,
        on: &mut Platform,
        operation: Operation,
        arrays: [ArraySection; 2],
    ) -> Result<()>;
}

enum Domain {
    Sphere(Arc<Sphere>),
    Sparse(Arc<SparseBox>),
}

/// The tables and workspaces for one grid and one set of coefficients. On several ranks, making a
/// plan and transforming are collective.
pub struct Plan {
    /// It is dropped first, and so waits for the GPU before the engine's memory is freed.
    platform: Platform,
    domain: Domain,
    precision: Precision,
    engine: Box<dyn Engine>,
}

/// One transform whose arrays suit its plan.
pub struct Checked<'a> {
    operation: Operation,
    arrays: [ArraySection<'a>; 2],
    /// `None` on a rank that holds no part of a field.
    fields: Option<usize>,
}

impl Plan {
    pub fn on_sphere(
        mut platform: Platform,
        (grid, truncation): (&GaussianGrid, usize),
        precision: Precision,
    ) -> Result<Self> {
        let sphere = Arc::new(Sphere::new(grid, truncation, &platform)?);
        platform.ranks.require_same("precision", &precision.bytes())?;
        let engine = sphere::engine(&sphere, &mut platform, precision);
        let engine = platform.ranks.agree(engine)?;
        Ok(Self { platform, domain: Domain::Sphere(sphere), precision, engine })
    }

    pub fn in_box(
        mut platform: Platform,
        request: &BoxRequest,
        precision: Precision,
    ) -> Result<Self> {
        let layout = Arc::new(SparseBox::new(request, &platform)?);
        platform.ranks.require_same("precision", &precision.bytes())?;
        let engine = sparse::engine(&layout, &mut platform, precision);
        let engine = platform.ranks.agree(engine)?;
        Ok(Self { platform, domain: Domain::Sparse(layout), precision, engine })
    }

    pub fn sphere(&self) -> Result<&Arc<Sphere>> {
        let Domain::Sphere(sphere) = &self.domain else {
            return Err(Error::input("this needs a plan on the sphere, but the plan is of a box"));
        };
        Ok(sphere)
    }

    pub fn sparse_box(&self) -> Result<&SparseBox> {
        let Domain::Sparse(layout) = &self.domain else {
            return Err(Error::input(
                "this needs the plan of a box, but the plan is on the sphere",
            ));
        };
        Ok(layout)
    }

    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    pub fn ranks(&self) -> &Ranks {
        &self.platform.ranks
    }

    /// Its device, and why it is there.
    pub fn describe(&self) -> &str {
        &self.platform.description
    }

    pub fn accelerator(&mut self) -> Option<&mut Accelerator> {
        self.platform.accelerator.as_mut()
    }

    /// The shapes of this rank's part of one field: its coefficients, and its grid. A complex value
    /// is a last axis of 2.
    pub fn field_shapes(&self) -> [Vec<usize>; 2] {
        match &self.domain {
            Domain::Sphere(it) => [vec![it.spectral_length() / 2, 2], vec![it.point_count()]],
            Domain::Sparse(it) => [vec![it.frequency_count(), 2], it.slab_shape()],
        }
    }

    /// The shapes of the input and the output.
    pub fn shapes(&self, operation: Operation, fields: usize) -> [Vec<usize>; 2] {
        let (components, shapes) = (operation.components(), self.field_shapes());
        operation
            .in_order([0, 1].map(|side| [&[components[side], fields], &*shapes[side]].concat()))
    }

    /// Finds whether an array is on the host or on the plan's GPU.
    fn locate<'a>(&self, array: ArraySection<'a>, name: &str) -> Result<ArraySection<'a>> {
        let gpu = self.platform.accelerator.as_ref().filter(|_| array.count() > 0);
        if gpu.map_or(Ok(false), |it| it.holds(array.address(), name))? {
            Ok(array.in_device_memory())
        } else if array.is_on_device() && array.count() > 0 {
            Err(Error::input(format!(
                "`{name}` is on a GPU, but the plan is on {}. Copy it to the host",
                self.describe()
            )))
        } else {
            Ok(array)
        }
    }

    /// This involves no other rank. The size of the input tells how many fields there are.
    pub fn check<'a>(
        &self,
        operation: Operation,
        arrays: [ArraySection<'a>; 2],
    ) -> Result<Checked<'a>> {
        if operation.components() != [1, 1] {
            self.sphere()?;
        }
        let each = self.shapes(operation, 1).map(|it| it.iter().product::<usize>());
        let fields = (0..2).find_map(|side| arrays[side].count().checked_div(each[side]));
        let is_empty = arrays.iter().all(|it| it.count() == 0);
        let fields = fields.map(|it| it.max(usize::from(!is_empty)));
        let fit = |array: ArraySection<'a>, name, shape: &[usize]| {
            self.locate(array.fit(name, shape, self.precision.bytes())?, name)
        };
        let ([input, output], [from, to]) = (arrays, self.shapes(operation, fields.unwrap_or(0)));
        let arrays = [fit(input, "input", &from)?, fit(output, "output", &to)?];
        if arrays[1].overlaps_itself() {
            return Err(Error::input(
                "the values of `output` overlap each other. Give strides that keep them apart",
            ));
        }
        Ok(Checked { operation, arrays, fields })
    }

    /// Every rank's check has passed. A difference between their batches is an error on all.
    pub fn agree(&self, Checked { operation, fields, .. }: &mut Checked) -> Result<()> {
        // The greatest complement is that of the least value.
        let [most, least] = fields.map_or([0, 0], |it| [it as u64, !it as u64]);
        let mut words = [most, least, operation.code() as u64, !(operation.code() as u64)];
        self.ranks().all_max(&mut words)?;
        let [most, least] = [words[0], !words[1]];
        if words[2] != !words[3] {
            return Err(Error::input("the ranks ask for different operations. Give all the same"));
        } else if most > least {
            return Err(Error::input(format!(
                "the ranks give batches of {least} to {most} fields. Give all the same number"
            )));
        }
        *fields = Some(most as usize);
        Ok(())
    }

    /// Several ranks have [agreed](Self::agree) on it. The output is complete when it returns.
    pub fn run(&mut self, Checked { operation, arrays, fields }: Checked) -> Result<()> {
        let Some(fields @ 1..) = fields else { return Ok(()) };
        // A rank that holds nothing has only now learnt the number of fields.
        let ([input, output], [from, to]) = (arrays, self.shapes(operation, fields));
        let bytes = self.precision.bytes();
        let arrays = [input.fit("input", &from, bytes)?, output.fit("output", &to, bytes)?];
        self.engine.run(&mut self.platform, operation, arrays)
    }

    pub fn apply(
        &mut self,
        operation: impl Into<Operation>,
        arrays: [ArraySection; 2],
    ) -> Result<()> {
        let mut checked = self.ranks().agree(self.check(operation.into(), arrays))?;
        self.agree(&mut checked)?;
        self.run(checked)
    }

    /// Transforms a batch of this many contiguous fields on the host.
    pub fn transform<T: Float>(
        &mut self,
        operation: impl Into<Operation>,
        fields: usize,
        input: &[T],
    ) -> Result<Vec<T>> {
        let (operation, mut output) = (operation.into(), Vec::new());
        let length = self.shapes(operation, fields)[1].iter().product();
        self.ranks().agree(self.platform.grow(&mut output, length))?;
        self.apply(operation, [ArraySection::of(input), ArraySection::of_mut(&mut output)])?;
        Ok(output)
    }
}
