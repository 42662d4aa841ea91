//! Reads a file's bytes as text, however an editor or PowerShell saved them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid {encoding} text. Save the file as UTF-8.")]
pub struct NotText {
    pub line: usize,
    encoding: &'static str,
}

/// Decodes UTF-8, or UTF-16 in either byte order, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked(bytes), 0));
    let body = bytes.get(mark..).unwrap_or_default();
    encoding.decode_without_bom_handling_and_without_replacement(body).ok_or_else(|| {
        let (lossy, _) = encoding.decode_without_bom_handling(body);
        let readable = lossy.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        NotText { line: readable.split('\n').count(), encoding: encoding.name() }
    })
}

/// JSON, TOML and YAML all begin with an ASCII character, which UTF-16 pairs with a zero byte.
fn unmarked(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = \"café 🦀\"\r\n";

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for text in [TEXT.to_owned(), format!("\u{feff}{TEXT}")] {
            let little: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).unwrap(), TEXT);
            }
        }
    }

    #[test]
    fn bytes_that_are_not_text_are_refused_with_their_line() {
        let error = decode(b"a\nb\ncaf\xe9\n").unwrap_err();
        assert_eq!(error.to_string(), "line 3 is not valid UTF-8 text. Save the file as UTF-8.");
        assert_eq!(decode(b"\xff\xfea\0\n\0b").unwrap_err().line, 2);
    }
}
