//! Turns errors into messages and exit codes.

use std::process::ExitCode;

fn main() -> ExitCode {
    // HDF5 would fail on a file system without locks, and a run locks its own folder.
    if std::env::var_os("HDF5_USE_FILE_LOCKING").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("HDF5_USE_FILE_LOCKING", "FALSE") };
    }
    ferrel::run_command_line().unwrap_or_else(|error| {
        error.print();
        error.exit_code().into()
    })
}
