//! Why a node refuses a transaction. A node tells these apart only by their text, which stands here
//! once: the devnet writes it and the client looks for it.

use strum::{EnumIter, IntoEnumIterator};

pub const MAX_PENDING_PER_SENDER: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, EnumIter, thiserror::Error)]
pub enum Refusal {
    #[error("payload does not match transaction type")]
    PayloadMismatch,
    #[error("anchor receipt requires amount 0 and zero receiver")]
    ReceiptMovesFunds,
    #[error("compute task requires amount 0 and zero receiver")]
    TaskMovesFunds,
    /// Also what a wrong era or chain id looks like.
    #[error("invalid signature")]
    InvalidSignature,
    /// Also what a missing account looks like.
    #[error("insufficient balance")]
    InsufficientBalance,
    /// Checked before the duplicate rules, so it can hide that the payload is pending or included.
    #[error("invalid nonce: expected {expected}")]
    InvalidNonce { expected: u64 },
    #[error("invalid nonce: sender nonce space exhausted")]
    NoncesExhausted,
    #[error("too many pending transactions for sender (max {MAX_PENDING_PER_SENDER})")]
    TooManyPending,
    #[error("mempool full (max {max})")]
    MempoolFull { max: u64 },
    #[error("receipt metadata too large")]
    MetadataTooLarge,
    #[error("unsupported receipt version")]
    ReceiptVersion,
    #[error("sender must equal receipt executor")]
    SenderNotExecutor,
    #[error("invalid receipt signature")]
    InvalidReceiptSignature,
    #[error("task_id already anchored")]
    AlreadyAnchored,
    #[error("receipt task_id is not a registered task")]
    TaskNotRegistered,
    #[error("receipt input_commitment does not match the task")]
    InputMismatch,
    #[error("receipt executor is not authorised by the task")]
    ExecutorNotAuthorised,
    #[error("task_id already pending")]
    ReceiptPending,
    #[error("unsupported compute task version")]
    TaskVersion,
    #[error("compute task execution_spec too large")]
    ExecutionSpecTooLarge,
    #[error("sender must equal task submitter")]
    SenderNotSubmitter,
    #[error("task_id already registered")]
    AlreadyRegistered,
    #[error("compute task already pending")]
    TaskPending,
    /// A text that we do not know, so the transaction may or may not be pending.
    #[error("{0}")]
    Unknown(String),
}

impl Refusal {
    /// Finds the refusal in a node's error message.
    pub fn from_message(message: &str) -> Self {
        Self::iter().find_map(|kind| kind.found_in(message)).unwrap_or_else(|| Self::Unknown(message.into()))
    }

    /// Matches the text up to its first number, since limits differ between nodes.
    fn found_in(self, message: &str) -> Option<Self> {
        let text = self.to_string();
        let (_, rest) = message.split_once(text.split(|c: char| c.is_ascii_digit()).next()?)?;
        let number = || rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        match self {
            Self::InvalidNonce { .. } => Some(Self::InvalidNonce { expected: number()? }),
            Self::MempoolFull { .. } => Some(Self::MempoolFull { max: number()? }),
            Self::Unknown(_) => None,
            fixed => Some(fixed),
        }
    }
}
