//! A caller's array, with its shape and strides, in the memory of the host or of a GPU.

use crate::{Error, Result};
use arrayvec::ArrayVec;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::Range;

pub const MOST_AXES: usize = 6;

/// A length, and a stride in bytes.
pub type Axis = (usize, isize);

pub struct ArraySection<'a> {
    data: *mut u8,
    /// 4 for floats, and 8 for doubles.
    value_bytes: usize,
    /// The slowest comes first.
    axes: ArrayVec<Axis, MOST_AXES>,
    is_on_device: bool,
    is_writable: bool,
    /// It is contiguous, and takes any shape with as many values.
    is_flat: bool,
    memory: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a borrow of plain numbers.
unsafe impl Send for ArraySection<'_> {}

fn contiguous(shape: &[usize], value_bytes: usize) -> ArrayVec<Axis, MOST_AXES> {
    let stride = |axis: usize| value_bytes * shape[axis + 1..].iter().product::<usize>();
    shape.iter().enumerate().map(|(axis, &length)| (length, stride(axis) as isize)).collect()
}

impl<'a> ArraySection<'a> {
    fn flat(data: *mut u8, count: usize, value_bytes: usize, is_writable: bool) -> Self {
        let (axes, memory) = (contiguous(&[count], value_bytes), PhantomData);
        Self { data, value_bytes, axes, is_on_device: false, is_writable, is_flat: true, memory }
    }

    pub fn of<T: Pod>(values: &'a [T]) -> Self {
        Self::flat(values.as_ptr().cast_mut().cast(), values.len(), size_of::<T>(), false)
    }

    pub fn of_mut<T: Pod>(values: &'a mut [T]) -> Self {
        Self::flat(values.as_mut_ptr().cast(), values.len(), size_of::<T>(), true)
    }

    /// Contiguous values in a GPU's memory.
    pub fn on_device(address: u64, count: usize, value_bytes: usize) -> Self {
        Self::flat(address as _, count, value_bytes, true).in_device_memory()
    }

    /// There are at most [`MOST_AXES`] axes.
    ///
    /// # Safety
    /// Unless `data` is null, the values are the caller's for `'a`, and writable if they are written.
    /// If they are in a GPU's memory, [`Self::in_device_memory`] is called before any access.
    pub unsafe fn from_raw(data: *mut u8, value_bytes: usize, axes: &[Axis]) -> Self {
        let axes = axes.iter().copied().collect();
        Self { axes, is_flat: false, ..Self::flat(data, 0, value_bytes, true) }
    }

    /// The same, known to be in a GPU's memory, so that the host never touches it.
    pub fn in_device_memory(self) -> Self {
        Self { is_on_device: true, ..self }
    }

    pub fn is_on_device(&self) -> bool {
        self.is_on_device
    }

    pub fn address(&self) -> u64 {
        self.data as u64
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The number of values, or `usize::MAX` if there are more.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|it| it.0).fold(1, usize::saturating_mul)
    }

    /// Gives it exactly this shape, or says how it differs. Axes of length 1 count in neither shape,
    /// and all empty arrays are alike.
    pub fn fit(self, name: &str, shape: &[usize], value_bytes: usize) -> Result<Self> {
        let count = shape.iter().copied().fold(1, usize::saturating_mul);
        let mut own = self.axes.iter().copied().filter(|it| it.0 != 1);
        let is_alike = match self.is_flat || count == 0 {
            true => count == self.count(),
            false => own.clone().map(|it| it.0).eq(shape.iter().copied().filter(|&it| it != 1)),
        };
        let fault = if !is_alike {
            format!(
                "has the shape {:?}, but {:?} is needed. Both are in C's order, the reverse of Fortran's",
                Vec::from_iter(self.axes.iter().map(|it| it.0)),
                Vec::from_iter(shape.iter().filter(|&&it| it != 1))
            )
        } else if count > 0 && self.value_bytes != value_bytes {
            let [given, needed] = [self.value_bytes, value_bytes]
                .map(|bytes| if bytes == 4 { "single" } else { "double" });
            format!("is in {given} precision, but {needed} precision is needed")
        } else if count > 0 && self.data.is_null() {
            "is a null pointer".into()
        } else if count.saturating_mul(value_bytes) > isize::MAX as usize {
            "is larger than any memory. Check its shape".into()
        } else if count > 0 && own.clone().any(|it| it.1.unsigned_abs() < value_bytes) {
            "has a stride smaller than one value. Give the strides in bytes".into()
        } else {
            let axis = |&length: &usize| (length != 1).then(|| own.next()).flatten();
            let axes = match self.is_flat || count == 0 {
                true => contiguous(shape, value_bytes),
                false => shape.iter().map(axis).map(|it| it.unwrap_or((1, 0))).collect(),
            };
            return Ok(Self { axes, value_bytes, is_flat: false, ..self });
        };
        Err(Error::input(format!("`{name}` {fault}")))
    }

    /// A range of one axis.
    pub fn part(&mut self, axis: usize, range: Range<usize>) -> ArraySection<'_> {
        let (mut axes, (length, stride)) = (self.axes.clone(), self.axes[axis]);
        assert!(range.start <= range.end && range.end <= length);
        axes[axis].0 = range.len();
        let data = self.data.wrapping_offset(stride.wrapping_mul(range.start as isize));
        ArraySection { data, axes, is_flat: false, ..*self }
    }

    /// The addresses from its lowest byte to its highest.
    fn reach(&self) -> Range<i128> {
        let spans = self.axes.iter().map(|&(length, stride)| (length as i128 - 1) * stride as i128);
        let [below, above] = [i128::is_negative, i128::is_positive]
            .map(|side| spans.clone().filter(|&it| side(it)).fold(0, i128::saturating_add));
        let first = i128::from(self.address());
        first.saturating_add(below)..above.saturating_add(first + self.value_bytes as i128)
    }

    /// Whether they may share a value.
    pub fn overlaps(&self, other: &ArraySection) -> bool {
        let (own, theirs) = (self.reach(), other.reach());
        self.count() > 0 && other.count() > 0 && own.start < theirs.end && theirs.start < own.end
    }

    /// Whether it has more values than fit between its ends, so that some surely share memory.
    pub fn overlaps_itself(&self) -> bool {
        let Range { start, end } = self.reach();
        self.count() > 0
            && self.count() as i128 * self.value_bytes as i128 > end.saturating_sub(start)
    }

    /// How many of the slowest axes remain, and how many bytes are contiguous within them.
    fn runs(&self) -> (usize, usize) {
        let (mut outer, mut bytes) = (self.axes.len(), self.value_bytes);
        while let [.., (length, stride)] = self.axes[..outer]
            && (length == 1 || stride == bytes as isize)
        {
            (outer, bytes) = (outer - 1, bytes * length);
        }
        (outer, bytes)
    }

    /// Visits the start of each block that these axes select, in order.
    fn visit(start: *mut u8, axes: &[Axis], visitor: &mut impl FnMut(*mut u8)) {
        let Some((&(length, stride), inner)) = axes.split_first() else { return visitor(start) };
        for n in 0..length as isize {
            Self::visit(start.wrapping_offset(n.wrapping_mul(stride)), inner, visitor);
        }
    }

    /// The start of each block that the `outer` slowest axes select, if all are contiguous, aligned to
    /// this many bytes, and apart.
    pub fn blocks(&self, outer: usize, alignment: usize) -> Option<Vec<u64>> {
        let bytes = self.value_bytes * self.axes[outer..].iter().map(|it| it.0).product::<usize>();
        let mut starts = Vec::new();
        (self.runs().0 <= outer && bytes > 0).then_some(())?;
        Self::visit(self.data, &self.axes[..outer], &mut |start| starts.push(start as u64));
        let mut sorted = starts.clone();
        sorted.sort_unstable();
        let is_apart = sorted.windows(2).all(|it| it[1] - it[0] >= bytes as u64);
        (is_apart && starts.iter().all(|it| it.is_multiple_of(alignment as u64))).then_some(starts)
    }

    fn host_blocks<T: Pod>(&self, outer: usize) -> Option<impl Iterator<Item = *mut [T]> + use<T>> {
        assert!(!self.is_on_device);
        let bytes = self.value_bytes * self.axes[outer..].iter().map(|it| it.0).product::<usize>();
        let starts = self.blocks(outer, align_of::<T>())?.into_iter();
        let length = bytes / size_of::<T>();
        Some(starts.map(move |start| std::ptr::slice_from_raw_parts_mut(start as *mut T, length)))
    }

    /// Those [blocks](Self::blocks), on the host.
    pub fn slices<T: Pod>(&self, outer: usize) -> Option<Vec<&[T]>> {
        // SAFETY: they are aligned, and within the array.
        Some(self.host_blocks(outer)?.map(|it| unsafe { &*it }).collect())
    }

    /// No slice of an array that [overlaps](Self::overlaps) it may be alive.
    pub fn slices_mut<T: Pod>(&mut self, outer: usize) -> Option<Vec<&mut [T]>> {
        assert!(self.is_writable);
        // SAFETY: as above, and they are apart.
        Some(self.host_blocks(outer)?.map(|it| unsafe { &mut *it }).collect())
    }

    /// Gives each contiguous run's address, its offset in a packed copy, and its bytes.
    fn each_run(&self, packed_bytes: usize, copy: impl Fn(*mut u8, usize, usize)) {
        assert!(!self.is_on_device && packed_bytes == self.count() * self.value_bytes);
        let ((outer, bytes), mut offset) = (self.runs(), 0);
        if packed_bytes > 0 {
            Self::visit(self.data, &self.axes[..outer], &mut |run| {
                copy(run, offset, bytes);
                offset += bytes;
            });
        }
    }

    /// Copies its values from the host's memory, in C's order.
    pub fn read<T: Pod>(&self, values: &mut [T]) {
        let packed = values.as_mut_ptr().cast::<u8>();
        // SAFETY: the runs are within the array, and together as long as `values`.
        self.each_run(size_of_val(values), |run, at, bytes| unsafe {
            packed.add(at).copy_from(run, bytes)
        });
    }

    pub fn write<T: Pod>(&mut self, values: &[T]) {
        assert!(self.is_writable);
        let packed = values.as_ptr().cast::<u8>();
        // SAFETY: as above.
        self.each_run(size_of_val(values), |run, at, bytes| unsafe {
            run.copy_from(packed.add(at), bytes)
        });
    }
}

#[cfg(test)]
impl ArraySection<'_> {
    /// The same values again, as a caller from C may give them.
    pub fn alias(&self) -> Self {
        Self { axes: self.axes.clone(), ..*self }
    }

    /// `axes` of the values that start at `first`. It panics if they reach outside.
    pub fn strided(self, first: usize, axes: &[(usize, isize)]) -> Self {
        let (whole, bytes) = (self.reach(), self.value_bytes);
        let axes = axes.iter().map(|&(length, step)| (length, step * bytes as isize)).collect();
        let part =
            Self { data: self.data.wrapping_add(first * bytes), axes, is_flat: false, ..self };
        assert!(whole.start <= part.reach().start && part.reach().end <= whole.end);
        part
    }
}
