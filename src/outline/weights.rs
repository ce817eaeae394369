//! Every weight with which the layout tilts a decision, and its reason. The model's probability for a choice is
//! multiplied by the choice's weight, so a model that is sure enough overrules any of them. 1 is neutral.

/// A choice that weighs less than this share of the heaviest is not put to the model. Asking costs a step.
pub const NEGLIGIBLE: f32 = 0.0005;

// Where a quotation starts and ends. The edges of a clause weigh 1.

/// "Head of Sales" is more often one name than two.
pub const BREAK_AT_LINK: f32 = 0.15;
/// In a sentence, small words are all that sets a name off.
pub const BREAK_AT_LINK_IN_SENTENCE: f32 = 0.8;
/// A change of case, or two plain words, may end a name where a mark is missing.
pub const BREAK_BETWEEN_WORDS: f32 = 0.02;
/// Capitalised words in a row are one name, unless an entry has nothing else to fill its fields with.
pub const BREAK_IN_NAME: f32 = 0.004;
/// In a sentence, for each sign that a quotation runs on beyond a name, such as a third word without a capital.
pub const LOOSE_WORD_IN_SENTENCE: f32 = 0.3;
/// An entry with a clause for each field has no need to break a name, and is spared the steps of asking.
pub const NEEDLESS_BREAK: f32 = 0.05;
/// Against that, a title often ends with its hint, and only a change of font may part it from the employer.
pub const BREAK_AFTER_HINT: f32 = 25.0;
/// A comma or dash usually parts two fields, or a name and its town.
pub const JOINED_CLAUSES: f32 = 0.02;
/// "Bachelor, Physics" is one value when the entry's other field is plainly elsewhere.
pub const JOINED_BESIDE_SIBLING: f32 = 1.0;
/// A clause of nothing but hints, such as "Inc." or "Bachelor", belongs to its neighbour.
pub const JOINED_TO_HINT: f32 = 20.0;

// Which words of an entry fill which field.

/// A word of the field's `x-hints`. A sibling's hint divides by as much.
pub const HINT: f32 = 6.0;
/// A form's label or a table's header names the field outright. Any other label divides by as much.
pub const LABEL: f32 = 50.0;
/// Entries under one heading share a layout. This is for a place where all others have the field.
pub const SAME_PLACE: f32 = 5.0;
/// The entry before it had the field in the same place.
pub const PLACE_AS_BEFORE: f32 = 3.0;
/// For each unused clause before it: names come first, and towns, grades and tags after them.
pub const LATER_CLAUSE: f32 = 0.4;
/// Brackets hold remarks.
pub const BRACKETED: f32 = 0.2;
/// One of the policy's `remarks`, such as a place.
pub const REMARK: f32 = 0.04;
/// Names start with a capital, and descriptions go on without one.
pub const NO_CAPITAL: f32 = 0.15;
/// A clause after a comma, where another line could hold the field: that is where towns and teams stand.
pub const AFTER_COMMA: f32 = 0.4;
/// A word that the first field may not hold, such as "at", more often parts the fields than stands in one.
pub const ACROSS_FIELDS: f32 = 0.1;
/// A line next to an entry's own may have been parted from it by mistake.
pub const NEARBY_LINE: f32 = 0.1;
/// An entry that lacks the top line of the one before it shares that line, as roles share an employer.
pub const SHARED_LINE: f32 = 2.0;
/// If it has as many clauses all the same, it may only be set otherwise.
pub const SHARED_LINE_DESPITE_OWN: f32 = 0.6;
/// An entry with as many lines as the one before it seldom shares one.
pub const UNSHARED_LINE: f32 = 0.003;
/// An entry's only clause, with the hint of another field only, leaves the first empty: a school without a degree.
pub const SIBLINGS_CLAUSE: f32 = 0.01;
/// An entry nearly always states each field.
pub const EMPTY_FIELD: f32 = 0.01;
/// After a year and a dash, a number or an unknown word is more often a remark than an end.
pub const DOUBTFUL_END: f32 = 0.05;

// Which list an entry belongs to. The list that its heading names weighs 1.

/// Another list than the heading names.
pub const AGAINST_HEADING: f32 = 0.0005;
/// A list that has a heading of its own elsewhere.
pub const OUTSIDE_OWN_SECTION: f32 = 0.05;
/// For each field whose hints the entry holds, and once more for the first field, which says what an item is.
pub const ENTRY_HINT: f32 = 4.0;
/// No list, for a period under a list's heading.
pub const REFUSE_PERIOD: f32 = 0.005;
/// No list, for a lone date under a list's heading or a period under none.
pub const REFUSE_DATE: f32 = 0.1;
/// No list, for lines without a date among dated ones, or for a lone date under no heading.
pub const REFUSE_UNDATED: f32 = 4.0;
/// No list, for a date in passing, such as a date of birth, or a sentence with no date.
pub const REFUSE_IN_PASSING: f32 = 30.0;
/// No list, when one of `otherHints` or `otherHeadings` says so, and no hint of a list says otherwise.
pub const REFUSE_AS_HINTED: f32 = 2000.0;

// Whether a text with no known heading is of the profile's subject. Refusing it weighs 1.

/// With no period, it is more often a note or a letter.
pub const SUBJECT_WITHOUT_PERIOD: f32 = 0.1;
/// Refusing a text by mistake loses all of it.
pub const SUBJECT_WITH_PERIOD: f32 = 3.0;
/// For each period that has the hint of an item beside it.
pub const SUBJECT_ENTRY: f32 = 10.0;

// What stands under an unknown heading. Nothing that the schema asks for weighs 1.

/// A property that no known heading has claimed must be somewhere.
pub const SECTION_MISSING: f32 = 0.9;
/// A property seldom has two sections.
pub const SECTION_REPEATED: f32 = 0.03;
/// A line that only may be a heading more often goes on with the section.
pub const SECTION_CONTINUES: f32 = 2.0;
/// One of the heading's words is known, or the lines under it hold `otherSectionHints`.
pub const HEADING_WORD: f32 = 30.0;
/// The lines under it hold the hints of a list's first field or, for an `x-listed` one, are short and have no date.
pub const SECTION_HINT: f32 = 3.0;

// The items of a list, as odds against passing one over.

/// A short clause that opens a line under the list's heading.
pub const ITEM_OPENS_LINE: f32 = 6.0;
/// A later clause, which may be a remark on the first.
pub const ITEM_IN_LINE: f32 = 1.5;
/// The same where the list has a line for each item, as with a certificate and its issuer.
pub const ITEM_AFTER_ITEM: f32 = 0.005;
/// A part of a sentence, or a line under no heading of the list.
pub const ITEM_IN_PROSE: f32 = 0.7;
/// Several words of a row of tags that only spaces part, against one.
pub const LONGER_TAG: f32 = 0.1;
/// The least weight of ending a list, so that the model can always refuse the rest.
pub const END_OF_LIST: f32 = 0.02;

// A single value, such as a town. Leaving it empty weighs 1, since that beats a wrong one.

/// Its label or heading is there.
pub const VALUE_LABELLED: f32 = 20.0;
/// It stands beside contact details, or is the first of two names with a comma between.
pub const VALUE_IN_CONTEXT: f32 = 2.0;
/// It is on a line next to contact details.
pub const VALUE_NEAR_CONTACTS: f32 = 0.7;
/// Any other phrase of the opening.
pub const VALUE_ALONE: f32 = 0.2;

// The secret. The first phrase of its shape weighs 1.

pub const SECRET_LATER: f32 = 0.2;
/// It is the text's title, or an address repeats one of its words.
pub const SECRET_CONFIRMED: f32 = 60.0;
/// A text nearly always names its writer at the top, and a phrase at the end is more often something else.
pub const NO_SECRET: f32 = 0.01;

// Where an entry starts. These are points that add up, and the line with the most is taken.

/// It is marked as a heading, and the line above is not.
pub const START_AT_HEADING: f32 = 4.0;
/// It is the first line of its section.
pub const START_OF_SECTION: f32 = 4.5;
/// It opens with the date, and names follow that.
pub const START_AT_DATE: f32 = 1.0;
/// A gap is above it.
pub const START_AFTER_GAP: f32 = 2.0;
/// A description is above it, which ends the entry before.
pub const START_AFTER_DESCRIPTION: f32 = 2.0;
/// It is as far above its date as the start of the section's first entry is.
pub const START_AT_SAME_DISTANCE: f32 = 2.5;
/// It is set like the start of the section's first entry.
pub const START_LOOKS_ALIKE: f32 = 1.0;
/// Taken off for each gap or sentence between it and the date, beyond those of the section's first entry.
pub const START_INTERRUPTED: f32 = 1.75;
