//! What a file of Terragrunt's says without being evaluated.

use std::rc::Rc;

use super::ast::{Body, Expression, Kind};
use super::module::{Module, Variables};
use super::native;
use super::value::Value;
use crate::syntax::Text;

pub struct Config {
    text: Text,
    /// `None` if it cannot be parsed.
    body: Option<Body>,
}

/// How a file names another, or a folder.
pub enum Place {
    Written(String),
    /// What follows the last `${...}`.
    EndsWith(String),
    /// `find_in_parent_folders`, with the file's name.
    Above(String),
    Unknown,
}

impl Config {
    pub const NAME: &str = "terragrunt.hcl";

    pub fn parse(text: Text) -> Config {
        Config { body: native::body(&text).ok(), text }
    }

    fn blocks(&self, kind: &str) -> impl Iterator<Item = &Body> {
        let all = self.body.iter().flat_map(|body| &body.blocks);
        all.filter(move |block| block.kind == kind).map(|block| &block.body)
    }

    pub fn source(&self) -> Option<Place> {
        self.blocks("terraform").find_map(|block| block.attribute("source")).map(|source| place(source))
    }

    /// The files whose inputs its own replace, one by one. Any other way to merge them is unknown.
    pub fn includes(&self) -> impl Iterator<Item = Place> {
        self.blocks("include").map(|block| {
            match (block.attribute("path"), block.attribute("merge_strategy")) {
                (Some(path), strategy) if strategy.is_none_or(|it| it.word() == Some("shallow")) => {
                    place(path)
                }
                _ => Place::Unknown,
            }
        })
    }

    /// `None` if it cannot be told which variables it sets.
    fn inputs(&self) -> Option<Vec<(&Text, &Expression)>> {
        let entries = match self.body.as_ref()?.attribute("inputs").map(|inputs| &inputs.kind) {
            Some(Kind::Object(entries)) => &entries[..],
            Some(_) => return None,
            None => &[],
        };
        let named = entries.iter().map(|(key, value)| match &key.kind {
            Kind::Literal(Value::String(name)) => Some((name, value)),
            _ => None,
        });
        named.collect()
    }

    /// `extra_arguments` can name variable files, which win over all inputs.
    fn passes_variables(&self) -> bool {
        self.blocks("terraform").flat_map(|block| &block.blocks).any(|inner| {
            let written = self.text.as_str();
            inner.kind == "extra_arguments"
                && ["_var_files", "-var", "TF_VAR_"].iter().any(|it| written.contains(it))
        })
    }

    /// What it gives the variables of `module`, on top of the files that it includes. `None` stands for one of
    /// those that was not found. Only values that are written out are known, and none unless `is_sure`.
    pub fn variables(&self, included: &[Option<Config>], module: &Module, is_sure: bool) -> Variables {
        let at = self.text.slice(0..0).span();
        let unknown = |name: &Text, why, at| {
            (name.clone(), Rc::new(Expression::literal(Value::unknown(&format!("var.{name}"), why, at))))
        };
        let all_unknown = || {
            let names = module.blocks_of("variable").map(|(_, block)| &block.labels[0]);
            names.map(|name| unknown(name, "Terragrunt may set it, in a way that netfit does not follow", at))
        };
        let layers = || included.iter().map(Option::as_ref).chain([Some(self)]);
        let mut attributes = Vec::new();
        for layer in layers() {
            match layer.and_then(Config::inputs) {
                None => attributes.extend(all_unknown()),
                Some(inputs) => attributes.extend(inputs.into_iter().map(|(name, value)| {
                    match written_out(value).filter(|value| is_sure && !value.is_null()) {
                        Some(value) => (name.clone(), Rc::new(Expression::literal(value))),
                        None => unknown(name, "Terragrunt's `inputs` set it when it runs", value.at),
                    }
                })),
            }
        }
        if layers().flatten().any(Config::passes_variables) {
            attributes.extend(all_unknown());
        }
        Variables { at, body: Body { attributes, blocks: Vec::new() } }
    }
}

fn place(expression: &Expression) -> Place {
    let string = |expression: &Expression| match &expression.kind {
        Kind::Literal(Value::String(text)) => Some(text.to_string()),
        _ => None,
    };
    let place = match &expression.kind {
        Kind::Template(parts) => parts.last().and_then(string).map(Place::EndsWith),
        Kind::Call { name, arguments, .. } if name == "find_in_parent_folders" => {
            arguments.first().map_or(Some(Config::NAME.to_owned()), string).map(Place::Above)
        }
        _ => string(expression).map(Place::Written),
    };
    place.unwrap_or(Place::Unknown)
}

fn written_out(expression: &Expression) -> Option<Value> {
    Some(match &expression.kind {
        Kind::Literal(value) => value.clone(),
        Kind::Tuple(items) => {
            Value::tuple(items.iter().map(written_out).collect::<Option<_>>()?, expression.at)
        }
        Kind::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| Some((written_out(key)?.text().ok()?, written_out(value)?)));
            Value::object(entries.collect::<Option<_>>()?, expression.at)
        }
        _ => return None,
    })
}
