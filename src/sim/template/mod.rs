//! CloudFormation templates: reading them, and working out what they deploy.

mod functions;
mod types;
pub mod yaml;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

pub use functions::FunctionContext;
pub use types::{ResourceNames, ResourceType};

/// A template's text and what it parses to. Clones share both.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StoredTemplate(Arc<(String, Value)>);

impl StoredTemplate {
    pub fn from_document(document: Value) -> Self {
        Self(Arc::new((format!("{document:#}\n"), document)))
    }

    pub fn body(&self) -> &str {
        &self.0.0
    }

    pub fn document(&self) -> &Value {
        &self.0.1
    }

    /// The entries of `Resources`, `Parameters` or another section, in order.
    pub fn section(&self, name: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.document()[name].as_object().into_iter().flatten()
    }
}

impl TryFrom<String> for StoredTemplate {
    type Error = String;

    fn try_from(body: String) -> Result<Self, String> {
        let document = serde_json::from_str(&body).or_else(|_| yaml::parse(&body))?;
        Ok(Self(Arc::new((body, document))))
    }
}

/// A value as CloudFormation puts it into text: a string bare, anything else as compact JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
