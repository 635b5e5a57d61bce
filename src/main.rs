//! Turns errors into messages and exit codes.

use std::process::ExitCode;

fn main() -> ExitCode {
    ferrel::run_command_line().unwrap_or_else(|error| {
        error.print();
        error.exit_code().into()
    })
}
