//! Why something could not be done, in words for the person on call.

/// The kind of a [`Failure`], for deciding what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Denied,
    /// Credentials are missing, wrong or expired.
    Credentials,
    Throttled,
    NotFound,
    Unsupported,
    /// Another detection or operation holds the stack or StackSet.
    Busy,
    /// The stack's state allows no detection.
    WrongState,
    /// There are no credentials for the member account.
    NoMemberAccess,
    ReadOnly,
    TimedOut,
    Interrupted,
    /// The network or AWS itself failed; trying again may help.
    Transient,
    Other,
}

impl Cause {
    /// Whether the same call may succeed later.
    pub fn is_temporary(self) -> bool {
        use Cause::*;
        matches!(self, Throttled | Busy | WrongState | TimedOut | Transient)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub cause: Cause,
    /// One or two plain sentences: what went wrong, and the remedy.
    pub message: String,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }
}
