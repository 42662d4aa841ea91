//! Two JSON documents in, aligned rows out.
