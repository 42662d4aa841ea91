//! What the readers of policy documents share.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::catalog::values::{are_alike, elements, is_unknown, may_be, parsed, text};

pub const DOCUMENT: &str = "PolicyDocument";
pub const STATEMENTS: &str = "/PolicyDocument/Statement";

pub const CANONICAL_USER: &str = "/Principal/CanonicalUser";

pub fn statements(document: &Value) -> &[Value] {
    elements(&document["Statement"])
}

/// S3 returns an origin access identity's canonical user as that identity's ARN. If each document
/// has just one of the two, this gives the declared and the live principal.
pub fn rewritten_identity(declared: &Value, live: &Value) -> Option<[Value; 2]> {
    let users =
        statements(declared).iter().filter_map(|statement| statement.pointer(CANONICAL_USER));
    let principals =
        statements(live).iter().filter_map(|statement| statement["Principal"]["AWS"].as_str());
    let identities =
        principals.filter(|arn| arn.starts_with("arn:") && arn.contains(":iam::cloudfront:user/"));
    Some([
        json!({ "CanonicalUser": users.dedup().exactly_one().ok()? }),
        json!({ "AWS": identities.dedup().exactly_one().ok()? }),
    ])
}

/// The live document without what AWS fills in when a document leaves it out.
pub fn as_declared(declared: &Value, live: &Value) -> Value {
    let (document, mut live) = (parsed(declared), live.clone());
    let identity = rewritten_identity(&document, &live);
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
        for statement in &mut statements {
            drop_generated_sid(&document, statement);
            if let Some([user, arn]) = &identity
                && let Some(principal) = statement.get_mut("Principal")
                && principal == arn
            {
                principal.clone_from(user);
            }
        }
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

/// Whether a declared document can hold this live statement.
pub fn may_hold(declared: &Value, statement: &Value) -> bool {
    let (declared, mut statement) = (parsed(declared), statement.clone());
    drop_generated_sid(&declared, &mut statement);
    !declared.is_object()
        || statements(&declared).iter().any(|declared| may_be(declared, &statement))
}

/// The actual properties of a policy resource. `copies` has the live document, if there is one, of
/// each target that the resource names.
pub fn actual(declared: &Value, copies: &[(&str, String, Option<&Value>)]) -> Value {
    let mut actual = declared.clone();
    let Some(members) = actual.as_object_mut() else { return actual };
    let expected = &declared[DOCUMENT];
    let documents = copies.iter().filter_map(|(_, _, it)| Some(as_declared(expected, (*it)?)));
    let documents: Vec<_> = documents.collect();
    let (unread, copies): (Vec<_>, Vec<_>) =
        copies.iter().partition(|(_, name, _)| is_unknown(name));
    if documents.is_empty() && unread.is_empty() {
        members.shift_remove(DOCUMENT);
        return actual;
    }
    for (property, name, _) in copies.iter().filter(|(_, _, document)| document.is_none()) {
        if let Some(Value::Array(names)) = members.get_mut(*property) {
            names.retain(|it| text(it) != *name);
        }
    }
    let changed = documents.into_iter().filter(|document| document != expected);
    if let Some(document) = changed.reduce(|a, b| with_edits_of_both(a, &b, &parsed(expected))) {
        members.insert(DOCUMENT.to_owned(), document);
    }
    actual
}

/// Two targets can have been edited in different ways. The edits of both must show.
fn with_edits_of_both(mut document: Value, other: &Value, declared: &Value) -> Value {
    let is_in = |document: &Value, statement: &Value| {
        statements(document).iter().any(|known| are_alike(known, statement))
    };
    // A declared statement that only one of them has was removed from the other.
    let is_added = |statement: &Value| {
        !statements(declared).iter().any(|declared| may_be(declared, statement))
    };
    let ours = statements(&document).iter().filter(|ours| is_in(other, ours) || is_added(ours));
    let theirs =
        statements(other).iter().filter(|theirs| !is_in(&document, theirs) && is_added(theirs));
    let all = ours.chain(theirs).cloned().collect_vec();
    if let Some(members) = document.as_object_mut() {
        members.insert("Statement".to_owned(), all.into());
    }
    document
}
