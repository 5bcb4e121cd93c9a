//! Shell scripts: the commands that set up a cluster, and the files that they write.

use std::path::Path;

use super::{Reader, azure, kubeadm, plugins, rancher};
use crate::syntax::Text;
use crate::syntax::shell::Command;

/// A file that a script writes, with all that it later appends.
pub struct Written {
    pub path: Text,
    pub content: Text,
    /// The machine that it is written on, if not the script's own.
    pub host: Option<String>,
}

/// False if the script has nothing of ours.
pub fn read(commands: &[Command], script: &Text, reader: &mut Reader) -> bool {
    let found_before = (reader.parts.len(), reader.rancher.len());
    let written = written_files(commands);
    for file in rancher::read_written_configs(&written, reader) {
        reader.embedded(&file.content, Path::new(file.path.as_str()));
    }
    reader.written.extend(written.iter().map(|file| file.path.clone()));

    azure::command::read(commands, reader);
    let deploys_a_template = azure::template::read_commands(commands, reader);
    for command in commands.iter().filter(|command| !command.words.is_empty()) {
        match command.program() {
            "kubeadm" => kubeadm::command(command, reader),
            "kubectl" | "helm" | "cilium" => {
                let plugin = plugins::install_command(command, reader);
                reader.add(plugin);
                if let Some(manifest) = &command.input {
                    reader.embedded(manifest, Path::new("manifest.yaml"));
                }
            }
            _ => {}
        }
    }
    rancher::read_commands(commands, script, reader);
    deploys_a_template || (reader.parts.len(), reader.rancher.len()) != found_before
}

fn written_files(commands: &[Command]) -> Vec<Written> {
    let mut files: Vec<Written> = Vec::new();
    for command in commands {
        let Some(write) = &command.writes else { continue };
        let host = command.host.as_ref().map(Text::to_string);
        match files.iter_mut().rfind(|file| write.append && *file.path == *write.path && file.host == host) {
            Some(file) => {
                let added = match command.conditional {
                    true => write.content.doubted("it is written inside a condition"),
                    false => write.content.clone(),
                };
                file.content = Text::concat(&[file.content.clone(), added], file.content.span());
            }
            None => files.push(Written { path: write.path.clone(), content: write.content.clone(), host }),
        }
    }
    files
}
