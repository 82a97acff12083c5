import json
import shutil
import subprocess

import pytest

from harness.change.mutants.faults import SourceFile, sample
from harness.syntax.reading import language_of


def mutants(source, name="m.py", limit=10_000, seed=0):
    return sample([SourceFile(name, source.encode(), language_of(name))], limit, seed).mutants


def texts(source, name="m.py"):
    return [mutant.content.decode() for mutant in mutants(source, name)]


@pytest.mark.parametrize(
    ("name", "source", "wanted"),
    [
        ("m.py", "x = a < b", "x = a <= b"),
        ("m.py", "x = (a  # a < b\n) not  in b", "x = (a  # a < b\n) in b"),
        ("m.py", "x = 'é' * (a)", "x = 'é' / (a)"),
        ("m.py", "\ufeffx = a-b", "\ufeffx = a+b"),
        ("m.py", "y = 0\r\nx = a and b\r\n", "y = 0\r\nx = a or b\r\n"),
        ("m.py", "x = (a or b) + (1)", "x = (a or b)"),
        ("m.py", "x = 1 + (a or b)", "x = (a or b)"),
        ("m.py", "x -= a", "x += a"),
        ("m.py", "x = not a", "x = a"),
        ("m.py", "x = 1e16", "x = 2e+16"),
        ("m.py", "if a: b()", "if False: b()"),
        ("m.py", "if a: b()", "if a: pass"),
        ("m.py", "while a: b()", "if a: b()"),
        ("m.py", "raise KeyError(a)", "raise RuntimeError(a)"),
        ("m.py", "f(a, b[0])", "f(b[0], a)"),
        ("m.py", "try: a\nexcept (A, B) as e: b", "try: a\nexcept (A, FloatingPointError) as e: b"),
        ("m.py", "def f(a):\n  a = g()", "def f(a):\n  pass"),
        ("m.ts", "const f = (a: 1 | 2): boolean => a < b;", "const f = (a: 1 | 2): boolean => a <= b;"),
        (
            "m.ts",
            "interface A {\n  (): B\n  <T>(): C\n}\nx = !a",
            "interface A {\n  (): B\n  <T>(): C\n}\nx = a",
        ),
        ("m.tsx", "x = <A b={c && d} />;", "x = <A b={c || d} />;"),
        ("m.js", "x = a === b;", "x = a !== b;"),
        ("m.js", "x = 'é' + a * b;", "x = 'é' + a / b;"),
        ("m.js", "x = (a || b) + 1;", "x = (a || b);"),
        ("m.js", "x = !a;", "x = a;"),
        ("m.js", "x = /^a$/;", "x = /^a/;"),
        ("m.js", "if (a) b(); else c();", "if (a) ; else c();"),
        ("m.js", "x = a ? b : c;", "x = true ? b : c;"),
        ("m.js", "while (a) b();", "if (a) b();"),
        ("m.js", "throw new TypeError(a);", "throw new Error(a);"),
        ("m.js", "f(a, /* and */ b);", "f(b, /* and */ a);"),
    ],
)
def test_operator(name, source, wanted):
    assert wanted in texts(source, name)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("m.py", '"""doc"""\n# a < b\n__all__ = ["f"]\nx: Literal[1] | None\nmessage = "it went wrong"\n'),
        ("m.js", '"use strict";\nimport a from "a";\nconst b = require("b");\n// a < b\n'),
        ("m.ts", 'type A = 1 | "a";\ninterface B { c: true }\nconst d = e as "f";\n'),
    ],
)
def test_what_has_no_behaviour_is_left_alone(name, source):
    assert texts(source, name) == []


@pytest.mark.parametrize(("name", "source"), [("m.py", "while a:\n  break\n"), ("m.js", "while (a) break;")])
def test_mutants_that_do_not_compile_are_not_counted(name, source):
    assert [mutant.mutation.operator for mutant in mutants(source, name)] == ["dropped statement"]


def test_each_mutant_differs_from_the_source_and_from_the_others():
    source = "def f(a):\n    if True:\n        return f(a, a)\n"
    found = texts(source)
    assert len({source, *found}) == len(found) + 1


def test_the_seed_chooses_the_sample():
    source = "".join(f"x{n} = a + {n}\n" for n in range(30))
    assert len(mutants(source, limit=7)) == 7
    assert mutants(source, limit=7, seed=1) == mutants(source, limit=7, seed=1) != mutants(source, limit=7)


PYTHON_PARSERS = {
    "nested functions": """
def parse(rest):
    def atom():
        return rest.pop(0)
    def product():
        tree = atom()
        while rest and rest[0] == "*":
            tree = [rest.pop(0), tree, atom()]
        return tree
    def total():
        tree = product()
        while rest and rest[0] == "-":
            tree = [rest.pop(0), tree, product()]
        return tree
    return total()
""",
    "methods": """
class Parser:
    def __init__(self, rest):
        self.rest = rest
    def total(self):
        tree = self.product()
        while self.rest[:1] == ["-"]:
            tree = [self.rest.pop(0), tree, self.product()]
        return tree
    def product(self):
        tree = self.rest.pop(0)
        while self.rest[:1] == ["*"]:
            tree = [self.rest.pop(0), tree, self.rest.pop(0)]
        return tree
def parse(rest):
    return Parser(rest).total()
""",
    "precedence climbing": """
RANK = {"-": 1, "*": 2}
def parse(rest, least=1):
    tree = rest.pop(0)
    while rest and RANK[rest[0]] >= least:
        sign = rest.pop(0)
        tree = [sign, tree, parse(rest, RANK[sign] + 1)]
    return tree
""",
    "Pratt": """
POWER = {"-": 10, "*": 20}
def parse(rest, floor=0):
    tree = rest.pop(0)
    while rest and (power := POWER[rest[0]]) > floor:
        tree = [rest.pop(0), tree, parse(rest, power)]
    return tree
""",
    "pairs of powers": """
POWERS = {"-": (1, 2), "*": (3, 4)}
def parse(rest, floor=0):
    tree = rest.pop(0)
    while rest and POWERS[rest[0]][0] >= floor:
        sign = rest.pop(0)
        tree = [sign, tree, parse(rest, POWERS[sign][1])]
    return tree
""",
    "table of levels": """
LEVELS = ["-", "*"]
def parse(rest, depth=0):
    if depth == len(LEVELS):
        return rest.pop(0)
    tree = parse(rest, depth + 1)
    while rest and rest[0] == LEVELS[depth]:
        tree = [rest.pop(0), tree, parse(rest, depth + 1)]
    return tree
""",
    "combinator": """
def chain(rest, sign, operand):
    tree = operand(rest)
    while rest and rest[0] == sign:
        tree = [rest.pop(0), tree, operand(rest)]
    return tree
def product(rest):
    return chain(rest, "*", lambda rest: rest.pop(0))
def parse(rest):
    return chain(rest, "-", product)
""",
    "shunting yard": """
RANK = {"-": 1, "*": 2}
def parse(rest):
    trees, signs = [rest[0]], []
    def fold():
        trees[-2:] = [[signs.pop(), *trees[-2:]]]
    for sign, number in zip(rest[1::2], rest[2::2]):
        while signs and RANK[signs[-1]] >= RANK[sign]:
            fold()
        signs.append(sign)
        trees.append(number)
    for _ in signs[:]:
        fold()
    return trees[0]
""",
}
JAVASCRIPT_PARSERS = {
    "arrows": """
const atom = (rest) => rest.shift();
const product = (rest) => {
  let t = atom(rest);
  while (rest[0] === "*") t = [rest.shift(), t, atom(rest)];
  return t;
};
const parse = rest => {
  let t = product(rest);
  while (rest[0] === "-") t = [rest.shift(), t, product(rest)];
  return t;
};
""",
    "class": """
class Parser {
  constructor(rest) { this.rest = rest; }
  total() {
    let t = this.product();
    while (this.rest[0] === "-") t = [this.rest.shift(), t, this.product()];
    return t;
  }
  product() {
    let t = this.rest.shift();
    while (this.rest[0] === "*") t = [this.rest.shift(), t, this.rest.shift()];
    return t;
  }
}
function parse(rest) { return new Parser(rest).total(); }
""",
    "Pratt": """
const POWER = { "-": 10, "*": 20 };
function parse(rest, floor = 0) {
  let t = rest.shift();
  while (POWER[rest[0]] > floor) { const sign = rest.shift(); t = [sign, t, parse(rest, POWER[sign])]; }
  return t;
}
""",
}
INPUTS = ["8-3-2", "1-2*3", "1*2-3"]
PRECEDENCE = [["-", "1", ["*", "2", "3"]], ["-", ["*", "1", "2"], "3"]]
RIGHT = [["-", ["-", "8", "3"], "2"], *PRECEDENCE]
WRONG = [["-", "8", ["-", "3", "2"]], *PRECEDENCE]
STRUCTURAL = ("call swap", "off by one", "comparison", "constant")  # none makes a Python parser loop


def trees(source):
    names = {}
    try:
        exec(source, names)
        return [names["parse"](list(text)) for text in INPUTS]
    except Exception:
        return None


@pytest.mark.parametrize("style", PYTHON_PARSERS)
def test_some_mutant_changes_associativity_and_nothing_else(style):
    source = PYTHON_PARSERS[style]
    assert trees(source) == RIGHT
    assert WRONG in (trees(m.content) for m in mutants(source) if m.mutation.operator in STRUCTURAL)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("style", JAVASCRIPT_PARSERS)
def test_javascript_mutants_compile_and_one_changes_associativity(style):
    source = JAVASCRIPT_PARSERS[style]
    cases = [(source, True)]
    # The others are only compiled, as some would loop for ever.
    cases += [
        (m.content.decode(), m.mutation.operator in ("call swap", "off by one"))
        for m in mutants(source, "m.js")
    ]
    script = f"""
        console.log(JSON.stringify({json.dumps(cases)}.map(([source, run]) => {{
            const load = new Function(source + "; return parse");
            try {{ return run && {json.dumps(INPUTS)}.map((text) => load()([...text])); }} catch {{}}
        }})))"""
    done = subprocess.run(["node", "-"], input=script, capture_output=True, text=True, check=True)
    clean, *others = json.loads(done.stdout)
    assert clean == RIGHT
    assert WRONG in others
