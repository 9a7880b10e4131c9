import assert from "node:assert/strict";
import test from "node:test";
import { escapeHtml, shortTypeName, withoutIcons, withoutLinks } from "../../src/text.ts";
import { gaps } from "../../src/views/columns.ts";

test("hints of one type share a column, tabs counted", () => {
  const hints = [
    { line: 0, text: "\tint a;", label: "1.5%", group: "s" },
    { line: 1, text: "    long longer;", label: "47.2%", group: "s" },
    { line: 2, text: "x".repeat(200), label: "1%", group: "s" },
    { line: 3, text: "int b;", label: "1%", group: "t" },
    { line: 4, text: "sum += s->a;", label: "1%", group: undefined },
  ];
  assert.deepEqual(gaps(hints, 4), [9, 2, 2, 2, 2]);
});

test("several hints on a line follow each other", () => {
  const [wide, shared] = [
    { line: 0, text: "long a_long_name;", label: "1%", group: "s" },
    { line: 1, text: "int a, b;", label: "1%", group: "s" },
  ];
  assert.deepEqual(gaps([wide, shared, shared], 4), [2, 2, 2]);
});

test("names stay text", () => {
  assert.equal(escapeHtml("Vec<script>&"), "Vec&#60;script&#62;&#38;");
  assert.equal(withoutIcons("a$(flame)"), "a\\$(flame)");
  assert.doesNotMatch(withoutLinks("[x](command:a)"), /\]\(/);
});

test("long type names keep their end", () => {
  const names = {
    "market::Order": "market::Order",
    "leveldb::SkipList<char const*, leveldb::MemTable::Less<int>>::Node": "SkipList<…>::Node",
    "leveldb::(anonymous namespace)::LRUHandle": "leveldb::LRUHandle",
    "alloc::boxed::Box<fn(u8) -> app::Reply, alloc::alloc::Global>": "boxed::Box<…>",
    "a_rather_long_namespace::Particle": "Particle",
  };
  assert.deepEqual(Object.keys(names).map(shortTypeName), Object.values(names));
});
