use super::{SyntaxError, Text};
use netfit_core::Span;

/// One simple command, as the shell would start it.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program and its arguments, expanded, split and unquoted, with wrappers such as `sudo` taken off.
    /// What cannot be expanded stays as written, as a placeholder.
    pub words: Vec<Text>,
    /// Names and values: exported variables, then the command's own assignments. The last of a name counts.
    pub environment: Vec<(Text, Text)>,
    /// The words of the command whose output is piped into this one.
    pub piped_from: Vec<Text>,
    /// What it reads, where that is known: a here-document, or the output of `cat` or `echo` through a pipe.
    pub input: Option<Text>,
    /// The file that it writes, where the content is known: `cat <<EOF >FILE`, `... | tee FILE`, `echo X >>FILE`.
    pub writes: Option<FileWrite>,
    /// The first word of each `ssh` target or `multipass exec` machine that it runs on, if not this host.
    pub host: Option<Text>,
    /// Whether it stands in a branch that may not be taken.
    pub conditional: bool,
}

#[derive(Clone, Debug)]
pub struct FileWrite {
    pub path: Text,
    pub content: Text,
    pub append: bool,
}

impl Command {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| word.rsplit('/').next().unwrap_or(word))
    }

    /// The place of the program's name.
    pub fn span(&self) -> Span {
        self.words[0].span()
    }

    pub fn variable(&self, name: &str) -> Option<&Text> {
        self.environment.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value)
    }
}

/// The commands of a script, in order. Nothing is run.
pub fn parse(_text: &Text) -> Result<Vec<Command>, SyntaxError> {
    Ok(Vec::new())
}
