//! A finding with its source.

use netfit_core::{Finding, Label, Severity};

use crate::report::quote::{Quotes, sentence, shortened};
use crate::report::remarks;
use crate::report::text::file_name;
use crate::terminal::printable;

const QUOTES_SHOWN: usize = 6;
/// How much of a long line is shown before, in and after a label.
const MARGIN: usize = 80;

pub struct Card {
    pub severity: Severity,
    pub rule: &'static str,
    pub message: String,
    pub quotes: Vec<Quote>,
    pub more_places: usize,
    pub remarks: Vec<(&'static str, String)>,
}

pub struct Quote {
    pub place: String,
    pub before: String,
    pub marked: String,
    pub after: String,
    pub label: String,
}

impl Card {
    pub fn of(finding: &Finding, quotes: &mut Quotes) -> Card {
        Card {
            severity: finding.severity,
            rule: finding.rule.name,
            message: sentence(&finding.message),
            quotes: finding.labels.iter().take(QUOTES_SHOWN).map(|label| Quote::of(label, quotes)).collect(),
            more_places: finding.labels.len().saturating_sub(QUOTES_SHOWN),
            remarks: remarks(finding).map(|(kind, text)| (kind, sentence(&text))).collect(),
        }
    }
}

impl Quote {
    fn of(label: &Label, quotes: &mut Quotes) -> Quote {
        let file = file_name(&quotes.map.file(label.span.file).path);
        let (line, [before, marked, after]) = quotes.around(label.span);
        let before = before.trim_start();
        let (cut, kept) = before.split_at(before.floor_char_boundary(before.len().saturating_sub(MARGIN)));
        Quote {
            place: format!("{file}:{line}"),
            before: if cut.is_empty() { String::new() } else { "...".to_owned() } + &printable(kept),
            marked: shortened(marked, MARGIN),
            after: shortened(after, MARGIN),
            label: sentence(&label.text),
        }
    }
}
