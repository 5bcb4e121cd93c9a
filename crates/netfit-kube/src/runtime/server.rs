//! `/healthz`, `/readyz` and `/metrics`.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode, http};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::Health;

const CONNECTION_LIMIT: Duration = Duration::from_secs(10);
const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) async fn serve(listener: TcpListener, health: Health, metrics: Registry) {
    let metrics = Arc::new(metrics);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // The process is out of file descriptors, most likely.
            sleep(Duration::from_secs(1)).await;
            continue;
        };
        let (health, metrics) = (health.clone(), metrics.clone());
        let service = service_fn(move |request| ready(answer(request.uri().path(), &health, &metrics)));
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(timeout(CONNECTION_LIMIT, connection));
    }
}

fn answer(path: &str, health: &Health, metrics: &Registry) -> http::Result<Response<String>> {
    let (status, content_type, body) = match (path, health.obstacle()) {
        // The work shares this thread, so any answer shows that it does not hang.
        ("/healthz", _) | ("/readyz", None) => (StatusCode::OK, TEXT, "ok\n".into()),
        ("/readyz", Some(why)) => (StatusCode::SERVICE_UNAVAILABLE, TEXT, why + "\n"),
        ("/metrics", _) => {
            let mut text = String::new();
            encode(&mut text, metrics).expect("writing to a string cannot fail");
            (StatusCode::OK, OPEN_METRICS, text)
        }
        _ => (StatusCode::NOT_FOUND, TEXT, "there are /healthz, /readyz and /metrics\n".into()),
    };
    Response::builder().status(status).header(CONTENT_TYPE, content_type).body(body)
}
