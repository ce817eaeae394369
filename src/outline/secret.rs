//! Where a policy's secret, such as the writer's name, may stand.

use super::{
    Span,
    clauses::Clause,
    offer::Offer,
    page::Page,
    weights,
    withheld::{is_letter_spaced, matches},
};
use crate::profile::schema::{Secret, folded_words};

/// The secret is looked for in so many loose units at the start of the text, and in so many at its end.
const OPENING_UNITS: usize = 32;
const SIGNATURE_UNITS: usize = 6;
/// A form may state the secret in parts.
const MAX_STATEMENTS: usize = 4;
const MAX_TITLE_LINES: usize = 2;
const MAX_TITLE_WORDS: usize = 5;
const MAX_SECRET_CHARS: usize = 60;
const MAX_OFFERS: usize = 6;

/// Withholds what is the secret whatever the model says: what a form states, the text's title, and the words of
/// its first line that an address repeats. Returns whether that settles the question.
pub fn withhold_evident_secret(page: &mut Page, secret: &Secret) -> bool {
    let text = page.text;
    let end = page.units.get(page.opening()).map_or(text.len(), |unit| unit.span.start);
    let stated = secret.stated.iter().flat_map(|pattern| matches(&pattern.0, &text[..end]));
    let mut found: Vec<_> = stated.take(MAX_STATEMENTS).map(|span| text[span].to_owned()).collect();
    let mut is_settled = !found.is_empty();

    let titles = titles(page);
    for &at in &titles {
        let line = page.content(at);
        let is_short = line.split_whitespace().count() <= MAX_TITLE_WORDS;
        let is_name = !secret.never.occur_in(line) && !secret.never.occur_in(&line.replace(' ', ""));
        let clauses = page.clauses(at);
        if is_name && is_letter_spaced(line) {
            found.push(line.to_owned());
        } else if let Some(first) = clauses.first().filter(|_| is_name && is_short && page.units[at].rank == 1) {
            found.push(text[first.span.clone()].to_owned());
            is_settled |= secret.shape.0.is_match(&text[first.span.clone()]) && page.is_echoed_in_address(line);
        }
        let words = clauses.iter().flat_map(|clause| folded_words(&text[clause.span.clone()]));
        found.extend(words.filter(|word| is_short && page.is_echoed_in_address(word) && !secret.never.has(word)));
    }
    found.iter().for_each(|name| page.keep_secret(name));
    is_settled
}

/// The text's first line, its top headings and its letter-spaced lines, of those that open no section.
fn titles(page: &Page) -> Vec<usize> {
    /// A name may be set on two lines. A text with more top headings uses them for something else.
    const MAX_TOP_HEADINGS: usize = 2;
    let loose = || (0..page.units.len()).filter(|at| page.is_loose(*at) && page.units[*at].topic.is_none());
    let mut titles: Vec<_> = loose().filter(|at| page.units[*at].rank == 1).take(MAX_TOP_HEADINGS).collect();
    let is_spaced = |at: &usize| is_letter_spaced(page.content(*at));
    titles.extend(loose().take(OPENING_UNITS).filter(|at| *at == 0 || is_spaced(at)));
    titles.sort_unstable();
    titles.dedup();
    titles
}

/// The phrases that may be the secret, heaviest first, then the offer of none. Also the units that hold them.
/// It is called before anything is withheld, since the secret's own words are among them.
pub fn secret_offers(page: &Page, secret: &Secret) -> (Vec<Offer>, Vec<usize>) {
    let opening = page.opening();
    let unlisted = |at: &usize| !page.units[*at].section.is_dated(page.properties);
    // After a side column, the secret may be set like a heading.
    let is_echoed_heading = |at: usize| page.units[at].is_heading && page.is_echoed_in_address(page.content(at));
    let start = (0..page.units.len())
        .filter(unlisted)
        .filter(|at| *at < opening || page.is_loose(*at) || is_echoed_heading(*at));
    let start = start.filter(|at| *at <= opening || !page.units[*at].has_range()).take(OPENING_UNITS);
    let signature = (page.units.len().saturating_sub(SIGNATURE_UNITS)..page.units.len()).filter(unlisted);
    let mut units: Vec<_> = start.chain(signature).collect();
    units.sort_unstable();
    units.dedup();

    let mut found = Vec::<(usize, Offer)>::new();
    let mut is_first = true;
    for at in units {
        for span in phrases(page, at, secret) {
            let phrase = phrase_at(page, &span);
            let is_confirmed = page.units[at].rank == 1 || page.is_echoed_in_address(&phrase);
            let is_at_top = page.is_loose(at) && at <= opening;
            let by_place = match is_at_top {
                true if !page.text[span.clone()].contains(',') && std::mem::take(&mut is_first) => 1.0,
                true => weights::SECRET_LATER,
                // A phrase under a heading, such as the skill "Product Strategy", needs the model's word for it.
                false if page.is_loose(at) || is_confirmed => weights::NO_SECRET / 2.0,
                false => continue,
            };
            let weight =
                if is_confirmed { by_place.max(weights::SECRET_LATER) * weights::SECRET_CONFIRMED } else { by_place };
            found.push((at, Offer { text: phrase, weight, span: Some(span) }));
        }
    }
    found.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    found.truncate(MAX_OFFERS);
    let (mut units, mut offers): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    units.sort_unstable();
    units.dedup();
    offers.push(Offer::unquoted(String::new(), weights::NO_SECRET));
    (offers, units)
}

fn is_one_word_each(page: &Page, family: &Clause, given: &Clause) -> bool {
    [family, given].iter().all(|clause| !page.text[clause.span.clone()].contains(' '))
}

fn phrase_at(page: &Page, span: &Span) -> String {
    page.text[span.clone()].replace(", ", " ").replace('\n', " ")
}

/// The phrases of a unit that have the secret's shape, the longest of each first.
fn phrases(page: &Page, at: usize, secret: &Secret) -> Vec<Span> {
    let unit = &page.units[at];
    let quotes =
        page.clauses(at).into_iter().flat_map(|clause| page.quotes(clause.span, unit.is_sentence, MAX_SECRET_CHARS));
    let mut spans: Vec<_> = quotes.filter(|quote| quote.is_phrase()).map(|quote| quote.span).collect();
    // A given name may stand above the family name.
    let is_one_word = |at: usize| !page.units[at].is_heading && page.content(at).chars().all(char::is_alphabetic);
    if at + 1 < page.units.len() && is_one_word(at) && is_one_word(at + 1) {
        spans.push(unit.content.start..page.units[at + 1].content.end);
    }
    // The family name may come first, with a comma.
    if at < MAX_TITLE_LINES
        && page.content(at).contains(',')
        && let [family, given] = &page.clauses(at)[..]
        && given.follows_closely
        && is_one_word_each(page, family, given)
    {
        spans.push(family.span.start..given.span.end);
    }
    spans.retain(|span| {
        let phrase = phrase_at(page, span);
        secret.shape.0.is_match(&phrase) && !secret.never.occur_in(&phrase)
    });
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    spans
}
