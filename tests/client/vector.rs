//! Request signing: Mbongo's vector, and the verifier's refusals.

use crate::upstream;
use hex::FromHex;
use mbongo_worker::{
    chain::Key,
    client::{Oversize, Terms},
    documents,
    ids::parse_hex32,
    profile,
    protocol::{Credentials, ErrorCode, Request, State, Status},
};
use serde_json::{Value, json};

#[test]
#[ignore = "reads Mbongo's vector at $MBONGO_UPSTREAM"]
fn mbongos_vector_reproduces() {
    let vector: Value =
        serde_json::from_slice(&std::fs::read(upstream("front/mvp-http-cli-v1.json")).unwrap()).unwrap();
    let text = |part: &str, name: &str| vector[part][name].as_str().unwrap();

    let request =
        Request { method: text("auth", "method"), path: text("auth", "path"), body: text("auth", "body").as_bytes() };
    let (timestamp, nonce) =
        (vector["auth"]["timestamp"].as_u64().unwrap(), FromHex::from_hex(text("auth", "nonce")).unwrap());
    assert_eq!(request.signing_message(timestamp, nonce), text("auth", "signing_message"));
    let key = Key::from_seed(parse_hex32(text("auth", "key_seed")).unwrap());
    assert_eq!(
        Credentials::sign(&key, request, timestamp, nonce).headers()["x-mbongo-signature"],
        text("auth", "signature")
    );

    let v3 = Terms::mbongo(text("task", "executor").parse().unwrap());
    let input =
        v3.input(&documents::read(&upstream("front/synthetic-cv.txt"), None).unwrap(), Oversize::Refuse).unwrap();
    assert_eq!(input.bytes().len(), vector["fixture"]["input_canonical_bytes"]);
    assert_eq!(input.commitment().to_string(), text("fixture", "input_commitment"));

    let (submitter, salt) = (text("task", "submitter").parse().unwrap(), parse_hex32(text("task", "salt")).unwrap());
    let v2 = Terms { spec: profile::pinned_spec("kaayu-cv-extract:v2").unwrap(), ..v3.clone() }
        .task(submitter, salt, &input);
    assert_eq!(hex::encode(&v2.execution_spec), text("task", "execution_spec"));
    assert_eq!(v2.id().to_string(), text("task", "task_id"));
    let v3_id = "02894ac5f446e47052db3fe8732d1636ffca03c4dadb03b013cd9bbf5f2c6918";
    assert_eq!(v3.task(submitter, salt, &input).id().to_string(), v3_id);
}

#[test]
fn credentials_hold_for_one_request_and_two_minutes_either_way() {
    let request = Request { method: "PUT", path: "/v1/inputs", body: b"{}" };
    let mut headers = Credentials::sign(&Key::dev_funder(), request, 1_000, [9; 16]).headers();
    let signed = Credentials::parse(&headers).unwrap();
    let stale = Err(ErrorCode::AuthStale);
    assert_eq!([879, 880, 1_120, 1_121].map(|now| signed.verify(request, now)), [stale, Ok(()), Ok(()), stale]);
    for other in
        [Request { method: "GET", ..request }, Request { path: "/v1", ..request }, Request { body: b"", ..request }]
    {
        assert_eq!(signed.verify(other, 1_000), Err(ErrorCode::AuthBadSignature));
    }
    headers.insert("x-mbongo-address", format!("0x{}", signed.address).parse().unwrap());
    assert_eq!(Credentials::parse(&headers), Err(ErrorCode::AuthMalformed));
    headers.remove("x-mbongo-signature");
    assert_eq!(Credentials::parse(&headers), Err(ErrorCode::AuthMissing));
}

#[test]
fn a_status_with_an_unknown_state_or_field_still_parses() {
    let mut status = json!(Status::default());
    (status["state"], status["novel"]) = ("pondering".into(), 1.into());
    assert_eq!(serde_json::from_value::<Status>(status).unwrap().state, State::Other("pondering".into()));
}
