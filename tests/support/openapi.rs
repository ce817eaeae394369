//! Checks what a server answers against its OpenAPI description.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use jsonschema::Validator;
use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub async fn of(response: reqwest::Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().await.unwrap().into() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// As in `404 TASK_NOT_FOUND`, or just `200`.
    pub fn verdict(&self) -> String {
        format!("{} {}", self.status, self.json()["error"].as_str().unwrap_or_default()).trim_end().to_owned()
    }

    #[track_caller]
    pub fn is(&self, verdict: &str) -> Value {
        assert_eq!(self.verdict(), verdict, "{}", self.json());
        self.json()
    }
}

pub struct OpenApi {
    pub document: Value,
    validators: Mutex<HashMap<String, Validator>>,
}

impl OpenApi {
    pub fn parse(json: &str) -> Self {
        Self { document: serde_json::from_str(json).unwrap(), validators: Mutex::default() }
    }

    /// `operation` is a JSON pointer.
    pub fn check_answer(&self, operation: &str, answer: &Answer) {
        let mut pointer = format!("{operation}/responses/{}", answer.status);
        let described = self.document.pointer(&pointer).unwrap_or_else(|| panic!("{pointer} is not described"));
        if let Some(shared) = described["$ref"].as_str() {
            pointer = shared.trim_start_matches('#').to_owned();
        }
        let described = self.document.pointer(&pointer).unwrap();
        let retry_after = &described["headers"]["Retry-After"];
        if retry_after["required"] != false {
            assert_eq!(answer.headers.contains_key("retry-after"), retry_after.is_object(), "{pointer}");
        }
        if let Some(media_type) = answer.headers.get("content-type") {
            assert!(described["content"][media_type.to_str().unwrap()].is_object(), "{pointer} has no {media_type:?}");
            if media_type == "application/json" {
                self.check_schema(&pointer, &answer.json());
            }
        } else {
            assert!(answer.body.is_empty() && answer.status >= 400, "{pointer} needs a media type");
        }
    }

    pub fn check_schema(&self, pointer: &str, value: &Value) {
        let mut validators = self.validators.lock().unwrap_or_else(PoisonError::into_inner);
        let validator = validators.entry(pointer.to_owned()).or_insert_with(|| {
            let mut schema = self.document.pointer(pointer).unwrap()["content"]["application/json"]["schema"].clone();
            schema["components"] = self.document["components"].clone();
            jsonschema::validator_for(&schema).unwrap()
        });
        validator.validate(value).unwrap_or_else(|error| panic!("{pointer}: {error}"));
    }
}
