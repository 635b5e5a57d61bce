//! Reads initial states and topography, as EAMxx and EAM write them.

use std::path::Path;

use super::vertical::levels_in;
use crate::Result;
use crate::files::Reader;
use crate::grid::Levels;

const WINDS: &str = "horiz_winds";
/// EAMxx's names, and EAM's.
const EAM_NAMES: [(&str, &str); 4] = [("T_mid", "T"), ("qv", "Q"), ("ps", "PS"), ("phis", "PHIS")];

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
        match file.dimension("time") {
            None | Some(1) => Ok(Self { file, columns, ne, level_count }),
            Some(0) => Err(file.error("has no time record. Give a file that holds a snapshot")),
            Some(records) => Err(file.error(format!(
                "has {records} time records, but an initial file has one. \
                 To cut out the last: ncks -d time,{} IN.nc OUT.nc",
                records - 1
            ))),
        }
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

    /// Each column's latitude and longitude, in degrees.
    pub fn coordinates(&self) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
        let (lat, lon) = if self.columns.0 == "ncol" { ("lat", "lon") } else { ("lat_d", "lon_d") };
        let read = |name| self.file.arranged(name, &[self.columns]);
        (self.file.has(lat) && self.file.has(lon)).then(|| Ok((read(lat)?, read(lon)?))).transpose()
    }

    /// Whether the file has the field that EAMxx calls `name`.
    pub fn has(&self, name: &str) -> bool {
        self.file.has(self.source(name).0)
    }

    /// A field as `[column][level]`; `levels` is 1, or the count of midpoints or of interfaces.
    pub fn read(&self, name: &str, levels: usize) -> Result<Vec<f64>> {
        let (variable, component) = self.source(name);
        let mut shape = vec![self.columns];
        match levels {
            1 => {}
            _ if levels == self.level_count + 1 => shape.push(("ilev", levels)),
            _ => shape.push(("lev", levels)),
        }
        let Some(component) = component else { return self.file.arranged(variable, &shape) };
        shape.insert(0, ("dim2", 2));
        let both = self.file.arranged(variable, &shape)?;
        let half = both.len() / 2;
        Ok(both[component * half..][..half].to_vec())
    }

    /// The variable that holds a field, and which of its components the field is.
    fn source<'a>(&self, name: &'a str) -> (&'a str, Option<usize>) {
        let component = ["U", "V"].iter().position(|&wind| wind == name);
        if component.is_some() && self.file.has(WINDS) {
            return (WINDS, component);
        }
        match EAM_NAMES.iter().find(|(ours, _)| *ours == name) {
            Some((_, theirs)) if !self.file.has(name) && self.file.has(theirs) => (theirs, None),
            _ => (name, None),
        }
    }
}

/// The surface geopotential in m2/s2 at each of the grid's GLL columns.
pub fn read_topography(path: &Path, columns: usize) -> Result<Vec<f64>> {
    let file = Reader::open(path)?;
    let count = file.count("PHIS_d")?;
    if count != columns {
        return Err(file.error(format!(
            "`PHIS_d` has {count} columns, but the grid has {columns}. \
             Give the topography made for this grid"
        )));
    }
    file.values("PHIS_d")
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
