//! What a launcher's environment variables say of this process, before MPI is asked.

use std::fmt::{self, Display};

/// Each launcher's variable for the rank, and that for the count of ranks. Those that may run
/// inside a step of Slurm's come first, since they inherit its variables.
const WITH_COUNT: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
];

/// Hydra with a PMI port, Cray's PALS and ALPS, and any PMI or PMIx server give only the rank.
const RANK_ONLY: [&str; 5] = ["PMI_ID", "PALS_RANKID", "ALPS_APP_PE", "PMI_RANK", "PMIX_RANK"];

/// Hydra's and PALS's counts of the ranks on this host.
const LOCAL_COUNTS: [&str; 2] = ["MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"];

/// Slurm's MPI plugins set the other variables, even for a shell, but none of these.
const NOT_OF_SLURM: [&str; 4] =
    ["OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MPI_LOCALNRANKS", "PMI_ID"];

#[derive(Clone, Copy)]
pub struct Launch {
    pub rank: usize,
    /// There are at least this many ranks.
    pub count: usize,
    /// Whether there are no more.
    pub is_exact: bool,
}

fn number(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.parse::<u32>().ok().map(|it| it as usize)
}

/// Whether this process descends from the shell of `srun --pty` or `salloc`. That shell is task 0 of
/// a step whose other tasks never start ferrel.
fn is_in_slurm_shell() -> bool {
    // An `srun` from that shell passes `SLURM_PTY_PORT` on, but its tasks have no terminal.
    let is_shell = |task: usize| {
        let stdin = std::fs::read_link(format!("/proc/{task}/fd/0"));
        task != std::process::id() as usize
            && stdin.ok().is_none_or(|it| it.starts_with("/dev/pts"))
    };
    std::env::var_os("SLURM_PTY_PORT").is_some()
        && number("SLURM_PROCID") == Some(0)
        && number("SLURM_TASK_PID").is_none_or(is_shell)
}

impl Launch {
    /// `None` if this process is known to be alone.
    pub fn detect() -> Option<Self> {
        let exact = |(rank, count)| {
            Some(Self { rank: number(rank)?, count: number(count)?, is_exact: true })
        };
        let is_of_slurm = NOT_OF_SLURM.into_iter().all(|name| number(name).is_none());
        let rank = RANK_ONLY.into_iter().find_map(number);
        // A batch script has `SLURM_PROCID` too, but is no step.
        let of_slurm = exact(("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
            .filter(|step| is_of_slurm && rank.is_none_or(|rank| rank == step.rank));
        let at_least = |rank: usize| {
            let count = LOCAL_COUNTS.into_iter().filter_map(number).fold(rank + 1, usize::max);
            Self { rank, count, is_exact: false }
        };
        let launch = WITH_COUNT.into_iter().find_map(exact).or(of_slurm).or(rank.map(at_least))?;
        let is_alone = (launch.is_exact && launch.count <= 1)
            || (is_of_slurm && launch.rank == 0 && is_in_slurm_shell());
        (!is_alone).then_some(launch)
    }
}

impl Display for Launch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{} ranks", if self.is_exact { "" } else { "at least " }, self.count)
    }
}
