//! Writes the tests that keep the marks of [`Guard`]s true.

use super::symbols::{Count, Symbol, fresh};
use super::{Parameter, Trace, with_trace};
use crate::compute::Field;
use crate::compute::guards::Guard;
use crate::compute::memory::Storage;
use std::fmt::Write;

/// Marks the tile as suspect if the field is guarded, and `value` is outside its bounds.
pub(super) fn test(field: Field, member: Count, value: Symbol) {
    with_trace(|trace| {
        let guard = |n| Guard::over(&trace.guards, field.member(n));
        let guards: Vec<_> = (0..field.members).filter_map(guard).collect();
        let Some(&(Guard { cleared, .. }, first)) = guards.first() else { return };
        if guards.len() < field.members || field.storage != Storage::Lanes {
            return trace.refuse(format!("field `{}` is guarded only in part", field.name));
        }
        let bounds: Vec<_> = guards
            .iter()
            .map(|(it, _)| format!("{{{:?}, {:?}}}", it.bounds[0], it.bounds[1]))
            .collect();
        let (table, marks) =
            (trace.tables.lines().count(), trace.parameter(Parameter::Marks(first)));
        let _ = writeln!(
            trace.tables,
            "__device__ const Bounds t{table}[] = {{{}}};",
            bounds.join(", ")
        );
        let mark = format!("{marks}[{member} * {} + tile]", cleared.member_stride());
        let _ = writeln!(trace.body, "if (!is_within(t{table}[{member}], {value})) {mark} = 0.0;");
    });
}

/// For a guarded field: whether the tile was suspect at the kernel's start, and its mark.
pub(super) fn suspicion(field: Field) -> Option<(Symbol, String)> {
    let is_suspect = fresh();
    with_trace(|trace: &mut Trace| {
        let (_, first) = Guard::over(&trace.guards, field)?;
        let mark = format!("{}[tile]", trace.parameter(Parameter::Marks(first)));
        // All of a kernel's marks then load at once.
        let _ = writeln!(trace.opening, "const bool {is_suspect} = {mark} == 0.0;");
        Some((is_suspect, mark))
    })
}
