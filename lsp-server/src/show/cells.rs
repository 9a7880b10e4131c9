//! Cuts an object into cache lines and runs of bytes, and draws those as text.

use std::collections::BTreeSet;

use fieldheat_protocol::{CACHE_LINE, TypeRow};

use super::wording::{self, member_name};
use crate::placing::member_share;

pub(super) struct Line {
    pub(super) number: u64,
    /// How many lines before it are not drawn.
    pub(super) skipped: u64,
    pub(super) runs: Vec<Run>,
}

pub(super) struct Run {
    /// Within the line.
    pub(super) start: u64,
    pub(super) length: u64,
    /// `None` for a hole. Where members overlap, the hottest.
    pub(super) member: Option<usize>,
    /// It would fit in one line, but goes on in another.
    pub(super) straddles: bool,
}

/// At most `most` lines of an object that begins `start` bytes into one: those of `focus`, then the
/// hottest. Lines in the middle of a large member tell nothing and are left out.
pub(super) fn lines(row: &TypeRow, start: u64, focus: Option<usize>, most: usize) -> Vec<Line> {
    let heat = |index: usize| {
        if Some(index) == focus {
            f64::MAX
        } else {
            member_share(&row.members[index])
        }
    };
    let mut by_heat: Vec<usize> = (0..row.members.len()).collect();
    by_heat.sort_by(|&a, &b| heat(b).total_cmp(&heat(a)));
    let bytes = |index: usize| {
        let first = start.saturating_add(row.members[index].offset);
        first..first.saturating_add(row.members[index].size)
    };
    let ends = |index: usize| {
        [bytes(index).start, bytes(index).end.saturating_sub(1)].map(|at| at / CACHE_LINE)
    };
    let mut chosen = BTreeSet::new();
    for line in by_heat
        .iter()
        .filter(|&&index| !bytes(index).is_empty())
        .flat_map(|&index| ends(index))
    {
        if chosen.len() < most {
            chosen.insert(line);
        }
    }
    let mut next = 0;
    let draw = |number: u64| {
        let first = number * CACHE_LINE;
        let here: Vec<usize> = by_heat
            .iter()
            .copied()
            .filter(|&index| (ends(index)[0]..=ends(index)[1]).contains(&number))
            .collect();
        let mut runs: Vec<Run> = Vec::new();
        for byte in first.max(start)
            ..first
                .saturating_add(CACHE_LINE)
                .min(start.saturating_add(row.size))
        {
            let member = here
                .iter()
                .copied()
                .find(|&index| bytes(index).contains(&byte));
            match runs.last_mut().filter(|run| run.member == member) {
                Some(run) => run.length += 1,
                None => {
                    let small = member.filter(|&index| row.members[index].size <= CACHE_LINE);
                    let straddles = small.is_some_and(|index| ends(index)[0] != ends(index)[1]);
                    runs.push(Run {
                        start: byte - first,
                        length: 1,
                        member,
                        straddles,
                    });
                }
            }
        }
        let skipped = number - std::mem::replace(&mut next, number + 1);
        Line {
            number,
            skipped,
            runs,
        }
    };
    chosen.into_iter().map(draw).collect()
}

/// One character a byte: denser for hotter, `·` for a hole, `┊` where a straddling member is cut.
pub(super) fn text(row: &TypeRow, lines: &[Line]) -> String {
    const FILLS: [char; 5] = ['─', '░', '▒', '▓', '█'];
    let width = lines.last().map_or(1, |line| line.number.to_string().len());
    let mut drawn = Vec::new();
    for line in lines {
        if line.skipped > 0 {
            drawn.push(format!("{:>width$} ⋮", ""));
        }
        let mut cells = " ".repeat(line.runs.first().map_or(0, |run| run.start as usize));
        for run in &line.runs {
            let length = run.length as usize;
            let Some(member) = run.member.map(|index| &row.members[index]) else {
                cells += &"·".repeat(length);
                continue;
            };
            let fill = FILLS[usize::from(wording::heat(member_share(member)))];
            // A hot member keeps a cell of its fill, however long its name.
            let room = length.saturating_sub(if fill == FILLS[0] { 1 } else { 2 });
            let name = if room > 1 {
                wording::shortened(member_name(&member.name), room)
            } else {
                String::new()
            };
            let edge = if run.straddles && run.start == 0 {
                '┊'
            } else {
                '│'
            };
            let edge = (length > 1 || fill == FILLS[0]).then_some(edge);
            cells.extend(
                edge.into_iter()
                    .chain(name.chars())
                    .chain(std::iter::repeat(fill))
                    .take(length),
            );
        }
        let cut = line
            .runs
            .last()
            .is_some_and(|run| run.straddles && run.start > 0);
        drawn.push(format!(
            "{:>width$} {cells}{}",
            line.number,
            if cut { '┊' } else { '│' }
        ));
    }
    drawn.join("\n")
}
