//! Syntaxes, with no knowledge of what the text configures. Everything parsed keeps its place in the file.

pub mod json;
pub mod placeholder;
pub mod shell;
mod text;
mod tree;
pub mod unit;
pub mod yaml;

use netfit_core::Span;

pub use text::Text;
pub use tree::Node;

/// The deepest nesting that any parser follows.
pub const MAX_DEPTH: usize = 64;

/// Text that its parser cannot read, or that passes a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    pub at: Span,
    pub cause: String,
}
