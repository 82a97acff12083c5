"""What the ledger's files are called."""

LEDGER_FOLDER = "machine-docs"
RUNS_FOLDER = "runs"

# A run's folder, as a pattern. All else in runs/ is the project's own.
RUN_FOLDER = f"{RUNS_FOLDER}/{'[0-9]' * 8}-{'[0-9]' * 6}-????"


def status_name(phase: str) -> str:
    return f"STATUS-{phase}.md"


def review_name(phase: str) -> str:
    return f"REVIEW-{phase}.md"


def status_path(phase: str) -> str:
    return f"{LEDGER_FOLDER}/{status_name(phase)}"


def review_path(phase: str) -> str:
    return f"{LEDGER_FOLDER}/{review_name(phase)}"


def in_ledger(path: str) -> bool:
    return f"{path}/".startswith(f"{LEDGER_FOLDER}/")


def is_status(path: str) -> bool:
    return path.lower().startswith(f"{LEDGER_FOLDER}/status")


def is_review(path: str) -> bool:
    return path.lower().startswith(f"{LEDGER_FOLDER}/review")
