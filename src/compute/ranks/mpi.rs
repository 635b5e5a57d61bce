//! Messages over MPI. Its default error handler ends the run, so no call's status needs a test.

use super::{Request, Tag, Wire};
use mpi::datatype::Equivalence;
use mpi::raw::AsRaw;
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::{Threading, ffi, point_to_point::Source};
use std::ffi::c_int;

/// Used only by the thread that started it.
pub struct Mpi;

fn world() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

fn length(bytes: *const [u8]) -> c_int {
    c_int::try_from(bytes.len()).expect("messages are cut into parts far below 2 GB")
}

fn tester(mut request: ffi::MPI_Request) -> Request {
    Box::new(move || {
        let mut done = 0;
        // SAFETY: the request came from MPI, which sets it to null once it is done.
        unsafe { ffi::MPI_Test(&mut request, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        done != 0
    })
}

impl Mpi {
    /// Returns this rank and the count of all.
    pub fn start() -> (usize, usize, Self) {
        // Dropping it would wait for every rank, which a failed run must not do.
        std::mem::forget(mpi::initialize_with_threading(Threading::Funneled));
        (world().rank() as usize, world().size() as usize, Self)
    }
}

impl Wire for Mpi {
    unsafe fn send(&self, to: usize, tag: Tag, bytes: *const [u8]) -> Request {
        let (kind, to, tag) = (u8::equivalent_datatype().as_raw(), to as c_int, tag as c_int);
        // SAFETY: the caller keeps the bytes.
        unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            ffi::MPI_Isend(
                bytes.cast(),
                length(bytes),
                kind,
                to,
                tag,
                world().as_raw(),
                &mut request,
            );
            tester(request)
        }
    }

    unsafe fn receive(&self, from: usize, tag: Tag, bytes: *mut [u8]) -> Request {
        let (kind, from, tag) = (u8::equivalent_datatype().as_raw(), from as c_int, tag as c_int);
        // SAFETY: the caller keeps the bytes.
        unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            ffi::MPI_Irecv(
                bytes.cast(),
                length(bytes),
                kind,
                from,
                tag,
                world().as_raw(),
                &mut request,
            );
            tester(request)
        }
    }

    fn probe(&self, from: Option<usize>, tag: Tag) -> Option<(usize, usize)> {
        let status = match from {
            Some(from) => {
                world().process_at_rank(from as c_int).immediate_probe_with_tag(tag as c_int)
            }
            None => world().any_process().immediate_probe_with_tag(tag as c_int),
        }?;
        Some((status.source_rank() as usize, status.count(u8::equivalent_datatype()) as usize))
    }

    fn abort(&self, status: u8) -> ! {
        world().abort(status.into())
    }

    fn close(&self) {
        // SAFETY: every request is done, and nothing uses MPI after this.
        unsafe { ffi::MPI_Finalize() };
    }
}
