//! Finds the files that a list of paths stands for.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::{Walk, WalkBuilder};
use netfit_core::NotChecked;
use netfit_formats::Input;

use super::{Selection, is_stdin};
use crate::error::{Error, Result, cause_of};
use crate::paths;

/// The named files and the files in the named folders, each once. No path means the current folder.
pub fn walk(paths: &[PathBuf]) -> Result<Selection> {
    let mut walker = Walker::default();
    if paths.is_empty() {
        walker.add_folder(Path::new("."), ".");
    }
    for path in paths {
        if !is_stdin(path) && is_folder(path)? {
            walker.add_folder(path, "");
        } else {
            walker.add_file(path, true);
        }
    }
    Ok(walker.selection)
}

fn is_folder(path: &Path) -> Result<bool> {
    let metadata = fs::metadata(path).map_err(|error| Error::at(path.display(), cause_of(&error)))?;
    Ok(metadata.is_dir())
}

#[derive(Default)]
struct Walker {
    selection: Selection,
    /// Where each file stands among the inputs.
    seen: HashMap<PathBuf, usize>,
}

impl Walker {
    fn add_file(&mut self, path: &Path, named: bool) {
        let inputs = &mut self.selection.inputs;
        match self.seen.entry(paths::identity(path)) {
            Entry::Occupied(index) => inputs[*index.get()].named |= named,
            Entry::Vacant(index) => {
                index.insert(inputs.len());
                inputs.push(Input { path: path.to_owned(), named, cluster: None });
            }
        }
    }

    /// `unwritten` is the start of each path that the user did not write, and so should not see.
    fn add_folder(&mut self, folder: &Path, unwritten: &str) {
        for entry in entries(folder) {
            match entry {
                // Opening a pipe or a device that merely lies in the folder could block for ever.
                Ok(entry) if !entry.path().is_file() => {}
                Ok(entry) => {
                    self.add_file(entry.path().strip_prefix(unwritten).unwrap_or(entry.path()), false)
                }
                Err(error) => self.selection.not_checked.extend(unreadable(&error, folder)),
            }
        }
    }
}

fn entries(folder: &Path) -> Walk {
    // Ignore files above the folder count only within its repository, and the user's global one never does:
    // a checkout gives the same report on every machine.
    let in_repository = paths::repository_root(&paths::absolute(folder)).is_some();
    WalkBuilder::new(folder)
        .hidden(false)
        .git_global(false)
        .parents(in_repository)
        .require_git(in_repository)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build()
}

/// A bad pattern in an ignore file hides nothing from the walk, so only failures to read are told.
fn unreadable(error: &ignore::Error, folder: &Path) -> Option<NotChecked> {
    let path = match error {
        ignore::Error::WithPath { path, .. } => path,
        _ => folder,
    };
    Some(NotChecked::new(
        path.display().to_string(),
        format!("it cannot be read: {}", error.io_error()?.kind()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    fn walked(root: &Path, paths: &[&str]) -> Vec<(String, bool)> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| root.join(path)).collect();
        let name = |input: &Input| input.path.strip_prefix(root).unwrap().display().to_string();
        walk(&paths).unwrap().inputs.iter().map(|input| (name(input), input.named)).collect()
    }

    #[test]
    fn hidden_folders_are_read_in_order_but_not_git_or_ignored_files() {
        let folder = folder_with(&[
            ("b", ""),
            ("a", ""),
            (".github/ci.yml", ""),
            (".git/config", ""),
            (".gitignore", "built/"),
            ("built/c", ""),
        ]);
        let names: Vec<String> = walked(folder.path(), &[""]).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, [".github/ci.yml", ".gitignore", "a", "b"]);
    }

    #[test]
    fn a_file_given_twice_is_read_once_and_counts_as_named() {
        let folder = folder_with(&[("in/a", "")]);
        assert_eq!(walked(folder.path(), &["in", "in/../in/a", "in/a"]), [("in/a".to_owned(), true)]);
    }

    #[test]
    fn an_ignore_file_above_the_repository_hides_nothing() {
        let folder =
            folder_with(&[(".gitignore", "*"), ("repo/.git/HEAD", ""), ("repo/a", ""), ("plain/b", "")]);
        assert_eq!(walked(folder.path(), &["repo", "plain"]).len(), 2);
    }
}
