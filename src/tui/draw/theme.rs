//! Styles from the terminal's own palette, so that light themes work.

use ratatui::style::{Color, Modifier, Style};

/// Every colour has a symbol or a word beside it, so nothing is lost without colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    coloured: bool,
}

impl Theme {
    pub const COLOUR: Self = Self { coloured: true };
    /// For `NO_COLOR`. It never changes colour, since crossterm would reset bold with it.
    pub const PLAIN: Self = Self { coloured: false };

    pub fn is_coloured(self) -> bool {
        self.coloured
    }

    fn paint(self, colour: Color) -> Style {
        if self.coloured { Style::new().fg(colour) } else { Style::new() }
    }

    pub fn danger(self) -> Style {
        self.paint(Color::Red)
    }

    pub fn warning(self) -> Style {
        self.paint(Color::Yellow)
    }

    pub fn good(self) -> Style {
        self.paint(Color::Green)
    }

    pub fn accent(self) -> Style {
        self.paint(Color::Cyan)
    }

    /// A value in the template. Red and green would say that the live value is the good one.
    pub fn expected(self) -> Style {
        self.paint(Color::Cyan)
    }

    /// A live value that differs from the template.
    pub fn changed(self) -> Style {
        self.paint(Color::Yellow)
    }

    pub fn unknown(self) -> Style {
        self.paint(Color::Magenta)
    }

    pub fn dim(self) -> Style {
        Style::new().add_modifier(Modifier::DIM)
    }

    pub fn strong(self) -> Style {
        Style::new().add_modifier(Modifier::BOLD)
    }

    /// The whole selected row. Other colours on it would be hard to read in one palette or another.
    pub fn selected(self) -> Style {
        self.accent().add_modifier(Modifier::REVERSED)
    }

    /// Turns `style` into a solid block of its colour.
    pub fn badge(self, style: Style) -> Style {
        style.add_modifier(Modifier::REVERSED | Modifier::BOLD)
    }
}
