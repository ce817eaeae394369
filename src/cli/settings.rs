//! Flags win over `MBONGO_WORKER_*` variables, which win over the TOML file. Every flag that has a
//! variable is a key of that file, under its own name with underscores.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches, parser::ValueSource};

use super::{Cli, Exit};

pub const FILE_NAME: &str = "config.toml";

const LIKE_ENOUGH: f64 = 0.7;

/// The words that a file gives for each of its keys.
type FileValues = BTreeMap<String, Vec<String>>;

/// The value of each of a command's settings, wherever it came from.
#[derive(Clone, Default)]
pub struct InForce {
    pub file: PathBuf,
    pub file_exists: bool,
    /// The keys to which the file gives another value than the flag or variable that wins.
    pub overridden: Vec<String>,
    values: BTreeMap<String, Vec<OsString>>,
}

impl InForce {
    fn new(file: &Path, from_file: Option<&FileValues>, matches: &ArgMatches) -> Self {
        let mut in_force = Self { file: file.to_owned(), file_exists: from_file.is_some(), ..Self::default() };
        let program = Cli::command();
        let subcommand =
            matches.subcommand().and_then(|(name, matches)| Some((program.find_subcommand(name)?, matches)));
        for (command, matches) in [(&program, matches)].into_iter().chain(subcommand) {
            for arg in command.get_arguments() {
                let (Some(key), id) = (key_of(arg), arg.get_id().as_str()) else { continue };
                let value: Vec<OsString> = matches.get_raw(id).into_iter().flatten().map(Into::into).collect();
                let file_differs = from_file
                    .and_then(|values| values.get(&key))
                    .is_some_and(|words| !value.iter().eq(words.iter().map(String::as_str)));
                if file_differs && matches.value_source(id).is_some_and(|source| source != ValueSource::DefaultValue) {
                    in_force.overridden.push(key.clone());
                }
                in_force.values.insert(key, value);
            }
        }
        in_force
    }

    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        self.values.keys().filter(|key| self.values.get(*key) != other.values.get(*key)).cloned().collect()
    }

    /// These settings, but with the `old` values of `keys`.
    pub fn keeping(mut self, keys: &[String], old: &Self) -> Self {
        self.values.extend(old.values.clone().into_iter().filter(|(key, _)| keys.contains(key)));
        self
    }
}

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
        // `doctor` borrows the keys of other commands, which describe them better.
        let (doctor, others): (Vec<_>, Vec<_>) = command.get_subcommands().partition(|own| own.get_name() == "doctor");
        others.into_iter().chain(doctor).for_each(|command| collect(command, keys));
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
    let values = load(&path, named.is_some()).map_err(|error| Exit { status: 2, error })?;
    let matches = with_defaults(Cli::command(), &values.clone().unwrap_or_default()).get_matches();
    let mut cli = Cli::from_arg_matches(&matches)?;
    cli.common.in_force = InForce::new(&path, values.as_ref(), &matches);
    Ok(cli)
}

/// This process's own flags and variables, over the file as it is now. Gives the subcommand's matches.
pub(super) fn parse_again(path: &Path) -> anyhow::Result<(ArgMatches, InForce)> {
    let values = load(path, false)?;
    let parsed = with_defaults(Cli::command(), &values.clone().unwrap_or_default()).try_get_matches();
    let mut matches = parsed.map_err(|error| {
        // What follows the first paragraph is advice for a command line.
        let message = error.to_string();
        let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("in {}: {cause}", path.display())
    })?;
    let in_force = InForce::new(path, values.as_ref(), &matches);
    let (_, flags) = matches.remove_subcommand().context("no command was given")?;
    Ok((flags, in_force))
}

/// `None` if there is no such file, and none is required.
fn load(path: &Path, is_required: bool) -> anyhow::Result<Option<FileValues>> {
    let values = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !is_required => Ok(None),
        text => text.map_err(Into::into).and_then(|text| read(&text).map(Some)),
    };
    values.with_context(|| format!("in {}", path.display()))
}

fn read(text: &str) -> anyhow::Result<FileValues> {
    let known = keys();
    let word = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut values = BTreeMap::new();
    for (key, value) in table(text)? {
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

/// The parser's own message quotes the line, which may hold a secret.
fn table(text: &str) -> anyhow::Result<toml::Table> {
    text.parse().map_err(|error: toml::de::Error| {
        let lines_before =
            text.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count();
        anyhow!("line {}: {}", lines_before + 1, error.message())
    })
}

fn with_defaults(command: Command, values: &FileValues) -> Command {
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
