//! Values as text: as Python prints them, and as YAML.

use netfit_core::Span;

use crate::syntax::{Node, Text, placeholder};

/// What `{{ value }}` gives. A list or a map is in Python's notation, which YAML reads too.
pub fn printed(node: &Node) -> Text {
    match node {
        Node::Scalar(text) => text.clone(),
        Node::Null(at) => Text::standing_for("", *at),
        _ => in_flow_style(node),
    }
}

/// JSON, with every scalar that is no number or boolean in quotes.
pub(super) fn in_flow_style(node: &Node) -> Text {
    let mut writer = Writer { parts: Vec::new(), at: node.span() };
    writer.flow(node);
    writer.finish()
}

pub fn to_yaml(node: &Node) -> Text {
    let mut writer = Writer { parts: Vec::new(), at: node.span() };
    writer.block(node, 0);
    writer.finish()
}

struct Writer {
    parts: Vec<Text>,
    at: Span,
}

impl Writer {
    fn finish(self) -> Text {
        Text::concat(&self.parts, self.at)
    }

    fn mark(&mut self, mark: &str) {
        self.parts.push(Text::standing_for(mark, self.at));
    }

    fn scalar(&mut self, text: &Text, is_plain: bool) {
        if is_plain || placeholder::find(text).next() == Some(0..text.len()) {
            return self.parts.push(text.clone());
        }
        self.mark("\"");
        let mut done = 0;
        for (at, special) in text.match_indices(['"', '\\', '\n']) {
            self.parts.push(text.slice(done..at));
            self.parts.push(text.slice(at..at + 1).replaced_by(&special.escape_default().to_string()));
            done = at + 1;
        }
        self.parts.push(text.slice(done..text.len()));
        self.mark("\"");
    }

    fn flow(&mut self, node: &Node) {
        match node {
            Node::Null(_) => self.mark("null"),
            Node::Scalar(text) => {
                self.scalar(text, text.parse::<i64>().is_ok() || text.parse::<bool>().is_ok())
            }
            Node::List(items, _) => {
                self.mark("[");
                for (index, item) in items.iter().enumerate() {
                    self.mark(if index == 0 { "" } else { ", " });
                    self.flow(item);
                }
                self.mark("]");
            }
            Node::Map(entries, _) => {
                self.mark("{");
                for (index, (key, value)) in entries.iter().enumerate() {
                    self.mark(if index == 0 { "" } else { ", " });
                    self.scalar(key, false);
                    self.mark(": ");
                    self.flow(value);
                }
                self.mark("}");
            }
        }
    }

    /// Whole lines, indented by `depth` levels.
    fn block(&mut self, node: &Node, depth: usize) {
        let indent = "  ".repeat(depth);
        for item in node.items() {
            self.mark(&format!("{indent}- "));
            self.flow(item);
            self.mark("\n");
        }
        for (key, value) in node.entries() {
            let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./+".contains(&byte));
            self.mark(&indent);
            self.scalar(key, is_word && !key.is_empty());
            let is_nested = !value.items().is_empty() || !value.entries().is_empty();
            self.mark(if is_nested { ":\n" } else { ": " });
            self.block(value, if is_nested { depth + 1 } else { 0 });
        }
        if node.items().is_empty() && node.entries().is_empty() {
            self.flow(node);
            self.mark("\n");
        }
    }
}
