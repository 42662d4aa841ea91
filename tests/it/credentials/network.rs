//! Endpoints, CA bundles and proxies, each against a server on loopback.

use std::sync::{Arc, Mutex};

use cfndrift::internal::sim::Stack;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use super::sandbox;
use crate::support::Sandbox;

/// Serves each connection with `serve` while the sandbox lives, and returns the address.
fn listen<F>(sandbox: &Sandbox, serve: impl Fn(TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let listener = sandbox.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    sandbox.runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    address
}

async fn read_head(stream: &mut TcpStream) -> std::io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await?.into());
    }
    Ok(head)
}

async fn relay(mut from: impl AsyncRead + AsyncWrite + Unpin, to: &str) -> std::io::Result<()> {
    copy_bidirectional(&mut from, &mut TcpStream::connect(to).await?).await.map(drop)
}

/// The URL of a server that answers every request with `body`.
pub fn answering(sandbox: &Sandbox, body: String) -> String {
    let length = body.len();
    let reply =
        format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}");
    let address = listen(sandbox, move |mut stream| {
        let reply = reply.clone();
        async move {
            read_head(&mut stream).await?;
            stream.write_all(reply.as_bytes()).await?;
            // Closing with the request's body unread would reset the connection.
            stream.read_to_end(&mut Vec::new()).await.map(drop)
        }
    });
    format!("http://{address}")
}

/// Puts TLS before the simulator, writes its certificate to `ca.pem`, and returns the address.
fn behind_tls(sandbox: &Sandbox) -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write("ca.pem", identity.cert.pem());
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
    let (acceptor, simulator) = (TlsAcceptor::from(Arc::new(config)), sandbox.url());
    listen(sandbox, move |stream| {
        let (accepted, simulator) = (acceptor.accept(stream), simulator.replace("http://", ""));
        async move { relay(accepted.await?, &simulator).await }
    })
}

#[test]
fn a_ca_bundle_from_the_profile_or_the_environment_is_trusted_and_no_other() {
    let sandbox = sandbox("[profile base]\nca_bundle = ~/ca.pem\n");
    let url = format!("https://{}", behind_tls(&sandbox));
    let sandbox = sandbox.env("AWS_ENDPOINT_URL", &url);
    sandbox.run("scan --profile base").exits(0);
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write("stranger.pem", stranger.cert.pem());
    let sandbox = sandbox.env("AWS_CA_BUNDLE", "stranger.pem");
    sandbox.run("scan --profile base").exits(2).warns("certificate");
    sandbox.env("AWS_CA_BUNDLE", "ca.pem").run("scan").exits(0);
}

#[test]
fn a_bad_ca_bundle_is_an_error_and_no_crash() {
    let sandbox = sandbox("").env("AWS_CA_BUNDLE", "ca.pem");
    sandbox.run("scan").exits(2).warns("The CA bundle ca.pem cannot be used");
    let pem = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    for contents in ["hello".to_owned(), pem("!!!"), pem("aGVsbG8=")] {
        sandbox.write("ca.pem", contents);
        sandbox.run("scan").exits(2).warns("The CA bundle ca.pem cannot be used");
    }
}

#[test]
fn a_proxy_is_used_with_the_ca_bundle_unless_no_proxy_names_the_host() {
    let sandbox = sandbox("");
    let (target, tunnels) = (behind_tls(&sandbox), Arc::new(Mutex::new(Vec::new())));
    let (seen, onward) = (tunnels.clone(), target.clone());
    let proxy = listen(&sandbox, move |mut stream| {
        let (seen, onward) = (seen.clone(), onward.clone());
        async move {
            let head = read_head(&mut stream).await?;
            seen.lock().unwrap().push(head);
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            relay(stream, &onward).await
        }
    });
    let sandbox = sandbox
        .env("AWS_ENDPOINT_URL", &format!("https://{target}"))
        .env("AWS_CA_BUNDLE", "ca.pem")
        .env("HTTPS_PROXY", &format!("http://{proxy}"));
    sandbox.run("scan").exits(0);
    let heads = std::mem::take(&mut *tunnels.lock().unwrap());
    assert!(heads[0].starts_with(&format!("CONNECT {target} ")), "{heads:?}");
    sandbox.env("NO_PROXY", "127.0.0.1").run("scan").exits(0);
    assert!(tunnels.lock().unwrap().is_empty());
}

#[test]
fn the_flag_beats_a_services_endpoint_which_beats_the_general_one() {
    let other = Sandbox::with_stacks([Stack::new("elsewhere").queues(1)]);
    let sandbox = sandbox("").env("AWS_ENDPOINT_URL_CLOUDFORMATION", &other.url());
    sandbox.run("scan --no-deep --format json").exits(0).prints("elsewhere");
    sandbox.run(&format!("scan --format json --endpoint-url {}", sandbox.url())).prints("\"home\"");
}

#[test]
fn all_regions_are_the_default_ones_when_the_account_api_speaks_another_protocol() {
    let sandbox = Sandbox::with_stacks([Stack::new("app").queues(1)]);
    let account = answering(&sandbox, "<ErrorResponse/>".to_owned());
    let sandbox = sandbox.env("AWS_ENDPOINT_URL_ACCOUNT", &account);
    let ran = sandbox.run("scan --region all --format json").exits(2);
    ran.prints("default regions").prints("not in AWS's format");
}
