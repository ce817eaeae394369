//! Rows as cells. A field of an object is a column, a list of plain values is one cell, and the items of a list of
//! objects are numbered. Whatever is deeper, or has keys of its own choosing, stays JSON.

use indexmap::IndexMap;
use serde_json::Value;

use super::rows::{Export, Row};
use crate::profile::Fields;

const OWN_COLUMNS: [&str; 6] = ["file", "task_id", "outcome", "incomplete", "profile", "model"];
const LIST_SEPARATOR: &str = "; ";

pub struct Table<'a> {
    export: &'a Export,
    /// Those of the results, each with its rank.
    columns: IndexMap<String, Vec<usize>>,
}

/// A place in a result.
#[derive(Clone, Default)]
struct Column {
    path: String,
    /// The place of each step of the path among its siblings.
    rank: Vec<usize>,
    is_in_list: bool,
}

impl<'a> Table<'a> {
    /// A field that no result has still gets its column.
    pub fn of(export: &'a Export) -> serde_json::Result<Self> {
        let mut columns = IndexMap::new();
        let mut add = |column: Column| _ = columns.entry(column.name()).or_insert(column.rank);
        let mut layouts: Vec<_> = export.layouts.iter().collect();
        layouts.sort_by_key(|(digest, _)| **digest);
        for (_, layout) in layouts {
            each_column(&layout.fields, Column::default(), &mut add);
        }
        for row in &export.rows {
            each_result_cell(export, row, &mut |column, _| add(column))?;
        }
        columns.sort_by(|_, a, _, b| a.cmp(b));
        Ok(Self { export, columns })
    }

    pub fn header(&self) -> Vec<String> {
        OWN_COLUMNS.into_iter().chain(self.columns.keys().map(String::as_str)).map(String::from).collect()
    }

    pub fn cells(&self, row: &Row) -> serde_json::Result<Vec<String>> {
        let own: [String; OWN_COLUMNS.len()] = [
            row.file.clone(),
            row.task_id.map(|id| id.to_string()).unwrap_or_default(),
            row.outcome.to_string(),
            row.incomplete.join(LIST_SEPARATOR),
            row.profile.clone().unwrap_or_default(),
            row.model.clone().unwrap_or_default(),
        ];
        let mut cells = vec![String::new(); self.columns.len()];
        each_result_cell(self.export, row, &mut |column, value| {
            if let Some(index) = self.columns.get_index_of(&column.name()) {
                cells[index] = text(value);
            }
        })?;
        Ok(own.into_iter().chain(cells).collect())
    }
}

impl Column {
    fn field(&self, place: usize, name: &str) -> Self {
        // A dot in a field's own name must not pass for a step.
        let name = name.replace('.', "\\.");
        let path = if self.rank.is_empty() { name } else { format!("{}.{name}", self.path) };
        Self { path, rank: [&self.rank[..], &[place]].concat(), is_in_list: self.is_in_list }
    }

    fn item(&self, index: usize) -> Self {
        Self { is_in_list: true, ..self.field(index, &(index + 1).to_string()) }
    }

    fn name(&self) -> String {
        match self.path.as_str() {
            "" => "result".into(),
            taken if OWN_COLUMNS.contains(&taken) => format!("result.{taken}"),
            path => path.into(),
        }
    }

    /// The fields of the items, if the value here is a list whose items are numbered.
    fn numbered<'a>(&self, fields: &'a Fields) -> Option<&'a Fields> {
        fields.items.as_deref().filter(|item| fields.is_list && !item.named.is_empty() && !self.is_in_list)
    }
}

fn each_column(fields: &Fields, column: Column, found: &mut impl FnMut(Column)) {
    if let Some(item) = column.numbered(fields) {
        each_column(item, column.item(0), found);
    } else if fields.named.is_empty() {
        found(column);
    } else {
        for (place, (name, field)) in fields.named.iter().enumerate() {
            each_column(field, column.field(place, name), found);
        }
    }
}

fn each_result_cell(export: &Export, row: &Row, found: &mut impl FnMut(Column, &Value)) -> serde_json::Result<()> {
    let Some(result) = &row.result else { return Ok(()) };
    let result = serde_json::from_str(result.get())?;
    match row.job_spec.and_then(|digest| export.layouts.get(&digest)) {
        Some(layout) => each_cell(&result, &layout.fields, Column::default(), found),
        None => found(Column::default(), &result),
    }
    Ok(())
}

fn each_cell(value: &Value, fields: &Fields, column: Column, found: &mut impl FnMut(Column, &Value)) {
    match value {
        Value::Object(members) if members.keys().all(|name| fields.named.contains_key(name)) => {
            for (name, member) in members {
                let (place, _, field) = fields.named.get_full(name).expect("every name was looked up");
                each_cell(member, field, column.field(place, name), found);
            }
        }
        Value::Array(items) if let Some(item_fields) = column.numbered(fields) => {
            for (index, item) in items.iter().enumerate() {
                each_cell(item, item_fields, column.item(index), found);
            }
        }
        value => found(column, value),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.iter().any(|item| item.is_array() || item.is_object()) => {
            items.iter().map(text).collect::<Vec<_>>().join(LIST_SEPARATOR)
        }
        other => other.to_string(),
    }
}
