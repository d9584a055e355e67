import dataclasses

import pytest

from swarmprop.tables.examples import read_examples
from swarmprop.tables.layout import open_table
from swarmprop.tables.options import Notation, Roles


@pytest.fixture
def read(tmp_path):
    """The examples in some text, some bytes or a file."""

    def read(content, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "table.csv"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        notation = {f.name: options.pop(f.name, None) for f in dataclasses.fields(Notation)}
        return read_examples(open_table(path, Notation(**notation)), Roles(**options))

    return read
