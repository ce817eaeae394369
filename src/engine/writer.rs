//! An answer without a policy, under the grammar that the engine makes of the schema's own text.

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::{api::Request, live::Live};
use crate::decode::{
    Decoded, ModelError, Prompt, RANKED_TOKENS, Task, TokenId,
    audit::{Grammar, Step, Trail},
    ids,
};

pub struct Writer<'a> {
    live: &'a Live<'a>,
    schema: &'a RawValue,
    prompt: Vec<TokenId>,
}

impl<'a> Writer<'a> {
    pub fn new(live: &'a Live<'a>, schema: &'a str, task: &Task<'_>) -> Self {
        let schema = serde_json::from_str(schema).expect("a profile's schema is JSON");
        Self { live, schema, prompt: [task.prefix, &ids(task.text_tokens), task.suffix].concat() }
    }

    /// One completion, and its trail. The engine chooses every token, and each counts against the budget.
    pub async fn answer(&self, task: &Task<'_>) -> Result<(Decoded, String), ModelError> {
        let prompt = Prompt { tokens: &self.prompt, read: self.prompt.len() };
        let completion = self.live.complete(prompt, self.request(task.max_tokens)).await?;
        let trail = Trail::write(task.text, &completion.pieces);
        Ok((Decoded { text: completion.text, tokens: completion.tokens, cut_off: completion.hit_limit }, trail))
    }

    fn request(&self, n_predict: usize) -> Request<'a> {
        Request { n_predict, json_schema: Some(self.schema), ..Request::default() }
    }
}

#[async_trait]
impl Grammar for Writer<'_> {
    fn prompt(&self) -> &[TokenId] {
        &self.prompt
    }

    async fn write_on(
        &self,
        tokens: &[TokenId],
        text: &str,
        count: usize,
        logit_bias: &[(TokenId, f32)],
    ) -> Result<Vec<Step>, ModelError> {
        let request = Request { generation_prompt: text, n_probs: RANKED_TOKENS, logit_bias, ..self.request(count) };
        self.live.steps(&[&self.prompt, tokens].concat(), request).await
    }
}
