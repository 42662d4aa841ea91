//! Creates and describes a drift-aware change set, then deletes it unless the user keeps it.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{OpenInquiry, Responder};
use crate::aws::AwsClient;
use crate::aws::inquiry::{ChangeSetDescription, ChangeSetRequest, ChangeSetStatus};
use crate::model::inquiry::{AnswerBody, ChangeSet, StackChanges};
use crate::model::{Cause, Failure, StackId};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CREATION_DEADLINE: Duration = Duration::from_mins(15);
/// AWS refuses to delete a change set while it is still creating it.
const DELETION_DEADLINE: Duration = Duration::from_mins(3);
/// In bytes. A larger template must come from S3.
const MAX_TEMPLATE_BODY: usize = 51_200;
/// AWS allows 2,500 resources in a family of nested stacks. This limit only guards against a cycle.
const MAX_STACKS: usize = 2_500;

/// Fails if the change set could not be deleted.
pub(super) async fn run(responder: &Responder, inquiry: &OpenInquiry) -> Result<(), Failure> {
    let (client, mut request) = match inquiry.closed.run_until_cancelled(prepare(responder)).await {
        Some(Ok(prepared)) => prepared,
        Some(Err(failure)) => {
            responder.send(AnswerBody::Preview(Err(failure)));
            return Ok(());
        }
        None => return Ok(()),
    };
    // This call is never cancelled: AWS could create the change set after we tried to delete it.
    match create(&client, &mut request).await {
        Ok(arn) => {
            if let Some(description) =
                inquiry.closed.run_until_cancelled(describe(&client, arn, &request.stack)).await
            {
                let can_be_kept = description.as_ref().is_ok_and(|it| !it.stacks.is_empty());
                responder.send(AnswerBody::Preview(description.map(Box::new)));
                if can_be_kept {
                    inquiry.closed.cancelled().await;
                    if inquiry.kept.load(Ordering::SeqCst) {
                        return Ok(());
                    }
                }
            }
        }
        Err(failure) => {
            let may_exist = matches!(failure.cause, Cause::Transient | Cause::Busy);
            responder.send(AnswerBody::Preview(Err(failure)));
            if !may_exist {
                return Ok(());
            }
        }
    }
    let deleted = delete(&client, &request).await;
    responder.send(AnswerBody::ChangeSetDeleted(deleted.clone()));
    deleted
}

async fn prepare(responder: &Responder) -> Result<(AwsClient, ChangeSetRequest), Failure> {
    let client = responder.client().await?;
    let mut stack = responder.stack.clone();
    let mut settings = client.settings(&stack).await?;
    // Updating a nested stack by itself would put it out of step with its parent.
    if let Some(root) = settings.root.take() {
        settings = client.settings(&root).await?;
        stack = root;
    }
    // With this transform the previous template is the processed one, with its values frozen.
    let template = client.template(&stack).await.ok();
    let template = template.filter(|body| body.contains("AWS::LanguageExtensions"));
    if template.as_ref().is_some_and(|body| body.len() > MAX_TEMPLATE_BODY) {
        let message = "The template uses AWS::LanguageExtensions, so it must be sent again, and it \
                       is too large to send without S3. Create the change set with your deployment \
                       tool and --deployment-mode REVERT_DRIFT.";
        return Err(Failure::new(Cause::Unsupported, message));
    }
    let time = client.now().strftime("%Y%m%d-%H%M%S");
    let name = format!("cfndrift-revert-{time}-{:04x}", fastrand::u16(..));
    Ok((client, ChangeSetRequest { name, stack, settings, template, nested: true }))
}

/// Tries again without nested stacks if AWS rejects them. The preview then says that they are not
/// covered.
async fn create(client: &AwsClient, request: &mut ChangeSetRequest) -> Result<String, Failure> {
    match client.create_change_set(request).await {
        Err(refusal)
            if matches!(refusal.cause, Cause::Other | Cause::Unsupported)
                && refusal.message.to_lowercase().contains("nested") =>
        {
            request.nested = false;
            client.create_change_set(request).await
        }
        created => created,
    }
}

async fn describe(client: &AwsClient, arn: String, root: &StackId) -> Result<ChangeSet, Failure> {
    let mut stacks = Vec::new();
    let mut pending =
        VecDeque::from_iter(await_changes(client, &arn, root).await?.map(|it| (arn.clone(), it)));
    while let Some((arn, ChangeSetDescription { stack, changes, nested: children })) =
        pending.pop_front().filter(|_| stacks.len() < MAX_STACKS)
    {
        let mut unread = Vec::new();
        for change in &changes {
            let Some(nested) = &change.nested else { continue };
            let child = children.get(&change.logical_id).cloned();
            let child = child.unwrap_or_else(|| StackId::new(change.logical_id.clone()));
            match await_changes(client, nested, &child).await {
                Ok(changes) => pending.extend(changes.map(|it| (nested.clone(), it))),
                Err(failure) => unread.push((change.logical_id.clone(), failure)),
            }
        }
        stacks.push(StackChanges {
            stack,
            changes,
            hooks: client.change_set_hooks(&arn).await,
            unread,
        });
    }
    Ok(ChangeSet { arn, stacks })
}

/// `None` if AWS found nothing to change, which it reports as a failure.
async fn await_changes(
    client: &AwsClient,
    arn: &str,
    stack: &StackId,
) -> Result<Option<ChangeSetDescription>, Failure> {
    let deadline = Instant::now() + CREATION_DEADLINE;
    while Instant::now() < deadline {
        match client.describe_change_set(arn, stack).await? {
            ChangeSetStatus::Creating => sleep(POLL_INTERVAL).await,
            ChangeSetStatus::Ready(description) => return Ok(Some(description)),
            ChangeSetStatus::Failed(reason) if is_nothing_to_do(&reason) => return Ok(None),
            ChangeSetStatus::Failed(reason) => {
                let message = format!("CloudFormation could not create the change set: {reason}");
                return Err(Failure::new(Cause::Other, message));
            }
        }
    }
    let minutes = CREATION_DEADLINE.as_secs() / 60;
    let message = format!("The change set was not ready after {minutes} minutes. Try again later.");
    Err(Failure::new(Cause::TimedOut, message))
}

fn is_nothing_to_do(reason: &str) -> bool {
    reason.contains("didn't contain changes") || reason.contains("No updates are to be performed")
}

async fn delete(client: &AwsClient, request: &ChangeSetRequest) -> Result<(), Failure> {
    let deadline = Instant::now() + DELETION_DEADLINE;
    loop {
        match client.delete_change_set(request).await {
            Ok(()) | Err(Failure { cause: Cause::NotFound, .. }) => return Ok(()),
            Err(Failure { cause: Cause::Busy, .. }) if Instant::now() < deadline => {
                sleep(POLL_INTERVAL).await
            }
            Err(Failure { cause, message }) => {
                let remains =
                    format!("The change set {} remains on {}", request.name, request.stack.name());
                let remedy = "Delete it with `aws cloudformation delete-change-set`.";
                return Err(Failure::new(cause, format!("{remains}. {message} {remedy}")));
            }
        }
    }
}
