//! Queues a program's launches with their halo exchanges and reductions, and waits for them.

use super::{Device, Failure, Job};
use crate::compute::halo::Direction;
use crate::compute::plan::Launch;
use crate::compute::{Accumulators, Program, Reduction, Stage};
use crate::{Error, Result};
use std::ops::Range;

pub(super) struct Queued {
    pub launches: Range<usize>,
    pub stage: Stage,
    /// Whether a timed interval begins with them.
    opens: bool,
}

impl Device {
    /// Queues a program. Its checks and accumulators come with the next [`Device::wait`].
    pub fn run(&mut self, program: &Program) -> Result<()> {
        program
            .0
            .iter()
            .try_for_each(|(launches, stage)| self.run_section(launches.clone(), *stage))
    }

    fn run_section(&mut self, launches: Range<usize>, stage: Stage) -> Result<()> {
        let length = if self.profiling { 1 } else { launches.len().max(1) };
        for first in launches.step_by(length) {
            // One interval serves as long as the owner stays, since each mark takes a GPU's time.
            let owner = |number: usize| &self.launches[number].owner;
            let continues = |last: &Queued| owner(last.launches.start) == owner(first);
            let opens = self.profiling || !self.queued.last().is_some_and(continues);
            if opens {
                self.runtime.mark()?;
            }
            if self.has_ranges {
                nvtx::range_push!("{}", self.launches[first].owner);
            }
            let launched = self.launch_all(first..first + length);
            if self.has_ranges {
                nvtx::range_pop!();
            }
            launched?;
            self.queued.push(Queued { launches: first..first + length, stage, opens });
        }
        Ok(())
    }

    fn launch_all(&mut self, mut numbers: Range<usize>) -> Result<()> {
        while !numbers.is_empty() {
            let chain =
                if self.runtime.has_queue() { 1 } else { self.launches[numbers.start].chain };
            let end = numbers.end.min(numbers.start + chain);
            self.launch(std::mem::replace(&mut numbers.start, end)..end)?;
            self.launches[end - 1]
                .host_call
                .iter()
                .try_for_each(|it| self.runtime.call_host(it))?;
        }
        Ok(())
    }

    /// The interior tiles run while the halo travels, and the others once it has come.
    fn launch(&mut self, chain: Range<usize>) -> Result<()> {
        let number = chain.start;
        if let Some(reduction) = self.launches[number].reduction {
            self.all_reduce(reduction)?;
        }
        let (runtime, launches, sequence) =
            (&mut *self.runtime, &self.launches[chain], self.sequence);
        let (launch, job) = (&launches[0], |tiles| Job { launches, number, sequence, tiles });
        let tiling = launch.extent.tiling;
        self.sequence += launches.iter().map(Launch::sequence_step).sum::<u32>();
        let Some(exchange) = &launch.exchange else { return runtime.launch(job(0..tiling.tiles)) };

        let lost = || Error::environment("an earlier exchange between ranks has failed");
        let staging = self.staging.as_mut().ok_or_else(lost)?;
        runtime.stage(exchange, Direction::Pack, staging)?;
        // A queue can take the interior at once; without one, the messages must be posted first.
        let queued = if runtime.has_queue() { tiling.interior } else { 0 };
        runtime.launch(job(0..queued))?;
        runtime.wait_for_packing()?;
        let staging = self.staging.take().ok_or_else(lost)?;
        let interior = || runtime.launch(job(queued..tiling.interior));
        let staging =
            self.staging.insert(self.ranks.exchange(staging, &exchange.messages, interior)?);
        runtime.stage(exchange, Direction::Unpack, staging)?;
        runtime.launch(job(tiling.interior..tiling.tiles))
    }

    fn all_reduce(&mut self, reduction: Reduction) -> Result<()> {
        if self.ranks.count == 1
            && let Some(queued) = self.runtime.reduce(reduction)
        {
            return queued;
        }
        self.join(reduction.words())?;
        self.reduced.clear();
        self.reduced.extend(reduction.values(&self.accumulators));
        self.runtime.write(reduction.table.offset, &self.reduced)
    }

    /// Takes these words of all threads and ranks into the accumulators, on every rank.
    fn join(&mut self, range: Range<usize>) -> Result<()> {
        let (words, is_extremum) =
            (&mut self.accumulators.words[range.clone()], &self.is_extremum[range.clone()]);
        let join = |words: &mut [u64], part: &[u64]| Accumulators::join(words, part, is_extremum);
        words.fill(0);
        self.runtime.take_words(range, &mut |part| join(words, part))?;
        self.ranks.all_reduce(words, join)
    }

    /// Waits for all that is queued, and joins every rank's results.
    pub fn wait(&mut self) -> Result<Option<Failure>> {
        self.runtime.mark()?;
        self.join(0..self.accumulators.words.len())?;
        let first = self.ranks.all_min(self.runtime.take_first_failure())?;
        let failure = first.and_then(|(failure, rank)| self.describe(failure, rank));
        let mut openers = self.queued.iter().filter(|it| it.opens);
        self.runtime.take_seconds(&mut |seconds| {
            if let Some(opener) = openers.next() {
                self.times[opener.launches.start].1 += seconds;
            }
        })?;
        self.queued.drain(..).flat_map(|it| it.launches).for_each(|it| self.times[it].0 += 1);
        self.sequence = 0;
        Ok(failure)
    }
}
