//! Compiles CUDA source to machine code with NVRTC, through a cache on disk.

use super::nvrtc::Nvrtc;
use crate::{Error, Result};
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

pub struct Compiler {
    nvrtc: Nvrtc,
    pub cache: Option<PathBuf>,
}

fn options(capability: i32) -> [String; 2] {
    // Without `--fmad=false` the compiler would fuse operations that the CPU rounds twice.
    [format!("--gpu-architecture=sm_{capability}"), "--fmad=false".into()]
}

impl Compiler {
    /// For a driver of this major CUDA version, and a compute capability such as 90.
    pub fn load(driver_major: c_int, capability: i32) -> Result<Self> {
        let nvrtc = Nvrtc::find(driver_major, capability)?;
        let named = std::env::var_os("FERREL_CACHE_DIR").filter(|path| !path.is_empty());
        let cache = named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ferrel")));
        Ok(Self { nvrtc, cache })
    }

    /// NVRTC's, as `13.0`.
    pub fn version(&self) -> String {
        format!("{}.{}", self.nvrtc.version.0, self.nvrtc.version.1)
    }

    /// With no cache. Says that the test is left out if there is no NVRTC.
    #[cfg(test)]
    pub fn for_tests() -> Option<Self> {
        let compiler = Self::load(13, 90).ok().map(|compiler| Self { cache: None, ..compiler });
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
        let key = Sha256::digest(format!("{:?}{options:?}{source}", self.nvrtc.version));
        let path = self.cache.as_ref().map(|folder| folder.join(format!("{name}-{key:x}.cubin")));
        if let Some(cubin) = path.as_deref().and_then(read_entry) {
            return Ok(cubin);
        }
        let cubin = self.compile(source, &options, "nvrtcGetCUBIN").map_err(|log| {
            let version = self.version();
            Error::environment(format!(
                "NVRTC {version} cannot compile kernel `{name}` for sm_{capability}: {log}\n\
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
        let library = &self.nvrtc.library;
        let missing = |cause: libloading::Error| cause.to_string();
        // SAFETY: the types are those of nvrtc.h, and each buffer has the size that NVRTC asked for.
        unsafe {
            let create = library.get::<Create>("nvrtcCreateProgram").map_err(missing)?;
            let compile = library.get::<Compile>("nvrtcCompileProgram").map_err(missing)?;
            let destroy = library.get::<Destroy>("nvrtcDestroyProgram").map_err(missing)?;
            if create(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()) != 0
            {
                return Err("out of memory".into());
            }
            let compiled = compile(program, options.len() as c_int, options.as_ptr()) == 0;
            let getter = if compiled { getter } else { "nvrtcGetProgramLog" };
            let mut size = 0;
            library.get::<GetSize>(format!("{getter}Size")).map_err(missing)?(program, &mut size);
            let mut bytes = vec![0; size];
            library.get::<GetBytes>(getter).map_err(missing)?(program, bytes.as_mut_ptr());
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
