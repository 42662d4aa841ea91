//! A permission, URL, subscription or route that was added by hand.

use serde_json::Value;

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};

const DESTINATIONS: [(&str, &str); 3] = [
    ("DestinationCidrBlock", "destination-cidr-block"),
    ("DestinationIpv6CidrBlock", "destination-ipv6-cidr-block"),
    ("DestinationPrefixListId", "destination-prefix-list-id"),
];

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let item = it.actual.value.as_ref().filter(|_| it.expected.value.is_none());
    let item = item.filter(|item| item.is_object()).ok_or(NoUndoReason::Unsupported)?;
    let field = |key: &str| item.get(key).map(plain_text).ok_or(NoUndoReason::Incomplete);
    let aws = |operation| target.cli.aws(operation);
    let step = match it.key(0) {
        Some("PolicyDocument") => {
            let sid = field("Sid")?;
            let command = aws("lambda remove-permission").word("function-name", target.id()?);
            UndoStep::new(
                format!("Remove the permission {sid}"),
                command.word("statement-id", &sid),
            )
        }
        Some("FunctionUrls") => {
            let command =
                aws("lambda delete-function-url-config").word("function-name", target.id()?);
            let command = match item.get("Qualifier").and_then(Value::as_str) {
                Some(alias) => command.word("qualifier", alias),
                None => command,
            };
            UndoStep::new("Delete the function URL", command)
        }
        Some("Subscription") => {
            let arn = field("SubscriptionArn")?;
            if !arn.starts_with("arn:") {
                return Err(NoUndoReason::Unconfirmed);
            }
            let command = aws("sns unsubscribe").word("subscription-arn", &arn);
            UndoStep::new(format!("Remove the {} subscription", field("Protocol")?), command)
        }
        _ => {
            let found = DESTINATIONS.iter().find_map(|(key, flag)| Some((flag, field(key).ok()?)));
            let (flag, destination) = found.ok_or(NoUndoReason::Incomplete)?;
            // A local route cannot be deleted, only sent somewhere else.
            let (label, operation) = match item.get("Origin") {
                Some(_) => (
                    format!("Make the route to {destination} local again"),
                    "ec2 replace-route --local-target",
                ),
                None => (format!("Delete the route to {destination}"), "ec2 delete-route"),
            };
            let command = aws(operation).word("route-table-id", target.id()?);
            UndoStep::new(label, command.word(flag, &destination))
        }
    };
    Ok(vec![step?])
}
