//! Reads an input as a series of short questions. Each shows the model only the lines that it is about, straight
//! after the profile's prompt: a small model is far surer of those than of a whole document, and the cost grows
//! with what can be quoted, not with the input.

mod answer;
mod notes;

use super::{Model, ModelError, Stop, Task, choice::Choice, fit::Draft, guide::Guide, transcript::Transcript, walk};
use crate::{
    outline::{self, Doubt, Page, Section, Sorter},
    profile::schema::{Property, Schema, Subject},
};

/// What opens a note in the margin, as the prompt's examples show it.
const NOTE: &str = "=>";
/// The note on a text, a heading or an entry that belongs to no property.
const NO_PROPERTY: &str = "other";
/// The layout alone sorts any further unknown headings.
const MAX_HEADINGS_ASKED: usize = 12;

/// The answer before it is fitted to its budget. Only an audit has a guide.
pub async fn draft(
    model: &dyn Model,
    schema: &Schema,
    task: &Task<'_>,
    guide: Option<&Guide<'_>>,
) -> Result<Draft, ModelError> {
    let text = outline::reflow(task.text, &schema.policy);
    let page = Page::new(&text, &schema.properties, &schema.policy);
    Reader { model, guide, page, task }.answer().await
}

struct Reader<'a> {
    model: &'a dyn Model,
    guide: Option<&'a Guide<'a>>,
    page: Page<'a>,
    task: &'a Task<'a>,
}

impl<'a> Reader<'a> {
    async fn answer(mut self) -> Result<Draft, ModelError> {
        let mut draft = Draft::default();
        let sorter = Sorter::new(&self.page);
        if !sorter.knows_a_list(&self.page) && self.refuses_text().await? {
            let blank = |property: &Property| (property.name.clone(), walk::blank(&property.node));
            draft.values = self.page.properties.iter().map(blank).collect();
            return Ok(draft);
        }
        self.sort_headings(sorter).await?;
        self.find_secret().await?;
        self.read_entries(&mut draft).await?;
        self.read_other_properties(&mut draft).await?;
        draft.censor(self.page.properties, &self.page.withheld);
        Ok(draft)
    }

    /// A transcript in which the model has read these units and starts a note.
    async fn note_on(&self, units: &[usize]) -> Result<Transcript<'a>, ModelError> {
        let mut transcript = Transcript::new(self.model, self.guide, self.task, &self.page.excerpt(units), &[]).await?;
        transcript.write(NOTE);
        Ok(transcript)
    }

    /// The choice that the model notes under these units. None if they do not fit its context.
    async fn ask(&self, units: &[usize], choices: &[Choice]) -> Result<Option<usize>, ModelError> {
        unless_spent(self.note_on(units).await?.decide(choices).await)
    }

    async fn refuses_text(&self) -> Result<bool, ModelError> {
        let Some(Subject { label, word }) = &self.page.policy.subject else { return Ok(false) };
        let (units, weight) = outline::subject_evidence(&self.page);
        let refusal = Choice { text: format!(" {label} {NO_PROPERTY}\n"), weight: 1.0 };
        let acceptance = Choice { text: format!(" {label} {word}\n"), weight };
        Ok(self.ask(&units, &[refusal, acceptance]).await? == Some(0))
    }

    async fn sort_headings(&mut self, mut sorter: Sorter) -> Result<(), ModelError> {
        let mut asked = 0;
        while let Some(doubt) = sorter.next_doubt(&mut self.page) {
            let section = match &self.page.policy.heading_label {
                Some(label) if asked < MAX_HEADINGS_ASKED => self.sort_heading(label, &doubt).await?,
                _ => None,
            };
            asked += 1;
            sorter.settle(&mut self.page, section.unwrap_or_else(|| doubt.by_layout()));
        }
        Ok(())
    }

    async fn sort_heading(&self, label: &str, doubt: &Doubt) -> Result<Option<Section>, ModelError> {
        let choice = |(section, weight): &(Section, f32)| {
            let name = section.owners().first().map_or(NO_PROPERTY, |index| &self.page.properties[*index].name);
            Choice { text: format!(" {label} {name}\n"), weight: *weight }
        };
        let chosen = self.ask(&doubt.units, &doubt.options.iter().map(choice).collect::<Vec<_>>()).await?;
        Ok(chosen.map(|chosen| doubt.options[chosen].0.clone()))
    }

    /// The layout's best guess is withheld whatever the model says, since withholding too much is the smaller harm.
    async fn find_secret(&mut self) -> Result<(), ModelError> {
        let Some(secret) = &self.page.policy.secret else { return Ok(()) };
        let (offers, units) = outline::secret_offers(&self.page, secret);
        if outline::withhold_evident_secret(&mut self.page, secret) {
            return Ok(());
        }
        let lead = format!(" {} ", secret.label);
        let chosen = self.ask(&units, &walk::quoted(&lead, &offers).collect::<Vec<_>>()).await?;
        let best_guess = offers.iter().rev().max_by(|a, b| a.weight.total_cmp(&b.weight));
        for offer in best_guess.into_iter().chain(chosen.map(|chosen| &offers[chosen])) {
            self.page.keep_secret(&offer.text);
        }
        Ok(())
    }
}

fn unless_spent<T>(outcome: Result<T, Stop>) -> Result<Option<T>, ModelError> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Spent) => Ok(None),
        Err(Stop::Failed(fault)) => Err(fault),
    }
}
