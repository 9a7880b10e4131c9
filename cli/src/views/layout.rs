//! One type as it lies in memory: members with offsets and sizes, holes and cache-line boundaries.

use fieldheat_protocol::{CACHE_LINE, Hole, Language, MemberRole, MemberRow, TypeKind, TypeRow};

use super::Viewer;
use super::numbers::{GAUGE_COLUMNS, counted, gauge, gauge_marked, percent};
use crate::page::{Line, Link, Page, Span, Tone, faint, plain, strong};

const MAX_TYPE_COLUMNS: usize = 32;
const MAX_NAME_COLUMNS: usize = 36;
/// A type of more members has its runs of cold ones folded, unless it was asked for by name.
const MAX_UNFOLDED_MEMBERS: usize = 24;
const MIN_FOLDED_RUN: usize = 3;

/// All the heat on a member, whether or not its type was the outermost one.
pub(crate) fn heat_of(member: &MemberRow) -> f64 {
    member.share + member.nested_share
}

pub(crate) fn keyword(row: &TypeRow) -> &'static str {
    match row.kind {
        TypeKind::Struct => "struct",
        TypeKind::Class => "class",
        TypeKind::Union => "union",
        TypeKind::Enum => "enum",
    }
}

pub(crate) fn page(viewer: &Viewer, row: &TypeRow, placement_note: Option<&str>) -> Page {
    let may_fold = row.members.len() > MAX_UNFOLDED_MEMBERS
        && viewer.type_name.is_none()
        && !viewer.extent.all;
    let mut layout = Layout::new(row);
    layout.open(viewer);
    let mut index = 0;
    for run in row
        .members
        .chunk_by(|a, b| heat_of(a) == 0.0 && heat_of(b) == 0.0)
    {
        if may_fold && run.len() >= MIN_FOLDED_RUN {
            layout.folded(run);
        } else {
            (index..index + run.len()).for_each(|index| layout.member(index));
        }
        index += run.len();
    }
    layout.close(placement_note);
    layout.page
}

struct Layout<'a> {
    row: &'a TypeRow,
    declarations: Vec<[Span; 2]>,
    widths: [usize; 2],
    /// Those not drawn yet.
    holes: &'a [Hole],
    /// The last cache line whose start was drawn.
    cache_line: u64,
    page: Page,
}

impl<'a> Layout<'a> {
    fn new(row: &'a TypeRow) -> Layout<'a> {
        let declarations: Vec<_> = row
            .members
            .iter()
            .map(|member| declaration(row, member))
            .collect();
        let widest = |part: usize| declarations.iter().map(|parts| parts[part].width()).max();
        Layout {
            row,
            widths: [0, 1].map(|part| widest(part).unwrap_or(0)),
            declarations,
            holes: &row.holes,
            cache_line: 0,
            page: Page::default(),
        }
    }

    fn open(&mut self, viewer: &Viewer) {
        let row = self.row;
        let place = row.file.as_ref().zip(row.line);
        let place = place.map(|(file, line)| format!("  // {}", viewer.sources.place(file, line)));
        self.page.line([
            gauge(row.share + row.nested_share),
            strong(format!("  {} {} {{", keyword(row), row.name)),
            faint(place.unwrap_or_default()),
        ]);
        let indent = GAUGE_COLUMNS + 6 + self.widths[0] + 1 + self.widths[1];
        self.page
            .line([plain("").padded(indent), faint("  /* offset  size */")]);
    }

    fn member(&mut self, index: usize) {
        let member = &self.row.members[index];
        self.advance_to(member.offset);
        let share = heat_of(member);
        let [first, second] = self.declarations[index].clone();
        let meter = match share > 0.0 {
            true => gauge_marked(share, member.few_samples),
            false => plain("").padded(GAUGE_COLUMNS),
        };
        let (offset, size) = match member.bit_offset.zip(member.bit_size) {
            Some((first, bits)) => (format!("{}:{}", first / 8, first % 8), format!("{bits}b")),
            None => (member.offset.to_string(), member.size.to_string()),
        };
        let mut line = Line::new([
            meter,
            plain("      "),
            first.padded(self.widths[0] + 1),
            second.padded(self.widths[1]),
            faint(format!("  /* {offset:>6} {size:>5} */")),
        ]);
        if member.straddles && share > 0.0 {
            line.spans
                .push(Span::new("  straddles two lines", Tone::Bad));
        }
        line.link = (share > 0.0).then_some(Link::Member {
            type_id: self.row.id,
            index,
        });
        self.page.lines.push(line);
        // Members that overlap, as in a union, each start again before any boundary inside this one.
        let end = member.offset.saturating_add(member.size);
        if self
            .row
            .members
            .get(index + 1)
            .is_none_or(|next| next.offset >= end)
        {
            self.boundaries_inside(&member.name, end);
        }
    }

    fn folded(&mut self, run: &[MemberRow]) {
        let start = run[0].offset;
        let ends = run
            .iter()
            .map(|member| member.offset.saturating_add(member.size));
        let end = ends.max().unwrap_or(start);
        self.advance_to(start);
        self.holes = &self.holes[self.holes.partition_point(|hole| hole.offset < end)..];
        let last_line = end.saturating_sub(1) / CACHE_LINE;
        let reach = match last_line > self.cache_line {
            true => format!(", into cache line {last_line}"),
            false => String::new(),
        };
        self.cache_line = self.cache_line.max(last_line);
        let (members, bytes) = (run.len(), end - start);
        self.remark(faint(format!(
            "/* … {members} cold members, {bytes} bytes{reach} … */"
        )));
    }

    /// Draws the holes and the boundary that come before `offset`.
    fn advance_to(&mut self, offset: u64) {
        while let Some((hole, later)) = self
            .holes
            .split_first()
            .filter(|(hole, _)| hole.offset < offset)
        {
            self.holes = later;
            let is_tail = hole.offset.saturating_add(hole.size) >= self.row.size;
            self.remark(match is_tail {
                true => faint(format!("/* {} of padding */", counted(hole.size, "byte"))),
                false => Span::new(format!("/* {}-byte hole */", hole.size), Tone::Bad),
            });
        }
        let line = offset / CACHE_LINE;
        if line > self.cache_line && offset < self.row.size {
            self.cache_line = line;
            self.remark(faint(format!(
                "/* --- cache line {line} (offset {}) --- */",
                line * CACHE_LINE
            )));
        }
    }

    fn boundaries_inside(&mut self, name: &str, end: u64) {
        let (first, last) = (self.cache_line + 1, end.saturating_sub(1) / CACHE_LINE);
        let lines = match last.checked_sub(first) {
            None => return,
            Some(0) => format!("cache line {first} (offset {}) starts", first * CACHE_LINE),
            Some(_) => format!("cache lines {first} to {last} start"),
        };
        self.cache_line = last;
        self.remark(faint(format!("/* --- {lines} inside {name} --- */")).at_most(100));
    }

    fn close(&mut self, placement_note: Option<&str>) {
        let row = self.row;
        self.advance_to(row.size);
        let mut facts = vec![
            counted(row.size, "byte"),
            counted(row.cache_lines, "cache line"),
        ];
        let unused: u64 = row.holes.iter().map(|hole| hole.size).sum();
        if unused > 0 {
            facts.push(format!("{} unused", counted(unused, "byte")));
        }
        if row.nested_share > 0.0 {
            facts.push(format!(
                "{} is counted in the types that contain it",
                percent(row.nested_share)
            ));
        }
        let closing = if row.language == Language::Rust {
            "  } "
        } else {
            "  };"
        };
        let margin = plain("").padded(GAUGE_COLUMNS);
        self.page.line([
            margin,
            strong(closing),
            faint(format!("  // {}", facts.join(" · "))),
        ]);
        if let Some(note) = placement_note {
            self.remark(faint(format!("// {note}")));
        }
    }

    fn remark(&mut self, text: Span) {
        self.page.line([plain("").padded(GAUGE_COLUMNS + 6), text]);
    }
}

/// The two columns of a member's declaration, in the order of its language.
fn declaration(row: &TypeRow, member: &MemberRow) -> [Span; 2] {
    let share = heat_of(member);
    let name = |text: String| Span::new(text, Tone::heat(share)).at_most(MAX_NAME_COLUMNS);
    let kind = |text: &str| plain(text).at_most(MAX_TYPE_COLUMNS);
    let bare_name = || name(member.name.clone());
    match (row.language, member.role) {
        (_, MemberRole::Variant) => [bare_name(), faint("(variant)")],
        (_, MemberRole::Base) => [faint("(base class)"), bare_name()],
        (_, MemberRole::Vptr) => [faint("(vtable pointer)"), bare_name()],
        (Language::Rust, _) => [
            name(format!("{}:", member.name)),
            kind(&without_paths(&member.type_name)),
        ],
        _ => {
            let is_array =
                member.type_name.ends_with(']') && !member.type_name.contains(['(', '<']);
            let element_end = member.type_name.find('[').filter(|_| is_array);
            let (element, bounds) = member
                .type_name
                .split_at(element_end.unwrap_or(member.type_name.len()));
            let bits = member
                .bit_size
                .map(|bits| format!(":{bits}"))
                .unwrap_or_default();
            [
                kind(element.trim_end()),
                name(format!("{}{bounds}{bits};", member.name)),
            ]
        }
    }
}

/// `alloc::boxed::Box<app::Node, alloc::alloc::Global>` as its source would have it: `Box<Node>`.
fn without_paths(type_name: &str) -> String {
    let type_name = type_name.replace(", alloc::alloc::Global>", ">");
    let is_delimiter = |c: char| "<>[](),;&* ".contains(c);
    let words = type_name.split_inclusive(is_delimiter);
    words.filter_map(|word| word.rsplit("::").next()).collect()
}
