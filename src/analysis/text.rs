//! Reads a text file, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The file's text, with `\n` ending its lines.
pub fn read(path: &Path) -> Result<String> {
    let name = path.display();
    let unreadable = |cause| Error::input(format!("cannot read {name}: {cause}. Check the path"));
    let mut file = File::open(path).map_err(unreadable)?;
    // A NetCDF file may not fit in memory, so its signature is looked at first.
    let mut bytes = Vec::new();
    file.by_ref().take(4).read_to_end(&mut bytes).map_err(unreadable)?;
    match bytes[..] {
        [0x1f, 0x8b, ..] => {
            Err(Error::input(format!("{name} is compressed with gzip. Unpack it with gunzip")))
        }
        [b'C', b'D', b'F', 1 | 2 | 5] | [0x89, b'H', b'D', b'F'] => Err(Error::input(format!(
            "{name} is a NetCDF file, and this version compares logs and run folders. \
             Give the run's folder or its qv.log"
        ))),
        _ => {
            file.read_to_end(&mut bytes).map_err(unreadable)?;
            Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
        }
    }
}
