//! Ranks as threads of one process, so that tests of halos and waits need no launcher.

use super::{Ranks, Tag, Wire};
use crate::allocations::uncounted;
use std::sync::{Arc, Mutex};

type Post = Arc<Mutex<Vec<Letter>>>;

pub struct Letter {
    from: usize,
    to: usize,
    tag: Tag,
    bytes: Vec<u8>,
}

struct Threads {
    rank: usize,
    post: Post,
}

pub enum Request {
    Sent,
    Awaited { post: Post, address: (usize, usize, Tag), bytes: *mut [u8] },
}

// SAFETY: whoever holds the request keeps its bytes.
unsafe impl Send for Request {}

impl Request {
    pub fn is_done(&self) -> bool {
        let Self::Awaited { post, address, bytes } = self else { return true };
        let mut post = post.lock().unwrap();
        let found = post.iter().position(|it| (it.from, it.to, it.tag) == *address);
        // SAFETY: as above.
        found.map(|n| unsafe { &mut **bytes }.copy_from_slice(&post.remove(n).bytes)).is_some()
    }
}

impl Wire for Threads {
    unsafe fn send(&self, to: usize, tag: Tag, bytes: *const [u8]) -> super::Request {
        uncounted(|| {
            // SAFETY: the caller keeps the bytes.
            let bytes = unsafe { &*bytes }.to_vec();
            self.post.lock().unwrap().push(Letter { from: self.rank, to, tag, bytes });
        });
        super::Request::Threads(Request::Sent)
    }

    unsafe fn receive(&self, from: usize, tag: Tag, bytes: *mut [u8]) -> super::Request {
        let (post, address) = (self.post.clone(), (from, self.rank, tag));
        super::Request::Threads(Request::Awaited { post, address, bytes })
    }

    fn probe(&self, from: Option<usize>, tag: Tag) -> Option<(usize, usize)> {
        let post = self.post.lock().unwrap();
        let is_it = |it: &&Letter| {
            (it.to, it.tag) == (self.rank, tag) && from.is_none_or(|from| from == it.from)
        };
        post.iter().find(is_it).map(|letter| (letter.from, letter.bytes.len()))
    }

    fn abort(&self, status: u8) -> ! {
        panic!("aborted with status {status}")
    }

    fn close(&self) {}
}

impl Ranks {
    /// Runs `work` on `count` ranks at once, and returns each one's result.
    pub fn on_threads<T: Send>(count: usize, work: impl Fn(&Self) -> T + Sync) -> Vec<T> {
        let (post, work) = (Arc::default(), &work);
        std::thread::scope(|scope| {
            let start = |rank| {
                let ranks =
                    Self::linked(rank, count, Box::new(Threads { rank, post: Arc::clone(&post) }));
                scope.spawn(move || work(&ranks))
            };
            let threads: Vec<_> = (0..count).map(start).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        })
    }
}

#[test]
fn a_wait_that_times_out_names_the_silent_rank_and_not_the_one_that_it_holds_up() {
    let errors = Ranks::on_threads(4, |ranks| {
        ranks.set_timeout(std::time::Duration::from_millis(200));
        // Ranks 1 and 3 wait for the root, which waits for rank 2.
        (ranks.rank != 2).then(|| ranks.barrier().unwrap_err())
    });
    for error in errors.into_iter().flatten() {
        assert!(error.to_string().starts_with("rank 2 has been silent"), "{error}");
        assert_eq!(error.exit_code(), 3);
    }
}
