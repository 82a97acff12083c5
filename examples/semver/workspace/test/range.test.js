"use strict";
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { satisfies } = require("../src/range.js");

// A range, versions inside it, versions outside it.
for (const [range, inside, outside] of [
  [">1.2.3 <=2.0.0", "1.2.4 2.0.0", "1.2.3 2.0.1"],
  [" >= 1.2.3  < 2.0.0 || 3.0.0", "1.2.3 3.0.0+a", "1.2.2 2.0.0 3.0.1"],
  ["", "0.0.0 9.9.9", "1.0.0-a"],
  ["1.x", "1.0.0 1.9.9", "0.9.9 2.0.0"],
  [">1.2", "1.3.0", "1.2.9"],
  [">=1.2", "1.2.0 3.0.0", "1.1.9"],
  ["<=1.2", "1.2.9 0.0.0", "1.3.0"],
  ["<1.2 >=1.2.0-a || 1.1", "1.1.9", "1.2.0-b 1.2.0"],
  [">* || <x || 5", "5.0.0", "0.0.0 6.0.0"],
  ["~1.2.3", "1.2.3 1.2.9", "1.2.2 1.3.0"],
  ["~1", "1.9.0", "2.0.0"],
  ["^1.2.3", "1.9.0", "1.2.2 2.0.0"],
  ["^0.2.3", "0.2.9", "0.3.0"],
  ["^0.0.3", "0.0.3", "0.0.4"],
  ["^0.0", "0.0.9", "0.1.0"],
  ["1.2 - 2.3", "1.2.0 2.3.9", "1.1.9 2.4.0"],
  ["^1.2.3-b", "1.2.3-c 1.2.3", "1.2.3-a 1.2.4-c 2.0.0-0"],
  ["<1.2.3 || 1.2.3-a", "1.2.3-a", "1.2.3-b"],
]) {
  test(`"${range}"`, () => {
    for (const version of inside.split(" ")) assert.equal(satisfies(version, range), true, version);
    for (const version of outside.split(" ")) assert.equal(satisfies(version, range), false, version);
  });
}

test("malformed input is refused, even after a set that matches", () => {
  for (const range of [">=", "1.x.3", "1.2.x.x", "1.2-a", "01", "1 - 2 3", "1 | 2", "* || no", null]) {
    assert.throws(() => satisfies("1.0.0", range), { name: "TypeError", message: /^not a/ }, String(range));
  }
  assert.throws(() => satisfies("1.0", "*"), TypeError);
});
