//! A proxy between the engine and the simulator, for replies that a sound AWS never gives.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{Engine, EngineSettings};
use cfndrift::internal::sim::{HOME_REGION, Simulator};
use http_body_util::BodyExt;
use regex::Regex;

use super::rig::Rig;

pub const ALWAYS: usize = usize::MAX;

/// Replaces the first match of `pattern` in each of the first `times` replies to `action`.
pub fn tampered(aws: &Simulator, action: &str, times: usize, pattern: &str, with: &str) -> Rig {
    let (root, seen) = (format!("<{action}Response"), AtomicUsize::new(0));
    let (pattern, with) = (Regex::new(&format!("(?s){pattern}")).unwrap(), with.to_owned());
    let edit: Edit = Arc::new(move |body| {
        let is_due = body.contains(&root) && seen.fetch_add(1, Ordering::Relaxed) < times;
        if is_due { pattern.replace(body, &with).into_owned() } else { body.to_owned() }
    });
    let simulator = aws.http_client();
    let http = http_client_fn(move |settings, components| {
        SharedHttpConnector::new(Proxy(
            simulator.http_connector(settings, components),
            edit.clone(),
        ))
    });
    let mut rig = Rig::new(aws, EngineSettings::default());
    let sessions = Sessions::in_process(http, HOME_REGION, Members::default());
    (rig.engine, rig.events) = Engine::start(sessions, EngineSettings::default());
    rig
}

type Edit = Arc<dyn Fn(&str) -> String + Send + Sync>;

struct Proxy(SharedHttpConnector, Edit);

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Proxy")
    }
}

impl HttpConnector for Proxy {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (response, edit) = (self.0.call(request), self.1.clone());
        HttpConnectorFuture::new(async move {
            let mut response = response.await?;
            let body = response.take_body().collect().await.unwrap().to_bytes();
            let body = edit(str::from_utf8(&body).unwrap());
            response.headers_mut().insert("content-length", body.len().to_string());
            *response.body_mut() = body.into();
            Ok(response)
        })
    }
}
