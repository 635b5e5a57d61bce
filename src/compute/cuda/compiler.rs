//! Compiles CUDA source to machine code with NVRTC, through a cache on disk.
//!
//! NVRTC is loaded here and not by cudarc, which cannot be told where the library lies.

use crate::{Error, Result};
use libloading::Library;
use sha2::{Digest, Sha256};
use std::ffi::{CString, c_char, c_int, c_void};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(
    *mut Handle,
    *const c_char,
    *const c_char,
    c_int,
    *const *const c_char,
    *const *const c_char,
) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;

pub struct Compiler {
    library: Library,
    /// NVRTC looks for this by name alone, so it finds one outside the search path only if loaded.
    _builtins: Option<Library>,
    pub version: (c_int, c_int),
    pub cache: Option<PathBuf>,
}

/// Where NVRTC may be, newest first, leaving out versions whose code the driver cannot run.
fn candidates(newest_major: c_int) -> Vec<PathBuf> {
    let names: Vec<_> = (12..=newest_major).rev().map(|n| format!("libnvrtc.so.{n}")).collect();
    let within = |folder: PathBuf| names.iter().map(move |name| folder.join(name));
    match std::env::var_os("FERREL_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from) {
        Some(folder) if folder.is_dir() => within(folder).collect(),
        Some(file) => vec![file],
        None => {
            let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
            let toolkits = homes.chain(["/usr/local/cuda".into()]);
            let folders = toolkits.map(|home| Path::new(&home).join("lib64"));
            [PathBuf::new()].into_iter().chain(folders).flat_map(within).collect()
        }
    }
}

fn options(capability: i32) -> [String; 2] {
    // Without `--fmad=false` the compiler would fuse operations that the CPU rounds twice.
    [format!("--gpu-architecture=sm_{capability}"), "--fmad=false".into()]
}

impl Compiler {
    /// Loads NVRTC for a driver of the given major CUDA version.
    pub fn load(newest_major: c_int) -> Result<Self> {
        let candidates = candidates(newest_major);
        let found = candidates.iter().find_map(|path| {
            // SAFETY: loading NVRTC runs only its own initialisers, and `nvrtcVersion` has this type.
            unsafe {
                let (library, mut version) = (Library::new(path).ok()?, (0, 0));
                library.get::<Version>("nvrtcVersion").ok()?(&mut version.0, &mut version.1);
                let name = format!("libnvrtc-builtins.so.{}.{}", version.0, version.1);
                Some((library, Library::new(path.with_file_name(name)).ok(), version))
            }
        });
        let Some((library, _builtins, version)) = found else {
            let tried: Vec<_> = candidates.iter().map(|path| path.display().to_string()).collect();
            return Err(Error::environment(format!(
                "NVRTC, the CUDA compiler library, is missing (tried {}). Install the CUDA toolkit \
                 or PyPI's nvidia-cuda-nvrtc, and name its libnvrtc in FERREL_NVRTC",
                tried.join(", ")
            )));
        };
        let named = std::env::var_os("FERREL_CACHE_DIR").filter(|path| !path.is_empty());
        let cache = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ferrel")));
        Ok(Self { library, _builtins, version, cache })
    }

    /// With no cache. Says that the test is left out if there is no NVRTC.
    #[cfg(test)]
    pub fn for_tests() -> Option<Self> {
        let compiler = Self::load(13).ok().map(|compiler| Self { cache: None, ..compiler });
        compiler.or_else(|| crate::reference::leave_out("NVRTC"))
    }

    /// The PTX of `source`, for an H100.
    #[cfg(test)]
    pub fn assembly(&self, source: &str) -> String {
        String::from_utf8(self.compile(source, &options(90), "nvrtcGetPTX").unwrap()).unwrap()
    }

    /// The machine code of `source` for a compute capability such as 90. A cache that is damaged,
    /// read-only or in use by other runs costs only time.
    pub fn cubin(&self, name: &str, source: &str, capability: i32) -> Result<Vec<u8>> {
        let options = options(capability);
        let key = Sha256::digest(format!("{:?}{options:?}{source}", self.version));
        let path = self.cache.as_ref().map(|folder| folder.join(format!("{name}-{key:x}.cubin")));
        if let Some(cubin) = path.as_deref().and_then(read_entry) {
            return Ok(cubin);
        }
        let cubin = self.compile(source, &options, "nvrtcGetCUBIN").map_err(|log| {
            let (major, minor) = self.version;
            Error::environment(format!(
                "NVRTC {major}.{minor} cannot compile kernel `{name}` for sm_{capability}: {log}\n\
                 Name an NVRTC that supports this GPU in FERREL_NVRTC, or use --device cpu"
            ))
        })?;
        path.and_then(|path| write_entry(&path, &cubin));
        Ok(cubin)
    }

    /// `getter` names the function that fetches the result.
    fn compile(
        &self,
        source: &str,
        options: &[String],
        getter: &str,
    ) -> std::result::Result<Vec<u8>, String> {
        let text = |text: &str| CString::new(text).map_err(|cause| cause.to_string());
        let options: Vec<_> =
            options.iter().map(|o| text(o)).collect::<std::result::Result<_, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, mut program) = (text(source)?, null_mut());
        let missing = |cause: libloading::Error| cause.to_string();
        // SAFETY: the types are those of nvrtc.h, and each buffer has the size that NVRTC asked for.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram").map_err(missing)?;
            let compile = self.library.get::<Compile>("nvrtcCompileProgram").map_err(missing)?;
            let destroy = self.library.get::<Destroy>("nvrtcDestroyProgram").map_err(missing)?;
            if create(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()) != 0
            {
                return Err("out of memory".into());
            }
            let compiled = compile(program, options.len() as c_int, options.as_ptr()) == 0;
            let getter = if compiled { getter } else { "nvrtcGetProgramLog" };
            let mut size = 0;
            self.library.get::<GetSize>(format!("{getter}Size")).map_err(missing)?(
                program, &mut size,
            );
            let mut bytes = vec![0; size];
            self.library.get::<GetBytes>(getter).map_err(missing)?(program, bytes.as_mut_ptr());
            destroy(&mut program);
            if compiled {
                Ok(bytes)
            } else {
                Err(String::from_utf8_lossy(&bytes).replace('\0', ""))
            }
        }
    }
}

/// A cache entry is a cubin followed by its checksum.
fn read_entry(path: &Path) -> Option<Vec<u8>> {
    let mut cubin = std::fs::read(path).ok()?;
    let checksum = cubin.split_off(cubin.len().checked_sub(Sha256::output_size())?);
    (checksum == Sha256::digest(&cubin).to_vec()).then_some(cubin)
}

/// Renames a finished file into place, so that no reader sees half of one.
fn write_entry(path: &Path, cubin: &[u8]) -> Option<()> {
    let folder = path.parent()?;
    std::fs::create_dir_all(folder).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
    file.write_all(cubin).and_then(|()| file.write_all(&Sha256::digest(cubin))).ok()?;
    file.persist(path).ok().map(drop)
}
