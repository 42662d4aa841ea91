//! Styled text that wraps to any width. Commands print a page, and the dashboard shows one as an
//! overlay.

mod layout;

use itertools::Itertools;

use layout::Medium;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Good,
    Warning,
    Danger,
    /// Only for that severity.
    Critical,
    Code,
}

/// What choosing a line does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PageAction {
    Copy(String),
    Open(String),
    /// Write this shell script to a new file.
    SaveScript(String),
    PreviewRevert,
    /// Keep the previewed change set, and copy the command that executes it.
    KeepChangeSet {
        command: String,
    },
    Watch,
    /// These three are for the hand-over, which is made only when it is asked for.
    SaveMarkdown,
    SaveHtml,
    CopyMarkdown,
}

pub type Span = (Tone, String);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PageLine {
    pub spans: Vec<Span>,
    /// The position in [`Page::actions`] of the choice that this line is part of.
    pub choice: Option<usize>,
}

impl PageLine {
    pub fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// The text with escape codes for the terminal's own palette, so that light themes work.
    pub fn coloured(&self) -> String {
        let paint = |(tone, text): &Span| {
            let code = match tone {
                Tone::Plain => return text.clone(),
                Tone::Strong => "1",
                Tone::Dim => "2",
                Tone::Danger => "31",
                Tone::Critical => "1;31",
                Tone::Good => "32",
                Tone::Warning => "33",
                Tone::Code => "36",
            };
            format!("\x1b[{code}m{text}\x1b[0m")
        };
        self.spans.iter().map(paint).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub title: String,
    blocks: Vec<Block>,
    margin: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Block {
    margin: usize,
    content: BlockContent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum BlockContent {
    Gap,
    Heading(String),
    Prose { mark: Option<Span>, spans: Vec<Span> },
    Table(Vec<Vec<Span>>),
    Code(Vec<Span>),
    Choice { label: String, command: Option<String>, action: PageAction },
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: crate::text::visible(&title.into()).into_owned(), ..Self::default() }
    }

    /// An empty line, unless one is there already.
    pub fn gap(&mut self) -> &mut Self {
        match self.blocks.last().map(|block| &block.content) {
            None | Some(BlockContent::Gap | BlockContent::Heading(_)) => self,
            Some(_) => self.push(BlockContent::Gap),
        }
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.gap().push(BlockContent::Heading(text.into()))
    }

    /// A heading over what `fill` adds, or nothing if it adds nothing.
    pub fn section(&mut self, heading: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let without = self.blocks.len();
        let with_heading = self.heading(heading).blocks.len();
        fill(self);
        if self.blocks.len() == with_heading {
            self.blocks.truncate(without);
        }
        self
    }

    pub fn text(&mut self, tone: Tone, text: impl Into<String>) -> &mut Self {
        self.spans([(tone, text)])
    }

    /// A paragraph in several tones.
    pub fn spans(
        &mut self,
        spans: impl IntoIterator<Item = (Tone, impl Into<String>)>,
    ) -> &mut Self {
        self.push(BlockContent::Prose { mark: None, spans: owned(spans) })
    }

    /// A paragraph indented after a symbol, so that its meaning does not depend on colour alone.
    pub fn item(&mut self, tone: Tone, mark: &str, text: impl Into<String>) -> &mut Self {
        self.marked((tone, mark), [(tone, text)])
    }

    /// An item in several tones.
    pub fn marked(
        &mut self,
        (tone, mark): (Tone, &str),
        spans: impl IntoIterator<Item = (Tone, impl Into<String>)>,
    ) -> &mut Self {
        self.push(BlockContent::Prose {
            mark: Some((tone, format!("{mark} "))),
            spans: owned(spans),
        })
    }

    pub fn good(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Good, "✓", text)
    }

    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Dim, "·", text)
    }

    pub fn warning(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Warning, "!", text)
    }

    pub fn danger(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Danger, "!", text)
    }

    /// Something that could not be found out.
    pub fn unknown(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Warning, "?", text)
    }

    pub fn loading(&mut self, text: impl Into<String>) -> &mut Self {
        self.item(Tone::Dim, "…", text)
    }

    /// A label and its value. Fields that follow one another line up.
    pub fn field(&mut self, label: &str, tone: Tone, value: impl Into<String>) -> &mut Self {
        self.row([(Tone::Dim, label.to_owned()), (tone, value.into())])
    }

    /// Rows that follow one another with as many cells make a table, whose last column wraps.
    pub fn row(&mut self, cells: impl IntoIterator<Item = (Tone, impl Into<String>)>) -> &mut Self {
        let cells = owned(cells);
        if let Some(Block { margin, content: BlockContent::Table(rows) }) = self.blocks.last_mut()
            && *margin == self.margin
            && rows.last().is_some_and(|row| row.len() == cells.len())
        {
            rows.push(cells);
            return self;
        }
        self.push(BlockContent::Table(vec![cells]))
    }

    pub fn code(&mut self, code: &str) -> &mut Self {
        self.push(BlockContent::Code(owned(code.lines().map(|line| (Tone::Code, line)))))
    }

    /// One line of code or one value. Wrapping keeps its spaces.
    pub fn verbatim(&mut self, tone: Tone, text: impl Into<String>) -> &mut Self {
        self.push(BlockContent::Code(owned([(tone, text)])))
    }

    /// The hunks of a unified diff.
    pub fn patch(&mut self, patch: &str) -> &mut Self {
        let tone = |line: &str| match line.chars().next() {
            Some('+') => Tone::Good,
            Some('-') => Tone::Danger,
            _ => Tone::Dim,
        };
        let hunks = patch.lines().skip_while(|line| !line.starts_with("@@"));
        self.push(BlockContent::Code(owned(hunks.map(|line| (tone(line), line)))))
    }

    pub fn choice(&mut self, label: impl Into<String>, action: PageAction) -> &mut Self {
        let command = match &action {
            PageAction::KeepChangeSet { command } => Some(command.clone()),
            _ => None,
        };
        self.push(BlockContent::Choice { label: label.into(), command, action })
    }

    /// A choice that shows a shell command and copies it.
    pub fn command(&mut self, label: impl Into<String>, command: impl Into<String>) -> &mut Self {
        let command = command.into();
        let action = PageAction::Copy(command.clone());
        self.push(BlockContent::Choice { label: label.into(), command: Some(command), action })
    }

    pub fn indented(&mut self, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.indented_by(layout::INDENT, fill)
    }

    pub fn indented_by(&mut self, columns: usize, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.margin += columns;
        fill(self);
        self.margin -= columns;
        self
    }

    /// Adds all of another page but its title.
    pub fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    pub fn actions(&self) -> Vec<&PageAction> {
        (self.blocks.iter())
            .filter_map(|block| match &block.content {
                BlockContent::Choice { action, .. } => Some(action),
                _ => None,
            })
            .collect()
    }

    /// Everything but the title, wrapped to `width`. Nothing is cut.
    pub fn lines(&self, width: usize) -> Vec<PageLine> {
        layout::lay_out(&self.blocks, width, Medium::Screen)
    }

    /// The page for a pipe or a scrollback, where commands and links stay on one line so that they
    /// can be pasted, and choices that need a dashboard are left out.
    pub fn to_text(&self, width: usize) -> String {
        let lines = layout::lay_out(&self.blocks, width, Medium::Text);
        let body = lines.iter().map(|line| line.text().trim_end().to_owned() + "\n").join("");
        format!("{}\n\n{body}", self.title)
    }

    fn push(&mut self, content: BlockContent) -> &mut Self {
        self.blocks.push(Block { margin: self.margin, content });
        self
    }
}

fn owned(spans: impl IntoIterator<Item = (Tone, impl Into<String>)>) -> Vec<Span> {
    spans.into_iter().map(|(tone, text)| (tone, text.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    const ARN: &str =
        "arn:aws:cloudformation:eu-west-1:111122223333:changeSet/revert/0f1e2d3c-4b5a";

    fn sample() -> Page {
        let mut page = Page::new("Title");
        page.field("Stack", Tone::Plain, "payments")
            .field("Change set", Tone::Plain, ARN)
            .heading("Replaced")
            .item(
                Tone::Danger,
                "✗",
                "日本語のテキスト is replaced, and what it holds goes with it.",
            )
            .row([(Tone::Dim, ARN), (Tone::Plain, "two"), (Tone::Plain, "three")])
            .indented(|page| {
                page.command("Run it", format!("aws execute {ARN}")).code("a:\n  b: \u{1b}[2J");
            })
            .choice("Watch", PageAction::Watch)
            .choice("Console", PageAction::Open(format!("https://example.com/{ARN}")));
        page
    }

    #[test]
    fn every_width_holds_every_character() {
        let characters = |width| {
            let text = sample().lines(width).iter().map(PageLine::text).join("");
            text.replace([' ', '─'], "")
        };
        for width in 20..=150 {
            for line in sample().lines(width) {
                assert!(text::width(&line.text()) <= width, "{width}: {line:?}");
            }
            assert_eq!(characters(width), characters(1000), "at {width}");
        }
        assert_eq!(characters(0), characters(1000));
    }

    #[test]
    fn fields_line_up() {
        let lines = sample().lines(150);
        assert_eq!(lines[0].text(), "Stack       payments");
        assert_eq!(lines[1].text(), format!("Change set  {ARN}"));
    }

    #[test]
    fn lines_point_at_their_actions() {
        let page = sample();
        let chosen: Vec<_> = page.lines(40).iter().filter_map(|it| it.choice).dedup().collect();
        assert_eq!(chosen, [0, 1, 2]);
        assert_eq!(page.actions()[1], &PageAction::Watch);
    }

    #[test]
    fn text_keeps_commands_and_links_whole_and_escapes_controls() {
        let text = sample().to_text(40);
        assert!(text.contains(&format!("aws execute {ARN}\n")), "{text}");
        assert!(text.contains(&format!("https://example.com/{ARN}\n")), "{text}");
        assert!(text.contains("\\u001b[2J") && !text.contains("Watch"), "{text}");
    }
}
