//! Names the kernel and the place of a failed check.

use super::Device;
use crate::compute::accumulators::FirstFailure;
use crate::compute::{Stage, Subcolumns};

/// The first `require` that failed, on any rank.
#[derive(Clone, Debug)]
pub struct Failure {
    pub owner: String,
    pub field: String,
    pub bound: String,
    pub value: f64,
    /// The global column and the level, from 0.
    pub column: usize,
    pub level: usize,
    /// If the check was of subcolumns: what they are, and which of the column's failed. The level
    /// is then one of theirs.
    pub subcolumn: Option<(Subcolumns, usize)>,
    pub stage: Stage,
    /// Whether the column is a point of the elements, and not one of the physics'.
    pub is_in_elements: bool,
    /// The first rank that found it.
    pub rank: usize,
}

impl Failure {
    /// Its level among the column's, counted from 1.
    pub fn level_among(&self, levels: usize) -> usize {
        self.subcolumn.map_or(0, |it| levels - it.0.levels) + self.level + 1
    }

    /// What a message adds for a subcolumn and for a stage.
    pub fn within_column(&self) -> String {
        let cell = self.subcolumn.map(|(it, number)| format!(", {} {}", it.noun, number + 1));
        let Stage { substep, part } = self.stage;
        let stage = (substep > 0).then(|| format!(", substep {substep}, part {part}"));
        cell.unwrap_or_default() + &stage.unwrap_or_default()
    }
}

impl Device {
    pub(super) fn describe(&self, failure: FirstFailure, rank: usize) -> Option<Failure> {
        let queued = self.queued.iter().flat_map(|it| {
            self.launches[it.launches.clone()].iter().map(|launch| (launch, it.stage))
        });
        let mut checking = queued.filter(|(launch, _)| !launch.ir.conditions.is_empty());
        let (launch, stage) = checking.nth(failure.sequence as usize)?;
        let (field, bound) = launch.ir.conditions.get(failure.condition)?.clone();
        let (number, level) = (failure.column as usize, failure.level);
        let subcolumn = self.nests.of(launch.extent.tiling).map(|it| (it, number % it.count));
        let column = subcolumn.map_or(number, |it| number / it.0.count);
        let value = f64::from_bits(failure.value_bits);
        let (owner, is_in_elements) = (launch.owner.clone(), launch.extent.tiling.copies.is_some());
        Some(Failure {
            owner,
            field,
            bound,
            value,
            column,
            level,
            subcolumn,
            stage,
            is_in_elements,
            rank,
        })
    }
}
