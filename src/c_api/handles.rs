//! Handles are numbers that are never used twice, so a stale or made-up one finds nothing.

use crate::{Error, Result};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Far from the small numbers that an unset variable tends to hold.
const FIRST: i64 = 0x6665_7272_656c_0000;
static NEXT: AtomicI64 = AtomicI64::new(FIRST);

#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(i64);

impl Handle {
    pub fn was_issued(self) -> bool {
        (FIRST..NEXT.load(Ordering::Relaxed)).contains(&self.0)
    }
}

/// It is emptied while another thread may still be waiting for it.
type Slot<T> = Arc<Mutex<Option<T>>>;

pub struct Table<T> {
    kind: &'static str,
    slots: Mutex<BTreeMap<i64, Slot<T>>>,
}

impl<T> Table<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, slots: Mutex::new(BTreeMap::new()) }
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<i64, Slot<T>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unknown(&self, Handle(number): Handle) -> Error {
        let kind = self.kind;
        Error::input(match number {
            0 => format!("the {kind}'s handle is null. Create the {kind} first"),
            _ => format!("the handle is not that of a {kind}, or the {kind} has been destroyed"),
        })
    }

    pub fn add(&self, value: T) -> Handle {
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.slots().insert(number, Arc::new(Mutex::new(Some(value))));
        Handle(number)
    }

    /// Calls on one object are serialized.
    pub fn with<R>(&self, handle: Handle, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let slot = self.slots().get(&handle.0).cloned().ok_or_else(|| self.unknown(handle))?;
        let broken = |_| {
            Error::input(format!("an earlier call on this {} met a bug. Destroy it", self.kind))
        };
        work(slot.lock().map_err(broken)?.as_mut().ok_or_else(|| self.unknown(handle))?)
    }

    pub fn remove(&self, handle: Handle) -> Result<T> {
        let slot = self.slots().remove(&handle.0);
        let value = slot.and_then(|it| it.lock().unwrap_or_else(PoisonError::into_inner).take());
        value.ok_or_else(|| self.unknown(handle))
    }
}
