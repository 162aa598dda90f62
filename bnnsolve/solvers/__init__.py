"""Exact solvers. Each back end only translates a `Subproblem`, and has one function, `solve`."""

# Each solver's module, which is imported only in the process that runs it.
BACK_ENDS = {
    "cpsat": "bnnsolve.solvers.cpsat",
    "rc2": "bnnsolve.solvers.maxsat",
    "rc2-stratified": "bnnsolve.solvers.maxsat",
}
MAXSAT_SOLVERS = tuple(name for name in BACK_ENDS if name != "cpsat")
