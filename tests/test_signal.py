import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ambulo.signal.resample import CausalResampler


def resampled(time_s, values, cuts=()):
    resampler = CausalResampler(64, 16)
    hops = [h for t, v in zip(np.split(time_s, cuts), np.split(values, cuts)) for h in resampler.push(t, v)]
    return np.concatenate([[], *(h.time_s for h in hops)]), np.vstack([np.empty((0, 1)), *(h.samples for h in hops)])


@st.composite
def clocks(draw):
    rng, rate_hz = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([30, 64, 98.4, 500]))
    steps = (1 + draw(st.sampled_from([0, 0.3])) * rng.uniform(-1, 1, int(5 * rate_hz))) / rate_hz
    steps[len(steps) // 2] += draw(st.sampled_from([0, 5, 604800]))
    return np.cumsum(steps), rng.normal(size=(len(steps), 1))


@given(clocks(), st.lists(st.integers(0, 300), max_size=8))
def test_any_cut_into_blocks_gives_the_same_hops(clock, cuts):
    whole, pieces = resampled(*clock), resampled(*clock, sorted(cuts))
    np.testing.assert_array_equal(whole[0], pieces[0])
    np.testing.assert_allclose(whole[1], pieces[1], atol=1e-5)
    assert 18 <= len(whole[0]) <= 20


@given(clocks(), st.integers(0, 16))
def test_a_hop_uses_no_sample_after_its_time(clock, hop):
    time_s, values = clock
    times, samples = resampled(time_s, values)
    changed = resampled(time_s, np.where(time_s[:, None] > times[hop], 99, values))[1]
    np.testing.assert_allclose(changed[: 16 * (hop + 1)], samples[: 16 * (hop + 1)], atol=1e-3)
    assert abs(changed - samples).max() > 50


def test_a_slow_wave_survives_and_a_fast_one_does_not_alias():
    time_s = np.arange(2001) / 500
    slow, fast = (resampled(time_s, np.sin(2 * np.pi * hz * time_s)[:, None])[1][:, 0] for hz in (2, 60))
    np.testing.assert_allclose(slow, np.sin(2 * np.pi * 2 * (np.arange(256) + 0.5) / 64), atol=0.003)
    assert abs(fast).max() < 0.08
