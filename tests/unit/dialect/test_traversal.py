"""The search and the order that passes and importers share."""

from tflower.dialect.traversal import breadth_first, topological_order

GRAPH = {"a": "bc", "b": "da", "c": "d", "d": "", "e": "df", "f": ""}


def test_a_search_meets_each_node_once() -> None:
    assert breadth_first("aa", GRAPH.__getitem__) == list("abcd")


def test_a_search_leaves_out_what_an_earlier_one_saw() -> None:
    seen: set[str] = set()
    assert breadth_first("c", GRAPH.__getitem__, seen) == list("cd")
    assert breadth_first("de", GRAPH.__getitem__, seen) == list("ef")


def test_the_first_ready_node_goes_first() -> None:
    assert topological_order({"a": "cc", "b": "", "c": "z", "d": ""}) == list("bcad")


def test_a_cycle_and_what_waits_for_it_are_left_out() -> None:
    assert topological_order({"a": "b", "b": "a", "c": "a", "d": "", "e": "e"}) == ["d"]
