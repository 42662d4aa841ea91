//! Deletes a child that was added by hand, such as a listener rule or an access key.

use itertools::Itertools;
use serde_json::json;

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget, patch};
use crate::catalog::readers::children::{ACCESS_KEY, Children};
use crate::catalog::schema::{self, TypeFlag};
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::shell;

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue, row: &Children) -> UndoResult {
    let item = it.actual.value.as_ref().filter(|_| it.expected.value.is_none());
    let item = item.filter(|item| item.is_object()).ok_or(NoUndoReason::Unsupported)?;
    let field = |key: &str| item.get(key).map(plain_text).ok_or(NoUndoReason::Incomplete);
    let aws = |operation| target.cli.aws(operation);
    let line = match row.child_type() {
        None => {
            let group = format!("http://acs.amazonaws.com/groups/global/{}", field("Grantee")?);
            let (group, permission) = (json!(group), json!(field("Permission")?));
            let filter = format!(
                "del(.Grants[] | select(.Grantee.URI == {group} and .Permission == {permission}))"
            );
            let [get, put] = ["s3api get-bucket-acl", "s3api put-bucket-acl"].map(aws);
            let id = target.id()?;
            shell::read_modify_write(
                get.word("bucket", id),
                &filter,
                put.word("bucket", id),
                "access-control-policy",
            )
        }
        Some(ACCESS_KEY) => {
            let ending = Some(field("Identifier")?)
                .filter(|it| it.chars().all(|it| it.is_ascii_alphanumeric()));
            let query = format!(
                "AccessKeyMetadata[?ends_with(AccessKeyId, '{}')].AccessKeyId",
                ending.ok_or(NoUndoReason::Incomplete)?
            );
            let [list, delete] = ["iam list-access-keys", "iam delete-access-key"].map(aws);
            let id = target.id()?;
            shell::with_result(
                list.word("user-name", id),
                &query,
                delete.word("user-name", id),
                "access-key-id",
            )
        }
        Some("AWS::ApiGateway::Method") => {
            let identifier = field("Identifier")?;
            let (api, resource, method) =
                identifier.split('|').collect_tuple().ok_or(NoUndoReason::Incomplete)?;
            let command = aws("apigateway delete-method").word("rest-api-id", api);
            command.word("resource-id", resource).word("http-method", method).finish()
        }
        Some("AWS::SecretsManager::ResourcePolicy") => {
            aws("secretsmanager delete-resource-policy").word("secret-id", target.id()?).finish()
        }
        Some(child_type) if schema::has(child_type, TypeFlag::Deletable) => {
            let input = json!({ "TypeName": child_type, "Identifier": field("Identifier")? });
            patch::request(target, "delete-resource", &input)
        }
        Some(_) => return Err(NoUndoReason::Unsupported),
    };
    Ok(vec![UndoStep::if_literal(format!("Delete the {}", row.noun), line)?])
}
