//! The processes of one run, and the messages between them.
//!
//! Everything is built from non-blocking messages between two ranks. A blocking collective could
//! neither notice that another rank has failed nor say which one is silent. Reductions and broadcasts
//! follow a binomial tree, so a rank's messages grow only as the logarithm of the number of ranks.

mod all_to_all;
pub(super) mod gpu_aware;
mod launch;
#[cfg(feature = "mpi")]
mod mpi;
#[cfg(test)]
mod threads;
mod values;
mod waiting;

pub use all_to_all::Counts;

use super::gpu::Vendor;
use crate::{Error, Result};
use launch::Launch;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use waiting::Link;

/// Kinds of message, which never overtake others of their kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tag {
    Data,
    Halo,
    Signal,
}

/// A message under way.
enum Request {
    #[cfg(feature = "mpi")]
    Mpi(mpi::Request),
    #[cfg(test)]
    Threads(threads::Request),
    #[cfg(not(any(feature = "mpi", test)))]
    #[expect(dead_code, reason = "an empty type would make the code around it unreachable")]
    Absent,
}

impl Request {
    /// Whether it has gone or come. Must not be called again once it has.
    fn is_done(&mut self) -> bool {
        match *self {
            #[cfg(feature = "mpi")]
            Self::Mpi(ref mut request) => request.is_done(),
            #[cfg(test)]
            Self::Threads(ref request) => request.is_done(),
            #[cfg(not(any(feature = "mpi", test)))]
            Self::Absent => true,
        }
    }
}

/// What carries the messages.
trait Transport: Send + Sync {
    /// # Safety
    /// The bytes must stay where they are, untouched, until the request is done.
    unsafe fn send(&self, to: usize, tag: Tag, bytes: *const [u8]) -> Request;
    /// # Safety
    /// As for `send`.
    unsafe fn receive(&self, from: usize, tag: Tag, bytes: *mut [u8]) -> Request;
    /// The sender and the size of a message that waits to be received.
    fn probe(&self, from: Option<usize>, tag: Tag) -> Option<(usize, usize)>;
    /// Whether it takes addresses in this vendor's GPUs, if it says.
    fn is_gpu_aware(&self, _: Vendor) -> Option<bool> {
        None
    }
    /// Ends every rank.
    fn abort(&self, status: u8) -> !;
    fn close(&self);
    /// Whether a host has finalized its MPI.
    fn has_ended(&self) -> bool {
        false
    }
    /// Frees a copy of a host's communicator, after which nothing is sent.
    fn release(&self) {}
}

/// A part of a halo buffer, and the rank that it goes to or comes from.
#[derive(Clone)]
pub(super) struct Message {
    pub rank: usize,
    pub values: Range<usize>,
}

/// Memory that messages pass through. Only a GPU-aware MPI is given a GPU's.
pub(super) trait HaloBuffer: Send {
    fn values(&mut self) -> *mut [f64];
}

impl HaloBuffer for Vec<f64> {
    fn values(&mut self) -> *mut [f64] {
        self.as_mut_slice()
    }
}

/// One buffer to send from, and one to receive into.
pub(super) type Staging = [Box<dyn HaloBuffer>; 2];

type Attribute = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub struct Ranks {
    pub rank: usize,
    pub count: usize,
    link: Option<Arc<Link>>,
}

impl Ranks {
    pub const ALONE: Self = Self { rank: 0, count: 1, link: None };

    fn linked(rank: usize, count: usize, transport: Box<dyn Transport>) -> Self {
        Self { rank, count, link: Some(Arc::new(Link::new(rank, count, transport))) }
    }

    /// Runs `work` on the ranks that a launcher started, or alone. If it fails on any of several,
    /// one of them prints the error and ends them all, so no error comes back.
    pub fn run<T>(work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let Some(launch) = Launch::detect() else { return work(&Self::ALONE) };
        let ranks = Self::join(launch).inspect_err(|error| {
            // Without the exact count, rank 0 may see nothing wrong.
            if launch.rank > 0 && launch.is_exact {
                // Rank 0 speaks for all, and the launcher would kill it if this one left first.
                std::thread::sleep(Duration::from_secs(3));
                std::process::exit(error.exit_code().into());
            }
        })?;
        let result = work(&ranks).and_then(|value| ranks.barrier().map(|()| value));
        match (&result, &ranks.link) {
            (Err(error), Some(link)) => link.fail(error),
            (_, link) => link.iter().for_each(|link| link.transport.close()),
        }
        result
    }

    #[cfg(not(feature = "mpi"))]
    fn join(launch: Launch) -> Result<Self> {
        // Named here so that a build without MPI keeps all but the transport itself.
        let _ = Self::linked;
        if launch.count == 1 {
            // If there are other ranks, they know it and refuse.
            return Ok(Self::ALONE);
        }
        Err(Error::input(format!(
            "this ferrel was started as {launch}, but it was built without MPI. Build it with \
             FERREL_MPI=1 (the cargo feature `mpi`), or start it alone"
        )))
    }

    #[cfg(feature = "mpi")]
    fn join(launch: Launch) -> Result<Self> {
        let (rank, count, transport) = mpi::Mpi::start();
        if count < launch.count || (launch.is_exact && count != launch.count) {
            return Err(Error::environment(format!(
                "{launch} were started, but MPI joins {count}. Start ferrel with the launcher \
                 of the MPI that it was built with; under srun, choose its --mpi"
            )));
        } else if count == 1 {
            transport.close();
            return Ok(Self::ALONE);
        }
        Ok(Self::linked(rank, count, Box::new(transport)))
    }

    /// The ranks of a host's MPI communicator, by its Fortran handle.
    #[cfg(feature = "mpi")]
    pub fn of_host(communicator: i32) -> Result<Self> {
        let (rank, count, transport) = mpi::Mpi::of_host(communicator)?;
        if count == 1 {
            transport.release();
            return Ok(Self::ALONE);
        }
        Ok(Self::linked(rank, count, Box::new(transport)))
    }

    #[cfg(not(feature = "mpi"))]
    pub fn of_host(_: i32) -> Result<Self> {
        Err(Error::input(
            "this ferrel was built without MPI. Build it with FERREL_MPI=1, or give no communicator",
        ))
    }

    /// What the first call for a host's communicator made of its ranks. It is kept until the host frees that.
    pub fn cached_on_host<T: Any + Send + Sync>(
        communicator: i32,
        make: impl FnOnce(Self) -> Arc<T>,
    ) -> Result<Arc<T>> {
        let make = || Ok(make(Self::of_host(communicator)?) as Attribute);
        #[cfg(feature = "mpi")]
        let make = || mpi::attribute(communicator, make);
        make().map(|it| it.downcast().expect("only one type is cached"))
    }

    /// MPI would abort the host at the next message.
    pub fn require_running(&self) -> Result<()> {
        if self.link.as_ref().is_some_and(|link| link.transport.has_ended()) {
            return Err(Error::input("MPI is not running. Make this call before MPI_Finalize"));
        }
        Ok(())
    }

    /// Gives back what [`Self::of_host`] took of the MPI, which has room for only so many communicators.
    /// After a failure, stray messages could reach the next one, so it is kept.
    pub fn release(&self) {
        self.link
            .iter()
            .filter(|link| !link.has_signalled())
            .for_each(|link| link.transport.release());
    }

    /// Makes every other rank's next wait end with this error.
    pub fn notify_failure(&self, error: &Error) {
        for rank in (0..self.count).filter(|&rank| rank != self.rank) {
            self.link
                .iter()
                .for_each(|link| link.signal(rank, error.exit_code(), &error.to_string()));
        }
    }

    /// Refuses a command that knows nothing of ranks, if a launcher has started several.
    pub fn refuse_several(command: &str) -> Result<()> {
        match Launch::detect() {
            Some(launch) if launch.count > 1 => Err(Error::input(format!(
                "`ferrel {command}` was started as {launch}. Start it alone, with no launcher"
            ))),
            _ => Ok(()),
        }
    }

    /// Rank 0 writes the files and speaks to the user.
    pub fn is_root(&self) -> bool {
        self.rank == 0
    }

    /// Whether the MPI takes addresses in this vendor's GPUs, if it says.
    pub(super) fn is_gpu_aware(&self, vendor: Vendor) -> Option<bool> {
        self.link.as_ref()?.transport.is_gpu_aware(vendor)
    }

    pub fn set_timeout(&self, timeout: Duration) {
        self.link.iter().for_each(|link| link.set_timeout(timeout));
    }

    /// The root gets every rank's bytes, in order; the others get none.
    pub fn gather(&self, bytes: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        match &self.link {
            None => Ok(vec![bytes]),
            Some(link) if self.is_root() => {
                let others = (1..self.count).map(|from| link.receive(from, Vec::new()));
                std::iter::once(Ok(bytes)).chain(others).collect()
            }
            Some(link) => link.send([0], bytes).map(|_| Vec::new()),
        }
    }

    /// In the binomial tree, whose root is rank 0.
    fn parent(&self) -> Option<usize> {
        self.rank.checked_sub(1).map(|before| before & self.rank)
    }

    /// The one with the fewest descendants comes first.
    fn children(&self) -> impl DoubleEndedIterator<Item = usize> {
        let bits = 0..self.rank.trailing_zeros().min(usize::BITS - self.count.leading_zeros());
        bits.map(|bit| self.rank + (1 << bit)).filter(|&child| child < self.count)
    }

    /// Every rank gets the root's bytes.
    pub fn broadcast(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let Some(link) = &self.link else { return Ok(bytes) };
        let bytes = self.parent().map_or(Ok(bytes), |parent| link.receive(parent, Vec::new()))?;
        link.send(self.children().rev(), bytes)
    }

    /// Every rank's words become what `join` makes of them all. It must be associative.
    pub(super) fn all_reduce(
        &self,
        words: &mut [u64],
        join: impl Fn(&mut [u64], &[u64]),
    ) -> Result<()> {
        let Some(link) = &self.link else { return Ok(()) };
        let (length, mut part) = (words.len(), link.spare_words.take());
        let receive = |from, part| match link.receive(from, part)? {
            part if part.len() == length => Ok(part),
            _ => Err(Error::environment(format!("a message from rank {from} has the wrong size"))),
        };
        for child in self.children() {
            part = receive(child, part)?;
            join(words, &part);
        }
        (*words).clone_into(&mut part);
        if let Some(parent) = self.parent() {
            part = receive(parent, link.send([parent], part)?)?;
            words.copy_from_slice(&part);
        }
        part = link.send(self.children().rev(), part)?;
        link.spare_words.keep(part);
        Ok(())
    }

    /// Every rank's counts become the sums of them all.
    pub fn all_sum(&self, counts: &mut [u64]) -> Result<()> {
        self.all_reduce(counts, |own, more| own.iter_mut().zip(more).for_each(|(a, b)| *a += b))
    }

    pub fn barrier(&self) -> Result<()> {
        self.all_reduce(&mut [0], |_, _| {})
    }

    /// Exchanges the staged halos, and does `meanwhile` while they travel. After an error the transport may
    /// still hold the buffers, so they are never freed.
    pub(super) fn exchange(
        &self,
        mut staging: Staging,
        [sends, receives]: &[Vec<Message>; 2],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<Staging> {
        let Some(link) = &self.link else { return meanwhile().map(|()| staging) };
        let [outgoing, incoming] = staging.each_mut().map(|buffer| buffer.values());
        let part = |buffer: *mut [f64], Message { values, .. }: &Message| {
            assert!(values.end <= buffer.len());
            let start = buffer.cast::<f64>().wrapping_add(values.start);
            std::ptr::slice_from_raw_parts_mut(start.cast::<u8>(), 8 * values.len())
        };
        // SAFETY: the parts lie within the buffers and apart, and the buffers outlive the requests.
        let mut requests = unsafe {
            let receives = receives.iter().map(|it| {
                (it.rank, link.transport.receive(it.rank, Tag::Halo, part(incoming, it)))
            });
            let sends = sends
                .iter()
                .map(|it| (it.rank, link.transport.send(it.rank, Tag::Halo, part(outgoing, it))));
            link.list(receives.chain(sends))
        };
        // Large messages start to move only when they are tested.
        requests.retain_mut(|request| !request.1.is_done());
        match meanwhile() {
            Ok(()) => link.complete(requests, staging),
            Err(error) => {
                std::mem::forget(staging);
                Err(error)
            }
        }
    }
}
