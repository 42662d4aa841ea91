//! `cfndrift who`: the CloudTrail events that may have made a change.

use color_eyre::eyre::bail;
use itertools::Itertools;

use super::context::Context;
use super::{Exit, Outcome, console, inquire, lookup};
use crate::fix::Inquiry;
use crate::report::Format;
use crate::text;

#[derive(Debug, clap::Args)]
pub struct WhoArgs {
    /// The stack's name or ARN
    stack: String,
    /// The resource's logical id
    logical_id: String,
}

pub async fn run(args: WhoArgs, context: &Context) -> Outcome {
    let is_json = match context.flags.format {
        None | Some(Format::Text) => false,
        Some(Format::Json) => true,
        Some(_) => bail!("who writes only --format text or --format json."),
    };
    let mut found = lookup::stack(context, &args.stack).await?;
    let (mut inquiry, questions) = Inquiry::who(found.stack()?, found.resource(&args.logical_id)?);
    found.ask(questions);
    found.wait_for_answers(&mut inquiry).await?;
    let view = inquire::view(context);
    if is_json {
        let json = inquiry.who_json(&found.assessment, view).unwrap_or_default();
        // JSON's own escapes stand in for the characters that a terminal would obey.
        console::print(format!("{json:#}").lines().map(text::visible).join("\n") + "\n")?;
    } else {
        inquire::print(&inquiry.page(&found.assessment, view))?;
    }
    inquiry.failure().map_or(Ok(Exit::OK), |failure| Err(failure.clone().into()))
}
