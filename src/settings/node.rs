//! A configuration's tree, in which each value remembers where it was given.

use serde_yaml::Value;

#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    /// The text as it was typed, and what YAML takes it for.
    Scalar(String, Value),
    List(Vec<Node>),
    Mapping(Vec<(String, Node)>),
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// The place among the text's keys and values, in reading order.
    Text(usize),
    /// The path as it was typed after `--set`.
    Set(String),
    /// The place in another program's file that it was translated from.
    Foreign(String),
    /// Where a value that the user did not give comes from, such as a restart.
    Default(String),
}

impl Node {
    /// Every part of it has this origin.
    pub fn from_value(value: Value, origin: &Origin) -> Self {
        let text = |value: &Value| match value {
            Value::String(text) => text.clone(),
            other => serde_yaml::to_string(other).unwrap_or_default().trim_end().into(),
        };
        let inner = |value| Self::from_value(value, origin);
        let content = match value {
            Value::Null => Content::Null,
            Value::Sequence(items) => Content::List(items.into_iter().map(inner).collect()),
            Value::Mapping(pairs) => Content::Mapping(
                pairs.into_iter().map(|(key, it)| (text(&key), inner(it))).collect(),
            ),
            scalar => Content::Scalar(text(&scalar), scalar),
        };
        Self { content, origin: origin.clone() }
    }

    /// The value of a key or a list's item, which is added if it is not there.
    pub fn make_child(&mut self, step: &str) -> &mut Node {
        let new = Node { content: Content::Null, origin: self.origin.clone() };
        if !matches!(self.content, Content::List(_) | Content::Mapping(_)) {
            self.content = Content::Mapping(Vec::new());
        }
        match &mut self.content {
            Content::List(items) => {
                let index = step.parse().unwrap_or(usize::MAX).min(items.len());
                items.extend((index == items.len()).then_some(new));
                &mut items[index]
            }
            Content::Mapping(entries) => {
                let index = entries.iter().position(|it| it.0 == step).unwrap_or(entries.len());
                entries.extend((index == entries.len()).then(|| (step.into(), new)));
                &mut entries[index].1
            }
            _ => unreachable!("it has just been made one of those"),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn is_from_set(&self) -> bool {
        matches!(self.origin, Origin::Set(_))
    }

    /// Whether a `--set` gave it or any part of it.
    pub fn has_part_from_set(&self) -> bool {
        let mut parts = self.items().iter().chain(self.entries().iter().map(|it| &it.1));
        self.is_from_set() || parts.any(Self::has_part_from_set)
    }

    pub fn set_origin(&mut self, origin: &Origin) {
        self.origin = origin.clone();
        match &mut self.content {
            Content::List(items) => items.iter_mut().for_each(|it| it.set_origin(origin)),
            Content::Mapping(entries) => entries.iter_mut().for_each(|it| it.1.set_origin(origin)),
            _ => {}
        }
    }

    /// Takes from `other` every key that the user did not give here. A list counts as one value.
    pub fn fill_from(&mut self, other: &Self) {
        let Content::Mapping(entries) = &mut self.content else { return };
        entries.retain(|(_, it)| !it.is_null() && !matches!(it.origin, Origin::Default(_)));
        for (key, value) in other.entries() {
            match entries.iter_mut().find(|it| it.0 == *key) {
                Some((_, own)) => own.fill_from(value),
                None => entries.push((key.clone(), value.clone())),
            }
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[(String, Node)] {
        match &self.content {
            Content::Mapping(entries) => entries,
            _ => &[],
        }
    }

    /// The value of a key, or the item of a list with that number.
    pub fn child(&self, step: &str) -> Option<&Node> {
        match &self.content {
            Content::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => self.entries().iter().find(|(key, _)| key == step).map(|(_, value)| value),
        }
    }

    /// The last node on a dotted path that exists, and whether it is the path's end.
    pub fn deepest(&self, path: &str) -> (&Node, bool) {
        // A key may itself hold dots.
        if let Some(node) = self.child(path) {
            return (node, true);
        }
        path.match_indices('.')
            .find_map(|(dot, _)| Some(self.child(&path[..dot])?.deepest(&path[dot + 1..])))
            .unwrap_or((self, false))
    }

    pub fn find(&self, path: &str) -> Option<&Node> {
        let (node, reached) = self.deepest(path);
        reached.then_some(node)
    }
}
