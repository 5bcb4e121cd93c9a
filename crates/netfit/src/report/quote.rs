//! Lines of the inputs as a report may show them: with their secrets masked.

use std::collections::HashMap;

use netfit_core::FileId;
use netfit_formats::redact::mask_secrets;
use netfit_formats::{SourceFile, SourceMap};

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
