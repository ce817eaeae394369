//! What keeps llama.cpp from turning a pattern into a grammar of the same meaning. Builds differ in what they then
//! do: refuse every request, accept any string, or enforce something else.

use regex_syntax::ast::{
    self, Ast, ClassSet, ClassSetItem, GroupKind, HexLiteralKind, Literal, LiteralKind, RepetitionKind, RepetitionRange,
};

use super::{Pattern, characters, unwritable};
use crate::profile::keywords::MAX_LENGTH;

/// Outside a class, only these may follow a backslash.
const ESCAPABLE: &str = "^$.[]()|{}*+?";
const ESCAPABLE_IN_CLASS: &str = "[]";
/// Groups and repetitions inside one another. The engine gives up at 100 groups.
const MAX_NESTING: u32 = 100;

type Checked = Result<(), String>;

pub fn obstacle(pattern: &str) -> Option<String> {
    let Some(body) = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')) else {
        return Some("it does not start with ^ and end with $".into());
    };
    match ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(body) {
        Ok(ast) => Body(body).check(&ast).err(),
        Err(error) => Some(error.kind().to_string()),
    }
}

/// A pattern without its anchors.
struct Body<'a>(&'a str);

impl Body<'_> {
    fn check(&self, ast: &Ast) -> Checked {
        match ast {
            Ast::Empty(_) => Ok(()),
            Ast::Literal(literal) if matches!(literal.kind, LiteralKind::Verbatim) && "]}".contains(literal.c) => {
                self.unknown(&literal.span)
            }
            Ast::Literal(literal) => self.literal(literal, ESCAPABLE).and_then(|()| self.writable(&literal.span)),
            Ast::Dot(span) => self.writable(span),
            Ast::ClassBracketed(class) => match &class.kind {
                ClassSet::Item(item) => self.class_item(item).and_then(|()| self.writable(&class.span)),
                ClassSet::BinaryOp(_) => self.unknown(&class.span),
            },
            Ast::Group(group) => match &group.kind {
                GroupKind::CaptureIndex(_) => self.check(&group.ast),
                GroupKind::NonCapturing(flags) if flags.items.is_empty() => self.check(&group.ast),
                _ => self.unknown(&group.span),
            },
            Ast::Repetition(repetition) => self.repetition(repetition),
            Ast::Alternation(branches) => branches.asts.iter().try_for_each(|branch| self.check(branch)),
            Ast::Concat(parts) => {
                parts.asts.windows(2).try_for_each(|pair| self.neighbours(&pair[0], &pair[1]))?;
                parts.asts.iter().try_for_each(|part| self.check(part))
            }
            Ast::Flags(_) | Ast::Assertion(_) | Ast::ClassUnicode(_) | Ast::ClassPerl(_) => self.unknown(ast.span()),
        }
    }

    fn literal(&self, literal: &Literal, escapable: &str) -> Checked {
        match literal.kind {
            LiteralKind::Verbatim | LiteralKind::HexFixed(HexLiteralKind::X | HexLiteralKind::UnicodeShort) => Ok(()),
            LiteralKind::Meta if escapable.contains(literal.c) => Ok(()),
            _ => self.unknown(&literal.span),
        }
    }

    fn class_item(&self, item: &ClassSetItem) -> Checked {
        // The engine ends a class at its first plain `]`, even where that is its first character.
        let member = |literal: &Literal| match literal.kind {
            LiteralKind::Verbatim if literal.c == ']' => self.unknown(&literal.span),
            _ => self.literal(literal, ESCAPABLE_IN_CLASS),
        };
        match item {
            ClassSetItem::Literal(literal) => member(literal),
            ClassSetItem::Range(range) => member(&range.start).and_then(|()| member(&range.end)),
            ClassSetItem::Union(union) => union.items.iter().try_for_each(|item| self.class_item(item)),
            other => self.unknown(other.span()),
        }
    }

    fn repetition(&self, repetition: &ast::Repetition) -> Checked {
        self.check(&repetition.ast)?;
        let text = self.text(&repetition.span);
        let is_split = matches!(&*repetition.ast, Ast::Literal(literal) if !literal.c.is_ascii());
        if !repetition.greedy || is_split || matches!(*repetition.ast, Ast::Repetition(_)) {
            return self.unknown(&repetition.span);
        }
        let (times, is_open) = times(repetition);
        if is_open && Pattern::parse(self.text(repetition.ast.span()))?.min_chars() == 0 {
            return Err(format!("`{text}` repeats without end what can be empty"));
        }
        if times > MAX_LENGTH || rules(&repetition.ast) >= MAX_LENGTH {
            return Err(format!("`{text}` has more than {MAX_LENGTH} repetitions"));
        }
        Ok(())
    }

    /// The engine joins an escaped character to the characters before it, and then repeats them all.
    fn neighbours(&self, before: &Ast, after: &Ast) -> Checked {
        let is_escape = |ast: &Ast| matches!(ast, Ast::Literal(literal) if literal.kind != LiteralKind::Verbatim);
        match (before, after) {
            (Ast::Literal(_), Ast::Repetition(repetition)) if is_escape(&repetition.ast) => {
                Err(format!("the engine would repeat more than `{}`", self.text(repetition.ast.span())))
            }
            _ => Ok(()),
        }
    }

    fn writable(&self, span: &ast::Span) -> Checked {
        let text = self.text(span);
        let pattern = Pattern::parse(text)?;
        let allowed = match pattern.0.kind() {
            regex_syntax::hir::HirKind::Class(class) => characters(class),
            _ => super::portable::class_of(&pattern.shortest()),
        };
        let mut unsafe_part = unwritable();
        unsafe_part.intersect(&allowed);
        if allowed.ranges().is_empty() {
            Err(format!("`{text}` matches nothing"))
        } else if unsafe_part.ranges().is_empty() {
            Ok(())
        } else {
            Err(format!("`{text}` lets the model write a quote, backslash or control character, which breaks the JSON"))
        }
    }

    fn unknown(&self, span: &ast::Span) -> Checked {
        Err(format!("the engine does not read `{}`", self.text(span)))
    }

    fn text(&self, span: &ast::Span) -> &str {
        &self.0[span.start.offset..span.end.offset]
    }
}

/// The greatest count that a repetition states, and whether it is open.
fn times(repetition: &ast::Repetition) -> (usize, bool) {
    match repetition.op.kind {
        RepetitionKind::ZeroOrOne => (1, false),
        RepetitionKind::ZeroOrMore | RepetitionKind::OneOrMore => (1, true),
        RepetitionKind::Range(RepetitionRange::AtLeast(count)) => (count as usize, true),
        RepetitionKind::Range(RepetitionRange::Exactly(count) | RepetitionRange::Bounded(_, count)) => {
            (count as usize, false)
        }
    }
}

/// At most so many rules does the engine make of a part. A repeated group may hold no more than a repetition.
fn rules(ast: &Ast) -> usize {
    match ast {
        Ast::Group(group) => 1 + rules(&group.ast),
        Ast::Repetition(repetition) => times(repetition).0 + rules(&repetition.ast),
        Ast::Alternation(branches) => branches.asts.iter().map(rules).sum(),
        Ast::Concat(parts) => parts.asts.iter().map(rules).sum(),
        _ => 0,
    }
}
