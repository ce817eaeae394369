//! The dashboard in a real browser.

use mbongo_worker::{contract::Code, journal::State};
use serde_json::json;

use crate::{
    driver::{Browser, ENTER},
    park,
    stage::{ACME, Stage},
    support::{TestHost, eventually},
    survive_a_kill,
};

const PHONE: u32 = 320;
const DESKTOP: u32 = 1280;

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_live_update_keeps_focus_and_scroll_and_a_lost_host_is_announced() {
    let (mut host, browser) = tokio::join!(TestHost::start(), Browser::start(DESKTOP));
    let first = survive_a_kill(&host).await;
    browser.open(&host.host().admin_url).await;
    browser.tab_to(&format!("#anchored-{first} a")).await;
    let scrolled = browser.value("scrollY").await;
    assert!(scrolled.as_f64() > Some(0.0));

    let second = host.until(host.submit("a note").await, State::Anchored).await.id;
    browser.until_text(&format!("{second:.12}\tanchored")).await;
    assert_eq!(browser.value("document.activeElement.pathname").await, format!("/tasks/{first}"));
    assert!(browser.value("scrollY").await.as_f64() >= scrolled.as_f64());
    assert_eq!(browser.complaints().await, json!([]));

    browser.click("#follow").await;
    host.stop().await;
    browser.until_text("The host does not answer").await;
    assert_eq!(browser.value("document.body.innerText.includes('Ready')").await, false);
    assert_eq!(browser.value("document.title").await, "No answer · mbongo-worker");
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_phone_goes_from_the_start_to_the_running_task_a_failure_and_a_command() {
    let (mut stage, browser) = tokio::join!(Stage::new(), Browser::start(390));
    let running = stage.task(ACME, 0).running().write(stage.journal()).await;
    stage.task(ACME, 1).killed().anchored().write(stage.journal()).await;
    let parked = stage.task(ACME, 2).killed().parked(Code::InferenceFailed).write(stage.journal()).await;
    browser.open(&stage.url).await;
    browser.until_text("the host is starting").await;
    stage.serve();
    browser.until_text("1 failed attempt").await;
    let is_on_screen =
        format!("document.querySelector('#queue-{running}').getBoundingClientRect().bottom < innerHeight");
    assert_eq!(browser.value(&is_on_screen).await, true);

    browser.click(".submitter a").await;
    browser.until_text("Clear").await;
    browser.click("option[value=any]").await;
    browser.click(".filters button").await;
    eventually("the filter", async || {
        (browser.value("document.querySelectorAll('tbody tr').length").await == 2).then_some(())
    })
    .await;
    browser.click(&format!("#task-{parked} a")).await;
    browser.until_text("To go on with it").await;
    browser.click(".copy").await;
    let selected = browser.value("getSelection().toString()").await;
    assert!(selected.as_str().unwrap().starts_with(&format!("mbongo-worker task retry {parked} ")), "{selected}");
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_task_is_found_by_keyboard_alone() {
    let (host, browser) = tokio::join!(TestHost::start(), Browser::start(DESKTOP));
    let id = survive_a_kill(&host).await;
    browser.open(&host.host().admin_url).await;
    browser.tab_to("input[name=id]").await;
    browser.press(format!("{id:.5}{ENTER}").chars()).await;
    browser.until_text("Attempts in time").await;
    assert_eq!(browser.value("location.pathname").await, format!("/tasks/{id}"));
}

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn no_page_scrolls_sideways_on_a_phone() {
    let (host, browser) = tokio::join!(TestHost::start(), Browser::start(PHONE));
    let tasks = [survive_a_kill(&host).await, park(&host).await].map(|id| format!("/tasks/{id}"));
    for path in tasks.iter().map(String::as_str).chain(["/", "/tasks"]) {
        browser.open(&format!("{}{path}", host.host().admin_url)).await;
        assert_eq!(browser.value("document.documentElement.scrollWidth").await, PHONE, "{path}");
    }
    assert_eq!(browser.complaints().await, json!([]));
}
