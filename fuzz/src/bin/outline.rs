//! Whatever the text, the reader's rules return, and offer only words of that text.
#![no_main]

use std::sync::LazyLock;

use mbongo_worker::{
    outline::{self, Candidates, EntryFields, Page, Sorter},
    profile::schema::Schema,
};

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::parse(include_str!("../../../profiles/cv-career-v3/output-schema.json")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let policy = &SCHEMA.policy;
    let text = outline::reflow(text, policy);
    let mut page = Page::new(&text, &SCHEMA.properties, policy);
    let mut sorter = Sorter::new(&page);
    while let Some(doubt) = sorter.next_doubt(&mut page) {
        sorter.settle(&mut page, doubt.by_layout());
    }
    let (entries, title) = (outline::entries(&page), SCHEMA.properties[0].first_text().unwrap());
    for index in 0..entries.len() {
        let offers = EntryFields::new(&page, &entries, index, 0, None).offers(title);
        assert!(offers.iter().all(|offer| text.contains(&offer.text)));
    }
});
