"""`serve --watch` on a folder."""

from llmsim import RemoteSimulator
from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.processes import serving


def logged(server, until):
    lines = [server.stderr.readline()]
    while until not in lines[-1]:
        assert lines[-1]
        lines.append(server.stderr.readline())
    return "".join(lines)


def answer(server, prefix):
    got = fetch(server.url + prefix, *asking())
    return said(got).text if got.status == 200 else got.status


def mount(folder, version, **files):
    """As Kubernetes updates a ConfigMap: every file is new, and one link is swapped."""
    (folder / version).mkdir()
    for name, text in files.items():
        (folder / version / f"{name}.yaml").write_text(text)
    (folder / "..new").symlink_to(version)
    (folder / "..new").replace(folder / "..data")
    for name in files:
        if not (link := folder / f"{name}.yaml").is_symlink():
            link.symlink_to(f"..data/{name}.yaml")


def test_a_config_map_swap_loads_only_what_changed(tmp_path):
    once = "{text: later, rules: {times: 1, text: first}}"
    mount(tmp_path, "..1", a=once, b="text: B", z="text: old")
    with serving("--scenario", tmp_path, "--watch") as server:
        RemoteSimulator(f"{server.url}/s/b").reply(text="added")
        assert answer(server, "/s/a") == "first"
        mount(tmp_path, "..2", a=once, b="text: B", z="text: new")
        assert logged(server, "z.yaml again").count("Loaded") == 1
        assert [answer(server, f"/s/{name}") for name in "abz"] == ["later", "added", "new"]


def test_a_removed_file_takes_its_space_along_and_can_come_back(tmp_path):
    for name in ("a", "b", "default"):
        (tmp_path / f"{name}.yaml").write_text(f"text: {name}")
    with serving("--scenario", tmp_path, "--watch") as server:
        assert answer(server, "/s/a") == "a"
        for name, prefix in (("a", "/s/a"), ("default", ""), ("b", "/s/b")):
            (tmp_path / f"{name}.yaml").unlink()
            logged(server, f"{name}.yaml is gone")
            assert answer(server, prefix) == 404
        (tmp_path / "a.yaml").write_text("text: a")
        logged(server, "a.yaml again")
        assert answer(server, "/s/a") == "a"


def test_the_only_file_stays_in_force_when_it_is_removed(tmp_path):
    (file := tmp_path / "a.yaml").write_text("text: a")
    with serving("--scenario", file, "--watch") as server:
        file.unlink()
        logged(server, "a.yaml: cannot be read")
        assert answer(server, "") == "a"
