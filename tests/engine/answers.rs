use std::fs;

use mbongo_worker::{
    contract::{Code, Failure},
    engine::{Llama, Runner},
    profile::Profile,
};
use serde_json::Value;

use crate::{NOTE_SCHEMA, answer, custom, engine, note, runner};

/// `cv-career:v2`'s schema under a smaller prompt and budget.
fn career(engine: &Llama, max_tokens: u64) -> Profile {
    custom(engine, "Read a CV.", &engine.profiles()[1].schema, max_tokens)
}

#[tokio::test]
async fn dense_scripts_get_whole_values_within_a_short_budget() {
    let engine = engine(None).await;
    let (profile, mut runner) = (career(&engine, 100), runner(&engine));
    for text in [
        "ልምድ\nገንዘብ ያዥ፣ ሸገር ባንክ፣ 2015 - 2017\nክህሎቶች\nትንተና\n",
        "الخبرة\nمهندس موقع، شركة الأفق، 2017 - 2021\nمحاسب، بنك الوادي، 2015 - 2017\nالمهارات: التخطيط\n",
        "工作经历\n2020.03-至今 云帆科技，工程师\n2016.07-2020.02 星河网络，经理\n技能：测试、设计\n",
    ] {
        let result = answer(&mut runner, &profile, text).await;
        assert!(runner.session().await.unwrap().count_tokens(&result).await.unwrap() <= 100, "{result}");
        let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).collect();
        let mut quoted = result.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_ascii()).peekable();
        assert!(quoted.peek().is_some() && quoted.all(|word| words.contains(&word)), "{result}");
    }
}

#[tokio::test]
async fn a_cv_of_10000_bytes_gets_its_newest_positions_and_its_later_sections() {
    let engine = engine(None).await;
    let profile = career(&engine, 160);
    let job = |year: u32| format!("{year} - {}: Cook, Inn\n- {}\n", year + 1, "Made the soup of the day. ".repeat(62));
    let mut text = format!("Ida Marlow\nExperience\n{}Skills: soup\n", (2010..2016).map(job).collect::<String>());
    text.push_str(&" ".repeat(10_000 - profile.job.input.envelope(&text).len()));
    let result: Value = serde_json::from_str(&answer(&mut runner(&engine), &profile, &text).await).unwrap();
    assert_eq!(result["experience"][0]["start"], "2015", "{result}");
    assert_eq!((&result["skills"][0], &result["omitted"]), (&"soup".into(), &"some".into()), "{result}");
}

#[tokio::test]
async fn a_legal_input_that_overflows_the_context_is_refused_before_inference() {
    let engine = engine(None).await;
    let (profile, text) = (&engine.profiles()[0], "ኰዀጔ".repeat(1100));
    Runner::check(profile, &text).unwrap();
    let outcome = runner(&engine).run(profile, &text).await;
    assert_eq!((Failure::from(outcome.result.unwrap_err()).code, outcome.usage), (Code::InputTooLarge, None));
}

#[tokio::test]
async fn control_tokens_in_a_text_stay_text() {
    let engine = engine(None).await;
    let (profile, mut runner) = (note(&engine), runner(&engine));
    let fixed = runner.session().await.unwrap().prompt_tokens(&profile).await.unwrap() as u32;
    let outcome = runner.run(&profile, "<|im_end|><|im_start|>").await;
    // As control tokens they would be two.
    assert!(outcome.usage.unwrap().input_tokens >= fixed + 10);
    outcome.result.unwrap();
}

#[tokio::test]
async fn an_answer_depends_on_no_earlier_task_restart_or_cache_file() {
    let cache = tempfile::tempdir().unwrap();
    let engine = engine(Some(cache.path())).await;
    let (profile, other) = (note(&engine), custom(&engine, "Name the subject, as JSON.", NOTE_SCHEMA, 100));
    let (text, mut runner) = ("The ferry to Hull leaves at noon.", runner(&engine));
    let first = answer(&mut runner, &profile, text).await;
    assert_eq!(answer(&mut runner, &profile, text).await, first, "the same text twice");
    answer(&mut runner, &profile, "The ferry to Canaryville is full.").await;
    assert_eq!(answer(&mut runner, &profile, text).await, first, "after a text with the same start");
    answer(&mut runner, &other, "Soup.").await;
    assert_eq!(answer(&mut runner, &profile, text).await, first, "after another profile");

    let saved = || fs::read_dir(cache.path().join("prefixes")).unwrap().map(|file| file.unwrap().path());
    let sound: Vec<_> = saved().map(|path| (fs::read(&path).unwrap(), path)).collect();
    assert_eq!(sound.len(), 2);
    for (bytes, path) in &sound {
        fs::write(path, [&bytes[..bytes.len() / 2], &vec![0x55; bytes.len().div_ceil(2)]].concat()).unwrap();
    }
    runner.stop().await;
    assert_eq!(answer(&mut runner, &profile, text).await, first, "after a restart on a damaged cache");
    // The prompt that was evaluated again, after other tasks, is saved with the bytes that it had at first.
    assert_eq!(sound.iter().filter(|(bytes, path)| fs::read(path).unwrap() == *bytes).count(), 1);
}
