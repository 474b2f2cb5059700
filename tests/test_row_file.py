"""A long recording's features are the same whether they are mapped from their file or read."""

import numpy as np
import pytest

from ambulo.fog.measuring import row_file


@pytest.mark.parametrize("least_mapped_bytes", [1, 1 << 30], ids=["mapped", "read"])
@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_wanted_rows_and_changes_to_them_outlast_letting_go(monkeypatch, least_mapped_bytes, share):
    monkeypatch.setattr(row_file, "LEAST_MAPPED_BYTES", least_mapped_bytes)
    rng = np.random.default_rng(0)
    given, wanted = rng.normal(size=(40_000, 5)), rng.random(40_000) < share
    file = row_file.RowFile(5)
    for part in np.array_split(given, 7):
        file.add(part)
    rows, expected = file.take(wanted), given[wanted].astype(np.float16)
    for block in row_file.blocks_of(rows):
        rows[block, 2] = 1
    expected[:, 2] = 1
    np.testing.assert_array_equal(rows, expected)
