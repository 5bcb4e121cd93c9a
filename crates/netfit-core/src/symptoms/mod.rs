//! Recognises known failures in the text of logs, events and error output.
//!
//! ```text
//! text -> the signs in it -> a message around each -> findings -> causes before their consequences
//! ```
//!
//! Each file in `sources` is a table of what one program or cloud says.

mod message;
mod rank;
mod sources;
mod squeezed;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use self::message::Message;
pub use self::message::REACH;
pub use self::rank::{Failure, rank};
use self::squeezed::Squeezed;
use crate::rules::Rule;
use crate::{Finding, Severity};

/// One failure as a program words it.
#[derive(Debug)]
pub struct Symptom {
    /// Fragments of the message. Any one of them has the message read.
    pub signs: &'static [&'static str],
    standing: Standing,
    read: Read,
}

/// Gives `None` for a look-alike. Failures with the same finding message are counted as one, so that message holds
/// the numbers, and no time or name of a pod.
type Read = fn(&Message) -> Option<Finding>;

#[derive(Debug)]
enum Standing {
    Cause,
    /// A failure in its own right, unless a finding of one of these rules accounts for it.
    Consequence(&'static [&'static Rule]),
    /// Says only that something stopped. It is a network failure only beside a finding of one of these rules.
    Wrapper(&'static [&'static Rule]),
}

impl Symptom {
    const fn cause(signs: &'static [&'static str], read: Read) -> Symptom {
        Symptom { signs, standing: Standing::Cause, read }
    }

    const fn consequence(
        of: &'static [&'static Rule],
        signs: &'static [&'static str],
        read: Read,
    ) -> Symptom {
        Symptom { signs, standing: Standing::Consequence(of), read }
    }

    const fn wrapper(of: &'static [&'static Rule], signs: &'static [&'static str], read: Read) -> Symptom {
        Symptom { signs, standing: Standing::Wrapper(of), read }
    }
}

/// A symptom at one place in a text.
#[derive(Debug)]
pub struct Sighting {
    pub symptom: &'static Symptom,
    pub sign: &'static str,
    /// The bytes of the text that spell the sign.
    pub at: Range<usize>,
    /// It has no label yet.
    pub finding: Finding,
}

/// The known failures whose sign starts `within` the text, in order. Up to [`REACH`] bytes around a sign are read.
pub fn find(text: &str, within: Range<usize>) -> Vec<Sighting> {
    let squeezed = Squeezed::new(text);
    let Index { searcher, signs } = &*INDEX;
    let sightings = searcher.find_iter(squeezed.as_str()).filter_map(|found| {
        let (symptom, sign) = signs[found.pattern()];
        let at = squeezed.original(found.range());
        if !within.contains(&at.start) || squeezed.splits_a_word(found.end()) {
            return None;
        }
        let finding = (symptom.read)(&Message::around(found.range(), &squeezed))?;
        Some(Sighting { symptom, sign, at, finding })
    });
    sightings.collect()
}

/// Whether the text spells a sign and nothing else.
pub fn is_sign(text: &str) -> bool {
    if text.len() > REACH {
        return false;
    }
    let squeezed = Squeezed::new(text);
    INDEX.searcher.find(squeezed.as_str()).is_some_and(|found| found.len() == squeezed.as_str().len())
}

struct Index {
    searcher: AhoCorasick,
    /// By the searcher's pattern numbers.
    signs: Vec<(&'static Symptom, &'static str)>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let signs: Vec<_> =
        sources::all().flat_map(|symptom| symptom.signs.iter().map(move |&sign| (symptom, sign))).collect();
    let searcher = AhoCorasick::new(signs.iter().map(|(_, sign)| squeezed::phrase(sign)));
    Index { searcher: searcher.expect("the signs are few and short"), signs }
});

/// What stands in a log has happened, so it is an error until [`rank`] finds its cause.
fn failure(rule: &'static Rule, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message)
}

/// A value from the message, or words to stand for it where the message was cut short.
fn or(value: Option<impl ToString>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.to_owned(), |value| value.to_string())
}
