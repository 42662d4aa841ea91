//! Reads YAML as JSON, turning `!Ref` and the other short forms into their long ones.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value, json};

const MAX_DEPTH: usize = 64;

pub fn parse(text: &str) -> Result<Value, String> {
    let mut reader = YamlReader { events: Parser::new_from_str(text), anchors: HashMap::new() };
    reader.node(0)?.ok_or_else(|| "the document is empty".into())
}

struct YamlReader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
}

impl YamlReader<'_> {
    /// The next node, or None at the end of the collection that is being read.
    fn node(&mut self, depth: usize) -> Result<Option<Value>, String> {
        if depth > MAX_DEPTH {
            return Err("the document is nested too deeply".into());
        }
        let Some(event) = self.events.next() else { return Ok(None) };
        let (value, anchor, tag) = match event.map_err(|error| error.to_string())?.0 {
            Event::StreamStart | Event::DocumentStart(_) => return self.node(depth),
            Event::Alias(anchor) => return Ok(Some(self.anchors.get(&anchor).cloned().into())),
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain(&text), anchor, None),
            Event::Scalar(text, _, anchor, tag) => (text.into(), anchor, tag),
            Event::SequenceStart(anchor, tag) => (self.sequence(depth + 1)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.mapping(depth + 1)?, anchor, tag),
            _ => return Ok(None),
        };
        let value = long_form(tag.as_deref(), value);
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some(value))
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, String> {
        std::iter::from_fn(|| self.node(depth).transpose()).collect()
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, String> {
        let mut fields = Map::new();
        while let Some(key) = self.node(depth)? {
            fields.insert(super::as_text(&key), self.node(depth)?.unwrap_or_default());
        }
        Ok(fields.into())
    }
}

fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" | "True" => true.into(),
        "false" | "False" => false.into(),
        _ => text.parse().map_or_else(|_| text.into(), Value::Number),
    }
}

fn long_form(tag: Option<&Tag>, value: Value) -> Value {
    match tag.filter(|tag| tag.handle == "!").map(|tag| tag.suffix.as_str()) {
        None => value,
        Some(name @ ("Ref" | "Condition")) => json!({ name: value }),
        Some(name) => json!({ format!("Fn::{name}"): value }),
    }
}
