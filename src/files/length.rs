//! Finds from a NetCDF file's header how long the file must be.
//!
//! libnetcdf reads zeros past the end of a classic file, and does not tell where the data ends.

use std::io::{self, BufReader, ErrorKind, Read, Seek};

/// libnetcdf's `NC_MAX_NAME`.
const LONGEST_NAME: u64 = 256;

/// The offset at which the data ends, or `None` if this is not NetCDF.
pub fn promised(file: impl Read + Seek) -> io::Result<Option<u64>> {
    let mut header = Header { file: BufReader::new(file), count_bytes: 4 };
    let mut magic = [0; 4];
    header.file.read_exact(&mut magic)?;
    match &magic {
        b"CDF\x01" => header.classic(4),
        b"CDF\x02" => header.classic(8),
        b"CDF\x05" => Header { count_bytes: 8, ..header }.classic(8),
        b"\x89HDF" => header.hdf5(),
        _ => return Ok(None),
    }
    .map(Some)
}

struct Header<R> {
    file: BufReader<R>,
    count_bytes: usize,
}

/// Where a variable's values, or those of its first record, lie.
struct Extent {
    start: u64,
    bytes: u64,
    has_records: bool,
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the header is damaged")
}

fn padded(bytes: u64) -> u64 {
    bytes.saturating_add(3) & !3
}

impl<R: Read + Seek> Header<R> {
    /// The end-of-file address in the superblock.
    fn hdf5(&mut self) -> io::Result<u64> {
        self.skip(4)?;
        let offset = match self.number(1)? {
            0 => 40,
            1 => 44,
            _ => 28,
        };
        self.skip(offset - 9)?;
        Ok(self.number(8)?.swap_bytes())
    }

    /// Follows the grammar in the NetCDF User's Guide, "File Format Specifications".
    fn classic(&mut self, offset_bytes: usize) -> io::Result<u64> {
        let records = self.count()?;
        let dimensions = self.list(Self::count)?;
        self.attributes()?;
        let extents = self.list(|header| header.variable(&dimensions, offset_bytes))?;

        let in_record: Vec<_> = extents.iter().filter(|extent| extent.has_records).collect();
        let record_bytes = match in_record[..] {
            [only] => only.bytes,
            _ => in_record.iter().map(|extent| padded(extent.bytes)).fold(0, u64::saturating_add),
        };
        let ends = extents.iter().filter_map(|extent| {
            let earlier = if extent.has_records { records.checked_sub(1)? } else { 0 };
            let start = extent.start.saturating_add(earlier.saturating_mul(record_bytes));
            Some(start.saturating_add(extent.bytes))
        });
        Ok(ends.max().unwrap_or(0))
    }

    fn variable(&mut self, dimensions: &[u64], offset_bytes: usize) -> io::Result<Extent> {
        let (mut values, mut has_records) = (1_u64, false);
        for _ in 0..self.count()? {
            match dimensions.get(self.count()? as usize).ok_or_else(damaged)? {
                0 => has_records = true,
                &length => values = values.saturating_mul(length),
            }
        }
        self.attributes()?;
        let bytes = values.saturating_mul(self.type_bytes()?);
        // The stored size is clipped for large variables.
        self.count()?;
        Ok(Extent { start: self.number(offset_bytes)?, bytes, has_records })
    }

    fn attributes(&mut self) -> io::Result<Vec<()>> {
        self.list(|header| {
            let bytes = header.type_bytes()?.saturating_mul(header.count()?);
            header.skip(padded(bytes))
        })
    }

    /// A tag, a count, and that many named items.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        self.skip(4)?;
        (0..self.count()?).map(|_| self.name().and_then(|_| item(self))).collect()
    }

    fn name(&mut self) -> io::Result<String> {
        let length @ 1..=LONGEST_NAME = self.count()? else { return Err(damaged()) };
        let mut name = vec![0; padded(length) as usize];
        self.file.read_exact(&mut name)?;
        String::from_utf8(name).map_err(|_| damaged())
    }

    fn type_bytes(&mut self) -> io::Result<u64> {
        match self.number(4)? {
            1 | 2 | 7 => Ok(1),
            3 | 8 => Ok(2),
            4 | 5 | 9 => Ok(4),
            6 | 10 | 11 => Ok(8),
            _ => Err(damaged()),
        }
    }

    fn count(&mut self) -> io::Result<u64> {
        self.number(self.count_bytes)
    }

    /// Big-endian.
    fn number(&mut self, width: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact(&mut bytes[8 - width..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        self.file.seek_relative(bytes.try_into().map_err(|_| damaged())?)
    }
}
