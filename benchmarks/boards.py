"""Building and running a C header, on this machine and on a simulated ATmega328P.

The tests of the header use this too.
"""

import math
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wundef", "-Werror"]
HOST = ["gcc", "-std=c99", "-O2", "-Wconversion"]
AVR = ["avr-gcc", "-std=gnu99", "-mmcu=atmega328p", "-Os"]
MEGAHERTZ = 16
CYCLES_A_TICK = 64
ROOM_FOR_ROWS = 20_000  # bytes of the ATmega328P's flash

# These are the C type and the ending of the entry points for each type of number.
ENTRIES = {
    "float64": ("double", ""),
    "float32": ("float", "_float"),
    "int32": ("int32_t", "_int"),
    "uint8": ("uint8_t", "_bytes"),
}

Texts = Sequence[Sequence[str | None]]

# It prints the class, the timer's ticks and the votes for each row.
DRIVER = r"""
#ifdef __AVR__
#include <avr/io.h>
static int send(char c, FILE *file) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)c;
    return !file;
}
#else
#define memcpy_P memcpy
static unsigned TCNT1;
#endif

int main(void) {
    static struct row row;
    const char *texts[BNN_TEXTS + 1];
    int votes[BNN_CLASSES];
#ifdef __AVR__
    UCSR0B = 1 << TXEN0;
    TCCR1B = 3;
    fdevopen(send, 0);
#endif
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++) {
        memcpy_P(&row, rows + i, sizeof row);
        for (int t = 0; t <= BNN_TEXTS; t++) texts[t] = *row.texts[t] == 1 ? 0 : row.texts[t];
        TCNT1 = 0;
        __asm__ volatile("" ::: "memory");
        int number = VOTE(row.numbers, texts, votes);
        __asm__ volatile("" : "+r"(number) :: "memory");
        printf("row %d %u", number, TCNT1);
        for (int c = 0; c < BNN_CLASSES; c++) printf(" %d", votes[c]);
        puts("");
    }
#ifdef __AVR__
    __asm__ volatile("cli\n sleep"); /* This ends the simulation. */
#endif
    return 0;
}
"""

# It holds what a program must: the vectors, the start-up code, a row and a call.
SMALLEST_PROGRAM = r"""
#include <avr/io.h>
#include "bnn.h"
static float numbers[BNN_NUMBERS];
int main(void) {
    for (;;) {
        __asm__ volatile("" :: "r"(numbers) : "memory");
        PORTB = (uint8_t)bnn_predict_float(numbers, 0);
    }
}
"""

# It takes the rows in a new order each time, and prints the fastest pass's nanoseconds a row.
STOPWATCH = r"""
#include <time.h>
int main(void) {
    enum { ROWS = sizeof rows / sizeof *rows };
    static int order[ROWS];
    double least = 1e9;
    for (int i = 0; i < ROWS; i++) order[i] = i;
    for (int pass = 0; pass < 100; pass++) {
        struct timespec start, end;
        for (int i = 0; i < ROWS; i++) {
            int j = rand() % (i + 1), other = order[j];
            order[j] = order[i], order[i] = other;
        }
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < ROWS; i++) {
            volatile int number = bnn_predict(rows[order[i]].numbers, 0);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        double taken = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
        if (taken / ROWS < least) least = taken / ROWS;
    }
    printf("%f\n", least);
}
"""


class Answers(NamedTuple):
    """What a header made of some rows."""

    classes: NDArray[np.int64]
    votes: NDArray[np.int64]
    milliseconds: NDArray[np.float64]  # on the ATmega328P


@contextmanager
def built(header: str, source: str, compiler: Sequence[str]) -> Iterator[Path]:
    """Compile `source` beside the header bnn.h, and yield the program."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "bnn.h").write_text(header, encoding="utf-8")
        Path(name, "main.c").write_text(source, encoding="utf-8")
        output(*compiler, "main.c", "-o", "main.elf", cwd=name)
        yield Path(name, "main.elf")


def output(*command: Any, cwd: str | None = None) -> str:
    """Run a command, and return all that it prints."""
    if not shutil.which(command[0]):
        raise FileNotFoundError(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=120)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr[:4000]}")
    return done.stdout + done.stderr


def answers(
    header: str, numbers: NDArray[Any], texts: Texts = (), compiler: Sequence[str] = HOST
) -> Answers:
    """Put rows through the entry point for their type of number. AVR programs run in simavr."""
    texts = texts or [[]] * len(numbers)
    on_avr, printed = compiler[0].startswith("avr"), ""
    row_bytes = numbers[0].nbytes + 8 + (len(texts[0]) + 1) * _longest(texts)
    step = ROOM_FOR_ROWS // row_bytes if on_avr else len(numbers)
    simulator = ["simavr", "-m", "atmega328p", "-f", f"{MEGAHERTZ}000000"] if on_avr else []
    for start in range(0, len(numbers), step):
        source = _rows(numbers[start : start + step], texts[start : start + step]) + DRIVER
        with built(header, source, [*compiler, *STRICT]) as program:
            printed += output(*simulator, program)
    lines = np.array([line.split() for line in re.findall(r"row ([\d ]+)", printed)], np.int64)
    return Answers(lines[:, 0], lines[:, 2:], lines[:, 1] * CYCLES_A_TICK / MEGAHERTZ / 1000)


def footprint(header: str) -> dict[str, int]:
    """Return the bytes of flash, static RAM and stack of the smallest program on an ATmega328P."""
    with built(header, SMALLEST_PROGRAM, [*AVR, "-fstack-usage"]) as program:
        code, data, zeros = map(int, output("avr-size", program).splitlines()[1].split()[:3])
        (usage,) = program.parent.glob("*.su")
        stack = sum(int(line.split("\t")[1]) for line in usage.read_text().splitlines())
    return {"flash": code + data, "ram": data + zeros, "stack": stack}


def table_bytes(header: str, compiler: Sequence[str] = HOST) -> int:
    """Return the size of every object that the compiler makes of a header, names aside."""
    with built(header, '#include "bnn.h"\n', [*compiler, "-O0", "-c"]) as program:
        symbols = output("readelf", "--symbols", "--wide", program)
    sizes = re.findall(r"(\w+) OBJECT .* (\S+)\n", symbols)
    return sum(int(size, 0) for size, name in sizes if not name.endswith(("labels", "columns")))


def nanoseconds(header: str, numbers: NDArray[np.float64], *flags: str) -> float:
    """Time `bnn_predict` on this machine."""
    source = _rows(numbers, [[]] * len(numbers)) + STOPWATCH
    with built(header, source, ["gcc", "-O2", *flags]) as program:
        return float(output(program))


def _longest(texts: Texts) -> int:
    return 2 + max((len(text.encode()) for row in texts for text in row if text), default=0)


def _rows(numbers: NDArray[Any], texts: Texts) -> str:
    kind, ending = ENTRIES[numbers.dtype.name]

    def number(value: float) -> str:
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else f"{'-' * (value < 0)}INFINITY"
        return f"({kind}){value!r}"

    def text(value: str | None) -> str:
        octets = b"\1" if value is None else value.encode()
        return '"' + "".join(f"\\{octet:03o}" for octet in octets) + '"'

    lines = [
        "{{"
        + ", ".join(map(number, [*row, 0]))
        + "}, {"
        + ", ".join(map(text, [*words, ""]))
        + "}}"
        for row, words in zip(numbers.tolist(), texts, strict=True)
    ]
    return "\n".join(
        [
            *(f"#include <{name}.h>" for name in ("math", "stdio", "stdlib", "string")),
            '#include "bnn.h"\n#ifndef __AVR__\n#define PROGMEM\n#endif',
            f"#define VOTE bnn_vote{ending}",
            f"static const struct row {{ {kind} numbers[BNN_NUMBERS + 1];",
            f"char texts[BNN_TEXTS + 1][{_longest(texts)}]; }} rows[] PROGMEM = {{",
            ",\n".join(lines) + "};",
        ]
    )
