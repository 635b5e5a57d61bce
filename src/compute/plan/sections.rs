//! Programs, and the loops in them: a section of launches is planned once, and may run many times.

use super::Plan;
use crate::Result;
use crate::compute::Field;
use crate::compute::cpu::chain_length;
use std::ops::Range;

/// Where a launch stands in a process that takes substeps of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stage {
    /// Counted from 1. It is 0 outside such a loop.
    pub substep: usize,
    /// The part of that substep.
    pub part: &'static str,
}

/// Consecutive launches of a plan.
#[derive(Clone, Debug)]
pub struct Section(Range<usize>);

/// Kernels of one plan that run one after another.
#[derive(Clone, Debug, Default)]
pub struct Program(pub(in crate::compute) Vec<(Range<usize>, Stage)>);

impl Program {
    /// The stages of its loops, in order.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.0.iter().map(|it| it.1).filter(|it| it.substep > 0)
    }

    /// Cuts it before the last section of a stage, which by convention checks that stage's results.
    pub fn split_before_check(&self, stage: Stage) -> [Self; 2] {
        let cut = self.0.iter().rposition(|it| it.1 == stage).unwrap_or(self.0.len());
        [&self.0[..cut], &self.0[cut..]].map(|it| Self(it.into()))
    }
}

impl Plan {
    /// Plans launches that run only where [`Plan::run`] puts them. Sections share their scratch, so
    /// what must outlast one goes before the program's first.
    pub fn section(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Section> {
        self.run_planned();
        self.is_scratch_lent = false;
        self.with_temporary_scratch(work)?;
        self.is_scratch_lent = true;
        Ok(self.close_section())
    }

    /// Adds a section to the open program, which must be the one that planned it.
    pub fn run(&mut self, section: &Section, stage: Stage) {
        assert!(section.0.start >= self.program_start, "the section is of another program");
        self.run_planned();
        self.program.0.push((section.0.clone(), stage));
    }

    /// Closes the open program and frees its scratch.
    pub fn finish_program(&mut self, owner: &str) -> Program {
        self.run_planned();
        for launch in &mut self.launches[self.program_start..] {
            owner.clone_into(&mut launch.owner);
        }
        self.program_start = self.launches.len();
        (self.scratch.end, self.is_scratch_lent) = (self.scratch.start, false);
        std::mem::take(&mut self.program)
    }

    /// Whether a program writes a field after the last stage of its loops.
    pub fn writes_after_stages(&self, program: &Program, field: Field) -> bool {
        let last = program.0.iter().rev().take_while(|it| it.1.substep == 0);
        let mut launches = last.flat_map(|it| &self.launches[it.0.clone()]);
        launches.any(|it| it.footprint.writes_within(field))
    }

    /// Adds the launches since the last section to the open program.
    fn run_planned(&mut self) {
        let Section(launches) = self.close_section();
        self.program.0.extend((!launches.is_empty()).then_some((launches, Stage::default())));
    }

    /// No fusion, chain or halo reaches beyond a section.
    fn close_section(&mut self) -> Section {
        let launches = self.section_start..self.launches.len();
        let mut first = launches.start;
        while first < launches.end {
            self.launches[first].chain = chain_length(&self.launches[first..]);
            first += self.launches[first].chain;
        }
        self.section_start = launches.end;
        self.fresh.clear();
        Section(launches)
    }
}
