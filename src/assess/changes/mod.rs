//! What CloudTrail's writes say. A write is a reason to check a resource, and never a finding.
//!
//! `write_call` reads an event, and `subject` says which resources it names. Once those have been
//! checked, `rows` puts each write beside its result. `authors` goes the other way, from a finding
//! to the call that `evidence` rates highest.

pub mod authors;
pub mod evidence;
mod rows;
mod subject;
mod write_call;

pub use authors::author_of;
pub use rows::{ChangeKind, ChangeResult, ChangeRow, Changes};
pub use subject::{CallSubject, Mention};
pub use write_call::read_call;
