//! Puts a draft on the disk.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::draft::Changed;
use crate::error::{Error, Result, cause_of};

/// Replaces each file in one step, and none before all are ready and known to be as they were read.
pub fn all_or_none(files: &BTreeMap<PathBuf, Changed>) -> Result<()> {
    let failure = |file: &Changed, error: io::Error| Error::at(file.name.display(), cause_of(&error));
    let untouched = |file: &Changed, error: io::Error| failure(file, error).note("no file was changed");
    let stage =
        |(path, file): (&PathBuf, &Changed)| staged(path, &file.new).map_err(|error| untouched(file, error));
    let copies = files.iter().map(stage).collect::<Result<Vec<_>>>()?;
    for (path, file) in files {
        if fs::read(path).map_err(|error| untouched(file, error))? != file.old {
            return Err(untouched(file, io::Error::other("it changed while netfit was running")));
        }
    }
    for (done, ((path, file), copy)) in files.iter().zip(copies).enumerate() {
        if let Err(refusal) = copy.persist(path) {
            return Err(files.iter().take(done).fold(failure(file, refusal.error), restore));
        }
    }
    Ok(())
}

/// Half of a fix can be worse than none.
fn restore(error: Error, (path, file): (&PathBuf, &Changed)) -> Error {
    match staged(path, &file.old).and_then(|copy| Ok(copy.persist(path)?)) {
        Ok(_) => error.note(format!("{} was put back as it was", file.name.display())),
        Err(cause) => error.note(format!("{} keeps its edits: {}", file.name.display(), cause_of(&cause))),
    }
}

/// A file beside `path`, with its owner and mode, that can take its place.
fn staged(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let original = fs::metadata(path)?;
    let mut copy = NamedTempFile::with_prefix_in(".netfit", path.with_file_name(""))?;
    copy.write_all(content)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(copy.as_file(), Some(original.uid()), Some(original.gid()))
            .map_err(|error| io::Error::other(format!("its owner cannot be kept: {}", cause_of(&error))))?;
    }
    copy.as_file().set_permissions(original.permissions())?;
    copy.as_file().sync_all()?;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_if_one_file_has_changed_since_it_was_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = |(name, content): (&str, &str)| {
            let path = folder.path().join(name);
            fs::write(&path, content).unwrap();
            (path, Changed { name: name.into(), old: "old".into(), new: "new".into() })
        };
        let files = BTreeMap::from([("a", "old"), ("b", "someone's")].map(file));

        assert_eq!(all_or_none(&files).unwrap_err().message, "b: it changed while netfit was running");
        let contents: Vec<_> = files.keys().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert_eq!(contents, ["old", "someone's"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "no temporary file is left");
    }
}
