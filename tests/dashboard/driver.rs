//! Headless Chromium, driven over WebDriver. `chromedriver` is found on PATH, and finds the browser.

use std::process::Stdio;

use mbongo_worker::http;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, geteuid},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::support::eventually;

pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage";

pub struct Browser {
    driver: Child,
    url: String,
    _files: TempDir,
}

impl Browser {
    /// With a screen this many CSS pixels wide.
    pub async fn start(width: u32) -> Self {
        let files = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", files.path()).stdout(Stdio::piped()).process_group(0);
        let mut browser = Self { driver: command.spawn().unwrap(), url: String::new(), _files: files };
        let mut lines = BufReader::new(browser.driver.stdout.as_mut().unwrap()).lines();
        while browser.url.is_empty() {
            if let Some((_, port)) = lines.next_line().await.unwrap().unwrap().split_once("successfully on port ") {
                browser.url = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
            }
        }
        let args: Vec<_> = FLAGS.split_whitespace().chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let options = json!({ "args": args, "mobileEmulation": { "deviceMetrics": { "width": width, "height": 600, "pixelRatio": 1 } } });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "WARNING" } });
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub async fn call(&self, path: &str, body: Value) -> Value {
        let request = http::direct().build().unwrap().post(format!("{}{path}", self.url)).json(&body);
        let response = request.send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {:?}", response.text().await);
        response.json::<Value>().await.unwrap()["value"].take()
    }

    pub async fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url })).await;
    }

    pub async fn value(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    pub async fn until_text(&self, text: &str) {
        let shown = async || self.value("document.body.innerText").await.as_str()?.contains(text).then_some(());
        eventually(text, shown).await;
    }

    pub async fn press(&self, keys: impl IntoIterator<Item = char>) {
        let strokes =
            keys.into_iter().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() });
        self.call("/actions", json!({ "actions": [keyboard] })).await;
    }

    pub async fn tab_to(&self, selector: &str) {
        for _ in 0..50 {
            self.press([TAB]).await;
            if self.value(&format!("document.activeElement.matches({selector:?})")).await == true {
                return;
            }
        }
        panic!("the Tab key does not reach {selector}");
    }

    /// Clicks as a user would, which a script's `click()` is not.
    pub async fn click(&self, selector: &str) {
        let found = self.call("/element", json!({ "using": "css selector", "value": selector })).await;
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{element}/click"), json!({})).await;
    }

    /// Script errors, failed loads and whatever the content security policy blocked.
    pub async fn complaints(&self) -> Value {
        self.call("/se/log", json!({ "type": "browser" })).await
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if let Some(group) = self.driver.id() {
            let _ = killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL);
        }
    }
}
