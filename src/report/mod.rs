//! The report: one model, its writers and its readers.
//!
//! A [`Report`] is a sorted, masked copy of an assessment with the reasons it is incomplete. Every
//! format and alert is made from it. A [`Snapshot`] is the way back, from files to an assessment,
//! and a [`Baseline`] is a snapshot that a later scan is compared with.

pub mod alert;
mod baseline;
mod changes;
mod contents;
mod deployment;
mod digest;
mod hand_over;
mod history;
mod output;
mod read;
mod saved;
pub mod unmanaged;
mod words;
mod write;

pub use alert::Delivery;
pub use baseline::Baseline;
use baseline::SinceReport;
pub use changes::{ChangesReport, result_in_words};
pub use contents::{Masking, Options, Report};
pub use hand_over::{HandOver, Shift, ShiftEntry};
pub use history::HistoryReport;
pub use output::{Document, Format, check_writable};
pub use read::{ReadError, Snapshot};
pub use words::describe_author;
pub use write::story::{StoryFact, story};
