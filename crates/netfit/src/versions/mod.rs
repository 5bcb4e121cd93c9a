//! The two versions that `diff` compares, and which cluster of one is which of the other.

mod pairing;

use std::path::{Path, PathBuf};

use netfit_core::{Cluster, Facts, FileId, NotChecked};
use netfit_formats::{Input, SourceMap, Sources};

pub use self::pairing::{Pairing, pair};
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::inputs::{self, Commit, Loaded, Selection, Subject};

/// OLD or NEW: where its files come from, and the clusters in them.
pub struct Version<'a> {
    /// The file or folder that the user named.
    root: &'a Path,
    sources: &'a dyn Sources,
    config: &'a Config,
    flags: &'a Facts,
    /// What stands before each path in the report, such as `main:`.
    prefix: String,
    selected: Vec<PathBuf>,
    pub subjects: Vec<Subject>,
    pub not_checked: Vec<NotChecked>,
}

impl<'a> Version<'a> {
    pub fn new(root: &'a Path, sources: &'a dyn Sources, config: &'a Config, flags: &'a Facts) -> Self {
        let (prefix, selected, subjects, not_checked) = Default::default();
        Version { root, sources, config, flags, prefix, selected, subjects, not_checked }
    }

    pub fn at_commit(self, reference: &str) -> Self {
        Version { prefix: format!("{reference}:"), ..self }
    }

    /// Reads more files. They may hold no cluster.
    pub fn read(&mut self, selection: Selection, map: &mut SourceMap) -> Result<()> {
        self.selected.extend(selection.inputs.iter().map(|input| input.path.clone()));
        let read = |map: &mut SourceMap| inputs::read(selection, self.sources, self.config, self.flags, map);
        let loaded = map.prefixing(&self.prefix, read);
        let Loaded { subjects, not_checked, .. } = loaded
            .map_err(|error| Error { message: format!("{}{}", self.prefix, error.message), ..error })?;
        self.subjects.extend(subjects);
        self.not_checked.extend(not_checked);
        Ok(())
    }

    /// Reads the files that a folder walk passed over, and that define a cluster in the other version.
    ///
    /// A config.yaml without a telling key is not known for one. Adding its first range must not pass for a new cluster.
    pub fn catch_up_with(&mut self, other: &Version, map: &mut SourceMap) {
        for Subject { cluster, .. } in &other.subjects {
            let wanted = other.relative(cluster.anchor.file, map);
            let is_read =
                self.clusters().flat_map(|own| &own.files).any(|&file| self.relative(file, map) == wanted);
            let passed_over =
                self.selected.iter().find(|path| self.within_root(path) == wanted).filter(|_| !is_read);
            let Some(path) = passed_over.cloned() else { continue };
            let inputs = vec![Input { path, named: true, cluster: None }];
            if let Err(error) = self.read(Selection { inputs, ..Selection::default() }, map) {
                self.not_checked
                    .push(NotChecked::new(format!("the change to {}", cluster.name), error.message));
            }
        }
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.subjects.iter().map(|subject| &subject.cluster)
    }

    /// The cluster's name as the report shows it.
    pub fn name_of(&self, cluster: &Cluster) -> String {
        format!("{}{}", self.prefix, cluster.name)
    }

    /// The path as it was read, without the prefix.
    fn path(&self, file: FileId, map: &SourceMap) -> PathBuf {
        let shown = &map.file(file).path;
        shown.to_str().and_then(|shown| shown.strip_prefix(&self.prefix)).map_or(shown.clone(), PathBuf::from)
    }

    fn relative(&self, file: FileId, map: &SourceMap) -> PathBuf {
        self.within_root(&self.path(file, map)).to_owned()
    }

    /// `name` without the folder that the user named: `old/prod.tfvars` and `new/prod.tfvars` are one cluster.
    fn short_name(&self, name: &str) -> String {
        let root = self.root.join("").display().to_string();
        let (before, path) = name.split_at(name.find(" in ").map_or(0, |at| at + " in ".len()));
        format!("{before}{}", path.strip_prefix(&root).unwrap_or(path))
    }

    fn within_root<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root).unwrap_or(path)
    }

    /// What `commit` has in place of this version, which is the work tree.
    pub fn counterpart_in(&self, commit: &Commit, map: &SourceMap) -> Selection {
        let input = |path, named| Input { path, named, cluster: None };
        let inputs = if commit.has(self.root) {
            vec![input(self.root.to_owned(), true)]
        } else if self.root.is_file() {
            // A new drop-in changes a cluster that was there before.
            let files = self.clusters().flat_map(|cluster| &cluster.files).map(|&file| self.path(file, map));
            files.filter(|file| commit.has(file)).map(|file| input(file, false)).collect()
        } else {
            // What is still there and was not walked is left out by an ignore file.
            let walked: std::collections::HashSet<_> = self.selected.iter().collect();
            let is_wanted = |file: &PathBuf| walked.contains(file) || !file.exists();
            let files =
                commit.files_under(self.root).into_iter().filter(|file| !file.ends_with(config::FILE_NAME));
            files.filter(is_wanted).map(|file| input(file, false)).collect()
        };
        Selection { inputs, ..Selection::default() }
    }

    /// Drops the clusters that lie in a submodule, which would pass for new at every run.
    pub fn leave_submodules(&mut self, commit: &Commit, map: &SourceMap) {
        self.subjects.retain(|Subject { cluster, .. }| {
            let Some(submodule) = commit.submodule_of(&map.file(cluster.anchor.file).path) else {
                return true;
            };
            let why = format!("it lies in the submodule {}", submodule.display());
            let skipped = NotChecked::new(format!("the change to {}", cluster.name), why);
            self.not_checked.push(skipped.supply("a run on that folder, with a commit of its own"));
            false
        });
    }
}
