//! Alerts to Slack and webhooks, against a server on loopback.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cfndrift::internal::sim::{Resource, Stack, TrailEvent};
use serde_json::{Value, json};

use crate::support::Sandbox;

const SECRET_PATH: &str = "/T0SECRET/";
const SCAN: &str = "scan --config config.toml --notify --since latest.json --output latest.json";
const ROUTES: &str = "
[[notify]]
kind = 'slack'
url-env = 'SLACK'
tag = 'team=payments'
[[notify]]
kind = 'webhook'
url-env = 'HOOK'
";

/// Answers 200, or first the replies that a test has queued for the last step of the path.
#[derive(Clone, Default)]
struct Server {
    replies: Arc<Mutex<HashMap<String, VecDeque<String>>>>,
    received: Arc<Mutex<HashMap<String, Vec<Value>>>>,
}

impl Server {
    fn start(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, server) =
            (format!("http://{}{SECRET_PATH}", listener.local_addr().unwrap()), self.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head: Vec<_> = (&mut stream)
                    .lines()
                    .map(Result::unwrap)
                    .take_while(|it| !it.is_empty())
                    .collect();
                let name = head[0].split(' ').nth(1).unwrap().replace(SECRET_PATH, "");
                let length =
                    head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
                let body = serde_json::from_reader((&mut stream).take(length.unwrap())).unwrap();
                let reply =
                    server.replies.lock().unwrap().entry(name.clone()).or_default().pop_front();
                server.received.lock().unwrap().entry(name).or_default().push(body);
                let reply = reply.unwrap_or_else(|| "200 OK".to_owned());
                let reply = format!("HTTP/1.1 {reply}\r\nconnection: close\r\n\r\n{SECRET_PATH}");
                stream.get_mut().write_all(reply.as_bytes()).unwrap();
            }
        });
        url
    }

    fn reply(&self, name: &str, reply: &str) {
        self.replies
            .lock()
            .unwrap()
            .entry(name.to_owned())
            .or_default()
            .push_back(reply.to_owned());
    }

    /// The requests since the last call.
    fn take(&self, name: &str) -> Vec<Value> {
        self.received.lock().unwrap().remove(name).unwrap_or_default()
    }

    #[track_caller]
    fn one(&self, name: &str) -> Value {
        let [message] = self.take(name).try_into().unwrap();
        message
    }
}

fn with_stacks(stacks: impl IntoIterator<Item = Stack>) -> (Sandbox, Server) {
    let server = Server::default();
    let url = server.start();
    let sandbox = (Sandbox::with_stacks(stacks))
        .env("SLACK", &format!("{url}slack"))
        .env("CFNDRIFT_SLACK_URL", &format!("{url}slack"))
        .env("HOOK", &format!("{url}hook"));
    sandbox.write("config.toml", ROUTES);
    (sandbox, server)
}

fn sandbox() -> (Sandbox, Server) {
    let request = json!({"queueUrl": {"Ref": "Orders"}, "attributes": {"DelaySeconds": "50"}});
    let call = TrailEvent::new("SetQueueAttributes", Duration::from_mins(20), request);
    let orders = Resource::drifted_queue("Orders").event(call.by("Admin/oncall"));
    with_stacks([
        Stack::new("pay").tag("team", "payments").resource(orders),
        Stack::new("search").tag("team", "search").resource(Resource::queue("Index").deleted()),
    ])
}

fn logical_ids(items: &Value) -> Vec<&str> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["places"][0]["logical_id"].as_str().unwrap())
        .collect()
}

#[test]
fn each_route_gets_its_findings_worst_first_with_values_author_and_command() {
    let (sandbox, server) = sandbox();
    sandbox.run(SCAN).exits(1);
    let hook = server.one("hook");
    assert_eq!(logical_ids(&hook["findings"]), ["Index", "Orders"]);
    let orders = &hook["findings"][1];
    assert_eq!((&orders["expected"], &orders["actual"]), (&json!("5"), &json!("50")));
    assert!(orders["who"].as_str().unwrap().contains("oncall"), "{orders:#}");
    assert_eq!(orders["command"], "cfndrift --find Orders --stack pay --region eu-west-1");
    let slack = server.one("slack").to_string();
    assert!(
        ["+ 50", "oncall", "cfndrift --find Orders"].iter().all(|it| slack.contains(it)),
        "{slack}"
    );
    assert!(!slack.contains("search"), "{slack}");
}

#[test]
fn only_changes_fixes_and_new_errors_are_sent() {
    let (sandbox, server) = sandbox();
    sandbox.run(SCAN).exits(1);
    sandbox.run(SCAN).exits(1);
    assert_eq!((server.take("slack").len(), server.take("hook").len()), (1, 1));
    sandbox.aws.set("pay", "Orders", "/DelaySeconds", 5);
    sandbox.run(SCAN).exits(1);
    let hook = server.one("hook");
    assert_eq!(
        (logical_ids(&hook["fixed"]), logical_ids(&hook["findings"])),
        (vec!["Orders"], vec![])
    );
    assert_eq!(server.one("slack")["text"], "cfndrift: 1 fixed finding");
    sandbox.aws.deny("ListStacks");
    sandbox.run(SCAN).exits(2);
    assert_eq!(server.one("hook")["complete"], false);
    assert!(server.one("slack").to_string().contains("Incomplete"));
}

#[test]
fn a_failed_route_gets_its_findings_next_time_and_the_others_do_not() {
    let (sandbox, server) = sandbox();
    for _ in 0..2 {
        server.reply("slack", "404 Not Found");
        let ran = sandbox.run(&format!("{SCAN} --log-file log")).exits(2).warns("404");
        let written = format!("{ran:?}{}{}", sandbox.read("latest.json"), sandbox.read("log"));
        assert!(!written.contains("T0SECRET"), "{written}");
    }
    let report: Value = serde_json::from_str(&sandbox.read("latest.json")).unwrap();
    let routes = &report["alert"]["routes"];
    assert_eq!((&routes[0]["delivered"], &routes[1]["delivered"]), (&json!(false), &json!(true)));
    assert_eq!((server.take("slack").len(), server.take("hook").len()), (2, 1));

    sandbox.run(&SCAN.replace("--notify", "")).exits(1);
    sandbox.aws.set("pay", "Orders", "/VisibilityTimeout", 1);
    sandbox.aws.set("pay", "Orders", "/DelaySeconds", 51);
    sandbox.run(SCAN).exits(1);
    assert!(server.one("slack").to_string().contains("+ 51"));
    assert!(!logical_ids(&server.one("hook")["findings"]).contains(&"Index"));
    sandbox.run(SCAN).exits(1);
    assert!(server.take("slack").is_empty() && server.take("hook").is_empty());
}

#[test]
fn retry_after_is_honoured_and_a_redirect_is_not_followed() {
    let (sandbox, server) = sandbox();
    server.reply("slack", "429 Too Many Requests\r\nretry-after: 0");
    server.reply("slack", "503 Unavailable\r\nretry-after: Wed, 21 Oct 2015 07:28:00 GMT");
    sandbox.run("scan --notify-slack").exits(1);
    assert_eq!(server.take("slack").len(), 3);
    server.reply("slack", "429 Too Many Requests\r\nretry-after: 3600");
    sandbox.run("scan --notify-slack").exits(2).warns("3600 seconds");
    server.reply("slack", &format!("307 Moved\r\nlocation: {SECRET_PATH}hook"));
    sandbox.run("scan --notify-slack").exits(2).warns("Redirects are not followed");
    assert_eq!((server.take("slack").len(), server.take("hook").len()), (2, 0));
}

#[test]
fn a_dry_run_prints_the_messages_and_leaves_them_for_the_next_scan() {
    let (sandbox, server) = sandbox();
    (sandbox.run(&format!("{SCAN} --dry-run")).exits(1))
        .prints("Would send to slack $SLACK (tag team=payments)")
        .prints("+ 50");
    sandbox.run("scan --notify-slack --dry-run --format json").warns("Would send").json();
    sandbox.run("scan --notify-slack --read-only").exits(2).warns("--read-only sends no alert");
    assert!(server.take("slack").is_empty() && server.take("hook").is_empty());
    sandbox.run(SCAN).exits(1);
    assert_eq!(logical_ids(&server.one("hook")["findings"]), ["Index", "Orders"]);
}

#[test]
fn sns_routes_filter_by_severity_stack_and_account() {
    let (sandbox, _) = sandbox();
    let route = |topic, filter| {
        format!(
            "[[notify]]\nkind = 'sns'\ntopic = 'arn:aws:sns:eu-west-1:111122223333:{topic}'\n{filter}\n"
        )
    };
    let routes = [
        route("severe", "min-severity = 'high'"),
        route("pay", "stack = ['pa*']"),
        route("other", "account = '999999999999'"),
    ];
    sandbox.write("config.toml", routes.concat());
    sandbox.run(SCAN).exits(1);
    let messages = sandbox.aws.messages().into_iter();
    let mut sent: Vec<_> = messages
        .map(|it| {
            (it.topic_arn[35..].to_owned(), it.body.contains("Orders"), it.body.contains("Index"))
        })
        .collect();
    sent.sort();
    assert_eq!(sent, [("pay".to_owned(), true, false), ("severe".to_owned(), false, true)]);
}

#[test]
fn a_flood_of_hostile_text_stays_text_within_slacks_limits() {
    let hostile =
        |number| format!("{number}<!channel> <https://x.test|y> ``` @here {}", "<".repeat(4000));
    let queues =
        (0..60).map(|it| Resource::queue(&format!("Q{it}")).set("/DelaySeconds", hostile(it)));
    let (sandbox, server) = with_stacks([Stack::new("app").resources(queues)]);
    sandbox.run("scan --notify-slack").exits(1);
    let message = server.one("slack");
    let blocks = message["blocks"].as_array().unwrap();
    assert!(blocks.len() <= 50 && !message.to_string().contains('<'), "{message:#}");
    assert!(message.to_string().contains("did not fit"));
    for section in blocks.iter().filter(|block| block["type"] == "section").map(|it| &it["text"]) {
        let text = section["text"].as_str().unwrap();
        assert!(text.len() <= 3000);
        let is_code = section["verbatim"] == true && text.matches("```").count() == 4;
        assert!(section["type"] == "plain_text" || is_code, "{section:#}");
    }
}

#[test]
fn a_mistake_names_its_cause_and_never_the_url() {
    let (sandbox, _) = sandbox();
    for (route, cause) in [
        ("", "needs a [[notify]] route"),
        ("[notify]\nkind = 'slack'", "[[notify]]"),
        ("[[notify]]\nkind = 'mail'", "\"slack\", \"webhook\" or \"sns\""),
        ("[[notify]]\nkind = 'slack'", "needs `url-env`"),
        ("[[notify]]\nkind = 'slack'\nurl = 'https://127.0.0.1/T0SECRET'", "is `url-env`"),
        (
            "[[notify]]\nkind = 'slack'\nurl-env = 'https://127.0.0.1/T0SECRET'",
            "name of a variable",
        ),
        ("[[notify]]\nkind = 'sns'\ntopic = 'drift'", "topic's ARN"),
        ("[[notify]]\nkind = 'slack'\nurl-env = 'A'\nmin-severity = 'bad'", "critical"),
        ("[[notify]]\nkind = 'slack'\nurl-env = 'A'\ntag = 'team'", "KEY=VALUE"),
        ("[[notify]]\nkind = 'slack'\nurl-env = 'UNSET'", "$UNSET is not set"),
    ] {
        sandbox.write("config.toml", route);
        assert!(!sandbox.run(SCAN).exits(2).warns(cause).stderr.contains("T0SECRET"));
    }
    let sandbox = sandbox.env("CFNDRIFT_SLACK_URL", "ftp://127.0.0.1/T0SECRET");
    let ran = sandbox.run("scan --notify-slack").exits(2).warns("https://");
    assert!(!format!("{ran:?}").contains("T0SECRET"));
}
