//! Numbers as people read them.

use indicatif::HumanCount;

use super::MIN_SHARE;
use crate::page::{Span, Tone};

/// The columns of a bar at 100%.
const BAR_COLUMNS: usize = 10;

/// The columns that [`gauge`] takes.
pub(crate) const GAUGE_COLUMNS: usize = 7 + BAR_COLUMNS;

/// Keeps a small share apart from none.
pub(crate) fn percent(share: f64) -> String {
    if share > 0.0 && share < MIN_SHARE {
        "<0.1%".to_owned()
    } else {
        format!("{:.1}%", share.abs())
    }
}

pub(crate) fn percent_of(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// A percentage and its bar, in the colour of its range.
pub(crate) fn gauge(share: f64) -> Span {
    gauge_marked(share, false)
}

/// With a `~` in front of a figure that rests on few samples.
pub(crate) fn gauge_marked(share: f64, uncertain: bool) -> Span {
    let mark = if uncertain && (MIN_SHARE..100.0 - MIN_SHARE).contains(&share) {
        "~"
    } else {
        ""
    };
    let figure = format!("{mark}{}", percent(share));
    Span::new(format!("{figure:>6} {}", bar(share)), Tone::heat(share)).padded(GAUGE_COLUMNS)
}

fn bar(share: f64) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.min(100.0) / 100.0 * (BAR_COLUMNS * 8) as f64) as usize;
    let eighths = eighths.max(usize::from(share >= MIN_SHARE));
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

pub(crate) fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// "1 hole", "2 holes".
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// A weight for a table, whose heading gives the unit. Time always carries its own.
pub(crate) fn amount(weight: f64, unit: &str) -> String {
    match unit {
        "ns" if weight >= 1e9 => format!("{:.2} s", weight / 1e9),
        "ns" => format!("{:.1} ms", weight / 1e6),
        _ => count(weight.round() as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gauges_have_one_width() {
        let drawn = [100.0, 49.8, 0.2, 0.01, 0.0].map(|share| gauge(share).text().to_owned());
        let expected = [
            "100.0% ██████████",
            " 49.8% ████▉     ",
            "  0.2% ▏         ",
            " <0.1%           ",
            "  0.0%           ",
        ];
        assert_eq!(drawn, expected);
    }
}
