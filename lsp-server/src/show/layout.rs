//! The whole layout of one type, for a panel.

use fieldheat_protocol::TypeRow;
use fieldheat_protocol::lsp::{Layout, Subject};

use super::wording::{extent, member_name, percent, shortened};
use super::{cells, lists, subject, svg};
use crate::failure::Result;
use crate::placing::{member_share, type_share};
use crate::view::Snapshot;

const MOST_LINES: usize = 512;

pub(crate) fn layout(snapshot: &Snapshot, subject: &Subject) -> Result<Layout> {
    let view = &snapshot.view;
    let (index, focus) = subject::resolve(snapshot, subject)?[0];
    let row = &view.members.types[index];
    let placement = view.heat.placement(row.id);
    let lines = cells::lines(row, placement.start, focus, MOST_LINES);
    let advice = view
        .advice
        .iter()
        .filter(|advice| advice.type_id == Some(row.id));
    Ok(Layout {
        type_name: row.name.clone(),
        title: format!(
            "{} · {} of {} · {}",
            row.name,
            percent(type_share(row)),
            view.summary.label,
            extent(row)
        ),
        svg: svg::draw(row, &lines, focus, &svg::LARGE, snapshot.settings.theme),
        text: format!("{}\n\n{}", cells::text(row, &lines), table(row)),
        notes: placement
            .note
            .into_iter()
            .chain(advice.map(crate::advice::explanation))
            .collect(),
        location: lists::type_location(snapshot, index),
    })
}

fn table(row: &TypeRow) -> String {
    let members = row.members.iter().map(|member| {
        let share = Some(member_share(member))
            .filter(|&share| share > 0.0)
            .map(percent);
        let what = format!("{}: {}", member_name(&member.name), member.type_name);
        (
            member.offset,
            member.size,
            share.unwrap_or_default(),
            shortened(&what, 100),
        )
    });
    let holes = row
        .holes
        .iter()
        .map(|hole| (hole.offset, hole.size, String::new(), "(hole)".to_owned()));
    let mut rows: Vec<_> = members.chain(holes).collect();
    rows.sort_by_key(|&(offset, ..)| offset);
    let rows = rows
        .iter()
        .map(|(offset, size, share, what)| format!("{offset:>6} {size:>6} {share:>7}  {what}\n"));
    "offset   size   share  member\n".to_owned() + &rows.collect::<String>()
}
