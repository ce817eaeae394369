//! No model can find a position that the rules do not propose.

use mbongo_worker::{
    eval::{Case, text::similar},
    outline::{self, Candidates, EntryFields, Offer, Page, Precedent, Section, Sorter, weights::NEGLIGIBLE},
    profile::schema::{Node, Property},
};
use serde_json::Value;

use crate::{CAREER, cases, samples};

/// The index of `experience` in the schema.
const POSITIONS: usize = 0;

/// The offer that is most like `wanted`, of those that are heavy enough to be put to the model.
fn offer_of(offers: Vec<Offer>, wanted: &str) -> Option<Offer> {
    let heaviest = offers.iter().map(|offer| offer.weight).fold(0.0, f32::max);
    let asked = offers.into_iter().filter(|offer| offer.weight >= heaviest * NEGLIGIBLE);
    let alike = asked.filter(|offer| offer.text == wanted || similar(&offer.text, wanted));
    alike.min_by_key(|offer| offer.text.len().abs_diff(wanted.len()))
}

/// Whether a model that knew the label could write it for this entry.
fn can_write(fields: &mut EntryFields, properties: &[Property], label: &Value) -> bool {
    properties.iter().all(|property| {
        let wanted = label[&property.name].as_str().unwrap();
        match fields.settled(property) {
            Some(settled) => settled == wanted,
            None => {
                offer_of(fields.offers(property.text().unwrap()), wanted).inspect(|offer| fields.take(offer)).is_some()
            }
        }
    })
}

/// The labelled positions whose title, employer and period no entry offers.
fn unreachable(case: &Case) -> Vec<Value> {
    let policy = &CAREER.policy;
    let text = outline::reflow(&case.text, policy);
    let mut page = Page::new(&text, &CAREER.properties, policy);
    let mut sorter = Sorter::new(&page);
    while let Some(doubt) = sorter.next_doubt(&mut page) {
        let positions = Section::Of(vec![POSITIONS]);
        let is_possible = doubt.options.iter().any(|(section, _)| *section == positions);
        sorter.settle(&mut page, if is_possible { positions } else { doubt.by_layout() });
    }
    let Node::Object(properties) = &*CAREER.properties[POSITIONS].list().unwrap().item else { panic!("no fields") };
    let mut labels = case.labels.expected["experience"].as_array().unwrap().clone();
    let entries = outline::entries(&page);
    let mut precedent: Option<Precedent> = None;
    for index in 0..entries.len() {
        let written = labels.iter().enumerate().find_map(|(at, label)| {
            let mut fields = EntryFields::new(&page, &entries, index, POSITIONS, precedent.as_ref());
            can_write(&mut fields, properties, label).then(|| (at, fields.into_precedent()))
        });
        if let Some((at, next)) = written {
            labels.remove(at);
            precedent = next;
        }
    }
    labels
}

fn assert_proposed(cases: &[Case], least_percent: usize) {
    let count_labels = |case: &Case| case.labels.expected["experience"].as_array().unwrap().len();
    let all: usize = cases.iter().map(count_labels).sum();
    let describe = |case: &Case| {
        unreachable(case).iter().map(|label| format!("{}: {label}", case.file.display())).collect::<Vec<_>>()
    };
    let missed: Vec<_> = cases.iter().flat_map(describe).collect();
    assert!(
        all > 0 && 100 * (all - missed.len()) >= least_percent * all,
        "{} of {all}:\n{}",
        missed.len(),
        missed.join("\n")
    );
}

#[test]
fn every_position_of_the_traits_is_proposed() {
    assert_proposed(&cases("tests/reader/traits"), 100);
}

#[test]
fn nearly_every_position_of_the_plain_texts_is_proposed() {
    assert_proposed(&cases("eval/cv/tune"), 96);
}

#[test]
#[ignore = "needs other projects' sample CVs, at $MBONGO_CV_SAMPLES"]
fn every_position_of_the_published_samples_is_proposed() {
    assert_proposed(&samples(), 100);
}
