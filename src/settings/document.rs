//! A configuration, and the place from which each of its values came.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use serde_yaml::Value;

use super::convert::Mismatch;
use super::node::{Content, Node, Origin};
use super::{assignment, yaml};
use crate::{Error, Result};

/// A YAML file or a built-in case, with every `--set` applied.
///
/// Paths are dotted, with list items counted from 0: `processes.2.substep`.
#[derive(Clone, Debug)]
pub struct Document {
    label: String,
    text: String,
    /// Empty for a built-in case.
    folder: PathBuf,
    root: Node,
    /// The tree before the first `--set`, once there has been one.
    written: Option<Node>,
}

/// The text of a configuration or a namelist.
pub fn read_text(path: &Path) -> Result<String> {
    let refuse = |cause: &str| Error::input(format!("{}: {cause}", path.display()));
    if path.is_dir() {
        return Err(refuse("is a folder. Name a YAML file, such as a run's config.yaml"));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| refuse(&format!("cannot be read: {cause}. Check the path")))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(refuse(
            "is not text. A configuration is YAML, saved as UTF-8; \
             a NetCDF file goes under `initial.filename` in one",
        ));
    }
    if bytes.len() > yaml::MAX_BYTES {
        return Err(refuse(&yaml::too_large()));
    }
    Ok(text.into())
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let folder = path.parent().map(Path::to_path_buf).unwrap_or_default();
        Ok(Self { folder, ..Self::parse(&path.display().to_string(), &read_text(path)?)? })
    }

    /// A document with no keys, under the same name and in the same folder.
    pub fn emptied(&self) -> Self {
        let root = Node { content: Content::Mapping(Vec::new()), origin: Origin::Text(0) };
        Self { root, written: None, ..self.clone() }
    }

    /// The same document without any `--set`.
    pub fn as_written(&self) -> Self {
        let root = self.written.as_ref().unwrap_or(&self.root).clone();
        Self { root, written: None, ..self.clone() }
    }

    pub fn begins_with(&self, opening: &str) -> bool {
        self.text.starts_with(opening)
    }

    pub fn to_value(&self) -> Value {
        Value::deserialize(&self.root).unwrap_or_default()
    }

    /// Like [`Self::put`], for a value that the user did not give.
    pub fn put_default(&mut self, path: &str, value: impl Into<Value>, place: &str) {
        *self.make(path) = Node::from_value(value.into(), &Origin::Default(place.into()));
    }

    /// Takes from `other` every key that the user did not give. Its errors begin with `place`.
    pub fn fill_from(&mut self, other: &Self, place: &str) {
        let mut other = other.root.clone();
        other.set_origin(&Origin::Default(place.into()));
        self.root.fill_from(&other);
    }

    /// Removes a key, or an item of a list.
    pub fn remove(&mut self, path: &str) {
        if self.root.find(path).is_none() {
            return;
        }
        let (parent, step) = match path.rsplit_once('.') {
            Some((parent, step)) => (self.make(parent), step),
            None => (&mut self.root, path),
        };
        match (&mut parent.content, step.parse()) {
            (Content::Mapping(entries), _) => entries.retain(|it| it.0 != step),
            (Content::List(items), Ok(index)) => drop(items.remove(index)),
            _ => {}
        }
    }

    /// A path as `--set` takes it, with numbers for the groups and streams that it names.
    pub fn address(&self, path: &str) -> Option<String> {
        assignment::address(&self.root, path.trim()).ok().map(|steps| steps.join("."))
    }

    /// The name or the text of each item of a list.
    pub fn labels(&self, path: &str) -> Vec<&str> {
        self.root.find(path).iter().flat_map(|it| it.items()).map(assignment::label).collect()
    }

    /// Sets a key to a value whose errors begin with `place`.
    pub fn put(&mut self, path: &str, value: impl Into<Value>, place: &str) {
        *self.make(path) = Node::from_value(value.into(), &Origin::Foreign(place.into()));
    }

    /// Sets a key to what another document has at `source`.
    pub fn copy(&mut self, path: &str, other: &Self, source: &str) {
        let place = other.place(source);
        match other.root.find(source).map(|it| &it.content) {
            // This keeps a number's spelling.
            Some(content @ Content::Scalar(..)) => {
                *self.make(path) = Node { content: content.clone(), origin: Origin::Foreign(place) }
            }
            _ => self.put(path, other.get::<Value>(source).unwrap_or_default(), &place),
        }
    }

    fn make(&mut self, path: &str) -> &mut Node {
        path.split('.').fold(&mut self.root, Node::make_child)
    }

    /// Reads `text`, which errors call `label`.
    pub fn parse(label: &str, text: &str) -> Result<Self> {
        let root = yaml::parse(text).map_err(|error| {
            Error::input(format!("{}: {}", place(label, error.line), error.message))
        })?;
        let content = match root.content {
            Content::Null => Content::Mapping(Vec::new()),
            Content::Mapping(_) => root.content,
            _ => {
                let cause = root.expected("sections such as `grid:`, each on its own line");
                return Err(Error::input(format!("{label}: {cause}")));
            }
        };
        let root = Node { content, origin: root.origin };
        Ok(Self {
            label: label.into(),
            text: text.into(),
            folder: PathBuf::new(),
            root,
            written: None,
        })
    }

    /// Applies `PATH=VALUE`.
    pub fn set(&mut self, assignment: &str) -> Result<()> {
        let (path, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        self.written.get_or_insert_with(|| self.root.clone());
        assignment::apply(&mut self.root, path.trim(), value.trim())
            .map_err(|cause| Error::input(format!("--set {path}: {cause}")))
    }

    /// The top-level keys, those without a value included.
    pub fn keys(&self) -> Vec<String> {
        self.root.entries().iter().map(|(key, _)| key.clone()).collect()
    }

    /// The keys of a section, those without a value included.
    pub fn keys_at(&self, path: &str) -> Result<Vec<String>> {
        self.get::<serde_yaml::Mapping>(path)?;
        Ok(self.root.find(path).iter().flat_map(|it| it.entries()).map(|it| it.0.clone()).collect())
    }

    /// Whether `path` has a value other than null.
    pub fn contains(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(|node| !node.is_null())
    }

    pub fn is_from_set(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(Node::is_from_set)
    }

    /// Whether a `--set` gave the value at `path`, or any part of it.
    pub fn is_changed_by_set(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(|it| !it.is_null() && it.has_part_from_set())
    }

    /// Whether `path` has a value that the user did not give.
    pub fn is_default(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(|it| matches!(it.origin, Origin::Default(_)))
    }

    pub fn is_translated(&self, path: &str) -> bool {
        self.root
            .find(path)
            .is_some_and(|it| !it.is_null() && matches!(it.origin, Origin::Foreign(_)))
    }

    /// The value of a key, or its default.
    pub fn get<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        if self.contains(key) { self.get_at(key) } else { Ok(T::default()) }
    }

    pub fn get_at<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_path_to_error::deserialize(self.node(path)?).map_err(|it| self.mismatch(path, it))
    }

    #[inline(never)]
    fn node(&self, path: &str) -> Result<&Node> {
        self.root.find(path).ok_or_else(|| self.error(path, "is missing. Add it"))
    }

    /// Places an error that arose somewhere below `path`.
    #[inline(never)]
    fn mismatch(&self, path: &str, error: serde_path_to_error::Error<Mismatch>) -> Error {
        let path = error.path().iter().fold(path.to_string(), |path, step| match step {
            Segment::Seq { index } => format!("{path}.{index}"),
            Segment::Map { key } | Segment::Enum { variant: key } => format!("{path}.{key}"),
            Segment::Unknown => path,
        });
        self.error(&path, error.inner())
    }

    /// An error at the line or `--set` that gave `path`, or else the nearest section around it.
    pub fn error(&self, path: &str, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.place(path)))
    }

    pub fn place(&self, path: &str) -> String {
        let (node, reached) = self.root.deepest(path);
        match &node.origin {
            Origin::Set(typed) if reached => format!("--set {typed}"),
            Origin::Set(typed) => format!("--set {typed}: `{path}`"),
            Origin::Foreign(place) if reached => place.clone(),
            Origin::Foreign(place) | Origin::Default(place) => format!("{place}: `{path}`"),
            Origin::Text(0) => format!("{}: `{path}`", self.label),
            Origin::Text(index) => {
                format!("{}: `{path}`", place(&self.label, yaml::line(&self.text, *index)))
            }
        }
    }

    /// The absolute form of `file`, which is the value at `path`.
    pub fn resolve(&self, path: &str, file: &Path) -> PathBuf {
        let file = match (file.strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ if self.is_from_set(path) => file.to_path_buf(),
            _ => self.folder.join(file),
        };
        std::path::absolute(&file).unwrap_or(file)
    }
}

fn place(label: &str, line: Option<usize>) -> String {
    line.map_or(label.into(), |line| format!("{label}, line {line}"))
}
