//! What copying from a web page or a chat leaves in a text, and makes it unreadable.

use crate::syntax::{SyntaxError, Text};

/// The first such thing in a text that could not be read.
pub fn damage(text: &Text) -> Option<SyntaxError> {
    let fence =
        text.lines().find(|line| !line.trim().is_empty()).filter(|line| line.trim().starts_with("```"));
    let fence = fence.map(|line| (line, "this is a Markdown fence; keep only the lines inside it"));
    let no_break_space = || {
        let mut code = text.lines().filter_map(|line| line.split('#').next());
        let space = code.find_map(|line| line.matches('\u{a0}').next())?;
        Some((space, "this line has a no-break space (U+00A0); type a plain one"))
    };
    let (part, cause) = fence.or_else(no_break_space)?;
    Some(SyntaxError { at: text.part(part).span(), cause: cause.into() })
}
