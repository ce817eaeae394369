use std::{fs, os::unix::fs::symlink, path::Path};

use mbongo_worker::{contract::Code, profile, provision::Origin};

use crate::{
    fixture::{SERVER, World, code, write_build},
    server::Reply,
};

#[tokio::test]
async fn the_release_is_installed_once_for_concurrent_callers_and_wins_over_path() {
    let world = World::new(&[Reply::Honest]).await;
    write_build(&world.dir.path().join("bin"));
    let (first, second) = tokio::try_join!(world.provisioner.runtime(None), world.provisioner.runtime(None)).unwrap();
    assert_eq!((first.origin, &*first.build_info), (Origin::Official, "b11669-620d2225c"));
    assert_eq!(second.measure().unwrap(), profile::pinned_runtime());
    assert_eq!(world.github.offsets(), [0]);
    assert!(walkdir::WalkDir::new(world.dir.path()).into_iter().all(|entry| entry.unwrap().file_name() != "escaped"));
}

#[tokio::test]
async fn an_unreachable_release_gives_way_to_path_under_a_local_spec() {
    let world = World::new(&[Reply::NotFound]).await;
    assert_eq!(code(world.provisioner.runtime(None).await), Code::UnsupportedRuntime);
    write_build(&world.dir.path().join("bin"));
    let runtime = world.provisioner.runtime(None).await.unwrap();
    assert_eq!((runtime.origin, &*runtime.spec.revision), (Origin::SearchPath, "v0-local"));
}

#[tokio::test]
async fn a_release_that_fails_either_digest_ends_the_search() {
    let world = World::new(&[Reply::Honest]).await;
    write_build(&world.dir.path().join("bin"));
    let (mut archive, mut server) = (world.provisioner.clone(), world.provisioner.clone());
    archive.release.as_mut().unwrap().archive.sha256 = "0".repeat(64);
    server.release.as_mut().unwrap().server_sha256 = "0".repeat(64);
    for provisioner in [archive, server] {
        assert_eq!(code(provisioner.runtime(None).await), Code::RuntimeRevisionMismatch);
    }
}

#[tokio::test]
async fn a_changed_runtime_in_the_cache_is_never_run_and_pull_replaces_it() {
    let world = World::new(&[Reply::Honest]).await;
    let (server, trace) = (world.provisioner.runtime(None).await.unwrap().server, world.dir.path().join("ran"));
    fs::write(&server, format!("{SERVER}: > {}\n", trace.display())).unwrap();
    assert_eq!(code(world.provisioner.runtime(None).await), Code::RuntimeRevisionMismatch);
    assert_eq!(world.repairing().runtime(None).await.unwrap().origin, Origin::Official);
    assert!(!trace.exists());
}

#[tokio::test]
async fn a_copy_of_the_release_is_official_only_with_the_same_libraries() {
    let world = World::new(&[Reply::Honest]).await;
    world.provisioner.runtime(None).await.unwrap();
    let server = world.dir.path().join("copy/llama-server");
    write_build(server.parent().unwrap());
    assert_eq!(world.provisioner.runtime(Some(&server)).await.unwrap().spec, profile::pinned_runtime());
    fs::write(server.with_file_name("libggml.so.0.1"), "other").unwrap();
    assert_eq!(world.provisioner.runtime(Some(&server)).await.unwrap().spec.revision, "v0-local");
}

#[tokio::test]
async fn every_change_of_a_library_shows() {
    let changes: [fn(&Path) -> std::io::Result<()>; 5] = [
        |dir| fs::write(dir.join("libggml.so.0.1"), "swapped"),
        |dir| fs::remove_file(dir.join("libggml.so.0")),
        |dir| fs::write(dir.join("libggml-cpu-zen4.so"), "added"),
        |dir| fs::remove_file(dir.join("libggml.so.0")).and_then(|()| symlink("notes", dir.join("libggml.so.0"))),
        |dir| {
            let tuned = dir.join("glibc-hwcaps/x86-64-v3");
            fs::create_dir_all(&tuned).and_then(|()| fs::write(tuned.join("libggml.so.0"), "preferred"))
        },
    ];
    let world = World::new(&[Reply::NotFound]).await;
    for (case, change) in changes.into_iter().enumerate() {
        let dir = world.dir.path().join(case.to_string());
        write_build(&dir);
        let runtime = world.provisioner.runtime(Some(&dir.join("llama-server"))).await.unwrap();
        let stamp = runtime.stamp();
        fs::write(dir.join("notes"), "no library").unwrap();
        assert!(runtime.stamp() == stamp && runtime.measure().is_ok());
        change(&dir).unwrap();
        assert_ne!(runtime.stamp(), stamp, "case {case}");
        assert_eq!(runtime.measure().unwrap_err().code, Code::RuntimeRevisionMismatch, "case {case}");
    }
}
