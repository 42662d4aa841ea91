//! Sends the alerts and metrics of `cfndrift scan`. A failure becomes an error in the report.

use std::time::Duration;

use eyre::{Result, bail};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;

use super::console;
use super::context::Context;
use super::route::{Route, RouteTarget};
use crate::assess::Selected;
use crate::aws::session::Sessions;
use crate::aws::{AwsClient, TopicArn, Webhook};
use crate::engine::{Engine, Events};
use crate::fix::Inquiry;
use crate::model::{About, Assessment, Cause, Event, Failure, MatchStrength, Request};
use crate::report::alert::{self, Detail, News, NewsOptions, RouteDelivery};
use crate::report::{Format, Report, describe_author};
use crate::text;

const SLACK_VARIABLE: &str = "CFNDRIFT_SLACK_URL";
/// CloudTrail allows two searches a second, so only the worst findings of each route get one.
const SEARCHED_FINDINGS: usize = 5;
const SEARCH_TIME: Duration = Duration::from_secs(45);

/// After a scan in which AWS stopped answering, the network is probably down. These are then the
/// limits for all the messages, and for the metrics.
const MESSAGES_IN_OUTAGE: Duration = Duration::from_secs(12);
const METRICS_IN_OUTAGE: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Alerts")]
pub struct AlertArgs {
    /// Send the findings to the [[notify]] routes of the configuration; with --since, only changes
    #[arg(long)]
    notify: bool,

    /// Send them to the Slack webhook in $CFNDRIFT_SLACK_URL
    #[arg(long)]
    notify_slack: bool,

    /// Send them to this SNS topic
    #[arg(long, value_name = "TOPIC_ARN")]
    notify_sns: Option<TopicArn>,

    /// Print the alerts, and send no alert and no metric
    #[arg(long)]
    dry_run: bool,

    /// Send counts of drifted and unchecked resources to the CloudWatch namespace `cfndrift`
    #[arg(long, value_name = "SERIES", num_args = 0..=1, default_missing_value = "all")]
    publish_metrics: Option<Detail>,
}

/// What a scan that could start leaves for its alerts to use.
pub struct ScanConnection {
    pub sessions: Sessions,
    pub engine: Engine,
    pub events: Events,
}

pub struct Alerts<'a> {
    args: &'a AlertArgs,
    context: &'a Context,
    routes: Vec<Route>,
    unmasked: Assessment,
}

impl<'a> Alerts<'a> {
    pub fn new(args: &'a AlertArgs, context: &'a Context) -> Result<Self> {
        let mut routes = if args.notify { context.routes().to_vec() } else { Vec::new() };
        if args.notify && routes.is_empty() {
            bail!("--notify needs a [[notify]] route in the configuration. Or use --notify-slack.");
        }
        routes.extend(
            args.notify_slack.then(|| Route::to(RouteTarget::Slack(SLACK_VARIABLE.into()))),
        );
        routes.extend(args.notify_sns.clone().map(RouteTarget::Sns).map(Route::to));
        if args.dry_run && routes.is_empty() {
            bail!("--dry-run prints alerts, so it needs --notify, --notify-slack or --notify-sns.");
        }
        let routes = routes.into_iter().unique_by(Route::to_string).collect();
        Ok(Self { args, context, routes, unmasked: Assessment::default() })
    }

    pub fn has_routes(&self) -> bool {
        !self.routes.is_empty()
    }

    /// The CloudTrail search needs the findings before they are masked.
    pub fn keep_unmasked(&mut self, assessment: &Assessment) {
        if !self.routes.is_empty() {
            self.unmasked = assessment.clone();
        }
    }

    /// The future may be dropped at any point: a route counts as not delivered until it has
    /// answered.
    pub async fn send(&self, report: &mut Report, mut aws: Option<&mut ScanConnection>) {
        let deliveries = self.routes.iter().map(|route| RouteDelivery {
            route: route.to_string(),
            delivered: false,
            detail: format!("Not sent to {route}, because the scan was interrupted."),
            ..report.delivery_to(&route.to_string()).cloned().unwrap_or_default()
        });
        let mut deliveries = deliveries.collect_vec();
        if !deliveries.is_empty() {
            report.record_alert(deliveries.clone());
        }
        // The counts of half a scan would look like drift that has gone away.
        if report.is_interrupted() {
            return;
        }
        let news =
            self.routes.iter().zip(&deliveries).map(|(route, it)| self.news(report, route, it));
        let mut news = news.collect_vec();
        let is_cut_off = aws.as_ref().is_some_and(|aws| aws.engine.has_outage());
        if let Some(aws) = aws.as_mut().filter(|_| !is_cut_off) {
            add_authors(&mut news, &self.unmasked, aws).await;
        }
        let aws = aws.as_deref();
        let attempts =
            self.routes.iter().zip(&news).enumerate().map(|(at, (route, news))| async move {
                (
                    at,
                    route,
                    news,
                    within(
                        is_cut_off.then_some(MESSAGES_IN_OUTAGE),
                        self.deliver(route, news, aws),
                    )
                    .await,
                )
            });
        let mut attempts: FuturesUnordered<_> = attempts.collect();
        while let Some((at, route, news, result)) = attempts.next().await {
            let delivery = &mut deliveries[at];
            delivery.delivered = result.is_ok() && !self.args.dry_run;
            delivery.detail = result.unwrap_or_else(|failure| {
                let message = format!("The alert to {route} was not delivered. {failure}");
                fail(report, &route.to_string(), &message);
                format!("It was not delivered to {route}; the next scan with --since sends it.")
            });
            match delivery.delivered {
                true => (delivery.sent, delivery.backlog) = (news.keys.clone(), None),
                false => delivery.sent.retain(|key| news.keys.contains(key)),
            }
            report.record_alert(deliveries.clone());
        }
        // After the messages, so that their failures are among the failed checks.
        if let Some(detail) = self.args.publish_metrics.filter(|_| !self.args.dry_run) {
            let metrics = alert::metrics(report, detail);
            let publish =
                async { client(aws, None).await?.put_metrics(alert::NAMESPACE, metrics).await };
            if let Err(failure) = within(is_cut_off.then_some(METRICS_IN_OUTAGE), publish).await {
                fail(report, "CloudWatch", &format!("The metrics were not published. {failure}"));
            }
        }
    }

    /// A stack whose tags could not be read goes to every route that it may belong to.
    fn news(&self, report: &Report, route: &Route, delivery: &RouteDelivery) -> News {
        let role = self.context.flags.member_role.iter();
        let options = NewsOptions {
            min_severity: route.min_severity,
            sent: delivery.sent.clone(),
            member_flags: role
                .flat_map(|role| ["--member-role".to_owned(), role.clone()])
                .collect(),
        };
        let marked = delivery.backlog.as_ref().map(|backlog| backlog.marked(report));
        let report = marked.as_ref().unwrap_or(report);
        if route.stacks.is_empty() {
            return News::new(report, &options);
        }
        let mut own = report.clone();
        own.retain_stacks(|id| route.stacks.selects(report.assessment(), id) != Selected::No);
        News::new(&own, &options)
    }

    /// Says what was done.
    async fn deliver(
        &self,
        route: &Route,
        news: &News,
        aws: Option<&ScanConnection>,
    ) -> Result<String, Failure> {
        if news.is_empty() {
            self.print(format!("Would send nothing to {route}: nothing to report.\n\n"));
            return Ok(format!("Nothing was sent to {route}: nothing to report."));
        }
        let (variable, json) = match &route.target {
            _ if self.args.dry_run => {
                let title = text::visible(&news.title);
                self.print(format!("Would send to {route}:\n\n{title}\n{}\n", news.to_text()));
                return Ok(format!("Not sent to {route}, because of --dry-run."));
            }
            RouteTarget::Sns(topic) => {
                let client = client(aws, Some(topic.region())).await?;
                client.publish(topic, &news.sns_subject(), &news.to_text()).await?;
                return Ok(format!("Sent to {route}."));
            }
            RouteTarget::Slack(variable) => (variable, news.to_slack()),
            RouteTarget::Webhook(variable) => (variable, serde_json::json!(news)),
        };
        if self.context.flags.read_only {
            let message = "--read-only sends no alert. Use --cached to alert without detecting.";
            return Err(Failure::new(Cause::Other, message));
        }
        let sessions = aws.map(|aws| &aws.sessions);
        Webhook::from_variable(variable)?.post(&json.to_string(), sessions).await?;
        Ok(format!("Sent to {route}."))
    }

    /// Shows a dry run's text, without mixing it into a report that a program will read.
    fn print(&self, text: String) {
        let is_stdout_taken =
            self.context.output().is_none() && self.context.format() != Format::Text;
        if self.args.dry_run && (is_stdout_taken || console::print(&text).is_err()) {
            console::note(text);
        }
    }
}

/// Names who made the worst changes. A search that fails or is slow only leaves the name out.
async fn add_authors(news: &mut [News], assessment: &Assessment, aws: &mut ScanConnection) {
    let worst = news.iter().flat_map(|news| news.findings.iter().take(SEARCHED_FINDINGS));
    let ids = worst.filter_map(|item| Some(&item.id.as_ref()?.resource)).unique();
    let resources = ids.filter_map(|id| assessment.resource(id)).collect_vec();
    if resources.is_empty() {
        return;
    }
    let (mut inquiry, questions) = Inquiry::who_summary(&resources);
    let ask = |question| aws.engine.send(Request::Ask(question));
    questions.into_iter().for_each(ask);
    let answers = async {
        while inquiry.is_waiting()
            && let Some(event) = aws.events.recv().await
        {
            if let Event::Answered(answer) = event {
                inquiry.answer(answer).into_iter().for_each(ask);
            }
        }
    };
    let _ = tokio::time::timeout(SEARCH_TIME, answers).await;
    for item in news.iter_mut().flat_map(|news| &mut news.findings) {
        let found = item.id.as_ref().and_then(|id| assessment.finding(id));
        let author = found.and_then(|found| inquiry.author(assessment, found.finding));
        item.who = author
            .filter(|author| author.strength > MatchStrength::Candidate)
            .map(|author| text::visible(&describe_author(&author)).into_owned());
    }
}

async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let Some(limit) = limit else { return work.await };
    let unanswered = |_| {
        Failure::new(
            Cause::TimedOut,
            "It got no answer, and AWS gave none either. Check the network.",
        )
    };
    tokio::time::timeout(limit, work).await.map_err(unanswered)?
}

async fn client(aws: Option<&ScanConnection>, region: Option<&str>) -> Result<AwsClient, Failure> {
    let unconnected = || Failure::new(Cause::Other, "The scan could not connect to AWS.");
    aws.ok_or_else(unconnected)?.engine.home(region).await
}

fn fail(report: &mut Report, scope: &str, message: &str) {
    console::note(format_args!("error: {message}"));
    report.add_problem(About::Named(scope.to_owned()), Failure::new(Cause::Other, message));
}
