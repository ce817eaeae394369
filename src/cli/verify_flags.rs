//! The flags that say how a task is checked, and that check.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;

use super::{
    Common,
    encoding_flag::EncodingFlag,
    submit::flags::{self, ClientFlags},
};
use crate::{
    chain,
    client::{
        ClientError, Result,
        verification::{InputFile, Inquiry, Origin, Verification},
    },
    documents,
    id_prefix::Prefix,
};

#[derive(clap::Args, Clone)]
pub struct VerifyFlags {
    /// Check this saved result, and leave the host alone
    #[arg(long, value_name = "FILE")]
    pub result: Option<PathBuf>,
    /// The submitted file. It must be the task's, and the result is screened for instructions in it
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// The folder that `submit --out` named, if its manifest is not found without it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Search the chain from this block on [default: the known block, else back from the newest]
    #[arg(long, value_name = "HEIGHT")]
    from_height: Option<u64>,
    /// How long a node that lags may take to reach the task's blocks
    #[arg(long, value_name = "SECONDS", default_value_t = 180)]
    timeout: u64,
    #[command(flatten)]
    pub text: EncodingFlag,
    #[command(flatten)]
    pub client: ClientFlags,
}

impl VerifyFlags {
    pub(super) async fn verify(&self, id: Prefix, common: &Common) -> Result<Verification> {
        let (node, demands) = (self.client.chain.client()?, self.client.demands()?);
        let file = match &self.input {
            Some(path) => Some(InputFile { path: path.clone(), bytes: load(path)?, encoding: self.text.encoding }),
            None => None,
        };
        let origin = match &self.result {
            Some(path) => Origin::Saved(load(path)?),
            None => Origin::Host(Box::new(self.client.front(self.client.key(&common.data_dir)?)?)),
        };
        let named = [self.out.as_deref(), self.result.as_deref().and_then(Path::parent)];
        let folders = flags::default_folder(common).with_known(named.into_iter().flatten());
        chain::check_network(&node, &self.client.chain.network()?).await?;
        let inquiry = Inquiry {
            id,
            chain: &node,
            origin,
            folders: &folders,
            file,
            demands: &demands,
            from_height: self.from_height,
            node_timeout: Duration::from_secs(self.timeout),
        };
        let verified = inquiry.verify(async |choice: &str| self.client.profile_if_available(choice).await).await;
        if matches!(verified, Err(ClientError::Unreachable(_))) {
            eprintln!("note: with the host gone, pass a saved result as --result FILE");
        }
        verified
    }
}

fn load(path: &Path) -> anyhow::Result<Vec<u8>> {
    documents::load(path).with_context(|| path.display().to_string())
}
