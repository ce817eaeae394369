//! A model that is asked each question once, so that running the reader again costs only what is new.

use std::{collections::HashMap, hash::Hash};

use async_trait::async_trait;
use tokio::sync::Mutex;

use crate::decode::{Candidate, Model, ModelError, Prompt, StringRule, Token, TokenId};

pub struct Memo<'m> {
    model: &'m dyn Model,
    tokens: Answers<String, Vec<Token>>,
    ranks: Answers<(Vec<TokenId>, usize), Vec<Candidate>>,
    strings: Answers<StringQuestion, (usize, String)>,
}

/// The prompt, and the parts of the rule.
type StringQuestion = (Vec<TokenId>, String, usize, usize);
type Answers<Question, Answer> = Mutex<HashMap<Question, Answer>>;

impl<'m> Memo<'m> {
    pub fn new(model: &'m dyn Model) -> Self {
        Self { model, tokens: Mutex::default(), ranks: Mutex::default(), strings: Mutex::default() }
    }
}

async fn once<Question: Hash + Eq, Answer: Clone>(
    answers: &Answers<Question, Answer>,
    question: Question,
    ask: impl Future<Output = Result<Answer, ModelError>>,
) -> Result<Answer, ModelError> {
    let mut answers = answers.lock().await;
    if let Some(known) = answers.get(&question) {
        return Ok(known.clone());
    }
    let answer = ask.await?;
    answers.insert(question, answer.clone());
    Ok(answer)
}

#[async_trait]
impl Model for Memo<'_> {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        once(&self.tokens, text.to_owned(), self.model.tokenize(text)).await
    }

    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, ModelError> {
        once(&self.ranks, (prompt.tokens.to_vec(), width), self.model.rank(prompt, width)).await
    }

    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        let question = (prompt.tokens.to_vec(), rule.lead.to_owned(), rule.max_chars, rule.max_tokens);
        once(&self.strings, question, self.model.compose(prompt, rule)).await
    }
}
