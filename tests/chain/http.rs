//! The devnet's JSON-RPC and REST, as a stranger's client sees them.

use mbongo_worker::chain::Network;
use serde_json::{Value, json};

use crate::fixture::*;

#[tokio::test]
async fn the_six_methods_answer() {
    let net = Net::start(Network::V04).await;
    let result = async |method, params| net.call(method, params).await.1["result"].clone();
    assert_eq!(net.call("ping", Value::Null).await, (200, json!({"jsonrpc": "2.0", "id": 1, "result": "pong"})));
    let transfer = net.pay(0, 5);
    assert_eq!(result("submit_transaction", json!(transfer)).await, format!("0x{}", transfer.hash()));
    let produced = result("produce_block", Value::Null).await;
    assert_eq!(result("get_latest_block_hash", Value::Null).await, produced);
    assert_eq!(result("get_block_height", Value::Null).await, 2);
    let block = result("get_block_by_height", json!({"height": 2})).await;
    assert_eq!(block["body"], json!({"transactions": [transfer]}));
    assert_eq!(result("get_block_by_height", json!(2)).await, block);
    let first = "0x5ae9d784f17a101d01f2254da51406398b8b9bb1dd10ede26f118103093ceada";
    assert_eq!(result("get_block_by_height", json!(1)).await["header"]["parent_hash"], first);
}

#[tokio::test]
async fn each_error_has_a_nodes_code_status_and_text() {
    let net = Net::start(Network::V04).await;
    let call = |method, params| json!({"jsonrpc": "2.0", "method": method, "params": params});
    let mut unknown_payload = json!(net.pay(0, 1));
    unknown_payload["payload"] = json!({"Other": {}});
    let mut hex_salt = json!(net.register(0, task(0)));
    hex_salt["payload"]["ComputeTask"]["salt"] = "00".repeat(32).into();
    let invalid = "Invalid request: missing fields or wrong jsonrpc version";
    for (request, status, code, text) in [
        (json!({"method": "ping"}), 400, -32700, "parse error: "),
        (json!({"jsonrpc": "2.0"}), 400, -32700, "parse error: "),
        (json!({"jsonrpc": "2.0", "method": "ping", "extra": 1}), 400, -32700, "parse error: "),
        (json!({"jsonrpc": "1.0", "method": "ping"}), 400, -32600, invalid),
        (call("", Value::Null), 400, -32600, invalid),
        (call("get_receipt", Value::Null), 404, -32601, "Method not found: get_receipt"),
        (json!({"jsonrpc": "2.0", "method": "submit_transaction"}), 400, -32602, "missing params"),
        (call("submit_transaction", json!([net.pay(0, 1)])), 400, -32602, "invalid transaction: "),
        (call("submit_transaction", unknown_payload), 400, -32602, "invalid transaction: "),
        (call("submit_transaction", hex_salt), 400, -32602, "invalid transaction: "),
        (call("get_block_by_height", json!([0])), 400, -32602, "invalid height: "),
        (call("get_block_by_height", json!(9)), 500, -32603, "internal backend error: block not found at height 9"),
    ] {
        let (found, reply) = net.post(&request).await;
        assert_eq!((found, &reply["error"]["code"]), (status, &json!(code)), "{request}");
        assert!(reply["error"]["message"].as_str().unwrap().starts_with(text), "{reply}");
        assert_eq!((reply.get("id"), reply.get("result")), (None, None));
    }
}

#[tokio::test]
async fn a_batch_runs_in_order_and_always_has_status_200() {
    let net = Net::start(Network::V04).await;
    let batch = ["produce_block", "nothing", "get_block_height"]
        .map(|name| json!({"jsonrpc": "2.0", "id": name, "method": name}));
    let (status, replies) = net.post(&json!(batch)).await;
    assert_eq!((status, &replies[1]["id"], &replies[1]["error"]["code"]), (200, &json!("nothing"), &json!(-32601)));
    assert_eq!(replies[2]["result"], 2);
}

#[tokio::test]
async fn a_body_must_be_json_say_so_and_fit_2_mib() {
    let net = Net::start(Network::V04).await;
    let padded = |bytes: usize| format!("[{}]", " ".repeat(bytes - 2));
    for (content_type, body, status) in [
        ("application/json", "{".into(), 400),
        ("text/plain", "[]".into(), 415),
        ("application/json", padded(2 << 20), 200),
        ("application/json", padded((2 << 20) + 1), 413),
    ] {
        let request = net.web.post(&net.devnet.rpc_url).header("content-type", content_type).body(body);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn rest_shows_only_what_is_committed() {
    let net = Net::start(Network::V04).await;
    let transfer = net.pay(0, 5);
    let [from, to, hash] =
        [transfer.sender.0, transfer.receiver.0, transfer.hash().0].map(|id| format!("0x{}", hex::encode(id)));
    net.admit(&[transfer]).await;
    for path in [format!("/transactions/{hash}"), format!("/accounts/{to}"), format!("/blocks/{hash}"), "/other".into()]
    {
        assert_eq!(net.get(&path).await, (404, json!({"error": "not found"})), "{path}");
    }
    assert_eq!(net.get(&format!("/accounts/{from}")).await.1, json!({"address": from, "balance": "100", "nonce": 0}));

    net.devnet.produce_block().unwrap();
    let unprefixed = format!("/accounts/{}", from[2..].to_uppercase());
    assert_eq!(net.get(&unprefixed).await.1, json!({"address": from, "balance": "95", "nonce": 1}));
    let shown = json!({"hash": hash, "from": from, "to": to, "value": "5", "block_hash": null, "block_height": null});
    assert_eq!(net.get(&format!("/transactions/{hash}")).await, (200, shown));
    assert_eq!(net.get("/accounts/zz").await.0, 400);
    assert_eq!(net.get("/validators").await, (200, json!([])));
}

#[tokio::test]
async fn rest_lists_the_newest_blocks_first() {
    let net = Net::start(Network::V04).await;
    for _ in 0..1100 {
        net.devnet.produce_block().unwrap();
    }
    for (query, count) in [("", 10), ("?limit=2", 2), ("?limit=5000", 1000)] {
        assert_eq!(net.get(&format!("/blocks{query}")).await.1.as_array().unwrap().len(), count);
    }
    let newest = net.get("/blocks").await.1;
    let detail = net.get(&format!("/blocks/{}", newest[0]["hash"].as_str().unwrap())).await.1;
    assert_eq!((&detail["height"], &detail["tx_count"]), (&json!(1101), &json!(0)));
    assert_eq!(detail["parent_hash"], newest[1]["hash"]);
}
