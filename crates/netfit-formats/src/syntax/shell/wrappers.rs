//! Programs that only start another: `sudo`, `env`, `ssh`, `bash -c` and the like.

use super::{Command, joined, program_name};
use crate::syntax::Text;

const DROPPED_BY_SUDO: &str = "`sudo` passes a variable on only if it is set after `sudo`, or with `sudo -E`";

/// Text that a command has a new shell run.
pub(super) struct Inner {
    pub script: Text,
    pub arguments: Vec<Text>,
    /// Whether the script is the command's input, which its commands then cannot read.
    pub is_input: bool,
}

/// Takes the wrappers off `command`, and gives the script that it runs if that is known.
pub(super) fn unwrap(command: &mut Command) -> Option<Inner> {
    let words = command.words.clone();
    let mut words = &words[..];
    let inner = loop {
        let arguments = &words[1..];
        let wrapped = match program_name(&words[0]) {
            "sudo" | "doas" | "$SUDO" | "${SUDO}" => match sudo(command, arguments) {
                [] => break from_input(command, &[]),
                wrapped => wrapped,
            },
            "env" => assignments(command, operands(arguments, "uC", &["--unset", "--chdir"])),
            "exec" | "nohup" | "time" | "setsid" | "nice" => operands(arguments, "an", &[]),
            "command" if arguments.first().is_some_and(|first| !first.starts_with('-')) => arguments,
            "sshpass" => operands(arguments, "pfd", &[]),
            "timeout" => operands(arguments, "sk", &["--signal", "--kill-after"]).get(1..).unwrap_or(&[]),
            "multipass" => multipass(command, arguments),
            "ssh" => break ssh(command, arguments),
            "sh" | "bash" | "dash" | "ash" | "zsh" | "su" => break shell(command, arguments),
            _ => break None,
        };
        if wrapped.is_empty() {
            break None;
        }
        words = wrapped;
    };
    command.words = words.to_vec();
    inner
}

/// What follows the options. Those with one of the letters `short` or the names `long` take a value.
fn operands<'a>(mut words: &'a [Text], short: &str, long: &[&str]) -> &'a [Text] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        if *option == "--" {
            return &words[1..];
        }
        let takes_next = match option.starts_with("--") {
            true => long.contains(&option.as_str()),
            false => option.find(|letter| short.contains(letter)) == Some(option.len() - 1),
        };
        words = words.get(1 + usize::from(takes_next)..).unwrap_or(&[]);
    }
    words
}

/// Moves leading `NAME=value` words into the environment.
fn assignments<'a>(command: &mut Command, words: &'a [Text]) -> &'a [Text] {
    let before = command.environment.len();
    command.environment.extend(words.iter().map_while(Text::as_assignment));
    &words[command.environment.len() - before..]
}

fn sudo<'a>(command: &mut Command, arguments: &'a [Text]) -> &'a [Text] {
    let rest = operands(arguments, "ugpCDRTUh", &["--user", "--group", "--chdir"]);
    let preserves = |option: &Text| match option.strip_prefix("--") {
        Some(long) => long.starts_with("preserve-env"),
        None => option.starts_with('-') && option.contains('E'),
    };
    // The machine's sudoers file has the last word, so the variables are doubted and not dropped.
    if !arguments[..arguments.len() - rest.len()].iter().any(preserves) {
        command.environment.iter_mut().for_each(|(_, value)| *value = value.doubted(DROPPED_BY_SUDO));
    }
    assignments(command, rest)
}

fn move_to(command: &mut Command, host: &Text) {
    command.host = Some(host.clone());
    command.environment.clear();
}

fn multipass<'a>(command: &mut Command, arguments: &'a [Text]) -> &'a [Text] {
    let after_options = |words| operands(words, "d", &["--working-directory"]);
    let Some((_, rest)) = arguments.split_first().filter(|(verb, _)| **verb == "exec") else { return &[] };
    let Some((machine, rest)) = after_options(rest).split_first() else { return &[] };
    move_to(command, machine);
    after_options(rest)
}

fn ssh(command: &mut Command, arguments: &[Text]) -> Option<Inner> {
    let after_options = |words| operands(words, "BbcDEeFIiJLlmOoPpQRSWw", &[]);
    let mut rest = after_options(arguments);
    while rest.len() > 1 && stands_for_options(&rest[0]) {
        rest = after_options(&rest[1..]);
    }
    let (host, rest) = rest.split_first()?;
    let inner = match after_options(rest) {
        [] => from_input(command, &[])?,
        remote => Inner { script: joined(remote, host.span()), arguments: Vec::new(), is_input: false },
    };
    move_to(command, host);
    Some(inner)
}

/// `$SSH_OPTS` and the like.
fn stands_for_options(word: &str) -> bool {
    word.starts_with('$') && ["opt", "args", "flags"].iter().any(|name| word.to_lowercase().contains(name))
}

fn shell(command: &Command, arguments: &[Text]) -> Option<Inner> {
    let has = |word: &Text, letter| word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
    let rest = operands(arguments, "o", &[]);
    let options = &arguments[..arguments.len() - rest.len()];
    if options.iter().any(|option| has(option, 'c')) {
        // In `sh -c "$(curl ...)" - server` there is nothing to read, and the arguments matter.
        let script = rest.first().filter(|script| !script.starts_with("$("))?.clone();
        return Some(Inner { script, arguments: rest.get(2..).unwrap_or(&[]).to_vec(), is_input: false });
    }
    let reads_input = rest.is_empty() || options.iter().any(|option| has(option, 's'));
    from_input(command, rest).filter(|_| reads_input)
}

fn from_input(command: &Command, arguments: &[Text]) -> Option<Inner> {
    Some(Inner { script: command.input.clone()?, arguments: arguments.to_vec(), is_input: true })
}
