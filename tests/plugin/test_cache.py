from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tb_varhide.plugin.cache import Cache


def test_a_value_is_made_once_for_all_who_ask_together():
    cache, arrived, made = Cache(10, lambda _: 1), Barrier(20), []

    def ask(_):
        arrived.wait()
        return cache.get("key", lambda: made.append(sum(range(500_000))) or made)

    with ThreadPoolExecutor(20) as pool:
        assert all(value is made for value in pool.map(ask, range(20)))
    assert len(made) == 1


def test_the_least_recently_used_go_when_the_budget_is_passed():
    cache, made = Cache(5, len), []

    def get(key):
        return cache.get(key, lambda: made.append(key) or key)

    for key in ["aa", "bb", "aa", "cc", "aa", "bb", "enormous", "enormous", "aa"]:
        assert get(key) == key
    assert made == ["aa", "bb", "cc", "bb", "enormous", "aa"]


def test_a_failure_is_not_kept():
    cache = Cache(5, len)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: "value") == "value"
