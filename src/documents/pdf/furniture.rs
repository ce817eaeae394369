//! Drops page numbers and running headers and footers, which would land in the middle of an entry.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use super::spans::Span;
use crate::documents::layout::has_year;

/// The share of a page's height, at its top and at its foot, in which they stand.
const EDGE: f64 = 0.125;
/// They stand apart from the body by more than its lines do from each other.
const MIN_CLEARANCE_EM: f64 = 1.7;

static SMALL_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9]{1,3}(?-u:\b)").expect("the pattern is valid"));

pub fn remove(spans: Vec<Span>, page_heights: &[f64]) -> Vec<Span> {
    let mut alike = HashMap::<_, Vec<&[Span]>>::new();
    for page in spans.chunk_by(|a, b| a.page == b.page) {
        let height = page_heights[page[0].page];
        let blocks: Vec<_> = page.chunk_by(|a, b| b.baseline - a.baseline <= MIN_CLEARANCE_EM * a.em()).collect();
        let [top, .., foot] = blocks[..] else { continue };
        if top.iter().all(|span| span.baseline < height * EDGE) {
            alike.entry((Edge::Top, pattern(top))).or_default().push(top);
        }
        if foot.iter().all(|span| span.baseline > height * (1.0 - EDGE)) {
            alike.entry((Edge::Foot, pattern(foot))).or_default().push(foot);
        }
    }
    let mut dropped = HashSet::new();
    for ((edge, pattern), blocks) in alike {
        for block in &blocks {
            // The first header and the last footer may be the only place of the name or the address.
            let kept = match edge {
                Edge::Top => block[0].page == 0,
                Edge::Foot => block[0].page + 1 == page_heights.len() && pattern.contains('@'),
            };
            if !kept && (blocks.len() > 1 || holds_page_number(block, &pattern, page_heights.len())) {
                dropped.extend(block.iter().map(|span| (span.page, span.order)));
            }
        }
    }
    spans.into_iter().filter(|span| !dropped.contains(&(span.page, span.order))).collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Edge {
    Top,
    Foot,
}

/// The block's text, whichever page it is on.
fn pattern(block: &[Span]) -> String {
    let mut texts: Vec<_> = block.iter().map(|span| SMALL_NUMBER.replace_all(span.text(), "#")).collect();
    texts.sort();
    texts.concat()
}

/// Whether it is only a number, or ends in the page's number and the count of pages.
fn holds_page_number(block: &[Span], pattern: &str, pages: usize) -> bool {
    let only_number = (1..=2).contains(&pattern.matches('#').count()) && !pattern.contains(char::is_alphanumeric);
    let own = [(block[0].page + 1).to_string(), pages.to_string()];
    let counts_pages = |span: &Span| {
        let numbers = SMALL_NUMBER.find_iter(span.text()).map(|found| found.as_str());
        span.text().ends_with(&own[1]) && !has_year(span.text()) && numbers.eq(&own)
    };
    only_number || !pattern.contains('@') && block.iter().any(counts_pages)
}
