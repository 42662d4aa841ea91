//! What the readers of policy documents share.

use serde_json::Value;

use crate::live::values::{are_alike, elements, parsed, text};

pub const DOCUMENT: &str = "PolicyDocument";
pub const STATEMENTS: &str = "/PolicyDocument/Statement";

pub fn statements(document: &Value) -> &[Value] {
    elements(&document["Statement"])
}

/// The live document without what AWS fills in when a document leaves it out.
pub fn as_declared(declared: &Value, live: &Value) -> Value {
    let (document, mut live) = (parsed(declared), live.clone());
    let Some(members) = live.as_object_mut() else { return live };
    if document.get("Id").is_none() {
        members.shift_remove("Id");
    }
    if document.get("Version").is_none()
        && members.get("Version").is_some_and(|it| it == "2008-10-17")
    {
        members.shift_remove("Version");
    }
    if let Some(list) = members.get_mut("Statement") {
        let mut statements = elements(list).to_vec();
        statements.iter_mut().for_each(|statement| drop_generated_sid(&document, statement));
        *list = match statements.as_slice() {
            [only] if document["Statement"].is_object() => only.clone(),
            _ => statements.into(),
        };
    }
    if are_alike(&document, &live) { declared.clone() } else { live }
}

fn drop_generated_sid(declared: &Value, statement: &mut Value) {
    let Some(members) = statement.as_object_mut() else { return };
    let Some(sid) = members.get("Sid").map(text) else { return };
    let is_declared = statements(declared).iter().any(|it| text(&it["Sid"]) == sid);
    if !is_declared && sid.bytes().all(|byte| byte.is_ascii_digit()) {
        members.shift_remove("Sid");
    }
}

/// The actual properties of a policy resource. `copies` has the live document, if there is one, of
/// each target that the resource names.
pub fn actual(declared: &Value, copies: &[(&str, String, Option<&Value>)]) -> Value {
    let mut actual = declared.clone();
    let Some(members) = actual.as_object_mut() else { return actual };
    let expected = &declared[DOCUMENT];
    let documents = copies.iter().filter_map(|(_, _, it)| Some(as_declared(expected, (*it)?)));
    let documents: Vec<_> = documents.collect();
    if documents.is_empty() {
        members.shift_remove(DOCUMENT);
        return actual;
    }
    for (property, name, _) in copies.iter().filter(|(_, _, document)| document.is_none()) {
        if let Some(Value::Array(names)) = members.get_mut(*property) {
            names.retain(|it| text(it) != *name);
        }
    }
    let changed = documents.into_iter().filter(|document| document != expected);
    if let Some(document) = changed.reduce(|a, b| with_new_statements(a, &b, &parsed(expected))) {
        members.insert(DOCUMENT.to_owned(), document);
    }
    actual
}

/// Two targets can have been edited in different ways. The edits of both must show.
fn with_new_statements(mut document: Value, other: &Value, declared: &Value) -> Value {
    let mut all = statements(&document).to_vec();
    for statement in statements(other) {
        if !all.iter().chain(statements(declared)).any(|known| are_alike(known, statement)) {
            all.push(statement.clone());
        }
    }
    if let Some(members) = document.as_object_mut() {
        members.insert("Statement".to_owned(), all.into());
    }
    document
}
