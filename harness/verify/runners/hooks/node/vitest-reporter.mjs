// Vitest takes a reporter as a module. vitest.cjs has made it.
export default globalThis[Symbol.for("harness.reporter")];
