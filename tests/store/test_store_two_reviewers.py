"""Two reviewers, each with a screen that may be out of date, against a plain model of what they have said.

It holds three rules: a decision covers only what was on screen, review makes no result worse, and a change is refused
only where it meets the other's.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from store.known_cells import acknowledge, analyzed_case, cbc, correct, counts, drain, open_alerts, photo, uploads

from hemoscope.core.findings import LEVELS
from hemoscope.core.labels import LEUKEMIC, NORMAL_WHITE
from hemoscope.store import intake, review, signing
from hemoscope.store.accounts import User
from hemoscope.store.errors import Conflict
from hemoscope.store.receipts import Request

WHO = st.sampled_from(["a", "b"])
PICK = st.integers(0, 30)
PHOTOS = [(4, ("blast", "blast", "blast", "lymphocyte", "monocyte")), (5, ("blast", "segmented_neutrophil"))]
LABELS = st.sampled_from(["blast", "lymphocyte", "monocyte"])
_numbers = itertools.count()


@dataclass
class Said:
    by: str
    verdicts: dict  # by cell: its label, and whether it is rejected
    at: int
    spot: int | None = None
    undone: bool = False


@dataclass
class Screen:
    case: object
    alerts: list
    at: int
    shown: dict
    facts: set
    redo: list = field(default_factory=list)


class TwoReviewers(RuleBasedStateMachine):
    store = None

    def __init__(self):
        super().__init__()
        name = f"S-{next(_numbers)}"
        self.case = analyzed_case(self.store, User("", "a", False), photo(*PHOTOS[0]), specimen_id=name, patient_id="P")
        self.clock, self.said, self.hb = 0, [], None
        self.acknowledged, self.dismissed = set(), set()
        self.screens = {who: self.screen() for who in "ab"}

    def teardown(self):
        for alert in self.alerts():
            acknowledge(self.store, alert, self.user("a"))

    # The model

    def identity(self, cell):
        """A repeated photo shows the same cells, in the same places."""
        return cell if cell < 0 else tuple(self.case.analyzed.box[cell].tolist())

    def expected(self):
        cells = self.case.analyzed
        white = cells.is_kind("white").nonzero()[0].tolist()
        labels = cells.label_names()
        verdicts = {self.identity(cell): (labels[cell], False) for cell in white}
        for each in self.said:
            verdicts |= {} if each.undone else each.verdicts
        return verdicts

    def facts(self):
        """What a reviewer must have seen, to have decided on blasts and on the hemoglobin."""
        blasts = {("blast", cell) for cell, verdict in self.expected().items() if verdict == ("blast", False)}
        return blasts | ({("critical_hb_low", self.hb)} if self.hb and self.hb < 70 else set())

    def unseen(self, who, since):
        return [each for each in self.said if each.at > since and each.by != who]

    # The workbench

    def user(self, who):
        return User(who, who, False, Request(f"{who} {next(_numbers)}", ""))

    def alerts(self):
        return [each for each in open_alerts(self.store) if each["case_id"] == self.case.id]

    def screen(self):
        self.case = self.store.case(self.case.id)
        return Screen(self.case, self.alerts(), self.clock, self.expected(), self.facts())

    def send(self, who, change):
        """Twice, as if the first reply were lost. False if it is refused, and then nothing has changed."""
        user, revision = self.user(who), self.case.record.revision
        try:
            change(user)
        except Conflict:
            assert self.store.case(self.case.id).record.revision == revision
            return False
        self.case = change(user)
        assert self.case.record.revision == revision + 1
        self.clock += 1
        return True

    def correct(self, who, **change):
        done = self.send(who, lambda user: correct(self.store, self.screens[who].case, user, **change))
        if done:
            self.screens[who].redo.clear()
        return done

    def white_cell(self, who, pick):
        seen = self.screens[who].case.corrected
        white = seen.ids[seen.everything.cells.is_kind("white")].tolist()
        contested = {self.identity(cell) for cell in white[:2]}  # few, so that the two often meet
        ids = [cell for cell in reversed(white) if cell < 0 or self.identity(cell) in contested]
        return ids[pick % len(ids)]

    @initialize(hb=st.sampled_from([69, 140]))
    def start_with_a_repeat_a_count_and_an_added_cell(self, hb):
        self.add_a_photo(PHOTOS[0])
        self.replace_the_count("a", hb)
        self.add("a", 1, "lymphocyte")
        for who in "ab":
            self.look(who)

    @rule(who=WHO)
    def look(self, who):
        self.screens[who] = replace(self.screen(), redo=self.screens[who].redo)

    @rule(who=WHO, pick=PICK, label=LABELS | st.sampled_from(["confirm", "reject"]))
    def judge(self, who, pick, label):
        screen, cell = self.screens[who], self.white_cell(who, pick)
        key, before = self.identity(cell), self.case.result.level
        if key not in self.expected():  # its addition was undone
            return
        change = {"action": label} if label in ("confirm", "reject") else {"action": "relabel", "label": label}
        done = self.correct(who, cells=[cell], **change)
        assert done != any(key in each.verdicts for each in self.unseen(who, screen.at))
        if done:
            shown, was_rejected = self.expected()[key]
            self.said.append(Said(who, {key: (change.get("label", shown), label == "reject")}, self.clock))
            if label == "confirm" and shown not in LEUKEMIC and not was_rejected:
                assert LEVELS.index(self.case.result.level) >= LEVELS.index(before)
            self.look(who)

    @rule(who=WHO, pick=PICK, label=st.sampled_from(["target", "unidentified"]))
    def work_on_red_cells(self, who, pick, label):
        """One takes the even ones, and the other the odd ones."""
        red = (self.case.analyzed.is_kind("red") & (self.case.analyzed.field == 0)).nonzero()[0][who == "b" :: 2]
        assert self.correct(who, action="relabel", cells=[int(red[pick % len(red)])], label=label)
        self.said.append(Said(who, {}, self.clock))

    @rule(who=WHO, spot=st.integers(1, 2), label=LABELS)
    def add(self, who, spot, label):
        unseen = self.unseen(None, self.screens[who].at)
        done = self.correct(who, action="add", photo=0, x=100 * spot, y=100, label=label)
        assert done != any(each.spot == spot and not each.undone for each in unseen)
        if done:
            self.said.append(Said(who, {-len(self.said) - 1: (label, False)}, self.clock, spot))

    @rule(who=WHO)
    def confirm_the_normal_galleries(self, who):
        self.look(who)
        cells, before = self.case.corrected.everything.cells, self.case.result.level
        normal = cells.has_label(*NORMAL_WHITE, "normal") & ~self.case.corrected.rejected
        normal &= cells.is_kind("white") | (cells.field > 0) & ~cells.repeat
        if ids := self.case.corrected.ids[normal].tolist():
            shown = {key: self.expected()[key] for key in map(self.identity, ids) if key in self.expected()}
            assert self.correct(who, action="confirm", cells=ids)
            self.said.append(Said(who, shown, self.clock))
            assert LEVELS.index(self.case.result.level) >= LEVELS.index(before)
            self.look(who)

    @rule(who=WHO)
    def undo(self, who):
        last = next((each for each in reversed(self.said) if each.by == who and not each.undone), None)
        seen = self.screens[who].case.record.revision
        assert self.send(who, lambda user: review.undo(self.store, self.case.id, user, seen)) == bool(last)
        if last:
            last.undone, last.at = True, self.clock
            self.screens[who].redo.append(last)
            self.look(who)

    @rule(who=WHO, pick=PICK, label=LABELS | st.just("confirm"))
    def judge_while_the_other_undoes(self, who, pick, label):
        self.look(who)
        self.judge(who, pick, label)
        self.undo("a" if who == "b" else "b")

    @rule(who=WHO)
    def redo(self, who):
        screen = self.screens[who]
        done = self.send(who, lambda user: review.redo(self.store, self.case.id, user, screen.case.record.revision))
        if done:
            last = screen.redo.pop()
            assert last.spot or not any(last.verdicts.keys() & each.verdicts for each in self.unseen(who, last.at))
            last.undone, last.at = False, self.clock
            self.look(who)
        else:
            assert not screen.redo or self.unseen(who, screen.redo[-1].at)

    @rule(who=WHO, code=st.sampled_from(["blast", "cbc_critical_hb_low"]))
    def dismiss(self, who, code):
        screen = self.screens[who]
        if code in screen.case.grounds:
            done = self.correct(who, action="finding", code=code, decision="dismissed")
            assert done or screen.at < self.clock
            if done:
                self.said.append(Said(who, {}, self.clock))
                self.dismissed |= screen.facts

    @rule(who=WHO)
    def acknowledge(self, who):
        for alert in self.screens[who].alerts:
            try:
                acknowledge(self.store, alert, self.user(who))
                self.acknowledged |= self.screens[who].facts
            except Conflict:
                assert self.screens[who].at < self.clock

    @rule(who=WHO, hb=st.sampled_from([31, 69, 140]))
    def replace_the_count(self, who, hb):
        seen, count = self.screens[who].case.record.revision, COUNTS[hb]
        if self.send(who, lambda user: intake.set_cbc(self.store, self.case.id, user, seen, count)):
            self.hb = hb
            self.look(who)

    @precondition(lambda self: self.case.record.photos < 4)
    @rule(which=st.sampled_from(PHOTOS))
    def add_a_photo(self, which):
        intake.add_photos(self.store, self.case.id, self.user("a"), uploads(photo(*which)))
        drain(self.store)
        self.case, self.clock = self.store.case(self.case.id), self.clock + 1

    @rule(who=WHO)
    def sign_something_unseen(self, who):
        seen = self.screens[who].case.record.revision
        if self.screens[who].at < self.clock:
            with pytest.raises(Conflict, match="changed after you last saw it"):
                signing.sign(self.store, self.case.id, self.user(who), seen)

    @invariant()
    def the_differential_is_what_was_said(self):
        assert counts(self.case) == Counter(label for label, rejected in self.expected().values() if not rejected)

    @invariant()
    def no_decision_covers_what_nobody_saw(self):
        standing = {each.code.removeprefix("cbc_"): each.level for each in self.case.result.findings}
        found = {each.code.removeprefix("cbc_") for each in self.case.screened.findings}
        alerted = {code for alert in self.alerts() for code in alert["codes"]}
        for fact in self.facts():
            code = fact[0]
            assert code in standing or code not in found or fact in self.dismissed
            assert code in alerted or standing.get(code) != "urgent" or fact in self.acknowledged
        assert len(self.alerts()) <= 1 and all(standing.get(code) == "urgent" for code in alerted)


COUNTS = {}


def test_two_reviewers(store, monkeypatch):
    monkeypatch.setattr(TwoReviewers, "store", store)
    COUNTS.update({hb: cbc(store, hb=hb) for hb in (31, 69, 140)})
    examples = 25 if store.database.is_sqlite else 4
    limits = settings(max_examples=examples, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(TwoReviewers, settings=limits)
