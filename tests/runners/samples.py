"""One small shop for each test runner, with two source files and a test file for each.

scripts/install-toolchains installs the oldest and the newest versions.
"""

from typing import NamedTuple


class Sample(NamedTuple):
    command: str
    files: dict[str, str]
    shop: str  # the source file with `discount`
    shop_tests: str
    label_tests: str
    new_test: str  # of `refund`, which does not exist; it goes at the end of `shop_tests`
    new_code: str  # `refund`, with a branch that no test takes; it goes at the end of `shop`
    folders: tuple[str, ...] = ()  # of TOOLCHAINS, to put first on PATH
    program: str = "python"  # the one that must be there

    def on(self, *folders, command=None):
        return self._replace(folders=folders, command=command or self.command)


SHOP_PY = '''def discount(price, percent):
    """In whole coins."""
    if percent > 100:
        raise ValueError(percent)
    else:
        return (
            price
            - price * percent // 100
        )
'''
REFUND_PY = """
def refund(price):
    global last
    if price < 0:
        raise ValueError("untaken")
    return (
        -price
    )
"""
PYTHON = {"shop.py": SHOP_PY, "label.py": "def label(name):\n    return name.upper()\n"}
PYTEST = Sample(
    "python -m pytest -q -x",
    PYTHON
    | {
        "tests/test_shop.py": "import shop\n\ndef test_tenth():\n    assert shop.discount(200, 10) == 180\n",
        "tests/test_label.py": "from label import label\n\ndef test_label():\n    assert label('a') == 'A'\n",
    },
    "shop.py",
    "tests/test_shop.py",
    "tests/test_label.py",
    "\ndef test_refund():\n    assert shop.refund(5) == -5\n",
    REFUND_PY,
)
_CASE = (
    "import unittest\nimport {0}\n\nclass Case(unittest.TestCase):\n    def test_{1}(self):\n        {2}\n"
)
UNITTEST = PYTEST._replace(
    command="python -m unittest -f",
    files=PYTHON
    | {
        "tests/__init__.py": "",
        "tests/test_shop.py": _CASE.format("shop", "tenth", "self.assertEqual(shop.discount(200, 10), 180)"),
        "tests/test_label.py": _CASE.format("label", "label", "self.assertEqual(label.label('a'), 'A')"),
    },
    new_test="\n    def test_refund(self):\n        self.assertEqual(shop.refund(5), -5)\n",
)
DJANGO = UNITTEST._replace(
    command="python -m django test --settings settings --failfast",
    files=UNITTEST.files | {"settings.py": "SECRET_KEY = 'made-up'\n"},
)

SHOP_JS = """function discount(price, percent) {
  if (percent > 100) {
    throw new RangeError("too much");
  }
  return percent === 0
    ? price
    : price - (price * percent) / 100;
}
"""
REFUND_JS = """function refund(price) {
  if (price < 0) {
    throw new RangeError("untaken");
  }
  return price === 0
    ? 0
    : -price;
}
"""


def javascript(command, head="", *, suffix="js", modules=False):
    def source(text, name):
        if suffix == "ts":
            text = "interface Unused {\n  size: number;\n}\n\n" + text.replace("price,", "price: number,")
        if modules:
            return text.replace("function", "export function")
        return f"{text}exports.{name} = {name};\n"

    def tests(name, title, assertion):
        imports = f'const assert = require("assert");\nconst {name} = require("../src/{name}");\n'
        if modules:
            imports = f'import assert from "assert";\nimport * as {name} from "../src/{name}.{suffix}";\n'
        return f'{head}{imports}\nit("{title}", () => {{\n  assert.strictEqual({assertion});\n}});\n'

    kind = "module" if modules else "commonjs"
    files = {
        "package.json": f'{{"name": "shop", "type": "{kind}", "scripts": {{"test": "{command}"}}}}',
        f"src/shop.{suffix}": source(SHOP_JS, "discount"),
        f"src/label.{suffix}": source("function label(name) {\n  return name.toUpperCase();\n}\n", "label"),
        f"test/shop.test.{suffix}": tests("shop", "tenth", "shop.discount(200, 10), 180"),
        f"test/label.test.{suffix}": tests("label", "label", 'label.label("a"), "A"'),
    }
    new_test = 'it("refund", () => {\n  assert.strictEqual(shop.refund(5), -5);\n});\n'
    names = (f"src/shop.{suffix}", f"test/shop.test.{suffix}", f"test/label.test.{suffix}")
    new_code = REFUND_JS + "exports.refund = refund;\n"
    if modules:
        new_code = "export " + REFUND_JS
    return Sample(command, files, *names, new_test, new_code, program=command.split()[0])


NODE = javascript("node --test", 'import { it } from "node:test";\n', modules=True)
NODE_TS = javascript("node --test", 'import { it } from "node:test";\n', suffix="ts", modules=True)
JEST = javascript("jest --bail")
VITEST = javascript("vitest run --globals --bail 1", suffix="ts", modules=True)
MOCHA = javascript("mocha --bail")
BUN = javascript("bun test --bail", suffix="ts", modules=True)

_GO_TEST = 'package {0}\n\nimport "testing"\n\nfunc Test{1}(t *testing.T) {{\n\tif got := {2} {{\n\t\tt.Errorf("got %v", got)\n\t}}\n}}\n'  # noqa: E501
GO = Sample(
    "go test -vet=off -failfast ./...",
    {
        "go.mod": "module example.org/shop\n\ngo 1.19\n",
        "shop/shop.go": "package shop\n\nfunc Discount(price, percent int) int {\n\tif percent > 100 {\n"
        '\t\tpanic("too much")\n\t}\n\treturn price - price*percent/100\n}\n',
        "shop/shop_test.go": _GO_TEST.format("shop", "Tenth", "Discount(200, 10); got != 180"),
        "label/label.go": 'package label\n\nfunc Label(name string) string { return name + "!" }\n',
        "label/label_test.go": _GO_TEST.format("label", "Label", 'Label("a"); got != "a!"'),
    },
    "shop/shop.go",
    "shop/shop_test.go",
    "label/label_test.go",
    "\nfunc TestRefund(t *testing.T) {\n\tif Refund(5) != -5 {\n\t\tt.Fail()\n\t}\n}\n",
    '\nfunc Refund(price int) int {\n\tif price < 0 {\n\t\tpanic("untaken")\n\t}\n\treturn -price\n}\n',
    program="go",
)
CARGO = Sample(
    "cargo test --offline --tests",
    {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": "pub mod label;\n\npub fn discount(price: i32, percent: i32) -> i32 {\n"
        "    price - price * percent / 100\n}\n",
        "src/label.rs": "#[test]\nfn label() {}\n",
        "tests/shop.rs": "#[test]\nfn tenth() {\n    assert_eq!(shop::discount(200, 10), 180);\n}\n",
    },
    "src/lib.rs",
    "tests/shop.rs",
    "src/label.rs",
    "\n#[test]\nfn refund() {\n    assert_eq!(shop::refund(5), -5);\n}\n",
    "\npub fn refund(price: i32) -> i32 {\n    -price\n}\n",
    program="cargo",
)

OLD_NPM, OLD_PYTHON = "oldest/npm/node_modules/.bin", "oldest/conda/bin"
NEW_NPM, NEW_CONDA, NEW_PYTHON = "newest/npm/node_modules/.bin", "newest/conda/bin", "newest/pip/bin"
NEW_BUN = "newest/bun/bin"
SAMPLES = {
    "pytest": PYTEST,
    "pytest-oldest": PYTEST.on(OLD_PYTHON),
    "pytest-newest": PYTEST.on(
        NEW_PYTHON, NEW_CONDA, command="python -m pytest -x -n 1 --cov --cov-fail-under 80"
    ),
    "unittest": UNITTEST,
    "unittest-oldest": UNITTEST.on(OLD_PYTHON),
    "django": DJANGO.on(NEW_PYTHON, NEW_CONDA),
    "node": NODE,
    "node-newest": NODE_TS.on(NEW_CONDA),
    "jest": JEST,
    "jest-oldest": JEST.on(OLD_NPM),
    "vitest-oldest": VITEST.on(OLD_NPM),
    "vitest-newest": VITEST.on(NEW_NPM, NEW_CONDA),
    "mocha": javascript("mocha --bail", modules=True),
    "mocha-oldest": MOCHA.on(OLD_NPM),
    "bun": BUN.on(NEW_BUN, command="bun run test"),
    "go": GO,
    "cargo": CARGO,
    "nextest": CARGO.on(NEW_CONDA, command="cargo nextest run --offline"),
}
