//! Cuts an array into pieces of whole columns, so that no file need fit in memory.

use std::ops::Range;

use super::position;
use crate::Result;

/// 8 MB of doubles.
pub const CHUNK_VALUES: usize = 1 << 20;

/// Consecutive ranges that cover `count` columns of `width` values each.
pub fn chunks(count: usize, width: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let length = (CHUNK_VALUES / width.max(1)).max(1);
    (0..count).step_by(length).map(move |first| first..count.min(first.saturating_add(length)))
}

/// Cuts a block of any number of dimensions into chunks, in the order of its values.
pub fn blocks(whole: Vec<Range<usize>>) -> impl Iterator<Item = Vec<Range<usize>>> {
    let lengths =
        |axes: &[Range<usize>]| axes.iter().map(Range::len).fold(1, usize::saturating_mul);
    // A dimension goes an index at a time while one index of it fills a chunk.
    let pieces: Vec<Vec<_>> = (whole.iter().enumerate())
        .map(|(axis, range)| {
            let shifted = |part: Range<usize>| range.start + part.start..range.start + part.end;
            chunks(range.len(), lengths(&whole[axis + 1..])).map(shifted).collect()
        })
        .collect();
    let choices: Vec<_> = pieces.iter().map(|pieces| 0..pieces.len()).collect();
    (0..lengths(&choices)).map(move |number| {
        let chosen = pieces.iter().zip(position(&choices, number));
        chosen.map(|(pieces, choice)| pieces[choice].clone()).collect()
    })
}

/// Reads each chunk, and keeps the values of `columns`, which ascend.
pub fn gather(
    chunks: impl Iterator<Item = Range<usize>>,
    columns: &[u32],
    mut read: impl FnMut(Range<usize>) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let mut kept = Vec::new();
    let mut wanted = columns.iter().map(|&column| column as usize).peekable();
    for chunk in chunks {
        let values = read(chunk.clone())?;
        let width = values.len() / chunk.len();
        kept.reserve_exact(columns.len() * width - kept.len());
        while let Some(column) = wanted.next_if(|column| chunk.contains(column)) {
            kept.extend_from_slice(&values[(column - chunk.start) * width..][..width]);
        }
    }
    assert_eq!(wanted.next(), None, "columns must ascend, and be in the file");
    Ok(kept)
}
