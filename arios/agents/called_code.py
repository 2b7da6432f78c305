"""Follows names outward from the lines that failed, to the definitions that those most likely run."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from arios.agents.definitions import Definition

# The share of its likelihood that a definition passes on.
_TO_CALLED = 0.7
_TO_IMPLIED_METHOD = 0.6
_TO_METHOD = 0.2
UNREACHED = 0.03
_IMPLIED_METHOD = r"__\w+__|constructor|new|fmt|from|eq|next|index|default|String|Error|toString"


def raise_to(likelihoods: dict[str, float], names: Iterable[str], likelihood: float) -> None:
    for name in names:
        likelihoods[name] = max(likelihoods.get(name, 0), likelihood)


def follow_names(names: dict[str, float], definitions: Sequence[Definition]) -> None:
    """Give each definition the likelihood of the best chain of names that leads to it."""
    by_name: dict[str, list[Definition]] = defaultdict(list)
    for definition in definitions:
        by_name[definition.node.name].append(definition)
    numbers = {definition: number for number, definition in enumerate(definitions)}
    pending: list[tuple[float, int]] = []

    def reach(targets: Sequence[Definition], likelihood: float) -> None:
        for target in targets:
            # A name that many definitions share says less about each.
            share = likelihood / len(targets) ** 0.3
            if share > max(target.likelihood, UNREACHED):
                target.likelihood = share
                heapq.heappush(pending, (-share, numbers[target]))

    for name, likelihood in names.items():
        reach(by_name[name], likelihood)
    while pending:
        definition = definitions[heapq.heappop(pending)[1]]
        for name in definition.uses:
            reach(by_name[name], definition.likelihood * _TO_CALLED)
        for method in definition.methods:
            is_implied = re.fullmatch(_IMPLIED_METHOD, method.node.name)
            reach([method], definition.likelihood * (_TO_IMPLIED_METHOD if is_implied else _TO_METHOD))
