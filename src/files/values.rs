//! Reads numbers from a NetCDF file, and refuses any that are absent or not real.

use std::fmt::Display;
use std::ops::Range;

use netcdf::types::{FloatType, IntType, NcVariableType};
use netcdf::{AttributeValue, Variable};

use super::reader::{block, size, whole};
use super::{FILL_VALUE, Reader};
use crate::Result;

impl Reader {
    /// A variable's values for `part` of the first dimension of `shape`, in the order of `shape`.
    ///
    /// The file may have the dimensions in any order, and may have more of length 1.
    pub fn arranged(
        &self,
        name: &str,
        shape: &[(&str, usize)],
        part: Range<usize>,
    ) -> Result<Vec<f64>> {
        let stored = self.shape(name)?;
        let axis = |&(name, length): &(&str, usize)| {
            stored.iter().position(|it| it.0 == name && it.1 == length)
        };
        let axes: Option<Vec<usize>> = shape.iter().map(axis).collect();
        let Some(axes) = axes.filter(|_| size(&stored) == size(shape)) else {
            return Err(self.error(format!(
                "`{name}` has the shape ({}), but ({}) is needed, in any order",
                listed(&stored),
                listed(shape)
            )));
        };
        let block = block(&stored, shape[0].0, part);
        Ok(transposed(self.checked(name, &block)?, &block, &axes))
    }

    /// All of a small variable, in the file's order.
    pub fn values(&self, name: &str) -> Result<Vec<f64>> {
        self.checked(name, &whole(&self.shape(name)?))
    }

    /// A block of values, unpacked by `scale_factor` and `add_offset`.
    pub fn checked(&self, name: &str, block: &[Range<usize>]) -> Result<Vec<f64>> {
        let variable = self.variable(name)?;
        let mut values = self.stored(name, block)?;
        let fills = fill_values(&variable);
        let (scale, offset) = packing(&variable);
        for (index, value) in values.iter_mut().enumerate() {
            let is_fill = is_fill(*value, &fills);
            let stored = std::mem::replace(value, *value * scale + offset);
            if is_fill || !value.is_finite() {
                let what =
                    if is_fill { format!("the fill value {stored:e}") } else { value.to_string() };
                let names = self.shape(name)?.into_iter().map(|it| it.0);
                return Err(self.error(format!(
                    "`{name}` holds {what} at ({}), counting from 0. Every value must be a real \
                     number; repair the file or make it again",
                    listed(&names.zip(position(block, index)).collect::<Vec<_>>())
                )));
            }
        }
        Ok(values)
    }

    /// All of a variable, unpacked, with NaN for its fill values.
    pub(super) fn with_gaps(&self, name: &str) -> Result<Vec<f64>> {
        self.block_with_gaps(name, &whole(&self.shape(name)?))
    }

    /// Likewise a block of it.
    pub fn block_with_gaps(&self, name: &str, block: &[Range<usize>]) -> Result<Vec<f64>> {
        let variable = self.variable(name)?;
        let (fills, (scale, offset)) = (fill_values(&variable), packing(&variable));
        let unpack = |it: f64| if is_fill(it, &fills) { f64::NAN } else { it * scale + offset };
        Ok(self.stored(name, block)?.into_iter().map(unpack).collect())
    }
}

/// A block's values with these of its dimensions in this order. Any others have length 1.
pub fn transposed(values: Vec<f64>, block: &[Range<usize>], axes: &[usize]) -> Vec<f64> {
    if axes.is_sorted() {
        return values;
    }
    let stride = |axis: usize| block[axis + 1..].iter().map(Range::len).product::<usize>();
    let steps: Vec<_> = axes.iter().map(|&axis| (block[axis].len(), stride(axis))).collect();
    let source = |mut index: usize| {
        let mut source = 0;
        for (length, stride) in steps.iter().rev() {
            source += index % length * stride;
            index /= length;
        }
        source
    };
    (0..values.len()).map(|index| values[source(index)]).collect()
}

fn is_fill(value: f64, fills: &[f64]) -> bool {
    fills.contains(&value) || (value / FILL_VALUE as f64 - 1.0).abs() < 1e-6
}

/// Dimensions with their lengths or indices, for a message.
pub fn listed(shape: &[(impl Display, usize)]) -> String {
    let parts: Vec<_> = shape.iter().map(|(name, number)| format!("{name} = {number}")).collect();
    parts.join(", ")
}

/// Where along each dimension of the variable a block's value number `index` is.
pub fn position(block: &[Range<usize>], mut index: usize) -> Vec<usize> {
    let mut position = vec![0; block.len()];
    for (place, range) in position.iter_mut().zip(block).rev() {
        (index, *place) = (index / range.len(), range.start + index % range.len());
    }
    position
}

/// What a stored value is multiplied by, and what is then added.
pub(super) fn packing(variable: &Variable) -> (f64, f64) {
    let scale = numbers(variable, "scale_factor").pop().unwrap_or(1.0);
    // Adding -0 changes no bit, not even a zero's sign.
    (scale, numbers(variable, "add_offset").pop().unwrap_or(-0.0))
}

/// The values that mark a gap: the variable's own, and NetCDF's default for its type.
fn fill_values(variable: &Variable) -> Vec<f64> {
    let mut fills = [numbers(variable, "_FillValue"), numbers(variable, "missing_value")].concat();
    let kind = variable.vartype();
    if kind == NcVariableType::Float(FloatType::F32) {
        // `missing_value` is often a double on a float variable.
        fills.iter_mut().for_each(|fill| *fill = f64::from(*fill as f32));
    }
    fills.extend(match kind {
        NcVariableType::Float(_) => Some(9.969_209_968_386_869e36),
        NcVariableType::Int(IntType::I16) => Some(-f64::from(i16::MAX)),
        NcVariableType::Int(IntType::I32) => Some(-f64::from(i32::MAX)),
        NcVariableType::Int(IntType::I64) => Some(-i64::MAX as f64),
        NcVariableType::Int(IntType::U16) => Some(u16::MAX.into()),
        NcVariableType::Int(IntType::U32) => Some(u32::MAX.into()),
        NcVariableType::Int(IntType::U64) => Some(u64::MAX as f64),
        _ => None,
    });
    fills
}

fn numbers(variable: &Variable, attribute: &str) -> Vec<f64> {
    match variable.attribute_value(attribute) {
        Some(Ok(AttributeValue::Doubles(list))) => list,
        Some(Ok(AttributeValue::Floats(list))) => list.into_iter().map(f64::from).collect(),
        Some(Ok(AttributeValue::Str(text))) => text.trim().parse().into_iter().collect(),
        Some(Ok(single)) => single.try_into().into_iter().collect(),
        _ => Vec::new(),
    }
}
