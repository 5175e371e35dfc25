import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given, settings
from hypothesis import strategies as st

from regrow.training.overrides import as_typed, for_hydra


def parsed(word):
    return OverridesParser.create().parse_override(*for_hydra([word]))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(["model", "data.path", "hydra.run.dir"]), st.text("aé 1,=[]()'\"\\:*#/°", max_size=12))
def test_a_path_arrives_as_it_was_typed(key, name):
    word = f"{key}=é{name}"
    assert parsed(word).value() == f"é{name}"
    assert as_typed(*for_hydra([word])) == word


def test_commas_sweep_over_paths_that_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run é").mkdir()
    assert list(parsed("model=run é,bundled").sweep_string_iterator()) == ["'run é'", "'bundled'"]
    (tmp_path / "run é,bundled").mkdir()
    assert parsed("model=run é,bundled").value() == "run é,bundled"


def test_null_quotes_numbers_and_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    words = ["cache_dir=null", "model='a b'", "resume=007", "hydra.run.dir=~/run", "seed=7"]
    assert [parsed(word).value() for word in words] == [None, "a b", "007", f"{tmp_path}/run", 7]


@pytest.mark.parametrize(
    ("other", "implied"), [("seed=1", True), ("experiment=a,b", True), ("experiment=a", False), ("scenes=s3dis", False)]
)
def test_a_path_implies_a_folder_of_scenes_unless_their_kind_is_chosen(other, implied):
    assert ("scenes=folder" in for_hydra([other, "scenes.path=x"])) == implied
