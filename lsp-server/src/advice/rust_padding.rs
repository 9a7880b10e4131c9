//! Pads between the fields of a Rust struct. Rust cannot align a field, so this fixes the order
//! with `repr(C)`, adds padding fields, and names those wherever the struct is built.

use fieldheat_outline::{Span, Tokens};
use fieldheat_protocol::{CACHE_LINE, Footprint};

use super::separate::unused_name;
use super::uses::Uses;
use super::{Edit, Offer, Target, hazards};

/// `fixed` are the fields to pad before in the profiled order, and `shared` all that are in conflict.
pub(super) fn offer(
    target: &Target<'_>,
    fixed: &[String],
    shared: &[String],
    effect: (Footprint, Footprint),
) -> Offer {
    let ordered = target.attribute("repr").contains(&"C");
    let declared = target.definition.members.iter().map(|member| &member.name);
    let names: Vec<&String> = match ordered {
        true => declared.filter(|name| fixed.contains(name)).collect(),
        false => declared
            .filter(|name| shared.contains(name))
            .skip(1)
            .collect(),
    };
    let list = names
        .iter()
        .map(|name| name.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let size = effect.0.size + CACHE_LINE * names.len() as u64;
    Offer {
        title: if ordered {
            format!("Pad before {list}")
        } else {
            format!("Add #[repr(C)] and pad before {list}")
        },
        effect: Some((effect.0, Footprint { size, ..effect.1 })),
        edit: edit(target, &names, ordered),
    }
}

fn edit(target: &Target<'_>, names: &[&String], ordered: bool) -> Edit {
    let (definition, text) = (target.definition, &target.document.text);
    hazards::of_any_edit(target)?;
    hazards::of_derives(target)?;
    hazards::refuse_if(definition.parent.is_some(), "It is a variant of an enum.")?;
    // Arrays of over 32 elements have no `Default`.
    let (element, length) = match target.row.align {
        ..4 => ("u16", CACHE_LINE / 2),
        4 => ("u32", CACHE_LINE / 4),
        _ => ("u64", CACHE_LINE / 8),
    };
    let insert = |at: usize, code: String| (at..at, code + &text.separator(at));
    let mut edits =
        Vec::from_iter((!ordered).then(|| insert(definition.span.start, "#[repr(C)]".to_owned())));
    let mut values = Vec::new();
    for member in definition
        .members
        .iter()
        .filter(|member| names.contains(&&member.name))
    {
        let name = unused_name(target, &format!("_pad_before_{}", member.name));
        edits.push(insert(
            target.item_of(member).commented.start,
            format!("{name}: [{element}; {length}],"),
        ));
        values.push(format!("{name}: [0; {length}],"));
    }
    for file in Uses::of(target)?.files {
        for (first_field, is_pattern) in literals(&file.tokens(), &definition.name) {
            let place = file.place(first_field.start);
            hazards::refuse_if(
                is_pattern,
                &format!("The pattern at {place} names every field."),
            )?;
            hazards::refuse_if(
                file.path != target.document.path,
                &format!("It is also built in another file, at {place}."),
            )?;
            edits.push(insert(
                first_field.start,
                values.join(&text.separator(first_field.start)),
            ));
        }
    }
    Ok(edits)
}

/// The first field of each `Name { … }` that lists every field, and whether it is a pattern.
fn literals(tokens: &Tokens<'_>, name: &str) -> Vec<(Span, bool)> {
    let mut found = Vec::new();
    let mut own_impl = 0..0;
    for at in 0..tokens.len() {
        if tokens.text(at) == "impl"
            && matches!(tokens.before(at, 1), "" | "}" | "{" | ";" | "]" | "unsafe")
        {
            let open = (at..tokens.len())
                .find(|&at| matches!(tokens.text(at), "{" | "where"))
                .unwrap_or(at);
            let subject = (at..open)
                .rfind(|&at| tokens.text(at) == "for")
                .unwrap_or(at);
            let body = (open..tokens.len())
                .find(|&at| tokens.text(at) == "{")
                .unwrap_or(open);
            let is_own =
                (subject..open).any(|at| tokens.text(at) == name && tokens.before(at, 1) != "<");
            own_impl = if is_own {
                body..tokens.group_end(body).unwrap_or(body)
            } else {
                0..0
            };
        }
        let named = tokens.text(at) == name || tokens.text(at) == "Self" && own_impl.contains(&at);
        let has_field = tokens.is_word(at + 2) && matches!(tokens.text(at + 3), ":" | "," | "}");
        let mut before = (0..at)
            .rev()
            .map(|at| tokens.text(at))
            .skip_while(|&word| matches!(word, "&" | "mut") || word.starts_with('\''));
        let is_type = matches!(before.next(), Some("struct" | "impl" | "for" | "->"));
        if !named || tokens.text(at + 1) != "{" || !has_field || is_type {
            continue;
        }
        let close = tokens.group_end(at + 1).unwrap_or(at);
        let has_rest = (at + 1..close).any(|at| {
            matches!(tokens.text(at), "," | "{")
                && tokens.text(at + 1) == "."
                && tokens.text(at + 2) == "."
        });
        let after = (close + 1..)
            .map(|at| tokens.text(at))
            .find(|&word| word != ")");
        if !has_rest {
            found.push((
                tokens.span(at + 2),
                matches!(after, Some("=" | "in" | ":" | "if" | "|")),
            ));
        }
    }
    found
}
