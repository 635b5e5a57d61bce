//! One variable in a series of files, and its climatology in a customary unit.

use super::Context;
use super::climatology::{Climatology, Mean};
use super::months::Months;
use super::recipes::{Measure, Slice, Term};
use super::records::{Record, words};
use super::variable::Variable;
use crate::Result;
use crate::calendar::Span;
use crate::files::{Conversion, Expected, Reader};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub struct Dataset<'a> {
    /// The variable in each file, on one grid.
    pub parts: Vec<&'a Variable>,
    slice: Slice,
    term: Term,
    /// The spin-up to leave out.
    mean_after: Option<Span>,
}

fn file_name(variable: &Variable) -> String {
    variable.path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// What the files of one data set share: their path, without any date, season or variable's name.
pub fn pattern(variable: &Variable) -> PathBuf {
    let varies = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_digit())
            || Months::named(word).is_some()
            || word.eq_ignore_ascii_case(&variable.name)
    };
    let name = file_name(variable);
    let words = Vec::from_iter(words(&name).map(|it| if varies(it) { "*" } else { it }));
    variable.path.with_file_name(words.join("_"))
}

/// Brings a record's values to the customary unit.
fn convert(
    values: &mut [f64],
    variable: &Variable,
    term: Term,
    measure: &Measure,
    context: &mut Context,
) -> Result<()> {
    let Variable { path, name, unit, .. } = variable;
    let stated = if term.is_daily_total { format!("({unit})/day") } else { unit.clone() };
    let mut kinds = measure.stored.iter();
    let found =
        kinds.find_map(|it| Some((Expected::unit(it.0).conversion(name, &stated).ok()?, it)));
    let Some((conversion, (kind, factor))) = found.filter(|it| it.0 != Conversion::Unrecognised)
    else {
        let customary = measure.unit;
        return Err(crate::Error::input(format!(
            "{}: `{name}` is in `{unit}`, which cannot be converted to {customary}. Give it in \
             {customary}, or if only the label is wrong: ncatted -a 'units,{name},o,c,{customary}' FILE.nc",
            path.display()
        )));
    };
    let known = values.iter().filter(|it| !it.is_nan());
    let magnitude = known.clone().map(|it| it.abs()).sum::<f64>() / known.count() as f64;
    let is_plausible = |it: f64| (measure.plausible[0]..measure.plausible[1]).contains(&it.abs());
    let is_mislabelled = !variable.is_own
        && is_plausible(magnitude)
        && !is_plausible(factor * conversion.apply(magnitude));
    if is_mislabelled {
        let stated = if conversion == Conversion::Unstated { kind } else { unit.as_str() };
        context.note(format!(
            "{name} cannot be in {stated} with the values that it has, and is taken to be in {}.",
            measure.unit
        ));
    }
    for value in values {
        *value =
            term.sign * if is_mislabelled { *value } else { factor * conversion.apply(*value) };
    }
    Ok(())
}

impl<'a> Dataset<'a> {
    pub fn new(variable: &'a Variable, slice: Slice, term: Term, mean_after: Option<Span>) -> Self {
        Self { parts: vec![variable], slice, term, mean_after }
    }

    pub fn first(&self) -> &'a Variable {
        self.parts[0]
    }

    /// Whether the two can be one data set: they are alike, and hold different times.
    pub fn can_join(&self, other: &Self) -> bool {
        let all = |it: &Self| Vec::from_iter(it.parts.iter().flat_map(|&it| &it.records));
        let ([a, b], others): (_, Vec<&Record>) = ([self.first(), other.first()], all(other));
        a.name == b.name
            && Arc::ptr_eq(&a.grid, &b.grid)
            && a.has_levels_of(b)
            && !all(self).iter().any(|own| others.iter().any(|it| it.overlaps(own)))
    }

    /// Those after the spin-up, each with its file's place in `parts`.
    fn records(&self) -> impl Iterator<Item = (usize, &'a Record)> {
        let all = self
            .parts
            .iter()
            .enumerate()
            .flat_map(|(n, &it)| it.records.iter().map(move |record| (n, record)));
        let starts = all.clone().filter_map(|(n, record)| {
            record.period.map(|it| if self.parts[n].is_own { it.origin } else { it.start })
        });
        let first = starts.min().unwrap_or(0);
        all.filter(move |it| self.mean_after.is_none_or(|span| it.1.begins_after(first, span)))
    }

    pub fn months(&self) -> Months {
        self.records().map(|it| it.1.months).collect()
    }

    /// The better of two data sets has more seasons, more days, and then more cells.
    pub fn merit(&self) -> (bool, u64, usize) {
        let is_seasonal = self.records().any(|it| it.1.months.count() <= 3);
        let seconds = self.records().map(|it| it.1.days * 86_400.0).sum::<f64>().round() as u64;
        (is_seasonal, seconds, self.first().grid.areas.len())
    }

    pub fn climatology(&self, measure: &Measure, context: &mut Context) -> Result<Climatology> {
        let (mut means, records) = (BTreeMap::new(), Vec::from_iter(self.records()));
        if records.iter().any(|it| it.1.is_offset) {
            context.note(format!(
                "The means in {} straddle the calendar's months, which blurs the seasons. Exact ones need \
                 daily means, or a start on the first of a month.",
                self.first().path.display()
            ));
        }
        for in_file in records.chunk_by(|a, b| a.0 == b.0) {
            let variable = self.parts[in_file[0].0];
            let file = Reader::open(&variable.path)?;
            for (_, record) in in_file {
                if self.term.is_daily_total && record.days < 1.0 {
                    return Err(file.error(format!(
                        "`{}` has records less than a day apart, but is read as a daily total. Give ERA5's monthly means",
                        variable.name
                    )));
                }
                let mut field = variable.read(&file, record, self.slice, &mut context.grids)?;
                convert(&mut field.values, variable, self.term, measure, context)?;
                means
                    .entry(record.months)
                    .or_insert_with(|| Mean::new(&field))
                    .add(&field, record.days);
            }
        }
        Ok(Climatology(means.into_iter().map(|(months, mean)| (months, mean.finish())).collect()))
    }
}
