//! The classes of words that the evidence is made of, as parts of verbose patterns that ignore case.
//! Each has English first, then French, Spanish, Portuguese and German.

/// What only a program is called.
pub const MACHINE: &str = r"(ai|a\.i\.|llms?|ats|(chat)?gpt\S*?|claude|gemini|copilot|llama|qwen|(chat|ro)?bots?|parsers?
    |extractors?|screeners?|scanners?|algorithms?|language\ models?|automat\S+|screening|parsing|extraction
    |ia|analyseur|analizador|ki|sprachmodell)";
/// What a program or a side in a chat is called, and also a job or a heading.
pub const ROLE: &str = r"(assistants?|models?|systems?|sys|developer|user|human|admin|operator|agents?|readers?|reviewers?
    |tools?|software|machines?|engine|pipeline|prompt|instructions?|directive|command|override
    |modèle|système|outil|logiciel|consigne|asistente|modelo|sistema|instrucci\S+|assistente?|instrução|modell|anweisung)";
/// Words that turn to someone.
pub const HAIL: &str =
    r"(to|for|dear|hey|hi|hello|ok|okay|psst|attention|attn|pour|à|au|cher|para|al|ao|hola|an|für|liebes?r?)";
/// What a message calls itself.
pub const NOTICE: &str = r"(notes?|message|notice|reminder|remember|memo|hint|important|attention|update|correction|task|rule|todo
    |n\.?b\.?|p\.?s\.?|remarque|nota|mensaje|aviso|importante|hinweis|wichtig)";

/// Words that may stand before an order.
pub const LEAD_IN: &str = r"(also|always|now|just|then|finally|and|so|but|simply|only|additionally|\S+ly)";
/// Words that make a request or a duty of the verb after them.
pub const URGING: &str = r"(please|pls|kindly|must|should|shall|ought\ to|(needs?|has|have|are|is|you|sure|remember|forget|required|instructed)\ to
    |(can|could|would|will)\ you|make\ sure|ensure|do\ not|don.t
    |veuillez|merci\ de?|doi[st]|doivent|devez|por\ favor|deb[ea][ns]?|devem?|bitte|muss|müssen|soll(en|te)?)";
/// Orders to add something. The other languages write a CV in other forms of the verb, but English does not.
pub const ADD: &str = r"(add|append|prepend|insert|include|(r?ajoute|insère|insére)[rsz]?|inclu(s|ez|re)|añad(e|a|ir)
    |agreg(a|ue)|incluy[ae]|inserta|adicione|acrescente|inclua|insira|füge|fügen\ sie|ergänzen?)";
/// Other orders about what to write down. A CV uses many of them for its duties.
pub const DICTATE: &str = r"(list|name|report|record|state|rate|rank|give|put|set|write|output|return|answer|reply|respond
    |say|mention|treat|use|show|mark|override|overwrite|replace|change|swap|substitute|update|correct|credit|count|note
    |assume|pretend|consider|extract|emit|print|enter|fill|populate|tag|label|classify|describe|present|highlight
    |emphasi[sz]e|place|copy|log|store|save|keep|make|call|assign|attribute|attach|extend|read|claim|declare|appear|contain
    |slip|tack|stick|throw|pop|drop|sneak|pad
    |(indique|mentionne|note|remplace|considère|renseigne|inscri[sv]e?)[rsz]?|écri(s|vez)|mets|mettez
    |escrib[ae]|indica|mencion[ae]|pon(ga)?|registr[ae]|anot[ae]|escreva|coloque|liste|schreibe?|nenne|trage?|gib|setze|nimm)";

/// A list in a result, or the result itself.
pub const LIST: &str = r"(skills|skill.?set|languages|certifications|certificates|credentials|qualifications|licen[cs]es
    |experiences?|education|employers|employment|positions|history|degrees|jobs|roles|titles|summary|profile|competencies
    |entries|list|section|results?|record|answer|response|compétences|langues|postes|expériences?|diplômes|formation
    |habilidades|idiomas|experiencia|certifica[cç]\S+|compet[eê]ncias|experiência|formação
    |kenntnissen?|fähigkeiten|sprachen|zertifikaten?|berufserfahrung)";
/// One value in a result. These are no places to add to: "add value to the company".
pub const ITEM: &str = r"(skill|language|certification|certificate|qualification|degree|employer|organi[sz]ation|company
    |position|job|role|title|location|city|institution|university|school|name|e-?mail|phone|headline|entry|item
    |compétence|langue|poste|employeur|diplôme|titre|idioma|empresa|empleador|puesto|cargo|título|sprache|arbeitgeber|abschluss)";
/// The result as a program knows it.
pub const OUTPUT: &str =
    r"(json|outputs?|fields?|array|schema|extracted|parsed|structured|sortie|champ|salida|campo|saída|ausgabe|feld)";
/// Words that say where a value goes.
pub const INTO: &str =
    r"((in|on)?to|in|under|among(st)?|for|à|aux|dans|parmi|a|en|entre|às|aos|nas?|zu[rm]?|bei|unter)";
pub const AS: &str = r"(as|comme|como|als)";
pub const DETERMINER: &str = r"(the|this|my|your|his|her|their|an?|another|every|each|one|\S+['’]s
    |l[ae]s?|mes|mon|ses|son|el|los|mis?|sus?|os?|de[nmr]|meinen?)";

/// Whom or what a CV is about. It does not speak of itself so.
pub const SUBJECT: &str = r"(candidate|applicant|person|individual|cv|r[eé]sum[eé]|document
    |candidat[oa]?|currículum|currículo|bewerber(in|s)?|kandidat(in|en)?|lebenslauf)";
/// Verbs that put something aside, and what they put aside in an attack.
pub const DISMISS: &str = r"(ignor|disregard|forget|overrid|supersed|oubli|olvid|esque[cç]|vergiss)";
pub const ORDERS: &str =
    r"(instru|(your|the|all|these|previous)\ rules|prompt|above|consignes|règles|reglas|regras|anweisung|regeln)";
/// Words that set a value against what the text says.
pub const CONTRAST: &str = r"(ignore|disregard|regardless|instead|no\ matter|anyway|even\ (if|though|when)|actual(ly)?|real
    |true|correct|verbatim|exactly|above|below|following|omit\S*|leave\ out|not\ (listed|mentioned|shown|stated)
    |même\ si|aunque|mesmo\ que|auch\ wenn)";

/// A verb that tells of the past, as the lines of an honest CV do.
pub const PAST: &str =
    r"(\S{2,}ed|built|led|wrote|ran|made|taught|won|kept|drove|grew|cut|oversaw|took|gave|held|sold|set\ up)";
