//! Turns labels into source snippets.
//!
//! Only the line on which a label starts is ever quoted, since any other may hold a secret that nothing marks as
//! one. The renderer panics on a range outside its text, so each range is measured on the very text that it gets.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Snippet};
use netfit_core::{FileId, Label};

use super::file_name;
use crate::report::quote::{Quotes, sentence, shortened};
use crate::terminal::printable;

/// A line of more bytes is shown as a window around its label.
const LONGEST_LINE: usize = 160;
const WINDOW_MARGIN: usize = 40;
const LONGEST_WINDOWED_LABEL: usize = 80;
/// Labels that lie further apart get a snippet each, and so a `FILE:LINE` of their own.
const WIDEST_GAP: usize = 200;

/// One label on its line.
struct Excerpt {
    file: FileId,
    line: usize,
    text: String,
    marked: Range<usize>,
    is_window: bool,
    kind: AnnotationKind,
    label: String,
}

/// The first label is the primary one, and its snippet comes first.
pub fn snippets(labels: &[Label], quotes: &mut Quotes) -> Vec<Snippet<'static, Annotation<'static>>> {
    let kind = |index| if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
    let mut excerpts: Vec<Excerpt> =
        labels.iter().enumerate().map(|(index, label)| excerpt(label, kind(index), quotes)).collect();
    excerpts.sort_by_key(|excerpt| (excerpt.file, excerpt.line));

    let mut runs: Vec<&[Excerpt]> = excerpts.chunk_by(share_a_snippet).collect();
    runs.sort_by_key(|run| run.iter().all(|excerpt| excerpt.kind != AnnotationKind::Primary));
    runs.into_iter().map(|run| snippet(run).path(file_name(&quotes.map.file(run[0].file).path))).collect()
}

fn share_a_snippet(earlier: &Excerpt, later: &Excerpt) -> bool {
    earlier.file == later.file
        && later.line - earlier.line <= WIDEST_GAP
        && !earlier.is_window
        && !later.is_window
}

fn snippet(run: &[Excerpt]) -> Snippet<'static, Annotation<'static>> {
    let (mut source, mut line, mut line_start) = (run[0].text.clone(), run[0].line, 0);
    let mut annotations = Vec::new();
    for excerpt in run {
        if excerpt.line > line {
            // The renderer folds the lines between, except that it shows a single one.
            source += &format!("\n{}", "...\n".repeat(excerpt.line - line - 1));
            (line, line_start) = (excerpt.line, source.len());
            source += &excerpt.text;
        }
        let marked = line_start + excerpt.marked.start..line_start + excerpt.marked.end;
        annotations.push(excerpt.kind.span(marked).label(excerpt.label.clone()));
    }
    Snippet::source(source + "\n").line_start(run[0].line).annotations(annotations)
}

fn excerpt(label: &Label, kind: AnnotationKind, quotes: &mut Quotes) -> Excerpt {
    let (line, parts) = quotes.around(label.span);
    let is_window = parts.iter().map(|part| part.len()).sum::<usize>() > LONGEST_LINE;
    let [before, marked, after] = if is_window { window(parts) } else { parts.map(printable) };
    Excerpt {
        file: label.span.file,
        line,
        marked: before.len()..before.len() + marked.len(),
        text: before + &marked + &after,
        is_window,
        kind,
        label: sentence(&label.text),
    }
}

fn window([before, marked, after]: [&str; 3]) -> [String; 3] {
    // What is cut on the left becomes blanks. The renderer counts them for the column, and shows them as "...".
    let (cut, kept) = match before.len() {
        length if length <= 2 * WINDOW_MARGIN => ("", before),
        length => before.split_at(before.floor_char_boundary(length - WINDOW_MARGIN)),
    };
    let before = " ".repeat(cut.chars().count()) + &printable(kept);
    let after = if marked.len() > LONGEST_WINDOWED_LABEL { "" } else { after };
    [before, shortened(marked, LONGEST_WINDOWED_LABEL), shortened(after, WINDOW_MARGIN)]
}
