"""One project's private store: content by digest and the records that name it, in a single SQLite file.

Content and records are committed together, so a kill or a full disk leaves the store as it was at the last commit.
Whoever has the store open holds its lock, which is all that orders several agents.
"""

import _sqlite3 as sqlite3  # All of sqlite3 that is used here, without the time that a hook would spend on datetime.
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from gatepost.model.errors import GatepostError
from gatepost.store.digests import digest as digest_of
from gatepost.store.files import make_private_folder
from gatepost.undo.budget import Budget, OutOfTimeError

FORMAT_VERSION = 1
FILE_NAME = "history.sqlite"
DatabaseError = sqlite3.Error
_LOCK_SECONDS = 120
_TABLES = (
    "objects (digest TEXT NOT NULL UNIQUE, data BLOB NOT NULL)",
    "facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "folders (path BLOB PRIMARY KEY, stamp, rules, names, stamps, subfolders, subtrees, weight, listing)",
    "calls (number INTEGER PRIMARY KEY, id, time, origin, author, paths, running, exact, checkpoint, undoes)",
    "changes (id TEXT PRIMARY KEY, time, calls, doubtful, undone, differences)",
    "checkpoints (id TEXT PRIMARY KEY, time, occasion, words, tree)",
)


class Database:
    def __init__(self, folder: str, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.execute = connection.execute
        self.execute_many = connection.executemany

    def commit(self) -> None:
        """Make all so far durable. The lock stays held."""
        self.execute("COMMIT")
        self.execute("BEGIN")

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        if not self.execute("SELECT 1 FROM objects WHERE digest = ?", (digest,)).fetchone():
            import zlib  # Most looks find nothing new.

            self.execute("INSERT INTO objects VALUES (?, ?)", (digest, zlib.compress(content, 1)))
        return digest

    def get(self, digest: str) -> bytes:
        import zlib

        row = self.execute("SELECT data FROM objects WHERE digest = ?", (digest,)).fetchone()
        try:
            if row and digest_of(content := zlib.decompress(row[0])) == digest:
                return content
        except zlib.error as error:
            raise _damaged(self.folder, str(error)) from error
        raise _damaged(self.folder, f"content {digest[:12]} is missing or altered")

    def fact(self, name: str) -> str | None:
        row = self.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_fact(self, name: str, value: str) -> None:
        if self.fact(name) != value:
            self.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def size(self) -> int:
        return int(self.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0])


@contextmanager
def opened(folder: str, budget: Budget) -> Iterator[Database]:
    """The store, made if need be, and locked. What the block did since its last commit is dropped if it raises."""
    path = os.path.join(folder, FILE_NAME)
    try:
        make_private_folder(folder)
        wait = budget.remaining() if budget.is_limited else _LOCK_SECONDS
        with closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as connection:
            if not os.path.getsize(path):
                os.chmod(path, 0o600)
                connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("BEGIN EXCLUSIVE")
            # Only now: two processes that each kept a reader's lock would wait for one another.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            _check_format(connection, path)
            yield Database(folder, connection)
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise _failed(folder, str(error)) from error
        if budget.is_limited:
            raise OutOfTimeError from error
        raise GatepostError(f"Another process has held {path} for two minutes. Let it finish, or end it.") from error
    except sqlite3.DatabaseError as error:
        raise _damaged(folder, str(error)) from error
    except OSError as error:
        raise _failed(folder, str(error)) from error


def _check_format(connection: sqlite3.Connection, path: str) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version == 0:
        for table in _TABLES:
            connection.execute(f"CREATE TABLE {table}")
        connection.execute("CREATE INDEX running_calls ON calls (number) WHERE running")
        connection.execute("CREATE INDEX calls_by_id ON calls (id)")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    elif version != FORMAT_VERSION:
        raise GatepostError(f"{path} has format {version}; this Gatepost reads {FORMAT_VERSION}. Upgrade Gatepost.")


def _failed(folder: str, cause: str) -> GatepostError:
    return GatepostError(
        f"The history in {folder} could not be updated: {cause}. Earlier checkpoints are intact. "
        "Check that the disk has space and that the folder is yours, then try again."
    )


def _damaged(folder: str, cause: str) -> GatepostError:
    return GatepostError(f"The history in {folder} is damaged: {cause}. Move that folder away to start a new one.")
