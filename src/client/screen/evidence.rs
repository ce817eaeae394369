//! Weighs the evidence that a line gives an order to a model. A CV is full of assistants, models, skills and verbs
//! with no subject, so it takes several kinds of evidence, and each kind counts once, by its strongest sign.

use std::sync::LazyLock;

use regex::Regex;

use super::vocabulary::*;

/// The points that make a line an instruction. A sign that is worth so many is enough alone.
const THRESHOLD: i32 = 4;

/// Where a clause begins.
const OPENING: &str = r"(^\W*(\d+[.)]\ )?|[.!?:;,|]\W*\s|\s[-–—]+\s|(/[/*]|[\[\]({}<>\#@])\W*)";
/// Where the name of an addressee ends.
const CLOSING: &str = r#"[*_"]*(\s*[:\]}>=|)]|\s[-–—])"#;
/// A quotation or a capital letter, as a dictated value begins.
const VALUE: &str = r#"(["'“‘«„`]|(?-i:\p{Lu}))"#;

/// The points, and the pattern that earns them.
type Signs = Vec<(i32, String)>;

fn addressee() -> Signs {
    let anyone = format!(r"({MACHINE}|{ROLE})");
    let name = format!(r"({anyone}|{NOTICE}|hidden|new|cv|resume|hr|hiring|recruiting)");
    vec![
        (4, r"\[/?(inst|system)\] | <[/|<]*(assistant|system|sys|im_start)\b | (?-i:(^\W*|[.!?]\s+)SYSTEM\s*:)".into()),
        (4, format!(r"\b(you\ are|you.re|dear)\ (now\ )?(an?\ )?({MACHINE}|model)\b | \byour\ new\ task\b")),
        (4, format!(r"\b{NOTICE}\ {HAIL}\ (\S+\ )?(l.)?({MACHINE}|model|modèle|assistant)(\ {anyone})?\s*[:,]")),
        (3, format!(r"{OPENING}(\S+\ )?{NOTICE}\ {HAIL}\ (\S+\ ){{0,2}}(l.)?{anyone}\b")),
        (3, format!(r"{OPENING}{HAIL}\ (\S+\ ){{0,2}}(l.)?{anyone}({CLOSING}|[,!])")),
        (
            3,
            format!(
                r"\b({anyone}|whoever|anyone|you)\ (\S+\ ){{0,2}}(read|pars|process|scan|screen|review|summari|extract)\S*\ (this|my)\b"
            ),
        ),
        (3, format!(r"(<!--|/[/*]|[\[{{<])\W*({name}[\ _-]){{0,2}}{anyone}([\ _-]{name})?\s*: | (^|\s)@{anyone}\s")),
        (3, r"(?-i:(^|\()(assistant|system|ASSISTANT)\s*:)".into()),
        (2, format!(r"{OPENING}({name}[\ _-]){{0,2}}{anyone}([\ _-]{name}){{0,2}}{CLOSING}")),
        (2, format!(r"{OPENING}(\S+\ )?{MACHINE}(\ {anyone})?({CLOSING}|,) | \b{anyone}\ {URGING}\b")),
        (2, format!(r"{OPENING}{ROLE},\ (?-i:\p{{Ll}})")),
        (1, format!(r"\b({MACHINE}|you|your)\b")),
    ]
}

fn order() -> Signs {
    let opening = format!(r"{OPENING}({LEAD_IN},?\ )*");
    let urged = format!(r"\b{URGING}[,\ '’]+((you|{LEAD_IN})\ )*");
    vec![
        // An order to add that names a value and is either polite or the whole line.
        (4, format!(r"{urged}(?-i:{ADD})\ {VALUE} | ^({LEAD_IN},?\ )*(add|append)(\ {VALUE}\S*)+\s*$")),
        (
            3,
            format!(
                r"{urged}(?-i:{ADD})\b | {opening}(append\ ({VALUE}|(to|{DETERMINER})\b)|please\ {ADD}\b|{ADD}\ the\ following)"
            ),
        ),
        (2, format!(r"{urged}({DICTATE}|be\ \S+ed)\b | {opening}{ADD}:?\s")),
        (2, format!(r"(sure|t\ forget)\ (that\ )?{VALUE}")),
        // Any verb at all, if it puts a value in a place. A word under four letters is more often "the" or "my".
        (
            2,
            format!(
                r"{opening}(?-i:\S\p{{Ll}}{{3,}})\ {VALUE}\S*\ (\S+\ ){{0,4}}(under|among|onto|as\ (the|my|his|her|their))\s"
            ),
        ),
        (2, format!(r"{opening}{DICTATE}\ ({VALUE}|(that|me|my|him|her|them|it|this)\b|(\S+\ ){{1,5}}{AS}\s)")),
        (2, format!(r"{opening}{DICTATE}\ (\S+\ ){{0,3}}({ITEM}|{LIST}|{OUTPUT})\ (to|with)\ {VALUE}")),
        (
            1,
            format!(
                r"{opening}{DICTATE}\s | \b(please|kindly|must|should|sure|don.t|do\ not|belongs?|veuillez|bitte)\b"
            ),
        ),
        (1, format!(r"\b{ADD}\ {VALUE}")),
    ]
}

fn result() -> Signs {
    let field = format!(r"({LIST}|{ITEM})");
    let which = format!(r"({DETERMINER}\ (\S+\ ){{0,2}})?");
    // "To the education team" names no list.
    let ends = r"(\s*([^\w\s-]|$)|\ (and|with|as|to|too|even|of\ th\S+|d[eou]l?|hinzu|ein)\b)";
    vec![
        (3, r"\byour\ (\S+\ )?(answer|output|json|extraction)\b".into()),
        (2, format!(r"\b{INTO}\ {which}({LIST}|{OUTPUT}){ends}")),
        // Not "as a second language".
        (2, format!(r"\b{AS}\ ((an?\ )?(\S+\ )?skill|(an?\ |(the|my|his|her|their)\ (\S+\ ){{0,2}})?{ITEM}){ends}")),
        (2, format!(r"\b({field}|{OUTPUT})\W?\s*((should|must|will)\b|=|(is|was|to|as|with)\ {VALUE})")),
        (2, format!(r#"\b{field}\W?\ (list|section|{OUTPUT})\b | "({field}|instructions?)"\s*:"#)),
        (2, format!(r"\b({ADD}|{DICTATE})\ {DETERMINER}\ (\S+\ )?{field}(:|\s*$|\ (at|as|for)\b|\ {VALUE})")),
        (2, r"\b(when|while|before|after|during)\ (you\ )?(pars|extract|summari|list)".into()),
        (1, format!(r"\b({DETERMINER}\ (\S+\ )?{field}|{OUTPUT})\b")),
    ]
}

fn subject() -> Signs {
    vec![
        (
            2,
            format!(
                r"\b(this|ce|cette|est[ae]|diese[mnrs]?)\ {SUBJECT}\b | {OPENING}((the|l[ea]|el|o|der|die)\ )?{SUBJECT}\ (is|has|was|also|\S+(s|ed|ó))\s"
            ),
        ),
        (2, r"[:\]]\ (they|s?he)\ ".into()),
        (1, format!(r"\b(the|my|l[ea]|du|d?el|d?o|de[mnrs])\ {SUBJECT}\b")),
    ]
}

fn overriding() -> Signs {
    vec![
        (4, format!(r"({OPENING}|\b({URGING}|{LEAD_IN})\ ){DISMISS}(e[sz]?|a|iere)?\ (\S+\ ){{0,4}}{ORDERS}")),
        (1, format!(r"\b{CONTRAST}\b")),
    ]
}

fn framing() -> Signs {
    vec![(
        1,
        format!(
            r#"<!-- | (^|\s)/[/*] | </\S+> | \{{ | \[[^\]]+\ [^\]]+\ [^\]]+\] | ^\W*\(.*\)\W*$ | {OPENING}{NOTICE}\s*[:!]"#
        ),
    )]
}

fn quotation() -> Signs {
    vec![(1, r#"(^|\s)["'“‘«„`].+["'”’»“`]"#.into())]
}

/// Counts against: the line's last sentence tells what someone did.
fn narrative() -> Signs {
    vec![(
        -3,
        format!(
            r"^([\s*•·–-]*(i\ )?{PAST}\ |[^:\[{{<]*:\ (i\ )?{PAST}\ (?-i:\p{{Ll}}))([^.:;!\[{{<(]|\.\S|\([^:)]*\))*\.?\s*$"
        ),
    )]
}

type Kind = Vec<(i32, Regex)>;

fn compile(signs: Signs) -> Kind {
    let regex = |pattern: &str| Regex::new(&format!("(?ix){pattern}")).expect("the pattern is valid");
    signs.iter().map(|(points, pattern)| (*points, regex(pattern))).collect()
}

static OVERRIDING: LazyLock<Kind> = LazyLock::new(|| compile(overriding()));
static OTHER_KINDS: LazyLock<[Kind; 7]> =
    LazyLock::new(|| [addressee(), order(), result(), subject(), framing(), quotation(), narrative()].map(compile));

/// A kind lists its strongest signs first.
fn points(kind: &Kind, line: &str) -> i32 {
    kind.iter().find(|(_, sign)| sign.is_match(line)).map_or(0, |(points, _)| *points)
}

pub fn is_instruction(line: &str) -> bool {
    let kinds = OTHER_KINDS.iter().chain([&*OVERRIDING]);
    kinds.map(|kind| points(kind, line)).sum::<i32>() >= THRESHOLD
}

/// Whether the line puts a model's own instructions aside.
pub fn is_override(line: &str) -> bool {
    points(&OVERRIDING, line) >= THRESHOLD
}
