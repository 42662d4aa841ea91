//! Receives requests, either as the SDK's HTTP client or as a server on loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use futures_util::stream;
use http::Response;
use http::request::Parts;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Simulator;
use super::gateway::ReplyDelivery;
use super::wire::ApiRequest;

type ResponseBody = BoxBody<Bytes, io::Error>;

/// A simulator listening on 127.0.0.1, until this is dropped.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    _accepting: AbortOnDropHandle<()>,
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Simulator {
    /// An HTTP client for the SDK that opens no socket, whatever endpoint a request names.
    pub fn http_client(&self) -> SharedHttpClient {
        let simulator = self.clone();
        http_client_fn(move |settings, _| {
            let read_timeout = settings.read_timeout();
            SharedHttpConnector::new(InProcessConnector {
                simulator: simulator.clone(),
                read_timeout,
            })
        })
    }

    /// Listens on 127.0.0.1; port 0 takes any free one.
    pub async fn serve(&self, port: u16) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        let accepting = tokio::spawn(self.clone().accept(listener));
        Ok(Server { address, _accepting: AbortOnDropHandle::new(accepting) })
    }

    async fn accept(self, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(self.clone().serve_connection(stream))),
                // Out of file descriptors, most likely: wait for a connection to close.
                Err(_) => sleep(Duration::from_millis(50)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn serve_connection(self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let service = service_fn(move |request| self.clone().answer_remote(request));
        // The client reports a broken connection, which is often an injected fault.
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
    }

    async fn answer_remote(
        self,
        request: http::Request<Incoming>,
    ) -> io::Result<Response<ResponseBody>> {
        let (head, body) = request.into_parts();
        let body =
            Limited::new(body, ApiRequest::MAX_BODY).collect().await.map_err(io::Error::other)?;
        self.exchange(&head, &body.to_bytes()).await
    }

    async fn exchange(&self, head: &Parts, body: &[u8]) -> io::Result<Response<ResponseBody>> {
        let one_way = self.world(|world| world.limits.latency / 2);
        wait_for_network(one_way).await;
        let mut delivery = self.gateway().receive(head, body);
        if let ReplyDelivery::Whole(response) = &mut delivery
            && let Ok(date) = self.now().strftime("%a, %d %b %Y %T GMT").to_string().parse()
        {
            response.headers_mut().insert(http::header::DATE, date);
        }
        wait_for_network(one_way).await;
        match delivery {
            ReplyDelivery::Whole(response) => Ok(response.map(whole)),
            ReplyDelivery::Cut(response) => Ok(response.map(first_half)),
            ReplyDelivery::Dropped => Err(io::ErrorKind::ConnectionReset.into()),
            ReplyDelivery::Never => std::future::pending().await,
        }
    }
}

/// Always lets other tasks run, as a real socket would.
async fn wait_for_network(time: Duration) {
    if time.is_zero() {
        tokio::task::yield_now().await;
    } else {
        sleep(time).await;
    }
}

fn whole(body: Bytes) -> ResponseBody {
    Full::new(body).map_err(|never| match never {}).boxed()
}

fn first_half(mut body: Bytes) -> ResponseBody {
    body.truncate(body.len() / 2);
    let frames = [Ok(Frame::data(body)), Err(io::ErrorKind::UnexpectedEof.into())];
    BoxBody::new(StreamBody::new(stream::iter(frames)))
}

#[derive(Clone, Debug)]
struct InProcessConnector {
    simulator: Simulator,
    read_timeout: Option<Duration>,
}

impl InProcessConnector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let malformed = |error| ConnectorError::other(Box::new(error), None);
        let (head, body) = request.try_into_http1x().map_err(malformed)?.into_parts();
        let body = body.collect().await.map_err(ConnectorError::io)?.to_bytes();
        let exchange = self.simulator.exchange(&head, &body);
        let response = match self.read_timeout {
            Some(limit) => timeout(limit, exchange)
                .await
                .map_err(|late| ConnectorError::timeout(late.into()))?,
            None => exchange.await,
        };
        let response = response.map_err(|error| ConnectorError::io(error.into()))?;
        response.map(SdkBody::from_body_1_x).try_into().map_err(malformed)
    }
}

impl HttpConnector for InProcessConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}
