import pytest

from arios.loading.env_file import variables_of
from arios.loading.problems import DocumentError


def test_a_later_file_builds_on_an_earlier_one_and_single_quotes_keep_text_as_it_is(project):
    project.write("one.env", "HOST=db")
    project.write("two.env", "URL=http://${HOST}/${UNSET:-a}\nexport KEPT = 'a${HOST}'")
    project.checkpoint(env_file=["one.env", "two.env"], test_command='echo "$URL $KEPT" > seen')
    assert project.arios("verify").code == 0
    assert project.read("seen") == "http://db/a a${HOST}\n"


def test_a_value_that_keeps_doubling_is_refused(tmp_path):
    (tmp_path / ".env").write_text("A=a\n" + "A=${A}${A}\n" * 60)
    with pytest.raises(DocumentError, match="grows past 1 MB when A is"):
        variables_of(tmp_path / ".env", {})
