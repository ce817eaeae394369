//! `demo`: a client's task survives the death of its engine. Every part is the real one, and every
//! line that it prints reports something that it has just observed.

mod story;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
};

use serde_json::json;
use tempfile::NamedTempFile;

use super::{
    Common, encoding_flag::EncodingFlag, engine_flags::EngineFlags, journal, logging, output, serve::DEV_MODEL,
    settings, stop_signal,
};
use crate::{
    actors::{Context, EngineSettings, Settings},
    admin::view::TaskView,
    chain::Network,
    client::Report,
    data_dir::DataDir,
    devnet::{self, Devnet},
    documents,
    engine::{Llama, Options},
    front,
    host::{self, Host, Listeners, Pinning},
    scratch::ScratchDir,
};

const SYNTHETIC_CV: &str = include_str!("cv.txt");

#[derive(clap::Args)]
pub struct Args {
    /// A CV of your own [default: a synthetic one]
    file: Option<PathBuf>,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let scratch = ScratchDir::new()?;
    let log = NamedTempFile::new_in(scratch.path())?;
    logging::start(common.log_format, logging::DEMO, Some(Arc::new(log.reopen()?)));
    let text = args
        .file
        .as_deref()
        .map_or_else(|| Ok(SYNTHETIC_CV.to_owned()), |file| documents::read(file, args.text.encoding))?;
    // The default folder may be a provider's, so the demo keeps its journal only where it is told to.
    let is_default = common.data_dir == settings::default_data_dir();
    let data_dir = DataDir::create(&if is_default { scratch.path().join("data") } else { common.data_dir.clone() })?;

    let demo = async {
        let (mut host, devnet) = start(&args, &data_dir).await?;
        let told = async {
            host.open().await?;
            story::Story { host: &host, devnet: &devnet, data_dir: &data_dir, log: log.path(), json: common.json }
                .tell(&text)
                .await
        };
        let told = told.await;
        host.stop().await;
        told
    };
    tokio::select! {
        told = demo => print(told?, common.json).map(|()| ExitCode::SUCCESS),
        () = stop_signal()? => anyhow::bail!("interrupted"),
    }
}

async fn start(args: &Args, data_dir: &DataDir) -> anyhow::Result<(Host, Devnet)> {
    host::claim_for_dev(data_dir)?;
    let engine = Llama::new(args.engine.resolve(DEV_MODEL, &["cv-brief:v1"]).await?, Options::default());
    let journal = data_dir.open_journal().await?;
    let key = host::executor_key(data_dir, &journal)?;
    let devnet = host::dev_chain(data_dir, devnet::Options::default(), &key).await?;
    let context = Context::new(
        journal,
        Arc::new(devnet.client()?),
        Network::V04,
        key,
        engine.profiles().into(),
        Settings::default(),
    )?;
    Pinning::default().apply(&context).await?;
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let listeners =
        Listeners::bind(data_dir, front::Options { listen: any_port, ..Default::default() }, any_port).await?;
    tracing::info!("Starting the engine, which reads the system prompt once...");
    Ok((
        Host::start(data_dir, context, listeners, Arc::new(engine), EngineSettings::default(), Vec::new()).await,
        devnet,
    ))
}

fn print((report, task): (Report, TaskView), json: bool) -> anyhow::Result<()> {
    let result: serde_json::Value = serde_json::from_slice(&report.result.unwrap_or_default())?;
    if json {
        return output::json(&json!({
            "task_id": report.task_id, "outcome": report.outcome, "receipt_height": report.receipt_height,
            "result": result, "attempts": task.attempts,
        }));
    }
    output::line(format_args!(
        "\nThe extracted profile:\n{}\n\nThe attempts:",
        output::plain(&serde_json::to_string_pretty(&result)?)
    ));
    journal::print_attempts(&task.attempts);
    Ok(())
}
