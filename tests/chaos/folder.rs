//! A data folder that is damaged, shared or served with other pins is refused, and left as it is.

use std::fs;

use mbongo_worker::{
    contract::{Code, Failure, JobSpec},
    data_dir::InUse,
    ids::{Sha256, TaskId},
    journal::{self, Batch, State},
    profile::Profile,
};

use crate::support::{Act, Config, Scripted, TestHost, note_profile};

/// A stopped host with one anchored and one queued task.
async fn used_host() -> (TestHost, [TaskId; 2]) {
    let mut host = TestHost::start().await;
    let anchored = host.until(host.submit("first").await, State::Anchored).await.id;
    host.engine.on_text(|_| Act::Stall);
    let queued = host.until(host.submit("second").await, State::Running).await.id;
    host.stop().await;
    host.engine.on_text(|_| Act::INSTANT);
    (host, [anchored, queued])
}

async fn refusal(host: &mut TestHost) -> String {
    format!("{:#}", host.try_restart().await.unwrap_err())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_host_on_the_folder_is_refused() {
    let host = TestHost::start().await;
    assert!(host.data_dir.open_journal().await.err().unwrap().is::<InUse>());
    host.until(host.submit("still served").await, State::Anchored).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_database_is_never_taken_for_an_empty_one() {
    let damages: [fn(&std::path::Path); 5] = [
        |db| fs::remove_dir_all(db.parent().unwrap()).unwrap(),
        |db| fs::write(db, []).unwrap(),
        |db| fs::write(db, vec![0x5a; 1 << 20]).unwrap(),
        |db| fs::write(db, &fs::read(db).unwrap()[..600]).unwrap(),
        |db| {
            fs::write(
                db,
                fs::read(db)
                    .unwrap()
                    .iter()
                    .enumerate()
                    .map(|(at, byte)| byte ^ u8::from(at == 900))
                    .collect::<Vec<_>>(),
            )
            .unwrap()
        },
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let (mut host, _) = used_host().await;
        damage(&host.data_dir.journal().join("db"));
        // Twice, in case the first look tidied the damage away.
        for _ in 0..2 {
            let refusal = refusal(&mut host).await;
            assert!(refusal.contains("damaged"), "damage {index}: {refusal}");
        }
        assert_eq!(fs::read_dir(host.data_dir.vault()).unwrap().count(), 2, "the payloads are kept");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edited_record_breaks_its_hash_chain() {
    let (mut host, ids) = used_host().await;
    for (id, stops_the_host) in ids.into_iter().zip([false, true]) {
        host.stop().await;
        let (store, key) = (host.data_dir.parts().unwrap().store, [&b"t"[..], &id.0].concat());
        let mut value = store.get(&key).unwrap().unwrap();
        value[1] ^= 1;
        store.commit(Batch::from([(key, Some(value))])).await.unwrap();
        drop(store);
        if stops_the_host {
            assert!(refusal(&mut host).await.contains("hash chain"));
        } else {
            host.engine.on_text(|_| Act::Stall);
            host.restart().await;
            assert!(matches!(host.journal().task(id), Err(journal::Error::Damaged(_))));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_or_replaced_vault_key_is_named() {
    let (mut host, _) = used_host().await;
    fs::write(host.data_dir.vault_key(), "11".repeat(32)).unwrap();
    assert!(refusal(&mut host).await.contains("vault key is not the one"));
    fs::remove_file(host.data_dir.vault_key()).unwrap();
    assert!(refusal(&mut host).await.contains("vault.key is missing"));
}

fn changed(change: impl FnOnce(&mut JobSpec, &mut String)) -> Profile {
    let profile = note_profile();
    let (mut spec, mut prompt) = (profile.job.spec.clone(), profile.prompt.to_string());
    change(&mut spec, &mut prompt);
    spec.profile.prompt_template_sha256 = Sha256::of(prompt.as_bytes()).to_string();
    Profile::new(spec, "cv_text", &prompt, &profile.schema).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_difference_from_the_pin_is_refused_with_the_contracts_code() {
    let (mut host, _) = used_host().await;
    let drifts = [
        (changed(|spec, _| spec.runtime.commit = "1".repeat(40)), Code::RuntimeRevisionMismatch),
        (changed(|spec, _| spec.model.artifact_sha256 = "1".repeat(64)), Code::ModelDigestMismatch),
        (changed(|_, prompt| prompt.push('!')), Code::JobSpecInvalid),
        (changed(|spec, _| spec.generation.seed = 1), Code::JobSpecDigestMismatch),
    ];
    for (profile, code) in drifts {
        host.config.profiles = vec![profile];
        assert_eq!(host.try_restart().await.unwrap_err().downcast_ref::<Failure>().unwrap().code, code);
    }
    assert_eq!(host.engine.script().starts, 1, "no engine was started for any of them");
}

#[tokio::test(flavor = "multi_thread")]
async fn repinning_an_edited_profile_lets_the_old_one_finish_its_tasks() {
    let (mut host, [_, queued]) = used_host().await;
    (host.config.profiles, host.config.pinning.repin) = (vec![changed(|_, prompt| prompt.push('!'))], true);
    host.restart().await;
    host.until(queued, State::Anchored).await;
    host.config.pinning.repin = false;
    host.restart().await;
    host.until(host.submit("under the new pin").await, State::Anchored).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn repinning_a_model_waits_for_unfinished_tasks_and_names_the_parked_ones_that_it_strands() {
    let (mut host, [_, queued]) = used_host().await;
    let on_new_model = vec![changed(|spec, _| spec.model.artifact_sha256 = "1".repeat(64))];
    (host.config.profiles, host.config.pinning.repin) = (on_new_model.clone(), true);
    assert!(refusal(&mut host).await.contains("1 unfinished tasks need the old pin"));

    host.config.profiles = Config::default().profiles;
    host.engine.on_text(|_| Act::CutOff);
    host.restart().await;
    let parked = host.until(queued, State::Parked).await.id;
    let new_pin = host.config.pinning.prepare(host.context(), &on_new_model).unwrap();
    assert_eq!(new_pin.stranded, [parked]);

    host.stop().await;
    (host.engine, host.config.profiles) = (Scripted::new(&on_new_model[0]), on_new_model);
    host.restart().await;
    host.config.pinning.repin = false;
    host.restart().await;
    host.until(host.submit("under the new pin").await, State::Anchored).await;
    let profiles = host.context().profiles.get();
    assert_eq!((profiles.runnable.len(), profiles.retired[0].job.digest), (1, note_profile().job.digest));
}
