//! A call's parameters, flattened as awsQuery does it: `Tags.member.1.Key`.

use std::collections::BTreeMap;
use std::str::FromStr;

use ciborium::Value as Cbor;
use serde_json::Value;

use super::ApiError;

#[derive(Clone, Debug, Default)]
pub struct Params(pub BTreeMap<String, String>);

impl Params {
    pub fn from_form(body: &[u8]) -> Self {
        Self(form_urlencoded::parse(body).into_owned().collect())
    }

    pub fn from_json(body: &[u8]) -> Option<Self> {
        let mut params = Self::default();
        if !body.is_empty() {
            params.flatten("", &serde_json::from_slice(body).ok()?);
        }
        Some(params)
    }

    pub fn from_cbor(body: &[u8]) -> Option<Self> {
        let mut params = Self::default();
        params.flatten("", &to_json(ciborium::from_reader(body).ok()?));
        Some(params)
    }

    fn flatten(&mut self, path: &str, value: &Value) {
        match value {
            Value::Null => {}
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.flatten(format!("{path}.{name}").trim_start_matches('.'), field);
                }
            }
            Value::Array(items) => {
                for (number, item) in (1..).zip(items) {
                    self.flatten(&format!("{path}.member.{number}"), item);
                }
            }
            Value::String(text) => drop(self.0.insert(path.into(), text.clone())),
            scalar => drop(self.0.insert(path.into(), scalar.to_string())),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn require(&self, name: &str) -> Result<&str, ApiError> {
        self.get(name).ok_or_else(|| ApiError::constraint(name, "not be null"))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let parse =
            |text: &str| text.parse().map_err(|_| ApiError::constraint(name, "be a number"));
        self.get(name).map(parse).transpose()
    }

    /// A list of structures, each with its own flat parameters.
    pub fn structures(&self, name: &str) -> Vec<Self> {
        let member = |number: usize| {
            let prefix = format!("{name}.member.{number}.");
            let fields: BTreeMap<_, _> = (self.0.range(prefix.clone()..))
                .map_while(|(key, value)| {
                    Some((key.strip_prefix(&prefix)?.to_owned(), value.clone()))
                })
                .collect();
            (!fields.is_empty()).then_some(Self(fields))
        };
        (1..).map_while(member).collect()
    }

    /// A list of scalars, of at most `limit`.
    pub fn list(&self, name: &str, limit: usize) -> Result<Vec<&str>, ApiError> {
        let items: Vec<_> = (1..).map_while(|n| self.get(&format!("{name}.member.{n}"))).collect();
        if items.len() > limit {
            let rule = format!("have length less than or equal to {limit}");
            return Err(ApiError::constraint(name, &rule));
        }
        Ok(items)
    }
}

/// Both parsers bound the depth, so the recursion here is bounded too.
fn to_json(value: Cbor) -> Value {
    match value {
        Cbor::Text(text) => text.into(),
        Cbor::Bool(flag) => flag.into(),
        Cbor::Integer(number) => i128::from(number).to_string().into(),
        Cbor::Float(number) => number.to_string().into(),
        Cbor::Tag(_, tagged) => to_json(*tagged),
        Cbor::Array(items) => items.into_iter().map(to_json).collect(),
        Cbor::Map(fields) => (fields.into_iter())
            .filter_map(|(name, field)| Some((name.into_text().ok()?, to_json(field))))
            .collect(),
        _ => Value::Null,
    }
}
