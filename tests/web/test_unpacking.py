"""Zip uploads: limits, and a seeded fuzz in which every input gives files or a clear refusal."""

import io
import random
import struct
import tracemalloc
import zipfile

import pytest
from django.urls import reverse

from kerato.domain.errors import KeratoError
from kerato.domain.scan import ScanFile
from kerato.web.imports import unpacking
from kerato.web.records.models import Import, StoredFile
from tests.web.helpers import uploads


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def unpacked(content):
    return list(unpacking.unpack([("upload.zip", io.BytesIO(content))]))


def test_folders_and_litter_are_skipped_and_a_path_is_only_a_label():
    members = {"a/": b"", "a/.DS_Store": b"x", "__MACOSX/a/b.csv": b"x", "../../b\n.csv": b"1"}
    assert unpacked(zipped(members)) == [ScanFile("upload.zip/../../b?.csv", b"1")]


def test_limits_refuse_before_anything_is_unpacked(monkeypatch):
    with pytest.raises(KeratoError, match="200 times its size"):
        unpacked(zipped({"zeros.csv": bytes(5_000_000)}))
    with pytest.raises(KeratoError, match="Deflate"):
        unpacked(zipped({"a.csv": b"1"}, zipfile.ZIP_BZIP2))
    monkeypatch.setattr(unpacking, "MAX_ZIP_FILES", 3)
    with pytest.raises(KeratoError, match="may hold 3 files"):
        unpacked(zipped(dict.fromkeys("abcd", b"1")))


def test_a_false_size_unpacks_no_more_than_it_states():
    content = bytearray(zipped({"zeros.csv": bytes(20_000_000)}))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 10)
    tracemalloc.start()
    with pytest.raises(KeratoError, match="damaged"):
        unpacked(bytes(content))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1_000_000


def test_damaged_zips_give_the_true_bytes_or_a_refusal_that_names_them():
    rng = random.Random(0)
    members = {f"dir/é{number}.csv": rng.randbytes(40) * 5 for number in range(3)}
    sound, refused = zipped(members), 0
    for _ in range(3000):
        content = bytearray(sound[: rng.randrange(len(sound))] if rng.random() < 0.1 else sound)
        for _ in range(rng.randint(1, 4) if content else 0):
            content[rng.randrange(len(content))] = rng.choice([0, 255, rng.randrange(256)])
        try:
            assert {file.content for file in unpacked(bytes(content))} <= set(members.values())
        except KeratoError as error:
            assert str(error).startswith("upload.zip")
            refused += 1
    assert 1000 < refused < 3000


def test_a_zip_that_fails_halfway_leaves_nothing(signed_in, clinician):
    content = zipped({"a.csv": b"first", "b.csv": b"second"}, zipfile.ZIP_STORED).replace(b"second", b"broken")
    page = signed_in(clinician).post(reverse("imports"), {"files": uploads([ScanFile("x.zip", content)])}, follow=True)
    assert b"the zip is damaged" in page.content and not Import.objects.exists() and not StoredFile.objects.exists()
