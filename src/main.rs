//! Turns errors into messages and exit codes.

use std::io::Write;
use std::process::ExitCode;

fn main() -> ExitCode {
    ferrel::run_command_line().unwrap_or_else(|error| {
        let prefix = if error.kind() == ferrel::ErrorKind::Check { "" } else { "error: " };
        // A closed pipe must not turn the exit status into a panic's.
        let _ = writeln!(std::io::stderr(), "{prefix}{error}");
        error.exit_code().into()
    })
}
