//! Declares a type's members in another order. Each takes its comments and attributes along, and
//! what lies between them stays where it is.

use fieldheat_outline::{Member, Span, Tokens};
use fieldheat_protocol::Language;

use super::uses::Uses;
use super::{Edit, Target, hazards, initialisers};

pub(super) fn edit(target: &Target<'_>, names: &[String]) -> Edit {
    let definition = target.definition;
    hazards::of_any_edit(target)?;
    let order: Option<Vec<&Member>> = names.iter().map(|name| definition.member(name)).collect();
    let order = order.filter(|order| order.len() == definition.members.len());
    let order = order.ok_or("Its members are not those that were profiled.")?;
    hazards::of_order(target, &order)?;
    if target.row.language != Language::Rust {
        initialisers::positional(&Uses::of(target)?, order.len())?;
    }

    let text = &target.document.text;
    let mut declarations = order.iter().map(|member| declaration(target, member));
    let mut edits = Vec::new();
    for together in definition.members.chunk_by(|a, b| a.item == b.item) {
        let slot = target.item_of(&together[0]).commented.clone();
        let separator = text.separator(slot.start);
        let last_on_line = text.line_span(text.line_of(slot.end)).end
            <= slot.end
                + target
                    .source(&(slot.end..text.string.len()))
                    .bytes()
                    .take_while(|&byte| byte == b' ' || byte == b'\t')
                    .count();
        let placed: Vec<String> = declarations.by_ref().take(together.len()).collect();
        // A `//` comment would swallow whatever followed it on the line.
        let crowded = separator == " " && placed.len() > 1 || !last_on_line;
        let commented = placed.iter().any(|declaration| declaration.contains("//"));
        hazards::refuse_if(
            crowded && commented,
            "Its members share lines with comments. Put each on its own line first.",
        )?;
        edits.push((slot, placed.join(&separator)));
    }
    Ok(edits)
}

/// A member's declaration on its own. Of `int a, b;`, the first keeps the comments.
fn declaration(target: &Target<'_>, member: &Member) -> String {
    let item = target.item_of(member);
    let code = target.source(&item.span);
    let above = target.source(&(item.commented.start..item.span.start));
    let after = target.source(&(item.span.end..item.commented.end));
    let together: Vec<&Member> = target
        .definition
        .members
        .iter()
        .filter(|other| other.item == member.item)
        .collect();
    if together.len() == 1 {
        let comma = if target.row.language == Language::Rust && !code.ends_with(',') {
            ","
        } else {
            ""
        };
        return format!("{above}{code}{comma}{after}");
    }
    let declarators = declarators(target, code, together[0].span.start - item.span.start);
    let own = declarators
        .iter()
        .find(|span| span.contains(&(member.span.start - item.span.start)));
    let (base, own) = (
        code[..declarators[0].start].trim_end(),
        own.map_or("", |span| code[span.clone()].trim()),
    );
    if together[0].name == member.name {
        format!("{above}{base} {own};{after}")
    } else {
        format!("{base} {own};")
    }
}

/// The parts between the commas of a declaration, whose first name is at `first_name`.
fn declarators(target: &Target<'_>, code: &str, first_name: usize) -> Vec<Span> {
    let tokens = Tokens::new(code, target.document.language);
    let name = (0..tokens.len())
        .find(|&at| tokens.span(at).start == first_name)
        .unwrap_or(0);
    let modifiers = (0..name).rev().take_while(|&at| {
        matches!(
            tokens.text(at),
            "*" | "&" | "(" | "const" | "volatile" | "restrict"
        )
    });
    let mut at = modifiers
        .filter(|&at| !tokens.is_word(at))
        .last()
        .unwrap_or(name);
    let (mut spans, mut start) = (Vec::new(), tokens.span(at).start);
    while at <= tokens.len() {
        match tokens.text(at) {
            "(" | "[" | "{" => at = tokens.group_end(at).unwrap_or(at),
            "," | ";" | "" => spans
                .push(std::mem::replace(&mut start, tokens.span(at).end)..tokens.span(at).start),
            _ => {}
        }
        at += 1;
    }
    spans
}
