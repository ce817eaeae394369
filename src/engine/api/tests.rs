//! A broken engine, played by a small server on a socket.

use std::convert::Infallible;

use axum::{Json, Router, body::Body, http::StatusCode, routing::post};
use futures_util::stream;
use tokio::net::UnixListener;

use super::*;
use crate::{engine::server::socket_in, scratch::ScratchDir};

const PRIVATE: &str = "canary";
const TOKEN: &str = "data: {\"content\":\"canary\",\"tokens_predicted\":1}\n\n";
const END: &str = "data: {\"stop\":true,\"stop_type\":\"eos\",\"tokens_predicted\":1}\n\n";

fn serve(routes: Router) -> (Api, ScratchDir) {
    let home = ScratchDir::new().unwrap();
    let listener = UnixListener::bind(socket_in(&home)).unwrap();
    tokio::spawn(async move { axum::serve(listener, routes).await });
    (Api::new(&socket_in(&home)).unwrap(), home)
}

fn streaming<I>(status: StatusCode, chunks: I) -> (Api, ScratchDir)
where
    I: Iterator<Item: Into<bytes::Bytes>> + Clone + Send + Sync + 'static,
{
    let body = move || Body::from_stream(stream::iter(chunks.map(|chunk| Ok::<_, Infallible>(chunk.into()))));
    serve(Router::new().route("/completion", post(async move |_: String| (status, body()))))
}

/// The outcome, and how often progress was reported.
async fn complete((api, _home): (Api, ScratchDir)) -> (Result<String, ModelError>, usize) {
    let (request, mut reports) = (Request { prompt: &[1, 2, 3], n_predict: 20, ..Request::default() }, 0);
    (api.complete(&request, |_| reports += 1).await.map(|completion| completion.text), reports)
}

async fn assert_fault(server: (Api, ScratchDir), expected: &str) {
    let Err(ModelError(cause)) = complete(server).await.0 else { panic!("no fault, instead of: {expected}") };
    assert!(cause.contains(expected) && !cause.contains(PRIVATE), "{cause}");
}

#[tokio::test]
async fn a_broken_reply_is_a_fault_that_quotes_nothing() {
    for (status, chunks, cause) in [
        (200, vec!["data: canary <html>\n\n"], "malformed"),
        (200, vec!["data: {\"content\":[\"canary\"]}\n\n"], "malformed"),
        (200, vec!["canary, and no event"], "before the answer was complete"),
        (200, vec![TOKEN], "before the answer was complete"),
        (200, vec![TOKEN, &END[..20]], "before the answer was complete"),
        (200, vec![TOKEN, "data: {\"error\":{\"message\":\"canary\"}}\n\n", END], "reported an error"),
        (500, vec!["{\"error\":{\"message\":\"canary\"}}"], "status 500"),
    ] {
        assert_fault(streaming(StatusCode::from_u16(status).unwrap(), chunks.into_iter()), cause).await;
    }
}

#[tokio::test]
async fn an_endless_answer_is_ended() {
    let counting = (1..).map(|n| format!("data: {{\"content\":\"canary\",\"tokens_predicted\":{n}}}\n\n"));
    assert_fault(streaming(StatusCode::OK, counting), "token limit").await;
    let repeating = format!("data: {{\"content\":\"{}\"}}\n\n", PRIVATE.repeat(10_000));
    assert_fault(streaming(StatusCode::OK, std::iter::repeat(repeating)), "endless").await;
}

#[tokio::test]
async fn pings_and_repeated_events_are_no_progress() {
    let prefill = "data: {\"prompt_progress\":{\"processed\":2},\"tokens_predicted\":99}\n\n";
    let chunks = [":\n\n", prefill, prefill, ":\n\n", TOKEN, "data: {\"tokens_predicted\":1}\n\n", END];
    assert_eq!(complete(streaming(StatusCode::OK, chunks.into_iter())).await, (Ok(PRIVATE.into()), 2));
}

#[tokio::test]
async fn a_character_may_be_split_between_chunks() {
    let bytes = "data: {\"content\":\"é松\",\"stop\":true}\n\n".as_bytes().chunks(1);
    assert_eq!(complete(streaming(StatusCode::OK, bytes)).await.0, Ok("é松".into()));
}

#[tokio::test]
async fn the_token_that_completes_a_stop_word_is_kept_whole() {
    for (content, word, piece, whole) in
        [("Cook.", "\"", ".\"},", "Cook.\"},"), ("", "Brill", "llant", "Brillant"), ("", "Lé", "\u{fffd}on", "Léon")]
    {
        let events = [json!({ "content": content, "tokens": [7] }), json!({ "stop": true, "stopping_word": word })];
        let stream: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let detokenize = async move |Json(request): Json<Value>| {
            Json(json!({ "content": if request["tokens"] == json!([7]) { piece } else { "" } }))
        };
        let routes = Router::new().route("/completion", post(async |_: String| stream));
        assert_eq!(complete(serve(routes.route("/detokenize", post(detokenize)))).await.0.unwrap(), whole);
    }
}

#[tokio::test]
async fn a_user_defined_marker_in_text_is_spelled_out() {
    let tokenize = async |Json(request): Json<Value>| {
        let token = |id, piece: &str| json!({ "id": id, "piece": piece });
        Json(match request["content"].as_str().unwrap() {
            "a<think>" => json!({ "tokens": [token(1, "a"), token(99, "<think>")] }),
            "<" => json!({ "tokens": [token(2, "<")] }),
            _ => json!({ "tokens": [token(3, "think"), token(4, ">")] }),
        })
    };
    let (api, _home) = serve(Router::new().route("/tokenize", post(tokenize)));
    assert_eq!(ids(&api.tokenize("a<think>").await.unwrap()), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_template_is_told_not_to_think() {
    let template = async |Json(request): Json<Value>| {
        Json(json!({ "prompt": request["chat_template_kwargs"]["enable_thinking"].to_string() }))
    };
    let (api, _home) = serve(Router::new().route("/apply-template", post(template)));
    assert_eq!(api.apply_template("system", "user").await.unwrap(), "false");
}

#[tokio::test]
async fn a_completion_awaits_its_prompt_and_then_tokens() {
    let prefill = "data: {\"prompt_progress\":{\"processed\":2}}\n\n";
    let (api, _home) = streaming(StatusCode::OK, [prefill, TOKEN, END].into_iter());
    let (request, mut awaited) = (Request { prompt: &[1, 2, 3], n_predict: 20, ..Request::default() }, Vec::new());
    api.complete(&request, |_| awaited.push(api.awaited())).await.unwrap();
    awaited.push(api.awaited());
    assert_eq!(awaited, [Awaited::Prompt, Awaited::Token, Awaited::Nothing]);
}
