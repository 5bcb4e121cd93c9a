//! `format` and `formatlist`.

use super::Call;
use crate::syntax::Text;
use crate::syntax::hcl::value::{Evaluated, Value, joined};

const WIDEST: usize = 1024;

pub fn call(call: &Call) -> Evaluated<Option<Value>> {
    match (call.name, call.arguments) {
        ("format", [_, arguments @ ..]) => format(call, arguments).map(Some),
        ("formatlist", [_, arguments @ ..]) => format_each(call, arguments).map(Some),
        _ => Ok(None),
    }
}

fn format_each(call: &Call, arguments: &[Value]) -> Evaluated {
    let lists = arguments.iter().filter(|argument| matches!(argument, Value::List(..) | Value::Unknown(_)));
    let mut lengths: Vec<usize> = lists.map(|list| Ok(list.items()?.len())).collect::<Evaluated<_>>()?;
    lengths.dedup();
    if lengths.len() > 1 {
        return call.fails("the lists differ in length");
    }
    let rows = lengths.first().copied().unwrap_or(1);
    call.afford(rows, call.get(0)?.weight() + WIDEST)?;
    let row = |index: usize| {
        let item = |argument: &Value| argument.items().map_or(argument.clone(), |items| items[index].clone());
        format(call, &arguments.iter().map(item).collect::<Vec<_>>())
    };
    Ok(call.list((0..rows).map(row).collect::<Evaluated<Vec<_>>>()?))
}

fn format(call: &Call, arguments: &[Value]) -> Evaluated {
    let Value::String(pattern) = call.get(0)? else { return call.get(0)?.expected("a string") };
    let (mut parts, mut rest, mut next, mut used) = (Vec::new(), pattern.as_str(), 0, 0);
    while let Some((before, after)) = rest.split_once('%') {
        parts.push(pattern.part(before));
        let Some(length) = after.find(|character: char| character.is_ascii_alphabetic() || character == '%')
        else {
            return call.fails("a verb is not finished");
        };
        let (options, verb) = (&after[..length], &after[length..=length]);
        rest = &after[length + 1..];
        if verb == "%" {
            parts.push(pattern.part(verb));
            continue;
        }
        let (options, position) =
            options.strip_suffix(']').and_then(|rest| rest.split_once('[')).unwrap_or((options, ""));
        next = position.parse::<usize>().map_or(next, |position| position.wrapping_sub(1));
        let Some(argument) = arguments.get(next) else { return call.fails("it needs more arguments") };
        next += 1;
        used = used.max(next);
        call.afford(parts.len(), argument.weight())?;
        parts.push(formatted(argument, options, verb, call)?);
    }
    if used < arguments.len() {
        return call.fails("it has too many arguments");
    }
    parts.push(pattern.part(rest));
    Ok(joined(&parts, call.at))
}

fn formatted(argument: &Value, options: &str, verb: &str, call: &Call) -> Evaluated<Text> {
    if let ("", "s" | "v" | "d", Value::Unknown(text)) | ("", "s" | "v", Value::String(text)) =
        (options, verb, argument)
    {
        return Ok(text.clone());
    }
    let sizes = options.trim_start_matches(['0', '-', '+', '#', ' ']);
    let flags = &options[..options.len() - sizes.len()];
    let (width, precision) = sizes.split_once('.').unwrap_or((sizes, ""));
    let [width, precision] =
        [width, precision].map(|size| size.parse::<usize>().ok().map(|size| size.min(WIDEST)));
    let whole = |digits: fn(u128) -> String| {
        let number = argument.integer()?;
        Ok(if number < 0 {
            "-"
        } else if flags.contains('+') {
            "+"
        } else {
            ""
        }
        .to_owned()
            + &digits(number.unsigned_abs()))
    };
    let content = match (verb, argument.known()?) {
        ("v", Value::String(text)) if !flags.contains('#') => text.to_string(),
        ("v", _) => argument.to_string(),
        ("s", _) => argument.text()?.chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ("q", _) => Value::String(argument.text()?).to_string(),
        ("t", _) => argument.boolean()?.to_string(),
        ("d", _) => whole(|number| number.to_string())?,
        ("x", _) => whole(|number| format!("{number:x}"))?,
        ("X", _) => whole(|number| format!("{number:X}"))?,
        ("o", _) => whole(|number| format!("{number:o}"))?,
        ("b", _) => whole(|number| format!("{number:b}"))?,
        ("f", _) => format!("{:.*}", precision.unwrap_or(6), argument.number()?),
        _ => return call.unknown(&format!("netfit does not evaluate the verb %{verb}")),
    };
    let missing = width.unwrap_or(0).saturating_sub(content.chars().count());
    let padded = if flags.contains('-') {
        content + &" ".repeat(missing)
    } else if flags.contains('0') {
        let (sign, digits) = content.split_at(usize::from(verb != "s" && content.starts_with(['-', '+'])));
        format!("{sign}{}{digits}", "0".repeat(missing))
    } else {
        " ".repeat(missing) + &content
    };
    Ok(Text::standing_for(&padded, argument.span()))
}
