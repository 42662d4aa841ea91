//! One writer for each format. Each escapes untrusted text as its format requires.

pub mod asff;
pub mod csv;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod sarif;
pub mod story;
pub mod text;
