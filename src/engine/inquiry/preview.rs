//! Creates and describes a drift-aware change set, then deletes it unless the user keeps it.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{OpenInquiry, Responder};
use crate::aws::inquiry::{ChangeSetDescription, ChangeSetRequest, ChangeSetStatus};
use crate::aws::{AwsClient, Locked};
use crate::model::inquiry::{AnswerBody, ChangeAction, ChangeSet, ChangeSetName, StackChanges};
use crate::model::{Cause, Failure, StackId};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CREATION_DEADLINE: Duration = Duration::from_mins(15);
/// AWS refuses to delete a change set while it is still creating it.
const DELETION_DEADLINE: Duration = Duration::from_mins(3);
/// In bytes. A larger template must come from S3.
const MAX_TEMPLATE_BODY: usize = 51_200;
/// AWS allows 2,500 resources in a family of nested stacks. This limit only guards against a cycle.
const MAX_STACKS: usize = 2_500;

/// The change sets that this process has started to create, and has neither deleted nor kept.
/// It is global so that a panic hook can read it.
static OPEN: LazyLock<Locked<Vec<ChangeSetName>>> = LazyLock::new(Locked::default);

/// The change sets that would remain in AWS if the process ended now.
pub fn open_change_sets() -> Vec<ChangeSetName> {
    OPEN.lock().clone()
}

/// Fails if the change set could not be deleted.
pub(super) async fn run(
    responder: &Responder,
    inquiry: &OpenInquiry,
    user_template: Option<String>,
) -> Result<(), Failure> {
    match inquiry.closed.run_until_cancelled(prepare(responder, user_template)).await {
        Some(Ok(prepared)) => {
            let id = prepared.request.id.clone();
            OPEN.lock().push(id.clone());
            responder.send(AnswerBody::CreatingChangeSet(id.clone()));
            let result = create_and_delete(responder, inquiry, prepared).await;
            OPEN.lock().retain(|open| *open != id);
            return result;
        }
        Some(Err(failure)) => responder.send(AnswerBody::Preview(Err(failure))),
        None => {}
    }
    Ok(())
}

struct PreparedChangeSet {
    client: AwsClient,
    request: ChangeSetRequest,
    template_differs: bool,
}

async fn create_and_delete(
    responder: &Responder,
    inquiry: &OpenInquiry,
    PreparedChangeSet { client, mut request, template_differs }: PreparedChangeSet,
) -> Result<(), Failure> {
    // This call is never cancelled: AWS could create the change set after we tried to delete it.
    match create(&client, &mut request).await {
        Ok(arn) => {
            let describing = describe(&client, &arn, &request.id.stack);
            if let Some(stacks) = inquiry.closed.run_until_cancelled(describing).await {
                let change_set = stacks.map(|stacks| ChangeSet { arn, stacks, template_differs });
                let can_be_kept = change_set.as_ref().is_ok_and(|it| !it.stacks.is_empty());
                responder.send(AnswerBody::Preview(change_set.map(Box::new)));
                if can_be_kept {
                    inquiry.closed.cancelled().await;
                    if inquiry.kept.load(Ordering::SeqCst) {
                        return Ok(());
                    }
                }
            }
        }
        Err(failure) if is_nothing_to_do(&failure.message) => {
            responder.send(AnswerBody::Preview(Ok(Box::default())));
            return Ok(());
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

async fn prepare(
    responder: &Responder,
    user_template: Option<String>,
) -> Result<PreparedChangeSet, Failure> {
    let client = responder.client().await?;
    let mut stack = responder.stack.clone();
    let mut settings = client.settings(&stack).await?;
    // Updating a nested stack by itself would put it out of step with its parent.
    if let Some(root) = settings.root.take() {
        settings = client.settings(&root).await?;
        stack = root;
    }
    let deployed = client.template(&stack).await.ok();
    let template_differs = (user_template.as_deref().zip(deployed.as_deref()))
        .is_some_and(|(ours, deployed)| !undamaged_chars(ours).eq(undamaged_chars(deployed)));
    let template = template_to_send(user_template, deployed)?;
    let time = client.now().strftime("%Y%m%d-%H%M%S");
    let name = format!("cfndrift-revert-{time}-{:04x}", fastrand::u16(..));
    let id = ChangeSetName { stack, name };
    let request = ChangeSetRequest { id, settings, template, nested: true };
    Ok(PreparedChangeSet { client, request, template_differs })
}

/// The characters that survive both `GetTemplate` and a change of line endings.
fn undamaged_chars(template: &str) -> impl Iterator<Item = char> {
    template.chars().filter(|&it| it.is_ascii_graphic() && it != '?')
}

/// `None` where `UsePreviousTemplate` will do.
fn template_to_send(
    user_template: Option<String>,
    deployed: Option<String>,
) -> Result<Option<String>, Failure> {
    let refuse = |message| Err(Failure::new(Cause::Unsupported, message));
    // With this transform the previous template is the processed one, with its values frozen.
    let deployed = deployed.filter(|body| body.contains("AWS::LanguageExtensions"));
    let may_be_damaged =
        user_template.is_none() && deployed.as_ref().is_some_and(|body| body.contains('?'));
    match user_template.or(deployed) {
        Some(body) if body.len() > MAX_TEMPLATE_BODY => refuse(
            "The template must be sent to AWS, and is larger than the 51,200 bytes that AWS \
             accepts without S3. Create the change set with your deployment tool and \
             --deployment-mode REVERT_DRIFT.",
        ),
        Some(_) if may_be_damaged => refuse(
            "The template uses AWS::LanguageExtensions, so it must be sent again. AWS's copy \
             contains a ?, which AWS also returns in place of any non-ASCII character, so it may \
             be damaged. Run preview-revert with --template and your own copy of the root template.",
        ),
        template => Ok(template),
    }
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

async fn describe(
    client: &AwsClient,
    arn: &str,
    root: &StackId,
) -> Result<Vec<StackChanges>, Failure> {
    let mut stacks = Vec::new();
    let mut pending =
        VecDeque::from_iter(await_changes(client, arn, root).await?.map(|it| (arn.to_owned(), it)));
    while let Some((arn, ChangeSetDescription { stack, changes, nested: children })) =
        pending.pop_front().filter(|_| stacks.len() < MAX_STACKS)
    {
        let mut unread = Vec::new();
        for change in &changes {
            let Some(nested) = &change.nested else {
                if change.resource_type == "AWS::CloudFormation::Stack"
                    && !matches!(change.action, ChangeAction::Create | ChangeAction::Delete)
                {
                    let message = "AWS did not examine this nested stack, but executing the change \
                                   set updates it.";
                    unread.push((change.logical_id.clone(), Failure::new(Cause::Other, message)));
                }
                continue;
            };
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
    Ok(stacks)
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
                let message = format!("The {} could not be deleted. {message}", request.id);
                return Err(Failure::new(cause, message));
            }
        }
    }
}
