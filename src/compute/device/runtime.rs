//! What a CPU or a GPU must do for a [`Device`](super::Device).

use crate::Result;
use crate::compute::Reduction;
use crate::compute::accumulators::FirstFailure;
use crate::compute::halo::{Direction, Exchange};
use crate::compute::plan::{HostCall, Launch};
use crate::compute::ranks::Staging;
use std::ops::Range;

/// Far more than a cache holds.
pub(in crate::compute) const COPY_BYTES: usize = 512 << 20;
pub(in crate::compute) const COPY_REPEATS: usize = 4;

/// Gives values as they were when it was made. Any thread may call it, and may then have to wait.
pub type PendingRead = Box<dyn FnOnce() -> Result<Vec<f64>> + Send>;

/// One run of a launch, on some of its tiles.
pub(in crate::compute) struct Job<'a> {
    /// Only a device without a queue is given more than one: a [`Launch::chain`].
    pub launches: &'a [Launch],
    /// The first one's place in the plan.
    pub number: usize,
    /// Counts the launches with checks since the last wait.
    pub sequence: u32,
    pub tiles: Range<usize>,
}

/// The memory and the queue of one kind of device.
pub(in crate::compute) trait Runtime: Send {
    fn write(&mut self, offset: usize, values: &[f64]) -> Result<()>;
    fn read(&mut self, offset: usize, values: &mut [f64]) -> Result<()>;
    fn read_async(&mut self, offset: usize, count: usize) -> Result<PendingRead>;
    fn write_map(&mut self, offset: usize, entries: &[u32]) -> Result<()>;
    fn launch(&mut self, job: Job) -> Result<()>;
    /// Queues the completion of a reduction that no other rank shares, if the device can do that.
    fn reduce(&mut self, _: Reduction) -> Option<Result<()>> {
        None
    }
    fn call_host(&mut self, call: &HostCall) -> Result<()>;
    /// Whether `launch` returns before the work is done.
    fn has_queue(&self) -> bool;
    /// Whether launches that do not depend on each other must still run one at a time.
    fn set_serial(&mut self, _: bool) {}
    /// Notes the time at which the queue reaches this point.
    fn mark(&mut self) -> Result<()>;
    /// Waits for the queue, then hands over and clears these of the accumulators' words: each CPU
    /// thread's, or the GPU's.
    fn take_words(&mut self, words: Range<usize>, take: &mut dyn FnMut(&[u64])) -> Result<()>;
    /// Once all the words have been taken.
    fn take_first_failure(&mut self) -> Option<FirstFailure>;
    /// The time from each mark to the next, once the queue has been waited for.
    fn take_seconds(&mut self, take: &mut dyn FnMut(f64)) -> Result<()>;

    fn end_known_answer_test(&mut self) {}
    /// What the log should say of the work since the last call.
    fn take_note(&mut self) -> Option<String> {
        None
    }

    /// Copies between two new buffers of [`COPY_BYTES`] several times, and gives the shortest time.
    fn copy_seconds(&mut self) -> Result<f64>;
    /// What is in use of a GPU's memory, by any program.
    fn used_bytes(&self) -> Result<Option<u64>>;

    fn staging(&self, values: usize) -> Result<Staging>;
    /// Queues the move of a halo to or from its buffer.
    fn stage(
        &mut self,
        exchange: &Exchange,
        direction: Direction,
        staging: &mut Staging,
    ) -> Result<()>;
    /// Waits until what was last packed can be sent.
    fn wait_for_packing(&mut self) -> Result<()>;
}
