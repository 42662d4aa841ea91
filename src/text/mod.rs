//! Escapes untrusted text, and measures, cuts and wraps it.

mod decode;
mod nearest;
pub mod page;
mod time;

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use decode::{NotText, decode};
pub use nearest::nearest;
pub use time::{StartTime, local_and_utc, local_time, utc};

/// Escapes control characters and invisible characters the way JSON does: `\n`, `\u202e`.
///
/// Backslashes are left alone, so applying it twice is harmless and JSON stays JSON.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_invisible(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    shown.push_str(&format!("\\u{unit:04x}"));
                }
            }
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// Control characters, spaces other than U+0020, and Unicode's default-ignorable code points.
fn is_invisible(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    character.is_control()
        || character.is_whitespace()
        || matches!(character,
            '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{2800}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// The terminal columns that `text` takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Shortens `text` to `columns`, ending in `…` when something was left out.
pub fn cut(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return Cow::Borrowed(text);
    }
    let Some(mut room) = columns.checked_sub(1) else {
        return Cow::Borrowed("");
    };
    let fitting = text.graphemes(true).take_while(|grapheme| {
        let left = room.checked_sub(width(grapheme));
        room = left.unwrap_or(0);
        left.is_some()
    });
    Cow::Owned(fitting.chain(["…"]).collect())
}

/// Makes `text` exactly `columns` wide: cut if longer, filled with spaces if shorter.
pub fn pad(text: &str, columns: usize) -> String {
    let mut padded = cut(text, columns).into_owned();
    let missing = columns.saturating_sub(width(&padded));
    padded.extend(std::iter::repeat_n(' ', missing));
    padded
}

/// Wraps prose at words and at its own line ends. Only the spaces at a break are dropped.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.split('\n') {
        let mut rest = paragraph.trim_end_matches([' ', '\r']);
        loop {
            let fitting = fitting(rest, columns);
            let end = match rest.split_at(fitting) {
                (_, after) if after.is_empty() || after.starts_with(' ') => fitting,
                (line, _) => line
                    .rfind(' ')
                    .filter(|&space| !line.split_at(space).0.trim_start().is_empty())
                    .unwrap_or(fitting),
            };
            let (line, after) = rest.split_at(end);
            lines.push(line.trim_end_matches(' ').to_owned());
            rest = after.trim_start_matches(' ');
            if rest.is_empty() {
                break;
            }
        }
    }
    lines
}

/// Splits a value into byte ranges that cover all of it, spaces too: the first at most `first`
/// columns wide, the others `rest`. It prefers to break between members, words or the parts of an
/// ARN.
pub fn breaks(text: &str, first: usize, rest: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let (mut start, mut remaining, mut columns) = (0, text, first);
    loop {
        let (line, after) = remaining.split_at(fitting(remaining, columns));
        if after.is_empty() {
            ranges.push(start..text.len());
            return ranges;
        }
        let late_enough = |separator: &usize| *separator >= line.len() / 2;
        let length = (line.rfind(", ").map(|comma| comma + 1).filter(late_enough))
            .or_else(|| line.rfind(' ').filter(late_enough))
            .or_else(|| line.rfind([':', '/', ',', '-']).filter(late_enough))
            .map_or(line.len(), |separator| separator + 1);
        ranges.push(start..start + length);
        (start, remaining, columns) = (start + length, remaining.split_at(length).1, rest);
    }
}

/// The length in bytes of the longest start of `text` within `columns`. It is at least one
/// character, so that wrapping always advances.
fn fitting(text: &str, columns: usize) -> usize {
    if text.len() <= columns {
        return text.len();
    }
    let mut used = 0;
    for (offset, character) in text.char_indices() {
        let needed = character.width().unwrap_or(1);
        used += needed;
        if used > columns && offset > 0 && needed > 0 {
            return offset;
        }
    }
    text.len()
}

/// A number with thousands separators: `1,024`.
pub fn number(value: usize) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A number with its noun: `1 stack`, `1,024 stacks`, `3 unchanged properties`.
pub fn count(value: usize, noun: &str) -> String {
    let value_text = number(value);
    if value == 1 {
        return format!("{value_text} {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{value_text} {stem}ies"),
        _ if noun.ends_with(['s', 'x']) || noun.ends_with("ch") => format!("{value_text} {noun}es"),
        _ => format!("{value_text} {noun}s"),
    }
}

/// How long ago something was, in its largest unit: `4m ago`. A clock that runs behind AWS's
/// gives `just now`.
pub fn age(seconds: i64) -> String {
    if seconds < 1 { "just now".to_owned() } else { format!("{} ago", duration(seconds)) }
}

/// A length of time in its largest unit: `4m`.
pub fn duration(seconds: i64) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    match seconds {
        ..MINUTE => format!("{}s", seconds.max(0)),
        MINUTE..HOUR => format!("{}m", seconds / MINUTE),
        HOUR..DAY => format!("{}h", seconds / HOUR),
        DAY..YEAR => format!("{}d", seconds / DAY),
        YEAR.. => format!("{}y", seconds / YEAR),
    }
}

/// `1st`, `2nd`, `11th`.
pub fn ordinal(value: usize) -> String {
    let suffix = match (value % 10, value % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{value}{suffix}")
}

/// A stopwatch reading: `0:12`, `1:02:03`.
pub fn elapsed(seconds: i64) -> String {
    let seconds = seconds.max(0);
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_invisible_characters_are_escaped() {
        assert_eq!(visible("a\x1b[2J\n\u{9b}"), r"a\u001b[2J\n\u009b");
        assert_eq!(visible("ad\u{200b}min\u{202e}"), r"ad\u200bmin\u202e");
        assert_eq!(visible("a\u{a0}b\u{e0041}"), r"a\u00a0b\udb40\udc41");
    }

    #[test]
    fn ordinary_text_in_any_script_is_left_alone() {
        assert!(matches!(visible(r"café 東京 C:\x"), Cow::Borrowed(_)));
    }

    #[test]
    fn cutting_and_padding_count_columns() {
        assert_eq!(cut("payments", 8), "payments");
        assert_eq!(cut("payments", 5), "paym…");
        assert_eq!(cut("payments", 0), "");
        assert_eq!(pad("東京都", 4), "東… ");
        assert_eq!(pad("ab", 4), "ab  ");
    }

    #[test]
    fn prose_wraps_at_words_and_breaks_long_ones() {
        assert_eq!(wrap("one two three", 7), ["one two", "three"]);
        assert_eq!(wrap("a abcdefgh", 4), ["a", "abcd", "efgh"]);
        assert_eq!(wrap("a\n\n  b", 9), ["a", "", "  b"]);
        assert_eq!(wrap("東a b", 0), ["東", "a", "b"]);
    }

    #[test]
    fn a_value_keeps_every_byte_at_any_width() {
        let value = "arn:aws:iam::1:role/東京  e\u{301} x";
        for columns in 0..40 {
            let pieces = breaks(value, columns, columns);
            let lines: Vec<_> = pieces.into_iter().map(|range| &value[range]).collect();
            assert_eq!(lines.concat(), value);
            assert!(lines.iter().all(|line| width(line) <= columns.max(2)));
        }
    }

    #[test]
    fn numbers_and_times_read_as_people_write_them() {
        assert_eq!(count(1, "stack"), "1 stack");
        assert_eq!(count(1024, "stack"), "1,024 stacks");
        assert_eq!(count(0, "property"), "0 properties");
        assert_eq!(count(2, "day"), "2 days");
        assert_eq!(count(2, "match"), "2 matches");
        assert_eq!([age(-5), age(12), age(299)], ["just now", "12s ago", "4m ago"]);
        assert_eq!([elapsed(12), elapsed(3723)], ["0:12", "1:02:03"]);
    }
}
