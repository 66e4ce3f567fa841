"""Replaying, signing off, bundling and copying."""

import csv
import hashlib
import io
import json
import stat
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from pypdf import PdfReader

import auditor
from auditor.errors import UsageError
from auditor.store import upkeep
from auditor.store.database import open_database
from tests.formats.make import QUICK
from tests.lender import FEATURES, applications, sql
from tests.store.stocked import stock


@pytest.fixture
def stocked(sqlite):
    stock(sqlite)
    return sqlite


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """A bundle of run 1, whose database is gone, and the head that it should have."""
    folder = tmp_path_factory.mktemp("bundle")
    head = stock(folder / "audits.db")
    made = auditor.bundle("lender", folder / "run.zip", run=1, db=folder / "audits.db")
    (folder / "audits.db").unlink()
    return made.path, head


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(files, path, *, with_manifest=False):
    if with_manifest:
        manifest = json.loads(files["manifest.json"])
        manifest["files"] = {n: hashlib.sha256(files[n]).hexdigest() for n in manifest["files"]}
        files["manifest.json"] = json.dumps(manifest)
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return [f"{each.fault}: {each.what}" for each in auditor.verify(path).problems]


def test_an_audit_replays_and_nothing_is_stored(db, cli):
    head = stock(db)
    for record in ("A1-0000", "A1-0001"):  # One is not as logged; one has an unseen value.
        found = auditor.replay("lender", record, db=db)
        assert found.differences == [] and found.compared > 100
    assert auditor.verify(db=db).head == head

    sql(db, "UPDATE scores SET effect = 9 WHERE feature = 'debt'")
    said = cli("replay", "lender", "A1-0000", "--db", db, status=3).stdout
    assert "scores[debt].effect  9.0" in said and f"{np.__version__}  " in said


def test_imported_explanations_replay_and_plug_ins_are_asked_for(stocked):
    table = applications(1, seed=7)
    theirs = pd.DataFrame([range(6)], columns=FEATURES).assign(id=table["id"])
    plugin = SimpleNamespace(
        name="flat", explain=lambda *_: dict(zip(FEATURES, range(6), strict=True))
    )
    more = {"explanations": {"firm": theirs}, "explainers": [plugin]}
    auditor.run("lender", table, **more, **QUICK, db=stocked)

    without = auditor.replay("lender", "A7-0000", db=stocked)
    whole = auditor.replay("lender", "A7-0000", explainers=[plugin], db=stocked)
    assert without.differences == whole.differences == whole.not_replayed == []
    assert without.not_replayed == ["flat on perturb_balanced"]


def test_a_report_has_its_head_and_a_place_to_sign_until_it_is_signed(stocked, cli):
    def report():
        return auditor.report_model("lender", "model.html", run=2, db=stocked).read_text()

    head = sql(stocked, "SELECT head FROM chain WHERE run_id = 2 AND kind = 'status'")["head"]
    assert "Sign here" in report() and head.iloc[-1] in report()
    sign = ("sign-off", "lender", "--run", 2, "--reviewer", "Audit", "--db", stocked)
    cli(*sign, "--verdict", "approved", "--comment", "<b>Sound</b>")
    said = cli(*sign, "--verdict", "rejected").stdout

    found = auditor.verify(db=stocked)
    assert found.ok and found.head in said and "Audit" in next(iter(found.signers.values()))
    assert "Sign here" not in report() and "&lt;b&gt;Sound" in report()
    assert report().index("<b>Approved") < report().index("<b>Rejected")
    assert ">Altered<" not in report()
    sql(stocked, "UPDATE sign_offs SET verdict = 'approved'")
    assert report().count(">Altered<") == 2  # On page one, and in the list of sign-offs.


def test_a_reviewer_may_bring_a_key(stocked, tmp_path, monkeypatch):
    def sign(key, form, protection=None):
        protection = protection or serialization.NoEncryption()
        path = tmp_path / "key"
        path.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, protection))
        return auditor.sign_off("lender", "approved", key=path, db=stocked)

    key, forms = ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat
    locked = serialization.BestAvailableEncryption(b"secret")
    first = sign(key, forms.OpenSSH)
    with pytest.raises(UsageError, match="not an Ed25519 key"):
        sign(ec.generate_private_key(ec.SECP256R1()), forms.PKCS8)
    with pytest.raises(UsageError, match="AUDITOR_KEY_PASSPHRASE"):
        sign(key, forms.PKCS8, locked)
    monkeypatch.setenv("AUDITOR_KEY_PASSPHRASE", "secret")
    assert sign(key, forms.PKCS8, locked).fingerprint == first.fingerprint
    assert first.fingerprint in auditor.verify(db=stocked).signers


def test_a_bundle_verifies_without_a_database(bundled, cli):
    path, head = bundled
    assert "4 decisions and 4 predictions" in cli("verify", path, "--head", head).stdout
    assert "Missing: head" in cli("verify", path, "--head", "0" * 63 + "1", status=3).stdout
    files = members(path)
    scores = list(csv.DictReader(io.StringIO(files["tables/scores.csv"].decode())))
    assert len(scores) == 4 * 6 and files["reports/model.pdf"].startswith(b"%PDF")
    assert len(files["tables/runs.csv"].splitlines()) == 2
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_changed_bundle_is_reported(bundled, tmp_path):
    path, files = tmp_path / "changed.zip", members(bundled[0])
    records = files["records.jsonl"]
    assert repack(files | {"reports/model.pdf": b"", "more": b""}, path) == [
        "changed: file reports/model.pdf",
        "added: file more",
    ]
    changed = files | {"records.jsonl": records.replace(b"offshore", b"north")}
    assert "(record A1-0001)" in "".join(repack(changed, path, with_manifest=True))
    fewer = b"".join(line for line in records.splitlines(True) if b"A1-0002" not in line)
    [problem] = repack(files | {"records.jsonl": fewer}, path, with_manifest=True)
    assert problem.startswith("missing: prediction")
    assert "changed: file chain.jsonl" in repack(files | {"chain.jsonl": b"{"}, path)


def test_a_subjects_bundle_holds_nobody_elses_data(postgres, tmp_path):
    db = postgres.new_database()
    head = stock(db)
    auditor.sign_off("lender", "approved", run=1, comment="See A1-0003.", db=db)
    made = auditor.bundle(subject="C1-0000", output=tmp_path / "one.zip", db=db)
    assert auditor.verify(made.path, head=head).ok
    assert set(made.verification.records) == {
        "decision",
        "addition",
        "prediction",
        "flagged row",
        "batch",
        "run",
        "model",
        "description",  # The page for the person takes its words for the classes from it.
    }
    files = members(made.path)
    pages = [
        PdfReader(io.BytesIO(v)).pages[0].extract_text() for n, v in files.items() if ".pdf" in n
    ]
    text = b"".join(files.values()).decode("latin-1") + "".join(pages)
    assert len(pages) == 1  # The model did not make the other decision.
    assert "A1-0000" in text and "A1-0001" in text
    others = sql(db, "SELECT record_id, subject FROM predictions WHERE subject != 'C1-0000'")
    assert [each for each in others.to_numpy().flat if each in text] == []


def test_a_copy_goes_to_postgres_and_back_and_takes_new_work(stocked, postgres, cli):
    head, middle = auditor.verify(db=stocked).head, postgres.new_database()
    assert head in cli("db", "copy", middle, "--db", stocked).stdout
    assert auditor.run("lender", applications(1, seed=8), **QUICK, db=middle).run_id == 4
    assert auditor.copy_database("back.db", db=middle).verification.ok
    assert auditor.verify(head=head, db="back.db").ok
    with open_database("back.db") as back, back.reading() as connection:
        assert all(upkeep.row_counts(connection).values())
    assert stat.S_IMODE(Path("back.db").stat().st_mode) == 0o600
    assert "not empty" in cli("db", "copy", middle, "--db", stocked, status=2).stderr


def test_a_copy_does_not_launder_a_change(stocked, cli):
    sql(stocked, "UPDATE findings SET severity = 'note'")
    assert "Changed: finding 1" in cli("db", "copy", "copy.db", "--db", stocked, status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sign-off", "lender", "--verdict", "approved", "--run", 3], "Run 3 is incomplete"),
        (["sign-off", "lender", "--verdict", "approved", "--finding", 99], "no finding 99"),
        (["sign-off", "lender", "--verdict", "approved", "--key", "absent"], "cannot be read"),
        (["bundle", "-o", "all.zip"], "Name a model"),
        (["bundle", "lender", "-o", "run.pdf"], "ends in .zip"),
        (["bundle", "--subject", "nobody", "-o", "one.zip"], "No decision or audit"),
        (["verify", "audits.db"], "is not a bundle"),
        (["replay", "lender", "A1-0005"], "was not audited"),
    ],
)
def test_bad_input_is_named(stocked, cli, arguments, cause):
    assert cause in cli(*arguments, "--db", stocked, status=2).stderr
