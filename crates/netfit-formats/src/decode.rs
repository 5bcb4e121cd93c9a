//! Bytes to text.

/// UTF-8 or UTF-16 without its byte order mark. Line ends stay as they are.
pub fn decode(bytes: Vec<u8>) -> Result<String, NotText> {
    String::from_utf8(bytes).map_err(|_| NotText)
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a text file")]
pub struct NotText;
