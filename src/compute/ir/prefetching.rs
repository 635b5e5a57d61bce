//! Asks a GPU's L2 cache for values whose loads cannot be hoisted.

use super::walk::Scope;
use super::{Access, Addressing, Affine, Control, Expression, Ir, Statement, Value};
use crate::compute::Field;
use crate::compute::memory::Storage;

/// A loop over members with this many loads in a round is taken for a stencil.
const STENCIL_LOADS: usize = 5;

/// Has a column kernel prefetch, as it starts, its tile of each field that a parallel phase sums by
/// DSS. That waits twice: for the map, and then for the values. Plain loads gain nothing from this.
pub fn before_dss(ir: &mut Ir) {
    let mut tiles = Vec::new();
    ir.walk(&mut |statement, context| {
        if let Some((&Access { field, member, addressing: Addressing::Dss, .. }, _)) =
            statement.access()
            && matches!(context.scope, Scope::Parallel(level) if level != Value::LEVEL)
            && ir.extent.tiling.are_elements
            && member.variable.is_none_or(|it| it == Value::MEMBER)
            && !tiles.contains(&(field, member))
        {
            tiles.push((field, member));
        }
    });
    ir.body.splice(0..0, tiles.into_iter().map(|tile| Statement::Prefetch(Box::new(tile))));
}

/// The fields of which `body` reads its own tile at this loop's member.
fn read_by_member(ir: &Ir, body: &[Statement], variable: Value) -> Vec<(Field, Affine)> {
    let mut found = Vec::new();
    ir.walk_part(body, &mut |statement, _| {
        if let Some((&Access { field, member, addressing, .. }, false)) = statement.access()
            && field.storage == Storage::Lanes
            && member.variable == Some(variable)
            && match addressing {
                Addressing::Lane => true,
                Addressing::Dss | Addressing::ChosenTile(..) => ir.extent.tiling.are_elements,
                _ => false,
            }
            && !found.contains(&(field, member))
        {
            found.push((field, member));
        }
    });
    found
}

/// A loop over members would otherwise wait for DRAM in each round. A level kernel prefetches all
/// its members before the loop, and a column kernel its next member in each round. A loop that only
/// streams values runs in so many threads that their prefetches would evict each other. A stencil
/// on columns has the arithmetic to hide them behind.
pub fn before_members(ir: &mut Ir) {
    let mut body = std::mem::take(&mut ir.body);
    for statement in &mut body {
        let Statement::Region(region) = statement else { continue };
        let Control::Members { member, .. } = region.control else { continue };
        let mut first = Vec::new();
        let is_streaming = !region.body.iter().any(|it| {
            matches!(it, Statement::Let(_, Expression::ShuffleXor(..)) | Statement::LoadPairs(..))
        });
        let loads = region.body.iter().filter_map(Statement::access);
        let is_stencil =
            !ir.extent.tiling.are_elements && loads.filter(|it| !it.1).count() >= STENCIL_LOADS;
        for (field, member) in read_by_member(ir, &region.body, member) {
            if ir.extent.levels.is_none() {
                let (next, range) = (ir.new_value(), [member.min as usize, member.max as usize]);
                let clamp = Expression::ClampIndex(Box::new((member.shifted(1), range)));
                let tile = (field, Affine { variable: Some(next), offset: 0, ..member });
                first.extend([Statement::Let(next, clamp), Statement::Prefetch(Box::new(tile))]);
            } else if ir.extent.levels <= Some(field.levels) && (is_stencil || !is_streaming) {
                ir.body.push(Statement::PrefetchMembers(Box::new((field, member))));
            }
        }
        region.body.splice(0..0, first);
    }
    ir.body.append(&mut body);
}
