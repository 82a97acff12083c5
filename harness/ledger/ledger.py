"""The folder of STATUS and REVIEW files."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.ledger.blocks import judged_gates, review_block, status_block
from harness.ledger.files import BlockRecord, Page
from harness.ledger.freshness import json_digest
from harness.ledger.judgements import Judgement, Reproducers, without
from harness.ledger.names import review_name, status_name
from harness.ledger.standing import PhaseStanding, Standing
from harness.plans.model import Phase
from harness.system.files import locked, write_atomic
from harness.system.git.sources import Repository
from harness.system.textfile import MEGABYTE, read_text
from harness.verify.agent_checks import AgentChecks, read_agent_checks
from harness.verify.results import PhaseResult

_LIMIT = 200 * MEGABYTE  # the evidence of 20,000 failed checks fits
_MERGING = """\
# Git keeps both sides of a conflict in these files, and `harness verify` then writes its blocks anew.
STATUS-*.md merge=union
REVIEW-*.md merge=union
"""


class UnwritableLedgerError(HarnessError):
    pass


@dataclass(frozen=True)
class Verdicts:
    """The results of one verification, and what they rest on."""

    results: Sequence[PhaseResult]
    commit: str | None
    fingerprints: Mapping[str, str]  # empty for files that were not committed
    sandbox: str
    judgements: Mapping[str, Judgement] = field(default_factory=dict)  # by phase
    open_since: str | None = None  # the base against which findings are still open

    def record(self, result: PhaseResult) -> BlockRecord:
        gates = {gate.id: gate.verdict for gate in result.gates}
        checks = json_digest([(check.command, check.expect, check.verdict) for check in result.checks])
        fingerprint, judgement = self.fingerprints.get(result.name), self.judgements.get(result.name)
        return BlockRecord(
            fingerprint,
            self.commit,
            result.verdict,
            gates,
            checks,
            judgement=judgement,
            open_since=self.open_since,
        )

    @property
    def origin(self) -> str:
        if self.commit:
            return f"Verified cold at commit {self.commit} (sandbox: {self.sandbox})."
        return f"Checked on a copy of uncommitted files (sandbox: {self.sandbox})."


@dataclass(frozen=True)
class Ledger:
    folder: Path
    phases: Sequence[str]  # all of the project's, in order
    current: Mapping[str, str]  # their fingerprints as things are now
    plans: Sequence[Phase] = ()  # to see whether a stored pass holds as its plan is read today
    trusts_judgements: bool = False  # also those of which this machine has no record
    repository: Repository | None = None  # where the recorded commits are

    def base(self) -> str | None:
        """The commit up to which every change has been judged, if this clone has it.

        Phases may have been recorded at different commits, or on branches. Their common ancestor counts.
        """
        if not self.repository:
            return None
        records = [record for name in self.phases for record in self._page(status_name(name)).records]
        commits = {record.open_since or record.commit for record in records}
        return self.repository.common_ancestor(filter(None, commits))

    def claims(self, phase: Phase) -> AgentChecks:
        name = status_name(phase.name)
        page = self._page(name)
        words = page.before
        if page.block:
            words = page.before.partition("\n")[2] + page.after  # without the title
        if words.strip() in ("", "## DONE"):
            return AgentChecks("claim", self._shown(name), ())
        return read_agent_checks("claim", self._shown(name), page.notes, phase)

    def reproducers(self, phase: Phase) -> list[AgentChecks]:
        """Those of earlier reviews that have neither passed nor been withdrawn."""
        gates = {gate.id for gate in phase.gates}
        found = []
        for group in self._standing_reproducers(phase):
            checks = [check for check in group if gates.issuperset(check.gates)]
            found.append(AgentChecks("reproducer", self._shown(review_name(phase.name)), checks))
        return found

    def judgement(self, phase: str) -> Judgement | None:
        record = self._record(status_name(phase))
        return record.judgement if record else None

    def standing(self, verdicts: Verdicts | None = None) -> Standing:
        """What the files say, or would say once the verdicts were written."""
        new = {}
        if verdicts:
            new = {result.name: verdicts.record(result) for result in verdicts.results}
        pages = {name: self._page(status_name(name)) for name in self.phases}
        phases = tuple(self._phase(name, pages[name], new.get(name)) for name in self.phases)

        judgements = {p.name: self.judgement(p.name) for p in phases if p.fresh and p.name not in new}
        judgements |= {name: record.judgement for name, record in new.items()}
        vetoing = [file.name for file in self._files("review") if self._page(file.name).vetoes]
        for name, judgement in judgements.items():
            if judgement and judgement.believed and judgement.veto:
                vetoing.append(review_name(name))
        vetoes = tuple(map(self._shown, dict.fromkeys(vetoing)))
        return Standing(phases, vetoes, any(page.says_done for page in pages.values()))

    def write(self, verdicts: Verdicts) -> Standing:
        """Record the verdicts, and put in or take out `## DONE`."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.folder):
                kept = self._worth_recording(verdicts)
                standing = recorded = self._write(kept)
                if kept != verdicts:
                    standing = self.standing(verdicts)
                return replace(standing, marked=recorded.done)
        except OSError as error:
            raise UnwritableLedgerError(
                f"the ledger was not written: {self.folder.name}/: {error.strerror or error}"
            ) from None

    def _worth_recording(self, verdicts: Verdicts) -> Verdicts:
        """A look at an older commit, or at uncommitted files, does not replace a verdict that is fresh."""
        results = [
            result
            for result in verdicts.results
            if verdicts.fingerprints.get(result.name) == self.current.get(result.name)
            or not self._phase(result.name, self._page(status_name(result.name)), None).fresh
        ]
        judgements = {r.name: verdicts.judgements[r.name] for r in results if r.name in verdicts.judgements}
        return dataclasses.replace(verdicts, results=results, judgements=judgements)

    def _write(self, verdicts: Verdicts) -> Standing:
        if not verdicts.commit and not verdicts.open_since:  # uncommitted files cannot be the next base
            verdicts = dataclasses.replace(verdicts, open_since=self.base())
        standing = self.standing(verdicts)
        last = status_name(self.phases[-1])
        names = [last, *(file.name for file in self._files("status"))]
        pages = {name: self._page(name) for name in names}
        for result in verdicts.results:
            record = replace(verdicts.record(result), reproducers=self._still_standing(result, verdicts))
            for kind, name, block in (
                ("Status", status_name(result.name), status_block),
                ("Review", review_name(result.name), review_block),
            ):
                page = pages.get(name) or self._page(name)
                if not record.says_the_same_as(page.record(self._shown(name))):
                    body = block(result, verdicts.origin, record.judgement)
                    page = page.with_block(f"{kind}: {result.name}", body, record)
                pages[name] = page
        # DONE goes out first and comes in last, so a crash in between leaves no false one.
        for name in sorted(pages, key=lambda name: (name == last) == standing.done):
            page = pages[name]
            if not name.startswith("REVIEW"):
                page = page.with_done(standing.done and name == last)
            if page.text != self._text(name):
                write_atomic(self.folder / name, page.text)
        if self.repository and not (self.folder / ".gitattributes").exists():
            write_atomic(self.folder / ".gitattributes", _MERGING)
        return standing

    def _standing_reproducers(self, phase: Phase) -> list[Reproducers]:
        groups: list[Reproducers] = []
        for record in self._page(review_name(phase.name)).records:
            if record.reproducers is not None:
                groups += record.reproducers
            elif record.judgement:
                groups.append(record.judgement.failing_checks(phase))
        return without(groups, ())

    def _still_standing(self, result: PhaseResult, verdicts: Verdicts) -> tuple[Reproducers, ...]:
        """A pass on an older commit, or on uncommitted files, settles no reproducer."""
        phase = next((plan for plan in self.plans if plan.name == result.name), None)
        if not phase:
            return ()
        groups, settled = self._standing_reproducers(phase), set[str]()
        if verdicts.commit and verdicts.fingerprints.get(result.name) == self.current.get(result.name):
            ran = [check for check in result.checks if check.origin == "reproducer"]
            settled = {check.command for check in ran}
            settled -= {check.command for check in ran if check.verdict != "PASS"}
        judgement = verdicts.judgements.get(result.name)
        if judgement and judgement.believed:
            groups = [*without(groups, judgement.withdrawn), judgement.failing_checks(phase)]
        return tuple(without(groups, settled))

    def _phase(self, name: str, page: Page, new: BlockRecord | None) -> PhaseStanding:
        record = new or page.record(self._shown(status_name(name)))
        if not record:
            remark = "its block was edited or merged" if page.block else "never verified"
            return PhaseStanding(name, False, None, {}, None, remark)
        remark = ""
        if record.fingerprint is None:
            remark = "checked on uncommitted files"
        elif record.fingerprint != self.current.get(name):
            remark = "the workspace, the plan or the settings have changed"
        elif not new:
            remark = self._doubt(name, record)
        return PhaseStanding(name, not remark, record.verdict, record.gates, record.commit, remark)

    def _doubt(self, name: str, record: BlockRecord) -> str:
        """Why a stored verdict on today's files does not stand, if there is a reason."""
        page = self._page(review_name(name))
        if not record.says_the_same_as(page.record(self._shown(review_name(name)))):
            return "its REVIEW is missing or was edited"
        judgement = record.judgement
        if judgement and judgement.believed and not (self.trusts_judgements or judgement.is_recorded):
            return "its judgement was not made on this machine; `--trust-judgements` believes it"
        for plan in (plan for plan in self.plans if plan.name == name and record.verdict == "PASS"):
            if gates := plan.unproven(record.gates, judged_gates(page.block)):
                return f"the plan is now read more strictly, and {gates[0]} was not shown"
        return ""

    def _files(self, kind: str) -> list[Path]:
        if not self.folder.is_dir():
            return []
        files = sorted(self.folder.iterdir())
        return [file for file in files if file.name.lower().startswith(kind) and file.suffix.lower() == ".md"]

    def _text(self, name: str) -> str:
        path = self.folder / name
        if not path.exists():
            return ""
        return read_text(path, self._shown(name), _LIMIT)

    def _page(self, name: str) -> Page:
        return Page.parse(self._text(name))

    def _record(self, name: str) -> BlockRecord | None:
        return self._page(name).record(self._shown(name))

    def _shown(self, name: str) -> str:
        return f"{self.folder.name}/{name}"
