use std::{fs, os::unix::fs::FileExt, time::Duration};

use mbongo_worker::{
    contract::Code,
    provision::{Choice, PINNED_MODEL, Provisioner},
};

use crate::{
    fixture::{World, choice, code, model},
    server::{Reply, Server},
};

#[tokio::test]
async fn a_corrupted_model_fails_its_measure_and_the_next_fetch_replaces_it() {
    let (world, choice) = (World::new(&[Reply::Honest]).await, choice("cv-brief:v1"));
    let cached = world.provisioner.setup(&choice).await.unwrap().model;
    // Old enough for its digest to be remembered.
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!(cached.measure().unwrap().to_string(), cached.spec.artifact_sha256);

    let (stamp, file) = (cached.stamp(), fs::File::options().write(true).open(&cached.path).unwrap());
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(b"x", 500).and_then(|()| file.set_modified(modified)).unwrap();
    assert_ne!(cached.stamp(), stamp);
    assert_eq!(cached.measure().unwrap_err().code, Code::ModelDigestMismatch);

    world.provisioner.setup(&choice).await.unwrap().model.measure().unwrap();
    assert!(cached.path.with_added_extension("bad").exists());
    assert_eq!(world.hub.offsets(), [0, 0]);
}

#[tokio::test]
async fn pull_finds_damage_that_nothing_has_measured() {
    let (world, choice) = (World::new(&[Reply::Honest]).await, choice("cv-brief:v1"));
    assert!(world.provisioner.find_model(PINNED_MODEL).await.unwrap().is_none());
    let path = world.provisioner.setup(&choice).await.unwrap().model.path;
    fs::write(&path, &model()[..500]).unwrap();
    world.repairing().setup(&choice).await.unwrap();
    assert_eq!(fs::read(&path).unwrap(), model());
}

#[tokio::test]
async fn a_file_is_named_by_its_bytes_and_not_by_its_place() {
    let world = World::new(&[Reply::Honest]).await;
    let open = async |name: &str, bytes: &[u8]| {
        let path = world.dir.path().join(name);
        fs::write(&path, bytes).unwrap();
        world.provisioner.find_model(path.to_str().unwrap()).await.map(Option::unwrap)
    };
    assert_eq!(open("copy.gguf", &model()).await.unwrap().spec, world.provisioner.pinned_model);
    let (one, moved) = (open("a.gguf", &model()[..500]).await.unwrap(), open("é.gguf", &model()[..500]).await.unwrap());
    assert_eq!((&*one.spec.source, one.context_tokens), ("local", 2048));
    assert_eq!(one.spec, moved.spec);
    assert_eq!(code(open("page.gguf", b"<html>").await), Code::ModelDigestMismatch);
    assert_eq!(code(world.provisioner.find_model("smollm").await), Code::ModelNotFound);
}

#[tokio::test]
async fn a_shard_of_a_split_model_is_refused() {
    let world = World::new(&[Reply::Honest]).await;
    let path = world.dir.path().join("model-00001-of-00003.gguf");
    // As `llama-gguf-split` writes it: a third key, whose value has 16 bits.
    let key = [&11_u64.to_le_bytes()[..], b"split.count", &2_u32.to_le_bytes(), &3_u16.to_le_bytes()].concat();
    fs::write(&path, [&model()[..16], &3_u64.to_le_bytes(), &key, &model()[24..]].concat()).unwrap();
    let error = world.provisioner.find_model(path.to_str().unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("one of 3 shards"), "{error}");
}

#[tokio::test]
async fn a_model_is_asked_for_by_its_revision_and_then_by_main() {
    let world = World::new(&[Reply::Honest]).await;
    let mirror = Server::start(&model(), &[Reply::NotFound, Reply::Honest, Reply::NotFound]).await;
    let provisioner = Provisioner { hub_url: mirror.url.clone(), ..world.provisioner.clone() };
    let server = provisioner.setup(&choice("cv-brief:v1")).await.unwrap().runtime.server;
    fs::write(server.with_file_name("llama-quantize"), "").unwrap();
    let checkpoint = Choice { model: "smollm2-135m".into(), ..choice("cv-brief:v1") };
    assert_eq!(code(provisioner.setup(&checkpoint).await), Code::ModelNotFound);
    let revisions: Vec<_> = mirror.paths().iter().map(|path| path.split('/').nth(4).unwrap().to_owned()).collect();
    let pinned = provisioner.pinned_model.source_revision.as_str();
    assert_eq!(revisions, [pinned, "main", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "main"]);
}

#[tokio::test]
async fn the_real_runtime_and_the_converted_model_measure_as_their_specs() {
    let choice = Choice { model: "smollm2-135m".into(), ..choice("cv-brief:v1") };
    let setup = Provisioner::for_user(None).unwrap().setup(&choice).await.unwrap();
    let spec = &setup.profiles[0].job.spec;
    assert_eq!(setup.runtime.measure().unwrap(), spec.runtime);
    assert_eq!(setup.model.measure().unwrap().to_string(), spec.model.artifact_sha256);
    assert_eq!(setup.model.context_tokens, 8192);
}
