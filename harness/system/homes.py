"""A new home for programs that ask the password file for it and not HOME, as Java and ssh do."""

import os
import pwd
import shlex
import shutil
from pathlib import Path

from harness.system.files import write_atomic, write_program


def password_file(home: Path, folder: Path) -> dict[Path, Path]:
    """A copy in `folder` that names this home, by the place where a sandbox should show it."""
    shared = Path("/etc/passwd")
    try:
        user, lines = pwd.getpwuid(os.getuid()), os.fsdecode(shared.read_bytes()).splitlines()
    except (KeyError, FileNotFoundError):
        return {}
    own = ":".join(map(str, (*user[:5], home, user.pw_shell)))
    others = (line for line in lines if not line.startswith(f"{user.pw_name}:"))
    write_atomic(folder / "passwd", os.fsencode("\n".join([own, *others, ""])))
    return {shared.resolve(): folder / "passwd"}


def java_variables(home: Path, folder: Path, path: str) -> dict[str, str]:
    """For where there is no sandbox. Java's own variables for options would print a note at each start."""
    if not (java := shutil.which("java", path=path)):
        return {}
    option = f"-Duser.home={home}"
    write_program(folder / "java", shlex.join([java, option]))
    launchers = {} if " " in option else {"MAVEN_OPTS": option, "GRADLE_OPTS": option}
    return {"PATH": f"{folder}{os.pathsep}{path}", **launchers}
