//! What is particular to each resource type. It makes no calls and decides nothing.

pub mod attributes;
pub mod calls;
pub mod console;
pub mod defaults;
pub mod live;
pub mod models;
pub mod readers;
pub mod reference;
pub mod rule_table;
pub mod sam;
pub mod schema;
pub mod trail;
pub mod types;
pub mod updates;
pub mod values;
