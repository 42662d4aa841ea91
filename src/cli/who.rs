//! `cfndrift who`: the CloudTrail events that may have made a change.

use super::context::Context;
use super::{Exit, Outcome, inquire, lookup};
use crate::fix::Inquiry;

#[derive(Debug, clap::Args)]
pub struct WhoArgs {
    /// The stack's name or ARN
    stack: String,
    /// The resource's logical id
    logical_id: String,
}

pub async fn run(args: WhoArgs, context: &Context) -> Outcome {
    let mut found = lookup::stack(context, &args.stack).await?;
    let (mut inquiry, questions) = Inquiry::who(found.stack()?, found.resource(&args.logical_id)?);
    let is_searchable = !questions.is_empty();
    found.ask(questions);
    found.wait_for_answers(&mut inquiry).await?;
    inquire::print(&inquiry.page(&found.assessment, inquire::view(context)))?;
    match inquiry.failure() {
        Some(failure) => Err(failure.clone().into()),
        None if is_searchable => Ok(Exit::OK),
        None => Ok(Exit::INCOMPLETE),
    }
}
