//! The `compute` section of a configuration.

use crate::calendar::Seconds;
use crate::compute::ranks::gpu_aware::GpuAwareMpi;
use crate::settings::options;

options! {
    /// Settings for debugging and tuning. None changes a bit of the results.
    pub struct ComputeOptions {
        /// The number of threads in a GPU block, a multiple of 32. By default each kernel has the size that suits it.
        block_size: Option<usize> = None, 32..=1024;
        /// The most shared memory that a GPU's multiprocessor may use, KiB. Column arrays that need more go to global memory. By default it is all that the card has.
        shared_memory_kib: Option<usize> = None, 0..=1024;
        /// Send halos straight from a GPU's memory: `true`, `false`, or `auto`, which does so if the MPI reports support and the ranks of each host see each other's GPUs.
        gpu_aware_mpi: GpuAwareMpi = GpuAwareMpi::Auto;
        /// Replay an NVIDIA GPU's kernel launches as CUDA graphs. When this is off, Nsight shows an NVTX range for each process.
        graphs: bool = true;
        /// Use AVX-512 on a CPU that has it. In a build for plain x86-64, this chooses AVX2 instead.
        avx512: bool = true;
        /// Wait for the GPU after every kernel, so that a GPU error is reported at the kernel that caused it.
        synchronize: bool = false;
        /// Fill scratch memory with NaN before each use, which exposes a kernel that reads it uninitialized.
        poison: bool = false;
        /// The longest time that an MPI rank waits for another before it ends the run. A bare number is seconds.
        timeout: Seconds = Seconds(600.0);
    }
}
