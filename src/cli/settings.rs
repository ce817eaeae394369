//! Flags win over `MBONGO_WORKER_*` variables, which win over the TOML file. Every flag that has a
//! variable is a key of that file, under its own name with underscores.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Arg, Command, CommandFactory, FromArgMatches};

use super::{Cli, Exit};

pub const FILE_NAME: &str = "config.toml";

const LIKE_ENOUGH: f64 = 0.7;

pub fn default_data_dir() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("mbongo-worker")
}

/// Every key of the settings file, with the first flag that it sets.
pub fn keys() -> BTreeMap<String, Arg> {
    fn collect(command: &Command, keys: &mut BTreeMap<String, Arg>) {
        for arg in command.get_arguments() {
            if let Some(key) = key_of(arg) {
                keys.entry(key).or_insert_with(|| arg.clone());
            }
        }
        command.get_subcommands().for_each(|command| collect(command, keys));
    }
    let mut keys = BTreeMap::new();
    collect(&Cli::command(), &mut keys);
    keys
}

fn key_of(arg: &Arg) -> Option<String> {
    arg.get_env().and(arg.get_long()).filter(|long| *long != "config").map(|long| long.replace('-', "_"))
}

pub(super) fn parse() -> anyhow::Result<Cli> {
    // A first pass, which forgives what the file may yet supply, only finds the file.
    let early = Cli::command().ignore_errors(true).get_matches();
    let path_of = |id| early.try_get_one::<PathBuf>(id).ok().flatten().cloned();
    let named = path_of("config");
    let path = named.clone().unwrap_or_else(|| path_of("data_dir").unwrap_or_else(default_data_dir).join(FILE_NAME));
    let values = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => Ok(BTreeMap::new()),
        text => text.map_err(Into::into).and_then(|text| read(&text)),
    };
    let values = values.with_context(|| format!("in {}", path.display())).map_err(|error| Exit { status: 2, error })?;
    Ok(Cli::from_arg_matches(&with_defaults(Cli::command(), &values).get_matches())?)
}

fn read(text: &str) -> anyhow::Result<BTreeMap<String, Vec<String>>> {
    let known = keys();
    let word = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut values = BTreeMap::new();
    for (key, value) in text.parse::<toml::Table>()? {
        let Some(flag) = known.get(&key) else {
            let likeness = |other: &&String| strsim::jaro_winkler(&key, other);
            let nearest =
                known.keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).context("no settings exist")?;
            ensure!(likeness(&nearest) < LIKE_ENOUGH, "unknown key `{key}`; did you mean `{nearest}`?");
            bail!("unknown key `{key}`; the keys are the flags that `--help` shows with a variable");
        };
        let words: Vec<_> = match value {
            toml::Value::Array(items) => items.into_iter().map(word).collect(),
            single => vec![word(single)],
        };
        if words.len() != 1 && !matches!(flag.get_action(), clap::ArgAction::Append) {
            bail!("`{key}` takes one value, not a list");
        }
        values.insert(key, words);
    }
    Ok(values)
}

fn with_defaults(command: Command, values: &BTreeMap<String, Vec<String>>) -> Command {
    command
        .mut_args(|arg| match key_of(&arg).and_then(|key| values.get(&key)) {
            Some(words) => {
                // The file's values may be secrets, which help must not show. A switch has none to hide.
                let hidden = arg.get_action().takes_values();
                arg.required(false).default_values(words.clone()).hide_default_value(hidden)
            }
            None => arg,
        })
        .mut_subcommands(|command| with_defaults(command, values))
}
