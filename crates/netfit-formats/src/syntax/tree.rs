//! The tree that YAML and JSON are both read into.

use std::sync::Arc;

use netfit_core::Span;

use super::Text;

/// Aliases and merge keys are already resolved. Scalars stay text: their reader knows the type.
#[derive(Clone, Debug)]
pub enum Node {
    Null(Span),
    Scalar(Text),
    List(Arc<[Node]>, Span),
    /// In the order written, with any key that is written twice.
    Map(Arc<[(Text, Node)]>, Span),
}

impl Node {
    pub fn span(&self) -> Span {
        match self {
            Node::Scalar(text) => text.span(),
            Node::Null(span) | Node::List(_, span) | Node::Map(_, span) => *span,
        }
    }

    pub fn text(&self) -> Option<&Text> {
        match self {
            Node::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> &[Node] {
        match self {
            Node::List(items, _) => items,
            _ => &[],
        }
    }

    /// A map's entries. Anything else has none.
    pub fn entries(&self) -> &[(Text, Node)] {
        match self {
            Node::Map(entries, _) => entries,
            _ => &[],
        }
    }

    /// The value of `key`, unless it is null. Of a key written twice, the last.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.find(|candidate| candidate == key)
    }

    /// The same in any letter case, as Go's JSON decoder and Azure match keys.
    pub fn get_any_case(&self, key: &str) -> Option<&Node> {
        self.find(|candidate| candidate.eq_ignore_ascii_case(key))
    }

    fn find(&self, matches: impl Fn(&str) -> bool) -> Option<&Node> {
        let (_, value) = self.entries().iter().rfind(|(key, _)| matches(key))?;
        (!matches!(value, Node::Null(_))).then_some(value)
    }

    /// The value at the end of a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text_at(&self, path: &[&str]) -> Option<&Text> {
        self.at(path)?.text()
    }

    pub fn items_at(&self, path: &[&str]) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }
}
