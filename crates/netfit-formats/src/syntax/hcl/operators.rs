//! Arithmetic, comparison and indexing.

use netfit_core::Span;

use super::ast::BinaryOperator;
use super::value::{Evaluated, Shape, Stop, Value, fault, part_of};
use crate::syntax::Text;

pub fn binary(operator: BinaryOperator, left: Evaluated, right: Evaluated, at: Span) -> Evaluated {
    use BinaryOperator::*;
    let truth = |truth| Ok(Value::Bool(truth, at));
    if let And | Or = operator {
        // One side can decide it, whatever the other is.
        let decisive = operator == Or;
        let sides = [left, right].map(|side| side?.boolean());
        if sides.iter().any(|side| side.as_ref().is_ok_and(|side| *side == decisive)) {
            return truth(decisive);
        }
        return sides.into_iter().try_for_each(|side| side.map(drop)).and(truth(!decisive));
    }
    let (left, right) = (left?, right?);
    if let Eq | NotEq = operator {
        return truth(equal(&left, &right)? == (operator == Eq));
    }
    let (left, right) = (left.number()?, right.number()?);
    match operator {
        Less => truth(left < right),
        LessEq => truth(left <= right),
        Greater => truth(left > right),
        GreaterEq => truth(left >= right),
        Plus => number(left + right, at),
        Minus => number(left - right, at),
        Mul => number(left * right, at),
        Div => number(left / right, at),
        _ if right == 0.0 => number(left, at),
        _ => number(left % right, at),
    }
}

pub fn number(number: f64, at: Span) -> Evaluated {
    if number.is_finite() {
        Ok(Value::Number(number, at))
    } else {
        fault(at, "the result is not a finite number")
    }
}

pub fn equal(one: &Value, other: &Value) -> Evaluated<bool> {
    match (one, other) {
        (Value::Unknown(ours), Value::Unknown(theirs)) if ours.as_str() == theirs.as_str() => Ok(true),
        (Value::Unknown(text), _) | (_, Value::Unknown(text)) => Err(Stop::Unknown(text.clone())),
        (Value::Null(_), Value::Null(_)) => Ok(true),
        (Value::Bool(ours, _), Value::Bool(theirs, _)) => Ok(ours == theirs),
        (Value::Number(ours, _), Value::Number(theirs, _)) => Ok(ours == theirs),
        (Value::String(ours), Value::String(theirs)) if ours.as_str() == theirs.as_str() => Ok(true),
        (Value::String(ours), Value::String(theirs)) if ours.is_empty() || theirs.is_empty() => Ok(false),
        (Value::String(_), Value::String(_)) => one.known().and(other.known()).map(|_| false),
        (Value::List(ours, shape), Value::List(theirs, same))
            if shape == same && ours.len() == theirs.len() =>
        {
            all(ours.iter().zip(theirs.iter()).map(|(ours, theirs)| equal(ours, theirs)))
        }
        (Value::Map(ours), Value::Map(theirs)) if ours.shape == theirs.shape => {
            let (ours, theirs) = (one.pairs()?, other.pairs()?);
            let pairs = ours.iter().zip(&theirs);
            let alike =
                pairs.flat_map(|(ours, theirs)| [equal(&ours.0, &theirs.0), equal(&ours.1, &theirs.1)]);
            all(alike.chain([Ok(ours.len() == theirs.len())]))
        }
        _ => Ok(false),
    }
}

/// One that is false decides it, even after one that is unknown.
pub fn all(truths: impl Iterator<Item = Evaluated<bool>>) -> Evaluated<bool> {
    let mut verdict = Ok(true);
    for truth in truths {
        match truth {
            Ok(false) => return Ok(false),
            _ => verdict = verdict.and(truth),
        }
    }
    verdict
}

pub fn any(truths: impl Iterator<Item = Evaluated<bool>>) -> Evaluated<bool> {
    all(truths.map(|truth| truth.map(|truth| !truth))).map(|none| !none)
}

/// `collection[key]`.
pub fn index(collection: &Value, key: &Value, at: Span) -> Evaluated {
    match (collection, key) {
        (Value::Unknown(whole), Value::String(name)) => Ok(part_of(whole, &format!(".{name}"), whole.span())),
        (Value::Unknown(whole), _) => Ok(part_of(whole, &format!("[{}]", key.text()?), whole.span())),
        (Value::List(_, Shape::Set), _) => fault(at, "a set has no index"),
        (Value::List(items, _), _) => {
            let position = key.integer()?;
            let item = usize::try_from(position).ok().and_then(|position| items.get(position));
            let missing = || fault(at, format!("there is no item {position} in a list of {}", items.len()));
            item.cloned().map_or_else(missing, Ok)
        }
        (Value::Map(map), _) => {
            let key = key.text()?;
            map.get(&key, at)?.map_or_else(|| fault(at, format!("there is no `{key}` here")), Ok)
        }
        _ => fault(at, "only a list or a map has parts"),
    }
}

/// `value.name`.
pub fn attribute(value: &Value, name: &str, at: Span) -> Evaluated {
    index(value, &Value::String(Text::standing_for(name, at)), at)
}
