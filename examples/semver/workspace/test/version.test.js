"use strict";
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { compare, parse } = require("../src/version.js");

test("parse gives every part", () => {
  assert.deepEqual(parse("1.20.3-rc.10.0a+007.x"), {
    major: 1,
    minor: 20,
    patch: 3,
    prerelease: ["rc", 10, "0a"],
    build: ["007", "x"],
  });
  assert.deepEqual(parse("0.0.0"), { major: 0, minor: 0, patch: 0, prerelease: [], build: [] });
});

test("parse refuses what is almost a version", () => {
  for (const text of ["1.2", "01.2.3", "1.2.3-01", "1.2.3-a..b", "1.2.3+", "v1.2.3", "1.2.3\n", ["1.2.3"]]) {
    assert.equal(parse(text), null, String(text));
  }
});

test("compare orders every pair of a rising list", () => {
  const rising = "1.0.0-2 1.0.0-10 1.0.0-1a 1.0.0-Z 1.0.0-a 1.0.0-a.0 1.0.0-a.b 1.0.0 1.0.9 1.9.0 1.10.0 2.0.0";
  const versions = rising.split(" ");
  for (const [i, a] of versions.entries()) {
    for (const [j, b] of versions.entries()) assert.equal(compare(a, b), Math.sign(i - j), `${a} ${b}`);
  }
});

test("compare ignores build metadata and refuses other text", () => {
  assert.equal(compare("1.0.0+a", "1.0.0+b"), 0);
  assert.throws(() => compare("1.0.0", "1.0"), { name: "TypeError", message: 'not a version: "1.0"' });
});
