//! The alerts of `cfndrift scan`. One that cannot be sent becomes an error in the report.

use crate::aws::{AwsClient, TopicArn};
use crate::engine::Engine;
use crate::model::{Cause, Failure};
use crate::report::alert::{self, Detail, Message};
use crate::report::{Delivery, Report};

use super::console;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Alerts")]
pub struct AlertArgs {
    /// Send counts of drifted and unchecked resources to the CloudWatch namespace `cfndrift`
    #[arg(long, value_name = "SERIES", num_args = 0..=1, default_missing_value = "all")]
    publish_metrics: Option<Detail>,

    /// Send the findings to this SNS topic; with --since, only the news
    #[arg(long, value_name = "TOPIC_ARN")]
    notify_sns: Option<TopicArn>,
}

/// `engine` is `None` if the scan could not begin. The future may be dropped at any point: until
/// SNS has answered, the report says that its alert is still owed.
pub async fn send(args: &AlertArgs, report: &mut Report, engine: Option<&Engine>) {
    if args.notify_sns.is_some() {
        let detail = "not sent, because the scan was interrupted.".to_owned();
        report.record_alert(Delivery { delivered: false, detail });
    }
    // Half a scan's counts would read as drift that has gone away.
    if report.is_interrupted() {
        return;
    }
    if let Some(topic) = &args.notify_sns {
        let delivery = match notify(topic, report, engine).await {
            Ok(detail) => Delivery { delivered: true, detail },
            Err(failure) => {
                fail(report, "SNS", &format!("The alert was not delivered. {failure}"));
                let detail = format!("not delivered to {topic}; --since will count it as news.");
                Delivery { delivered: false, detail }
            }
        };
        report.record_alert(delivery);
    }
    // After the message, so that its failure is among the failed checks.
    if let Some(detail) = args.publish_metrics
        && let Err(failure) = publish_metrics(detail, report, engine).await
    {
        fail(report, "CloudWatch", &format!("The metrics were not published. {failure}"));
    }
}

async fn notify(
    topic: &TopicArn,
    report: &Report,
    engine: Option<&Engine>,
) -> Result<String, Failure> {
    let Some(Message { subject, body }) = Message::new(report) else {
        return Ok("none sent, since there was no news.".to_owned());
    };
    client(engine, Some(topic.region())).await?.publish(topic, &subject, &body).await?;
    Ok(format!("sent to {topic}."))
}

async fn publish_metrics(
    detail: Detail,
    report: &Report,
    engine: Option<&Engine>,
) -> Result<(), Failure> {
    client(engine, None).await?.put_metrics(alert::NAMESPACE, alert::metrics(report, detail)).await
}

async fn client(engine: Option<&Engine>, region: Option<&str>) -> Result<AwsClient, Failure> {
    let unconnected = || Failure::new(Cause::Other, "The scan could not connect to AWS.");
    engine.ok_or_else(unconnected)?.home(region).await
}

fn fail(report: &mut Report, service: &str, message: &str) {
    console::note(format_args!("error: {message}"));
    report.add_error(service, message);
}
