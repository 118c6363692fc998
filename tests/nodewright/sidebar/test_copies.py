import ast
import re
import tomllib

from nodewright.sidebar.copies import NAME, SOURCE


def project_file(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def test_the_registrys_metadata_has_the_projects_version_and_no_dependency():
    ours, whole = project_file(SOURCE), project_file(SOURCE.parent)
    assert ours["project"]["version"] == whole["project"]["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", ours["project"]["version"])
    assert (ours["project"]["name"], ours["project"]["dependencies"]) == (NAME, [])
    assert whole["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"][SOURCE.name].endswith(
        "_app/sidebar"
    )


def test_comfyuis_python_gets_only_constants():
    [module] = SOURCE.rglob("*.py")
    tree = ast.parse(module.read_text(encoding="utf-8"))
    assert not [each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom | ast.Call)]
