import pytest

from harness.errors import HarnessError
from harness.project.project import Project

CLEAN = """timeout: 3
sandbox: off
setup:
  - echo café
limits:
  turn_seconds: 5
variants:
  one:
    limits: {rounds: 2}
    builder:
      agent: command
      model: 4.10
"""


def settings_of(folder, content):
    (folder / "harness.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return Project.find(folder).settings


def test_values_are_read_by_their_type_and_limits_are_inherited(tmp_path):
    settings = settings_of(tmp_path, CLEAN)
    one = settings.variants["one"]
    assert (settings.sandbox, settings.setup, one.builder.model) == ("off", ("echo café",), "4.10")
    limits = Project.find(tmp_path).limits(one, settings.limits)
    assert (limits.rounds, limits.turn_seconds, settings.limits.rounds) == (2, 5, 8)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t").replace(": ", ":\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("- ", "– ").replace("turn_seconds", "turn–seconds"),
        CLEAN.replace("timeout", "Timeout").replace("off", "OFF").replace("builder", "BUILDER"),
        f"Settings for my project\nWritten: in May\n\n{CLEAN}",
        f"---\ntitle: My settings\n---\n{CLEAN}",
    ],
)
def test_the_way_it_was_saved_makes_no_difference(tmp_path, saved):
    assert settings_of(tmp_path, saved) == settings_of(tmp_path, CLEAN)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ntimout: 3", "harness.yaml:2: unknown key 'timout'. Did you mean 'timeout'?"),
        ("timeout 3\n\nnetwork: true", "harness.yaml:"),
        ("colour: red\n\ntimeout: 3", "harness.yaml:1: unknown key 'colour'"),
        ("limits:\n  rounds: 0", "harness.yaml:2: limits.rounds: expected a whole number >= 1, not '0'"),
        ("timeout: soon", "harness.yaml:1: timeout: expected a number"),
        ("timeout: nan", "harness.yaml:1: timeout: expected a number"),
        ("sandbox: of", "Did you mean 'off'?"),
        ("timeout: 1\ntimeout: 2", "harness.yaml:2: the key 'timeout' is given twice"),
        (
            "variants:\n  a:\n    builder: {model: m}",
            "harness.yaml:3: variants.a.builder: the key 'agent' is missing",
        ),
        ("- a", "harness.yaml:1: expected `key: value` pairs"),
        ("setup: [a", "harness.yaml:1:"),
        ("setup: " + "[" * 5000, "nested deeper than the limit"),
        ("setup: &a [*a]", "with aliases expanded"),
        (BOMB, "with aliases expanded"),
        ("#" * 2_000_000, "larger than the limit of 1 MB"),
        (bytes(range(256)), "harness.yaml: not text"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_mistakes_are_named_with_their_line(tmp_path, text, message):
    with pytest.raises(HarnessError) as error:
        settings_of(tmp_path, text)
    assert message in str(error.value)


def test_phases_are_in_natural_order_unless_listed(project):
    project.write({f"plans/{name}.md": "" for name in ("p10", "p2", "README", "P1")})
    assert [file.stem for file in Project.find(project.root).plan_files()] == ["P1", "p2", "p10"]
    project.write({"harness.yaml": "phases: [P2, p1]"})
    assert [file.stem for file in Project.find(project.root / "plans").plan_files()] == ["p2", "P1"]
    project.write({"harness.yaml": "\nphases: [p20]"})
    with pytest.raises(HarnessError, match=r"harness.yaml:2: .*'p20'. Did you mean"):
        Project.find(project.root).plan_files()
