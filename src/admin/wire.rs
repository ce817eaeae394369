//! One exchange on the admin socket, in JSON Lines: the host greets, the client sends one request,
//! and the host sends any number of items and then says how it ended.

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
};

/// Goes up whenever a host and a command of different versions could misunderstand each other.
pub(super) const PROTOCOL: u32 = 1;
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the host stopped before it had answered")]
pub struct HostGone;

#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub protocol: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Frame<T> {
    Item(T),
    Failed(String),
    Done,
}

pub(super) struct Reader(BufReader<OwnedReadHalf>);

pub(super) struct Writer(BufWriter<OwnedWriteHalf>);

pub(super) fn split(stream: UnixStream) -> (Reader, Writer) {
    let (read, write) = stream.into_split();
    (Reader(BufReader::new(read)), Writer(BufWriter::new(write)))
}

impl Reader {
    pub async fn receive<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        let mut line = Vec::new();
        match (&mut self.0).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            Ok(_) if line.ends_with(b"\n") => serde_json::from_slice(&line)
                .context("the message is not understood; host and command must be of one version"),
            Ok(read) if read as u64 == MAX_LINE_BYTES => bail!("a message is over {MAX_LINE_BYTES} bytes"),
            _ => bail!(HostGone),
        }
    }

    /// Resolves when the other side hangs up, or speaks out of turn.
    pub async fn closed(&mut self) {
        let _ = self.0.fill_buf().await;
    }
}

impl Writer {
    /// Sends a message, and the items queued before it.
    pub async fn send(&mut self, message: impl Serialize) -> anyhow::Result<()> {
        self.queue(message).await?;
        self.flush().await
    }

    /// Queues an item of the answer.
    pub async fn item(&mut self, item: impl Serialize) -> anyhow::Result<()> {
        self.queue(Frame::Item(item)).await
    }

    pub async fn flush(&mut self) -> anyhow::Result<()> {
        self.0.flush().await.context(HostGone)
    }

    async fn queue(&mut self, message: impl Serialize) -> anyhow::Result<()> {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        self.0.write_all(&line).await.context(HostGone)
    }
}

/// The items that answer a request. Dropping this ends the request.
pub struct Replies<T> {
    reader: Reader,
    _writer: Writer,
    _item: std::marker::PhantomData<T>,
}

impl<T: DeserializeOwned> Replies<T> {
    pub(super) fn new(reader: Reader, writer: Writer) -> Self {
        Self { reader, _writer: writer, _item: std::marker::PhantomData }
    }

    /// `None` once the answer is complete. One that is cut short is a [`HostGone`] error.
    pub async fn next(&mut self) -> anyhow::Result<Option<T>> {
        match self.reader.receive().await? {
            Frame::Item(item) => Ok(Some(item)),
            Frame::Failed(error) => bail!(error),
            Frame::Done => Ok(None),
        }
    }

    pub async fn all(mut self) -> anyhow::Result<Vec<T>> {
        let mut items = Vec::new();
        while let Some(item) = self.next().await? {
            items.push(item);
        }
        Ok(items)
    }

    pub async fn one(self) -> anyhow::Result<T> {
        self.all().await?.pop().context("the answer is empty")
    }
}
