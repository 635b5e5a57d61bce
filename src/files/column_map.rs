//! A map file from one grid's columns to another's, as ncremap and ESMF write them.

use super::Reader;
use crate::Result;
use std::path::Path;

pub struct ColumnMap {
    /// For each target column, its source columns with their weights, in the file's order.
    pub rows: Vec<Vec<(u32, f64)>>,
}

impl ColumnMap {
    /// Without `targets`, any number will do.
    pub fn read(path: &Path, sources: usize, targets: Option<usize>) -> Result<Self> {
        let file = Reader::open(path)?;
        let counts = ["n_a", "n_b"].map(|name| file.dimension(name).unwrap_or(0));
        let targets = targets.unwrap_or(counts[1].clamp(1, file.count("S")?.max(1)));
        if counts != [sources, targets] {
            return Err(file.error(format!(
                "maps {} columns (`n_a`) to {} (`n_b`), but a map from {sources} to {targets} is needed",
                counts[0], counts[1]
            )));
        }
        let (numbers, columns, weights) =
            (file.values("row")?, file.values("col")?, file.values("S")?);
        let place = |number: f64, count: usize| {
            (1.0..=count as f64).contains(&number).then(|| number as usize - 1)
        };
        let damaged = |fault: &str| file.error(format!("{fault}. Make the map again"));
        let mut rows = vec![Vec::new(); targets];
        for ((&row, &column), &weight) in numbers.iter().zip(&columns).zip(&weights) {
            let places = place(row, targets).zip(place(column, sources));
            let (row, column) =
                places.ok_or_else(|| damaged("`row` or `col` is no column, counting from 1"))?;
            rows[row].push((column as u32, weight));
        }
        let is_mean =
            |row: &Vec<(u32, f64)>| (row.iter().map(|it| it.1).sum::<f64>() - 1.0).abs() < 0.01;
        match rows.iter().position(|row| !is_mean(row)) {
            Some(row) => {
                Err(damaged(&format!("the weights of column {} do not sum to 1", row + 1)))
            }
            None => Ok(Self { rows }),
        }
    }

    /// `width` values for each of `targets`. `read` gives those of source columns, which ascend.
    pub fn apply(
        &self,
        targets: &[u32],
        width: usize,
        read: impl FnOnce(&[u32]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let rows = || targets.iter().map(|&target| &self.rows[target as usize]);
        let mut sources: Vec<_> = rows().flatten().map(|entry| entry.0).collect();
        sources.sort_unstable();
        sources.dedup();
        let (values, mut mapped) = (read(&sources)?, vec![0.0; targets.len() * width]);
        for (row, sums) in rows().zip(mapped.chunks_mut(width)) {
            for (source, weight) in row {
                let values = &values[sources.partition_point(|other| other < source) * width..];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        Ok(mapped)
    }
}
