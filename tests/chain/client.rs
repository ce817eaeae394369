//! The node client and the set-up checks, against devnets and against servers that are no node.

use std::{ops::RangeInclusive, sync::Mutex};

use async_trait::async_trait;
use axum::{Json, Router, http::StatusCode, routing::post};
use mbongo_worker::{
    chain::{
        Block, Chain, ChainError, FundError, Genesis, Key, Network, NetworkError, NodeClient, Refusal, Transaction,
        check_network, fund,
    },
    devnet::{Devnet, Ledger, Options},
    ids::{Address, Hash},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::fixture::*;

async fn client_of(router: Router) -> NodeClient {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://user:secret@{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    NodeClient::new(&url, &url).unwrap()
}

/// A node that admits transactions and makes no block, as a follower does.
struct Follower(Mutex<Ledger>);

#[async_trait]
impl Chain for Follower {
    async fn height(&self) -> Result<u64, ChainError> {
        Ok(self.0.lock().unwrap().height())
    }

    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        heights.map(|height| self.0.lock().unwrap().block(height).ok_or(ChainError::NoBlock(height))).collect()
    }

    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError> {
        Ok(self.0.lock().unwrap().account(account).map(|account| account.nonce))
    }

    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        Ok(transactions.iter().map(|transaction| self.0.lock().unwrap().submit(transaction)).collect())
    }
}

#[tokio::test]
async fn a_long_range_arrives_whole_and_linked_or_not_at_all() {
    for network in eras() {
        let net = Net::start(network).await;
        for _ in 0..300 {
            net.devnet.produce_block().unwrap();
        }
        let blocks = net.client.blocks(0..=301).await.unwrap();
        assert_eq!(blocks.len(), 302);
        assert!(blocks.windows(2).all(|pair| pair[0].hash() == pair[1].header.parent_hash));
        assert_eq!(net.client.blocks(300..=u64::MAX).await, Err(ChainError::NoBlock(302)));
    }
}

#[tokio::test]
async fn an_oversized_answer_is_asked_for_in_smaller_parts() {
    let handler = async |Json(calls): Json<Vec<Value>>| {
        let height = calls[0]["params"]["height"].as_u64().unwrap();
        if calls.len() > 1 || height == 2 {
            return " ".repeat(33 << 20);
        }
        let mut block = Block::default();
        block.header.height = height;
        json!([{"id": 0, "result": block}]).to_string()
    };
    let client = client_of(Router::new().route("/rpc", post(handler))).await;
    assert_eq!(client.blocks(0..=1).await.unwrap().len(), 2);
    assert!(matches!(client.blocks(2..=2).await, Err(ChainError::BadAnswer(text)) if text.contains("more than")));
}

#[tokio::test]
async fn an_answer_to_another_question_is_refused() {
    for replies in
        [json!([]), json!([{"id": 1, "result": Block::default()}]), json!([{"id": 0, "result": Block::default()}])]
    {
        let client = client_of(Router::new().route("/rpc", post(Json(replies)))).await;
        assert!(matches!(client.blocks(5..=5).await, Err(ChainError::BadAnswer(_))));
    }
}

#[tokio::test]
async fn another_servers_404_is_not_a_missing_account_and_shows_no_password() {
    let error = client_of(Router::new()).await.nonce(stranger().address()).await.unwrap_err().to_string();
    assert!(error.contains("HTTP 404") && !error.contains("secret"), "{error}");
    assert_eq!(Net::start(Network::V04).await.client.nonce(stranger().address()).await, Ok(None));
}

#[tokio::test]
async fn a_proxy_whose_node_is_down_counts_as_unreachable() {
    for status in [StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT] {
        let client = client_of(Router::new().fallback(status)).await;
        assert!(matches!(client.height().await, Err(ChainError::Unreachable(_))));
        assert!(matches!(client.nonce(stranger().address()).await, Err(ChainError::Unreachable(_))));
    }
}

#[tokio::test]
async fn a_wrong_era_or_chain_id_is_named_and_told_from_a_stopped_node() {
    let [old, new] = eras();
    let other = Network::from(Genesis { chain_id: Hash([1; 32]), ..Genesis::dev() });
    let (old_net, new_net) = (Net::start(old.clone()).await, Net::start(new.clone()).await);
    for (net, configured, verdict) in [
        (&old_net, &old, Ok(())),
        (&new_net, &new, Ok(())),
        (&old_net, &new, Err(NetworkError::NodeIsV04)),
        (&new_net, &old, Err(NetworkError::NodeIsChainBound)),
        (&new_net, &other, Err(NetworkError::OtherChain(other.clone()))),
    ] {
        assert_eq!(check_network(&net.client, configured).await, verdict);
    }
    old_net.devnet.stop().await;
    assert!(matches!(check_network(&old_net.client, &old).await, Err(NetworkError::Node(ChainError::Unreachable(_)))));
}

#[tokio::test]
async fn blocks_that_the_authority_did_not_sign_are_named() {
    let network = Network::from(Genesis::dev());
    let mut ledger = Ledger::with_authority(network.clone(), stranger());
    ledger.produce_block(1);
    assert_eq!(check_network(&Follower(ledger.into()), &network).await, Err(NetworkError::Unsigned(1)));
    let refused = Devnet::start(Options { authority: stranger(), ..manual(&network) }).await.unwrap_err();
    assert!(refused.to_string().contains("--authority-key-file"), "{refused}");
}

#[tokio::test]
async fn several_can_be_funded_from_one_key_at_once() {
    for network in eras() {
        let devnet = Devnet::start(Options { network: network.clone(), ..Options::default() }).await.unwrap();
        let (client, funder) = (devnet.client().unwrap(), Key::dev_funder());
        let addresses = [submitter(), executor(), stranger()].map(|key| key.address());
        futures_util::future::try_join_all(addresses.map(|to| fund(&client, &network, &funder, to, 7))).await.unwrap();
        for address in addresses {
            assert_eq!(client.account(address).await.unwrap().unwrap().balance, 7);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn funding_names_each_way_to_fail() {
    let node = Follower(Ledger::new(Network::V04).into());
    let (funder, to) = (Key::dev_funder(), submitter().address());
    let send = async |from: &Key, to, amount| fund(&node, &Network::V04, from, to, amount).await.unwrap_err();
    assert_eq!(send(&funder, funder.address(), 1).await, FundError::ToItself);
    assert_eq!(send(&stranger(), to, 0).await, FundError::NoAccount(stranger().address()));
    assert_eq!(send(&funder, to, u128::MAX).await, FundError::Refused(Refusal::InsufficientBalance));
    assert!(matches!(send(&funder, to, 1).await, FundError::NeverIncluded(_)));
}
