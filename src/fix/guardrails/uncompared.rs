//! The properties that a template sets and that AWS's drift record leaves out.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use crate::catalog::schema::{self, SchemaFlag};
use crate::fix::details::FetchState;
use crate::model::Resource;
use crate::template::{Template, is_function};
use crate::text::page::{Page, Span, Tone};

/// Says what AWS did not compare, or why that is not known.
pub fn describe(page: &mut Page, template: &Template, resource: &Resource) {
    match missing(template, resource) {
        Err(why) => _ = page.unknown(why),
        Ok(missing) if missing.is_empty() => {
            page.good("None: every property that the template sets was compared.");
        }
        Ok(missing) => {
            page.text(
                Tone::Plain,
                "The template sets these, but AWS would not see a change to them.",
            );
            for (path, reason) in missing {
                page.row([(Tone::Warning, path), (Tone::Dim, reason.to_owned())]);
            }
        }
    }
}

/// All that no source compared, in one line. `template` is `None` until it has been asked for.
pub fn not_compared(resource: &Resource, template: Option<&FetchState<Arc<Template>>>) -> Span {
    let documents = resource.documents();
    if (documents.is_absent() || documents.are_empty()) && compared_model(resource).is_none() {
        let tone = if resource.is_deleted() { Tone::Dim } else { Tone::Warning };
        return (tone, "All of its properties".to_owned());
    }
    let declared = match template {
        Some(FetchState::Known(template)) => missing(template, resource).ok(),
        _ => None,
    };
    let skipped = resource.comparisons.iter().flat_map(|comparison| comparison.not_compared());
    let skipped = skipped.map(|path| path.keys().join("."));
    let paths = declared.iter().flatten().map(|(path, _)| path.clone()).chain(skipped).unique();
    let mut parts = paths.collect_vec();
    let tone = if parts.is_empty() { Tone::Dim } else { Tone::Warning };
    if declared.is_none() {
        parts.push("possibly properties that the template sets".to_owned());
    }
    parts.push(match resource.compared() {
        Some(compared) if compared.earlier_reads_since.is_some() => {
            "changes before the first live read to what the template leaves out".to_owned()
        }
        Some(_) => "what the template leaves out, unless it has a known default".to_owned(),
        None => "what the template leaves out".to_owned(),
    });
    (tone, parts.join("; "))
}

/// Its model, if that was compared with the template in place of AWS's record.
fn compared_model(resource: &Resource) -> Option<Arc<str>> {
    resource.compared()?.template.then(|| resource.model_properties())?
}

/// The path of each property that the template sets and the documents lack, with a likely reason.
fn missing(
    template: &Template,
    resource: &Resource,
) -> Result<Vec<(String, &'static str)>, &'static str> {
    let compared = compared_model(resource).or_else(|| resource.documents().expected);
    let compared = compared.and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let compared =
        compared.ok_or("AWS sent no expected properties, so what it compared is not known.")?;
    let declared = template.resource(&resource.logical_id).map(|node| node.value());
    // A transform may give a resource of the same name another type, with other properties.
    let declared = declared
        .filter(|declared| declared["Type"] == *resource.resource_type)
        .ok_or("A transform or module makes this resource, so its properties are not known.")?;
    let mut missing = Vec::new();
    find_missing(&declared["Properties"], &compared, &[], &mut missing);
    let explain = |(keys, value): (Vec<&str>, &Value)| {
        let is_write_only = (1..=keys.len()).any(|end| {
            schema::property(&resource.resource_type, &keys[..end]).is(SchemaFlag::WriteOnly)
        });
        let reason = match value.get("Fn::If") {
            _ if is_write_only => "the service never returns it",
            Some(_) => "a condition may leave it unset",
            None => "",
        };
        (keys.join("."), reason)
    };
    Ok(missing.into_iter().map(explain).collect())
}

/// Does not look inside lists, whose elements AWS may reorder, or inside functions.
fn find_missing<'a>(
    declared: &'a Value,
    compared: &Value,
    parent: &[&'a str],
    missing: &mut Vec<(Vec<&'a str>, &'a Value)>,
) {
    let (Some(declared), Some(compared)) = (declared.as_object(), compared.as_object()) else {
        return;
    };
    let is_unset = |value: &Value| value.is_null() || value["Ref"] == "AWS::NoValue";
    for (key, value) in declared.iter().filter(|(key, it)| !is_function(key) && !is_unset(it)) {
        let keys = [parent, &[key.as_str()]].concat();
        match compared.get(key) {
            Some(compared) => find_missing(value, compared, &keys, missing),
            None => missing.push((keys, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fix::fixture::{self, drifted};

    #[test]
    fn it_lists_what_the_template_sets_and_the_record_lacks() {
        let kind = "AWS::Lambda::Function";
        let compared = |timeout: u8| json!({"Timeout": timeout, "Role": "arn", "Code": {}});
        let assessment = fixture::assessment([drifted(kind, "f", compared(3), compared(9))]);
        let properties = json!({
            "Timeout": 3,
            "Role": {"Fn::GetAtt": ["Role", "Arn"]},
            "Code": {"ZipFile": "pass"},
            "Description": {"Ref": "AWS::NoValue"},
            "MemorySize": {"Fn::If": ["Large", 512, {"Ref": "AWS::NoValue"}]},
        });
        let template = json!({"Resources": {"It": {"Type": kind, "Properties": properties}}});
        let (template, mut page) = (Template::parse(template.to_string()).unwrap(), Page::new(""));
        describe(&mut page, &template, &fixture::stack(&assessment).resources[0]);
        assert_eq!(
            page.to_text(100).lines().skip(3).collect::<Vec<_>>(),
            [
                "Code.ZipFile  the service never returns it",
                "MemorySize    a condition may leave it unset"
            ]
        );
    }
}
