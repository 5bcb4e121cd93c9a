use super::{Node, SyntaxError, Text};
/// The documents in `text`, empty ones left out.
pub fn parse(_text: &Text) -> Result<Vec<Node>, SyntaxError> {
    Ok(Vec::new())
}
