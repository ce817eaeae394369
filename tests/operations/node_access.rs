//! A node behind a proxy that has a certificate of its own making and asks for a token.

use std::{fs, net::SocketAddr, os::unix::fs::PermissionsExt, path::Path};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri, header},
};
use mbongo_worker::{
    chain::{Chain, ChainError, Key, NodeAccess, NodeClient, Token},
    current::Current,
    devnet::Devnet,
    files,
    front::Tls,
    http, tls,
};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::{PRIVATE, command, provider::Provider, run, support::TestHost};

/// Passes TLS connections on to a plain server, and gives its own URL.
pub async fn terminate_tls(acceptor: TlsAcceptor, plain: SocketAddr) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let acceptor = acceptor.clone();
            tokio::spawn(async move {
                let (mut outer, mut inner) = (acceptor.accept(stream).await?, TcpStream::connect(plain).await?);
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    });
    url
}

struct Proxy {
    url: String,
    /// At first the private word, which no command may print.
    token: Current<String>,
    dir: TempDir,
}

impl Proxy {
    async fn before(devnet: &Devnet) -> Self {
        let (dir, token) = (TempDir::new().unwrap(), Current::new(PRIVATE.to_owned()));
        let own = Tls { certificate_chain: dir.path().join("node.pem"), key: dir.path().join("node.key") };
        let key = tls::new_key().unwrap();
        fs::write(&own.certificate_chain, tls::self_signed(&["127.0.0.1".into()], &key).unwrap()).unwrap();
        files::write_atomic(&own.key, key.as_bytes()).unwrap();
        files::write_atomic(&dir.path().join("token"), format!("\u{feff}{PRIVATE}\r\n").as_bytes()).unwrap();

        let (rpc_url, rest_url, wanted) = (devnet.rpc_url.clone(), devnet.rest_url.clone(), token.clone());
        let web = http::direct().build().unwrap();
        let pass_on = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            if headers.get(header::AUTHORIZATION).is_none_or(|given| *given != format!("Bearer {}", wanted.get())) {
                return (StatusCode::UNAUTHORIZED, Bytes::new());
            }
            let url = if uri.path() == "/rpc" { rpc_url } else { format!("{rest_url}{uri}") };
            let request = web.request(method, url).header(header::CONTENT_TYPE, "application/json").body(body);
            let answer = request.send().await.unwrap();
            (answer.status(), answer.bytes().await.unwrap())
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = terminate_tls(own.load().unwrap().0, listener.local_addr().unwrap()).await;
        tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
        Self { url, token, dir }
    }

    fn urls(&self) -> String {
        format!("--rpc-url {0} --rest-url {0}", self.url)
    }

    fn trusted(&self) -> String {
        format!("{} --node-ca {}/node.pem", self.urls(), self.dir.path().display())
    }

    fn with_token(&self) -> String {
        format!("{} --node-token-file {}/token", self.trusted(), self.dir.path().display())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_and_a_client_reach_the_node_with_a_certificate_and_a_token() {
    let mut provider = Provider::stopped().await;
    let proxy = Proxy::before(&provider.site.devnet).await;
    provider.configure(&["note"], "");
    let serve = format!("serve --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 {}", proxy.trusted());
    provider.run(&serve).await.fails_with("--node-token-file");
    let open_rpc = format!("--rpc-url {}", provider.site.devnet.rpc_url);
    let barred_at_rest = serve.replace(&format!("--rpc-url {}", proxy.url), &open_rpc);
    provider.run(&barred_at_rest).await.fails_with("--node-token-file");

    provider.start_on(&proxy.with_token()).await;
    fs::write(provider.path("note.txt"), "a note").unwrap();
    let submit = format!("submit --dev --wait --front-url {} {}", provider.url, provider.path("note.txt").display());
    provider.run(&format!("{submit} {}", proxy.with_token())).await.ok();
    for (flags, words) in [(proxy.urls(), "pass that as --node-ca"), (proxy.trusted(), "HTTP 401")] {
        let ran = provider.run(&format!("{submit} {flags}")).await;
        assert_eq!((ran.status, ran.stderr.lines().count()), (4, 1), "{}", ran.stderr);
        ran.fails_with(words);
    }

    let mut account = command(provider.data_dir(), &format!("account {}", proxy.trusted()));
    assert!(account.env("MBONGO_WORKER_NODE_TOKEN", PRIVATE).output().await.unwrap().status.success());
    assert!(provider.run(&format!("doctor {}", proxy.with_token())).await.stdout.contains("ok    account"));
    provider.stop().await;
    assert!(!provider.log.text().contains(PRIVATE));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_token_file_is_taken_up_when_the_old_token_is_refused() {
    let host = TestHost::stopped(Default::default()).await;
    let proxy = Proxy::before(&host.devnet).await;
    let (file, certificate) = (proxy.dir.path().join("token"), proxy.dir.path().join("node.pem"));
    let (certificates, token) = (tls::read_certificates(&certificate).unwrap(), Token::from_file(&file).unwrap());
    let node =
        NodeClient::with_access(&proxy.url, &proxy.url, NodeAccess { certificates, token: Some(token) }).unwrap();
    node.height().await.unwrap();
    assert!(!format!("{node:?}").contains(PRIVATE));

    proxy.token.set("next".into());
    assert!(matches!(node.height().await, Err(ChainError::Barred(said)) if said.contains("does not accept the token")));
    files::write_atomic(&file, b"next").unwrap();
    assert!(node.nonce(Key::dev_funder().address()).await.unwrap().is_some());
}

#[test]
fn a_token_goes_to_another_machine_only_under_tls() {
    let accepts = |rpc_url, rest_url| {
        let access = NodeAccess { token: Some(Token::new(PRIVATE).unwrap()), ..NodeAccess::default() };
        NodeClient::with_access(rpc_url, rest_url, access).is_ok()
    };
    assert!(accepts("https://node.test", "http://[::1]:1") && accepts("http://localhost:1", "http://127.0.0.1:1"));
    assert!(!accepts("http://node.test", "https://node.test") && !accepts("https://node.test", "http://node.test"));
    assert!(!accepts("https://user:password@node.test", "https://node.test"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_file_that_is_open_or_holds_no_token_is_named_and_not_quoted() {
    let host = TestHost::stopped(Default::default()).await;
    let file: &Path = &host.data_dir.path().join("token");
    let (rpc, rest) = (&host.devnet.rpc_url, &host.devnet.rest_url);
    let account = format!("account --rpc-url {rpc} --rest-url {rest} --node-token-file {}", file.display());
    for text in [String::new(), format!("Bearer {PRIVATE}"), format!("{PRIVATE}\nmore")] {
        files::write_atomic(file, text.as_bytes()).unwrap();
        run(&host.data_dir, &account).await.fails_with("one word");
    }
    fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    run(&host.data_dir, &account).await.fails_with("chmod 600");
}
