//! Holds the calls that cfndrift signs itself to the official SDK: given the same input, both send
//! the same request to the same host, and read the same values from a reply. No socket is opened.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use aws_config::{Region, SdkConfig};
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use aws_sdk_cloudwatch::types::{Dimension, MetricDatum, StandardUnit};
use aws_sdk_route53::types::RrType;
use aws_sdk_sqs::types::QueueAttributeName;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use cfndrift::internal::aws::inquiry::CloudTrailLookup;
use cfndrift::internal::aws::session::{AwsProfile, Members, Sessions};
use cfndrift::internal::aws::{AwsClient, AwsRuntime, CallPolicy, Login};
use cfndrift::internal::model::live::LiveRead;
use cfndrift::internal::model::{Datum, Scope};
use itertools::{Itertools, iproduct};
use jiff::Timestamp;
use serde_json::{Value, json};

const REGION: &str = "eu-west-1";
const ACCOUNT: &str = "111122223333";
const AWKWARD: &str = "a b+c&d=é/*";

/// What a service can tell of a request, whichever way its parameters are ordered and escaped.
#[derive(Debug, PartialEq)]
struct Sent {
    host: String,
    /// The region and service that it is signed for.
    signed_for: String,
    call: Value,
    parameters: Value,
}

impl Sent {
    fn of(request: &HttpRequest) -> Self {
        let uri: http::Uri = request.uri().parse().unwrap();
        let header = |name| request.headers().get(name);
        let form = |text| json!(form_urlencoded::parse(text).collect::<BTreeMap<_, _>>());
        let body = request.body().bytes().unwrap();
        let parameters = match header("content-type") {
            None => form(uri.query().unwrap_or_default().as_bytes()),
            Some("application/x-www-form-urlencoded") => form(body),
            Some("application/cbor") => ciborium::from_reader(body).unwrap(),
            Some(_) => serde_json::from_slice(body).unwrap(),
        };
        let headers = ["content-type", "x-amz-target", "x-amzn-query-mode"].map(header);
        Self {
            host: uri.host().unwrap().to_owned(),
            signed_for: header("authorization").unwrap().split('/').skip(2).take(2).join("/"),
            call: json!([request.method(), uri.path(), headers]),
            parameters,
        }
    }
}

/// Keeps the requests, and answers with the next of its replies. Without one it denies the call.
#[derive(Clone, Debug, Default)]
struct Recorder {
    sent: Arc<Mutex<Vec<Sent>>>,
    replies: Arc<Mutex<Vec<String>>>,
}

impl HttpConnector for Recorder {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.sent.lock().unwrap().push(Sent::of(&request));
        let reply = self.replies.lock().unwrap().pop();
        let status = if reply.is_some() { 200 } else { 403 };
        let body = reply.unwrap_or_default().into();
        HttpConnectorFuture::ready(Ok(HttpResponse::new(status.try_into().unwrap(), body)))
    }
}

struct Witness {
    ours: AwsClient,
    sdk: SdkConfig,
    recorder: Recorder,
}

impl Witness {
    fn new(region: &str, fips: bool, dual_stack: bool) -> Self {
        let recorder = Recorder::default();
        let connector = SharedHttpConnector::new(recorder.clone());
        let http = http_client_fn(move |_, _| connector.clone());
        let sessions = Sessions::in_process(http, region, Members::default());
        let profile = sessions.profiles().remove(0);
        let sdk = (profile.config.to_builder().use_fips(fips).use_dual_stack(dual_stack))
            .region(Region::new(region.to_owned()))
            .retry_config(aws_config::retry::RetryConfig::disabled())
            .build();
        let events = tokio::sync::mpsc::unbounded_channel().0;
        let runtime = Arc::new(AwsRuntime::new(CallPolicy::default(), events));
        let login = Login::new(runtime, sessions, AwsProfile { config: sdk.clone(), ..profile });
        Self { ours: login.client(Scope::new(ACCOUNT, region)), sdk, recorder }
    }

    /// cfndrift gets these replies in turn, and then the SDK does.
    fn answering(replies: &[&str]) -> Self {
        let witness = Self::new(REGION, false, false);
        let twice = replies.iter().chain(replies).rev().map(|&reply| reply.to_owned());
        witness.recorder.replies.lock().unwrap().extend(twice);
        witness
    }

    async fn read(&self, read: LiveRead) -> Option<Vec<Value>> {
        self.ours.read_live(&read, &|_| false).await.ok().flatten()
    }

    /// The first half of the requests so far, which are cfndrift's, and the second.
    fn sent(&self) -> (Vec<Sent>, Vec<Sent>) {
        let mut ours = std::mem::take(&mut *self.recorder.sent.lock().unwrap());
        assert!(!ours.is_empty());
        let theirs = ours.split_off(ours.len() / 2);
        (ours, theirs)
    }

    #[track_caller]
    fn sent_the_same(&self) {
        let (ours, theirs) = self.sent();
        assert_eq!(ours, theirs);
    }
}

fn records(zone: &str) -> LiveRead {
    LiveRead::RecordSets { zone: zone.to_owned(), name: "*.example.com.".to_owned() }
}

#[tokio::test(start_paused = true)]
async fn hosts_and_signatures_are_the_sdks_in_every_partition() {
    let regions = "eu-west-1 us-gov-east-1 cn-north-1 eusc-de-east-1 us-iso-west-1 us-isob-west-1 \
                   eu-isoe-west-1 us-isof-east-1";
    let mut wrong = Vec::new();
    for (region, fips, dual_stack) in iproduct!(regions.split(' '), [false, true], [false, true]) {
        let witness = Witness::new(region, fips, dual_stack);
        let (ours, sdk) = (&witness.ours, &witness.sdk);
        let datum = Datum { name: "Count", dimensions: Vec::new(), value: 1 };
        let _ = ours.enabled_regions().await;
        let _ = ours.members().await;
        let _ = ours.trail_page(CloudTrailLookup::Writes, None, None).await;
        let _ = ours.put_metrics("test", vec![datum]).await;
        for read in [
            records("Z1"),
            LiveRead::TopicPolicy(String::new()),
            LiveRead::QueuePolicy(String::new()),
        ] {
            witness.read(read).await;
        }
        let _ = aws_sdk_account::Client::new(sdk).list_regions().send().await;
        let _ = aws_sdk_organizations::Client::new(sdk).list_accounts().send().await;
        let _ = aws_sdk_cloudtrail::Client::new(sdk).lookup_events().send().await;
        let _ = aws_sdk_cloudwatch::Client::new(sdk).put_metric_data().send().await;
        let _ = aws_sdk_route53::Client::new(sdk).list_hosted_zones_by_name().send().await;
        let _ = aws_sdk_sns::Client::new(sdk).get_topic_attributes().send().await;
        let _ = aws_sdk_sqs::Client::new(sdk).get_queue_attributes().send().await;
        let (ours, theirs) = witness.sent();
        let address = |sent: Sent| format!("{} {}", sent.host, sent.signed_for);
        let pairs = ours.into_iter().map(address).zip_eq(theirs.into_iter().map(address));
        let differing = pairs.filter(|(ours, theirs)| ours != theirs);
        wrong.extend(differing.map(|(ours, theirs)| format!("{ours} is {theirs}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test(start_paused = true)]
async fn regions() {
    let witness = Witness::answering(&[
        r#"{"Regions":[{"RegionName":"af-south-1","RegionOptStatus":"DISABLED"}],"NextToken":"t"}"#,
        r#"{"Regions":[{"RegionName":"eu-west-1","RegionOptStatus":"ENABLED_BY_DEFAULT"}]}"#,
    ]);
    let ours = witness.ours.enabled_regions().await.unwrap();
    let call = aws_sdk_account::Client::new(&witness.sdk).list_regions().max_results(50);
    let pages = call.into_paginator().send().try_collect().await.unwrap();
    witness.sent_the_same();
    let disabled = Some(aws_sdk_account::types::RegionOptStatus::Disabled);
    assert_eq!(pages[0].regions()[0].region_opt_status, disabled);
    assert_eq!(ours, [pages[1].regions()[0].region_name().unwrap().into()]);
}

#[tokio::test(start_paused = true)]
async fn accounts_and_units() {
    let witness = Witness::answering(&[
        r#"{"Accounts":[],"NextToken":"t"}"#,
        r#"{"Accounts":[{"Id":"1","Name":"shop","State":"PENDING_CLOSURE","JoinedTimestamp":1.7E9,
            "Paths":["o-a/r-b/ou-c/1/"]}]}"#,
        r#"{"OrganizationalUnit":{"Id":"ou-c","Name":"Sandbox"}}"#,
    ]);
    let member = witness.ours.members().await.unwrap().remove(0);
    let name = witness.ours.unit_name("ou-c").await.unwrap();
    let sdk = aws_sdk_organizations::Client::new(&witness.sdk);
    let pages = sdk.list_accounts().into_paginator().send().try_collect().await.unwrap();
    let unit = sdk.describe_organizational_unit().organizational_unit_id("ou-c").send().await;
    witness.sent_the_same();
    let account = &pages[1].accounts()[0];
    assert_eq!(account.state, Some(aws_sdk_organizations::types::AccountState::PendingClosure));
    assert!(!member.active && account.paths()[0].contains(&*member.unit_ids[0]));
    assert_eq!(
        [account.id(), account.name()],
        [&*member.account.id, &member.account.name].map(Some)
    );
    assert_eq!(unit.unwrap().organizational_unit.unwrap().name(), Some(&*name));
}

#[tokio::test(start_paused = true)]
async fn events() {
    let witness = Witness::answering(&[r#"{"NextToken":"u","Events":[{"EventId":"1",
        "EventName":"DeleteQueue","EventTime":1.79903244125E9,"EventSource":"sqs.amazonaws.com",
        "Username":"oncall","Resources":[{"ResourceName":"orders"},{"ResourceType":"T"}],
        "CloudTrailEvent":"{\"a\":1}"}]}"#]);
    let second = |count| Timestamp::from_second(count).unwrap();
    let (lookup, window) = (CloudTrailLookup::ResourceName(AWKWARD), second(100)..=second(200));
    let page = witness.ours.trail_page(lookup, Some(&window), Some("t".to_owned())).await;
    let attribute = LookupAttribute::builder().attribute_key(LookupAttributeKey::ResourceName);
    let reply = (aws_sdk_cloudtrail::Client::new(&witness.sdk).lookup_events())
        .lookup_attributes(attribute.attribute_value(AWKWARD).build().unwrap())
        .start_time(DateTime::from_secs(100))
        .end_time(DateTime::from_secs(201))
        .max_results(50)
        .next_token("t");
    let ((events, token), reply) = (page.unwrap(), reply.send().await.unwrap());
    witness.sent_the_same();
    let (ours, theirs) = (&events[0], &reply.events()[0]);
    assert_eq!(token, reply.next_token);
    assert_eq!(ours.at.as_nanosecond(), theirs.event_time().unwrap().as_nanos());
    assert_eq!(
        json!([ours.id, ours.name, ours.source, ours.user_name, ours.resources, ours.record]),
        json!([
            theirs.event_id,
            theirs.event_name,
            theirs.event_source,
            theirs.username,
            [theirs.resources()[0].resource_name],
            theirs.cloud_trail_event
        ])
    );
}

/// CloudWatch takes the same members in JSON, as the AWS CLI sends them, and in the SDK's CBOR.
#[tokio::test(start_paused = true)]
async fn metrics() {
    let witness = Witness::answering(&[""]);
    let datum = Datum { name: "Count", dimensions: vec![("Stack", AWKWARD.to_owned())], value: 2 };
    witness.ours.put_metrics("test", vec![datum]).await.unwrap();
    let datum = (MetricDatum::builder().metric_name("Count").unit(StandardUnit::Count).value(2.0))
        .dimensions(Dimension::builder().name("Stack").value(AWKWARD).build());
    let call = aws_sdk_cloudwatch::Client::new(&witness.sdk).put_metric_data().namespace("test");
    let _ = call.metric_data(datum.build()).send().await;
    let (mut ours, theirs) = witness.sent();
    let value = &mut ours[0].parameters["MetricData"][0]["Value"];
    *value = value.as_f64().into();
    assert_eq!(ours[0].parameters, theirs[0].parameters);
    let target = ours[0].call[2][1].as_str().unwrap().replace('.', "/operation/");
    assert_eq!(theirs[0].call[1], format!("/service/{target}"));
}

fn sns_reply(action: &str, result: &str) -> String {
    format!(
        "<{action}Response xmlns=\"https://sns.amazonaws.com/doc/2010-03-31/\">\n  \
         <{action}Result>{result}</{action}Result>\n  <ResponseMetadata/>\n</{action}Response>"
    )
}

#[tokio::test(start_paused = true)]
async fn topics() {
    let topic = format!("arn:aws:sns:{REGION}:{ACCOUNT}:drift.fifo");
    let attributes = "<Attributes>\n<entry><key>Policy</key>\
        <value> {&quot;Statement&quot;: &quot;a &amp; &#233;&quot;}\n</value></entry>\n\
        <entry><key>Unset</key><value/></entry></Attributes>";
    let subscription = "<Subscriptions><member><TopicArn>t</TopicArn><Protocol>https</Protocol>\
        <SubscriptionArn>PendingConfirmation</SubscriptionArn><Owner>0123</Owner>\
        <Endpoint>https://a.example/?b&amp;c</Endpoint></member></Subscriptions>";
    let witness = Witness::answering(&[
        &sns_reply("GetTopicAttributes", attributes),
        &sns_reply("GetSubscriptionAttributes", attributes),
        &sns_reply("ListSubscriptionsByTopic", "<Subscriptions/><NextToken>t+/=</NextToken>"),
        &sns_reply("ListSubscriptionsByTopic", subscription),
        &sns_reply("Publish", "<MessageId>1</MessageId>"),
    ]);
    let policy = witness.read(LiveRead::TopicPolicy(topic.clone())).await.unwrap();
    let settings = witness.read(LiveRead::SubscriptionAttributes(topic.clone())).await.unwrap();
    let subscriptions = witness.read(LiveRead::Subscriptions(topic.clone())).await.unwrap();
    witness.ours.publish(&topic.parse().unwrap(), "subject", AWKWARD).await.unwrap();
    let id = witness.recorder.sent.lock().unwrap()[4].parameters["MessageDeduplicationId"].clone();

    let sdk = aws_sdk_sns::Client::new(&witness.sdk);
    let reply = sdk.get_topic_attributes().topic_arn(&topic).send().await.unwrap();
    assert_eq!(policy, [reply.attributes.unwrap()["Policy"].parse::<Value>().unwrap()]);
    let reply = sdk.get_subscription_attributes().subscription_arn(&topic).send().await.unwrap();
    assert_eq!(settings, [json!({ "Policy": reply.attributes.unwrap()["Policy"] })]);
    let pages = sdk.list_subscriptions_by_topic().topic_arn(&topic).into_paginator();
    let listed = pages.items().send().try_collect().await.unwrap().remove(0);
    let listed = json!({
        "Protocol": listed.protocol,
        "Endpoint": listed.endpoint,
        "SubscriptionArn": listed.subscription_arn,
        "Owner": listed.owner,
    });
    assert_eq!(subscriptions, [listed]);
    let call = sdk.publish().topic_arn(&topic).subject("subject").message(AWKWARD);
    let call = call.message_group_id("cfndrift").message_deduplication_id(id.as_str().unwrap());
    call.send().await.unwrap();
    witness.sent_the_same();
}

#[tokio::test(start_paused = true)]
async fn queues() {
    let url = format!("https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/orders");
    let witness =
        Witness::answering(&[r#"{"Attributes":{"QueueArn":"a","Policy":"{\"Statement\":[]}"}}"#]);
    let policy = witness.read(LiveRead::QueuePolicy(url.clone())).await.unwrap();
    let call = (aws_sdk_sqs::Client::new(&witness.sdk).get_queue_attributes().queue_url(url))
        .attribute_names(QueueAttributeName::Policy)
        .attribute_names(QueueAttributeName::QueueArn);
    let attributes = call.send().await.unwrap().attributes.unwrap();
    witness.sent_the_same();
    assert_eq!(policy, [attributes[&QueueAttributeName::Policy].parse::<Value>().unwrap()]);
}

#[tokio::test(start_paused = true)]
async fn record_sets() {
    let list = |sets: &str, end: &str| {
        format!(
            "<?xml version=\"1.0\"?>\n<ListResourceRecordSetsResponse><ResourceRecordSets>{sets}\
             </ResourceRecordSets>{end}<MaxItems>20</MaxItems></ListResourceRecordSetsResponse>"
        )
    };
    let more = "<IsTruncated>true</IsTruncated><NextRecordName>\\052.example.com.</NextRecordName>\
        <NextRecordType>TXT</NextRecordType><NextRecordIdentifier>a b+c</NextRecordIdentifier>";
    let everything = "<ResourceRecordSet><Name>\\052.example.com.</Name><Type>TXT</Type>\
        <SetIdentifier>a b+c</SetIdentifier><Weight>0</Weight><Region>eu-west-1</Region>\
        <GeoLocation><ContinentCode>NA</ContinentCode><CountryCode>US</CountryCode>\
        <SubdivisionCode>WA</SubdivisionCode></GeoLocation><Failover>PRIMARY</Failover>\
        <MultiValueAnswer>true</MultiValueAnswer><TTL>300</TTL><ResourceRecords>\
        <ResourceRecord><Value>&quot;a  &lt;b&quot; </Value></ResourceRecord>\
        <ResourceRecord><Value>2</Value></ResourceRecord></ResourceRecords>\
        <AliasTarget><HostedZoneId>Z2</HostedZoneId><DNSName>lb.example.</DNSName>\
        <EvaluateTargetHealth>true</EvaluateTargetHealth></AliasTarget>\
        <HealthCheckId>h</HealthCheckId><CidrRoutingConfig><CollectionId>c</CollectionId>\
        <LocationName>l</LocationName></CidrRoutingConfig><GeoProximityLocation>\
        <AWSRegion>us-east-1</AWSRegion><LocalZoneGroup>z</LocalZoneGroup><Bias>-5</Bias>\
        <Coordinates><Latitude>1.50</Latitude><Longitude>-2</Longitude></Coordinates>\
        </GeoProximityLocation></ResourceRecordSet>";
    let witness = Witness::answering(&[
        "<ListHostedZonesByNameResponse><HostedZones><HostedZone><Id>/hostedzone/Z1</Id>\
         <Name>example.com.</Name><CallerReference>r</CallerReference></HostedZone></HostedZones>\
         <IsTruncated>false</IsTruncated><MaxItems>2</MaxItems></ListHostedZonesByNameResponse>",
        &list("", more),
        &list(everything, "<IsTruncated>false</IsTruncated>"),
    ]);
    let ours = witness.read(records("example.com.")).await.unwrap();

    let sdk = aws_sdk_route53::Client::new(&witness.sdk);
    let zones = sdk.list_hosted_zones_by_name().dns_name("example.com.").max_items(2).send().await;
    let call = sdk.list_resource_record_sets().hosted_zone_id(zones.unwrap().hosted_zones[0].id());
    let call = call.start_record_name("*.example.com.").max_items(20);
    let first = call.clone().send().await.unwrap();
    assert_eq!(first.next_record_type, Some(RrType::Txt));
    let call = (call.set_start_record_type(first.next_record_type))
        .set_start_record_identifier(first.next_record_identifier);
    let set = call.send().await.unwrap().resource_record_sets.remove(0);
    witness.sent_the_same();
    let (alias, cidr) = (set.alias_target().unwrap(), set.cidr_routing_config().unwrap());
    let (place, near) = (set.geo_location().unwrap(), set.geo_proximity_location().unwrap());
    let point = near.coordinates().unwrap();
    let theirs = json!({
        "Name": "*.example.com.",
        "Type": set.r#type.as_str(),
        "TTL": set.ttl,
        "ResourceRecords": set.resource_records().iter().map(|record| record.value()).collect_vec(),
        "AliasTarget": {
            "DNSName": alias.dns_name,
            "HostedZoneId": alias.hosted_zone_id,
            "EvaluateTargetHealth": alias.evaluate_target_health,
        },
        "SetIdentifier": set.set_identifier,
        "Weight": set.weight,
        "Region": set.region().unwrap().as_str(),
        "Failover": set.failover().unwrap().as_str(),
        "HealthCheckId": set.health_check_id,
        "MultiValueAnswer": set.multi_value_answer,
        "CidrRoutingConfig": { "CollectionId": cidr.collection_id, "LocationName": cidr.location_name },
        "GeoProximityLocation": {
            "AWSRegion": near.aws_region,
            "LocalZoneGroup": near.local_zone_group,
            "Bias": near.bias,
            "Coordinates": { "Latitude": point.latitude, "Longitude": point.longitude },
        },
        "GeoLocation": {
            "ContinentCode": place.continent_code,
            "CountryCode": place.country_code,
            "SubdivisionCode": place.subdivision_code,
        },
    });
    assert_eq!(ours, [theirs]);
}

/// The SDK itself takes most of these for a reply in which nothing is set.
#[tokio::test(start_paused = true)]
async fn a_reply_without_its_list_is_a_failure_and_no_empty_answer() {
    let no_attributes = sns_reply("GetTopicAttributes", "<Attributes/>");
    for body in
        ["", "{}", "[[],null]", r#"{"Accounts":[]}"#, "<html>Sign in</html>", &no_attributes]
    {
        let witness = Witness::answering(&[body; 100]);
        let ours = &witness.ours;
        assert!(ours.enabled_regions().await.is_err() && ours.members().await.is_err(), "{body}");
        assert!(ours.trail_page(CloudTrailLookup::Writes, None, None).await.is_err(), "{body}");
        let topic = format!("arn:aws:sns:{REGION}:{ACCOUNT}:drift");
        assert!(ours.publish(&topic.parse().unwrap(), "a", "b").await.is_err(), "{body}");
        let datum = Datum { name: "Count", dimensions: Vec::new(), value: 1 };
        assert_eq!(ours.put_metrics("a", vec![datum]).await.is_ok(), ["", "{}"].contains(&body));
        for read in [
            records("Z1"),
            records("example.com."),
            LiveRead::TopicPolicy(topic.clone()),
            LiveRead::Subscriptions(topic),
            LiveRead::QueuePolicy(String::new()),
        ] {
            assert!(ours.read_live(&read, &|_| false).await.is_err(), "{read:?}: {body}");
        }
    }
}
