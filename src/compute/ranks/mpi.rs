//! Messages over MPI. Its default error handler ends the run, so no call's status needs a test.

use super::{Attribute, Tag, Transport, Vendor};
use crate::{Error, Result};
use mpi::datatype::Equivalence;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::{Threading, ffi, point_to_point::Source};
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::OnceLock;

/// Dropping it does not free its communicator, since a failed run may leave messages in it.
pub struct Mpi(ManuallyDrop<SimpleCommunicator>);

// SAFETY: one thread uses it at a time, and a host that changes threads must have asked MPI for that.
unsafe impl Send for Mpi {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mpi {}

fn length(bytes: *const [u8]) -> c_int {
    c_int::try_from(bytes.len()).expect("messages are cut into parts far below 2 GB")
}

pub struct Request(ffi::MPI_Request);

// SAFETY: as for `Mpi`.
unsafe impl Send for Request {}

impl Request {
    pub fn is_done(&mut self) -> bool {
        let mut done = 0;
        // SAFETY: the request came from MPI, which sets it to null once it is done.
        unsafe { ffi::MPI_Test(&mut self.0, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        done != 0
    }
}

impl Mpi {
    /// Returns this rank and the count of all.
    pub fn start() -> (usize, usize, Self) {
        // Dropping it would wait for every rank, which a failed run must not do.
        std::mem::forget(mpi::initialize_with_threading(Threading::Funneled));
        Self::on(SimpleCommunicator::world())
    }

    fn on(communicator: SimpleCommunicator) -> (usize, usize, Self) {
        (
            communicator.rank() as usize,
            communicator.size() as usize,
            Self(ManuallyDrop::new(communicator)),
        )
    }

    /// On a copy of the host's communicator, so that their messages never meet.
    pub fn of_host(handle: c_int) -> Result<(usize, usize, Self)> {
        let theirs = host_communicator(handle)?;
        // SAFETY: MPI is running, and knows the communicator.
        unsafe {
            let mut own = ffi::RSMPI_COMM_NULL;
            if ffi::MPI_Comm_dup(theirs, &mut own) != 0 {
                return Err(Error::environment(
                    "MPI cannot duplicate the communicator. Destroy the plans that are not in use",
                ));
            }
            Ok(Self::on(SimpleCommunicator::from_raw(own)))
        }
    }
}

fn host_communicator(handle: c_int) -> Result<ffi::MPI_Comm> {
    if !mpi::environment::is_initialized() || mpi::environment::is_finalized() {
        return Err(Error::input(
            "a communicator is given, but MPI is not running. Call MPI_Init first",
        ));
    }
    // SAFETY: MPI is running, and gives a handle that it does not know a null communicator.
    unsafe {
        let theirs = ffi::RSMPI_Comm_f2c(handle);
        let bytes =
            std::slice::from_raw_parts((&raw const theirs).cast::<u8>(), size_of_val(&theirs));
        if theirs == ffi::RSMPI_COMM_NULL || bytes.iter().all(|&it| it == 0) {
            return Err(Error::input(
                "the communicator is not valid. Give its Fortran handle, from MPI_Comm_c2f",
            ));
        }
        Ok(theirs)
    }
}

/// The value that is cached on a host's communicator, until the host frees that. Its handle could
/// not serve as a key, since MPI reuses handles.
pub fn attribute(handle: c_int, make: impl FnOnce() -> Result<Attribute>) -> Result<Attribute> {
    type Pointer = *mut c_void;
    unsafe extern "C" fn never_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: Pointer,
        _: Pointer,
        _: Pointer,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI gives room for the flag.
        unsafe { is_copied.write(0) };
        0
    }
    unsafe extern "C" fn delete(_: ffi::MPI_Comm, _: c_int, value: Pointer, _: Pointer) -> c_int {
        // SAFETY: it is the box that was set below.
        drop(unsafe { Box::from_raw(value.cast::<Attribute>()) });
        0
    }
    static KEY: OnceLock<c_int> = OnceLock::new();

    let (theirs, mut value, mut is_set) = (host_communicator(handle)?, null_mut::<Attribute>(), 0);
    // SAFETY: MPI is running and knows the communicator, and only this function sets the key.
    unsafe {
        let key = *KEY.get_or_init(|| {
            let mut key = 0;
            ffi::MPI_Comm_create_keyval(Some(never_copy), Some(delete), &mut key, null_mut());
            key
        });
        ffi::MPI_Comm_get_attr(theirs, key, (&raw mut value).cast(), &mut is_set);
        if is_set == 0 {
            value = Box::into_raw(Box::new(make()?));
            ffi::MPI_Comm_set_attr(theirs, key, value.cast());
        }
        Ok((*value).clone())
    }
}

impl Transport for Mpi {
    unsafe fn send(&self, to: usize, tag: Tag, bytes: *const [u8]) -> super::Request {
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
                self.0.as_raw(),
                &mut request,
            );
            super::Request::Mpi(Request(request))
        }
    }

    unsafe fn receive(&self, from: usize, tag: Tag, bytes: *mut [u8]) -> super::Request {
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
                self.0.as_raw(),
                &mut request,
            );
            super::Request::Mpi(Request(request))
        }
    }

    fn probe(&self, from: Option<usize>, tag: Tag) -> Option<(usize, usize)> {
        let status = match from {
            Some(from) => {
                self.0.process_at_rank(from as c_int).immediate_probe_with_tag(tag as c_int)
            }
            None => self.0.any_process().immediate_probe_with_tag(tag as c_int),
        }?;
        Some((status.source_rank() as usize, status.count(u8::equivalent_datatype()) as usize))
    }

    fn is_gpu_aware(&self, vendor: Vendor) -> Option<bool> {
        // Cray's MPICH has the queries of the MPICH that it comes from, but goes by its variable.
        if mpi::environment::library_version().is_ok_and(|it| it.contains("CRAY")) {
            return Some(std::env::var("MPICH_GPU_SUPPORT_ENABLED").is_ok_and(|it| it == "1"));
        }
        // These are extensions of Open MPI and of MPICH, so any may be missing.
        let queries: &[_] = match vendor {
            Vendor::Nvidia => &["MPIX_Query_cuda_support"],
            Vendor::Amd => &["MPIX_Query_rocm_support", "MPIX_Query_hip_support"],
        };
        let loaded = libloading::os::unix::Library::this();
        // SAFETY: each has this type, and MPI is running.
        queries.iter().find_map(|&name| unsafe {
            loaded.get::<unsafe extern "C" fn() -> c_int>(name).ok().map(|query| query() != 0)
        })
    }

    fn abort(&self, status: u8) -> ! {
        self.0.abort(status.into())
    }

    fn has_ended(&self) -> bool {
        mpi::environment::is_finalized()
    }

    fn release(&self) {
        if !self.has_ended() {
            // SAFETY: it is this transport's own copy, which is not used again.
            unsafe { ffi::MPI_Comm_free(&mut self.0.as_raw()) };
        }
    }

    fn close(&self) {
        // SAFETY: every request is done, and nothing uses MPI after this.
        unsafe { ffi::MPI_Finalize() };
    }
}
