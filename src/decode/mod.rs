//! An answer under a policy. The outline proposes, the model decides, and the host writes the JSON around what was
//! decided, so it always knows where it stands and what has been spent. No I/O: the model is a trait.

pub mod audit;
mod choice;
#[cfg(test)]
mod fake;
mod fit;
mod guide;
mod model;
mod read;
mod task;
#[cfg(test)]
mod tests;
mod token;
mod transcript;
mod walk;

use self::model::Stop;
pub use self::{
    model::{Model, ModelError, Prompt, RANKED_TOKENS, StringRule},
    task::{Decoded, Task},
    token::{Candidate, Token, TokenId, ids},
};
use crate::profile::schema::Schema;

/// Counts the changes to this module and to `outline` that can change an answer under the same job spec.
pub const READER_REVISION: u32 = 2;

pub async fn decode(model: &dyn Model, schema: &Schema, task: &Task<'_>) -> Result<Decoded, ModelError> {
    let draft = read::draft(model, schema, task, None).await?;
    fit::within_budget(model, draft, schema, task).await
}
