//! A JSON string as far as it has been written.

#[derive(Default)]
pub struct Draft {
    pub string: String,
    pub is_closed: bool,
}

impl Draft {
    pub fn parse(json: &str, lead: &str) -> Option<Self> {
        let Some(body) = json.strip_prefix(lead) else { return lead.starts_with(json).then(Self::default) };
        let closed = format!("\"{body}\"");
        let mut strings = serde_json::Deserializer::from_str(&closed).into_iter::<String>();
        let string = strings.next()?.ok()?;
        Some(Self { string, is_closed: strings.byte_offset() < closed.len() })
    }
}
