//! Runs traced kernels on an NVIDIA GPU. The driver and NVRTC are loaded at run time, so one
//! binary serves machines with and without them.

mod compiler;
mod discovery;
mod staging;

pub use compiler::Compiler;
pub(super) use discovery::{Gpu, Unavailable};

pub(super) use staging::HALO_KERNEL;

use super::device::{Job, Outcome, Runtime};
use super::halo::{Direction, Exchange};
use super::ranks::Staging;
use super::tally::Verdict;
use super::trace::Parameter;
use super::{ComputeOptions, Plan};
use crate::{Error, Result};
use cudarc::driver::sys::{CUdevice_attribute, CUevent_flags, CUfunction_attribute};
use cudarc::driver::{
    CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig,
    PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use rayon::prelude::*;
use staging::{Packer, Pinned};
use std::collections::BTreeMap;
use std::sync::Arc;

fn describe(cause: DriverError) -> String {
    let text = cause.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
    format!("{text} ({:?})", cause.0)
}

impl Gpu {
    fn failed(&self, cause: DriverError) -> Error {
        Error::environment(format!("{} failed: {}", self.name, describe(cause)))
    }

    /// The function for each of the plan's sources.
    fn load(&self, plan: &Plan, block_size: usize) -> Result<Vec<CudaFunction>> {
        let failed = |cause| self.failed(cause);
        let limit = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        let limit = self.context.attribute(limit).map_err(failed)?;
        if let Some(launch) = plan.launches.iter().find(|l| l.trace.shared_bytes() > limit as usize)
        {
            return Err(Error::environment(format!(
                "kernel `{}` needs {} bytes of shared memory for its columns, and {} has {limit}. \
                 Lower grid.levels, or use --device cpu",
                launch.name,
                launch.trace.shared_bytes(),
                self.name,
            )));
        }

        let sources = plan.cuda_sources(block_size);
        let distinct: BTreeMap<_, _> =
            sources.iter().map(|(name, source)| (source, name)).collect();
        let compile = |(source, name): (_, &&str)| {
            let cubin = self.compiler.cubin(name, String::as_str(source), self.capability)?;
            let module = self.context.load_module(Ptx::from_binary(cubin)).map_err(failed)?;
            let function = module.load_function(&format!("{name}_kernel")).map_err(failed)?;
            let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            function.set_attribute(shared, limit).map_err(failed)?;
            Ok((source, function))
        };
        let functions: BTreeMap<_, _> =
            distinct.into_par_iter().map(compile).collect::<Result<_>>()?;
        Ok(sources.iter().map(|(_, source)| functions[source].clone()).collect())
    }
}

/// A launch, ready for the driver.
struct Loaded {
    function: CudaFunction,
    addresses: Vec<u64>,
}

/// Any thread may use this: cudarc binds the context to the calling thread in every call.
pub(super) struct Cuda {
    gpu: Gpu,
    stream: Arc<CudaStream>,
    values: CudaSlice<f64>,
    maps: CudaSlice<u32>,
    words: CudaSlice<u64>,
    loaded: Vec<Loaded>,
    packer: Packer,
    events: Vec<CudaEvent>,
    marks: usize,
    options: ComputeOptions,
}

impl Cuda {
    pub fn new(gpu: Gpu, plan: &Plan, options: &ComputeOptions) -> Result<Self> {
        let failed = |cause| gpu.failed(cause);
        // SAFETY: all work goes to one stream, so buffers need no events to order their uses.
        unsafe { gpu.context.disable_event_tracking() };
        let stream = gpu.context.new_stream().map_err(failed)?;
        let values: CudaSlice<f64> = stream.alloc_zeros(plan.values.max(1)).map_err(failed)?;
        let maps: CudaSlice<u32> = stream.alloc_zeros(plan.map_entries.max(1)).map_err(failed)?;
        let words: CudaSlice<u64> = stream.alloc_zeros(plan.tally_words).map_err(failed)?;
        let functions = gpu.load(plan, options.block_size)?;
        let packer = Packer {
            kernel: functions[plan.launches.len()].clone(),
            buffer: stream.alloc_zeros(plan.staging_values().max(1)).map_err(failed)?,
            staged: gpu.context.new_event(None).map_err(failed)?,
        };
        let address = |parameter: &Parameter| match *parameter {
            Parameter::Field(field) => values.device_ptr(&stream).0 + 8 * field.offset as u64,
            Parameter::Map(map) => maps.device_ptr(&stream).0 + 4 * map.offset as u64,
            Parameter::Words(word) => words.device_ptr(&stream).0 + 8 * word as u64,
        };
        let loaded = plan.launches.iter().zip(functions).map(|(launch, function)| Loaded {
            function,
            addresses: launch.trace.parameters.iter().map(address).collect(),
        });
        let (loaded, events, options) = (loaded.collect(), Vec::new(), options.clone());
        Ok(Self { gpu, stream, values, maps, words, loaded, packer, events, marks: 0, options })
    }
}

impl Runtime for Cuda {
    fn write(&mut self, offset: usize, values: &[f64]) -> Result<()> {
        let mut target = self.values.slice_mut(offset..offset + values.len());
        self.stream.memcpy_htod(values, &mut target).map_err(|cause| self.gpu.failed(cause))
    }

    fn read(&mut self, offset: usize, values: &mut [f64]) -> Result<()> {
        let source = self.values.slice(offset..offset + values.len());
        let copied = self.stream.memcpy_dtoh(&source, values);
        copied.and_then(|()| self.stream.synchronize()).map_err(|cause| self.gpu.failed(cause))
    }

    fn write_map(&mut self, offset: usize, entries: &[u32]) -> Result<()> {
        let mut target = self.maps.slice_mut(offset..offset + entries.len());
        self.stream.memcpy_htod(entries, &mut target).map_err(|cause| self.gpu.failed(cause))
    }

    fn launch(&mut self, Job { launch, number, sequence, tiles }: Job) -> Result<()> {
        if tiles.is_empty() {
            return Ok(());
        }
        let (loaded, failed) = (&self.loaded[number], |cause| self.gpu.failed(cause));
        let (blocks, threads) = launch.trace.shape(tiles.len(), self.options.block_size);
        let shape = LaunchConfig {
            grid_dim: (blocks as u32, 1, 1),
            block_dim: (threads as u32, 1, 1),
            shared_mem_bytes: launch.trace.shared_bytes() as u32,
        };
        let (first, end) = (tiles.start as u32, tiles.end as u32);
        let mut call = self.stream.launch_builder(&loaded.function);
        call.arg(&self.words).arg(&sequence).arg(&first).arg(&end);
        for address in &loaded.addresses {
            call.arg(address);
        }
        // SAFETY: the arguments are the trace's parameters, in the order of the signature that it
        // wrote, and the trace proved every access to be in bounds and free of races.
        unsafe { call.launch(shape) }.map_err(failed)?;
        if self.options.synchronize {
            self.stream.synchronize().map_err(failed)?;
        }
        Ok(())
    }

    fn has_queue(&self) -> bool {
        true
    }

    fn staging(&self, values: usize) -> Result<Staging> {
        let pinned =
            || Pinned::new(&self.gpu.context, values).map_err(|cause| self.gpu.failed(cause));
        Ok([Box::new(pinned()?), Box::new(pinned()?)])
    }

    fn stage(
        &mut self,
        exchange: &Exchange,
        direction: Direction,
        staging: &mut Staging,
    ) -> Result<()> {
        let memory = [self.values.device_ptr(&self.stream).0, self.maps.device_ptr(&self.stream).0];
        let queued = self.packer.queue(&self.stream, memory, (exchange, direction), staging);
        queued.map_err(|cause| self.gpu.failed(cause))
    }

    fn wait_for_packing(&mut self) -> Result<()> {
        self.packer.staged.synchronize().map_err(|cause| self.gpu.failed(cause))
    }

    fn mark(&mut self) -> Result<()> {
        let failed = |cause| self.gpu.failed(cause);
        if self.marks == self.events.len() {
            let timed = Some(CUevent_flags::CU_EVENT_DEFAULT);
            self.events.push(self.gpu.context.new_event(timed).map_err(failed)?);
        }
        self.marks += 1;
        self.events[self.marks - 1].record(&self.stream).map_err(failed)
    }

    fn take_words(&mut self, words: std::ops::Range<usize>) -> Result<Vec<Vec<u64>>> {
        let failed = |cause| self.gpu.failed(cause);
        let taken = self.stream.clone_dtoh(&self.words.slice(words.clone())).map_err(failed)?;
        self.stream.synchronize().map_err(failed)?;
        self.stream.memset_zeros(&mut self.words.slice_mut(words)).map_err(failed)?;
        Ok(vec![taken])
    }

    fn wait(&mut self) -> Result<Outcome> {
        let failed = |cause| self.gpu.failed(cause);
        let words = self.stream.clone_dtoh(&self.words).map_err(failed)?;
        self.stream.synchronize().map_err(failed)?;
        self.stream.memset_zeros(&mut self.words).map_err(failed)?;
        let marks = &self.events[..std::mem::take(&mut self.marks)];
        let seconds = marks
            .windows(2)
            .map(|pair| pair[0].elapsed_ms(&pair[1]).map(|ms| f64::from(ms) / 1e3).map_err(failed));
        let (seconds, verdict) = (seconds.collect::<Result<_>>()?, Verdict::from_words(&words));
        Ok(Outcome { parts: vec![words], verdict, seconds })
    }
}
