//! Looks in C and C++ files for code that relies on the order of a type's members, or on where its
//! objects are allocated. It reads tokens and knows no types, so it errs towards finding.

use fieldheat_outline::{Language, Tokens};

use super::uses::{File, Uses, is_by_value};

/// Refuses if anything names the members by position.
pub(super) fn positional(uses: &Uses, members: usize) -> Result<(), String> {
    for file in &uses.files {
        let tokens = file.tokens();
        let scan = Scan {
            uses,
            file,
            tokens: &tokens,
            members,
        };
        if let Some((at, what)) = scan
            .lists()
            .or_else(|| (0..tokens.len()).find_map(|at| Some((at, scan.other(at)?))))
        {
            return Err(format!(
                "{what} at {} may depend on the order of its members.",
                file.place(tokens.span(at).start)
            ));
        }
    }
    Ok(())
}

/// Refuses if objects may come from an allocator that ignores their alignment.
pub(super) fn unaligned_allocation(uses: &Uses) -> Result<(), String> {
    for file in &uses.files {
        let tokens = file.tokens();
        let allocates = |&at: &usize| {
            let name = tokens.text(at).to_lowercase();
            tokens.text(at + 1) == "(" && name.contains("alloc") && !name.contains("align")
        };
        if let Some(at) = (0..tokens.len())
            .filter(|&at| tokens.is_word(at))
            .find(allocates)
        {
            let place = file.place(tokens.span(at).start);
            return Err(format!(
                "{} at {place} may allocate it without that alignment.",
                tokens.text(at)
            ));
        }
    }
    Ok(())
}

struct Scan<'a> {
    uses: &'a Uses,
    file: &'a File,
    tokens: &'a Tokens<'a>,
    members: usize,
}

const INITIALISER: &str = "A positional initialiser";

impl Scan<'_> {
    /// The first brace list that may fill the type by position.
    fn lists(&self) -> Option<(usize, &'static str)> {
        let tokens = self.tokens;
        let cpp = self.file.language == Language::Cpp;
        // Whether the statement so far names the type, for each enclosing body of a type.
        let mut bodies: Vec<(usize, bool)> = Vec::new();
        let (mut named, mut statement, mut typed_until) = (false, 0, 0);
        for at in 0..tokens.len() {
            match tokens.text(at) {
                ";" => (named, statement) = (false, at + 1),
                "}" if at <= typed_until => {}
                "}" => {
                    named = bodies
                        .pop_if(|(end, _)| *end == at)
                        .is_some_and(|(_, named)| named);
                    statement = if named { statement } else { at + 1 };
                }
                "{" if self.is_list(at, statement) => {
                    let untyped = cpp && at > typed_until && self.is_untyped(at, statement);
                    let fits = untyped && self.elements(at).len() <= self.members.max(2);
                    let is_array = (statement..at).any(|before| tokens.text(before) == "[");
                    if (named || fits) && self.is_positional(at, is_array, 0) {
                        return Some((
                            at,
                            if self.designates(at) {
                                "A designated initialiser"
                            } else {
                                INITIALISER
                            },
                        ));
                    }
                    typed_until = typed_until.max(tokens.group_end(at).unwrap_or(at));
                }
                "{" => {
                    if self.is_type_body(at, statement) {
                        let end = tokens.group_end(at).unwrap_or(at);
                        bodies.push((
                            end,
                            named || (at..end).any(|at| is_by_value(tokens, at, &self.uses.names)),
                        ));
                    }
                    (named, statement) = (false, at + 1);
                }
                "=" if named && self.is_macro(at + 1) => {
                    return Some((at, "An initialiser in a macro"));
                }
                _ if is_by_value(tokens, at, &self.uses.names) => {
                    named |= ![tokens.before(at, 2), tokens.before(at, 3)].contains(&"sizeof");
                }
                _ => {}
            }
        }
        None
    }

    fn is_type_body(&self, open: usize, statement: usize) -> bool {
        let tokens = self.tokens;
        let keyword = (statement..open)
            .rfind(|&at| matches!(tokens.text(at), "struct" | "class" | "union" | "enum"));
        // `struct T name {` in C++ is a variable.
        let variable = keyword.is_some_and(|at| {
            at + 3 == open
                && self.uses.is_name(tokens.text(at + 1))
                && tokens.text(at + 2) != "final"
        });
        keyword.is_some()
            && !variable
            && !matches!(tokens.before(open, 1), ")" | "=" | "]" | "," | "{")
    }

    fn is_list(&self, open: usize, statement: usize) -> bool {
        let tokens = self.tokens;
        let end = tokens.group_end(open).unwrap_or(open);
        tokens.before(open, 1) == "="
            || !self.is_type_body(open, statement) && !(open..end).any(|at| tokens.text(at) == ";")
    }

    /// C++ converts a bare list to whatever is expected, as in `return {…}` or `v.push_back({…})`.
    fn is_untyped(&self, open: usize, statement: usize) -> bool {
        let tokens = self.tokens;
        let declares = (statement..open)
            .any(|at| tokens.is_word(at + 1) && (tokens.is_word(at) || tokens.text(at) == ">"));
        matches!(
            tokens.before(open, 1),
            "return" | "(" | "," | "co_return" | "co_yield"
        ) || tokens.before(open, 1) == "=" && !declares
    }

    fn is_macro(&self, at: usize) -> bool {
        let word = self.tokens.text(at);
        let defines = |file: &File| {
            let mut lines = file.text.lines().filter(|line| line.contains("define"));
            lines.any(|line| {
                line.split(|c: char| !c.is_alphanumeric() && c != '_')
                    .any(|name| name == word)
            })
        };
        let upper_case = word != "NULL" && !word.chars().any(char::is_lowercase);
        self.tokens.is_word(at) && (upper_case || self.uses.files.iter().any(defines))
    }

    /// The first token of each element of the list or the arguments that open at `open`.
    fn elements(&self, open: usize) -> Vec<usize> {
        let tokens = self.tokens;
        let end = tokens.group_end(open).unwrap_or(open);
        let (mut starts, mut at) = (Vec::new(), open + 1);
        while at < end {
            if at == open + 1 || tokens.before(at, 1) == "," {
                starts.push(at);
            }
            at = if matches!(tokens.text(at), "{" | "(" | "[") {
                tokens.group_end(at).unwrap_or(at)
            } else {
                at
            } + 1;
        }
        starts
    }

    fn designates(&self, open: usize) -> bool {
        self.tokens.text(open + 1) == "." && self.tokens.is_word(open + 2)
    }

    /// C++ wants designated members in their declared order, so there they count as positional.
    fn is_positional(&self, open: usize, is_array: bool, depth: usize) -> bool {
        let tokens = self.tokens;
        let c = self.file.language == Language::C;
        if c && tokens.text(open + 1) == "0" && tokens.text(open + 2) == "}" {
            return false;
        }
        self.elements(open).into_iter().any(|start| {
            let designated =
                tokens.text(start) == "[" || tokens.text(start) == "." && tokens.is_word(start + 1);
            let value = if designated {
                (start..tokens.len())
                    .find(|&at| tokens.text(at) == "=")
                    .map_or(start, |at| at + 1)
            } else {
                start
            };
            let placed = if designated {
                c
            } else {
                is_array && tokens.text(start) == "{"
            };
            !placed
                || tokens.text(value) == "{"
                    && (depth > 16 || self.is_positional(value, false, depth + 1))
        })
    }

    /// Ways to depend on the order without a brace list.
    fn other(&self, at: usize) -> Option<&'static str> {
        let tokens = self.tokens;
        let word = tokens.text(at);
        if word.starts_with('#') {
            let mentions = word
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|name| self.uses.is_name(name));
            let is_list = word.split('{').skip(1).any(|rest| {
                !rest
                    .trim_start_matches([' ', '\\', '\r', '\n', '\t'])
                    .starts_with('.')
            }) && !word.contains(';');
            let renames = word.contains("define")
                && word
                    .split_whitespace()
                    .last()
                    .is_some_and(|last| self.uses.is_name(last));
            return (mentions && (is_list || renames || word.contains("= {"))).then_some("A macro");
        }
        if word == "offsetof" && (at + 2..at + 4).any(|at| self.uses.is_name(tokens.text(at))) {
            return Some("An offsetof");
        }
        if self.file.language != Language::Cpp {
            return None;
        }
        let after = |marks: &str| {
            (at + 1..)
                .find(|&at| tokens.text(at).is_empty() || !marks.contains(tokens.text(at)))
                .unwrap_or(at)
        };
        if word == "auto"
            && tokens.text(after("&")) == "["
            && self.elements(after("&")).len() == self.members
        {
            return Some("A structured binding");
        }
        // From C++20 on, brackets initialise an aggregate by position too.
        let open = after(">") + usize::from(self.uses.is_name(word) && tokens.is_word(after(">")));
        let constructs =
            (self.uses.is_name(word) || word.starts_with("emplace")) && tokens.text(open) == "(";
        let is_parameter = |&start: &usize| {
            tokens.is_word(start)
                && (tokens.is_word(start + 1)
                    || matches!(tokens.text(start + 1), "*" | "&" | "::" | "<"))
        };
        let arguments = if constructs {
            self.elements(open)
        } else {
            Vec::new()
        };
        (arguments.len() > 1 && !arguments.iter().all(is_parameter)).then_some(INITIALISER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(language: Language, depends: &[&str], independent: &[&str]) {
        for (code, expected) in depends
            .iter()
            .map(|code| (code, true))
            .chain(independent.iter().map(|code| (code, false)))
        {
            let file = File {
                path: "a".into(),
                text: (*code).to_owned(),
                language,
            };
            let uses = Uses {
                names: vec!["T".to_owned()],
                files: vec![file],
            };
            assert_eq!(positional(&uses, 3).is_err(), expected, "{code}");
        }
    }

    #[test]
    fn c_lists() {
        let depends = [
            "struct T t = {1, 2};",
            "static T all[] = {{1}, {2}};",
            "T all[] = {[1] = {1, 2}};",
            "T a = {0}, b = {.x = 1, 2};",
            "T t = {{0}, {0}};",
            "void f(T *p) { *p = (struct T){1, 2}; }",
            "struct T { int a; int b; } t = {1, 2};",
            "struct { T inner; } t = {.inner = {1, 2}};",
            "X x = {.p = &(T){1, 2}};",
            "T t = T_INIT;",
            "#define make(a) (struct T){a, 2}",
            "int n = offsetof(struct T, b);",
        ];
        let independent = [
            "struct T { int a; int b; }; int numbers[] = {1, 2};",
            "T t = {0}, u = {}, v = {.b = 1, .a = 2}, all[] = {{.a = 1}, [3] = {.b = 2}};",
            "T *pointers[] = {&a, &b};",
            "T f(T t) { T u = t; if (x) { g(); } int a[] = {1, 2}; return u; }",
            "int sizes[] = {sizeof(struct T), 2};",
        ];
        check(Language::C, &depends, &independent);
    }

    #[test]
    fn cpp_lists_bindings_and_brackets() {
        let depends = [
            "T t{1, 2};",
            "struct T t{1, 2};",
            "auto t = new T{1};",
            "std::vector<T> all = {{1, 2}};",
            "T t{.a = 1, .b = 2};",
            "T f() { return {1, 2}; }",
            "void f() { all.push_back({1, 2}); }",
            "void f() { all[0] = {1, 2}; }",
            "void f() { const auto &[a, b, c] = t; }",
            "auto p = std::make_unique<T>(1, 2);",
            "void f() { all.emplace_back(1, 2); }",
        ];
        let independent = [
            "struct T { int a{1}; void f() {} }; T t{}; std::vector<T> all(100);",
            "T make(int a, const char *b); std::vector<int> numbers = {1, 2};",
            "void f() { int m[2][2] = {{1, 2}, {3, 4}}; for (auto &[key, value] : map) { g(); } }",
        ];
        check(Language::Cpp, &depends, &independent);
    }
}
