//! A span as other programs want it.

use std::path::Path;

use netfit_core::Span;
use netfit_formats::{Position, SourceMap};

pub struct Region<'a> {
    /// Without a leading `./`, since code hosts match it against the repository's paths.
    pub file: &'a Path,
    pub start: Position,
    /// Just after its last character.
    pub end: Position,
}

impl Region<'_> {
    pub fn of(span: Span, map: &SourceMap) -> Region<'_> {
        let (source, range) = (map.file(span.file), span.range());
        // A span that takes in its line's end does not reach the next line.
        let length = source.text.get(range.clone()).map_or(0, |text| text.trim_end().len());
        Region {
            file: source.path.strip_prefix(".").unwrap_or(&source.path),
            start: source.position(range.start),
            end: source.position(range.start + length),
        }
    }
}
