//! Lints a profile before it is frozen: its schema, its context and its token budget.
//! A bound counts characters and a budget counts tokens, so both are measured in several scripts.

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    contract::canonical,
    engine::{Fault, Session},
    profile::{
        Profile,
        lint::{Extent, Lint, Severity, Shape},
    },
};

/// Text to fill strings and inputs with. The first is ordinary prose, which must always fit.
pub const SCRIPTS: [(&str, &str); 4] = [
    ("prose", "Regional office for planning and public transport in the northern district "),
    ("arabic", "المكتب الإقليمي للتخطيط والنقل العام في المنطقة الشمالية "),
    ("chinese", "北部地区规划与公共交通办公室负责线路设计"),
    ("amharic", "የሰሜን ወረዳ የዕቅድና የሕዝብ ትራንስፖርት ጽሕፈት ቤት "),
];
const PROSE: Extent = Extent::Largest(SCRIPTS[0].1);

/// Nested bounds multiply. No answer near this size can fit a budget, so a larger one is not built.
const MAX_BUILT_CHARS: usize = 200_000;

/// Tokens in each of [`SCRIPTS`].
pub type Tokens = [usize; SCRIPTS.len()];

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Each field of the largest valid answer, counted alone with its name.
    pub fields: IndexMap<String, Tokens>,
    pub largest_answer: Option<Tokens>,
    pub largest_input: Option<Tokens>,
    /// Any of these fails the profile.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

/// What the schema shows, and what the model's tokenizer adds to that.
pub async fn check(session: &Session, profile: &Profile) -> Result<Report, Fault> {
    let lint = Lint::of(profile);
    let mut report = Report::of(&lint);
    report.check_context(session, profile).await?;
    if lint.shape.chars(PROSE) > MAX_BUILT_CHARS {
        report.problems.push(format!("(root): the bounds multiply to over {MAX_BUILT_CHARS} characters; lower them"));
        return Ok(report);
    }
    let largest = report.count_answers(session, &lint.shape).await?;
    if lint.has_policy {
        report.check_blank_answer(session, profile, &lint.shape).await?;
    } else {
        report.check_largest_answer(session, profile, &lint.shape, largest).await?;
    }
    Ok(report)
}

impl Report {
    /// What is known without a model.
    pub fn of(lint: &Lint) -> Self {
        let (notes, problems): (Vec<_>, Vec<_>) =
            lint.findings.iter().partition(|finding| finding.severity == Severity::Note);
        Self {
            problems: problems.iter().map(ToString::to_string).collect(),
            notes: notes.iter().map(ToString::to_string).collect(),
            ..Self::default()
        }
    }

    async fn check_context(&mut self, session: &Session, profile: &Profile) -> Result<(), Fault> {
        let spec = &profile.job.spec;
        let bytes = (spec.limits.max_input_bytes as usize).saturating_sub(profile.job.input.envelope("").len());
        let input = |sample: &str| {
            let text = sample.repeat(bytes.div_ceil(sample.len()));
            text[..text.floor_char_boundary(bytes)].to_owned()
        };
        let largest = count(session, input).await?;
        self.largest_input = Some(largest);
        let reserved = session.prompt_tokens(profile).await? + spec.generation.max_tokens as usize;
        let room = session.context_tokens().saturating_sub(reserved);
        let consequence = "such an input is refused as INPUT_TOO_LARGE; shorten the prompt, or lower max_input_bytes";
        self.compare("input", largest, room, consequence);
        Ok(())
    }

    async fn count_answers(&mut self, session: &Session, shape: &Shape) -> Result<Tokens, Fault> {
        if let Shape::Object(fields) = shape {
            for field in fields {
                let alone = Shape::Object(vec![field.clone()]);
                let tokens = count(session, |sample| answer(&alone, Extent::Largest(sample))).await?;
                self.fields.insert(field.name.clone(), tokens);
            }
        }
        let largest = count(session, |sample| answer(shape, Extent::Largest(sample))).await?;
        Ok(*self.largest_answer.insert(largest))
    }

    /// Without a policy, nothing can be given up.
    async fn check_largest_answer(
        &mut self,
        session: &Session,
        profile: &Profile,
        shape: &Shape,
        largest: Tokens,
    ) -> Result<(), Fault> {
        let spec = &profile.job.spec;
        let (budget, max_bytes) = (spec.generation.max_tokens as usize, spec.limits.max_output_bytes as usize);
        let bytes = answer(shape, PROSE).len();
        if bytes > max_bytes {
            self.problems.push(format!(
                "(root): an answer can have {bytes} bytes and the limit is {max_bytes}; lower the bounds"
            ));
        }
        let consequence = "such an answer is cut off and earns nothing; lower the bounds of the costliest fields";
        self.compare("answer", largest, budget, consequence);
        let indented = session.count_tokens(&format!("{:#}", shape.example(PROSE))).await?;
        if largest[0] <= budget && indented > budget {
            self.notes.push(format!(
                "(root): indented, the largest answer has {indented} tokens of {budget}; show one on a single line in the prompt"
            ));
        }
        Ok(())
    }

    /// A policy can give up everything but the blank answer.
    async fn check_blank_answer(&mut self, session: &Session, profile: &Profile, shape: &Shape) -> Result<(), Fault> {
        let budget = profile.job.spec.generation.max_tokens as usize;
        let blank = session.count_tokens(&answer(shape, Extent::Smallest)).await?;
        let finding =
            format!("(root): under a policy only the blank answer must fit, and it has {blank} tokens of {budget}");
        if blank <= budget {
            self.notes.push(finding);
        } else {
            self.problems.push(finding + "; raise max_tokens");
        }
        Ok(())
    }

    /// An excess in prose is a problem; one in denser scripts alone is a note.
    fn compare(&mut self, what: &str, tokens: Tokens, room: usize, consequence: &str) {
        let Some(script) = tokens.iter().position(|&count| count > room) else { return };
        let findings = if script == 0 { &mut self.problems } else { &mut self.notes };
        let (name, count) = (SCRIPTS[script].0, tokens[script]);
        findings.push(format!(
            "(root): the largest {what} has {count} tokens in {name} and there is room for {room}: {consequence}"
        ));
    }
}

async fn count(session: &Session, write: impl Fn(&str) -> String) -> Result<Tokens, Fault> {
    let mut tokens = Tokens::default();
    for (count, (_, sample)) in tokens.iter_mut().zip(SCRIPTS) {
        *count = session.count_tokens(&write(sample)).await?;
    }
    Ok(tokens)
}

fn answer(shape: &Shape, extent: Extent) -> String {
    canonical::write(&shape.example(extent))
}
