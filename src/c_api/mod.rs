//! The C interface. `include/ferrel.h` declares and describes it, and must never change a meaning.
//!
//! Each function trusts only that a pointer which is not null points to what the header says.

mod arrays;
mod communicators;
mod handles;
mod model;
mod plans;
mod transforms;

use crate::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The status of a panic; the others are the command's.
const BUG: c_int = 5;

thread_local! {
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Turns an error or a panic into a status, and keeps its message for this thread.
fn status(work: impl FnOnce() -> Result<()>) -> c_int {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return 0,
        Ok(Err(error)) => (error.exit_code().into(), error.to_string()),
        Err(_) => {
            (BUG, "ferrel has a bug; its location is on standard error. Please report it".into())
        }
    };
    let _ = MESSAGE.try_with(|it| it.replace(message));
    status
}

fn null(name: &str) -> Error {
    Error::input(format!("`{name}` is a null pointer"))
}

/// `None` asks for all cores.
fn thread_count(threads: c_int) -> Result<Option<usize>> {
    match threads {
        0 => Ok(None),
        1..=4096 => Ok(Some(threads as usize)),
        _ => {
            Err(Error::input(format!("`threads` is {threads}. Give 1 to 4096, or 0 for all cores")))
        }
    }
}

/// # Safety
/// The pointer is null, or points to a NUL-terminated string.
unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::input(format!("`{name}` is not UTF-8 text")))
}

/// Truncates the message to the buffer, with its NUL.
///
/// # Safety
/// The buffer is null, or has `size` bytes.
unsafe fn copy_text(message: &str, buffer: *mut c_char, size: i64) {
    if !buffer.is_null() && size > 0 {
        let count = message.len().min(size as usize - 1);
        // SAFETY: the buffer has `size` bytes.
        unsafe {
            buffer.copy_from_nonoverlapping(message.as_ptr().cast(), count);
            buffer.add(count).write(0);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrel_last_error(buffer: *mut c_char, size: i64) -> i64 {
    let message = MESSAGE.try_with(|it| it.borrow().clone()).unwrap_or_default();
    // SAFETY: the header asks for `size` bytes.
    unsafe { copy_text(&message, buffer, size) };
    message.len() as i64
}
