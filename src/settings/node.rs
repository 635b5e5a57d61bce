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
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn is_from_set(&self) -> bool {
        matches!(self.origin, Origin::Set(_))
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
    pub fn towards(&self, path: &str) -> (&Node, bool) {
        // A key may itself hold dots.
        if let Some(node) = self.child(path) {
            return (node, true);
        }
        path.match_indices('.')
            .find_map(|(dot, _)| Some(self.child(&path[..dot])?.towards(&path[dot + 1..])))
            .unwrap_or((self, false))
    }

    pub fn find(&self, path: &str) -> Option<&Node> {
        let (node, reached) = self.towards(path);
        reached.then_some(node)
    }
}
