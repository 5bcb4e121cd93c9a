//! Text back to bytes.

use super::{EditError, Result};

const BOM: &str = "\u{feff}";
const REPLACEMENT: &str = "\u{fffd}";

/// `text`, an edited form of what was decoded from `original`, in the same encoding.
///
/// Bytes that are not UTF-8, as in a Latin-1 comment, go back where they were.
pub fn encoded_like(original: &[u8], text: &str) -> Result<Vec<u8>> {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        let (_, _, is_damaged) = encoding_rs::UTF_8.decode(original);
        let units = BOM.encode_utf16().chain(text.encode_utf16());
        (!is_damaged).then(|| units.flat_map(to_bytes).collect()).ok_or(EditError::Encoding)
    };
    match original {
        [0xff, 0xfe, ..] => utf16(u16::to_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::to_be_bytes),
        _ => utf8(original, text),
    }
}

fn utf8(original: &[u8], text: &str) -> Result<Vec<u8>> {
    let mut replaced: Vec<&[u8]> = Vec::new();
    for chunk in original.utf8_chunks() {
        replaced.extend(chunk.valid().matches(REPLACEMENT).map(str::as_bytes));
        replaced.extend(Some(chunk.invalid()).filter(|invalid| !invalid.is_empty()));
    }
    if text.matches(REPLACEMENT).count() != replaced.len() {
        return Err(EditError::Encoding);
    }
    let mut bytes = if original.starts_with(BOM.as_bytes()) { BOM.into() } else { Vec::new() };
    for (index, run) in text.split(REPLACEMENT).enumerate() {
        bytes.extend(run.as_bytes());
        bytes.extend(replaced.get(index).copied().unwrap_or_default());
    }
    Ok(bytes)
}
