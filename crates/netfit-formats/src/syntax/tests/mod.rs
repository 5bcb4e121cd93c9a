mod mutations;
mod shell;
mod text;
mod trees;
mod unit;

use netfit_core::FileId;

use super::{SyntaxError, Text};

fn file(content: &str) -> Text {
    Text::of_file(FileId(0), content.to_owned())
}

/// What `source` has at the place that `text` points to.
fn written<'a>(source: &'a str, text: &Text) -> &'a str {
    &source[text.span().range()]
}

/// `text`, with a `?` after it if it is unknown.
fn shown(text: &Text) -> String {
    format!("{text}{}", if text.why_unknown().is_some() { "?" } else { "" })
}

/// `LINE: cause`
fn located(source: &str, error: &SyntaxError) -> String {
    format!("{}: {error}", source[..error.at.start as usize].matches('\n').count() + 1)
}
