import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambulo.fog import column_log


@given(rows=st.integers(0, 300), seed=st.integers(0, 99))
def test_rows_come_back_as_they_went_in_from_memory_or_from_disk(rows, seed):
    rng = np.random.default_rng(seed)
    time_s, values, wanted = rng.random(rows), rng.random((rows, 3)), rng.random(rows) < 0.7
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(column_log, "MOST_BYTES", 500)
        patch.setattr(column_log, "ROWS_AT_ONCE", 37)
        log = column_log.ColumnLog(time_s=float, values=(np.float16, 3))
        for part in np.split(np.arange(rows), np.sort(rng.integers(0, rows + 1, 4))):
            log.add(time_s=time_s[part], values=values[part])
        np.testing.assert_array_equal(log.take("time_s"), time_s, strict=True)
        np.testing.assert_array_equal(log.take("values", wanted), values[wanted].astype(np.float16), strict=True)
