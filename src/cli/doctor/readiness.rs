//! What keeps a host from being ready, or soon will, although each of its parts answers.

use std::time::Duration;

use super::report::{Report, Verdict};
use crate::{
    admin::Status,
    certificate_validity::{Standing, Validity},
    chain::{Chain, ChainError, Pace},
    clock::now_s,
};

/// How many blocks' time a node that looks stalled is given to show otherwise, and the most that this may take.
const AWAITED_BLOCKS: u32 = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub async fn blocks(node: &dyn Chain, report: &mut Report) {
    let remedy = "point --rpc-url at the node that produces blocks, or restart that node";
    match report.need("blocks", stall(node).await, remedy) {
        Some(Some(pace)) => report.add("blocks", Verdict::Fail(remedy), pace.describe_stall()),
        Some(None) => report.add("blocks", Verdict::Ok, "the node is making blocks"),
        None => {}
    }
}

/// The two clocks may differ, so an old block is only a reason to wait for a new one.
async fn stall(node: &dyn Chain) -> Result<Option<Pace>, ChainError> {
    let pace = Pace::read(node).await?;
    if !pace.looks_stalled(now_s()) {
        return Ok(None);
    }
    // A producer makes its first block as it starts.
    if pace.height == 0 {
        return Ok(Some(pace));
    }
    let next_block = async {
        while node.height().await? == pace.height {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(None)
    };
    let patience = pace.interval.saturating_mul(AWAITED_BLOCKS).min(LONGEST_WAIT);
    tokio::time::timeout(patience, next_block).await.unwrap_or(Ok(Some(pace)))
}

/// The dates of the certificate that a stopped host would present.
pub fn certificate(validity: Option<Validity>, report: &mut Report) {
    let Some(validity) = validity else { return };
    let standing = validity.standing(now_s());
    let verdict = match standing {
        Standing::Valid => Verdict::Ok,
        Standing::ExpiresSoon => Verdict::Warn("renew it"),
        Standing::Expired => Verdict::Fail("renew it"),
        Standing::NotYetValid => Verdict::Fail("check this machine's clock"),
    };
    report.add("expiry", verdict, validity.describe(standing));
}

/// What a running host says of itself.
pub fn host(status: &Status, report: &mut Report) {
    for problem in &status.problems {
        let remedy = "the host goes on by itself once the cause is gone; watch `journal tail`";
        report.add("host", Verdict::Fail(remedy), problem);
    }
    for warning in &status.warnings {
        report.add("host", Verdict::Warn("see to it in time, or the host will not be ready"), warning);
    }
}
