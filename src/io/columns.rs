//! Files of a few columns, for repeating a process on them. They are held whole.

use std::path::Path;

use super::layout::{self, Layout, Variable};
use crate::Result;
use crate::files::{Definition, Reader};

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnFile {
    pub columns: usize,
    pub levels: usize,
    /// Whether it is written with midpoints along `lay` and interfaces along `lev`, as RTE+RRTMGP's are.
    pub has_layers: bool,
    /// The global ones.
    pub attributes: Vec<(String, String)>,
    /// Values are `[column][component][level]`.
    pub fields: Vec<(Variable, Vec<f64>)>,
}

impl ColumnFile {
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut schema = layout::columns(self.columns, self.levels);
        let attributes = self.attributes.iter().filter(|(name, _)| name != "source");
        schema.add_attributes(attributes.map(|(name, text)| (&**name, text.as_str().into())));
        schema.variables.extend(self.fields.iter().map(|(variable, values)| Definition {
            values: Some(values.clone()),
            ..variable.definition(&[])
        }));
        let used = schema.variables.iter_mut().flat_map(|it| &mut it.dimensions);
        for name in schema.dimensions.iter_mut().map(|it| &mut it.0).chain(used) {
            *name = match *name {
                "lev" if self.has_layers => "lay",
                "ilev" if self.has_layers => "lev",
                other => other,
            };
        }
        schema.create(path, |_| Ok(()))
    }

    /// Takes every floating-point variable that is laid out as a field, NaN and all.
    pub fn read(file: &Reader) -> Result<Self> {
        let length = |name| {
            file.dimension(name).filter(|&length| length > 0).ok_or_else(|| {
                file.error(format!(
                    "has no dimension `{name}`, or an empty one. \
                     Give a file of columns, such as a run's failure.nc"
                ))
            })
        };
        let (columns, levels) = (length("ncol")?, length("lev")?);
        for (name, needed) in [("ilev", levels + 1), ("dim2", 2)] {
            if let Some(length) = file.dimension(name).filter(|&length| length != needed) {
                return Err(file.error(format!(
                    "`{name}` has length {length}, but {needed} is needed. Make the file again"
                )));
            }
        }
        file.check_one_record()?;
        let mut fields = Vec::new();
        for name in file.names().iter().filter(|name| file.precision(name).is_some()) {
            if let Some(variable) = field_in(file, name)? {
                fields.push((variable, file.stored_whole(name)?));
            }
        }
        Ok(Self { columns, levels, has_layers: false, attributes: file.attributes(), fields })
    }
}

/// `None` if the variable does not have a field's dimensions.
fn field_in(file: &Reader, name: &str) -> Result<Option<Variable>> {
    let shape = file.shape(name)?;
    let dimensions: Vec<_> = shape.iter().map(|(name, _)| name.as_str()).collect();
    let dimensions = dimensions.strip_prefix(&["time"]).unwrap_or(&dimensions);
    let text = |attribute| file.attribute(Some(name), attribute).unwrap_or_default();
    let layout = [Layout::Midpoints, Layout::Interfaces]
        .into_iter()
        .find(|layout| layout.dimension().as_ref() == dimensions.last());
    let variable = Variable {
        name: name.into(),
        unit: text("units"),
        long_name: text("long_name"),
        layout: layout.unwrap_or(Layout::Surface),
        components: 1 + usize::from(dimensions.contains(&"dim2")),
        is_global: false,
        on_points: false,
    };
    Ok((variable.dimensions() == dimensions).then_some(variable))
}
