"""A set of integers in a red-black tree. The root may be red."""

import math

from search_tree import count, is_between


def is_valid(tree):
    return (
        count(tree["root"]) == tree["len"]
        and black_height(tree["root"], False) is not None
        and is_between(tree["root"], -math.inf, math.inf)
    )


def black_height(node, under_red):
    """The black nodes on each path down. None if those differ, or a red node has a red child."""
    if node is None:
        return 0
    is_red = node["color"] == "red"
    if is_red and under_red:
        return None

    left = black_height(node["left"], is_red)
    if left is None or left != black_height(node["right"], is_red):
        return None
    return left if is_red else left + 1
