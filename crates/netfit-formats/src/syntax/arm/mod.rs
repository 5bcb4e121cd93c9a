//! Azure Resource Manager templates: from a template and its parameters to the resources that it deploys.
//!
//! Only what the wanted resources depend on is evaluated. What is not known before a deployment becomes a
//! placeholder such as `${name}`, which is the same wherever the same expression gives it.

pub mod bicep;
mod deployment;
mod evaluate;
mod expression;
mod functions;
mod parameters;
mod reference;
mod value;

use netfit_core::{FileId, NotChecked, Span};

use super::{Node, SyntaxError, Text, Work};
use evaluate::Evaluator;
pub use value::Value;

type Result<T> = std::result::Result<T, SyntaxError>;

/// Gives the template that a file names by a relative path, if it is there.
pub type Links<'a> = &'a mut dyn FnMut(FileId, &str) -> Result<Option<Value>>;

/// One instance of a resource, with every expression evaluated.
pub struct Resource {
    /// In full, also for a child that is written inside its parent.
    pub kind: Text,
    pub id: Text,
    pub body: Node,
    pub at: Span,
    /// Why it may not be deployed at all.
    pub doubt: Option<String>,
}

#[derive(Default)]
pub struct Deployed {
    pub resources: Vec<Resource>,
    /// The templates that could not be followed.
    pub not_checked: Vec<NotChecked>,
}

/// The resources of the `wanted` types. `arguments` is the `parameters` object of a parameter file.
pub fn deploy(
    template: &Value,
    arguments: &Value,
    wanted: fn(&str) -> bool,
    links: Links,
    work: &Work,
) -> Result<Deployed> {
    let mut evaluator = Evaluator::new(links, work.arm());
    let root = evaluator.add_scope(deployment::Scope::root(template, arguments));
    let mut deployed = Deployed::default();
    evaluator.collect(root, None, wanted, &mut deployed)?;
    Ok(deployed)
}

#[cfg(test)]
mod tests;
