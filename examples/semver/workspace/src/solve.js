"use strict";
// Questions about all the versions in a range, answered by trying the few at which an answer can change.

const { inRange, readRange } = require("./range.js");
const { format, order } = require("./version.js");

/**
 * Every version at which membership of these ranges can begin or end, lowest first.
 *
 * Among releases that is 0.0.0, a bound's own release, or the next patch. Prereleases count only where a
 * bound has their numbers, and there it is the lowest one, the bound itself, or the one right after it.
 */
function turningPoints(...ranges) {
  const points = ranges.flat(2).flatMap(([, bound]) => [
    { ...bound, prerelease: [0] },
    bound,
    { ...bound, prerelease: [...bound.prerelease, 0] },
    { ...bound, prerelease: [] },
    { ...bound, patch: bound.patch + 1, prerelease: [] },
  ]);
  return [{ major: 0, minor: 0, patch: 0, prerelease: [] }, ...points].sort(order);
}

function minVersion(range) {
  const sets = readRange(range);
  const lowest = turningPoints(sets).find((point) => inRange(point, sets));
  return lowest ? format(lowest) : null;
}

function intersects(first, second) {
  const [a, b] = [first, second].map(readRange);
  return turningPoints(a, b).some((point) => inRange(point, a) && inRange(point, b));
}

function subset(inner, outer) {
  const [a, b] = [inner, outer].map(readRange);
  return turningPoints(a, b).every((point) => !inRange(point, a) || inRange(point, b));
}

module.exports = { intersects, minVersion, subset };
