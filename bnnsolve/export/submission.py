"""A contest submission: a program that reads nothing and prints the weights."""

from typing import NamedTuple

from bnnsolve.arrays import Signs
from bnnsolve.runs.weights import format_signs


class Language(NamedTuple):
    """The text around the lines of weights, and the statement that prints one."""

    opening: str
    line: str
    closing: str


LANGUAGES = {
    "python": Language("", 'print("{}")\n', ""),
    "c": Language(
        "#include <stdio.h>\n\nint main(void) {\n", '    puts("{}");\n', "    return 0;\n}\n"
    ),
    "cpp": Language("#include <iostream>\n\nint main() {\n", '    std::cout << "{}\\n";\n', "}\n"),
    # A class that is not public compiles under any file name.
    "java": Language(
        "class Main {\n    public static void main(String[] args) {\n",
        '        System.out.println("{}");\n',
        "    }\n}\n",
    ),
}


def submission(weights: Signs, language: str, name: str = "Main") -> str:
    """Return the program. Kattis runs the Java class that has the `name` of its file."""
    opening, line, closing = LANGUAGES[language]
    if name.isidentifier():
        opening = opening.replace("class Main", f"class {name}")
    return opening + "".join(map(line.format, format_signs(weights).splitlines())) + closing
