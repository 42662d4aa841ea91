//! Draws dialogs and pages over the screen.

use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Clear;

use super::cells::joined;
use super::{Canvas, View, plain, span};
use crate::text;
use crate::tui::app::overlay::{AcceptField, AcceptForm, Confirm, Overlay, Pager, Palette};

/// The widest that a dialog's text grows.
const DIALOG: usize = 74;
/// A margin this narrow beside a dialog is cleared, because it would show only parts of words.
const NARROWEST_MARGIN: usize = 6;

impl View<'_> {
    pub(in crate::tui) fn overlay(self, canvas: &mut Canvas<'_>) {
        let width = DIALOG.min(canvas.width().saturating_sub(6));
        match &self.app.overlay {
            None | Some(Overlay::Filter) => {}
            Some(Overlay::Pager(pager)) => self.pager(canvas, pager),
            Some(Overlay::Confirm(confirm)) => self.confirm(canvas, confirm, width),
            Some(Overlay::Palette(palette)) => self.palette(canvas, palette, width),
            Some(Overlay::Accept(form)) => self.accept(canvas, form, width),
        }
    }

    /// Dims the screen and draws a box of lines over it. Returns where its bottom border ends.
    fn dialog(
        self,
        canvas: &mut Canvas<'_>,
        title: &str,
        width: usize,
        lines: Vec<Line<'_>>,
    ) -> (usize, usize) {
        let theme = self.theme;
        for cell in canvas.buffer.content.iter_mut().skip(canvas.buffer.area.width.into()) {
            cell.set_style(Style::reset().patch(theme.dim()));
        }
        let height = lines.len().min(canvas.height().saturating_sub(4));
        let x = canvas.width().saturating_sub(width + 6) / 2;
        let y = (canvas.height().saturating_sub(height + 3) / 3).clamp(1, 6);
        if x <= NARROWEST_MARGIN {
            canvas.render((0, y), (canvas.width(), height + 2), Clear);
        }
        canvas.frame((x, y), (width + 6, height + 2), theme.accent());
        canvas.caption((x + 1, y), width + 4, span(title, theme.strong()).into());
        for (y, line) in (y + 1..).zip(lines).take(height) {
            canvas.line((x + 1, y), width + 3, line);
        }
        (x + width + 5, y + height + 1)
    }

    fn pointer(self, here: bool) -> Line<'static> {
        span(if here { "▶ " } else { "  " }, self.theme.accent()).into()
    }

    fn paragraph(
        self,
        text: &str,
        width: usize,
        style: Style,
    ) -> impl Iterator<Item = Line<'static>> + use<> {
        let lines = text::wrap(text, width).into_iter();
        lines.map(move |line| Line::from(vec![plain("  "), span(line, style)]))
    }

    fn pager(self, canvas: &mut Canvas<'_>, pager: &Pager) {
        let lines = pager.lines.iter().enumerate().skip(pager.scroll).take(pager.height);
        let lines = lines.map(|(at, line)| {
            let above = at.checked_sub(1).and_then(|above| pager.lines.get(above)?.choice);
            let chosen =
                line.choice.is_some() && line.choice == pager.choice && above != line.choice;
            let mut line = self.page_line(line);
            if chosen {
                let label = line.spans.iter_mut().filter(|it| !it.content.trim().is_empty());
                label.for_each(|it| it.style = self.theme.badge(self.theme.accent()));
            }
            joined([self.pointer(chosen), line])
        });
        let (right, bottom) = self.dialog(canvas, &pager.title, pager.width, lines.collect());
        if pager.is_typing || !pager.query.value().is_empty() {
            let query = self.input(&pager.query, pager.width / 2, pager.is_typing);
            let query = [span("/", self.theme.accent())].into_iter().chain(query).collect();
            canvas.caption((right - pager.width - 4, bottom), pager.width / 2 + 3, query);
        }
        let below = pager.lines.len().saturating_sub(pager.scroll + pager.height);
        if below > 0 {
            let label = self.dim(format!("↓ {}", text::count(below, "more line")));
            canvas.caption(
                (right.saturating_sub(label.width() + 2), bottom),
                label.width() + 2,
                label,
            );
        }
    }

    fn confirm(self, canvas: &mut Canvas<'_>, confirm: &Confirm, width: usize) {
        let key = |key: &str| span(key, self.theme.accent().patch(self.theme.strong()));
        let mut lines = vec![Line::default()];
        lines.extend(self.paragraph(&confirm.question, width, self.theme.strong()));
        lines.push(Line::default());
        lines.extend(self.paragraph(&confirm.caution, width, Style::new()));
        lines.push(Line::default());
        let all =
            confirm.offers_all().then(|| [key("a"), plain(" all stacks   ")]).into_iter().flatten();
        let keys =
            [key("  y"), plain(" yes   ")].into_iter().chain(all).chain([key("n"), plain(" no")]);
        lines.push(keys.collect());
        self.dialog(canvas, "Confirm", width, lines);
    }

    fn palette(self, canvas: &mut Canvas<'_>, palette: &Palette, width: usize) {
        let prompt = [span(": ", self.theme.accent())].into_iter().chain(self.input(
            &palette.input,
            width,
            true,
        ));
        let mut lines = vec![prompt.collect(), Line::default()];
        let names = palette.entries.iter().map(|entry| text::width(&entry.name) + 1);
        let names = names.fold(22, usize::max).min(width / 2);
        for at in palette.cursor.window(Palette::HEIGHT) {
            let Some(entry) = palette.entries.get(at) else { continue };
            let selected = at == palette.cursor.at;
            let style = if selected { self.theme.badge(self.theme.accent()) } else { Style::new() };
            let gap =
                " ".repeat(names.saturating_sub(text::width(&entry.name) + entry.key.len()).max(1));
            let key = span(format!("{gap}{}  ", entry.key), self.theme.accent());
            lines.push(joined([
                self.pointer(selected),
                Line::from(vec![span(&entry.name, style), key]),
                self.dim(&entry.help),
            ]));
        }
        if palette.entries.is_empty() {
            lines.push(self.dim("  Type a command, a stack's name or a resource's id."));
        }
        self.dialog(canvas, "Run or go to", width, lines);
    }

    fn accept(self, canvas: &mut Canvas<'_>, form: &AcceptForm, width: usize) {
        let theme = self.theme;
        let label = |field, text: &str| {
            joined([self.pointer(form.field == field), self.dim(format!("{text:9}"))])
        };
        let input = |field, input| {
            Line::from(self.input(input, width.saturating_sub(9), form.field == field))
        };
        let expiry_hint =
            if form.expiry.value().is_empty() { "never; or type 30d or a date" } else { "" };
        let binding = match form.bind_value {
            _ if !form.has_values => "none: the rule matches by path or status",
            true => "[x] only this value: any other is drift again",
            false => "[ ] any value is accepted (space: only this value)",
        };
        let mut lines: Vec<_> =
            self.paragraph(&form.subject, width, theme.strong()).take(2).collect();
        lines.extend([
            Line::default(),
            joined([
                label(AcceptField::Reason, "Reason"),
                input(AcceptField::Reason, &form.reason),
            ]),
            joined([
                label(AcceptField::Expiry, "Expires"),
                input(AcceptField::Expiry, &form.expiry),
                self.dim(expiry_hint),
            ]),
            joined([label(AcceptField::Binding, "Value"), plain(binding).into()]),
            Line::default(),
        ]);
        match &form.outcome {
            Some(Ok((rules, preview))) => {
                let count = text::count(rules.len(), "rule");
                let effect =
                    format!("Adds {count} to {}, matching {preview}.", self.app.setup.accept_file);
                lines.extend(self.paragraph(&effect, width, Style::new()));
                for example in preview.examples.iter().take(3) {
                    lines.push(self.dim(format!("    {example}")));
                }
                lines.push(Line::default());
                let first = rules.first().map(ToString::to_string).unwrap_or_default();
                lines.extend(
                    first.lines().map(|line| span(format!("  {line}"), theme.accent()).into()),
                );
            }
            Some(Err(mistake)) => lines.extend(self.paragraph(mistake, width, theme.danger())),
            None => {}
        }
        self.dialog(canvas, "Accept", width, lines);
    }
}
