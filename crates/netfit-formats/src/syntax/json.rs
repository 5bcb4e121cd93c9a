use super::{Node, SyntaxError, Text};
/// The values in `text`: one, or several in a row as appended `kubectl` output has them.
pub fn parse(_text: &Text) -> Result<Vec<Node>, SyntaxError> {
    Ok(Vec::new())
}
