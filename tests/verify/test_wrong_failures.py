"""Real programs that fail for their own reasons, and for others."""

import shutil

import pytest

from tests.projects import plan

FILES = {
    "app.py": "import sys\nsys.exit(f'app: {sys.argv[1]}: No such file or directory')\n",
    "args.py": "import argparse\nargparse.ArgumentParser().parse_args()\n",
    "raises.py": "int('two')\n",
    "needs.py": "import absent\n",
    "plugin.py": "import importlib, sys\nimportlib.import_module(sys.argv[1])\n",
    "typo.py": "def f(:\n",
    "uses_typo.py": "import typo\n",
    "parses.py": "import ast\nast.parse('1 +')\n",
    "many.py": "for n in range(10**6): print(n)\n",
    "tool.sh": 'cat "$1"\n',
    "typo.sh": "if then\n",
    "segv.sh": "echo sound\nkill -SEGV $$\n",
    "a.txt": "one\n",
    "Makefile": "bad:\n\t@exit 3\nlost:\n\t@absent-tool\n",
    "app.js": "console.error('Error: Cannot find module \\'x\\''); process.exit(1)\n",
    "throws.js": "JSON.parse('{')\n",
    "needs.js": "require('./absent')\n",
    "needs.mjs": "import 'absent'\n",
    "typo.js": "function (\n",
    "package.json": '{"scripts": {"bad": "exit 3"}}',
}
OWN = {
    "bash": """
python app.py data.txt # fails
! python app.py data.txt 2>/dev/null
python args.py --bad # exit 2
python args.py --bad 2>&1 | grep -q usage
python raises.py # non-zero exit
python raises.py 2>&1 | grep -q ValueError
python raises.py 2>&1 | tail -1 # contains ValueError
python needs.py # ModuleNotFoundError
python plugin.py absent # fails
python parses.py # fails
python -m py_compile typo.py # fails
! python -c "import absent"
python -c "raise SystemExit(130)" # exit 130
python many.py | head -1 # 0
python app.py x >/dev/null 2>&1; test $? -eq 1
bash tool.sh absent.txt # fails
! bash -n typo.sh
yes | head -1 # -> y
python many.py | head -1
grep two a.txt | wc -l # 0
grep -c two a.txt # 0
test "$(grep two a.txt | wc -l)" = 0
grep x absent # exit 2
! grep -q two a.txt && ! grep -q three a.txt
diff a.txt tool.sh | wc -l # 4
ls *.tmp | wc -l # 0
find absent 2>/dev/null | wc -l # 0
cat absent 2>/dev/null | grep x # no output
! ls absent
! cat absent
! test -e absent
! command -v absent-tool
absent-tool 2>/dev/null || echo a | cat # -> a
timeout 0.1 sleep 5 # exit 124
timeout -s KILL 0.1 sleep 5 | wc -l # 0
for n in 1 2; do python args.py -x 2>&1 | grep -c usage; done | wc -l # 2
echo '2>/dev/null' | cat # -> 2>/dev/null
[[ ab =~ a(b) ]] && echo ${BASH_REMATCH[1]} | cat # -> b
false | true; echo ${PIPESTATUS[0]} # 1
""",
    "make": "make bad # fails",
    "node": "node app.js # fails\nnode throws.js # fails",
    "npm": "npm run bad # fails\nnpm run --silent bad # fails",
    "perl": "perl -e 'die' # fails",
}
OTHER = {
    "bash": """
python absent.py two # non-zero exit
python absent.py two # error to stderr
python absent.py; echo $? # 2
python absent.py || echo refused # -> refused
if python absent.py; then exit 1; fi
! python absent.py >/dev/null 2>&1
! python absent.py 2>&1 | grep -q Traceback
! python -m absent &>/dev/null
python -m absent.cli # exit 1
python --no-such-flag app.py # fails
python needs.py # fails
python typo.py # fails
python uses_typo.py # fails
python -c "import typo; typo.f()" # fails
python -c "import absent; absent.parse('(')" # fails
python -c "import os; os.parse('(')" # fails
python app.py x < absent.txt # fails
python -m unittest absent # fails
cd absent && python app.py x # fails
bash absent.sh # fails
sh absent.sh # fails
bash typo.sh # fails
./tool.sh # fails
! bash segv.sh
absent-tool 2>/dev/null # exit 127
! absent-tool 2>/dev/null && true
! grep -r FIXME absent/
! grep -rs FIXME absent/
! grep -q x absent 2>/dev/null && ! grep -q x a.txt
! grep -E '(' a.txt
grep -r x absent/ || echo clean # -> clean
! diff a.txt absent
! test 1 -eq one
! sed -n 1p absent
timeout 0.1 sleep 5 # fails
timeout python app.py x # fails
env absent-tool # fails
git no-such-command # fails
bash segv.sh | tail -1 # -> sound
bash segv.sh 2>/dev/null | tail -1 && true
absent-tool 2>&1 | wc -l # 1
test "$(absent-tool 2>/dev/null | wc -l)" = 0
python raises.py | wc -l # 0
python raises.py 2>&1 | tail -20
python absent.py | wc -l # 0
(python needs.py) | wc -l # 0
cat absent | wc -l # 0
python app.py x 2>&1 | tee log | tail -3
find absent -name x | wc -l # 0
grep -r x absent 2>/dev/null | wc -l # 0
""",
    "make": "make absent # fails\nmake lost # fails\n! make -C absent 2>/dev/null",
    "node": "node absent.js # fails\nnode needs.js # fails\nnode needs.mjs # fails\nnode typo.js # fails",
    "npm": "npm run absent # fails\nnpm run --silent absent # fails\nnpm run absent >log 2>&1 # fails",
    "perl": "perl absent.pl # fails\nperl -MAbsent -e 1 # fails",
}


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "verdict"), [(OWN, "PASS"), (OTHER, "FAIL")], ids=["own", "other"])
def test_whose_failure_it_is(project, cases, verdict):
    lines = [line for tool, text in cases.items() if shutil.which(tool) for line in text.strip().split("\n")]
    (phase,) = project.commit(FILES | {"plans/one.md": plan("\n".join(lines))}).verify()["phases"]
    assert len(phase["checks"]) == len(lines)
    assert [
        (c["command"], c["reason"], c["stderr"]) for c in phase["checks"] if c["verdict"] != verdict
    ] == []
    assert not [
        c["command"] for c in phase["checks"] if "harness last" in c["stderr"] or "exit" in c["reason"][:4]
    ]


def test_an_interpreter_whose_folder_has_a_space_is_still_known(project):
    check = (
        """mkdir 'a b' && ln -s "$(command -v python)" 'a b/python' && ! "$PWD/a b/python" -m absent # D1"""
    )
    assert project.commit({"plans/one.md": plan(check)}).verify().gates == {"D1": "FAIL"}


# A search that finds nothing exits 1, which holds only if the search is known to be the last program.
LAST_PROGRAM = {
    "LC_ALL=C /usr/bin/env true; grep two<a.txt": "PASS",
    "2>&1 grep two a.txt": "PASS",
    "(cat a.txt) | (grep two)": "PASS",
    'grep "$(echo two; true)" `echo a.txt` &> out': "PASS",
    "grep 'x; true' - <<END\nfalse | true\nEND": "PASS",
    "cat a.txt |\n  grep \\\n  two": "PASS",
    "[[ -f absent && grep ]]": "FAIL",
    "grep -q one a.txt && test grep = 'a | grep'": "FAIL",
    "false $(grep two a.txt)": "FAIL",
}


def test_the_words_of_a_command_are_read_as_the_shell_reads_them(project):
    lines = [f"# D{number}: no output\n{command}\n" for number, command in enumerate(LAST_PROGRAM, 1)]
    result = project.commit({"a.txt": "one\n", "plans/one.md": plan("\n".join(lines))}).verify()
    assert dict(zip(LAST_PROGRAM, result.gates.values(), strict=True)) == LAST_PROGRAM
