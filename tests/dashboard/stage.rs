//! The dashboard over a journal with a made-up past. No actor runs, so every task stays as it was put there.

use std::sync::Arc;

use mbongo_worker::{
    actors::{Context, EngineHealth, Settings},
    admin::web::Web,
    client_names::ClientNames,
    host::Pinning,
    http,
    ids::{Address, TaskId},
    journal::Journal,
};
use regex::Regex;
use reqwest::StatusCode;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{
    Config, TestHost, note_profile,
    staged::{HOUR_MS, Life, engine},
};

/// Has the name `Acme & Co`.
pub const ACME: Address = Address([0xab; 32]);
pub const OTHER: Address = Address([0xac; 32]);

pub struct Stage {
    pub url: String,
    pub context: Arc<Context>,
    pub host: TestHost,
    starting: Option<Web>,
    _serving: Option<AbortOnDropHandle<()>>,
}

impl Stage {
    /// It is still starting until [`Self::serve`].
    pub async fn new() -> Self {
        let host = TestHost::stopped(Config::default()).await;
        let client_names = ClientNames::new(&[format!("Acme & Co={ACME}").parse().unwrap()]).unwrap();
        let (journal, network) = (host.data_dir.open_journal().await.unwrap(), host.config.network.clone());
        let (profiles, settings) = ([note_profile()].into(), Settings { client_names, ..Settings::default() });
        let context =
            Context::new(journal, host.chain.clone(), network, host.executor.clone(), profiles, settings).unwrap();
        Pinning::default().apply(&context).await.unwrap();
        context.health.update(|health| {
            health.engines.insert("server-1".into(), EngineHealth { tag: engine(), pid: 1, memory_bytes: None });
            health.chain.tip = Some(1);
        });
        let web = Web::bind("127.0.0.1:0".parse().unwrap()).await.unwrap();
        Self { url: web.url(), context, host, starting: Some(web), _serving: None }
    }

    pub fn serve(&mut self) {
        let serving = self.starting.take().unwrap().serve(self.context.clone(), &self.host.data_dir);
        self._serving = Some(AbortOnDropHandle::new(tokio::spawn(serving)));
    }

    pub fn journal(&self) -> &Journal {
        &self.context.journal
    }

    /// A task that was queued this many hours and a minute ago.
    pub fn task(&self, submitter: Address, hours_ago: u64) -> Life {
        Life::queued(submitter, &note_profile(), self.journal().now_ms() - hours_ago * HOUR_MS - 60_000)
    }

    pub async fn get(&self, path: &str) -> (StatusCode, String) {
        let response = http::direct().build().unwrap().get(format!("{}{path}", self.url)).send().await.unwrap();
        (response.status(), response.text().await.unwrap())
    }

    pub async fn page(&self, path: &str) -> String {
        let (status, page) = self.get(path).await;
        assert_eq!(status, StatusCode::OK, "{page}");
        page
    }

    /// The tasks in one of a page's tables, from the top.
    pub async fn rows(&self, path: &str, table: &str) -> Vec<TaskId> {
        let (row, page) = (Regex::new(&format!(r#"<tr id="{table}-(\w+)""#)).unwrap(), self.page(path).await);
        row.captures_iter(&page).map(|found| found[1].parse().unwrap()).collect()
    }
}
