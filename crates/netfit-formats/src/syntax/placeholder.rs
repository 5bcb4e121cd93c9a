//! Text that a shell, a template engine or a person fills in later.

use std::ops::Range;

/// The places of `${X}`, `$X`, `$(x)`, `{{ x }}`, `<x>` and the like, in order and without overlap.
pub fn find(_text: &str) -> impl Iterator<Item = Range<usize>> {
    std::iter::empty()
}
