"use strict";
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { intersects, minVersion, subset } = require("../src/solve.js");

test("minVersion", () => {
  for (const [range, lowest] of [
    ["*", "0.0.0"],
    ["^2 || =1.2.3+a", "1.2.3"],
    [">1.2.3", "1.2.4"],
    [">1.2.3-a", "1.2.3-a.0"],
    [">1.2.3 <=1.2.4-b", "1.2.4-0"],
    [">1.2.3 <1.2.4", null],
  ]) {
    assert.equal(minVersion(range), lowest, range);
  }
});

test("intersects", () => {
  assert.equal(intersects("<=1.2.3", ">=1.2.3"), true);
  assert.equal(intersects(">1.2.3", "<1.2.4"), false);
  assert.equal(intersects("1.2.3-a", "^1.0.0"), false);
  assert.equal(intersects(">=1.2.3-a", "<1.2.4"), true);
});

test("subset", () => {
  assert.equal(subset("1 - 2", "1.x || 2.x"), true);
  assert.equal(subset("1 - 3", "1.x || 3.x"), false);
  assert.equal(subset("^1.2.3-a", "*"), false);
  assert.equal(subset(">2 <1", "5.0.0"), true);
});

test("a malformed range is refused", () => {
  assert.throws(() => minVersion("no"), TypeError);
  assert.throws(() => intersects("<0", "no"), TypeError);
  assert.throws(() => subset("<0", "no"), TypeError);
});
