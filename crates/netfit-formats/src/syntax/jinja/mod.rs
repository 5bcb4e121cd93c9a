//! Jinja as Ansible runs it, evaluated value by value. Nothing is run.
//!
//! Values are [`Node`]s, so each character of a result still has the place where it was written. What only a run
//! could tell is a [`Gap`]. It prints as a placeholder, and both branches of a condition on it are kept, in doubt.

mod collections;
mod expression;
mod filters;
mod network;
mod predicates;
mod print;
mod statement;
mod strings;
#[cfg(test)]
mod tests;
mod value;

use std::cell::Cell;

use minijinja::machinery::{self, Token, ast};
use minijinja::syntax::SyntaxConfig;
use netfit_core::Span;

use super::{MAX_DEPTH, Meter, Node, Text};
pub use print::{printed, to_yaml};
use value::either;
pub use value::{IN_DOUBT, STAND_IN, boolean, combined, list, map, scalar, truth};

/// Why a value cannot be told.
#[derive(Clone, Debug)]
pub struct Gap {
    placeholder: Text,
    /// Nothing sets the variable, so `default` applies. Otherwise it may be set to anything.
    is_undefined: bool,
    /// What a variable that may be undefined is otherwise.
    if_set: Option<Box<Node>>,
}

pub type Evaluated = Result<Node, Gap>;

impl Gap {
    /// `name` is what the placeholder shows, and `why` is a sentence.
    pub fn unknown(name: &str, why: &str, at: Span) -> Gap {
        let is_plain = |character: &char| character.is_ascii_alphanumeric() || "_.".contains(*character);
        let name: String = name.chars().filter(is_plain).take(64).collect();
        // Without the bracket, a name such as `range` would pass for a control tag.
        let is_keyword = !name.contains(['_', '.']);
        let shown = if is_keyword { format!("{{{{ ({name}) }}}}") } else { format!("{{{{ {name} }}}}") };
        Gap { placeholder: Text::unknown(&shown, why, at), is_undefined: false, if_set: None }
    }

    fn undefined(name: &str, at: Span) -> Gap {
        let why = format!("`{name}` is set in none of the files");
        Gap { is_undefined: true, ..Gap::unknown(name, &why, at) }
    }

    pub fn unsupported(name: &str, at: Span) -> Gap {
        Gap::unknown(name, &format!("netfit does not evaluate this use of `{name}`"), at)
    }

    /// The gap in what is computed from this one.
    pub fn spread(self) -> Gap {
        Gap { is_undefined: false, if_set: None, ..self }
    }

    pub fn into_text(self) -> Text {
        self.placeholder
    }

    pub fn into_node(self) -> Node {
        Node::Scalar(self.placeholder)
    }
}

/// What a template can see.
pub trait Scope {
    /// `None` for a variable that nothing sets.
    fn variable(&self, name: &Text) -> Option<Evaluated>;

    /// `hostvars[host][name]`.
    fn host_variable(&self, host: &str, name: &Text) -> Option<Evaluated>;

    /// The file that `lookup` reads, from the `files` or the `templates` folder.
    fn file(&self, folder: &str, name: &str) -> Option<Text>;

    fn fuel(&self) -> &Fuel;
}

/// Bounds the time, memory and stack of all evaluations that share it.
pub struct Fuel {
    steps: Meter,
    depth: Cell<usize>,
}

impl Fuel {
    const BYTES_PER_STEP: usize = 64;
    /// The weight of the largest value.
    const MAX_BYTES: usize = 8 << 20;

    pub fn new(steps: Meter) -> Fuel {
        Fuel { steps, depth: Cell::new(0) }
    }

    /// Which limit has been passed.
    pub fn exhausted(&self) -> Option<&'static str> {
        self.steps.exhausted()
    }

    pub fn spend(&self, steps: usize, at: Span) -> Result<(), Gap> {
        self.steps.spend(steps).map_err(|limit| Gap::unknown("template", limit, at))
    }

    /// Pays for a value of this size before it is made.
    fn reserve(&self, bytes: usize, at: Span) -> Result<(), Gap> {
        self.spend(1 + bytes.min(Fuel::MAX_BYTES) / Fuel::BYTES_PER_STEP, at)?;
        let too_large =
            || Gap::unknown("template", "a template's value passes the limit on size or nesting", at);
        if bytes > Fuel::MAX_BYTES { Err(too_large()) } else { Ok(()) }
    }

    fn pay_for(&self, value: Node, at: Span) -> Evaluated {
        self.reserve(value::weight(&value, MAX_DEPTH), at).map(|()| value)
    }

    fn nested<T>(&self, at: Span, evaluate: impl FnOnce() -> Result<T, Gap>) -> Result<T, Gap> {
        self.spend(1, at)?;
        if self.depth.get() == 2 * MAX_DEPTH {
            return Err(Gap::unknown("template", "templates are nested deeper than the limit", at));
        }
        self.depth.set(self.depth.get() + 1);
        let result = evaluate();
        self.depth.set(self.depth.get() - 1);
        result
    }
}

/// The variable `name` after something that may not have happened has set it to `after`.
pub fn perhaps_set(name: &str, before: Option<Evaluated>, after: Evaluated, at: Span) -> Evaluated {
    let split = |value: Evaluated| match value {
        Err(Gap { if_set: Some(value), .. }) => (Ok(*value), true),
        value => (value, false),
    };
    let (after, was_undefined) =
        (split(after).0, before.as_ref().is_none_or(|before| split(before.clone()).1));
    let value = match before {
        Some(before) => either(split(before).0, after),
        None => after,
    };
    if !was_undefined {
        return value;
    }
    let why = format!("`{name}` is set under a condition that only a run of Ansible can tell");
    Err(Gap { if_set: value.ok().map(Box::new), ..Gap::unknown(name, &why, at) })
}

pub fn is_template(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// The text that a template file becomes.
pub fn render(template: &Text, scope: &dyn Scope) -> Text {
    evaluate(template, scope).map_or_else(Gap::into_text, |value| printed(&value))
}

/// A value of a playbook or a variable file, with each template in it evaluated. A gap inside a list or a map
/// becomes a placeholder, and leaves the rest known.
pub fn expand(node: &Node, scope: &dyn Scope) -> Evaluated {
    let inner = |node: &Node| expand(node, scope).unwrap_or_else(Gap::into_node);
    let at = node.span();
    let expanded = scope.fuel().nested(at, || match node {
        Node::Scalar(text) if text.starts_with("$ANSIBLE_VAULT") => {
            Err(Gap::unknown("vault", "it is encrypted with Ansible Vault", at))
        }
        Node::Scalar(text) if let Some(number) = value::as_float(text) => Ok(Node::Scalar(number)),
        Node::Scalar(text) => evaluate(text, scope).map_err(Gap::spread),
        Node::Null(_) => Ok(node.clone()),
        Node::List(items, _) => Ok(list(items.iter().map(inner), at)),
        Node::Map(entries, _) => {
            Ok(map(entries.iter().map(|(key, value)| (render(key, scope), inner(value))), at))
        }
    })?;
    scope.fuel().pay_for(expanded, at)
}

/// Whether a `when` holds: one bare expression, or a list of them. `None` if that cannot be told.
pub fn holds(condition: &Node, scope: &dyn Scope) -> Option<bool> {
    match condition {
        Node::Null(_) => Some(true),
        Node::Scalar(text) if is_template(text) => truth(&evaluate(text, scope).ok()?),
        Node::Scalar(text) => {
            let mark = |mark| Text::standing_for(mark, text.span());
            let template = Text::concat(&[mark("{{ "), text.clone(), mark(" }}")], text.span());
            truth(&evaluate(&template, scope).ok()?)
        }
        Node::List(all, _) => all
            .iter()
            .try_fold(Some(true), |so_far, one| match holds(one, scope) {
                Some(false) => None,
                this => Some(so_far.and(this)),
            })
            .unwrap_or(Some(false)),
        Node::Map(..) => None,
    }
}

fn evaluate(template: &Text, scope: &dyn Scope) -> Evaluated {
    if !is_template(template) {
        return Ok(Node::Scalar(template.clone()));
    }
    let at = template.span();
    scope.fuel().reserve(template.len() * 4, at)?;
    let root = parse(template).map_err(|cause| {
        Gap::unknown("template", &format!("netfit cannot read the template: {cause}"), at)
    })?;
    Evaluator { source: template, scope, locals: Vec::new() }.template(&root)
}

fn parse(source: &str) -> Result<ast::Stmt<'_>, String> {
    // The parser bounds brackets and blocks, but builds chains of operators and of `elif` to any depth.
    const LONGEST_CHAIN: usize = 400;
    let describe = |error: minijinja::Error| error.detail().unwrap_or("it is not valid Jinja").to_owned();
    let syntax =
        SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build().map_err(describe)?;
    let (mut in_tag, mut branches) = (0, 0);
    for (token, _) in machinery::tokenize(source, false, syntax.clone()).map_while(Result::ok) {
        in_tag = if matches!(token, Token::VariableStart | Token::BlockStart) { 0 } else { in_tag + 1 };
        branches += usize::from(matches!(token, Token::Ident("elif")));
        if in_tag > LONGEST_CHAIN || branches > MAX_DEPTH {
            return Err("an expression or a chain of conditions is too long".into());
        }
    }
    machinery::parse(source, "", syntax).map_err(describe)
}

struct Evaluator<'a> {
    source: &'a Text,
    scope: &'a dyn Scope,
    /// From `set` and `for`. The last of a name counts.
    locals: Vec<(&'a str, Evaluated)>,
}

impl Evaluator<'_> {
    fn text_at(&self, span: machinery::Span) -> Text {
        let written = self.source.get(span.start_offset as usize..span.end_offset as usize);
        written.map_or_else(|| self.source.clone(), |written| self.source.part(written))
    }

    fn place(&self, span: machinery::Span) -> Span {
        self.text_at(span).span()
    }
}
