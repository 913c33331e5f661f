"""A PostgreSQL server that the tests start. Tests that need it are skipped if it is not installed."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

BIN_DIRECTORY_VARIABLE = "TEST_POSTGRES_BIN"
PASSWORD = "not-for-messages"


class PostgresServer:
    """A server in a temporary directory, on a free port of the loopback interface."""

    def __init__(self, bin_directory):
        self._bin_directory = Path(bin_directory)
        self._directory = Path(tempfile.mkdtemp(prefix="finguard-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        (self._directory / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._directory, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run_program(
            "initdb",
            "--no-sync",
            "--username=finguard",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._directory)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        options += " -c fsync=off"  # The tests crash the server, but never the operating system.
        self._run_program("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """Stop without a checkpoint, as in a crash."""
        self._run_program("pg_ctl", "stop", "--mode=immediate")

    def create_database(self):
        """Create an empty database, and return its URL."""
        name = f"test_{uuid.uuid4().hex}"
        server_url = f"postgresql://finguard:{PASSWORD}@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            # Each earlier test left a connection pool, and the server accepts 100 connections.
            connection.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle'")
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server_url}/{name}"

    def run_script(self, database_url, script):
        """Run the SQL `script` with psql."""
        command = [
            self._bin_directory / "psql",
            "--quiet",
            "--no-psqlrc",
            "-v",
            "ON_ERROR_STOP=1",
            database_url,
        ]
        subprocess.run(command, input=script, check=True, stdout=subprocess.DEVNULL)

    def _run_program(self, program, *arguments):
        command = [self._bin_directory / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._directory, user=self._user, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres():
    if not os.environ.get(BIN_DIRECTORY_VARIABLE):
        pytest.skip(f"Set {BIN_DIRECTORY_VARIABLE} to the directory of PostgreSQL's programs.")
    with PostgresServer(os.environ[BIN_DIRECTORY_VARIABLE]) as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty database, which nothing uses until it is put in the settings."""
    return postgres.create_database()


@pytest.fixture(params=["sqlite", "postgres"])
def each_store(request, monkeypatch):
    """Run a test on both databases. Request it before any fixture that opens a store."""
    if request.param == "postgres":
        monkeypatch.setenv("FINGUARD_DATABASE_URL", request.getfixturevalue("database_url"))
    return request.param
