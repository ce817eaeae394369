//! `profile show`: a profile's pinned job spec and, when they are at hand, its prompt and schema.

use std::process::ExitCode;

use serde_json::json;

use crate::{
    cli::{Common, output},
    profile,
    provision::Provisioner,
};

#[derive(clap::Args)]
pub struct Args {
    /// The profile's name or folder
    #[arg(value_name = "NAME|DIR")]
    name: String,
}

pub fn run(args: &Args, common: &Common) -> anyhow::Result<ExitCode> {
    let spec = profile::pinned_spec(&args.name)?;
    let loaded = profile::load(&args.name, &Provisioner::for_user(None)?.assets_dir());
    let loaded = loaded.inspect_err(|failure| eprintln!("Showing the pins only: {}", failure.cause)).ok();
    if common.json {
        let (prompt, schema) = loaded.map(|profile| (profile.prompt, profile.schema)).unzip();
        output::json(&json!({
            "name": spec.name(), "digest": spec.digest(), "job_spec": spec, "prompt": prompt, "output_schema": schema,
        }))?;
    } else {
        output::line(format_args!("{} {}\n\n{}", spec.name(), spec.digest(), serde_json::to_string_pretty(&spec)?));
        if let Some(profile) = loaded {
            let (prompt, schema) = (profile.prompt.trim_end(), profile.schema.trim_end());
            output::line(output::plain(&format!("\nPrompt:\n{prompt}\n\nOutput schema:\n{schema}")));
        }
    }
    Ok(ExitCode::SUCCESS)
}
