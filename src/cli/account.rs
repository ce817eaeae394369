//! `account`: shows an address's account on the chain, and makes one by funding it.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::ensure;
use serde_json::json;

use super::{Common, chain_flags::ChainFlags, name_flags::NameFlags, output};
use crate::{
    admin::{Client, Request, view::Submitter},
    chain::{self, Account, Key},
    data_dir::DataDir,
    files,
    ids::Address,
};

#[derive(clap::Args)]
pub struct Args {
    /// An address; or the name or first digits of one that the data folder knows [default: those of its keys]
    address: Option<String>,
    /// Send it a transfer first, which creates a missing account
    #[arg(long)]
    fund: bool,
    /// How much to send; the chain has no fees, so 0 is enough
    #[arg(long, requires = "fund", default_value_t = 0)]
    amount: u64,
    /// The file of the key that pays [default: the well-known funder of a development chain]
    #[arg(long, requires = "fund", value_name = "FILE")]
    payer: Option<PathBuf>,
    /// The file that holds your key [default: client.key in the data folder]
    #[arg(long, env = "MBONGO_WORKER_KEY_FILE", value_name = "FILE")]
    key_file: Option<PathBuf>,
    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    chain: ChainFlags,
}

/// An address, and which of the data folder's keys has it.
struct Subject {
    role: Option<&'static str>,
    address: Address,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let data_dir = DataDir::at(&common.data_dir);
    let subjects = match &args.address {
        Some(text) => vec![Subject { role: None, address: named_address(text, &args, &data_dir).await? }],
        None => own_addresses(&data_dir, args.key_file.as_deref())?,
    };
    ensure!(
        !subjects.is_empty(),
        "{} holds no key; run `mbongo-worker init`, or name an address",
        data_dir.path().display()
    );
    let payer = args.payer.as_deref().map(files::read_key).transpose()?.map_or_else(Key::dev_funder, Key::from_seed);
    let (node, network) = (args.chain.client()?, args.chain.network()?);
    if !common.json {
        // An address is worth knowing even while the node is down.
        subjects.iter().for_each(|subject| output::line(format_args!("{:8}  {}", subject.label(), subject.address)));
    }
    chain::check_network(&node, &network).await?;

    let mut missing = Vec::new();
    for subject in subjects {
        if args.fund {
            eprintln!("sending {} from {} and waiting for a block", args.amount, payer.address());
            chain::fund(&node, &network, &payer, subject.address, args.amount.into()).await?;
        }
        let account = node.account(subject.address).await?;
        show(&subject, account, common.json)?;
        missing.extend(account.is_none().then(|| format!("mbongo-worker account {} --fund", subject.address)));
    }
    ensure!(
        missing.is_empty(),
        "an address can send nothing until it has received a transfer. On a development chain, run:\n  {}\n\
         Elsewhere, add --payer with the key of an existing account, or ask someone who has one to run that.",
        missing.join("\n  ")
    );
    Ok(ExitCode::SUCCESS)
}

impl Subject {
    fn label(&self) -> &'static str {
        self.role.unwrap_or("address")
    }
}

async fn named_address(text: &str, args: &Args, dir: &DataDir) -> anyhow::Result<Address> {
    let names = args.names.names()?;
    let prefix = match Submitter::parse(text, &names)? {
        Submitter::Known(address) => return Ok(address),
        Submitter::Beginning(prefix) => prefix,
    };
    let mut found: Vec<Address> = Vec::new();
    if dir.has_journal() {
        found = Client::open(dir).await?.ask(Request::Submitters(prefix)).await?.one().await?;
    }
    found.extend(own_addresses(dir, args.key_file.as_deref())?.iter().map(|subject| subject.address));
    Ok(Submitter::pick(prefix, found, &names)?)
}

fn own_addresses(dir: &DataDir, key_file: Option<&Path>) -> anyhow::Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    let client_key = key_file.map_or_else(|| dir.client_key(), Path::to_owned);
    for (role, path) in [("executor", dir.executor_key()), ("client", client_key)] {
        // A named file that is missing is an error.
        if path.exists() || key_file == Some(&path) {
            subjects.push(Subject { role: Some(role), address: Key::from_seed(files::read_key(&path)?).address() });
        }
    }
    Ok(subjects)
}

fn show(subject: &Subject, account: Option<Account>, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return output::json(&json!({
            "address": subject.address,
            "role": subject.role,
            "exists": account.is_some(),
            "balance": account.map(|account| account.balance.to_string()),
            "nonce": account.map(|account| account.nonce),
        }));
    }
    let state = account
        .map_or("no account".into(), |Account { balance, nonce, .. }| format!("balance {balance}, nonce {nonce}"));
    output::line(format_args!("{:8}  {state}", subject.label()));
    Ok(())
}
