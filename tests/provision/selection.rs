//! Which runtime is taken when the official release is hard to get.

use std::fs;

use mbongo_worker::{
    ids::Sha256,
    profile,
    provision::{Origin, Release},
};

use crate::{
    fixture::{World, archive, write_build},
    server::{Reply, Server},
};

#[tokio::test]
async fn a_bad_moment_does_not_decide_the_runtime() {
    let world = World::new(&[Reply::HangUp, Reply::Status(429), Reply::Status(503), Reply::Honest]).await;
    world.add_conda();
    assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::Official);
}

#[tokio::test]
async fn a_source_that_has_failed_before_is_still_waited_for_when_it_is_busy() {
    let world = World::new(&[Reply::NotFound, Reply::Status(429), Reply::Honest]).await;
    assert!(world.provisioner.runtime(None).await.is_err());
    world.add_conda();
    assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::Official);
}

#[tokio::test]
async fn pull_gets_the_release_after_all_and_a_data_folder_keeps_its_own() {
    let world = World::new(&[Reply::NotFound, Reply::Honest]).await;
    world.add_conda();
    let first = world.provisioner.runtime(None).await.unwrap();
    assert_eq!((first.origin, world.provisioner.runtime(None).await.unwrap().origin), (Origin::Conda, Origin::Conda));

    fs::write(first.server.with_file_name("libggml.so.0.1"), "damaged").unwrap();
    assert_eq!(world.repairing().runtime(None).await.unwrap().origin, Origin::Official);
    assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::Official);
    let pinned = world.pinned_to(&first.spec);
    assert_eq!(pinned.runtime(None).await.unwrap().spec, first.spec);
    assert_eq!(pinned.find_runtime(None).await.unwrap().unwrap().spec, first.spec);
}

#[tokio::test]
async fn a_data_folder_that_started_on_path_stays_there() {
    let world = World::new(&[Reply::NotFound, Reply::Honest]).await;
    write_build(&world.dir.path().join("bin"));
    let first = world.provisioner.runtime(None).await.unwrap();
    assert_eq!(world.pinned_to(&first.spec).runtime(None).await.unwrap().spec, first.spec);
    assert_eq!(world.github.offsets().len(), 1);

    assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::Official);
    assert_eq!(world.pinned_to(&first.spec).runtime(None).await.unwrap().spec, first.spec);
}

#[tokio::test]
async fn a_data_folder_that_is_pinned_to_the_release_gets_it_past_a_cached_build() {
    let world = World::new(&[Reply::NotFound, Reply::Status(503), Reply::Honest]).await;
    world.add_conda();
    assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::Conda);
    assert_eq!(world.pinned_to(&profile::pinned_runtime()).runtime(None).await.unwrap().origin, Origin::Official);
}

#[tokio::test]
async fn a_machine_that_cannot_reach_the_release_waits_for_it_once() {
    let world = World::new(&[Reply::HangUp]).await;
    write_build(&world.dir.path().join("bin"));
    for requests in [5, 6] {
        assert_eq!(world.provisioner.runtime(None).await.unwrap().origin, Origin::SearchPath);
        assert_eq!(world.github.offsets().len(), requests);
    }
}

#[tokio::test]
async fn a_release_that_does_not_load_is_explained_in_the_loaders_words() {
    let complaint = "error while loading shared libraries: libgomp.so.1";
    let server = format!("#!/bin/sh\necho '{complaint}' >&2\nexit 127\n");
    let github = Server::start(&archive(&server), &[Reply::Honest]).await;
    let mut world = World::new(&[Reply::NotFound]).await;
    let server_sha256 = Sha256::of(server.as_bytes()).to_string();
    world.provisioner.release = Some(Release { archive: github.remote(), server_sha256 });
    let error = world.provisioner.runtime(None).await.unwrap_err().to_string();
    assert!(error.contains(complaint) && error.contains("libgomp1 and libssl3"), "{error}");
}
