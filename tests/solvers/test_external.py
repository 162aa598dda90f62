"""External MaxSAT programs: a real one, and stand-ins that misbehave."""

import json
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from conftest import write
from processes import HANG, alive, command, wait_for
from subproblems import needs_clasp

from bnnsolve import solvers
from bnnsolve.solvers import Dialect, command_of, processes
from bnnsolve.solvers.circuit import Circuit, Request
from bnnsolve.solvers.formats import Opb

pytestmark = pytest.mark.usefixtures("bits")
RUN = "maxsat --data bits.txt --network binary --no-bias --workers 1"

# Answers that every weight stays, in a model whose gates claim nothing.
HONEST = """
from pysat.formula import WCNF
from pysat.solvers import Solver
formula = WCNF(from_file=sys.argv[-1])
oracle = Solver(bootstrap_with=formula.hard)
oracle.solve()
answer = "v " + "".join("01"[n > 0] for n in oracle.get_model()).ljust(formula.nv, "0")
"""
STUBBORN = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
with open("pids", "a") as file:
    print(os.getpid(), file=file)
Path("model").write_text(sys.argv[-1])
time.sleep(1000)
"""


def program(code):
    write("solver.py", "import os, signal, sys, time\nfrom pathlib import Path\n" + code)
    return shlex.join([sys.executable, "solver.py"])


def status_of(cli, options, code):
    """Return the status of the plain model, even if the run fails for lack of better weights."""
    finished = cli.run(f"{RUN} --plain {options} --json --solver", program(code))
    return json.loads(finished.out)["search"]["batch"]["status"]


def started():
    pids = map(int, Path("pids").read_text().split()) if Path("pids").exists() else ()
    return alive(psutil.Process(pid) for pid in pids if psutil.pid_exists(pid))


@needs_clasp
def test_clasp_improves_the_weights_in_the_loop(cli):
    record = cli.json(RUN, "--solver", "clasp -q1 {}", "--rounds", 12, "--start", "random")
    first, last = record["search"]["stages"]
    assert last["objective"] < first["objective"]
    assert sum(kind["optimal"] for kind in record["search"]["neighbourhoods"]) > 6


def test_a_solver_is_asked_for_its_answer_when_time_is_up(cli):
    code = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(print(answer)))\ntime.sleep(1000)"
    assert status_of(cli, "--per-class 1 --batch 10 --rounds 10", HONEST + code) == "feasible"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os.abort()", "ended with status -6"),
        ("sys.exit('out of memory')", "it printed 'out of memory'"),
        ("print('v banana')", "which is no literal"),
        ("print('s OPTIMUM FOUND')", "no v line"),
        ("print('s OPTIMUM FOUND\\nv 1')", "cut short"),
        ("print('s UNSATISFIABLE')", "unsatisfiable"),
    ],
)
def test_a_faulty_solver_does_not_cost_the_warm_start(cli, code, cause):
    finished = cli.run(RUN, "--rounds", 3, "--solver", program(code))
    assert (finished.status, cause in finished.err) == (1, True), finished.err
    record = json.loads(Path("results/best.json").read_text())
    _, annealed, last = record["search"]["stages"]
    assert (annealed["stage"], annealed["objective"]) == ("anneal", last["objective"])
    assert cli.json("verify results/best.txt")["correct"] == record["training"]["correct"] > 110


def test_a_faulty_solver_does_not_cost_an_earlier_best(cli):
    cli(RUN.replace("maxsat", "anneal"), "--rounds", 1)
    best = Path("results/best.txt").read_text()
    assert cli.run(
        RUN, "--rounds", 3, "--start", "random", "--solver", program("os.abort()")
    ).status
    assert Path("results/best.txt").read_text() == best


def test_the_orphan_of_a_crashed_solver_is_ended(cli):
    code = STUBBORN.replace(
        "time.sleep(1000)", "time.sleep(1000 if os.getsid(0) == os.getpid() else 0.2); os._exit(3)"
    )
    assert "no v line" in cli.error(RUN + " --plain --batch 5 --rounds 99 --solver", program(code))
    assert Path("pids").read_text()
    assert not started()


def test_a_false_claim_of_optimality_is_caught(cli):
    cli("anneal --data bits.txt --network binary --no-bias --rounds 3 --per-class 1")
    liar = program(HONEST + "print('s OPTIMUM FOUND', answer, sep='\\n')")
    line = RUN + " --plain --no-symmetry --rounds 50 --start results/best.txt --batch 60"
    Path("solver.py").write_text(
        Path("solver.py").read_text().replace("solve()", "solve([*range(1, 19)])")
    )
    assert "a lower one is known" in cli.run(line, "--solver", liar).err


@pytest.mark.parametrize("pastime", ["time.sleep(1000)", "while True: print('v 1 2 3 ' * 999)"])
def test_a_solver_that_never_ends_is_ended(cli, pastime):
    code = STUBBORN.replace("time.sleep(1000)", pastime)
    assert status_of(cli, "--batch 5 --rounds 4", code) == "unknown"
    assert len(Path("pids").read_text().split()) == 2
    wait_for(lambda: not started())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_program_outlives_a_run_that_is_stopped_or_killed(number):
    with command(RUN + " --plain --batch 5 --time 900 --solver", program(STUBBORN)) as run:
        wait_for(lambda: len(started()) == 2 and Path("model").exists())
        family = run.children(recursive=True)
        run.send_signal(number)
        assert "Traceback" not in run.communicate(timeout=HANG)[0]
    wait_for(lambda: not alive(family))
    assert not Path(Path("model").read_text()).exists()


def test_a_solver_that_gives_up_on_the_new_format_gets_the_old_one(cli):
    picky = "if 'p wcnf' not in Path(sys.argv[-1]).read_text(): print('s UNKNOWN'); sys.exit()"
    for code, status in (
        (picky + HONEST + "print(answer)", "feasible"),
        ("print('s UNKNOWN')", "unknown"),
    ):
        assert status_of(cli, "--per-class 1 --batch 10 --rounds 50", code) == status


def test_a_program_that_cannot_start_costs_no_weights(cli):
    write("script", "no first line names my interpreter").chmod(0o755)
    assert "cannot run the solver" in cli.error(RUN, "--rounds", 2, "--solver", "./script")
    assert cli.json("verify results/best.txt")["correct"] > 110


def test_no_shell_sees_the_command(cli):
    solver = program("Path('words').write_text(repr(sys.argv[1:-1]))") + " '$HOME x' ; touch y > z"
    cli.run(RUN + " --plain --batch 5 --rounds 50 --solver", solver)
    assert Path("words").read_text() == repr(["$HOME x", ";", "touch", "y", ">", "z"])
    assert not Path("y").exists()


def test_a_windows_path_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(solvers, "sys", SimpleNamespace(platform="win32"))
    line = f'{sys.executable} C:\\tools\\solve.py "D:\\my files\\x"'
    assert command_of(line)[1:] == ["C:\\tools\\solve.py", "D:\\my files\\x"]


def test_on_windows_ctrl_c_does_not_reach_the_solver_processes(monkeypatch):
    flags = []
    monkeypatch.setattr(processes, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    monkeypatch.setattr(subprocess, "Popen", lambda _, **more: flags.append(more["creationflags"]))
    processes.SolverProcesses("rc2", 1)
    assert flags == [0x200]


def test_a_program_is_stopped_where_there_is_no_sigkill():
    code = (
        "import signal, sys; from bnnsolve.solvers import program\n"
        "program.signal = type(sys)('signal'); vars(program.signal).update(vars(signal))\n"
        "del program.signal.SIGKILL\n"
        "print(program.run([sys.executable, '-c', 'import time; time.sleep(99)'], 0, 0.1, 0))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "('', '', None)\n"


def ask(code, circuit):
    solver = program(code)
    with closing(processes.SolverProcesses(solver, 1)) as solving:
        solving.wait_until_ready()
        return solving.solve(partial(Circuit, **vars(circuit)), Request(solver, HANG))[0]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("from pysat.examples import rc2; os.execv(sys.executable, "
         "[sys.executable, rc2.__file__, '-vv', sys.argv[-1]])", "optimal"),
        ("print('s OPTIMUM FOUND\\nv 1'); print('v -1\\ns UNKNOWN', file=sys.stderr)", "optimal"),
        ("print('s OPTIMUM FOUND\\nv 1\\nc a remark\\nv 000')", "optimal"),
        ("print('s OPTIMUM FOUND\\nv -2 1\\nc a remark\\nv -3 -4 0')", "optimal"),
        ("print('v -1 -2\\nv -3 -4 0\\nc better:\\nv 1 -2\\nv -3 -4 0')", "optimal"),
        ("print('c no answer')", "unknown"),
    ],
)  # fmt: skip
def test_the_conventions_of_the_maxsat_evaluation(code, status):
    """The file mentions only the first of the four variables."""
    circuit = Circuit(choices=4)
    circuit.reward(1, 3)
    solution = ask(code, circuit)
    assert solution.status == status
    assert solution.chosen == ((True, False, False, False) if solution.found else ())


def test_the_opb_header_has_the_fields_of_2024():
    circuit = Circuit(choices=3)
    circuit.reward(circuit.at_least(2, [1, -2, 3]), 200)
    new, usual = (next(Opb(circuit, Dialect(old_header=old)).content([])) for old in (False, None))
    assert new == "* #variable= 5 #constraint= 2 #equal= 0 intsize= 8\n"
    assert usual == "* #variable= 5 #constraint= 2 * #equal= 0 intsize= 8\n"


def test_a_path_with_spaces_needs_no_quotes():
    write("my solver", "").chmod(0o755)
    assert command_of("./my solver") == ["./my solver"]


@pytest.mark.parametrize("name", ["rc3", "", "'clasp", "./bits.txt"])
def test_a_solver_that_cannot_run_is_refused_before_the_search(cli, name):
    assert "solver" in cli.error(RUN, "--solver", name)
