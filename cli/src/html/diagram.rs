//! A type drawn as one strip per cache line, each member as wide as its bytes.

use std::collections::BTreeSet;
use std::io::{self, Write};

use fieldheat_protocol::{CACHE_LINE, TypeRow};

use super::{class, escape};
use crate::page::Tone;
use crate::views::layout::heat_of;
use crate::views::numbers::percent;

/// Of a type with more lines, only those where a hot member starts are drawn.
const MAX_LINES: u64 = 16;

struct Block {
    offset: u64,
    size: u64,
    class: &'static str,
    label: String,
}

/// `start` is where the object begins within its first line.
pub(super) fn write(out: &mut impl Write, row: &TypeRow, start: u64) -> io::Result<()> {
    let line_count = row.size.saturating_add(start).div_ceil(CACHE_LINE);
    let lines: BTreeSet<u64> = if line_count <= MAX_LINES {
        (0..line_count).collect()
    } else {
        let hot = row.members.iter().filter(|member| heat_of(member) > 0.0);
        hot.map(|member| member.offset.saturating_add(start) / CACHE_LINE)
            .collect()
    };
    let blocks = blocks(row);
    writeln!(out, r#"<div class="diagram">"#)?;
    for line in lines {
        write!(
            out,
            r#"<div class="number">line {line}</div><div class="strip">"#
        )?;
        for block in &blocks {
            let offset = block.offset.saturating_add(start);
            let within = |at: u64| at.saturating_sub(line * CACHE_LINE).min(CACHE_LINE);
            let (from, to) = (within(offset), within(offset.saturating_add(block.size)));
            if from < to {
                let Block {
                    class,
                    label,
                    offset,
                    size,
                } = block;
                let place = format!("grid-column:{}/{}", from + 1, to + 1);
                let title = format!("{label}: offset {offset}, size {size}");
                write!(
                    out,
                    r#"<div class="{class}" style="{place}" title="{title}">{label}</div>"#
                )?;
            }
        }
        writeln!(out, "</div>")?;
    }
    writeln!(out, "</div>")
}

/// Coldest first, so that the hottest of overlapping members ends up on top.
fn blocks(row: &TypeRow) -> Vec<Block> {
    let mut members: Vec<_> = row.members.iter().collect();
    members.sort_by(|a, b| heat_of(a).total_cmp(&heat_of(b)));
    let holes = row.holes.iter().map(|hole| Block {
        offset: hole.offset,
        size: hole.size,
        class: "hole",
        label: "unused".to_owned(),
    });
    let members = members.into_iter().map(|member| Block {
        offset: member.offset,
        size: member.size,
        class: class(Tone::heat(heat_of(member))),
        label: match heat_of(member) {
            0.0 => escape(&member.name),
            share => escape(&format!("{} {}", member.name, percent(share))),
        },
    });
    holes.chain(members).collect()
}
