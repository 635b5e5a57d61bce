//! Reads one field from a history file, or from all the files of a run's stream.

use crate::files::{Reader, listed};
use crate::io::history_files;
use crate::settings::suggestion;
use crate::{Error, Result};
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Times {
    Last,
    /// The last snapshot less the first.
    Change,
    /// The mean of the snapshots after this day.
    MeanAfter(f64),
}

pub struct Snapshot {
    pub name: String,
    pub unit: String,
    /// In words.
    pub time: String,
    /// Each column's latitude and longitude, in degrees.
    pub places: Vec<[f64; 2]>,
    /// Each level's, in hPa; none for a surface field.
    pub pressures: Vec<f64>,
    /// As `[column][level]`.
    pub values: Vec<f64>,
}

/// The fields of a file that can be drawn. `U` and `V` are also found within `horiz_winds`.
fn fields(file: &Reader) -> Vec<String> {
    let is_field = |name: &String| {
        file.shape(name).is_ok_and(|it| it.len() > 1 && it[0].0 == "time" && it[1].0 == "ncol")
    };
    let named = |name: String| {
        if name == "horiz_winds" { vec!["U".into(), "V".into()] } else { vec![name] }
    };
    file.names().into_iter().filter(is_field).flat_map(named).collect()
}

/// The field's name, and the files of the first stream that has it, in order of time.
fn find(source: &Path, field: Option<&str>) -> Result<(String, Vec<Reader>)> {
    let streams = if source.is_dir() { history_files(source) } else { vec![vec![source.into()]] };
    let mut known = Vec::new();
    for paths in streams {
        let mut files = paths.iter().map(|path| Reader::open(path)).collect::<Result<Vec<_>>>()?;
        let names = files.last().map(fields).unwrap_or_default();
        if let Some(name) = names.iter().find(|name| field.is_none_or(|field| field == *name)) {
            files.retain(|file| fields(file).contains(name));
            return Ok((name.clone(), files));
        }
        known.extend(names);
    }
    Err(Error::input(match field.filter(|_| !known.is_empty()) {
        Some(field) => {
            let advice = suggestion(field, known.iter().map(String::as_str));
            format!("{} has no field `{field}`. {advice}", source.display())
        }
        None => format!(
            "{} holds no history. Give a history file, or the folder of a run with `output`",
            source.display()
        ),
    }))
}

/// One record's values, its unit, and the dimension of its levels.
fn read_record(
    file: &Reader,
    name: &str,
    record: usize,
) -> Result<(Vec<f64>, String, Option<String>)> {
    let component = ["U", "V"].iter().position(|&it| it == name).filter(|_| !file.has(name));
    let stored = if component.is_some() { "horiz_winds" } else { name };
    let shape = file.shape(stored)?;
    let range = |(dimension, length): &(String, usize)| match (dimension.as_str(), component) {
        ("time", _) => Ok(record..record + 1),
        ("dim2", Some(component)) => Ok(component..component + 1),
        ("ncol" | "lev" | "ilev", _) => Ok(0..*length),
        _ => Err(file.error(format!(
            "`{stored}` has the shape ({}), which cannot be drawn. Choose another field",
            listed(&shape)
        ))),
    };
    let values = file.checked(stored, &shape.iter().map(range).collect::<Result<Vec<_>>>()?)?;
    let vertical = shape.iter().map(|it| it.0.clone()).find(|it| it.ends_with("lev"));
    Ok((values, file.attribute(Some(stored), "units").unwrap_or_default(), vertical))
}

impl Snapshot {
    /// Without a name, it takes the first field.
    pub fn read(source: &Path, field: Option<&str>, times: Times) -> Result<Self> {
        let (name, files) = find(source, field)?;
        let mut records = Vec::new();
        for file in &files {
            records.extend(
                file.values("time")?
                    .into_iter()
                    .enumerate()
                    .map(|(record, day)| (file, record, day)),
            );
        }
        let (Some(&first), Some(&last @ (file, _, end))) = (records.first(), records.last()) else {
            return Err(Error::input(format!(
                "{} has no snapshot yet. Run it for longer",
                source.display()
            )));
        };
        let day = |day: f64| (day * 1e4).round() / 1e4;
        let (time, terms) = match times {
            Times::Last => (format!("day {}", day(end)), vec![(last, 1.0)]),
            Times::Change => (
                format!("day {} less day {}", day(end), day(first.2)),
                vec![(last, 1.0), (first, -1.0)],
            ),
            Times::MeanAfter(start) => {
                records.retain(|record| record.2 > start);
                let weight = 1.0 / records.len() as f64;
                (
                    format!("mean of days {start} to {}", day(end)),
                    records.iter().map(|&it| (it, weight)).collect(),
                )
            }
        };
        if terms.is_empty() {
            return Err(Error::input(format!(
                "{} ends at day {}. Give --mean-after an earlier day",
                source.display(),
                day(end)
            )));
        }

        let places: Vec<_> =
            file.values("lat")?.into_iter().zip(file.values("lon")?).map(Into::into).collect();
        if places.len() == 1 {
            return Err(file.error("holds a single column, which has no map or section. Plot its profiles with another tool"));
        }
        let (_, unit, vertical) = read_record(file, &name, last.1)?;
        let pressures = vertical.map(|name| file.values(&name)).transpose()?.unwrap_or_default();
        let mut values = vec![0.0; places.len() * pressures.len().max(1)];
        for ((file, record, _), weight) in terms {
            let (term, ..) = read_record(file, &name, record)?;
            if term.len() != values.len() || term.is_empty() {
                return Err(file.error(format!("`{name}` does not fit `lat`, `lon` and the levels. Give a file as a run wrote it")));
            }
            values.iter_mut().zip(term).for_each(|(sum, value)| *sum += weight * value);
        }
        let pressures = if pressures.len() > 1 { pressures } else { Vec::new() };
        Ok(Self { name, unit, time, places, pressures, values })
    }
}
