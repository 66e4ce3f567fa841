"""Whatever befalls a job's source, each decision is kept once and nobody who was erased returns.

The truth is kept here, as two sets of the very rows that were delivered.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from itertools import count

import pandas as pd
import pytest

import auditor
from auditor.engine import keeping
from auditor.scheduling import intake
from auditor.store.database import Database
from tests.lender import FEATURES, applications, lender_model, sql
from tests.scheduling.jobs import Nightly, add_version_without_pets

HELD = """
    SELECT s.first_decision, s.length FROM spans s JOIN job_runs j ON j.run_id = s.run_id
    JOIN runs r ON r.id = s.run_id WHERE r.status = 'complete'
"""


class Killed(BaseException):
    pass


class History:
    def __init__(self, folder, db, seed, monkeypatch):
        self.random, self.patch, self.timed = random.Random(seed), monkeypatch, seed % 2 == 0
        run = {"sample": 1, "precision": 0.5, "max_strength": 1, "logged_decision": "logged"}
        run |= {"logged_score": "mark"} | ({"decided_at": "at"} if self.timed else {})
        self.job = Nightly(folder, db, run=run, checks={"baseline": "none"})
        supply = applications(400, seed + 1)
        supply["logged"] = lender_model().predict(supply[FEATURES])
        self.supply, self.serial = iter(supply.to_dict("records")), count(1)
        self.rows, self.files = {}, {}
        """Each decision by its mark, which it logs as its score; and the marks in each file."""
        self.kept, self.gone, self.written = set(), set(), set()
        self.narrowed = False
        self.columns = ["id", "customer", *FEATURES, "logged", "mark", "at"]

    def _add(self, row):
        mark = next(self.serial)
        self.rows[mark] = row | {"mark": mark / 1000}
        return mark

    def _time(self):
        seconds = 3600 * self.random.randrange(100_000) + self.random.randrange(1000) / 1000
        return pd.Timestamp("2010-01-01") + pd.Timedelta(seconds=seconds)

    def _new(self):
        """In no order of time, so that many are late. Some are about an earlier record."""
        rows = [next(self.supply) | {"at": self._time()} for _ in range(self.random.randint(1, 5))]
        if self.rows and self.random.random() < 0.5:
            earlier = self.random.choice(list(self.rows.values()))
            rows[0] |= {name: earlier[name] for name in ("id", "customer")}
        return list(map(self._add, rows))

    def _some(self, marks):
        return self.random.sample(sorted(marks), min(len(marks), self.random.randint(1, 4)))

    def _write(self, name, marks):
        table = pd.DataFrame([self.rows[each] for each in marks], columns=self.columns)
        if marks and self.random.random() < 0.3:
            table = table.assign(at=table["at"].dt.floor("s"), debt=table["debt"].astype(float))
        self.job.deliver(name, table)
        stamp = next(self.serial) * 10**9
        os.utime(self._path(name), ns=(stamp, stamp))
        self.files[name] = marks
        self.written.add(name)

    def _path(self, name):
        return self.job.folder / "in" / f"{name}.csv"

    def _any_file(self):
        return self.random.choice(sorted(self.files))

    def arrive(self):
        self._write(f"{self.random.random()}", self._new() + self._some(self.rows))

    def append(self):
        name = self._any_file()
        self._write(name, self.files[name] + self._new())

    def overwrite(self):
        self._write(self._any_file(), self._new())

    def shuffle(self):
        marks = self.files[name := self._any_file()]
        self._write(name, self.random.sample(marks, len(marks)))

    def rename(self):
        old, new = self._any_file(), f"{self.random.random()}"
        self._path(old).rename(self._path(new))
        self.files[new] = self.files.pop(old)
        self.written.add(new)

    def correct(self):
        """Another account of a kept decision: here, its logged score differs."""
        marks = self.files[name := self._any_file()]
        chosen = self._some(set(marks) & self.kept)
        self._write(name, [self._add(self.rows[e]) if e in chosen else e for e in marks])

    def _forget(self, marks):
        """An account that has yet to be kept goes with the decision of which it is one."""
        keys = {(self.rows[each]["id"], self.rows[each]["at"]) for each in marks}
        self.gone |= {mark for mark, row in self.rows.items() if (row["id"], row["at"]) in keys}
        self.kept -= self.gone

    def erase(self):
        self._update_kept()
        if self.kept:
            subject = self.rows[self.random.choice(sorted(self.kept))]["customer"]
            auditor.erase(subject, yes=True, db=self.job.db)
            self._forget({each for each in self.kept if self.rows[each]["customer"] == subject})

    def purge(self):
        self._update_kept()
        auditor.purge(0, yes=True, db=self.job.db)
        self._forget(set(self.kept))

    def add_version(self):
        add_version_without_pets(self.job.db)
        self.narrowed = True

    def kill(self):
        """The call dies before one of its commits, or runs out of its budget."""
        writing, left = Database.writing, count(self.random.randint(1, 10), -1)

        def dying(database):
            if next(left) <= 0:
                raise Killed
            return writing(database)

        with self.patch.context() as patch, suppress(Killed):
            patch.setattr(Database, "writing", dying)
            self.job(max_model_rows=self.random.choice([1, None]))
        self._update_kept()

    def _stored(self):
        scores = sql(self.job.db, "SELECT logged_score FROM decision_history")["logged_score"]
        return Counter(round(1000 * each) for each in scores)

    def _update_kept(self):
        """A call that was cut short may have kept any of the rows that it was offered."""
        stored = self._stored()
        assert self.kept <= stored.keys() <= self.kept | (self._in_files() - self.gone)
        assert set(stored.values()) <= {1}
        self.kept = set(stored)

    def _in_files(self):
        return {each for marks in self.files.values() for each in marks}

    def _like_erased_ones(self):
        """With no time, and under a version that lacks an input, only the id can be compared."""
        ids = {self.rows[each]["id"] for each in self.gone if self.narrowed and not self.timed}
        return {mark for mark, row in self.rows.items() if row["id"] in ids}

    def _offered(self):
        return sql(self.job.db, "SELECT offered FROM intake_history")["offered"].sum()

    def night(self, undisturbed):
        before = self._offered()
        self.job()
        stored = self._stored()
        if held_back := self._in_files() - self.gone - stored.keys():
            assert held_back <= self._like_erased_ones()
            assert sql(self.job.db, "SELECT doubtful FROM intakes")["doubtful"].any()
        self.kept |= self._in_files() - self.gone - held_back
        assert stored == Counter(self.kept)
        if undisturbed:
            rows = sum(len(self.files.get(name, ())) for name in self.written)
            assert self._offered() - before == rows
        self.written.clear()
        spans = sql(self.job.db, HELD).to_numpy()
        held = Counter(each for first, length in spans for each in range(first, first + length))
        assert set(held.values()) <= {1}, "A decision was in two complete runs."


def play(folder, db, seed, monkeypatch, nights):
    history = History(folder, db, seed, monkeypatch)
    monkeypatch.setattr(keeping, "BATCH_ROWS", 3)
    monkeypatch.setattr(intake, "ROWS_IN_A_RUN", history.random.choice([4, 1000]))
    events = [
        *(history.arrive, history.append, history.overwrite, history.shuffle, history.rename),
        *(history.correct, history.erase, history.kill),
    ] * 3 + [history.purge, history.add_version, history.kill, history.kill]
    history.arrive()
    for _ in range(nights):
        today = history.random.choices(events, k=5)
        for event in today:
            event()
        history.night(undisturbed=history.kill not in today)
    assert auditor.verify(db=db).problems == []


@pytest.mark.parametrize(("db", "seed"), [("postgres", 0), ("sqlite", 1)], indirect=["db"])
def test_a_few_histories(tmp_path, lender, seed, monkeypatch):
    play(tmp_path / "job", lender, seed, monkeypatch, nights=4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "6"))))
def test_longer_histories(tmp_path, lender, seed, monkeypatch):
    play(tmp_path / "job", lender, seed, monkeypatch, nights=7)
