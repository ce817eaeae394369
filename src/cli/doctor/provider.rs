//! The checks of a provider: everything that `serve` would need, under the same flags.

use std::path::Path;

use anyhow::Context;
use indicatif::HumanBytes;

use super::{
    as_client::{self, AsClientFlags},
    machine, node, readiness,
    report::{Report, Verdict},
};
use crate::{
    admin::{Client, ReloadMode, Reloaded, Request, Status, view::remedy},
    chain::Key,
    cli::{engine_flags::EngineFlags, front_flags::FrontFlags, serve, service::DEFAULT_PROFILES},
    contract::{Code, JobSpec},
    data_dir::DataDir,
    files,
    front::Front,
    host,
    ids::Address,
    journal::Pin,
    profile::{self, lint},
    provision::{Choice, Model, PINNED_MODEL, Provisioner, Runtime},
};

pub async fn examine(flags: &serve::Args, as_client: &AsClientFlags, data_dir: &Path, report: &mut Report) {
    let data_dir = DataDir::at(data_dir);
    let executor = keys(&data_dir, report);
    machine::disk(data_dir.path(), report);
    let status = journal(&data_dir, report).await;
    let is_running = status.as_ref().is_some_and(|status| status.running);
    if status.as_ref().is_some_and(|status| status.can_reload) {
        settings_in_force(&data_dir, report).await;
    }
    let pinned = status.and_then(|status| status.pin);
    let default_model = if flags.dev { serve::DEV_MODEL } else { PINNED_MODEL };
    let job_specs = job_specs(&flags.worker.local.setup, default_model, pinned.as_ref(), report).await;
    let network = match flags.dev {
        true => node::network(&flags.chain, report),
        false => node::examine(&flags.chain, executor, report).await,
    };
    if !is_running {
        front(&flags.front, report).await;
    }
    // Settings that cannot be used at all have been reported.
    if let Ok(options) = flags.front.options() {
        as_client::examine(as_client, &options, is_running, report).await;
    }
    if let (Some(pinned), Some(executor), Some(network), Some(job_specs)) = (pinned, executor, network, job_specs) {
        pin(&pinned, &Pin { executor, chain_id: network.chain_id(), job_specs, profiles: Vec::new() }, report);
    }
}

fn keys(data_dir: &DataDir, report: &mut Report) -> Option<Address> {
    let remedy = match data_dir.has_journal() {
        true => "put the key back from your key backup, with mode 600",
        false => "run `mbongo-worker init`; to check a client instead, run `mbongo-worker doctor --client`",
    };
    let seed =
        files::read_key(&data_dir.executor_key()).and_then(|seed| files::read_key(&data_dir.vault_key()).map(|_| seed));
    let address = Key::from_seed(report.need("key", seed, remedy)?).address();
    report.add("key", Verdict::Ok, format!("executor {address}"));
    Some(address)
}

/// Checks the runtime, the model and the profiles, and gives the job specs that they make.
async fn job_specs(
    flags: &EngineFlags,
    default_model: &str,
    pin: Option<&Pin>,
    report: &mut Report,
) -> Option<Vec<JobSpec>> {
    let cache = report.need("runtime", flags.provisioner(), "give the user a home folder, or set XDG_CACHE_HOME")?;
    let cache = Provisioner { pinned_runtime: pin.and_then(Pin::runtime), ..cache };
    let choice = flags.choice(default_model, DEFAULT_PROFILES);
    let (runtime, model) = (runtime(&cache, &choice, report).await, model(&cache, &choice, report).await);
    let load = |name: &String| profile::load(name, &cache.assets_dir());
    let profiles: Result<Vec<_>, _> = choice.profiles.iter().map(load).collect();
    let profiles = report.need("profile", profiles, "correct --profile, or run `mbongo-worker pull`")?;
    let mut all_can_work = true;
    for profile in &profiles {
        let context_tokens = model.as_ref().map_or(u32::MAX, |model| model.context_tokens);
        let admitted = lint::admit(profile).and_then(|()| lint::admit_prompt(profile, context_tokens));
        all_can_work &=
            report.need("profile", admitted, "correct these, and run `mbongo-worker profile check`").is_some();
    }
    let (runtime, model) = runtime.zip(model).filter(|_| all_can_work)?;
    let derived: Result<Vec<_>, _> =
        profiles.iter().map(|profile| profile.derive(&model.spec, &runtime.spec)).collect();
    let derived = report.need("profile", derived, remedy(Code::JobSpecInvalid))?;
    for profile in &derived {
        report.add("profile", Verdict::Ok, format!("{} is {}", profile.name(), profile.job.digest));
    }
    Some(derived.into_iter().map(|profile| profile.job.spec).collect())
}

async fn runtime(cache: &Provisioner, choice: &Choice, report: &mut Report) -> Option<Runtime> {
    let found = cache.find_runtime(choice.runtime.as_deref()).await;
    let found = found.and_then(|runtime| runtime.context("no llama-server is at hand"));
    let runtime = report.need("runtime", found, "run `mbongo-worker pull`, or name a llama-server with --runtime")?;
    let Runtime { server, origin, build_info, .. } = &runtime;
    report.add("runtime", Verdict::Ok, format!("{} ({origin}, {build_info})", server.display()));
    match &runtime.missing_vector_instructions().await[..] {
        [] => report.add("vectors", Verdict::Ok, "the runtime is not known to lack any of this CPU's instructions"),
        missing => report.add(
            "vectors",
            Verdict::Warn("a llama-server built for this CPU is faster; name it with --runtime"),
            format!("the runtime was built without {}, which this CPU has", missing.join(" and ")),
        ),
    }
    Some(runtime)
}

async fn model(cache: &Provisioner, choice: &Choice, report: &mut Report) -> Option<Model> {
    let found = cache.find_model(&choice.model).await;
    let found = found.and_then(|model| model.with_context(|| format!("{} is not downloaded", choice.model)));
    let model = report.need("model", found, "run `mbongo-worker pull`, or correct --model")?;
    report.need("model", tokio::task::block_in_place(|| model.measure()), remedy(Code::ModelDigestMismatch))?;
    let size_bytes = model.spec.artifact_size_bytes;
    report.add("model", Verdict::Ok, format!("{} ({})", model.path.display(), HumanBytes(size_bytes)));
    machine::memory(size_bytes, report);
    Some(model)
}

async fn journal(data_dir: &DataDir, report: &mut Report) -> Option<Status> {
    if !data_dir.has_journal() {
        report.add("journal", Verdict::Ok, "none yet; `serve` starts one");
        return None;
    }
    let status = async { Client::open(data_dir).await?.ask::<Status>(Request::Status).await?.one().await };
    let status = report.need("journal", status.await, "run `mbongo-worker journal check` as the folder's owner")?;
    let host = if status.running { "running" } else { "stopped" };
    let found = format!("the host is {host}; {} unfinished tasks, {} parked", status.unfinished, status.parked);
    let remedy = "see why with `mbongo-worker journal list --state parked` and `journal show`";
    report.add("journal", if status.parked == 0 { Verdict::Ok } else { Verdict::Warn(remedy) }, found);
    readiness::host(&status, report);
    Some(status)
}

/// The host itself is asked, since its flags and variables need not be this command's.
async fn settings_in_force(data_dir: &DataDir, report: &mut Report) {
    let preview = async {
        Client::open(data_dir).await?.ask::<Reloaded>(Request::Reload(ReloadMode::Preview)).await?.one().await
    };
    let Some(preview) = report.need("reload", preview.await, "correct the file, then run `mbongo-worker reload`")
    else {
        return;
    };
    let (file, changes) = (preview.file.display(), preview.changes());
    let gaps = [
        (&changes, "is behind", "run `mbongo-worker reload`"),
        (&preview.needs_restart, "is behind", "restart the host"),
        (&preview.overridden, "has flags or variables that win over", "take each setting out of one of the two"),
    ];
    if gaps.iter().all(|(keys, ..)| keys.is_empty()) {
        report.add("reload", Verdict::Ok, format!("the running host is up to date with {file}"));
    }
    for (keys, relation, remedy) in gaps.into_iter().filter(|(keys, ..)| !keys.is_empty()) {
        report.add("reload", Verdict::Warn(remedy), format!("the running host {relation} {file}: {}", keys.join(", ")));
    }
}

async fn front(flags: &FrontFlags, report: &mut Report) {
    let bound = async { Front::bind(flags.options()?).await };
    if let Some(front) = report.need("front", bound.await, "correct --listen, --allow or the TLS settings") {
        report.add("front", Verdict::Ok, format!("can listen on {}", front.url()));
        readiness::certificate(front.access.get().validity, report);
    }
}

fn pin(pinned: &Pin, wanted: &Pin, report: &mut Report) {
    let remedy = "undo the change; or `drain` with the old settings, then `serve --repin`";
    if report.need("pin", host::pin::compare(pinned, wanted), remedy).is_some() {
        report.add("pin", Verdict::Ok, "the settings agree with those that this folder was served with");
    }
}
