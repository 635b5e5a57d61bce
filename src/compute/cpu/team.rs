//! Threads that share out a launch's tiles. Rayon would allocate for its queue as launches go by,
//! and leave the caller idle.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Launches follow each other sooner than a thread wakes, so it waits this long before it sleeps.
const VIGIL: Duration = Duration::from_micros(200);

/// Takes a thread's number and an item.
type Work<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// The items that one thread begins with, alone in their cache line.
#[derive(Default)]
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: AtomicUsize,
}

#[derive(Default)]
struct Board {
    /// A helper holds this for reading while it works.
    work: RwLock<Option<Work<'static>>>,
    shares: Vec<Share>,
    /// Counts the work posted.
    round: AtomicU64,
    is_closed: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Board {
    /// Its own share first, which its cache may still hold, and then what is left of the others'.
    fn take_part(&self, thread: usize, work: Work) {
        let (before, onwards) = self.shares.split_at(thread);
        let finish = |Share { next, end }: &Share| {
            let items = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            items.take_while(|&it| it < end.load(Ordering::Relaxed)).for_each(|it| work(thread, it))
        };
        let finish_all = || onwards.iter().chain(before).for_each(finish);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(finish_all)) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }

    fn help(&self, thread: usize) {
        let (mut seen, mut idle_since) = (0, Instant::now());
        while !self.is_closed.load(Ordering::Acquire) {
            let round = self.round.load(Ordering::Acquire);
            if round != std::mem::replace(&mut seen, round) {
                if let Some(work) = *self.work.read().unwrap_or_else(PoisonError::into_inner) {
                    self.take_part(thread, work);
                }
                idle_since = Instant::now();
            } else if idle_since.elapsed() < VIGIL {
                thread::yield_now();
            } else {
                thread::park();
            }
        }
    }

    /// Waits until no helper is at work.
    fn post(&self, work: Option<Work<'static>>) {
        let started = Instant::now();
        while self.work.try_write().is_err() && started.elapsed() < VIGIL {
            thread::yield_now();
        }
        *self.work.write().unwrap_or_else(PoisonError::into_inner) = work;
    }
}

/// The caller is thread 0.
pub struct Team {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

impl Team {
    pub fn new(threads: usize) -> std::io::Result<Self> {
        let shares = (0..threads).map(|_| Share::default()).collect();
        let mut team =
            Self { board: Arc::new(Board { shares, ..Board::default() }), helpers: Vec::new() };
        for number in 1..threads {
            let board = team.board.clone();
            team.helpers.push(thread::Builder::new().spawn(move || board.help(number))?);
        }
        Ok(team)
    }

    /// Returns once `work` has had each item. It waits for no helper that has yet to begin.
    pub fn share_out(&mut self, items: Range<usize>, work: Work) {
        if self.helpers.is_empty() || items.len() <= 1 {
            return items.for_each(|item| work(0, item));
        }
        let board = &*self.board;
        let edge = |number: usize| items.start + items.len() * number / board.shares.len();
        for (number, Share { next, end }) in board.shares.iter().enumerate() {
            next.store(edge(number), Ordering::Relaxed);
            end.store(edge(number + 1), Ordering::Relaxed);
        }
        // SAFETY: helpers use it only while they hold the lock, and it is taken down again below.
        // Nothing in between unwinds.
        board.post(Some(unsafe { std::mem::transmute::<Work, Work<'static>>(work) }));
        board.round.fetch_add(1, Ordering::Release);
        self.wake();
        board.take_part(0, work);
        board.post(None);
        let panic = board.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    fn wake(&self) {
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.board.is_closed.store(true, Ordering::Release);
        self.wake();
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn each_item_is_done_once_before_the_call_returns() {
        for threads in [1, 2, 7] {
            let mut team = Team::new(threads).unwrap();
            for round in 0..3000 {
                let (items, counts) = (round % 5..round % 23, [const { AtomicUsize::new(0) }; 23]);
                team.share_out(items.clone(), &|_, item| {
                    counts[item].fetch_add(1, Ordering::Relaxed);
                });
                let expected = std::array::from_fn(|n| usize::from(items.contains(&n)));
                assert_eq!(counts.map(AtomicUsize::into_inner), expected);
            }
        }
    }

    #[test]
    fn sleeping_helpers_wake_and_their_panic_reaches_the_caller() {
        let (mut team, all) = (Team::new(3).unwrap(), Barrier::new(3));
        for culprit in [2, 0, 1] {
            thread::sleep(20 * VIGIL);
            let work = |thread, _| {
                all.wait();
                if thread == culprit {
                    resume_unwind(Box::new(thread));
                }
            };
            let panic = catch_unwind(AssertUnwindSafe(|| team.share_out(0..3, &work)));
            assert_eq!(panic.unwrap_err().downcast_ref(), Some(&culprit));
        }
    }
}
