//! Jinja's tests: what follows `is`.

use std::cmp::Ordering;

use super::filters::Call;
use super::value::{as_boolean, certain, contains, equal, integer};
use super::{Evaluated, strings, truth};
use crate::syntax::Node;

/// `None` if it cannot be told.
pub(super) fn holds(input: Evaluated, call: &Call) -> Option<bool> {
    if let "defined" | "undefined" = call.name {
        let is_defined = input.map_or_else(|gap| gap.is_undefined.then_some(false), |_| Some(true))?;
        return Some(is_defined == (call.name == "defined"));
    }
    let input = input.ok()?;
    let argument = || call.required(0, "other").ok();
    let text = || certain(&input).ok();
    // A placeholder may turn out to be of any type.
    let of_scalar = |test: fn(&str) -> bool| {
        if input.text().is_some() { text().map(|text| test(text)) } else { Some(false) }
    };
    let is_string = |text: &str| as_boolean(text).is_none() && text.parse::<f64>().is_err();
    match call.name {
        "truthy" => truth(&input),
        "falsy" => truth(&input).map(|holds| !holds),
        "none" => of_scalar(|_| false).map(|_| matches!(input, Node::Null(_))),
        "mapping" => of_scalar(|_| false).map(|_| matches!(input, Node::Map(..))),
        "string" => of_scalar(is_string),
        "sequence" | "iterable" => {
            of_scalar(is_string).map(|is| is || matches!(input, Node::List(..) | Node::Map(..)))
        }
        "boolean" => of_scalar(|text| as_boolean(text).is_some()),
        "true" => of_scalar(|text| as_boolean(text) == Some(true)),
        "false" => of_scalar(|text| as_boolean(text) == Some(false)),
        "number" | "integer" => of_scalar(|text| text.parse::<i128>().is_ok()),
        "eq" | "equalto" | "==" | "sameas" => equal(&input, &argument()?),
        "ne" | "!=" => equal(&input, &argument()?).map(|equal| !equal),
        "in" => contains(&argument()?, &input),
        "contains" => contains(&input, &argument()?),
        "startswith" => Some(text()?.starts_with(certain(&argument()?).ok()?.as_str())),
        "endswith" => Some(text()?.ends_with(certain(&argument()?).ok()?.as_str())),
        "match" => {
            Some(strings::pattern(call, |pattern| format!("\\A(?:{pattern})")).ok()?.is_match(text()?))
        }
        "search" | "regex" => Some(strings::pattern(call, str::to_owned).ok()?.is_match(text()?)),
        "version" | "version_compare" => {
            let order = release(text()?).cmp(&release(certain(&argument()?).ok()?));
            let operator = call.optional(1, "operator").ok()?;
            compares(order, operator.as_ref().map_or(Some("eq"), |name| Some(certain(name).ok()?.as_str()))?)
        }
        operator => compares(integer(&input).ok()?.cmp(&integer(&argument()?).ok()?), operator),
    }
}

/// The numbers in a version.
fn release(version: &str) -> Vec<u64> {
    version
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|part| part.parse().ok())
        .collect()
}

fn compares(order: Ordering, operator: &str) -> Option<bool> {
    Some(match operator {
        "<" | "lt" => order.is_lt(),
        "<=" | "le" => order.is_le(),
        ">" | "gt" => order.is_gt(),
        ">=" | "ge" => order.is_ge(),
        "==" | "=" | "eq" => order.is_eq(),
        "!=" | "<>" | "ne" => order.is_ne(),
        _ => return None,
    })
}
