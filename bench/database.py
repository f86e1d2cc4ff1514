"""A libpq connection that loads vectors and times queries. Vectors travel in binary."""

import struct
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from datasets import Matrix

BINARY = 1
ROWS_A_WRITE = 256


def encode(vector: NDArray[np.float32]) -> bytes:
    """The binary form of both vec and vector."""
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()


def _copy_records(rows: Matrix, first_id: int) -> bytes:
    """Rows of an id and a vector, as binary COPY has them."""
    dims = rows.shape[1]
    records = np.zeros(len(rows), f">i2, >i4, >i4, >i4, >u2, >u2, ({dims},)>f4")
    ids = np.arange(first_id, first_id + len(rows))
    # The count of columns, then each one's length and value.
    for field, value in enumerate((2, 4, ids, 4 + 4 * dims, dims, 0, rows)):
        records[f"f{field}"] = value
    return records.tobytes()


class Database:
    def __init__(self, name: str | None = None) -> None:
        self.connection = psycopg.connect(dbname=name, autocommit=True)

    def run(self, statement: str) -> float:
        """Returns the seconds that it took."""
        started = time.perf_counter()
        self.connection.execute(statement.encode())
        return time.perf_counter() - started

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query.encode(), parameters or None, prepare=False).fetchall()

    def number(self, query: str) -> float:
        return float(self.rows(query)[0][0])

    def create(self, table: str, column_type: str, rows: Matrix) -> None:
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} (id int, v {column_type}({rows.shape[1]}))")
        self.append(table, rows, 0)

    def append(self, table: str, rows: Matrix, first_id: int) -> None:
        self.copy(table, rows, first_id)
        self.run(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.run("CHECKPOINT")

    def copy(self, table: str, rows: Matrix, first_id: int, freeze: bool = False) -> float:
        """Returns the seconds that it took."""
        started = time.perf_counter()
        statement = f"COPY {table} FROM STDIN (FORMAT binary, FREEZE {freeze})"
        with self.connection.cursor().copy(statement.encode()) as copy:
            copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
            for first in range(0, len(rows), ROWS_A_WRITE):
                copy.write(_copy_records(rows[first : first + ROWS_A_WRITE], first_id + first))
            copy.write(b"\xff\xff")
        return time.perf_counter() - started

    def has_pgvector(self) -> bool:
        return bool(self.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"))

    def stop_engine(self) -> None:
        self.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE backend_type = 'akin worker'"
        )

    def send(self, statement: bytes, vector: bytes) -> PGresult:
        """One blocking libpq call, which parses and plans the statement each time."""
        result = self.connection.pgconn.exec_params(statement, [vector], None, [BINARY])
        if result.status == ExecStatus.FATAL_ERROR:
            raise RuntimeError(result.error_message.decode())
        return result

    def inserter(self, table: str) -> Callable[[bytes], float]:
        def insert(vector: bytes) -> float:
            started = time.perf_counter()
            self.send(f"INSERT INTO {table} VALUES (0, $1)".encode(), vector)
            return time.perf_counter() - started

        return insert

    def searcher(
        self, table: str, operator: str, where: str = "", limit: int = 10
    ) -> Callable[[bytes], list[int]]:
        query = f"SELECT id FROM {table} {where} ORDER BY v {operator} $1 LIMIT {limit}".encode()

        def search(vector: bytes) -> list[int]:
            result = self.send(query, vector)
            return [int(result.get_value(row, 0) or 0) for row in range(result.ntuples)]

        return search


def encode_all(queries: Matrix) -> Sequence[bytes]:
    return [encode(query) for query in queries]
