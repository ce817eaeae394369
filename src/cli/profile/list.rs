//! `profile list`: the catalogue, with each job spec's digest on the pinned model and release.

use std::process::ExitCode;

use serde::Serialize;

use crate::{
    cli::{Common, output},
    ids::SpecDigest,
    profile,
    provision::Provisioner,
};

#[derive(Serialize)]
struct Row {
    name: &'static str,
    digest: SpecDigest,
    max_tokens: u64,
    /// Whether its prompt and schema are at hand and match their pins.
    ready: bool,
}

pub fn run(common: &Common) -> anyhow::Result<ExitCode> {
    let assets = Provisioner::for_user(None)?.assets_dir();
    let row = |name| {
        let (spec, ready) = (profile::pinned_spec(name)?, profile::load(name, &assets).is_ok());
        anyhow::Ok(Row { name, digest: spec.digest(), max_tokens: spec.generation.max_tokens, ready })
    };
    let rows = profile::names().map(row).collect::<Result<Vec<_>, _>>()?;
    if common.json {
        rows.iter().try_for_each(output::json)?;
    } else {
        let cells = rows.iter().map(|row| {
            let assets = if row.ready { "ready" } else { "to pull or import" };
            [row.name.into(), row.digest.to_string(), row.max_tokens.to_string(), assets.into()]
        });
        output::table(["NAME", "DIGEST", "TOKENS", "ASSETS"], cells);
    }
    Ok(ExitCode::SUCCESS)
}
