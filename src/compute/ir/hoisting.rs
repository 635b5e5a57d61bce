//! Issues loads early, so that they wait for memory together. A GPU's compiler leaves a load behind
//! any division or test that comes before it, and each then waits alone.

use super::walk::rewrite;
use super::{Access, Addressing, Affine, Block, Control, Expression, Ir, Statement, Value};
use crate::compute::Field;
use crate::compute::memory::Storage;

/// Each holds registers until it is used. A level kernel has more of them.
const MOST_LOADS: usize = 16;
const MOST_LOADS_OF_LEVEL_KERNEL: usize = 48;
/// On columns, loads from sibling subcolumns and their parent are hoisted too.
const MOST_LOADS_WITH_NEIGHBOURS: usize = 56;

/// Moves loads to the start of their parallel phase, of a single serial step, or of a level kernel.
pub fn hoist_loads(ir: &mut Ir) {
    if ir.extent.levels.is_some() {
        return match ir.extent.tiling.are_elements {
            true => hoist_in(&mut ir.body, MOST_LOADS_OF_LEVEL_KERNEL, false),
            false => hoist_in(&mut ir.body, MOST_LOADS_WITH_NEIGHBOURS, true),
        };
    }
    rewrite(&mut ir.body, &mut |mut statement, block| {
        if let Statement::Region(region) = &mut statement
            && let Control::Levels { .. } | Control::Sweep { count: 1, .. } = region.control
        {
            hoist_in(&mut region.body, MOST_LOADS, false);
        }
        block.push(statement);
    });
}

/// Loads in a loop or a branch stay there, and so do those that follow a store to their field.
fn hoist_in(body: &mut Block, most: usize, with_neighbours: bool) {
    let (mut rest, mut written) = (Block::new(), Vec::new());
    // Indices that the body itself defines are not known at its start, unless they are hoisted too.
    let mut unknown = Vec::new();
    let is_movable = |addressing| match addressing {
        Addressing::Lane | Addressing::Dss | Addressing::Mapped(_) => true,
        Addressing::Neighbour(..) => with_neighbours,
        _ => false,
    };
    let mut hoisted: Vec<(Access, Value)> = Vec::new();
    for statement in std::mem::take(body) {
        let is_known = |index: Affine| index.variable.is_none_or(|it| !unknown.contains(&it));
        match statement {
            Statement::Let(_, Expression::ClampIndex(ref clamp)) if is_known(clamp.0) => {
                body.push(statement);
            }
            Statement::Let(value, Expression::Load(ref access))
                if is_movable(access.addressing)
                    && access.field.storage == Storage::Lanes
                    && is_known(access.level)
                    && is_known(access.member)
                    && !written.iter().any(|&field| access.field.overlaps(field)) =>
            {
                if let Some(&(_, same)) = hoisted.iter().find(|it| it.0 == **access) {
                    rest.push(Statement::Let(value, Expression::Copy(same)));
                } else if hoisted.len() < most {
                    hoisted.push(((**access).clone(), value));
                    body.extend([statement, Statement::Pin(value)]);
                } else {
                    rest.push(statement);
                }
            }
            _ => {
                if let Statement::Let(value, _) = statement {
                    unknown.push(value);
                }
                collect_written(&statement, &mut written);
                rest.push(statement);
            }
        }
    }
    body.append(&mut rest);
}

fn collect_written(statement: &Statement, written: &mut Vec<Field>) {
    match statement {
        Statement::Store(access, _) => written.push(access.field),
        Statement::Region(region) => region.body.iter().for_each(|it| collect_written(it, written)),
        _ => {}
    }
}

/// Loads each distinct constant that differs by lane once, at the kernel's start.
pub fn hoist_patterns(ir: &mut Ir) {
    let (mut patterns, mut body) = (Vec::new(), std::mem::take(&mut ir.body));
    rewrite(&mut body, &mut |statement, block| {
        let Statement::Let(value, Expression::Pattern(pattern)) = statement else {
            return block.push(statement);
        };
        let bits = pattern.map(f64::to_bits);
        let known = patterns.iter().find(|(known, _)| *known == bits).map(|it| it.1);
        let hoisted = known.unwrap_or_else(|| {
            let hoisted = ir.new_value();
            patterns.push((bits, hoisted));
            ir.body.push(Statement::Let(hoisted, Expression::Pattern(pattern)));
            hoisted
        });
        block.push(Statement::Let(value, Expression::Copy(hoisted)));
    });
    ir.body.append(&mut body);
}

/// The loads that were hoisted to the start of a parallel phase, if each reads its own lane at an
/// offset from this level.
pub fn opening_loads(body: &Block, level: Value) -> Vec<(Value, &Access)> {
    let is_plain = |access: &Access| {
        access.addressing == Addressing::Lane && access.level.variable.is_none_or(|it| it == level)
    };
    let hoisted = body.windows(2).filter_map(|pair| match pair {
        [Statement::Let(value, Expression::Load(access)), Statement::Pin(_)] => {
            Some((*value, &**access))
        }
        _ => None,
    });
    let loads: Vec<_> = hoisted.collect();
    if loads.iter().all(|it| is_plain(it.1)) { loads } else { Vec::new() }
}
