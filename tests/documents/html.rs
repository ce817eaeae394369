//! Web pages with one trait each.

use crate::lines_of;

fn page(rules: &str, body: &str) -> Vec<String> {
    lines_of(format!("<!DOCTYPE html><title>Tab</title><style>{rules}</style>{body}").as_bytes())
}

#[test]
fn headings_lists_and_tables_keep_their_shape() {
    let body = "<h1>Ann\n Lee</h1><h2>Work</h2><h3>Clerk</h3><ul><li><p>Filed &amp; <b>sent</b></p><li>Typed</ul>
        <h2>Study</h2><table><tr><td>2015<td>BSc<br>Hull</table>";
    let seen = ["# Ann Lee", "## Work", "### Clerk", "- Filed & sent", "- Typed", "## Study", "2015⇥BSc", "Hull"];
    assert_eq!(page("", body), seen);
}

#[test]
fn what_stands_side_by_side_is_one_line() {
    let rules = ".row { display: flex } .tag { padding: 0 6px } .date { float: right }";
    let body = "<div class=row><div>Clerk</div><div>2019</div></div><p>Typist<span class=date>2015</span></p>
        <p><span class=tag>SAP</span><span class=tag>MS Excel</span></p><p><span>Jo</span><span>ined</span></p>";
    assert_eq!(page(rules, body), ["Clerk⇥2019", "Typist⇥2015", "SAP⇥MS Excel", "Joined"]);
}

#[test]
fn a_date_that_floats_before_its_entry_joins_the_entrys_first_line() {
    let body =
        "<div style=float:right>Leeds<br>2019 - 2024</div><p>Clerk<p>Mills<div><i style=float:left>2025</i></div>";
    assert_eq!(page("", body), ["Clerk⇥Leeds⇥2019 - 2024", "Mills", "2025"]);
}

#[test]
fn only_what_a_wide_window_shows_is_read() {
    let rules = "table { table-layout: fixed } .no, .wide { display: none } .dark { background: #123; color: white }
        @media (min-width: 600px) { .wide { display: block } } @media print { p { display: none } }";
    let body = "<p class=no>a<p hidden>b<p style='color:#fff'>c<p style='font-size:0'>d<p style='opacity:0'>e</p>
        <p style='color:transparent'>h<p style='color:rgba(0, 0, 0, 0)'>i</p><script>f</script><!-- g --><p class=wide>Wide<p class=dark>Dark";
    assert_eq!(page(rules, body), ["Wide", "Dark"]);
}

#[test]
fn a_page_names_its_own_encoding() {
    assert_eq!(
        lines_of(b"<html><meta http-equiv=Content-Type content='text/html; charset=windows-1250'>\xa3\xf3d\x9f"),
        ["Łódź"]
    );
    assert_eq!(
        lines_of("<h1>Łódź</h1>\n<p>Just a part of a page</p>\n".as_bytes()),
        ["# Łódź", "Just a part of a page"]
    );
}
