//! Changes of layout that the profile supports, each with its reason and its effect.

use fieldheat_protocol::{Advice, AdviceKind, Change, Fix, TypeRow};

use super::Viewer;
use super::numbers::{GAUGE_COLUMNS, gauge};
use crate::page::{Page, Span, Tone, faint, plain, strong};

const PIECES: usize = 6;

/// The advice on the types that are `shown`, and on false sharing wherever it is.
pub(crate) fn page(viewer: &Viewer, advice: &[Advice], shown: &[&TypeRow]) -> Page {
    let is_shown = |advice: &Advice| shown.iter().any(|row| Some(row.id) == advice.type_id);
    let wanted = |advice: &&Advice| advice.kind == AdviceKind::FalseSharing || is_shown(advice);
    let advice: Vec<&Advice> = advice.iter().filter(wanted).collect();
    let (listed, rest) = viewer.extent.split(&advice, PIECES);
    let mut page = Page::default();
    for piece in listed {
        page.append(one(piece));
    }
    if !rest.is_empty() {
        page.gap();
        page.line([faint(format!(
            "… and {} more; --all or --type lists them",
            rest.len()
        ))]);
    }
    page
}

fn one(advice: &Advice) -> Page {
    let mut page = Page::default();
    let subject = match advice.type_name.as_str() {
        "" => String::new(),
        name => format!("{name}: "),
    };
    page.line([
        gauge(advice.share),
        plain("  "),
        strong(subject),
        plain(&advice.message),
    ]);
    let mut detail = |label: &str, text: Span| {
        page.line([
            plain("").padded(GAUGE_COLUMNS + 2),
            faint(format!("{label:<8}")),
            text,
        ]);
    };
    detail("Why", plain(&advice.reason));
    if let Some(fix) = &advice.fix {
        detail("Fix", Span::new(change(&fix.change), Tone::Good));
        detail("Effect", plain(effect(fix)));
    }
    if let Some(caveat) = &advice.caveat {
        detail("Note", plain(caveat));
    }
    page
}

fn change(change: &Change) -> String {
    match change {
        Change::Reorder { order } => {
            format!("declare the members in this order: {}", order.join(", "))
        }
        Change::AlignMembers { members, alignment } => {
            format!("align {} to {alignment} bytes", members.join(" and "))
        }
        Change::AlignType { alignment } => format!("align the type to {alignment} bytes"),
        Change::Pad { members, bytes } => format!(
            "put {bytes} bytes of padding before {}",
            members.join(" and ")
        ),
    }
}

fn effect(Fix { before, after, .. }: &Fix) -> String {
    format!(
        "size {} → {} bytes, hot cache lines {} → {}",
        before.size, after.size, before.hot_lines, after.hot_lines
    )
}
