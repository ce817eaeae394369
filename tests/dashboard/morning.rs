//! What an operator asks of the night before.

use mbongo_worker::{
    contract::Code,
    journal::{Change, Event, HostEvent, Party, Record},
};
use regex::Regex;
use reqwest::StatusCode;

use crate::{
    stage::{ACME, OTHER, Stage},
    support::{
        eventually, profile,
        staged::{HOUR_MS, Life, engine},
    },
};

async fn served() -> Stage {
    let mut stage = Stage::new().await;
    stage.serve();
    stage
}

/// The numbers that `pattern` captures, match by match.
fn numbers(pattern: &str, page: &str) -> Vec<Vec<f64>> {
    let of_match = |found: regex::Captures| {
        found.iter().skip(1).flatten().map(|it| it.as_str().parse::<f64>().unwrap()).collect::<Vec<_>>()
    };
    Regex::new(pattern).unwrap().captures_iter(page).map(of_match).collect()
}

#[tokio::test]
async fn tasks_are_filtered_by_submitter_code_and_time_and_no_parameter_is_passed_over() {
    let stage = served().await;
    let journal = stage.journal();
    let plain = stage.task(ACME, 1).anchored().write(journal).await;
    let retried = stage.task(OTHER, 2).killed().anchored().write(journal).await;
    let parked = stage.task(ACME, 3).cut_off().write(journal).await;
    let cancelled = stage.task(ACME, 4).running().then(Event::Cancelled { by: Party::Operator }).write(journal).await;
    for (query, expected) in [
        ("submitter=&code=&since=&until=", vec![plain, retried, parked, cancelled]),
        ("submitter=acac", vec![retried]),
        ("submitter=acme+%26+co&state=anchored", vec![plain]),
        ("code=inference_failed", vec![retried]),
        ("code=any", vec![retried, parked]),
        ("code=any&state=anchored", vec![retried]),
        ("code=Any&state=Anchored+", vec![retried]),
        ("since=4h&until=2h", vec![retried, parked]),
    ] {
        assert_eq!(stage.rows(&format!("/tasks?{query}"), "task").await, expected, "{query}");
    }
    for (query, reason) in [
        ("state=failed", "failed for good is parked"),
        ("code=oops", "no failure code"),
        ("since=yesterday", "since: expected an age"),
        ("submitter=a", format!("among them:\n{ACME}\n{OTHER}").as_str()),
        ("profile=note", "unknown field `profile`"),
    ] {
        let (status, page) = stage.get(&format!("/tasks?{query}")).await;
        assert!(status == StatusCode::BAD_REQUEST && page.contains("<main") && page.contains(reason), "{page}");
    }
    assert!(stage.page("/tasks?state=Parked").await.contains(r#"name="state" value="parked""#));
    let page = stage.page("/tasks").await;
    assert!(page.contains(&format!(r#"href="/tasks?submitter={ACME}">Acme &amp; Co</a>"#)), "{page}");
    assert!(page.contains("note:v1 <small>scripted</small>"), "{page}");
    for path in ["/tasks?state=cancelled".to_owned(), format!("/tasks/{cancelled}")] {
        let page = stage.page(&path).await;
        assert!(
            !page.contains("INFERENCE_FAILED:") && !page.contains("<b>INFERENCE") && !page.contains("failed attempt")
        );
    }
    assert_eq!(stage.get("/find?id=acacacacacac").await.0, StatusCode::SEE_OTHER);
}

#[tokio::test]
async fn a_command_is_given_only_if_it_would_work() {
    let stage = served().await;
    let lost = || stage.task(ACME, 1).killed().parked(Code::InferenceFailed);
    let unserved = Life::queued(ACME, &profile("memo", "memo-input:v1", "text"), HOUR_MS);
    for (life, expected) in [
        (lost(), vec!["retry", "cancel"]),
        (lost().then(Event::InputExpired), vec!["cancel"]),
        (stage.task(ACME, 1).cut_off(), vec!["cancel"]),
        (unserved.parked(Code::JobSpecNotFound), vec!["cancel"]),
        (lost().then(Event::Retried).anchored(), vec![]),
    ] {
        let id = life.write(stage.journal()).await;
        let page = stage.page(&format!("/tasks/{id}")).await;
        let command =
            |verb: &str| format!("mbongo-worker task {verb} {id} --data-dir {}<", stage.host.data_dir.path().display());
        let given: Vec<_> = ["retry", "cancel"].into_iter().filter(|verb| page.contains(&command(verb))).collect();
        assert_eq!(given, expected, "{page}");
        assert_eq!(page.contains("task retry"), expected.contains(&"retry"), "{page}");
    }
}

#[tokio::test]
async fn every_task_counts_in_one_tile() {
    let stage = served().await;
    let task = |hours_ago| stage.task(ACME, hours_ago);
    let mut anchoring = Vec::new();
    for life in [task(1).stored(), task(2).signed(), task(3).sent()] {
        anchoring.push(life.write(stage.journal()).await);
    }
    task(4).then(Event::Cancelled { by: Party::Submitter }).write(stage.journal()).await;
    let tiles = numbers(r#"\?state=\w+"><b>(\d+)</b>"#, &stage.page("/").await).concat();
    assert_eq!(tiles, [0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 1.0]);
    assert_eq!(stage.rows("/tasks?state=anchoring", "task").await, anchoring);
}

#[tokio::test]
async fn a_retry_six_hours_later_is_visible_and_was_anchored_last() {
    let stage = served().await;
    for _ in 0..10 {
        stage.task(ACME, 3).anchored().write(stage.journal()).await;
    }
    let first_try = stage.task(ACME, 7).killed().parked(Code::InferenceFailed);
    let death = HostEvent::EngineExited { engine: engine(), cause: "signal 9".into() };
    stage.journal().write(vec![Change::RestoreHost(Record { at_ms: first_try.now_ms, event: death })]).await.unwrap();
    let late = first_try.after(6 * HOUR_MS).then(Event::Retried).anchored().write(stage.journal()).await;
    stage.task(ACME, 9).killed().anchored().write(stage.journal()).await;

    assert_eq!(stage.rows("/", "anchored").await[0], late);
    let event = format!(r#"signal 9 · task <a class="id" href="/tasks/{late}">{late:.12}</a></span>"#);
    assert!(stage.page("/").await.contains(&event));
    let page = stage.page(&format!("/tasks/{late}")).await;
    let widths = numbers(r#"class="bar (?:bad|good)" x="[\d.]+%" width="([\d.]+)%""#, &page).concat();
    assert!(widths.len() == 2 && widths.iter().all(|percent| *percent > 30.0), "{widths:?}");
}

#[tokio::test]
async fn failed_attempts_stand_on_the_anchored_tasks_in_the_chart() {
    let mut stage = Stage::new().await;
    let minute_ms = 60_000;
    let start_ms = (stage.journal().now_ms() / minute_ms - 5) * minute_ms;
    let life = Life::queued(ACME, &stage.host.config.profiles[0], start_ms);
    life.killed().killed().killed().anchored().write(stage.journal()).await;
    stage.serve();
    let recalled = async || Some(stage.page("/").await).filter(|page| page.contains("<b>1</b> anchored"));
    let page = eventually("the charts", recalled).await;
    let bars = numbers(r#"<rect class="(?:good|bad)" [^>]* y="([\d.]+)%" height="([\d.]+)%""#, &page);
    assert_eq!(bars, [[75.0, 25.0], [0.0, 75.0]]);
}
