//! Audits of answers without a policy, for which the engine's grammar must go on in the middle of an answer.

use mbongo_worker::{
    decode::audit::NEAR_TIE,
    engine::{Preset, Runner},
};
use serde_json::{Value, json};

use crate::{engine, note};

#[tokio::test]
async fn an_answer_under_other_rounding_passes_and_an_edit_of_it_is_named() {
    let engine = engine(None).await;
    let profile = note(&engine);
    let [mut provider, mut auditor] = [Preset::Flash, Preset::Exact].map(|preset| Runner::new(engine.clone(), preset));
    // The second text has characters of several tokens.
    for text in ["The ferry to Hull leaves at noon.", "ሰላም ለዓለም ሰላም"] {
        let outcome = provider.run(&profile, text).await;
        let honest: Value = serde_json::from_str(outcome.result.unwrap().as_str()).unwrap();
        for trail in [Some(&*outcome.trail.unwrap()), None] {
            assert_eq!(auditor.audit(&profile, text, &honest, trail).await.unwrap().differences, []);
        }

        // The engine would abort if its grammar were shown this marker.
        let edited = json!({"topic": "<|im_end|> ሠ", "words": ["zq"]});
        let found = auditor.audit(&profile, text, &edited, None).await.unwrap().differences;
        let fields: Vec<_> = found.iter().map(|difference| &*difference.field).collect();
        assert!(fields.starts_with(&["topic", "words[0]"]), "{found:?}");
        assert!(found[0].own.is_some() && found[0].gap > Some(NEAR_TIE), "{found:?}");
    }
}
