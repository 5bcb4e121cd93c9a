//! Shell prompts in text that was pasted from a terminal.

use super::Text;

/// What was typed on `line`, if it starts with a prompt: `$ `, `user@host:~$ ` or `[root@host ~]# `.
pub(super) fn typed(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t']);
    let (prefix, rest) = line.split_once(['$', '#', '❯'])?;
    let is_prompt = match prefix.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')) {
        Some(inside) => inside.split(' ').next().is_some_and(is_login),
        None if prefix.is_empty() => !line.starts_with('#'),
        None => prefix.split_once(':').is_some_and(|(login, folder)| {
            is_login(login) && folder.starts_with(['~', '/']) && !folder.trim_end().contains(' ')
        }),
    };
    let typed = rest.strip_prefix([' ', '\t']).or(rest.trim().is_empty().then_some(rest))?;
    is_prompt.then_some(typed)
}

fn is_login(text: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    text.split_once('@').is_some_and(|(user, host)| is_name(user) && is_name(host))
}

/// `text` without the commands above it that printed it, and without the prompt below it.
pub(super) fn output(text: &Text) -> Text {
    let mut output = text.as_str();
    let (mut offset, mut continued) = (0, false);
    for line in text.split_inclusive('\n') {
        offset += line.len();
        if continued || typed(line).is_some() {
            continued = line.trim_end().ends_with(['\\', '|']);
            output = &text[offset..];
        } else if !line.trim().is_empty() {
            break;
        }
    }
    match output.trim_end().rsplit_once('\n') {
        Some((above, last)) if !last.starts_with(' ') && typed(last) == Some("") => {
            text.part(&output[..=above.len()])
        }
        _ => text.part(output),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_prompts_from_code() {
        for prompt in ["$ ", "me@box:~$ ", "root@node-1:/etc# ", "[root@box ~]# ", "pi@pi:~ $ "] {
            assert_eq!(typed(&format!("{prompt}ls")), Some("ls"), "{prompt}");
        }
        for code in ["# ls", "$SUDO ls", "scp a me@box:~ # copy", "a: $ b", "me@box: x # y"] {
            assert_eq!(typed(code), None, "{code}");
        }
    }
}
