//! How a process tells the driver which of its keys have no effect.

use super::FieldSpec;

pub enum Cause {
    /// The process's other options, in words that follow "since".
    Options(String),
    /// The keys act through this field, so they are idle unless something supplies it.
    Unsupplied(FieldSpec),
    /// The keys only give this field its start, so they are idle in a branch that inherits it.
    Inherited(FieldSpec),
}

pub struct IdleKeys {
    pub keys: Vec<&'static str>,
    pub cause: Cause,
}

impl IdleKeys {
    pub fn new(keys: &[&'static str], cause: Cause) -> Self {
        Self { keys: keys.into(), cause }
    }

    /// From rows of a condition, the keys that are idle if it holds, and the reason.
    pub fn of_options(rows: &[(bool, &[&'static str], &str)]) -> Vec<Self> {
        let holding = rows.iter().filter(|row| row.0);
        holding.map(|&(_, keys, reason)| Self::new(keys, Cause::Options(reason.into()))).collect()
    }
}
