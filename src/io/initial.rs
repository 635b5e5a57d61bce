//! Reads initial states and topography, as EAMxx and EAM write them.

use std::path::Path;

use super::vertical::levels_in;
use crate::Result;
use crate::files::{Reader, chunks, gather};
use crate::grid::Levels;

const WINDS: &str = "horiz_winds";
/// EAMxx's names, and EAM's.
const EAM_NAMES: [(&str, &str); 12] = [
    ("T_mid", "T"),
    ("qv", "Q"),
    ("ps", "PS"),
    ("phis", "PHIS"),
    ("qc", "CLDLIQ"),
    ("qi", "CLDICE"),
    ("qr", "RAINQM"),
    ("nc", "NUMLIQ"),
    ("ni", "NUMICE"),
    ("nr", "NUMRAI"),
    ("qm", "CLDRIM"),
    ("bm", "BVRIM"),
];

/// One snapshot on the GLL grid.
#[derive(Debug)]
pub struct InitialFile {
    file: Reader,
    /// The name and length of the columns' dimension.
    columns: (&'static str, usize),
    ne: usize,
    level_count: usize,
}

impl InitialFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Reader::open(path)?;
        let length = |name| {
            file.dimension(name).ok_or_else(|| {
                file.error(format!(
                    "has no dimension `{name}`. Give an EAMxx or EAM initial file on the cubed sphere"
                ))
            })
        };
        // A file that also has a physics grid calls the GLL columns `ncol_d`.
        let name = if file.dimension("ncol_d").is_some() { "ncol_d" } else { "ncol" };
        let columns = (name, length(name)?);
        let ne = ne_of(columns.1).map_err(|cause| file.error(cause))?;
        let level_count = length("lev")?;
        if !Levels::COUNTS.contains(&level_count) {
            let (fewest, most) = Levels::COUNTS.into_inner();
            return Err(file.error(format!("has {level_count} levels; {fewest} to {most} work")));
        }
        file.check_one_record()?;
        Ok(Self { file, columns, ne, level_count })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn ne(&self) -> usize {
        self.ne
    }

    pub fn level_count(&self) -> usize {
        self.level_count
    }

    pub fn levels(&self) -> Result<Option<Levels>> {
        if !self.file.has("hyai") && !self.file.has("hybi") {
            return Ok(None);
        }
        let levels = levels_in(&self.file)?;
        if levels.count() != self.level_count {
            return Err(self.file.error(format!(
                "has {} levels, but its hyai and hybi describe {}. Replace or remove them",
                self.level_count,
                levels.count()
            )));
        }
        Ok(Some(levels))
    }

    /// Visits each column's latitude and longitude, in degrees. False if the file has none.
    pub fn each_coordinate(&self, mut visit: impl FnMut(f64, f64)) -> Result<bool> {
        let (lat, lon) = if self.columns.0 == "ncol" { ("lat", "lon") } else { ("lat_d", "lon_d") };
        if !self.file.has(lat) || !self.file.has(lon) {
            return Ok(false);
        }
        for chunk in chunks(self.columns.1, 2) {
            let read = |name| self.file.arranged(name, &[self.columns], chunk.clone());
            read(lat)?.into_iter().zip(read(lon)?).for_each(|(lat, lon)| visit(lat, lon));
        }
        Ok(true)
    }

    /// Whether the file has the field that EAMxx calls `name`.
    pub fn has(&self, name: &str) -> bool {
        self.file.has(self.source(name).0)
    }

    /// A field as `[column][level]`; `levels` is 1, or the count of midpoints or of interfaces.
    ///
    /// Only `columns`, which ascend, are kept. All are checked, so that every rank meets any error.
    pub fn read(&self, name: &str, levels: usize, columns: &[u32]) -> Result<Vec<f64>> {
        let (variable, component) = self.source(name);
        let mut shape = vec![self.columns];
        shape.extend(component.map(|_| ("dim2", 2)));
        match levels {
            1 => {}
            _ if levels == self.level_count + 1 => shape.push(("ilev", levels)),
            _ => shape.push(("lev", levels)),
        }
        let components = component.map_or(1, |_| 2);
        gather(chunks(self.columns.1, components * levels), columns, |chunk| {
            let values = self.file.arranged(variable, &shape, chunk)?;
            let Some(component) = component else { return Ok(values) };
            Ok(values.chunks(levels).skip(component).step_by(2).flatten().copied().collect())
        })
    }

    /// The variable that holds a field, and which of its components the field is.
    fn source<'a>(&self, name: &'a str) -> (&'a str, Option<usize>) {
        let component = ["U", "V"].iter().position(|&wind| wind == name);
        if component.is_some() && self.file.has(WINDS) {
            return (WINDS, component);
        }
        let part = |(component, ending)| Some((name.strip_suffix(ending)?, Some(component)));
        let part = ["_U", "_V"].into_iter().enumerate().find_map(part);
        if let Some(part) = part.filter(|it| !self.file.has(name) && self.file.has(it.0)) {
            return part;
        }
        match EAM_NAMES.iter().find(|(ours, _)| *ours == name) {
            Some((_, theirs)) if !self.file.has(name) && self.file.has(theirs) => (theirs, None),
            _ => (name, None),
        }
    }
}

/// A variable of a topography file at `columns`, which ascend, of a grid with `count` columns.
pub fn read_topography(path: &Path, name: &str, count: usize, columns: &[u32]) -> Result<Vec<f64>> {
    let file = Reader::open(path)?;
    // A file that has no physics grid needs no `_d`.
    let is_of_points = |it: &&str| file.count(it).is_ok_and(|stored| stored == count);
    let plain = ["PHIS", "phis"].into_iter().find(is_of_points);
    let name = plain.filter(|_| name == "PHIS_d" && !file.has(name)).unwrap_or(name);
    let stored = file.count(name)?;
    if stored != count {
        return Err(file.error(format!(
            "`{name}` has {stored} columns, but the grid has {count}. \
             Give the topography made for this grid"
        )));
    }
    let shape = file.shape(name)?;
    let dimension = shape.iter().find(|it| it.1 == count).map_or("ncol_d", |it| &it.0);
    gather(chunks(count, 1), columns, |chunk| file.arranged(name, &[(dimension, count)], chunk))
}

fn ne_of(columns: usize) -> std::result::Result<usize, String> {
    let (gll, pg2) = ((columns / 54).isqrt(), (columns / 24).isqrt());
    if gll > 0 && 54 * gll * gll == columns - 2 {
        Ok(gll)
    } else if pg2 > 0 && 24 * pg2 * pg2 == columns {
        Err(format!(
            "has {columns} columns, which is the physics grid ne{pg2}pg2. An initial file must be \
             on the GLL grid, even for a pg2 run"
        ))
    } else {
        Err(format!("has {columns} columns, but a cubed sphere's GLL grid has 54 ne^2 + 2"))
    }
}
