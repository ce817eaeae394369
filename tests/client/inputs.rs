//! `verify --input`: whether a file is the one that a task was made of.

use mbongo_worker::{
    chain::Key,
    client::verification::{InputFile, Inquiry, Origin},
    client::{Demands, FrontClient, Outcome},
    journal::State,
};

use crate::{
    mbongo::{RESULT, SUBMIT, offering},
    support::TestHost,
};

#[tokio::test]
async fn another_file_fails_and_the_same_text_saved_another_way_does_not() {
    let (_front, user) = offering(RESULT).await;
    let ran = user.run(SUBMIT).await.exits(0);
    user.write("other.txt", "Another note\n");
    user.write("resaved.txt", "\u{feff}A note\r\n");
    user.write("photo.jpg", b"\xff\xd8\0");
    let id = ran.field("task_id");
    for verify in [format!("verify {id} --json"), format!("verify {id} --json --result {}", ran.field("result_file"))] {
        let report = &user.run(&format!("{verify} --input other.txt")).await.exits(10).lines()[0];
        assert_eq!(report["outcome"], "VERIFICATION_FAILED");
        assert_eq!(
            [&report["input_integrity"]["status"], &report["content_screen"]["status"]],
            ["FAILED", "NOT_ASSESSED"]
        );
        let report = &user.run(&format!("{verify} --input resaved.txt")).await.exits(0).lines()[0];
        assert_eq!([&report["input_integrity"]["status"], &report["content_screen"]["status"]], ["VERIFIED"; 2]);
        user.run(&format!("{verify} --input photo.jpg")).await.exits(10);
    }
}

#[tokio::test]
async fn a_truncated_or_encoded_file_needs_none_of_the_flags_that_it_was_sent_with() {
    let (_front, user) = offering(RESULT).await;
    user.write("note.txt", b"\xca\xe0\xf1\xe8\xf0 ".repeat(2_000));
    let id = user.run(&format!("{SUBMIT} --truncate --encoding windows-1251")).await.exits(0).field("task_id");
    user.run(&format!("verify {id} --input note.txt")).await.exits(0).says("the task commits to the file's text");
}

#[tokio::test]
async fn a_text_that_another_client_sent_untidied_is_found_and_handed_back() {
    let (host, text) = (TestHost::start().await, "A note  \r\nas it was saved");
    let id = host.submit(text).await;
    host.until(id, State::Anchored).await;
    let inquiry = Inquiry {
        id: id.to_string().parse().unwrap(),
        chain: &*host.chain,
        origin: Origin::Host(Box::new(FrontClient::new(host.front_url(), Key::dev_funder(), Vec::new()).unwrap())),
        folders: &[],
        file: Some(InputFile { path: "note.txt".into(), bytes: text.into(), encoding: None }),
        demands: &Demands::default(),
        from_height: None,
        node_timeout: crate::support::PATIENCE,
    };
    let verification = inquiry.verify(async |_: &str| None).await.unwrap();
    assert_eq!((verification.report.outcome, verification.text.as_deref()), (Outcome::Verified, Some(text)));
    assert_eq!(verification.profile.unwrap().name(), "note:v1");
}
