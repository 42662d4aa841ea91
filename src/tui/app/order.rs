//! The orders that a list can have. `s` cycles through a screen's own, and a click on a column
//! chooses that column's.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Worst,
    Severity,
    Name,
    Type,
    Headline,
    Location,
    Account,
    Region,
    Owner,
    Who,
    Call,
    Outcome,
    OldestCheck,
    LeastCovered,
    Rarest,
    Newest,
    Oldest,
    Longest,
    MostRepeated,
}

impl Order {
    fn label(self) -> &'static str {
        match self {
            Self::Worst => "worst first",
            Self::Severity => "most severe first",
            Self::Name => "by name",
            Self::Type => "by type",
            Self::Headline => "by finding",
            Self::Location => "by location",
            Self::Account => "by account",
            Self::Region => "by region",
            Self::Owner => "by owner",
            Self::Who => "by who",
            Self::Call => "by call",
            Self::Outcome => "by outcome",
            Self::OldestCheck => "oldest check first",
            Self::LeastCovered => "least covered first",
            Self::Rarest => "rarest first",
            Self::Newest => "newest first",
            Self::Oldest => "oldest first",
            Self::Longest => "longest first",
            Self::MostRepeated => "most repeated first",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sorting {
    pub order: Order,
    pub is_reversed: bool,
}

impl Sorting {
    pub const fn by(order: Order) -> Self {
        Self { order, is_reversed: false }
    }

    /// After a click on a column. A second click reverses it.
    pub fn clicked(self, order: Order) -> Self {
        Self { order, is_reversed: self == Self::by(order) }
    }

    pub fn label(self) -> String {
        format!("{}{}", self.order.label(), if self.is_reversed { ", reversed" } else { "" })
    }

    /// Rows with equal keys keep their order.
    pub fn sort<R, K: Ord>(self, rows: &mut [R], key: impl Fn(&R) -> K) {
        if self.is_reversed {
            rows.sort_by_cached_key(|row| Reverse(key(row)));
        } else {
            rows.sort_by_cached_key(key);
        }
    }

    /// For rows that already have this order.
    pub fn keep<R>(self, rows: &mut [R]) {
        if self.is_reversed {
            rows.reverse();
        }
    }
}
