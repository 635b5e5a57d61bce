//! A section of one of EAMxx's files, whose keys are crossed off as they are translated.

use crate::Result;
use crate::settings::{Document, nearest};
use serde::de::DeserializeOwned;

/// The spelling of 2026: `Averaging Type` is `averaging_type`.
pub fn plain(key: &str) -> String {
    key.trim().to_lowercase().replace(' ', "_")
}

pub struct Section<'a> {
    pub document: &'a Document,
    pub path: String,
    /// Each key in plain spelling, with its path.
    left: Vec<(String, String)>,
    /// For suggestions.
    known: Vec<String>,
}

impl<'a> Section<'a> {
    pub fn root(document: &'a Document) -> Self {
        let left = document.keys().into_iter().map(|key| (plain(&key), key)).collect();
        Self { document, path: String::new(), left, known: Vec::new() }
    }

    /// The path of the first of these keys, if it has a value.
    pub fn take(&mut self, keys: &[&str]) -> Option<String> {
        self.known.extend(keys.iter().map(|key| plain(key)));
        let found = self.left.iter().position(|it| keys.iter().any(|key| plain(key) == it.0))?;
        Some(self.left.remove(found).1).filter(|path| self.document.contains(path))
    }

    /// A value, with its path.
    pub fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<(T, String)>> {
        self.take(&[key]).map(|path| Ok((self.document.get_at(&path)?, path))).transpose()
    }

    pub fn require<T: DeserializeOwned>(&mut self, key: &str) -> Result<(T, String)> {
        let path = [&self.path, key].join(".");
        let missing = self.document.error(path.trim_start_matches('.'), "is missing. Add it");
        self.get(key)?.ok_or(missing)
    }

    /// It is empty if there is none.
    pub fn section(&mut self, keys: &[&str]) -> Result<Self> {
        let absent = || [&self.path, keys[0]].join(".").trim_start_matches('.').to_string();
        let absent = absent();
        let path = self.take(keys).unwrap_or(absent);
        let keys = self.document.keys_at(&path)?.into_iter();
        let left = keys.map(|key| (plain(&key), format!("{path}.{key}"))).collect();
        Ok(Self { document: self.document, path, left, known: Vec::new() })
    }

    /// Takes all keys that are left, each with its path.
    pub fn rest(&mut self) -> Vec<(String, String)> {
        std::mem::take(&mut self.left)
    }

    /// Refuses each key whose value is not the one that ferrel has.
    pub fn allow_only(&mut self, fixed: &[(&str, &str)]) -> Result<()> {
        for (key, only) in fixed {
            let Some((text, path)) = self.get::<String>(key)? else { continue };
            let number = self.document.get_at::<f64>(&path).ok();
            let switch = self.document.get_at::<bool>(&path).ok();
            let is_it = plain(&text) == *only
                || number.is_some_and(|it| only.parse() == Ok(it))
                || switch.is_some_and(|it| only.parse() == Ok(it));
            if !is_it {
                let message = format!("ferrel lacks `{text}`. Only `{only}` runs");
                return Err(self.document.error(&path, message));
            }
        }
        Ok(())
    }

    /// Crosses off keys that change no result, and notes those that are there.
    pub fn ignore(&mut self, keys: &[&str], ignored: &mut Vec<String>) {
        ignored
            .extend(keys.iter().filter(|key| self.take(&[key]).is_some()).map(|it| it.to_string()));
    }

    /// Refuses any key that is left.
    pub fn finish(self) -> Result<()> {
        let Some((key, path)) = self.left.first() else { return Ok(()) };
        let advice = match nearest(key, self.known.iter().map(String::as_str)) {
            Some(known) if known == key => "It is given in two spellings. Remove one".into(),
            Some(known) => format!("Did you mean `{known}`?"),
            None => "It may change the result, so remove it only if you can do without".into(),
        };
        Err(self.document.error(path, format!("ferrel lacks this key. {advice}")))
    }
}
