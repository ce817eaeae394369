//! The JetStream stream that holds the tickets, with a consumer for each job spec.

use std::error::Error as _;

use anyhow::{Context, bail};
use async_nats::jetstream::{
    self, ErrorCode,
    consumer::pull,
    context::{CreateStreamErrorKind, GetStreamErrorKind, PublishError},
    stream::{Config, DiscardPolicy, RetentionPolicy, StorageType, Stream},
};

use super::{ACK_WAIT, Link};
use crate::ids::SpecDigest;

/// The fewest with which a stream outlives a server.
const CLUSTER_REPLICAS: usize = 3;

/// Makes the stream and its consumers, unless they are there.
pub async fn declare(link: &Link, specs: Vec<SpecDigest>) -> anyhow::Result<()> {
    let stream = find_or_create(link).await?;
    for spec in specs {
        let name = spec.to_string();
        // It has as many replicas as its stream, whatever that number becomes.
        let consumer = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: link.ticket_subject(spec, "*"),
            ack_wait: ACK_WAIT,
            ..Default::default()
        };
        if let Err(error) = stream.get_or_create_consumer(&name, consumer).await {
            // One that loses its leader just as it gains replicas never elects another. It holds no
            // ticket, so the next call may as well make a new one.
            let _ = stream.delete_consumer(&name).await;
            return Err(error).context("a consumer does not answer, and is being made anew");
        }
    }
    replicate(link, &stream).await;
    Ok(())
}

/// Whether the stream refused a ticket because it holds one for that task already.
pub fn is_duplicate(error: &PublishError) -> bool {
    let refusal = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
    refusal.is_some_and(|refusal| refusal.error_code() == ErrorCode::STREAM_STORE_FAILED)
}

async fn find_or_create(link: &Link) -> anyhow::Result<Stream> {
    let error = match link.jetstream.get_stream(&link.fleet).await {
        Ok(stream) => return Ok(stream),
        Err(error) => error,
    };
    let GetStreamErrorKind::JetStream(refusal) = error.kind() else {
        return Err(error).context("JetStream does not answer; was the broker started with -js?");
    };
    match refusal.error_code() {
        ErrorCode::STREAM_NOT_FOUND => create(link).await,
        // Its one replica's server is gone. The journal refills a new stream, so nothing is lost with it.
        ErrorCode::STREAM_OFFLINE => {
            let _ = link.jetstream.delete_stream(&link.fleet).await;
            bail!("the stream's server is offline, so the stream is being made anew")
        }
        _ => Err(error).context("cannot look up the stream"),
    }
}

async fn create(link: &Link) -> anyhow::Result<Stream> {
    let config = |num_replicas| Config {
        name: link.fleet.clone(),
        subjects: vec![format!("{}.work.>", link.fleet)],
        storage: StorageType::Memory,
        retention: RetentionPolicy::WorkQueue,
        max_messages_per_subject: 1,
        discard: DiscardPolicy::New,
        discard_new_per_subject: true,
        num_replicas,
        ..Default::default()
    };
    let created = match link.jetstream.create_stream(config(CLUSTER_REPLICAS)).await {
        // A single server refuses, and so does a cluster with too few servers up.
        Err(error) if matches!(error.kind(), CreateStreamErrorKind::JetStream(_)) => {
            link.jetstream.create_stream(config(1)).await
        }
        created => created,
    };
    created.context("cannot make the stream")
}

/// Gives a stream on a cluster its full number of replicas, once the cluster has the servers for it.
async fn replicate(link: &Link, stream: &Stream) {
    let info = stream.cached_info();
    let is_on_cluster = info.cluster.as_ref().is_some_and(|cluster| cluster.name.is_some());
    if !is_on_cluster || info.config.num_replicas >= CLUSTER_REPLICAS {
        return;
    }
    match link.jetstream.update_stream(Config { num_replicas: CLUSTER_REPLICAS, ..info.config.clone() }).await {
        Ok(_) => tracing::info!(replicas = CLUSTER_REPLICAS, "the stream is replicated"),
        Err(error) => tracing::debug!(%error, "the stream cannot be replicated yet"),
    }
}
