use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::profile::schema::{
    Policy, Schema,
    testing::{career, seeded},
};

static SCHEMA: LazyLock<Schema> = LazyLock::new(career);

fn policy() -> &'static Policy {
    &SCHEMA.policy
}

fn periods(line: &str) -> String {
    let show =
        |period: Period| format!("{}..{}", period.start, period.end.map(|end| end.to_string()).unwrap_or_default());
    dates::periods(line, 0..line.len(), &policy().calendar).into_iter().map(show).collect::<Vec<_>>().join(" ")
}

/// A page whose unknown headings the layout alone has sorted.
fn sorted(text: &str) -> Page<'_> {
    let mut page = Page::new(text, &SCHEMA.properties, policy());
    let mut sorter = Sorter::new(&page);
    while let Some(doubt) = sorter.next_doubt(&mut page) {
        sorter.settle(&mut page, doubt.by_layout());
    }
    page
}

/// The words of the lines that name each entry, without its date.
fn heads(text: &str) -> Vec<String> {
    let text = &reflow(text, policy());
    let page = sorted(text);
    let head = |entry: &Entry| {
        let clauses = entry.head.iter().flat_map(|at| page.clauses(*at));
        clauses.map(|clause| &text[clause.span]).collect::<Vec<_>>().join(" ")
    };
    entries(&page).iter().map(head).collect()
}

fn phrases<'t>(page: &Page<'t>, max_chars: usize) -> Vec<&'t str> {
    let clauses =
        (0..page.units.len()).flat_map(|at| page.clauses(at)).filter(|clause| !page.is_form_label(clause, false));
    let quotes = clauses.flat_map(|clause| page.quotes(clause.span, false, max_chars));
    quotes.filter(|quote| quote.is_phrase()).map(|quote| &page.text[quote.span]).collect()
}

#[test]
fn periods_are_found_however_they_are_written() {
    for (line, expected) in [
        ("(2021-03 to present)", "2021-03..present"),
        ("2017-09 – 2021-02", "2017-09..2021-02"),
        ("2019-2021", "2019..2021"),
        ("2019/2021", "2019..2021"),
        ("2019–21", "2019..2021"),
        ("2011/12", "2011..2012"),
        ("2021-03", "2021-03.."),
        ("2008-09 to 2011-12", "2008-09..2011-12"),
        ("2019.03-2021.06", "2019-03..2021-06"),
        ("2019-03-15 - 2021-06-30", "2019-03..2021-06"),
        ("03/2019-06/2021", "2019-03..2021-06"),
        ("2018-03/2020", "2018..2020-03"),
        ("15.03.2019 – 30.06.2021", "2019-03..2021-06"),
        ("03/15/2019 - 06/30/2021", "2019-03..2021-06"),
        ("03/19 - 06/21", "2019-03..2021-06"),
        ("Sept. 2016 - Dec 2019 · 3 yrs", "2016-09..2019-12"),
        ("Mar '19 – Jun '21", "2019-03..2021-06"),
        ("March 3, 2019 to June 1st, 2021", "2019-03..2021-06"),
        ("June – August 2016", "2016-06..2016-08"),
        ("Summer 2016 - Spring 2018", "2016..2018"),
        ("2020 –", "2020..present"),
        ("2020 -\n", "2020..present"),
        ("2020-Present", "2020..present"),
        ("2020 - to date", "2020..present"),
        ("2022   Current   Volta", "2022..present"),
        ("| 2019 | 2021 | Clerk |", "2019..2021"),
        ("I joined in March 2012 and stayed until 2016.", "2012-03..2016"),
        ("between 2015 and 2018", "2015..2018"),
        ("De juillet 2022 à ce jour", "2022-07..present"),
        ("Du 10/08/2020 à nos jours", "2020-08..present"),
        ("de 2019 jusqu'à aujourd'hui", "2019..present"),
        ("du 1er mars 2019 au 30 juin 2021", "2019-03..2021-06"),
        ("depuis février 2021", "2021-02..present"),
        ("seit 04/2020", "2020-04..present"),
        ("desde marzo de 2018 hasta junio de 2020", "2018-03..2020-06"),
        ("out/2021 a atual", "2021-10..present"),
        ("с марта 2019 г. по настоящее время", "2019-03..present"),
        ("٢٠١٩ - حتى الآن", "2019..present"),
        ("2021 - 2017", "2017..2021"),
        ("2019年3月至今", "2019-03..present"),
        ("2016年7月－2019年2月", "2016-07..2019-02"),
        ("2019년 3월 ~ 현재", "2019-03..present"),
        ("Machi 2019 – Juni 2021", "2019..2021-06"),
        ("(Agosti 2019 – Oktoba 2021)", "2019..2021"),
        ("(2019 – sasa)", "2019.."),
        ("Manager, 2019 - 40 staff", "2019.."),
        ("Summer '16", "2016.."),
        ("'16 – '19", "2016..2019"),
        ("2019- Director", "2019..present"),
        ("Q3 2019 - Q1 2021", "2019..2021"),
        ("2019 Mar - 2021 Jun", "2019-03..2021-06"),
        ("2019 - 2021 Set designer", "2019..2021"),
        ("Intern, 2019 - Paris", "2019.."),
        ("1st March 2019 - 30th June 2021", "2019-03..2021-06"),
        ("15 de marzo de 2019 al 30 de junio de 2021", "2019-03..2021-06"),
        ("15-Mar-2019 to 30-Jun-2021", "2019-03..2021-06"),
        ("03/01/2019 - 06/30/2021", "2019-03..2021-06"),
        ("2,400 staff, ISO 9001, 12/40", ""),
    ] {
        assert_eq!(periods(line), expected, "{line}");
    }
}

#[test]
fn each_entry_gets_its_own_lines() {
    for (text, expected) in [
        ("Experience\nCook\nInn\n2019-2021\nWaiter\nPub\n2017-2019\n", ["Cook Inn", "Waiter Pub"]),
        ("Experience\n2019-2021\nCook\nInn\n2017-2019\nWaiter\nPub\n", ["Cook Inn", "Waiter Pub"]),
        ("Experience\nCook\n2019-2021\nInn\nWaiter\n2017-2019\nPub\n", ["Cook Inn", "Waiter Pub"]),
        ("Experience\n\nCook\n\nInn\n\n2019-2021\n\nWaiter\n\nPub\n\n2017-2019\n", ["Cook Inn", "Waiter Pub"]),
        ("Experience\r\n\r\nCook\r\n\r\nInn\r\n\r\n2019-2021\r\n\r\nPub\r\n\r\n2017-2019", ["Cook Inn", "Pub"]),
        ("Where I cooked\n2019-2021 Cook\nInn\n2017-2019 Waiter\nPub", ["Cook Inn", "Waiter Pub"]),
        ("Work\nCook, Inn\n2019-2021\n- Won a prize in 2020\nWaiter, Pub\n2017-2019", ["Cook Inn", "Waiter Pub"]),
        ("Cook, Inn (2019-2021); Waiter, Pub (2017-2019)", ["Cook Inn", "Waiter Pub"]),
        ("2019-2021 Cook, Inn; 2017-2019 Waiter, Pub", ["Cook Inn", "Waiter Pub"]),
        ("Work\nCook, Inn, 2019-2021\n- Soup\nProjects:\n- Pie\nWaiter, Pub, 2017-2019", ["Cook Inn", "Waiter Pub"]),
        ("Inn, 2015-2021\nChef, 2019-2021\nCook, 2015-2019", ["Inn Chef", "Cook"]),
        (
            "Work\nCook, Inn, 2019-2021\n- Won a prize (2020)\nWaiter, Pub, 2017\nmade head waiter in 2018",
            ["Cook Inn", "Waiter Pub made head waiter"],
        ),
        ("Work\nCook, Inn, Jan 2019 –\nMar 2021\nWaiter, Pub, 2017-2019", ["Cook Inn", "Waiter Pub"]),
        ("## Work\n### Inn\n### Cook\n2019-2021\n- Soup\n### Waiter\n2017-2019\n", ["Inn Cook", "Waiter"]),
        ("## Work\n### Inn\t2019-2021\n### Cook\n### Pub\t2017-2019\n### Waiter", ["Inn Cook", "Pub Waiter"]),
        (
            "## Work\nAssistant to the\t2019-2021\n  Cook\nInn\n\nWaiter\t2017-2019\nPub",
            ["Assistant to the Cook Inn", "Waiter Pub"],
        ),
        (
            "Work\nCook, Inn, 2019-2021\nRetired SQL Server 7/2000\nWaiter, Pub, 2017",
            ["Cook Inn Retired SQL Server", "Waiter Pub"],
        ),
        ("Work\nCook, Inn, 2019-2021\n- Soup\n\nPub\nWaiter\n", ["Cook Inn", "Pub Waiter"]),
        ("MBA, Uni, 2009. BA, College, 2002.", ["MBA Uni", "BA College"]),
        ("Work\nCook, Inn\nFrom: 2019\nTo: 2021\n\nWaiter, Pub\nFrom: 2017\nTo: 2019", ["Cook Inn", "Waiter Pub"]),
    ] {
        assert_eq!(heads(text), expected, "{text}");
    }
}

#[test]
fn wrapped_prose_is_joined_and_a_list_of_long_lines_is_not() {
    let prose = "I started as a storeman in a cold store, and stayed there until\r\n2011. Then I drove a truck for a firm in the port, Saltbush\r\nFreight, where I was put in charge of all the routes of the\r\nnight shift.";
    assert_eq!(reflow(prose, policy()), format!("{}\n", prose.replace("\r\n", " ")));
    let list = "janv. 2020 - déc. 2021 : Responsable comptable, Teranga Négoce\nsept. 2016 - déc. 2019 : Comptable, Cabinet Ndiaye\n";
    assert_eq!(reflow(list, policy()), list);
}

#[test]
fn periods_never_overlap() {
    assert_eq!(periods("2019 - now’ since 2020"), "2019..present 2020..");
}

#[test]
fn a_job_that_spans_two_side_jobs_is_no_total() {
    assert_eq!(heads("Director, Acme, 2015-present\nAdvisor, Beta, 2020-present\nTutor, Uni, 2015-2018").len(), 3);
}

#[test]
fn a_heading_has_only_heading_words() {
    let text = "Education\nMinistry of Education\nTools: Git\nTraining Manager\nVolunteer experience\n";
    let sections = sorted(text).units.into_iter().map(|unit| unit.topic.unwrap_or(unit.section));
    let of =
        |name: &str| Section::Of(vec![SCHEMA.properties.iter().position(|property| property.name == name).unwrap()]);
    let education = of("education");
    assert_eq!(
        sections.collect::<Vec<_>>(),
        [education.clone(), education.clone(), of("skills"), education, Section::Other]
    );
}

#[test]
fn quotations_end_at_words_and_keep_names_whole() {
    let text = "Head Chef at Harrow & Finch, St. Ives";
    let all = ["Head Chef", "Head Chef at Harrow & Finch", "Harrow & Finch", "St. Ives"];
    assert_eq!(phrases(&sorted(text), 40), all);
    let long = "Internationale Handelsgesellschaft Mitteldeutschland";
    assert_eq!(phrases(&sorted(long), 40), ["Internationale Handelsgesellschaft"]);
}

#[test]
fn a_forms_labels_cannot_be_quoted_and_a_repeated_employer_can() {
    let form = "Firm: Acme\nRole: Cook\nFirm: Inn\nRole: Baker\n";
    assert_eq!(phrases(&sorted(form), 40), ["Acme", "Cook", "Inn", "Baker"]);
    let list = "Acme: Cook, 2019\nAcme: Baker, 2015\n";
    assert!(phrases(&sorted(list), 40).contains(&"Acme"));
}

#[test]
fn a_date_in_passing_opens_no_entry() {
    let text = "I led the response to an outage in May 2017, and no train was late.\n\n\
                Experience\nCook, Inn, 2019 - 2021\no Fed the club in 2020\n\
                - Cut the waste by half in FY 2020-21.\n- Fairs in Ely (May 2020) and Hull (June 2021)\n";
    assert_eq!(heads(text), ["Cook Inn"]);
}

#[test]
fn contact_details_and_the_secret_cannot_be_quoted() {
    let text = "Zoé Marlow | zm@example.org | Tel +44 7700 900141 | example.com/in/zm | MARLOW Consulting | Zoe";
    let mut page = sorted(text);
    page.keep_secret("Zoé Marlow");
    assert_eq!(phrases(&page, 40), ["Tel", "Consulting"]);
    assert!(["call 06 39 98 12 45", "by zoe", "a@b.example"].iter().all(|value| page.withheld.is_in(value)));
    assert!(!page.withheld.is_in("Consulting"));
    assert!(["617‑555‑0142", "030/123456", "zw＠example.com"].iter().all(|value| page.withheld.is_in(value)));
    page.keep_secret("Do Le");
    assert!(page.withheld.is_in("Do Le Studio") && !page.withheld.is_in("2021 Nurse at St Mary"));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_text_gives_offers_within_their_bounds(
        pieces in prop::collection::vec(
            "20[0-2][0-9]|[01]?[0-9]|[-/.,;:()'–年月。 \t\n]|\r\n|## |- |\n  |Cook|Mar|to|since|present|aujourd|Skills|Work|é|\\PC{1,6}",
            1..60,
        ),
    ) {
        let text = reflow(&pieces.concat(), policy());
        let page = sorted(&text);
        let (entries, title) = (entries(&page), SCHEMA.properties[0].first_text().unwrap());
        for index in 0..entries.len() {
            for offer in EntryFields::new(&page, &entries, index, 0, None).offers(title) {
                prop_assert!(text.contains(&offer.text) && offer.text.chars().count() <= title.max_chars);
                prop_assert!(offer.weight > 0.0 && offer.weight.is_finite());
            }
        }
    }
}
