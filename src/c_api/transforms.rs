//! `ferrel_transform*`

use super::arrays::Array;
use super::communicators::Communicator;
use super::handles::Handle;
use super::plans::{PLANS, list};
use super::status;
use crate::transforms::{Checked, Operation, Plan};
use crate::{Error, Result};
use std::ffi::c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_transform(
    plan: Handle,
    operation: c_int,
    input: *const Array,
    output: *const Array,
) -> c_int {
    // SAFETY: one of each is a list of one.
    unsafe { ferrel_transform_many(1, &plan, operation, input, output) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_transform_many(
    count: i64,
    plans: *const Handle,
    operation: c_int,
    inputs: *const Array,
    outputs: *const Array,
) -> c_int {
    let count = usize::try_from(count)
        .map_err(|_| Error::input("the count is negative, or the three lists differ in length"));
    // SAFETY: the header asks for `count` of each, and for arrays that are the caller's. A plan's
    // check finds those on its GPU before any is read.
    status(|| unsafe {
        let plans = count.and_then(|count| list(plans, count, "plans"));
        transform_all(plans, |plan, n| {
            let section = |list: *const Array, name| match list.is_null() {
                true => Err(Error::input(format!(
                    "`{name}` is a null pointer, or the three lists differ in length"
                ))),
                false => (*list.add(n)).section(name),
            };
            let arrays = [section(inputs, "input")?, section(outputs, "output")?];
            plan.check(Operation::numbered(operation)?, arrays)
        })
    })
}

/// Checks all the transforms before it does any. After an error, this rank still joins the next
/// agreement of each communicator that has not heard of one, since the others wait for it there.
fn transform_all<'a>(
    plans: Result<&[Handle]>,
    check: impl Fn(&Plan, usize) -> Result<Checked<'a>>,
) -> Result<()> {
    let mut unaware = Communicator::of_call(plans.as_ref().ok().copied());
    let (mut verdict, plans) = (plans.clone().map(drop), plans.unwrap_or_default());
    let at = |n: usize, work: &mut dyn FnMut(&mut Plan) -> Result<()>| {
        PLANS.with(plans[n], work).map_err(|cause| match plans.len() {
            1 => cause,
            count => cause.within(format_args!("in transform {} of {count}", n + 1)),
        })
    };
    let mut checked = Vec::new();
    verdict = verdict.and_then(|()| {
        (0..plans.len())
            .try_for_each(|n| at(n, &mut |plan| check(plan, n).map(|it| checked.push(it))))
    });
    unaware.retain(|communicator| {
        verdict = communicator.agree(verdict.clone()).and_then(|()| {
            communicator.require_same(plans)?;
            let mut own = (0..plans.len()).filter(|&n| communicator.place(plans[n]).is_some());
            own.try_for_each(|n| at(n, &mut |plan| plan.agree(&mut checked[n])))
        });
        verdict.is_ok()
    });
    let mut checked = checked.into_iter();
    for (n, &plan) in plans.iter().enumerate() {
        // The ranks of this plan may not know of a failure in another plan of the list.
        unaware.retain(|communicator| {
            communicator.place(plan).is_none() || {
                verdict = communicator.agree(verdict.clone());
                verdict.is_ok()
            }
        });
        verdict = verdict
            .and_then(|()| at(n, &mut |plan| checked.next().map_or(Ok(()), |it| plan.run(it))));
    }
    verdict
}
