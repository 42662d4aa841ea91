//! Reads a file's bytes as text, however an editor or PowerShell saved them.

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "line {line} is not text in UTF-8, or in UTF-16 with a byte order mark. Save the file as UTF-8."
)]
pub struct NotText {
    pub line: usize,
}

/// Decodes UTF-8, or what a byte order mark names, and leaves out the mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // No text holds a zero byte. UTF-16 without its mark is full of them.
    let is_flaw = |character| character == '\0' || is_malformed && character == '\u{fffd}';
    match text.find(is_flaw) {
        Some(at) => Err(NotText { line: text[..at].split('\n').count() }),
        None => Ok(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = \"café 🦀\"\r\n";

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes]
            .map(|order| text.encode_utf16().flat_map(order).collect())
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let marked = format!("\u{feff}{TEXT}");
        let [little, big] = utf16(&marked);
        for bytes in [TEXT.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), TEXT);
        }
    }

    #[test]
    fn bytes_that_are_not_text_are_refused_with_their_line_and_the_remedy() {
        let error = decode(b"a\nb\ncaf\xe9\n").unwrap_err();
        assert!(error.line == 3 && error.to_string().ends_with("Save the file as UTF-8."));
        assert_eq!(decode(b"\xff\xfea\0\n\0b").unwrap_err().line, 2);
        for unmarked in utf16(TEXT).into_iter().chain(utf16("a = 1")) {
            assert_eq!(decode(&unmarked), Err(NotText { line: 1 }));
        }
    }
}
