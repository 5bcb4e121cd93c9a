//! Truth values, comparisons and arithmetic.

use std::cmp::Ordering;

use super::Call;
use crate::syntax::arm::Value;

pub fn call(call: &Call) -> Option<Value> {
    let order = || compare(call.get(0)?, call.get(1)?);
    let arithmetic =
        |operation: fn(i64, i64) -> Option<i64>| call.number(operation(call.int(0)?, call.int(1)?)?);
    match call.name {
        "true" | "false" => call.truth(call.name == "true"),
        "null" => Some(Value::Null(call.at)),
        "not" => call.truth(!call.get(0)?.as_bool()?),
        "and" | "or" => {
            let deciding = call.name == "or";
            let truths: Vec<Option<bool>> = call.arguments.iter().map(Value::as_bool).collect();
            let is_decided = truths.contains(&Some(deciding));
            call.truth(is_decided == deciding).filter(|_| is_decided || !truths.contains(&None))
        }
        "bool" => {
            let value = call.get(0)?;
            Some(Value::Bool(value.as_bool().or_else(|| Some(value.as_int()? != 0))?, value.span()))
        }
        "int" => Some(Value::Int(call.int(0)?, call.get(0)?.span())),
        "coalesce" => call.arguments.iter().find(|value| !value.is_null()).or(call.get(0)).cloned(),
        "equals" => call.truth(call.get(0)?.equals(call.get(1)?)?),
        "less" => call.truth(order()?.is_lt()),
        "lessorequals" => call.truth(order()?.is_le()),
        "greater" => call.truth(order()?.is_gt()),
        "greaterorequals" => call.truth(order()?.is_ge()),
        "add" => arithmetic(i64::checked_add),
        "sub" => arithmetic(i64::checked_sub),
        "mul" => arithmetic(i64::checked_mul),
        "div" => arithmetic(i64::checked_div),
        "mod" => arithmetic(i64::checked_rem),
        "min" | "max" => {
            let values = call.get(0)?.as_list().unwrap_or(call.arguments);
            let numbers = values.iter().map(|value| Some((value.as_int()?, value.span())));
            let numbers = numbers.collect::<Option<Vec<_>>>()?.into_iter();
            let (number, at) = if call.name == "min" { numbers.min() } else { numbers.max() }?;
            Some(Value::Int(number, at))
        }
        _ => None,
    }
}

/// Strings compare as in a dictionary, with a small letter just before its capital.
fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.as_known_text(), right.as_known_text()) {
        (Some(left), Some(right)) => {
            Some(left.to_lowercase().cmp(&right.to_lowercase()).then(right.as_str().cmp(left)))
        }
        _ => Some(left.as_int()?.cmp(&right.as_int()?)),
    }
}
