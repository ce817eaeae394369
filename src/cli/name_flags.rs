//! The flag that names clients.

use crate::client_names::{ClientName, ClientNames};

#[derive(clap::Args)]
pub struct NameFlags {
    /// A name to show and search a submitter by; repeat it, or separate them with semicolons
    #[arg(long, env = "MBONGO_WORKER_CLIENT_NAME", value_name = "NAME=ADDRESS", value_delimiter = ';')]
    client_name: Vec<ClientName>,
}

impl NameFlags {
    pub fn names(&self) -> anyhow::Result<ClientNames> {
        ClientNames::new(&self.client_name)
    }
}
