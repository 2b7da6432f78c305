import pytest

from tests.debugger.bench import PY, Bench, lay_out, move

SHOP = {
    "shop/__init__.py": "",
    "shop/rates.py": "VAT = 2\n",
    "shop/money.py": "from .rates import VAT\n\ndef gross(net):\n    return net + VAT\n",
    "shop/core/__init__.py": "",
    "shop/cart.py": "from .money import gross\n\ndef total():\n    return gross(1)\n",
    "tests/test_cart.py": "from shop.cart import total\nassert total() == 3\n",
}
TEST = f"{PY} -m tests.test_cart"


@pytest.mark.parametrize(
    ("before", "call", "after"),
    [
        ("from shop.money import gross", "gross", "from shop.core.money import gross"),
        ("from .money import (\n    gross,  # kept\n)", "gross", "from .core.money import (\n    gross,  # kept\n)"),
        ("from shop import money", "money.gross", "from shop.core import money"),
        ("from . import rates, money as m", "m.gross", "from . import rates\nfrom .core import money as m"),
        ("import shop.money", "shop.money.gross", "import shop.core.money"),
        ("import os, shop.money as m", "m.gross", "import os\nimport shop.core.money as m"),
    ],
)
def test_every_form_of_import_follows_a_moved_module(project, before, call, after):
    lay_out(project, SHOP | {"shop/cart.py": f"{before}\n\ndef total():\n    return {call}(1)\n"})
    move(project, "shop/money.py", "shop/core/money.py")
    Bench(project, TEST).fix()
    assert project.read("shop/cart.py").startswith(after + "\n")
    assert project.read("shop/core/money.py").startswith("from ..rates import VAT\n")


@pytest.mark.parametrize("git_knows", ["nothing", "deleted", "staged", "committed"])
def test_a_renamed_module_is_found_and_every_importer_follows(project, git_knows):
    lay_out(project, SHOP | {"shop/report.py": "def show():\n    from shop import money\n    return money.gross(0)\n"})
    if git_knows != "nothing":
        project.commit()
    move(project, "shop/money.py", "shop/pricing.py")
    if git_knows == "staged":
        project.git("add", "-A")
    if git_knows == "committed":
        project.commit()
        project.commit()
    Bench(project, TEST).fix()
    assert "    from shop import pricing as money\n" in project.read("shop/report.py")


def test_a_module_that_a_test_imports_is_moved_back_and_updated_importers_follow(project):
    lay_out(project, SHOP | {"tests/test_cart.py": "import shop.cart\nfrom shop.money import gross\n"})
    move(project, "shop/money.py", "shop/core/money.py")
    project.write("shop/core/money.py", SHOP["shop/money.py"].replace(".rates", "..rates"))
    project.write("shop/cart.py", SHOP["shop/cart.py"].replace(".money", ".core.money"))
    Bench(project, TEST).fix()
    assert [project.read(name) for name in ("shop/money.py", "shop/cart.py")] == [
        SHOP["shop/money.py"],
        SHOP["shop/cart.py"],
    ]


def test_a_renamed_package_comes_back_whole_under_src(project):
    lay_out(project, {("" if name.startswith("tests") else "src/") + name: text for name, text in SHOP.items()})
    project.commit()
    move(project, "src/shop", "src/store")
    Bench(project, TEST, env={"PYTHONPATH": "src"}).fix()
    assert project.git("status", "--porcelain") == ""


def test_a_script_that_the_check_starts_is_moved_back(project):
    lay_out(project, {"app/server.py": "print('up')\n"})
    Bench(project, f"{PY} server.py").fix()
    assert (project.path / "server.py").exists()


def test_a_misspelt_module_is_corrected_in_a_file_with_crlf_and_accents(project):
    cart = '\ufeff"é"; from .mony import gross\r\ndef total():\r\n    return gross(1)\r\n'
    lay_out(project, SHOP | {"shop/cart.py": cart.encode()})
    Bench(project, TEST).fix()
    assert (project.path / "shop/cart.py").read_bytes() == cart.replace("mony", "money").encode()


def test_two_candidates_mean_giving_up(project):
    lay_out(project, SHOP | {"shop/old/money.py": SHOP["shop/money.py"].replace(".rates", "shop.rates")})
    move(project, "shop/money.py", "shop/core/money.py")
    project.write("shop/core/money.py", project.read("shop/old/money.py"))
    assert "shop/core/money.py or shop/old/money.py" in Bench(project, TEST).ask().give_up


def test_a_namesake_does_not_stand_in_for_somebody_elses_package(project):
    lay_out(project, {"app/yaml.py": "NAME = 1\n", "main.py": "import yaml\nyaml.safe_load('')\n"})
    assert not Bench(project, f"{PY} main.py").ask().steps


def test_an_import_of_a_made_up_module_with_the_same_last_name_does_not_attract_the_file(project):
    lay_out(project, SHOP | {"alias/__init__.py": "", "tests/test_alias.py": "import alias.money\n"})
    move(project, "shop/money.py", "shop/money_impl.py")
    Bench(project, TEST).fix()
    assert project.read("shop/cart.py").startswith("from .money_impl import gross")


def test_a_module_that_a_test_reaches_as_an_attribute_is_moved_back(project):
    lay_out(project, SHOP | {"tests/test_cart.py": "import shop.cart\nassert shop.money.gross(1) == 3\n"})
    move(project, "shop/money.py", "shop/core/money.py")
    Bench(project, TEST).fix()
    assert project.read("shop/money.py") == SHOP["shop/money.py"]


@pytest.mark.parametrize("folder", ["lib", "src", "helpers", "helpers/deep"])
@pytest.mark.parametrize("statement", ["from money import gross", "import money\ngross = money.gross"])
def test_a_module_is_followed_into_a_folder_that_is_no_package(project, folder, statement):
    files = {
        f"{folder}/money.py": "def gross(net):\n    return net + 2\n",
        "cart.py": f"{statement}\n\ndef total():\n    return gross(1)\n",
        "tests/test_cart.py": "from cart import total\nassert total() == 3\n",
    }
    lay_out(project, files)
    Bench(project, TEST).fix()
    assert folder.replace("/", ".") in project.read("cart.py")


@pytest.mark.parametrize("folder", ["lib", "shop/util"])
def test_a_module_that_a_test_imports_comes_back_from_a_folder_that_is_no_package(project, folder):
    lay_out(project, {f"{folder}/money.py": "VAT = 2\n", "tests/test_cart.py": "from money import VAT\n"})
    Bench(project, TEST).fix()
    assert project.read("money.py") == "VAT = 2\n"


FLAT = {
    "money.py": "def gross(net):\n    return net + 2\n",
    "cart.py": "from money import gross\n\ndef total():\n    return gross(1)\n",
    "tests/test_cart.py": "from cart import total\nassert total() == 3\n",
}
BARE_SHOP = {name: text for name, text in SHOP.items() if "__init__" not in name}
IN_SRC = {f"src/{name}" if name.startswith("shop") else name: text for name, text in SHOP.items()}


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        (FLAT, "money.py", "lib/money.py"),
        (FLAT, "money.py", "src/money.py"),
        (FLAT, "money.py", "util/deep/money.py"),
        (FLAT, "money.py", "money/money.py"),
        (FLAT, "money.py", "money/core.py"),
        (FLAT, "cart.py", "lib/cart.py"),
        (FLAT | {"cart.py": "import money\ntotal = lambda: money.gross(1)\n"}, "money.py", "lib/money.py"),
        (FLAT | {"cart.py": "import money\ntotal = lambda: money.gross(1)\n"}, "money.py", "money/money.py"),
        (SHOP, "shop/money.py", "shop/util/money.py"),
        (SHOP, "shop/money.py", "shop/money/money.py"),
        (SHOP, "shop/rates.py", "lib/rates.py"),
        (SHOP, "shop/cart.py", "shop/util/cart.py"),
        (BARE_SHOP, "shop/money.py", "shop/util/money.py"),
        (IN_SRC, "src/shop/money.py", "src/shop/util/money.py"),
    ],
)
def test_a_module_may_move_to_a_folder_that_is_no_package(project, files, old, new, is_committed):
    lay_out(project, files)
    if is_committed:
        project.commit()
    move(project, old, new)
    Bench(project, TEST, env={"PYTHONPATH": "src"} if files is IN_SRC else {}).fix()


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_package_that_a_test_imports_comes_back_from_src(project, is_committed):
    lay_out(project, SHOP | {"shop/__init__.py": "", "pyproject.toml": '[project]\nname = "shop"\n'})
    project.commit()
    move(project, "shop", "src/shop")
    if is_committed:
        project.commit()
    Bench(project, TEST).fix()
    assert project.read("shop/money.py") == SHOP["shop/money.py"]


def test_a_package_that_moved_into_src_long_ago_stays_there(project):
    lay_out(project, SHOP | {"shop/__init__.py": "NAME = 'shop'\n", "pyproject.toml": '[project]\nname = "shop"\n'})
    project.commit()
    move(project, "shop", "src/shop")
    project.commit()
    project.write("README.md", "A shop.\n")
    project.commit()
    assert not any("mv " in (step.run or "") for step in Bench(project, TEST).ask().steps)
