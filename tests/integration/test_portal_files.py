"""The portal's file routes. tests/unit/files has the races."""

import hashlib
import io
import os
import shutil
import stat
import struct
import tarfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from harness import GATE, Cluster, new_folder, process_status, until, until_equal
from portal import WEB_SETTINGS, Client, Portal, target_of

MEBIBYTE = 2**20
OUTSIDE = "outside the allowed folders"


@dataclass(frozen=True)
class Files:
    """The routes, with paths relative to `folder`."""

    client: Client
    folder: Path
    job: str | None = None

    def query(self, name, query):
        query = {key: str(value).lower() if isinstance(value, bool) else value for key, value in query.items()}
        return {"path": os.path.join(self.folder, name), **({"job": self.job} if self.job else {}), **query}

    def request(self, method, route, name, body=None, headers=None, **query):
        return self.client.request(method, f"files{route}", body=body, headers=headers, **self.query(name, query))

    def call(self, method, route, name, body=None, headers=None, **query):
        return self.client.call(method, f"files{route}", body=body, headers=headers, **self.query(name, query))

    def refused(self, status, *arguments, **options):
        reply = self.request(*arguments, **options)
        assert reply.status == status, reply.body
        return f"{reply.error['cause']}; {reply.error['remedy']}"

    def names(self, name="", **query):
        return [entry["name"] for entry in self.call("GET", "", name, **query)["entries"]]

    def read(self, name, **headers):
        return self.request("GET", "/content", name, headers={k.replace("_", "-"): v for k, v in headers.items()})

    def begin(self, method, route, name, promised, body, **query):
        """A request whose body stops short. Closing the connection cuts it."""
        connection = self.client.connect()
        headers = self.client.headers | {"Content-Length": str(promised)}
        connection.request(method, target_of(f"files{route}", self.query(name, query)), body, headers)
        return connection

    def unpack(self, name, content, **query):
        (self.folder / name).write_bytes(content)
        return self.call("POST", "/unpack", name, **query)

    def refuse_to_unpack(self, status, content, **query):
        (self.folder / "bad.zip").write_bytes(content)
        cause = self.refused(status, "POST", "/unpack", "bad.zip", **query)
        assert os.listdir(self.folder) == ["bad.zip"]
        return cause


@pytest.fixture(scope="module")
def site():
    folder = new_folder()
    (folder / "allowed").mkdir()
    settings = f'{WEB_SETTINGS}folders = ["{folder}/allowed", "$MUSTER_SCRATCH"]\n'
    settings += f'[jobs]\nscratch = "{folder}/scratch"'
    cluster = Cluster(folder / "home", folder).boot(settings, hosts=["n1"])
    with Portal(cluster) as portal:
        yield portal
    cluster.shut_down()


@pytest.fixture(scope="module")
def client(site):
    return site.log_in()


@pytest.fixture
def files(site, client):
    folder = site.cluster.folder / "allowed/work"
    folder.mkdir()
    yield Files(client, folder)
    shutil.rmtree(folder)


@pytest.fixture
def outside():
    folder = new_folder()
    (folder / "secret").write_text("secret")
    yield folder
    assert tree_of(folder) == {"secret": b"secret"}


@pytest.fixture
def job(site):
    shell = replace(site.cluster, folder=new_folder())
    started = shell.submit(f"echo made > $MUSTER_SCRATCH/result; {GATE}")
    shell.await_file("up")
    yield started
    shell.open_gate()
    shell.finish(started)


def tree_of(folder):
    """Files by their content, and links by their target."""
    paths = [Path(top, name) for top, folders, names in os.walk(folder) for name in folders + names]
    leaves = [path for path in paths if path.is_symlink() or not path.is_dir()]
    return {str(p.relative_to(folder)): os.readlink(p) if p.is_symlink() else p.read_bytes() for p in leaves}


def zip_of(entries, method=zipfile.ZIP_DEFLATED):
    """Content that is text makes a link. A name in bytes is stored as Windows does: as it is, and not marked."""
    buffer, stand_ins = io.BytesIO(), {}
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, (name, content) in enumerate(entries.items()):
            info = zipfile.ZipInfo(name if isinstance(name, str) else str(number).rjust(len(name), "#"))
            if isinstance(name, bytes):
                info.create_system, stand_ins[info.filename.encode()] = 0, name
            if isinstance(content, str):
                info.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(info, content, zipfile.ZIP_STORED if isinstance(content, str) else method)
    packed = buffer.getvalue()
    for stand_in, name in stand_ins.items():
        packed = packed.replace(stand_in, name)
    return packed


def with_zip_field(packed, offset, layout, value):
    """Sets a field of the only entry, in both of its headers. `offset` is that in the first."""
    changed = bytearray(packed)
    for at in offset, packed.index(b"PK\x01\x02") + 2 + offset:
        struct.pack_into(layout, changed, at, value)
    return bytes(changed)


def tar_of(*members, packing="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{packing}") as archive:
        for name, content, attributes in members:
            info = tarfile.TarInfo(name)
            for key, value in {"size": len(content), **attributes}.items():
                setattr(info, key, value)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("pattern", ["data", "~bob", "/data/*", "/data/../etc", "/scratch/x$USER", "/data/${USER}"])
def test_a_pattern_that_would_allow_nothing_or_too_much_is_refused(site, pattern):
    path = site.cluster.home / "muster.toml"
    sound = path.read_text()
    path.write_text(sound.replace("$MUSTER_SCRATCH", pattern))
    try:
        assert f"'{pattern}' does not name one folder" in site.cluster.refused("scontrol", "reconfigure")
    finally:
        path.write_text(sound)


def test_a_listing_is_ordered_searched_and_paged(files):
    for name, size in {"run10": 1, "Run2": 30, "run1": 20, ".hidden": 0}.items():
        (files.folder / name).write_bytes(b"x" * size)
        os.utime(files.folder / name, (0, 1000 - size))
    files.call("POST", "/folder", "zoo/keep", parents=True)

    assert files.names() == ["zoo", "run1", "Run2", "run10"]
    assert files.names(sort="size", descending=True) == files.names(sort="modified") == ["zoo", "Run2", "run1", "run10"]
    assert files.names(hidden=True, search="N") == [".hidden", "run1", "Run2", "run10"]
    seen, cursor = [], {}
    while cursor.get("after", "") is not None:
        page = files.call("GET", "", "", limit=1, **cursor)
        seen, cursor = seen + page["entries"], {"after": page["next"]}
    assert [(entry["name"], entry["size"]) for entry in seen] == [("zoo", 0), ("run1", 20), ("Run2", 30), ("run10", 1)]


@pytest.mark.parametrize(
    "method, route, name, query, status, words",
    [
        ("GET", "", "", {"sort": "age"}, 400, "name, size, modified"),
        ("GET", "", "", {"limit": 1001}, 400, "from 1 to 1000"),
        ("GET", "", "", {"colour": "red"}, 400, "colour"),
        ("GET", "", "", {"job": "--help"}, 400, "not a job's id"),
        ("GET", "", "missing", {}, 404, "No such file"),
        ("GET", "/content", "pipe", {}, 400, "not a plain file"),
        ("GET", "/content", "a\0b", {}, 400, "zero byte"),
        ("PUT", "/content", "pipe", {"replace": True}, 400, "not a plain file"),
        pytest.param("PUT", "/content", "x" * 256, {}, 400, "shorter name", id="long"),
        ("GET", "/upload", "new", {"size": 1}, 400, "'key' is missing"),
        ("POST", "/folder", "pipe", {"parents": True}, 400, "Not a directory"),
    ],
)
def test_a_bad_request_is_refused_by_name(files, method, route, name, query, status, words):
    os.mkfifo(files.folder / "pipe")
    assert words in files.refused(status, method, route, name, **query)


def test_moving_replaces_nothing_and_deleting_a_tree_is_asked_for(files):
    files.call("POST", "/folder", "a")
    for name in "a/one", "two":
        files.call("PUT", "/content", name, name.encode())
    assert "File exists" in files.refused(409, "POST", "/move", "two", to=files.folder / "a/one")
    files.call("POST", "/move", "two", to=files.folder / "a/three")
    assert "not empty" in files.refused(409, "DELETE", "", "a")
    assert tree_of(files.folder) == {"a/one": b"a/one", "a/three": b"two"}
    files.call("DELETE", "", "a", recursive=True)
    assert os.listdir(files.folder) == []


def test_any_name_can_be_listed_and_named_again(files):
    names = [b"caf\xe9", "café".encode(), "caf\uefe9".encode(), b'a"\r\nSet-Cookie: x=1', b"<img src=x>", b"%41 +&#?\\"]
    for name in names:
        (files.folder / os.fsdecode(name)).write_bytes(name)
    replies = [files.read(name) for name in files.names()]
    assert sorted(reply.body for reply in replies) == sorted(names)
    assert not any("Set-Cookie" in reply.headers for reply in replies)
    assert files.read("café").headers["Content-Disposition"].endswith("filename*=UTF-8''caf%C3%A9")


@pytest.mark.parametrize(
    "name, kind",
    [("a.html", "application/octet-stream"), ("a.js", "application/octet-stream"), ("a.SVG", "image/svg+xml")],
)
def test_a_file_is_never_served_as_a_page_or_script(files, name, kind):
    (files.folder / name).write_text("<script>alert(1)</script>")
    headers = files.read(name).headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (kind, "nosniff")
    assert headers["Content-Disposition"].startswith("attachment;")
    assert "sandbox" in [directive.strip() for directive in headers["Content-Security-Policy"].split(";")]


def test_a_download_resumes_only_within_one_version(files):
    (files.folder / "f").write_bytes(b"0123456789")
    tag = files.read("f").headers["ETag"]
    for asked, told, body in ("2-4", "2-4", b"234"), ("8-", "8-9", b"89"), ("-3", "7-9", b"789"), ("9-99", "9-9", b"9"):
        reply = files.read("f", Range=f"bytes={asked}", If_Range=tag)
        assert (reply.status, reply.headers["Content-Range"], reply.body) == (206, f"bytes {told}/10", body)
    assert files.read("f", Range="bytes=10-").status == 416
    assert files.read("f", Range="bytes=4-2").body == b"0123456789"
    assert files.request("HEAD", "/content", "f").headers["Content-Length"] == "10"

    (files.folder / "f").write_bytes(b"new text")
    reply = files.read("f", Range="bytes=2-", If_Range=tag)
    assert (reply.status, reply.body) == (200, b"new text")


def test_a_folder_comes_as_a_zip_that_holds_only_its_own(files, outside):
    (files.folder / "empty").mkdir()
    (files.folder / "résumé.txt").write_bytes(b"text\r\n" * 100_000)
    (files.folder / "..\\..\\startup.bat").write_bytes(b"bat")
    (files.folder / "out").symlink_to(outside)
    os.mkfifo(files.folder / "pipe")

    reply = files.read("")
    assert 'filename="work.zip"' in reply.headers["Content-Disposition"]
    archive = zipfile.ZipFile(io.BytesIO(reply.body))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        "work/": b"",
        "work/empty/": b"",
        "work/résumé.txt": b"text\r\n" * 100_000,
        "work/..%5C..%5Cstartup.bat": b"bat",
        "work/out": bytes(outside),
        "work-LEFT-OUT.txt": b"'work/pipe' is not a plain file\r\n",
    }


@pytest.mark.parametrize("way", ["path", "link"])
def test_no_route_leaves_the_allowed_folders(files, outside, way):
    (files.folder / "link").symlink_to(outside)
    (files.folder / "mine.zip").write_bytes(zip_of({"a": b""}))
    out = outside if way == "path" else files.folder / "link"
    upload = {"key": "k", "size": 1}
    for method, route, name, options in [
        ("GET", "", out, {}),
        ("GET", "/content", out, {}),
        ("GET", "/content", out / "secret", {}),
        ("PUT", "/content", out / "secret", {"body": b"x", "replace": True}),
        ("GET", "/upload", out / "new", upload),
        ("PATCH", "/upload", out / "new", {"body": b"x", "offset": 0, **upload}),
        ("DELETE", "/upload", out / "new", upload),
        ("DELETE", "", out / "secret", {}),
        ("POST", "/folder", out / "new", {"parents": True}),
        ("POST", "/move", out / "secret", {"to": files.folder / "taken"}),
        ("POST", "/move", "mine.zip", {"to": out / "new"}),
        ("POST", "/unpack", out / "secret", {}),
        ("POST", "/unpack", "mine.zip", {"to": out / "new"}),
    ]:
        assert OUTSIDE in files.refused(403, method, route, name, **options), (method, route)
    assert "has '..'" in files.refused(400, "GET", "", "../..")
    link = files.call("GET", "", "", search="link")["entries"][0]
    assert (link["kind"], link["link"]) == ("other", str(outside))


def test_no_change_is_taken_from_another_origin_or_without_a_login(site, files):
    (files.folder / "f").write_bytes(b"old")
    for status, client in (403, files.client.with_headers(Origin="https://example.org")), (401, site.stranger):
        for method, route, query in ("PUT", "/content", {"replace": True}), ("DELETE", "", {}):
            replace(files, client=client).refused(status, method, route, "f", **query)
    assert tree_of(files.folder) == {"f": b"old"}


def test_a_save_over_a_newer_version_is_refused(files):
    first = files.call("PUT", "/content", "f", b"one")["etag"]
    assert files.read("f").headers["ETag"] == first
    second = files.call("PUT", "/content", "f", b"two", {"If-Match": first})["etag"]
    assert "has changed" in files.refused(412, "PUT", "/content", "f", b"late", {"If-Match": first})
    assert "already exists" in files.refused(409, "PUT", "/content", "f", b"x" * 256 * 1024)
    assert tree_of(files.folder) == {"f": b"two"}

    (files.folder / "f").unlink()
    assert "deleted or moved" in files.refused(412, "PUT", "/content", "f", b"late", {"If-Match": second})


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(files):
    (files.folder / "f").write_bytes(b"old")
    connection = files.begin("PUT", "/content", "f", 100, b"new", replace=True)
    until_equal(lambda: sorted(tree_of(files.folder).values()), [b"new", b"old"])
    connection.close()
    until_equal(lambda: os.listdir(files.folder), ["f"])
    assert tree_of(files.folder) == {"f": b"old"}


@pytest.mark.parametrize("through_job", [False, True])
def test_an_interrupted_upload_resumes_in_another_login(site, files, request, through_job):
    files = replace(files, job=request.getfixturevalue("job") if through_job else None)
    content = os.urandom(3 * MEBIBYTE)
    upload = {"key": "k", "size": len(content)}
    (files.folder / "f").write_bytes(b"old")
    start = content[:MEBIBYTE]
    connection = files.begin("PATCH", "/upload", "f", len(content), start, offset=0, replace=True, **upload)
    until_equal(lambda: files.call("GET", "/upload", "f", **upload)["offset"], MEBIBYTE)
    connection.close()

    files = replace(files, client=site.with_token())
    listing = files.call("GET", "", "", hidden=True)
    assert [(part["meant_for"], part["size"]) for part in listing["unfinished"]] == [("f", MEBIBYTE)]
    assert (listing["total"], files.read("f").body) == (1, b"old")
    assert "already exists" in files.refused(409, "PATCH", "/upload", "f", b"", offset=MEBIBYTE, **upload)
    assert f"offset {MEBIBYTE}" in files.refused(409, "PATCH", "/upload", "f", b"x", offset=5, replace=True, **upload)
    done = files.call("PATCH", "/upload", "f", content[MEBIBYTE:], offset=MEBIBYTE, replace=True, **upload)
    assert done["file"]["size"] == len(content)
    assert os.listdir(files.folder) == ["f"] and files.read("f").body == content


def test_an_upload_can_be_empty_or_discarded(files):
    assert files.call("PATCH", "/upload", "empty", b"", key="k", size=0, offset=0)["file"]
    assert files.call("PATCH", "/upload", "f", b"ab", key="k", size=3, offset=0) == {"offset": 2, "file": None}
    files.call("DELETE", "/upload", "f", key="k", size=3)
    assert tree_of(files.folder) == {"empty": b""}


@pytest.mark.root
def test_a_full_disk_damages_nothing(site, files):
    site.cluster.run("mount", "-t", "tmpfs", "-o", "size=256k", "none", files.folder)
    try:
        (files.folder / "f").write_bytes(b"old")
        (files.folder / "a.zip").write_bytes(zip_of({"small": b"x", "large": bytes(MEBIBYTE)}))
        assert "No space" in files.refused(413, "PUT", "/content", "f", bytes(400 * 1024), replace=True)
        assert "No space" in files.refused(413, "POST", "/unpack", "a.zip")
        assert sorted(os.listdir(files.folder)) == ["a.zip", "f"] and files.read("f").body == b"old"
    finally:
        site.cluster.run("umount", "--lazy", files.folder)


@pytest.mark.root
def test_files_are_reached_with_the_users_own_rights(site, files, job):
    alice, bob = (replace(files, client=site.log_in(user)) for user in ("alice", "bob"))
    files.folder.chmod(0o777)
    alice.call("PUT", "/content", "f", b"hers")
    assert (files.folder / "f").owner() == "alice"
    assert "Permission denied" in bob.refused(403, "PUT", "/content", "f", b"his", replace=True)

    (files.folder / "f").chmod(0o600)
    assert "Permission denied" in bob.refused(403, "GET", "/content", "f")
    assert b"Permission denied" in zipfile.ZipFile(io.BytesIO(bob.read("").body)).read("work-LEFT-OUT.txt")
    replace(bob, job=job).refused(403, "GET", "/content", "f")

    bob.call("PATCH", "/upload", "g", b"a", key="k", size=2, offset=0)
    next(files.folder.glob(".g.*")).chmod(0o666)
    assert "not an upload of yours" in alice.refused(403, "PATCH", "/upload", "g", b"b", key="k", size=2, offset=1)


def peak_mebibytes(site):
    """The most that any of this portal's programs has held."""
    peaks = {site.process.pid: process_status(site.process.pid, "VmHWM")}
    for process in Path("/proc").glob("[0-9]*"):
        if process_status(process.name, "Name") in ("muster-files", "muster-worker"):
            try:
                if f"MUSTER_HOME={site.cluster.home}\0".encode() in (process / "environ").read_bytes():
                    peaks[process.name] = process_status(process.name, "VmHWM")
            except OSError:
                continue
    assert len(peaks) >= 3
    return max(int(peak.split()[0]) for peak in peaks.values() if peak) / 1024


def test_no_program_holds_a_file_whole(site, files):
    piece, count = os.urandom(MEBIBYTE), 48
    connection = files.begin("PUT", "/content", "large", count * MEBIBYTE, b"")
    for _ in range(count - 1):
        connection.send(piece)
    until(lambda: sum(path.stat().st_size for path in files.folder.iterdir()) == (count - 1) * MEBIBYTE, "the pieces")
    assert peak_mebibytes(site) < count / 2
    connection.send(piece)
    assert connection.getresponse().status == 200

    for name in "large", "":
        with files.client.open("GET", "files/content", path=files.folder / name) as response:
            received = response.read(count * MEBIBYTE * 2 // 3)
            assert peak_mebibytes(site) < count / 2
            if name:
                assert hashlib.md5(received + response.read()).digest() == hashlib.md5(piece * count).digest()


def test_an_archive_makes_one_new_folder(files):
    flat = files.unpack("Flat.ZIP", zip_of({"a": b"1", "b/c": b"22"}))
    assert flat == {"path": str(files.folder / "Flat"), "files": 2, "size": 3, "notes": []}
    nested = zip_of({"project/": b"", "project/run.sh": b"true", "__MACOSX/project/._run.sh": b"fork"})
    assert [Path(files.unpack("n.zip", nested)["path"]).name for _ in range(2)] == ["project", "project-2"]
    assert "File exists" in files.refused(409, "POST", "/unpack", "n.zip", to=files.folder / "Flat")
    files.unpack("n.zip", nested, to=files.folder / "named")
    made = {name: content for name, content in tree_of(files.folder).items() if "/" in name}
    scripts = {f"{folder}/run.sh": b"true" for folder in ("project", "project-2", "named")}
    assert made == {"Flat/a": b"1", "Flat/b/c": b"22", **scripts}
    assert len(os.listdir(files.folder)) == 6


def test_shell_scripts_with_windows_line_ends_are_named(files):
    entries = {b"env.sh": b"A=1\r\n", b"go": b"#!/bin/bash\r\nls\r\n", b"unix.sh": b"A=1\n", b"a.py": b"a = 1\r\n",
               b"job.sh": b"#!/bin/bash\r\n#SBATCH -n1\r\n"}
    (note,) = files.unpack("job.zip", zip_of(entries))["notes"]
    assert note.startswith("Found 2 shell scripts") and note.endswith(": 'env.sh', 'go'.")


def test_a_zip_from_windows(files):
    names = ["job\\", "job\\empty\\", "job\\Größe\\é.txt", "job\\README", "job\\readme"]
    entries = {name.encode("cp437"): b"" if name.endswith("\\") else name.encode() + b"\r\n" for name in names}
    (note,) = files.unpack("job.zip", zip_of(entries))["notes"]
    assert "CP437" in note and "Größe" in note
    assert tree_of(files.folder / "job") == {name[4:].replace("\\", "/"): name.encode() + b"\r\n" for name in names[2:]}
    assert (files.folder / "job/empty").is_dir()


@pytest.mark.parametrize(
    "name, stored_as, stated",
    [("données/данные", None, ""), ("données", "utf-8", ""), ("данные", "cp866", "CP866"), ("成績表", "cp932", "CP932")],
)
def test_names_in_other_encodings(files, name, stored_as, stated):
    entries = {name.encode(stored_as) if stored_as else name: b"x", "other": b""}  # 表 ends in a backslash's byte.
    assert files.unpack("a.zip", zip_of(entries), name_encoding=stated)["notes"] == []
    assert tree_of(files.folder / "a") == {name: b"x", "other": b""}


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{outside}/x", "..\\x", "a/b\\..\\..\\..\\x", "C:\\x", "\\x"])
def test_an_entry_that_leads_out_stops_everything(files, outside, name):
    packed = zip_of({"good": b"", name.format(outside=outside): b"x"})
    assert "leads outside" in files.refuse_to_unpack(400, packed)
    assert os.listdir(files.folder.parent) == ["work"]


def test_nothing_is_written_through_a_link_in_an_archive(files, outside):
    links = {"p/out": str(outside), "p/up": "..", "p/d/dot": ".", "p/d/sly": "dot/../..", "p/d/fine": "../f"}
    (note,) = files.unpack("a.zip", zip_of({**links, "p/out/secret": b"x", "p/f": b"f"}))["notes"]
    assert note == "Left out 3 links that could lead outside the folder: 'p/out', 'p/up', 'p/d/sly'."
    assert tree_of(files.folder / "p") == {"out/secret": b"x", "f": b"f", "d/dot": ".", "d/fine": "../f"}


@pytest.mark.parametrize("packing", ["", "gz", "bz2", "xz"])
def test_a_tar_keeps_times_and_modes_but_no_privilege(files, packing):
    members = [
        ("./run", b"x", {"mode": 0o4755, "mtime": 86400}),
        ("./again", b"", {"type": tarfile.LNKTYPE, "linkname": "./run"}),
        ("./pipe", b"", {"type": tarfile.FIFOTYPE}),
    ]
    (note,) = files.unpack(f"a.tar.{packing}".rstrip("."), tar_of(*members, packing=packing))["notes"]
    assert "'pipe'" in note and tree_of(files.folder / "a") == {"run": b"x", "again": b"x"}
    status = (files.folder / "a/run").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_mtime) == (0o755, 86400)


def test_a_tar_cannot_link_to_a_file_outside(files, outside):
    packed = tar_of(("mine", b"", {"type": tarfile.LNKTYPE, "linkname": str(outside / "secret")}))
    assert "leads outside" in files.refuse_to_unpack(400, packed)


def test_a_bad_archive_unpacks_nothing_and_says_why(files):
    sound = zip_of({"a": b"content" * 10}, zipfile.ZIP_STORED)
    assert "not a whole zip" in files.refuse_to_unpack(400, sound[:-30])
    assert "not a whole zip" in files.refuse_to_unpack(400, b"")
    assert "CRC" in files.refuse_to_unpack(400, sound.replace(b"content", b"damaged", 1))
    assert "password" in files.refuse_to_unpack(400, with_zip_field(sound, 6, "<H", 1))
    assert "`unzip` in a terminal" in files.refuse_to_unpack(400, with_zip_field(sound, 8, "<H", 9))  # Deflate64
    assert "200 times" in files.refuse_to_unpack(413, with_zip_field(zip_of({"a": bytes(99)}), 22, "<I", 2**31))
    assert "nested" in files.refuse_to_unpack(413, zip_of({"d/" * 300 + "f": b""}))
    assert "no encoding" in files.refuse_to_unpack(400, sound, name_encoding="Klingon")


def test_a_job_shows_folders_that_only_it_has(site, files, job):
    allowed, scratch = str(files.folder.parent), site.cluster.folder / "scratch" / job
    assert files.client.get("files/roots")["roots"] == [allowed]
    assert files.client.get("files/roots", job=job)["roots"] == [allowed, str(scratch)]
    assert OUTSIDE in files.refused(403, "GET", "", scratch)

    inside = Files(files.client, scratch, job)
    inside.call("PUT", "/content", "in.zip", zip_of({"in/bytes": bytes(range(256))}))
    inside.call("POST", "/unpack", "in.zip")
    assert inside.names() == ["in", "in.zip", "result"]
    assert inside.read("in/bytes").body == bytes(range(256))
    assert zipfile.ZipFile(io.BytesIO(inside.read("").body)).read(f"{job}/result") == b"made\n"
    assert OUTSIDE in inside.refused(403, "GET", "", scratch.parent)
    assert "Invalid job id" in replace(inside, job="9999").refused(404, "GET", "", "")


@pytest.mark.root
def test_a_shell_that_prints_as_it_starts_does_no_harm(site, files):
    alice = replace(site.shell("alice"), folder=new_folder())
    (alice.folder / "greet").write_text("echo Welcome; touch $GREETED")
    variables = {"BASH_ENV": alice.folder / "greet", "GREETED": alice.folder / "greeted"}
    job = alice.submit(GATE, env=variables)
    alice.await_file("up")
    variables["GREETED"].unlink(missing_ok=True)
    (files.folder / "f").write_bytes(b"text")
    assert Files(site.log_in("alice"), files.folder, job).read("f").body == b"text"
    assert variables["GREETED"].exists()
    alice.open_gate()
