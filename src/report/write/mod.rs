//! One writer for each format. Each keeps hostile text inert in its own medium.

pub mod asff;
pub mod csv;
pub mod html;
pub mod json;
pub mod markdown;
pub mod text;
