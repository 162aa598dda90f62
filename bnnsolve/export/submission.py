"""A contest submission: a program that reads nothing and prints the weights."""

from typing import NamedTuple

from bnnsolve.arrays import Signs
from bnnsolve.model import format_weights

CONTEST_SHAPES = (30, 51), (150, 51)


class Language(NamedTuple):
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


def submission(weights: Signs, language: str) -> str:
    opening, line, closing = LANGUAGES[language]
    return opening + "".join(map(line.format, format_weights(weights).splitlines())) + closing
