//! One finding, in the manner of a compiler's diagnostic.

use annotate_snippets::{Group, Level, Renderer};
use netfit_core::words::counted;
use netfit_core::{Finding, Severity};

use super::excerpt;
use crate::report::quote::Quotes;
use crate::terminal::printable;

const LABELS_SHOWN: usize = 6;
/// Wide enough that the renderer never cuts a line itself: excerpts come already windowed.
const WIDTH: usize = 2_000;
/// Messages quote values, and a value can be as long as its file.
const LONGEST_TEXT: usize = 600;

/// `cluster` is named where the labels do not tell it.
pub fn render(finding: &Finding, cluster: Option<&str>, quotes: &mut Quotes) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let (shown, hidden) = finding.labels.split_at(finding.labels.len().min(LABELS_SHOWN));
    let more = (!hidden.is_empty())
        .then(|| format!("and {}; --format json lists them all", counted(hidden.len() as u64, "more place")));
    let symptom = finding.symptom.as_ref().map(|symptom| format!("you would see \"{symptom}\""));
    let cluster = cluster.map(|name| format!("in cluster {name}"));
    let notes = more.iter().chain(&cluster).chain(&finding.notes).chain(&symptom);

    let group = Group::with_title(level.primary_title(sentence(&finding.message)).id(finding.rule.name))
        .elements(excerpt::snippets(shown, quotes))
        .elements(notes.map(|note| Level::NOTE.message(sentence(note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(sentence(help))));
    Renderer::styled().term_width(WIDTH).render(&[group])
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
