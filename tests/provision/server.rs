//! A file server on bare TCP, so that it can break off or fall silent in the middle of a body.

use std::sync::{Arc, Mutex};

use mbongo_worker::{ids::Sha256, provision::Remote};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Honest,
    IgnoreRange,
    CutAfter(usize),
    StallAfter(usize),
    NotFound,
}

pub struct Server {
    pub url: String,
    body: Arc<[u8]>,
    offsets: Arc<Mutex<Vec<usize>>>,
}

impl Server {
    /// Serves `body` at every path. The last of `replies` repeats.
    pub async fn start(body: &[u8], replies: &'static [Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, body: body.into(), offsets: Arc::default() };
        let (body, offsets) = (server.body.clone(), server.offsets.clone());
        tokio::spawn(async move {
            for reply in replies.iter().chain(replies.last().into_iter().cycle()) {
                let mut stream = listener.accept().await.unwrap().0;
                let offset = requested_offset(&mut stream).await;
                offsets.lock().unwrap().push(offset);
                tokio::spawn(answer(stream, body.clone(), offset, *reply));
            }
        });
        server
    }

    pub fn remote(&self) -> Remote {
        Remote { url: self.url.clone(), sha256: Sha256::of(&self.body).to_string(), max_bytes: self.body.len() as u64 }
    }

    /// Where each request so far asked to start.
    pub fn offsets(&self) -> Vec<usize> {
        self.offsets.lock().unwrap().clone()
    }
}

async fn requested_offset(stream: &mut TcpStream) -> usize {
    let (mut lines, mut offset) = (BufReader::new(stream).lines(), 0);
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        if let Some(range) = line.strip_prefix("range: bytes=") {
            offset = range.trim_end_matches('-').parse().unwrap();
        }
    }
    offset
}

async fn answer(mut stream: TcpStream, body: Arc<[u8]>, offset: usize, reply: Reply) -> std::io::Result<()> {
    let (status, rest) = match reply {
        Reply::NotFound => (404, &[][..]),
        _ if offset == 0 || reply == Reply::IgnoreRange => (200, &body[..]),
        _ if offset >= body.len() => (416, &[][..]),
        _ => (206, &body[offset..]),
    };
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", rest.len());
    let sent = if let Reply::CutAfter(bytes) | Reply::StallAfter(bytes) = reply { &rest[..bytes] } else { rest };
    stream.write_all(&[head.as_bytes(), sent].concat()).await?;
    if matches!(reply, Reply::StallAfter(_)) {
        std::future::pending::<()>().await;
    }
    Ok(())
}
