from pathlib import Path

import pytest
from clients.install import PACKAGES, install
from clients.isolation import isolate
from clients.model import Model
from harness import NODE24, PREFIX, PROGRAM, ROOT


@pytest.fixture(scope="session", autouse=True)
def programs():
    """The folders that hold the real programs. Once they are installed, the network goes."""
    folders = [install(name) / ".bin" for name in PACKAGES]
    isolate(ROOT, PREFIX.resolve())
    return folders


@pytest.fixture(scope="module")
def confine(programs):
    """Gives a site an environment with none of the caller's keys, proxies or settings."""
    def confine(site):
        folders = [PROGRAM.parent, Path(NODE24).parent, *programs, "/usr/bin", "/bin"]
        kept = ["HOME", "PRISMFACET_HOME", "PRISMFACET_STATE"]
        site.env = {name: site.env[name] for name in kept}
        site.env.update(PATH=":".join(map(str, folders)), LANG="C.UTF-8")
        return site
    return confine


@pytest.fixture(scope="module")
def model(programs):
    with Model() as server:
        yield server
