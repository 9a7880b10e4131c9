//! Moves falsely shared members, or whole objects, onto cache lines of their own.
//!
//! Aligning keeps positional initialisers right, but needs an allocator that honours it. Padding
//! is the reverse. So both are offered, each with its own refusals.

use fieldheat_outline::Member;
use fieldheat_protocol::{Footprint, Language};

use super::uses::Uses;
use super::{Edit, Offer, Target, hazards, initialisers};

pub(super) fn members(
    target: &Target<'_>,
    names: &[String],
    bytes: u64,
    effect: (Footprint, Footprint),
) -> Vec<Offer> {
    let checked = hazards::of_any_edit(target)
        .and_then(|()| Ok((declared_alone(target, names)?, Uses::of(target)?)));
    let checked = checked.as_ref().map_err(String::clone);
    let padded: Vec<&String> = names
        .iter()
        .filter(|&name| {
            target
                .row
                .members
                .first()
                .is_none_or(|first| first.name != *name)
        })
        .collect();
    let padding = checked.clone().and_then(|(members, uses)| {
        initialisers::positional(uses, target.definition.members.len())?;
        let pad = |member: &&Member| {
            let start = target.item_of(member).commented.start;
            let name = unused_name(target, &format!("pad_before_{}", member.name));
            (
                start..start,
                format!(
                    "char {name}[{bytes}];{}",
                    target.document.text.separator(start)
                ),
            )
        };
        Ok(members
            .iter()
            .filter(|member| padded.contains(&&member.name))
            .map(pad)
            .collect())
    });
    let size = effect.0.size + bytes * padded.len() as u64;
    let list = |names: Vec<&String>| names.into_iter().cloned().collect::<Vec<_>>().join(", ");
    vec![
        Offer {
            title: format!("Align {} to a cache line", list(names.iter().collect())),
            effect: Some(effect),
            edit: checked.and_then(|(members, uses)| align(target, members, bytes, uses)),
        },
        Offer {
            title: format!("Pad before {}", list(padded)),
            effect: Some((effect.0, Footprint { size, ..effect.1 })),
            edit: padding,
        },
    ]
}

pub(super) fn objects(
    target: &Target<'_>,
    bytes: u64,
    effect: (Footprint, Footprint),
) -> Vec<Offer> {
    let definition = target.definition;
    let title = format!("Align {} to a cache line", definition.name);
    if target.row.language == Language::Rust {
        let start = definition.span.start;
        let start = start
            + target
                .source(&(start..definition.name_span.start))
                .rfind(']')
                .map_or(0, |end| end + 1);
        let start = definition.name_span.start
            - target
                .source(&(start..definition.name_span.start))
                .trim_start()
                .len();
        let attribute = format!(
            "#[repr(align({bytes}))]{}",
            target.document.text.separator(start)
        );
        let transparent = target.attribute("repr").contains(&"transparent");
        let checked = hazards::of_any_edit(target)
            .and(hazards::refuse_if(transparent, "It is repr(transparent)."));
        return vec![Offer {
            title,
            effect: Some(effect),
            edit: checked.map(|()| vec![(start..start, attribute)]),
        }];
    }
    let checked = hazards::of_any_edit(target).and_then(|()| Uses::of(target));
    let checked = checked.as_ref().map_err(String::clone);
    let first = Vec::from_iter(definition.members.first().map(|member| member.name.clone()));
    let aligned = checked
        .clone()
        .and_then(|uses| align(target, &declared_alone(target, &first)?, bytes, uses));
    let padded = checked.and_then(|uses| {
        initialisers::positional(uses, definition.members.len())?;
        let last = &target
            .item_of(definition.members.last().ok_or("It declares no members.")?)
            .commented;
        let separator = target.document.text.separator(last.start);
        hazards::refuse_if(
            separator == " " && target.source(last).contains("//"),
            "Put its last member on its own line first.",
        )?;
        Ok(vec![(
            last.end..last.end,
            format!(
                "{separator}char {}[{bytes}];",
                unused_name(target, "pad_after")
            ),
        )])
    });
    let after = Footprint {
        size: effect.0.size + bytes,
        ..effect.0
    };
    vec![
        Offer {
            title,
            effect: Some(effect),
            edit: aligned,
        },
        Offer {
            title: format!("Pad the end of {}", definition.name),
            effect: Some((effect.0, after)),
            edit: padded,
        },
    ]
}

fn align(target: &Target<'_>, members: &[&Member], bytes: u64, uses: &Uses) -> Edit {
    initialisers::unaligned_allocation(uses)?;
    // A header that both languages include needs a spelling that both know.
    let is_header = target
        .document
        .path
        .extension()
        .is_some_and(|extension| extension == "h");
    let shared = is_header && target.document.text.string.contains("__cplusplus");
    let specifier = match target.row.language {
        _ if shared => format!("__attribute__((aligned({bytes}))) "),
        Language::Cpp => format!("alignas({bytes}) "),
        _ => format!("_Alignas({bytes}) "),
    };
    let starts = members
        .iter()
        .map(|member| target.item_of(member).span.start);
    Ok(starts
        .map(|start| (start..start, specifier.clone()))
        .collect())
}

fn declared_alone<'a>(target: &Target<'a>, names: &[String]) -> Result<Vec<&'a Member>, String> {
    let all = &target.definition.members;
    let alone =
        |member: &&Member| all.iter().filter(|other| other.item == member.item).count() == 1;
    let find = |name: &String| {
        target
            .definition
            .member(name)
            .filter(alone)
            .ok_or_else(|| format!("Give {name} a declaration of its own first."))
    };
    names.iter().map(find).collect()
}

pub(super) fn unused_name(target: &Target<'_>, name: &str) -> String {
    let mut name = name.to_owned();
    while target.definition.member(&name).is_some() {
        name.push('_');
    }
    name
}
