//! Leads from what the Bicep compiler prints back to the source.
//!
//! The compiler gives the meaning. The source is read only for its outline, which gives the places.

mod outline;
mod tokens;

use netfit_core::Span;

use super::Value;
use super::deployment::DEPLOYMENT;
use crate::syntax::{Node, Text};
pub use outline::Outline;
use outline::{Declaration, LOOP_BODY};

/// A file that a Bicep file names.
pub enum Module {
    Bicep(Outline),
    Json(Value),
}

/// Gives the file that a path in a Bicep file leads to.
pub type Modules<'a> = &'a mut dyn FnMut(&Text) -> Option<Module>;

/// The template that was compiled from the file at `path`, with every value at its place there. Where that
/// file is not at hand, as with a module from a registry, everything is placed at `path`.
pub fn place_module(compiled: &Value, path: &Text, modules: Modules) -> Value {
    match modules(path) {
        Some(Module::Bicep(outline)) => place_template(compiled, &outline, modules),
        Some(Module::Json(template)) => template,
        None => placed(compiled, None, path.span()),
    }
}

pub fn place_template(compiled: &Value, outline: &Outline, modules: Modules) -> Value {
    let at = outline.start;
    let mut variables = Vec::new();
    for path in &outline.imports {
        if let Some(Module::Bicep(imported)) = modules(path) {
            variables.extend(imported.variables);
        }
    }
    variables.extend(outline.variables.iter().cloned());
    let sections = compiled.entries().iter().map(|(key, section)| {
        let section = match key.as_str() {
            "resources" => resources(section, outline, modules),
            "parameters" => placed(section, Some(&wrapped(&outline.parameters, "defaultValue", at)), at),
            "outputs" => placed(section, Some(&wrapped(&outline.outputs, "value", at)), at),
            "variables" => placed(section, Some(&Node::Map(variables[..].into(), at)), at),
            _ => placed(section, None, at),
        };
        (key.as_str(), section)
    });
    Value::record(sections, at)
}

/// The `parameters` that were compiled from a `.bicepparam` file.
pub fn place_arguments(compiled: &Value, outline: &Outline) -> Value {
    placed(compiled, Some(&wrapped(&outline.parameters, "value", outline.start)), outline.start)
}

/// `{name: {key: value}}` for each `name: value`.
fn wrapped(entries: &[(Text, Node)], key: &str, at: Span) -> Node {
    let wrap = |(name, value): &(Text, Node)| (name.clone(), holding(key, value.clone()));
    Node::Map(entries.iter().map(wrap).collect(), at)
}

fn holding(key: &str, value: Node) -> Node {
    let at = value.span();
    Node::Map([(Text::standing_for(key, at), value)].into(), at)
}

fn resources(compiled: &Value, outline: &Outline, modules: Modules) -> Value {
    let at = outline.start;
    if let Value::Object(entries) = compiled {
        let by_symbol = entries.iter().map(|(symbol, body)| {
            let source = outline.declarations.iter().find(|source| source.symbol == symbol.as_str());
            (symbol.as_str(), resource(body, source, at, modules))
        });
        return Value::record(by_symbol, at);
    }
    // Without symbolic names, only the order tells two resources of one type apart.
    let mut unmatched: Vec<&Declaration> =
        outline.declarations.iter().filter(|source| !source.existing).collect();
    unmatched.sort_by_key(|source| (source.is_module, !source.symbol.contains("::")));
    let in_order = compiled.items().iter().map(|body| {
        let kind = body.get("type").and_then(Value::as_text).map_or("", Text::as_str);
        let is_it = |source: &&Declaration| {
            kind.eq_ignore_ascii_case(if source.is_module { DEPLOYMENT } else { &source.kind })
        };
        let source = unmatched.iter().position(is_it).map(|index| unmatched.remove(index));
        resource(body, source, at, modules)
    });
    Value::list(in_order.collect(), at)
}

fn resource(compiled: &Value, source: Option<&Declaration>, otherwise: Span, modules: Modules) -> Value {
    let Some(source) = source else { return placed(compiled, None, otherwise) };
    let at = source.target.span();
    let fields = compiled.entries().iter().map(|(key, value)| {
        let value = match key.as_str() {
            "properties" if source.is_module => deployment(value, source, modules),
            _ => placed(value, source.body.get(key), at),
        };
        (key.as_str(), value)
    });
    Value::record(fields, at)
}

fn deployment(properties: &Value, module: &Declaration, modules: Modules) -> Value {
    let at = module.target.span();
    let arguments = wrapped(module.body.get("params").map_or(&[], Node::entries), "value", at);
    let fields = properties.entries().iter().map(|(key, value)| {
        let value = match key.as_str() {
            "template" => place_module(value, &module.target, modules),
            "parameters" => placed(value, Some(&arguments), at),
            _ => placed(value, None, at),
        };
        (key.as_str(), value)
    });
    Value::record(fields, at)
}

/// `compiled`, with each part at its counterpart in `source`, or else at the nearest place around it.
fn placed(compiled: &Value, source: Option<&Node>, around: Span) -> Value {
    let at = source.map_or(around, Node::span);
    match compiled {
        Value::Null(_) => Value::Null(at),
        Value::Bool(truth, _) => Value::Bool(*truth, at),
        Value::Int(number, _) => Value::Int(*number, at),
        Value::String(text) | Value::Unknown(text) => match source.and_then(Node::text) {
            Some(written) if written.as_str() == text.as_str() => Value::String(written.clone()),
            _ => Value::string(text, at),
        },
        Value::List(items) => {
            let written = source.map(Node::items).filter(|written| written.len() == items.len());
            let item = |(index, item)| placed(item, written.map(|written| &written[index]), at);
            Value::list(items.iter().enumerate().map(item).collect(), at)
        }
        Value::Object(entries) => {
            let entry = |(key, value): &(Text, Value)| match entry_in(source, key) {
                Some((name, written)) => {
                    (Text::standing_for(key, name.span()), placed(value, Some(written), at))
                }
                None if *key == "copy" && value.as_list().is_some() => {
                    let loops = value.items().iter().map(|copy| placed_loop(copy, source, at));
                    (Text::standing_for(key, at), Value::list(loops.collect(), at))
                }
                None => (Text::standing_for(key, at), placed(value, None, at)),
            };
            Value::object(entries.iter().map(entry).collect(), at)
        }
    }
}

/// The compiler turns `name: [for ...: body]` into an item of the owner's `copy`.
fn placed_loop(copy: &Value, owner: Option<&Node>, around: Span) -> Value {
    let written =
        copy.get("name").and_then(|name| entry_in(owner, name.as_text()?)).map(|(_, written)| written);
    let at = written.map_or(around, Node::span);
    let body = written.and_then(|written| written.get(LOOP_BODY));
    let fields = copy
        .entries()
        .iter()
        .map(|(key, value)| (key.as_str(), placed(value, body.filter(|_| *key == "input"), at)));
    Value::record(fields, at)
}

/// The compiler writes an imported variable as `_1.name`.
fn entry_in<'a>(source: Option<&'a Node>, key: &str) -> Option<&'a (Text, Node)> {
    let name = key.split_once('.').filter(|_| key.starts_with('_')).map_or(key, |(_, name)| name);
    source?.entries().iter().rfind(|(written, _)| *written == name)
}
