//! Accepts connections and drops the slow, the idle and the displaced. One timer covers the TLS
//! handshake, heads, bodies and unread answers: it runs whenever the next move is the client's.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Request, response::Response};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::{
    Access,
    connection_slots::{ConnectionSlots, Seat},
};
use crate::current::Current;

/// Bounds a request's head, and what is buffered of a connection in each direction.
const BUFFER_BYTES: usize = 8 << 10;
const ACCEPT_ERROR_PAUSE: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_secs(1);

/// Every request carries its connection as an extension.
pub struct Connection {
    pub seat: Seat,
    turn: watch::Sender<Turn>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Client,
    Front,
}

impl Connection {
    fn new(seat: Seat) -> Arc<Self> {
        Arc::new(Self { seat, turn: watch::Sender::new(Turn::Client) })
    }

    /// Also starts the timer afresh.
    pub fn pass_to(&self, turn: Turn) {
        self.turn.send_replace(turn);
    }

    async fn stalled(&self, patience: Duration) {
        let mut turn = self.turn.subscribe();
        while timeout(patience, turn.changed()).await.is_ok() || *turn.borrow() == Turn::Front {}
    }
}

pub async fn accept_all(listener: TcpListener, access: Current<Access>, router: Router) {
    let limits = access.get().limits.clone();
    let (connection_slots, patience, mut tasks) =
        (ConnectionSlots::new(limits.connections), limits.patience, JoinSet::new());
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "the front cannot accept a connection");
                sleep(ACCEPT_ERROR_PAUSE).await;
                continue;
            }
        };
        let connection = Connection::new(connection_slots.seat());
        let (tls, router) = (access.get().acceptor.clone(), router.clone());
        tasks.spawn(async move {
            tokio::select! {
                // How a client's connection broke is the client's business.
                _ = converse(stream, tls, router, &connection) => {}
                () = connection.stalled(patience) => {}
                () = connection.seat.displaced() => {}
            }
        });
        while tasks.try_join_next().is_some() {}
        // Those who are already in get to speak, and the displaced to leave, before the next arrival.
        tokio::task::yield_now().await;
    }
}

pub async fn answer_one(router: Router, mut request: Request) -> Response {
    request.extensions_mut().insert(Connection::new(ConnectionSlots::new(1).seat()));
    let Ok(response) = TowerToHyperService::new(router).call(request).await;
    response
}

async fn converse(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    connection: &Arc<Connection>,
) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    match tls {
        // Boxed, so that a plain connection does not carry room for a TLS session.
        Some(tls) => Box::pin(async { http(tls.accept(stream).await?, router, connection).await }).await,
        None => http(stream, router, connection).await,
    }
}

async fn http(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    connection: &Arc<Connection>,
) -> anyhow::Result<()> {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        connection.pass_to(Turn::Client);
        request.extensions_mut().insert(connection.clone());
        let response = router.call(request);
        async {
            let response = response.await;
            connection.pass_to(Turn::Client);
            response
        }
    });
    let served =
        http1::Builder::new().max_buf_size(BUFFER_BYTES).serve_connection(TokioIo::new(&mut stream), service).await;
    // Closing with a refused request half read would reset the connection, and the refusal could be lost.
    stream.shutdown().await?;
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await??;
    Ok(served?)
}
