//! The one form in which a configuration, a plan and a state reach the readers.

use std::collections::BTreeMap;

use netfit_core::terraform::{Lifecycle, Refactoring, Release};
use netfit_core::{Ingredients, NotChecked, Span};

use crate::syntax::{Node, Text};

/// The resources of one root module with one set of values.
#[derive(Default)]
pub struct Stack {
    pub resources: Vec<Resource>,
    /// What no reader takes and `diff` needs: the sources of values, and the calls of known modules.
    pub others: Vec<Resource>,
    pub refactoring: Refactoring,
    /// The newest release of each provider that `init` may choose, where anything limits it.
    pub releases: BTreeMap<String, Release>,
    /// The addresses of the module calls whose code is not among the inputs.
    pub unread_modules: Vec<String>,
    pub not_checked: Vec<NotChecked>,
    pub ingredients: Ingredients,
    /// What a plan starts from. A resource has the same `at` in both.
    pub before: Option<Box<Stack>>,
}

/// One instance of a resource or data source.
pub struct Resource {
    /// Its type: `azurerm_subnet`.
    pub kind: String,
    /// As Terraform writes it: `module.network.azurerm_subnet.this["nodes"]`.
    pub address: String,
    pub is_data: bool,
    /// As `terraform show -json` has them, so nested blocks are lists. An unknown value is a placeholder.
    pub attributes: Node,
    pub at: Span,
    /// Why it cannot be told whether it exists, or how many there are.
    pub doubt: Option<String>,
    pub lifecycle: Lifecycle,
}

/// A place in a resource's attributes. Below an unknown value, everything is that same unknown.
#[derive(Clone, Copy)]
pub struct Attribute<'a>(Option<&'a Node>);

impl Stack {
    /// Starts the reason of a value that is unknown because Terraform fails on its expression.
    pub const FAULT: &str = "Terraform fails here: ";
    /// Ends the reason of one that is unknown because a variable is not set.
    pub const NO_VALUE: &str = " has no value";
    /// The reason of one that a plan leaves open.
    pub const AFTER_APPLY: &str = "it is known only after apply";

    /// The managed resources of one type.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(move |resource| resource.kind == kind && !resource.is_data)
    }

    /// The resource or data source that `reference` is the ID of, or another attribute that is not known yet.
    /// A name that is known is plain text, and the caller compares it with each candidate's.
    pub fn referent(&self, reference: &str) -> Option<&Resource> {
        let inside = reference.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        let address = inside.and_then(|inside| inside.rsplit_once('.')).map(|(address, _)| address);
        let is_meant = |resource: &&Resource| match address {
            // One that is in doubt stands for all of its copies.
            Some(address) => address.strip_prefix(&resource.address).is_some_and(|index| {
                index.is_empty() || resource.doubt.is_some() && index.starts_with(['[', '.'])
            }),
            None => ["id", "self_link"]
                .iter()
                .any(|key| resource.get(key).text().is_some_and(|id| *id == reference)),
        };
        self.resources.iter().find(is_meant)
    }
}

impl Resource {
    /// The type of a module call among [`Stack::others`].
    pub const MODULE_CALL: &str = "module";

    /// See [`Attribute::get`].
    pub fn get(&self, path: &str) -> Attribute<'_> {
        Attribute(Some(&self.attributes)).get(path)
    }
}

impl<'a> Attribute<'a> {
    pub fn of(node: &'a Node) -> Self {
        Attribute(Some(node))
    }

    /// What a dotted path leads to, through the first of each list of blocks. Null, `""` and `[]` are absent,
    /// since that is how a state writes what was left out.
    pub fn get(self, path: &str) -> Attribute<'a> {
        let is_unknown = |text: &Text| text.why_unknown().is_some();
        let member = |node: &'a Node, key: &str| {
            let node = node.items().first().unwrap_or(node);
            if node.text().is_some_and(is_unknown) {
                return Some(node);
            }
            let entries = node.entries();
            let written = entries.iter().find(|(own, _)| *own == key);
            written.or_else(|| entries.iter().find(|(own, _)| is_unknown(own))).map(|(_, value)| value)
        };
        let is_blank = |node: &Node| match node {
            Node::Null(_) => true,
            Node::Scalar(text) => text.is_empty() && !is_unknown(text),
            Node::List(items, _) => items.is_empty(),
            Node::Map(..) => false,
        };
        Attribute(
            self.0.and_then(|start| path.split('.').try_fold(start, member)).filter(|node| !is_blank(node)),
        )
    }

    /// This one if it is there, or else `other`: for an attribute that was renamed.
    pub fn or(self, other: Attribute<'a>) -> Attribute<'a> {
        Attribute(self.0.or(other.0))
    }

    pub fn node(self) -> Option<&'a Node> {
        self.0
    }

    pub fn text(self) -> Option<&'a Text> {
        self.0?.text()
    }

    /// A list's items or blocks. Anything else, an unknown list too, is its own only item.
    pub fn items(self) -> Vec<Attribute<'a>> {
        match self.0 {
            Some(Node::List(items, _)) => items.iter().map(Attribute::of).collect(),
            Some(_) => vec![self],
            None => Vec::new(),
        }
    }
}
