//! `init`: keys, a certificate and a commented config for a new data folder. It never overwrites a file.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use clap::{Arg, ArgAction};
use serde_json::json;

use super::{Common, init_certificate, output, settings};
use crate::{chain::Key, data_dir::DataDir, files, tls};

const CONFIG_HEAD: &str = "\
# Settings of mbongo-worker. Each key is a flag of the same name; take away the `# ` before one to set it.
# Flags win over MBONGO_WORKER_* variables, which win over this file.
";

#[derive(clap::Args)]
pub struct Args {
    /// Set up for submitting tasks, rather than for serving them
    #[arg(long)]
    client: bool,
    /// Also make a TLS certificate for this name or IP address, by which clients reach the host; may be repeated
    #[arg(long = "host-name", value_name = "NAME", value_delimiter = ',', value_parser = tls::host_name, conflicts_with = "client")]
    host_names: Vec<String>,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let data_dir = DataDir::create(&common.data_dir)?;
    let config = config_path(common);
    let (role, keys) = match args.client {
        true => ("client", vec![data_dir.client_key()]),
        false => ("executor", vec![data_dir.executor_key(), data_dir.vault_key()]),
    };
    let mut report = Vec::new();
    let mut note =
        |path: &Path| report.push(format!("{:6}{}", if path.exists() { "kept" } else { "wrote" }, path.display()));
    for key in &keys {
        note(key);
        let lost = !args.client && data_dir.has_journal() && !key.exists();
        anyhow::ensure!(
            !lost,
            "{} is missing from a folder that has served; put it back from your key backup",
            key.display()
        );
        files::read_or_create_key(key)?;
    }
    let tls = (!args.host_names.is_empty()).then(|| init_certificate::files_in(&data_dir)).transpose()?;
    if let Some(tls) = &tls {
        note(&tls.key);
        note(&tls.certificate_chain);
        init_certificate::make(tls, &args.host_names)?;
    }
    note(&config);
    if !config.exists() {
        let chosen = tls.as_ref().map(init_certificate::settings).unwrap_or_default();
        files::write_atomic(&config, commented_config(&chosen).as_bytes())
            .with_context(|| format!("cannot write {}", config.display()))?;
    }
    let address = Key::from_seed(files::read_key(&keys[0])?).address();
    if common.json {
        let certificate = tls.map(|tls| tls.certificate_chain);
        output::json(&json!({ "address": address, "keys": keys, "config": config, "certificate": certificate }))?;
    } else {
        output::line(format!("{}\n\nThe {role}'s address is {address}\n\n{}", report.join("\n"), advice(args.client)));
        if let Some(tls) = &tls {
            let config = fs::read_to_string(&config)?;
            output::line(format!("\n{}", init_certificate::advice(tls, &args.host_names[0], &config)));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn config_path(common: &Common) -> PathBuf {
    common.config.clone().unwrap_or_else(|| common.data_dir.join(settings::FILE_NAME))
}

fn advice(client: bool) -> &'static str {
    if client {
        "Back up the key now: only it can fetch the results of your tasks.\n\
         Next: put the provider's and the node's URLs into the config, give the provider this address,\n\
         and run `mbongo-worker doctor --client`."
    } else {
        "Back up both keys now, apart from the journal: `journal export` leaves them out,\n\
         and a backup cannot be restored without vault.key.\n\
         Next: put the node's URLs into the config, then run `mbongo-worker pull` and `mbongo-worker doctor`."
    }
}

/// Every key is commented out, apart from the `chosen` ones.
fn commented_config(chosen: &toml::Table) -> String {
    // The data folder is where this file is found, so the file cannot usefully name it.
    let keys = settings::keys().into_iter().filter(|(key, _)| key != "data_dir");
    let entries = keys.map(|(key, flag)| {
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let setting = match chosen.get(&key) {
            Some(value) => format!("{key} = {value}"),
            None => format!("# {key} = {}", example(&flag)),
        };
        format!("\n## {}\n{setting}\n", help.replace('\n', "\n## "))
    });
    std::iter::once(CONFIG_HEAD.to_owned()).chain(entries).collect()
}

/// The flag's default, or else the name of its value.
fn example(flag: &Arg) -> toml::Value {
    let value = |word: &str| word.parse().map_or_else(|_| word.into(), toml::Value::Integer);
    let mut values: Vec<_> = flag.get_default_values().iter().map(|word| value(&word.to_string_lossy())).collect();
    if values.is_empty() {
        values.push(value(flag.get_value_names().and_then(<[_]>::first).map_or("VALUE", |name| name.as_str())));
    }
    match flag.get_action() {
        ArgAction::SetTrue => false.into(),
        ArgAction::Append => values.into(),
        _ => values.swap_remove(0),
    }
}
