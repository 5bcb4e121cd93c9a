//! `# netfit: ignore[rule, rule] reason`, or the same after `//`.

use std::ops::RangeInclusive;

use netfit_core::Span;
use netfit_formats::{SourceFile, SourceMap};

const MARKER: &str = "netfit:";
const OPENERS: [&str; 2] = ["#", "//"];

pub struct Comment {
    /// The comment's marker.
    pub span: Span,
    pub rules: Vec<String>,
    pub reason: Option<String>,
    lines: RangeInclusive<usize>,
}

impl Comment {
    /// Whether the label starts or ends on a line that this comment speaks for.
    pub fn covers(&self, label: Span, map: &SourceMap) -> bool {
        let range = label.range();
        let ends = [range.start, range.end.saturating_sub(1).max(range.start)];
        let line_of = |offset| map.file(label.file).position(offset).line;
        label.file == self.span.file && ends.into_iter().any(|offset| self.lines.contains(&line_of(offset)))
    }
}

pub fn find(file: &SourceFile) -> Vec<Comment> {
    file.text.match_indices(MARKER).filter_map(|(offset, _)| comment_at(file, offset)).collect()
}

fn comment_at(file: &SourceFile, offset: usize) -> Option<Comment> {
    let before = file.text[..offset].trim_end_matches([' ', '\t']);
    let after = file.text[offset + MARKER.len()..].trim_start_matches([' ', '\t']).strip_prefix("ignore")?;
    if !OPENERS.iter().any(|opener| before.ends_with(opener)) {
        return None;
    }
    let rest = after.lines().next().unwrap_or_default();
    let (list, reason) =
        rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or_default();
    let reason = reason.trim_start_matches([' ', '\t', ':', '-']).trim_end();
    let line = file.position(offset).line;
    Some(Comment {
        span: Span { start: offset as u32, end: (offset + MARKER.len()) as u32, ..file.text.span() },
        rules: list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        reason: Some(reason.to_owned()).filter(|reason| !reason.is_empty()),
        lines: line..=last_line_covered(file, line),
    })
}

/// A comment on a line of its own speaks for the next line of content. A shell command cannot hold a comment
/// between its continued lines, so those count as one.
fn last_line_covered(file: &SourceFile, mut line: usize) -> usize {
    let text = |line: usize| file.text[file.line_range(line)].trim();
    while OPENERS.iter().any(|opener| text(line).starts_with(opener)) || text(line).ends_with('\\') {
        line += 1;
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comments(content: &str) -> Vec<Comment> {
        let mut map = SourceMap::default();
        let file = map.add("file".into(), content.to_owned()).span().file;
        find(map.file(file))
    }

    #[test]
    fn rules_and_reason_are_read() {
        let found = comments("\"a\": 1, //netfit: ignore[one, two] -- a lab\r\n");
        assert_eq!(found[0].rules, ["one", "two"]);
        assert_eq!(found[0].reason.as_deref(), Some("a lab"));
    }

    #[test]
    fn a_comment_reaches_its_own_line_or_the_next_command() {
        let lines = |content: &str| comments(content)[0].lines.clone();
        assert_eq!(lines("a: 1 # netfit: ignore[x]\nb: 2\n"), 1..=1);
        assert_eq!(lines("# netfit: ignore[x]\n# why\nb: 2\nc: 3\n"), 1..=3);
        assert_eq!(lines("# netfit: ignore[x]\n\nb: 2\n"), 1..=2);
        assert_eq!(lines("# netfit: ignore[x]\nk3s server \\\n  --a \\\n  --b\nls\n"), 1..=4);
    }

    #[test]
    fn other_mentions_are_no_comments() {
        assert!(comments("netfit: ignore[x]\n# netfit: checked in CI\n").is_empty());
    }
}
