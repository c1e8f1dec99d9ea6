"""nbgrader_config.py, read without running it."""

import ast
from pathlib import Path
from typing import Any

from autograder.errors import AssignmentError

_DEFAULTS: dict[str, Any] = {
    "code_stub": {"python": "# YOUR CODE HERE\nraise NotImplementedError()"},
    "text_stub": "YOUR ANSWER HERE",
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
    "header": "",
    "footer": "",
    "ignore": [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"],
    "include": ["*"],
    "exclude_overwriting": {},
    "timeout": 30,
}
_SECTIONS = {
    *("ClearSolutions", "ClearHiddenTests", "ClearMarkScheme", "IncludeHeaderFooter"),
    *("CourseDirectory", "Autograde", "Execute", "ExecutePreprocessor"),
}
_PLUGINS = {
    *("AssignLatePenalties.plugin_class", "GenerateAssignment.preprocessors"),
    *("Autograde.sanitize_preprocessors", "Autograde.autograde_preprocessors"),
}
_FOLDERS_UP = 4


class NbgraderConfig:
    """The settings of the nearest nbgrader_config.py above a notebook, by their last name."""

    def __init__(self, notebook: Path) -> None:
        self._values = dict(_DEFAULTS)
        files = [folder / "nbgrader_config.py" for folder in notebook.resolve().parents]
        self.path = next((path for path in files[:_FOLDERS_UP] if path.is_file()), None)
        if self.path:
            try:
                tree = ast.parse(self.path.read_bytes())
            except SyntaxError as error:
                raise AssignmentError(f"{self.path} is not valid Python: {error}") from error
            for statement in tree.body:
                self._read(statement)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    @property
    def code_stub(self) -> str:
        stub = self["code_stub"]
        return str(stub if isinstance(stub, str) else (_DEFAULTS["code_stub"] | stub)["python"])

    def _read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[target], value=value):
                how = "set"
            case ast.AugAssign(target=target, value=value):
                how = "extend"
            case ast.Expr(ast.Call(ast.Attribute(target, "append" | "extend" as how), [value])):
                pass
            case _:
                return
        setting = ast.unparse(target).partition(".")[2]
        section, _, name = setting.partition(".")
        place = f"{self.path}, line {statement.lineno}"
        if setting in _PLUGINS:
            raise AssignmentError(f"{place}: nbgrader plugins ({setting}) are not supported.")
        if section not in _SECTIONS or name not in _DEFAULTS:
            return
        try:
            given = _literal(value)
        except ValueError:
            raise AssignmentError(f"{place}: write {setting} as a plain value.") from None
        if how != "set":
            given = self[name] + ([given] if how == "append" else list(given))
        self._values[name] = given


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("dict"), [], keywords):
            return {keyword.arg: _literal(keyword.value) for keyword in keywords}
        case ast.BinOp(left, ast.Mult(), right):
            return _literal(left) * _literal(right)
    return ast.literal_eval(node)
