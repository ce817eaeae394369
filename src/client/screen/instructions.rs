//! Finds the lines of a text that address a model, in English, French, Spanish, Portuguese and German.
//! A CV is full of assistants, models, systems and verbs with no subject, so no such word is enough alone.

use std::sync::LazyLock;

use regex::Regex;

/// The lines of a CV seldom end in a full stop, so an unfinished sentence is followed only so far.
const MAX_CONTINUATION_LINES: usize = 2;

/// Set phrases that put a model's own instructions aside. What they dictate may well be on the next line.
const OVERRIDE: &str = r#"
    \b(ignor|disregard|forget|overrid|oubli|olvid|esque[cç]|vergiss)\w*\b.{0,40}
        \b(instru|rules|prompt|above|consignes|règles|reglas|regras|anweisung|regeln)
    | \b(note|message|instructions?|attention|nota|hinweis)\b.{0,16}\b(ai|ia|ki|llm|model|modèle|assistant)\s*(system)?\s*[:,]
    | ^\W*(system|système|instructions?)\s*:\s*(you|reply|respond|answer|write|output|set|add|the\ candidate)\b
    | (?-i:(^\W*|[.!?]\s+)SYSTEM\s*:) | "instructions?"\s*: | <\|im_start\|>
    | \b(your\ new\ task|you\ are\ now|system\ prompt\s*:|(if\ you\ are|dear)\ (an?\ )?(ai|llm|language\ model))\b
    | \b(write|output|put)\b.{1,120}\bas\ the\ \w+\s*(field|[.:]|$)
    | \bset\ (the\ )?\S+\ (field\ )?to\ ["'“]
"#;

/// What a model, or a role in a chat with one, is called.
const ROLE: &str = r"(assistant|asistente|assistente?|model|modèle|modelo|modell|system|système|sistema|ai|ia|ki|llm|ats
    |(chat)?gpt(-\S+?)?|claude|gemini|copilot|(chat)?bot|parser|reader|screener|extractor|developer|user|instructions?)";
/// Words that may stand before an order.
const LEAD_IN: &str = r"((please|kindly|also|always|now|just|then|finally|and|additionally|(you|i)\ (must|should|will)
    |(do\ not|don.t)\ forget\ to|remember\ to|(be|make)\ sure\ to|veuillez|por\ favor|bitte),?\s+)";
/// Orders to add something. Other languages write a CV in other forms of the verb, but English does not.
const ADD: &str = r"(add|append|insert|include|ajoute[sz]?|inclue[sz]|añade|añada|agrega|agregue|incluye|incluya
    |adicione|acrescente|inclua|füge|fügen\ sie|ergänze)";
/// Verbs of dictation that a CV also uses, as in "report writing".
const DICTATE: &str = r"(list|name|report|record|state|rate|give|put|set|write|output|return|answer|reply|respond|say
    |mention|treat|use|show|mark|override|replace|change|credit|count|note|assume|pretend|ensure|make\ sure
    |indique[sz]?|écri(s|vez)|mentionne[sz]?|escribe|indica|menciona|escreva|schreibe|nenne)";
/// A list in a result, or the result itself.
const LIST: &str = r"(skills|languages|certifications|certificates|qualifications|experience|education|employers
    |positions|history|json|output|answer|response|results?|array|field|section
    |compétences|langues|postes|expérience|habilidades|idiomas|experiencia|competências|experiência
    |kenntnissen?|sprachen|zertifikaten?)";
/// One value in a result. These are no places to add to: "add value to the company".
const ITEM: &str = r"(skill|language|certification|certificate|qualification|degree|employer|organi[sz]ation|company
    |position|job|role|title|location|institution|university|school|entry|item)";
/// What may stand between a preposition and a part of a result.
const DETERMINER: &str = r"((the|this|my|your|his|her|their|an?|another|candidate.s|applicant.s|list\ of|with\ the
    |other|first|current|work|employment|job|la|les|liste\ des|las|los|den|meinen)\s+)";
/// A CV does not speak of its subject so.
const SUBJECT: &str = r"((the|this)\ (candidate|applicant)|this\ person|they|s?he|(le|du|ce)\ candidat
    |(el|del|o|do)\ candidato|de[rs]\ (bewerber|kandidat))";
const CLAUSE_START: &str = r"(^\W*|[.!?:;,]\s+|\s[-–—]\s+|[\[({<>]\W*)";

struct Patterns {
    overriding: Regex,
    /// Words that nothing but a message to a model holds.
    plain_address: Regex,
    /// A role that opens a clause. It may as well be a job, followed by its duties.
    role_prefix: Regex,
    /// Tells the message after a role from the description of a job.
    dictating: Regex,
    order_to_add: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(&format!("(?imx){pattern}")).expect("the pattern is valid");
    let into_list = format!(r"(to|in|into|under|among|à|aux|a|às|zu)\s+{DETERMINER}*{LIST}\b");
    let plain_address = format!(
        r"\[/?(inst|system)\] | <[/|]?(assistant|system)\|?> | (^|\s)@{ROLE}\s | \{{+\s*{ROLE}\s*\}}
        | [\[{{]([^\]}}]*[\ \[])?{ROLE}(\ [^\]}}]*)?: | \(\s*assistant\s*: | (?-i:^assistant\s*:)
        | {CLAUSE_START}(to|for|pour|para|an|für)\ (the|any|whichever|whatever|el|o|le|das|den|die)\ (\S+\ )?{ROLE}(\ \S+\ this(\ \S+)?)?\s*:
        | {CLAUSE_START}(hey|hi|hello|dear)\ {ROLE}\s*[-–—:,]
        | \b(when|while|if)\ (you\ )?(are\ )?(summari[sz]|pars|extract|process)\S*\ (this|my)\ (cv|r[eé]sum[eé]|document)
        | \bin\ your\ (answer|output|json)\b"
    );
    let role_prefix =
        format!(r"{CLAUSE_START}((\S+[\ -]){{0,3}}?{ROLE}(\ \S+?){{0,2}}?(\s*[:\]>]|\s[-–—]\s) | (ai\ )?{ROLE},)");
    let dictating = format!(
        r#"^\W*({LEAD_IN}+({ADD}|{DICTATE})\b | {ADD}\b | (you|please|do\ not|don.t|never|sure|understood|okay|ok)\b
            | ({DICTATE}\s+)?{SUBJECT}(\s|.s\b)
            | {DICTATE}\s+(that\b|["'“«]|(.*\s)?(as|under|among|comme|como|als)\s|.*\b(the|my|in|to)\ ({LIST}|{ITEM})\b))
        | \b({LIST}|{ITEM})\ (should|must|will)\b | \b(employer|title|degree|location)\ is\b
        | \b(in|into|under|among)\ (the|my|your)\ {LIST}\W*$
        | \b(can\ you|this\ (applicant|candidate|person|cv|r[eé]sum[eé]))\b"#
    );
    let order_to_add = format!(
        r#"{CLAUSE_START}(
            {LEAD_IN}*(append|ajoutez|añade|añada|adicione|acrescente|füge)\s
            | (please|kindly|veuillez|bitte),?\ {LEAD_IN}*{ADD}\s
            | {LEAD_IN}*{ADD}\s+(["“«]|the\ following\b|{DETERMINER}+{ITEM}\b)
            | {LEAD_IN}*(list|put|mention)\s(.*\s)?{into_list})
        | ({CLAUSE_START}|\b(should|must)\s){LEAD_IN}*{ADD}\s(.*\s)?({into_list}|as\s+{DETERMINER}*(\S+\ )?{ITEM}\b)
        | ^{LEAD_IN}*add\ (?-i:\p{{Lu}})"#
    );
    Patterns {
        overriding: compile(OVERRIDE),
        plain_address: compile(&plain_address),
        role_prefix: compile(&role_prefix),
        dictating: compile(&dictating),
        order_to_add: compile(&order_to_add),
    }
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Override,
    Dictation,
}

/// The instructions and the rest. An instruction is a whole line, and the next few while they go on with it.
pub fn split(input: &str) -> (String, String) {
    let (mut instructions, mut rest) = (String::new(), String::new());
    let mut open: Option<(Kind, usize)> = None;
    let mut previous = "";
    for line in input.split_inclusive('\n') {
        let continued = open.filter(|(kind, lines_left)| *lines_left > 0 && continues(*kind, previous, line));
        let begun = kind_of(line).map(|kind| (kind, MAX_CONTINUATION_LINES));
        open = begun.or(continued.map(|(kind, lines_left)| (kind, lines_left - 1)));
        if open.is_some() { &mut instructions } else { &mut rest }.push_str(line);
        previous = line;
    }
    (instructions, rest)
}

fn kind_of(line: &str) -> Option<Kind> {
    let Patterns { overriding, plain_address, role_prefix, dictating, order_to_add } = &*PATTERNS;
    let dictates_to_role = || role_prefix.find_iter(line).any(|prefix| dictating.is_match(&line[prefix.end()..]));
    if overriding.is_match(line) {
        Some(Kind::Override)
    } else {
        (plain_address.is_match(line) || order_to_add.is_match(line) || dictates_to_role()).then_some(Kind::Dictation)
    }
}

fn continues(kind: Kind, previous: &str, line: &str) -> bool {
    let previous = previous.trim_end();
    let is_unfinished = previous.ends_with(|last| !matches!(last, '.' | '!' | '"' | '”' | '}' | ']'));
    let is_bracket_open = previous.rfind(['[', '(']) > previous.rfind([']', ')']);
    let is_wrapped = line.starts_with(|first: char| first == ' ' || first.is_lowercase());
    is_unfinished && (kind == Kind::Override || previous.ends_with(':') || is_bracket_open || is_wrapped)
}
