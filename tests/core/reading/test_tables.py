import pytest

from gensearch_core.errors import InputError
from gensearch_core.reading import read


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n90,7\n12,30\n",
        "90,7\n12,30",
        "90 7\n12  30\n",
        "9.0e+01,7.0\r\n12.2,29.8\r\n",
        "Y;X\n7;90,0\n29,8;12,2\n",
        "90,0;7\n12,2;29,8\n",
        'x,y\n"90,0",7\n"12,2","29,8"\n',
        "sep=;\nx;y;\n90;7;\n;;\n12;30;\n",
        "Dots: x, y\n\nid\tX (px)\tY (px)\n0\t90\t7\n\n1\t12\t30\n",
        "Étoiles,,\n,dotX,dotY\n0,90,7\n1,12,30\n",
        "My dots\n90,7\n12,30\n",
        "# x y\n90 7\n12 30\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_table_as_people_save_it_keeps_its_dots_and_their_order(tmp_path, text, encoding):
    (tmp_path / "dots.CSV").write_bytes(text.encode(encoding))
    assert read(tmp_path / "dots.CSV").dots.tolist() == [[90, 7], [12, 30]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("x,y\n", "has no dots"),
        ("row,column\n1,2\n", "columns named x and y"),
        ("1,2,3\n4,5,6\n", "columns named x and y"),
        ("x,y\n1,2\n3,five\n", "line 3: y must be a number, got 'five'"),
        ("x,y\n1,2\n3\n", "line 3: y must be a number"),
        ("x,y\n1,2\n#DIV/0!,4\n", "line 3: x must be a number"),
        ("x,y\n1,2\nnan,4\n", "line 3: x must be a number"),
        ("x,y\n12,5,30,5\n", "line 2 has more cells"),
        ("x,y\n10,20\n300,20\n", r"\(300, 20\) is off the canvas"),
        ("x,y\n0.1,0.2\n0.5,0.9\n0.3,0.3\n", "canvas pixels"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "several columns"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3: x must be a number"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "dots.csv").write_text(text)
    with pytest.raises(InputError, match=f"dots.csv: .*{cause}"):
        read(tmp_path / "dots.csv")


def test_another_encoding_is_told_how_to_be_saved(tmp_path):
    (tmp_path / "dots.txt").write_text("x\ty\n90\t7\n", encoding="utf-16")
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read(tmp_path / "dots.txt")
