//! A page of explanation.
