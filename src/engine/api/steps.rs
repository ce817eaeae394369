//! A short completion with the id and the odds of each token. It is not streamed, since a stream leaves out the ids
//! of the tokens that end inside a character.

use serde::{Deserialize, Serialize};

use super::{Api, Request, as_marker, malformed};
use crate::decode::{Candidate, ModelError, TokenId, audit::Step};

#[derive(Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    request: Request<'a>,
    return_tokens: bool,
    response_fields: [&'static str; 2],
}

#[derive(Deserialize)]
struct Reply {
    tokens: Vec<TokenId>,
    /// One for each token that ends a character, with all the text since the one before.
    #[serde(default)]
    completion_probabilities: Vec<Report>,
}

#[derive(Deserialize)]
struct Report {
    #[serde(flatten)]
    token: Candidate,
    top_logprobs: Vec<Candidate>,
}

impl Api {
    pub async fn steps(&self, request: Request<'_>) -> Result<Vec<Step>, ModelError> {
        let generation_prompt = &self.without_markers(request.generation_prompt).await?;
        let request = Request { generation_prompt, ..request };
        let whole = Whole { request, return_tokens: true, response_fields: ["tokens", "completion_probabilities"] };
        into_steps(self.post("completion", &whole).await?)
    }

    /// The engine reads markers in the text that it shows to a grammar, and aborts at one that ends a turn. Only a
    /// string can hold one, where the grammar takes any other text of the same length alike.
    async fn without_markers(&self, text: &str) -> Result<String, ModelError> {
        let mut text = text.to_owned();
        for token in self.pieces(&text, true, false).await? {
            if let Some(marker) = as_marker(&token) {
                text = text.replace(marker, &format!("({}", &marker[1..]));
            }
        }
        Ok(text)
    }
}

fn into_steps(Reply { tokens, completion_probabilities }: Reply) -> Result<Vec<Step>, ModelError> {
    let (mut rest, mut steps) = (&tokens[..], Vec::new());
    for Report { token, top_logprobs } in completion_probabilities {
        let mut length = 1 + rest.iter().position(|id| *id == token.id).ok_or_else(malformed)?;
        // A character may end with the same byte twice, and no character starts with that byte.
        while length > 1 && rest.get(length) == Some(&token.id) {
            length += 1;
        }
        let ids = rest.split_off(..length).unwrap_or_default().to_vec();
        steps.push(Step { ids, logprob: token.odds(), bytes: Some(token.bytes), candidates: top_logprobs });
    }
    if !rest.is_empty() {
        steps.push(Step { ids: rest.to_vec(), bytes: None, logprob: f32::NEG_INFINITY, candidates: Vec::new() });
    }
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tokens_are_grouped_into_whole_characters() {
        let report = |id, text: &str| json!({"id": id, "bytes": text.as_bytes(), "logprob": -1, "top_logprobs": []});
        let reports = [report(7, "a"), report(7, "a"), report(2, "ለ")];
        let reply = json!({"tokens": [7, 7, 1, 2, 2, 1], "completion_probabilities": reports});
        let steps = into_steps(serde_json::from_value(reply).unwrap()).unwrap();
        let groups: Vec<_> = steps.iter().map(|step| (&step.ids[..], step.bytes.is_some())).collect();
        assert_eq!(groups, [(&[7][..], true), (&[7], true), (&[1, 2, 2], true), (&[1], false)]);
    }
}
