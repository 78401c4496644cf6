"""A registry at the limit of a file's size takes a small multiple of that in memory."""

import pytest
from composing import REGISTRY_HEAD, give_workspace
from harness import SANITIZED, pss_kib


@pytest.mark.parametrize("same_text, most_mib", [(False, 24), (True, 12)])
def test_a_large_registry_costs_each_agent_little(site, same_text, most_mib):
    agents = ["ada", "bo", "cy", "di"]
    rows = "".join(f"| {i * 2654435761 % 2**32:x} venture {i} | p{i}.md |\n"
                   for i in range(100_000))
    for agent in agents:
        title = "# Memory\n\n" if same_text else f"# {agent}\n\n"
        give_workspace(site, {"MEMORY.md": title + REGISTRY_HEAD + rows, "p1.md": agent * 3}, agent)
    site.mount()
    sizes = []
    for agent in agents:
        assert agent * 3 in site.turn(agent, "s", "How is 9e3779b1 Venture 1?")
        sizes.append(pss_kib(site.pid))
    each = (sizes[-1] - sizes[0]) / (len(agents) - 1) / 1024
    assert SANITIZED or each < most_mib
