//! Functions of numbers.

use super::Call;
use crate::syntax::hcl::operators::number;
use crate::syntax::hcl::value::{Evaluated, Value};

/// Terraform's own limit for `range`.
const LONGEST_RANGE: usize = 1024;

pub fn call(call: &Call) -> Evaluated<Option<Value>> {
    let argument = |index| call.get(index)?.number();
    let result = match call.name {
        "min" | "max" => return extreme(call).map(Some),
        "range" => return range(call).map(Some),
        "abs" => argument(0)?.abs(),
        "ceil" => argument(0)?.ceil(),
        "floor" => argument(0)?.floor(),
        "signum" => call.integer(0)?.signum() as f64,
        "pow" => argument(0)?.powf(argument(1)?),
        "log" => argument(0)?.ln() / argument(1)?.ln(),
        "sum" if call.items(0)?.is_empty() => call.fails("the list is empty")?,
        "sum" => call.items(0)?.iter().map(Value::number).sum::<Evaluated<f64>>()?,
        "parseint" => {
            let Some(base) = u32::try_from(call.integer(1)?).ok().filter(|base| (2..=36).contains(base))
            else {
                return Ok(None);
            };
            i128::from_str_radix(&call.text(0)?, base).or_else(|_| call.fails("it is not a whole number"))?
                as f64
        }
        _ => return Ok(None),
    };
    number(result, call.at).map(Some)
}

/// The winner keeps its own place, which is the one to edit.
fn extreme(call: &Call) -> Evaluated {
    let mut best = call.get(0)?;
    for rival in call.arguments {
        let (theirs, ours) = (rival.number()?, best.number()?);
        if call.name == "min" && theirs < ours || call.name == "max" && theirs > ours {
            best = rival;
        }
    }
    Ok(Value::Number(best.number()?, best.span()))
}

fn range(call: &Call) -> Evaluated {
    let numbers: Vec<f64> = call.arguments.iter().map(Value::number).collect::<Evaluated<_>>()?;
    let towards = |start: f64, end: f64| (start, end, if end < start { -1.0 } else { 1.0 });
    let (start, end, step) = match numbers[..] {
        [end] => towards(0.0, end),
        [start, end] => towards(start, end),
        [start, end, step] if step != 0.0 && (end - start) * step >= 0.0 => (start, end, step),
        _ => return call.fails("the step does not lead to the end"),
    };
    let length = ((end - start) / step).ceil() as usize;
    if length > LONGEST_RANGE {
        return call.fails("it has more than 1024 items");
    }
    Ok(call.list((0..length).map(|index| Value::Number(start + step * index as f64, call.at))))
}
