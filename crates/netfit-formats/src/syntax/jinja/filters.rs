//! Filters, and the methods of Python's strings and maps, which are called alike.

use netfit_core::Span;

use super::print::in_flow_style;
use super::value::{as_boolean, boolean, certain, combined, either, integer, map, scalar};
use super::{Evaluated, Gap, Scope, collections, network, strings, to_yaml, truth};
use crate::syntax::{Node, yaml};

/// A filter, a test or a function with its arguments.
pub(super) struct Call<'a> {
    /// Without its collection, as in `ansible.utils.`.
    pub name: &'a str,
    pub positional: Vec<Evaluated>,
    pub named: Vec<(&'a str, Evaluated)>,
    pub scope: &'a dyn Scope,
    pub at: Span,
}

impl<'a> Call<'a> {
    pub fn new(name: &'a str, scope: &'a dyn Scope, at: Span) -> Call<'a> {
        let name = name.rsplit('.').next().unwrap_or(name);
        Call { name, positional: Vec::new(), named: Vec::new(), scope, at }
    }

    pub fn by_name(&self, name: &str) -> Result<Option<Node>, Gap> {
        let given = self.named.iter().find(|(given, _)| *given == name);
        given.map(|(_, value)| value.clone().map_err(Gap::spread)).transpose()
    }

    pub fn optional(&self, index: usize, name: &str) -> Result<Option<Node>, Gap> {
        match self.positional.get(index) {
            Some(value) => value.clone().map(Some).map_err(Gap::spread),
            None => self.by_name(name),
        }
    }

    pub fn required(&self, index: usize, name: &str) -> Evaluated {
        self.optional(index, name)?.ok_or_else(|| self.unsupported())
    }

    pub fn switch(&self, index: usize, name: &str) -> Result<bool, Gap> {
        self.optional(index, name)?.map_or(Ok(false), |value| truth(&value).ok_or_else(|| self.unsupported()))
    }

    pub fn unsupported(&self) -> Gap {
        Gap::unsupported(self.name, self.at)
    }
}

pub(super) fn apply(input: Evaluated, call: &Call) -> Evaluated {
    let at = call.at;
    let argument = |index: usize| call.positional.get(index).cloned().unwrap_or_else(|| Ok(scalar("", at)));
    match call.name {
        "default" | "d" => {
            return match input {
                Err(gap) if gap.is_undefined => argument(0),
                Err(Gap { if_set: Some(value), .. }) => either(argument(0), Ok(*value)),
                Ok(value) if call.switch(1, "boolean")? && truth(&value) == Some(false) => argument(0),
                input => input,
            };
        }
        "ternary" => {
            return match input.ok().as_ref().and_then(truth) {
                Some(holds) => argument(usize::from(!holds)),
                None => either(argument(1), argument(0)),
            };
        }
        "combine" => return combine(input, call),
        _ => {}
    }
    // As in Ansible, `x | int | default(1)` is still the default where nothing sets `x`.
    let input = input?;
    match call.name {
        "mandatory" | "safe" => Ok(input),
        "bool" if input.text().is_none() => Ok(boolean(false, at)),
        "bool" => certain(&input).map(|text| boolean(as_boolean(text).unwrap_or(*text == "1"), at)),
        "int" => match input.text().and_then(|text| as_boolean(text)) {
            Some(holds) => certain(&input).map(|_| scalar(u8::from(holds), at)),
            None => integer(&input).map(|_| input.clone()),
        },
        "to_yaml" | "to_nice_yaml" => Ok(Node::Scalar(to_yaml(&input))),
        "to_json" | "to_nice_json" | "tojson" => Ok(Node::Scalar(in_flow_style(&input))),
        "from_yaml" | "from_json" => match input.text().map(yaml::parse) {
            Some(Ok(documents)) => Ok(documents.into_iter().next().unwrap_or(Node::Null(at))),
            Some(Err(error)) => Err(Gap::unknown(call.name, &error.cause, error.at)),
            None => Ok(input),
        },
        _ => strings::apply(&input, call)
            .or_else(|| collections::apply(&input, call))
            .or_else(|| network::apply(&input, call))
            .unwrap_or_else(|| Err(call.unsupported())),
    }
}

fn combine(input: Evaluated, call: &Call) -> Evaluated {
    let recursive = call.switch(usize::MAX, "recursive")?;
    let list_merge = call.by_name("list_merge")?.unwrap_or_else(|| scalar("replace", call.at));
    let list_merge = certain(&list_merge)?;
    let mut whole = map([], call.at);
    for layer in std::iter::once(input).chain(call.positional.iter().cloned()) {
        let layer = layer.unwrap_or_else(Gap::into_node);
        let layers =
            if matches!(layer, Node::List(..)) { layer.items() } else { std::slice::from_ref(&layer) };
        for layer in layers {
            call.scope.fuel().spend(whole.entries().len() * (1 + layer.entries().len()) / 16, call.at)?;
            whole = combined(&whole, layer, recursive, list_merge);
        }
    }
    Ok(whole)
}
