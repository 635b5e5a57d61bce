//! Copies fields between the host and a device.

use super::{Device, PendingRead};
use crate::Result;
use crate::compute::ir::Guard;
use crate::compute::{Field, LANES};

/// When values leave a GPU.
#[derive(Clone, Copy)]
pub enum CopyMode {
    Now,
    /// While the host goes on, through host memory that stays pinned for the next time.
    Queued,
}

impl Device {
    /// Sets a whole field, from values in its own order.
    pub fn write(&mut self, field: Field, values: &[f64]) -> Result<()> {
        let size = field.member_size();
        assert_eq!(values.len(), field.members * size, "wrong size for field {}", field.name);
        for Guard { cleared, .. } in self.guards.iter().filter(|it| it.field.overlaps(field)) {
            self.runtime.write(cleared.offset, &vec![0.0; cleared.tiles])?;
        }
        let mut members = values.chunks(size.max(1)).enumerate();
        members.try_for_each(|(n, values)| self.runtime.write(field.member(n).offset, values))
    }

    pub fn read(&mut self, field: Field) -> Result<Vec<f64>> {
        let mut values = vec![0.0; field.members * field.member_size()];
        for (n, values) in values.chunks_mut(field.member_size().max(1)).enumerate() {
            self.runtime.read(field.member(n).offset, values)?;
        }
        Ok(values)
    }

    /// Like [`Device::read`].
    pub fn read_async(&mut self, field: Field, copying: CopyMode) -> Result<PendingRead> {
        if let CopyMode::Now = copying {
            let values = self.read(field)?;
            return Ok(Box::new(|| Ok(values)));
        }
        let begin = |n| self.runtime.read_async(field.member(n).offset, field.member_size());
        let members = (0..field.members).map(begin).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(|| {
            let mut members = members.into_iter().map(|member| member());
            let mut values = members.next().transpose()?.unwrap_or_default();
            members.try_for_each(|member| member.map(|it| values.extend(it)))?;
            Ok(values)
        }))
    }

    /// One node's values, as `[member][level]`.
    pub fn read_node(&mut self, field: Field, node: usize) -> Result<Vec<f64>> {
        let (mut column, mut tile) = (Vec::new(), vec![0.0; field.tile_stride()]);
        for member in 0..field.members {
            self.runtime
                .read(field.member(member).offset + node / LANES * tile.len(), &mut tile)?;
            column.extend(tile.iter().skip(node % LANES).step_by(LANES));
        }
        Ok(column)
    }
}
