import contextlib
import errno
import json
import os
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from samples import story

import ensue
from ensue import errors
from ensue.models import KINDS, file

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=KINDS)
def saved(request):
    return (FIXTURES / f"{request.param}-v1.ensue").read_bytes()


def load(content):
    Path("model").write_bytes(content)
    return ensue.load("model")


def places_in(saved):
    """All of a small file's, and both ends of a large one's."""
    return {*range(0, len(saved), len(saved) // 2000 + 1), *range(64), *range(len(saved))[-16:]}


def contents_of(saved):
    Path("model").write_bytes(saved)
    with file.opened("model") as contents:
        return contents


def test_version_1_files_open_whole(saved):
    model = load(saved)
    expected = json.loads((FIXTURES / "expected-v1.json").read_text())[model.kind]
    assert repr(model) == expected["model"]
    assert model.symbols_ == [*"abcde", ensue.END]
    assert model.columns_ == {"symbol": "step", "sequence": "case", "time": ""}
    assert model.surprise(expected["probe"]) == pytest.approx(expected["surprise"], rel=1e-12)
    more = story(3, seed=5)
    refitted = type(model)(**model.get_params()).fit(
        ensue.Sequences(expected["log"] + more, ends=True)
    )
    score = refitted.score(more)  # a blend's saved weights carry another machine's rounding
    assert model.partial_fit(more).score(more) == (
        pytest.approx(score) if model.kind == "blend" else score
    )


def test_every_truncation_is_reported(saved):
    for length in places_in(saved):
        with pytest.raises(errors.TruncatedFileError):
            load(saved[:length])


def test_every_changed_byte_is_reported(saved):
    for place in places_in(saved):
        changed = bytearray(saved)
        changed[place] ^= 0x10
        with pytest.raises(errors.ForeignFileError if place < 8 else errors.DamagedFileError):
            load(changed)
    with pytest.raises(errors.DamagedFileError):
        load(saved + b"more")


@pytest.mark.parametrize("content", [b"case,step\n1,a\n", pickle.dumps({"a": 1}), b"PK\x03\x04"])
def test_a_foreign_file_is_reported(content):
    with pytest.raises(errors.ForeignFileError, match="not an ensue model"):
        load(content)


def test_a_newer_version_or_kind_asks_for_an_upgrade(saved):
    header = saved[:8] + struct.pack("<I", 99) + saved[12:28]
    with pytest.raises(errors.NewerFileError, match=r"version 99.*upgrade"):
        load(header + struct.pack("<I", zlib.crc32(header)) + saved[32:])
    contents = contents_of(saved)
    contents.facts["model"] = "oracle"
    file.write("model", contents)
    with pytest.raises(errors.NewerFileError, match=r"'oracle'.*upgrade"):
        ensue.load("model")


def test_wrong_contents_under_a_right_checksum_are_refused_or_harmless(saved):
    random, n_refused = np.random.default_rng(0), 0
    for _ in range(600):
        contents = contents_of(saved)
        name = random.choice([*contents.arrays, *contents.facts])
        if name in contents.facts:
            contents.facts[name] = [None, -1, 10**9, "x", [], ["a"], {}, [[1]]][random.integers(8)]
        elif random.random() < 0.2:
            contents.arrays[name] = contents.arrays[name][:-1]
        else:
            array = contents.arrays[name] = contents.arrays[name] + np.int64(0)
            array.flat[random.integers(array.size)] = random.choice([-3, -2, -1, 0, 1, 6, 7, 2**40])
        file.write("model", contents)
        try:
            model = ensue.load("model")
        except errors.ModelFileError:
            n_refused += 1
            continue
        histories = [[], [None], *([label] for label in model.symbols_[:-1])]
        assert model.predict_proba(histories).sum(axis=1) == pytest.approx(1, rel=1e-4)
        assert set(model.sample(50, seed=0)) <= set(model.symbols_)
        assert model.table()
        with contextlib.suppress(errors.EnsueError):
            assert model.partial_fit(story(6)).score(story(1)) <= 0
    assert n_refused > 200


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch, fault):
    def fail(_):
        raise fault

    model = load(saved).partial_fit(story(3))
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        model.save("model")
    assert [path.read_bytes() for path in Path().iterdir()] == [saved]


def test_saving_keeps_a_link_and_the_permissions(saved):
    model = load(saved).partial_fit(story(3))
    Path("model").chmod(0o600)
    Path("link").symlink_to("model")
    model.save("link")
    assert Path("link").is_symlink()
    assert Path("model").read_bytes() != saved
    assert Path("model").stat().st_mode & 0o777 == 0o600
