//! `journal check`, `export` and `import`.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, bail, ensure};

use crate::{
    admin::{self, Client, LaterSources, Request, Restored, view::time},
    cli::output,
    data_dir::DataDir,
    files,
    journal::{Findings, Piece},
};

pub async fn check(data_dir: &DataDir, json: bool) -> anyhow::Result<()> {
    let findings: Findings = Client::open(data_dir).await?.ask(Request::Check).await?.one().await?;
    let Findings { tasks, payloads, problem_count, problems } = &findings;
    if json {
        output::json(&findings)?;
    } else {
        problems.iter().for_each(output::line);
        output::line(format!("tasks: {tasks}, sound payloads: {payloads}, problems: {problem_count}"));
    }
    ensure!(
        *problem_count == 0,
        "the data folder is damaged; keep it, and import into an empty one either a backup or what \
         `journal export --skip-damaged` can save"
    );
    Ok(())
}

/// The file appears only once it is whole and on disk, and never in place of another.
pub async fn export(data_dir: &DataDir, path: &Path, skip_damaged: bool, json: bool) -> anyhow::Result<()> {
    ensure!(!path.exists(), "{} already exists; choose another name", path.display());
    let cannot_write = || format!("cannot write {}", path.display());
    let path = std::path::absolute(path).with_context(cannot_write)?;
    let folder = path.parent().with_context(cannot_write)?;
    files::sweep_staged(folder);
    let mut file = BufWriter::new(files::stage_in(folder).with_context(cannot_write)?);

    let (mut pieces, mut left_out) = (Client::open(data_dir).await?.ask(Request::Export).await?, Vec::new());
    while let Some(piece) = pieces.next().await? {
        match piece {
            Piece::Line(line) => writeln!(file, "{line}").with_context(cannot_write)?,
            Piece::Damaged(how) if skip_damaged => left_out.push(how),
            Piece::Damaged(how) => bail!("{how}; run `journal check`, or save the rest with --skip-damaged"),
        }
    }
    let finish = || {
        let file = file.into_inner()?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path)?;
        files::sync_dir(folder)
    };
    finish().with_context(cannot_write)?;
    if json {
        return output::json(&serde_json::json!({ "file": path, "left_out": left_out }));
    }
    left_out.iter().for_each(|how| output::line(format!("left out: {how}")));
    output::line(format!("wrote {}; restoring it takes vault.key, which it does not hold", path.display()));
    Ok(())
}

pub async fn import(data_dir: &DataDir, path: &Path, later: LaterSources, json: bool) -> anyhow::Result<()> {
    let restored = admin::restore(data_dir, path, later).await;
    let restored = restored.with_context(|| format!("cannot import {}", path.display()))?;
    if json {
        return output::json(&restored);
    }
    let imported = &restored.imported;
    output::line(format!("imported {} tasks, as they were at {}", imported.tasks, time(imported.taken_at_ms)));
    print_withdrawals(&restored);
    output::line("`serve` will catch up with the chain before it runs any of them");
    Ok(())
}

fn print_withdrawals(Restored { imported, consulted }: &Restored) {
    if consulted.is_empty() {
        return output::line(
            "no old data folder or later export was read, so whatever was cancelled or deleted since then is back; \
             if you have one, import into an empty folder again and name it with --later",
        );
    }
    for source in consulted {
        let damage = if source.damaged { ", which is damaged: what it has lost may be back" } else { "" };
        output::line(output::plain(&format!("also read {}{damage}", source.path.display())));
    }
    output::line(format!(
        "{} tasks were cancelled or had their results deleted since, and stay so",
        imported.withdrawn
    ));
    if imported.presumed_withdrawn > 0 {
        output::line(format!(
            "{} more are taken for such, since the damaged folder lacks their files; if it has only lost those, \
             import into an empty folder again with --proven-only",
            imported.presumed_withdrawn
        ));
    }
}
