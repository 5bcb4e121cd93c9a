//! What the values of ARM's and Terraform's expressions have in common.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use netfit_core::Span;

use super::Text;

/// Members are shared, so a small file can describe a huge value. Its measure is kept to refuse that.
#[derive(Clone, Debug)]
pub struct Members<T> {
    members: Arc<[T]>,
    pub(super) at: Span,
    pub(super) weight: usize,
    pub(super) depth: usize,
}

impl<T> Members<T> {
    pub(super) fn new(members: Vec<T>, at: Span, measure: impl Fn(&T) -> (usize, usize)) -> Self {
        let (weight, depth) = (members.iter().map(measure))
            .fold((0_usize, 0), |sum, (weight, depth)| (sum.0.saturating_add(weight), depth.max(sum.1)));
        Members { members: members.into(), at, weight, depth: depth + 1 }
    }
}

impl<T> Deref for Members<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.members
    }
}

/// A name for an unknown result, which is the same wherever `operation` has the same operands.
pub fn derived_name(operation: &str, operands: &[impl Display]) -> String {
    let mut hasher = DefaultHasher::new();
    operands.iter().for_each(|operand| operand.to_string().hash(&mut hasher));
    format!("{}-{:08x}", operation.to_ascii_lowercase(), hasher.finish() as u32)
}

/// The parts as one text. It is written at `at`, unless one part is all of it.
pub fn joined(parts: &[Text], at: Span) -> Text {
    let text = Text::concat(parts, at);
    if parts.iter().filter(|part| !part.is_empty()).count() > 1 { text.placed_at(at) } else { text }
}
