//! Text that a shell, a template engine or a person fills in later.

use std::ops::Range;

/// The longest `<name>`, and how far to look for a closing bracket once one was missing. Keeps the search linear.
const SHORT_REACH: usize = 128;

/// The places of `${X}`, `$X`, `$(x)`, `{{ x }}`, `<x>` and the like, in order and without overlap.
///
/// Of a bracket that is never closed, only the opening counts.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    Placeholders { bytes: text.as_bytes(), at: 0, reach: usize::MAX }
}

/// The length of a short placeholder that starts exactly at `start`.
pub(super) fn starting_at(text: &str, start: usize) -> Option<usize> {
    Placeholders { bytes: text.as_bytes(), at: start, reach: SHORT_REACH }.length_at(start)
}

struct Placeholders<'a> {
    bytes: &'a [u8],
    at: usize,
    reach: usize,
}

impl Iterator for Placeholders<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let may_open = |byte: &u8| matches!(byte, b'$' | b'{' | b'<' | b'%' | b'`' | b'_' | b'@' | b'#');
            let start = self.at + self.bytes[self.at..].iter().position(may_open)?;
            let length = self.length_at(start);
            self.at = start + length.unwrap_or(1);
            if length.is_some() {
                return Some(start..self.at);
            }
        }
    }
}

impl Placeholders<'_> {
    fn length_at(&mut self, start: usize) -> Option<usize> {
        let rest = &self.bytes[start..];
        let near = &rest[..rest.len().min(self.reach)];
        let before = start.checked_sub(1).map(|index| self.bytes[index]);
        let closed = match rest {
            [b'{', b'%', ..] => through(near, 2, b"%}"),
            [b'<', b'%', ..] => through(near, 2, b"%>"),
            [b'$' | b'%' | b'{', b'{', ..] => balanced(near, b'{', b'}'),
            [b'$', b'(', ..] => balanced(near, b'(', b')'),
            [b'$', b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'!' | b'$', ..] => return Some(2),
            [b'$', name @ ..] => return name_length(name).map(|length| length + 1),
            [b'`', ..] => return through(rest, 1, b"`"),
            [b'<', ..] if before != Some(b'<') => return angled(rest),
            // makejinja's delimiters, in templates for files that have `{{ }}` of their own.
            [b'#', b'{', b' ', ..] => return through(&rest[..rest.len().min(SHORT_REACH)], 2, b"}#"),
            [b'#', b'%', b' ' | b'-', ..] => return through(&rest[..rest.len().min(SHORT_REACH)], 2, b"%#"),
            [b'#', b'{', ..] => return enclosed_name(rest, 2, b'}'),
            // `%C3%A9` is an escaped URL.
            [b'%', a, b, b'%', ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => return None,
            [mark @ (b'%' | b'@'), ..] => return enclosed_name(rest, 1, *mark),
            [b'_', b'_', first, ..] if first.is_ascii_alphabetic() => {
                return through(&rest[..name_length(&rest[..rest.len().min(SHORT_REACH)])?], 2, b"__");
            }
            _ => return None,
        };
        if closed.is_none() {
            self.reach = SHORT_REACH;
        }
        closed.or(Some(2))
    }
}

/// The length of the variable name that `bytes` start with.
pub(super) fn name_length(bytes: &[u8]) -> Option<usize> {
    let length = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    (length > 0 && !bytes[0].is_ascii_digit()).then_some(length)
}

fn enclosed_name(bytes: &[u8], opening: usize, closing: u8) -> Option<usize> {
    let end = opening + name_length(&bytes[opening..])?;
    (bytes.get(end) == Some(&closing)).then_some(end + 1)
}

fn through(bytes: &[u8], opening: usize, closing: &[u8]) -> Option<usize> {
    let inside = bytes[opening..].windows(closing.len()).position(|window| window == closing)?;
    Some(opening + inside + closing.len())
}

fn balanced(bytes: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut depth = 0;
    let last = bytes.iter().position(|&byte| {
        depth += i64::from(byte == open) - i64::from(byte == close);
        byte == close && depth == 0
    })?;
    Some(last + 1)
}

/// `<your range>`, but not the redirections in `<in >out`.
fn angled(bytes: &[u8]) -> Option<usize> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let fits = |byte: &&u8| is_letter(byte) || b" _-./:,()".contains(byte);
    let name = &bytes[1..=bytes[1..].iter().take(SHORT_REACH).take_while(fits).count()];
    let is_name = is_letter(name.first()?) && !name.ends_with(b" ") && !name.ends_with(b" 2");
    (is_name && bytes.get(name.len() + 1) == Some(&b'>')).then_some(name.len() + 2)
}

#[cfg(test)]
mod tests {
    fn found(text: &str) -> Vec<&str> {
        super::find(text).map(|range| &text[range]).collect()
    }

    #[test]
    fn finds_each_form_whole() {
        let forms = "${X}|${X:-${Y}}|$X_1|$1|$(a $(b))|`a b`|{{ x }}|{{ {'a': {}} }}|${{ x }}|{% if x %}|<%= x %>|\
                     %{ if x }|<your range>|<réseau (LAN)>|%X%|__POD_CIDR__|@X@|#{x}|#{ x.y }#|#% if x %#";
        for form in forms.split('|') {
            assert_eq!(found(&format!("é={form}/16")), [form]);
        }
    }

    #[test]
    fn leaves_ordinary_values() {
        let values = r#"fe80::1%eth0|memory.available<5%,nodefs.available<10%|a@b.c|{"a":{"b":1}}|^eth.*$|%C3%A9|cat <<EOF>f|sort <in >out|a__b|<"#;
        for value in values.split('|') {
            assert_eq!(found(value), [""; 0], "{value}");
        }
    }

    #[test]
    fn an_unclosed_bracket_hides_nothing() {
        assert_eq!(found("${A ${B} $C"), ["${", "${B}", "$C"]);
    }
}
