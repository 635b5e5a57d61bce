//! Writes history snapshots on a thread of their own, while the model goes on.

use super::layout::{COORDINATES, Variable};
use super::source::{Sink, Source, write_coordinates, write_record};
use crate::files::{Schema, Writer};
use crate::{Error, Result};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;

/// With this many chunks waiting for the disk, the model waits too.
pub const QUEUED_CHUNKS: usize = 32;

/// One record of a history file, but for its values.
pub struct Snapshot {
    pub path: PathBuf,
    /// If it begins the file.
    pub(super) schema: Option<Schema>,
    pub(super) days: f64,
    pub(super) bounds: Option<[f64; 2]>,
    pub(super) variables: Vec<Variable>,
}

impl Snapshot {
    /// What `write` asks for, in order.
    fn names(&self) -> Vec<String> {
        let coordinates = self.schema.iter().flat_map(|_| COORDINATES.map(|it| it.0.into()));
        coordinates.chain(self.variables.iter().map(|it| it.name.clone())).collect()
    }

    /// Returns its file, once it is on disk.
    pub(super) fn write(self, source: Source) -> Result<PathBuf> {
        let Self { path, schema, days, bounds, variables } = self;
        match schema {
            None => write_record(&mut Writer::open(&path)?, days, bounds, &variables, source)?,
            Some(schema) => schema.create(&path, |file| {
                write_coordinates(file, false, source)?;
                write_record(file, days, bounds, &variables, source)
            })?,
        }
        Ok(path)
    }
}

enum Message {
    Begin(Snapshot),
    /// The first column, and the values.
    Chunk(usize, Vec<f64>),
    EndOfVariable,
}

/// The queue to the writing thread, which ends at its first error.
pub struct Scribe {
    messages: Option<SyncSender<Message>>,
    /// One for each snapshot.
    results: Receiver<Result<PathBuf>>,
    unfinished: usize,
    thread: Option<JoinHandle<()>>,
}

fn gone() -> Error {
    Error::environment("the history could not be written")
}

fn write_all(messages: &Receiver<Message>, results: &Sender<Result<PathBuf>>) {
    let mut source = |_: &str, sink: Sink| loop {
        match messages.recv() {
            Ok(Message::Chunk(first, values)) => sink(first, &values)?,
            Ok(Message::EndOfVariable) => return Ok(()),
            _ => return Err(gone()),
        }
    };
    while let Ok(Message::Begin(snapshot)) = messages.recv() {
        let result = snapshot.write(&mut source);
        let has_failed = result.is_err();
        if results.send(result).is_err() || has_failed {
            return;
        }
    }
}

impl Scribe {
    pub fn start() -> Result<Self> {
        let ((messages, inbox), (outbox, results)) = (sync_channel(QUEUED_CHUNKS), channel());
        let thread = std::thread::Builder::new().spawn(move || write_all(&inbox, &outbox));
        let thread = thread.map_err(|cause| {
            Error::environment(format!("cannot start the thread that writes history: {cause}"))
        })?;
        Ok(Self { messages: Some(messages), results, unfinished: 0, thread: Some(thread) })
    }

    /// Takes a copy of the snapshot's values. A failure to write them comes with [`Self::written`].
    pub fn queue(&mut self, snapshot: Snapshot, source: Source) -> Result<()> {
        // The thread leaves its error behind when it stops listening.
        let send = |message| drop(self.messages.as_ref().map(|it| it.send(message)));
        let names = snapshot.names();
        send(Message::Begin(snapshot));
        for name in names {
            source(&name, &mut |first, values| {
                send(Message::Chunk(first, values.to_vec()));
                Ok(())
            })?;
            send(Message::EndOfVariable);
        }
        self.unfinished += 1;
        Ok(())
    }

    /// The file of the next snapshot that has reached the disk. With `waits`, `None` means that all
    /// have.
    pub fn written(&mut self, waits: bool) -> Result<Option<PathBuf>> {
        let result = match (self.unfinished, waits) {
            (0, _) => None,
            (_, true) => Some(self.results.recv().map_err(|_| gone())?),
            (_, false) => self.results.try_recv().ok(),
        };
        let path = result.transpose()?;
        self.unfinished -= usize::from(path.is_some());
        Ok(path)
    }
}

impl Drop for Scribe {
    /// What is queued still reaches the disk.
    fn drop(&mut self) {
        self.messages = None;
        self.thread.take().map(JoinHandle::join);
    }
}
