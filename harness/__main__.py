"""The way in. The hook runs twice in every turn, so it may answer before the commands are loaded."""

import io
import sys


def main() -> int:
    if sys.argv[1:3] == ["hook", "run"] and sys.argv[4:5] in (["prompt"], ["stop"]):
        from harness.app.hook import idle

        sent = sys.stdin.buffer.read()
        if idle.answers(sys.argv[3], sys.argv[4], sent):
            return 0
        sys.stdin = io.TextIOWrapper(io.BytesIO(sent))
    from harness.cli import main as commands

    return commands.main()


if __name__ == "__main__":
    sys.exit(main())
