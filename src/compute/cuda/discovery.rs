//! Finds a GPU, or says what is missing.

use super::{Compiler, describe};
use crate::Error;
use cudarc::driver::{CudaContext, DriverError, sys};
use std::path::Path;
use std::sync::Arc;

/// A GPU with a working driver and compiler.
pub struct Gpu {
    pub context: Arc<CudaContext>,
    pub(super) compiler: Compiler,
    /// Compute capability, as 90 for 9.0.
    pub(super) capability: i32,
    /// Its number, model and host.
    pub name: String,
    /// As `nvidia-smi -L` prints it.
    pub uuid: String,
    pub total_bytes: u64,
    pub free_bytes: u64,
}

pub enum Unavailable {
    /// No GPU is visible, for this reason.
    Absent(String),
    /// A GPU is visible but cannot be used.
    Unusable(Error),
}

impl Gpu {
    /// `pick` chooses among the given number of visible GPUs.
    pub fn open(pick: impl FnOnce(usize) -> usize) -> Result<Self, Unavailable> {
        let host = sysinfo::System::host_name().unwrap_or_default();
        let unusable = |cause: String| {
            Unavailable::Unusable(Error::environment(format!(
                "the GPU on {host} cannot be used: {cause}. Mend that, or use --device cpu"
            )))
        };
        let hidden = std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|v| v.is_empty() || v == "-1");
        let no_driver = |cause: String| match Path::new("/dev/nvidiactl").exists() && !hidden {
            true => unusable(cause),
            false => Unavailable::Absent(cause),
        };
        // SAFETY: loading the driver's library runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Err(no_driver("the NVIDIA driver (libcuda.so.1) is missing".into()));
        }
        let count = match CudaContext::device_count() {
            Ok(0) | Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => {
                return Err(Unavailable::Absent("the NVIDIA driver sees no GPU".into()));
            }
            Ok(count) => count as usize,
            Err(cause) => {
                return Err(no_driver(format!("the NVIDIA driver fails: {}", describe(cause))));
            }
        };
        let ordinal = pick(count);
        if ordinal >= count {
            return Err(unusable(format!(
                "there is no cuda:{ordinal}; the last visible is cuda:{}",
                count - 1
            )));
        }
        let failed = |cause| unusable(describe(cause));
        let mut driver = 0;
        // SAFETY: the call writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut driver) }.result().map_err(failed)?;
        if driver < 12_000 {
            return Err(unusable("the NVIDIA driver is older than CUDA 12".into()));
        }
        let compiler =
            Compiler::load(driver / 1000).map_err(|cause| unusable(cause.to_string()))?;
        let failed = |cause| unusable(format!("cuda:{ordinal} reports {}", describe(cause)));
        let context = CudaContext::new(ordinal).map_err(failed)?;
        let (major, minor) = context.compute_capability().map_err(failed)?;
        let (free, total) = context.mem_get_info().map_err(failed)?;
        let hex = context.uuid().map_err(failed)?.bytes.map(|byte| format!("{byte:02x}"));
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|bytes| hex[bytes].concat());
        Ok(Self {
            uuid: format!("GPU-{}", groups.join("-")),
            name: format!("cuda:{ordinal} ({}) on {host}", context.name().map_err(failed)?),
            context,
            compiler,
            capability: 10 * major + minor,
            total_bytes: total as u64,
            free_bytes: free as u64,
        })
    }
}
