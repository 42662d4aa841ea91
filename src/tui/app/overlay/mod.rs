//! Dialogs and pages that cover the screen and receive its keys. At most one is open.

mod accept;
mod confirm;
mod pager;
mod pages;
mod palette;

pub use self::accept::{AcceptField, AcceptForm};
pub use self::confirm::{Confirm, PendingAction};
pub use self::pager::{Pager, PagerContent};
pub use self::palette::Palette;
use super::App;

pub enum Overlay {
    /// The filter is being typed.
    Filter,
    Palette(Palette),
    Accept(Box<AcceptForm>),
    Confirm(Confirm),
    Pager(Box<Pager>),
}

impl Overlay {
    pub(super) fn is_waiting(&self) -> bool {
        matches!(self, Self::Pager(pager) if pager.is_waiting())
    }

    /// Its contents must be computed again.
    pub(super) fn invalidate(&mut self) {
        match self {
            Self::Pager(pager) => pager.invalidate(),
            Self::Accept(form) => form.outcome = None,
            Self::Filter | Self::Palette(_) | Self::Confirm(_) => {}
        }
    }
}

impl App {
    pub(super) fn fit_overlay(&mut self) {
        let mut overlay = self.overlay.take();
        match &mut overlay {
            Some(Overlay::Pager(pager)) => self.fit_pager(pager),
            Some(Overlay::Palette(palette)) => self.fit_palette(palette),
            Some(Overlay::Accept(form)) => self.fit_accept(form),
            Some(Overlay::Filter | Overlay::Confirm(_)) | None => {}
        }
        self.overlay = overlay;
    }
}
