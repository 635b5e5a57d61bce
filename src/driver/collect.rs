//! Brings a field from all ranks to the root's writers, one chunk of columns at a time, so that no
//! rank ever holds the whole of it.

use super::Model;
use crate::files::chunks;
use crate::io::{Sink, Source};
use crate::{Error, Result};
use std::ops::Range;

/// What the names that a writer asks for stand for.
#[derive(Clone, Copy)]
pub enum Names {
    /// Fields as users know them.
    Shown,
    /// The memory behind them, as restarts hold it.
    Stored,
}

impl Model {
    /// Runs `write` on the root, while the other ranks supply whatever it asks for.
    pub(super) fn on_root<T>(
        &mut self,
        names: Names,
        write: impl FnOnce(Source) -> Result<T>,
    ) -> Result<Option<T>> {
        let ranks = self.device.ranks.clone();
        if ranks.is_root() {
            let written = write(&mut |name, sink| {
                ranks.broadcast(name.into())?;
                self.feed(name, names, sink)
            });
            let released = ranks.broadcast(Vec::new());
            return written.and_then(|value| released.map(|_| Some(value)));
        }
        loop {
            match &*String::from_utf8_lossy(&ranks.broadcast(Vec::new())?) {
                "" => return Ok(None),
                name => self.feed(name, names, &mut |_, _| Ok(()))?,
            }
        }
    }

    /// The values of the columns that this rank owns.
    fn own_values(&mut self, name: &str, names: Names) -> Result<Vec<f64>> {
        let owned = self.patch.columns.iter().filter(|column| self.patch.owns(column));
        match (name, names) {
            ("lat", _) => Ok(owned.map(|column| column.latitude.to_degrees()).collect()),
            ("lon", _) => Ok(owned.map(|column| column.longitude.to_degrees()).collect()),
            ("area", _) => Ok(owned.map(|column| column.area).collect()),
            (_, Names::Shown) => self.field(name),
            (_, Names::Stored) => {
                let entry =
                    self.registry.restarted().find(|entry| entry.stored_spec().name == name);
                let entry = entry
                    .ok_or_else(|| Error::input(format!("`{name}` is no part of the state")))?;
                self.layout.read(&mut self.device, &self.patch, (entry.space, entry.stored))
            }
        }
    }

    fn feed(&mut self, name: &str, names: Names, sink: Sink) -> Result<()> {
        let values = self.own_values(name, names)?;
        let owned = self.patch.columns.iter().filter(|column| self.patch.owns(column));
        // Every rank owns at least the inner points of an element.
        let width = values.len() / owned.clone().count();
        let mut rows = owned.zip(values.chunks(width)).peekable();
        let mut written = Ok(());
        for Range { start: first, end } in chunks(self.patch.cube.column_count(), width) {
            // Each column travels behind its place in the chunk.
            let mut message = Vec::new();
            while let Some((column, row)) = rows.next_if(|(column, _)| column.number < end) {
                message.extend((column.number - first).to_ne_bytes());
                message.extend(bytemuck::cast_slice::<_, u8>(row));
            }
            let parts = self.device.ranks.gather(message)?;
            let mut chunk = vec![0.0; if parts.is_empty() { 0 } else { (end - first) * width }];
            for row in parts.iter().flat_map(|part| part.chunks(size_of::<usize>() + 8 * width)) {
                let (place, row) = row.split_at(size_of::<usize>());
                let place = width * bytemuck::pod_read_unaligned::<usize>(place);
                bytemuck::cast_slice_mut(&mut chunk[place..place + width]).copy_from_slice(row);
            }
            // After a failed write the rest is still taken in, to keep the ranks in step.
            written = written.and_then(|()| sink(first, &chunk));
        }
        written
    }
}
