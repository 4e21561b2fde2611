from toolbay.domain.budgets.weighted_cache import WeightedCache


def test_the_oldest_values_make_room_for_a_heavy_one():
    cache = WeightedCache(10)
    for key, weight in ("a", 3), ("b", 3), ("b", 3), ("c", 3), ("d", 7):
        cache.put(key, key.upper(), weight)
    assert list(map(cache.get, "abcd")) == [None, None, "C", "D"]
