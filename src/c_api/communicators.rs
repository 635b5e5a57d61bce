//! Which ranks a call on plans involves. It is kept apart from the plans, so that a rank whose handle
//! is stale can still tell the others.

use super::handles::Handle;
use crate::Result;
use crate::compute::Ranks;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

/// What all plans of a host's communicator share. Their data travel on duplicates of their own.
pub struct Communicator {
    ranks: Mutex<Ranks>,
    /// Every plan made on it, in ascending order. A plan has the same place on every rank.
    plans: Mutex<Vec<Handle>>,
}

static COMMUNICATORS: Mutex<Vec<Weak<Communicator>>> = Mutex::new(Vec::new());
/// The plans that exist, each with its communicator, which the host may have freed.
static LIVE: Mutex<BTreeMap<Handle, Option<Arc<Communicator>>>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Communicator {
    fn drop(&mut self) {
        lock(&self.ranks).release();
    }
}

impl Communicator {
    pub fn of_host(handle: c_int) -> Result<Arc<Self>> {
        Ranks::cached_on_host(handle, |ranks| {
            // As in any collective call of MPI's, the others wait for a rank however late it comes.
            ranks.set_timeout(Duration::MAX);
            let new = Arc::new(Self { ranks: Mutex::new(ranks), plans: Mutex::default() });
            let mut all = lock(&COMMUNICATORS);
            all.retain(|it| it.strong_count() > 0);
            all.push(Arc::downgrade(&new));
            new
        })
    }

    /// Those of these plans, destroyed or not, each once.
    pub fn of_call(plans: Option<&[Handle]>) -> Vec<Arc<Self>> {
        let mut all = Vec::from_iter(lock(&COMMUNICATORS).iter().filter_map(Weak::upgrade));
        all.retain(|own| plans.unwrap_or_default().iter().any(|&it| own.place(it).is_some()));
        if all.is_empty() && plans.is_none_or(|plans| plans.iter().any(|it| !it.was_issued())) {
            all.extend(Self::of_all_plans());
        }
        all
    }

    /// If all plans have the same one, even a call with a null handle was meant for that.
    fn of_all_plans() -> Option<Arc<Self>> {
        let live = lock(&LIVE);
        let first = live.values().next()?.clone()?;
        live.values()
            .all(|it| it.as_ref().is_some_and(|it| Arc::ptr_eq(it, &first)))
            .then_some(first)
    }

    pub fn place(&self, plan: Handle) -> Option<usize> {
        lock(&self.plans).binary_search(&plan).ok()
    }

    /// Makes an error of any rank's an error of all.
    pub fn agree(&self, verdict: Result<()>) -> Result<()> {
        let ranks = lock(&self.ranks);
        ranks.require_running()?;
        ranks.agree(verdict)
    }

    pub fn require_same(&self, plans: &[Handle]) -> Result<()> {
        let places = Vec::from_iter(plans.iter().filter_map(|&it| self.place(it)));
        lock(&self.ranks).require_same("plans of this call", &places)
    }
}

pub fn remember(plan: Handle, communicator: Option<Arc<Communicator>>) {
    communicator.iter().for_each(|it| lock(&it.plans).push(plan));
    lock(&LIVE).insert(plan, communicator);
}

pub fn forget(plan: Handle) {
    lock(&LIVE).remove(&plan);
}
