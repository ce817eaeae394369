//! Every admission rule, with a real node's text. Most cases also break the rule after their own,
//! which pins the order.

use mbongo_worker::{
    chain::{Chain, ComputeTask, Network, Payload, Receipt, Refusal, Signature, Transaction, TxType},
    ids::Commitment,
};
use serde_json::json;

use crate::fixture::*;

/// The wire shows `text`, and the client knows it.
async fn assert_refused(net: &Net, transaction: &Transaction, text: &str) {
    let (status, reply) = net.call("submit_transaction", json!(transaction)).await;
    assert_eq!(reply["error"], json!({"code": -32603, "message": format!("internal backend error: {text}")}));
    assert_eq!(status, 500);
    let refusal = net.submit(transaction).await.unwrap_err();
    assert!(!matches!(refusal, Refusal::Unknown(_)), "{text}");
    assert_eq!(refusal.to_string(), text);
}

#[tokio::test]
async fn form_is_checked_before_the_signature() {
    let net = Net::start(Network::V04).await;
    let (register, anchor, receiver) =
        (net.register(0, task(0)), net.anchor(0, receipt(&task(0))), stranger().address());
    let mismatch = "payload does not match transaction type";
    let (bad_receipt, bad_task) =
        ("anchor receipt requires amount 0 and zero receiver", "compute task requires amount 0 and zero receiver");
    for (transaction, text) in [
        (Transaction { tx_type: TxType::ComputeTask, ..net.pay(0, 1) }, mismatch),
        (Transaction { tx_type: TxType::AnchorReceipt, ..register.clone() }, mismatch),
        (Transaction { tx_type: TxType::Transfer, ..anchor.clone() }, mismatch),
        (Transaction { amount: 1, ..anchor.clone() }, bad_receipt),
        (Transaction { receiver, ..anchor }, bad_receipt),
        (Transaction { amount: 1, ..register.clone() }, bad_task),
        (Transaction { receiver, ..register.clone() }, bad_task),
        (Transaction { nonce: 9, ..register }, "invalid signature"),
    ] {
        assert_refused(&net, &transaction, text).await;
    }
}

#[tokio::test]
async fn neither_era_accepts_the_others_signatures() {
    let [old, new] = eras();
    for (node, signer) in [(&old, &new), (&new, &old)] {
        let net = Net::start(node.clone()).await;
        assert_refused(&net, &net.pay(0, 1).sign(&submitter(), signer), "invalid signature").await;
        net.admit(&[net.pay(0, 1)]).await;
    }
}

#[tokio::test]
async fn a_sender_needs_an_account_the_next_nonce_and_the_funds() {
    let net = Net::start(Network::V04).await;
    let penniless = Transaction::transfer(&stranger(), &net.network, 5, submitter().address(), 0);
    assert_refused(&net, &penniless, "insufficient balance").await;
    assert_refused(&net, &net.pay(1, 101), "invalid nonce: expected 0").await;
    assert_refused(&net, &net.pay(0, 101), "insufficient balance").await;
    net.admit(&[net.pay(0, 60)]).await;
    assert_refused(&net, &net.pay(0, 1), "invalid nonce: expected 1").await;
    assert_refused(&net, &net.pay(1, 41), "insufficient balance").await;
    assert_eq!(net.submit(&net.pay(1, u128::MAX)).await, Err(Refusal::InsufficientBalance));
    net.include(&[net.pay(1, 40)]).await;
    let balance = async |address| net.client.account(address).await.unwrap().unwrap().balance;
    assert_eq!((balance(submitter().address()).await, balance(stranger().address()).await), (0, 100));
}

#[tokio::test]
async fn a_sender_may_have_64_pending() {
    let net = Net::start(Network::V04).await;
    net.admit(&(0..64).map(|nonce| net.pay(nonce, 0)).collect::<Vec<_>>()).await;
    assert_refused(&net, &net.pay(64, 0), "too many pending transactions for sender (max 64)").await;
    net.devnet.produce_block().unwrap();
    net.admit(&[net.pay(64, 0)]).await;
}

#[tokio::test]
async fn identical_bytes_succeed_while_pending_and_only_a_transfer_does_after() {
    for network in eras() {
        let net = Net::start(network).await;
        let sent = [net.pay(0, 1), net.register(1, task(0)), net.anchor(0, receipt(&task(0)))];
        net.admit(&sent).await;
        net.include(&sent).await;
        net.include(&sent[..1]).await;
        assert_refused(&net, &sent[1], "task_id already registered").await;
        assert_refused(&net, &sent[2], "task_id already anchored").await;
        let blocks = net.client.blocks(2..=3).await.unwrap();
        assert_eq!((blocks[0].transactions(), blocks[1].transactions()), (&sent[..], &[][..]));
    }
}

#[tokio::test]
async fn receipt_rules_apply_in_order() {
    let net = Net::start(Network::V04).await;
    let (done, open) = (receipt(&task(0)), receipt(&task(1)));
    net.include(&[net.register(0, task(0)), net.register(1, task(1)), net.anchor(0, done.clone())]).await;
    let largest = Receipt { metadata: vec![0; 4096], ..open.clone() }.sign(&executor());
    net.admit(&[net.anchor(1, largest)]).await;

    let (other, input_commitment) = (submitter().address(), Commitment([0; 32]));
    for (receipt, text) in [
        (Receipt { metadata: vec![0; 4097], version: 2, ..open.clone() }, "receipt metadata too large"),
        (Receipt { version: 2, executor: other, ..open.clone() }, "unsupported receipt version"),
        (Receipt { executor: other, ..open.clone() }, "sender must equal receipt executor"),
        (Receipt { signature: Signature::ZERO, ..done.clone() }, "invalid receipt signature"),
        (Receipt { input_commitment, ..done }.sign(&executor()), "task_id already anchored"),
        (receipt(&task(2)), "receipt task_id is not a registered task"),
        (
            Receipt { input_commitment, ..open.clone() }.sign(&executor()),
            "receipt input_commitment does not match the task",
        ),
        (open.clone(), "task_id already pending"),
    ] {
        assert_refused(&net, &net.anchor(2, receipt), text).await;
    }
    let usurped = Payload::AnchorReceipt(Receipt { executor: other, ..open.clone() }.sign(&submitter()));
    let usurped = Transaction::signed(&submitter(), &net.network, 2, usurped);
    assert_refused(&net, &usurped, "receipt executor is not authorised by the task").await;
    assert_refused(&net, &net.anchor(1, open), "invalid nonce: expected 2").await;
}

#[tokio::test]
async fn task_rules_apply_in_order() {
    let net = Net::start(Network::V04).await;
    net.include(&[net.register(0, ComputeTask { execution_spec: vec![0; 1024], ..task(9) }), net.register(1, task(0))])
        .await;
    net.admit(&[net.register(2, task(1))]).await;
    let (submitter, execution_spec) = (executor().address(), vec![0; 1025]);
    for (task, text) in [
        (
            ComputeTask { version: 2, execution_spec: execution_spec.clone(), ..task(2) },
            "unsupported compute task version",
        ),
        (ComputeTask { execution_spec, submitter, ..task(2) }, "compute task execution_spec too large"),
        (ComputeTask { submitter, ..task(2) }, "sender must equal task submitter"),
        (task(0), "task_id already registered"),
        (task(1), "compute task already pending"),
    ] {
        assert_refused(&net, &net.register(3, task), text).await;
    }
    net.admit(&[net.register(3, task(2))]).await;
}

#[test]
fn texts_that_the_devnet_never_sends_are_understood_too() {
    for (text, refusal) in [
        ("invalid nonce: sender nonce space exhausted", Refusal::NoncesExhausted),
        ("mempool full (max 500)", Refusal::MempoolFull { max: 500 }),
        ("too many pending transactions for sender (max 16)", Refusal::TooManyPending),
        ("invalid nonce: expected 7, got 9", Refusal::InvalidNonce { expected: 7 }),
        ("invalid nonce: expected more", Refusal::Unknown("invalid nonce: expected more".into())),
        ("storage error", Refusal::Unknown("storage error".into())),
    ] {
        assert_eq!(Refusal::from_message(text), refusal);
    }
}
