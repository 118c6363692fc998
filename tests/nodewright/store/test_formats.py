"""Every database format that was released must still open, with nothing lost.

Each file in formats/ was made by the version that introduced it, and never changes afterwards:

    python -m tests.support.filled_store tests/nodewright/store/formats/REVISION.db
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from nodewright.store import Store, schema
from nodewright.store.database import Database
from nodewright.store.experiments import Experiments, Judgement
from tests.support.filled_store import PROMPT

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(params=sorted(FORMATS.glob("*.db")), ids=lambda path: path.stem)
def copy(request, tmp_path):
    return shutil.copyfile(request.param, tmp_path / "copy.db")


def row_counts(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in tables}


def test_this_format_has_a_fixture_with_a_row_in_every_table(tmp_path):
    counts = row_counts(shutil.copyfile(FORMATS / f"{schema.REVISION}.db", tmp_path / "copy.db"))
    assert {name for name, count in counts.items() if count} == {*schema.metadata.tables, "alembic_version"}


def test_every_column_of_every_row_is_read(copy):
    before = row_counts(copy)
    Store.open(f"sqlite:///{copy}").close()
    with closing(Database(f"sqlite:///{copy}")) as database, database.reading() as connection:
        read = {name: len(connection.execute(select(t)).all()) for name, t in schema.metadata.tables.items()}
        assert connection.exec_driver_sql("PRAGMA foreign_key_check").all() == []
    assert before.items() <= {**read, "alembic_version": 1}.items()


def test_it_means_what_it_meant_and_can_be_continued(copy):
    with Store.open(f"sqlite:///{copy}") as store:
        assert [(c.id, c.title) for c in store.shown_chats("ada")] == [("first", "把它修好 please")]
        assert store.preferences("ada").recall("substitute") == {"old.ckpt": "new.safetensors"}
        chat = store.chat("ada", "first")
        assert [(m.role, m.content) for m in chat.messages()][1] == ("assistant", "Repaired 1 problem.")
        assert [(s.id, s.parent_id, s.name) for s in chat.snapshots()] == [
            (1, None, None),
            (2, 1, "蓝色 blue"),
        ]
        assert (chat.current().document, chat.get_state("language")) == (PROMPT, "zh")
        run = chat.run(1)
        assert (run.prompt, run.seeds, run.seconds) == (PROMPT, {"3/seed": 2**64 - 1}, 1.25)
        assert run.environment["models"] == {"vae/a.safetensors": {"size": 5, "sha256": "ab"}}
        [(step, [element])] = chat.transcript.read()
        assert (step["output"], element["file"]) == ("It ran.", run.outputs[0]["file"])
        assert chat.buttons.meaning("token")["orders"] == [{"tool": "reproduce_run", "arguments": {"run": 1}}]
        sweep = Experiments(chat).get(1)
        assert (sweep.runs, sweep.judgements) == ({1: run}, [Judgement(1, "user", "pick", 1, 2)])
        # Files lie beside the database, where the same content must still find the same place.
        assert chat.save_file("again.png", b"pixels").path == chat.file(element["file"]).path
        assert chat.add_snapshot({}, label="", file_name="").parent_id == 2
