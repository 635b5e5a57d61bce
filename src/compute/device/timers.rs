//! The time and the traffic of a plan's kernels.

use super::Device;
use crate::compute::halo::Direction;

/// The time that an owner's kernels took, or one of them while profiling.
#[derive(Clone, Debug, Default)]
pub struct Timer {
    pub owner: String,
    pub kernel: Option<String>,
    pub seconds: f64,
    pub launches: u64,
    pub bytes: u64,
    pub operations: u64,
    /// Of halos, and what this rank sent in them.
    pub exchanges: u64,
    pub sent_bytes: u64,
}

impl Device {
    /// Clears the timers. With `profiling` they time each kernel, which slows a small grid.
    pub fn restart_timers(&mut self, profiling: bool) {
        self.times.fill((0, 0.0));
        self.profiling = profiling;
        self.runtime.set_serial(profiling);
    }

    /// The timers, longest first.
    pub fn timers(&self) -> Vec<Timer> {
        let mut timers: Vec<Timer> = Vec::new();
        for (launch, &(count, seconds)) in
            self.launches.iter().zip(&self.times).filter(|(_, t)| t.0 > 0)
        {
            let kernel = self.profiling.then(|| launch.name.clone());
            let known =
                timers.iter().position(|it| it.owner == launch.owner && it.kernel == kernel);
            let position = known.unwrap_or_else(|| {
                timers.push(Timer { owner: launch.owner.clone(), kernel, ..Timer::default() });
                timers.len() - 1
            });
            let timer = &mut timers[position];
            timer.seconds += seconds;
            timer.launches += count;
            timer.bytes += count * launch.footprint.bytes();
            timer.operations += count * launch.footprint.operations;
            if let Some(exchange) = &launch.exchange {
                timer.exchanges += count;
                timer.sent_bytes += count * 8 * exchange.sizes[Direction::Pack as usize] as u64;
            }
        }
        timers.sort_unstable_by(|a, b| b.seconds.total_cmp(&a.seconds));
        timers
    }
}
