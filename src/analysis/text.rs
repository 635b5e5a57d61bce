//! Reads a text file, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::files::is_signature;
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
        _ if is_signature(&bytes) => Err(Error::input(format!(
            "{name} holds NetCDF, which cannot be read as text or from a pipe. \
             Name two NetCDF files, or a log"
        ))),
        _ => {
            file.read_to_end(&mut bytes).map_err(unreadable)?;
            Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
        }
    }
}
