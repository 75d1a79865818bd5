from claw_core.lru import SizedCache


def held(cache):
    return "".join(key for key in "abcd" if cache.get(key))


def test_a_sized_cache_drops_the_oldest_until_the_rest_fit():
    cache = SizedCache(10)
    for key in "abca":
        cache.put(key, "value", 3)
    assert held(cache) == "abc"

    cache.put("d", "value", 5)
    assert (held(cache), cache.size) == ("ad", 8)

    cache.put("a", "grown", 50)
    assert (held(cache), cache.size) == ("a", 50)
