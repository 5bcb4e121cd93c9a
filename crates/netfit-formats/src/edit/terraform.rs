//! Adds to a resource in Terraform's native syntax, and keeps the layout that `terraform fmt` gives.

use std::ops::Range;

use hcl_edit::Span as _;
use hcl_edit::expr::Array;
use hcl_edit::structure::{Block, Body};
use hcl_edit::visit::{Visit, visit_array};
use netfit_core::Span;

use super::splice::{Source, Splice};
use super::{EditError, Literal, Result};
use crate::writers::hcl::{list, quoted};

/// Gives the resource whose header is at `near` an attribute that it lacks. The blocks on the way must be there.
pub fn set(source: Source, near: Span, path: &[String], value: &Literal) -> Result<Vec<Splice>> {
    let (name, inner) = path.split_last().ok_or(EditError::NoPlace)?;
    let file = parse(source)?;
    let holds_it = |block: &&Block| block.span().is_some_and(|range| range.contains(&near.range().start));
    let resource = file
        .get_blocks("resource")
        .find(holds_it)
        .filter(|block| block.ident.span().is_some_and(|ident| ident.start == near.range().start));
    let block = inner
        .iter()
        .fold(resource, |outer, kind| outer?.body.get_blocks(kind).next())
        .ok_or(EditError::NoPlace)?;
    if block.body.has_attribute(name) {
        return Err(EditError::Computed);
    }
    let value = match value {
        Literal::Text(text) => quoted(text),
        Literal::Bare(word) => word.clone(),
        Literal::List(items) => list(items),
        Literal::Map(_) => return Err(EditError::Layout),
    };
    add_attribute(source, block, name, &value).ok_or(EditError::Layout)
}

/// It goes below the last attribute, and the equals signs of the lines that it joins are aligned anew.
fn add_attribute(source: Source, block: &Block, name: &str, value: &str) -> Option<Vec<Splice>> {
    let written = block.body.attributes().map(|attribute| attribute.key.span().zip(attribute.value.span()));
    let written: Vec<(Range<usize>, Range<usize>)> = written.collect::<Option<_>>()?;
    let (last_key, last_value) = written.last().filter(|(key, _)| source.starts_line(key.start))?;
    let end = source.line_end(last_value.end);
    let mut next_line = source.next_line(end);
    let adjoining = written.iter().rev().take_while(|(key, _)| {
        next_line.replace(source.line_start(key.start)) == source.next_line(key.start)
    });
    let keys: Vec<&Range<usize>> = adjoining.map(|(key, _)| key).collect();
    let width = keys.iter().map(|key| key.len()).fold(name.len(), usize::max);
    let aligned = keys
        .iter()
        .map(|key| Splice::new(key.end..source.past_blanks(key.end), " ".repeat(width + 1 - key.len())));
    let line = format!("\n{}{name:width$} = {value}", source.indent(last_key.start));
    Some(aligned.chain([Splice::insert(end, line)]).collect())
}

/// Adds a string to the list that has one at `beside`.
pub fn append(source: Source, beside: Span, new: &str) -> Result<Vec<Splice>> {
    let inside = beside.range();
    let mut search = ItemSearch { item: inside.start.saturating_sub(1)..inside.end + 1, is_found: false };
    search.visit_body(&parse(source)?);
    let Range { start, end } = Some(search.item).filter(|_| search.is_found).ok_or(EditError::NoPlace)?;
    let separator =
        if source.starts_line(start) { format!(",\n{}", source.indent(start)) } else { ", ".into() };
    Ok(vec![Splice::insert(end, separator + &quoted(new))])
}

struct ItemSearch {
    item: Range<usize>,
    is_found: bool,
}

impl Visit for ItemSearch {
    fn visit_array(&mut self, array: &Array) {
        self.is_found |= array.iter().any(|item| item.span().as_ref() == Some(&self.item));
        visit_array(self, array);
    }
}

fn parse(source: Source) -> Result<Body> {
    hcl_edit::parser::parse_body(&source).map_err(|_| EditError::NoPlace)
}
