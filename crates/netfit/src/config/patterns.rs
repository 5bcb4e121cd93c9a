//! The `paths` of a table: files, folders or globs, relative to the file that holds them.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::paths::{absolute, identity};

pub struct Patterns(Vec<Pattern>);

pub struct Pattern(GlobMatcher);

impl Pattern {
    /// The error says what is wrong with `written`.
    pub fn new(written: &str, folder: &Path) -> Result<Pattern, String> {
        let folder = globset::escape(&identity(folder).to_string_lossy());
        let glob = absolute(&Path::new(&folder).join(written));
        match GlobBuilder::new(&glob.to_string_lossy()).literal_separator(true).build() {
            Ok(glob) => Ok(Pattern(glob.compile_matcher())),
            Err(error) => Err(format!("`{written}` is not a valid pattern: {}", error.kind())),
        }
    }

    pub fn is_literal(written: &str) -> bool {
        globset::escape(written) == written
    }
}

impl FromIterator<Pattern> for Patterns {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Patterns(patterns.into_iter().collect())
    }
}

impl Patterns {
    /// Whether a pattern names the file or a folder above it, as the file was given or with its links followed.
    pub fn matches(&self, file: &Path) -> bool {
        let spellings = [absolute(file), identity(file)];
        let mut candidates = spellings.iter().flat_map(|path| path.ancestors());
        candidates.any(|path| self.0.iter().any(|pattern| pattern.0.is_match(path)))
    }
}
