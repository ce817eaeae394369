use std::{fs, path::Path};

use mbongo_worker::{
    contract::Code,
    profile::{self, Profile, mbongo},
};

use crate::{
    fixture::{World, choice},
    server::Reply,
    upstream::upstream,
};

fn write_in_mbongos_layout(dir: &Path, profile: &Profile) {
    fs::write(dir.join("job-spec.json"), profile.job.spec.canonical()).unwrap();
    fs::write(dir.join("prompt-template.txt"), &*profile.prompt).unwrap();
    fs::write(dir.join("output-schema.json"), &*profile.schema).unwrap();
}

fn brief() -> Profile {
    profile::load("cv-brief:v1", Path::new("unused")).unwrap()
}

#[test]
fn a_scaffold_loads_and_is_never_overwritten() {
    let dir = tempfile::tempdir().unwrap();
    let written = profile::scaffold(dir.path(), "reviews").unwrap();
    assert_eq!(written.name(), "reviews:v1");
    profile::scaffold(dir.path(), "other").unwrap_err();
    assert_eq!(profile::read_folder(dir.path()).unwrap().job.digest, written.job.digest);
}

#[test]
fn a_bom_and_crlf_change_no_digest_in_either_layout() {
    let (ours, theirs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write_in_mbongos_layout(theirs.path(), &brief());
    for (dir, clean) in [(ours.path(), profile::scaffold(ours.path(), "a").unwrap()), (theirs.path(), brief())] {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"))).unwrap();
        }
        let saved = profile::read_folder(dir).unwrap();
        assert_eq!((saved.job.digest, saved.prompt), (clean.job.digest, clean.prompt));
    }
}

#[test]
fn an_edited_or_misencoded_prompt_is_refused_with_its_cause() {
    let dir = tempfile::tempdir().unwrap();
    write_in_mbongos_layout(dir.path(), &brief());
    for (bytes, cause) in [(&b"Say yes."[..], "the prompt is not"), (b"\xff\xfeS\0", "UTF-8")] {
        fs::write(dir.path().join("prompt-template.txt"), bytes).unwrap();
        let failure = profile::read_folder(dir.path()).unwrap_err();
        assert!(failure.code == Code::JobSpecInvalid && failure.cause.contains(cause), "{failure}");
    }
}

#[test]
fn other_assets_cannot_take_a_frozen_name() {
    let (dir, mut forged) = (tempfile::tempdir().unwrap(), brief());
    forged.job.spec.profile.id = "kaayu-cv-extract".into();
    write_in_mbongos_layout(dir.path(), &forged);
    assert_eq!(profile::read_folder(dir.path()).unwrap_err().code, Code::JobSpecDigestMismatch);
}

#[tokio::test]
async fn downloaded_assets_must_match_their_pins() {
    let world = World::new(&[Reply::Honest]).await;
    let error = world.provisioner.profile(mbongo::CURRENT).await.unwrap_err();
    assert!(format!("{error:#}").contains("pinned SHA-256"), "{error:#}");
}

#[tokio::test]
async fn another_model_derives_a_spec_and_rules_out_the_frozen_one() {
    let world = World::new(&[Reply::Honest]).await;
    let setup = world.provisioner.setup(&choice("cv-brief:v1")).await.unwrap();
    assert_eq!(setup.profiles[0].job.spec.model, setup.model.spec);
    assert_ne!(setup.profiles[0].job.digest, brief().job.digest);
    let reason = world.provisioner.frozen(mbongo::CURRENT, &setup).await.unwrap_err();
    assert!(reason.to_string().contains("pins the model"), "{reason}");
}

#[tokio::test]
#[ignore = "reads Mbongo's profiles at $MBONGO_UPSTREAM"]
async fn imported_profiles_are_served_under_their_frozen_digests() {
    let world = World::new(&[Reply::Honest]).await;
    assert_eq!(world.provisioner.import(&upstream("profiles")).await.unwrap().len(), 3);
    let mut setup = world.provisioner.setup(&choice(mbongo::CURRENT)).await.unwrap();
    setup.model.spec = profile::pinned_model();
    for frozen in &mbongo::FROZEN {
        assert_eq!(world.provisioner.frozen(frozen.name, &setup).await.unwrap().job.digest, frozen.spec().digest());
    }
}
