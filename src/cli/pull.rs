//! `pull`: fetches what a host needs, verifies what is cached, and replaces what is damaged.

use std::process::ExitCode;

use serde_json::json;

use super::{Common, engine_flags, output};
use crate::{
    profile::mbongo,
    provision::{PINNED_MODEL, Provisioner},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: engine_flags::EngineFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let provisioner = Provisioner { repair: true, ..args.engine.provisioner()? };
    let mut setup =
        provisioner.setup(&args.engine.choice(PINNED_MODEL, &["cv-brief:v1", "cv-career:v2", "cv-career:v3"])).await?;
    engine_flags::announce(&setup.runtime).await;
    if args.engine.profiles.is_empty() {
        match provisioner.frozen(mbongo::CURRENT, &setup).await {
            Ok(profile) => setup.profiles.push(profile),
            Err(error) => eprintln!("Left out {}: {}", mbongo::CURRENT, output::plain(&format!("{error:#}"))),
        }
    }
    let (runtime, model) = (&setup.runtime, &setup.model);
    if common.json {
        let specs = setup.profiles.iter().map(|profile| json!({"name": profile.name(), "digest": profile.job.digest}));
        output::json(&json!({
            "runtime": {"path": runtime.server.to_string_lossy(), "spec": runtime.spec},
            "model": {"path": model.path.to_string_lossy(), "spec": model.spec},
            "job_specs": specs.collect::<Vec<_>>(),
        }))?;
    } else {
        let files = [
            ["runtime".into(), runtime.server.display().to_string(), runtime.spec.commit.clone()],
            ["model".into(), model.path.display().to_string(), model.spec.artifact_sha256.clone()],
        ];
        let specs = setup.profiles.iter().map(|one| ["job spec".into(), one.name(), one.job.digest.to_string()]);
        output::table(["READY", "NAME", "DIGEST"], files.into_iter().chain(specs));
    }
    Ok(ExitCode::SUCCESS)
}
