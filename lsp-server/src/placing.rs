//! Decides which definition in a buffer each profiled type is, and where its members stand.
//!
//! Types and members are matched by name, so that they are followed through any edit. A type that
//! could be a namesake's is shown nowhere.

mod rust_modules;
mod stale;
mod type_path;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use fieldheat_outline::{self as outline, Definition, ItemKind, Span};
use fieldheat_protocol::{Language, MemberRole, MemberRow, TypeRow};
use rustc_hash::FxHashMap;

use crate::source::{Document, Drift};
use crate::view::{Snapshot, View};
pub(crate) use stale::is_scalar_word;
pub(crate) use type_path::TypePath;

pub(crate) struct Placements {
    view: u64,
    pub(crate) types: Vec<PlacedType>,
    pub(crate) drift: Drift,
    /// The file may have changed since the build in ways that `drift` cannot know.
    pub(crate) doubtful: bool,
}

/// A definition with the profiled types that it gave rise to: several, if it is a template.
pub(crate) struct PlacedType {
    /// An index into the outline; `None` when a macro makes the whole type.
    pub(crate) definition: Option<usize>,
    pub(crate) name: Span,
    /// Indices into the view's types, hottest first. Never empty.
    pub(crate) rows: Vec<usize>,
    pub(crate) share: f64,
    pub(crate) members: Vec<PlacedMember>,
    /// How the source differs from the profiled build.
    pub(crate) stale: Option<String>,
    /// The fields of an enum's variant, whose total already stands on the variant.
    pub(crate) is_variant: bool,
}

pub(crate) struct PlacedMember {
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) share: f64,
    pub(crate) samples: u64,
    pub(crate) uncertain: bool,
    /// Its type's index in the view and its own in that type, hottest first. Never empty.
    pub(crate) rows: Vec<(usize, usize)>,
}

pub(crate) fn type_share(row: &TypeRow) -> f64 {
    row.share + row.nested_share
}

pub(crate) fn member_share(row: &MemberRow) -> f64 {
    row.share + row.nested_share
}

pub(crate) fn place(view: &View, document: &Document) -> Arc<Placements> {
    let mut cached = document.placements.lock();
    cached.take_if(|placements| placements.view != view.serial);
    cached
        .get_or_insert_with(|| Arc::new(place_afresh(view, document)))
        .clone()
}

/// The file and definition of one of the view's types.
pub(crate) fn locate(
    snapshot: &Snapshot,
    row: usize,
) -> Option<(Arc<Document>, Arc<Placements>, usize)> {
    let view = &snapshot.view;
    let of_type = &view.members.types[row];
    let mut files: Vec<PathBuf> = Vec::new();
    files.extend(
        of_type
            .file
            .as_deref()
            .and_then(|file| view.files.local(file))
            .map(PathBuf::from),
    );
    if of_type.language == Language::Rust {
        files.extend(rust_modules::likely_files(view, &view.type_paths[row]));
    }
    files.iter().find_map(|file| {
        let document = snapshot.document(file)?;
        let placements = place(view, &document);
        let index = placements
            .types
            .iter()
            .position(|placed| placed.rows.contains(&row))?;
        Some((document, placements, index))
    })
}

struct Placer<'a> {
    view: &'a View,
    document: &'a Document,
    drift: &'a Drift,
    doubtful: bool,
}

fn place_afresh(view: &View, document: &Document) -> Placements {
    let rust = document.language == outline::Language::Rust;
    let recorded = view.files.recorded(&document.path);
    let rows: Vec<usize> = (0..view.members.types.len())
        .filter(|&row| match &view.members.types[row] {
            row if rust => row.language == Language::Rust,
            row => row
                .file
                .as_ref()
                .is_some_and(|file| recorded.contains(file)),
        })
        .collect();
    let original = view.original(&document.path);
    let doubtful = original.as_ref().is_none_or(|original| original.doubtful);
    let drift = original
        .as_ref()
        .map(|original| Drift::between(&original.document.text, &document.text));
    let drift = drift.unwrap_or_default();
    let placer = Placer {
        view,
        document,
        drift: &drift,
        doubtful,
    };
    let mut types = if rows.is_empty() {
        Vec::new()
    } else {
        placer.place(&rows)
    };
    // Only an edited definition is worth outlining the original for.
    let built = original
        .filter(|original| !original.doubtful)
        .map(|original| original.document.clone());
    for placed in &mut types {
        let Some(definition) = placed.definition.map(|at| &document.outline().types[at]) else {
            continue;
        };
        let rows = placed.rows.iter().map(|&row| &view.members.types[row]);
        let lines = document.text.line_of(definition.span.start)
            ..=document.text.line_of(definition.span.end);
        placed.stale = match &built {
            Some(_) if !drift.touches(lines) => None,
            Some(built) => stale::since_original(built, document, definition),
            None => None,
        }
        .or_else(|| {
            rows.map(|row| stale::against_build(row, definition))
                .min()
                .flatten()
        });
    }
    Placements {
        view: view.serial,
        types,
        drift,
        doubtful,
    }
}

impl Placer<'_> {
    fn place(&self, rows: &[usize]) -> Vec<PlacedType> {
        let definitions = &self.document.outline().types;
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, definition) in definitions.iter().enumerate() {
            let aliases = definition
                .aliases
                .iter()
                .filter(|alias| **alias != definition.name);
            for name in aliases.chain([&definition.name]) {
                by_name.entry(name).or_default().push(index);
            }
        }
        let mut groups: BTreeMap<(usize, Option<usize>), (Span, Vec<usize>)> = BTreeMap::new();
        for &row in rows {
            let namesakes = by_name
                .get(self.view.type_paths[row].name())
                .map_or(&[][..], Vec::as_slice);
            let definition = self.best(row, namesakes).or_else(|| self.anonymous(row));
            let name = match definition {
                Some(index) => Some(definitions[index].name_span.clone()),
                None if namesakes.is_empty() => self.invocation(row),
                None => None,
            };
            if let Some(name) = name {
                let key = (
                    if definition.is_some() {
                        name.start
                    } else {
                        name.start + row
                    },
                    definition,
                );
                groups.entry(key).or_insert((name, Vec::new())).1.push(row);
            }
        }
        groups
            .into_iter()
            .map(|((_, definition), (name, rows))| self.sum(definition, name, rows))
            .collect()
    }

    /// Namesakes within a file are told apart by scope, then by members, then by line.
    fn best(&self, row: usize, namesakes: &[usize]) -> Option<usize> {
        let (of_type, path) = (&self.view.members.types[row], &self.view.type_paths[row]);
        let line = of_type
            .line
            .map(|line| self.drift.near(line.saturating_sub(1)));
        let ranked = namesakes.iter().filter_map(|&index| {
            let definition = &self.document.outline().types[index];
            let (found, missing) = count_members(of_type, definition);
            let same_members = missing == 0 && definition.members.len() <= found;
            let same_scope = match of_type.language {
                Language::Rust => {
                    rust_modules::is_home(self.view, self.document, path, definition, same_members)
                }
                Language::Cpp => path.scope() == definition.scope,
                Language::C | Language::Other => true,
            };
            // A macro may open a namespace out of the outline's sight, and a function's local type
            // is named without the namespaces around it.
            let plausible = of_type.language == Language::Cpp
                && missing == 0
                && (path.could_hide(&definition.scope) || definition.scope.ends_with(path.scope()));
            let recognisable = found > 0 || missing == 0 || definition.has(ItemKind::Macro);
            let distance = line
                .map(|line| line.abs_diff(self.document.text.line_of(definition.name_span.start)));
            let on_its_line = distance == Some(0) && !self.doubtful;
            ((same_scope || plausible) && recognisable).then_some((
                !on_its_line,
                !same_scope,
                missing,
                !same_members,
                distance,
                index,
            ))
        });
        ranked.min().map(|(.., index)| index)
    }

    /// A type with no name of its own goes by its members and its line.
    fn anonymous(&self, row: usize) -> Option<usize> {
        let of_type = &self.view.members.types[row];
        let line = self.drift.near(
            of_type
                .line
                .filter(|_| of_type.anonymous)?
                .saturating_sub(1),
        );
        let definitions = self.document.outline().types.iter().enumerate();
        let alike = definitions.filter(|(_, definition)| {
            let unnamed =
                definition.name.starts_with('(') || definition.aliases.contains(&definition.name);
            unnamed && count_members(of_type, definition).1 == 0
        });
        let distance = |definition: &Definition| {
            line.abs_diff(self.document.text.line_of(definition.name_span.start))
        };
        alike
            .min_by_key(|(_, definition)| distance(definition))
            .map(|(index, _)| index)
    }

    /// The line that invokes the macro which makes a whole type: all its members are declared there.
    fn invocation(&self, row: usize) -> Option<Span> {
        let of_type = &self.view.members.types[row];
        let line = self.drift.follow(of_type.line?.checked_sub(1)?)?;
        let one_line = of_type
            .members
            .iter()
            .all(|member| member.line.is_none() || member.line == of_type.line);
        let code = self.document.text.line(line).trim_start();
        let (name, _) = code.split_once('(')?;
        let is_call = name
            .trim_end()
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_');
        (one_line && is_call).then(|| self.document.text.code_span(line))
    }

    fn sum(&self, index: Option<usize>, name: Span, mut rows: Vec<usize>) -> PlacedType {
        let types = &self.view.members.types;
        let definitions = &self.document.outline().types;
        let definition = index.map(|index| &definitions[index]);
        rows.sort_by(|&a, &b| type_share(&types[b]).total_cmp(&type_share(&types[a])));
        let mut members: Vec<PlacedMember> = Vec::new();
        let mut by_name: FxHashMap<&str, usize> = FxHashMap::default();
        for &row in &rows {
            for (at, member) in types[row]
                .members
                .iter()
                .enumerate()
                .filter(|(_, m)| is_declared(m))
            {
                let span = definition.map_or(Some(name.clone()), |definition| {
                    self.span_of(definition, member)
                });
                let Some(span) = span else { continue };
                let slot = *by_name.entry(&member.name).or_insert(members.len());
                if slot == members.len() {
                    let (name, rows) = (member.name.clone(), Vec::new());
                    members.push(PlacedMember {
                        name,
                        span,
                        share: 0.0,
                        samples: 0,
                        uncertain: true,
                        rows,
                    });
                }
                let placed = &mut members[slot];
                placed.share = (placed.share + member_share(member)).min(100.0);
                placed.samples += member.samples;
                placed.uncertain &= member.few_samples || member.samples == 0;
                placed.rows.push((row, at));
            }
        }
        let heat = |&(row, at): &(usize, usize)| member_share(&types[row].members[at]);
        members
            .iter_mut()
            .for_each(|member| member.rows.sort_by(|a, b| heat(b).total_cmp(&heat(a))));
        members.sort_by_key(|member| member.span.start);
        let parent = definition.and_then(|definition| definition.parent);
        PlacedType {
            definition: index,
            name,
            share: rows
                .iter()
                .map(|&row| type_share(&types[row]))
                .sum::<f64>()
                .min(100.0),
            rows,
            members,
            stale: None,
            is_variant: parent
                .is_some_and(|parent| definitions[parent].form == outline::Form::Enum),
        }
    }

    /// A member that a macro makes stands on the invocation that the compiler named.
    fn span_of(&self, definition: &Definition, member: &MemberRow) -> Option<Span> {
        definition.find(&member.name).or_else(|| {
            let line = self.drift.near(member.line?.saturating_sub(1));
            let macros = definition
                .items
                .iter()
                .filter(|item| item.kind == ItemKind::Macro);
            let text = &self.document.text;
            let on_line =
                |span: &Span| (text.line_of(span.start)..=text.line_of(span.end)).contains(&line);
            let mut spans = macros.map(|item| item.span.clone());
            spans.clone().find(on_line).or_else(|| {
                // Without the built text there is no following the line, but one macro leaves no choice.
                spans
                    .next()
                    .filter(|_| self.doubtful && spans.next().is_none())
            })
        })
    }
}

/// Base classes, the vptr and a discriminant have no declaration in the body.
fn is_declared(member: &MemberRow) -> bool {
    matches!(member.role, MemberRole::Field | MemberRole::Variant)
}

/// How many of the profiled members the definition has, and how many it lacks.
fn count_members(row: &TypeRow, definition: &Definition) -> (usize, usize) {
    let declared = row.members.iter().filter(|member| is_declared(member));
    let found = declared
        .clone()
        .filter(|member| definition.find(&member.name).is_some())
        .count();
    (found, declared.count() - found)
}
