//! Draws the visible lines of a diff, side by side or unified.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{self, Span};
use ratatui::widgets::Widget;

use crate::diff::{Diff, DiffLine, DiffRow, DiffSide, Layout, Piece, RowKind};
use crate::text::cut;
use crate::tui::draw::theme::Theme;

/// A window onto a diff, without a frame.
#[derive(Clone, Copy, Debug)]
pub struct DiffView<'a> {
    pub diff: &'a Diff,
    pub layout: &'a Layout,
    /// The line of the layout to draw first.
    pub scroll: usize,
    /// The differences whose rows are marked.
    pub selected: &'a [usize],
    /// For each difference, whether it needs no attention.
    pub equivalent: &'a [bool],
    pub theme: Theme,
}

/// How a row is highlighted, from the differences that cover it.
#[derive(Clone, Copy, Default)]
struct Emphasis {
    selected: bool,
    /// `None` where no difference covers the row.
    equivalent: Option<bool>,
}

impl Widget for DiffView<'_> {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        let lines = self.layout.lines().get(self.scroll..).unwrap_or_default();
        let lines = lines.get(..usize::from(area.height)).unwrap_or(lines);
        let emphases = self.emphases(lines);
        let column =
            |offset: usize| area.x.saturating_add(u16::try_from(offset).unwrap_or(u16::MAX));
        let mut draw = |area_of_line: Rect, offset: usize, content: text::Line<'_>| {
            content.render(Rect { x: column(offset), ..area_of_line }.intersection(area), buffer);
        };

        let mut lines = lines.iter().zip(emphases);
        for line_area in area.rows() {
            let line = lines.next();
            if let Some((DiffLine::Note, _)) = line {
                let note = format!(" ! {}", self.diff.note().unwrap_or_default());
                draw(line_area, 0, text::Line::styled(note, self.theme.warning()));
                continue;
            }
            if let Some((line, emphasis)) = line {
                let left = match line {
                    DiffLine::Text { expected: None, .. } if self.layout.view().unified => {
                        DiffSide::Actual
                    }
                    _ => DiffSide::Expected,
                };
                draw(line_area, 0, self.side(line, left, emphasis));
                if let Some(divider) = self.layout.divider() {
                    draw(line_area, divider + 1, self.side(line, DiffSide::Actual, emphasis));
                }
            }
            if let Some(divider) = self.layout.divider() {
                draw(line_area, divider, Span::styled("│", self.theme.dim()).into());
            }
        }
    }
}

impl<'a> DiffView<'a> {
    fn emphases(&self, lines: &[DiffLine]) -> Vec<Emphasis> {
        let mut emphases = vec![Emphasis::default(); lines.len()];
        let line_from = |row| lines.partition_point(|line| line.row() < row);
        let (first, last) =
            (lines.first().map_or(0, DiffLine::row), lines.last().map_or(0, DiffLine::row));
        for (difference, links) in self.diff.links().enumerate() {
            let equivalent = self.equivalent.get(difference) == Some(&true);
            let above = links.partition_point(|rows| rows.end <= first);
            for rows in links.iter().skip(above).take_while(|rows| rows.start <= last) {
                let covered = emphases.get_mut(line_from(rows.start)..line_from(rows.end));
                for emphasis in covered.unwrap_or_default() {
                    emphasis.selected |= self.selected.contains(&difference);
                    emphasis.equivalent = Some(equivalent && emphasis.equivalent != Some(false));
                }
            }
        }
        emphases
    }

    fn side(&self, line: &DiffLine, side: DiffSide, emphasis: Emphasis) -> text::Line<'a> {
        let room = self.layout.side_width().saturating_sub(Layout::GUTTER);
        match line {
            DiffLine::Note => text::Line::default(),
            DiffLine::Fold { fold, row, indent } => {
                let label = self.diff.folds().get(*fold).map(|fold| fold.label_from(*row));
                let label = format!("{:indent$}⋯ {}", "", label.unwrap_or_default());
                let label = Span::styled(cut(&label, room).into_owned(), self.theme.dim());
                vec![Span::raw(" ".repeat(Layout::GUTTER)), label].into()
            }
            DiffLine::Text { row, expected, actual } => {
                let Some(row) = self.diff.rows().get(*row) else {
                    return text::Line::default();
                };
                let piece = if side == DiffSide::Expected { expected } else { actual };
                let mut spans = vec![self.mark(emphasis)];
                match piece {
                    Some(piece) => spans.extend(self.piece(row, side, piece, emphasis)),
                    None if row.cell(side).is_none() => {
                        spans.push(Span::styled("╱".repeat(room + 1), self.theme.dim()))
                    }
                    None => {}
                }
                spans.into()
            }
        }
    }

    fn piece(
        &self,
        row: &'a DiffRow,
        side: DiffSide,
        piece: &Piece,
        emphasis: Emphasis,
    ) -> Vec<Span<'a>> {
        let Some(cell) = row.cell(side) else {
            return Vec::new();
        };
        let (theme, equivalent) = (self.theme, emphasis.equivalent == Some(true));
        let style = match (row.kind, side) {
            _ if equivalent => Style::new(),
            (RowKind::Same | RowKind::Moved, _) => Style::new(),
            (_, DiffSide::Expected) => theme.expected(),
            (_, DiffSide::Actual) => theme.changed(),
        };
        let emphasis = if equivalent { theme.strong().underlined() } else { theme.badge(style) };
        let sign = if piece.text.start == 0 { self.sign(row.kind, side, equivalent) } else { ' ' };
        let indent = piece.indent + 1;
        let sign_style = if style == Style::new() { theme.dim() } else { style.bold() };

        let Range { start, end } = piece.text;
        let remark_start = cell.remark_start().clamp(start, end);
        let words = (cell.runs_within(start..remark_start))
            .map(|(run, changed)| Span::styled(run, if changed { emphasis } else { style }));
        let note = cell.text.get(remark_start..end).unwrap_or_default();
        let mut spans = vec![Span::styled(format!("{sign}{:indent$}", ""), sign_style)];
        spans.extend(words.chain([Span::styled(note, theme.dim())]));
        spans
    }

    fn mark(&self, emphasis: Emphasis) -> Span<'a> {
        match emphasis {
            Emphasis { selected: true, .. } => Span::styled("▌", self.theme.accent()),
            Emphasis { equivalent: Some(true), .. } if self.layout.view().unified => {
                Span::styled("≈", self.theme.dim())
            }
            _ => Span::raw(" "),
        }
    }

    /// The unified view always uses `-` and `+`, because nothing else there shows the side.
    fn sign(&self, kind: RowKind, side: DiffSide, equivalent: bool) -> char {
        match (kind, side, self.layout.view().unified) {
            (RowKind::Same, _, false) if equivalent => '≈',
            (RowKind::Same, ..) => ' ',
            (RowKind::Moved, ..) => '↕',
            (.., false) if equivalent => '≈',
            (RowKind::Changed, _, false) => '~',
            (_, DiffSide::Expected, _) => '-',
            (_, DiffSide::Actual, _) => '+',
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;
    use crate::diff::LayoutOptions;
    use crate::model::{Difference, DifferenceKind};

    fn drawn(view: LayoutOptions, area: Rect, scroll: usize) -> Buffer {
        let difference = |path: &str, kind, expected: &str, actual: &str| Difference {
            path: path.into(),
            kind,
            expected: expected.into(),
            actual: actual.into(),
        };
        let diff = Diff::new(
            Some(r#"{"A":1,"B":2,"Protocol":"6","Key":"a1","Ports":[80]}"#),
            Some(r#"{"A":1,"B":2,"Protocol":"tcp","Key":"arn:aws:kms:key/b2","Ports":[80,22]}"#),
            &[
                difference("/Protocol", DifferenceKind::NotEqual, "6", "tcp"),
                difference("/Ports/1", DifferenceKind::Add, "null", "22"),
            ],
        );
        let layout = Layout::new(&diff, view);
        let mut buffer = Buffer::empty(area);
        let (selected, equivalent, theme) = (&[1][..], &[true, false][..], Theme::PLAIN);
        DiffView { diff: &diff, layout: &layout, scroll, selected, equivalent, theme }
            .render(area, &mut buffer);
        buffer
    }

    fn lines(buffer: &Buffer) -> Vec<String> {
        let line = |row: Rect| {
            row.positions().map(|position| buffer[position].symbol()).collect::<String>()
        };
        buffer.area.rows().map(|row| line(row).trim_end().to_owned()).collect()
    }

    #[test]
    fn both_sides_stay_aligned_through_wrapping_and_filler() {
        let buffer = drawn(
            LayoutOptions { width: 57, ..LayoutOptions::default() },
            Rect::new(0, 0, 57, 9),
            0,
        );
        assert_eq!(
            lines(&buffer),
            [
                r#"   ⋯ 2 unchanged properties │   ⋯ 2 unchanged properties"#,
                r#" ≈ "Protocol": "6"          │ ≈ "Protocol": "tcp""#,
                r#" ~ "Key": "a1"              │ ~ "Key": "arn:aws:kms:key/"#,
                r#"                            │     b2""#,
                r#"   "Ports": [               │   "Ports": ["#,
                r#"     80                     │     80"#,
                r#"▌╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱╱ │▌+   22"#,
                r#"   ]                        │   ]"#,
                r#"                            │"#,
            ]
        );
        let is_loud = |x, y| buffer[(x, y)].modifier.contains(Modifier::REVERSED);
        assert!(is_loud(11, 2) && !is_loud(4, 2) && !is_loud(16, 1));
    }

    #[test]
    fn the_unified_view_puts_actual_under_expected() {
        let view = LayoutOptions { width: 40, unified: true, unfolded: true, room: 0 };
        assert_eq!(
            lines(&drawn(view, Rect::new(0, 0, 40, 3), 1)),
            [r#"   "B": 2"#, r#"≈- "Protocol": "6""#, r#"≈+ "Protocol": "tcp""#]
        );
    }

    #[test]
    fn any_area_is_drawn_within_its_bounds() {
        for (width, height) in itertools::iproduct!(0..14, 0..3) {
            let area = Rect::new(3, 2, width, height);
            for columns in [usize::from(width), 200] {
                assert_eq!(
                    drawn(LayoutOptions { width: columns, ..LayoutOptions::default() }, area, 2)
                        .area,
                    area
                );
            }
        }
    }
}
