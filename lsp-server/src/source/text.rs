//! A buffer with its line starts. UTF-16 columns exist only here.

use std::path::Path;

use fieldheat_outline::Span;
use tower_lsp::lsp_types::{Position, Range};

pub(crate) struct Text {
    pub(crate) string: String,
    line_starts: Vec<usize>,
}

/// A file as an editor would show it, which is without its byte-order mark.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| std::fs::read(path))?.ok()?;
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}

impl Text {
    /// LSP and compilers end a line at a lone CR too. As LF it keeps every offset.
    pub(crate) fn new(mut string: String) -> Text {
        let returns = memchr::memchr_iter(b'\r', string.as_bytes());
        let lone: Vec<usize> = returns
            .filter(|&at| !string[at..].starts_with("\r\n"))
            .collect();
        for at in lone {
            string.replace_range(at..=at, "\n");
        }
        let ends = memchr::memchr_iter(b'\n', string.as_bytes()).map(|end| end + 1);
        let line_starts = std::iter::once(0).chain(ends).collect();
        Text {
            string,
            line_starts,
        }
    }

    pub(crate) fn edited(&self, range: Range, replacement: &str) -> Text {
        let start = self.offset(range.start);
        let end = self.offset(range.end).max(start);
        Text::new([&self.string[..start], replacement, &self.string[end..]].concat())
    }

    pub(crate) fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    pub(crate) fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 - 1
    }

    /// Without its line ending. Past the last line it is empty.
    pub(crate) fn line_span(&self, line: u32) -> Span {
        let start_of = |line: usize| {
            self.line_starts
                .get(line)
                .copied()
                .unwrap_or(self.string.len())
        };
        let start = start_of(line as usize);
        let content =
            self.string[start..start_of(line as usize + 1)].trim_end_matches(['\r', '\n']);
        start..start + content.len()
    }

    pub(crate) fn line(&self, line: u32) -> &str {
        &self.string[self.line_span(line)]
    }

    /// A line without its indentation.
    pub(crate) fn code_span(&self, line: u32) -> Span {
        let end = self.line_span(line).end;
        end - self.line(line).trim_start().len()..end
    }

    /// What separates a statement at `offset` from one put before it: a line break with the same
    /// indentation or, in the middle of a line, a space.
    pub(crate) fn separator(&self, offset: usize) -> String {
        let before = &self.string[self.line_span(self.line_of(offset)).start..offset];
        let crlf = self.string[self.line_span(0).end..].starts_with('\r');
        match (before.trim().is_empty(), crlf) {
            (false, _) => " ".to_owned(),
            (true, true) => format!("\r\n{before}"),
            (true, false) => format!("\n{before}"),
        }
    }

    pub(crate) fn offset(&self, position: Position) -> usize {
        let span = self.line_span(position.line);
        let mut units = 0;
        for (at, character) in self.string[span.clone()].char_indices() {
            if units >= position.character {
                return span.start + at;
            }
            units += character.len_utf16() as u32;
        }
        span.end
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        let before = &self.string[self.line_starts[line as usize]..offset];
        Position::new(line, before.encode_utf16().count() as u32)
    }

    pub(crate) fn range(&self, span: &Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub(crate) fn line_end(&self, line: u32) -> Position {
        self.position(self.line_span(line).end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_utf16_units_and_stop_at_the_line_ending() {
        let text = Text::new("é😀x\r\nnext".to_owned());
        assert_eq!(text.offset(Position::new(0, 3)), 6);
        assert_eq!(text.position(6), Position::new(0, 3));
        assert_eq!(text.offset(Position::new(0, 99)), 7);
        assert_eq!(text.offset(Position::new(9, 0)), text.string.len());
        let joined = text.edited(Range::new(Position::new(0, 1), Position::new(1, 0)), "-");
        assert_eq!(joined.string, "é-next");
        assert_eq!(Text::new("a\rb\r\nc".to_owned()).line(2), "c");
    }
}
