//! `cfndrift who`: the CloudTrail events that may have made a change.

use super::context::Context;
use super::{Exit, Outcome, console, inquire, lookup, recording};
use crate::fix::Inquiry;

#[derive(Clone, Debug, clap::Args)]
pub struct WhoArgs {
    /// The stack's name or ARN; or a resource's physical id, ARN or console URL
    #[arg(value_name = "STACK_OR_ID")]
    stack: String,
    /// The resource's logical id, after a stack
    logical_id: Option<String>,
}

pub async fn run(args: WhoArgs, context: &Context) -> Outcome {
    let is_json = context.wants_json()?;
    let (mut found, logical_id) =
        lookup::resource(context, &args.stack, &args.logical_id, lookup::Inspect::Resource).await?;
    recording::annotate(context, &mut found.assessment, &found.stack);
    let (mut inquiry, questions) = Inquiry::who(found.stack()?, found.resource(&logical_id)?);
    found.ask(questions);
    found.wait_for_answers(&mut inquiry).await;
    let view = inquire::view(context);
    if is_json {
        let json = inquiry.who_json(&found.assessment, view).unwrap_or_default();
        console::print_json(&json)?;
    } else {
        inquire::print(&inquiry.page(&found.assessment, view))?;
    }
    inquiry.failure().map_or(Ok(Exit::OK), |failure| Err(failure.clone().into()))
}
