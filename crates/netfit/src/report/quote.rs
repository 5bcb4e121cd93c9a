//! Lines of the inputs as a report may show them: with their secrets masked.

use std::collections::HashMap;

use netfit_core::{FileId, Span};
use netfit_formats::redact::mask_secrets;
use netfit_formats::{SourceFile, SourceMap};

use crate::terminal::printable;

/// Messages quote values, and a value can be as long as its file.
const LONGEST_TEXT: usize = 600;

/// Masks each line once. A minified file is one line of megabytes that every finding points into.
pub struct Quotes<'a> {
    pub map: &'a SourceMap,
    masked: HashMap<(FileId, usize), String>,
}

impl<'a> Quotes<'a> {
    pub fn new(map: &'a SourceMap) -> Self {
        Quotes { map, masked: HashMap::new() }
    }

    /// The line without its end. It has as many bytes as the original, so offsets into it hold.
    pub fn line(&mut self, file: FileId, line: usize) -> &str {
        self.masked.entry((file, line)).or_insert_with(|| masked_line(self.map.file(file), line))
    }

    /// The number of the line on which `span` starts, and its text before, in and after the span.
    pub fn around(&mut self, span: Span) -> (usize, [&str; 3]) {
        let (source, range) = (self.map.file(span.file), span.range());
        let line = source.position(range.start).line;
        let line_start = source.line_range(line).start;
        let quoted = self.line(span.file, line);
        let start = quoted.floor_char_boundary(range.start.saturating_sub(line_start));
        let end = quoted.floor_char_boundary(range.end.saturating_sub(line_start)).max(start);
        (line, [&quoted[..start], &quoted[start..end], &quoted[end..]])
    }
}

/// `text` on one line, without its middle if it is very long.
pub fn sentence(text: &str) -> String {
    if text.len() <= LONGEST_TEXT {
        return printable(text);
    }
    let head = &text[..text.floor_char_boundary(LONGEST_TEXT / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - LONGEST_TEXT / 2)..];
    printable(&format!("{head}...{tail}"))
}

/// The start of `text`, on one line.
pub fn shortened(text: &str, length: usize) -> String {
    let kept = &text[..text.floor_char_boundary(length)];
    printable(kept) + if kept.len() < text.len() { "..." } else { "" }
}

/// Masks the line on its own, and then as the continuation of what stands before it.
fn masked_line(file: &SourceFile, number: usize) -> String {
    let line = mask_secrets(&file.text[file.line_range(number)]);
    let lead_in = lead_in(file, number);
    if lead_in.is_empty() {
        return line;
    }
    // The dash of a list item would pass for the value that the lead-in announces.
    let dash = line.trim_start().strip_prefix("- ").map_or(0, |item| line.len() - item.len());
    let joined = mask_secrets(&format!("{lead_in}{}", &line[dash..]));
    format!("{}{}", &line[..dash], &joined[joined.ceil_char_boundary(lead_in.len())..])
}

/// The text before a line that can make a secret of its start: the command that it continues, or a flag or a key
/// that still lacks its value.
fn lead_in(file: &SourceFile, number: usize) -> String {
    let text = |number: usize| &file.text[file.line_range(number)];
    let earlier = || (file.start.line..number).rev().map(text);

    let mut continued: Vec<&str> =
        earlier().map_while(|line| line.trim_end().strip_suffix(['\\', '`'])).collect();
    continued.reverse();
    let command = continued.concat();
    let previous =
        if command.is_empty() { earlier().find(|line| !line.trim().is_empty()) } else { Some(&*command) };
    if let Some(flag) = previous.and_then(trailing_flag) {
        return format!("{flag} ");
    }
    if !command.is_empty() {
        return command;
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let parent = earlier().find(|line| !line.trim().is_empty() && indent(line) < indent(text(number)));
    parent.and_then(open_key).map(|key| format!("{key}: ")).unwrap_or_default()
}

/// `--token` from `'--token'`, `- --token` or `"--token",`.
fn trailing_flag(line: &str) -> Option<&str> {
    let word = line.split_whitespace().next_back()?.trim_matches(['\'', '"', ',', '[']);
    (word.starts_with('-') && !word.contains('=')).then_some(word)
}

/// `token` from `token:` or `token: |-`.
fn open_key(line: &str) -> Option<&str> {
    line.trim().trim_end_matches(['|', '>', '-', '+', ' ']).strip_suffix(':')
}
