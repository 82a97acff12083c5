"""Checks use what `install` fetched, with no network and the caches read-only. Its origin is gone by then."""

import pytest

pytestmark = pytest.mark.slow
ZIP = 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [*map(z.write, sys.argv[2:])]; z.close()'
COMMIT = "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm x"


def test_cargo(site, needs, needs_sandbox):
    needs("cargo")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    site.project.commit(
        {
            "Cargo.toml": package.format("app") + '[dependencies]\ndep = { git = "file:///tmp/dep" }\n',
            "src/main.rs": 'fn main() { println!("{}", dep::N) }',
            "origin/Cargo.toml": package.format("dep"),
            "origin/src/lib.rs": "pub const N: u8 = 42;",
        }
    )
    install = [f"mv origin /tmp/dep && (cd /tmp/dep && {COMMIT})", "cargo fetch", "rm -rf /tmp/dep src"]
    seen = ["Cargo.toml", "src/main.rs", "origin"]
    assert site.prints("cargo run -q", install=install, install_from=seen) == "42"
    assert list(site.cache.glob("packages/cargo/git/db/dep-*"))


def test_go(site, needs, needs_sandbox):
    needs("go")
    site.project.commit(
        {
            "go.mod": "module app\ngo 1.18\nrequire example.org/dep v1.0.0\n",
            "main.go": 'package main\nimport "example.org/dep"\nfunc main() { print(dep.N) }\n',
        }
    )
    module, proxy = "example.org/dep@v1.0.0", "/tmp/proxy/example.org/dep/@v"
    install = [
        f"mkdir -p {proxy} /tmp/{module}; pushd /tmp",
        f"echo 'module example.org/dep' | tee {module}/go.mod > {proxy}/v1.0.0.mod",
        f"""echo '{{"Version": "v1.0.0"}}' > {proxy}/v1.0.0.info""",
        f"echo 'package dep; const N = 42' > {module}/dep.go",
        f"python -c '{ZIP}' {proxy}/v1.0.0.zip {module}/*; popd",
        "GOSUMDB=off GOPROXY=file:///tmp/proxy go mod download all && rm -rf /tmp/proxy /tmp/example.org",
    ]
    assert site.prints("go run . 2>&1", install=install) == "42"
    assert (site.cache / "packages/go" / module / "dep.go").exists()


def test_maven(site, needs, needs_sandbox):
    needs("mvn")
    pom = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>"
    parent = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>"
    origin = "<repositories><repository><id>central</id><url>file:///tmp/r</url></repository></repositories>"
    site.project.commit(
        {"pom.xml": pom.format(f"<parent>{parent}</parent><artifactId>a</artifactId>{origin}")}
    )
    install = [
        f"mkdir -p /tmp/r/g/parent/1; echo '{pom.format(parent)}' > /tmp/r/g/parent/1/parent-1.pom",
        "mvn -q validate && rm -r /tmp/r",
    ]
    assert "BUILD SUCCESS" in site.prints("mvn -o validate", install=install)
    assert (site.cache / "packages/maven/g/parent/1/parent-1.pom").exists()


def test_each_commit_runs_the_program_that_its_own_setup_installed(project, needs_sandbox):
    """Shell functions stand in for Cargo's build, as only the shared place matters."""
    cargo = 'cargo() { mkdir -p "$CARGO_HOME/bin"; cp version "$CARGO_HOME/bin/tool"; sleep 1; }'
    settings = {
        "setup": [cargo, "cargo install --path ."],
        "checks": {"own": 'cmp version "$CARGO_HOME/bin/tool"'},
    }
    project.commit({"version": "1"}, **settings).commit({"version": "2"})
    result = project("check", "--json")
    assert result["verdict"] == "holds" and {finding["kind"] for finding in result["findings"]} == {
        "unproven"
    }
