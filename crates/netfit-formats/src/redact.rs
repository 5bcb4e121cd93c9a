//! Keeps secrets out of reports.
//!
//! A line is judged alone and in no particular syntax, so the search goes by names and by the shapes of tokens.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::syntax::placeholder;

/// A name with one of these in it holds a secret.
const SECRET_NAMES: &[&str] = &["token", "passw", "passphrase", "secret", "credential", "authorization"];
/// So does a name that ends in one of these.
const SECRET_ENDINGS: &[&str] = &["key", "keys", "keydata", "key-data", "pass", "pwd", "psk", "vpn-auth"];
/// These only say where a secret is, or how long it lasts.
const HARMLESS_ENDINGS: &[&str] = &["file", "path", "dir", "ttl", "name", "hash", "ref", "bypass"];

/// Secrets that need no name: text that such a line has, and the pattern whose group is the secret.
/// A pattern is compiled only once a line has its text.
static SHAPES: [(&str, LazyLock<Regex>); 5] = [
    ("://", LazyLock::new(|| pattern(r#"://[^\s/:@"']*:([^\s/"']+)@"#))),
    ("earer ", LazyLock::new(|| pattern(r"[Bb]earer +([\w.~+/=-]+)"))),
    ("K10", LazyLock::new(|| pattern(r#"\b(K10\w+::[^\s"'\\,]+)"#))),
    ("eyJ", LazyLock::new(|| pattern(r"\b(eyJ[\w-]+\.[\w-]+\.[\w-]*)"))),
    ("sig=", LazyLock::new(|| pattern(r"[?&]sig=([\w%+/=]+)"))),
];

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the patterns are valid")
}

/// `line` with each byte of a token, password or key replaced by `*`, so that offsets into it stay right.
pub fn mask_secrets(line: &str) -> String {
    let mut masked = line.as_bytes().to_vec();
    let mut mask = |secret: Range<usize>| {
        if !is_reference(&line[secret.clone()]) {
            masked[secret].fill(b'*');
        }
    };
    let on_k3s_line = ["k3s", "rke2"].iter().any(|program| line.contains(program));
    let mut done = 0;
    for name in names(line) {
        let word = &line[name.clone()];
        if name.start < done {
            continue;
        } else if is_bootstrap_token(word) {
            mask(name);
        } else if (is_secret_name(word) || (word == "-t" && on_k3s_line))
            && let Some(value) = value_after(line, name)
        {
            done = value.end;
            mask(value);
        }
    }
    for (_, shape) in SHAPES.iter().filter(|(sign, _)| line.contains(sign)) {
        shape
            .captures_iter(line.as_bytes())
            .filter_map(|found| found.get(1))
            .for_each(|found| mask(found.range()));
    }
    String::from_utf8_lossy(&masked).into_owned()
}

fn names(line: &str) -> impl Iterator<Item = Range<usize>> {
    let names = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    names.filter(|name| !name.is_empty()).map(|name| {
        let start = name.as_ptr().addr() - line.as_ptr().addr();
        start..start + name.len()
    })
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    (SECRET_NAMES.iter().any(|part| name.contains(part)) || ends_in(SECRET_ENDINGS))
        && !ends_in(HARMLESS_ENDINGS)
}

/// kubeadm's `abcdef.0123456789abcdef`.
fn is_bootstrap_token(word: &str) -> bool {
    let is_part = |part: &str, length| {
        part.len() == length && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    word.split_once('.').is_some_and(|(id, secret)| is_part(id, 6) && is_part(secret, 16))
}

/// `$TOKEN` or `{{ token }}`, but not `${TOKEN:-fallback}` or `$(echo ...)`, which may hold the secret itself.
fn is_reference(value: &str) -> bool {
    let may_hold_it = value.starts_with(['$', '`'])
        && (value.contains(":-") || value.contains(":=") || value.contains("echo "));
    placeholder::find(value).next() == Some(0..value.len()) && !may_hold_it && !value.contains("default(")
}

/// The place of the value that is given to the key, flag or variable at `name`, without its quotes.
fn value_after(line: &str, name: Range<usize>) -> Option<Range<usize>> {
    let is_flag = line[name.clone()].starts_with('-');
    let after_name = line[name.end..].trim_start_matches(['\\', '"', '\'']);
    let separator = after_name.trim_start();
    let (value, is_yaml) = match separator.as_bytes().first()? {
        b'=' if after_name.starts_with("= ") => return None,
        b'=' => (separator[1..].trim_start(), false),
        b':' if separator.starts_with("://") => return None,
        b':' => (separator[1..].trim_start(), separator.starts_with(": ")),
        b',' if is_flag => (separator[1..].trim_start(), false),
        _ if is_flag && separator.len() < after_name.len() && !separator.starts_with("--") => {
            (separator, false)
        }
        _ => (paired_value(after_name)?, false),
    };
    let value = paired_value(value).unwrap_or(value);
    let start = line.len() - value.len();
    let escapes = value.len() - value.trim_start_matches('\\').len();
    let (opening, length) = match value[escapes..].chars().next()? {
        quote @ ('"' | '\'') => (escapes + 1, quoted_length(&value[escapes + 1..], quote, escapes)),
        '{' if !value.starts_with("{{") => return None,
        '[' => (1, value.find(']').unwrap_or(value.len()) - 1),
        _ => (0, bare_length(value, &line[..name.start], is_yaml)),
    };
    Some(start + opening..start + opening + length)
}

/// What follows the key in `, "value": x` or `{"value": x}`, as Kubernetes' `env` and ARM's parameters have it.
fn paired_value(text: &str) -> Option<&str> {
    let key = text.strip_prefix([',', '{'])?.trim_start_matches([' ', '\\', '"']);
    let rest = key.strip_prefix("value").or(key.strip_prefix("defaultValue"))?;
    Some(rest.trim_start_matches(['\\', '"']).strip_prefix(':')?.trim_start())
}

/// The length up to the quote that has as many backslashes before it as the opening one.
fn quoted_length(inside: &str, quote: char, escapes: usize) -> usize {
    let mut quotes = inside.match_indices(quote).map(|(at, _)| at);
    while let Some(at) = quotes.next() {
        let backslashes = at - inside[..at].trim_end_matches('\\').len();
        if quote == '\'' && inside[at + 1..].starts_with('\'') {
            quotes.next();
        } else if backslashes % (2 * escapes + 2) == escapes {
            return at - escapes;
        }
    }
    inside.len()
}

/// A YAML value on a line of its own may hold anything. Any other ends where the next setting could start.
fn bare_length(value: &str, before_name: &str, is_yaml: bool) -> usize {
    if is_yaml && before_name.trim_start_matches([' ', '\t', '-', '#']).is_empty() && !value.contains("\\n") {
        return value.split(" #").next().unwrap_or(value).trim_end().len();
    }
    let scheme = ["Bearer ", "Basic ", "token "].into_iter().find(|scheme| value.starts_with(scheme));
    let reference = placeholder::find(value).next().filter(|found| found.start == 0);
    let skipped = scheme.map(str::len).or(reference.map(|found| found.end)).unwrap_or(0);
    let ends_here = |&(at, character): &(usize, char)| match character {
        '\\' => value[at + 1..].starts_with(['"', 'n', '\\']),
        ',' | '}' | ']' | ';' => value[at + 1..].chars().next().is_none_or(|next| " \"\\}]".contains(next)),
        _ => character.is_whitespace() || "\"'".contains(character),
    };
    value.char_indices().filter(|(at, _)| *at >= skipped).find(ends_here).map_or(value.len(), |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::mask_secrets;

    /// Each line has its secrets between `«` and `»`, and nothing else may be masked.
    const LINES: &str = r#"
token: «a b,é» # cluster-cidr: 10.0.0.0/8
agent-token: '«it''s»'
{token: «abc», cluster-cidr: 10.42.0.0/16}
{"secret":"«a\"b»","clusterSubnet":"10.0.0.0/8","keyData":"«ssh-rsa AAA»","maxPods":30}
"k3s.io/node-args": "[\"server\",\"--token\",\"«abc»\",\"--cluster-cidr\",\"10.42.0.0/16\"]"
"env": "{\"K3S_TOKEN\":\"«abc»\",\"A\":\"1\"}"
"config": "token: «abc»\ncluster-cidr: 10.42.0.0/16\n"
curl -sfL https://get.k3s.io | K3S_TOKEN=«abc» sh -s - -t «def» --token «ghi» --node-ip 10.0.0.1
INSTALL_K3S_EXEC="--token «abc» --agent-token='«d e»' --cluster-cidr=10.42.0.0/16"
	'--token=«abc»' '--token' '«def»' '--cluster-cidr=10.42.0.0/16' \
K3S_TOKEN= k3s server --secrets-encryption --cluster-cidr 10.42.0.0/16
kubeadm init --certificate-key «0a1b» --pod-network-cidr 10.244.0.0/16 «abcdef.0123456789abcdef»
--datastore-endpoint="mysql://u:«p@w»@tcp(10.0.0.9:3306)/db" --service-cidr=10.43.0.0/16
--server https://10.0.0.1:6443/a@b --x postgres://u:«pw»@h,10.0.0.0/8,a@b
curl -H "Authorization: «Bearer abc»" -d «eyJhbGc.eyJzdWI.c2ln» «K10abc::server:def» 10.0.0.0/8
- {name: K3S_TOKEN, value: «abc»}
"adminPassword": {"value": "«abc»"}, "cidr": {"value": "10.0.0.0/8"}
client_secret = "«abc»"
--token $TOKEN --token "${TOKEN}" --token $(cat /a) --token-file /etc/token --token=«${T:-abc}»
token: "{{ k3s_token }}"
ssh -t host --max-pods 110
"#;

    #[test]
    fn masks_secrets_and_nothing_else() {
        for marked in LINES.lines() {
            let parts = marked.split(['«', '»']).enumerate();
            let stars = |(index, part): (usize, &str)| {
                if index % 2 == 1 { "*".repeat(part.len()) } else { part.into() }
            };
            assert_eq!(mask_secrets(&marked.replace(['«', '»'], "")), parts.map(stars).collect::<String>());
        }
    }
}
