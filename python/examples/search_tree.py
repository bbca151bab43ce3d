"""A set of integers in an unbalanced binary search tree."""

import math


def is_valid(tree):
    """The keys ascend from left to right, and `len` counts them."""
    return count(tree.root) == tree.len and is_between(tree.root, -math.inf, math.inf)


def count(node):
    if node is None:
        return 0
    return 1 + count(node.left) + count(node.right)


def is_between(node, low, high):
    if node is None:
        return True
    if not low < node.key < high:
        return False
    return is_between(node.left, low, node.key) and is_between(node.right, node.key, high)


def keys(tree):
    """The keys in ascending order."""
    found = []
    pending = []
    node = tree.root
    while pending or node is not None:
        if node is None:
            node = pending.pop()
            found.append(node.key)
            node = node.right
        else:
            pending.append(node)
            node = node.left
    return found
