//! Runs tree-sitter's Bash grammar, and steers it round what it reads differently from a shell.
//!
//! The parser sees a copy in which bytes are replaced but never moved, so its ranges fit the original.

use tree_sitter::{Node, Parser, Tree};

use super::script::{children, parts};
use crate::syntax::placeholder;

/// One repair can bring to light the need for another further down.
const MAX_REPAIRS: usize = 16;

pub(super) fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut masked = masked(text);
    let mut tree = parser.parse(&masked, None)?;
    for _ in 0..MAX_REPAIRS {
        let missed = missed_line_ends(tree.root_node(), &masked);
        if missed.is_empty() {
            break;
        }
        missed.into_iter().for_each(|at| masked[at] = b';');
        tree = parser.parse(&masked, None)?;
    }
    Some(tree)
}

fn masked(text: &str) -> Vec<u8> {
    let mut masked = format!("{text}\n").into_bytes();
    let mut done = 0;
    // `<your range>` is no redirection, and the grammar runs neighbouring backticks together.
    for (start, _) in text.match_indices(['<', '{', '`']) {
        let Some(length) = (start >= done).then(|| placeholder::starting_at(text, start)).flatten() else {
            continue;
        };
        let found = &text[start..start + length];
        let is_whole = ['"', '\''].iter().all(|&quote| found.matches(quote).count().is_multiple_of(2));
        if length > 2 && !found.contains('\n') && (is_whole || found.starts_with("`#")) {
            done = start + length;
            masked[start..done].fill(b'x');
        }
    }
    // The grammar joins a line that starts like `\curl` to the one above.
    for (start, _) in text.match_indices("\n\\") {
        if masked[start + 2].is_ascii_alphabetic() {
            masked[start + 1] = b'x';
        }
    }
    // After the start of a here-document, the grammar knows `&&` but not `;`.
    for (start, _) in text.match_indices("<<").filter(|(start, _)| !text[..*start].ends_with(['<', '('])) {
        let header = text[start + 2..].lines().next().unwrap_or_default();
        let is_plain = |before: &str| !before.starts_with('<') && !before.contains(['(', ')', '#']);
        if let Some((before, after)) = header.split_once("; ").filter(|(before, _)| is_plain(before))
            && !["then", "do", "done", "fi", "}"].contains(&after.split(' ').next().unwrap_or_default())
            && !after.trim().is_empty()
        {
            masked[start + 2 + before.len()..][..2].copy_from_slice(b"&&");
        }
    }
    masked
}

/// Where commands end that the grammar lets run on into the next line, as it may after `a | b | c`.
fn missed_line_ends(root: Node, source: &[u8]) -> Vec<usize> {
    let (mut missed, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if node.start_position().row == node.end_position().row {
            continue;
        }
        if matches!(node.kind(), "command" | "file_redirect" | "redirected_statement") {
            let words = parts(node);
            let mut gaps = words.windows(2).map(|pair| pair[0].end_byte()..pair[1].start_byte());
            missed.extend(gaps.find(|gap| ends_line(&source[gap.clone()])).map(|gap| gap.start));
        }
        pending.extend(children(node));
    }
    missed
}

fn ends_line(gap: &[u8]) -> bool {
    gap.starts_with(b"\n") || gap.windows(2).any(|pair| pair[0] != b'\\' && pair[1] == b'\n')
}
