//! What the few programs print whose output follows from their words.

use super::{Command, FileWrite, counting, joined};
use crate::syntax::Text;

pub(super) fn printed(command: &Command) -> Option<Text> {
    let arguments = &command.words[1..];
    match command.program() {
        "cat" if arguments.iter().all(|argument| *argument == "-") => command.input.clone(),
        "tee" | "envsubst" => command.input.clone(),
        "echo" => Some(echo(&command.words)),
        "printf" => printf(arguments.first()?, &arguments[1..]),
        "seq" => counting::seq(&command.words),
        _ => None,
    }
}

/// The file that `tee` writes.
pub(super) fn teed(command: &Command) -> Option<FileWrite> {
    let arguments = (command.program() == "tee").then_some(&command.words[1..])?;
    Some(FileWrite {
        path: arguments.iter().find(|argument| !argument.starts_with('-'))?.clone(),
        content: command.input.clone()?,
        append: arguments.iter().any(|argument| matches!(argument.as_str(), "-a" | "--append")),
    })
}

fn echo(words: &[Text]) -> Text {
    let is_option = |word: &&Text| {
        word.len() > 1 && word.starts_with('-') && word[1..].trim_matches(['n', 'e', 'E']).is_empty()
    };
    let (options, arguments) = words[1..].split_at(words[1..].iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let line = joined(arguments, words[0].span());
    let end = line.slice(line.len()..line.len()).replaced_by(if has('n') { "" } else { "\n" });
    Text::concat(&[if has('e') { unescaped(&line) } else { line }, end], words[0].span())
}

/// Formats with no directives but `%s` and `%d`. The format is used again while arguments are left.
fn printf(format: &Text, arguments: &[Text]) -> Option<Text> {
    const MAX_BYTES: usize = 1 << 16;
    let format = unescaped(format);
    let mut literals = format.split('%');
    let first = format.part(literals.next()?);
    let literals: Vec<&str> =
        literals.map(|literal| literal.strip_prefix(['s', 'd'])).collect::<Option<_>>()?;
    if format == "-v" || format == "--" || format.len() * arguments.len() > MAX_BYTES {
        return None;
    }
    let (mut parts, mut arguments) = (Vec::new(), arguments.iter().peekable());
    while parts.is_empty() || (!literals.is_empty() && arguments.peek().is_some()) {
        parts.push(first.clone());
        for literal in &literals {
            parts.extend(arguments.next().cloned());
            parts.push(format.part(literal));
        }
    }
    Some(Text::concat(&parts, format.span()))
}

/// `text` with `\n`, `\t` and escaped backslashes and quotes replaced.
pub(super) fn unescaped(text: &Text) -> Text {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (at, _) in text.match_indices('\\') {
        let meaning = match text.as_bytes().get(at + 1).filter(|_| at >= done) {
            Some(b'n') => "\n",
            Some(b't') => "\t",
            Some(b'\\' | b'\'' | b'"') => &text[at + 1..at + 2],
            _ => continue,
        };
        parts.extend([text.slice(done..at), text.slice(at..at + 2).replaced_by(meaning)]);
        done = at + 2;
    }
    parts.push(text.slice(done..text.len()));
    Text::concat(&parts, text.span())
}
