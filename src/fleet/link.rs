//! The connection to the broker, the names on it, and the seal on everything that crosses it.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use async_nats::{Client, ConnectOptions, ServerAddr, connection::State, jetstream};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::{Serialize, de::DeserializeOwned};

use super::wire::{Reply, Request};
use crate::{
    ids::{Hash, SpecDigest, blake3_of},
    tls,
    vault::SealKey,
};

const REQUEST_LIMIT: Duration = Duration::from_secs(5);
/// A silent connection is given up after three of these, which must be well within a lease.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// The envelope's label. It changes with the wire, so that mixed versions refuse each other.
const REQUEST_LABEL: &str = "mbongo-worker:fleet:v1";

#[derive(Default)]
pub struct LinkOptions {
    /// One or more servers, separated by commas. A `tls://` address requires TLS.
    pub url: String,
    /// A NATS `.creds` file.
    pub credentials: Option<PathBuf>,
    /// The broker's own certificate or its authority's, to trust instead of the system's authorities.
    pub ca: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub struct Link {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    key: SealKey,
    /// Comes from the key, so that fleets on one broker stay apart with nothing more to configure.
    pub(super) fleet: String,
}

impl Link {
    /// A broker that refuses us is an error. One that is down is waited for, now and whenever it goes.
    pub async fn connect(options: &LinkOptions, key: SealKey) -> anyhow::Result<Self> {
        let servers: Vec<ServerAddr> =
            options.url.split(',').map(str::parse).collect::<Result<_, _>>().context("bad --nats-url")?;
        let client = match options.for_client(&servers).await?.connect(&servers).await {
            Err(error) if is_absence(&error) => {
                tracing::warn!(%error, "the broker cannot be reached yet");
                options.for_client(&servers).await?.retry_on_initial_connect().connect(&servers).await
            }
            client => client,
        };
        let client = client.context("cannot connect to the broker")?;
        let fleet = format!("mbongo-{:.16}", key.fingerprint());
        Ok(Self { jetstream: jetstream::new(client.clone()), client, key, fleet })
    }

    pub(super) fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    pub(super) fn request_subject(&self) -> String {
        format!("{}.desk", self.fleet)
    }

    /// The tickets of one job spec, or with `last` a task id, that task's.
    pub(super) fn ticket_subject(&self, spec: SpecDigest, last: impl std::fmt::Display) -> String {
        format!("{}.work.{spec}.{last}", self.fleet)
    }

    pub(super) async fn ask(&self, request: &Request) -> anyhow::Result<Reply> {
        anyhow::ensure!(self.is_up(), "the broker cannot be reached");
        let sealed = self.seal(REQUEST_LABEL, request);
        let reply = self.client.request(self.request_subject(), sealed.clone()).await;
        self.open(&reply_label(&sealed), &reply.context("no coordinator with this fleet key answers")?.payload)
    }

    pub(super) fn open_request(&self, message: &async_nats::Message) -> anyhow::Result<Request> {
        self.open(REQUEST_LABEL, &message.payload)
    }

    pub(super) async fn reply(&self, request: &async_nats::Message, reply: &Reply) -> anyhow::Result<()> {
        let inbox = request.reply.clone().context("the request names no inbox")?;
        Ok(self.client.publish(inbox, self.seal(&reply_label(&request.payload), reply)).await?)
    }

    fn seal(&self, label: &str, value: &impl Serialize) -> Bytes {
        self.key.seal(label, &serde_json::to_vec(value).expect("the wire's types are plain data")).into()
    }

    fn open<T: DeserializeOwned>(&self, label: &str, sealed: &[u8]) -> anyhow::Result<T> {
        // serde's own message could quote the content.
        serde_json::from_slice(&self.key.open(label, sealed)?).ok().context("a sealed message is not of this version")
    }
}

/// Binds a reply to its request, so that the broker cannot swap or replay one.
fn reply_label(sealed_request: &[u8]) -> String {
    Hash(blake3_of(&[sealed_request])).to_string()
}

/// A failed TLS handshake is an I/O error too, but of another kind than nobody being there.
fn is_absence(error: &async_nats::ConnectError) -> bool {
    use async_nats::ConnectErrorKind::{Dns, Io, TimedOut};
    let io = std::error::Error::source(error).and_then(|source| source.downcast_ref::<std::io::Error>());
    matches!(error.kind(), Dns | TimedOut)
        || (error.kind() == Io && io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData))
}

impl LinkOptions {
    async fn for_client(&self, servers: &[ServerAddr]) -> anyhow::Result<ConnectOptions> {
        let mut options = ConnectOptions::new()
            .name("mbongo-worker")
            .request_timeout(Some(REQUEST_LIMIT))
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(|attempts| if attempts > 1 { RECONNECT_PAUSE } else { Duration::ZERO })
            .require_tls(self.ca.is_some() || self.identity.is_some());
        // A parsed URL holds these percent-encoded, even where they were typed plainly.
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        match servers.iter().find_map(|server| Some((server.username()?, server.password()))) {
            Some((user, Some(password))) => options = options.user_and_password(decoded(user), decoded(password)),
            Some((token, None)) => options = options.token(decoded(token)),
            None => {}
        }
        if let Some(path) = &self.credentials {
            options = options.credentials_file(path).await.with_context(|| format!("cannot use {}", path.display()))?;
        }
        if let Some(ca) = &self.ca {
            options = options.tls_client_config(tls::broker_config(ca, self.identity.clone())?);
        } else if let Some((certificate, key)) = &self.identity {
            options = options.add_client_certificate(certificate.clone(), key.clone());
        }
        Ok(options)
    }
}
