//! Brings a stored configuration up to the present format. Nothing else knows an earlier release.

use super::Config;
use crate::settings::Rule;

/// The format of a stored configuration that does not name its own.
pub const FIRST_FORMAT: i32 = 2;

/// Gives `config` the keys with which it means what it meant in `format`.
pub fn upgrade(config: &mut Config, format: i32) {
    let section = config.dynamics_section();
    let key = format!("{section}.rayleigh_friction_decay_time");
    if format < 3 && config.document.contains(section) && !config.document.contains(&key) {
        config.document.put_default(&key, 0.0, "the upgrade from format 2");
        let reason = "as the run of format 2 that stored this configuration had no friction";
        config
            .derived
            .push(Rule::once("rayleigh_friction_decay_time", reason).gave(section, 0.0, None));
    }
}
