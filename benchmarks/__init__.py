"""Side-by-side measurements of bnnsolve and its peers. docs/benchmarks.md gives the method."""
