//! Whether a text is the start of some spelling of a claimed value. Canonical JSON forgets the spaces, the escapes
//! and the order of keys that the model wrote.

use serde_json::{Map, Value};

use super::comparison::{field_of, item_of};

#[derive(Debug, PartialEq)]
pub enum Fit<'c> {
    Whole,
    /// The plainest ways to go on, each to the end of a string, number or mark.
    Start(Vec<Vec<u8>>),
    Departs(Departure<'c>),
}

/// The innermost value in which a text leaves the claim.
#[derive(Debug, Default, PartialEq)]
pub struct Departure<'c> {
    pub field: String,
    pub claimed: Option<&'c Value>,
    /// Where the text's own value starts. None if it ends a list early.
    pub own_start: Option<usize>,
}

pub fn fit<'c>(claim: &'c Value, text: &[u8]) -> Fit<'c> {
    let mut reader = Reader { text, at: 0 };
    match reader.value(claim, "") {
        Ok(()) => Fit::Whole,
        Err(Unread::Ends(sequels)) => Fit::Start(sequels),
        Err(Unread::Departs(departure)) => Fit::Departs(departure.unwrap_or_default()),
    }
}

/// Whether `text` ends with a whole value, or the space after one, and the claim has another after it.
pub fn needs_comma(claim: &Value, text: &[u8]) -> bool {
    matches!(fit(claim, text), Fit::Start(sequels) if sequels == [b","])
}

enum Unread<'c> {
    Ends(Vec<Vec<u8>>),
    /// None until the value around the place has named itself.
    Departs(Option<Departure<'c>>),
}

type Read<'c> = Result<(), Unread<'c>>;

#[derive(Clone, Copy)]
struct Reader<'t> {
    text: &'t [u8],
    at: usize,
}

impl Reader<'_> {
    fn value<'c>(&mut self, claim: &'c Value, field: &str) -> Read<'c> {
        self.skip_space();
        let own_start = Some(self.at);
        let read = match claim {
            Value::String(string) => self.string(string),
            Value::Array(items) => self.list(items, field),
            Value::Object(fields) => self.object(fields, field),
            scalar => self.number(&scalar.to_string()),
        };
        name_departure(read, || Departure { field: field.to_owned(), claimed: Some(claim), own_start })
    }

    fn list<'c>(&mut self, items: &'c [Value], field: &str) -> Read<'c> {
        self.mark("[")?;
        for (index, item) in items.iter().enumerate() {
            let field = item_of(field, index);
            if self.next_mark() == Some(b']') {
                return Err(Unread::Departs(Some(Departure { field, claimed: Some(item), own_start: None })));
            }
            if index > 0 {
                self.mark(",")?;
            }
            self.value(item, &field)?;
        }
        let has_comma = self.next_mark() == Some(b',');
        let own_start = Some(self.at + usize::from(has_comma));
        name_departure(self.mark("]"), || Departure { field: item_of(field, items.len()), claimed: None, own_start })
    }

    fn object<'c>(&mut self, fields: &'c Map<String, Value>, field: &str) -> Read<'c> {
        self.mark("{")?;
        let mut unread: Vec<_> = fields.keys().collect();
        while !unread.is_empty() {
            if unread.len() < fields.len() {
                self.mark(",")?;
            }
            let name = unread.remove(self.one_of(&unread)?);
            self.mark(":")?;
            self.value(&fields[name], &field_of(field, name))?;
        }
        self.mark("}")
    }

    /// The index of the key that comes next.
    fn one_of<'c>(&mut self, names: &[&String]) -> Result<usize, Unread<'c>> {
        self.skip_space();
        let mut sequels = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let mut ahead = *self;
            match ahead.string(name) {
                Ok(()) => {
                    *self = ahead;
                    return Ok(index);
                }
                Err(Unread::Ends(more)) => sequels.extend(more),
                Err(Unread::Departs(_)) => {}
            }
        }
        Err(if sequels.is_empty() { Unread::Departs(None) } else { Unread::Ends(sequels) })
    }

    fn number<'c>(&mut self, digits: &str) -> Read<'c> {
        self.literal(digits.as_bytes())?;
        if self.rest().first().is_some_and(u8::is_ascii_digit) { Err(Unread::Departs(None)) } else { Ok(()) }
    }

    fn string<'c>(&mut self, string: &str) -> Read<'c> {
        self.literal(b"\"")?;
        for (offset, character) in string.char_indices() {
            if self.rest().is_empty() {
                let json = Value::from(&string[offset..]).to_string();
                return Err(Unread::Ends(vec![json.as_bytes()[1..].to_vec()]));
            }
            self.character(character)?;
        }
        self.literal(b"\"")
    }

    fn character<'c>(&mut self, character: char) -> Read<'c> {
        match self.rest() {
            [b'"', ..] => Err(Unread::Departs(None)),
            [b'\\', b'u', ..] => self.unicode_escape(character),
            [b'\\', ..] => match short_escape(character) {
                Some(letter) => self.literal(&[b'\\', letter]),
                None => self.unicode_escape(character),
            },
            _ => self.literal(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }

    fn unicode_escape<'c>(&mut self, character: char) -> Read<'c> {
        let escape: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        let written = self.rest()[..escape.len().min(self.rest().len())].to_ascii_lowercase();
        Reader { text: &written, at: 0 }.literal(escape.as_bytes())?;
        self.at += escape.len();
        Ok(())
    }

    fn mark<'c>(&mut self, mark: &str) -> Read<'c> {
        self.skip_space();
        self.literal(mark.as_bytes())
    }

    fn next_mark(&mut self) -> Option<u8> {
        self.skip_space();
        self.rest().first().copied()
    }

    fn literal<'c>(&mut self, bytes: &[u8]) -> Read<'c> {
        if self.rest().starts_with(bytes) {
            self.at += bytes.len();
            return Ok(());
        }
        Err(bytes.strip_prefix(self.rest()).map_or(Unread::Departs(None), |sequel| Unread::Ends(vec![sequel.to_vec()])))
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }
}

fn name_departure<'c>(read: Read<'c>, here: impl FnOnce() -> Departure<'c>) -> Read<'c> {
    match read {
        Err(Unread::Departs(None)) => Err(Unread::Departs(Some(here()))),
        read => read,
    }
}

fn short_escape(character: char) -> Option<u8> {
    const ESCAPES: [(char, u8); 8] = [
        ('"', b'"'),
        ('\\', b'\\'),
        ('/', b'/'),
        ('\x08', b'b'),
        ('\x0c', b'f'),
        ('\n', b'n'),
        ('\r', b'r'),
        ('\t', b't'),
    ];
    ESCAPES.into_iter().find(|(escaped, _)| *escaped == character).map(|(_, letter)| letter)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_start_of_every_spelling_fits() {
        let claim = json!({"a": ["é\"\n𝄞/", 12], "b": {}, "c": []});
        let spellings = [
            claim.to_string(),
            format!("{claim:#}"),
            r#"{ "c" : [ ] , "b":{}, "\u0061": ["\u00E9\u0022\n\ud834\uDD1E\/" , 12 ] }"#.to_owned(),
        ];
        for spelling in spellings.iter().map(String::as_bytes) {
            assert_eq!(fit(&claim, spelling), Fit::Whole);
            assert!((0..spelling.len()).all(|end| matches!(fit(&claim, &spelling[..end]), Fit::Start(_))));
        }
    }

    #[test]
    fn a_departure_names_the_innermost_value() {
        let claim = json!({"jobs": [{"title": "Cook", "years": 1}], "tags": ["a", "b"]});
        let departure = |text: &str| match fit(&claim, text.as_bytes()) {
            Fit::Departs(found) => json!([found.field, found.claimed, found.own_start.map(|start| &text[start..])]),
            fits => panic!("{text} gave {fits:?}"),
        };
        assert_eq!(departure(r#"{"jobs": [{"title": "Cooking"#), json!(["jobs[0].title", "Cook", "\"Cooking"]));
        assert_eq!(departure(r#"{"jobs": [{"title": "Co""#), json!(["jobs[0].title", "Cook", "\"Co\""]));
        assert_eq!(departure(r#"{"jobs": [{"years": 12"#), json!(["jobs[0].years", 1, "12"]));
        assert_eq!(departure(r#"{"tags": ["a"]"#), json!(["tags[1]", "b", null]));
        assert_eq!(departure(r#"{"tags": ["a", "b", "c"#), json!(["tags[2]", null, " \"c"]));
    }
}
