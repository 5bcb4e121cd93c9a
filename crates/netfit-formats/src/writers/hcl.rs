//! Terraform's blocks, laid out as `terraform fmt` does.

use std::fmt::Display;

use super::text_of;

pub struct Block {
    header: String,
    attributes: Vec<(String, String)>,
    blocks: Vec<Block>,
}

impl Block {
    /// `header` is all that stands before the brace.
    pub fn new(header: impl Into<String>) -> Block {
        Block { header: header.into(), attributes: Vec::new(), blocks: Vec::new() }
    }

    pub fn resource(kind: &str, name: &str) -> Block {
        Block::new(format!("resource \"{kind}\" \"{name}\""))
    }

    pub fn set(self, name: &str, expression: impl Display) -> Block {
        self.set_if(name, Some(expression))
    }

    pub fn set_if(mut self, name: &str, expression: Option<impl Display>) -> Block {
        self.attributes.extend(expression.map(|expression| (name.to_owned(), expression.to_string())));
        self
    }

    pub fn with(mut self, inner: Block) -> Block {
        self.blocks.push(inner);
        self
    }

    fn lines(&self) -> Vec<String> {
        let width = self.attributes.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        let mut body: Vec<String> =
            self.attributes.iter().map(|(name, value)| format!("  {name:width$} = {value}")).collect();
        for inner in &self.blocks {
            body.extend((!body.is_empty()).then(String::new));
            body.extend(inner.lines().iter().map(|line| format!("  {line}").trim_end().to_owned()));
        }
        match body.is_empty() {
            true => vec![format!("{} {{}}", self.header)],
            false => [vec![format!("{} {{", self.header)], body, vec!["}".into()]].concat(),
        }
    }
}

pub fn file(blocks: &[Block]) -> String {
    blocks.iter().map(|block| text_of(block.lines())).collect::<Vec<_>>().join("\n")
}

/// For a value that needs no escapes, as ranges and the names in a plan do not.
pub fn quoted(value: impl Display) -> String {
    format!("\"{value}\"")
}

pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    format!("[{}]", items.into_iter().map(quoted).collect::<Vec<_>>().join(", "))
}
