//! `cfndrift simulate`.

use eyre::eyre;

use super::signals::Interrupts;
use super::{Exit, Outcome, console};
use crate::sim::{HOME_REGION, Simulator};

#[derive(Clone, Debug, clap::Args)]
pub struct SimulateArgs {
    /// Listen on this port; 0 takes any free one
    #[arg(long, default_value_t = 0)]
    port: u16,
}

pub async fn run(SimulateArgs { port }: SimulateArgs) -> Outcome {
    let mut interrupts = Interrupts::listen()?;
    let server = Simulator::demo().serve(port).await.map_err(|error| {
        eyre!("Cannot listen on 127.0.0.1:{port}: {error}. Use --port 0 for any free port.")
    })?;
    let url = server.url();
    console::print(format!("{url}\n"))?;
    console::note(format_args!(
        "Serving the demo organization until Ctrl-C. Any access key will do:\n  \
         AWS_ACCESS_KEY_ID=demo AWS_SECRET_ACCESS_KEY=demo \
         cfndrift --endpoint-url {url} --region {HOME_REGION}"
    ));
    interrupts.next().await;
    Ok(Exit::OK)
}
