"""Adding, replacing and deleting routers under a running mount."""

import os
import shutil

import pytest
from dropins import BLUE, FILES, RED, drop_in, prepare, report
from harness import SANITIZED, descendants, pss_kib, scale, wait_until
from smallhome import problems, replace, repeating


@pytest.fixture(autouse=True)
def mounted(site):
    prepare(site)
    site.mount()


@pytest.mark.parametrize("kind", FILES)
def test_adding_replacing_and_deleting_take_effect_on_the_next_read(site, kind):
    assert site.read("ada") == ""
    site.sh("! echo prompts/a.md > rules/team:green")
    drop_in(site, kind, RED[kind])
    assert site.read("ada") == "B\n"
    site.sh("echo prompts/a.md > rules/team:green")
    router = drop_in(site, kind, BLUE[kind])
    assert site.read("ada") == "C\n"
    router.rename(router.with_stem("crew"))
    site.write("routers/team.disabled", "")
    assert (site.read("ada"), report(site), report(site, "crew")["state"]) == ("", None, "ok")
    router.with_stem("crew").unlink()
    assert report(site, "crew") is None
    site.sh("rm rules/team:green")


def test_a_router_changes_its_kind(site):
    for kind, bodies, prompt in ("c", RED, "B\n"), ("js", BLUE, "C\n"), ("sh", RED, "B\n"):
        site.sh("rm -f routers/*", cwd=site.home)
        drop_in(site, kind, bodies[kind])
        assert (site.read("ada"), problems(site)) == (prompt, "")


def test_the_folder_of_routers_and_a_link_in_it_are_followed(site):
    drop_in(site, "c", RED["c"], target="built/team.so")
    site.sh("rmdir routers", cwd=site.home)
    assert site.read("ada") == ""
    site.sh("mkdir routers; ln -s ../built/team.so routers", cwd=site.home)
    assert site.read("ada") == "B\n"
    drop_in(site, "c", BLUE["c"], target="built/team.so")
    assert site.read("ada") == "C\n"
    drop_in(site, "sh", RED["sh"], target="other/team")
    site.settings(routersDir="other")
    assert site.read("ada") == "B\n"


@pytest.mark.parametrize("reload", [
    "prismfacet rules reload-routers", "prompt-rules reload-routers", "echo > .prismfacet/reload",
    "printf 1 >> .prismfacet/reload",
])
def test_a_reload_on_demand_starts_a_router_anew(site, reload):
    site.write("key", "red")
    drop_in(site, "js", "return key;", top='const key = fs.readFileSync("key", "utf8");')
    assert site.read("ada") == "B\n"
    site.write("key", "blue")
    assert site.read("ada") == "B\n"
    site.sh(reload)
    assert site.read("ada") == "C\n"


def test_a_reload_reports_a_router_that_does_not_load_and_keeps_the_old_one(site):
    drop_in(site, "c", RED["c"])
    assert site.read("ada") == "B\n"
    site.write(FILES["c"], "junk")
    assert "team" in site.run("rules", "reload-routers", status=1).stdout
    assert site.read("ada") == "B\n"


def test_a_copy_in_progress_is_not_loaded(site):
    new = drop_in(site, "c", BLUE["c"], target="blue.so").read_bytes()
    drop_in(site, "c", RED["c"])
    assert site.read("ada") == "B\n"
    with open(site.home / FILES["c"], "wb", buffering=0) as router:
        router.write(new[:5000])
        assert (site.read("ada"), site.read("bob")) == ("B\n", "B\n")
        router.write(new[5000:])
    assert (site.read("ada"), problems(site)) == ("C\n", "")


@pytest.mark.slow
def test_many_replacements_under_busy_readers_fail_no_read_and_leak_nothing(site):
    builds = [drop_in(site, "c", bodies["c"], target=f"{n}.so") for n, bodies in
              enumerate([RED, BLUE])]
    prompts = ["B\n", "C\n"]
    router = site.home / FILES["c"]
    ways = [lambda new: site.command(["cp", new, router]),
            lambda new: replace(site, FILES["c"], new.read_bytes()),
            lambda new: (router.unlink(), shutil.copy(new, router))]
    pid = site.pid

    def reader(agent):
        def read():
            assert site.read(agent) in prompts
        return read

    def churn(count):
        with repeating(*map(reader, ["ada", "ada", "bob", "eve"])):
            for n in range(1, count + 1):
                ways[n % len(ways)](builds[n % 2])
                assert site.read("ada") == prompts[n % 2], n

    def counts():
        return len(os.listdir(f"/proc/{pid}/fd")), len(descendants(pid))

    shutil.copy(builds[0], router)
    assert site.read("ada") == "B\n"
    churn(20)  # the first busy reads open the state's files, and grow the heap and caches once
    before = counts()
    memory = pss_kib(pid)
    churn(scale(200, 1000))
    assert problems(site) == ""
    wait_until(lambda: all(now <= then for now, then in zip(counts(), before)), 30,
               f"descriptors and helpers to be at most {before}")
    wait_until(lambda: SANITIZED or pss_kib(pid) < memory + 2048, 30, "memory to be given back")
