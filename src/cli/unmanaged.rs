//! `cfndrift unmanaged`: the resources that belong to no stack.

use eyre::{Result, bail};
use futures_util::future::join_all;

use super::context::Context;
use super::{Exit, Outcome, console, inquire};
use crate::aws::AwsClient;
use crate::aws::clock;
use crate::engine::Engine;
use crate::model::Failure;
use crate::report::unmanaged::{self, UnmanagedDetail};
use crate::text;

#[derive(Clone, Debug, clap::Args)]
pub struct UnmanagedArgs {
    /// Start a new resource scan and wait for it; AWS allows only a few a day
    #[arg(long)]
    start: bool,
    /// Start it without asking
    #[arg(long, short, requires = "start")]
    yes: bool,
    /// List every resource, also those that AWS created itself
    #[arg(long)]
    all: bool,
}

pub async fn run(args: UnmanagedArgs, context: &Context) -> Outcome {
    if args.start && context.flags.read_only {
        bail!("--read-only forbids starting a resource scan. Leave out one of the two flags.");
    }
    let is_json = context.wants_json()?;
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (engine, _events) = Engine::start(sessions, context.settings());
    let mut is_complete = true;
    if args.start {
        let clients = engine.regional_clients().await;
        if !clients.is_empty() {
            if !args.yes && !confirm(&clients).await? {
                console::note("No scan was started.");
                return Ok(Exit::INCOMPLETE);
            }
            is_complete = scan(&clients).await;
        }
    }

    let listings = engine.unmanaged().await;
    if is_json {
        console::print_json(&unmanaged::json(&listings))?;
    } else {
        let detail = if args.all { UnmanagedDetail::All } else { UnmanagedDetail::Summary };
        inquire::print(&unmanaged::page(&listings, detail, clock::now()))?;
    }
    let mut scans = listings.iter().flat_map(|listing| &listing.scan);
    if !is_json && !args.all && scans.any(|scan| !scan.unmanaged.is_empty()) {
        console::note("\nTo list every resource, add --all.");
    }
    is_complete &= listings.iter().all(|listing| listing.scan.is_ok());
    Ok(if is_complete { Exit::OK } else { Exit::INCOMPLETE })
}

async fn confirm(clients: &[AwsClient]) -> Result<bool> {
    let place = match clients {
        [only] => only.scope().to_string(),
        several => format!("each of {}", text::count(several.len(), "region")),
    };
    let question = format!(
        "A resource scan changes nothing, but AWS allows only a few a day. Start one in {place}?"
    );
    console::confirm(&question, "--start uses up a small daily quota").await
}

/// Returns whether every scope now has a new, complete scan.
async fn scan(clients: &[AwsClient]) -> bool {
    console::note(
        "Scanning. This can take minutes or hours, and goes on in AWS if you interrupt it.",
    );
    let scan_one = async |client: &AwsClient| -> Result<bool, Failure> {
        client.start_resource_scan().await?;
        client.await_resource_scan().await
    };
    let outcomes = join_all(clients.iter().map(scan_one)).await;
    for (client, outcome) in clients.iter().zip(&outcomes) {
        if let Err(failure) = outcome {
            console::note(format_args!("error: no new scan of {}. {failure}", client.scope()));
        }
    }
    outcomes.iter().all(|outcome| *outcome == Ok(true))
}
