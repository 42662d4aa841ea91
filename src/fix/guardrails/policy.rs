//! Evaluates a stack policy for one resource.

use serde_json::Value;

use crate::model::wildcard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateAction {
    Modify,
    Replace,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyDecision {
    Allowed,
    Forbidden,
    /// The policy does not parse, or rests on something that AWS does not promise to enforce.
    Unclear,
}

pub fn decide(
    policy: &str,
    logical_id: &str,
    resource_type: &str,
    update: UpdateAction,
) -> PolicyDecision {
    let Ok(policy) = serde_json::from_str::<Value>(policy) else { return PolicyDecision::Unclear };
    let (action, resource) =
        (format!("Update:{update:?}"), format!("LogicalResourceId/{logical_id}"));
    let (mut allowed, mut unclear) = (false, false);
    for statement in list(&policy["Statement"]).iter().filter(|it| selects(it, "Action", &action)) {
        let is_allow = statement["Effect"] == "Allow";
        match (selects(statement, "Resource", &resource), holds(statement, resource_type)) {
            (true, Some(true)) if is_allow => allowed = true,
            (true, Some(true)) => return PolicyDecision::Forbidden,
            (true, None) if !is_allow => return PolicyDecision::Unclear,
            (true, None) => unclear = true,
            // Leaving a resource out of an Allow does not protect it: AWS also evaluates the
            // statement against the type alone.
            (false, _) => unclear |= is_allow && statement.get("NotResource").is_some(),
            (true, Some(false)) => {}
        }
    }
    match (allowed, unclear) {
        (true, _) => PolicyDecision::Allowed,
        (false, true) => PolicyDecision::Unclear,
        (false, false) => PolicyDecision::Forbidden,
    }
}

/// Whether `element` names the subject, or its `Not` form leaves the subject out.
fn selects(statement: &Value, element: &str, subject: &str) -> bool {
    match (statement.get(element), statement.get(format!("Not{element}"))) {
        (Some(patterns), _) => any_matches(patterns, subject),
        (None, Some(patterns)) => !any_matches(patterns, subject),
        (None, None) => true,
    }
}

/// Whether the statement's condition holds, if it is one that stack policies document.
fn holds(statement: &Value, resource_type: &str) -> Option<bool> {
    let mut conditions = statement["Condition"].as_object().into_iter().flatten();
    conditions.try_fold(true, |holds, (operator, operands)| {
        let types = operands.get("ResourceType")?;
        let matches = match operator.as_str() {
            "StringEquals" => list(types).iter().any(|it| *it == resource_type),
            "StringLike" => any_matches(types, resource_type),
            _ => return None,
        };
        Some(holds && matches)
    })
}

fn any_matches(patterns: &Value, subject: &str) -> bool {
    list(patterns).iter().filter_map(Value::as_str).any(|it| wildcard::matches(it, subject))
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn decisions(statements: Value, logical_id: &str) -> [PolicyDecision; 3] {
        let policy = json!({ "Statement": statements }).to_string();
        [UpdateAction::Modify, UpdateAction::Replace, UpdateAction::Delete]
            .map(|update| decide(&policy, logical_id, "AWS::RDS::DBInstance", update))
    }

    fn allow_all() -> Value {
        json!({ "Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*" })
    }

    #[test]
    fn a_denial_beats_an_allowance_for_the_resources_it_names() {
        let deny = json!({
            "Effect": "Deny",
            "Action": ["Update:Replace", "Update:Delete"],
            "Resource": "LogicalResourceId/Prod*base",
        });
        let statements = json!([allow_all(), deny]);
        assert_eq!(
            decisions(statements.clone(), "ProdDatabase"),
            [PolicyDecision::Allowed, PolicyDecision::Forbidden, PolicyDecision::Forbidden]
        );
        assert_eq!(decisions(statements, "ProdDatabaseCopy"), [PolicyDecision::Allowed; 3]);
    }

    #[test]
    fn what_no_statement_allows_is_forbidden() {
        let allow = json!({ "Effect": "Allow", "NotAction": "Update:Delete", "Resource": "*" });
        assert_eq!(
            decisions(allow, "Db"),
            [PolicyDecision::Allowed, PolicyDecision::Allowed, PolicyDecision::Forbidden]
        );
    }

    #[test]
    fn a_condition_selects_by_type() {
        let deny = |condition| {
            let deny = json!({ "Effect": "Deny", "Action": "Update:*", "Condition": condition });
            decisions(json!([allow_all(), deny]), "Db")[0]
        };
        assert_eq!(
            deny(json!({ "StringLike": { "ResourceType": ["AWS::RDS::*"] } })),
            PolicyDecision::Forbidden
        );
        assert_eq!(
            deny(json!({ "StringEquals": { "ResourceType": "AWS::RDS::*" } })),
            PolicyDecision::Allowed
        );
        assert_eq!(
            deny(json!({ "Newer": { "ResourceType": "AWS::RDS::*" } })),
            PolicyDecision::Unclear
        );
    }

    #[test]
    fn protection_that_aws_does_not_promise_is_not_claimed() {
        let allow = json!({ "Effect": "Allow", "Action": "Update:*", "NotResource": "LogicalResourceId/Db" });
        assert_eq!(decisions(allow, "Db"), [PolicyDecision::Unclear; 3]);
        assert_eq!(
            decide("{", "Db", "AWS::RDS::DBInstance", UpdateAction::Delete),
            PolicyDecision::Unclear
        );
    }
}
