//! Network settings that a script spells out, and that a slip of the shell keeps from their program.

use netfit_core::misspelling::is_network_setting;
use netfit_core::rules::shared::ignored_setting;
use netfit_core::self_managed::SelfManaged;
use netfit_core::{Finding, Origin, Outcome};

use crate::flags::quoted_words;
use crate::part::{ANY_INSTALLER, Part, Rank};
use crate::syntax::Text;
use crate::syntax::shell::Command;

const INSTALL_ARGUMENTS: &str = "INSTALL_K3S_EXEC";

pub fn read(commands: &[Command]) -> Option<Part> {
    let commands: Vec<&Command> = commands.iter().filter(|command| !command.words.is_empty()).collect();
    let mut outcome = Outcome::default();
    for (index, command) in commands.iter().enumerate() {
        outcome.findings.extend(cut_off(command));
        outcome.findings.extend(typeset(command));
        outcome.findings.extend(commands.get(index + 1).and_then(|next| given_to_download(command, next)));
    }
    let at = outcome.findings.first()?.labels.first()?.span;
    Some(Part::self_managed(Rank::Detail, at, ANY_INSTALLER, SelfManaged::default(), outcome))
}

/// Flags that start a command of their own. After a syntax error, lines are read alone, so that proves nothing.
fn cut_off(command: &Command) -> Option<Finding> {
    let words = (command.words[0].starts_with("--") && !command.conditional).then_some(&command.words)?;
    let finding = lost(words, "the shell takes this line for a new command")?;
    Some(finding.help("end each line above it with a backslash, with no space or comment after it"))
}

/// Word processors and blogs turn `--` into a dash, and straight quotes into curly ones.
fn typeset(command: &Command) -> Option<Finding> {
    if !["kubeadm", "k3s", "rke2", "sh", "bash"].contains(&command.program()) {
        return None;
    }
    let handed_on = command.variable(INSTALL_ARGUMENTS).map(quoted_words).unwrap_or_default();
    let words = command.words.iter().chain(&handed_on);
    let words: Vec<Text> = words.filter(|word| word.starts_with(['–', '—', '“', '”'])).cloned().collect();
    Some(
        lost(&words, "this starts with a typographic dash or quote")?
            .help("type `--` and `\"` again by hand"),
    )
}

/// `INSTALL_K3S_EXEC=... curl ... | sh`
fn given_to_download(download: &Command, shell: &Command) -> Option<Finding> {
    let is_piped = shell.piped_from.first().is_some_and(|program| program.span() == download.span());
    if !is_piped || !["curl", "wget"].contains(&download.program()) {
        return None;
    }
    let arguments =
        download.variable(INSTALL_ARGUMENTS).filter(|_| shell.variable(INSTALL_ARGUMENTS).is_none())?;
    let finding = lost(&quoted_words(arguments), "the install script does not get this variable")?;
    Some(finding.help(format!("set {INSTALL_ARGUMENTS} after the `|`, right before `{}`", shell.program())))
}

/// A finding on the first of `words` that is a network flag.
fn lost(words: &[Text], why: &str) -> Option<Finding> {
    words.iter().find_map(|word| {
        let flag = word.trim_start_matches(|character: char| !character.is_ascii_alphanumeric());
        let name =
            flag.split('=').next().filter(|name| flag.len() < word.len() && is_network_setting(name))?;
        Some(ignored_setting::finding(name, &Origin::Literal(word.span()), why))
    })
}
