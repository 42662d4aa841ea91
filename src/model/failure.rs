//! Why something could not be done, in words for the person on call.

/// The kind of a [`Failure`], for deciding what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Denied,
    /// Cloud Control could not make one of the calls that reading the type takes.
    DeniedInHandler,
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

    /// Whether it says only that Cloud Control cannot read this, which is usual for some types.
    pub fn is_limit_of_handler(self) -> bool {
        matches!(self, Self::Unsupported | Self::NotFound | Self::DeniedInHandler)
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
