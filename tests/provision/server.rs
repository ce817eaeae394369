//! A file server on bare TCP, so that it can break off or fall silent in the middle of a body.

use std::sync::{Arc, Mutex};

use mbongo_worker::{
    ids::Sha256,
    provision::{Remote, Size},
};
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
    /// States no length, so that its early end looks like the file's.
    EndAfter(usize),
    /// These bytes, whichever were asked for.
    Part(usize, usize),
    /// A short page of something else, under status 200.
    Page,
    HangUp,
    NotFound,
    Status(u16),
    RetryAfter(u64),
}

pub struct Server {
    pub url: String,
    body: Arc<[u8]>,
    /// The path and the starting offset of each.
    requests: Arc<Mutex<Vec<(String, usize)>>>,
}

impl Server {
    /// Serves `body` at every path. The last of `replies` repeats.
    pub async fn start(body: &[u8], replies: &'static [Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, body: body.into(), requests: Arc::default() };
        let (body, requests) = (server.body.clone(), server.requests.clone());
        tokio::spawn(async move {
            for reply in replies.iter().chain(replies.last().into_iter().cycle()) {
                let mut stream = listener.accept().await.unwrap().0;
                let (path, offset) = read_request(&mut stream).await;
                requests.lock().unwrap().push((path, offset));
                tokio::spawn(answer(stream, body.clone(), offset, *reply));
            }
        });
        server
    }

    pub fn remote(&self) -> Remote {
        Remote {
            url: self.url.clone(),
            sha256: Sha256::of(&self.body).to_string(),
            size: Size::Exactly(self.body.len() as u64),
        }
    }

    /// Where each request so far asked to start.
    pub fn offsets(&self) -> Vec<usize> {
        self.requests.lock().unwrap().iter().map(|(_, offset)| *offset).collect()
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|(path, _)| path.clone()).collect()
    }
}

async fn read_request(stream: &mut TcpStream) -> (String, usize) {
    let (mut lines, mut offset) = (BufReader::new(stream).lines(), 0);
    let path = lines.next_line().await.unwrap().unwrap().split(' ').nth(1).unwrap().to_owned();
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        if let Some(range) = line.strip_prefix("range: bytes=") {
            offset = range.trim_end_matches('-').parse().unwrap();
        }
    }
    (path, offset)
}

async fn answer(mut stream: TcpStream, body: Arc<[u8]>, offset: usize, reply: Reply) -> std::io::Result<()> {
    let part = |start: usize, end: usize| {
        (206, format!("content-range: bytes {start}-{}/{}\r\n", end - 1, body.len()), &body[start..end])
    };
    let (status, headers, content) = match reply {
        Reply::HangUp => return Ok(()),
        Reply::NotFound => (404, String::new(), &[][..]),
        Reply::Status(status) => (status, String::new(), &[][..]),
        Reply::RetryAfter(seconds) => (429, format!("retry-after: {seconds}\r\n"), &[][..]),
        Reply::Page => (200, String::new(), &b"<p>Sign in to this network"[..]),
        Reply::Part(start, end) => part(start, end),
        _ if offset == 0 || reply == Reply::IgnoreRange => (200, String::new(), &body[..]),
        _ if offset >= body.len() => (416, String::new(), &[][..]),
        _ => part(offset, body.len()),
    };
    let length =
        if let Reply::EndAfter(_) = reply { String::new() } else { format!("content-length: {}\r\n", content.len()) };
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}{length}\r\n");
    let sent = match reply {
        Reply::CutAfter(bytes) | Reply::StallAfter(bytes) | Reply::EndAfter(bytes) => &content[..bytes],
        _ => content,
    };
    stream.write_all(&[head.as_bytes(), sent].concat()).await?;
    if matches!(reply, Reply::StallAfter(_)) {
        std::future::pending::<()>().await;
    }
    Ok(())
}
