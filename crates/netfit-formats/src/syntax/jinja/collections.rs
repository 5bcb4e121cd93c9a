//! Lists and maps.

use super::filters::{self, Call};
use super::value::{IN_DOUBT, certain, contains, entry, integer, list, map, may_be_absent, same, scalar};
use super::{Evaluated, Gap, predicates, printed, truth};
use crate::syntax::{Node, Text};

/// What a loop over the value goes through.
pub(super) fn items(node: &Node) -> Result<Vec<Node>, Gap> {
    match node {
        Node::List(items, _) => Ok(items.to_vec()),
        Node::Map(entries, _) => Ok(entries.iter().map(|(key, _)| Node::Scalar(key.clone())).collect()),
        Node::Scalar(text) if text.is_empty() => Ok(Vec::new()),
        _ => certain(node).and(Err(Gap::unknown("items", "a template needs a list here", node.span()))),
    }
}

/// Fails for a list in which an item may be absent, so that no position is certain.
fn with_positions(items: &[Node]) -> Result<&[Node], Gap> {
    let absent = items.iter().filter_map(Node::text).find(|text| may_be_absent(text));
    absent.map_or(Ok(items), |text| Err(Gap::unknown("items", IN_DOUBT, text.span())))
}

/// `whole[key]`.
pub(super) fn member(whole: &Node, key: &Node) -> Evaluated {
    let name = certain(key)?;
    let found = match whole {
        Node::Map(entries, _) => match entry(whole, name) {
            Some((key, _)) if may_be_absent(key) => return Err(Gap::unknown(name, IN_DOUBT, key.span())),
            Some((_, value)) => Some(value),
            None => entries.iter().try_fold(None, |none, (key, _)| match may_be_absent(key) {
                true => Ok(none),
                false => certain(&Node::Scalar(key.clone())).map(|_| none),
            })?,
        },
        Node::List(items, _) => match usize::try_from(integer(key)?) {
            Ok(index) => with_positions(&items[..items.len().min(index.saturating_add(1))])?.get(index),
            Err(_) => {
                with_positions(items)?.iter().nth_back(usize::try_from(!integer(key)?).unwrap_or(usize::MAX))
            }
        },
        Node::Scalar(_) if integer(key).is_ok() => return Err(Gap::unsupported("index", name.span())),
        Node::Scalar(_) => certain(whole).map(|_| None)?,
        Node::Null(_) => None,
    };
    found.cloned().ok_or_else(|| Gap::undefined(name, name.span()))
}

/// `whole[start:stop]`.
pub(super) fn sliced(whole: &Node, start: Option<i128>, stop: Option<i128>) -> Evaluated {
    let range = |length: usize| {
        let end = length as i128;
        let position = |index: i128| (if index < 0 { end + index } else { index }).clamp(0, end) as usize;
        let start = start.map_or(0, position);
        start..stop.map_or(length, position).max(start)
    };
    match whole {
        Node::List(items, at) => Ok(list(with_positions(items)?[range(items.len())].iter().cloned(), *at)),
        _ => match certain(whole)? {
            text if text.is_ascii() => Ok(Node::Scalar(text.slice(range(text.len())))),
            text => Err(Gap::unsupported("slice", text.span())),
        },
    }
}

/// `None` for a filter of another kind.
pub(super) fn apply(input: &Node, call: &Call) -> Option<Evaluated> {
    let filter: fn(&Node, &Call) -> Evaluated = match call.name {
        "list" => |input, call| Ok(list(items(input)?, call.at)),
        "first" => |input, call| member(input, &scalar(0, call.at)),
        "last" => |input, call| member(input, &scalar(-1, call.at)),
        "length" | "count" => length,
        "join" => join,
        "flatten" => |input, call| Ok(list(items(input)?.iter().flat_map(leaves), call.at)),
        "sort" if call.positional.is_empty() && call.named.is_empty() => sort,
        "unique" | "union" | "difference" | "intersect" => set_operation,
        "keys" | "values" | "items" | "dictsort" | "dict2items" => of_entries,
        "select" | "reject" | "selectattr" | "rejectattr" => select,
        "map" => each,
        _ => return None,
    };
    let size = input.items().len() + input.entries().len();
    let steps = if matches!(call.name, "length" | "count" | "first") { size / 16 } else { size };
    Some(call.scope.fuel().spend(steps, call.at).and_then(|()| filter(input, call)))
}

fn length(input: &Node, call: &Call) -> Evaluated {
    let length = match input {
        Node::Scalar(_) => certain(input)?.chars().count(),
        Node::List(items, _) => with_positions(items)?.len(),
        // A map with a key that cannot be seen has at least that one, and tests ask only whether it has any.
        _ if truth(input).is_some() => input.entries().len(),
        _ => return Err(Gap::unknown("length", IN_DOUBT, call.at)),
    };
    Ok(scalar(length, call.at))
}

fn join(input: &Node, call: &Call) -> Evaluated {
    let separator = printed(&call.optional(0, "d")?.unwrap_or(Node::Null(call.at)));
    let items = items(input)?;
    call.scope.fuel().reserve(separator.weight() * items.len(), call.at)?;
    let parts: Vec<Text> = items.iter().flat_map(|item| [separator.clone(), printed(item)]).skip(1).collect();
    Ok(Node::Scalar(Text::concat(&parts, call.at)))
}

fn leaves(node: &Node) -> Vec<Node> {
    match node {
        Node::List(items, _) => items.iter().flat_map(leaves).collect(),
        Node::Null(_) => Vec::new(),
        _ => vec![node.clone()],
    }
}

fn sort(input: &Node, call: &Call) -> Evaluated {
    let mut items = items(input)?;
    items.iter().try_for_each(|item| certain(item).map(drop))?;
    items.sort_by_cached_key(|item| (integer(item).ok(), printed(item).to_lowercase()));
    Ok(list(items, call.at))
}

fn set_operation(input: &Node, call: &Call) -> Evaluated {
    let other = call.optional(0, "other")?.unwrap_or_else(|| list([], call.at));
    let mut all = items(input)?;
    if call.name == "union" {
        all.extend(items(&other)?);
    }
    call.scope.fuel().spend(all.len() * (all.len() + other.items().len()) / 16, call.at)?;
    let mut kept: Vec<Node> = Vec::new();
    for item in all {
        let is_in_other =
            || contains(&other, &item).ok_or_else(|| Gap::unknown(call.name, IN_DOUBT, call.at));
        let stays = match call.name {
            "difference" => !is_in_other()?,
            "intersect" => is_in_other()?,
            _ => true,
        };
        if stays && !kept.iter().any(|present| same(present, &item)) {
            kept.push(item);
        }
    }
    Ok(list(kept, call.at))
}

fn of_entries(input: &Node, call: &Call) -> Evaluated {
    let (Node::Map(entries, _), at) = (input, call.at) else {
        return certain(input).and(Err(call.unsupported()));
    };
    let mut entries = entries.to_vec();
    if call.name == "dictsort" {
        entries.sort_by_cached_key(|(key, _)| key.to_lowercase());
    }
    let item = |(key, value): (Text, Node)| match call.name {
        "keys" => Node::Scalar(key),
        "values" => value,
        "dict2items" => map(
            [(Text::standing_for("key", at), Node::Scalar(key)), (Text::standing_for("value", at), value)],
            at,
        ),
        _ => list([Node::Scalar(key), value], at),
    };
    Ok(list(entries.into_iter().map(item), at))
}

/// `item.a.b`, for the path `a.b`.
fn attribute(item: &Node, path: &Node) -> Evaluated {
    let path = certain(path)?;
    path.split('.').try_fold(item.clone(), |inner, name| member(&inner, &Node::Scalar(path.part(name))))
}

/// The filter or test that the argument at `index` names, with the arguments after it.
fn named_at<'a>(index: usize, name: &'a Node, outer: &Call<'a>) -> Result<Call<'a>, Gap> {
    let positional = outer.positional.get(index + 1..).unwrap_or_default().to_vec();
    Ok(Call { positional, named: outer.named.clone(), ..Call::new(certain(name)?, outer.scope, outer.at) })
}

fn select(input: &Node, call: &Call) -> Evaluated {
    let path = call.name.ends_with("attr").then(|| call.required(0, "attribute")).transpose()?;
    let index = usize::from(path.is_some());
    let name = call.optional(index, "test")?.unwrap_or_else(|| scalar("truthy", call.at));
    let test = named_at(index, &name, call)?;
    let mut kept = Vec::new();
    for item in items(input)? {
        let tested = path.as_ref().map_or_else(|| Ok(item.clone()), |path| attribute(&item, path));
        let holds =
            predicates::holds(tested, &test).ok_or_else(|| Gap::unknown(call.name, IN_DOUBT, call.at))?;
        kept.extend((holds == call.name.starts_with("select")).then_some(item));
    }
    Ok(list(kept, call.at))
}

fn each(input: &Node, call: &Call) -> Evaluated {
    let (path, name) = (call.by_name("attribute")?, call.optional(0, "filter")?);
    let changed = |item: Node| match (&path, &name) {
        (Some(path), _) => attribute(&item, path),
        (_, Some(name)) if name.text().is_some_and(|name| *name == "extract") => extract(&item, call),
        (_, Some(name)) => {
            call.scope.fuel().pay_for(filters::apply(Ok(item), &named_at(0, name, call)?)?, call.at)
        }
        _ => Err(call.unsupported()),
    };
    Ok(list(items(input)?.into_iter().map(|item| changed(item).unwrap_or_else(Gap::into_node)), call.at))
}

/// `map('extract', hostvars, NAME)`, or the same from a map that is written out.
fn extract(item: &Node, call: &Call) -> Evaluated {
    let keys = call.optional(2, "morekeys")?.map(|keys| leaves(&keys)).unwrap_or_default();
    let (start, keys) = match (call.required(1, "container"), keys.split_first()) {
        (Ok(container), _) => (member(&container, item)?, &keys[..]),
        (Err(gap), Some((name, keys))) if gap.placeholder.contains("hostvars") => {
            let name = certain(name)?;
            (
                call.scope
                    .host_variable(certain(item)?, name)
                    .ok_or_else(|| Gap::undefined(name, call.at))??,
                keys,
            )
        }
        (Err(gap), _) => return Err(gap),
    };
    keys.iter().try_fold(start, |inner, key| member(&inner, key))
}
