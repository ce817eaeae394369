//! Objects and arrays.

use anyhow::Result;
use serde_json::json;

use super::{Converter, compose::schema};
use crate::profile::{
    json::{Json, Keywords},
    keywords::{self, MAX_ITEMS, Place},
};

/// For a list without a bound. So many small objects fit a first version's budget.
const DEFAULT_MAX_ITEMS: usize = 5;

impl Converter<'_> {
    pub(super) fn object(&mut self, keywords: &Keywords, place: &Place) -> Result<Option<Keywords>> {
        let given = keywords.get("properties").and_then(Json::as_object).filter(|properties| !properties.is_empty());
        let extra = keywords.get("additionalProperties");
        let is_closed = extra.is_some_and(|extra| extra.as_bool() == Some(false));
        if given.is_none() && !is_closed {
            return self.map(extra.unwrap_or(&json!(true).into()), place).map(Some);
        }
        if extra.is_some() && !is_closed {
            self.changed(place, "fields besides its `properties` are not allowed");
        }
        self.guide.hint(place, "an object");
        let wanted = keywords::required(keywords);
        let (mut properties, mut required) = (Keywords::new(), Vec::new());
        for (name, property) in given.into_iter().flatten() {
            let (place, is_required) = (place.field(name), wanted.contains(&name.as_str()));
            match self.schema(property, &place)? {
                Some(converted) => _ = properties.insert(name.clone(), Json::Object(converted)),
                None if is_required => return Ok(None),
                None => continue,
            }
            if is_required {
                required.push(name);
            } else if self.nullable.contains(&place.to_string()) {
                // The engine puts optional fields last, where a model tends to close the object and lose them.
                self.changed(&place, r#"it is required, since "" already says that there is none"#);
                required.push(name);
            } else {
                self.guide.hint(&place, "left out");
            }
        }
        let mut object =
            schema([("type", json!("object")), ("additionalProperties", json!(false)), ("required", json!(required))]);
        object.insert("properties".into(), Json::Object(properties));
        Ok(Some(object))
    }

    fn map(&mut self, values: &Json, place: &Place) -> Result<Keywords> {
        self.guide.hint(place, "an object with any names");
        let mut map = schema([("type", json!("object")), ("additionalProperties", json!(false))]);
        if let Some(values) = self.schema(values, &place.field("*"))? {
            map.insert("additionalProperties".into(), Json::Object(values));
        }
        Ok(map)
    }

    pub(super) fn array(&mut self, keywords: &Keywords, place: &Place) -> Result<Option<Keywords>> {
        // Draft 7, which Zod 3 writes, has a tuple's schemas under `items`.
        if let Some(items) = keywords::list(keywords, "prefixItems").or_else(|| keywords::list(keywords, "items")) {
            return self.tuple(items, keywords, place);
        }
        let min_items = keywords::count(keywords, "minItems").unwrap_or(0);
        let Some(item) = self.schema(keywords.get("items").unwrap_or(&json!(true).into()), &place.item(None))? else {
            self.guide.hint(place, "[]");
            return Ok((min_items == 0).then(|| schema([("const", json!([]))])));
        };
        let max_items = self.upper_bound("maxItems", keywords, DEFAULT_MAX_ITEMS.max(min_items), MAX_ITEMS, place);
        self.guide.hint(place, format!("a list of at most {max_items}"));
        let mut list = schema([("type", json!("array")), ("maxItems", json!(max_items))]);
        if min_items > 0 {
            list.insert("minItems".into(), json!(min_items).into());
        }
        list.insert("items".into(), Json::Object(item));
        Ok(Some(list))
    }

    fn tuple(&mut self, items: &[Json], keywords: &Keywords, place: &Place) -> Result<Option<Keywords>> {
        if keywords::count(keywords, "maxItems") != Some(items.len()) {
            self.changed(place, format!("the tuple has exactly {} items", items.len()));
        }
        self.guide.hint(place, format!("a list of exactly {}", items.len()));
        let mut converted = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let Some(item) = self.schema(item, &place.item(Some(index)))? else { return Ok(None) };
            converted.push(Json::Object(item));
        }
        let mut tuple =
            schema([("type", json!("array")), ("minItems", json!(items.len())), ("maxItems", json!(items.len()))]);
        tuple.insert("prefixItems".into(), Json::Array(converted));
        Ok(Some(tuple))
    }

    /// The schema's own bound if the engine takes it, else the limit, or `default` where there is none.
    pub(super) fn upper_bound(
        &mut self,
        keyword: &str,
        keywords: &Keywords,
        default: usize,
        limit: usize,
        place: &Place,
    ) -> usize {
        match keywords::count(keywords, keyword) {
            Some(bound) if bound <= limit => bound,
            Some(_) => {
                self.changed(place, format!("`{keyword}` is lowered to {limit}, the most that the engine takes"));
                limit
            }
            None => {
                self.changed(
                    place,
                    format!("`{keyword}` is set to {default}, where the answer stops; raise it if need be"),
                );
                default
            }
        }
    }
}
