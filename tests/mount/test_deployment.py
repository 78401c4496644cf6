"""The recipes for several hosts, taken from docs/deployment.md."""

import re
import shutil
import subprocess

from harness import PROGRAM, ROOT, Site, wait_until

PAGE = (ROOT / "docs/deployment.md").read_text()


def test_hosts_follow_a_home_in_git_and_skip_a_commit_that_fails_check(site):
    recipe = re.search(r"### Through git.*?```sh\n(.*?)```", PAGE, re.S)[1]
    site.rules({"always:always": "prompts/a.md"})
    site.command(["git", "init", site.home])

    def publish(text, status=0):
        site.write("prompts/a.md", text)
        site.sh("git add .; git -c user.name=test -c user.email=test@localhost commit -m edit",
                cwd=site.home)
        for host in hosts:
            host.sh(f"[ -d repo ] || git clone {site.home} repo\n{recipe}",
                    cwd=host.folder, status=status)

    hosts = [Site(site.folder / name) for name in ("one", "two")]
    try:
        publish("First.")
        for host in hosts:
            host.mount("--read-only", "--home", host.folder / "current")
        assert [host.read("ada") for host in hosts] == ["First.\n"] * 2
        publish("Second.")
        assert [host.read("ada") for host in hosts] == ["Second.\n"] * 2
        publish("<!-- include: missing.md -->", status=1)
        assert [host.read("ada") for host in hosts] == ["Second.\n"] * 2
    finally:
        for host in hosts:
            host.close()


def test_the_sidecar_follows_a_config_map(site):
    config = site.folder / "config"
    config.mkdir()
    for name in ("rules.json", "prompts"):
        (config / name).symlink_to(f"..data/{name}")
    site.rules({"agent-id:ada": "prompts/common.md"})

    def update(version):
        """As the kubelet does: a new folder, one link swapped, and the old folder removed."""
        site.write("prompts/common.md", f"Version {version}.")
        shutil.copytree(site.home, config / f"..{version}")
        (config / "..data_tmp").symlink_to(f"..{version}")
        (config / "..data_tmp").rename(config / "..data")
        shutil.rmtree(config / f"..{version - 1}", ignore_errors=True)

    words = re.search(r"command: \[prismfacet, (.*)\]", PAGE)[1].split(", ")
    output = site.folder / "prompts/ada/SYSTEM.md"
    update(1)
    with subprocess.Popen([PROGRAM, *(word.lstrip("/") for word in words)],
                          cwd=site.folder, env=site.env) as sidecar:
        try:
            wait_until(output.exists)
            for version in range(2, 6):
                update(version)
                wait_until(lambda: output.read_text() != f"Version {version - 1}.\n")
                assert output.read_text() == f"Version {version}.\n"
        finally:
            sidecar.terminate()
    assert sidecar.returncode == 0
