//! A node's read-only REST interface. It shows committed state and nothing pending.

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Ledger, node::SharedNode};
use crate::{
    chain::{Block, Prefixed},
    ids::{Address, Hash, parse_hex32},
};

const DEFAULT_LISTED_BLOCKS: usize = 10;
const MAX_LISTED_BLOCKS: usize = 1000;

pub fn router(node: SharedNode) -> Router {
    Router::new()
        .route("/accounts/{address}", get(|node, key| look_up(node, key, |ledger, key| ledger.account(Address(key)))))
        .route("/transactions/{hash}", get(|node, key| look_up(node, key, transaction)))
        .route("/blocks/{hash}", get(|node, key| look_up(node, key, block)))
        .route("/blocks", get(newest_blocks))
        .route("/validators", get(Json(json!([]))))
        .fallback(async || not_found())
        .with_state(node)
}

async fn look_up<T: Serialize + Send + 'static>(
    State(node): State<SharedNode>,
    Path(key): Path<String>,
    find: fn(&Ledger, [u8; 32]) -> Option<T>,
) -> Response {
    match parse_hex32(&key) {
        Ok(key) => node
            .with(move |node| find(&node.ledger, key))
            .await
            .map_or_else(not_found, |found| Json(found).into_response()),
        Err(bad_hex) => error(StatusCode::BAD_REQUEST, &bad_hex.to_string()),
    }
}

fn transaction(ledger: &Ledger, hash: [u8; 32]) -> Option<Value> {
    let transaction = ledger.transaction(Hash(hash))?;
    Some(json!({
        "hash": Prefixed(Hash(hash)),
        "from": Prefixed(transaction.sender),
        "to": Prefixed(transaction.receiver),
        "value": transaction.amount.to_string(),
        "block_hash": null,
        "block_height": null,
    }))
}

fn block(ledger: &Ledger, hash: [u8; 32]) -> Option<Value> {
    let block = ledger.block_by_hash(Hash(hash))?;
    let mut detail = summary(&block);
    detail["parent_hash"] = json!(Prefixed(block.header.parent_hash));
    detail["tx_count"] = block.transactions().len().into();
    Some(detail)
}

#[derive(Deserialize)]
struct Listing {
    limit: Option<usize>,
}

async fn newest_blocks(State(node): State<SharedNode>, Query(listing): Query<Listing>) -> Json<Vec<Value>> {
    let limit = listing.limit.unwrap_or(DEFAULT_LISTED_BLOCKS).min(MAX_LISTED_BLOCKS);
    node.with(move |node| {
        let blocks = (0..=node.ledger.height()).rev().take(limit).filter_map(|height| node.ledger.block(height));
        Json(blocks.map(|block| summary(&block)).collect())
    })
    .await
}

fn summary(block: &Block) -> Value {
    json!({"hash": Prefixed(block.hash()), "height": block.header.height, "timestamp": block.header.timestamp})
}

fn not_found() -> Response {
    error(StatusCode::NOT_FOUND, "not found")
}

fn error(status: StatusCode, text: &str) -> Response {
    (status, Json(json!({"error": text}))).into_response()
}
