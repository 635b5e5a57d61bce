//! A configuration, and the place from which each of its values came.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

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
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let label = path.display().to_string();
        let refuse = |cause: &str| Error::input(format!("{label}: {cause}"));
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
        let folder = path.parent().map(Path::to_path_buf).unwrap_or_default();
        Ok(Self { folder, ..Self::parse(&label, &text)? })
    }

    /// Reads `text`, which errors call `label`.
    pub fn parse(label: &str, text: &str) -> Result<Self> {
        let root = yaml::parse(text).map_err(|refusal| {
            Error::input(format!("{}: {}", place(label, refusal.line), refusal.message))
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
        Ok(Self { label: label.into(), text: text.into(), folder: PathBuf::new(), root })
    }

    /// Applies `PATH=VALUE`.
    pub fn set(&mut self, assignment: &str) -> Result<()> {
        let (path, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        assignment::apply(&mut self.root, path.trim(), value.trim())
            .map_err(|cause| Error::input(format!("--set {path}: {cause}")))
    }

    /// The top-level keys, those without a value included.
    pub fn keys(&self) -> Vec<String> {
        self.root.entries().iter().map(|(key, _)| key.clone()).collect()
    }

    /// Whether `path` has a value other than null.
    pub fn contains(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(|node| !node.is_null())
    }

    pub fn is_from_set(&self, path: &str) -> bool {
        self.root.find(path).is_some_and(Node::is_from_set)
    }

    /// The value of a key, or its default.
    pub fn get<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        if self.contains(key) { self.get_at(key) } else { Ok(T::default()) }
    }

    pub fn get_at<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let node = self.root.find(path).ok_or_else(|| self.error(path, "is missing. Add it"))?;
        serde_path_to_error::deserialize(node).map_err(|error| {
            let path = error.path().iter().fold(path.to_string(), |path, step| match step {
                Segment::Seq { index } => format!("{path}.{index}"),
                Segment::Map { key } | Segment::Enum { variant: key } => format!("{path}.{key}"),
                Segment::Unknown => path,
            });
            self.error(&path, error.inner())
        })
    }

    /// An error at the line or `--set` that gave `path`, or else the nearest section around it.
    pub fn error(&self, path: &str, message: impl Display) -> Error {
        let (node, reached) = self.root.towards(path);
        Error::input(match &node.origin {
            Origin::Set(typed) if reached => format!("--set {typed}: {message}"),
            Origin::Set(typed) => format!("--set {typed}: `{path}`: {message}"),
            Origin::Text(0) => format!("{}: `{path}`: {message}", self.label),
            Origin::Text(index) => {
                let place = place(&self.label, yaml::line(&self.text, *index));
                format!("{place}: `{path}`: {message}")
            }
        })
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
