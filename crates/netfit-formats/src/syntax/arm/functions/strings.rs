//! Functions that make or search strings.

use super::Call;
use crate::syntax::arm::Value;
use crate::syntax::arm::value::joined;
use crate::syntax::{Node, Text, json, placeholder};

pub fn call(call: &Call) -> Option<Value> {
    let first = call.get(0)?;
    let lower = |index| Some(call.text(index)?.to_lowercase());
    let position = |text: &str, found: Option<usize>| match found {
        Some(offset) => call.number(text[..offset].chars().count()),
        None => call.number(-1),
    };
    let text = match call.name {
        "concat" if call.arguments.iter().all(|part| part.depth() == 0) => {
            joined(&call.arguments.iter().map(Value::to_text).collect::<Vec<_>>(), call.at)
        }
        "format" => format(call)?,
        "join" => {
            let separator = call.get(1)?.to_text();
            let parts = first.as_list()?.iter().flat_map(|item| [separator.clone(), item.to_text()]);
            joined(&parts.skip(1).collect::<Vec<_>>(), call.at)
        }
        "string" => first.to_text(),
        "tolower" => with_known_parts(first, str::to_lowercase)?,
        "toupper" => with_known_parts(first, str::to_uppercase)?,
        "trim" => first.as_text()?.trimmed(),
        "substring" => {
            let (text, start) = (call.text(0)?, call.get(1).map_or(Some(0), Value::as_int)?);
            let end = match call.get(2) {
                Some(length) => start.checked_add(length.as_int()?)?,
                None => text.chars().count().try_into().ok()?,
            };
            characters(text, start.try_into().ok()?, end.try_into().ok()?)?
        }
        "replace" => {
            let old = call.text(1).filter(|old| !old.is_empty())?;
            return call.string(call.text(0)?.replace(old.as_str(), &call.get(2)?.to_text()));
        }
        "padleft" => {
            let padding = call.get(2).map_or(Some(" "), |_| call.text(2).map(Text::as_str))?;
            let text = first.why_unknown().is_none().then(|| first.to_text())?;
            let missing = usize::try_from(call.int(1)?).ok()?.saturating_sub(text.chars().count());
            return call.string(padding.chars().next()?.to_string().repeat(missing) + &text);
        }
        "split" => return call.list(split(call)?.into_iter().map(Value::String)),
        "json" => return parse_json(first.as_text()?),
        "startswith" => return call.truth(lower(0)?.starts_with(&lower(1)?)),
        "endswith" => return call.truth(lower(0)?.ends_with(&lower(1)?)),
        "indexof" => return position(&lower(0)?, lower(0)?.find(&lower(1)?)),
        "lastindexof" => return position(&lower(0)?, lower(0)?.rfind(&lower(1)?)),
        _ => return None,
    };
    Some(Value::String(text))
}

/// The most bytes that a call can make, for those that can make far more than they are given.
pub fn growth(call: &Call) -> Option<usize> {
    let count = |text: &Value, part: &str| Some(text.as_text()?.matches(part).count());
    let (times, each) = match call.name {
        "replace" => (count(call.get(0)?, call.text(1)?)?, call.get(2)?.to_text().len()),
        "format" => (count(call.get(0)?, "{")?, call.arguments[1..].iter().map(Value::weight).max()?),
        "join" => (call.get(0)?.items().len(), call.get(1)?.weight()),
        "padleft" => (call.int(1)?.try_into().ok()?, 1),
        "range" => (call.int(1)?.try_into().ok()?, size_of::<Value>()),
        _ => return None,
    };
    Some(times.saturating_mul(each))
}

/// The characters from `start` up to `end`, if the text has them.
pub fn characters(text: &Text, start: usize, end: usize) -> Option<Text> {
    let offset = |index| text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(index);
    Some(text.slice(offset(start).filter(|_| start <= end)?..offset(end)?))
}

fn format(call: &Call) -> Option<Text> {
    let pattern = call.get(0)?.as_text()?;
    let (mut parts, mut rest) = (Vec::new(), pattern.as_str());
    while let Some(brace) = rest.find(['{', '}']) {
        if rest[brace..].starts_with("{{") || rest[brace..].starts_with("}}") {
            parts.push(pattern.part(&rest[..=brace]));
            rest = &rest[brace + 2..];
            continue;
        }
        let (item, after) = rest[brace..].strip_prefix('{')?.split_once('}')?;
        let (index, style) = item.split_once(':').unwrap_or((item, ""));
        let argument = call.arguments[1..].get(index.parse::<usize>().ok()?)?;
        parts.extend([pattern.part(&rest[..brace]), styled(argument, style)?]);
        rest = after;
    }
    parts.push(pattern.part(rest));
    Some(joined(&parts, call.at))
}

/// Of .NET's number formats, those that pad with zeros: `D3` and `000`.
fn styled(argument: &Value, style: &str) -> Option<Text> {
    let (Value::Int(number, at), false) = (argument, style.is_empty()) else {
        return Some(argument.to_text());
    };
    let width: u8 = match style.strip_prefix(['D', 'd']) {
        Some(width) => width.parse().ok()?,
        None => style.bytes().all(|byte| byte == b'0').then_some(style.len())?.try_into().ok()?,
    };
    Some(Text::standing_for(&format!("{number:0width$}", width = width.into()), *at))
}

fn with_known_parts(value: &Value, change: fn(&str) -> String) -> Option<Text> {
    let text = matches!(value, Value::String(_) | Value::Unknown(_)).then(|| value.to_text())?;
    let changed = |part: Text| if change(&part) == *part { part } else { part.replaced_by(&change(&part)) };
    let (mut parts, mut done) = (Vec::new(), 0);
    for unknown in placeholder::find(&text) {
        parts.extend([changed(text.slice(done..unknown.start)), text.slice(unknown.clone())]);
        done = unknown.end;
    }
    parts.push(changed(text.slice(done..text.len())));
    Some(Text::concat(&parts, text.span()))
}

fn split(call: &Call) -> Option<Vec<Text>> {
    let (text, separators) = (call.get(0)?.as_text()?, call.get(1)?);
    let separators = separators.as_list().unwrap_or(std::slice::from_ref(separators));
    let separators: Vec<&Text> = separators.iter().map(Value::as_known_text).collect::<Option<_>>()?;
    // An unknown part may hold separators of its own, unless it is a name in a resource ID.
    let is_id = text.starts_with("/subscriptions/") && separators.iter().all(|separator| **separator == "/");
    if !is_id && text.why_unknown().is_some() {
        return None;
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for (offset, _) in text.char_indices() {
        let is_here =
            |separator: &&&Text| !separator.is_empty() && text[offset..].starts_with(separator.as_str());
        if let Some(separator) = separators.iter().find(is_here).filter(|_| offset >= start) {
            parts.push(text.slice(start..offset));
            start = offset + separator.len();
        }
    }
    parts.push(text.slice(start..text.len()));
    Some(parts)
}

fn parse_json(text: &Text) -> Option<Value> {
    match &json::parse(text).ok()?[..] {
        [Node::Scalar(token)] if !text.trim_start().starts_with('"') => {
            token.why_unknown().is_none().then(|| Value::bare(token))
        }
        [node] => Some(node.into()),
        _ => None,
    }
}
