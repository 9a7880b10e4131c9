//! How numbers read, the same everywhere.

use fieldheat_protocol::{MemberRow, TypeRow};

/// The shares from which heat is 1, 2, 3 and 4.
const HEAT_FROM: [f64; 4] = [1.0, 5.0, 15.0, 30.0];

pub(crate) fn heat(share: f64) -> u8 {
    HEAT_FROM.iter().filter(|&&from| share >= from).count() as u8
}

pub(crate) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.05 {
        "<0.1%".to_owned()
    } else {
        format!("{:.1}%", share.abs())
    }
}

/// Ten cells for 100%, drawn in eighths.
pub(crate) fn bar(share: f64) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share * 0.8).round().clamp(1.0, 80.0) as usize;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// With a comma between thousands.
pub(crate) fn count(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1000),
    }
}

pub(crate) fn plural(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

pub(crate) fn extent(row: &TypeRow) -> String {
    format!("{} B · {}", row.size, plural(row.cache_lines, "cache line"))
}

pub(crate) fn place(member: &MemberRow) -> String {
    match member.bit_offset.zip(member.bit_size) {
        Some((first, bits)) => format!(
            "offset {}, bit {} · size {}",
            first / 8,
            first % 8,
            plural(bits, "bit")
        ),
        None => format!("offset {} · size {} B", member.offset, member.size),
    }
}

/// DWARF's `__0` is Rust's `0`.
pub(crate) fn member_name(name: &str) -> &str {
    name.strip_prefix("__")
        .filter(|index| index.parse::<u32>().is_ok())
        .unwrap_or(name)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// At most `width` characters, none of them a control character.
pub(crate) fn shortened(text: &str, width: usize) -> String {
    let characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    if text.chars().count() <= width {
        return characters.collect();
    }
    characters
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}
