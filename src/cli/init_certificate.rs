//! `init --host-name`: a certificate for the front, and what to do with it.

use std::path::{self, Path};

use anyhow::{Context, ensure};

use crate::{
    data_dir::DataDir,
    files,
    front::{Options, Tls},
    tls::{self, HostNames},
};

/// With whole paths, since they go into the config.
pub fn files_in(data_dir: &DataDir) -> anyhow::Result<Tls> {
    Ok(Tls { certificate_chain: path::absolute(data_dir.tls_cert())?, key: path::absolute(data_dir.tls_key())? })
}

/// Makes whichever of the two files is missing.
pub fn make(Tls { certificate_chain: certificate, key }: &Tls, names: &[String]) -> anyhow::Result<()> {
    if certificate.exists() {
        let held = HostNames::of(&tls::read_certificates(certificate)?[0]).into_list();
        let remedy = "move it aside and run this again, then give clients the new one";
        let shown = certificate.display();
        ensure!(key.exists(), "{shown} has lost its key {}; {remedy}", key.display());
        ensure!(names.iter().all(|name| held.contains(name)), "{shown} is for {} only; {remedy}", held.join(", "));
        return Ok(());
    }
    if !key.exists() {
        write(key, &tls::new_key()?)?;
    }
    let issued = tls::self_signed(names, &files::read_secret(key)?);
    write(certificate, &issued.with_context(|| format!("cannot make a certificate for {}", key.display()))?)
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    files::write_atomic(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// The keys of the config that name the files.
pub fn settings(files: &Tls) -> toml::Table {
    let entries = [("tls_cert", &files.certificate_chain), ("tls_key", &files.key)];
    entries.into_iter().map(|(key, path)| (key.to_owned(), path.display().to_string().into())).collect()
}

/// `config` is the text of the settings file.
pub fn advice(files: &Tls, host: &str, config: &str) -> String {
    let (wanted, present) = (settings(files), config.parse::<toml::Table>().unwrap_or_default());
    let is_set = wanted.iter().all(|(key, value)| present.get(key) == Some(value));
    let to_add = if is_set { String::new() } else { format!("Put these lines into the config:\n{wanted}\n") };
    let (certificate, port) = (files.certificate_chain.display(), Options::default().listen.port());
    let host = tls::url_host(host);
    format!(
        "{to_add}Give each client {certificate}, and never the key beside it.\n\
         They pass it as --front-ca, with --front-url https://{host}:{port}\n\
         To serve other machines, also set `listen = \"0.0.0.0:{port}\"` and `allow` in the config."
    )
}
